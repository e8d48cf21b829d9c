"""The user's data, in the user's containers, and the rows of it that one fit sees."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import _safe_indexing

from bvd._inputs.weights import read_weights

Rows = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class Sample:
    """Copies, so that a learner which works in place harms neither the data nor other fits."""

    rows: Rows
    """Where in the data the training rows came from."""
    X: Any
    y: Any
    X_test: Any
    sample_weight: NDArray[np.float64] | None
    fit_params: dict[str, Any]


@dataclass(frozen=True)
class Data:
    X: Any
    y: Any
    X_test: Any
    """None if the test rows are rows of X."""
    sample_weight: NDArray[np.float64] | None
    fit_params: dict[str, Any]

    @property
    def n_rows(self) -> int:
        return count_rows(self.X, "X")

    def sample(self, train: Rows, test: Rows, pairwise: bool) -> Sample:
        """A `pairwise` X holds kernels or distances, with a column per training row."""
        X = take(self.X, train)
        X_test = take(self.X if self.X_test is None else self.X_test, test)
        if pairwise:
            X, X_test = take(X, train, axis=1), take(X_test, train, axis=1)
        weights = None if self.sample_weight is None else self.sample_weight[train]
        fit_params = {name: self._for_fit(value, train) for name, value in self.fit_params.items()}
        return Sample(train, X, take(self.y, train), X_test, weights, fit_params)

    def _for_fit(self, value: Any, train: Rows) -> Any:
        if _length(value) == self.n_rows:
            return take(value, train)
        # A learner may train its starting values in place. A callback must stay the user's own.
        return value.copy() if isinstance(value, np.ndarray) else value


def read_data(X: Any, y: Any, X_test: Any, sample_weight: Any, fit_params: Any) -> Data:
    n_rows = count_rows(X, "X")
    check_row_count("y", count_rows(y, "y"), "X", n_rows)
    if sample_weight is not None:
        sample_weight = read_weights(sample_weight, "sample_weight", n_rows, None, "rows of X")
    if not isinstance(fit_params, Mapping | None):
        raise TypeError(
            f"fit_params is of type {type(fit_params).__name__}. Pass a dict of keyword arguments."
        )
    if sample_weight is not None and "sample_weight" in (fit_params or {}):
        raise ValueError("sample_weight is given and is also in fit_params. Leave one of them out.")
    y = np.asarray(y) if isinstance(y, list | tuple | range) else y
    return Data(X, y, X_test, sample_weight, dict(fit_params or {}))


def count_rows(data: Any, name: str) -> int:
    length = _length(data)
    if length is None:
        raise TypeError(
            f"{name} is of type {type(data).__name__}, which has no rows to take. Pass an array, "
            "a data frame, a sparse matrix or a list, with a row per example."
        )
    if not length:
        raise ValueError(f"{name} has no rows. Pass a row per example.")
    return length


def check_row_count(name: str, length: int, other: str, expected: int) -> None:
    if length != expected:
        raise ValueError(
            f"{name} has {length:,} rows, but {other} has {expected:,}. Pass one for each example."
        )


def take(data: Any, positions: Rows, axis: int = 0) -> Any:
    """A copy, in the same kind of container."""
    positions = positions.astype(np.intp, copy=False)
    if type(data) is np.ndarray and data.flags.c_contiguous and not axis:
        return data.take(positions, axis=0)  # Several times faster than indexing, for short rows.
    if isinstance(data, np.ndarray):
        return data[:, positions] if axis else data[positions]
    if hasattr(data, "get_loc"):  # A pandas index, which scikit-learn cannot always take from.
        return data[positions]
    if issparse(data):
        return _safe_indexing(data.tocsr(), positions, axis=axis).asformat(data.format)
    return _safe_indexing(data, positions, axis=axis)


def _length(data: Any) -> int | None:
    if shape := getattr(data, "shape", None):
        return int(shape[0])
    is_sequence = isinstance(data, list | tuple | range) or hasattr(data, "to_pylist")
    return len(data) if is_sequence else None
