"""Runs the core over the resamples: many in each pass over the input."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from bvd import _core, _engine
from bvd._intervals.draws import BLOCK, Draws
from bvd._intervals.population import Population
from bvd._problem import BadValue, Problem
from bvd._results import SUMMED
from bvd._threads import default_thread_count, run_blocks

# The cells in one call to the core: enough to repay setting up, and few enough for the cache.
STEP_CELLS = 1 << 20
# Less work than this does not repay a thread. An example's draws cost as much as some cells.
THREAD_CELLS, EXAMPLE_CELLS = 1 << 17, 48
# Groups may lie anywhere, so all their draws are held at once. Beyond this, more passes are made.
MAX_HELD_BYTES = 64 << 20
# The draws of so few examples are held too, so that threads can share a block of them.
FEW_EXAMPLES = 16 * BLOCK


def resample(
    population: Population, rng: np.random.Generator, n_resamples: int
) -> NDArray[np.float64]:
    """Learners x resamples x `SUMMED`. The terms of a resample without weight are NaN."""
    per_pass = _core.MAX_RESAMPLES
    if population.units is not None:
        multiples = max(1, MAX_HELD_BYTES // (population.n_units * _core.TIMES_MULTIPLE))
        per_pass = min(per_pass, multiples * _core.TIMES_MULTIPLE)
    sums = np.empty((len(population.problems), n_resamples, len(SUMMED) + 1))
    for first in range(0, n_resamples, per_pass):
        _run_pass(population, rng, sums[:, first : first + per_pass])
    if not np.isfinite(sums).all():
        raise _overflow()
    weights = sums[..., -1:]
    return sums[..., :-1] / np.where(weights > 0, weights, np.nan)


def _run_pass(population: Population, rng: np.random.Generator, out: NDArray[np.float64]) -> None:
    """Fills `out`, of learners x resamples x the sums of the terms and of the weights.

    Floats round, so the steps depend on the problems alone and not on the threads.
    """
    problems, units, n = population.problems, population.units, population.n_examples
    n_learners, n_resamples, n_sums = out.shape
    draws = Draws(rng, population.n_units, n_resamples)
    learners = [
        (_core.Input(problem, _engine.instruction_set), _draw_models(problem, m, rng, n_resamples))
        for problem, m in zip(problems, population.n_models, strict=True)
    ]
    width = max(problems[0].predictions.width, 1)
    example_cells = width * sum(population.n_models) // n_learners + EXAMPLE_CELLS
    n_shares = n_learners * n * example_cells // THREAD_CELLS
    n_threads = min(default_thread_count(), n_shares) if n_shares > 1 else 1
    step = _step_length(n, example_cells, n_shares)
    sums = np.empty((-(-n // step), n_learners, n_resamples, _core.SUMS_WORDS))

    def measure(start: int, stop: int, times: NDArray[np.uint8]) -> None:
        """Unless there are `units`, the first of `times` is for the example `start`."""
        for first in range(start, stop, step):
            rows = times[first - start :] if units is None else times
            for (opened, models), words in zip(learners, sums[first // step], strict=True):
                opened.resample(first, min(first + step, stop), models, rows, units, words)

    def draw_and_measure(room: NDArray[np.uint8], start: int, stop: int) -> None:
        measure(start, stop, draws.fill(start, room[: stop - start]))

    def measure_held(start: int, stop: int) -> None:
        measure(start, stop, held[start:] if units is None else held)

    try:
        if units is None and (step == BLOCK or n > FEW_EXAMPLES):
            rooms = [draws.empty(min(n, BLOCK)) for _ in range(min(n_threads, -(-n // BLOCK)))]
            run_blocks([partial(draw_and_measure, room) for room in rooms], n, BLOCK)
        else:
            held = draws.draw_all(n_threads)
            run_blocks([measure_held] * min(n_threads, len(sums)), n, step)
    except BadValue:
        raise _overflow() from None
    with np.errstate(over="ignore", invalid="ignore"):
        np.sum(sums[..., :n_sums], axis=0, out=out)


def _step_length(n_examples: int, example_cells: int, n_shares: int) -> int:
    """A power of two, so that it divides a block of draws."""
    length = STEP_CELLS // example_cells
    if n_shares > 1:
        length = min(length, 3 * n_examples // (2 * min(n_shares, 4)))
    return min(1 << max(length, 64).bit_length() - 1, BLOCK)


def _draw_models(
    problem: Problem, n_models: int, rng: np.random.Generator, n_resamples: int
) -> NDArray[np.uint8]:
    """`n_models` counts only those that have weight. The others are never drawn."""
    times = Draws(rng, n_models, n_resamples).draw_all(1)
    if problem.model_weight is None:
        return times
    with_others = np.zeros((len(problem.model_weight), times.shape[1]), np.uint8)
    with_others[problem.model_weight > 0] = times
    return with_others


def _overflow() -> ValueError:
    return ValueError(
        "The loss is so large that it overflows in a resample. Scale the values down."
    )
