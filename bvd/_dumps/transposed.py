"""A table with a row per model, as a sheet with a column per model."""

from collections.abc import Iterable, Sequence

import numpy as np

from bvd._dumps import strings
from bvd._dumps.blocks import Block, Wants, as_index, row_slices
from bvd._dumps.columns import Columns
from bvd._dumps.grid import Grid
from bvd._dumps.sheet import Sheet


class Transposed(Sheet):
    """Its places are those in the file."""

    def __init__(self, columns: Columns, cells: Grid, names: list[str]) -> None:
        super().__init__(columns.sheet.name)
        self.names, self._original, self._cells = names, columns, cells
        self.n_rows = cells.values.shape[1]
        self._ids: Grid | None = None

    def add_ids(self, name: str, headers: list[str]) -> None:
        self.names.append(name)
        self._ids = Grid(np.arange(len(headers))[:, None], strings.from_list(headers))

    def place(self, row: int, column: int | None = None, inner: Sequence[int] = ()) -> str:
        return self._original.place("predictions", [min(column or 0, len(self._cells) - 1), row])

    def column_name(self, column: int) -> str:
        return f"the row {self.names[column]!r}"

    def _pieces(self, wants: Wants, whole: bool) -> Iterable[slice]:
        return row_slices(self._cells.values.shape[1], self._cells.values.size, whole)

    def _load(self, piece: slice, wants: Wants) -> Block:
        return {
            role: self._ids[piece]
            if self._ids and len(self._cells) in want.columns
            else self._cells[as_index(want.columns), piece].swapped()
            for role, want in wants.items()
        }
