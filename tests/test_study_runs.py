"""Long runs: checkpoints, failures, progress and a cluster."""

import io
import json
import os
import sys
from functools import cache, partial
from unittest.mock import patch

import joblib
import numpy as np
import pandas as pd
import pytest
import tqdm.auto  # noqa: F401  A study loads it late, and one test forgets what is loaded late.
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from bvd.study import FitError, estimate, sweep

X, y = load_iris(return_X_y=True)
X = X[:, :2].copy()  # The models disagree more without the petals.
NAMES = np.array(["ant", "bee", "cat"], object)[y]
DEPTHS = {"param_name": "max_depth", "param_range": [2, 3], "n_rounds": 4}


def tree(X_train, y_train, X_test, max_depth=None):
    return DecisionTreeClassifier(max_depth=max_depth).fit(X_train, y_train).predict(X_test)


def counting(calls):
    def learner(X_train, y_train, X_test, max_depth=None):
        calls.append(max_depth)
        return tree(X_train, y_train, X_test, max_depth)

    return learner


def test_a_killed_process_resumes_with_no_finished_fit_lost(run_python, tmp_path):
    code = """
        import os, signal, sys
        import bvd, pandas as pd
        from sklearn.datasets import load_iris
        from sklearn.tree import DecisionTreeClassifier

        SETTINGS, calls = {"criterion": "entropy"}, 0

        def learner(X_train, y_train, X_test, max_depth):
            global calls
            calls += 1
            if calls == 6 and not os.path.exists("killed"):
                open("killed", "w").close()
                os.kill(os.getpid(), signal.SIGKILL)
            assert set(y_train) <= {"setosa", "versicolor", "virginica"}
            model = DecisionTreeClassifier(max_depth=max_depth, **SETTINGS)
            return model.fit(X_train, y_train).predict(X_test)

        iris = load_iris(as_frame=True)
        data = learner, iris.data, pd.Series(iris.target_names[iris.target])
        options = {"param_name": "max_depth", "param_range": [3, 4], "n_rounds": 10}
        resumed = bvd.study.sweep(*data, checkpoint="fits", random_state=0, **options)
        print(calls, end=" ")
        whole = bvd.study.sweep(*data, random_state=0, **options)
        print((resumed.predictions == whole.predictions).all())
    """
    assert run_python(code).returncode == -9
    assert len(list(tmp_path.glob("fits/*.npy"))) == 5
    result = run_python(code)
    assert result.stdout == "15 True\n", result.stderr


def test_a_folder_keeps_the_seed_and_can_take_more_rounds(tmp_path):
    calls = []
    first = estimate(counting(calls), X, NAMES, n_rounds=3, checkpoint=tmp_path)
    longer = estimate(counting(calls), X, NAMES, n_rounds=5, checkpoint=tmp_path)
    assert (len(calls), longer.random_state) == (5, first.random_state)
    whole = estimate(tree, X, NAMES, n_rounds=5, random_state=first.random_state)
    np.testing.assert_array_equal(longer.predictions, whole.predictions)


@pytest.mark.parametrize(
    "options",
    [{}, {"loss": "log"}, {"refit": True}, {"resampling": ShuffleSplit(4, test_size=0.5)}],
)
def test_a_resumed_sweep_equals_a_whole_one(tmp_path, options):
    run = partial(sweep, DecisionTreeClassifier(), X, y, random_state=0, **DEPTHS, **options)
    whole = run(checkpoint=tmp_path, n_jobs=2)
    lost, cut, empty, kept, *_ = sorted(tmp_path.glob("*.npy"))
    lost.unlink()
    cut.write_bytes(cut.read_bytes()[:-9])
    empty.write_bytes(b"")
    inode = kept.stat().st_ino
    assert run(checkpoint=tmp_path).decompositions == whole.decompositions
    assert kept.stat().st_ino == inode
    assert len(list(tmp_path.iterdir())) == whole.n_fits + 1


