"""The four experiments: a learner, and the values along which bvd decomposes its loss."""

import math
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

import bvd
from rerun import neighbours
from rerun.datasets import Dataset, Integers

# Takes training rows, test rows and values, and gives the test rows' classes for each value.
Learner = Callable[[Dataset, Integers, Integers, Any], Iterable[Integers]]

NAMES = ("pruning", "depth", "boosting", "knn")


@dataclass(frozen=True)
class Experiment:
    name: str
    learner_name: str
    learner: Learner
    values: tuple[float, ...]


def define(trees: ModuleType, n_boosting_rounds: int) -> list[Experiment]:
    """`trees` is `rerun.j48` or `rerun.entropy_trees`."""
    return [
        Experiment("pruning", trees.NAME, trees.by_confidence, (*range(0, 51, 5), 100)),
        Experiment("depth", trees.NAME, trees.by_depth, (*range(1, 31), math.inf)),
        Experiment("boosting", trees.NAME, trees.by_round, tuple(range(1, n_boosting_rounds + 1))),
        Experiment("knn", "k-nearest neighbours", neighbours.by_k, tuple(range(1, 22, 2))),
    ]


def measure(
    experiment: Experiment, dataset: Dataset, split: int, n_samples: int
) -> list[bvd.Decomposition]:
    """A decomposition for each value. The experiments share a split's test set and samples."""

    def predict(train: Integers, _: Integers, test: Integers, values: Any) -> Iterable[Integers]:
        return experiment.learner(dataset, train, test, values)

    with warnings.catch_warnings():
        # On a data set as easy as mushroom, no variance is a result and not a mistake.
        warnings.simplefilter("ignore", bvd.study.IdenticalModelsWarning)
        # bvd resamples row numbers, so that the rows themselves cross into Java only once.
        return bvd.study.sweep(
            predict,
            np.arange(len(dataset.y)),
            dataset.y,
            param_name="values",
            param_range=experiment.values,
            all_at_once=True,
            n_rounds=n_samples,
            labels=range(dataset.n_classes),
            ties="lowest",
            random_state=split,
            progress=False,
        ).decompositions
