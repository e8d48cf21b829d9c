"""`bvd decompose`, against the library's own answers."""

import csv
import io
import json
import os
import pty
import signal
import subprocess
import sys
import termios
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import bvd
from bvd._cli import main

CLASSES = np.array(["ant", "bee", "cat"])
COSTS = np.array([[0, 1, 2.5], [4, 0, 1], [3, 6, 0]])
SMALL = "truth,a,b,c\ncat,cat,cat,dog\ndog,cat,cat,dog\n"
N = 240


@pytest.fixture(autouse=True)
def _beside_a_small_dump(in_empty_folder):
    Path("small.csv").write_text(SMALL)


@pytest.fixture(params=[None, 300], ids=["whole", "streamed"])
def _any_blocks(request, monkeypatch):
    if request.param:
        monkeypatch.setattr("bvd._dumps.formats.delimited.CHUNK_BYTES", request.param)


in_any_blocks = pytest.mark.usefixtures("_any_blocks")


@pytest.fixture
def run(run_command):
    return partial(run_command, "decompose")


@pytest.fixture
def result_of(run):
    return lambda *arguments: json.loads(run(*arguments, "--format", "json").out)


@pytest.fixture
def error_of(run):
    def error_of(*arguments, status=1):
        out, err = run(*arguments, status=status)
        assert (out, err.count("\n")) == ("", 1)
        return err

    return error_of


def save(y, predictions, name="dump.csv", **columns):
    models = {f"m{j}": column for j, column in enumerate(np.transpose(predictions))}
    pd.DataFrame({"truth": y, **columns, **models}).to_csv(name, index=False)
    return name


def votes(classes=CLASSES):
    """Sorted by class, and with the lowest last, so that no early block has it at all."""
    rng = np.random.default_rng(0)
    y = np.repeat([2, 1, 0], N // 3)
    wrong = rng.integers((y > 0)[:, None], 3, (N, 4))
    return classes[y], classes[np.where(rng.random((N, 4)) < 0.4, y[:, None], wrong)]


def scores():
    rng = np.random.default_rng(1)
    y = np.repeat([0, 1], N // 2)
    return np.array(["no", "yes"])[y], rng.normal(2 * y[:, None] - 1, 1.5, (N, 4))


def assert_same(found, expected, groups=None):
    assert found.pop("groups", {}) == {
        str(name): pytest.approx(part.to_dict()) for name, part in (groups or {}).items()
    }
    assert found == pytest.approx(expected.to_dict())


def command(*arguments, **options):
    line = [sys.executable, "-m", "bvd", *arguments]
    return subprocess.run(line, **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options)


# Results


@in_any_blocks
@pytest.mark.parametrize("ties", ["average", "lowest"])
@pytest.mark.parametrize("classes", [CLASSES, np.array([2, 9, 10])], ids=["text", "numbers"])
def test_classes_and_ties(result_of, classes, ties):
    y, predictions = votes(classes)
    terms = bvd.decompose_examples(y, predictions, ties=ties)
    assert terms.summary().n_ties > 20
    assert_same(result_of(save(y, predictions), "--ties", ties), terms.summary())
    found = result_of("dump.csv", "--ties", ties, "--by-class")
    assert list(found["groups"]) == list(map(str, classes))
    assert_same(found, terms.summary(), terms.by(y))


@in_any_blocks
def test_labels_set_the_order_of_ties(result_of):
    y, predictions = votes()
    expected = bvd.decompose(y, predictions, ties="lowest", labels=["cat", "ant", "bee"])
    assert expected != bvd.decompose(y, predictions, ties="lowest")
    found = result_of(save(y, predictions), "--ties", "lowest", "--labels", "cat, ant,bee")
    assert_same(found, expected)


@in_any_blocks
def test_groups_that_come_late_or_have_no_weight(result_of):
    y, predictions = votes()
    sites = np.array(["10", "9"] * 100 + ["idle"] * 20 + ["9", "late"] * 10)
    weights = np.random.default_rng(2).random(N)
    weights[:50] = weights[200:220] = 0
    terms = bvd.decompose_examples(y, predictions, sample_weight=weights)
    found = result_of(
        save(y, predictions, site=sites, w=weights), "--by", "site", "--weight-column", "w"
    )
    assert list(found["groups"]) == ["9", "10", "late"]
    assert_same(found, terms.summary(), terms.by(sites))


@in_any_blocks
@pytest.mark.parametrize("gap", ["", "NA", "skipped"])
def test_stretches_of_gaps(result_of, gap):
    y, predictions = votes(CLASSES.astype(object))
    predictions[:40] = predictions[100:150] = predictions[-40:] = predictions[::3, 1] = None
    terms = bvd.decompose_examples(y, predictions, nan_policy="omit")
    assert terms.summary().n_dropped == 130
    dump = save(y, np.where(pd.isna(predictions), gap, predictions))
    found = result_of(dump, "--nan-policy", "omit", "--missing", "skipped", "--by-class")
    assert_same(found, terms.summary(), terms.by(y))


@in_any_blocks
@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_real_values(result_of, loss):
    _, values = scores()
    y, predictions, halves = values[:, 0], values[:, 1:], np.arange(N) // 200
    terms = bvd.decompose_examples(y, predictions, loss=loss)
    found = result_of(save(y, predictions, half=halves), "--loss", loss.upper(), "--by", "half")
    assert_same(found, terms.summary(), terms.by(halves))


@in_any_blocks
@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("--loss log", {"loss": "log"}),
        ("--loss brier --from-logits", {"loss": "brier", "from_logits": True}),
        ("--threshold 0.3", {"threshold": 0.3}),
        ("--threshold 0.6 --from-logits", {"threshold": 0.6, "from_logits": True}),
        ("--loss log --pos-label no", {"loss": "log", "pos_label": "no"}),
    ],
)
def test_one_score_per_cell(result_of, flags, keywords):
    y, logits = scores()
    logits = -logits if "pos_label" in keywords else logits
    cells = logits if "from_logits" in keywords else 1 / (1 + np.exp(-logits))
    assert_same(result_of(save(y, cells), *flags.split()), bvd.decompose(y, cells, **keywords))


