"""Dask arrays give the local result, block by block."""

import os
import signal
import tracemalloc
from collections import Counter

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from cases import LOSSES_AND_FORMS, assert_same, draw_case, uneven_costs

import bvd

# With a row per example: all the models in a block, a few blocks to join, and many to accumulate.
CHUNKS = {"by example": (7, -1), "both ways": (3, 20), "by model": (30, 3)}


@pytest.fixture(autouse=True)
def _small_and_on_one_thread(request):
    """With a limit on chunks so low that these small arrays are not simply joined."""
    options = {} if "cluster" in request.fixturenames else {"scheduler": "sync"}
    with dask.config.set(options | {"array.chunk-size": 2000}):
        yield


@pytest.fixture(params=CHUNKS)
def lazily(request):
    return lambda array: da.from_array(array, (*CHUNKS[request.param], 2)[: array.ndim])


@pytest.mark.parametrize(("loss", "form"), LOSSES_AND_FORMS)
def test_blocks_give_the_local_result(loss, form, lazily):
    for seed in range(6):
        y_true, predictions, options = draw_case(loss, form, seed)
        expected = bvd.decompose(y_true, predictions, **options)
        predictions = lazily(predictions)
        if seed % 2:
            predictions, options["model_axis"] = predictions.swapaxes(0, 1), 0
        if seed % 3:
            if isinstance(y_true, bvd.Observations):
                y_true = bvd.Observations(da.from_array(y_true.values, 11))
            elif isinstance(y_true, np.ndarray):
                y_true = da.from_array(y_true, 11)
            options |= {k: da.from_array(v, 9) for k, v in options.items() if "weight" in k}
        assert_same(bvd.decompose(y_true, predictions, **options), expected)


@pytest.mark.parametrize(("loss", "form"), LOSSES_AND_FORMS)
def test_each_example_gets_its_local_terms(loss, form):
    for seed, chunks in enumerate(CHUNKS.values()):
        y_true, predictions, options = draw_case(loss, form, seed)
        expected = bvd.decompose_examples(y_true, predictions, **options)
        predictions = da.from_array(predictions, (*chunks, -1)[: predictions.ndim])
        examples = bvd.decompose_examples(y_true, predictions, **options)
        pd.testing.assert_frame_equal(examples.to_frame(), expected.to_frame(), rtol=1e-11)
        assert_same(examples.by([0] * len(examples.loss))[0], expected.summary())
        assert_same(examples.summary(), expected.summary())


TRUTH = np.arange(40) // 20
VOTES = (np.arange(40 * 24).reshape(40, 24) % 7 < 3).astype(float)


def test_containers_of_dask_arrays(api):
    expected = bvd.decompose(TRUTH, VOTES)
    models = [da.from_array(model, 25) for model in VOTES.T]
    with_empty_chunks = da.from_array(VOTES[..., None], ((0, 30, 0, 10), (0, 24), 1))
    for predictions in (models, dict(enumerate(models)), with_empty_chunks):
        assert_same(api.decompose(pd.Series(TRUTH), predictions), expected)
    assert api.decompose(da.from_array(TRUTH), VOTES) == api.decompose(TRUTH, VOTES)


def test_masked_cells_are_gaps(lazily):
    masked = np.ma.masked_array(VOTES.astype(int), VOTES[::-1] > 0)
    expected = bvd.decompose(TRUTH, masked, nan_policy="omit")
    assert_same(bvd.decompose(TRUTH, lazily(masked), nan_policy="omit"), expected)


def spoiled(array, place, value):
    array = array.astype(type(value) if isinstance(value, float) else object)
    array[place] = value
    return array


