"""Models that arrive one at a time give what `decompose` gives for all at once."""

import copy
import pickle
import tracemalloc
from dataclasses import replace
from functools import partial, reduce

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from cases import LOSSES_AND_FORMS, assert_same, draw_case, uneven_costs

import bvd


def accumulate(y_true, models, weights=None, **options):
    accumulator = bvd.Accumulator(y_true, **options)
    for j, model in enumerate(models):
        accumulator.add(model, 1 if weights is None else weights[j])
    return accumulator


def pickled(accumulator):
    return pickle.loads(pickle.dumps(accumulator))


@pytest.mark.parametrize(("loss", "form"), LOSSES_AND_FORMS)
def test_adding_and_merging_equal_decompose(loss, form):
    for seed in range(25):
        y_true, predictions, options = draw_case(loss, form, seed)
        expected = bvd.decompose(y_true, predictions, **options)
        del options["model_axis"]
        models = predictions.swapaxes(0, 1)
        weights = options.pop("model_weight", np.ones(len(models)))
        assert_same(accumulate(y_true, models, weights, **options).result(), expected)
        shares = np.split(np.arange(len(models)), [0, 1, 3, 20, 20])
        parts = [pickled(accumulate(y_true, models[j], weights[j], **options)) for j in shares]
        assert_same(reduce(bvd.Accumulator.merge, parts).result(), expected)


@pytest.mark.parametrize("loss", ["zero_one", "squared", "absolute"])
@pytest.mark.parametrize("weights", [None, np.arange(1, 19)])
def test_many_examples_with_gaps(loss, weights):
    rng = np.random.default_rng(0)
    truth, models = rng.integers(3, size=70_000), rng.integers(3, size=(18, 70_000)).astype(float)
    models[:3, 40_000:] = np.nan
    options = {"loss": loss, "nan_policy": "omit"}
    expected = bvd.decompose(truth, models, model_weight=weights, **options)
    assert_same(accumulate(truth, models, weights, **options).result(), expected)


@pytest.mark.parametrize(("loss", "form"), LOSSES_AND_FORMS)
def test_batches_chunks_and_threads_change_nothing(loss, form, monkeypatch):
    monkeypatch.setattr("bvd._accumulate.ballots._BATCH", 2)
    monkeypatch.setattr("bvd._accumulate.ballots._BATCH_CELLS", 0)
    monkeypatch.setattr("bvd._accumulate.setting._CHUNK_CELLS", 10)
    monkeypatch.setattr("bvd._accumulate.setting._CHUNKS_PER_THREAD", 1)
    for seed in range(8):
        y_true, predictions, options = draw_case(loss, form, seed)
        expected = bvd.decompose(y_true, predictions, **options)
        del options["model_axis"]
        weights = options.pop("model_weight", None)
        one, two = (
            accumulate(y_true, predictions.swapaxes(0, 1), weights, n_threads=n, **options)
            for n in (1, 2)
        )
        assert one.result() == two.result()
        assert_same(one.result(), expected)
        assert_same(one.merge(two).result(), replace(expected, n_models=2 * expected.n_models))


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u2", "i2", "u4", "i4", "i8", "f4", ">f8"])
@pytest.mark.parametrize("labels", [[0, 1], [1, 0], [-1, 1], [3, 127, 4], range(300)])
def test_labels_of_any_type_are_looked_up(dtype, labels):
    rng = np.random.default_rng(0)
    truth, *models = rng.choice(np.array(labels).astype(dtype), (5, 700))
    models[-1][-1] = 9
    models[-2][0] = np.array(256).astype(dtype)
    assert_same(accumulate(truth, models).result(), bvd.decompose(truth, models))


@pytest.mark.parametrize(
    "wrap", [pd.Categorical, pa.array, pl.Series, partial(pl.Series, dtype=pl.Categorical)]
)
def test_categories_may_differ_from_model_to_model(wrap):
    rng, names = np.random.default_rng(0), ["b", "a", None, "d", "c"]
    truth = rng.choice(names[:2], 400)
    spans = [(0, 2), (1, 2), (0, 3), (1, 5), (3, 5), (0, 5)]
    models = [rng.choice(np.array(names[i:j], object), 400).tolist() for i, j in spans]
    expected = bvd.decompose(truth, dict(enumerate(models)), nan_policy="omit")
    assert_same(accumulate(truth, map(wrap, models), nan_policy="omit").result(), expected)
    with pytest.raises(ValueError, match=r"predictions.*\[\d+\] is .*omit"):
        accumulate(truth, map(wrap, models))


