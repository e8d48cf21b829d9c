"""bvd inside a larger program: threads, forks, signals and memory."""

import os
import signal
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from awkward import KINDS, TERMS, TRUTH, VOTES, engine, make_votes

import bvd
from bvd._inputs._factorize import factorize

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def peak_bytes(function, *arguments, **options):
    """The most that Python and NumPy allocate during the call."""
    tracemalloc.start()
    try:
        function(*arguments, **options)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_calls_from_several_threads():
    problems = [make_votes(kind, 2000, 31, 7) for kind in KINDS]
    problems += [(truth.astype(str), votes.astype(str)) for truth, votes in problems[:2]]
    expected = [bvd.decompose(*problem) for problem in problems]
    with engine(small_blocks=True), ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda problem: bvd.decompose(*problem, n_threads=3), problems * 5))
    assert results == expected * 5


@pytest.mark.parametrize("n_threads", [1, 4])
def test_n_threads_start_and_none_outlives_the_call(n_threads, monkeypatch):
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda self: started.append(self) or start(self))
    with engine(small_blocks=True):
        bvd.decompose(*make_votes("uniform", 2000, 31, 7), n_threads=n_threads)
    assert len(started) == n_threads - 1
    assert not any(thread.is_alive() for thread in started)


@posix_only
def test_a_forked_child_can_use_threads(run_python):
    result = run_python("""
        import os, signal, numpy as np, bvd
        votes = np.random.default_rng(0).integers(3, size=(50_000, 40))
        before = bvd.decompose(votes[:, 0], votes, n_threads=4)
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(bvd.decompose(votes[:, 0], votes, n_threads=4) != before)
        print(os.wait()[1])
    """)
    assert result.stdout == "0\n", result.stderr


@posix_only
@pytest.mark.parametrize("n_threads", [1, 3])
def test_ctrl_c_ends_a_call_that_would_take_hours(run_python, n_threads):
    result = run_python(f"""
        import os, signal, threading, numpy as np, bvd
        signal.signal(signal.SIGINT, signal.default_int_handler)
        votes = np.broadcast_to(np.arange(1000, dtype=np.int16), (10**11, 1000))
        timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
        try:
            timer.start()
            bvd.decompose(votes[:, 0], votes, n_threads={n_threads})
        except KeyboardInterrupt:
            timer.join()
            print(threading.active_count(), bvd.decompose([0], [[0, 1]]).loss)
    """)
    assert result.stdout == "1 0.5\n", result.stderr


@posix_only
def test_a_signal_stops_the_encoding_of_text_part_way():
    words = np.broadcast_to(np.array("a", object), (1, 2**30))
    codes = np.zeros(words.shape, np.uint8)

    def add(*_):
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.005)
        return 1

    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            factorize(words, codes, {}, add)
    finally:
        signal.signal(signal.SIGVTALRM, previous)
    assert codes[0, -1] == 0


@pytest.mark.parametrize("model_axis", [0, 1])
def test_more_than_2_to_the_31_cells(model_axis):
    period, m = 1009, 250
    repeats = 2**31 // (period * m) + 1
    cycle = np.random.default_rng(0).choice(np.arange(3, dtype=np.uint8), period, p=[0.8, 0.1, 0.1])
    # Overlapping windows of a repeating series: every period has the same terms.
    series = np.tile(cycle, repeats + 1)[: period * repeats + m - 1]
    votes = np.lib.stride_tricks.sliding_window_view(series, m)
    assert votes.size > 2**31

    result = bvd.decompose(votes[:, 0], votes if model_axis else votes.T)
    expected = bvd.reference.decompose(votes[:period, 0], votes[:period])
    assert result.n_examples == period * repeats
    for name in TERMS:
        assert getattr(result, name) == pytest.approx(getattr(expected, name), abs=1e-12)


@posix_only
@pytest.mark.parametrize("transpose", [False, True])
def test_cells_more_than_2_to_the_32_bytes_apart(tmp_path, transpose):
    votes = VOTES.T if transpose else VOTES
    sparse_file = np.memmap(tmp_path / "votes", np.uint8, "w+", shape=(len(votes), 3 << 29))
    view = sparse_file[:, : votes.shape[1]]
    view[:] = votes
    (tmp_path / "votes").unlink()
    assert bvd.decompose(TRUTH, view) == bvd.decompose(TRUTH, VOTES)


def named(votes):
    return {str(j): column for j, column in enumerate(votes)}


NUMERIC = {
    "row per model": lambda v: v,
    "row per example": lambda v: v.T.copy(),
    "bool": lambda v: v > 0,
    "floats": lambda v: v.astype(np.float32),
    "byte-swapped": lambda v: v.astype(">i2"),
    "strided": lambda v: v[::2],
    "list of arrays": list,
    "dict": named,
    "pandas": lambda v: pd.DataFrame(v.T),
    "pandas, in blocks": lambda v: pd.DataFrame(named(v), copy=False),
    "pandas, mixed": lambda v: pd.DataFrame(v.T).astype({0: float}),
    "polars": lambda v: pl.DataFrame(named(v)),
    "Arrow": lambda v: pa.table(named(v)),
    "tensor": lambda v: pytest.importorskip("torch").from_numpy(v),
}


