"""Votes that grow one voter at a time, for neighbours and for boosted trees."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from rerun.datasets import Integers


def winners_after(
    counts: Sequence[int], votes: Integers, weights: ArrayLike, n_classes: int
) -> Integers:
    """For each count, each example's winner among that many rows of `votes`, or all there are.

    A tie goes to the lowest class.
    """
    ballots = (votes[..., None] == np.arange(n_classes)) * np.reshape(weights, (-1, 1, 1))
    winners: Integers = ballots.cumsum(axis=0)[np.minimum(counts, len(votes)) - 1].argmax(axis=2)
    return winners
