"""The units that splits and samples take whole: groups, or else single rows."""

from typing import Any

import numpy as np

from bvd._inputs.groups import encode_groups
from bvd.study._data import Rows


class Units:
    def __init__(self, groups: Any, n_rows: int) -> None:
        self.groups = groups
        self.noun = "rows" if groups is None else "groups"
        self.of_row: Rows = (
            np.arange(n_rows) if groups is None else encode_groups(groups, n_rows, None)[0]
        )
        self._sizes = np.bincount(self.of_row)
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._rows_by_unit = np.argsort(self.of_row, kind="stable")

    def __len__(self) -> int:
        return len(self._sizes)

    def among(self, rows: Rows) -> Rows:
        return np.unique(self.of_row[rows])

    def rows(self, units: Rows) -> Rows:
        """All the rows of each unit in turn, as often as it is listed."""
        if self.groups is None:
            return units
        sizes = self._sizes[units]
        shifts = self._starts[units] - (np.cumsum(sizes) - sizes)
        positions: Rows = np.arange(sizes.sum()) + np.repeat(shifts, sizes)
        return self._rows_by_unit[positions]
