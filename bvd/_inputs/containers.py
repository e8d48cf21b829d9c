"""Gets at the arrays inside lists, frames and tensors, without copying numbers.

Other libraries are recognised but never imported: whoever holds their objects has done so.
Each library's own kind of gap becomes NaN or None, and whoever reads the cells judges those.
"""

import sys
from collections import deque
from collections.abc import Iterable, Mapping, Sequence, ValuesView
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._inputs._factorize import copy_integers
from bvd._inputs.cells import MAY_HAVE_GAPS, Cells
from bvd._inputs.matrix import Matrix
from bvd._inputs.numbers import as_numbers, epsilon_of

# Up to this size, one copy of a table is quicker than a look at each of its columns.
SMALL_TABLE_CELLS = 1 << 17
# Rows of probabilities are no more precise for being converted to a wider type.
_FLOAT32_EPSILON, _BFLOAT16_EPSILON = 2.0**-23, 2.0**-7


@dataclass(slots=True)
class Table:
    """One part of this shape, or parts that are stacked along `part_axis` to make it."""

    parts: list[Cells]
    shape: tuple[int, ...]
    part_axis: int | None = None
    """The axis that holds the models by convention, if the container has one."""
    indexes: tuple[Any, Any] = (None, None)
    """The pandas index of each axis."""
    keys: list[Any] | None = None
    """The names along axis 1, in a container that is not from pandas."""


def unwrap_table(data: Any, name: str, model_axis: int | None) -> Table:
    """The result may have any number of dimensions; the caller checks."""
    if type(data) is not np.ndarray:
        if type(data) is Table:
            return data
        if isinstance(data, ValuesView | deque):
            data = list(data)
        if isinstance(data, list | tuple):
            types = set(map(type, data))
            if type(None) in types:
                data = _pad(data, _row_of_gaps(data))
            if types <= {list, tuple}:
                if (gap_row := _row_of_gaps(chain.from_iterable(data))) is not None:
                    data = [_pad(rows, gap_row) for rows in data]
            elif not types <= {int, float, str} and any(map(_is_array, data)):
                return _unwrap_arrays(data, name, model_axis)
        elif isinstance(data, Matrix):
            return Table([data.cells(name)], data.shape, 1)
        elif isinstance(data, Mapping):
            return _stack(_unwrap_each(list(data), list(data.values()), name), 1, list(data))
        elif _is_from("pandas", "DataFrame", data):
            return _unwrap_pandas_frame(data, name)
        elif _is_from("polars", "DataFrame", data):
            return _unwrap_polars_frame(data, name)
        elif _is_arrow_table(data):
            return _unwrap_arrow_table(data, name)
    cells = unwrap(data, name)
    if cells.values.ndim == 3 and cells.values.shape[2] == 1:
        cells.values = cells.values[:, :, 0]
    return Table([cells], cells.values.shape)


def unwrap_column(data: Any, name: str, needs: str, if_wide: str = "Pass one column.") -> Cells:
    """Anything of shape (n,) or (n, 1), as shape (n,)."""
    cells = _unwrap_narrow(data, name) or unwrap(data, name)
    if cells.values.ndim != 1:
        shape = cells.values.shape
        if shape[1:] != (1,):
            way_out = if_wide if shape else "Pass a list."
            raise ValueError(f"{name} needs {needs}, but {describe(data, shape)}. {way_out}")
        cells.values = cells.values[:, 0]
    return cells


def unwrap_block(data: Any, name: str, needs: str) -> Cells:
    """A column, or an array with a last axis of two or more classes or outputs."""
    cells = _unwrap_narrow(data, name) or unwrap_rows(data, name)
    shape = cells.values.shape
    if not 1 <= len(shape) <= 2 or shape[1:] == (0,):
        way_out = "Reshape it to (examples, outputs)." if shape else "Pass a list."
        raise ValueError(f"{name} needs {needs}, but {describe(data, shape)}. {way_out}")
    if shape[1:] == (1,):
        cells.values = cells.values[:, 0]
    return cells


