"""Numbers the distinct cells of large arrays, on every thread."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bvd._inputs._factorize import Distinct, renumber
from bvd._threads import default_thread_count, run_blocks

BLOCK_CELLS = 1 << 17

Numbering = Callable[[Distinct], NDArray[Any]]


class Block(NamedTuple):
    length: int
    add: Callable[..., None]
    """A method of `Distinct`."""
    arguments: tuple[Any, ...]


def blocks_of(grid: NDArray[Any]) -> list[Block]:
    """For a 2-D array, in the order of its rows."""
    n_rows = max(1, BLOCK_CELLS // grid.shape[1])
    pieces = [
        grid[row : row + n_rows, column : column + BLOCK_CELLS]
        for row in range(0, len(grid), n_rows)
        for column in range(0, grid.shape[1], BLOCK_CELLS)
    ]
    return [Block(piece.size, Distinct.add_cells, (piece,)) for piece in pieces]


def find_codes(blocks: list[Block], number: Numbering) -> NDArray[Any]:
    """Each cell's code, in a narrow type. `number` gives the code of each distinct cell."""
    for dtype in (np.uint8, np.uint16):
        with suppress(_TooMany):
            return _find_codes(blocks, number, dtype)
    return _find_codes(blocks, number, np.uint32)


class _TooMany(MemoryError):
    """The codes do not fit their type."""


def _find_codes(blocks: list[Block], number: Numbering, dtype: type[Any]) -> NDArray[Any]:
    starts = [0, *accumulate(block.length for block in blocks)]
    codes = np.empty(starts[-1], dtype)
    n_threads = 1 if len(codes) <= BLOCK_CELLS else min(default_thread_count(), len(blocks))
    found = [Distinct() for _ in range(n_threads)]
    threads = [0] * len(blocks)

    def add(thread: int, i: int, _: int) -> None:
        threads[i], block = thread, blocks[i]
        try:
            block.add(found[thread], codes[starts[i] : starts[i + 1]], starts[i], *block.arguments)
        except OverflowError:
            raise _TooMany from None

    run_blocks([partial(add, thread) for thread in range(n_threads)], len(blocks), 1)

    # Each thread has numbered the cells in its own way.
    merged = [np.arange(len(each), dtype=np.uint32) for each in found]
    for other, own in zip(found[1:], merged[1:], strict=True):
        found[0].absorb(other, own)
    final = number(found[0]).astype(np.uint32)
    tables = [final[own] for own in merged]
    codes = codes.astype(np.result_type(dtype, np.min_scalar_type(final.max())), copy=False)

    def settle(i: int, _: int) -> None:
        renumber(codes[starts[i] : starts[i + 1]], tables[threads[i]])

    run_blocks([settle] * n_threads, len(blocks), 1)
    return codes
