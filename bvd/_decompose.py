"""The public functions, written once for the compiled core and for the reference."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from bvd._choices import Ties
from bvd._inputs.containers import is_lazy
from bvd._inputs.options import LossOption, NanPolicy, check_flag
from bvd._inputs.shapes import arrange_for_biasvar, arrange_one_example
from bvd._results import (
    BiasVar,
    BiasVarX,
    Decomposition,
    ExampleDecomposition,
    KohaviWolpert,
    to_biasvar,
)
from bvd._solve import Measure, prepare_for_biasvar, prepare_within


class _Solvable(Protocol):
    def summarise(self, measure: Measure, n_threads: Any) -> Decomposition: ...
    def describe(self, measure: Measure, n_threads: Any) -> ExampleDecomposition: ...


def _choose_prepare(predictions: Any, n_threads: Any) -> Callable[..., _Solvable]:
    if type(predictions) is np.ndarray or not is_lazy(predictions):
        return prepare_within(n_threads)
    from bvd._dask import Blocks

    return Blocks


@dataclass(frozen=True)
class Functions:
    """`bvd` and `bvd.reference` each export the methods of one instance, as `random` does."""

    measure: Measure

    def decompose(
        self,
        y_true: Any,
        predictions: Any,
        *,
        loss: LossOption = "zero_one",
        model_axis: int | None = None,
        labels: Any = None,
        sample_weight: Any = None,
        model_weight: Any = None,
        ties: Ties = "average",
        nan_policy: NanPolicy = "raise",
        from_logits: bool = False,
        pos_label: Any = None,
        threshold: float | None = None,
        n_threads: int | None = None,
    ) -> Decomposition:
        """Split the models' mean loss: ``loss = noise_effect + bias + net_variance``.

        Parameters
        ----------
        y_true : array-like of shape (n_examples,), Observations or ClassProbabilities
            The true labels (whole numbers, text, or any other hashable values) or real values.
            Several outputs have shape (n_examples, n_outputs).
        predictions : array-like, data frame, or list or dict of arrays
            Every model's prediction for every example. An array or a list of lists may be
            either way round. A data frame or a dict has a column per model, and a list of
            arrays an array per model. An axis of classes or outputs comes last. A Dask array is
            read block by block, and `y_true` and the weights may then be on Dask too.
        loss : {"zero_one", "squared", "absolute", "log", "brier"}, CostMatrix or callable
            Zero-one loss and costs take labels, or the argmax of a class axis, or one
            probability per cell with a `threshold`. Squared and absolute loss take real
            values, and average over outputs. Log and Brier loss take a class axis, or one
            probability per cell. A function ``loss(true, predicted)`` is called once for each
            pair of `labels`, or else of the labels present, for at most 1,000 classes.
        model_axis : {0, 1}, optional
            0 for a row per model, 1 for a column per model. A square array or list of lists
            needs it.
        labels : sequence, optional
            All the classes, from lowest to highest. Any other label is then an error. By
            default the order is numeric, or by code point. A class axis follows `labels`; else
            the sorted true labels, if there are as many; else 0, 1, 2...
        sample_weight : array-like of shape (n_examples,), optional
            Each example's weight in the means.
        model_weight : array-like of shape (n_models,), optional
            Each model's weight in the vote and in the means. Models of weight 0 are dropped.
        ties : {"average", "lowest"}
            Where several classes tie for the main or the optimal prediction, either average
            the terms over them, so that the classes' names do not matter, or take the lowest,
            as bvd.c and mlxtend do. Only losses over labels have ties.
        nan_policy : {"raise", "omit"}
            With "omit", NaN, None, nulls and masked cells among the predictions or the
            `Observations` are skipped. An example with none left is dropped and counted.
        from_logits : bool
            Whether the predictions are logits, in place of probabilities.
        pos_label : label, optional
            With one probability per cell, the class that it is for. By default the greater of
            the two, which is the last of `labels` if they are given.
        threshold : float, optional
            For zero-one loss and costs on one probability per cell: a cell votes for
            `pos_label` from this probability up. It is a probability with `from_logits` too.
        n_threads : int, optional
            The most threads to use; by default, all available cores. It never changes a result.
            With a Dask array it is for each block, and by default 1.

        Returns
        -------
        Decomposition

        Examples
        --------
        >>> import bvd
        >>> result = bvd.decompose(["cat", "dog"], [["cat", "cat", "dog"], ["cat", "cat", "dog"]])
        >>> result.loss, result.bias, result.net_variance, round(result.variance, 3)
        (0.5, 0.5, 0.0, 0.333)
        >>> result = bvd.decompose([1.0, 2.0], {"a": [1.0, 3.0], "b": [2.0, 4.0]}, loss="squared")
        >>> result.loss, result.bias, result.variance
        (1.5, 1.25, 0.25)
        """
        return _choose_prepare(predictions, n_threads)(
            y_true,
            predictions,
            loss=loss,
            model_axis=model_axis,
            labels=labels,
            sample_weight=sample_weight,
            model_weight=model_weight,
            ties=ties,
            nan_policy=nan_policy,
            from_logits=from_logits,
            pos_label=pos_label,
            threshold=threshold,
        ).summarise(self.measure, n_threads)

    def decompose_examples(
        self,
        y_true: Any,
        predictions: Any,
        *,
        loss: LossOption = "zero_one",
        model_axis: int | None = None,
        labels: Any = None,
        sample_weight: Any = None,
        model_weight: Any = None,
        ties: Ties = "average",
        nan_policy: NanPolicy = "raise",
        from_logits: bool = False,
        pos_label: Any = None,
        threshold: float | None = None,
        n_threads: int | None = None,
    ) -> ExampleDecomposition:
        """Decompose each example's loss. The arguments are those of `decompose`.

        Returns
        -------
        ExampleDecomposition

        Examples
        --------
        >>> import bvd
        >>> examples = bvd.decompose_examples([0, 0], [[0, 0, 0, 1], [0, 1, 1, 2]])
        >>> examples.main_prediction, examples.bias, examples.net_variance
        (array([0, 1]), array([0., 1.]), array([ 0.25, -0.25]))
        """
        return _choose_prepare(predictions, n_threads)(
            y_true,
            predictions,
            loss=loss,
            model_axis=model_axis,
            labels=labels,
            sample_weight=sample_weight,
            model_weight=model_weight,
            ties=ties,
            nan_policy=nan_policy,
            from_logits=from_logits,
            pos_label=pos_label,
            threshold=threshold,
            per_example=True,
        ).describe(self.measure, n_threads)

    def kohavi_wolpert(
        self,
        y_true: Any,
        predictions: Any,
        *,
        unbiased: bool = False,
        model_axis: int | None = None,
        labels: Any = None,
        sample_weight: Any = None,
        model_weight: Any = None,
        nan_policy: NanPolicy = "raise",
        from_logits: bool = False,
        pos_label: Any = None,
        threshold: float | None = None,
        n_threads: int | None = None,
    ) -> KohaviWolpert:
        """Kohavi and Wolpert's decomposition of zero-one loss, which Weka and OpenML report.

        The other arguments are those of `decompose`.

        Parameters
        ----------
        unbiased : bool
            Whether to correct for the finite number of models, as Weka's ``BVDecompose``
            does. Only the bias changes: it falls, perhaps below 0, and the terms no longer add
            up to the loss. It needs at least two models, of equal weight.

        Returns
        -------
        KohaviWolpert

        Examples
        --------
        >>> import bvd
        >>> bvd.kohavi_wolpert([0], [[0, 0, 0, 1]])
        KohaviWolpert(loss=0.25, noise=0.0, bias=0.0625, variance=0.1875)
        """
        unbiased = check_flag("unbiased", unbiased)
        if unbiased and model_weight is not None:
            raise ValueError(
                "unbiased=True is a correction for models of equal weight, so it cannot go with "
                "model_weight. Leave one of the two out."
            )
        prepared = prepare_within(n_threads)(
            y_true,
            predictions,
            model_axis=model_axis,
            labels=labels,
            sample_weight=sample_weight,
            model_weight=model_weight,
            nan_policy=nan_policy,
            from_logits=from_logits,
            pos_label=pos_label,
            threshold=threshold,
        )
        if unbiased and prepared.n_models < 2:
            raise ValueError(
                "unbiased=True divides by one less than the number of models, and predictions "
                "has one. Pass more models, or leave unbiased out."
            )
        prepared.problem.loss, prepared.problem.unbiased = "kohavi_wolpert", unbiased
        means = prepared.solve(self.measure, n_threads).means
        return KohaviWolpert(means["loss"], means["noise"], means["bias"], means["variance"])

    def biasvar(self, classes: Any, preds: Any) -> BiasVar:
        """The six means of bvd.c's ``biasvar``, with its tie rule and none of its limits.

        Parameters
        ----------
        classes : array-like of shape (n_examples,)
            The true labels.
        preds : array-like of shape (n_examples, n_models)
            Always a row per example.

        Examples
        --------
        >>> import bvd
        >>> bvd.biasvar([0, 0], [[0, 0, 0, 1], [0, 1, 1, 2]])
        BiasVar(loss=0.5, bias=0.5, var=0.0, varp=0.125, varn=0.25, varc=0.125)
        """
        prepared = prepare_for_biasvar(arrange_for_biasvar(classes, preds))
        return to_biasvar(prepared.solve(self.measure, None).means)

    def biasvarx(self, classx: Any, predsx: Any) -> BiasVarX:
        """One example's loss, bias and variance, as bvd.c's ``biasvarx`` gives them.

        Parameters
        ----------
        classx : label
            The true label.
        predsx : array-like of shape (n_models,)
            Each model's label.

        Examples
        --------
        >>> import bvd
        >>> bvd.biasvarx(0, [0, 1, 1, 2])
        BiasVarX(loss=0.75, bias=1.0, var=0.5)
        """
        prepared = prepare_for_biasvar(arrange_one_example(classx, predsx))
        means = prepared.solve(self.measure, None).means
        return BiasVarX(means["loss"], means["bias"], means["variance"])
