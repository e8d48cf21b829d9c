"""What runs on the workers. No task changes its arguments, so any may be run again."""

from copy import copy
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._accumulate import Accumulator
from bvd._inputs.cells import Cells, Stack
from bvd._inputs.containers import unwrap
from bvd._inputs.labels import labels_present
from bvd._inputs.truths import ClassProbabilities, Observations
from bvd._inputs.weights import as_weights
from bvd._solve import Measure, Prepared, prepare
from bvd._threads import thread_limit


@dataclass(frozen=True)
class Job:
    """What every task needs besides its blocks. `rows` and `models` say where those lie."""

    truth_type: type
    truth: Cells
    """Without its values."""
    truth_labels: tuple[Any, ...] | None
    """Of a `ClassProbabilities`."""
    model_axis: int
    options: dict[str, Any]
    """For `prepare`, without the weights."""

    def prepare(
        self, rows: slice, truth: Any, block: Any, sample_weight: Any, model_weight: Any
    ) -> Prepared:
        """For a block with all the models."""
        prepared = prepare(
            self._y_true(rows, truth),
            self._predictions(rows, slice(0, None), block),
            model_axis=self.model_axis,
            model_weight=model_weight,
            **self.options,
        )
        prepared.problem.sample_weight = _weights(rows, sample_weight)
        return prepared

    def solve(self, measure: Measure, n_threads: int, per_example: bool, *blocks: Any) -> Any:
        with thread_limit(n_threads):
            prepared = self.prepare(*blocks)
        measures = prepared.solve_piece(measure, n_threads, per_example)
        return prepared.to_examples(measures) if per_example else prepared.to_summary(measures)

    @thread_limit(1)
    def accumulate(
        self, rows: slice, models: slice, truth: Any, block: Any, weights: Any, model_weight: Any
    ) -> Accumulator:
        """For a block with only some of the models."""
        accumulator = Accumulator(self._y_true(rows, truth), n_threads=1, **self.options)
        accumulator._setting = replace(accumulator._setting, sample_weight=_weights(rows, weights))
        cells = self._predictions(rows, models, block)
        by_model = np.ascontiguousarray(cells.values.swapaxes(0, self.model_axis))
        for j, values in enumerate(by_model):
            model = replace(cells, values=values, within=self._within(rows, models.start + j))
            weight = 1.0 if model_weight is None else float(model_weight[j])
            accumulator._add(model, weight, is_whole=False)
        return accumulator

    @thread_limit(1)
    def find_labels(
        self, limit: int, rows: slice, truth: Any, models: slice | None = None, block: Any = None
    ) -> list[Any]:
        """Those in the truth, and in a block of the predictions if there is one."""
        omit = self.options["nan_policy"] == "omit"
        has_gaps = omit and self.truth_type is Observations
        stacks = [Stack([self._truth(rows, truth)], omit=has_gaps)]
        if models:
            stacks.append(Stack([self._predictions(rows, models, block)], omit=omit))
        return labels_present(stacks, limit, "unused")

    def _truth(self, rows: slice, values: Any) -> Cells:
        cells = unwrap(values, self.truth.name)
        gap_name = cells.gap_name or self.truth.gap_name
        return replace(self.truth, values=cells.values, gap_name=gap_name, within=(rows,))

    def _y_true(self, rows: slice, values: Any) -> Any:
        cells = self._truth(rows, values)
        if self.truth_type is ClassProbabilities:
            return ClassProbabilities._from_checked(cells, self.truth_labels)
        return Observations(cells) if self.truth_type is Observations else cells

    def _predictions(self, rows: slice, models: slice, block: Any) -> Cells:
        return replace(unwrap(block, "predictions"), within=self._within(rows, models))

    def _within(self, rows: slice, models: slice | int) -> tuple[slice | int, ...]:
        return (rows, models) if self.model_axis else (models, rows)


def merge(first: Accumulator, *others: Accumulator) -> Accumulator:
    return reduce(Accumulator.merge, others, copy(first))


def _weights(rows: slice, values: Any) -> NDArray[np.float64] | None:
    if values is None:
        return None
    return as_weights(replace(unwrap(values, "sample_weight"), within=(rows,)))
