"""The protocol: designs, groups, containers, losses and seeds."""

import pickle
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn import model_selection as selection
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_iris
from sklearn.ensemble import RandomForestClassifier, StackingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge, SGDRegressor
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import bvd
from bvd.study import estimate, sweep

IRIS = load_iris(return_X_y=True)
DIABETES = load_diabetes(return_X_y=True)
ROWS = np.arange(60)
GROUPS = np.random.default_rng(0).permutation(np.repeat(np.arange(12), [3, 7] * 6))
QUICK = {"n_rounds": 5, "random_state": 0}


def spy(run=estimate, **options):
    """Runs a study of rows that hold their own numbers, and returns what each fit saw."""
    seen = []

    def learner(X_train, y_train, X_test, **keywords):
        np.testing.assert_array_equal(X_train[:, 0] + 0.5, y_train)
        seen.append((X_train[:, 0], X_test[:, 0], keywords))
        return X_test[:, 0] + 1000 * len(seen)

    return run(learner, ROWS[:, None], ROWS + 0.5, **QUICK | options), seen


def split(X, y, **options):
    X, X_test, y, y_test = selection.train_test_split(
        X, y, test_size=0.3, random_state=123, **options
    )
    return {"X": X, "y": y, "X_test": X_test, "y_test": y_test}


def published(data):
    tree = DecisionTreeClassifier(random_state=123)
    return estimate(tree, **data, n_rounds=200, random_state=123, ties="lowest").decomposition


def test_finra_figures():
    result = published(split(*IRIS))
    terms = result.loss, result.bias, result.variance, result.net_variance
    assert terms == pytest.approx((0.06066667, 0.04444444, 0.03311111, 0.01622222), abs=1e-8)


def test_mlxtend_guide_figures():
    X, y = pytest.importorskip("mlxtend.data").iris_data()
    result = published(split(X, y, stratify=y))
    terms = result.loss, result.bias, result.variance
    assert terms == pytest.approx((0.062, 0.022, 0.040), abs=5e-4)


def tied_rows():
    rng = np.random.default_rng(0)
    return rng.integers(0, 2, (1200, 16)).astype(float), rng.integers(0, 3, 1200)


@pytest.mark.parametrize(
    ("estimator", "data", "loss"),
    [
        (DecisionTreeClassifier(random_state=1), IRIS, "0-1_loss"),
        (KNeighborsClassifier(), tied_rows(), "0-1_loss"),
        (DecisionTreeRegressor(random_state=1), DIABETES, "mse"),
    ],
)
def test_agrees_with_mlxtend(estimator, data, loss):
    theirs = pytest.importorskip("mlxtend.evaluate").bias_variance_decomp
    data = split(*data)
    expected = theirs(estimator, *data.values(), loss=loss, num_rounds=10, random_seed=7)
    result = estimate(estimator, **data, n_rounds=10, random_state=7, ties="lowest").decomposition
    assert (result.loss, result.bias, result.variance) == pytest.approx(expected, rel=1e-12)


def test_the_default_is_the_papers_protocol():
    study, seen = spy(n_rounds=100)
    assert study.predictions.shape == (100, 20)
    np.testing.assert_array_equal(study.y_true, study.test_indices + 0.5)
    for train, test, _ in seen:
        assert len(train) == 40 > len(set(train))
        assert not set(train) & set(test)
        np.testing.assert_array_equal(test, study.test_indices)
    assert study.decomposition == bvd.decompose(study.y_true, study.predictions, loss="squared")


def test_subsamples_have_no_repeats():
    for options, size in [({}, 20), ({"train_size": 0.9}, 36), ({"train_size": 7}, 7)]:
        _, seen = spy(resampling="subsample", **options)
        assert {(len(train), len(set(train))) for train, *_ in seen} == {(size, size)}
        assert len({frozenset(train) for train, *_ in seen}) == 5


