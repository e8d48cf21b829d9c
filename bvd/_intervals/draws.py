"""Draws with replacement, in blocks that any thread may fill in any order."""

import numpy as np
from numpy.typing import NDArray

from bvd import _core, _engine
from bvd._threads import run_blocks

BLOCK = _core.DRAW_BLOCK


class Draws:
    """For each of some resamples, as many draws as there are units.

    Sharing the draws among the blocks, and then within each, is exactly multinomial.
    """

    def __init__(self, rng: np.random.Generator, n_units: int, n_resamples: int) -> None:
        self._n_units = n_units
        self._pitch = n_resamples + -n_resamples % _core.TIMES_MULTIPLE
        if n_units <= BLOCK:
            self._shares = np.full((1, n_resamples), n_units, np.int64)
        else:
            sizes = np.minimum(n_units - np.arange(0, n_units, BLOCK), BLOCK)
            shares = rng.multinomial(n_units, sizes / n_units, n_resamples)
            self._shares = np.ascontiguousarray(shares.T, np.int64)
        self._seeds = rng.bit_generator.random_raw(self._shares.shape)

    def empty(self, n_units: int) -> NDArray[np.uint8]:
        """Room for the times drawn: units x resamples, with some spare columns."""
        return np.empty((n_units, self._pitch), np.uint8)

    def fill(self, start: int, out: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """For the block of units that begins with `start`."""
        block = start // BLOCK
        _core.draw(self._seeds[block], self._shares[block], _engine.instruction_set, out)
        return out

    def draw_all(self, n_threads: int) -> NDArray[np.uint8]:
        times = self.empty(self._n_units)
        if len(times) <= BLOCK:
            return self.fill(0, times)
        workers = [lambda start, stop: self.fill(start, times[start:stop])]
        run_blocks(workers * min(n_threads, len(self._seeds)), len(times), BLOCK)
        return times