def test_one_thread_starts_no_other(monkeypatch):
    text = np.array(["cat", "dog"])[np.arange(1_000_000) % 2]
    monkeypatch.delattr("bvd._threads.threading")
    assert accumulate(text, [text, text], n_threads=1).result().loss == 0


def test_a_tally_widens_before_it_overflows():
    truth = np.arange(3000) % 2
    models = accumulate(truth, [truth] * 250 + [1 - truth] * 6)
    for _ in range(25):
        assert models.merge(models).result().loss == pytest.approx(6 / 256, rel=1e-12)
    assert models.n_models > 2**32
    models.add(1 - truth, 1)
    assert models.result().loss == pytest.approx((6 * 2**25 + 1) / (2**33 + 1), rel=1e-12)


@pytest.mark.parametrize("weight", [1e-320, 1e306])
def test_a_tally_takes_weights_of_any_scale(weight):
    truth, *models = np.random.default_rng(0).integers(3, size=(71, 3000))
    assert_same(accumulate(truth, models, [weight] * 70).result(), bvd.decompose(truth, models))


def test_a_tally_may_hold_nothing_but_gaps():
    gaps = np.full(3000, np.nan)
    models = accumulate(bvd.Observations(gaps[:, None]), [gaps] * 40, nan_policy="omit")
    with pytest.raises(ValueError, match="No examples are left"):
        models.result()


@pytest.mark.parametrize("loss", ["log", "brier"])
def test_models_that_agree_have_no_variance(loss):
    p = np.random.default_rng(0).dirichlet(np.full(5, 0.05), 1000)
    models = accumulate(np.arange(1000) % 5, [p] * 45, loss=loss)
    assert models.result().variance == 0
    assert_same(models.result(), bvd.decompose(np.arange(1000) % 5, [p] * 45, loss=loss))


@pytest.mark.parametrize(
    ("nan_policy", "models"), [("raise", [[1e154]]), ("omit", [[np.nan], [1e200]])]
)
def test_a_merge_that_overflows_changes_nothing(nan_policy, models):
    options = {"loss": "squared", "nan_policy": nan_policy}
    first, second = (accumulate([0], sign * np.array(models), **options) for sign in (1, -1))
    before = pickle.dumps(first)
    with pytest.raises(ValueError, match=r"other.*overflows"):
        first.merge(second)
    assert pickle.dumps(first) == before


@pytest.mark.parametrize("classes", [[2] * 300, [40] * 200, [2] * 20 + [5000] * 5, [300] * 3])
def test_any_number_of_classes_may_come_at_any_time(classes):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=400)
    models = [rng.integers(count, size=400) for count in classes]
    for ties in ("average", "lowest"):
        expected = bvd.decompose(truth, models, ties=ties)
        assert_same(accumulate(truth, models, ties=ties).result(), expected)


@pytest.mark.parametrize("first", [-128, 1, 250, 2**40])
def test_consecutive_labels_may_start_anywhere(first):
    labels = (first + np.arange(10)).astype("i1" if first < 0 else "u8")
    models = [labels[::-1], labels.clip(labels[3]), labels.clip(labels[3], labels[6])]
    assert_same(accumulate(labels, models).result(), bvd.decompose(labels, models))


@pytest.mark.parametrize("dtype", ["bool", "u1", ">i4", "f2"])
def test_narrow_values_are_widened_before_any_sum(dtype):
    models = np.array([[200, 0], [3, 250], [0, 0], [255, 1]]).astype(dtype)
    weights = [1, 5, 1, 1]
    expected = bvd.decompose([1, 0], models, loss="squared", model_weight=weights)
    assert_same(accumulate([1, 0], models, weights, loss="squared").result(), expected)


