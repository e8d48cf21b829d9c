"""Arrow's arrays and tables, which pandas and polars hand over without a copy."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from bvd._inputs._factorize import Distinct
from bvd._inputs.cells import Cells
from bvd._inputs.containers.gaps import around_nulls, with_gaps
from bvd._inputs.containers.kinds import is_worth_copying
from bvd._inputs.containers.lists import fill_missing_rows, from_lists
from bvd._inputs.distinct import BLOCK_CELLS, Block, find_codes
from bvd._problem import Chunked

# Rows of probabilities are no more precise for being converted to a wider type.
_FLOAT32_EPSILON = 2.0**-23
# Columns in chunks that are shorter than this, on average, are quicker to copy.
LEAST_CHUNK_LENGTH = 4096

_OFFSET_TYPES = {"string": "i4", "binary": "i4", "large_string": "i8", "large_binary": "i8"}
_TEXT_TYPES = {*_OFFSET_TYPES, "string_view", "binary_view"}


def unwrap_array(array: Any, name: str) -> Cells:
    arrow, kind = sys.modules["pyarrow"], array.type
    if len(array) and str(kind) in _TEXT_TYPES:
        return _unwrap_text(_chunks(array), name)
    if _is_number(kind):
        chunks = [_numbers(chunk) for chunk in _chunks(array)] or [np.empty(0)]
        cells = Cells(name, chunks[0] if len(chunks) == 1 else np.concatenate(chunks))
        return with_gaps(cells, _nulls(array), "null") if array.null_count else cells
    if len(array) and arrow.types.is_dictionary(kind):
        return _unwrap_dictionary(array, name)
    if array.null_count:
        nulls = _nulls(array)
        if (rows := _rows_of_numbers(array.drop_null())) is not None:
            return around_nulls(Cells(name, rows), nulls)
        if arrow.types.is_boolean(kind):
            return with_gaps(Cells(name, np.asarray(array.fill_null(False))), nulls, "null")
    elif arrow.types.is_boolean(kind):
        return Cells(name, np.asarray(array))
    elif (rows := _rows_of_numbers(array)) is not None:
        return Cells(name, rows)
    values = from_lists(fill_missing_rows(array.to_pylist()), name)
    epsilon = _FLOAT32_EPSILON * (getattr(kind, "value_type", None) == arrow.float32())
    return Cells(name, values, gap_name="null" if array.null_count else None, epsilon=epsilon)


def copy_small_table(table: Any) -> NDArray[Any] | None:
    """None unless it is all one type of number, without nulls, and a copy repays its cost."""
    kinds = set(table.schema.types)
    if not len(table) or not is_worth_copying(*table.shape) or len(kinds) != 1:
        return None
    if not _is_number(kinds.pop()) or any(column.null_count for column in table.columns):
        return None
    batch = table.combine_chunks().to_batches()[0] if hasattr(table, "to_batches") else table
    return np.asarray(batch.to_tensor(row_major=False).to_numpy())


def unwrap_text_columns(names: Sequence[str], columns: list[Any]) -> list[Cells]:
    """With one set of categories. Empty unless the columns are all one type of text."""
    kinds = {column.type for column in columns}
    if len(kinds) != 1 or str(kinds.pop()) not in _TEXT_TYPES or not len(columns[0]):
        return []
    whole = _unwrap_text([chunk for column in columns for chunk in _chunks(column)], "")
    return [
        Cells(name, values, whole.categories, gap_name=whole.gap_name)
        for name, values in zip(names, whole.values.reshape(len(names), -1), strict=True)
    ]


def unwrap_chunked_columns(names: Sequence[str], table: Any) -> list[Cells]:
    """Empty unless the table is in long chunks of numbers, without nulls."""
    columns = table.columns
    if all(getattr(column, "num_chunks", 1) == 1 for column in columns):
        return []
    if any(column.null_count or not _is_number(column.type) for column in columns):
        return []
    batches = [batch for batch in table.to_batches() if len(batch)]
    if not 1 < len(batches) <= len(table) // LEAST_CHUNK_LENGTH:
        return []
    by_column = zip(*[map(_numbers, batch.columns) for batch in batches], strict=True)
    return [
        Cells(name, cast(NDArray[Any], Chunked(chunks)))
        for name, chunks in zip(names, by_column, strict=True)
    ]


def _chunks(array: Any) -> list[Any]:
    return [chunk for chunk in getattr(array, "chunks", [array]) if len(chunk)]


def _is_number(kind: Any) -> bool:
    types = sys.modules["pyarrow"].types
    return bool(types.is_integer(kind) or types.is_floating(kind))


def _numbers(array: Any) -> NDArray[Any]:
    """A view, with anything at all under the nulls."""
    dtype = np.dtype(array.type.to_pandas_dtype())
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype.itemsize)


def _nulls(array: Any) -> NDArray[np.bool_]:
    flags = array.is_null()
    bits = [
        np.unpackbits(_bytes(chunk.buffers()[1]), bitorder="little")[chunk.offset :][: len(chunk)]
        for chunk in _chunks(flags)
    ]
    return np.concatenate(bits).view(bool)


def _unwrap_dictionary(array: Any, name: str) -> Cells:
    arrow, chunks, value_type = sys.modules["pyarrow"], _chunks(array), array.type.value_type
    try:
        array.validate(full=True)
    except ValueError as error:
        raise ValueError(f"{name} is damaged: {error}. Read or build it again.") from None
    if len(chunks) == 1:
        array = chunks[0]
    elif any(chunk.dictionary.null_count for chunk in chunks):  # Arrow cannot merge these.
        return unwrap_array(array.cast(value_type), name)
    else:  # The merged dictionary may outgrow the chunks' own index type.
        array = array.cast(arrow.dictionary(arrow.int32(), value_type)).combine_chunks()
    cells = Cells(name, _numbers(array.indices), array.dictionary.to_pylist())
    return with_gaps(cells, _nulls(array.indices), "null") if array.indices.null_count else cells


def _rows_of_numbers(array: Any) -> NDArray[Any] | None:
    """None unless the cells are lists of numbers, all of one length and without nulls."""
    arrow = sys.modules["pyarrow"]
    list_types = arrow.ListType | arrow.LargeListType | arrow.FixedSizeListType
    if not isinstance(array.type, list_types) or not _is_number(array.type.value_type):
        return None
    if not (chunks := _chunks(array)):
        size = getattr(array.type, "list_size", None)
        return None if size is None else np.empty((0, size), np.float32)
    lengths = np.concatenate([_numbers(chunk.value_lengths()) for chunk in chunks])
    flat = arrow.chunked_array([chunk.flatten() for chunk in chunks])
    if flat.null_count or not 0 < lengths.min() == lengths.max():
        return None
    return unwrap_array(flat, "").values.reshape(len(array), -1)


def _unwrap_text(chunks: list[Any], name: str) -> Cells:
    """The categories come sorted, so that the core mostly needs no table to rank them."""
    categories: list[Any] = []

    def number(distinct: Distinct) -> NDArray[np.intp]:
        texts = distinct.texts()
        order = sorted(range(len(texts)), key=lambda code: (texts[code] is None, texts[code]))
        categories.extend(map(texts.__getitem__, order))
        return np.argsort(order)

    codes = find_codes([block for chunk in chunks for block in _text_blocks(chunk)], number)
    if "string" in str(chunks[0].type):
        categories = [None if text is None else text.decode() for text in categories]
    return Cells(name, codes, categories, gap_name="null" if categories[-1] is None else None)


def _text_blocks(chunk: Any) -> Iterator[Block]:
    validity, layout, *data = chunk.buffers()
    validity = _bytes(validity) if chunk.null_count else None
    add: Any
    if offset_type := _OFFSET_TYPES.get(str(chunk.type)):
        offsets = np.frombuffer(layout, offset_type, chunk.offset + len(chunk) + 1)
        add, buffers = Distinct.add_texts, (offsets, _bytes(data[0]))
    else:
        spans = np.array([(each.address, each.size) if each else (0, 0) for each in data], "u8")
        add, buffers = Distinct.add_views, (_bytes(layout), spans.reshape(-1, 2))
    for start in range(0, len(chunk), BLOCK_CELLS):
        length = min(BLOCK_CELLS, len(chunk) - start)
        yield Block(length, add, (validity, chunk.offset + start, *buffers))


def _bytes(buffer: Any) -> NDArray[np.uint8]:
    return np.frombuffer(buffer or b"", np.uint8)
