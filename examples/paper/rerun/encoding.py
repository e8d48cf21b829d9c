"""Attributes as numbers, with nothing learnt from the test rows."""

import numpy as np
from numpy.typing import NDArray

from rerun.datasets import Dataset, Integers


def scaled_numbers(
    dataset: Dataset, train: Integers, test: Integers
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The numeric attributes of both sets of rows, scaled to the training range.

    A gap gets the training mean. An attribute that does not vary in training is dropped.
    """
    numbers = dataset.X[:, np.equal(dataset.n_symbols, 0)]
    # Unlike nanmin and nanmax, these take a column of gaps without a warning.
    low, high = np.fmin.reduce(numbers[train]), np.fmax.reduce(numbers[train])
    varies = high > low
    scaled = (numbers - low)[:, varies] / (high - low)[varies]
    filled = np.where(np.isnan(scaled), np.nanmean(scaled[train], axis=0), scaled)
    return filled[train], filled[test]


def one_hot_symbols(dataset: Dataset, rows: Integers) -> NDArray[np.float32]:
    """A column for each declared symbol of each attribute, and one for its gaps."""
    n_symbols = np.array(dataset.n_symbols)
    codes, sizes = dataset.X[rows][:, n_symbols > 0], n_symbols[n_symbols > 0] + 1
    columns = np.where(np.isnan(codes), sizes - 1, codes).astype(np.intp) + sizes.cumsum() - sizes
    one_hot = np.zeros((len(rows), sizes.sum()), np.float32)
    np.put_along_axis(one_hot, columns, 1, axis=1)
    return one_hot
