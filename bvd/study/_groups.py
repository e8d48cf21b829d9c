"""The units that splits and samples take whole: groups, or else single rows."""

from typing import Any

import numpy as np

from bvd._inputs.groups import encode_groups
from bvd.study._data import Rows


class Members:
    """Where each code occurs in an array of codes."""

    def __init__(self, codes: Rows, n_codes: int = 0) -> None:
        self.sizes = np.bincount(codes, minlength=n_codes)
        self._starts = np.cumsum(self.sizes) - self.sizes
        self._by_code = np.argsort(codes, kind="stable")

    def of(self, codes: Rows) -> Rows:
        """All the positions of each code in turn, as often as it is listed."""
        sizes = self.sizes[codes]
        shifts = self._starts[codes] - (np.cumsum(sizes) - sizes)
        places: Rows = np.arange(sizes.sum()) + np.repeat(shifts, sizes)
        return self._by_code[places]


class Units:
    def __init__(self, groups: Any, n_rows: int) -> None:
        self.groups = groups
        self.noun = "rows" if groups is None else "groups"
        self.of_row: Rows = (
            np.arange(n_rows) if groups is None else encode_groups(groups, n_rows, None)[0]
        )
        self._members = Members(self.of_row)

    def __len__(self) -> int:
        return len(self._members.sizes)

    def among(self, rows: Rows) -> Rows:
        return np.flatnonzero(np.bincount(self.of_row[rows]))

    def rows(self, units: Rows) -> Rows:
        return units if self.groups is None else self._members.of(units)
