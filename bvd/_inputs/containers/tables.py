"""Any container with rows and columns, as one array or as an array per column."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence, ValuesView
from dataclasses import dataclass
from typing import Any

import numpy as np

from bvd._inputs.cells import Cells
from bvd._inputs.containers import arrow, lists, pandas, polars
from bvd._inputs.containers.arrays import unwrap
from bvd._inputs.containers.kinds import describe, is_arrow_table, is_from
from bvd._inputs.matrix import Matrix
from bvd._inputs.numbers import as_numbers, epsilon_of
from bvd._threads import map_on_threads

# A frame's columns that must be converted repay threads from this length.
LONG_COLUMN = 1 << 17
_PER_EXAMPLE = "one value, or one row of classes or outputs, per example"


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


def unwrap_table(data: Any, name: str, model_axis: int | None, keep_chunks: bool = False) -> Table:
    """The result may have any number of dimensions; the caller checks.

    With `keep_chunks`, its columns may be `Chunked`.
    """
    if type(data) is not np.ndarray:
        if type(data) is Table:
            return data
        if isinstance(data, ValuesView | deque):
            data = list(data)
        if isinstance(data, list | tuple) and data:
            # An array per example has to be copied anyway.
            if (rows := lists.copy_short_arrays(data, must_copy=model_axis == 1)) is not None:
                return Table([unwrap(rows, name)], rows.shape, 0)
            data = lists.fill_missing_rows(data)
            if lists.holds_arrays(data):
                return _stack(_unwrap_each(_name_each(range(len(data)), name), data), 0)
        elif isinstance(data, Matrix):
            return Table([data.cells(name)], data.shape, 1)
        elif isinstance(data, Mapping):
            return _stack(_unwrap_each(_name_each(data, name), list(data.values())), 1, list(data))
        elif is_from("pandas", "DataFrame", data):
            return _unwrap_pandas_frame(data, name)
        elif is_from("polars", "DataFrame", data):
            return _unwrap_polars_frame(data, name, keep_chunks)
        elif is_arrow_table(data):
            return _unwrap_arrow_table(data, name, keep_chunks)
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
    return _as_block(_unwrap_narrow(data, name) or unwrap_rows(data, name), data, needs)


def _as_block(cells: Cells, data: Any, needs: str) -> Cells:
    name, shape = cells.name, cells.values.shape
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
        if is_from("pandas", "DataFrame", data):
            return unwrap(data.iloc[:, 0], f"{name}.iloc[:, 0]")
        if is_from("polars", "DataFrame", data):
            return unwrap(data.to_series(), f"{name}[:, 0]")
        if is_arrow_table(data):
            return unwrap(data[0], f"{name}[0]")
    return None


def _unwrap_pandas_frame(frame: Any, name: str) -> Table:
    if pandas.is_one_array(frame):
        parts = [unwrap(frame.to_numpy(), name)]
    else:
        names = _name_each(frame.columns, name)
        arrays = [column.array for _, column in frame.items()]
        parts = pandas.unwrap_text_columns(names, arrays) or _unwrap_columns(names, arrays)
    for part in parts:
        part.index = frame.index
    return Table(parts, frame.shape, 1, (frame.index, frame.columns))


def _unwrap_polars_frame(frame: Any, name: str, keep_chunks: bool) -> Table:
    if frame.width and polars.is_one_array(frame):
        return Table([unwrap(frame.to_numpy(), name)], frame.shape, 1, keys=frame.columns)
    names = _name_each(frame.columns, name)
    parts = polars.unwrap_columns(names, frame, keep_chunks)
    return _stack(parts or _unwrap_columns(names, frame.get_columns()), 1, frame.columns)


def _unwrap_arrow_table(table: Any, name: str, keep_chunks: bool) -> Table:
    if (values := arrow.copy_small_table(table)) is not None:
        return Table([unwrap(values, name)], values.shape, 1, keys=table.column_names)
    names, columns = _name_each(table.column_names, name), table.columns
    parts = arrow.unwrap_chunked_columns(names, table) if keep_chunks else []
    parts = parts or arrow.unwrap_text_columns(names, columns) or _unwrap_columns(names, columns)
    return _stack(parts, 1, table.column_names)


def _name_each(keys: Iterable[Any], name: str) -> list[str]:
    return [f"{name}[{key!r}]" for key in keys]


def _unwrap_each(names: list[str], parts: Sequence[Any]) -> list[Cells]:
    return [unwrap_block(part, name, _PER_EXAMPLE) for part, name in zip(parts, names, strict=True)]


def _unwrap_columns(names: list[str], columns: list[Any]) -> list[Cells]:
    def unwrap_one(j: int) -> Cells:
        return _as_block(unwrap(columns[j], names[j]), columns[j], _PER_EXAMPLE)

    if not columns or len(columns[0]) < LONG_COLUMN:
        return list(map(unwrap_one, range(len(columns))))
    return map_on_threads(unwrap_one, range(len(columns)))


def _stack(parts: list[Cells], part_axis: int, keys: list[Any] | None = None) -> Table:
    first = parts[0].values.shape if parts else (0,)
    for part in parts:
        if (shape := part.values.shape) != first:
            if shape[0] != first[0]:
                raise lists.ragged(part.name, shape[0], parts[0].name, first[0])
            raise ValueError(
                f"{part.name} has shape {shape}, but {parts[0].name} has shape {first}. "
                "Each needs the same classes or outputs: give a class that a model never saw "
                "a column of zeros."
            )
    outer = (len(parts), first[0]) if part_axis == 0 else (first[0], len(parts))
    return Table(parts, outer + first[1:], part_axis, keys=keys)