def test_repeated_folds_leave_no_gaps():
    study, seen = spy(resampling=selection.RepeatedKFold(n_splits=4, n_repeats=3))
    assert type(study.predictions) is np.ndarray
    assert (study.predictions.shape, study.n_fits) == ((3, 60), 12)
    for number, (train, test, _) in enumerate(seen):
        assert sorted([*train, *test]) == list(ROWS)
        assert (study.predictions[number // 4, test] == test + 1000 * (number + 1)).all()


@pytest.mark.parametrize("loss", ["zero_one", "brier"])
def test_uneven_folds_equal_a_model_per_fold_with_gaps(loss):
    X, y = IRIS[0][:, :2], np.array(["a", "b", "c"])[IRIS[1]]
    splitter = selection.ShuffleSplit(6, test_size=0.3, random_state=0)
    study = estimate(GaussianNB(), X, y, resampling=splitter, loss=loss)
    wide = np.full((6, 150, 3), np.nan)
    for number, (train, test) in enumerate(splitter.split(X)):
        wide[number, test] = GaussianNB().fit(X[train], y[train]).predict_proba(X[test])
    expected = bvd.decompose(y, wide, loss=loss, nan_policy="omit")
    assert len(study.test_indices) == expected.n_examples < 150
    result = study.decomposition
    assert (result.loss, result.bias) == pytest.approx((expected.loss, expected.bias))


def test_a_splitter_can_supply_only_the_samples():
    study, seen = spy(resampling=selection.KFold(4), test_size=20)
    assert study.predictions.shape == (4, 20)
    for train, test, _ in seen:
        assert (len(train), len({*train, *test})) == (30, 50)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"train_size": 3},
        {"resampling": "subsample"},
        {"resampling": "seed", "train_size": 0.5},
        {"resampling": selection.RepeatedKFold(n_splits=3, n_repeats=2)},
        {"resampling": selection.GroupShuffleSplit(6), "train_size": 4},
        {"resampling": selection.GroupKFold(3), "test_size": 4},
    ],
)
def test_groups_stay_whole(options):
    _, seen = spy(groups=pd.Series([f"site {group}" for group in GROUPS]), **options)
    for train, test, _ in seen:
        assert not set(GROUPS[train]) & set(GROUPS[test])
        for rows in (train, test):
            counts = np.bincount(rows, minlength=60)
            assert all(len(set(counts[group == GROUPS])) == 1 for group in range(12))


def test_a_stratified_splitter_balances_whole_groups():
    seen = []

    def learner(X_train, y_train, X_test):
        seen.append(np.bincount(np.unique(GROUPS[X_test]) % 2).tolist())
        return np.full(len(X_test), len(seen) % 2)

    splitter = selection.RepeatedStratifiedKFold(n_splits=3, n_repeats=2)
    estimate(learner, ROWS, GROUPS % 2, groups=GROUPS, resampling=splitter)
    assert seen == [[2, 2]] * 6


def test_weights_and_fit_params_follow_their_rows():
    study, seen = spy(sample_weight=ROWS + 1, fit_params={"age": list(2 * ROWS), "epochs": 3})
    for train, _, keywords in seen:
        np.testing.assert_array_equal(keywords["sample_weight"], train + 1)
        assert (keywords["age"], keywords["epochs"]) == (list(2 * train), 3)
    np.testing.assert_array_equal(study.sample_weight, study.test_indices + 1)
    assert study.decomposition.total_weight == study.sample_weight.sum()


def test_weights_reach_a_pipelines_last_step():
    data = split(*DIABETES)
    options = {"sample_weight": np.arange(309.0), "sample_weight_test": np.full(133, 2), **QUICK}
    bare = estimate(Ridge(), **data, **options)
    nested = make_pipeline("passthrough", make_pipeline(Ridge()))
    assert estimate(nested, **data, **options).decomposition == bare.decomposition
    with config_context(enable_metadata_routing=True):
        routed = make_pipeline(Ridge().set_fit_request(sample_weight=True))
        assert estimate(routed, **data, **options).decomposition == bare.decomposition
    assert bare.decomposition.total_weight == 266
    assert not np.allclose(bare.predictions, estimate(Ridge(), **data, **QUICK).predictions)


