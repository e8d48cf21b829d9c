"""The conversions that only large input reaches: threads, hash tables and chunks."""

import threading

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bvd
from bvd._inputs import distinct, labels, truths
from bvd._inputs.containers import arrow, kinds, tables
from bvd._problem import Chunked

N, M = 700, 5


@pytest.fixture(autouse=True)
def _everything_is_large(monkeypatch):
    for module, name, value in [
        (distinct, "BLOCK_CELLS", 97),
        (arrow, "BLOCK_CELLS", 97),
        (arrow, "LEAST_CHUNK_LENGTH", 1),
        (kinds, "SMALL_TABLE_CELLS", 0),
        (kinds, "SHORT_COLUMN", 0),
        (labels, "SLAB_CELLS", 50),
        (truths, "_BLOCK_CELLS", 50),
        (truths, "_THREAD_CELLS", 50),
        (tables, "LONG_COLUMN", 0),
    ]:
        monkeypatch.setattr(module, name, value)


def make_votes(n_classes, n=N):
    rng = np.random.default_rng(n_classes)
    truth = rng.integers(n_classes, size=n)
    others = rng.integers(n_classes, size=(n, M))
    return truth, np.where(rng.random((n, M)) < 0.5, truth[:, None], others)


def make_names(n_classes):
    """Of every length about the 12 and 16 bytes that are held inline, with shared beginnings."""
    names = {"é" * (i % 2) + "x" * (i % 41) + str(i // 41 or "") for i in range(n_classes - 1)}
    return np.array(sorted(names | {"x" * 20 + "y" + "x" * 20}), object)


def in_chunks(columns, kind=None, lengths=(1, 299, 0, 400)):
    """Each chunk is a slice, which does not start where its buffers do."""
    table = pa.table({f"m{j}": pa.array([c[0], *c], kind) for j, c in enumerate(columns)})[1:]
    starts = np.cumsum([0, *lengths])
    return pa.concat_tables([table.slice(*at) for at in zip(starts, lengths, strict=False)])


TEXT = {
    "NumPy": lambda cells: cells.astype(str),
    "NumPy by model": lambda cells: cells.astype(str, order="F"),
    "Arrow": lambda cells: in_chunks(cells.T, pa.string()),
    "Arrow, large": lambda cells: in_chunks(cells.T, pa.large_string()),
    "Arrow views": lambda cells: in_chunks(cells.T, pa.string_view()),
    "pandas": lambda cells: pd.DataFrame(cells).astype("string[pyarrow]"),
    "pandas categorical": lambda cells: pd.DataFrame(cells).astype("category"),
    "polars": lambda cells: pl.DataFrame(in_chunks(cells.T, pa.string())),
    "polars categorical": lambda cells: TEXT["polars"](cells).cast(pl.Categorical),
}


@pytest.mark.parametrize("n_classes", [3, 90, 257, 3000])
@pytest.mark.parametrize("form", TEXT)
def test_text_gives_the_result_of_its_codes(form, n_classes):
    names = make_names(n_classes)
    truth, votes = make_votes(len(names))
    cells = TEXT[form](names[votes])
    assert bvd.decompose(names[truth], cells, n_threads=3) == bvd.decompose(truth, votes)
    actual = bvd.decompose_examples(names[truth], cells, ties="lowest", n_threads=3)
    expected = bvd.decompose_examples(truth, votes, ties="lowest")
    assert actual.summary() == expected.summary()
    assert actual.main_prediction.tolist() == names[expected.main_prediction].tolist()


@pytest.mark.parametrize("form", list(TEXT)[2:])
def test_nulls_among_text(form):
    names = make_names(50)
    truth, votes = make_votes(50)
    gaps = np.random.default_rng(0).random(votes.shape) < 0.3
    gaps[:, 0] = False
    cells = TEXT[form](np.where(gaps, None, names[votes]))
    actual = bvd.decompose(names[truth], cells, nan_policy="omit", n_threads=3)
    expected = bvd.decompose(truth, np.where(gaps, np.nan, votes), nan_policy="omit")
    assert actual.to_dict() == pytest.approx(expected.to_dict())
    with pytest.raises(ValueError, match=rf"1'?\](.iloc)?\[{gaps[:, 1].argmax()}\] is (null|miss)"):
        bvd.decompose(names[truth], cells)


@pytest.mark.parametrize("dtype", ["S1", "S3", "S5", "U2", "S13", "U4", "S17"])
def test_cells_that_differ_in_one_byte(dtype):
    width = int(dtype[1:])
    names = np.array(sorted("a" * i + "b" + "a" * (width - i - 1) for i in range(width)), dtype)
    truth, votes = make_votes(width)
    assert bvd.decompose(names[truth], names[votes]) == bvd.decompose(truth, votes)


def test_more_labels_than_two_bytes_hold(monkeypatch):
    monkeypatch.setattr(distinct, "BLOCK_CELLS", 5000)
    truth, votes = make_votes(10**6, n=40_000)
    actual = bvd.decompose_examples(truth << 33, votes << 33, n_threads=3)
    expected = bvd.decompose_examples(truth, votes)
    assert np.array_equal(actual.main_prediction, expected.main_prediction << 33)


def test_the_first_bad_label_is_named_whichever_thread_finds_it():
    truth, votes = (np.array(list("abc"))[each] for each in make_votes(3))
    votes[400:, 2], votes[500:, 0] = "z", "y"
    with pytest.raises(ValueError, match=r"predictions\[400, 2\] is 'z'"):
        bvd.decompose(truth, votes, labels=list("abc"), n_threads=4)


def test_an_unused_category_need_not_be_among_the_labels():
    truth, votes = make_votes(3)
    frame = pd.DataFrame(votes).astype(pd.CategoricalDtype([7, 2, 1, 0]))
    assert bvd.decompose(truth, frame, labels=[0, 1, 2]) == bvd.decompose(truth, votes)
    frame.iloc[5, 3] = 7
    for api in (bvd, bvd.reference):
        with pytest.raises(ValueError, match=r"predictions\[3\].iloc\[5\] is 7"):
            api.decompose(truth, frame, labels=[0, 1, 2])


def test_damaged_offsets_are_refused():
    offsets = np.array([0, 1, 2, 2], np.int32)
    column = pa.StringArray.from_buffers(3, pa.py_buffer(offsets), pa.py_buffer(b"ab"))
    offsets[1] = 2**30
    with pytest.raises(ValueError, match="damaged"):
        bvd.decompose(list("aba"), [column, column])


@pytest.mark.parametrize("convert", [lambda table: table, pl.DataFrame], ids=["Arrow", "polars"])
@pytest.mark.parametrize("api", [bvd, bvd.reference])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"labels": [2, 1, 0], "ties": "lowest"},
        {"sample_weight": np.arange(N), "model_weight": np.arange(M)},
        {"loss": "squared"},
        {"loss": "absolute"},
        {"loss": lambda true, predicted: abs(true - predicted)},
    ],
    ids=lambda options: ",".join(options),
)
def test_chunks_give_the_result_of_the_whole(convert, api, options):
    truth, votes = make_votes(3)
    table = convert(in_chunks(votes.T))
    for true in (truth, bvd.Observations(votes[:, :2])):
        expected = bvd.decompose_examples(true, votes, **options)
        actual = api.decompose_examples(true, table, n_threads=3, **options)
        summary = api.decompose(true, table, n_threads=1, **options)
        assert actual.summary() == summary
        assert summary.to_dict() == pytest.approx(expected.summary().to_dict())
        np.testing.assert_allclose(actual.net_variance, expected.net_variance, atol=1e-12)
        np.testing.assert_allclose(actual.main_prediction, expected.main_prediction, atol=1e-12)


