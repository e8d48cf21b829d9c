"""One study from end to end. All that can be checked is checked before the first fit."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

import bvd
from bvd._inputs.options import check_flag, is_integer
from bvd._inputs.vocabulary import show
from bvd._inputs.weights import read_weights
from bvd._results import Decomposition
from bvd.study._checkpoint import Checkpoint
from bvd.study._data import Data, check_row_count, count_rows, read_data
from bvd.study._errors import IdenticalModelsWarning
from bvd.study._fingerprint import fingerprint
from bvd.study._fits import TRAIN_SIZE, Axis, Fit, make_fits
from bvd.study._names import check_columns, warn_if_shuffled
from bvd.study._plan import Plan, make_plan
from bvd.study._results import Study
from bvd.study._run import run_fits
from bvd.study._seeds import read_seed
from bvd.study._table import Table
from bvd.study._targets import Target, default_loss, read_target


@dataclass(frozen=True)
class Request:
    """The arguments that `estimate` and `sweep` share, unchecked."""

    estimator: Any
    X: Any
    y: Any
    X_test: Any
    y_test: Any
    loss: Any
    groups: Any
    n_rounds: Any
    resampling: Any
    train_size: Any
    test_size: Any
    sample_weight: Any
    sample_weight_test: Any
    fit_params: Any
    labels: Any
    ties: Any
    random_state: Any
    n_jobs: Any
    progress: Any
    checkpoint: Any


def conduct(request: Request, axis: Axis | None) -> tuple[Study, list[Decomposition]]:
    """The predictions have a first axis of values, even without a sweep."""
    _check_options(request)
    checkpoint = None if request.checkpoint is None else Checkpoint(request.checkpoint)
    stored_seed = checkpoint.seed if checkpoint else None
    seed = read_seed(stored_seed if request.random_state is None else request.random_state)

    data = read_data(
        request.X, request.y, request.X_test, request.sample_weight, request.fit_params
    )
    _check_names(request)
    plan = make_plan(
        data, request.groups, request.resampling, request.n_rounds, request.test_size, seed
    )
    fits = make_fits(request.estimator, axis, request.train_size, plan.design == "seed", data)
    if axis and axis.name == TRAIN_SIZE:
        plan.check_sizes({f"param_range[{i}]": size for i, size in enumerate(axis.values)})
    plan.check_sizes({TRAIN_SIZE: request.train_size})
    loss = default_loss(fits[0].learner.kind, data.y) if request.loss is None else request.loss
    target, truth = read_target(loss, request.labels, request.y, request.y_test)
    keywords = [*data.fit_params, *([] if data.sample_weight is None else ["sample_weight"])]
    for fit in fits:
        fit.learner.check(target.method, keywords)

    y_true, weights = _test_set(request, data, plan, truth)
    labels = target.classes or None

    def decompose(predictions: NDArray[Any]) -> Decomposition:
        has_gaps = np.ma.isMaskedArray(predictions) or isinstance(y_true, bvd.Observations)
        return bvd.decompose(
            y_true,
            predictions,
            loss=loss,
            model_axis=0,
            labels=labels,
            sample_weight=weights,
            ties=request.ties,
            nan_policy="omit" if has_gaps else "raise",
        )

    decompose(target.decode(target.blank(2, len(plan.tested))))  # Fails now, not after the fits.
    if checkpoint:
        checkpoint.claim(seed, _fingerprints(request, axis, data, target, plan, fits))
    table = run_fits(data, target, plan, fits, checkpoint, request.n_jobs, request.progress)
    _warn_if_identical(table, axis, plan)

    predictions = table.predictions()
    test_indices = plan.tested.astype(np.intp) if data.X_test is None else None
    n_fits = plan.n_rounds * len(fits)
    study = Study(predictions, y_true, test_indices, labels, weights, seed, n_fits)
    return study, [decompose(each) for each in predictions]


def _check_options(request: Request) -> None:
    if (request.X_test is None) != (request.y_test is None):
        raise ValueError(
            "Only one of X_test and y_test is given. Pass both, or neither to test on a part of X."
        )
    if request.sample_weight_test is not None and request.X_test is None:
        raise ValueError(
            "sample_weight_test is given without X_test. Leave it out: the test rows of X keep "
            "their sample_weight."
        )
    if request.n_jobs is not None and (not is_integer(request.n_jobs) or request.n_jobs == 0):
        raise ValueError(
            f"n_jobs is {request.n_jobs!r}. Pass a number of workers, or -1 for one per core."
        )
    if request.progress is not None:
        check_flag("progress", request.progress)


def _check_names(request: Request) -> None:
    def named(*names: str) -> dict[str, Any]:
        return {name: getattr(request, name) for name in names}

    check_columns(named("y", "y_test"))
    warn_if_shuffled("X", request.X, named("y", "groups", "sample_weight"))
    warn_if_shuffled("X_test", request.X_test, named("y_test", "sample_weight_test"))


def _test_set(
    request: Request, data: Data, plan: Plan, truth: Any
) -> tuple[Any, NDArray[np.float64] | None]:
    """The truth and the weights of the test examples."""
    if data.X_test is None:
        weights = None if data.sample_weight is None else data.sample_weight[plan.tested]
        if weights is not None and not weights.any():
            raise ValueError(
                "sample_weight is 0 for every row that was drawn for testing. Drop the rows of "
                "weight 0, or pass X_test and y_test."
            )
        return truth[plan.tested], weights
    n_rows = len(plan.tested)
    rows = truth.values if isinstance(truth, bvd.Observations) else getattr(truth, "p", truth)
    check_row_count("y_test", count_rows(rows, "y_test"), "X_test", n_rows)
    if request.sample_weight_test is None:
        return truth, None
    name = "sample_weight_test"
    return truth, read_weights(request.sample_weight_test, name, n_rows, None, "test rows").copy()


def _fingerprints(
    request: Request, axis: Axis | None, data: Data, target: Target, plan: Plan, fits: list[Fit]
) -> dict[str, str]:
    """All that decides a fit's predictions. The number of rounds does not, so it may grow."""
    estimator = request.estimator
    parts = {
        "the estimator": (
            clone(estimator) if hasattr(estimator, "get_params") else estimator,
            data.fit_params,
        ),
        "the data": (data.X, data.y, data.X_test, data.sample_weight),
        "the samples": (
            plan.design,
            request.train_size,
            plan.units.of_row,
            plan.tested,
            plan.folds,
        ),
        "the values swept": axis and (axis.name, axis.values, len(fits)),
        "the classes or the kind of prediction": (target.form, target.classes),
    }
    return {name: fingerprint(part) for name, part in parts.items()}


def _warn_if_identical(table: Table, axis: Axis | None, plan: Plan) -> None:
    values = axis.values if axis else [None]
    constant = [value for position, value in enumerate(values) if table.is_constant(position)]
    # At one end of a curve, agreement is natural. A sample of all the rows is a mistake.
    is_suspect = len(constant) == len(values) or (axis and axis.name == TRAIN_SIZE and constant)
    if not is_suspect:
        return
    where = f" with {axis.name} in {show(constant)}" if axis else ""
    cause = "The samples may all hold the same rows, the learner ignore them, or the task be easy."
    if plan.design == "seed":
        cause = "The seed makes no difference to this learner: try resampling='bootstrap'."
    warnings.warn(
        f"All the models{where} made identical predictions, so the variance is 0. {cause}",
        IdenticalModelsWarning,
        stacklevel=4,
    )
