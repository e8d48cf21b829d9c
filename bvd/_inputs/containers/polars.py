"""polars' series and frames."""

import sys
from collections.abc import Sequence
from itertools import islice
from typing import Any

from bvd._inputs.cells import Cells
from bvd._inputs.containers import arrow
from bvd._inputs.containers.gaps import around_nulls, with_gaps
from bvd._inputs.containers.kinds import is_worth_copying
from bvd._inputs.containers.lists import from_lists

# Taking in a category costs as much as encoding this many cells of text.
CELLS_PER_CATEGORY = 128
FEW_CATEGORIES = 256


def unwrap_series(series: Any, name: str) -> Cells:
    polars, dtype = sys.modules["polars"], series.dtype
    categories = _categories(dtype, len(series))
    if categories is None and dtype == polars.Categorical:
        series, dtype = series.cast(polars.String), polars.String
    is_list = isinstance(dtype, polars.List) and _is_number(dtype.inner)
    if dtype == polars.String or is_list or (_is_number(dtype) and series.null_count()):
        return arrow.unwrap_array(_to_arrow(series.to_frame())[0], name)
    if categories is not None:
        codes = Cells(name, series.to_physical().fill_null(0).to_numpy(), categories)
        return with_gaps(codes, series.is_null().to_numpy(), "null")
    if series.null_count():
        return around_nulls(unwrap_series(series.drop_nulls(), name), series.is_null().to_numpy())
    if _is_number(dtype.inner if isinstance(dtype, polars.Array) else dtype):
        return Cells(name, series.to_numpy())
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
    if not _are_alike(dtypes):
        return []
    categories = _categories(dtypes[0], frame.height * frame.width)
    if categories is None:
        is_text = dtypes[0] in (polars.String, polars.Categorical)
        text = _to_arrow(frame.cast(polars.String)).columns if is_text else []
        return arrow.unwrap_text_columns(names, text)
    if any(frame.null_count().row(0)):
        return []
    codes = frame.select(polars.all().to_physical()).get_columns()
    return [
        Cells(name, column.to_numpy(), categories)
        for name, column in zip(names, codes, strict=True)
    ]


def _categories(dtype: Any, n_cells: int) -> list[Any] | None:
    """The label of each code, if there are codes and they are the quickest way to the labels."""
    polars = sys.modules["polars"]
    if isinstance(dtype, polars.Enum):
        return list(dtype.categories.to_list())
    # From polars 1.32, categoricals share a table, which may hold much else.
    if isinstance(dtype, polars.Categorical) and hasattr(dtype, "categories"):
        most = FEW_CATEGORIES + n_cells // CELLS_PER_CATEGORY
        categories = list(islice(dtype.categories, most + 1))
        return categories if len(categories) <= most else None
    return None


def _to_arrow(frame: Any) -> Any:
    return frame.to_arrow(compat_level=sys.modules["polars"].CompatLevel.newest())


def _are_alike(dtypes: list[Any]) -> bool:
    return all(dtype == dtypes[0] for dtype in dtypes)


def _is_number(dtype: Any) -> bool:
    """Whether NumPy has the same type."""
    is_number = dtype.is_integer() or dtype.is_float() or dtype == sys.modules["polars"].Boolean
    return bool(is_number) and "128" not in type(dtype).__name__