@pytest.mark.parametrize(
    "container", [pd.DataFrame, pl.DataFrame, sparse.csc_matrix, sparse.coo_array, list]
)
def test_containers_reach_the_learner_as_they_are(container):
    X, kinds = container(IRIS[0]), set()

    def learner(X_train, y_train, X_test):
        kinds.update([type(X_train), type(X_test), type(y_train)])
        return DecisionTreeClassifier(random_state=0).fit(X_train, y_train).predict(X_test)

    study = estimate(learner, X, pd.Series(IRIS[1], index=np.arange(150, 0, -1)), **QUICK)
    assert kinds == {type(X), pd.Series}
    expected = estimate(DecisionTreeClassifier(random_state=0), *IRIS, **QUICK)
    np.testing.assert_array_equal(study.predictions, expected.predictions)


@pytest.mark.parametrize("name", ["y", "groups", "sample_weight", "y_test", "The prediction"])
def test_rows_in_another_order_are_warned_of(name):
    X, y = pd.DataFrame(ROWS, index=ROWS % 50), pd.Series(ROWS + 0.5, index=ROWS % 50)

    def learner(X_train, y_train, X_test, sample_weight):
        answer = X_test[0] + y_train.mean()
        return answer.sort_index() if name == "The prediction" else answer

    data = dict.fromkeys(["y", "sample_weight", "y_test"], y) | {"groups": X[0]}
    data = {key: each[::-1] if key == name else each for key, each in data.items()}
    with pytest.warns(UserWarning, match=f"^{name} has the index of X.* in another order"):
        estimate(learner, X, X_test=X, **data, **QUICK)


@pytest.mark.parametrize("make", [list, pd.MultiIndex.from_tuples])
def test_an_index_serves_as_y_and_tuples_as_groups(make):
    groups = make([(f"site {group % 2}", group) for group in GROUPS])
    y, splitter = pd.Index(np.array(["a", "b", "c"])[ROWS % 3]), selection.GroupShuffleSplit(6)
    study, expected = (
        estimate(GaussianNB(), ROWS[:, None], *y, resampling=splitter, groups=groups, **QUICK)
        for *y, groups in [(y, groups), (list(y), GROUPS % 2 * 12 + GROUPS)]
    )
    assert study.decomposition == expected.decomposition


def test_pipelines_on_named_columns_and_on_text():
    kind = pd.Series(np.array(["ant", "bee", "cat"])[IRIS[1]], dtype="category")
    frame = pd.DataFrame({"width": IRIS[0][:, 1], "long": np.where(IRIS[0][:, 0] > 6, "y", "n")})
    columns = make_column_transformer((OneHotEncoder(), ["long"]), remainder="passthrough")
    texts = [" ".join(f"c{i}is{round(x)}" for i, x in enumerate(row)) for row in IRIS[0]]
    for model, X in [
        (make_pipeline(columns, DecisionTreeClassifier()), frame),
        (make_pipeline(CountVectorizer(), MultinomialNB()), texts),
    ]:
        study = estimate(model, X, kind, **QUICK)
        assert set(study.predictions.flat) == set(study.labels) == {"ant", "bee", "cat"}
        assert study.decomposition.loss < 0.45


def test_a_precomputed_kernel_loses_its_test_columns():
    X, y = IRIS
    kernel = estimate(SVC(kernel="precomputed"), X @ X.T, y, **QUICK)
    linear = estimate(SVC(kernel="linear"), X, y, **QUICK)
    np.testing.assert_array_equal(kernel.predictions, linear.predictions)


def test_no_fit_changes_the_data_the_estimator_or_a_later_fit():
    data = split(*DIABETES) | {"fit_params": {"sgdregressor__coef_init": np.zeros(10)}}
    before = pickle.dumps(data)
    in_place = make_pipeline(StandardScaler(copy=False), SGDRegressor(warm_start=True, tol=10))
    plain = make_pipeline(StandardScaler(), SGDRegressor(tol=10))
    np.testing.assert_array_equal(
        estimate(in_place, **data, **QUICK).predictions,
        estimate(plain, **data, **QUICK).predictions,
    )
    assert pickle.dumps(data) == before
    assert in_place[-1].random_state is None
    assert not hasattr(in_place[-1], "coef_")


