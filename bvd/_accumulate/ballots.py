"""The losses over labels need only each example's votes for each class."""

from copy import copy
from typing import Any, Self

import numpy as np

from bvd._accumulate import _loops
from bvd._accumulate.coding import Coding
from bvd._accumulate.numbers import Array, convert
from bvd._accumulate.setting import Setting
from bvd._inputs.cells import Cells
from bvd._inputs.vocabulary import GAP
from bvd._problem import Problem
from bvd._results import Decomposition
from bvd.reference import _measure
from bvd.reference._samples import Sample
from bvd.reference._votes import vote

# At least so many models, and so many of their cells, share the cost of rewriting a tally.
_BATCH, _BATCH_CELLS = 32, 1 << 16


class Ballots:
    """A tally of the earlier models, and the later ones as they came.

    With many classes, models wait until they take as much memory as their tally would.
    """

    def __init__(self, setting: Setting) -> None:
        self.coding = Coding.start(setting)
        # Codes x examples, with the weight of their votes. It is replaced, and never changed.
        self.tally: Array = np.zeros((0, setting.n_examples), np.uint8)
        self.n_tallied = 0
        # Models x examples. The rows beyond the weights are free.
        self.waiting: Array = self.tally
        self.weights: list[float] = []

    def add(self, setting: Setting, cells: Cells, weight: float) -> None:
        row = self._free_row(setting)
        if setting.form != "labels":
            convert(setting, cells, _vote, row, self.coding.vocabulary.codes.get(GAP))
        elif not self.coding.encode_known(setting, cells, row):
            codes = self._learn(setting, cells)
            self._free_row(setting)[:] = codes
        self.weights.append(weight)

    def merge(self, setting: Setting, other: Self) -> None:
        ours = self._learn(
            setting, Cells("The labels of other", other.coding.vocabulary.categories())
        )
        is_same = np.array_equal(ours, np.arange(len(ours)))
        if other.n_tallied:
            tally = self._grown(other.n_tallied, other.tally.dtype)
            for code, counts in zip(ours, other.tally, strict=False):
                tally[code] += counts
            self.tally, self.n_tallied = tally, self.n_tallied + other.n_tallied
        for codes, weight in zip(other.waiting, other.weights, strict=False):
            self._free_row(setting)[:] = codes if is_same else ours.take(codes)
            self.weights.append(weight)

    def compacted(self, setting: Setting) -> Self:
        twin = copy(self)
        if len(self.tally) == self.coding.size or self._is_larger_than_tally():
            twin._count(setting)
        twin.waiting = twin.waiting[: len(twin.weights)]
        return twin

    def summarise(self, setting: Setting) -> Decomposition:
        categories = self.coding.vocabulary.categories()
        options: dict[str, Any] = {"pos_label": None, "threshold": None, "from_logits": False}
        if not self.n_tallied:
            votes = Cells("predictions", self.waiting[: len(self.weights)].T, categories)
            weights = np.array(self.weights) if len(set(self.weights)) > 1 else None
            options |= {"model_weight": weights, "is_matrix": True}
            return setting.solve(setting.prepare([votes], **options))
        self._count(setting)
        n, codes = setting.n_examples, np.arange(len(self.tally))
        models = [Cells("predictions", np.broadcast_to(each, n), categories) for each in codes]
        prepared = setting.prepare(models, **options)
        prepared.problem.predictions.weights = list(self.tally)
        return prepared.to_summary(prepared.solve_piece(_measure.measure, 1))

    def _learn(self, setting: Setting, cells: Cells) -> Array:
        """The codes of any labels."""
        coding, codes = self.coding.extended(setting, cells)
        self.coding, self.waiting = coding, self.waiting.astype(coding.dtype, copy=False)
        return codes

    def _free_row(self, setting: Setting) -> Array:
        n_waiting, n = len(self.weights), self.tally.shape[1]
        if n_waiting == len(self.waiting):
            if (
                n_waiting >= (batch := max(_BATCH, _BATCH_CELLS // n))
                and self._is_larger_than_tally()
            ):
                self._count(setting)
            else:
                waiting = np.empty((max(batch, 2 * n_waiting), n), self.coding.dtype)
                waiting[:n_waiting] = self.waiting
                self.waiting = waiting
        row: Array = self.waiting[len(self.weights)]
        return row

    def _counter(self, n_more: int, least: Any) -> np.dtype[Any]:
        """The type of a tally with so many more models."""
        return np.result_type(self.tally, np.min_scalar_type(self.n_tallied + n_more), least)

    def _unit(self) -> str:
        return "u1" if set(self.weights) <= {1} else "f8"

    def _is_larger_than_tally(self) -> bool:
        counter = self._counter(len(self.weights), self._unit())
        return len(self.weights) * self.waiting.itemsize >= self.coding.size * counter.itemsize

    def _grown(self, n_more: int, least: Any) -> Array:
        tally = np.zeros((self.coding.size, self.tally.shape[1]), self._counter(n_more, least))
        tally[: len(self.tally)] = self.tally
        return tally

    def _count(self, setting: Setting) -> None:
        if weights := self.weights:
            tally = self._grown(len(weights), self._unit())
            setting.in_chunks(_loops.count, self.waiting, np.array(weights), tally)
            self.tally, self.n_tallied, self.weights = tally, self.n_tallied + len(weights), []


def _vote(problem: Problem, planes: Array) -> Array:
    return vote(problem, Sample(planes[..., None])).values.T
