"""A user's arrays, which remember where they came from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._problem import Chunked, Codes

OBSERVATIONS = "y_true.values"
MAY_HAVE_GAPS = ("predictions", OBSERVATIONS)
# The kinds of NumPy type that can hold labels or real values.
READABLE_KINDS = "biufOSUT"
# Temporary arrays of this many cells stay in the cache.
CHUNK_CELLS = 1 << 15


@dataclass(slots=True)
class Cells:
    name: str
    """An expression for the array in the user's terms, such as ``predictions['a']``."""
    values: NDArray[Any]
    categories: Any = None
    """If given, an array-like that `values` indexes."""
    index: Any = None
    """The pandas index of the first axis."""
    gap_name: str | None = None
    """What the container called the gaps that are now NaN or None."""
    columns: list[Any] | None = None
    """The names along a class or output axis."""
    epsilon: float = 0.0
    """The precision of the numbers, if it was lower than that of their type now."""
    within: tuple[int | slice, ...] = ()
    """The index that cut `values` out of the user's array, if they are only a piece of it."""
    locate: Callable[[Sequence[int]], str] | None = None
    """Where in which file a position is."""
    whole_type: np.dtype[Any] | None = None
    """The type of integers or booleans that became floats, to hold NaN."""

    def place(self, position: Sequence[int]) -> str:
        if self.locate:
            return f"{self.name} ({self.locate(position)})"
        if self.within:
            inner = iter(position)
            outer = [at.start + next(inner) if isinstance(at, slice) else at for at in self.within]
            position = [*outer, *inner]
        indexer = "" if self.index is None else ".iloc"
        return f"{self.name}{indexer}{list(position)}" if position else self.name

    def expanded(self) -> "Cells":
        """With each cell's own label in place of the code of its category."""
        if self.categories is None:
            return self
        values = np.asarray(self.categories, object)[self.values]
        return replace(self, values=values, categories=None)

    def holds_numbers(self) -> bool:
        """Whether the core can read the cells as they are."""
        dtype = self.values.dtype
        return self.categories is None and dtype.kind in "biuf" and dtype.itemsize <= 8

    def chunks(self, size: int = CHUNK_CELLS) -> Iterator["Cells"]:
        """All the cells, a bounded number at a time, in memory order and out of place."""
        if isinstance(pieces := self.values, Chunked):
            for piece in pieces.chunks:
                yield from Cells(self.name, piece).chunks(size)
            return
        values = np.atleast_2d(self.values)
        if abs(values.strides[0]) < abs(values.strides[1]):
            values = values.T
        n_rows = max(1, size // values.shape[1])
        for row in range(0, len(values), n_rows):
            for column in range(0, values.shape[1], size):
                chunk = values[row : row + n_rows, column : column + size]
                yield Cells(self.name, chunk, self.categories)


@dataclass(slots=True)
class Stack:
    """Every model's predictions, or every observation of the truth."""

    parts: list[Cells]
    """One array, or many, as the user gave them."""
    examples_first: bool = True
    """Whether the first axis of each part runs over the examples."""
    width: int = 0
    """The length of a last axis of classes or outputs; 0 if there is none."""
    omit: bool = False
    """Whether gaps are allowed."""

    def is_one_array(self) -> bool:
        return self.parts[0].values.ndim == (3 if self.width else 2)

    def oriented(self, parts: list[Codes]) -> list[Codes]:
        """The codes of `self.parts`, with the examples on the first axis."""
        if self.examples_first:
            return parts
        values, lookup, first = parts[0]
        if len(parts) == 1:
            values = values.swapaxes(0, 1) if self.is_one_array() else np.asarray(values)[None]
            return [Codes(values, lookup, first)]
        if all(part.lookup is lookup for part in parts):
            return [Codes(np.stack([part.values for part in parts]), lookup, first)]
        return [Codes(np.stack([resolve(part) for part in parts]))]


def resolve(codes: Codes) -> NDArray[Any]:
    values, lookup, first = codes
    if lookup is None:
        return values
    return np.asarray(lookup[np.subtract(values, first, dtype=np.intp, casting="unsafe")])


def first_true(mask: NDArray[Any]) -> tuple[int, ...]:
    return tuple(int(i) for i in np.unravel_index(mask.argmax(), mask.shape))


def missing_value(place: str, shown: str) -> ValueError:
    message = f"{place} is {shown}, and every cell needs a value. Fill it in"
    if place.startswith(MAY_HAVE_GAPS):
        message += ", or drop that example or model, or skip the gaps with nan_policy='omit'"
    elif place.startswith(("y_true", "class", "preds", "groups")):
        message += ", or drop that example"
    return ValueError(f"{message}.")


def refuse_nan(cells: Cells) -> None:
    if cells.values.dtype.kind == "f" and np.isnan(cells.values.min(initial=0)):
        position = first_true(np.isnan(cells.values))
        raise missing_value(cells.place(position), cells.gap_name or "NaN")