def test_the_other_functions_take_chunks():
    truth, votes = make_votes(2)
    table = in_chunks(votes.T)
    for function in (bvd.biasvar, bvd.kohavi_wolpert, bvd.confidence_interval):
        assert function(truth, table).bias == pytest.approx(function(truth, votes).bias)
    assert bvd.decompose(truth, table, threshold=0.5).loss == pytest.approx(
        (truth != votes.T).mean()
    )
    assert bvd.decompose(votes[0], table, model_axis=0) == bvd.decompose(votes[0], votes)


@pytest.mark.parametrize("loss", ["zero_one", "squared"])
def test_a_bad_cell_in_a_later_chunk_is_named(loss):
    truth, votes = make_votes(3)
    values = votes.astype(float)
    values[432, 3] = np.inf
    with pytest.raises(ValueError, match=r"predictions\['m3'\]\[432\] is inf"):
        bvd.decompose(truth, in_chunks(values.T), loss=loss)


@pytest.mark.parametrize("offset", [0, 2**24, 2**53])
def test_integers_stay_exact_beside_nulls(offset):
    truth, votes = make_votes(3)
    gaps = np.random.default_rng(0).random(votes.shape) < 0.3
    expected = bvd.decompose(truth, np.where(gaps, np.nan, votes), nan_policy="omit")
    frame = pd.DataFrame(votes + offset, dtype="Int64").mask(gaps)
    for cells in (frame, pa.table(frame), pl.DataFrame(frame.add_prefix("m"))):
        actual = bvd.decompose(truth + offset, cells, nan_policy="omit")
        assert actual.to_dict() == pytest.approx(expected.to_dict())


