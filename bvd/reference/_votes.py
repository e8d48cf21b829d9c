"""Turns scores into votes, and votes into tables of classes x examples."""

import numpy as np

from bvd._problem import Problem
from bvd.reference._samples import Array, Sample

# Up to this many classes, a pass for each beats one call of bincount.
_FEW_CLASSES = 4


def vote(problem: Problem, scores: Sample) -> Sample:
    """The first class with the highest score, or the side of the threshold."""
    planes = scores.values
    if not problem.predictions.width:
        # In double precision, which NumPy 1 would not choose for a scalar.
        is_positive = np.greater_equal(planes[0], problem.threshold, signature="dd->?")
        labels = (is_positive if problem.positive else ~is_positive).view(np.uint8)
    elif len(planes) > 64:
        labels = planes.argmax(axis=0)
    else:
        # Several times faster than argmax: count the classes before the first maximum.
        top = planes.max(axis=0)
        labels, before = np.zeros_like(top, np.uint8), np.ones_like(top, bool)
        for plane in planes[:-1]:
            before &= plane != top
            labels += before.view(np.uint8)
    return Sample(labels, scores.weights)


def row_counts(mask: Array) -> Array:
    """Like ``mask.sum(axis=1)``, which is several times slower: it sums in 64 bits."""
    counter = np.min_scalar_type(mask.shape[1])
    return np.asarray(np.einsum("ij->i", mask.view(np.uint8), dtype=counter))


def tally(labels: Array, n_classes: int, low: int = 0, weights: Array | None = None) -> Array:
    """The votes for each class from `low` up."""
    n = len(labels)
    classes = range(low, low + n_classes)
    if weights is None and n_classes <= _FEW_CLASSES:
        return np.stack([row_counts(labels == label) for label in classes])
    if weights is not None and n_classes <= _FEW_CLASSES // 2:
        return np.stack([np.einsum("...j,...j", labels == label, weights) for label in classes])
    cells = np.subtract(labels, low, dtype=np.int64)
    cells *= n
    cells += np.arange(n)[:, None]
    if cells.flags.f_contiguous:
        cells, weights = cells.T, None if weights is None else np.atleast_2d(weights).T
    if weights is not None:
        weights = np.broadcast_to(weights, cells.shape).ravel()
    return np.bincount(cells.ravel(), weights, n_classes * n).reshape(n_classes, n)


def shares(sample: Sample, n_classes: int) -> Array:
    """Each class's share of the votes. A sample with a class axis has them already."""
    if sample.values.ndim == 3:
        table = sample.values[..., 0]
    else:
        table = tally(sample.values, n_classes, weights=sample.weights)
    return np.asarray(table / table.sum(axis=0))


def renumber(truth: Array, votes: Array) -> tuple[Array, Array, Array]:
    """Both as small numbers in the same order, and those numbers' labels: classes x examples."""
    low = min(int(truth.min()), int(votes.min()))
    span = max(int(truth.max()), int(votes.max())) - low + 1
    n, n_observations = truth.shape
    if span <= 2 * (n_observations + votes.shape[1]):
        if low:
            truth, votes = (np.subtract(labels, low, dtype=np.int64) for labels in (truth, votes))
        return truth, votes, np.broadcast_to((np.arange(span) + low)[:, None], (span, n))

    # Each example numbers only the classes that it has.
    labels = np.concatenate([truth, votes], axis=1, dtype=np.int64)
    order = labels.argsort(axis=1)
    ordered = np.take_along_axis(labels, order, axis=1)
    ranks = np.zeros(labels.shape, np.intp)
    np.cumsum(ordered[:, 1:] != ordered[:, :-1], axis=1, out=ranks[:, 1:])
    names = np.zeros((n, ranks.max() + 1), np.int64)
    np.put_along_axis(names, ranks, ordered, axis=1)
    np.put_along_axis(labels, order, ranks, axis=1)
    return labels[:, :n_observations], labels[:, n_observations:], names.T
