"""Rows and columns are matched by position. Their names can only show a mistake."""

import warnings
from typing import Any

import numpy as np

from bvd._inputs.cells import Cells
from bvd._inputs.indexes import check_columns_agree


def check_columns(frames: dict[str, Any]) -> None:
    """Refuses frames that have the same columns in different orders."""
    parts = [
        # An Arrow table's columns are its data.
        Cells(name, np.empty(0), columns=list(getattr(frame, "column_names", frame.columns)))
        for name, frame in frames.items()
        if hasattr(frame, "columns")
    ]
    check_columns_agree(parts)


def warn_if_shuffled(name: str, frame: Any, others: dict[str, Any]) -> None:
    """Only a warning, since scikit-learn's users often give y a fresh index after a shuffle."""
    for other_name, other in others.items():
        if hasattr(frame, "iloc") and hasattr(other, "iloc") and _is_shuffle(frame, other):
            warnings.warn(
                f"{other_name} has the index of {name} in another order, and rows are matched by "
                "position. To match them by index, reindex it; if the positions are right, pass "
                ".to_numpy().",
                stacklevel=5,
            )


def _is_shuffle(frame: Any, other: Any) -> bool:
    if frame.index.equals(other.index):
        return False
    ours, theirs = frame.index.tolist(), other.index.tolist()  # equals() also minds their types.
    return ours != theirs and set(ours) == set(theirs)
