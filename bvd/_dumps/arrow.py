"""Between Arrow and NumPy.

pyarrow's own ``to_numpy`` and ``array`` import pandas, which takes longer than most dumps do.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

CODED_TEXT = pa.dictionary(pa.int32(), pa.string())
_DTYPES = {pa.from_numpy_dtype(dtype).id: dtype for dtype in map(np.dtype, "bhiqBHIQefd")}


def is_number(kind: pa.DataType) -> bool:
    return kind.id in _DTYPES


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def to_numpy(array: pa.Array, null: Any = np.nan) -> NDArray[Any]:
    """A view of numbers; a copy of booleans, or of numbers among which there are nulls."""
    kind = array.type
    if not len(array):
        return np.empty(0, np.int8)
    data = array.buffers()[1]
    if pa.types.is_boolean(kind):
        values = _bits(data, array)
    else:
        dtype = _DTYPES[kind.id]
        values = np.frombuffer(data, dtype, len(array), array.offset * dtype.itemsize)
    if array.null_count:
        return np.where(is_valid(array), values, null)
    return values


def is_valid(array: pa.Array) -> NDArray[np.bool_]:
    """For an array that has nulls."""
    return _bits(array.buffers()[0], array)


def from_numpy(values: NDArray[Any], nulls: NDArray[np.bool_] | None = None) -> pa.Array:
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    kind = pa.from_numpy_dtype(values.dtype)
    validity = None if nulls is None else pa.py_buffer(np.packbits(~nulls, bitorder="little"))
    return pa.Array.from_buffers(kind, values.size, [validity, pa.py_buffer(data.reshape(-1))])


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(column, pa.Array):
        return column
    if not column.num_chunks:
        return pa.nulls(0, column.type)
    return column.chunk(0) if column.num_chunks == 1 else pa.concat_arrays(column.chunks)


def _bits(bitmap: pa.Buffer, array: pa.Array) -> NDArray[np.bool_]:
    first, skipped = divmod(array.offset, 8)
    packed = np.frombuffer(bitmap, np.uint8, offset=first)
    return np.unpackbits(packed, count=skipped + len(array), bitorder="little")[skipped:].view(bool)
