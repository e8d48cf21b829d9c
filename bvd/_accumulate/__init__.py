"""The decomposition of models that arrive one at a time."""

import math
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np

from bvd import _engine
from bvd._accumulate.ballots import Ballots
from bvd._accumulate.moments import Moments
from bvd._accumulate.setting import Setting
from bvd._accumulate.values import Values
from bvd._choices import LABEL_LOSSES, VALUE_LOSSES, Ties
from bvd._decompose import LossOption, NanPolicy
from bvd._inputs.cells import Cells
from bvd._inputs.classes import read_classes, takes_classes_from_cells
from bvd._inputs.containers import unwrap_block
from bvd._inputs.costs import CostMatrix, costs_over
from bvd._inputs.diagnosis import nothing_left
from bvd._inputs.indexes import check_lines_up
from bvd._inputs.options import check_options, check_threads
from bvd._inputs.snapshots import copy_truth, hold_the_same
from bvd._inputs.vocabulary import show
from bvd._inputs.weights import read_sample_weight
from bvd._results import Decomposition
from bvd._solve import Prepared


class Accumulator:
    """Decompose models as they come, without keeping their predictions.

    Under squared, log and Brier loss it keeps a few numbers for each example and output or
    class. Over labels it keeps each class's votes, or the predictions while those take less
    memory. Only absolute loss keeps every prediction. It can be pickled, if its loss can.

    Parameters
    ----------
    y_true, loss, labels, sample_weight, ties, nan_policy, from_logits, pos_label, threshold
        As for `decompose`. The truth and the weights are copied.
    n_threads : int, optional
        The most threads that `result` may use.

    Examples
    --------
    >>> import bvd
    >>> models = bvd.Accumulator([1.0, 2.0], loss="squared")
    >>> models.add([1.0, 3.0])
    >>> models.add([2.0, 4.0])
    >>> result = models.result()
    >>> result.loss, result.bias, result.variance
    (1.5, 1.25, 0.25)
    """

    def __init__(
        self,
        y_true: Any,
        *,
        loss: LossOption = "zero_one",
        labels: Any = None,
        sample_weight: Any = None,
        ties: Ties = "average",
        nan_policy: NanPolicy = "raise",
        from_logits: bool = False,
        pos_label: Any = None,
        threshold: float | None = None,
        n_threads: int | None = None,
    ) -> None:
        kind = check_options(loss, ties, nan_policy, from_logits)
        y_true, truth = copy_truth(y_true, nan_policy == "omit", kind in VALUE_LOSSES)
        if not len(truth.values):
            raise ValueError("y_true has no examples. Pass at least one.")
        options = {
            "loss": loss,
            "labels": None if labels is None else read_classes(labels),
            "ties": ties,
            "nan_policy": nan_policy,
            "from_logits": from_logits,
            "pos_label": pos_label,
            "threshold": threshold,
        }
        index = truth.index
        if sample_weight is not None:
            sample_weight = read_sample_weight(sample_weight, len(truth.values), index).copy()
        self._setting = Setting(y_true, truth, kind, options, index)
        self._sample_weight = sample_weight
        self._n_threads = check_threads(n_threads)
        self._state: Any = None  # Ballots, Moments or Values, from the first model on.
        self._n_models, self._weight = 0, 0.0

    @property
    def n_models(self) -> int:
        """How many models have been added or merged in, without those of weight 0."""
        return self._n_models

    def add(self, predictions: Any, weight: float = 1.0) -> None:
        """Add one model. If this raises an error, nothing has changed.

        Parameters
        ----------
        predictions : array-like of shape (n_examples,), or with an axis of classes or outputs
            The accumulator keeps no reference to it, so a buffer may be used again.
        weight : float
            The model's entry in what `decompose` calls `model_weight`.

        Examples
        --------
        >>> import bvd
        >>> models = bvd.Accumulator(["cat", "dog"])
        >>> models.add(["cat", "dog"], weight=3)
        >>> models.add(["dog", "cat"])
        >>> models.result().loss
        0.25
        """
        if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
            raise ValueError(f"weight is {show(weight)}. Pass one finite number, of 0 or more.")
        self._add(predictions, float(weight), is_whole=True)

    def merge(self, other: "Accumulator") -> Self:
        """Take in the models of another accumulator, which stays as it is.

        Parameters
        ----------
        other : Accumulator
            With the same truth, weights and options.

        Returns
        -------
        Accumulator
            This one, so that ``functools.reduce(bvd.Accumulator.merge, many)`` works.

        Examples
        --------
        >>> import bvd
        >>> first, second = bvd.Accumulator([0, 1]), bvd.Accumulator([0, 1])
        >>> first.add([0, 1])
        >>> second.add([0, 0])
        >>> first.merge(second).result().loss
        0.25
        """
        if not isinstance(other, Accumulator):
            raise TypeError(
                f"other is of type {type(other).__name__}. Pass an Accumulator. To add a model's "
                "predictions call add, and to join results for other examples call bvd.combine."
            )
        if difference := self._difference(other):
            raise ValueError(
                f"The two accumulators differ in {difference}. Create both with the same "
                "arguments. To join results for different examples, call bvd.combine."
            )
        if other._state is None:
            return self
        theirs, weight = other._setting, self._plus(other._weight)
        setting = self._setting.lined_up("other", theirs.width, theirs.columns, theirs.index)
        if self._state is None:
            setting, state = replace(theirs, index=setting.index), other._state.compacted(theirs)
        else:
            state = self._state.merged(setting, other._state)
        self._setting, self._state, self._weight = setting, state, weight
        self._n_models += other._n_models
        return self

    def result(self) -> Decomposition:
        """What `decompose` gives for the models so far, up to rounding. More may follow.

        Examples
        --------
        >>> import bvd
        >>> models = bvd.Accumulator([0, 1])
        >>> models.add([0, 0])
        >>> models.result().bias
        0.5
        """
        if not self._n_models:
            raise ValueError(
                "The accumulator has no models yet, or only some of weight 0. Call add first."
            )
        result = self._summarise(self._sample_weight)
        if not result.total_weight:
            raise nothing_left(result.n_examples, "predictions")
        return result

    def __repr__(self) -> str:
        return (
            f"<Accumulator: loss={self._setting.loss!r}, n_models={self._n_models}, "
            f"n_examples={self._setting.n_examples}>"
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_state": self._state and self._state.compacted(self._setting)}

    def _add(self, predictions: Any, weight: float, is_whole: bool) -> None:
        """Without `is_whole`, the examples are only a block of the test set."""
        needs = "one model's value, or row of classes or outputs, for each example"
        cells = unwrap_block(predictions, "predictions", needs)
        check_lines_up(cells, self._setting.n_examples, None, "examples")
        width = cells.values.shape[1] if cells.values.ndim == 2 else 0
        setting = self._setting.lined_up(cells.name, width, cells.columns, cells.index)
        # As in `decompose`, a dropped model's labels still count as present for a function.
        if not weight and not _has_open_classes(setting, width):
            return
        total, state = self._plus(weight), self._state
        if state is None:
            setting, state, prepared = _start(setting, cells)
            if is_whole:
                prepared.problem.sample_weight = self._sample_weight
                prepared.warn_if_reversed()
        state = state.with_model(setting, cells, weight)
        self._setting, self._state, self._weight = setting, state, total
        self._n_models += weight > 0

    def _summarise(self, sample_weight: Any) -> Decomposition:
        result = self._state.summarise(self._setting, sample_weight, self._n_threads)
        return replace(result, n_models=self._n_models)  # type: ignore[no-any-return]

    def _plus(self, weight: float) -> float:
        if math.isinf(total := self._weight + weight):
            raise ValueError("The models' weights are so large that their sum overflows.")
        return total

    def _difference(self, other: "Accumulator") -> str | None:
        """The name of an argument in which the two differ."""
        ours, theirs = self._setting, other._setting
        labels = [getattr(each.y_true, "labels", None) for each in (ours, theirs)]
        same = {
            "y_true": type(ours.y_true) is type(theirs.y_true)
            and labels[0] == labels[1]
            and hold_the_same(ours.truth, theirs.truth),
            "sample_weight": np.array_equal(self._sample_weight, other._sample_weight),
        }
        same |= {name: value == theirs.options[name] for name, value in ours.options.items()}
        same["loss"] = same["loss"] or self._has_the_costs_of(other)
        return next((name for name, is_same in same.items() if not is_same), None)

    def _has_the_costs_of(self, other: "Accumulator") -> bool:
        """Pickling makes a new object of a matrix, and of some functions."""
        a, b = (each._setting.options["loss"] for each in (self, other))
        if isinstance(a, CostMatrix) and isinstance(b, CostMatrix):
            return a.labels == b.labels and np.array_equal(a.costs, b.costs)
        if not (callable(a) and callable(b)):
            return False
        known = [each._state.vocabulary.ordered("unused") for each in (self, other) if each._state]
        labels = list(dict.fromkeys(label for each in known for label in each))
        return np.array_equal(costs_over(a, labels), costs_over(b, labels))


def _has_open_classes(setting: Setting, width: int) -> bool:
    """Whether the loss is a function, whose classes are the labels that happen to be present."""
    loss, labels = setting.options["loss"], setting.options["labels"]
    has_scores = bool(width) or setting.options["threshold"] is not None
    is_function = callable(loss) and not has_scores
    return is_function and takes_classes_from_cells(loss, setting.y_true, labels, has_scores)


def _start(setting: Setting, cells: Cells) -> tuple[Setting, Any, Prepared]:
    """The first model goes through every check of `decompose`, and settles the classes."""
    prepared = setting.prepare([cells])
    prepared.solve_piece(_engine.measure, 1)
    source = prepared.problem.predictions
    classes = None if _has_open_classes(setting, source.width) else prepared._classes
    setting = replace(setting, form=source.form, width=source.width, classes=classes)
    if setting.loss in LABEL_LOSSES:
        return setting, Ballots.start(setting), prepared
    return setting, Values() if setting.loss == "absolute" else Moments(), prepared
