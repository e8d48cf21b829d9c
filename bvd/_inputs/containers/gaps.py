"""Puts NaN or None where a container has gaps of its own kind."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._inputs.cells import READABLE_KINDS, Cells


def with_gaps(cells: Cells, gaps: NDArray[np.bool_], gap_name: str) -> Cells:
    """A copy with NaN or None in the gaps, whatever was there."""
    values, categories = cells.values, cells.categories
    if values.dtype.kind not in READABLE_KINDS or not gaps.any():
        return cells
    # Arithmetic fills scattered gaps several times faster than assignment does.
    if categories is not None:
        gap = len(categories)
        categories = np.fromiter(chain(categories, [None]), object)
        values = values.astype(np.min_scalar_type(gap))
        values += (values.dtype.type(gap) - values) * gaps
    elif floats := _float_type(values):
        cells = cells if values.dtype.kind == "f" else replace(cells, whole_type=values.dtype)
        present = np.array(~gaps, np.float32)
        with np.errstate(invalid="ignore"):
            one_or_nan = np.divide(present, present, out=present)
            values = np.asarray(np.multiply(values, one_or_nan, dtype=floats))
    else:
        values = values.astype(object)
        values[gaps] = np.nan
    return replace(cells, values=values, categories=categories, gap_name=gap_name)


def around_nulls(present: Cells, nulls: NDArray[np.bool_]) -> Cells:
    """Spreads the cells that are not null over the whole column."""
    values = np.zeros((len(nulls), *present.values.shape[1:]), present.values.dtype)
    values[~nulls] = present.values
    nulls = np.broadcast_to(nulls.reshape(-1, *[1] * (values.ndim - 1)), values.shape)
    return with_gaps(replace(present, values=values), nulls, present.gap_name or "null")


def _float_type(values: NDArray[Any]) -> type[np.floating[Any]] | None:
    """One that holds the values exactly, if they are numbers."""
    if values.dtype.kind == "f":
        return values.dtype.type
    if values.dtype.kind not in "biu":
        return None
    largest = max(-int(values.min()), int(values.max())) if values.itemsize > 2 else 0
    return np.float32 if largest <= 2**24 else np.float64 if largest <= 2**53 else None
