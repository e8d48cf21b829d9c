"""Bad input is refused before the first fit, and a bad prediction at its own fit."""

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as selection
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import bvd
from bvd.study import FitError, estimate, sweep

X, y = np.arange(12.0)[:, None], np.arange(12) % 3
TEST = {"X_test": X, "y_test": y}
FRAME = pd.DataFrame({"a": y + 0.5, "b": -y})
SWAPPED = FRAME[["b", "a"]]


def never_called(X_train, y_train, X_test, **keywords):
    pytest.fail("A fit began.")


class Network:
    __call__ = compile = never_called


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"estimator": Ridge}, r"Pass an instance: Ridge\(\)"),
        ({"estimator": "tree"}, "estimator is of type str"),
        ({"estimator": Network()}, "would carry its weights into every round"),
        ({"estimator": lambda X, y: y}, r"called as f\(X_train, y_train, X_test\), but cannot"),
        ({"estimator": lambda a, b, c: b, "sample_weight": y}, r"X_test, sample_weight=\.\.\.\)"),
        ({"estimator": Ridge(), "loss": "log"}, "needs predict_proba, which Ridge does not"),
        ({"estimator": KNeighborsClassifier(), "sample_weight": y}, "fit does not take it"),
        ({"X": {"a": X}}, "X is of type dict"),
        ({"X": []}, "X has no rows"),
        ({"y": y[1:]}, "y has 11 rows, but X has 12"),
        ({"y": [*y[1:], None]}, r"y\[11\] is None"),
        ({"y": [*y[1:], np.nan], "loss": "squared"}, r"y\[11\] is missing"),
        ({"y": y / 2, "loss": "zero_one"}, r"y\[1\] is 0.5, which is not a whole number"),
        ({"y": np.eye(3, dtype=int)[y]}, "y needs one label for each row"),
        ({"y": y * 1.0}, "loss is needed"),
        ({"X_test": X}, "Only one of X_test and y_test"),
        ({"X_test": X, "y_test": y[1:]}, "y_test has 11 rows, but X_test has 12"),
        ({"X_test": X, "y_test": y.astype(str)}, r"y_test\[0\] is text"),
        ({"X_test": X, "y_test": np.eye(12), "loss": "squared"}, "Pass the same outputs"),
        ({**TEST, "y": FRAME, "y_test": SWAPPED}, r"y_test has the columns \['b', 'a'\], but"),
        ({"sample_weight": y, "fit_params": {"sample_weight": y}}, "also in fit_params"),
        ({"resampling": selection.PredefinedSplit(y), "test_size": 2}, "of 12 rows, but there"),
        ({**TEST, "test_size": 0.5}, "test_size has no effect"),
        ({**TEST, "sample_weight_test": [1]}, "sample_weight_test has 1 values"),
        ({"sample_weight_test": y}, "given without X_test"),
        ({"sample_weight": -y}, r"sample_weight\[1\] is -1"),
        ({"sample_weight": np.eye(12)[0], "test_size": 1, "random_state": 0}, "0 for every row"),
        ({"groups": [1, 2]}, "groups has 2 values"),
        ({"groups": [1] * 12}, "leaves none of the 1 groups to train on"),
        ({"loss": "mse"}, "loss is 'mse'"),
        ({"loss": bvd.CostMatrix([[0, 1], [1, 0]])}, "the cost matrix has 2 classes"),
        ({"loss": "squared", "labels": [0]}, "labels has no effect"),
        ({"labels": [0, 1]}, r"y\[2\] is 2, which is not in labels"),
        ({"ties": "first"}, "ties is 'first'"),
        ({"n_rounds": 1}, "n_rounds is 1"),
        ({"resampling": "jackknife"}, "resampling is 'jackknife'"),
        ({"resampling": selection.KFold(3)}, "tests no example more than once"),
        ({"resampling": selection.ShuffleSplit(1)}, "fewer than 2 splits"),
        (
            {"resampling": selection.RepeatedStratifiedKFold(), "groups": np.arange(12) // 2},
            "needs one class per group",
        ),
        ({"train_size": 9}, "train_size is 9.*of which there are 8"),
        ({"test_size": 1.5}, "test_size is 1.5"),
        ({"fit_params": [1]}, "fit_params is of type list"),
        ({"random_state": -1}, "random_state is -1"),
        ({"n_jobs": 0}, "n_jobs is 0"),
        ({"progress": "yes"}, "progress is 'yes'"),
        ({"checkpoint": True}, "checkpoint is True"),
        ({"checkpoint": __file__}, "which is a file"),
    ],
)
def test_estimate_refuses(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        estimate(**{"estimator": never_called, "X": X, "y": y} | arguments)


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_a_splitter_that_cuts_through_a_group_is_refused():
    with pytest.raises(ValueError, match="Split 1 of resampling both trains and tests on some gr"):
        estimate(never_called, X, y, groups=y, resampling=selection.TimeSeriesSplit(3))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"param_name": 3}, "param_name is 3"),
        ({"param_name": "alfa"}, "not a parameter of Ridge. Did you mean 'alpha'"),
        ({"estimator": make_pipeline(Ridge())}, "Did you mean 'ridge__alpha'"),
        ({"param_range": []}, "param_range is empty"),
        ({"param_range": "abc"}, "param_range is 'abc'"),
        ({"refit": 1}, "refit is 1"),
        ({"all_at_once": True}, "is for a parameter of a function"),
        ({"param_name": "train_size", "param_range": [2, 99]}, r"param_range\[1\] is 99"),
        ({"param_name": "train_size", "train_size": 2}, "given and also swept"),
        ({"param_name": "random_state", "resampling": "seed"}, "resampling='seed' overrides"),
    ],
)
def test_sweep_refuses(arguments, message):
    valid = {"estimator": Ridge(), "X": X, "y": y, "param_name": "alpha", "param_range": [1, 2]}
    with pytest.raises((TypeError, ValueError), match=message):
        sweep(**valid | arguments)