def test_a_pickle_in_the_folder_is_not_loaded(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (tmp_path / "unpickled",)

    run = partial(estimate, tree, X, y, n_rounds=4, random_state=0, checkpoint=tmp_path)
    whole = run()
    np.save(next(tmp_path.glob("*.npy")), np.array([MakesFolder()]), allow_pickle=True)
    assert run().decomposition == whole.decomposition
    assert not (tmp_path / "unpickled").exists()


@pytest.mark.parametrize(
    ("change", "blamed"),
    [
        ({"estimator": DecisionTreeClassifier(criterion="entropy")}, "the estimator"),
        ({"X": X + (np.arange(150) == 149)[:, None]}, "the data"),
        ({"y": y[::-1]}, "the data"),
        ({"sample_weight": np.ones(150)}, "the data"),
        ({"groups": np.arange(150) // 2}, "the samples"),
        ({"resampling": "subsample"}, "the samples"),
        ({"train_size": 0.5}, "the samples"),
        ({"test_size": 0.5}, "the samples"),
        ({"param_range": [3, 2]}, "the values swept"),
        ({"refit": True}, "the values swept"),
        ({"loss": "brier"}, "the classes or the kind of prediction"),
        ({"labels": [2, 1, 0]}, "the classes or the kind of prediction"),
        ({"random_state": 1}, "random_state, which was 0"),
    ],
)
def test_another_studys_folder_is_refused(tmp_path, change, blamed):
    study = {"estimator": DecisionTreeClassifier(), "X": X, "y": y, "random_state": 0, **DEPTHS}
    sweep(**study, checkpoint=tmp_path)
    with pytest.raises(ValueError, match=f"holds another study: it differs in {blamed}\\."):
        sweep(**study | change, checkpoint=tmp_path)


def with_config(config):
    return lambda *data: tree(*data, **config)


def after_frozen(rows):
    return make_pipeline(FrozenEstimator(StandardScaler().fit(X[rows])), KNeighborsClassifier(1))


def with_one_model(depth):
    model = DecisionTreeClassifier(max_depth=depth)
    return lambda X_train, y_train, X_test: model.fit(X_train, y_train).predict(X_test)


def with_changing_dict(depth):
    params = {"max_depth": depth}

    def learner(X_train, y_train, X_test, random_state):
        params["random_state"] = random_state
        return DecisionTreeClassifier(**params).fit(X_train, y_train).predict(X_test)

    return learner


def with_changing_namespace(depth, instantiate=False):
    class Config:
        max_depth, n_calls = depth, 0

    config = Config() if instantiate else Config

    def learner(*data):
        config.n_calls += 1
        return tree(*data, config.max_depth)

    return learner


def with_class_attribute(depth):
    class Learner:
        max_depth, n_calls, sizes = depth, 0, []

        def __call__(self, *data):
            type(self).n_calls += 1
            self.sizes.append(len(data[0]))
            return tree(*data, self.max_depth)

    return Learner()


def with_wrapped_method(depth, wrapper):
    kind = type("Config", (), {"max_depth": wrapper(lambda *_: depth)})
    return lambda *data: tree(*data, kind().max_depth() if wrapper is not property else 3)


def with_cache(depth):
    get_depth = cache(lambda: depth)
    return lambda *data: tree(*data, get_depth())


@pytest.mark.parametrize(
    ("make", "one", "other"),
    [
        (with_one_model, 3, 4),
        (with_changing_dict, 3, 4),
        (with_changing_namespace, 3, 4),
        (partial(with_changing_namespace, instantiate=True), 3, 4),
        (with_class_attribute, 3, 4),
        (partial(with_wrapped_method, wrapper=staticmethod), 3, 4),
        (partial(with_wrapped_method, wrapper=property), 3, 4),
        (with_cache, 3, 4),
        (with_config, {"max_depth": 3}, {"max_depth": 4}),
        (lambda depth: partial(tree, max_depth=depth), 3, 4),
        (lambda f: lambda *data: f(*data), lambda *d: tree(*d, 3), lambda *d: tree(*d, 4)),
        (after_frozen, slice(50), slice(100)),
    ],
)
def test_a_change_inside_a_learner_is_noticed(tmp_path, make, one, other):
    options = {"n_rounds": 4, "random_state": 0, "checkpoint": tmp_path}
    used = make(one)
    first = estimate(used, X, y, **options)
    for same in (used, make(one)):
        assert estimate(same, X, y, **options).decomposition == first.decomposition
    with pytest.raises(ValueError, match="differs in the estimator"):
        estimate(make(other), X, y, **options)


@pytest.mark.parametrize(
    ("outside", "inside"),
    [
        ("from lab import config", "depth = config.DEPTH"),
        ("import lab.config", "depth = lab.config.get_depth()"),
        ("from lab import config", "config.n_calls += 1; config.log.add(1); depth = config.DEPTH"),
        ("from lab import config", "own = Exception(); own.DEPTH = depth = config.DEPTH"),
        ("from lab import config", "depth = getattr(config, 'depth'.upper())"),
        ("from lab import config", "depth = (lambda module: module.DEPTH)(config)"),
        ("", "from lab.config import DEPTH as depth"),
        ("", "import lab.config; depth = lab.config.DEPTH"),
    ],
)
def test_a_change_reached_through_a_module_is_noticed(tmp_path, monkeypatch, outside, inside):
    (tmp_path / "lab").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def start(depth):
        """As a new process would."""
        text = f"DEPTH, n_calls, log = {depth}, 0, set()\ndef get_depth(): return DEPTH"
        (tmp_path / "lab/config.py").write_text(text)
        names = {"tree": tree}
        exec(f"{outside}\ndef learner(*data): {inside}; return tree(*data, depth)", names)
        return partial(estimate, names["learner"], X, y, n_rounds=3, checkpoint=tmp_path / "fits")

    with patch.dict(sys.modules):
        study = start(3)
        first = study()
        assert study().decomposition == first.decomposition
    with patch.dict(sys.modules):
        assert start(3)().decomposition == first.decomposition
    with patch.dict(sys.modules), pytest.raises(ValueError, match="differs in the estimator"):
        start(4)()


@pytest.mark.parametrize("container", [pd.DataFrame, sparse.csr_array, np.ndarray.tolist])
def test_data_is_known_by_its_values(tmp_path, container):
    options = {"n_rounds": 4, "random_state": 0, "checkpoint": tmp_path}
    first = estimate(KNeighborsClassifier(1), container(X), y, **options)
    again = estimate(KNeighborsClassifier(1, n_jobs=2), container(X.copy("F")), y, **options)
    assert again.decomposition == first.decomposition
    with pytest.raises(ValueError, match="differs in the data"):
        estimate(KNeighborsClassifier(1), container(X[::-1]), y, **options)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("study.json", json.dumps({"format": 2}), "has format 2, and this bvd reads format 1"),
        ("study.json", "[]", "that bvd did not write"),
        ("study.json", "{", "that bvd did not write"),
        ("round-0001-value-001.npy", "", "has fits but no study.json"),
    ],
)
def test_a_strange_folder_is_refused_and_left_alone(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=message):
        estimate(tree, X, y, checkpoint=tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, text)]


