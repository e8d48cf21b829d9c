"""What kind of container something is."""

import sys
from collections.abc import Mapping, ValuesView
from typing import Any

import numpy as np

# Up to this size, one copy of a table is quicker than a look at each of its columns.
SMALL_TABLE_CELLS = 1 << 17
# So it is at any size, if no column is longer than this.
SHORT_COLUMN = 1 << 10


def is_worth_copying(length: int, n_columns: int) -> bool:
    return length <= SHORT_COLUMN or length * n_columns <= SMALL_TABLE_CELLS


def is_from(module: str, class_name: str, data: Any) -> bool:
    return isinstance(data, getattr(sys.modules.get(module), class_name, ()))


def is_array(data: Any) -> bool:
    return hasattr(data, "__array__") and getattr(data, "ndim", 1) > 0


def is_arrow_table(data: Any) -> bool:
    return is_from("pyarrow", "Table", data) or is_from("pyarrow", "RecordBatch", data)


def is_lazy(data: Any) -> bool:
    """Whether it is a Dask collection, or a list or dict that starts with one."""
    if "dask.base" not in sys.modules:
        return False
    if isinstance(data, (list, tuple, ValuesView)):
        data = next(iter(data), None)
    elif isinstance(data, Mapping):
        data = next(iter(data.values()), None)
    # Asking the instance would be slow for a frame, which looks among its columns.
    may_be_lazy = type(data) not in (list, np.ndarray) and hasattr(type(data), "__dask_graph__")
    return may_be_lazy and sys.modules["dask"].is_dask_collection(data)


def describe(data: Any, shape: tuple[int, ...]) -> str:
    return f"has shape {shape}" if shape else f"is of type {type(data).__name__}"