@pytest.mark.parametrize("form", TEXT)
def test_one_thread_converts_the_input_too(form, monkeypatch):
    names = make_names(3)
    truth, votes = make_votes(3)
    cells = TEXT[form](names[votes])
    monkeypatch.delattr(threading, "Thread")
    assert bvd.decompose(names[truth], cells, n_threads=1) == bvd.decompose(truth, votes)


@pytest.mark.parametrize("options", [{"loss": "log"}, {"loss": lambda a, b: abs(a - b)}])
def test_chunks_are_not_copied_whole(options, monkeypatch):
    truth, votes = make_votes(2)
    monkeypatch.delattr(Chunked, "__array__")
    actual = bvd.decompose(truth, in_chunks(votes.T), **options)
    assert actual.loss == pytest.approx(bvd.decompose(truth, votes, **options).loss)


def test_a_limit_on_threads_reaches_the_intervals(monkeypatch):
    truth, votes = make_votes(3)
    monkeypatch.delattr(threading, "Thread")
    actual = bvd.confidence_interval(truth << 40, in_chunks(votes.T << 40), n_threads=1)
    assert actual.loss.estimate == bvd.decompose(truth, votes).loss


def test_a_loss_function_meets_a_label_that_one_late_cell_has():
    truth, votes = make_votes(3)
    votes[-2, 3] = 9
    for cells in (votes, list(votes.T)):
        result = bvd.decompose(truth, cells, loss=lambda true, predicted: abs(true - predicted))
        assert result.loss == pytest.approx(np.abs(votes.T - truth).mean())


@pytest.mark.parametrize(
    ("value", "words"), [(-1, "negative"), (np.nan, "NaN"), (np.inf, "finite")]
)
def test_class_probabilities_in_blocks(value, words):
    counts = make_votes(9)[1] + 1.0
    shares = counts / counts.sum(axis=1, keepdims=True)
    for given in (counts, shares):
        np.testing.assert_allclose(bvd.ClassProbabilities(given).p, shares)
    shares[-2, 1:3] = value, shares[-2, 1:3].sum() + 1
    with pytest.raises(ValueError, match=rf"p\[{N - 2}, 1\].*{words}"):
        bvd.ClassProbabilities(shares)
