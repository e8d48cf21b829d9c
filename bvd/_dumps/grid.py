"""Cells as a file has them: numbers, or compact codes for their text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bvd._dumps import arrow
from bvd._dumps.errors import refuse_beyond_memory
from bvd._inputs._factorize import factorize

_EXACT_IN_FLOATS = 2**53
_BLANK = arrow.from_texts([""])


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
            tokens = arrow.from_texts([_spelt(x, distinct.dtype) for x in distinct.tolist()])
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


def from_columns(columns: Sequence[pa.Array]) -> Grid:
    """Rows x columns, and an axis more for each level of lists. Short lists are padded."""
    kind = columns[0].type
    if len(columns) == 1:
        return from_array(columns[0])[:, None]
    if arrow.is_list(kind) or any(column.type != kind for column in columns):
        return stack([from_array(column) for column in columns])
    if pa.types.is_dictionary(kind) and kind != arrow.CODED_TEXT:  # Its indices may overflow.
        columns = [column.cast(pa.dictionary(pa.int32(), kind.value_type)) for column in columns]
    flat = from_array(pa.concat_arrays(columns))
    return Grid(flat.values.reshape(len(columns), -1).T, flat.tokens)


def from_array(array: pa.Array) -> Grid:
    kind = array.type
    if arrow.is_list(kind):
        return _from_lists(array)
    if pa.types.is_null(kind):
        return Grid(np.full(len(array), np.nan))
    if pa.types.is_dictionary(kind):
        if arrow.is_number(kind.value_type) or array.dictionary.null_count:
            return from_array(array.dictionary_decode())
    elif (arrow.is_number(kind) or pa.types.is_boolean(kind)) and (
        not array.null_count or _floats_can_hold(arrow.to_numpy(array, 0))
    ):
        return Grid(arrow.to_numpy(array))
    else:
        array = array.cast(pa.large_string()).dictionary_encode()
    tokens = array.dictionary
    tokens = tokens if tokens.type == pa.string() else tokens.cast(pa.string())
    codes = arrow.to_numpy(array.indices, np.int32(len(tokens)))
    return Grid(codes, pa.concat_arrays([tokens, _BLANK]) if array.null_count else tokens)


def unify(grids: Sequence[Grid], with_gaps: bool = False) -> list[Grid]:
    """The same cells, either all as numbers or all as codes for one set of distinct tokens."""
    if all(grid.tokens is None for grid in grids):
        needs_floats = with_gaps or _common_type(grids).kind == "f"
        if not needs_floats or all(_floats_can_hold(grid.values) for grid in grids):
            return list(grids)
    if not with_gaps and all(grid.tokens is grids[0].tokens is not None for grid in grids):
        return list(grids)
    coded = [grid.coded() for grid in grids]
    every: list[pa.Array] = [grid.tokens for grid in coded]
    merged = pa.concat_arrays([_BLANK] * with_gaps + every).dictionary_encode()
    tokens = merged.dictionary
    lookup = arrow.to_numpy(merged.indices).astype(_code_type(tokens))
    spans = pairwise(accumulate(map(len, every), initial=int(with_gaps)))
    return [
        Grid(lookup[start:stop][grid.values], tokens)
        for grid, (start, stop) in zip(coded, spans, strict=True)
    ]


def blank_like(grids: Sequence[Grid], shape: tuple[int, ...], with_gaps: bool) -> Grid:
    """Room for grids that `unify` returned. With gaps, every cell starts as one."""
    tokens, dtype = grids[0].tokens, _common_type(grids)
    if with_gaps and tokens is None and dtype.kind != "f":
        dtype = np.result_type(dtype, np.float32)
    refuse_beyond_memory(math.prod(shape) * dtype.itemsize, f"a table of shape {shape}")
    if not with_gaps:
        return Grid(np.empty(shape, dtype), tokens)
    return Grid(np.full(shape, np.nan if tokens is None else 0, dtype), tokens)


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
    return concatenate([column[None] for column in columns]).swapped()


def _from_numpy_text(values: NDArray[Any]) -> Grid:
    codes: dict[Any, int] = {}
    flat = values.reshape(len(values), -1)
    out = np.empty(flat.shape, np.uint32)
    factorize(flat, out, codes, lambda label, *_: codes.setdefault(label, len(codes)))
    texts = [label.decode() if isinstance(label, bytes) else label for label in codes]
    tokens = arrow.from_texts(texts)
    tokens.validate(full=True)  # NumPy lets through numbers that are no characters.
    return Grid(out.reshape(values.shape), tokens).narrowed()


def _from_lists(lists: pa.Array) -> Grid:
    lengths = arrow.to_numpy(lists.value_lengths(), 0)
    items = from_array(lists.flatten())
    longest = int(lengths.max(initial=0))
    shape = (len(lists), longest, *items.values.shape[1:])
    if len(items) == len(lists) * longest:
        return Grid(items.values.reshape(shape), items.tokens)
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
