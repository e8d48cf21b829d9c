"""scikit-learn's entropy trees, which stand in for `rerun.j48` where Weka cannot run."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv
from sklearn.tree import DecisionTreeClassifier

from rerun.datasets import Dataset, Integers
from rerun.encoding import one_hot_symbols, scaled_numbers
from rerun.voting import winners_after

NAME = "scikit-learn's entropy trees (not C4.5)"


def by_confidence(
    dataset: Dataset, train: Integers, test: Integers, percentages: Sequence[int]
) -> Iterator[Integers]:
    """C4.5's pessimistic pruning, without its raising of subtrees. 0 and 100 are as for J48."""
    sample, queries = _encode(dataset, train, test)
    tree = _new_tree().fit(sample, dataset.y[train])
    for percentage in percentages:
        yield _predict(tree, queries, _leaves_after_pruning(tree.tree_, percentage / 100))


def by_depth(
    dataset: Dataset, train: Integers, test: Integers, depths: Sequence[float]
) -> Iterator[Integers]:
    sample, queries = _encode(dataset, train, test)
    tree = _new_tree().fit(sample, dataset.y[train])
    node_depths = tree.tree_.compute_node_depths() - 1
    for depth in depths:
        yield _predict(tree, queries, node_depths >= depth)


def by_round(dataset: Dataset, train: Integers, test: Integers, rounds: Sequence[int]) -> Integers:
    """AdaBoost.M1 as in Weka. scikit-learn's own is SAMME, which differs beyond two classes."""
    (sample, queries), y = _encode(dataset, train, test), dataset.y[train]
    weights = np.ones(len(y))
    votes: list[Integers] = []
    vote_weights: list[float] = []
    for _ in range(max(rounds)):
        tree = _new_tree().fit(sample, y, sample_weight=weights)
        is_wrong = tree.predict(sample) != y
        error = np.average(is_wrong, weights=weights)
        if not 0 < error < 0.5:
            break
        odds = (1 - error) / error
        votes.append(tree.predict(queries))
        vote_weights.append(np.log(odds))
        weights[is_wrong] *= odds
        weights /= weights.mean()
    if not votes:
        votes, vote_weights = [tree.predict(queries)], [1]
    return winners_after(rounds, np.array(votes), vote_weights, dataset.n_classes)


def _new_tree() -> DecisionTreeClassifier:
    # Two examples to a leaf is C4.5's default.
    return DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=0)


def _encode(dataset: Dataset, train: Integers, test: Integers) -> list[NDArray[Any]]:
    numbers = scaled_numbers(dataset, train, test)
    # The column of zeros keeps the table from being empty when no attribute varies.
    return [
        np.column_stack([scaled, one_hot_symbols(dataset, rows), np.zeros(len(rows))])
        for scaled, rows in zip(numbers, (train, test), strict=True)
    ]


def _leaves_after_pruning(nodes: Any, confidence: float) -> NDArray[np.bool_]:
    """Where a leaf's upper limit on its errors is no more than that of the subtree."""
    if confidence in (0, 1):
        return np.full(nodes.node_count, confidence == 0)
    sizes = nodes.n_node_samples
    n_right = np.rint(sizes * nodes.value[:, 0].max(axis=1))
    limits = sizes * betaincinv(sizes - n_right + 1, n_right, 1 - confidence)
    is_leaf = np.zeros(nodes.node_count, bool)
    for node in np.flatnonzero(nodes.children_left >= 0)[::-1]:  # Children follow their parent.
        of_subtree = limits[nodes.children_left[node]] + limits[nodes.children_right[node]]
        is_leaf[node] = limits[node] <= of_subtree
        limits[node] = min(limits[node], of_subtree)
    return is_leaf


def _predict(
    tree: DecisionTreeClassifier, queries: NDArray[Any], is_cut: NDArray[np.bool_]
) -> Integers:
    """The majority at the first node of each row's path that is cut, or is a leaf."""
    stops = is_cut | (tree.tree_.children_left < 0)
    reached = (tree.decision_path(queries).toarray() & stops).argmax(axis=1)
    classes: Integers = tree.classes_[tree.tree_.value[reached, 0].argmax(axis=1)]
    return classes
