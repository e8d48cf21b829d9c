"""Studies on scikit-learn's digits, beside mlxtend. `--rounds 2` is a quick check."""

import time

import pytest
from joblib.externals.loky import get_reusable_executor
from mlxtend.evaluate import bias_variance_decomp
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from bvd.study import estimate, sweep

X, X_TEST, Y, Y_TEST = train_test_split(
    *load_digits(return_X_y=True), test_size=1 / 3, random_state=0
)
TREE = DecisionTreeClassifier(random_state=0)
BOOSTER = AdaBoostClassifier(n_estimators=20, random_state=0)
SWEEPS = {
    "depth": (TREE, "max_depth", range(1, 13)),
    "neighbours": (KNeighborsClassifier(), "n_neighbors", range(1, 22, 2)),
    "boosting": (BOOSTER, "n_estimators", range(1, 21)),
}
SETTINGS = {"tree": TREE, "booster": BOOSTER}
REPEATS = 3


@pytest.fixture
def rounds(request):
    return request.config.getoption("rounds")


@pytest.fixture
def report(request, capsys):
    def write(baseline, times):
        ratios = (f"{name} {each:.2f} s, {baseline / each:.2f}x" for name, each in times.items())
        with capsys.disabled():
            print(f"\n{request.node.name}: mlxtend {baseline:.2f} s; {'; '.join(ratios)}")

    return write


def timed(function, *args, **options):
    start = time.perf_counter()
    result = function(*args, **options)
    return time.perf_counter() - start, result


def mlxtend(estimator, rounds):
    return bias_variance_decomp(estimator, X, Y, X_TEST, Y_TEST, num_rounds=rounds, random_seed=0)


def ours(study, estimator, rounds, **options):
    options |= {"X_test": X_TEST, "y_test": Y_TEST, "ties": "lowest", "progress": False}
    return study(estimator, X, Y, n_rounds=rounds, random_state=0, **options)


def stop_workers():
    """So that the next call pays to start them, as the first in a program does."""
    get_reusable_executor().shutdown()


@pytest.mark.parametrize("name", SWEEPS)
def test_sweep(name, rounds, report):
    estimator, param_name, values = SWEEPS[name]
    settings = [clone(estimator).set_params(**{param_name: value}) for value in values]
    baseline, expected = timed(lambda: [mlxtend(each, rounds) for each in settings])

    stop_workers()
    options = {"param_name": param_name, "param_range": values, "n_jobs": 2}
    first, curve = timed(ours, sweep, estimator, rounds, **options)
    later, _ = timed(ours, sweep, estimator, rounds, **options)
    report(baseline, {"first call": first, "second call": later})
    # Ties between splits and between neighbours may fall differently.
    losses = [each.loss for each in curve.decompositions]
    assert losses == pytest.approx([loss for loss, *_ in expected], abs=0.02)


@pytest.mark.parametrize("name", SETTINGS)
def test_one_setting(name, rounds, report):
    estimator = SETTINGS[name]
    baselines, times = [], {"n_jobs=1": [], "first call": [], "second call": []}
    for _ in range(REPEATS if rounds > 10 else 1):
        stop_workers()
        baseline, expected = timed(mlxtend, clone(estimator), rounds)
        baselines.append(baseline)
        for kept, n_jobs in zip(times.values(), [1, 2, 2], strict=True):
            seconds, study = timed(ours, estimate, estimator, rounds, n_jobs=n_jobs)
            kept.append(seconds)
            result = study.decomposition
            assert (result.loss, result.bias, result.variance) == pytest.approx(expected)
    report(min(baselines), {key: min(kept) for key, kept in times.items()})
