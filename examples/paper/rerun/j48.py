"""C4.5, as Weka's J48: pruned, cut back and boosted."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rerun.datasets import Dataset, Integers
from rerun.java import instances, java_class, private_field
from rerun.voting import winners_after

NAME = "C4.5 (Weka's J48)"

_J48 = "weka.classifiers.trees.J48"
_NODE = "weka.classifiers.trees.j48.ClassifierTree"
_ADABOOST = "weka.classifiers.meta.AdaBoostM1"
_ENSEMBLE = "weka.classifiers.IteratedSingleClassifierEnhancer"
# J48 takes probabilities this close as equal.
_TOLERANCE = 1e-6


def by_confidence(
    dataset: Dataset, train: Integers, test: Integers, percentages: Sequence[int]
) -> Iterator[Integers]:
    """0 stands for the root alone, and 100 for the unpruned tree.

    Pruning raises subtrees and moves examples between them, so each confidence has its own fit.
    """
    sample, queries = instances(dataset, train), instances(dataset, test)
    for percentage in percentages:
        if percentage == 0:
            yield np.full(len(test), np.bincount(dataset.y[train]).argmax())
        else:
            yield _predict(_fit(sample, percentage), queries)


def by_depth(
    dataset: Dataset, train: Integers, test: Integers, depths: Sequence[float]
) -> list[Integers]:
    """One unpruned tree, cut back from its deepest level to its stump."""
    tree, queries = _fit(instances(dataset, train), 100), instances(dataset, test)
    levels = list(_inner_nodes_by_level(private_field(_J48, "m_root").get(tree)))
    predictions = {len(levels): _predict(tree, queries)}
    is_leaf = private_field(_NODE, "m_isLeaf")
    for depth in range(len(levels) - 1, 0, -1):
        for node in levels[depth]:
            is_leaf.setBoolean(node, True)
        predictions[depth] = _predict(tree, queries)
    return [predictions[int(min(depth, len(levels)))] for depth in depths]


def by_round(dataset: Dataset, train: Integers, test: Integers, rounds: Sequence[int]) -> Integers:
    """One run of AdaBoost.M1, whose trees vote in turn. If it stops early, its answer stands."""
    booster = java_class(_ADABOOST)()
    booster.setClassifier(java_class(_J48)())
    booster.setNumIterations(max(rounds))
    booster.buildClassifier(instances(dataset, train))
    n_trees = int(private_field(_ADABOOST, "m_NumIterationsPerformed").getInt(booster))
    trees = private_field(_ENSEMBLE, "m_Classifiers").get(booster)[:n_trees]
    queries = instances(dataset, test)
    votes = np.array([_predict(tree, queries) for tree in trees])
    # A first tree that ends the boosting is kept, but gets no weight.
    weights = np.array(private_field(_ADABOOST, "m_Betas").get(booster)) if n_trees > 1 else [1]
    return winners_after(rounds, votes, weights[:n_trees], dataset.n_classes)


def _fit(sample: Any, confidence_percentage: int) -> Any:
    tree = java_class(_J48)()
    if confidence_percentage == 100:
        tree.setUnpruned(True)
    else:
        tree.setConfidenceFactor(confidence_percentage / 100)
    tree.buildClassifier(sample)
    return tree


def _predict(tree: Any, queries: Any) -> Integers:
    """What classifyInstance gives for each row, from one call into Java."""
    probabilities = np.array(tree.distributionsForInstances(queries))
    is_best = probabilities >= probabilities.max(axis=1, keepdims=True) - _TOLERANCE
    classes: Integers = is_best.argmax(axis=1)
    return classes


def _inner_nodes_by_level(root: Any) -> Iterator[list[Any]]:
    nodes = [root]
    while inner := [node for node in nodes if not node.isLeaf()]:
        yield inner
        nodes = [child for node in inner for child in node.getSons()]
