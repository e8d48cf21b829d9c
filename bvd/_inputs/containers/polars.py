"""polars' series and frames."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from bvd._inputs.cells import Cells
from bvd._inputs.containers import arrow
from bvd._inputs.containers.gaps import around_nulls
from bvd._inputs.containers.kinds import is_worth_copying
from bvd._inputs.containers.lists import from_lists

# Categoricals share a table with any others. Up to this length it is quicker to take it whole.
MAX_SHARED_CATEGORIES = 256


def unwrap_series(series: Any, name: str) -> Cells:
    polars, dtype = sys.modules["polars"], series.dtype
    is_list = isinstance(dtype, polars.List) and _is_number(dtype.inner)
    if dtype == polars.String or is_list or (_is_number(dtype) and series.null_count()):
        return arrow.unwrap_array(_to_arrow(series.to_frame())[0], name)
    if series.null_count():
        return around_nulls(unwrap_series(series.drop_nulls(), name), series.is_null().to_numpy())
    if _is_number(dtype.inner if isinstance(dtype, polars.Array) else dtype):
        return Cells(name, series.to_numpy())
    if isinstance(dtype, polars.Enum | polars.Categorical) and len(series):
        return Cells(name, series.to_physical().to_numpy(), _categories([series]))
    return Cells(name, from_lists(series.to_list(), name))


def is_one_array(frame: Any) -> bool:
    """Whether ``to_numpy()`` keeps the values' type, and gives a small copy."""
    dtypes = frame.dtypes
    if not frame.height or not is_worth_copying(*frame.shape) or not _is_number(dtypes[0]):
        return False
    return _are_alike(dtypes) and not any(frame.null_count().row(0))


def unwrap_columns(names: Sequence[str], frame: Any, keep_chunks: bool) -> list[Cells]:
    """Empty unless there is a quicker way than to take them one by one."""
    polars, dtypes = sys.modules["polars"], frame.dtypes
    if not frame.height or not dtypes:
        return []
    if keep_chunks and frame.n_chunks() > 1 and all(map(_is_number, dtypes)):
        return arrow.unwrap_chunked_columns(names, _to_arrow(frame))
    if dtypes[0] == polars.String and _are_alike(dtypes):
        return arrow.unwrap_text_columns(names, _to_arrow(frame).columns)
    is_coded = isinstance(dtypes[0], polars.Enum) or _has_shared_table(dtypes[0])
    if not is_coded or not _are_alike(dtypes) or any(frame.null_count().row(0)):
        return []
    categories, codes = _categories(frame.get_columns()), frame.select(polars.all().to_physical())
    return [
        Cells(name, column.to_numpy(), categories)
        for name, column in zip(names, codes.get_columns(), strict=True)
    ]


def _categories(columns: list[Any]) -> Any:
    """The label of each code, for columns that share their codes."""
    polars, dtype = sys.modules["polars"], columns[0].dtype
    if isinstance(dtype, polars.Enum):
        return dtype.categories.to_list()
    if _has_shared_table(dtype):
        table = dtype.categories.to_series()
        if len(table) <= MAX_SHARED_CATEGORIES:
            return table.to_list()
    used = polars.concat([column.unique() for column in columns]).unique()
    codes = used.to_physical().to_numpy()
    categories = np.full(int(codes.max()) + 1, used[0], dtype=object)
    categories[codes] = used.to_list()
    return categories


def _has_shared_table(dtype: Any) -> bool:
    """Before polars 1.32, each categorical had codes of its own."""
    return isinstance(dtype, sys.modules["polars"].Categorical) and hasattr(dtype, "categories")


def _to_arrow(frame: Any) -> Any:
    return frame.to_arrow(compat_level=sys.modules["polars"].CompatLevel.newest())


def _are_alike(dtypes: list[Any]) -> bool:
    return all(dtype == dtypes[0] for dtype in dtypes)


def _is_number(dtype: Any) -> bool:
    """Whether NumPy has the same type."""
    is_number = dtype.is_integer() or dtype.is_float() or dtype == sys.modules["polars"].Boolean
    return bool(is_number) and "128" not in type(dtype).__name__
