"""The public functions, on the compiled core."""

from typing import Any, Literal

import numpy as np

from bvd import _core, _engine
from bvd._inputs.labels import Encoded, encode, encode_each_label, order_for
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
    """Split the models' mean loss into bias and net variance.

    Parameters
    ----------
    y_true : array-like of shape (n_examples,) or (n_examples, 1)
        The true labels: whole numbers, text, or any other hashable values.
    predictions : array-like, data frame, or list or dict of arrays
        Every model's label for every example. An array or a list of lists may be either way
        round. A data frame or a dict has a column per model, and a list of arrays an array
        per model.
    loss : "zero_one"
    model_axis : {0, 1}, optional
        0 for a row per model, 1 for a column per model. A square array or list of lists
        needs it.
    labels : sequence, optional
        All the classes, from lowest to highest. Any other label is then an error. By
        default the order is numeric, or by code point.
    ties : {"average", "lowest"}
        Where several classes share the most votes, either average the terms over them, so
        that the classes' names do not matter, or take the lowest, as bvd.c and mlxtend do.
    n_threads : int, optional
        The most threads to use; by default, all available cores. It never changes a result.

    Returns
    -------
    Decomposition

    Examples
    --------
    >>> import bvd
    >>> result = bvd.decompose(["cat", "dog"], [["cat", "cat", "dog"], ["cat", "cat", "dog"]])
    >>> result.loss, result.bias, result.net_variance, round(result.variance, 3)
    (0.5, 0.5, 0.0, 0.333)
    """
    n_threads = check_options(loss, ties, n_threads)
    votes = arrange(y_true, predictions, model_axis)
    summary, _ = _count(votes, labels, ties, n_threads)
    return to_decomposition(summary, votes.n_models, ties)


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
    n_threads = check_options(loss, ties, n_threads)
    votes = arrange(y_true, predictions, model_axis)
    n = votes.n_examples
    arrays: dict[str, Any] = {
        name: np.empty(n) for name in ("loss", "bias", "variance", "net_variance", "c2")
    }
    main, tied = np.empty(n, np.int64), np.empty(n, np.bool_)
    out = _core.Examples(**arrays, main_prediction=main, tied=tied)
    summary, encoded = _count(votes, labels, ties, n_threads, out)
    return ExampleDecomposition(
        **arrays,
        tied=tied,
        main_prediction=encoded.predicted_labels(main),
        optimal_prediction=encoded.true_labels(),
        _summary=to_decomposition(summary, votes.n_models, ties),
        _index=votes.index,
    )


def biasvar(classes: Any, preds: Any) -> BiasVar:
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
    summary, _ = _count(arrange_for_biasvar(classes, preds), None, "lowest", None)
    return to_biasvar(summary)


def biasvarx(classx: Any, predsx: Any) -> BiasVarX:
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
    summary, _ = _count(arrange_one_example(classx, predsx), None, "lowest", None)
    return BiasVarX(summary["loss"], summary["bias"], summary["variance"])


def _count(
    votes: Votes,
    labels: Any,
    ties: Ties,
    n_threads: int | None,
    out: _core.Examples | None = None,
) -> tuple[dict[str, Any], Encoded]:
    order = order_for(ties, per_example=out is not None)
    encoded = encode(votes, labels, order)
    try:
        return _engine.count(encoded.truth, encoded.predictions, ties, n_threads, out), encoded
    except _core.UnreadableLabel:
        pass
    # The core checks numbers as it reads them. The slow way either finds the bad one and
    # says why, or copes with a label that was only too large.
    encoded = encode_each_label(votes, labels, order)
    return _engine.count(encoded.truth, encoded.predictions, ties, n_threads, out), encoded
