"""Cells that hold quantities: real values, probabilities, costs and weights."""

import math
import reprlib
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from bvd._inputs.cells import Cells, first_true, refuse_nan
from bvd._inputs.vocabulary import is_gap

_CONVERTIBLE = (float, int, np.floating, np.integer, np.bool_, type(None))


def as_numbers(cells: Cells) -> Cells:
    """An array of numbers stays as it is, unread. Anything else becomes floats, with NaN gaps."""
    if cells.holds_numbers():
        return cells
    cells = cells.expanded()
    values = cells.values
    if values.dtype.kind == "f":
        with np.errstate(over="ignore"):
            return replace(cells, values=values.astype(np.float64))

    types = set(map(type, values.flat)) if values.dtype.kind == "O" else {str}
    floats = None
    if all(issubclass(kind, _CONVERTIBLE) for kind in types):
        with suppress(OverflowError):
            floats = values.astype(np.float64)
    if floats is None:
        each = (_number(cells, position) for position in np.ndindex(values.shape))
        floats = np.fromiter(each, np.float64, values.size).reshape(values.shape)
    narrow = [float(np.finfo(kind).eps) for kind in types if issubclass(kind, np.floating)]
    gap_name = cells.gap_name or (None if types <= {float, int} else "missing")
    return replace(cells, values=floats, gap_name=gap_name, epsilon=max([cells.epsilon, *narrow]))


def finite_floats(cells: Cells, negative: str | None = None) -> NDArray[np.float64]:
    """Checked, and not copied if it need not be.

    `negative` is what to say of a negative number, if those are refused.
    """
    cells = as_numbers(cells)
    values = np.require(cells.values, np.float64, ["C_CONTIGUOUS", "ALIGNED"])
    low, high = values.min(initial=0), values.max(initial=0)
    if not (np.isfinite(low) and np.isfinite(high)):
        refuse_nan(cells)
        position = first_true(np.isinf(values))
        raise infinite(cells.place(position), values[position])
    if negative and low < 0:
        position = first_true(values < 0)
        raise ValueError(
            f"{cells.place(position)} is {values[position]:g}, which is negative. {negative}"
        )
    return values


def infinite(place: str, value: float) -> ValueError:
    hint = ", such as -1e9 for a masked logit" if value < 0 else ""
    return ValueError(
        f"{place} is {value}, which is not finite. Replace it with a finite number{hint}."
    )


def epsilon_of(parts: list[Cells]) -> float:
    """The precision of the least precise."""
    dtypes = {np.dtype(np.float64)} | {part.values.dtype for part in parts}
    epsilons = [float(np.finfo(dtype).eps) for dtype in dtypes if dtype.kind == "f"]
    return max(epsilons + [part.epsilon for part in parts])


def sum_tolerance(parts: list[Cells]) -> float:
    """How far from 1 a row of these probabilities may sum."""
    return math.sqrt(epsilon_of(parts))


def _number(cells: Cells, position: tuple[int, ...]) -> float:
    value = cells.values[position]
    if is_gap(value):
        return np.nan
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if not isinstance(value, Real | Decimal):
        way_out = "Convert it, as with .astype(float)."
        if isinstance(value, list | tuple | np.ndarray):
            way_out = "Pass rows that all have one length, stacked into one array per model."
        elif cells.name.startswith("predictions"):
            way_out += " Class labels need loss='zero_one' or a CostMatrix, and no threshold."
        raise TypeError(
            f"{cells.place(position)} is {reprlib.repr(value)}, of type {type(value).__name__}, "
            f"where a number is needed. {way_out}"
        )
    try:
        return float(value)
    except OverflowError:
        return -np.inf if value < 0 else np.inf
