"""Python's lists and tuples."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._inputs.cells import MAY_HAVE_GAPS
from bvd._inputs.containers._copy import copy_arrays, copy_numbers
from bvd._inputs.containers.kinds import is_array, is_worth_copying


def from_lists(
    data: Sequence[Any], name: str, to_array: Callable[[Any], NDArray[Any]] = np.asarray
) -> NDArray[Any]:
    """Left to choose a type, NumPy would turn [1, "a", nan] into text and round integers."""
    if (numbers := copy_plain_numbers(data)) is not None:
        return numbers
    rows: Sequence[Any] = [data]
    shape: tuple[int, ...] = (len(data),)
    if data and isinstance(data[0], list | tuple):
        rows, shape = data, (len(data), len(data[0]))
        if not _are_lists_of(rows, shape[1]):
            _check_rows(rows, name)

    if len(rows[0]) and is_array(rows[0][0]):
        # Rows of probabilities keep their type, which says how near to 1 they must sum.
        with suppress(TypeError, ValueError):
            arrays = [[to_array(cell) for cell in row] for row in rows]
            if len({array.dtype for row in arrays for array in row}) == 1:
                return np.array(arrays[0] if rows is not data else arrays)
    if not len(rows[0]) or isinstance(rows[0][0], list | tuple | range) or is_array(rows[0][0]):
        return np.array(data, dtype=object)
    return np.fromiter(chain.from_iterable(rows), object, len(rows) * shape[-1]).reshape(shape)


def copy_plain_numbers(data: Sequence[Any]) -> NDArray[Any] | None:
    """None unless they are all integers or all floats, in one list or in lists of one length."""
    shape: list[int] = []
    first: Any = data
    while type(first) in (list, tuple) and first and len(shape) < 3:
        shape.append(len(first))
        first = first[0]
    if type(first) not in (int, float):
        return None
    rows = [data] if len(shape) == 1 else data
    if len(shape) > 1 and not _are_lists_of(data, shape[1]):
        return None
    if len(shape) == 3:
        rows = list(chain.from_iterable(data))
        if not _are_lists_of(rows, shape[2]):
            return None
    numbers = np.empty((len(rows), shape[-1]), np.int64 if type(first) is int else np.float64)
    return numbers.reshape(shape) if copy_numbers(rows, numbers) else None


def copy_short_arrays(arrays: Sequence[Any], must_copy: bool) -> NDArray[Any] | None:
    """None unless they are 1-D arrays of one type and length, and a copy repays its cost."""
    first = arrays[0]
    if type(first) is not np.ndarray or first.ndim != 1 or not first.nbytes:
        return None
    if not (must_copy or is_worth_copying(len(first), len(arrays))):
        return None
    if first.dtype.kind not in "biufSU":
        are_alike = set(map(type, arrays)) == {np.ndarray}
        are_alike = are_alike and len({(each.dtype, each.shape) for each in arrays}) == 1
        return np.array(arrays, first.dtype) if are_alike else None
    matrix = np.empty((len(arrays), len(first)), first.dtype)
    return matrix if copy_arrays(arrays, matrix.view(np.uint8)) else None


def fill_missing_rows(data: Sequence[Any]) -> Sequence[Any]:
    """Puts a row of gaps for each None that stands among rows, at either depth."""
    types = set(map(type, data))
    if type(None) in types:
        data = _pad(data, _row_of_gaps(data))
    if types <= {list, tuple} and (gaps := _row_of_gaps(chain.from_iterable(data))) is not None:
        return [_pad(rows, gaps) for rows in data]
    return data


def holds_arrays(data: Sequence[Any]) -> bool:
    types = set(map(type, data))
    return not types <= {list, tuple, int, float, str} and any(map(is_array, data))


def ragged(name: str, length: int, first_name: str, first_length: int) -> ValueError:
    message = f"{name} has {length:,} values, but {first_name} has {first_length:,}. "
    if name.startswith(MAY_HAVE_GAPS):
        return ValueError(
            f"{message}Pass as many for every example, padding with None or NaN under "
            "nan_policy='omit'."
        )
    return ValueError(f"{message}Pass as many for every example or row.")


def _are_lists_of(rows: Sequence[Any], length: int) -> bool:
    return set(map(type, rows)) <= {list, tuple} and set(map(len, rows)) == {length}


def _check_rows(rows: Sequence[Any], name: str) -> None:
    for i, row in enumerate(rows):
        if not isinstance(row, list | tuple) and not is_array(row):
            raise ValueError(
                f"{name}[0] is a list, but {name}[{i}] is of type "
                f"{type(row).__name__}. Make each a list, all of one length."
            )
        if len(row) != len(rows[0]):
            raise ragged(f"{name}[{i}]", len(row), f"{name}[0]", len(rows[0]))


def _row_of_gaps(items: Iterable[Any]) -> Any:
    """What a None stands for among these items, which is itself unless they are rows."""
    row: Any = next((item for item in items if item is not None), None)
    if type(row) is np.ndarray and row.ndim and row.dtype.kind == "f":
        return np.full_like(row, np.nan)
    return [None] * len(row) if isinstance(row, list | tuple) or is_array(row) else None


def _pad(rows: Sequence[Any], gap_row: Any) -> list[Any]:
    return [gap_row if row is None else row for row in rows]
