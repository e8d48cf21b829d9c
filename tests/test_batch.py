"""`bvd batch`, on local processes and on a Dask cluster."""

import csv
import io
import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import bvd
from bvd._cli import tasks, workers

SMALL = "truth,a,b,c\ncat,cat,cat,dog\ndog,cat,cat,dog\n"
forks = pytest.mark.skipif(sys.platform != "linux", reason="only forked workers inherit a patch")


pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.fixture
def batch(run_command):
    return partial(run_command, "batch")


def votes(seed):
    cells = np.random.default_rng(seed).integers(0, 3, (30 + seed, 5))
    return cells[:, 0], cells[:, 1:]


def save_dumps(count):
    """Returns each one's decomposition, by its name."""
    Path("dumps").mkdir()
    for seed in range(count):
        cells, header = np.column_stack(votes(seed)), "truth,a,b,c,d"
        np.savetxt(f"dumps/{seed}.csv", cells, "%d", ",", header=header, comments="")
    return {f"dumps/{seed}.csv": bvd.decompose(*votes(seed)) for seed in range(count)}


def save_folders(count):
    for seed in range(count):
        y, predictions = votes(seed)
        Path(f"runs/{seed}").mkdir(parents=True)
        np.savetxt(f"runs/{seed}/answers.txt", y, "%d")
        for model, column in enumerate(predictions.T):
            np.savetxt(f"runs/{seed}/seed{model}.txt", column, "%d")
    return {f"runs/{seed}": bvd.decompose(*votes(seed)) for seed in range(count)}


def rows_in(name="out.csv"):
    with Path(name).open(newline="") as file:
        return list(csv.DictReader(file))


def assert_table(expected, name="out.csv"):
    """None stands for a dump that was refused."""
    found = [
        (row["dump"], None if row["error"] else (float(row["loss"]), float(row["bias"])))
        for row in rows_in(name)
    ]
    assert found == [(dump, each and (each.loss, each.bias)) for dump, each in expected.items()]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def opened_once_read(pipe):
    """The writing end of a named pipe. Until it is closed, whoever reads the pipe waits."""

    def attempt():
        with suppress(OSError):
            return os.fdopen(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK), "w")

    return wait_for(attempt)


# The table


@pytest.mark.parametrize("jobs", ["1", "3"])
def test_rows_come_in_the_order_of_the_paths(batch, jobs):
    expected = save_dumps(60)
    assert batch("dumps/*.csv", "-o", "out.csv", "-j", jobs) == ("", "Decomposed 60 dumps.\n")
    assert_table(expected)
    assert batch(*reversed(expected), "--output", "out.csv", "-j", jobs, "-q") == ("", "")
    assert_table(dict(reversed(expected.items())))


@pytest.mark.parametrize(
    ("suffix", "read"),
    [
        ("csv", pd.read_csv),
        ("out", pd.read_csv),
        ("TSV", pd.read_table),
        ("json", pd.read_json),
        ("jsonl", lambda name: pd.read_json(name, lines=True)),
        ("parquet", pd.read_parquet),
    ],
)
def test_each_format(batch, suffix, read):
    expected = save_dumps(1)["dumps/0.csv"].to_dict()
    batch("dumps/0.csv", "absent.csv", "-o", f"table.{suffix}", status=1)
    good, bad = read(f"table.{suffix}").to_dict("records")
    assert list(good) == ["dump", *expected, "error", "notes"]
    assert {name: good[name] for name in expected} == pytest.approx(expected)
    assert good["notes"].startswith("Read 30 examples, 4 models, 3 classes from dumps/0.csv")
    assert bad["error"].startswith("absent.csv matches no file")
    assert pd.isna([good["error"], bad["loss"]]).all()


def test_empty_parquet_columns_keep_their_types(batch):
    save_dumps(1)
    batch("dumps/0.csv", "--loss", "squared", "-o", "out.parquet")
    schema = pq.read_schema("out.parquet")
    types = [schema.field(name).type for name in ("error", "variance_on_biased", "n_ties")]
    assert types == [pa.string(), pa.float64(), pa.int64()]


def test_standard_output(batch):
    Path("a.csv").write_text(SMALL)
    assert batch("a.csv", "b.csv", status=1).out == (
        "dump   examples  models    loss    bias  net variance  variance\n"
        "a.csv         2       3  0.5000  0.5000        0.0000    0.3333\n"
        "b.csv  b.csv matches no file or folder. Check its spelling.\n"
    )
    assert json.loads(batch("a.csv", "--format", "json").out)[0]["loss"] == 0.5
    assert next(csv.DictReader(io.StringIO(batch("a.csv", "-o", "-").out)))["loss"] == "0.5"
    assert [path.name for path in Path().iterdir()] == ["a.csv"]


