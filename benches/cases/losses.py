"""Real values, probabilities and logits."""

from functools import partial

import numpy as np
from decomposing import LAYOUTS, decomposing
from race import case
from rivals import logits as with_numpy
from rivals import losses
from rivals.losses import over_examples
from scores import make_scores, make_values

import bvd

row = partial(case, "Values and probabilities", is_in_core=True)


def numba(terms, *inputs, **kinds):
    return {"Numba": partial(over_examples(terms, **kinds), *inputs)}


def squared(truth, matrix):
    rivals = numba(losses.squared, truth, matrix)
    if not matrix.flags.c_contiguous:
        rivals = {"Numba": partial(losses.squared_by_model, truth, matrix.T)}
    return decomposing(truth, matrix, rivals, loss="squared")


for n_models, dtype, order in [
    (100, "float64", "C"),
    (100, "float32", "F"),
    (2, "float64", "F"),
    (3, "float64", "C"),
    (13, "float32", "C"),
]:

    @row(f"Squared, {n_models} models, {dtype}, {LAYOUTS[order]}")
    def _(n_cells, folder, settings=(n_models, dtype, order)):
        return squared(*make_values(n_cells, *settings))


@row("Squared, 100,000 models of 50 examples, float64, by model", share=0.05)
def _(n_cells, folder):
    return squared(*make_values(n_cells, max(2, n_cells // 50), order="F"))


@row("Squared, strides of powers of two: 256 models, float32, by model")
def _(n_cells, folder):
    return squared(*make_values(2 ** round(np.log2(n_cells)), 256, "float32", "F"))


@row("Squared, each example's terms, 37 models")
def _(n_cells, folder):
    truth, matrix = make_values(n_cells, 37)
    rivals = numba(losses.squared, truth, matrix, keep=True)
    return decomposing(truth, matrix, rivals, call="decompose_examples", loss="squared")


@row("Squared, `model_weight`, 37 models")
def _(n_cells, folder):
    truth, matrix = make_values(n_cells, 37)
    shares = np.random.default_rng(2).dirichlet(np.ones(37))
    rivals = numba(losses.squared_with_weights, truth, matrix, shares)
    return decomposing(truth, matrix, rivals, loss="squared", model_weight=shares)


@row("Squared, omitted cells: 63% are NaN, 100 models")
def _(n_cells, folder):
    truth, matrix = make_values(n_cells, 100)
    matrix[:, 1:][np.random.default_rng(2).random(matrix[:, 1:].shape, np.float32) < 0.63] = np.nan
    rivals = numba(losses.squared_with_gaps, truth, matrix)
    return decomposing(truth, matrix, rivals, loss="squared", nan_policy="omit")


@row("Squared, noise: 5 observations, 37 models")
def _(n_cells, folder):
    _, cells = make_values(n_cells, 42)
    observed, matrix = cells[:, :5].copy(), cells[:, 5:].copy()
    rivals = numba(losses.squared_with_noise, observed, matrix)
    truth = bvd.Observations(observed)
    return decomposing(truth, matrix, rivals, read=[observed, matrix], loss="squared")


@row("Squared, 7 outputs, 37 models")
def _(n_cells, folder):
    truth, cells = make_values(n_cells, 37, n_outputs=7)
    rivals = numba(losses.squared_with_outputs, truth, cells)
    return decomposing(truth, cells, rivals, loss="squared")


for n_models in (3, 100):

    @row(f"Absolute, {n_models} models", share=0.3)
    def _(n_cells, folder, n_models=n_models):
        truth, matrix = make_values(n_cells, n_models)

        def median():
            ordered = np.sort(matrix)
            main = (ordered[:, n_models // 2] + ordered[:, (n_models - 1) // 2]) / 2
            differences = matrix - truth[:, None], main - truth, matrix - main[:, None]
            return [np.abs(each, out=each).mean() for each in differences]

        rivals = numba(losses.absolute, truth, matrix) | {"NumPy": median}
        return decomposing(truth, matrix, rivals, loss="absolute")


for name, terms, options in [
    ("Log", losses.binary_log, {"loss": "log"}),
    ("Threshold", losses.thresholded, {"threshold": 0.5}),
]:

    @row(f"{name}, one probability per cell, 37 models, float64")
    def _(n_cells, folder, terms=terms, options=options):
        truth, cells = make_scores(2 * n_cells, 37, 2)
        matrix = cells[..., 1].astype(np.float64)
        return decomposing(truth, matrix, numba(terms, truth, matrix, 0.5), **options)


for task, n_models, k, dtype, logits in [
    ("Argmax", 37, 3, "float64", False),
    ("Argmax", 13, 100, "float32", True),
    ("Brier", 37, 2, "float64", False),
    ("Brier", 37, 10, "float32", False),
    ("Brier", 37, 10, "float32", True),
    ("Log", 37, 10, "float64", False),
    ("Log", 13, 1000, "float32", True),
]:

    @row(f"{task}, {k:,} {'logits' if logits else 'probabilities'}, {n_models} models, {dtype}")
    def _(n_cells, folder, task=task, n_models=n_models, k=k, dtype=dtype, logits=logits):
        truth, cells = make_scores(n_cells, n_models, k, dtype, logits=logits)
        options = {"from_logits": logits}
        if task == "Argmax":
            loop = over_examples(losses.argmax, k)
        else:
            options["loss"] = task.lower()
            loop = over_examples(getattr(losses, task.lower()), k, logits)
        rivals = {"Numba": partial(loop, truth, cells)}
        if logits and task != "Argmax":
            terms = getattr(with_numpy, task.lower())
            rivals["NumPy"] = partial(with_numpy.in_blocks, terms, truth, cells)
        return decomposing(truth, cells, rivals, **options)