@pytest.mark.parametrize("loss", ["zero_one", "log", "brier"])
def test_a_file_of_logits_per_model(result_of, loss):
    y, _ = votes()
    logits = list(np.random.default_rng(3).normal(size=(3, N, 3)))
    for seed, each in enumerate(logits):
        np.save(f"seed{seed}.npy", each)
    np.save("gold.npy", y)
    found = result_of("seed*.npy", "--truth", "gold.npy", "--from-logits", "--loss", loss)
    assert_same(found, bvd.decompose(y, logits, loss=loss, from_logits=True))


def test_scores_of_the_wrong_class_get_a_warning_even_when_quiet(run):
    y, logits = scores()
    err = run(save(y, -logits), "--loss", "log", "--from-logits", "-q").err
    assert err.startswith("bvd: warning: dump.csv: the dump was read as the probability of 'yes'")
    assert err.endswith("pass --pos-label 'no'.\n")


@in_any_blocks
def test_intervals(result_of, run):
    y, predictions = votes()
    patients = [f"p{i % 30}" for i in range(N)]
    flags = save(y, predictions, patient=patients), "--interval", "--cluster-column", "patient"
    expected = bvd.confidence_interval(y, predictions, groups=patients, confidence=0.8)
    found = result_of(*flags, "--confidence", "0.8")["intervals"]
    assert found == json.loads(json.dumps(expected.to_dict()))

    expected = bvd.confidence_interval(y, predictions, groups=patients)
    [row] = csv.DictReader(io.StringIO(run(*flags, "--format", "csv").out))
    assert [float(row[f"bias{end}"]) for end in ("", "_low", "_high")] == list(expected.bias)
    assert run(*flags).out.endswith(f"\n\n{expected!r}\n")


# Costs


