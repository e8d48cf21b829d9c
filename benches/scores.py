"""Seeded inputs for the benchmarks of the other losses."""

from functools import lru_cache

import numpy as np
from votes import make_votes


@lru_cache(maxsize=1)
def make_predictions(form, n_examples, n_models, n_classes):
    """The truth, and examples x models predictions with any class axis last.

    Values and logits are normal about a centre that each example draws. The true class's
    logit is raised by 3.
    """
    if form == "labels":
        return make_votes("realistic", n_examples, n_models, n_classes)
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((n_examples, 1, n_classes or 1), np.float32)
    cells = rng.standard_normal((n_examples, n_models, n_classes or 1), np.float32)
    cells += centres
    if form == "values":
        return centres.ravel() + rng.normal(size=n_examples), cells[..., 0]

    truth = rng.integers(n_classes, size=n_examples)
    cells[np.arange(n_examples), :, truth] += 3
    if form == "probabilities":
        np.exp(cells, out=cells)
        cells /= np.einsum("ijc->ij", cells, dtype=np.float64)[..., None]
    return truth, cells
