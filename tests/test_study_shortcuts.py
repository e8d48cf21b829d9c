"""Each shortcut equals refitting, and none is taken where it would not."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier
from threadpoolctl import threadpool_limits

from bvd.study import estimate, sweep

# Continuous features leave no ties between neighbours. Large leaves and continuous weights
# leave none between splits.
RNG = np.random.default_rng(0)
X = RNG.normal(size=(240, 3))
VALUES = X[:, 0] + np.sin(3 * X[:, 1]) + RNG.normal(size=240) / 2
CLASSES = np.digitize(VALUES, [-0.6, 0.6]) * 5 + 1
WEIGHTS = RNG.uniform(0.5, 2, 240)
N_ROUNDS = 2
COUNTS = [4, 1, 9, 4]


def run(estimator, param_name, param_range, X=X, y=None, **options):
    if y is None:
        y = CLASSES if is_classifier(estimator) else VALUES
    options = {"n_rounds": N_ROUNDS, "random_state": 0, **options}
    return sweep(estimator, X, y, param_name=param_name, param_range=param_range, **options)


def check(estimator, param_name, param_range=COUNTS, **options):
    for loss in ["zero_one", "brier"] if is_classifier(estimator) else ["squared"]:
        short = run(estimator, param_name, param_range, loss=loss, **options)
        long = run(estimator, param_name, param_range, loss=loss, refit=True, **options)
        assert (short.n_fits, long.n_fits) == (N_ROUNDS, N_ROUNDS * len(param_range))
        np.testing.assert_allclose(short.predictions, long.predictions, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
@pytest.mark.parametrize("params", [{}, {"min_impurity_decrease": 0.02}, {"max_features": 1.0}])
def test_tree_depth(kind, params):
    tree = kind(min_samples_leaf=8, **params)
    check(tree, "max_depth", [3, None, 1, 2, 50], sample_weight=WEIGHTS)


@pytest.mark.parametrize(
    ("params", "data"),
    [
        ({"monotonic_cst": [1, 0, 0]}, {}),
        ({}, {"X": sparse.csr_array(X)}),
        ({}, {"X": np.where(RNG.random(X.shape) < 0.2, np.nan, X)}),
        ({}, {"y": np.column_stack([VALUES, X[:, 2]])}),
    ],
)
def test_tree_depth_with_constraints_and_other_data(params, data):
    check(DecisionTreeRegressor(min_samples_leaf=8, **params), "max_depth", **data)


@pytest.mark.parametrize("kind", [KNeighborsClassifier, KNeighborsRegressor])
@pytest.mark.parametrize(
    "params", [{}, {"weights": "distance"}, {"algorithm": "brute", "metric": "manhattan"}]
)
def test_neighbours(kind, params):
    y = CLASSES if kind is KNeighborsClassifier else np.column_stack([VALUES, X[:, 2]])
    # The test set has training rows, at distance 0.
    check(kind(**params), "n_neighbors", X=X[:200], y=y[:200], X_test=X[180:], y_test=y[180:])


@pytest.mark.parametrize(
    "options",
    [
        {"resampling": "subsample"},
        {"groups": np.arange(240) // 4},
        {"resampling": KFold(2), "test_size": 0.2},
        {"train_size": 12},  # Too few for the shared ranking, so each round searches.
        {"resampling": ShuffleSplit(2, test_size=0.5)},
    ],
)
def test_neighbours_in_every_design(options):
    check(KNeighborsRegressor(), "n_neighbors", **options)


def test_neighbours_in_samples_that_miss_classes():
    y = np.where(np.arange(240) < 12, np.arange(240) + 20, CLASSES)
    check(KNeighborsClassifier(), "n_neighbors", y=y)


def test_neighbours_by_precomputed_distances():
    check(KNeighborsRegressor(metric="precomputed"), "n_neighbors", X=pairwise_distances(X))


@pytest.mark.parametrize("n_levels", [4, 40])
def test_tied_neighbours_vary_as_much_as_when_refitted(n_levels):
    levels = np.eye(n_levels)[np.arange(240) % n_levels]
    options = {"X": levels, "n_rounds": 30, "test_size": 40}
    short, long = (
        run(KNeighborsRegressor(algorithm="brute"), "n_neighbors", [1, 3], refit=refit, **options)
        for refit in (False, True)
    )
    variances = [each.variance for each in long.decompositions]
    assert [each.variance for each in short.decompositions] == pytest.approx(variances, rel=0.25)


@pytest.mark.parametrize(
    "estimator",
    [
        ensemble.RandomForestClassifier(class_weight="balanced_subsample"),
        ensemble.RandomForestRegressor(max_samples=0.5, warm_start=True),
        ensemble.ExtraTreesClassifier(),
        ensemble.ExtraTreesRegressor(random_state=1),
        ensemble.BaggingClassifier(max_features=2),
        ensemble.BaggingRegressor(),
        ensemble.AdaBoostClassifier(),
        ensemble.AdaBoostClassifier(DecisionTreeClassifier()),  # Perfect at once, so it stops.
        ensemble.AdaBoostRegressor(),
        ensemble.GradientBoostingClassifier(subsample=0.5, max_features=1),
        ensemble.GradientBoostingRegressor(n_iter_no_change=1, learning_rate=1),
    ],
    ids=repr,
)
def test_ensemble_size(estimator):
    check(estimator, "n_estimators", X=pd.DataFrame(X, columns=["a", "b", "c"]))


@pytest.mark.parametrize(
    "estimator",
    [
        ensemble.HistGradientBoostingClassifier(max_features=0.5),
        ensemble.HistGradientBoostingRegressor(
            early_stopping=True, n_iter_no_change=1, learning_rate=1
        ),
    ],
)
def test_histogram_boosting(estimator):
    with threadpool_limits(1):  # On rows this few, its threads only wait for each other.
        check(estimator, "max_iter")


def test_boosting_on_two_classes_and_on_samples_of_one():
    check(ensemble.GradientBoostingClassifier(), "n_estimators", y=CLASSES > 1)
    check(ensemble.AdaBoostClassifier(), "n_estimators", y=CLASSES > 1)
    check(ensemble.AdaBoostClassifier(), "n_estimators", train_size=1, random_state=2)


def booster(name, **params):
    library = "xgboost" if name.startswith("XGB") else "lightgbm"
    quiet = {"verbose": -1} if library == "lightgbm" else {}
    return getattr(pytest.importorskip(library), name)(n_jobs=1, **quiet, **params)


@pytest.mark.parametrize(
    "name", ["XGBClassifier", "XGBRegressor", "LGBMClassifier", "LGBMRegressor"]
)
def test_xgboost_and_lightgbm(name):
    estimator = booster(name, subsample=0.7, colsample_bytree=0.7)
    check(estimator, "n_estimators", X=pd.DataFrame(X, columns=["a", "b", "c"]))


def test_the_last_step_of_nested_pipelines(tmp_path):
    inner = Pipeline([("skip", "passthrough"), ("knn", KNeighborsClassifier())])
    outer = Pipeline([("scale", StandardScaler()), ("inner", inner)], memory=str(tmp_path))
    check(outer, "inner__knn__n_neighbors", X=X * [1, 10, 100])


class Subclass(DecisionTreeClassifier):
    pass


TIED = X.round()
GAPS = np.where(RNG.random(X.shape) < 0.2, np.nan, TIED)


@pytest.mark.parametrize(
    ("params", "data"),
    [
        ({}, {}),
        ({"criterion": "entropy", "max_features": 1, "splitter": "random"}, {}),
        ({"max_leaf_nodes": 12, "ccp_alpha": 0.004, "min_weight_fraction_leaf": 0.02}, {}),
        ({"min_samples_leaf": 2}, {}),
        ({"min_samples_split": 4}, {}),
        ({"class_weight": "balanced"}, {}),
        ({}, {"sample_weight": WEIGHTS}),
        ({}, {"X": sparse.csc_array(TIED), "X_test": sparse.csr_array(X)}),
        ({}, {"X": GAPS}),
        ({}, {"X_test": GAPS}),
        ({}, {"X": pd.DataFrame(TIED), "X_test": pd.DataFrame(GAPS).astype("Float64")}),
    ],
)
def test_a_tree_that_weighs_copies_is_the_tree_of_the_copies(params, data):
    data = {"X": TIED, "y": CLASSES, "X_test": X, "y_test": CLASSES, "loss": "brier"} | data
    weighed, copied = (
        estimate(kind(**params), **data, n_rounds=3, random_state=0).predictions
        for kind in (DecisionTreeClassifier, Subclass)
    )
    np.testing.assert_array_equal(weighed, copied)


@pytest.mark.parametrize(
    ("estimator", "param_name"),
    [
        (DecisionTreeClassifier(max_features=1), "max_depth"),
        (DecisionTreeClassifier(splitter="random"), "max_depth"),
        (DecisionTreeClassifier(max_leaf_nodes=5), "max_depth"),
        (DecisionTreeClassifier(ccp_alpha=0.02), "max_depth"),
        (ExtraTreeClassifier(), "max_depth"),
        (Subclass(), "max_depth"),
        (ensemble.RandomForestClassifier(2), "max_depth"),
        (
            ensemble.AdaBoostRegressor(DecisionTreeRegressor(), n_estimators=2),
            "estimator__max_depth",
        ),
        (KNeighborsRegressor(weights=lambda d: d.max() - d + 1), "n_neighbors"),
        (
            make_pipeline(ensemble.RandomTreesEmbedding(), ensemble.RandomForestRegressor(2)),
            "randomtreesembedding__n_estimators",
        ),
    ],
)
def test_it_refits_where_one_fit_would_differ(estimator, param_name):
    assert run(estimator, param_name, [2, 3]).n_fits == 2 * N_ROUNDS


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("XGBRegressor", {"booster": "dart"}),
        ("XGBRegressor", {"booster": "gblinear"}),
        ("XGBRFRegressor", {}),
        ("LGBMRegressor", {"boosting_type": "dart"}),
        ("LGBMRegressor", {"boosting": "dart"}),
    ],
)
def test_it_refits_boosters_that_are_not_a_running_sum(name, params):
    assert run(booster(name, **params), "n_estimators", [2, 3]).n_fits == 2 * N_ROUNDS


def test_it_refits_with_keywords_for_fit():
    stop_at_once = {"monitor": lambda *_: True}
    curve = run(
        ensemble.GradientBoostingRegressor(), "n_estimators", [2, 3], fit_params=stop_at_once
    )
    assert curve.n_fits == 2 * N_ROUNDS
