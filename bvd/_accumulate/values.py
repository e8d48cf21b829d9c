"""Absolute loss needs a median, and so keeps every model's values."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bvd import _engine
from bvd._accumulate.setting import Setting
from bvd._inputs.cells import Cells
from bvd._results import Decomposition


@dataclass(frozen=True)
class Values:
    models: list[tuple[Cells, float]] = field(default_factory=list)
    """Each with its weight."""

    def with_model(self, setting: Setting, cells: Cells, weight: float) -> "Values":
        prepared = setting.prepare([cells])
        prepared.solve_piece(_engine.measure, 1)
        values = prepared.problem.predictions.parts[0].values
        self.models.append((Cells(cells.name, values.copy()), weight))
        return self

    def merged(self, setting: Setting, other: "Values") -> "Values":
        self.models.extend(other.models)
        return self

    def compacted(self, setting: Setting) -> "Values":
        return Values(self.models.copy())

    def summarise(self, setting: Setting, sample_weight: Any, n_threads: Any) -> Decomposition:
        models, weights = zip(*self.models, strict=True)
        model_weight = None if len(set(weights)) == 1 else np.array(weights)
        prepared = setting.prepare(list(models), model_weight=model_weight)
        prepared.problem.sample_weight = sample_weight
        return prepared.to_summary(prepared.solve_piece(_engine.measure, n_threads))