def test_a_light_first_model_far_away_costs_no_precision():
    models, weights = [[1e15], [1.25], [1.5], [1.125]], [1e-40, 1, 1, 1]
    expected = bvd.decompose([1], models, loss="squared", model_axis=0, model_weight=weights)
    assert_same(accumulate([1], models, weights, loss="squared").result(), expected)


@pytest.mark.parametrize(
    "weights", [None, np.full(500, 1e300), np.full(500, 1e-300), 2.0 ** np.arange(500)]
)
def test_a_far_first_model_costs_little_precision_at_any_scale_of_weights(weights):
    models = 1e9 + np.random.default_rng(0).normal(size=(500, 3))
    models[0] += 1e6
    expected = bvd.reference.decompose([1e9] * 3, models, loss="squared", model_weight=weights)
    result = accumulate([1e9] * 3, models, weights, loss="squared").result()
    assert result.variance == pytest.approx(expected.variance, rel=1e-11)


@pytest.mark.parametrize("loss", ["zero_one", "squared", "log", "brier"])
def test_memory_does_not_grow_with_the_models(loss):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=5000)
    model = truth if loss == "zero_one" else (truth + rng.random(5000)) / 2
    sizes = []
    for count in (260, 2600):
        tracemalloc.start()
        accumulator = accumulate(truth, [model] * count, loss=loss)
        # Only arrays count, as the threads of another test's cluster allocate too.
        arrays = [tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)]
        traces = tracemalloc.take_snapshot().filter_traces(arrays).traces
        tracemalloc.stop()
        sizes.append((sum(trace.size for trace in traces), len(pickle.dumps(accumulator))))
    assert sizes[0][0] >= truth.nbytes
    assert sizes[1] == pytest.approx(sizes[0], rel=0.01)


@pytest.mark.parametrize("loss", ["zero_one", "squared", "absolute"])
def test_nothing_is_shared_with_the_caller_or_a_copy(loss):
    truth, weights, buffer = np.array([0.0, 1.0]), np.array([1.0, 2.0]), np.array([0.0, 0.0])
    first = accumulate(truth, [buffer], loss=loss, sample_weight=weights)
    empty = bvd.Accumulator(truth, loss=loss, sample_weight=weights)
    before = first.result()
    truth[:], weights[:], buffer[:] = 5, 7, 1
    for other in (copy.copy(first), empty.merge(first)):
        other.add(buffer)
        other.add(buffer)
        assert other.merge(other).n_models == 6
    assert first.result() == before
    assert repr(first) == f"<Accumulator: loss={loss!r}, n_models=1, n_examples=2>"


@pytest.mark.parametrize("nan_policy", ["raise", "omit"])
@pytest.mark.parametrize("loss", ["zero_one", "squared", "log"])
def test_unpickled_arrays_may_be_read_only_and_unaligned(loss, nan_policy):
    """As joblib's memory maps and Dask's frames are."""
    truth, buffers = np.arange(3000) % 2, []
    models = [truth * 1.0, np.ones(3000)] * 20
    first = accumulate(truth, models, loss=loss, nan_policy=nan_policy)
    data = pickle.dumps(first, 5, buffer_callback=buffers.append)
    second = pickle.loads(data, buffers=[memoryview(b"." + each.raw())[1:] for each in buffers])
    for model in models:
        second.add(model)
    assert_same(second.result(), first.merge(first).result())


def refuse_nine(true, predicted):
    return np.nan if predicted == 9 else float(true != predicted)


ROWS = np.array([[0.75, 0.25], [0.5, 0.5]])
FRAME = pd.DataFrame(ROWS, index=["x", "y"], columns=["p", "q"])


