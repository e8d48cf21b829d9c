"""The distinct labels of one problem: which values may be labels, and their order."""

import math
import reprlib
from collections.abc import Collection, Mapping, Set
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bvd._inputs._factorize import factorize
from bvd._inputs.cells import Cells, missing_label

_NUMBER = "a number"
# Every value of these types may be a label.
_PLAIN_TYPES = {str, int}

Order = Literal["decides ties", "shown", "unused"]
"""What the order of the labels is for."""


class Vocabulary:
    """Numbers labels in the order they come, and checks each the first time."""

    def __init__(self, labels: Any) -> None:
        self.codes: dict[Any, int] = {}
        self.is_closed = labels is not None
        self._first: tuple[str, str] | None = None
        self._trusted: type | None = None
        if self.is_closed:
            self._close(labels)

    def encode(self, cells: Cells) -> NDArray[Any]:
        """The code of each of ``cells.values``, in the narrowest type that holds them."""
        values = cells.values
        flipped = values.ndim == 2 and abs(values.strides[0]) < abs(values.strides[1])
        grid = values.reshape(1, -1) if values.ndim < 2 else values.T if flipped else values

        def add(label: Any, row: int, column: int) -> int:
            if type(label) is self._trusted:
                return self.codes.setdefault(label, len(self.codes))
            position = (column, row) if flipped else (row, column)[2 - values.ndim :]
            return self._add(label, cells.place(position))

        while True:
            out = np.empty(grid.shape, np.min_scalar_type(len(self.codes)))
            if factorize(grid, out, self.codes, add):
                return out.T if flipped else out.reshape(values.shape)

    def ordered(self, order: Order) -> list[Any]:
        """The labels, from lowest to highest."""
        try:
            return sorted(self.codes)
        except TypeError as error:
            if order != "decides ties":
                return sorted(self.codes, key=repr)
            raise TypeError(
                f"Ties go to the lowest label, but these labels have no order ({error}). "
                "Give decompose their order as labels=[...]."
            ) from None

    def _close(self, labels: Any) -> None:
        for method in ("tolist", "to_pylist"):  # Arrays would yield scalars of their own types.
            if hasattr(labels, method):
                labels = getattr(labels, method)()
        if isinstance(labels, str | bytes | Set | Mapping) or not isinstance(labels, Collection):
            raise TypeError(
                f"labels is of type {type(labels).__name__}. Pass a list of the classes, in order."
            )
        if not set(map(type, labels)) <= _PLAIN_TYPES:
            labels = [_plain(value, f"labels[{i}]") for i, value in enumerate(labels)]
        self.codes = dict(zip(labels, range(len(labels)), strict=True))
        if len(self.codes) < len(labels):
            firsts: dict[Any, int] = {}
            i, label = next((i, x) for i, x in enumerate(labels) if firsts.setdefault(x, i) != i)
            raise ValueError(f"labels[{i}] repeats {_show(label)}. List each class once.")
        if not self.codes:
            raise ValueError("labels is empty. List every class, or leave labels out.")

    def _add(self, value: Any, place: str) -> int:
        label = _plain(value, place)
        if label in self.codes:
            return self.codes[label]
        if self.is_closed:
            raise ValueError(
                f"{place} is {_show(label)}, which is not in labels, {_show(list(self.codes))}. "
                "Add it there, or leave labels out."
            )
        kind = _kind(label)
        if kind == _NUMBER and type(label) is not int:
            _check_whole(label, place)
        if self._first is None:
            self._first = kind, f"{place} is {kind}, {_show(label)}"
        elif kind != self._first[0]:
            raise ValueError(
                f"{self._first[1]}, but {place} is {kind}, {_show(label)}, and the two kinds "
                "never match. Convert one to the other, as with .astype(int) or .astype(str). "
                "If both are meant, list all the classes in labels=[...]."
            )
        if type(label) in _PLAIN_TYPES:
            self._trusted = type(label)
        return self.codes.setdefault(label, len(self.codes))


def _show(label: Any) -> str:
    return reprlib.repr(label)


def _plain(value: Any, place: str) -> Any:
    """A label that compares and hashes by value."""
    if type(value) in _PLAIN_TYPES or (type(value) is float and value == value):
        return value
    if getattr(value, "ndim", None) == 0 and not isinstance(value, np.datetime64 | np.timedelta64):
        if getattr(value, "mask", False):
            raise missing_label(place, "masked")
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
    # NaN and NaT are unequal to themselves, and pandas' NA compares as NA.
    if value is None or not isinstance(same := value == value, bool | np.bool_) or not same:
        raise missing_label(place, "NaN" if isinstance(value, float) else _show(value))
    return value


def _kind(label: Any) -> str:
    if isinstance(label, str):
        return "text"
    if isinstance(label, int | Real | Decimal):
        return _NUMBER
    return f"of type {type(label).__name__}"


def _check_whole(number: Any, place: str) -> None:
    if number in (math.inf, -math.inf):
        raise ValueError(f"{place} is {number}, which is not a class. Replace it with a label.")
    if number != int(number):
        raise ValueError(
            f"{place} is {number}, which is not a whole number. Is this regression, or are these "
            "probabilities? Zero-one loss needs class labels: threshold the values or take their "
            "argmax. If it is a class, list all the classes in labels=[...]."
        )
