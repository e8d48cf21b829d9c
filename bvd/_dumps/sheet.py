"""What every format is read into: named columns, a block of rows at a time."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import Any, Literal, NamedTuple, TypeVar

from bvd._dumps import grid as grids
from bvd._dumps.errors import DumpError, quoted, reading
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
Doubt = Literal["none", "slight", "zero", "real"]
"""A lone 0 is a label, or pandas' header. It is "zero" if the file gives grounds for the second."""


class Want(NamedTuple):
    columns: Sequence[int]
    """A range, where it can be one, since a row may have a million."""
    kind: Literal["labels", "numbers", "keys", "text"]
    """A hint for formats without types. Keys are integers or text, and never fractions."""


Wants = dict[Role, Want]


class Sheet(ABC):
    name: str
    names: list[str]
    """Those of the columns. Without a header, their numbers from 1."""
    has_header = True
    doubt: Doubt = "none"
    """Whether the first row, which counts as data for now, might be a header."""
    n_rows: int | None = None
    """If it is known without reading them."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.depths: dict[int, int] = {}
        """For each column of lists, how many levels they have."""
        self._first_rows: dict[int, int] = {}

    @abstractmethod
    def _pieces(self, wants: Wants, whole: bool) -> Iterable[Any]:
        """Parts of the file, in order and quickly. With `whole`, fewer are better."""

    @abstractmethod
    def _load(self, piece: Any, wants: Wants) -> Block | None:
        """Rows x columns for each role. It runs on any thread; None says that a row is bad."""

    def _explain(self, piece_number: int, wants: Wants) -> DumpError:
        """Why `_load` gave None."""
        raise NotImplementedError

    def depth(self, column: int) -> int:
        return self.depths.get(column, 0)

    def is_plain(self, column: int) -> bool:
        """Whether a cell is one value, and neither a list nor an object."""
        return not self.depth(column)

    def row_name(self, row: int) -> str:
        return f"row {row + 1:,}"

    def place(self, row: int, column: int | None = None, inner: Sequence[int] = ()) -> str:
        """`inner` is the position inside a cell that is a list."""
        parts = [self.name, self.row_name(row)]
        if column is not None and len(self.names) > 1:
            parts.append(self.column_name(column))
        if column is not None and (inner := inner[: self.depth(column)]):
            parts.append(f"item {list(inner)}")
        return ", ".join(parts)

    def column_name(self, column: int) -> str:
        return f"column {quoted(self.names[column]) if self.has_header else column + 1}"

    def read(self, wants: Wants, whole: bool = False) -> Iterator[Block]:
        def load(piece: Any) -> Block | None:
            block = self._load(piece, wants)
            if whole and block and not isinstance(self, MemorySheet):
                return {role: grid.narrowed() for role, grid in block.items()}
            return block

        n_rows = 0
        with reading(self.name):
            for number, block in enumerate(map_in_order(load, self._pieces(wants, whole))):
                self._first_rows[number] = n_rows
                if block is None:
                    raise self._explain(number, wants)
                if length := length_of(block):
                    n_rows += length
                    yield block
        if not n_rows:
            raise no_rows(self.name)
        self.n_rows = n_rows

    def read_whole(self, wants: Wants) -> Block:
        return join(self.read(wants, whole=True))

    def count_rows(self) -> int:
        if self.n_rows is None:
            return sum(map(length_of, self.read({"ids": Want([0], "text")})))
        return self.n_rows

    def is_quick_to_count(self) -> bool:
        return self.n_rows is not None

    def first_row(self) -> str:
        """For a message about a `doubt`."""
        raise NotImplementedError

    def take_header(self) -> None:
        """Settles a `doubt`."""
        raise NotImplementedError

    def _piece_of(self, row: int) -> tuple[int, int]:
        """Which piece a row that was read came from, and its position there."""
        number = max(number for number, first in self._first_rows.items() if first <= row)
        return number, row - self._first_rows[number]


class MemorySheet(Sheet):
    """Columns that are in memory, or mapped into it."""

    def __init__(self, name: str, names: Sequence[str], columns: Sequence[Grid]) -> None:
        super().__init__(name)
        self.names, self.columns = list(names), list(columns)
        self.n_rows = len(columns[0])
        self.depths = {i: x.values.ndim - 1 for i, x in enumerate(columns) if x.values.ndim > 1}

    def _pieces(self, wants: Wants, whole: bool) -> Iterable[slice]:
        columns = [self.columns[i].values for want in wants.values() for i in want.columns]
        return row_slices(len(columns[0]), sum(column.size for column in columns), whole)

    def _load(self, piece: slice, wants: Wants) -> Block:
        return {
            role: grids.stack([_slice(self.columns[i], piece) for i in want.columns])
            for role, want in wants.items()
        }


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
    coders = {role: Coder() for role in first[0]}
    parts: dict[Role, list[Any]] = {role: [] for role in first[0]}
    for block in chain(first, blocks):
        for role, grid in block.items():
            if grid.tokens is None:
                parts[role].append(grid)
            else:
                parts[role].append(coders[role].codes_for(grid.tokens)[grid.values])
    whole = {}
    for role, coder in coders.items():
        tokens = coder.tokens()
        whole[role] = grids.concatenate(
            [each if isinstance(each, Grid) else Grid(each, tokens) for each in parts.pop(role)]
        )
    return whole


def as_index(columns: Sequence[int]) -> slice | Sequence[int]:
    """A slice copies nothing."""
    if isinstance(columns, range) or len(columns) == 1:
        return slice(columns[0], columns[-1] + 1)
    return columns


def no_rows(name: str) -> DumpError:
    return DumpError(f"{name} has no rows of data. Check that it was saved whole.")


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


def _slice(column: Grid, rows: slice) -> Grid:
    return column[rows].coded() if column.is_numpy_text() else column[rows]