def test_groups_costs_and_intervals(batch):
    save_dumps(2)
    loss = bvd.CostMatrix([[0.5, 1, 2], [3, 0, 1], [1, 1, 0]])
    np.savetxt("dumps/costs.csv", loss.costs, delimiter=",")
    flags = "dumps/*", "--costs", "dumps/costs.csv", "--by-class", "--interval"
    batch(*flags, "-o", "out.csv")
    y, predictions = votes(1)
    terms = bvd.decompose_examples(y, predictions, loss=loss)
    interval = bvd.confidence_interval(y, predictions, loss=loss).loss

    rows = rows_in()[4:]
    assert [row["dump"] + row["group"] for row in rows] == [
        f"dumps/1.csv{x}" for x in ("", 0, 1, 2)
    ]
    losses = [each.loss for each in (terms.summary(), *terms.by(y).values())]
    assert [float(row["loss"]) for row in rows] == losses
    assert (float(rows[0]["loss_low"]), float(rows[0]["loss_high"])) == interval[1:]
    table = batch(*flags).out
    assert f"{interval.estimate:.4f} ± {interval.high - interval.estimate:.4f}" in table
    assert "noise effect" in table


def test_a_warning_is_said_and_noted(batch):
    Path("a.csv").write_text("truth,a,b\n" + "0,0.9,0.8\n1,0.2,0.1\n" * 50)
    err = batch("a.csv", "--loss", "log", "-o", "out.csv", "-q").err
    assert err.startswith("bvd: warning: a.csv: ")
    assert rows_in()[0]["notes"].endswith("pass --pos-label 0.")


def test_file_names_stay_text(batch):
    names = ["=1+1.csv", "\x1b[2J.csv", os.fsdecode(b"caf\xe9.csv")]
    for name in names:
        Path(name).write_text(SMALL)
    batch(*names, "@absent", "-o", "out.csv", "--plot", "bars.png", status=1)
    rows = rows_in()
    assert [row["dump"] for row in rows] == [
        "'=1+1.csv",
        "\\x1b[2J.csv",
        "caf\\xe9.csv",
        "'@absent",
    ]
    assert rows[3]["error"].startswith("'@absent")
    assert "\x1b" not in Path("out.csv").read_text() + "".join(batch(*names, "\x1b", status=1))
    batch(*names, "-o", "out.parquet")
    assert pq.read_table("out.parquet")["dump"].to_pylist()[:2] == names[:2]
    assert [row["dump"] for row in json.loads(batch(*names, "--format", "json").out)] == names


def test_plot(batch):
    save_dumps(2)
    batch("dumps/*", "absent.csv", "--by-class", "--plot", "bars.svg", status=1)
    picture = Path("bars.svg").read_text()
    assert [name in picture for name in ("dumps/0.csv", "dumps/1.csv", "absent")] == [1, 1, 0]


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--resume", 2, "Name it with --output FILE"),
        ("--truth -", 2, "cannot read standard input"),
        ("-j 0", 2, "from 1 up"),
        ("-j 2 --scheduler here", 2, "not allowed with"),
        ("-o out.xlsx", 1, "Choose .csv, .tsv, .json, .jsonl, .parquet"),
        ("-o new/out.csv", 1, "folder does not exist"),
        ("--costs absent.csv", 1, "Check --costs FILE"),
        ("-o dumps", 1, "is a folder"),
        ("--truth dumps/0.csv", 1, "no dump among the paths"),
    ],
)
def test_bad_flags(batch, flags, status, message):
    save_dumps(1)
    assert message in batch("dumps/0.csv", *flags.split(), status=status).err


# Dumps


def test_bad_dumps_stop_nothing_else(batch):
    expected = save_dumps(15)
    for seed in range(1, 13):
        Path(f"dumps/{seed}.csv").write_text(SMALL + "cat,dog\n")
        expected[f"dumps/{seed}.csv"] = None
    lines = batch("dumps/*", "-o", "out.csv", "-q", status=1).err.splitlines()
    assert_table(expected)
    assert lines[0] == f"bvd: error: {rows_in()[1]['error']}"
    assert lines[0].startswith("bvd: error: dumps/1.csv, line 4")
    assert lines[10:] == ["bvd: 2 more errors in the table.", "Decomposed 3 dumps; 12 refused."]


@pytest.mark.parametrize("flags", [[], ["--predictions", "*.txt"]])
def test_folders_with_their_own_truth(batch, flags):
    expected = save_folders(3)
    Path("runs/1/answers.txt").unlink()
    batch("runs/*", "--truth", "answers.txt", *flags, "-o", "out.csv", status=1)
    assert_table(expected | {"runs/1": None})
    assert "no truth file answers.txt in runs/1" in rows_in()[1]["error"]


