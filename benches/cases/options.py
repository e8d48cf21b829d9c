"""Labels with more than plain zero-one loss: weights, costs, noise, gaps, each example's terms."""

from functools import partial

import numpy as np
from decomposing import decomposing
from race import case
from rivals import losses
from rivals.losses import over_examples
from votes import make_labels

import bvd

row = partial(case, "Labels with options", is_in_core=True)


def numba(terms, n_classes, *inputs, **kinds):
    return {"Numba": partial(over_examples(terms, n_classes, **kinds), *inputs)}


def weights(length):
    return np.random.default_rng(2).uniform(0.1, 1, length)


for n_models in (11, 100):

    @row(f"Each example's terms, {n_models} models")
    def _(n_cells, folder, n_models=n_models):
        truth, matrix = make_labels(n_cells, n_models)
        rivals = numba(losses.counted, 10, truth, matrix, keep=True)
        return decomposing(truth, matrix, rivals, call="decompose_examples")

    @row(f"`model_weight`, {n_models} models")
    def _(n_cells, folder, n_models=n_models):
        truth, matrix = make_labels(n_cells, n_models)
        rivals = numba(losses.weighted, 10, truth, matrix, weights(n_models))
        return decomposing(truth, matrix, rivals, model_weight=weights(n_models))

    @row(f"Costs, {n_models} models")
    def _(n_cells, folder, n_models=n_models):
        truth, matrix = make_labels(n_cells, n_models)
        costs = np.random.default_rng(2).integers(1, 10, (10, 10)) * (1 - np.eye(10))
        rivals = numba(losses.costs, 10, truth, matrix, costs)
        return decomposing(truth, matrix, rivals, loss=bvd.CostMatrix(costs))


@row("A function as the loss, 37 models")
def _(n_cells, folder):
    truth, matrix = make_labels(n_cells, 37)
    costs = np.abs(np.subtract.outer(np.arange(10.0), np.arange(10.0)))
    rivals = numba(losses.costs, 10, truth, matrix, costs)
    return decomposing(truth, matrix, rivals, loss=lambda true, predicted: abs(true - predicted))


for n_classes in (10, 100):

    @row(f"`sample_weight`, 37 models, {n_classes} classes")
    def _(n_cells, folder, n_classes=n_classes):
        truth, matrix = make_labels(n_cells, 37, n_classes)
        weight = weights(len(truth))
        rivals = numba(losses.counted, n_classes, truth, matrix, weight, weighted=True)
        read = [truth, matrix, weight]
        return decomposing(truth, matrix, rivals, read=read, sample_weight=weight)


@row("Omitted cells: 63% are NaN, 100 models, float64")
def _(n_cells, folder):
    truth, matrix = make_labels(n_cells, 100, dtype="float64")
    matrix[:, 1:][np.random.default_rng(2).random(matrix[:, 1:].shape, np.float32) < 0.63] = np.nan
    return decomposing(truth, matrix, numba(losses.gapped, 10, truth, matrix), nan_policy="omit")


@row("Noise: 5 annotators, 37 models")
def _(n_cells, folder):
    _, cells = make_labels(n_cells, 42)
    observed, matrix = cells[:, :5].copy(), cells[:, 5:].copy()
    rivals = numba(losses.annotated, 10, observed, matrix)
    return decomposing(bvd.Observations(observed), matrix, rivals, read=[observed, matrix])


@row("Noise: `ClassProbabilities`, built each time, 37 models")
def _(n_cells, folder):
    _, matrix = make_labels(n_cells, 37)
    shares = np.random.default_rng(2).dirichlet(np.ones(10), len(matrix))
    rivals = numba(losses.softly_labelled, 10, shares, matrix)
    race = decomposing(bvd.ClassProbabilities(shares), matrix, rivals, read=[shares, matrix])
    return race._replace(
        ours=lambda: bvd.decompose(bvd.ClassProbabilities(shares), matrix, model_axis=1)
    )


@row("`kohavi_wolpert`, 37 models")
def _(n_cells, folder):
    truth, matrix = make_labels(n_cells, 37)
    rivals = numba(losses.kohavi_wolpert, 10, truth, matrix)
    return decomposing(truth, matrix, rivals, call="kohavi_wolpert")