@pytest.mark.parametrize(
    ("loss", "answer", "message"),
    [
        ("zero_one", None, "returned NoneType"),
        ("zero_one", Ridge(), "returned Ridge"),
        ("zero_one", [0], r"has shape \(1,\), where \(4,\) is needed"),
        ("zero_one", [0, 1, 7, 0], r"prediction\[2\] is 7, which is not in the classes"),
        ("zero_one", [0.5] * 4, "If it is a probability"),
        ("squared", [0, np.nan, 0, 0], r"prediction\[1\] is NaN"),
        ("log", np.full((4, 5), 0.2), "has 5 columns, but there are 3 classes"),
        ("log", np.full((4, 3), 0.5), "is not a distribution"),
        ("log", np.full((4, 3), -1), "Are these logits"),
        ("log", pd.DataFrame(np.eye(4, 3), columns=[2, 1, 0]), "Sort the columns"),
    ],
)
def test_a_bad_prediction_fails_its_round(loss, answer, message):
    with pytest.raises(FitError, match=f"Round 1 of 100 failed.*{message}"):
        estimate(lambda *_: answer, X, y, loss=loss, random_state=0)


def test_outputs_in_another_order_fail_their_round():
    with pytest.raises(FitError, match=r"the prediction has the columns \['b', 'a'\], but"):
        estimate(lambda *_: SWAPPED[:4], X, FRAME, loss="squared")


def test_too_few_answers_at_once():
    with pytest.raises(FitError, match=r"with k in \[1, 2\].*gave 1 predictions for 2 values"):
        sweep(lambda *_, k: [y[:4]], X, y, param_name="k", param_range=[1, 2], all_at_once=True)


def test_a_missing_extra_gives_its_command(run_python):
    result = run_python("import sys; sys.modules['sklearn'] = None; import bvd.study")
    assert 'pip install ".[study]"' in result.stderr