@pytest.mark.parametrize("convert", NUMERIC.values(), ids=NUMERIC)
def test_numbers_are_not_copied(convert):
    votes = np.random.default_rng(0).integers(3, size=(10, 300_000), dtype=np.int16)
    truth, predictions = votes[0], convert(votes)
    for labels in (None, [2, 1, 0]):
        # Less than a byte per example.
        assert peak_bytes(bvd.decompose, truth, predictions, labels=labels) < len(truth)


def scores_and_options(n):
    """For each way of decomposing: the truth, predictions with a row per model, and options."""
    rng = np.random.default_rng(0)
    votes = rng.integers(3, size=(10, n), dtype=np.int16)
    values = rng.random((10, n), np.float32)
    p = rng.dirichlet(np.ones(3), (10, n)).astype(np.float16)
    gappy = np.where(values < 0.2, np.nan, values)
    return {
        "squared": (values[0], values, {"loss": "squared"}),
        "absolute": (values[0], values, {"loss": "absolute"}),
        "outputs": (p[0], p, {"loss": "squared"}),
        "gaps": (values[0], gappy, {"loss": "squared", "nan_policy": "omit"}),
        "log": (votes[0], p, {"loss": "log"}),
        "brier": (votes[0], p, {"loss": "brier", "from_logits": True}),
        "one probability": (votes[0] > 0, (values + (votes[0] > 0)) / 2, {"loss": "log"}),
        "argmax": (votes[0], p, {}),
        "costs": (votes[0], votes, {"loss": bvd.CostMatrix(2 - np.eye(3))}),
        "weights": (votes[0], votes, {"model_weight": np.arange(10)}),
        "sample weights": (votes[0], votes, {"sample_weight": np.ones(n)}),
        "observations": (bvd.Observations(votes[:3].T), votes, {}),
    }


@pytest.fixture(scope="module")
def small_and_large():
    return scores_and_options(100_000), scores_and_options(400_000)


@pytest.mark.parametrize("way", scores_and_options(3))
def test_no_loss_needs_memory_per_example(api, small_and_large, way):
    small, large = (
        peak_bytes(api.decompose, truth, predictions, **options, n_threads=1)
        for truth, predictions, options in (ways[way] for ways in small_and_large)
    )
    assert large - small < 150_000  # Half a byte for each added example.


def test_intervals_do_not_copy_the_predictions():
    values = np.random.default_rng(0).random((5000, 400))
    options = {"loss": "squared", "n_resamples": 4, "n_threads": 2}
    assert peak_bytes(bvd.compare, values[:, 0], values, values, **options) < values.nbytes / 10


def test_the_codes_of_categoricals_are_not_copied():
    votes = np.random.default_rng(0).integers(3, size=(300_000, 4))
    frame = pd.DataFrame(votes).astype(pd.CategoricalDtype([2, 0, 1]))
    assert peak_bytes(bvd.decompose, frame[0], frame) < len(frame)


def test_memory_does_not_follow_the_largest_label(api):
    labels = np.array([-(2**62), 2**31, 2**62])
    for options in ({}, {"labels": labels}):
        assert peak_bytes(api.decompose, labels[TRUTH], labels[VOTES], **options) < 100_000


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_core_needs_little_memory(run_python):
    result = run_python("""
        import pathlib, numpy as np, bvd
        def peak():
            status = pathlib.Path("/proc/self/status").read_text()
            return int(status.partition("VmHWM:")[2].split()[0])
        votes = np.random.default_rng(0).integers(2**62, size=(100_000, 100))
        before = peak()
        bvd.decompose(votes[:, 0], votes, n_threads=2)
        bvd.decompose(votes[0], votes, n_threads=2)
        votes = votes.reshape(100, -1)
        bvd.decompose(votes[0], votes, n_threads=2)
        votes >>= 42
        for matrix in (votes, votes.reshape(-1, 100)):
            for loss in ("zero_one", "squared", "absolute"):
                bvd.decompose(votes[0], matrix, loss=loss, model_weight=range(100), n_threads=2)
        truth = np.arange(10_000) % 10
        votes %= 50
        for logits in (votes.reshape(100, -1, 10), votes.reshape(-1, 100, 10)):
            for loss in ("zero_one", "log", "brier"):
                bvd.decompose(truth, logits, loss=loss, from_logits=True, n_threads=2)
        print(peak() - before)
    """)
    assert result.returncode == 0, result.stderr
    assert int(result.stdout) < 32 * 1024


def test_no_reference_to_the_input_remains():
    arrays = [TRUTH.copy(), VOTES.copy(), VOTES + 0.5, VOTES.astype(object)]
    before = list(map(sys.getrefcount, arrays))
    bvd.decompose(arrays[0], arrays[1])
    bvd.decompose_examples(arrays[0], arrays[3])
    with pytest.raises(ValueError, match="whole number"):
        bvd.decompose(arrays[0], arrays[2])
    assert list(map(sys.getrefcount, arrays)) == before