@pytest.mark.parametrize(
    ("loss", "name"),
    [
        (None, "zero_one"),
        ("log", "log"),
        ("brier", "brier"),
        ("absolute", "absolute"),
        (bvd.CostMatrix([[0, 1, 2], [3, 0, 1], [5, 1, 0]]), "costs"),
        (lambda true, predicted: abs(true - predicted), "costs"),
    ],
)
def test_every_loss(loss, name):
    study = estimate(GaussianNB(), IRIS[0][:, :2], IRIS[1], loss=loss, **QUICK)
    assert study.decomposition.loss_name == name
    expected = bvd.decompose(study.y_true, study.predictions, loss=loss or name)
    assert study.decomposition.to_dict() == pytest.approx(expected.to_dict())


def test_probabilities_that_appear_only_after_fitting():
    stack = StackingClassifier([("bayes", GaussianNB())], cv=2)
    assert estimate(stack, *IRIS, loss="log", **QUICK).predictions.shape == (5, 50, 3)


def test_several_outputs_and_a_column_of_one():
    X, y = DIABETES
    single = estimate(Ridge(), X, y[:, None], **QUICK)
    double = estimate(Ridge(), X, np.column_stack([y, -y]), **QUICK)
    assert (single.predictions.shape, double.predictions.shape) == ((5, 148), (5, 148, 2))
    assert double.decomposition.loss == pytest.approx(single.decomposition.loss)


@pytest.mark.parametrize(
    "y_test",
    [
        bvd.Observations([[0, 1, None], [2, 2, 2]]),
        bvd.ClassProbabilities([[1, 1, 0], [0, 0, 1]]),
        bvd.ClassProbabilities([[0, 1, 1], [1, 0, 0]], labels=[2, 1, 0]),
    ],
)
def test_a_noisy_test_truth(y_test):
    options = {"X_test": IRIS[0][[70, 133]], "y_test": y_test, "n_rounds": 20, "random_state": 0}
    study = estimate(DecisionTreeClassifier(), *IRIS, **options)
    assert study.decomposition.noise == 0.25


def proba_function(X_train, y_train, X_test):
    return DecisionTreeClassifier().fit(X_train, y_train).predict_proba(X_test).astype("float32")


def xgboost_classifier():
    xgboost = pytest.importorskip("xgboost")
    return xgboost.XGBClassifier(n_estimators=2, min_child_weight=0, n_jobs=1)


def lightgbm_classifier():
    lightgbm = pytest.importorskip("lightgbm")
    return lightgbm.LGBMClassifier(
        n_estimators=20, min_child_samples=1, min_data_in_bin=1, verbose=-1, n_jobs=1
    )


@pytest.mark.filterwarnings("ignore:All the models")
@pytest.mark.parametrize("labels", [None, ["c", "a", "d", "b"]])
@pytest.mark.parametrize(
    "make",
    [DecisionTreeClassifier, lambda: proba_function, xgboost_classifier, lightgbm_classifier],
)
def test_a_sample_that_misses_a_class_shifts_nothing(make, labels):
    X, y = pd.DataFrame({"x": [0.0] + [1.0] * 10 + [2.0] * 10}), list("a" + "b" * 10 + "c" * 10)
    options = {"X_test": X[-11:-9], "y_test": ["b", "c"], "labels": labels, "random_state": 2}
    assert not (np.random.RandomState(2).randint(0, 21, (8, 21)) == 0).any(axis=1).all()
    study = estimate(make(), X, y, loss="log", n_rounds=8, **options)
    assert (study.predictions[:, :, study.labels.index("a")] == 0).all(axis=1).any()
    assert (np.array(study.labels)[study.predictions.argmax(axis=2)] == ["b", "c"]).all()


@pytest.mark.parametrize("loss", ["zero_one", "brier"])
@pytest.mark.parametrize(
    "make", [DecisionTreeClassifier, lambda: proba_function, xgboost_classifier]
)
def test_a_sample_of_one_class(make, loss):
    X = np.array([[0.0], [1.0]])
    study = estimate(
        make(), X, [0, 1], X_test=X, y_test=[0, 1], loss=loss, random_state=0, n_rounds=12
    )
    votes = study.predictions if loss == "zero_one" else study.predictions.argmax(axis=2)
    samples = np.random.RandomState(0).randint(0, 2, (12, 2))
    pure = samples[:, 0] == samples[:, 1]
    assert set(samples[pure].flat) == {0, 1}
    np.testing.assert_array_equal(votes[pure], samples[pure])


