"""Reads a chunk of examples from a source, checks it, and finds its gaps."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bvd._problem import Codes, Problem, Source, UnreadableLabel

Array = NDArray[Any]

# Weighted votes and expected costs this close, relatively, are tied.
TIE = 1e-12
# NumPy pays for each row that it loops over, so shorter rows are turned into columns.
SHORT_ROW = 16


class BadChunk(Exception):
    """A value in this chunk is not finite, or is not a probability."""


class Sample(NamedTuple):
    """Each example's predictions, or its observations."""

    values: Array
    """Labels as examples x models, or numbers as classes or outputs x examples x models."""
    weights: Array | None = None
    """One per model, or one per cell with 0 at the gaps. None if all count alike."""

    def has_any(self) -> Array | None:
        """Which examples have more than gaps; None if there are no gaps."""
        if self.weights is None or self.weights.ndim == 1:
            return None
        return np.asarray(self.weights.any(axis=1))

    def only(self, kept: Array) -> "Sample":
        weights = self.weights
        per_cell = weights is not None and weights.ndim == 2
        return Sample(self.values[..., kept, :], np.asarray(weights)[kept] if per_cell else weights)

    def mean(self, *factors: Array) -> Array:
        """The mean over the models of a product of arrays."""
        weights = [] if self.weights is None else [self.weights]
        total = self.values.shape[-1] if self.weights is None else self.weights.sum(axis=-1)
        subscripts = ",".join(["...j"] * (len(factors) + len(weights)))
        return np.asarray(np.einsum(f"{subscripts}->...", *factors, *weights) / total)

    def heaviest(self, values: Array) -> Array:
        """Each example's value of most weight, which is never a gap."""
        if self.weights is None or self.weights.ndim == 1:
            return values[..., 0 if self.weights is None else self.weights.argmax()].copy()
        return values[..., np.arange(len(self.weights)), self.weights.argmax(axis=1)]


class Reader:
    """A source, without its models of weight 0."""

    def __init__(self, problem: Problem, source: Source, weights: Array | None = None) -> None:
        self.problem, self.source = problem, source
        self.parts, self.weights = source.parts, weights
        first = self.parts[0].values
        self.is_matrix = first.ndim == 2 + bool(source.width)
        self.columns: Array | slice = slice(None)
        if weights is not None and not weights.all():
            self.columns = np.flatnonzero(weights)
            self.weights = weights[self.columns]
            if not self.is_matrix:
                self.parts = [self.parts[j] for j in self.columns]
        self.n_models = first.shape[1] if self.is_matrix else len(self.parts)
        self.by_model = not self.is_matrix or abs(first.strides[0]) < abs(first.strides[1])

    def labels(self, rows: slice) -> Sample:
        if self.is_matrix:
            labels, gaps = _labels(self.problem, self.parts[0], (rows, self.columns))
        else:
            columns, masks = zip(*[_labels(self.problem, p, rows) for p in self.parts], strict=True)
            labels = columns[0][:, None] if len(columns) == 1 else np.stack(columns).T
            gaps = np.stack(masks).T if self.problem.omit else None
        return Sample(labels, self._weights(gaps))

    def numbers(self, rows: slice, dtype: Any = np.float64) -> Sample:
        """A copy, with a plane per class or output: NumPy is slow along a short last axis."""
        n, width = len(self.parts[0].values[rows]), max(1, self.source.width)
        if self.is_matrix:
            cells = self.parts[0].values[rows, self.columns].reshape(n, -1, width)
        else:
            cells = np.stack([part.values[rows] for part in self.parts])
            cells = cells.reshape(-1, n, width).swapaxes(0, 1)
        if self.by_model or cells.shape[1] < SHORT_ROW:
            values = cells.T.astype(dtype, order="C").swapaxes(1, 2)
        else:
            values = cells.transpose(2, 0, 1).astype(dtype, order="C")

        gaps = None
        if self.problem.omit:
            gaps = np.isnan(values).any(axis=0)
            # Any value that passes the checks will do, as it has no weight.
            values[:, gaps] = 0
            values[0, gaps] = 1
        if self.source.form == "probabilities":
            self._check_probabilities(values)
        elif not np.isfinite(values).all():
            raise BadChunk
        return Sample(values, self._weights(gaps))

    def _check_probabilities(self, values: Array) -> None:
        if self.source.width:
            sums = values.sum(axis=0, dtype=np.float64)
            fits = max(sums.max() - 1, 1 - sums.min()) <= self.problem.tolerance
        else:
            fits = values.max() <= 1
        if not (fits and values.min() >= 0):
            raise BadChunk

    def _weights(self, gaps: Array | None) -> Array | None:
        if gaps is None or not gaps.any():
            return self.weights
        return np.where(gaps, 0.0, 1.0 if self.weights is None else self.weights)


def _labels(problem: Problem, part: Codes, where: Any) -> tuple[Array, Any]:
    """Integers that int64 holds, with 0 at the gaps; and the gaps, if they are allowed."""
    values = part.values[where]
    gaps = np.isnan(values) if problem.omit else None
    if gaps is not None and gaps.any():
        values = np.where(gaps, np.float64(part.first), values)
    labels = _integers(values)
    if part.lookup is not None:
        if int(labels.min()) < part.first or int(labels.max()) >= part.first + len(part.lookup):
            raise UnreadableLabel
        labels = part.lookup[np.subtract(labels, part.first, dtype=np.intp)]
    if gaps is not None:
        if problem.gap is not None:
            gaps |= labels == np.int64(problem.gap)
        labels = labels * ~gaps
    if (problem.n_classes or part.lookup is not None) and labels.min() < 0:
        raise UnreadableLabel
    if problem.n_classes and int(labels.max()) >= problem.n_classes:
        raise UnreadableLabel
    return labels, gaps


def _integers(values: Array) -> Array:
    if values.dtype.kind == "b":
        return values.view(np.uint8)
    if np.can_cast(values.dtype, np.int64):
        return values
    if values.dtype.kind == "f" and not np.array_equal(np.trunc(values), values):
        raise UnreadableLabel
    if values.min().item() < -(2**63) or values.max().item() >= 2**63:
        raise UnreadableLabel
    return values.astype(np.int64)
