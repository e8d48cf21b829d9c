"""The same four functions in pure NumPy: the oracle for tests and the baseline for speed.

It shares the input checks and the result types with the compiled functions, and none of
their arithmetic. The terms follow the paper's Theorem 2, not the core's integer totals, so
the two agree to rounding. `n_threads` is checked and ignored.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bvd._engine import Codes
from bvd._inputs.labels import Encoded, encode, encode_each_label, order_for, resolve
from bvd._inputs.options import check_options
from bvd._inputs.shapes import Votes, arrange, arrange_for_biasvar, arrange_one_example
from bvd._results import (
    BiasVar,
    BiasVarX,
    Decomposition,
    ExampleDecomposition,
    Ties,
    to_biasvar,
    to_decomposition,
)

__all__ = ["biasvar", "biasvarx", "decompose", "decompose_examples"]

_Array = NDArray[Any]

# Temporary arrays of this many cells stay in the cache.
_CHUNK_CELLS = 1 << 19


def decompose(
    y_true: Any,
    predictions: Any,
    *,
    loss: Literal["zero_one"] = "zero_one",
    model_axis: int | None = None,
    labels: Any = None,
    ties: Ties = "average",
    n_threads: int | None = None,
) -> Decomposition:
    """`bvd.decompose` in NumPy."""
    check_options(loss, ties, n_threads)
    votes = arrange(y_true, predictions, model_axis)
    truth, matrix, _ = _as_integers(votes, labels, ties)
    return to_decomposition(_summarise(truth, matrix, ties), votes.n_models, ties)


def decompose_examples(
    y_true: Any,
    predictions: Any,
    *,
    loss: Literal["zero_one"] = "zero_one",
    model_axis: int | None = None,
    labels: Any = None,
    ties: Ties = "average",
    n_threads: int | None = None,
) -> ExampleDecomposition:
    """`bvd.decompose_examples` in NumPy."""
    check_options(loss, ties, n_threads)
    votes = arrange(y_true, predictions, model_axis)
    truth, matrix, encoded = _as_integers(votes, labels, ties, per_example=True)
    chunks = [_count(truth[rows], matrix[rows]) for rows in _chunks(matrix)]
    counts = _Counts(*map(np.concatenate, zip(*chunks, strict=True)))
    m = votes.n_models

    unbiased = _chance_unbiased(counts, truth, ties)
    variance = (m - counts.top_votes) / m
    with np.errstate(invalid="ignore", divide="ignore"):
        c = counts.true_votes / (m - counts.top_votes)
        c2 = np.where(variance > 0, unbiased - (1 - unbiased) * c, np.nan)
    return ExampleDecomposition(
        loss=(m - counts.true_votes) / m,
        bias=1 - unbiased,
        variance=variance,
        net_variance=np.where(variance > 0, c2 * variance, 0.0),
        c2=c2,
        main_prediction=encoded.predicted_labels(counts.lowest_mode),
        optimal_prediction=encoded.true_labels(),
        tied=counts.n_modes > 1,
        _summary=to_decomposition(_means([_sum_terms(counts, truth, m, ties)]), m, ties),
        _index=votes.index,
    )


def biasvar(classes: Any, preds: Any) -> BiasVar:
    """`bvd.biasvar` in NumPy."""
    truth, matrix, _ = _as_integers(arrange_for_biasvar(classes, preds), None, "lowest")
    return to_biasvar(_summarise(truth, matrix, "lowest"))


def biasvarx(classx: Any, predsx: Any) -> BiasVarX:
    """`bvd.biasvarx` in NumPy."""
    truth, matrix, _ = _as_integers(arrange_one_example(classx, predsx), None, "lowest")
    summary = _summarise(truth, matrix, "lowest")
    return BiasVarX(summary["loss"], summary["bias"], summary["variance"])


# ---- Terms --------------------------------------------------------------------------------


class _Counts(NamedTuple):
    true_votes: _Array
    top_votes: _Array
    n_modes: _Array
    lowest_mode: _Array


def _chance_unbiased(counts: _Counts, truth: _Array, ties: Ties) -> _Array:
    """The chance that the main prediction, drawn by the tie rule, is the true class."""
    if ties == "lowest":
        return np.asarray(counts.lowest_mode == truth, float)
    return np.asarray((counts.true_votes == counts.top_votes) / counts.n_modes)


def _sum_terms(counts: _Counts, truth: _Array, m: int, ties: Ties) -> dict[str, Any]:
    unbiased = _chance_unbiased(counts, truth, ties)
    biased = 1 - unbiased
    right = counts.true_votes / m
    variance = (m - counts.top_votes) / m
    return {
        "loss": len(truth) - right.sum(),
        "bias": biased.sum(),
        "variance": variance.sum(),
        "variance_on_unbiased": (unbiased * variance).sum(),
        "variance_on_biased": (biased * right).sum(),  # c * V = P(y = y*)
        "n_examples": len(truth),
        "n_ties": np.count_nonzero(counts.n_modes > 1),
    }


def _means(chunks: list[dict[str, Any]]) -> dict[str, Any]:
    sums = {name: sum(chunk[name] for chunk in chunks) for name in chunks[0]}
    n_examples, n_ties = sums.pop("n_examples"), sums.pop("n_ties")
    means = {name: float(total) / n_examples for name, total in sums.items()}
    return means | {
        "net_variance": means["variance_on_unbiased"] - means["variance_on_biased"],
        "plain_variance_on_biased": means["variance"] - means["variance_on_unbiased"],
        "n_examples": n_examples,
        "n_ties": int(n_ties),
    }


def _summarise(truth: _Array, matrix: _Array, ties: Ties) -> dict[str, Any]:
    m = matrix.shape[1]
    return _means(
        [
            _sum_terms(_count(truth[rows], matrix[rows]), truth[rows], m, ties)
            for rows in _chunks(matrix)
        ]
    )


# ---- Votes --------------------------------------------------------------------------------


def _chunks(matrix: _Array) -> list[slice]:
    n, m = matrix.shape
    # A model-major matrix is slow to read in runs shorter than this.
    shortest = 2048 if matrix.flags.f_contiguous and m <= 2048 else 1
    length = min(max(shortest, _CHUNK_CELLS // m), 1 << 15)
    return [slice(start, start + length) for start in range(0, n, length)]


def _row_counts(mask: _Array) -> _Array:
    """Like ``mask.sum(axis=1)``, which is several times slower: it sums in 64 bits."""
    counter = np.min_scalar_type(mask.shape[1])
    return np.asarray(np.einsum("ij->i", mask.view(np.uint8), dtype=counter))


def _count(truth: _Array, matrix: _Array) -> _Counts:
    """Only the examples whose true class lacks a majority need their modes found."""
    m = matrix.shape[1]
    if m < 16:  # NumPy pays for each row that it loops over.
        matrix = np.asfortranarray(matrix)
    true_votes = _row_counts(matrix == truth[:, None])
    top_votes, n_modes, lowest = true_votes.copy(), np.ones_like(true_votes), truth.copy()
    contested = np.flatnonzero(true_votes <= m // 2)
    if contested.size:
        rows = matrix[contested]
        low, high = int(rows.min()), int(rows.max())
        modes = _modes_by_table(rows, low, high) if high - low <= m else _modes_by_sorting(rows)
        top_votes[contested], n_modes[contested], lowest[contested] = modes
    return _Counts(true_votes, top_votes, n_modes, lowest)


def _modes_by_table(rows: _Array, low: int, high: int) -> tuple[_Array, _Array, _Array]:
    classes = np.arange(high - low + 1) + low
    if len(classes) <= 4:
        table = np.stack([_row_counts(rows == label) for label in classes.tolist()])
    else:
        cells = (rows.astype(np.int64) - low) * len(rows)
        cells += np.arange(len(rows))[:, None]
        table = np.bincount(cells.ravel("K"), minlength=len(classes) * len(rows))
        table = table.reshape(len(classes), len(rows))
    top = table.max(axis=0)
    is_mode = (table == top).T
    return top, _row_counts(is_mode), classes[is_mode.argmax(axis=1)]


def _modes_by_sorting(rows: _Array) -> tuple[_Array, _Array, _Array]:
    n, m = rows.shape
    # NumPy's vectorised sort needs 32 bits on most processors.
    narrowest = np.int16 if m < 16 else np.int32
    dtype = np.promote_types(rows.dtype, narrowest) if rows.itemsize < 4 else rows.dtype
    ordered = rows.astype(dtype, order="C")
    ordered.sort(axis=1)
    starts_run = np.ones((n, m), bool)
    starts_run[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    starts = np.flatnonzero(starts_run)
    lengths = np.diff(starts, append=n * m)
    n_runs = _row_counts(starts_run).astype(np.intp)
    first_run = np.cumsum(n_runs) - n_runs

    top = np.maximum.reduceat(lengths, first_run)
    modes = np.flatnonzero(lengths == np.repeat(top, n_runs))
    first_mode = np.searchsorted(modes, first_run)
    return top, np.diff(first_mode, append=len(modes)), ordered.ravel()[starts[modes[first_mode]]]


# ---- Input --------------------------------------------------------------------------------


def _as_integers(
    votes: Votes, labels: Any, ties: Ties, per_example: bool = False
) -> tuple[_Array, _Array, Encoded]:
    """The truth and an examples x models matrix, in one integer type."""
    order = order_for(ties, per_example)
    encoded = encode(votes, labels, order)
    if not all(map(_is_readable, [encoded.truth, *encoded.predictions])):
        encoded = encode_each_label(votes, labels, order)
    truth, *parts = [_integers(resolve(codes)) for codes in [encoded.truth, *encoded.predictions]]
    matrix = parts[0] if parts[0].ndim == 2 else np.stack(parts).T
    narrow = truth.astype(matrix.dtype, copy=False)
    if narrow is truth or np.array_equal(narrow, truth):
        return narrow, matrix, encoded
    return truth.astype(np.int64), matrix.astype(np.int64, copy=False), encoded


def _integers(values: _Array) -> _Array:
    if values.dtype.kind == "b":
        return values.view(np.uint8)
    if values.dtype.kind == "f" or (values.dtype.kind, values.itemsize) == ("u", 8):
        return values.astype(np.int64)
    return values


def _is_readable(codes: Codes) -> bool:
    """Whether every value is a whole number that int64 holds, and that its lookup knows."""
    values, lookup, first = codes
    if values.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            if not np.array_equal(np.trunc(values), values):
                return False
    elif lookup is None and np.can_cast(values.dtype, np.int64):
        return True
    low, high = values.min().item(), values.max().item()
    if lookup is None:
        return bool(low >= -(2**63) and high < 2**63)
    if low < first or high >= first + len(lookup):
        return False
    return bool(lookup.min() >= 0 or resolve(codes).min() >= 0)
