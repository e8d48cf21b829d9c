"""Absolute loss needs a median, and so keeps every model's values."""

from typing import Self

import numpy as np

from bvd._accumulate.setting import Setting
from bvd._inputs.cells import Cells
from bvd._inputs.numbers import as_numbers
from bvd._results import Decomposition


class Values:
    def __init__(self, setting: Setting) -> None:
        self.models: list[tuple[Cells, float]] = []  # Each with its weight.

    def add(self, setting: Setting, cells: Cells, weight: float) -> None:
        values = as_numbers(cells).values.copy()
        if np.isinf(values).any() if setting.omit else not np.isfinite(values).all():
            setting.solve(setting.prepare([cells]))  # It says what is wrong, unless that is a gap.
        self.models.append((Cells(cells.name, values), weight))

    def merge(self, setting: Setting, other: Self) -> None:
        self.models.extend(other.models)

    def compacted(self, setting: Setting) -> Self:
        return self

    def summarise(self, setting: Setting) -> Decomposition:
        models, weights = zip(*self.models, strict=True)
        model_weight = None if len(set(weights)) == 1 else np.array(weights)
        return setting.solve(setting.prepare(list(models), model_weight=model_weight))