def unwrap_rows(data: Any, name: str) -> Cells:
    """One array, as it is laid out. A frame's columns must hold numbers, and may be copied."""
    if type(data) in (np.ndarray, Cells):
        return unwrap(data, name)
    table = unwrap_table(data, name, 1)
    if not table.parts:
        return Cells(name, np.empty(table.shape))
    cells = table.parts[0]
    if cells.values.ndim != len(table.shape):
        parts = [as_numbers(part) for part in table.parts]
        values = np.stack([part.values for part in parts], axis=table.part_axis or 0)
        gap_name = next((part.gap_name for part in parts if part.gap_name), None)
        cells = Cells(name, values, None, table.indexes[0], gap_name, epsilon=epsilon_of(parts))
    cells.columns = table.keys if table.indexes[1] is None else table.indexes[1].tolist()
    return cells


def _unwrap_narrow(data: Any, name: str) -> Cells | None:
    """The column of a frame that has only one."""
    if type(data) is not np.ndarray and getattr(data, "shape", ())[1:] == (1,):
        if _is_from("pandas", "DataFrame", data):
            return unwrap(data.iloc[:, 0], f"{name}.iloc[:, 0]")
        if _is_from("polars", "DataFrame", data):
            return unwrap(data.to_series(), f"{name}[:, 0]")
        if _is_arrow_table(data):
            return unwrap(data[0], f"{name}[0]")
    return None


def unwrap(data: Any, name: str) -> Cells:
    if type(data) is np.ndarray:
        cells = Cells(name, data)
    elif isinstance(data, list | tuple):
        cells = Cells(name, _from_lists(data, name))
    elif type(data) is Cells:  # Unwrapped earlier. Callers may reshape their copy.
        cells = replace(data)
    elif isinstance(data, Matrix):
        cells = data.cells(name)
    elif _is_from("pandas", "Series", data):
        cells = _unwrap_pandas_array(data.array, name, data.index)
    elif _is_from("polars", "Series", data):
        cells = _unwrap_polars_series(data, name)
    elif _is_from("pyarrow", "ChunkedArray", data) or _is_from("pyarrow", "Array", data):
        cells = _unwrap_arrow_array(data, name)
    elif _is_from("pandas.api.extensions", "ExtensionArray", data):
        cells = _unwrap_pandas_array(data, name, None)
    elif _is_from("torch", "Tensor", data):
        cells = _unwrap_tensor(data, name)
    else:
        cells = Cells(name, np.asarray(data))
        if _is_from("numpy.ma", "MaskedArray", data) and not data.dtype.names:
            cells = _with_gaps(cells, np.asarray(data.mask), "masked")

    dtype = cells.values.dtype
    if dtype.kind not in "biufOSUT":
        raise TypeError(
            f"{name} has dtype {dtype}, which holds neither labels nor real values. "
            "Convert it to numbers or strings."
        )
    return cells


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


def _with_gaps(cells: Cells, gaps: NDArray[np.bool_], gap_name: str) -> Cells:
    """A copy with NaN or None in the gaps, whatever was there."""
    values, categories = cells.values, cells.categories
    if values.dtype.kind not in "biufOSUT" or not gaps.any():
        return cells
    gap: Any = np.nan
    if categories is not None:
        gap = len(categories)
        categories = np.fromiter(chain(categories, [None]), object)
        values = values.astype(np.min_scalar_type(gap))
    elif values.dtype.kind in "biuf" and _floats_can_hold(values):
        is_float = values.dtype.kind == "f"
        values = values.astype(values.dtype if is_float else np.result_type(values, np.float32))
    else:
        values = values.astype(object)
    values[gaps] = gap
    return replace(cells, values=values, categories=categories, gap_name=gap_name)


def _around_nulls(present: Cells, nulls: NDArray[np.bool_]) -> Cells:
    """Spreads the cells that are not null over the whole column."""
    values = np.zeros((len(nulls), *present.values.shape[1:]), present.values.dtype)
    values[~nulls] = present.values
    return _with_gaps(replace(present, values=values), nulls, present.gap_name or "null")


def _floats_can_hold(values: NDArray[Any]) -> bool:
    is_wide = values.dtype.kind in "iu" and values.itemsize == 8
    return not is_wide or max(-int(values.min()), int(values.max())) <= 2**53