ROWS = np.stack([VOTES, 1 - VOTES], axis=-1)
BAD = {
    "gap": (TRUTH, spoiled(VOTES, (33, 22), np.nan), {}),
    "fraction": (TRUTH, spoiled(VOTES, (33, 22), 0.5), {}),
    "text": (TRUTH, spoiled(VOTES, (33, 22), "a"), {"loss": "squared"}),
    "infinity": (TRUTH, spoiled(VOTES, (33, 22), np.inf), {"loss": "squared"}),
    "median": (TRUTH, spoiled(VOTES, (33, 22), np.inf), {"loss": "absolute"}),
    "function": (TRUTH, spoiled(VOTES, (33, 22), np.nan), {"loss": uneven_costs}),
    "no costs": (TRUTH, spoiled(VOTES, (33, 22), 2.0), {"loss": bvd.CostMatrix(1 - np.eye(2))}),
    "row": (TRUTH, spoiled(ROWS, (33, 22, 1), 7.0), {"loss": "log"}),
    "truth": (spoiled(TRUTH, 33, np.nan), VOTES, {}),
    "truth of rows": (spoiled(TRUTH, 33, np.nan), ROWS, {}),
    "three classes": (np.arange(40) // 15, ROWS, {}),
    "weight": (TRUTH, VOTES, {"sample_weight": spoiled(TRUTH, 33, -1.0)}),
    "no weight": (TRUTH, VOTES, {"sample_weight": np.zeros(40)}),
    "short weights": (TRUTH, VOTES, {"sample_weight": np.ones(39)}),
    "only gaps": (TRUTH, VOTES * np.nan, {"nan_policy": "omit"}),
    "one model": (TRUTH, np.full((40, 24), 1 / 24), {"loss": "brier"}),
    "short truth": (TRUTH[1:], VOTES, {}),
    "square": (TRUTH[:24], VOTES[:24], {}),
    "option": (TRUTH, VOTES, {"loss": "squared", "threshold": 0.5}),
}


@pytest.mark.parametrize("case", BAD)
def test_errors_are_the_local_ones(case, lazily):
    truth, predictions, options = BAD[case]
    lazy_options = {k: da.from_array(v, 9) if "weight" in k else v for k, v in options.items()}
    for axes in [(0, 0)] if case == "one model" else [(0, 0), (0, 1)]:
        with pytest.raises((TypeError, ValueError)) as local:
            bvd.decompose(truth, predictions.swapaxes(*axes), **options)
        with pytest.raises(local.type) as lazy:
            bvd.decompose(
                da.from_array(truth, 9), lazily(predictions).swapaxes(*axes), **lazy_options
            )
        assert str(lazy.value) == str(local.value)


def test_the_whole_decides_whether_probabilities_are_reversed(lazily):
    right = np.tile(0.1 + 0.8 * TRUTH[:, None], 24)
    with pytest.warns(UserWarning, match="pos_label=0") as caught:
        bvd.decompose(TRUTH, lazily(1 - right), loss="brier")
    assert [warning.filename for warning in caught] == [__file__]
    right[:10] = 0.9
    expected = bvd.decompose(TRUTH, right, loss="brier")
    assert_same(bvd.decompose(TRUTH, da.from_array(right, (10, -1)), loss="brier"), expected)


@pytest.mark.parametrize("function", [bvd.kohavi_wolpert, bvd.biasvar, bvd.confidence_interval])
def test_the_other_functions_do_not_gather_unasked(function):
    with pytest.raises(TypeError, match=r"on Dask.*\.compute\(\)"):
        function(TRUTH, da.from_array(VOTES))


def test_what_is_not_a_sized_array_says_how_to_become_one():
    array = da.from_array(VOTES, 10)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        bvd.decompose(TRUTH, array[array[:, 0] >= 0])
    with pytest.raises(TypeError, match="to_dask_array"):
        bvd.decompose(TRUTH, array.to_dask_dataframe())
    with pytest.raises(ValueError, match=r"predictions\[1\] has shape \(39,\)"):
        bvd.decompose(TRUTH, [array[:, 0], array[1:, 1]])


@pytest.mark.parametrize("loss", ["zero_one", "squared", "brier"])
@pytest.mark.parametrize("chunks", [(400, 400), (1000, 100), (20_000, 8)])
def test_each_chunk_is_made_once_and_the_matrix_never_held(loss, chunks):
    made = Counter()

    def make(block_info=None):
        made[block_info[None]["chunk-location"]] += 1
        return np.zeros(block_info[None]["chunk-shape"])

    chunks = da.core.normalize_chunks(chunks, (20_000, 400))
    array = da.map_blocks(make, chunks=chunks, dtype=float, meta=np.empty((0, 0)))
    tracemalloc.start()
    with dask.config.set({"array.chunk-size": "8MB"}):
        result = bvd.decompose(np.zeros(20_000, int), array, loss=loss)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (result.loss, result.n_models) == (0, 400)
    assert list(made.values()) == [1] * array.npartitions
    assert peak < array.nbytes / 3


@pytest.mark.parametrize("chunks", [(4, -1), (-1, 2)], ids=["by example", "by model"])
def test_a_worker_may_be_killed_mid_run(cluster, chunks, tmp_path):
    killed, caller = tmp_path / "killed", os.getpid()

    def die_once(block, block_id=None):
        assert os.getpid() != caller
        if max(block_id) == 6 and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    array = da.from_array(VOTES, chunks).map_blocks(die_once, meta=np.empty((0, 0)))
    with cluster.as_current():
        result = bvd.decompose(da.from_array(TRUTH, 9), array)
    assert killed.exists()
    assert_same(result, bvd.decompose(TRUTH, VOTES))


def test_every_loss_runs_on_the_cluster(cluster):
    for seed, (loss, form) in enumerate(LOSSES_AND_FORMS):
        y_true, predictions, options = draw_case(loss, form, seed)
        array = da.from_array(predictions, (-1, 10, -1)[: predictions.ndim] if seed % 2 else 20)
        with cluster.as_current():
            result = bvd.decompose(y_true, array, **options)
        assert_same(result, bvd.decompose(y_true, predictions, **options))
    with cluster.as_current(), pytest.raises(ValueError, match=r"predictions\[33, 22\] is NaN"):
        bvd.decompose(TRUTH, da.from_array(BAD["gap"][1], 10))
