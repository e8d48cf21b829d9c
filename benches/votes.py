"""Seeded inputs for the benchmarks."""

from functools import lru_cache

import numpy as np


@lru_cache(maxsize=1)
def make_votes(kind, n_examples, n_models, n_classes):
    """The truth and an examples x models matrix, as uint16.

    "uniform" votes are all equally likely. With "realistic" ones each example's chance of a
    right answer is drawn from Beta(1.2, 0.4); 60% of its wrong answers go to one rival class,
    and the rest to any wrong class.
    """
    rng = np.random.default_rng(0)
    truth = rng.integers(n_classes, size=n_examples, dtype=np.uint16)
    if kind == "uniform":
        return truth, rng.integers(n_classes, size=(n_examples, n_models), dtype=np.uint16)

    matrix = np.empty((n_examples, n_models), np.uint16)
    step = max(1, 2**18 // n_models)
    for start in range(0, n_examples, step):
        true = truth[start : start + step, None]
        shape = (len(true), n_models)
        right = rng.beta(1.2, 0.4, true.shape).astype(np.float32)
        draw = rng.random(shape, np.float32)
        rival = rng.integers(1, n_classes, true.shape, np.uint32)
        other = rng.integers(1, n_classes, shape, np.uint32)
        offset = np.where(draw < right + 0.6 * (1 - right), rival, other) * (draw >= right)
        matrix[start : start + step] = (true + offset) % n_classes
    return truth, matrix