def test_one_probability_is_that_of_the_greater_class():
    def learner(X_train, y_train, X_test):
        return np.full((len(X_test), 1), np.mean(y_train == "yes"))

    study = estimate(
        learner, ROWS, ["no"] * 6 + ["yes"] * 54, loss="log", labels=["yes", "no"], **QUICK
    )
    assert (study.predictions[..., 0] > 0.7).all()


class Seeded(RegressorMixin, BaseEstimator):
    """Predicts its own seed, and that of its splitter."""

    def __init__(self, random_state=None, cv=None):
        self.random_state, self.cv = random_state, cv

    def fit(self, X, y):
        self.row_ = [self.random_state, self.cv.random_state, X.sum()]
        return self

    def predict(self, X):
        return np.tile(self.row_, (len(X), 1))


@pytest.mark.parametrize(
    ("seed", "resampling", "distinct"),
    [(None, "bootstrap", [5, 5, 5]), (3, "bootstrap", [1, 1, 5]), (3, "seed", [5, 5, 1])],
)
def test_which_seeds_are_set(seed, resampling, distinct):
    model = make_pipeline(Seeded(seed, selection.KFold(shuffle=True, random_state=seed)))
    study = estimate(model, ROWS, np.zeros((60, 3)), resampling=resampling, **QUICK)
    assert [len(set(column)) for column in study.predictions[:, 0].T] == distinct
    assert (study.predictions[..., :2] == 3).all() == (distinct[0] == 1)


@pytest.mark.parametrize(
    ("default", "resampling", "distinct"),
    [(None, "bootstrap", 5), (3, "bootstrap", 1), (3, "seed", 5)],
)
def test_a_function_gets_a_seed_unless_it_has_its_own(default, resampling, distinct):
    def learner(X_train, y_train, X_test, random_state=default):
        return [[random_state, X_train.sum()]] * len(X_test)

    study = estimate(
        learner, ROWS, np.zeros((60, 2)), loss="squared", resampling=resampling, **QUICK
    )
    assert len(set(study.predictions[:, 0, 0])) == distinct


@pytest.mark.parametrize(("resampling", "distinct"), [("bootstrap", 1), ("seed", 5)])
def test_a_seed_in_fit_params_is_the_functions_own(resampling, distinct):
    def learner(X_train, y_train, X_test, random_state):
        return [[random_state, X_train.sum()]] * len(X_test)

    options = {"fit_params": {"random_state": 3}, "resampling": resampling, **QUICK}
    study = estimate(learner, ROWS, np.zeros((60, 2)), loss="squared", **options)
    assert len(set(study.predictions[:, 0, 0])) == distinct


@pytest.mark.parametrize(
    ("learner", "data", "options"),
    [
        (DecisionTreeClassifier(splitter="random"), tied_rows(), {}),
        (
            make_pipeline(RandomForestClassifier(3)),
            tied_rows(),
            {"resampling": selection.ShuffleSplit(5)},
        ),
        (KNeighborsClassifier(), tied_rows(), {}),
        (make_pipeline(Binarizer(), KNeighborsClassifier()), tied_rows(), {}),
        (
            lambda X, y, X_test: np.random.rand(len(X_test)) + random.random(),  # noqa: NPY002
            DIABETES,
            {"loss": "squared"},
        ),
    ],
)
def test_one_seed_fixes_everything_whatever_n_jobs(learner, data, options):
    serial = estimate(learner, *data, n_rounds=5, **options)
    again = estimate(
        learner, *data, n_rounds=5, random_state=serial.random_state, n_jobs=2, **options
    )
    np.testing.assert_array_equal(serial.predictions, again.predictions)
    assert serial.decomposition == again.decomposition
    assert estimate(learner, *data, n_rounds=5, **options).decomposition != serial.decomposition


def test_the_callers_random_streams_are_left_alone():
    before = pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002
    estimate(DecisionTreeClassifier(), *IRIS, **QUICK)
    assert pickle.dumps((random.getstate(), np.random.get_state())) == before  # noqa: NPY002


