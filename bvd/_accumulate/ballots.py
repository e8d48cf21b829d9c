"""The losses over labels need only each example's votes for each class."""

from copy import copy
from typing import Any, Self

import numpy as np

from bvd._accumulate import _loops
from bvd._accumulate.coding import Coding
from bvd._accumulate.numbers import Array, convert
from bvd._accumulate.setting import Setting
from bvd._inputs.cells import Cells
from bvd._inputs.vocabulary import GAP, Classes
from bvd._problem import Codes, Problem, Source
from bvd._results import Decomposition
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
        labels = Cells("The labels of other", other.coding.vocabulary.categories())
        ours = self._learn(setting, labels)
        is_same = np.array_equal(ours, np.arange(len(ours)))
        if other.n_tallied:
            tally = self._grown(self._counter(other.n_tallied, other.tally.dtype.kind == "f"))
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
        vocabulary = self.coding.vocabulary
        options: dict[str, Any] = {"pos_label": None, "threshold": None, "from_logits": False}
        if not self.n_tallied:
            votes = Cells(
                "predictions", self.waiting[: len(self.weights)].T, vocabulary.categories()
            )
            weights = np.array(self.weights) if len(set(self.weights)) > 1 else None
            return setting.solve(setting.prepare(votes, model_weight=weights, **options))

        self._count(setting)
        labels = vocabulary.ordered(
            "decides ties" if setting.options["ties"] == "lowest" else "shown"
        )
        classes = setting.classes or Classes(labels or [0])  # Every cell may be a gap.
        # A stand-in for the models lets the truth be encoded, and the costs laid out.
        zeros = np.broadcast_to(np.uint8(0), setting.n_examples)
        stand_in = Cells("predictions", zeros, np.fromiter(classes.labels, object))
        prepared = setting.prepare([stand_in], labels=classes, **options)
        planes = self.tally[[vocabulary.codes[each] for each in labels]] if labels else zeros[None]
        if planes.dtype.kind == "f":  # As `decompose` scales the weights, against overflow.
            planes /= planes.max() or 1
        prepared.problem.predictions = Source([Codes(planes.T[:, None])], "votes", len(planes))
        prepared.problem.omit = True
        return setting.solve(prepared)

    def _learn(self, setting: Setting, cells: Cells) -> Array:
        """The codes of any labels."""
        coding, codes = self.coding.extended(setting, cells)
        self.coding, self.waiting = coding, self.waiting.astype(coding.dtype, copy=False)
        return codes

    def _free_row(self, setting: Setting) -> Array:
        if (n_waiting := len(self.weights)) == len(self.waiting):
            batch = max(_BATCH, _BATCH_CELLS // setting.n_examples)
            if n_waiting >= batch and self._is_larger_than_tally():
                self._count(setting)
            else:
                waiting = np.empty(
                    (max(batch, 2 * n_waiting), setting.n_examples), self.coding.dtype
                )
                waiting[:n_waiting] = self.waiting
                self.waiting = waiting
        row: Array = self.waiting[len(self.weights)]
        return row

    def _counter(self, n_more: int, is_weighted: bool) -> np.dtype[Any]:
        """The type of a tally with so many more models."""
        n_models = self.n_tallied + n_more
        is_whole = not is_weighted and self.tally.dtype.kind == "u" and n_models < 2**32
        return np.min_scalar_type(n_models) if is_whole else np.dtype(np.float64)

    def _counter_for_waiting(self) -> np.dtype[Any]:
        return self._counter(len(self.weights), not set(self.weights) <= {1})

    def _is_larger_than_tally(self) -> bool:
        n_bytes = self.coding.size * self._counter_for_waiting().itemsize
        return len(self.weights) * self.waiting.itemsize >= n_bytes

    def _grown(self, counter: np.dtype[Any]) -> Array:
        tally = np.zeros((self.coding.size, self.tally.shape[1]), counter)
        tally[: len(self.tally)] = self.tally
        return tally

    def _count(self, setting: Setting) -> None:
        if weights := self.weights:
            tally = self._grown(self._counter_for_waiting())
            setting.in_chunks(_loops.count, self.waiting, np.array(weights), tally, cost=8)
            self.tally, self.n_tallied, self.weights = tally, self.n_tallied + len(weights), []


def _vote(problem: Problem, planes: Array) -> Array:
    return vote(problem, Sample(planes[..., None])).values.T