def _is_from(module: str, class_name: str, data: Any) -> bool:
    return isinstance(data, getattr(sys.modules.get(module), class_name, ()))


def _is_array(data: Any) -> bool:
    return hasattr(data, "__array__") and getattr(data, "ndim", 1) > 0


def _unwrap_each(keys: Sequence[Any], columns: Sequence[Any], name: str) -> list[Cells]:
    needs = "one value, or one row of classes or outputs, per example"
    return [
        unwrap_block(column, f"{name}[{key!r}]", needs)
        for key, column in zip(keys, columns, strict=True)
    ]


def _unwrap_joined(keys: Sequence[Any], joined: Any, name: str) -> list[Cells]:
    """Columns of text laid end to end, so that they share one set of categories."""
    whole = unwrap(joined, name)
    return [
        Cells(f"{name}[{key!r}]", values, whole.categories)
        for key, values in zip(keys, whole.values.reshape(len(keys), -1), strict=True)
    ]


def _stack(parts: list[Cells], part_axis: int, keys: list[Any] | None = None) -> Table:
    first = parts[0].values.shape if parts else (0,)
    for part in parts:
        if (shape := part.values.shape) != first:
            if shape[0] != first[0]:
                raise _ragged(part.name, shape[0], parts[0].name, first[0])
            raise ValueError(
                f"{part.name} has shape {shape}, but {parts[0].name} has shape {first}. "
                "Each needs the same classes or outputs: give a class that a model never saw "
                "a column of zeros."
            )
    outer = (len(parts), first[0]) if part_axis == 0 else (first[0], len(parts))
    return Table(parts, outer + first[1:], part_axis, keys=keys)


def _ragged(name: str, length: int, first_name: str, first_length: int) -> ValueError:
    message = f"{name} has {length:,} values, but {first_name} has {first_length:,}. "
    if name.startswith(MAY_HAVE_GAPS):
        return ValueError(
            f"{message}Pass as many for every example, padding with None or NaN under "
            "nan_policy='omit'."
        )
    return ValueError(f"{message}Pass as many for every example or row.")


# ---- Lists --------------------------------------------------------------------------------


def _unwrap_arrays(arrays: Sequence[Any], name: str, model_axis: int | None) -> Table:
    first = arrays[0]
    if (
        set(map(type, arrays)) == {np.ndarray}
        and first.ndim == 1
        # An array per example has to be copied anyway.
        and (model_axis == 1 or len(arrays) * len(first) <= SMALL_TABLE_CELLS)
        and len({(array.dtype, array.shape) for array in arrays}) == 1
    ):
        cells = unwrap(np.array(arrays, first.dtype), name)
        return Table([cells], cells.values.shape, 0)
    return _stack(_unwrap_each(range(len(arrays)), arrays, name), 0)


def _row_of_gaps(items: Iterable[Any]) -> Any:
    """What a None stands for among these items, which is itself unless they are rows."""
    row: Any = next((item for item in items if item is not None), None)
    if type(row) is np.ndarray and row.ndim and row.dtype.kind == "f":
        return np.full_like(row, np.nan)
    return [None] * len(row) if isinstance(row, list | tuple) or _is_array(row) else None


def _pad(rows: Sequence[Any], gap_row: Any) -> list[Any]:
    return [gap_row if row is None else row for row in rows]


def _from_lists(data: Sequence[Any], name: str) -> NDArray[Any]:
    """Left to choose a type, NumPy would turn [1, "a", nan] into text and round integers."""
    rows: Sequence[Any] = [data]
    shape: tuple[int, ...] = (len(data),)
    if data and isinstance(data[0], list | tuple):
        rows, shape = data, (len(data), len(data[0]))
        if not set(map(type, rows)) <= {list, tuple} or len(set(map(len, rows))) > 1:
            for i, row in enumerate(rows):
                if not isinstance(row, list | tuple) and not _is_array(row):
                    raise ValueError(
                        f"{name}[0] is a list, but {name}[{i}] is of type "
                        f"{type(row).__name__}. Make each a list, all of one length."
                    )
                if len(row) != shape[1]:
                    raise _ragged(f"{name}[{i}]", len(row), f"{name}[0]", shape[1])

    if not len(rows[0]) or isinstance(rows[0][0], list | tuple | range) or _is_array(rows[0][0]):
        return _from_deep_lists(data, rows, name)
    integers = np.empty(len(rows) * shape[-1], np.int64)
    if copy_integers(rows, integers):
        return integers.reshape(shape)
    return np.fromiter(chain.from_iterable(rows), object, len(integers)).reshape(shape)