def test_torch_is_seeded_even_if_the_function_imports_it(run_python):
    pytest.importorskip("torch")
    result = run_python("""
        import bvd

        def network(X_train, y_train, X_test):
            import torch
            return torch.nn.Linear(1, 1)(torch.tensor(X_test)).detach()

        X, y = [[1.0], [2.0], [3.0]], [0.5, 1.5, 2.5]
        first, second = (bvd.study.estimate(network, X, y, random_state=0) for _ in range(2))
        print(first.decomposition == second.decomposition)
    """)
    assert result.stdout == "True\n", result.stderr


def test_identical_models_are_warned_of():
    with pytest.warns(
        bvd.study.IdenticalModelsWarning, match="identical.*seed makes no difference"
    ) as caught:
        study = estimate(Ridge(), *DIABETES, resampling="seed", **QUICK)
    assert caught[0].filename == __file__
    assert study.decomposition.variance == pytest.approx(0)
    sizes = {"param_name": "train_size", "param_range": [0.5, 1.0], "resampling": "subsample"}
    with pytest.warns(UserWarning, match=r"with train_size in \[1.0\] made identical"):
        sweep(GaussianNB(), *tied_rows(), **sizes, **QUICK)


def test_every_value_gets_the_same_samples():
    curve, seen = spy(sweep, param_name="rate", param_range=np.array([0.1, 0.2]))
    assert [keywords["rate"] for *_, keywords in seen] == [0.1, 0.2] * 5
    samples = [train.tolist() for train, *_ in seen]
    assert samples[::2] == samples[1::2] == [train.tolist() for train, *_ in spy()[1]]
    assert curve.predictions.shape == (2, 5, 20)


@pytest.mark.parametrize("resampling", ["bootstrap", "subsample", "seed"])
def test_training_sets_of_several_sizes_nest(resampling):
    _, seen = spy(sweep, param_name="train_size", param_range=[4, 0.5, 1.0], resampling=resampling)
    small, medium, large = (train.tolist() for train, *_ in seen[:3])
    assert (small, medium, len(large)) == (large[:4], large[:20], 40)


def test_swept_estimators_are_cloned_and_seeded():
    values = [DecisionTreeClassifier(splitter="random"), GaussianNB()]
    options = {"param_name": "gaussiannb", "param_range": values, **QUICK}
    first, second = (sweep(make_pipeline(GaussianNB()), *IRIS, **options) for _ in range(2))
    assert first.decompositions == second.decompositions
    assert first.decompositions[0] != first.decompositions[1]
    assert not hasattr(values[0], "tree_")


@pytest.mark.parametrize(("refit", "calls"), [(False, [[3, 1]]), (True, [[3], [1]])])
def test_one_call_of_a_function_can_answer_for_every_value(refit, calls):
    seen = []

    def learner(X_train, y_train, X_test, shift):
        seen.append(shift)
        for value in shift:
            yield np.full(len(X_test), y_train.mean() + value)

    options = {"param_name": "shift", "param_range": (3, 1), "refit": refit, **QUICK}
    curve = sweep(learner, ROWS, ROWS + 0.5, all_at_once=True, **options)
    assert seen == calls * 5
    np.testing.assert_allclose(curve.predictions[0] - curve.predictions[1], 2)


def test_a_sweep_prints_tabulates_pickles_and_plots():
    curve = sweep(
        DecisionTreeClassifier(), *IRIS, param_name="max_depth", param_range=[1, None], **QUICK
    )
    curve = pickle.loads(pickle.dumps(curve))
    frame = curve.to_frame()
    assert frame["max_depth"].tolist() == [1, None]
    assert frame["bias"].tolist() == [each.bias for each in curve.decompositions]
    title, header, _, last = repr(curve).splitlines()
    assert title == "zero_one loss of 5 models on 50 examples"
    assert header.split() == ["max_depth", "loss", "bias", "variance", "net_variance"]
    assert last.split()[:2] == ["None", f"{curve.decompositions[1].loss:.4f}"]
    ax = pytest.importorskip("matplotlib.figure").Figure().subplots()
    assert curve.plot(ax).get_xlabel() == "max_depth"
