"""k-nearest neighbours, for every k from one search."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from rerun.datasets import Dataset, Integers
from rerun.encoding import one_hot_symbols, scaled_numbers
from rerun.voting import winners_after

# Taking this many test rows at a time bounds the memory of their distances.
_BLOCK = 128


def by_k(dataset: Dataset, train: Integers, test: Integers, ks: Sequence[int]) -> Integers:
    """The squared distance is Euclid's on the scaled numbers, plus 1 for each unequal symbol."""
    train_numbers, test_numbers = scaled_numbers(dataset, train, test)
    train_symbols = one_hot_symbols(dataset, train)
    other_symbols = 1 - one_hot_symbols(dataset, test)
    n_neighbours = min(max(ks), len(train))
    nearest = []
    for start in range(0, len(test), _BLOCK):
        block = slice(start, start + _BLOCK)
        distances = other_symbols[block] @ train_symbols.T
        if train_numbers.size:
            distances = distances + cdist(test_numbers[block], train_numbers, "sqeuclidean")
        nearest.append(_smallest(distances, n_neighbours))
    votes = dataset.y[train][np.concatenate(nearest).T]
    return winners_after(ks, votes, 1, dataset.n_classes)


def _smallest(distances: NDArray[Any], count: int) -> Integers:
    """The first columns of a stable argsort of each row, without sorting the rest."""
    limits = np.partition(distances, count - 1, axis=1)[:, count - 1, None]
    rows, columns = np.divmod(np.flatnonzero(distances <= limits), distances.shape[1])
    ranked = columns[np.lexsort((distances[rows, columns], rows))]
    starts = np.searchsorted(rows, np.arange(len(distances)))
    first: Integers = ranked[starts[:, None] + np.arange(count)]
    return first
