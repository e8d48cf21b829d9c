"""Gets at the arrays inside lists, frames and tensors, without copying numbers.

Other libraries are recognised but never imported: whoever holds their objects has done so.
"""

import sys
from collections import deque
from collections.abc import Mapping, Sequence, ValuesView
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._inputs._factorize import copy_integers
from bvd._inputs.cells import Cells, refuse_gaps

# Up to this size, one copy of a table is quicker than a look at each of its columns.
SMALL_TABLE_CELLS = 1 << 17


@dataclass(slots=True)
class Table:
    """Two-dimensional input: one 2-D part, or 1-D parts stacked along `part_axis`."""

    parts: list[Cells]
    shape: tuple[int, ...]
    part_axis: int | None = None
    """The axis that holds the models by convention, if the container has one."""
    indexes: tuple[Any, Any] = (None, None)
    """The pandas index of each axis."""


def unwrap_table(data: Any, name: str, model_axis: int | None) -> Table:
    """The result may have any number of dimensions; the caller checks."""
    if type(data) is not np.ndarray:
        if isinstance(data, ValuesView | deque):
            data = list(data)
        if isinstance(data, list | tuple):
            if not set(map(type, data)) <= {list, tuple} and any(map(_is_array, data)):
                return _unwrap_arrays(data, name, model_axis)
        elif isinstance(data, Mapping):
            return _stack(_unwrap_each(list(data), list(data.values()), name), 1)
        elif _is_from("pandas", "DataFrame", data):
            return _unwrap_pandas_frame(data, name)
        elif _is_from("polars", "DataFrame", data):
            return _unwrap_polars_frame(data, name)
        elif _is_arrow_table(data):
            return _unwrap_arrow_table(data, name)
    cells = unwrap(data, name)
    return Table([cells], cells.values.shape)


def unwrap_column(data: Any, name: str) -> Cells:
    """Anything of shape (n,) or (n, 1), as shape (n,)."""
    if type(data) is not np.ndarray and getattr(data, "shape", ())[1:] == (1,):
        if _is_from("pandas", "DataFrame", data):
            data, name = data.iloc[:, 0], f"{name}.iloc[:, 0]"
        elif _is_from("polars", "DataFrame", data):
            data, name = data.to_series(), f"{name}[:, 0]"
        elif _is_arrow_table(data):
            data, name = data[0], f"{name}[0]"
    cells = unwrap(data, name)
    if cells.values.ndim != 1:
        shape = cells.values.shape
        if shape[1:] != (1,):
            way_out = "For one-hot rows or scores, pass their argmax." if shape else "Pass a list."
            raise ValueError(
                f"{name} needs one label per example, but {describe(data, shape)}. {way_out}"
            )
        cells.values = cells.values[:, 0]
    return cells


def unwrap(data: Any, name: str) -> Cells:
    if type(data) is np.ndarray:
        cells = Cells(name, data)
    elif isinstance(data, list | tuple):
        cells = Cells(name, _from_lists(data, name))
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
            refuse_gaps(cells, np.asarray(data.mask), "masked")

    dtype = cells.values.dtype
    if dtype.kind not in "biufOSUT":
        raise TypeError(
            f"{name} has dtype {dtype}, which does not hold class labels. "
            "Convert it to integers or strings."
        )
    return cells


def describe(data: Any, shape: tuple[int, ...]) -> str:
    return f"has shape {shape}" if shape else f"is of type {type(data).__name__}"


def _is_from(module: str, class_name: str, data: Any) -> bool:
    return isinstance(data, getattr(sys.modules.get(module), class_name, ()))


def _is_array(data: Any) -> bool:
    return hasattr(data, "__array__") and getattr(data, "ndim", 1) > 0


def _unwrap_each(keys: Sequence[Any], columns: Sequence[Any], name: str) -> list[Cells]:
    return [unwrap_column(c, f"{name}[{key!r}]") for key, c in zip(keys, columns, strict=True)]


def _unwrap_joined(keys: Sequence[Any], joined: Any, name: str) -> list[Cells]:
    """Columns of text laid end to end, so that they share one set of categories."""
    whole = unwrap(joined, name)
    return [
        Cells(f"{name}[{key!r}]", values, whole.categories)
        for key, values in zip(keys, whole.values.reshape(len(keys), -1), strict=True)
    ]


