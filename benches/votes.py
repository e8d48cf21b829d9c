"""Seeded labels for the benchmarks."""

from functools import lru_cache

import numpy as np

# The parameters of the Beta distribution of an example's chance of a right answer.
SKILLS = {"realistic": (1.2, 0.4), "mostly wrong": (0.5, 3)}


@lru_cache(maxsize=3)
def make_votes(kind, n_examples, n_models, n_classes):
    """The truth and an examples x models matrix, as uint16.

    "uniform" votes are all equally likely. With the others, 60% of an example's wrong answers
    go to one rival class, and the rest to any wrong class.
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
        right = rng.beta(*SKILLS[kind], true.shape).astype(np.float32)
        draw = rng.random(shape, np.float32)
        rival = rng.integers(1, n_classes, true.shape, np.uint32)
        other = rng.integers(1, n_classes, shape, np.uint32)
        offset = np.where(draw < right + 0.6 * (1 - right), rival, other) * (draw >= right)
        matrix[start : start + step] = (true + offset) % n_classes
    return truth, matrix


def make_labels(n_cells, n_models, n_classes=10, dtype="int64", order="C", kind="realistic"):
    """As `make_votes`, in a type and order: "C" for a row per example, "F" for one per model."""
    truth, matrix = make_votes(kind, max(2, n_cells // n_models), n_models, n_classes)
    return truth.astype(dtype), matrix.astype(dtype, order=order)