def test_a_failed_fit_names_its_round_and_setting(tmp_path):
    calls = []

    def learner(*data, max_depth):
        calls.append(max_depth)
        if len(calls) == 6:
            raise MemoryError("no room")
        return tree(*data, max_depth)

    with pytest.raises(FitError, match=r"Round 3 of 4 failed, with max_depth=3.*no room") as caught:
        sweep(learner, X, y, checkpoint=tmp_path, **DEPTHS)
    assert isinstance(caught.value.__cause__, MemoryError)
    assert len(list(tmp_path.glob("*.npy"))) == 5


def test_a_failure_in_a_worker_is_named_too():
    with pytest.raises(FitError, match=r"Round \d+ of 100 failed, with max_depth=0\. InvalidParam"):
        sweep(tree, X, y, param_name="max_depth", param_range=[2, 0], n_jobs=2)


def test_bad_data_for_a_shared_search_fails_a_round():
    with pytest.raises(FitError, match=r"Round 1 of 100 failed.*NaN"):
        sweep(KNeighborsClassifier(), X * np.nan, y, param_name="n_neighbors", param_range=[1, 3])


@pytest.mark.parametrize("depth", [0, 1.5])
def test_a_shortcut_hides_no_invalid_value(depth):
    with pytest.raises(FitError, match=f"Round 1 of 100 failed, with max_depth={depth}. Invalid"):
        sweep(DecisionTreeClassifier(), X, y, param_name="max_depth", param_range=[2, depth])


@pytest.mark.parametrize(
    ("place", "progress", "shown"),
    [
        ("terminal", None, True),
        ("notebook", None, True),
        ("log", None, False),
        ("log", True, True),
        ("terminal", False, False),
    ],
)
def test_progress(monkeypatch, place, progress, shown):
    stream = io.StringIO()
    stream.isatty = lambda: place == "terminal"
    monkeypatch.setattr(sys, "stderr", stream)
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", None)
    sweep(tree, X, y, progress=progress, random_state=0, **DEPTHS)
    assert ("8/8" in stream.getvalue()) == bool(stream.getvalue()) == shown


def test_a_shortcut_on_a_cluster_gives_the_local_result(cluster):
    options = {"param_name": "n_neighbors", "param_range": [1, 5], "n_rounds": 6, "random_state": 0}
    with joblib.parallel_config(backend="dask", client=cluster):
        remote = sweep(KNeighborsClassifier(), X, y, **options)
    assert remote.decompositions == sweep(KNeighborsClassifier(), X, y, **options).decompositions


def test_a_cluster_gives_the_local_result_though_a_worker_dies(cluster, tmp_path):
    class Tree(DecisionTreeClassifier):
        def fit(self, X, y):
            mark = tmp_path / "fits"
            with mark.open("a") as file:
                print(os.getpid(), file=file)
            if len(mark.read_text().split()) >= 8 and not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                os.kill(os.getpid(), 9)
            return super().fit(X, y)

    options = DEPTHS | {"n_rounds": 15, "random_state": 0}
    with joblib.parallel_config(backend="dask", client=cluster):
        remote = sweep(Tree(splitter="random"), X, NAMES, **options)
    local = sweep(DecisionTreeClassifier(splitter="random"), X, NAMES, **options)
    assert (tmp_path / "killed").exists()
    assert str(os.getpid()) not in (tmp_path / "fits").read_text().split()
    np.testing.assert_array_equal(remote.predictions, local.predictions)
    assert remote.decompositions == local.decompositions