@in_any_blocks
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("costs.csv", "0,1,2.5\n4,0,1\n3,6,0\n"),
        ("costs.txt", "0 1 2.5\n4 0 1\n3 6 0\n"),
        ("costs.json", "[[0, 1, 2.5], [4, 0, 1], [3, 6, 0]]"),
        ("costs.csv", "cat,ant,bee\n0,3,6\n2.5,0,1\n1,4,0\n"),
        ("costs.csv", "cat,0,3,6\nant,2.5,0,1\nbee,1,4,0\n"),
        ("costs.csv", ",bee,cat,ant\nant,1,2.5,0\ncat,6,0,3\nbee,0,1,4\n"),
        ("costs.csv", "true;ant;bee;cat\r\nant;0;1;2,5\r\nbee;4;0;1\r\ncat;3;6;0\r\n"),
        ("costs.npy", None),
    ],
)
def test_each_layout_of_costs(result_of, name, text):
    y, predictions = votes()
    Path(name).write_text(text) if text else np.save(name, COSTS)
    expected = bvd.decompose(y, predictions, loss=bvd.CostMatrix(COSTS, CLASSES))
    assert_same(result_of(save(y, predictions), "--costs", name), expected)


@in_any_blocks
@pytest.mark.parametrize("classes", [[1, 2, 3], ["a", "b", "unsure"], [1, "b", "unsure"]])
def test_the_best_compromise_may_be_a_class_that_no_cell_has(result_of, classes):
    costs = [[0, 10, 1], [10, 0, 1], [1, 1, 0]]
    pd.DataFrame(costs, classes, classes).to_csv("costs.csv")
    cells = np.array(classes, object)[np.random.default_rng(4).integers(0, 2, (N, 5))]
    y, predictions = cells[:, 0], cells[:, 1:]
    terms = bvd.decompose_examples(
        y, predictions, loss=bvd.CostMatrix(costs, classes), labels=classes
    )
    assert classes[2] in terms.main_prediction.tolist()
    assert_same(result_of(save(y, predictions), "--costs", "costs.csv"), terms.summary())


def test_unnamed_costs_follow_labels(result_of):
    y, predictions = votes()
    np.save("costs.npy", COSTS)
    expected = bvd.decompose(y, predictions, loss=bvd.CostMatrix(COSTS, CLASSES[::-1]))
    found = result_of(save(y, predictions), "--costs", "costs.npy", "--labels", "cat,bee,ant")
    assert_same(found, expected)


@in_any_blocks
def test_costs_with_a_threshold(result_of):
    y, logits = scores()
    Path("costs.csv").write_text("yes,no\n0,5\n1,0\n")
    loss = bvd.CostMatrix([[0, 1], [5, 0]], ["no", "yes"])
    expected = bvd.decompose(y, logits, loss=loss, threshold=0.2, from_logits=True)
    flags = "--costs", "costs.csv", "--threshold", "0.2", "--from-logits"
    assert_same(result_of(save(y, logits), *flags), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1,2,3\n1,0,2,3\n", "costs.csv has 2 rows and 4 columns"),
        ("0,1\n,0\n", "costs.csv, line 2, column 1, has no finite cost"),
        ("cat,dog\n0,1\n1,x\n", "costs.csv, line 3, column 2, has 'x' where a number is needed"),
        ("1,0\n0,1\n", "In costs.csv, the cost of 'dog' for 'cat' is 0, so that wrong answer"),
        ("cat,cat\n0,1\n1,0\n", "the classes 'cat', 'cat' repeat"),
        (",cat,cow\ncat,0,1\ndog,1,0\n", "the rows are for 'cat', 'dog' but the columns for"),
        ("0,1,1\n1,0,1\n1,1,0\n", "has costs for 3 classes, but the truth has 'cat', 'dog'"),
        ("cat,cow\n0,1\n1,0\n", "Give it a row and a column there, in --costs FILE."),
    ],
)
def test_bad_costs(error_of, text, message):
    Path("costs.csv").write_text(text)
    assert message in error_of("small.csv", "--costs", "costs.csv")


# Each example's terms