def test_files_with_a_truth_beside_them(batch):
    for seed in range(2):
        Path(str(seed)).mkdir()
        for name, cells in zip(["answers", "votes"], votes(seed), strict=True):
            np.save(f"{seed}/{name}.npy", cells)
    batch("*/*.npy", "--truth", "answers.npy", "-o", "out.csv")
    assert_table({f"{seed}/votes.npy": bvd.decompose(*votes(seed)) for seed in range(2)})

    np.save("answers.npy", np.zeros(30, int))
    assert "could both be the truth" in batch("0/*.npy", "--truth", "answers.npy", status=1).err
    batch("0/votes.npy", "--truth", str(Path.cwd() / "answers.npy"), "-o", "out.csv")
    assert_table({"0/votes.npy": bvd.decompose(np.zeros(30, int), votes(0)[1])})


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
@pytest.mark.parametrize("target", ["runs/0/seed1.txt", "runs/0/answers.txt", "runs/1/seed1.txt"])
def test_no_input_is_overwritten(batch, target, link):
    save_folders(2)
    Path("runs/1/answers.txt").unlink()  # The files of a bad dump are inputs too.
    before = Path(target).read_text()
    if link:
        link(target, "out.csv")
    output = "out.csv" if link else target
    err = batch("runs/*", "--truth", "answers.txt", "-o", output, "--resume", status=1).err
    assert "also an input" in err
    assert Path(target).read_text() == before


@pytest.mark.parametrize("again", [[], ["--resume"]])
def test_a_glob_may_catch_the_earlier_output(batch, again):
    expected = save_dumps(2)
    flags = "dumps/*", "-o", "dumps/out.csv", "--plot", "dumps/bars.svg"
    for extra in [[], again, again]:
        batch(*flags, *extra)
        assert_table(expected, "dumps/out.csv")
    Path("dumps/out.csv").write_text(SMALL)
    assert "also an input" in batch(*flags, *again, status=1).err


def test_a_folder_may_hold_the_earlier_output(batch):
    expected = save_folders(1)
    for _ in range(2):
        batch("runs/0", "--truth", "answers.txt", "-o", "runs/0/out.csv")
        assert_table(expected, "runs/0/out.csv")


# Resuming


def test_resume_redoes_only_what_changed(batch):
    expected = save_folders(5)
    flags = "runs/*", "--truth", "answers.txt", "-o", "out.csv", "--resume"
    assert "5 dumps, 0 of them kept" in batch(*flags).err
    first = Path("out.csv").read_text()
    Path("out.csv").unlink()
    assert "5 dumps, 5 of them kept" in batch(*flags).err
    assert Path("out.csv").read_text() == first

    # The same size and the same time of modification, as `cp -p` can leave.
    truth, (y, predictions) = Path("runs/0/answers.txt"), votes(0)
    before = truth.stat()
    np.savetxt(truth, y[::-1], "%d")
    os.utime(truth, ns=(before.st_atime_ns, before.st_mtime_ns))
    expected["runs/0"] = bvd.decompose(y[::-1], predictions)
    Path("runs/1/seed3.txt").unlink()
    expected["runs/1"] = bvd.decompose(votes(1)[0], votes(1)[1][:, :3])
    assert "5 dumps, 3 of them kept" in batch(*flags, "-j", "1").err
    assert_table(expected)

    assert "0 of them kept" in batch(*flags, "--ties", "lowest").err
    assert float(rows_in()[4]["bias"]) == bvd.decompose(*votes(4), ties="lowest").bias


def test_resume_sees_new_costs_and_survives_a_torn_journal(batch):
    save_dumps(3)
    np.save("costs.npy", 1 - np.eye(3))
    flags = "dumps/*", "--costs", "costs.npy", "-o", "out.csv", "-j", "1", "--resume"
    batch(*flags)
    journal = Path(".out.csv.journal")
    whole, torn = journal.read_bytes().strip().splitlines()[:2]
    journal.write_bytes(b"\xff\0\n[1]\n" + whole + b"\n" + torn[:-20])
    assert "1 of them kept" in batch(*flags).err
    assert "3 of them kept" in batch(*flags).err
    np.save("costs.npy", 2 - 2 * np.eye(3))
    assert "0 of them kept" in batch(*flags).err
    assert float(rows_in()[0]["loss"]) == pytest.approx(2 * bvd.decompose(*votes(0)).loss)


