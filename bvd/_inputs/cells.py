"""One array of a user's labels, which remembers where it came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(slots=True)
class Cells:
    name: str
    """An expression for the array in the user's terms, such as ``predictions['a']``."""
    values: NDArray[Any]
    categories: Any = None
    """If given, an array-like that `values` indexes."""
    index: Any = None
    """The pandas index of the first axis."""

    def place(self, position: Sequence[int]) -> str:
        indexer = "" if self.index is None else ".iloc"
        return f"{self.name}{indexer}{list(position)}" if position else self.name

    def expanded(self) -> "Cells":
        """With each cell's own label in place of the code of its category."""
        if self.categories is None:
            return self
        return Cells(self.name, np.asarray(self.categories, object)[self.values], None, self.index)

    def holds_numbers(self) -> bool:
        """Whether the core can read the labels as they are."""
        dtype = self.values.dtype
        return self.categories is None and dtype.kind in "biuf" and dtype.itemsize <= 8


def missing_label(place: str, shown: str) -> ValueError:
    return ValueError(
        f"{place} is {shown}, and every cell needs a label. "
        "Fill it in, or drop that example or model."
    )


def refuse_gaps(cells: Cells, gaps: NDArray[np.bool_], shown: str) -> None:
    if gaps.any():
        position = [int(i) for i in np.unravel_index(gaps.argmax(), gaps.shape)]
        raise missing_label(cells.place(position), shown)
