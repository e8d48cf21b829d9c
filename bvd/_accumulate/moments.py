"""Squared and Brier loss need only each example's mean, and the variance about it.

A mean is an origin, which is a model of about the greatest weight, plus an offset. That keeps the
digits of a small spread. Each update is written to spare memory, so a failed one harms nothing.
"""

import math
from copy import copy
from typing import Any, Self

import numpy as np

from bvd._accumulate import _loops
from bvd._accumulate.main import summarise_main
from bvd._accumulate.numbers import Array, as_they_are, convert, tolerance_of
from bvd._accumulate.setting import Setting
from bvd._inputs.cells import Cells
from bvd._results import Decomposition
from bvd.reference._numbers import probabilities


class Moments:
    """Without gaps, all the examples have the same weights, and can share one variance."""

    def __init__(self, setting: Setting) -> None:
        self.origin: Array = np.empty(0)
        self.offset: Array = self.origin
        self.spare: Array | None = None
        self.unit = self.weight = 0.0  # Of the origin, and of all the models.
        self.variance = 0.0  # Summed over the cells, each with its weight.
        weights = setting.sample_weight
        if weights is not None:
            weights = np.repeat(weights / (weights.max() or 1), setting.width or 1)
        self.cell_weights = weights

    def add(self, setting: Setting, cells: Cells, weight: float) -> None:
        values = _read(setting, cells)
        if weight <= 2 * self.unit:
            is_done = self._shift(setting, values, self.origin, weight, 0.0)
        else:
            model = copy(self)
            model.origin, model.offset = values.astype(np.float64), np.zeros(values.shape)
            model.unit, model.weight, model.variance = weight, weight, 0.0
            if is_done := not self.weight or model._take_in(setting, self):
                vars(self).update(vars(model))
        if not is_done:
            raise setting.prepare([cells]).explain(0, setting.n_examples)

    def merge(self, setting: Setting, other: Self) -> None:
        heavier, lighter = (
            (other.compacted(setting), self) if other.unit > self.unit else (self, other)
        )
        if not heavier._take_in(setting, lighter):
            raise _too_far()
        if heavier is not self:  # Its old offset is still the other's.
            vars(self).update(vars(heavier), spare=None)

    def compacted(self, setting: Setting) -> Self:
        twin = copy(self)
        twin.spare = None
        return twin

    def summarise(self, setting: Setting) -> Decomposition:
        weights = self.cell_weights
        total = setting.n_examples if weights is None else weights[:: setting.width or 1].sum()
        return _summarise(setting, self.origin, self.offset, self.variance / float(total or 1))

    def _take_in(self, setting: Setting, other: Self) -> bool:
        with np.errstate(all="ignore"):
            origin = self.origin - other.origin
        return self._shift(setting, other.offset, origin, other.weight, other.variance)

    def _shift(
        self, setting: Setting, values: Array, origin: Array, weight: float, variance: float
    ) -> bool:
        """Chan's update, by models of this mean. False if the result would not be finite."""
        total = self.weight + weight
        kept, share = self.weight / total, weight / total
        out = np.empty(values.shape) if self.spare is None else self.spare
        arguments = values, origin, self.offset, out, share, self.cell_weights
        squares = sum(setting.in_chunks(_loops.shift, *arguments))
        variance = kept * (self.variance + share * squares) + share * variance
        if is_finite := math.isfinite(variance):
            self.offset, self.spare, self.weight, self.variance = out, self.offset, total, variance
        return is_finite


class MomentsWithGaps:
    """Each example has a column: its unit, weight and variance, its origins and its offsets."""

    def __init__(self, setting: Setting) -> None:
        n = setting.n_examples
        self.table = np.zeros((3 + 2 * (setting.width or 1), n + n % 2))
        self.spare: Array | None = None

    def add(self, setting: Setting, cells: Cells, weight: float) -> None:
        if not self._pool(setting, _read(setting, cells), weight):
            raise setting.prepare([cells]).explain(0, setting.n_examples)

    def merge(self, setting: Setting, other: Self) -> None:
        if not self._pool(setting, other.table, 0):
            raise _too_far()

    def compacted(self, setting: Setting) -> Self:
        twin = copy(self)
        twin.spare = None
        return twin

    def summarise(self, setting: Setting) -> Decomposition:
        table = self.table[:, : setting.n_examples]
        (_, weight, variance), (origin, offset) = table[:3], np.split(table[3:], 2)
        return _summarise(setting, origin.T, np.where(weight, offset, np.nan).T, variance)

    def _pool(self, setting: Setting, theirs: Array, weight: float) -> bool:
        out = np.empty_like(self.table) if self.spare is None else self.spare
        if is_finite := all(
            setting.in_chunks(_loops.pool, self.table, theirs, weight, out, cost=4)
        ):
            self.table, self.spare = out, self.table
        return is_finite


def _read(setting: Setting, cells: Cells) -> Array:
    """Values or probabilities, with NaN at the gaps. A bad value will show in the variance."""
    values = as_they_are(cells)
    if values is not None and setting.form != "logits":
        if setting.form == "values":
            return values
        if all(setting.in_chunks(_loops.multiply, values, tolerance_of(values.dtype), None, None)):
            return values
    return convert(setting, cells, probabilities, np.empty(setting.shape), np.nan)


def _summarise(setting: Setting, origin: Array, offset: Array, variance: Any) -> Decomposition:
    """`variance` is summed over the outputs or classes."""
    origin, offset = origin.reshape(setting.shape), offset.reshape(setting.shape)
    if setting.loss == "squared":
        return summarise_main(setting, offset, variance / (setting.width or 1), origin)
    main = (origin + offset).clip(0, None if setting.width else 1)
    return summarise_main(setting, main, variance / (2 if setting.width == 2 else 1))


def _too_far() -> ValueError:
    return ValueError(
        "The models of other are so far from the earlier ones that the loss overflows. "
        "Scale down the truth and the predictions."
    )
