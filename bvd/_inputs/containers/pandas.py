"""pandas' arrays and frames."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bvd._inputs.cells import Cells
from bvd._inputs.containers import arrow
from bvd._inputs.containers.gaps import around_nulls, with_gaps
from bvd._inputs.containers.kinds import is_from, is_worth_copying


def unwrap_array(array: Any, name: str, index: Any) -> Cells:
    if is_from("pandas", "Categorical", array):
        cells = Cells(name, array.codes, array.categories, index)
    elif is_from("pandas.arrays", "NumpyExtensionArray", array):
        return Cells(name, np.asarray(array), None, index)
    elif array.dtype.kind in "biuf":
        gaps = np.asarray(array.isna())
        if not gaps.any():
            return Cells(
                name, array.to_numpy(getattr(array.dtype, "numpy_dtype", None)), None, index
            )
        # The public ways to a nullable array's numbers take several times as long as all the rest.
        is_nullable = type(array).__name__ in ("BooleanArray", "FloatingArray", "IntegerArray")
        if is_nullable and type(values := getattr(array, "_data", None)) is np.ndarray:
            return with_gaps(Cells(name, values, None, index), gaps, "missing")
        return around_nulls(Cells(name, array[~gaps].to_numpy(), None, index, "missing"), gaps)
    elif texts := unwrap_text_columns([name], [array]):
        return replace(texts[0], index=index)
    elif is_from("pandas", "ArrowDtype", array.dtype) and array.dtype.kind == "O":
        return replace(arrow.unwrap_array(array.__arrow_array__(), name), index=index)
    else:
        codes, categories = array.factorize()
        narrow = codes.astype(np.min_scalar_type(-1 - len(categories)))
        cells = Cells(name, narrow, categories, index)
    if cells.values.min(initial=0) < 0:
        return with_gaps(cells, cells.values < 0, "missing")
    return cells


def is_one_array(frame: Any) -> bool:
    """Whether ``to_numpy()`` keeps the values' type, and gives a view or a small copy."""
    dtypes = frame.dtypes.tolist()
    if not all(isinstance(dtype, np.dtype) for dtype in dtypes) or len(set(dtypes)) != 1:
        return False
    if is_worth_copying(*frame.shape):
        return True
    head = frame.iloc[:1]
    return np.may_share_memory(head.to_numpy(), head.to_numpy())


def unwrap_text_columns(names: Sequence[str], arrays: list[Any]) -> list[Cells]:
    """Empty unless they are all one type of text in Arrow."""
    if not all(is_from("pandas.arrays", "ArrowExtensionArray", array) for array in arrays):
        return []
    parts = arrow.unwrap_text_columns(names, [array.__arrow_array__() for array in arrays])
    for part in parts:
        part.gap_name = part.gap_name and "missing"
    return parts