@in_any_blocks
@pytest.mark.parametrize("name", ["terms.csv", "terms.tsv", "terms.parquet"])
@pytest.mark.parametrize(
    "classes", [CLASSES, [2, 9, 300], [True, False, False]], ids=["text", "numbers", "flags"]
)
def test_per_example(run, name, classes):
    y, predictions = votes(np.array(classes, object))
    predictions[200] = None
    known = {"id": [f"e{i}" for i in range(N)], "group": ["x", "y"] * (N // 2)}
    known["sample_weight"] = np.arange(N) / 2
    flags = "--by", "group", "--weight-column", "sample_weight", "--nan-policy", "omit"
    run(save(y, predictions, **known), *flags, "--per-example", name)

    terms = bvd.decompose_examples(y, predictions, nan_policy="omit").to_frame()
    expected = pd.concat([pd.DataFrame(known), terms], axis=1)
    if name.endswith("parquet"):
        found = pd.read_parquet(name)
    else:
        found = pd.read_csv(name, sep="\t" if name.endswith("tsv") else ",")
    assert list(found) == list(expected)
    for column in expected:
        cells = [[None if pd.isna(x) else x for x in each[column]] for each in (found, expected)]
        assert cells[0] == pytest.approx(cells[1]), column


@in_any_blocks
def test_parquet_takes_text_that_comes_after_numbers(run):
    ids, y = [*range(N), "007"], [1, 2] * (N // 2) + [1]
    predictions = np.array([y, y], object).T
    predictions[-1] = "no idea"
    run(save(y, predictions, id=ids), "--per-example", "terms.parquet")
    found = pq.read_table("terms.parquet").to_pydict()
    assert found["id"] == list(map(str, ids))
    assert found["main_prediction"] == [*map(str, y[:-1]), "no idea"]


@in_any_blocks
def test_examples_without_ids_are_numbered(run):
    y, logits = scores()
    run(save(y, logits), "--loss", "log", "--from-logits", "--per-example", "terms.csv")
    expected = bvd.decompose_examples(y, logits, loss="log", from_logits=True).to_frame()
    found = pd.read_csv("terms.csv", index_col="id").rename_axis(None)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


# Reports


def test_results_and_remarks_go_to_their_own_streams(run):
    Path("small.csv").write_text(SMALL + "dog,cow,dog,dog\n")
    out, err = run("small.csv")
    dump = bvd.read_dump("small.csv")
    assert out == f"{bvd.decompose(dump.y_true, dump.predictions)!r}\n"
    assert err.startswith("Read 3 examples, 3 models, 2 classes from small.csv")
    assert err.endswith("predicted but never true: 'cow'.\n")
    assert run("--quiet", "small.csv") == (out, "")


def test_a_table_of_groups(run):
    assert run("small.csv", "--by-class").out.endswith(
        "\n\n"
        "group  examples  models    loss    bias  net variance  variance\n"
        "cat           1       3  0.3333  0.0000        0.3333    0.3333\n"
        "dog           1       3  0.6667  1.0000       -0.3333    0.3333\n"
    )


def test_csv_has_the_whole_and_then_each_group(run, result_of):
    rows = list(csv.DictReader(io.StringIO(run("small.csv", "--by-class", "--format", "csv").out)))
    assert list(rows[0]) == ["group", *result_of("small.csv")]
    found = [(row["group"], float(row["loss"])) for row in rows]
    assert found == [("", 1 / 2), ("cat", pytest.approx(1 / 3)), ("dog", pytest.approx(2 / 3))]


def test_labels_stay_text_in_spreadsheets_and_terminals(run, result_of):
    safe = {"=1+1": "'=1+1", "@x": "'@x", "+a": "'+a", "-a": "'-a", "\x1b[2J": "\\x1b[2J"}
    safe |= {"a\u202eb": "a\\u202eb", "a\xa0b": "a\xa0b", "two\nlines": "two\nlines", "-1": "-1"}
    y = list(safe)
    dump = save(y, np.array([y, y]).T, id=y)
    out, err = run(dump, "--by-class", "--format", "csv", "--per-example", "terms.csv")
    assert {row["group"] for row in csv.DictReader(io.StringIO(out))} == {"", *safe.values()}
    terms = pd.read_csv("terms.csv")
    assert terms["id"].tolist() == terms["main_prediction"].tolist() == list(safe.values())
    assert not {"\x1b", "\u202e"} & set(err + "".join(run(dump, "--by-class")))
    assert set(result_of(dump, "--by-class")["groups"]) == set(y)


def test_plot(run):
    y = ["$x$", "\x1b[2J", "猫"]
    dump = save(y, np.array([y, y[::-1]]).T)
    err = run(dump, "--by-class", "--plot", "bars.svg", "-q").err
    assert err.startswith("bvd: warning: bars.svg: Glyph")
    assert err.count("\n") == 1
    ElementTree.parse("bars.svg")
    assert "all examples" in Path("bars.svg").read_text()
    for name, start in [("bars.png", b"\x89PNG"), ("bars.PDF", b"%PDF")]:
        run("small.csv", "--plot", name)
        assert Path(name).read_bytes().startswith(start)


def test_plot_without_its_extra(error_of, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert 'pip install ".[plot]"' in error_of("small.csv", "--plot", "bars.png")


# Errors


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--loss hinge", "invalid choice: 'hinge'"),
        ("--loss log --costs c.csv", "Leave --loss out"),
        ("--by a --by-class", "either --by or --by-class"),
        ("--loss squared --by-class", "Leave --by-class out"),
        ("--loss squared --threshold 0", "Leave --threshold out"),
        ("--loss brier --threshold 0.5", "Leave --threshold out"),
        ("--threshold nan", "Pass a probability from 0 to 1"),
        ("--confidence 0.9", "Pass --interval too"),
        ("--interval --confidence 95", "such as 0.95"),
        ("--truth - --costs -", "only one file"),
        ("--\x1b[2J", "unrecognized arguments: --\\x1b[2J"),
    ],
)
def test_bad_flags(error_of, flags, message):
    assert message in error_of("small.csv", *flags.split(), status=2)


@pytest.mark.parametrize(
    "name", ["a", "loss=0.3.csv", "my loss='log' y_true (pos_label) is.csv", "a threshold.csv"]
)
@pytest.mark.parametrize(
    ("rows", "flags", "start", "way_out"),
    [
        ("0,1,0\n1,,1", "", ", line 3, column 'm0', is", "the gaps with --nan-policy omit."),
        ("0.5,1.5,2\n1,2,3", "", ", line 2, column 'truth', is 0.5", "--loss squared or absolute."),
        ("0,0.5,0.1\n1,0.2,0.7", "", ", line 2, column 'm0', is 0.5", "pass a --threshold, or"),
        ("0,0.5,3\n1,2,1", "--loss log", ", line 2, column 'm1', is 3", "pass --from-logits."),
        ("0,1,0\n1,0,1", "--pos-label 1", ": --pos-label says", "leave --pos-label out."),
        ("0,1,0\n1,0,1", "--labels 0,1,0", ": --labels repeats 0", "List each class once."),
        ("0,1,0\n1,y_true,1", "--labels 0,1", ", line 3, column 'm0', is 'y_true'", "--labels out"),
        ("0,0.2,0.1\n1,0.9,0.6", "--loss log --pos-label 2", ": --pos-label is 2", "Pass the one"),
        (
            "0,1e200,0\n1,1,1",
            "--loss squared",
            ": Some values are so large",
            "Scale down the truth",
        ),
    ],
)
def test_errors_name_the_file_and_speak_of_flags(error_of, name, rows, flags, start, way_out):
    Path(name).write_text(f"truth,m0,m1\n{rows}\n")
    error = error_of(name, *flags.split())
    assert error.startswith(f"bvd: error: {name}{start}")
    assert way_out in error
    rest = error.replace(name, "").replace("'y_true'", "")
    assert not any(word in rest for word in ["=", "y_true", "bvd.", "_label", "_logits"]), rest


def test_a_name_that_is_not_utf8(run, error_of):
    name = os.fsdecode(b"caf\xe9\x1b.csv")
    assert "caf\\xe9\\x1b.csv matches no file" in error_of(name)
    Path(name).write_text(SMALL)
    assert "from caf\\xe9\\x1b.csv" in run(name, "--per-example", f"terms of {name}").err


def test_a_fault_is_one_line_with_a_status_of_its_own(error_of, monkeypatch):
    monkeypatch.setattr(bvd, "decompose", lambda *_, **__: 1 / 0)
    assert "is a fault in bvd" in error_of("small.csv", status=70)


# Output files


@pytest.mark.parametrize("flag", ["--per-example", "--plot"])
@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("target", ["models.csv", "gold.txt", "costs.csv"])
def test_no_input_is_overwritten(error_of, flag, link, target):
    texts = {"models.csv": "a,b\n0,1\n1,1\n", "gold.txt": "0\n1\n", "costs.csv": "0,1\n2,0\n"}
    for name, text in texts.items():
        Path(name).write_text(text)
    link(target, "out.svg")
    inputs = "models.csv", "--truth", "gold.txt", "--costs", "costs.csv"
    assert "also an input" in error_of(*inputs, flag, "out.svg")
    assert {name: Path(name).read_text() for name in texts} == texts


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--per-example ./small.csv", "also an input"),
        ("--per-example .", "is a folder"),
        ("--per-example new/", "is a folder"),
        ("--per-example -", "standard output holds the results"),
        ("--per-example new/terms.csv", "folder does not exist"),
        ("--per-example terms.csv.gz", "Choose .csv, .tsv, .parquet"),
        ("--per-example a.png --plot ./a.png", "name the same file"),
        ("--plot bars", "End its name in .png"),
    ],
)
def test_outputs_are_checked_first(error_of, flags, message):
    assert message in error_of("small.csv", *flags.split())
    assert [path.name for path in Path().iterdir()] == ["small.csv"]