def _stack(parts: list[Cells], part_axis: int) -> Table:
    length = len(parts[0].values) if parts else 0
    for part in parts:
        if len(part.values) != length:
            raise _ragged(part.name, len(part.values), parts[0].name, length)
    shape = (len(parts), length) if part_axis == 0 else (length, len(parts))
    return Table(parts, shape, part_axis)


def _ragged(name: str, length: int, first_name: str, first_length: int) -> ValueError:
    return ValueError(
        f"{name} has {length:,} labels, but {first_name} has {first_length:,}. "
        "Every model needs a label for every example."
    )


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
                        f"{name}[0] is a list of labels, but {name}[{i}] is of type "
                        f"{type(row).__name__}. Make each a list, all of one length."
                    )
                if len(row) != shape[1]:
                    raise _ragged(f"{name}[{i}]", len(row), f"{name}[0]", shape[1])

    if not len(rows[0]) or isinstance(rows[0][0], list | tuple | range) or _is_array(rows[0][0]):
        return np.array(data, dtype=object)
    integers = np.empty(len(rows) * shape[-1], np.int64)
    if copy_integers(rows, integers):
        return integers.reshape(shape)
    return np.fromiter(chain.from_iterable(rows), object, len(integers)).reshape(shape)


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
        refuse_gaps(Cells(name, array, None, index), np.asarray(array.isna()), "missing")
        return Cells(name, array.to_numpy(), None, index)
    else:
        codes, categories = array.factorize()
        narrow = codes.astype(np.min_scalar_type(-1 - len(categories)))
        cells = Cells(name, narrow, categories, index)
    if cells.values.min(initial=0) < 0:
        refuse_gaps(cells, cells.values < 0, "missing")
    return cells


# ---- polars -------------------------------------------------------------------------------


def _unwrap_polars_frame(frame: Any, name: str) -> Table:
    polars = sys.modules["polars"]
    columns, dtypes = frame.get_columns(), frame.dtypes
    is_uniform = columns and all(dtype == dtypes[0] for dtype in dtypes)
    if is_uniform and frame.height and not any(column.null_count() for column in columns):
        if _is_polars_number(dtypes[0]) and frame.height * frame.width <= SMALL_TABLE_CELLS:
            return Table([unwrap(frame.to_numpy(), name)], frame.shape, 1)
        if isinstance(dtypes[0], polars.String | polars.Categorical | polars.Enum):
            joined = polars.concat(columns, rechunk=False)
            return _stack(_unwrap_joined(frame.columns, joined, name), 1)
    return _stack(_unwrap_each(frame.columns, columns, name), 1)


def _is_polars_number(dtype: Any) -> bool:
    """Whether NumPy has the same type."""
    is_number = dtype.is_integer() or dtype.is_float() or dtype == sys.modules["polars"].Boolean
    return bool(is_number) and "128" not in type(dtype).__name__


def _unwrap_polars_series(series: Any, name: str) -> Cells:
    polars, dtype = sys.modules["polars"], series.dtype
    if series.null_count():
        refuse_gaps(Cells(name, series), series.is_null().to_numpy(), "null")
    if _is_polars_number(dtype):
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
    return unwrap(series.to_list(), name)


# ---- Arrow --------------------------------------------------------------------------------


def _is_arrow_table(data: Any) -> bool:
    return _is_from("pyarrow", "Table", data) or _is_from("pyarrow", "RecordBatch", data)


def _unwrap_arrow_table(table: Any, name: str) -> Table:
    columns, keys = table.columns, table.column_names
    return _stack(_unwrap_arrow_text(keys, columns, name) or _unwrap_each(keys, columns, name), 1)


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
        refuse_gaps(Cells(name, array), np.asarray(array.is_null()), "null")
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
    return unwrap(array.to_pylist(), name)


# ---- PyTorch ------------------------------------------------------------------------------


def _unwrap_tensor(tensor: Any, name: str) -> Cells:
    if tensor.device.type != "cpu":
        raise ValueError(f"{name} is on the device {tensor.device}. Pass {name}.cpu().")
    if tensor.dtype == sys.modules["torch"].bfloat16:  # NumPy has no such type.
        tensor = tensor.float()
    return Cells(name, tensor.numpy(force=True))
