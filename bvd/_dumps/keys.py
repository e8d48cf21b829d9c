"""Cells that name things: examples, models and groups."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bvd._dumps import arrow, strings
from bvd._dumps.grid import Grid, from_array, recoded, unify
from bvd._dumps.spelling import number_in

# Temporary arrays for this many rows stay in the cache.
CHUNK_ROWS = 1 << 16


def as_keys(cells: Grid) -> Grid:
    """One name per row, from rows x columns: integers, or else text without outer spaces."""
    columns = cells.values.reshape(len(cells), -1)
    if cells.tokens is None and columns.dtype.kind in "iu" and columns.shape[1] == 1:
        return Grid(columns[:, 0])
    coded = Grid(columns, cells.tokens).coded()
    tokens = _tidied(coded.tokens)
    if columns.shape[1] == 1:
        return Grid(coded.values[:, 0], tokens)
    import pyarrow.compute as pc

    parts = [tokens.take(arrow.from_numpy(column)) for column in coded.values.T]
    return from_array(pc.binary_join_element_wise(*parts, strings.from_list(["/"])[0]))


def encode_keys(keys: Sequence[Grid]) -> tuple[list[NDArray[Any]], Grid]:
    """Numbers the distinct keys in the order that they come, and also returns those."""
    distinct = list({id(each): each for each in keys}.values())
    unified = (unify if keys[0].tokens is None else recoded)(distinct)
    arrays = [each.values for each in unified]
    low, high = min(int(each.min()) for each in arrays), max(int(each.max()) for each in arrays)
    if 0 <= low <= high < min(2 * sum(map(len, arrays)) + CHUNK_ROWS, 2**31):
        numbered, found = _number_by_table(arrays, high + 1)
    else:
        common = np.result_type(*{each.dtype for each in arrays})
        whole = pa.chunked_array([arrow.from_numpy(each.astype(common)) for each in arrays])
        chunks = whole.dictionary_encode().chunks
        numbered = [arrow.to_numpy(chunk.indices) for chunk in chunks]
        found = arrow.to_numpy(chunks[-1].dictionary)
    codes = dict(zip(map(id, distinct), numbered, strict=True))
    return [codes[id(each)] for each in keys], Grid(found, unified[0].tokens)


def first_blank(keys: Grid) -> int | None:
    if keys.tokens is None:
        return None
    is_blank = np.diff(strings.spans_of(keys.tokens)[1]) == 0
    if is_blank.any() and (is_blank := is_blank[keys.values]).any():
        return int(is_blank.argmax())
    return None


def first_repeat(codes: NDArray[Any]) -> tuple[int, int] | None:
    """The positions of the first value to stand twice."""
    if (codes[1:] > codes[:-1]).all():
        return None
    ordered = np.sort(codes)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return None
    first, second = np.flatnonzero(codes == codes[np.isin(codes, repeated).argmax()])[:2]
    return int(first), int(second)


def counts_rows(cells: Grid) -> NDArray[np.bool_]:
    """For each column, whether it goes up by one from 0 or 1, and so only gives the position."""
    values = cells.values
    # The first rows mostly settle it.
    if len(cells) > 2 and not (may_count := counts_rows(cells[:2])).any():
        return may_count
    if cells.tokens is not None:
        codes, inverse = np.unique(values, return_inverse=True)
        texts = (cells.tokens[code].as_py().strip()[:20] for code in codes.tolist())
        values = np.array(list(map(number_in, texts)), np.float64)[inverse].reshape(values.shape)
    rows = np.arange(len(values)).reshape(-1, *[1] * (values.ndim - 1))
    return np.asarray((values == rows).all(axis=0) | (values == rows + 1).all(axis=0))


def to_array(keys: Grid) -> NDArray[Any]:
    if keys.tokens is None:
        return keys.values.astype(np.result_type(keys.values, np.int64), copy=False)
    return np.asarray(np.array(keys.tokens.to_pylist(), object)[keys.values])


def _number_by_table(
    arrays: Sequence[NDArray[Any]], size: int
) -> tuple[list[NDArray[Any]], NDArray[Any]]:
    """For integers from 0 up to `size`, several times faster than hashing them."""
    table = np.full(size, -1, np.int32)
    found: list[NDArray[Any]] = []
    numbered = [np.empty(len(each), np.int32) for each in arrays]
    n_found = 0
    for values, codes in zip(arrays, numbered, strict=True):
        for start in range(0, len(values), CHUNK_ROWS):
            chunk, out = values[start : start + CHUNK_ROWS], codes[start : start + CHUNK_ROWS]
            if table.take(chunk, out=out, mode="clip").min() < 0:
                new = chunk[out < 0]
                positions = np.arange(len(new), dtype=np.int32)
                table[new[::-1]] = positions[::-1]  # The last write stays, which is the first one.
                found.append(new[table[new] == positions].astype(np.int64))
                table[found[-1]] = np.arange(n_found, n_found := n_found + len(found[-1]))
                table.take(chunk, out=out, mode="clip")
    return numbered, np.concatenate(found)


def _tidied(tokens: pa.Array) -> pa.Array:
    """Without outer spaces, and with whole numbers spelt as integers."""
    if strings.are_plain(tokens) and not strings.may_hold(tokens, "."):
        return tokens
    import pyarrow.compute as pc

    tokens = pc.utf8_trim_whitespace(tokens)
    if pc.any(pc.ends_with(tokens, ".0")).as_py():
        return pc.replace_substring_regex(tokens, r"^(-?\d+)\.0$", r"\1")
    return tokens
