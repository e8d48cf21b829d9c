"""examples/paper: its learners against the plain way, its claims, and its command."""

import math
import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import AdaBoostClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeClassifier

import bvd

ROOT = Path(__file__).parents[1]
UCI = ROOT.parent / "shared" / "data" / "uci"

sys.path.insert(0, str(ROOT / "examples" / "paper"))

from rerun import (  # noqa: E402
    claims,
    command,
    datasets,
    entropy_trees,
    experiments,
    figures,
    j48,
    java,
    neighbours,
    tables,
    trends,
)

needs_arff = pytest.mark.skipif(not find_spec("arff"), reason="needs the example's requirements")
needs_uci = pytest.mark.skipif(
    not (UCI.is_dir() and find_spec("arff")), reason="needs the UCI data"
)


def mixed(n_rows=420):
    """Three classes, from two numeric and three symbolic attributes, all with gaps."""
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(0, [1, 50], (n_rows, 2)), rng.integers(0, 3, (n_rows, 3))])
    y = ((X[:, 0] > 0) + X[:, 2] * (X[:, 1] > 0)).astype(np.intp) % 3
    y = np.where(rng.random(n_rows) < 0.2, rng.integers(0, 3, n_rows), y)
    X[rng.random(X.shape) < 0.1] = np.nan
    return datasets.Dataset("mixed", X, y, (0, 0, 3, 3, 3), 3)


def symbolic():
    """Nearly every distance is tied."""
    return replace(mixed(), X=mixed().X[:, 2:], n_symbols=(3, 3, 3))


def shipped(name):
    return datasets.load(None, [name])[0]


