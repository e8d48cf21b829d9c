"""Cells as a file has them: numbers, or compact codes for their text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bvd._dumps import _spans, arrow, strings
from bvd._dumps.errors import refuse_beyond_memory
from bvd._inputs._factorize import Distinct
from bvd._inputs.distinct import blocks_of, find_codes

_EXACT_IN_FLOATS = 2**53
_BLANK = strings.from_list([""])


@dataclass(frozen=True, slots=True)
class Grid:
    """The rows are on the first axis. An empty cell is NaN, or the empty token."""

    values: NDArray[Any]
    tokens: pa.Array | None = None
    """If given, the text that `values` indexes. Some may be unused, or stand twice."""

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> "Grid":
        return Grid(self.values[index], self.tokens)

    def reshaped(self, shape: Sequence[int]) -> "Grid":
        return Grid(self.values.reshape(shape), self.tokens)

    def swapped(self) -> "Grid":
        return Grid(self.values.swapaxes(0, 1), self.tokens)

    def cell(self, index: Any) -> Any:
        value = self.values[index].flat[0].item()
        return value if self.tokens is None else self.tokens[value].as_py()

    def texts(self) -> list[str]:
        assert self.tokens is not None
        texts: list[str] = self.tokens.to_pylist()
        return texts

    def used(self) -> NDArray[np.bool_]:
        """For each token, whether a cell has it."""
        used = np.zeros(len(self.tokens or ()), bool)
        used[self.values.ravel("K")] = True
        return used

    def same(self, other: "Grid") -> bool:
        """A quick look, which may miss that they hold the same cells."""
        if (self.tokens is None) != (other.tokens is None) or len(self) != len(other):
            return False
        has_same_tokens = self.tokens is None or self.tokens.equals(other.tokens)
        return has_same_tokens and np.array_equal(self.values, other.values)

    def with_gaps(self, is_gap: NDArray[np.bool_]) -> "Grid":
        [grid] = unify([self], with_gaps=True)
        result = blank_like([grid], grid.values.shape, with_gaps=True)
        np.copyto(result.values, grid.values, where=~is_gap)
        return result

    def coded(self) -> "Grid":
        """With tokens in place of numbers."""
        if self.tokens is not None:
            return self
        if self.is_numpy_text():
            return _from_numpy_text(self.values)
        values = self.values.astype(np.float32) if self.values.dtype == np.float16 else self.values
        numbers = arrow.from_numpy(values).dictionary_encode()
        tokens = numbers.dictionary.cast(pa.string())
        if values.dtype.kind == "f":
            distinct = arrow.to_numpy(numbers.dictionary)
            tokens = strings.from_list([_spelt(x, distinct.dtype) for x in distinct.tolist()])
        return Grid(arrow.to_numpy(numbers.indices).reshape(values.shape), tokens)

    def is_numpy_text(self) -> bool:
        """Such text stays as it is, perhaps mapped, until a block of it is `coded`."""
        return self.values.dtype.kind in "SU"

    def narrowed(self) -> "Grid":
        """In the narrowest type that holds its integers."""
        values = self.values
        if values.dtype.kind not in "iu" or values.itemsize == 1 or not values.size:
            return self
        if self.tokens is not None:
            return Grid(values.astype(_code_type(self.tokens), copy=False), self.tokens)
        largest = max(-int(values.min()), int(values.max()))
        if largest >= 2**31:
            return self
        return Grid(values.astype(np.min_scalar_type(-1 - largest), copy=False))


def from_columns(columns: Sequence[pa.Array], are_ids: bool = False) -> Grid:
    """Rows x columns, and an axis more for each level of lists. Short lists are padded."""
    kind = columns[0].type
    if len(columns) == 1:
        return (_from_ids if are_ids else from_array)(columns[0])[:, None]
    if arrow.is_list(kind) or any(column.type != kind for column in columns):
        return stack([from_array(column) for column in columns])
    is_wide = kind == pa.int64() and not any(column.null_count for column in columns)
    if is_wide and (narrow := _as_bytes(list(map(arrow.to_numpy, columns)))):
        return narrow
    if pa.types.is_dictionary(kind) and kind != arrow.CODED_TEXT:  # Its indices may overflow.
        columns = [column.cast(pa.dictionary(pa.int32(), kind.value_type)) for column in columns]
    flat = from_array(pa.concat_arrays(columns))
    return flat.reshaped((len(columns), -1)).swapped()


def from_array(array: pa.Array) -> Grid:
    kind = array.type
    if arrow.is_list(kind):
        return _from_lists(array)
    if pa.types.is_null(kind):
        return Grid(np.full(len(array), np.nan))
    if pa.types.is_dictionary(kind):
        if arrow.is_number(kind.value_type) or array.dictionary.null_count:
            return from_array(array.dictionary_decode())
        tokens = array.dictionary
        tokens = tokens if tokens.type == pa.string() else tokens.cast(pa.string())
        codes = arrow.to_numpy(array.indices, np.int32(len(tokens)))
    elif (arrow.is_number(kind) or pa.types.is_boolean(kind)) and (
        not array.null_count or _floats_can_hold(arrow.to_numpy(array, 0))
    ):
        return Grid(arrow.to_numpy(array))
    else:
        coder = strings.Coder()
        codes = coder.codes_for(array if arrow.is_text(kind) else array.cast(pa.large_string()))
        (tokens := coder.tokens()).validate(full=True)
        if array.null_count:
            codes[~arrow.is_valid(array)] = len(tokens)
    return Grid(codes, pa.concat_arrays([tokens, _BLANK]) if array.null_count else tokens)


def unify(grids: Sequence[Grid], with_gaps: bool = False) -> list[Grid]:
    """The same cells, either all as numbers or all as codes for one set of tokens."""
    if all(grid.tokens is None for grid in grids):
        needs_floats = with_gaps or _common_type(grids).kind == "f"
        if not needs_floats or all(_floats_can_hold(grid.values) for grid in grids):
            return list(grids)
    if not with_gaps and all(grid.tokens is grids[0].tokens is not None for grid in grids):
        return list(grids)
    return recoded(grids, with_gaps)


def recoded(grids: Sequence[Grid], with_gaps: bool = False) -> list[Grid]:
    """As codes for one set of distinct tokens. With gaps, the first of those is empty."""
    coder = strings.Coder()
    if with_gaps:
        coder.codes_for(_BLANK)
    lookups: dict[int, NDArray[Any]] = {}  # Many grids may share a million tokens.
    codes, coded = [], [grid.coded() for grid in grids]
    for grid in coded:
        if id(grid.tokens) not in lookups:
            lookups[id(grid.tokens)] = coder.codes_for(grid.tokens)
        codes.append(lookups[id(grid.tokens)][grid.values])
    return list(map(partial(Grid, tokens=coder.tokens()), codes))


def blank_like(grids: Sequence[Grid], shape: tuple[int, ...], with_gaps: bool) -> Grid:
    """Room for grids that `unify` returned. With gaps, every cell starts as one."""
    tokens, dtype = grids[0].tokens, _common_type(grids)
    if with_gaps and tokens is None and dtype.kind != "f":
        dtype = np.result_type(dtype, np.float32)
    refuse_beyond_memory(math.prod(shape) * dtype.itemsize, f"a table of shape {shape}")
    if not with_gaps:
        return Grid(np.empty(shape, dtype), tokens)
    return Grid(np.full(shape, np.nan if tokens is None else 0, dtype), tokens)


def chained(keys: Sequence[Grid]) -> Grid:
    """As `concatenate`, for one column whose text is not worth comparing."""
    if any(each.tokens is None for each in keys):
        return concatenate(keys)
    every: list[pa.Array] = [each.tokens for each in keys]
    starts = accumulate(map(len, every), initial=0)
    codes = [
        each.values.astype(np.uint32) + start for each, start in zip(keys, starts, strict=False)
    ]
    return Grid(np.concatenate(codes), pa.concat_arrays(every))


def concatenate(grids: Sequence[Grid]) -> Grid:
    """One below the other. The narrower ones are padded with gaps."""
    if len(grids) == 1:
        return grids[0]
    tails = {grid.values.shape[1:] for grid in grids}
    depth = max(map(len, tails))
    if any(len(tail) < depth for tail in tails):
        grids = [grid[(..., *[None] * (depth + 1 - grid.values.ndim))] for grid in grids]
    grids = unify(grids, with_gaps=len(tails) > 1)
    tail = [max(grid.values.shape[axis] for grid in grids) for axis in range(1, depth + 1)]
    result = blank_like(grids, (sum(map(len, grids)), *tail), with_gaps=len(tails) > 1)
    for grid, start in zip(grids, accumulate(map(len, grids), initial=0), strict=False):
        inner = map(slice, grid.values.shape[1:])
        result.values[(slice(start, start + len(grid)), *inner)] = grid.values
    return result


def stack(columns: Sequence[Grid]) -> Grid:
    """Side by side, along a new second axis."""
    are_numbers = len(columns) > 1 and all(column.tokens is None for column in columns)
    if are_numbers and (narrow := _as_bytes([column.values for column in columns])):
        return narrow
    return concatenate([column[None] for column in columns]).swapped()


def _as_bytes(columns: Sequence[NDArray[Any]]) -> Grid | None:
    """Small labels are mostly saved in 8 bytes, and each later pass is quicker over one."""
    out = np.empty((len(columns), len(columns[0])), np.int8)
    for column, row in zip(columns, out, strict=True):
        is_plain = column.dtype == np.int64 and column.strides == (8,) and column.flags.aligned
        if not (is_plain and _spans.copy_as_bytes(column, row)):
            return None
    return Grid(out.T)


def _from_numpy_text(values: NDArray[Any]) -> Grid:
    flat = values.reshape(len(values), -1)
    texts: list[str] = []

    def number(distinct: Distinct) -> NDArray[np.intp]:
        labels = flat.flat[distinct.positions()].tolist()
        texts.extend(label.decode() if isinstance(label, bytes) else label for label in labels)
        return np.arange(len(labels))

    codes = find_codes(blocks_of(flat), number)
    tokens = strings.from_list(texts)
    tokens.validate(full=True)  # NumPy lets through numbers that are no characters.
    return Grid(codes.reshape(values.shape), tokens)


def _from_ids(array: pa.Array) -> Grid:
    """Where they seldom repeat, to code them a block at a time would only add a pass."""
    if not (arrow.is_text(array.type) and strings.seldom_repeat(array)):
        return from_array(array)
    tokens = array if array.type == pa.string() else array.cast(pa.string())
    tokens.validate(full=True)
    return Grid(np.arange(len(array), dtype=np.uint32), tokens)


def _from_lists(lists: pa.Array) -> Grid:
    lengths = arrow.to_numpy(lists.value_lengths(), 0)
    items = from_array(lists.flatten())
    longest = int(lengths.max(initial=0))
    shape = (len(lists), longest, *items.values.shape[1:])
    if len(items) == len(lists) * longest:
        return items.reshaped(shape)
    [items] = unify([items], with_gaps=True)
    padded = blank_like([items], shape, with_gaps=True)
    padded.values[np.arange(longest) < lengths[:, None]] = items.values
    return padded


def _common_type(grids: Sequence[Grid]) -> np.dtype[Any]:
    return np.result_type(*{grid.values.dtype for grid in grids})


def _code_type(tokens: pa.Array) -> np.dtype[Any]:
    return np.min_scalar_type(len(tokens))


def _floats_can_hold(values: NDArray[Any]) -> bool:
    if values.dtype.kind not in "iu" or values.itemsize < 8 or not values.size:
        return True
    return max(-int(values.min()), int(values.max())) <= _EXACT_IN_FLOATS


def _spelt(number: float, dtype: np.dtype[Any]) -> str:
    if number != number:
        return ""
    return str(int(number)) if number.is_integer() else str(dtype.type(number))
