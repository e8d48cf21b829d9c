"""What every format is read into: named columns, a block of rows at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

from bvd._dumps import grid as grids
from bvd._dumps.blocks import (
    Block,
    Want,
    Wants,
    join,
    length_of,
    map_in_order,
    row_slices,
)
from bvd._dumps.errors import DumpError, quoted, reading
from bvd._dumps.grid import Grid

Doubt = Literal["none", "slight", "zero", "real"]
"""A lone 0 is a label, or pandas' header. It is "zero" if the file gives grounds for the second."""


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


def no_rows(name: str) -> DumpError:
    return DumpError(f"{name} has no rows of data. Check that it was saved whole.")


def _slice(column: Grid, rows: slice) -> Grid:
    return column[rows].coded() if column.is_numpy_text() else column[rows]