def bootstrap(dataset):
    rng = np.random.default_rng(1)
    test, pool = np.split(rng.permutation(len(dataset.y)), [len(dataset.y) // 3])
    return rng.choice(pool, len(pool)), test


def predictions(learner, dataset, values):
    return np.array(list(learner(dataset, *bootstrap(dataset), values)))


# J48, against Weka's answers for one setting and one example at a time.


@pytest.fixture(scope="module")
def in_java():
    """Calls a function in another process, as Java's signal handlers would upset pytest's."""
    if problem := java.find_problem():
        pytest.skip(problem)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield lambda function, *arguments: pool.submit(function, *arguments).result()


def fit_in_weka(dataset, setting):
    """Weka reads the ARFF itself, so none of the example's conversion is shared."""
    sizes = (*dataset.n_symbols, dataset.n_classes)
    kinds = ["{" + ",".join(map(str, range(n))) + "}" if n else "real" for n in sizes]
    lines = ["@relation r", *(f"@attribute a{i} {kind}" for i, kind in enumerate(kinds)), "@data"]
    train, test = bootstrap(dataset)
    for row in np.column_stack([dataset.X, dataset.y])[[*train, *test]]:
        lines.append(",".join("?" if np.isnan(cell) else f"{cell:.17g}" for cell in row))
    new_table = java.java_class("weka.core.Instances")
    table = new_table(java.java_class("java.io.StringReader")("\n".join(lines)))
    table.setClassIndex(len(sizes) - 1)
    name, *options = setting.split()
    model = java.java_class(f"weka.classifiers.{name}")()
    model.setOptions(options)
    model.buildClassifier(new_table(table, 0, len(train)))
    return model, new_table(table, len(train), len(test))


def weka_predictions(dataset, settings):
    fits = [fit_in_weka(dataset, setting) for setting in settings]
    return np.array([[model.classifyInstance(row) for row in rows] for model, rows in fits])


def walked_predictions(dataset, depths):
    """Stops each example's walk down an untouched tree. At a gap it takes every branch."""

    def walk(node, row, depth):
        split = node.getLocalModel()
        if node.isLeaf() or depth == 0:
            return np.array([split.distribution().prob(c) for c in range(dataset.n_classes)])
        sons, branch = node.getSons(), split.whichSubset(row)
        if branch < 0:
            shares = zip(sons, split.weights(row), strict=True)
            return sum(share * walk(son, row, depth - 1) for son, share in shares if share)
        is_empty = sons[branch].getLocalModel().distribution().total() == 0
        return walk(node, row, 0) if is_empty else walk(sons[branch], row, depth - 1)

    model, rows = fit_in_weka(dataset, "trees.J48 -U")
    root = java.private_field("weka.classifiers.trees.J48", "m_root").get(model)
    return np.array([[walk(root, row, d).round(9).argmax() for row in rows] for d in depths])


@pytest.fixture(
    params=[
        "mixed",
        "symbolic",  # Boosting stops part of the way.
        "iris",  # Boosting stops at the first tree, which has no error.
        pytest.param("audiology", marks=needs_uci),
        pytest.param("primary-tumor", marks=needs_uci),
    ]
)
def dataset(request):
    at_hand = {"mixed": mixed(), "symbolic": symbolic(), "iris": shipped("iris")}
    return at_hand.get(request.param) or datasets.load(UCI, [request.param])[0]


def test_j48_is_pruned_as_in_weka(in_java, dataset):
    settings = ["rules.ZeroR", "trees.J48 -C 0.05", "trees.J48 -C 0.5", "trees.J48 -U"]
    np.testing.assert_array_equal(
        in_java(predictions, j48.by_confidence, dataset, [0, 5, 50, 100]),
        in_java(weka_predictions, dataset, settings),
    )


def test_j48_cut_back_equals_a_walk_that_stops(in_java, dataset):
    depths = [3, 1, 2, 5, 30, math.inf]
    cut_back = in_java(predictions, j48.by_depth, dataset, depths)
    np.testing.assert_array_equal(cut_back, in_java(walked_predictions, dataset, depths))
    np.testing.assert_array_equal(
        cut_back[-1:], in_java(weka_predictions, dataset, ["trees.J48 -U"])
    )


def test_one_boosting_run_equals_a_run_for_each_round(in_java, dataset):
    rounds = [1, 2, 3, 7, 20]
    settings = [f"meta.AdaBoostM1 -I {n} -W weka.classifiers.trees.J48" for n in rounds]
    np.testing.assert_array_equal(
        in_java(predictions, j48.by_round, dataset, rounds),
        in_java(weka_predictions, dataset, settings),
    )


# k-nearest neighbours


def plain_neighbours(dataset, train, test, ks):
    is_numeric = np.equal(dataset.n_symbols, 0)
    numbers = pd.DataFrame(dataset.X[:, is_numeric])
    sample = numbers.iloc[train]
    numbers = (
        (numbers.fillna(sample.mean()) - sample.min()) / (sample.max() - sample.min())
    ).values
    symbols = np.nan_to_num(dataset.X[:, ~is_numeric], nan=-1)
    orders = []
    for row in test:
        squares = ((numbers[train] - numbers[row]) ** 2).sum(axis=1)
        orders.append(np.argsort(squares + (symbols[train] != symbols[row]).sum(1), kind="stable"))
    return [[np.bincount(dataset.y[train[order[:k]]]).argmax() for order in orders] for k in ks]


@pytest.mark.parametrize("dataset", [mixed(), symbolic(), mixed(24)], ids=["mixed", "ties", "few"])
def test_one_search_equals_a_sort_for_each_k(dataset):
    ks = range(1, 22, 2)
    np.testing.assert_array_equal(
        predictions(neighbours.by_k, dataset, ks), predictions(plain_neighbours, dataset, ks)
    )


def test_the_knn_experiment_equals_a_sweep_of_scikit_learn():
    cancer = shipped("wisconsin-cancer")
    knn = experiments.define(entropy_trees, 1)[-1]
    expected = bvd.study.sweep(
        make_pipeline(MinMaxScaler(), KNeighborsClassifier()),
        cancer.X,
        cancer.y,
        param_name="kneighborsclassifier__n_neighbors",
        param_range=range(1, 22, 2),
        refit=True,
        n_rounds=4,
        ties="lowest",
        random_state=3,
    )
    assert experiments.measure(knn, cancer, split=3, n_samples=4) == expected.decompositions


# The stand-in for J48


def entropy_tree(**options):
    return DecisionTreeClassifier(
        criterion="entropy", min_samples_leaf=2, random_state=0, **options
    )


def one_attribute():
    """Two classes, and no two attributes for a tree to choose between."""
    rng = np.random.default_rng(0)
    x = rng.random(300)
    y = (np.sin(9 * x) + rng.normal(0, 0.7, 300) > 0).astype(np.intp)
    return datasets.Dataset("wave", x[:, None], y, (0,), 2)


def refitted(make_model):
    def learner(dataset, train, test, values):
        for value in values:
            yield make_model(value).fit(dataset.X[train], dataset.y[train]).predict(dataset.X[test])

    return learner


@pytest.mark.parametrize(
    ("learner", "make_model"),
    [
        (entropy_trees.by_depth, lambda depth: entropy_tree(max_depth=depth)),
        # With two classes, SAMME is AdaBoost.M1.
        (entropy_trees.by_round, lambda n: AdaBoostClassifier(entropy_tree(), n_estimators=n)),
    ],
    ids=["depth", "boosting"],
)
def test_entropy_trees_equal_refitting(learner, make_model):
    values = [1, 2, 3, 6]
    np.testing.assert_array_equal(
        predictions(learner, one_attribute(), values),
        predictions(refitted(make_model), one_attribute(), values),
    )


def test_entropy_trees_are_pruned_by_the_upper_limits_on_their_errors():
    # At 5% they are 4.61 for the root and 2.11 + 2.59 for its sons; at 50%, 2.55 and 0.64 + 1.50.
    rows, y = np.arange(7), np.array([0, 0, 0, 0, 1, 1, 0])
    data = datasets.Dataset("two leaves", (rows[:, None] > 3) * 1.0, y, (0,), 2)
    answers = entropy_trees.by_confidence(data, rows, rows[-1:], [0, 5, 50, 100])
    assert np.ravel(list(answers)).tolist() == [0, 0, 1, 1]


# Leaks


def answers_with_and_without_spoilt_test_rows(learner, value):
    clean = mixed()
    train, test = bootstrap(clean)
    X, y = clean.X.copy(), clean.y.copy()
    X[test[::2], :2] = 1e6
    y[test] = 0
    return [
        next(iter(learner(data, train, test, [value])))[1::2].tolist()
        for data in (clean, replace(clean, X=X, y=y))
    ]


@pytest.mark.parametrize("trees", [j48, entropy_trees], ids=["j48", "sklearn"])
def test_no_learner_sees_the_test_classes_or_other_test_rows(request, trees):
    call = request.getfixturevalue("in_java") if trees is j48 else lambda f, *args: f(*args)
    for experiment in experiments.define(trees, 5):
        clean, spoilt = call(answers_with_and_without_spoilt_test_rows, experiment.learner, 5)
        assert clean == spoilt
        assert set(clean) == {0, 1, 2}


# Claims


def results_of(experiment, curves, split=1):
    """`curves` has each data set's bias and net variance, in percentage points."""
    rows = []
    for name, (biases, variances) in curves.items():
        for value, (bias, variance) in enumerate(np.transpose([biases, variances]) / 100, 1):
            terms = bias + variance, 0, bias, variance + 0.02, 0, variance, variance + 0.01, 0.01
            result = bvd.Decomposition(*terms, 10, 100, 0, "zero_one", "lowest", 10.0)
            place = {"experiment": experiment, "dataset": name, "split": split, "value": value}
            rows.append(place | result.to_dict() | {"learner": "a learner"})
    return pd.DataFrame(rows)


SHAPES = {
    "steady": ([30, 20, 15], [1, 2, 3]),
    "rebound": ([30, 10, 16], [1, 5, 4]),
    "wobble": ([30, 10, 10.3], [1, 2, 1.9]),
    "worse": ([10, 9, 17], [1, 3, 5]),
    "flat": ([5, 5, 5], [0, 0, 0]),
}


@pytest.mark.parametrize(
    ("tolerance", "expected"),
    [(0, [3, 2, 1, 1, 1, 4, 1, 3, 2, 2, 1]), (0.5, [3, 1, 1, 1, 1, 4, 2, 2, 2, 1, 2])],
)
def test_counts_of_known_shapes(tolerance, expected):
    split = trends.Trends(results_of("depth", SHAPES), tolerance)
    assert [count.happens(split).sum() for count in claims.COUNTS["depth"]] == expected


def test_figures_of_known_shapes():
    split = trends.Trends(results_of("depth", SHAPES))
    assert split.largest_range(2).to_dict() == pytest.approx(
        {"steady": 5, "rebound": 6, "wobble": 0.3, "worse": 10, "flat": 0}
    )
    assert split.early_share("B", until=2) == pytest.approx(100 * 50 / 48.7)
    assert split.offset().tolist() == pytest.approx([500 / 9, 500 / 17, 500 / 18.9])
    assert split.drift_after(2)["steady"] == 4
    assert split.drift_after(3).isna().all()


def test_tests_are_two_sided_and_drop_unchanged_data_sets():
    changes = [-1, -2, -3, -4, -5, -6, 0.5, 0]
    curves = {f"set {i}": ([9, 9 + change], [9, 9 - change]) for i, change in enumerate(changes)}
    split = trends.Trends(results_of("boosting", curves))
    assert split.p_of_fall("B", "sign") == pytest.approx(2 * 8 / 128)
    assert split.p_of_fall("B", "wilcoxon") == pytest.approx(2 * 2 / 128)
    assert split.p_of_fall("V", "wilcoxon") == split.p_of_fall("L", "sign") == 1


def test_agreement_is_the_prediction_interval_of_one_more_split():
    # 3 + 2.776 * sqrt(2.5 * 1.2) is 7.809, and rounding adds 0.05.
    assert [tables.agrees(x, [1, 2, 3, 4, 5], 0.1) for x in (7.85, 7.87)] == [True, False]


def test_only_the_papers_data_sets_get_verdicts():
    results = pd.concat(
        results_of("knn", dict.fromkeys(claims.DATASETS, ([10, bias], [3, 4])), split)
        for split, bias in enumerate([14, 15, 16])
    )
    text = tables.render(results)
    assert "| Bias (B) | +4.9 | +5.0 (+4.0 to +6.0) | yes |" in text
    assert "| Net variance (V) | -0.8 | +1.0 (+1.0 to +1.0) | **no** |" in text
    assert "| Variance falls | Mean change in V | < 0 | 1 (1 to 1) | 0 of 3 |" in text
    text = tables.render(results[results["dataset"] != "iris"])
    assert "| Bias (B) | +4.9 | +5.0 (+4.0 to +6.0) | n/a |" in text


def test_a_figure_shows_the_mean_and_range_up_to_the_last_level_that_matters():
    results = pd.concat(
        results_of("depth", dict.fromkeys(["a", "b", "glass"], (biases, [1] * 5)), split)
        for split, biases in enumerate([[30, 20, 20, 20, 20], [40, 30, 10, 10, 10]])
    ).replace({"value": {5: math.inf}})
    glass, other = figures.draw(results).axes
    assert (glass.get_title(), other.get_title()) == ("glass", "a")
    np.testing.assert_allclose(glass.lines[1].get_xydata(), [[1, 0.35], [2, 0.25], [3, 0.15]])
    band = glass.collections[1].get_paths()[0].get_extents()
    assert (band.y0, band.y1) == pytest.approx((0.1, 0.4))


# The command

HEADER = "@relation r\n@attribute x real\n@attribute s {b,a}\n@attribute class {yes,no}\n@data\n"
ROWS = "1,a,no\n?,b,yes\n3,?,no\n"
SMALL = ["--samples", "3", "--splits", "2", "--jobs", "1", "--datasets", "wine"]


@needs_arff
def test_arff_symbols_are_numbered_as_declared(tmp_path):
    (tmp_path / "small.arff").write_bytes(b"% Caf\xe9\n" + (HEADER + ROWS).encode())
    (data,) = datasets.load(tmp_path, None)
    np.testing.assert_array_equal(data.X, [[1, 1], [np.nan, 0], [3, np.nan]])
    assert (data.y.tolist(), data.n_symbols, data.n_classes) == ([1, 0, 1], (0, 2), 2)


@needs_uci
def test_the_papers_data_sets_load():
    loaded = {data.name: data for data in datasets.load(UCI, None)}
    assert loaded.keys() == claims.DATASETS
    assert (loaded["audiology"].X.shape, np.isnan(loaded["audiology"].X).sum()) == ((226, 69), 317)


@pytest.fixture
def refusal(tmp_path, capsys):
    def run(*arguments):
        assert command.main(["--output", str(tmp_path), *map(str, arguments)]) == 2
        return capsys.readouterr().err

    return run


@needs_arff
@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (HEADER + ROWS + "1,c,no\n", "line 9"),
        (HEADER + ROWS + "1,a\n", "line 9"),
        (HEADER + ROWS + "one,a,no\n", "line 9"),
        (HEADER + ROWS + "1,'a,no\n", "line 9"),
        (HEADER.replace("real", "date") + ROWS, "line 2"),
        ("x,y\n1,2\n", "line 2"),
        (HEADER + ROWS + "1,a,?\n", "row 4 has no class"),
        (HEADER + ROWS + "inf,a,no\n", "row 4 has an infinite value"),
        (HEADER.replace("real", "string") + ROWS, "'x' is text"),
        (HEADER.replace("{yes,no}", "real") + "1,a,2\n", "a nominal class"),
        (HEADER, "at least 3 rows"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, refusal, text, problem):
    (tmp_path / "bad.arff").write_text(text)
    message = refusal("--data", tmp_path)
    assert message.startswith(f"error: {tmp_path / 'bad.arff'}: ")
    assert problem in message


def test_bad_places_and_names_are_refused(tmp_path, refusal):
    assert "has no .arff file" in refusal("--data", tmp_path)
    assert "is not a folder" in refusal("--data", tmp_path / "absent")
    assert "no data set 'glas'. Choose from iris, wine" in refusal("--datasets", "glas")
    assert "Pass another --output" in refusal("--output", __file__, "--experiments", "knn")


def test_a_missing_arff_reader_says_how_to_install_it(tmp_path, monkeypatch, refusal):
    monkeypatch.setitem(sys.modules, "arff", None)
    (tmp_path / "small.arff").write_text(HEADER + ROWS)
    assert "pip install -r examples/paper/requirements.txt" in refusal("--data", tmp_path)


@needs_arff
def test_a_run_resumes_only_with_its_own_settings(tmp_path, refusal):
    arguments = [*SMALL, "--experiments", "pruning", "--trees", "sklearn"]
    assert command.main([*arguments, "--output", str(tmp_path)]) == 0
    results = (tmp_path / "results.csv").read_text()
    kept, lost = sorted((tmp_path / "curves" / "pruning").iterdir())
    inode = kept.stat().st_ino
    lost.unlink()
    assert "number of samples was 3, and is now 4" in refusal(*arguments, "--samples", 4)
    assert not lost.exists()
    assert command.main([*arguments, "--output", str(tmp_path)]) == 0
    assert (kept.stat().st_ino, (tmp_path / "results.csv").read_text()) == (inode, results)

    (tmp_path / "wine.arff").write_text(HEADER + ROWS)
    assert f"{kept} is from another run: its data was" in refusal(*arguments, "--data", tmp_path)
    kept.write_text("{")
    assert f"{kept} is damaged" in refusal(*arguments)


def test_without_java_the_stand_in_is_named(tmp_path, monkeypatch, capsys, refusal):
    monkeypatch.setattr(java, "find_problem", lambda: "Java was not found")
    assert "pass --trees sklearn" in refusal("--trees", "j48")
    assert command.main([*SMALL, "--experiments", "boosting", "--output", str(tmp_path)]) == 0
    assert "Java was not found.\nUsing scikit-learn's entropy trees" in capsys.readouterr().err
    for name in ("results.csv", "tables.md"):
        assert "(not C4.5)" in (tmp_path / name).read_text(encoding="utf-8")


def test_the_command_with_j48(in_java, tmp_path):
    arguments = [*SMALL, "--trees", "j48", "--rounds", "3", "--output", tmp_path]
    subprocess.run([sys.executable, ROOT / "examples" / "paper", *arguments], check=True)
    results = pd.read_csv(tmp_path / "results.csv")
    assert list(results)[:5] == ["experiment", "dataset", "split", "value", "loss"]
    assert len(results) == 2 * (12 + 31 + 3 + 11)
    assert set(results["ties"]) == {"lowest"}
    # The experiments share their samples, so they agree where their learners do.
    loss = results.pivot(index="split", columns=["experiment", "value"], values="loss")
    assert loss["pruning", 25].tolist() == loss["boosting", 1].tolist()
    assert loss["pruning", 100].tolist() == loss["depth", math.inf].tolist()
    assert loss["pruning", 25].max() < 0.3 < loss["depth", 1].min() < loss["pruning", 0].min()
    assert len(list(tmp_path.glob("paper_*.png"))) == 3
