"""Groups of examples: classes, slices, subjects."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._inputs.containers import unwrap_column
from bvd._inputs.indexes import check_lines_up
from bvd._inputs.vocabulary import Vocabulary


def encode_groups(groups: Any, n_examples: int, index: Any) -> tuple[NDArray[np.intp], list[Any]]:
    """Each example's group, as a position among the sorted names of the groups that occur."""
    # A series of dates needs no help, and has an index to check.
    is_dates = getattr(getattr(groups, "dtype", None), "kind", "") in ("M", "m")
    is_dates = is_dates and not hasattr(groups, "index")
    if is_dates or (isinstance(groups, list) and groups and isinstance(groups[0], tuple)):
        groups = np.fromiter(groups, object)
    cells = unwrap_column(groups, "groups", "one name per example")
    check_lines_up(cells, n_examples, index, "examples")
    vocabulary = Vocabulary(None, any_kind=True)
    codes = vocabulary.encode(cells.expanded())
    names = vocabulary.ordered("shown")
    ranks = np.empty(len(names), np.intp)
    ranks[[vocabulary.codes[name] for name in names]] = np.arange(len(names))
    return ranks[codes], names
