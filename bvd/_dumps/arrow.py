"""Between Arrow and NumPy.

pyarrow's own ``to_numpy`` and ``array`` import pandas, which takes longer than most dumps do.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

CODED_TEXT = pa.dictionary(pa.int32(), pa.string())


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def to_numpy(array: pa.Array, null: Any = np.nan) -> NDArray[Any]:
    """A view of numbers; a copy of booleans, or of numbers among which there are nulls."""
    kind = array.type
    if not len(array):
        return np.empty(0, np.int8)
    validity, data = array.buffers()
    if pa.types.is_boolean(kind):
        values = _bits(data, array)
    else:
        letter = "f" if pa.types.is_floating(kind) else str(kind)[0]
        size = kind.byte_width
        values = np.frombuffer(data, f"{letter}{size}", len(array), array.offset * size)
    if array.null_count:
        return np.where(_bits(validity, array), values, null)
    return values


def from_numpy(values: NDArray[Any], nulls: NDArray[np.bool_] | None = None) -> pa.Array:
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    kind = pa.from_numpy_dtype(values.dtype)
    validity = None if nulls is None else pa.py_buffer(np.packbits(~nulls, bitorder="little"))
    return pa.Array.from_buffers(kind, values.size, [validity, pa.py_buffer(data.reshape(-1))])


def from_texts(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode(errors="backslashreplace") for text in texts]
    offsets = pa.py_buffer(offsets_for(list(map(len, encoded))))
    return pa.StringArray.from_buffers(len(texts), offsets, pa.py_buffer(b"".join(encoded)))


def offsets_for(lengths: Sequence[int]) -> NDArray[np.int32]:
    return np.cumsum([0, *lengths], dtype=np.int32)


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
