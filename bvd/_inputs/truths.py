"""The two ways to give a truth that is itself uncertain."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._inputs.cells import Cells, first_true
from bvd._inputs.containers import describe, unwrap_rows
from bvd._inputs.indexes import check_column_order, named_frames
from bvd._inputs.numbers import as_numbers, finite_floats
from bvd._inputs.vocabulary import read_labels
from bvd._threads import default_thread_count, run_blocks

# Soft labels are often stored with two decimals.
_ROUNDING = 0.02
# A block stays in the cache, and a thread needs several to repay its start.
_BLOCK_CELLS, _THREAD_CELLS = 1 << 16, 1 << 19


@dataclass(frozen=True, eq=False)
class Observations:
    """A `y_true` of several observations per example: repeated measurements, or annotators.

    Their disagreement is the noise.

    Parameters
    ----------
    values : array-like or data frame of shape (n_examples, n_observations)
        Labels or real values, always with a row per example. Several outputs go on a third
        axis. Where an example has fewer observations, pad its row with NaN or None and pass
        ``nan_policy="omit"``.

    Examples
    --------
    >>> import bvd
    >>> result = bvd.decompose(bvd.Observations([[1, 3]]), [[1, 1, 2, 8]], loss="squared")
    >>> result.loss, result.noise, result.bias, result.variance
    (10.5, 1.0, 1.0, 8.5)
    """

    values: Any


@dataclass(frozen=True, eq=False, init=False)
class ClassProbabilities:
    """A `y_true` that is a distribution over the classes: soft labels, or counts of votes.

    Parameters
    ----------
    p : array-like or data frame of shape (n_examples, n_classes)
        Probabilities or counts. Each row is divided by its sum.
    labels : sequence, optional
        The class of each column. By default, the `labels` given to `decompose`, or else
        0 to ``n_classes - 1``.

    Examples
    --------
    >>> import bvd
    >>> truth = bvd.ClassProbabilities([[3, 1]], labels=["cat", "dog"])
    >>> result = bvd.decompose(truth, [["cat", "cat", "cat", "dog"]])
    >>> result.loss, result.noise, result.bias
    (0.375, 0.25, 0.0)
    """

    p: NDArray[np.float64]
    labels: tuple[Any, ...] | None
    _cells: Cells = field(repr=False)

    def __init__(self, p: Any, labels: Any = None) -> None:
        cells = unwrap_rows(p, "p")
        shape = cells.values.shape
        if len(shape) != 2 or shape[1] < 2:
            raise ValueError(
                "ClassProbabilities needs a row per example and a column per class, but p "
                f"{describe(p, shape)}. For the probability of one class of two, pass "
                "np.column_stack([1 - p, p])."
            )
        if labels is not None:
            labels = tuple(read_labels(labels))
            if len(labels) != shape[1]:
                raise ValueError(
                    f"p has {shape[1]} columns, but labels has {len(labels)} classes. "
                    "List the class of each column."
                )
            way_out = "Reorder the columns, or the labels."
            check_column_order(named_frames([cells]), "the labels", list(labels), way_out)
        values = _normalised(cells)
        values.flags.writeable = False
        truth = Cells("y_true", values, index=cells.index, columns=cells.columns)
        self.__dict__.update(p=values, labels=labels, _cells=truth)

    @classmethod
    def _from_checked(cls, cells: Cells, labels: tuple[Any, ...] | None) -> "ClassProbabilities":
        """For some of the rows of another instance."""
        truth = object.__new__(cls)
        truth.__dict__.update(p=cells.values, labels=labels, _cells=cells)
        return truth


def _normalised(cells: Cells) -> NDArray[np.float64]:
    given = as_numbers(cells).values
    shares, sums, lows = np.empty(given.shape), np.empty(len(given)), [0.0]

    def rescale(start: int, stop: int) -> None:
        block, own = shares[start:stop], sums[start:stop]
        block[:] = given[start:stop]
        lows.append(block.min())
        with np.errstate(all="ignore"):
            block /= np.einsum("ij->i", block, out=own)[:, None]

    n_threads = min(default_thread_count(), 1 + given.size // _THREAD_CELLS)
    run_blocks([rescale] * n_threads, len(given), max(1, _BLOCK_CELLS // given.shape[1]))
    if (
        min(lows) >= 0
        and 1 - _ROUNDING <= sums.min(initial=1) <= sums.max(initial=1) <= 1 + _ROUNDING
    ):
        return shares

    values = finite_floats(cells, "Are these logits? Pass probabilities or counts.")
    bad = abs(sums - 1) > _ROUNDING
    if bad.any() and not (values.max() <= 1 and values[values < 1].any()):  # These are counts.
        bad = (sums == 0) | np.isinf(sums)
    if bad.any():
        row = first_true(bad)
        raise ValueError(
            f"{cells.place(row)} sums to {sums[row]:g}, but each example needs probabilities that "
            "sum to 1, or counts with at least one vote. Rescale the row, or drop that example."
        )
    return shares
