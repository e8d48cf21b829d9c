"""Where each round's predictions go."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd.study._plan import Plan
from bvd.study._targets import Target


class Table:
    """Predictions by value, model and example.

    With a splitter's own test folds, an example's first prediction goes in the first row, its
    second in the second, and so on. A row per fold would be mostly gaps.
    """

    def __init__(self, plan: Plan, target: Target, n_values: int) -> None:
        self._target = target
        self._places: list[tuple[Any, Any]] = []
        self._counts = np.zeros(len(plan.tested), np.intp)
        for number in range(plan.n_rounds):
            if plan.tests_on_folds:
                columns = np.searchsorted(plan.tested, plan.test_rows(number))
                self._places.append((self._counts[columns], columns))
                self._counts[columns] += 1
            else:
                self._places.append((number, slice(None)))
                self._counts += 1
        self._cells = target.blank(n_values, self._counts.max(), len(plan.tested))
        self._gaps = np.arange(self._counts.max())[:, None] >= self._counts

    def put(self, number: int, positions: range, predictions: NDArray[Any]) -> None:
        rows, columns = self._places[number]
        self._cells[positions.start : positions.stop, rows, columns] = predictions

    def predictions(self) -> NDArray[Any]:
        """Masked, if some examples have fewer predictions than others."""
        predictions = self._target.decode(self._cells)
        if not self._gaps.any():
            return predictions
        gaps = self._gaps.reshape(self._gaps.shape + (1,) * len(self._target.cell_shape))
        return np.ma.masked_array(predictions, np.broadcast_to(gaps, predictions.shape))

    def is_constant(self, position: int) -> bool:
        """Whether all the models for this value agree on every example."""
        first, *others = self._cells[position]
        return all(
            ((row == first).reshape(len(gaps), -1).all(axis=1) | gaps).all()
            for row, gaps in zip(others, self._gaps[1:], strict=True)
        )