@pytest.mark.parametrize("name", ["terms.csv", "terms.parquet"])
@pytest.mark.parametrize("cause", ["bad row", signal.SIGINT, signal.SIGTERM])
def test_nothing_is_left_half_written(run, monkeypatch, name, cause):
    monkeypatch.setattr("bvd._dumps.formats.delimited.CHUNK_BYTES", 300)
    Path("small.csv").write_text(Path(save(*votes(), "small.csv")).read_text() + "ant,ant\n")
    Path(name).write_text("before")
    calls, decompose = [], bvd.decompose_examples

    def interrupted(*arguments, **keywords):
        calls.append(None)
        if len(calls) == 3 and cause != "bad row":
            signal.raise_signal(cause)
        return decompose(*arguments, **keywords)

    monkeypatch.setattr(bvd, "decompose_examples", interrupted)
    run("small.csv", "--per-example", name, status=1 if cause == "bad row" else 128 + cause)
    assert len(calls) >= 3
    assert Path(name).read_text() == "before"
    assert {path.name for path in Path().iterdir()} == {"small.csv", name}


def test_an_output_keeps_its_link_and_its_mode(run):
    Path("private.csv").touch(0o600)
    Path("terms.csv").symlink_to("private.csv")
    run("small.csv", "--per-example", "terms.csv")
    assert pd.read_csv("private.csv")["bias"].tolist() == [0, 1]
    assert Path("private.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk(error_of):
    error = error_of("small.csv", "--per-example", "/dev/full")
    assert "/dev/full cannot be written: No space left" in error
    with Path("/dev/full").open("w") as full:
        done = command("decompose", "small.csv", "-q", stdout=full)
    assert (done.returncode, done.stderr.count(b"\n")) == (1, 1)


# The process


def test_standard_input_and_an_ascii_terminal():
    text = SMALL.replace("dog", "émeu").encode()
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = command("decompose", "-", "--by-class", input=text, env=environment)
    assert b"= loss          0.5000" in done.stdout
    assert b"\\xe9meu" in done.stdout
    assert b"from standard input" in done.stderr


def test_redirected_input_is_not_overwritten():
    with Path("small.csv").open() as file:
        done = command("decompose", "-", "--per-example", "small.csv", stdin=file)
    assert (done.returncode, Path("small.csv").read_text()) == (1, SMALL)


def test_a_closed_pipe_is_no_error():
    reading, writing = os.pipe()
    os.close(reading)
    done = command("decompose", "small.csv", "-q", stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (128 + signal.SIGPIPE, b"")


def test_help_has_examples_and_imports_nothing_heavy(run_python):
    done = run_python(
        """
        import contextlib, sys
        from bvd._cli import main
        for arguments in ["--help"], ["decompose", "-h"], ["batch", "-h"], ["--version"]:
            with contextlib.suppress(SystemExit):
                main(arguments)
        print({"pyarrow", "tqdm", "pandas", "matplotlib"} & set(sys.modules))
        main(["decompose", "small.csv", "--by-class", "--per-example", "terms.csv", "-q"])
        print({"tqdm", "pandas", "matplotlib"} & set(sys.modules), file=sys.stderr)
        """
    )
    assert done.stdout.count("examples:\n  bvd ") == 3
    assert f"bvd {bvd.__version__}\nset()\n" in done.stdout
    assert done.stderr == "set()\n"


def test_main_runs_on_any_thread(result_of):
    with ThreadPoolExecutor() as pool:
        assert pool.submit(result_of, "small.csv").result()["loss"] == 0.5


@pytest.mark.parametrize(
    ("arguments", "unit"), [("decompose", b"examples/s"), ("batch", b"dumps/s"), ("batch -q", None)]
)
def test_a_terminal_gets_a_progress_bar(monkeypatch, arguments, unit):
    monkeypatch.setattr("bvd._cli.messages.BAR_DELAY", 0)
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    with os.fdopen(terminal, "w") as stderr, os.fdopen(screen, "rb") as lines:
        monkeypatch.setattr(sys, "stderr", stderr)
        assert main([*arguments.split(), "small.csv"]) == 0
        print("end", file=stderr, flush=True)
        first = lines.readline()
    assert unit in first if unit else first == b"end\r\n"


@pytest.mark.parametrize("spell", ["q{}".format, str, lambda n: f"q{n}" if n == 2990 else str(n)])
def test_an_id_is_refused_if_it_stands_again_in_a_later_block(spell, run_command, monkeypatch):
    monkeypatch.setattr("bvd._dumps.formats.delimited.CHUNK_BYTES", 15_000)
    text = "id,y,a,b\n" + "".join(f"{spell(n)},1,1,1\n" for n in range(3000))
    Path("dump.csv").write_text(text)
    assert "Read 3,000 examples" in run_command("decompose", "dump.csv").err
    Path("dump.csv").write_text(f"{text}{spell(7)},1,1,1\n")
    assert "line 3,002, repeats the id" in run_command("decompose", "dump.csv", status=1).err


def test_blocks_with_many_labels_and_groups_are_joined(run_command, monkeypatch):
    monkeypatch.setattr("bvd._dumps.formats.delimited.CHUNK_BYTES", 40_000)
    monkeypatch.setattr("bvd._dumps.usable._ENOUGH_CELLS", 8000)
    rng = np.random.default_rng(0)
    truth, sites = rng.integers(3000, size=(2, 9000))
    votes = truth[:, None] + rng.integers(2, size=(9000, 3))
    rows = (
        f"{site},w{y},w{a},w{b},w{c}\n"
        for site, y, (a, b, c) in zip(sites, truth, votes, strict=True)
    )
    Path("dump.csv").write_text("site,y,a,b,c\n" + "".join(rows))
    found = json.loads(run_command("decompose", "dump.csv", "--by=site", "--format=json").out)
    expected = bvd.decompose_examples(truth, votes).by(sites)
    assert {name: each["variance"] for name, each in found["groups"].items()} == pytest.approx(
        {str(name): each.variance for name, each in expected.items()}
    )