def _from_deep_lists(data: Sequence[Any], rows: Sequence[Any], name: str) -> NDArray[Any]:
    if len(rows[0]) and _is_array(rows[0][0]):
        # Rows of probabilities keep their type, which says how near to 1 they must sum.
        with suppress(TypeError, ValueError):
            arrays = [[unwrap(cell, name).values for cell in row] for row in rows]
            if len({array.dtype for row in arrays for array in row}) == 1:
                return np.array(arrays[0] if rows is not data else arrays)
    return np.array(data, dtype=object)


# ---- pandas -------------------------------------------------------------------------------


def _unwrap_pandas_frame(frame: Any, name: str) -> Table:
    if _is_one_array(frame):
        parts = [unwrap(frame.to_numpy(), name)]
    else:
        columns, parts = [column for _, column in frame.items()], []
        if all(_is_from("pandas.arrays", "ArrowExtensionArray", c.array) for c in columns):
            arrow_columns = [column.array.__arrow_array__() for column in columns]
            parts = _unwrap_arrow_text(frame.columns, arrow_columns, name)
        parts = parts or _unwrap_each(frame.columns, columns, name)
    for part in parts:
        part.index = frame.index
    return Table(parts, frame.shape, 1, (frame.index, frame.columns))


def _is_one_array(frame: Any) -> bool:
    """Whether ``to_numpy()`` keeps the values' type, and gives a view or a small copy."""
    dtypes = frame.dtypes.tolist()
    if not all(isinstance(dtype, np.dtype) for dtype in dtypes) or len(set(dtypes)) != 1:
        return False
    if frame.size <= SMALL_TABLE_CELLS:
        return True
    head = frame.iloc[:1]
    return np.may_share_memory(head.to_numpy(), head.to_numpy())


def _unwrap_pandas_array(array: Any, name: str, index: Any) -> Cells:
    if _is_from("pandas", "Categorical", array):
        cells = Cells(name, array.codes, array.categories, index)
    elif _is_from("pandas.arrays", "NumpyExtensionArray", array):
        return Cells(name, np.asarray(array), None, index)
    elif array.dtype.kind in "biuf":
        gaps = np.asarray(array.isna())
        if not gaps.any():
            return Cells(name, array.to_numpy(), None, index)
        return _around_nulls(Cells(name, array[~gaps].to_numpy(), None, index, "missing"), gaps)
    else:
        codes, categories = array.factorize()
        narrow = codes.astype(np.min_scalar_type(-1 - len(categories)))
        cells = Cells(name, narrow, categories, index)
    if cells.values.min(initial=0) < 0:
        return _with_gaps(cells, cells.values < 0, "missing")
    return cells


# ---- polars -------------------------------------------------------------------------------


def _unwrap_polars_frame(frame: Any, name: str) -> Table:
    polars = sys.modules["polars"]
    columns, dtypes = frame.get_columns(), frame.dtypes
    is_uniform = columns and all(dtype == dtypes[0] for dtype in dtypes)
    if is_uniform and frame.height and not any(column.null_count() for column in columns):
        if _is_polars_number(dtypes[0]) and frame.height * frame.width <= SMALL_TABLE_CELLS:
            return Table([unwrap(frame.to_numpy(), name)], frame.shape, 1, keys=frame.columns)
        if isinstance(dtypes[0], polars.String | polars.Categorical | polars.Enum):
            joined = polars.concat(columns, rechunk=False)
            return _stack(_unwrap_joined(frame.columns, joined, name), 1, frame.columns)
    return _stack(_unwrap_each(frame.columns, columns, name), 1, frame.columns)


def _is_polars_number(dtype: Any) -> bool:
    """Whether NumPy has the same type."""
    is_number = dtype.is_integer() or dtype.is_float() or dtype == sys.modules["polars"].Boolean
    return bool(is_number) and "128" not in type(dtype).__name__


