"""The distinct labels of one problem: which values may be labels, and their order."""

import math
import reprlib
from collections.abc import Callable, Collection, Mapping, Set
from copy import copy
from decimal import Decimal
from enum import Enum, auto
from functools import partial
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bvd._inputs._factorize import Distinct, factorize
from bvd._inputs.cells import Cells, missing_value
from bvd._inputs.distinct import blocks_of, find_codes

_NUMBER = "a number"
# Every value of these types may be a label.
_PLAIN_TYPES = {str, int}
# Up to this many cells, a look in the dictionary for each is quickest.
_FEW_CELLS = 512


class _Sentinel(Enum):
    """Unlike a plain object, a member is still itself after pickling."""

    GAP = auto()


GAP = _Sentinel.GAP
"""Stands for every kind of gap among a vocabulary's codes."""

Order = Literal["decides ties", "shown", "unused"]
"""What the order of the labels is for."""

_Add = Callable[[Any, int, int], int]


class Classes(NamedTuple):
    """All the classes, in order, and what to say of a label that is none of them."""

    labels: list[Any]
    where: str = "labels"
    way_out: str = "Add it there, or leave labels out."

    def lacks(self, place: str, label: Any) -> ValueError:
        return ValueError(
            f"{place} is {show(label)}, which is not in {self.where}, {show(self.labels)}. "
            + self.way_out
        )


class Vocabulary:
    """Numbers labels in the order they come, and checks each the first time."""

    def __init__(self, classes: Classes | None, any_kind: bool = False) -> None:
        """With `any_kind`, fractions and a mixture of text and numbers are not suspect."""
        self.classes = classes
        self.codes: dict[Any, int] = {}
        self._any_kind = any_kind
        self._first: tuple[str, str] | None = None
        self._trusted: type | None = None
        if classes:
            self.codes = dict(zip(classes.labels, range(len(classes.labels)), strict=True))

    def encode(self, cells: Cells, omit: bool = False) -> NDArray[Any]:
        """The code of each of ``cells.values``, in a narrow type."""
        values = np.asarray(cells.values)
        flipped = values.ndim == 2 and abs(values.strides[0]) < abs(values.strides[1])
        grid = values.reshape(1, -1) if values.ndim < 2 else values.T if flipped else values

        def add(label: Any, row: int, column: int) -> int:
            if type(label) is self._trusted:
                return self.codes.setdefault(label, len(self.codes))
            if omit and is_gap(label):
                return self.codes.setdefault(GAP, len(self.codes))
            position = (column, row) if flipped else (row, column)[2 - values.ndim :]
            place = cells.place(position)
            return self._add(plain(label, place, cells.gap_name), place)

        if values.dtype.hasobject or values.size <= _FEW_CELLS:
            out = self._encode_each(grid, add)
        else:
            # Real values that were taken for labels are refused before they are all collected.
            self._encode_each(grid[:1, :16], add)
            number = partial(self._encode_distinct, grid, add)
            out = find_codes(blocks_of(grid), number).reshape(grid.shape)
        return out.T if flipped else out.reshape(values.shape)

    def _encode_each(self, grid: NDArray[Any], add: _Add) -> NDArray[Any]:
        while True:
            out = np.empty(grid.shape, np.min_scalar_type(len(self.codes)))
            if factorize(grid, out, self.codes, add):
                return out

    def _encode_distinct(self, grid: NDArray[Any], add: _Add, distinct: Distinct) -> NDArray[Any]:
        positions = np.array(distinct.positions())
        order = positions.argsort()
        rows, columns = np.divmod(positions[order], grid.shape[1])
        known, codes = self.codes, np.empty_like(order)
        firsts = zip(grid[rows, columns].tolist(), rows.tolist(), columns.tolist(), strict=True)
        codes[order] = [known[first[0]] if first[0] in known else add(*first) for first in firsts]
        return codes

    def copy(self) -> "Vocabulary":
        twin = copy(self)
        twin.codes = self.codes.copy()
        return twin

    def categories(self) -> NDArray[np.object_]:
        """The label of each code, with None for the gap."""
        return np.fromiter((None if label is GAP else label for label in self.codes), object)

    def ordered(self, order: Order) -> list[Any]:
        """The labels, from lowest to highest if the order is used."""
        labels = [label for label in self.codes if label is not GAP]
        if self.classes or order == "unused":
            return labels
        try:
            return sorted(labels)
        except TypeError as error:
            if order != "decides ties":
                return sorted(labels, key=repr)
            raise TypeError(
                f"The lowest label is needed, but these labels have no order ({error}). "
                "Give their order as labels=[...]."
            ) from None

    def _add(self, label: Any, place: str) -> int:
        if label in self.codes:
            return self.codes[label]
        if self.classes:
            raise self.classes.lacks(place, label)
        if not self._any_kind:
            self._check_kind(label, place)
        if type(label) in _PLAIN_TYPES:
            self._trusted = type(label)
        return self.codes.setdefault(label, len(self.codes))

    def _check_kind(self, label: Any, place: str) -> None:
        kind = _kind(label)
        if kind == _NUMBER and type(label) is not int:
            _check_whole(label, place)
        if self._first is None:
            self._first = kind, f"{place} is {kind}, {show(label)}"
        elif kind != self._first[0]:
            raise ValueError(
                f"{self._first[1]}, but {place} is {kind}, {show(label)}, and the two kinds "
                "never match. Convert one to the other, as with .astype(int) or .astype(str). "
                "If both are meant, list all the classes in labels=[...]."
            )


