"""Zero-one loss with one truth and no weights or gaps, by the paper's Theorem 2."""

from typing import Any

import numpy as np

from bvd._choices import Ties
from bvd.reference._samples import SHORT_ROW, Array
from bvd.reference._votes import row_counts, tally


def plain_sums(truth: Array, matrix: Array, ties: Ties) -> dict[str, Any]:
    """The terms, summed over these examples."""
    n, m = matrix.shape
    narrow = truth.astype(matrix.dtype, copy=False)
    if narrow is truth or np.array_equal(narrow, truth):
        truth = narrow
    else:
        truth, matrix = truth.astype(np.int64), matrix.astype(np.int64, copy=False)
    true_votes, top_votes, n_modes, lowest_mode = _count(truth, matrix)

    # The chance that the main prediction, drawn by the tie rule, is the true class.
    if ties == "lowest":
        unbiased = (lowest_mode == truth).astype(float)
    else:
        unbiased = (true_votes == top_votes) / n_modes
    biased = 1 - unbiased
    right = true_votes / m
    variance = (m - top_votes) / m
    all_variance, on_unbiased = variance.sum(), (unbiased * variance).sum()
    on_biased = (biased * right).sum()  # c * V = P(y = y*)
    return {
        "loss": n - right.sum(),
        "noise": 0.0,
        "bias": biased.sum(),
        "variance": all_variance,
        "noise_effect": 0.0,
        "net_variance": on_unbiased - on_biased,
        "variance_on_unbiased": on_unbiased,
        "variance_on_biased": on_biased,
        "plain_variance_on_biased": all_variance - on_unbiased,
        "total_weight": n,
        "n_examples": n,
        "n_ties": np.count_nonzero(n_modes > 1),
    }


def _count(truth: Array, matrix: Array) -> tuple[Array, Array, Array, Array]:
    """Only the examples whose true class lacks a majority need their modes found."""
    m = matrix.shape[1]
    if m < SHORT_ROW:
        matrix = np.asfortranarray(matrix)
    true_votes = row_counts(matrix == truth[:, None])
    top_votes, n_modes, lowest = true_votes.copy(), np.ones_like(true_votes), truth.copy()
    contested = np.flatnonzero(true_votes <= m // 2)
    if contested.size:
        rows = matrix[contested]
        low, high = int(rows.min()), int(rows.max())
        modes = _modes_by_table(rows, low, high) if high - low <= m else _modes_by_sorting(rows)
        top_votes[contested], n_modes[contested], lowest[contested] = modes
    return true_votes, top_votes, n_modes, lowest


def _modes_by_table(rows: Array, low: int, high: int) -> tuple[Array, Array, Array]:
    table = tally(rows, high - low + 1, low)
    top = table.max(axis=0)
    is_mode = (table == top).T
    return top, row_counts(is_mode), is_mode.argmax(axis=1) + low


def _modes_by_sorting(rows: Array) -> tuple[Array, Array, Array]:
    n, m = rows.shape
    # NumPy's vectorised sort needs 32 bits on most processors.
    narrowest = np.int16 if m < SHORT_ROW else np.int32
    dtype = np.promote_types(rows.dtype, narrowest) if rows.itemsize < 4 else rows.dtype
    ordered = rows.astype(dtype, order="C")
    ordered.sort(axis=1)
    starts_run = np.ones((n, m), bool)
    starts_run[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    starts = np.flatnonzero(starts_run)
    lengths = np.diff(starts, append=n * m)
    n_runs = row_counts(starts_run).astype(np.intp)
    first_run = np.cumsum(n_runs) - n_runs

    top = np.maximum.reduceat(lengths, first_run)
    modes = np.flatnonzero(lengths == np.repeat(top, n_runs))
    first_mode = np.searchsorted(modes, first_run)
    return top, np.diff(first_mode, append=len(modes)), ordered.ravel()[starts[modes[first_mode]]]
