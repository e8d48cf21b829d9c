"""From the user's arguments to a `Problem`, and from its `Measures` to a result."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bvd._choices import LABEL_LOSSES, VALUE_LOSSES, Ties
from bvd._inputs.cells import Stack, refuse_nan
from bvd._inputs.classes import find_classes, find_positive
from bvd._inputs.costs import costs_over
from bvd._inputs.diagnosis import (
    explain_bad_value,
    nothing_left,
    refuse_one_models_probabilities,
    warn_if_reversed,
)
from bvd._inputs.forms import check_outputs, prediction_form, soft_truth, source_of_numbers
from bvd._inputs.labels import Encoded, encode, encode_each_label
from bvd._inputs.matrix import Matrix
from bvd._inputs.numbers import sum_tolerance
from bvd._inputs.options import check_options, check_threads, check_threshold, refuse_unused
from bvd._inputs.shapes import Votes, arrange
from bvd._inputs.truths import ClassProbabilities, Observations
from bvd._inputs.vocabulary import Classes, Order
from bvd._inputs.weights import read_model_weight, read_sample_weight
from bvd._problem import BadValue, Measures, Problem, Source, UnreadableLabel
from bvd._results import Decomposition, ExampleDecomposition, to_decomposition, to_examples
from bvd._threads import thread_limit

Measure = Callable[[Problem, int | None, bool], Measures]


@dataclass(slots=True)
class Prepared:
    """A problem, and what it takes to explain its errors and name its results."""

    problem: Problem
    _votes: Votes
    _classes: Classes | None = None
    _order: Order = "decides ties"
    _encoded: Encoded | None = None

    @property
    def n_examples(self) -> int:
        """Including any that will be dropped."""
        return self._votes.n_examples

    @property
    def n_models(self) -> int:
        """Including those of weight 0."""
        return self._votes.n_models

    @property
    def name(self) -> str:
        return self._votes.name

    @property
    def index(self) -> Any:
        return self._votes.index

    @property
    def classes(self) -> list[Any]:
        """Empty if any label will do."""
        return self._classes.labels if self._classes else []

    @property
    def loss_name(self) -> str:
        return self.problem.loss

    def solve(self, measure: Measure, n_threads: Any, per_example: bool = False) -> Measures:
        """Afterwards `problem` is one that `measure` can read, with any other weights too."""
        measures = self.solve_piece(measure, n_threads, per_example)
        if not measures.means["total_weight"]:
            raise nothing_left(measures.means["n_examples"], self.name)
        if self._classes:
            self.warn_if_reversed()
        return measures

    def solve_piece(self, measure: Measure, n_threads: Any, per_example: bool = False) -> Measures:
        """As `solve`, without the checks that only a whole problem has to pass."""
        if n_threads is not None:
            n_threads = check_threads(n_threads)
        problem = self.problem
        if per_example and self._order == "unused":
            self._order = "shown"
            with thread_limit(n_threads):
                self._encode(encode)
        try:
            try:
                measures = measure(problem, n_threads, per_example)
            except UnreadableLabel:
                measures = None
            if measures is None:
                # The core checks numbers as it reads them. The slow way either finds the bad
                # one and says why, or copes with a label that was only too large.
                with thread_limit(n_threads):
                    self._encode(encode_each_label)
                measures = measure(problem, n_threads, per_example)
        except BadValue as bad:
            raise self.explain(bad.start, bad.stop) from None
        return measures

    def explain(self, start: int, stop: int) -> ValueError:
        """The error for the first bad number among these examples."""
        return explain_bad_value(self._votes, self.problem, start, stop)

    def warn_if_reversed(self) -> None:
        source = self.problem.predictions
        if self._classes and source.form != "labels" and not source.width:
            warn_if_reversed(self.problem, self._classes.labels, self.n_examples, self.name)

    def summarise(self, measure: Measure, n_threads: Any) -> Decomposition:
        return self.to_summary(self.solve(measure, n_threads))

    def summarise_first_models(
        self, counts: list[int], measure: Measure, n_threads: Any
    ) -> list[Decomposition]:
        """After `solve`. Models of weight 0 do not count, and a count with only gaps is skipped."""
        source, weights = self.problem.predictions, self.problem.model_weight
        models = np.arange(self.n_models) if weights is None else np.flatnonzero(weights)
        results = []
        for count in counts:
            stop = models[count - 1] + 1
            parts = source.parts[:stop]
            if parts[0].values.ndim == 2 + bool(source.width):
                parts = [parts[0]._replace(values=parts[0].values[:, :stop])]
            first = replace(self.problem, predictions=replace(source, parts=parts))
            if weights is not None:
                first.model_weight = weights[:stop] / weights[:stop].max()
            measures = measure(first, check_threads(n_threads), False)
            if measures.means["total_weight"]:
                results.append(replace(self.to_summary(measures), n_models=count))
        return results

    def describe(self, measure: Measure, n_threads: Any) -> ExampleDecomposition:
        return self.to_examples(self.solve(measure, n_threads, per_example=True))

    def to_examples(self, measures: Measures) -> ExampleDecomposition:
        assert measures.examples is not None
        summary = self.to_summary(measures)
        encoded = self._encoded if self.problem.loss in LABEL_LOSSES else None
        decode = encoded.decode if encoded else None
        weights = self.problem.sample_weight
        return to_examples(measures.examples, decode, summary, weights, self.index)

    def to_summary(self, measures: Measures) -> Decomposition:
        problem, votes = self.problem, self._votes
        weights = problem.model_weight
        n_models = votes.n_models if weights is None else int(np.count_nonzero(weights))
        n_dropped = votes.n_examples - measures.means["n_examples"]
        return to_decomposition(measures.means, n_models, n_dropped, problem.loss, problem.ties)

    def _encode(self, how: Callable[[list[Stack], Classes | None, Order], Encoded]) -> None:
        """Fills in the sources that hold labels."""
        problem, stacks = self.problem, []
        truth, predictions = problem.truth, problem.predictions
        if truth.form == "labels":
            stacks.append(self._votes.truth)
        if predictions.form == "labels":
            stacks.append(self._votes.predictions)
        encoded = self._encoded = how(stacks, self._classes, self._order)
        if truth.form == "labels":
            truth.parts = encoded.stacks[0]
        if predictions.form == "labels":
            predictions.parts = encoded.stacks[-1]
        problem.gap = encoded.gap
        if encoded.classes is not None:
            problem.n_classes = len(encoded.classes)


def prepare(
    y_true: Any,
    predictions: Any,
    *,
    loss: Any = "zero_one",
    model_axis: int | None = None,
    labels: Any = None,
    sample_weight: Any = None,
    model_weight: Any = None,
    ties: Ties = "average",
    nan_policy: str = "raise",
    from_logits: bool = False,
    pos_label: Any = None,
    threshold: float | None = None,
    name: str = "predictions",
    per_example: bool = False,
) -> Prepared:
    """Checks `decompose`'s arguments, in everything but the values of arrays of numbers.

    Errors call the predictions `name`. `per_example` saves `describe` from encoding text again.
    """
    kind = check_options(loss, ties, nan_policy, from_logits)
    omit, has_outputs = nan_policy == "omit", kind in VALUE_LOSSES
    votes = arrange(y_true, predictions, model_axis, omit, has_outputs, name)
    if omit and not votes.truth.omit:
        refuse_nan(votes.truth.parts[0])

    problem = Problem(kind, Source([]), Source([]), ties)
    problem.omit = omit
    if sample_weight is not None:
        problem.sample_weight = read_sample_weight(sample_weight, votes.n_examples, votes.index)
    if model_weight is not None:
        problem.model_weight = read_model_weight(model_weight, votes)

    if has_outputs:
        unused = {"labels": labels, "pos_label": pos_label, "threshold": threshold}
        refuse_unused(kind, "takes real values", from_logits=from_logits or None, **unused)
        check_outputs(votes, y_true, kind)
        problem.truth = source_of_numbers(votes.truth, "values")
        problem.predictions = source_of_numbers(votes.predictions, "values")
        if omit and not votes.truth.omit:  # None has only now become NaN.
            refuse_nan(votes.truth.parts[0])
        return Prepared(problem, votes)

    if labels is None and isinstance(predictions, Matrix):
        labels = predictions.labels
    form = prediction_form(votes, kind, from_logits, pos_label, threshold)
    if form != "labels":
        problem.predictions = source_of_numbers(votes.predictions, form)
        problem.tolerance = sum_tolerance(votes.predictions.parts)
        if threshold is not None:
            problem.threshold = check_threshold(threshold, from_logits)
    one_score = form != "labels" and not votes.predictions.width
    if one_score and form == "probabilities" and model_axis is None and threshold is None:
        refuse_one_models_probabilities(votes)

    # Only integer totals come out the same, to the last bit, in any order of the classes.
    is_exact = problem.counts_every_vote_once() and not isinstance(y_true, Observations)
    is_exact = is_exact and not per_example
    order: Order = "decides ties" if ties == "lowest" else "unused" if is_exact else "shown"
    classes = None
    if labels is not None or kind != "zero_one" or form != "labels" or votes.truth.width:
        classes = find_classes(votes, y_true, loss, labels, one_score, pos_label, order)
    if classes:
        if one_score:
            problem.positive = find_positive(pos_label, classes)
        if kind == "costs":
            problem.costs = costs_over(loss, classes.labels)
        if isinstance(y_true, ClassProbabilities):
            problem.truth = soft_truth(y_true, classes)
    prepared = Prepared(problem, votes, classes, order)
    prepared._encode(encode)
    return prepared


def prepare_within(n_threads: Any) -> Callable[..., Prepared]:
    """`prepare`, converting its input on at most this many threads."""
    return prepare if n_threads is None else thread_limit(check_threads(n_threads))(prepare)


def prepare_from_options(
    y_true: Any, predictions: Any, options: dict[str, Any], name: str = "predictions"
) -> Prepared:
    """For a function that passes on ``**options``."""
    known = [key for key in prepare.__kwdefaults__ or () if key not in ("name", "per_example")]
    if unknown := [key for key in options if key not in known]:
        raise TypeError(f"There is no option {unknown[0]!r}. decompose's are {', '.join(known)}.")
    return prepare(y_true, predictions, name=name, **options)


def prepare_for_biasvar(votes: Votes) -> Prepared:
    prepared = Prepared(Problem("zero_one", Source([]), Source([]), "lowest"), votes)
    prepared._encode(encode)
    return prepared
