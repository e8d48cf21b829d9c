"""Groups of examples: classes, slices, subjects."""

from collections.abc import Callable
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bvd._inputs.cells import Cells
from bvd._inputs.containers import unwrap_column
from bvd._inputs.indexes import check_lines_up
from bvd._inputs.vocabulary import Vocabulary

Named = tuple[NDArray[np.intp], list[Any]]


class Grouping(NamedTuple):
    codes: NDArray[Any]
    """An integer below `n_codes` for each example. Some may not occur."""
    n_codes: int
    name: Callable[[NDArray[np.intp]], Named]
    """Takes some rising codes. Returns them in the order of their names, and those names."""


def read_groups(groups: Any, n_examples: int, index: Any) -> Grouping:
    """Small integers and the codes of categories stay where they are."""
    # A series of dates needs no help, and has an index to check.
    is_dates = getattr(getattr(groups, "dtype", None), "kind", "") in ("M", "m")
    is_dates = is_dates and not hasattr(groups, "index")
    if is_dates or (isinstance(groups, list) and groups and isinstance(groups[0], tuple)):
        groups = np.fromiter(groups, object)
    cells = unwrap_column(groups, "groups", "one name per example")
    check_lines_up(cells, n_examples, index, "examples")
    if cells.categories is None and cells.values.dtype.kind in "iu" and n_examples:
        return _read_integers(cells.values)
    if cells.categories is not None:
        categories = np.asarray(cells.categories, object).tolist()
        # Any others may be gaps, or the same group twice.
        if set(map(type, categories)) in ({str}, {int}) and len({*categories}) == len(categories):
            return Grouping(cells.values, len(categories), partial(_sort_by_name, categories))
    return _read_each(cells)


def encode_groups(groups: Any, n_examples: int, index: Any) -> Named:
    """Each example's group, as a position among the sorted names of the groups that occur."""
    grouping = read_groups(groups, n_examples, index)
    codes = grouping.codes.astype(np.intp, copy=False)
    present, names = grouping.name(np.flatnonzero(np.bincount(codes)))
    if np.array_equal(present, np.arange(grouping.n_codes)):
        return codes, names
    ranks = np.empty(grouping.n_codes, np.intp)
    ranks[present] = np.arange(len(present))
    return ranks.take(codes), names


def _read_integers(values: NDArray[Any]) -> Grouping:
    most_codes = max(len(values), 256)
    # Negative numbers look huge, so one pass finds both ends.
    high = int(values.view(values.dtype.str.replace("i", "u")).max())
    if high < min(most_codes, 1 << 8 * values.itemsize - 1):
        return Grouping(values, high + 1, lambda codes: (codes, codes.tolist()))
    low, high = int(values.min()), int(values.max())
    if high - low < most_codes and high < 2**63:
        offsets = np.subtract(values, low, dtype=np.int64, casting="unsafe")
        return Grouping(offsets, high - low + 1, lambda codes: (codes, (codes + low).tolist()))
    return _read_each(Cells("groups", values))


def _read_each(cells: Cells) -> Grouping:
    vocabulary = Vocabulary(None, any_kind=True)
    codes = vocabulary.encode(cells.expanded())
    names = vocabulary.ordered("shown")
    in_order = np.fromiter(map(vocabulary.codes.__getitem__, names), np.intp, len(names))

    def name(chosen: NDArray[np.intp]) -> Named:
        if len(chosen) == len(names):
            return in_order, names
        is_chosen = np.isin(in_order, chosen)
        return in_order[is_chosen], list(compress(names, is_chosen))

    return Grouping(codes, len(names), name)


def _sort_by_name(names: list[Any], codes: NDArray[np.intp]) -> Named:
    in_order = sorted(codes.tolist(), key=names.__getitem__)
    return np.array(in_order, np.intp), list(map(names.__getitem__, in_order))
