"""One search for neighbours, which serves every round.

A distance does not depend on the sample. So a test example's neighbours in any sample are the
first of its neighbours among all the training rows that the sample holds.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from bvd.study._data import Rows, Sample
from bvd.study._groups import Members

Neighbours = tuple[NDArray[np.float64], Rows]
"""As ``kneighbors`` returns them."""


class Ranking:
    def __init__(self, estimator: Any, everything: Sample) -> None:
        self._k = estimator.n_neighbors
        # Even a sample of half the rows all but surely holds k of this many.
        width = min(3 * self._k + 30, len(everything.rows))
        self.model = clone(estimator).fit(everything.X, everything.y)
        self._distances, nearest = self.model.kneighbors(everything.X_test, width)
        self._rows = everything.rows[nearest]
        self._n_rows = int(everything.rows.max()) + 1
        # Equally near rows share a tier. Tiers rise along each example, and on to the next.
        is_further = np.diff(self._distances, axis=1, prepend=-np.inf) != 0
        self._tiers = is_further.cumsum().reshape(nearest.shape)

    def among(self, sample_rows: Rows) -> Neighbours | None:
        """None if the ranking is too short to tell.

        Of equally near rows, the first in the sample wins. The ranking's own order would make
        the same choice in every round, and so hide variance.
        """
        copies = Members(sample_rows, self._n_rows)
        counts = copies.sizes[self._rows]
        n_examples, width = counts.shape
        kth = np.count_nonzero(counts[:, :-1].cumsum(axis=1) < self._k, axis=1)
        last_tier = self._tiers[np.arange(n_examples), kth]
        if (last_tier == self._tiers[:, -1]).any():
            return None

        cells = np.flatnonzero(self._tiers <= last_tier[:, None])
        positions = copies.of(self._rows.take(cells))
        cells = cells.repeat(counts.take(cells))
        order = np.argsort(self._tiers.take(cells) * len(sample_rows) + positions)
        firsts = np.searchsorted(cells, np.arange(n_examples) * width)
        chosen = order[firsts[:, None] + np.arange(self._k)]
        return self._distances.take(cells[chosen]), positions[chosen]
