"""Models that come one at a time, and Dask arrays."""

from functools import partial

import dask.array as da
import numpy as np
from race import Race, case
from rivals import streams
from rivals.native import bare_read
from rivals.streams import running
from scores import make_scores, make_values
from votes import make_labels

import bvd

row = partial(case, "Streams", share=0.5)


def accumulating(truth, matrix, rival, *arguments, weights=None, tolerance=1e-7, **options):
    """The whole job: every model is added, and then the result is asked for."""
    stacked = matrix.swapaxes(0, 1)
    models = list(stacked)
    pairs = list(zip(models, [1.0] * len(models) if weights is None else weights, strict=True))

    def ours():
        accumulator = bvd.Accumulator(truth, ties="lowest", **options)
        for model, weight in pairs:
            accumulator.add(model, weight)
        return accumulator.result()

    rivals = running(rival, truth, models, *arguments)
    return Race(ours, rivals, partial(bare_read, truth, stacked), tolerance=tolerance)


@row("`Accumulator`, zero-one, 100 models, 10 classes, int64")
def _(n_cells, folder):
    return accumulating(*make_labels(n_cells, 100, order="F"), streams.votes, 10)


@row("`Accumulator`, zero-one, 61 weighted models, 30 classes, uint8")
def _(n_cells, folder):
    truth, matrix = make_labels(n_cells, 61, 30, "uint8", "F")
    weights = np.random.default_rng(0).random(61)
    return accumulating(truth, matrix, streams.votes, 30, weights, weights=weights)


@row("`Accumulator`, squared, 100 models, float64")
def _(n_cells, folder):
    return accumulating(*make_values(n_cells, 100, order="F"), streams.squared, loss="squared")


@row("`Accumulator`, squared, 100,000 models of 50 examples", share=0.05)
def _(n_cells, folder):
    truth, matrix = make_values(n_cells, max(2, n_cells // 50), order="F")
    return accumulating(truth, matrix, streams.squared, loss="squared")


@row("`Accumulator`, squared, 100 models, out of bag")
def _(n_cells, folder):
    truth, matrix = make_values(n_cells, 100, order="F")
    matrix.T[np.random.default_rng(0).random(matrix.T.shape, np.float32) < 0.632] = np.nan
    return accumulating(truth, matrix, streams.squared_with_gaps, loss="squared", nan_policy="omit")


@row("`Accumulator`, log, 50 models, 10 classes, float32")
def _(n_cells, folder):
    truth, scores = make_scores(n_cells, 50, 10, order="F")
    return accumulating(truth, scores, streams.log, loss="log", tolerance=1e-5)


def on_dask(truth, matrix, is_by_model, rival, *arguments, **options):
    """In 10 chunks on Dask's threads. A task copies each, as if it loaded it."""
    n_examples, n_models = matrix.shape
    chunks = (n_models // 10, -1) if is_by_model else (-1, -(-n_examples // 10))
    models = da.from_array(matrix.T, chunks, name=False).map_blocks(np.array)
    return Race(
        ours=partial(bvd.decompose, truth, models, model_axis=0, ties="lowest", **options),
        rivals={"Dask": partial(rival, truth, models, *arguments)},
        read=models.max().compute,
        tolerance=1e-4,
    )


for name, is_by_model in [("examples", False), ("models", True)]:

    @row(f"Dask, zero-one, uint8, chunks of {name}", share=1)
    def _(n_cells, folder, is_by_model=is_by_model):
        truth, matrix = make_labels(n_cells, 100, 10, "uint8", "F")
        return on_dask(truth, matrix, is_by_model, streams.dask_votes, 10)


@row("Dask, squared, float32, chunks of models", share=1)
def _(n_cells, folder):
    truth, matrix = make_values(n_cells, 100, "float32", "F")
    return on_dask(truth, matrix, True, streams.dask_squared, loss="squared")
