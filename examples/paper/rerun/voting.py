"""The winner of a vote after each voter, for neighbours and for boosted trees."""

import numpy as np
from numpy.typing import ArrayLike

from rerun.datasets import Integers


def running_winners(votes: Integers, weights: ArrayLike, n_classes: int) -> Integers:
    """Row i has each example's winner among the first i + 1 rows of `votes`.

    A tie goes to the lowest class.
    """
    ballots = (votes[..., None] == np.arange(n_classes)) * np.reshape(weights, (-1, 1, 1))
    winners: Integers = ballots.cumsum(axis=0).argmax(axis=2)
    return winners