@pytest.mark.parametrize(
    ("options", "good", "bad", "message"),
    [
        ({}, [0, 0], [0, 1, 1], "has 3 values, but there are 2 examples"),
        ({}, [0, 0], [7, 0.5], r"predictions\[1\] is 0.5"),
        ({}, [0, 0], [7, None], r"predictions\[1\] is None.*omit"),
        ({}, [0, 0], ["a", "b"], r"y_true\[0\] is a number.*predictions\[0\] is text"),
        ({}, [0, 0], ROWS, "a row of 2 values per example, but the earlier models had one value"),
        ({}, [0, 0], np.zeros((2, 2, 2)), "one model's value"),
        ({"labels": [0, 1]}, [0, 0], [0, 2], r"predictions\[1\] is 2, which is not in labels"),
        ({"loss": refuse_nine}, [0, 0], [0, 9], r"loss\(0, 9\) is nan"),
        ({}, ROWS, ROWS * [[1], [2]], r"predictions\[1\] sums to 2"),
        ({}, FRAME, FRAME[["q", "p"]], "matched by position"),
        ({}, FRAME, FRAME[::-1], "indexes of the examples and predictions disagree"),
        ({"loss": "log"}, [0.5, 0.5], [0.5, 1.5], r"predictions\[1\] is 1.5"),
        ({"loss": "squared"}, [0, 0], [0, np.inf], r"predictions\[1\] is inf"),
        ({"loss": "squared"}, [0, 0], [0, 1e200], "examples 0 to 1.*overflows"),
        ({"loss": "squared", "nan_policy": "omit"}, [0, None], [0, np.inf], r"\[1\] is inf"),
        ({"loss": "log"}, ROWS, [[0, 1], [-0.2, 1.2]], r"predictions\[1, 0\] is -0.2"),
        ({"loss": "brier"}, ROWS, ROWS * [[1], [2]], r"predictions\[1\] sums to 2"),
        ({"loss": "absolute"}, [0, 0], [0, np.nan], r"predictions\[1\] is NaN"),
    ],
)
def test_a_failed_add_changes_nothing(options, good, bad, message):
    accumulator = accumulate([0, 1], [good], **options)
    before = pickle.dumps(accumulator)
    with pytest.raises(ValueError, match=message):
        accumulator.add(bad)
    assert pickle.dumps(accumulator) == before


def test_a_failed_first_add_settles_nothing():
    accumulator = bvd.Accumulator([0, 1])
    with pytest.raises(ValueError, match="sums to"):
        accumulator.add(2 * ROWS)
    with pytest.raises(ValueError, match="no models yet"):
        accumulator.result()
    accumulator.add([0, 0])
    assert accumulator.result().loss == 0.5


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf, "1", [1, 2]])
def test_a_bad_weight_is_refused(weight):
    with pytest.raises(ValueError, match="weight is"):
        bvd.Accumulator([0, 1]).add([0, 1], weight)


def test_only_gaps_are_an_error_only_in_the_result():
    accumulator = accumulate([0, 1], [[None, None]], nan_policy="omit")
    with pytest.raises(ValueError, match="No examples are left"):
        accumulator.result()
    accumulator.add([1, None])
    assert (accumulator.result().loss, accumulator.result().n_dropped) == (1, 1)


def test_the_probability_of_the_other_class_is_noticed():
    truth = np.arange(20) % 2
    with pytest.warns(UserWarning, match="pos_label=0"):
        accumulate(truth, [0.9 - 0.8 * truth], loss="brier")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {"y_true": [1, 0]}),
        ({}, {"y_true": [0, 1, 1]}),
        ({}, {"sample_weight": [1, 2]}),
        ({}, {"ties": "lowest"}),
        ({}, {"loss": "squared"}),
        ({"loss": uneven_costs}, {"loss": refuse_nine}),
        ({"loss": bvd.CostMatrix([[0, 1], [1, 0]])}, {"loss": bvd.CostMatrix([[0, 2], [1, 0]])}),
    ],
)
def test_merging_needs_the_same_arguments(ours, theirs):
    first = accumulate([0, 1], [[0, 0]], **ours)
    with pytest.raises(ValueError, match=f"differ in {next(iter(theirs))}"):
        first.merge(bvd.Accumulator(**{"y_true": [0, 1]} | theirs))
    with pytest.raises(TypeError, match="Pass an Accumulator"):
        first.merge(first.result())


def test_equal_functions_and_truths_merge_whatever_holds_them():
    first = accumulate(["a", "b"], [["a", "a"]], loss=partial(uneven_costs))
    second = accumulate(pd.Categorical(["a", "b"]), [["c", "b"]], loss=partial(uneven_costs))
    expected = bvd.decompose(["a", "b"], {1: ["a", "a"], 2: ["c", "b"]}, loss=uneven_costs)
    assert_same(first.merge(second).result(), expected)
