"""What the input layer hands to the engine or the reference, and what they hand back."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bvd._choices import Loss, Ties

Form = Literal["labels", "values", "probabilities", "logits", "votes"]
"""Only an `Accumulator` has votes: a last axis with each class's tally, for one model."""

TERMS = ("loss", "noise", "bias", "variance", "noise_effect", "net_variance")


class Chunked:
    """Stands in for a model's 1-D array of numbers that lies in pieces, as Arrow's columns do.

    If one model's predictions are chunked, all are, alike. The engine reads each chunk where
    it lies; anyone else who indexes or converts it gets a copy of what they ask for.
    """

    ndim = 1

    def __init__(self, chunks: Sequence[NDArray[Any]]) -> None:
        self.chunks, self.dtype = chunks, chunks[0].dtype
        self.starts = [0, *accumulate(map(len, chunks))]
        self.shape = (self.starts[-1],)
        self.nbytes = self.shape[0] * self.dtype.itemsize

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | NDArray[np.intp]) -> NDArray[Any]:
        """For a run of examples, or a few positions."""
        chunks, starts = self.chunks, self.starts
        if not isinstance(rows, slice):
            owners = [(bisect_right(starts, row) - 1, row) for row in rows.tolist()]
            return np.array([chunks[k][row - starts[k]] for k, row in owners], self.dtype)
        start, stop, _ = rows.indices(len(self))
        touched = range(bisect_right(starts, start) - 1, bisect_left(starts, stop))
        pieces = [chunks[k][max(0, start - starts[k]) : stop - starts[k]] for k in touched]
        return np.concatenate([chunks[0][:0], *pieces])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.concatenate(self.chunks, dtype=dtype)


class Codes(NamedTuple):
    """An array of numbers. Labels are ``lookup[values - first]`` if there is a lookup."""

    values: NDArray[Any]
    lookup: NDArray[np.int32] | None = None
    first: int = 0


@dataclass(slots=True)
class Source:
    """The predictions, or the truth with its observations in the place of models."""

    parts: list[Codes]
    """One array of examples x models, or one of examples per model. Any strides will do."""
    form: Form = "labels"
    width: int = 0
    """The length of a further, last axis of classes or outputs; 0 if there is none."""


@dataclass(slots=True)
class Problem:
    """Checked in everything but the values of the numbers in its two sources.

    ===============================  ======================  =============================
    loss                             truth.form              predictions.form
    ===============================  ======================  =============================
    zero_one, costs, kohavi_wolpert  labels, probabilities   labels, probabilities, logits
    squared, absolute                values                  values
    log, brier                       labels, probabilities   probabilities, logits
    ===============================  ======================  =============================

    A truth of probabilities is one part of examples x classes, whose rows sum to 1.
    """

    loss: Loss
    truth: Source
    predictions: Source
    ties: Ties = "average"
    n_classes: int = 0
    """Labels are 0 to n_classes - 1. May be 0, for any integers, if both sources are labels
    and there are no costs. It is 2 for probabilities or logits without a class axis."""
    costs: NDArray[np.float64] | None = None
    """costs[true, predicted], C-contiguous, with its diagonal."""
    positive: int = 1
    """The class of a probability or logit that has no class axis."""
    threshold: float = 0.5
    """Such a cell votes for `positive` from here up. It is a logit if the cells are."""
    tolerance: float = 0.0
    """How far from 1 a row of predicted probabilities may sum."""
    omit: bool = False
    """Whether to skip gaps in both sources: predictions or observations with a NaN in them."""
    gap: int | None = None
    """With `omit`, a label (after any lookup) that is a gap too. It may be `n_classes`."""
    sample_weight: NDArray[np.float64] | None = None
    model_weight: NDArray[np.float64] | None = None
    """Both are contiguous, finite and not negative. Model weights are at most 1."""
    unbiased: bool = False
    """For kohavi_wolpert: whether to apply Weka's correction."""

    def counts_every_vote_once(self) -> bool:
        """With labels and a single truth, the totals are then integers."""
        is_weighted = self.sample_weight is not None or self.model_weight is not None
        return self.loss == "zero_one" and not self.omit and not is_weighted


class Measures(NamedTuple):
    means: dict[str, Any]
    """loss, noise, bias, variance, noise_effect, net_variance, variance_on_unbiased,
    variance_on_biased, total_weight, n_examples and n_ties, over the examples that were kept.
    The terms are NaN if `total_weight` is 0."""
    examples: dict[str, NDArray[Any]] | None = None
    """The first six terms, c1 and c2, all NaN for a dropped example; and main_prediction and
    optimal_prediction. For label losses those two are labels as the core reads them, and there
    are also variance_on_unbiased, margin, order_correct and tied. Otherwise they are floats,
    with the predictions' last axis if they have one."""


class UnreadableLabel(Exception):
    """A number cannot be read as a label: it is NaN, fractional, huge or not a known class."""


class BadValue(Exception):
    """Among these examples is a value that is not finite, or not a probability, or so large
    that a term overflows."""

    def __init__(self, start: int, stop: int) -> None:
        super().__init__(start, stop)
        self.start, self.stop = start, stop
