"""Gets at the arrays inside lists, frames and tensors, without copying numbers.

Other libraries are recognised but never imported: whoever holds their objects has done so.
"""

import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from bvd._inputs.cells import Cells, refuse_gaps


class Table(NamedTuple):
    """Two-dimensional input: one 2-D part, or 1-D parts stacked along `part_axis`."""

    parts: list[Cells]
    shape: tuple[int, ...]
    part_axis: int | None = None
    """The axis that holds the models by convention, if the container has one."""
    indexes: tuple[Any, Any] = (None, None)
    """The pandas index of each axis."""


def unwrap_table(data: Any, name: str) -> Table:
    """The result may have any number of dimensions; the caller checks."""
    if type(data) is not np.ndarray:
        if _is_from("pandas", "DataFrame", data):
            return _unwrap_pandas_frame(data, name)
        if _is_from("polars", "DataFrame", data):
            return _stack([(s.name, s) for s in data.iter_columns()], name, part_axis=1)
        if isinstance(data, Mapping):
            return _stack(list(data.items()), name, part_axis=1)
        if isinstance(data, list | tuple) and any(map(_is_array, data)):
            return _stack(list(enumerate(data)), name, part_axis=0)
    cells = unwrap(data, name)
    return Table([cells], cells.values.shape)


def unwrap_column(data: Any, name: str) -> Cells:
    """Anything of shape (n,) or (n, 1), as shape (n,)."""
    if type(data) is not np.ndarray and getattr(data, "shape", ())[1:] == (1,):
        if _is_from("pandas", "DataFrame", data):
            data, name = data.iloc[:, 0], f"{name}.iloc[:, 0]"
        elif _is_from("polars", "DataFrame", data):
            data, name = data.to_series(), f"{name}[:, 0]"
    cells = unwrap(data, name)
    shape = cells.values.shape
    if shape[1:] == (1,):
        cells.values = cells.values[:, 0]
    elif len(shape) != 1:
        way_out = "For one-hot rows or scores, pass their argmax." if shape[1:] else "Pass a list."
        raise ValueError(
            f"{name} needs one label per example, but {describe(data, shape)}. {way_out}"
        )
    return cells


def unwrap(data: Any, name: str) -> Cells:
    if type(data) is np.ndarray:
        cells = Cells(name, data)
    elif isinstance(data, list | tuple):
        cells = _unwrap_sequence(data, name)
    elif _is_from("pandas", "Series", data):
        cells = _unwrap_pandas_array(data.array, f"{name}.iloc")
        cells.index = data.index
    elif _is_from("pandas", "Categorical", data):
        cells = _unwrap_pandas_array(data, name)
    elif _is_from("polars", "Series", data):
        cells = _unwrap_polars_series(data, name)
    elif _is_from("torch", "Tensor", data):
        cells = _unwrap_tensor(data, name)
    else:
        cells = Cells(name, np.asarray(data))
        if _is_from("numpy.ma", "MaskedArray", data):
            refuse_gaps(cells, np.asarray(data.mask), "masked")

    dtype = cells.values.dtype
    if dtype.kind == "T":  # Variable-width strings do not expose their bytes.
        cells.values = cells.values.astype(object)
    elif dtype.kind not in "biufOSU":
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
    return len(getattr(data, "shape", ())) > 0


def _stack(items: list[tuple[Any, Any]], name: str, part_axis: int) -> Table:
    parts = [unwrap_column(data, f"{name}[{key!r}]") for key, data in items]
    length = len(parts[0].values) if parts else 0
    for part in parts:
        if len(part.values) != length:
            raise _ragged(part.name, len(part.values), parts[0].name, length)
    shape = (len(parts), length) if part_axis == 0 else (length, len(parts))
    return Table(parts, shape, part_axis)


def _ragged(name: str, length: int, first_name: str, first_length: int) -> ValueError:
    return ValueError(
        f"{name.removesuffix('.iloc')} has {length:,} labels, but "
        f"{first_name.removesuffix('.iloc')} has {first_length:,}. "
        "Every model needs a label for every example."
    )


def _unwrap_sequence(data: list[Any] | tuple[Any, ...], name: str) -> Cells:
    if data and isinstance(data[0], list | tuple):
        for i, row in enumerate(data):
            length = len(row) if isinstance(row, list | tuple) else 1
            if length != len(data[0]):
                raise _ragged(f"{name}[{i}]", length, f"{name}[0]", len(data[0]))
    # Left to choose a type, NumPy would turn [1, "a", nan] into text and round huge integers.
    return Cells(name, np.array(data, dtype=object))


def _unwrap_pandas_frame(frame: Any, name: str) -> Table:
    indexes = (frame.index, frame.columns)
    # A frame that is one NumPy array inside gives a view, much faster than its columns.
    head = frame.iloc[:1]
    if isinstance(head.dtypes.iloc[0] if head.size else None, np.dtype) and np.may_share_memory(
        head.to_numpy(), head.to_numpy()
    ):
        return Table([unwrap(frame.to_numpy(), f"{name}.iloc")], frame.shape, 1, indexes)
    return Table(_stack(list(frame.items()), name, 1).parts, frame.shape, 1, indexes)


def _unwrap_pandas_array(array: Any, name: str) -> Cells:
    if _is_from("pandas", "Categorical", array):
        cells = Cells(name, array.codes, array.categories)
    elif _is_from("pandas.arrays", "NumpyExtensionArray", array):
        return Cells(name, np.asarray(array))
    elif array.dtype.kind in "biuf":
        refuse_gaps(Cells(name, array), np.asarray(array.isna()), "missing")
        return Cells(name, array.to_numpy())
    else:
        codes, categories = array.factorize()
        cells = Cells(name, codes.astype(np.min_scalar_type(-1 - len(categories))), categories)
    if cells.values.min(initial=0) < 0:
        refuse_gaps(cells, cells.values < 0, "missing")
    return cells


def _unwrap_polars_series(series: Any, name: str) -> Cells:
    polars = sys.modules["polars"]
    if series.null_count():
        refuse_gaps(Cells(name, series), series.is_null().to_numpy(), "null")
    if series.dtype == polars.String:
        series = series.cast(polars.Categorical)
    if isinstance(series.dtype, polars.Categorical | polars.Enum) and len(series):
        # The codes may come from a table that other series share, so they have holes.
        used = series.unique()
        used_codes = used.to_physical().to_numpy()
        categories = np.full(int(used_codes.max()) + 1, used[0], dtype=object)
        categories[used_codes] = used.to_list()
        return Cells(name, series.to_physical().to_numpy(), categories)
    if str(series.dtype).endswith("Int128") or series.dtype.is_temporal():
        return _unwrap_sequence(series.to_list(), name)
    return Cells(name, series.to_numpy())


def _unwrap_tensor(tensor: Any, name: str) -> Cells:
    if tensor.device.type != "cpu":
        raise ValueError(f"{name} is on the device {tensor.device}. Pass {name}.cpu().")
    if tensor.dtype == sys.modules["torch"].bfloat16:  # NumPy has no such type.
        tensor = tensor.float()
    return Cells(name, tensor.numpy(force=True))
