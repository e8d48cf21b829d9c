"""Log loss needs only each example's mean log probability of each class."""

from copy import copy
from typing import Any, Self

import numpy as np

from bvd._accumulate import _loops
from bvd._accumulate.main import summarise_main
from bvd._accumulate.numbers import Array, as_they_are, convert, tolerance_of
from bvd._accumulate.setting import Setting
from bvd._inputs.cells import Cells
from bvd._results import Decomposition
from bvd.reference._numbers import log_probabilities

# So many clipped probabilities multiply without underflow.
_MAX_FACTORS = 19
# Models that agree leave a variance of this much rounding.
_ROUNDING = 16 * np.finfo(np.float64).eps


class Logs:
    """The latest models of one weight wait as a product, so that one logarithm serves them all.

    Each update is written to other memory, so a failed one harms nothing.
    """

    def __init__(self, setting: Setting) -> None:
        self.mean = np.zeros((setting.n_examples, setting.width or 2))
        self.weight: Any = 0.0  # After a gap, a column with each example's.
        self.products: Array | None = None
        self.spare: Array | None = None
        self.n_factors, self.factor_weight = 0, 0.0

    def add(self, setting: Setting, cells: Cells, weight: float) -> None:
        values = None if setting.form == "logits" else as_they_are(cells)
        if values is None or not self._multiply(setting, values, weight):
            logs = convert(setting, cells, log_probabilities, np.empty_like(self.mean), np.nan)
            if setting.omit and (gaps := np.isnan(logs[:, :1])).any():
                self._take_in(setting, np.where(gaps, 0, logs), weight * ~gaps)
            else:
                self._take_in(setting, logs, weight)

    def merge(self, setting: Setting, other: Self) -> None:
        other = other.compacted(setting)
        self._take_in(setting, other.mean.copy(), other.weight)

    def compacted(self, setting: Setting) -> Self:
        twin = copy(self)
        twin._take_logarithm(setting)
        twin.products = twin.spare = None
        return twin

    def summarise(self, setting: Setting) -> Decomposition:
        whole = self.compacted(setting)

        def find_variance(start: int, stop: int) -> Array:
            planes = whole.mean[start:stop].T.copy()
            planes -= (top := planes.max(axis=0))
            variance: Array = -top - np.log(np.exp(planes, out=planes).sum(axis=0))
            return variance * (variance > _ROUNDING)

        variance = np.concatenate(setting.in_chunks(find_variance))
        main = np.where(whole.weight, whole.mean, np.nan) if setting.omit else whole.mean
        return summarise_main(setting, main, variance)

    def _multiply(self, setting: Setting, values: Array, weight: float) -> bool:
        """False unless all are probabilities."""
        if self.n_factors == _MAX_FACTORS or weight != self.factor_weight:
            self._take_logarithm(setting)
        if self.products is None or self.spare is None:
            self.products, self.spare = np.empty((2, len(self.mean), self.mean.shape[1] + 1))
        if not self.n_factors:
            self.products.fill(1)
        arguments = values, tolerance_of(values.dtype), self.products, self.spare
        if is_done := all(setting.in_chunks(_loops.multiply, *arguments, cost=2)):
            self.products, self.spare = self.spare, self.products
            self.n_factors, self.factor_weight = self.n_factors + 1, weight
        return is_done

    def _take_logarithm(self, setting: Setting) -> None:
        if not self.n_factors or (products := self.products) is None:
            return
        logs = np.empty_like(self.mean)
        order = 1 if setting.width or setting.positive else -1

        def fill(start: int, stop: int) -> None:
            rows, out = products[start:stop], logs[start:stop]
            np.divide(rows[:, :-1][:, ::order], rows[:, -1:], out=out)
            np.divide(np.log(out, out=out), self.n_factors, out=out)

        setting.in_chunks(fill)
        self._take_in(setting, logs, self.n_factors * self.factor_weight)
        self.n_factors = 0

    def _take_in(self, setting: Setting, logs: Array, weight: Any) -> None:
        """`logs` becomes the new mean."""
        total = self.weight + weight
        divisor = total + (total == 0)
        shares = [each / divisor for each in (self.weight, weight)]

        def mix(start: int, stop: int) -> None:
            kept, share = (each[start:stop] if np.ndim(each) else each for each in shares)
            logs[start:stop] *= share
            logs[start:stop] += kept * self.mean[start:stop]

        setting.in_chunks(mix)
        self.mean, self.weight = logs, total
