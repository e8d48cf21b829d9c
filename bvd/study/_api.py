"""The two public functions."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from os import PathLike
from typing import Any

import numpy as np

from bvd._choices import Ties
from bvd._inputs.options import LossOption, check_flag
from bvd.study._conduct import Request, conduct
from bvd.study._fits import Axis, read_values
from bvd.study._results import Estimate, Sweep

Seed = int | np.random.RandomState | np.random.Generator | None


def estimate(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    X_test: Any = None,
    y_test: Any = None,
    loss: LossOption | None = None,
    groups: Any = None,
    n_rounds: int = 100,
    resampling: Any = "bootstrap",
    train_size: float | None = None,
    test_size: float | None = None,
    sample_weight: Any = None,
    sample_weight_test: Any = None,
    fit_params: Mapping[str, Any] | None = None,
    labels: Any = None,
    ties: Ties = "average",
    random_state: Seed = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    checkpoint: str | PathLike[str] | None = None,
) -> Estimate:
    """Fit a learner on many samples of the data, and decompose its loss on a test set.

    The defaults are the paper's: a random third of the rows for testing, and 100 bootstrap
    samples of the rest.

    Parameters
    ----------
    estimator : estimator or callable
        A scikit-learn estimator or pipeline, which is cloned for every fit. Or a function
        ``f(X_train, y_train, X_test)`` that returns its predictions for `X_test`: values,
        labels, or a column per class in sorted order. If the function has a parameter
        ``random_state``, it gets each round's seed.
    X : array-like, data frame, sparse matrix or list, with a row per example
        The learner gets copies of its rows, in the same kind of container.
    y : array-like of shape (n_rows,)
        Labels or values. Several real outputs have shape (n_rows, n_outputs).
    X_test, y_test : optional
        A test set, in which case all of `X` is for training. `y_test` may be `Observations`,
        whose gaps are skipped, or `ClassProbabilities`.
    loss : str, CostMatrix or callable, optional
        As in `decompose`. By default zero-one for a classifier and squared for a regressor.
        For a function, squared if `y` has fractions, and zero-one if it holds no floats.
    groups : array-like of shape (n_rows,), optional
        Each row's subject, site or other cluster. The split and the samples then take whole
        groups, and `train_size` and `test_size` count groups.
    n_rounds : int
        The number of samples. A splitter gives its own number.
    resampling : {"bootstrap", "subsample", "seed"} or splitter
        Draw with replacement; draw without it; or keep the data and override every seed of
        the learner. With a scikit-learn splitter, each model trains on a training fold. It
        predicts the test fold, unless `X_test` or `test_size` gives a test set.
    train_size : float or int, optional
        Each sample's share of the training rows, or its number of rows. By default all, or
        half for "subsample".
    test_size : float or int, optional
        The share or number of rows to hold out. By default a third.
    sample_weight : array-like of shape (n_rows,), optional
        Goes with its rows: to ``fit`` (of a pipeline's last step), and into the test means.
    sample_weight_test : array-like, optional
        The weight of each row of `X_test`.
    fit_params : dict, optional
        Keywords for ``fit``, or for the function. Values with an entry per row of `X` are
        resampled with it.
    labels : sequence, optional
        All the classes, in order. By default the sorted classes of `y` and `y_test`.
    ties : {"average", "lowest"}
        As in `decompose`. "lowest" is the rule of mlxtend and bvd.c.
    random_state : int or NumPy generator, optional
        Fixes the split, the samples, and every seed that the learner leaves unset.
    n_jobs : int, optional
        The fits to run at once, as in joblib: -1 for one per core.
    progress : bool, optional
        Whether to show a progress bar. By default, on a terminal and in a notebook.
    checkpoint : path, optional
        A folder that keeps every finished fit. The same call resumes from it.

    Returns
    -------
    Estimate

    Raises
    ------
    FitError
        If the learner fails, or returns something other than predictions.

    Warns
    -----
    IdenticalModelsWarning
        If all the models make the same predictions.

    Examples
    --------
    >>> import bvd
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> study = bvd.study.estimate(DecisionTreeClassifier(), X, y, n_rounds=20, random_state=0)
    >>> study.predictions.shape
    (20, 60)
    >>> study.decomposition.loss_name, study.decomposition.n_models
    ('zero_one', 20)
    """
    study, (decomposition,) = conduct(Request(**locals()), None)
    study = replace(study, predictions=study.predictions[0])
    return Estimate(**vars(study), decomposition=decomposition)


def sweep(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    param_name: str,
    param_range: Iterable[Any],
    refit: bool = False,
    all_at_once: bool = False,
    X_test: Any = None,
    y_test: Any = None,
    loss: LossOption | None = None,
    groups: Any = None,
    n_rounds: int = 100,
    resampling: Any = "bootstrap",
    train_size: float | None = None,
    test_size: float | None = None,
    sample_weight: Any = None,
    sample_weight_test: Any = None,
    fit_params: Mapping[str, Any] | None = None,
    labels: Any = None,
    ties: Ties = "average",
    random_state: Seed = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    checkpoint: str | PathLike[str] | None = None,
) -> Sweep:
    """Decompose a learner's loss at each value of a parameter, on the same samples and seeds.

    Where one fit answers for every value, each round fits once: for boosting rounds, the size
    of a forest, the k of k-nearest neighbours and the depth of a tree, also as the last step
    of a pipeline. The other arguments are those of `estimate`.

    Parameters
    ----------
    param_name : str
        A key of the estimator's ``get_params()``, a keyword of the function, or
        ``"train_size"``, for which each smaller sample is a part of the larger ones.
    param_range : iterable
        The values, in any order.
    refit : bool
        Whether to fit for every value even where there is a shortcut. The two can differ only
        where the learner has a tie to break, between splits or between neighbours.
    all_at_once : bool
        For a function that can answer for many values from one fit. It then gets the list of
        values as its keyword, and returns or yields the predictions for each in turn.

    Returns
    -------
    Sweep

    Examples
    --------
    >>> import bvd
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> curve = bvd.study.sweep(DecisionTreeClassifier(), X, y, param_name="max_depth",
    ...                         param_range=[1, 2, None], n_rounds=20, random_state=0)
    >>> stump, _, full = curve.decompositions
    >>> stump.loss > full.loss, curve.n_fits
    (True, 20)
    """
    arguments = dict(locals())
    request = Request(**{field.name: arguments[field.name] for field in fields(Request)})
    values = read_values(param_name, param_range)
    flags = check_flag("refit", refit), check_flag("all_at_once", all_at_once)
    study, decompositions = conduct(request, Axis(param_name, values, *flags))
    return Sweep(
        **vars(study), param_name=param_name, param_range=values, decompositions=decompositions
    )