def _unwrap_polars_series(series: Any, name: str) -> Cells:
    polars, dtype = sys.modules["polars"], series.dtype
    if series.null_count():
        present = _unwrap_polars_series(series.drop_nulls(), name)
        return _around_nulls(present, series.is_null().to_numpy())
    if _is_polars_number(dtype.inner if isinstance(dtype, polars.Array) else dtype):
        return Cells(name, series.to_numpy())
    if isinstance(dtype, polars.Enum):
        return Cells(name, series.to_physical().to_numpy(), dtype.categories.to_list())
    if isinstance(dtype, polars.String | polars.Categorical) and len(series):
        series = series.cast(polars.Categorical) if dtype == polars.String else series
        # The codes may come from a table that other series share, so they have holes.
        used = series.unique()
        used_codes = used.to_physical().to_numpy()
        categories = np.full(int(used_codes.max()) + 1, used[0], dtype=object)
        categories[used_codes] = used.to_list()
        return Cells(name, series.to_physical().to_numpy(), categories)
    is_narrow = dtype == polars.List(polars.Float32)
    return replace(unwrap(series.to_list(), name), epsilon=_FLOAT32_EPSILON * is_narrow)


# ---- Arrow --------------------------------------------------------------------------------


def _is_arrow_table(data: Any) -> bool:
    return _is_from("pyarrow", "Table", data) or _is_from("pyarrow", "RecordBatch", data)


def _unwrap_arrow_table(table: Any, name: str) -> Table:
    columns, keys = table.columns, table.column_names
    parts = _unwrap_arrow_text(keys, columns, name) or _unwrap_each(keys, columns, name)
    return _stack(parts, 1, keys)


def _unwrap_arrow_text(keys: Sequence[Any], columns: list[Any], name: str) -> list[Cells]:
    """Empty unless the columns are all one type of text, without gaps."""
    is_text = len({column.type for column in columns}) == 1 and _is_arrow_text(columns[0].type)
    if not is_text or not len(columns[0]) or any(column.null_count for column in columns):
        return []
    chunks = [chunk for column in columns for chunk in getattr(column, "chunks", [column])]
    return _unwrap_joined(keys, sys.modules["pyarrow"].chunked_array(chunks), name)


def _is_arrow_text(arrow_type: Any) -> bool:
    return str(arrow_type) in ("string", "large_string", "string_view", "binary", "large_binary")


def _unwrap_arrow_array(array: Any, name: str) -> Cells:
    arrow, kind = sys.modules["pyarrow"], array.type
    types = arrow.types
    if array.null_count:
        nulls = np.asarray(array.is_null())
        if str(kind) == "string_view":  # Arrow cannot filter these.
            array = array.cast(arrow.large_string())
        return _around_nulls(_unwrap_arrow_array(array.filter(arrow.array(~nulls)), name), nulls)
    if types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind):
        return Cells(name, np.asarray(array))
    if len(array) and (types.is_dictionary(kind) or _is_arrow_text(kind)):
        coded = array.dictionary_encode()
        chunks = getattr(coded, "chunks", [coded])
        if len(chunks) == 1:
            coded = chunks[0]
        else:  # The merged dictionary may outgrow the chunks' own index type.
            coded = coded.cast(arrow.dictionary(arrow.int32(), coded.type.value_type))
            coded = coded.combine_chunks()
        return Cells(name, coded.indices.to_numpy(), coded.dictionary.to_pylist())
    is_narrow = getattr(kind, "value_type", None) == arrow.float32()
    return replace(unwrap(array.to_pylist(), name), epsilon=_FLOAT32_EPSILON * is_narrow)


# ---- PyTorch ------------------------------------------------------------------------------


def _unwrap_tensor(tensor: Any, name: str) -> Cells:
    if tensor.device.type != "cpu":
        raise ValueError(f"{name} is on the device {tensor.device}. Pass {name}.cpu().")
    if tensor.dtype == sys.modules["torch"].bfloat16:  # NumPy has no such type.
        return Cells(name, tensor.float().numpy(force=True), epsilon=_BFLOAT16_EPSILON)
    return Cells(name, tensor.numpy(force=True))
