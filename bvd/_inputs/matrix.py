"""Cells that were read from files, and know their axes, their classes and their places."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._inputs.cells import Cells


@dataclass(slots=True, eq=False, repr=False)
class Matrix:
    """Examples x models, and perhaps classes or outputs. ``np.asarray`` gives the cells."""

    values: NDArray[Any]
    categories: NDArray[Any] | None = None
    """If given, the labels that `values` indexes."""
    labels: list[Any] | None = None
    """The default for `decompose`'s argument of this name."""
    locate: Callable[[Sequence[int]], str] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def cells(self, name: str) -> Cells:
        return Cells(name, self.values, self.categories, gap_name="missing", locate=self.locate)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> Any:
        values = self.values[index]
        return values if self.categories is None else self.categories[values]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self[...], dtype) if copy else np.asarray(self[...], dtype)

    def __repr__(self) -> str:
        return f"<predictions of shape {self.shape}, with a row per example>"