@contextmanager
def stuck_batch():
    """A command whose last dump, a named pipe, never ends. All the others are in the journal."""
    os.mkfifo("dumps/last.csv")
    line = [sys.executable, "-m", "bvd", "batch", "dumps/*", "-o", "out.csv", "-j", "2"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        try:
            with opened_once_read("dumps/last.csv"):
                wait_for(lambda: Path(".out.csv.journal").read_text().count('"rows"') == 6)
                yield process
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_batch_goes_on(batch, monkeypatch, number):
    expected = save_dumps(6)
    Path("out.csv").write_text("before")
    monkeypatch.setenv("TMPDIR", str(Path("dumps").resolve().parent))
    with stuck_batch() as process:
        assert "Another `bvd batch`" in batch("dumps/0.csv", "-o", "out.csv", status=1).err
        # A terminal sends Ctrl-C to the workers too.
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        # Standard error ends only when every worker has.
        err = process.communicate(timeout=60)[1]
    if number != signal.SIGKILL:
        assert process.returncode == 128 + number
        assert err == "Stopped after 6 of 7 dumps. Add --resume to go on.\n"
    assert Path("out.csv").read_text() == "before"

    Path("dumps/last.csv").unlink()
    Path("dumps/0.csv").write_text(Path("dumps/1.csv").read_text())
    assert "6 dumps, 5 of them kept" in batch("dumps/*", "-o", "out.csv", "--resume").err
    assert_table(expected | {"dumps/0.csv": expected["dumps/1.csv"]})


# Workers


@forks
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_workers_that_die_or_fail(batch, monkeypatch, jobs):
    expected, open_dump = save_dumps(50), tasks.Run
    Path("once").touch()

    def open_or_fail(files, job):
        match files.predictions[0]:
            case "dumps/4.csv":
                os.kill(os.getpid(), signal.SIGKILL)
            case "dumps/20.csv" if Path("once").exists():
                Path("once").unlink()
                os._exit(1)
            case "dumps/30.csv":
                raise MemoryError
            case "dumps/40.csv":
                raise KeyError(7)
        return open_dump(files, job)

    monkeypatch.setattr(tasks, "Run", open_or_fail)
    for _ in range(2):
        batch("dumps/*", "-o", "out.csv", "-j", jobs, "--resume", status=1)
        assert_table(expected | {f"dumps/{seed}.csv": None for seed in (4, 30, 40)})
    died, out_of_memory, fault = filter(None, (row["error"] for row in rows_in()))
    assert died.startswith("The process that read dumps/4.csv died")
    assert out_of_memory == "dumps/30.csv: Out of memory."
    assert fault.startswith("dumps/40.csv: KeyError(7) is a fault in bvd")


def test_a_cluster_gives_the_local_table(batch, cluster):
    save_folders(4)
    Path("runs/2/seed1.txt").write_text("0\n1\n")
    np.save("costs.npy", 2 - 2 * np.eye(3))
    flags = "runs/*", str(Path("runs/0").resolve()), "--truth", "answers.txt", "--by-class"
    flags += "--costs", "costs.npy", "--format", "csv"
    local = batch(*flags, status=1)
    assert local.err.endswith("Decomposed 4 dumps; 1 refused.\n")
    assert batch(*flags, "--scheduler", cluster.scheduler.address, status=1) == local


def test_a_cluster_survives_a_killed_worker(batch, cluster):
    expected = save_dumps(8)
    Path("dumps/3.csv").rename("waiting.csv")
    os.mkfifo("dumps/3.csv")
    pids = cluster.run(os.getpid)

    def kill_the_reader():
        with opened_once_read("dumps/3.csv"):
            wait_for(lambda: Path(".out.csv.journal").read_text().count('"rows"') >= 1)
            Path("waiting.csv").replace("dumps/3.csv")
            stacks = cluster.call_stack()
            [reader] = [worker for worker, calls in stacks.items() if "_spool" in str(calls)]
            os.kill(pids[reader], signal.SIGKILL)
            wait_for(lambda: reader not in cluster.nthreads())

    with ThreadPoolExecutor() as pool:
        killing = pool.submit(kill_the_reader)
        batch("dumps/*", "-o", "out.csv", "--scheduler", cluster.scheduler.address)
        killing.result()
    assert_table(expected)


def test_a_cluster_that_cannot_run_a_task_is_no_bad_dump(cluster):
    with (
        workers.dask_pool(cluster.scheduler.address) as pool,
        pytest.raises(OSError, match="that its workers have this version of bvd"),
    ):
        list(workers.run_all(__import__, [["absent"]], pool))


def test_no_scheduler_or_no_dask(batch, monkeypatch):
    save_dumps(1)
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "50ms"}):
        deaf.bind(("127.0.0.1", 0))
        flags = "dumps/0.csv", "--scheduler", f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert "No Dask scheduler answers at tcp://127.0.0.1" in batch(*flags, status=1).err
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert 'pip install ".[dask]"' in batch(*flags, status=1).err