def read_labels(labels: Any) -> list[Any]:
    """A ``labels`` argument, as a list of distinct plain values."""
    for method in ("tolist", "to_list", "to_pylist"):  # Arrays would yield their own scalars.
        if hasattr(labels, method):
            labels = getattr(labels, method)()
    if isinstance(labels, str | bytes | Set | Mapping) or not isinstance(labels, Collection):
        raise TypeError(
            f"labels is of type {type(labels).__name__}. Pass a list of the classes, in order."
        )
    if not set(map(type, labels)) <= _PLAIN_TYPES:
        labels = [plain(value, f"labels[{i}]") for i, value in enumerate(labels)]
    if len(set(labels)) < len(labels):
        firsts: dict[Any, int] = {}
        i, label = next((i, x) for i, x in enumerate(labels) if firsts.setdefault(x, i) != i)
        raise ValueError(f"labels[{i}] repeats {show(label)}. List each class once.")
    if not len(labels):
        raise ValueError("labels is empty. List every class, or leave labels out.")
    return list(labels)


def show(label: Any) -> str:
    return reprlib.repr(label)


def is_gap(value: Any) -> bool:
    if value is None:
        return True
    ndim = getattr(value, "ndim", None)
    if ndim:
        return False
    if ndim == 0 and not isinstance(value, np.generic):
        return bool(getattr(value, "mask", False)) or is_gap(value.item())
    # NaN and NaT are unequal to themselves, and pandas' NA compares as NA.
    return not isinstance(same := value == value, bool | np.bool_) or not same


def plain(value: Any, place: str, gap_name: str | None = None) -> Any:
    """A label that compares and hashes by value."""
    if type(value) in _PLAIN_TYPES or (type(value) is float and value == value):
        return value
    if getattr(value, "ndim", None) == 0 and not isinstance(value, np.datetime64 | np.timedelta64):
        if getattr(value, "mask", False):
            raise missing_value(place, "masked")
        value = value.item()
    try:
        if getattr(value, "ndim", 0):  # A tensor hashes, but by its address.
            raise TypeError
        hash(value)
    except TypeError:
        raise TypeError(
            f"{place} is of type {type(value).__name__}, which cannot be a label. "
            "Each cell needs one number, string or other hashable value."
        ) from None
    if is_gap(value):
        raise missing_value(place, gap_name or ("NaN" if isinstance(value, float) else show(value)))
    return value


def _kind(label: Any) -> str:
    if isinstance(label, str):
        return "text"
    if isinstance(label, int | Real | Decimal):
        return _NUMBER
    return f"of type {type(label).__name__}"


def _check_whole(number: Any, place: str) -> None:
    if number in (math.inf, -math.inf):
        raise ValueError(
            f"{place} is {number}, which is not finite and not a class. Replace it with a label."
        )
    if number != int(number):
        if place.startswith("y_true"):
            way_out = "wrap a column per class in bvd.ClassProbabilities, or take their argmax"
        else:
            way_out = "pass a threshold, or loss='log' or 'brier', or take their argmax"
        raise ValueError(
            f"{place} is {number}, which is not a whole number. Is this regression? Then use "
            f"loss='squared' or 'absolute'. If these are probabilities, {way_out}. "
            "If it is a class, list all the classes in labels=[...]."
        )
