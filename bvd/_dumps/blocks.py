"""Consecutive rows of a dump, by role: how they are asked for, cut, read ahead and joined."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import Any, Literal, NamedTuple, TypeVar

from bvd._dumps import grid as grids
from bvd._dumps.grid import Grid
from bvd._dumps.strings import Coder
from bvd._threads import default_thread_count

# A block of this many cells repays the calls that it takes, and is still cheap to hold.
BLOCK_CELLS = 1 << 20
# Each thread holds a block, so this bounds the memory.
_MOST_THREADS = 8

Piece = TypeVar("Piece")
Result = TypeVar("Result")
Role = Literal["truth", "predictions", "ids", "models", "weights", "groups", "clusters"]
Block = dict[Role, Grid]


class Want(NamedTuple):
    columns: Sequence[int]
    """A range, where it can be one, since a row may have a million."""
    kind: Literal["labels", "numbers", "keys", "text"]
    """A hint for formats without types. Keys are integers or text, and never fractions."""


Wants = dict[Role, Want]


def row_slices(n_rows: int, n_cells: int, whole: bool) -> Iterator[slice]:
    # Slices of many columns cost a call each, and short ones are slow to fetch.
    length = max(4096, 4 * BLOCK_CELLS * n_rows // max(1, n_cells))
    length = max(1, n_rows) if whole else min(length, BLOCK_CELLS // 2)
    return (slice(start, start + length) for start in range(0, max(1, n_rows), length))


def length_of(block: Block) -> int:
    return len(next(iter(block.values())))


def join(blocks: Iterable[Block]) -> Block:
    """Text is coded as it comes, so that the tokens of each block need not be kept."""
    blocks = iter(blocks)
    first = list(islice(blocks, 2))
    if len(first) == 1:
        return first[0]
    unique = None if "models" in first[0] else "ids"  # Only a long table repeats them.
    coders = {role: Coder() for role in first[0]}
    parts: dict[Role, list[Any]] = {role: [] for role in first[0]}
    for block in chain(first, blocks):
        for role, grid in block.items():
            if grid.tokens is None or role == unique:
                parts[role].append(grid)
            else:
                parts[role].append(coders[role].codes_for(grid.tokens)[grid.values])
    whole = {}
    for role, coder in coders.items():
        tokens = coder.tokens()
        whole[role] = (grids.chained if role == unique else grids.concatenate)(
            [each if isinstance(each, Grid) else Grid(each, tokens) for each in parts.pop(role)]
        )
    return whole


def as_index(columns: Sequence[int]) -> slice | Sequence[int]:
    """A slice copies nothing."""
    if isinstance(columns, range) or len(columns) == 1:
        return slice(columns[0], columns[-1] + 1)
    return columns


def map_in_order(function: Callable[[Piece], Result], pieces: Iterable[Piece]) -> Iterator[Result]:
    """`map` on threads, which run only a little ahead of whoever takes the results."""
    pieces = iter(pieces)
    first = list(islice(pieces, 2))
    n_threads = min(default_thread_count(), _MOST_THREADS) if len(first) > 1 else 1
    if n_threads == 1:
        yield from map(function, chain(first, pieces))
        return
    with ThreadPoolExecutor(n_threads, "bvd") as pool:
        running: deque[Future[Result]] = deque(pool.submit(function, piece) for piece in first)
        first.clear()
        try:
            for piece in pieces:
                running.append(pool.submit(function, piece))
                if len(running) > n_threads + 1:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
