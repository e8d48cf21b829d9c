"""The NumPy twin of the engine: walks a problem in chunks and averages their terms."""

import math
from collections import Counter
from typing import Any

import numpy as np

from bvd._problem import TERMS, BadValue, Measures, Problem
from bvd.reference._labels import label_terms
from bvd.reference._numbers import absolute_terms, brier_terms, log_terms, squared_terms
from bvd.reference._plain import plain_sums
from bvd.reference._samples import Array, BadChunk, Reader, Sample
from bvd.reference._votes import vote

_NUMBER_LOSSES = {
    "squared": squared_terms,
    "absolute": absolute_terms,
    "brier": brier_terms,
    "log": log_terms,
}
_SPLIT = ("variance_on_unbiased", "variance_on_biased")

# Temporary arrays of this many cells stay in the cache: of bytes, and of doubles.
_PLAIN_CHUNK_CELLS = 1 << 19
_CHUNK_CELLS = 1 << 17


def measure(problem: Problem, n_threads: int | None = None, per_example: bool = False) -> Measures:
    """As `bvd._engine.measure`, on one thread."""
    chunks = _Chunks(problem)
    sums: Counter[str] = Counter()
    examples = _blank_examples(problem, chunks.n_examples) if per_example else None
    for start in range(0, chunks.n_examples, chunks.length):
        rows = slice(start, min(start + chunks.length, chunks.n_examples))
        try:
            with np.errstate(all="ignore"):
                sums.update(chunks.measure(rows, examples))
        except BadChunk:
            raise BadValue(rows.start, rows.stop) from None

    counts = {name: int(sums.pop(name, 0)) for name in ("n_examples", "n_ties")}
    weight = float(sums.pop("total_weight", 0))
    means = dict.fromkeys(TERMS + _SPLIT, math.nan)
    if weight:
        means |= {name: float(total) / weight for name, total in sums.items()}
    return Measures(means | counts | {"total_weight": weight}, examples)


class _Chunks:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.truth = Reader(problem, problem.truth)
        self.predictions = Reader(problem, problem.predictions, problem.model_weight)
        self.n_examples = len(problem.truth.parts[0].values)
        self.is_plain = (
            problem.loss == "zero_one"
            and problem.truth.form == "labels"
            and self.truth.n_models == 1
            and problem.model_weight is None
            and problem.sample_weight is None
            and not problem.omit
        )
        self.length = self._length()

    def _length(self) -> int:
        problem = self.problem
        width = max(1, problem.predictions.width)
        cells = max(self.predictions.n_models, self.truth.n_models) * width
        if problem.costs is not None or problem.truth.form == "probabilities":
            cells = max(cells, problem.n_classes)
        in_bytes = self.is_plain and problem.predictions.form == "labels"
        budget, run = (_PLAIN_CHUNK_CELLS, 2048) if in_bytes else (_CHUNK_CELLS, 512)
        # A model-major matrix is slow to read in shorter runs.
        shortest = run // width if self.predictions.by_model and cells <= 2048 * width else 1
        return min(max(1, shortest, budget // cells), 1 << 15)

    def measure(self, rows: slice, examples: dict[str, Array] | None) -> dict[str, Any]:
        """These examples' sums. Fills in their part of `examples`."""
        problem = self.problem
        truth, predictions = self._read_truth(rows), self._read_predictions(rows)
        sums = None
        if self.is_plain:
            sums = plain_sums(truth.values[:, 0], predictions.values, problem.ties)
            if examples is None:
                return sums

        where: Array | slice = rows
        masks = [mask for mask in (truth.has_any(), predictions.has_any()) if mask is not None]
        if masks and not (kept := np.logical_and.reduce(masks)).all():
            if not kept.any():
                return {}
            truth, predictions = truth.only(kept), predictions.only(kept)
            where = rows.start + np.flatnonzero(kept)

        if problem.loss in _NUMBER_LOSSES:
            terms = _NUMBER_LOSSES[problem.loss](problem, truth, predictions)
        else:
            terms = label_terms(problem, truth, predictions, details=examples is not None)
        if examples is not None:
            terms["c1"] = _ratio(terms["noise_effect"], terms["noise"])
            terms["c2"] = _ratio(terms["net_variance"], terms["variance"])
        if "unavoidable" in terms:
            for name in ("loss", "noise", "noise_effect"):
                terms[name] = terms[name] + terms["unavoidable"]
        if not all(np.isfinite(terms[name]).all() for name in TERMS):
            raise BadChunk
        for name, array in (examples or {}).items():
            array[where] = terms[name].reshape(-1, *array.shape[1:])
        weights = problem.sample_weight
        return sums or _sums(terms, None if weights is None else weights[where])

    def _read_truth(self, rows: slice) -> Sample:
        form = self.problem.truth.form
        if form != "probabilities":
            return self.truth.labels(rows) if form == "labels" else self.truth.numbers(rows)
        table = self.problem.truth.parts[0].values[rows].reshape(-1, self.problem.n_classes)
        planes = table.T.astype(np.float64, order="C")[..., None]
        gaps = np.isnan(planes).any(axis=0)
        return Sample(planes, np.where(gaps, 0.0, 1.0) if self.problem.omit else None)

    def _read_predictions(self, rows: slice) -> Sample:
        problem = self.problem
        if problem.predictions.form == "labels":
            return self.predictions.labels(rows)
        if problem.loss in _NUMBER_LOSSES:
            return self.predictions.numbers(rows)
        # Scores are only compared, so they need no more precision than they have.
        dtype = np.result_type(
            np.float32, *{part.values.dtype for part in problem.predictions.parts}
        )
        return vote(problem, self.predictions.numbers(rows, dtype))


def _ratio(effect: Array, term: Array) -> Array:
    return np.where(term == 0, np.nan, effect / term)


def _sums(terms: dict[str, Array], weights: Array | None) -> dict[str, Any]:
    n = len(terms["loss"])
    sums = {
        name: (terms[name] if weights is None else terms[name] * weights).sum()
        for name in TERMS + _SPLIT
        if name in terms
    }
    return sums | {
        "total_weight": n if weights is None else weights.sum(),
        "n_examples": n,
        "n_ties": np.count_nonzero(terms.get("tied", False)),
    }


def _blank_examples(problem: Problem, n: int) -> dict[str, Array]:
    """What a dropped example keeps."""
    blank: dict[str, Array] = {name: np.full(n, np.nan) for name in (*TERMS, "c1", "c2")}
    predictions = ("main_prediction", "optimal_prediction")
    if problem.loss in _NUMBER_LOSSES:
        shape = (n, problem.predictions.width) if problem.predictions.width else (n,)
        return blank | {name: np.full(shape, np.nan) for name in predictions}
    blank |= {name: np.full(n, np.nan) for name in ("variance_on_unbiased", "margin")}
    blank |= {name: np.zeros(n, np.int64) for name in predictions}
    return blank | {name: np.zeros(n, bool) for name in ("order_correct", "tied")}
