"""The decomposition of models that arrive one at a time."""

import math
from copy import copy
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np

from bvd._accumulate.ballots import Ballots
from bvd._accumulate.logs import Logs
from bvd._accumulate.moments import Moments, MomentsWithGaps
from bvd._accumulate.setting import Setting
from bvd._accumulate.values import Values
from bvd._choices import LABEL_LOSSES, VALUE_LOSSES, Ties
from bvd._inputs.cells import Cells
from bvd._inputs.classes import read_classes, takes_classes_from_cells
from bvd._inputs.containers import unwrap_block
from bvd._inputs.costs import CostMatrix, costs_over
from bvd._inputs.diagnosis import nothing_left
from bvd._inputs.indexes import check_lines_up
from bvd._inputs.options import LossOption, NanPolicy, check_options, check_threads
from bvd._inputs.snapshots import copy_truth, hold_the_same
from bvd._inputs.vocabulary import show
from bvd._inputs.weights import read_sample_weight
from bvd._results import Decomposition
from bvd._solve import Prepared
from bvd._threads import thread_limit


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
        The most threads to use. Only large models use more than one.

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
        with thread_limit(n_threads := check_threads(n_threads)):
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
        self._setting = Setting(y_true, truth, kind, options, sample_weight, n_threads, index)
        self._state: Any = None  # What the loss needs of the models, from the first on.
        self._n_models, self._weight = 0, 0.0

    @property
    def n_models(self) -> int:
        """How many models have been added or merged in, without those of weight 0.

        Examples
        --------
        >>> import bvd
        >>> models = bvd.Accumulator([0, 1])
        >>> models.add([0, 0])
        >>> models.add([1, 1], weight=0)
        >>> models.n_models
        1
        """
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
        >>> models.add(["cat", "dog"], weight=4)
        >>> models.add(["dog", "cat"])
        >>> models.result().loss
        0.2
        """
        if not isinstance(weight, (float, Real)) or not 0 <= float(weight) < math.inf:
            raise ValueError(f"weight is {show(weight)}. Pass one finite number, of 0 or more.")
        if self._setting.n_threads is None:  # Setting a limit takes as long as a small model.
            self._add(predictions, float(weight), is_whole=True)
        else:
            with thread_limit(self._setting.n_threads):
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
        if other is self or self._state is None:
            other = copy(other)
        theirs, weight = other._setting, self._plus(other._weight)
        setting = self._setting.lined_up("other", theirs.width, theirs.columns, theirs.index)
        if self._state is None:
            setting = replace(theirs, index=setting.index, n_threads=setting.n_threads)
            self._state = other._state
        else:
            self._state.merge(setting, other._state)
        self._setting, self._weight = setting, weight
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
        result = self._summarise()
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

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """Copies what will be written to or read in C. It may be shared, read-only or unaligned."""
        vars(self).update(fields)
        self._setting = _with_own_arrays(self._setting)
        self._state = self._state and _with_own_arrays(self._state)

    def _add(self, predictions: Any, weight: float, is_whole: bool) -> None:
        """Without `is_whole`, the examples are only a block of the test set."""
        setting, state = self._setting, self._state
        if state and _is_plain(predictions, setting):
            cells, width = Cells("predictions", predictions), setting.width
        else:
            needs = "one model's value, or row of classes or outputs, for each example"
            cells = unwrap_block(predictions, "predictions", needs)
            check_lines_up(cells, setting.n_examples, None, "examples")
            width = cells.values.shape[1] if cells.values.ndim == 2 else 0
            setting = setting.lined_up(cells.name, width, cells.columns, cells.index)
        # As in `decompose`, a dropped model's labels still count as present for a function.
        if not weight and not _has_open_classes(setting, width):
            return
        total = self._plus(weight)
        if state is None:
            setting, state, prepared = _start(setting, cells)
            if is_whole:
                prepared.warn_if_reversed()
        state.add(setting, cells, weight)
        self._setting, self._state, self._weight = setting, state, total
        self._n_models += weight > 0

    def _summarise(self) -> Decomposition:
        result = self._state.summarise(self._setting)
        return replace(result, n_models=self._n_models)  # type: ignore[no-any-return]

    def _plus(self, weight: float) -> float:
        if math.isinf(total := self._weight + weight):
            raise ValueError("The models' weights are so large that their sum overflows.")
        return total

    def _difference(self, other: "Accumulator") -> str | None:
        """The name of an argument in which the two differ."""
        ours, theirs = self._setting, other._setting
        labels = [getattr(each.y_true, "labels", None) for each in (ours, theirs)]
        weights: Any = [each.sample_weight for each in (ours, theirs)]
        same = {
            "y_true": type(ours.y_true) is type(theirs.y_true)
            and labels[0] == labels[1]
            and hold_the_same(ours.truth, theirs.truth),
            "sample_weight": np.array_equal(*weights),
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
        known = [each._state.coding.vocabulary for each in (self, other) if each._state]
        labels = list(dict.fromkeys(label for each in known for label in each.ordered("unused")))
        return np.array_equal(costs_over(a, labels), costs_over(b, labels))


def _with_own_arrays(holder: Any) -> Any:
    twin = copy(holder)
    vars(twin).update(
        {k: v.copy() for k, v in vars(twin).items() if isinstance(v, np.ndarray | list)}
    )
    return twin


def _is_plain(predictions: Any, setting: Setting) -> bool:
    """Whether there is nothing to unwrap or line up, which would cost more than a small model."""
    is_array = type(predictions) is np.ndarray
    return is_array and predictions.shape == setting.shape and predictions.dtype.kind in "biuf"


def _has_open_classes(setting: Setting, width: int) -> bool:
    """Whether the loss is a function, whose classes are the labels that happen to be present."""
    loss, labels = setting.options["loss"], setting.options["labels"]
    has_scores = bool(width) or setting.options["threshold"] is not None
    is_function = callable(loss) and not has_scores
    return is_function and takes_classes_from_cells(loss, setting.y_true, labels, has_scores)


def _start(setting: Setting, cells: Cells) -> tuple[Setting, Any, Prepared]:
    """The first model goes through every check of `decompose`, and settles the classes."""
    prepared = setting.prepare([cells])
    setting.solve(prepared)
    problem, width = prepared.problem, prepared.problem.predictions.width
    setting = replace(
        setting,
        form=problem.predictions.form,
        shape=cells.values.shape,
        width=width,
        positive=problem.positive,
        classes=None if _has_open_classes(setting, width) else prepared._classes,
    )
    states = dict.fromkeys(LABEL_LOSSES, Ballots) | {"absolute": Values, "log": Logs}
    state = states.get(setting.loss, MomentsWithGaps if setting.omit else Moments)
    return setting, state(setting), prepared
