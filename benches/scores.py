"""Seeded values, probabilities and logits for the benchmarks."""

import numpy as np


def make_values(n_cells, n_models, dtype="float64", order="C", n_outputs=0):
    """The truth, and examples x models (x outputs) that are normal about each example's centre."""
    centres, cells = _normal(n_cells, n_models, n_outputs or 1)
    truth = centres[:, 0] + np.random.default_rng(1).normal(size=centres[:, 0].shape)
    if not n_outputs:
        truth, cells = truth[:, 0], cells[..., 0]
    return truth.astype(dtype), _laid_out(cells, dtype, order)


def make_scores(n_cells, n_models, n_classes, dtype="float32", order="C", logits=False):
    """The truth, and examples x models x classes. The true class's logit is raised by 3."""
    _, cells = _normal(n_cells, n_models, n_classes)
    truth = np.random.default_rng(1).integers(n_classes, size=len(cells))
    cells[np.arange(len(cells)), :, truth] += 3
    cells = _laid_out(cells, dtype, order)
    if not logits:
        np.exp(cells, out=cells)
        cells /= np.einsum("ijc->ij", cells, dtype=np.float64)[..., None]
    return truth, cells


def _normal(n_cells, n_models, width):
    rng, n_examples = np.random.default_rng(0), max(2, n_cells // (n_models * width))
    centres = rng.standard_normal((n_examples, 1, width), np.float32)
    cells = rng.standard_normal((n_examples, n_models, width), np.float32)
    cells += centres
    return centres, cells


def _laid_out(cells, dtype, order):
    """With "F", each model's predictions are together in memory."""
    axis = "CF".index(order)
    return np.ascontiguousarray(cells.swapaxes(0, axis), dtype).swapaxes(0, axis)
