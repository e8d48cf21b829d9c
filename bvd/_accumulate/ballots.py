"""The losses over labels need only each example's votes for each class."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd import _engine
from bvd._accumulate.setting import Setting, read_numbers
from bvd._inputs.cells import Cells
from bvd._inputs.costs import costs_over
from bvd._inputs.vocabulary import GAP, Vocabulary
from bvd._results import Decomposition
from bvd.reference import _measure
from bvd.reference._votes import vote

# Up to this many classes are always tallied, by a pass over the waiting models for each class.
_FEW_CLASSES = 32
# So many models share the cost of rewriting a tally.
_BATCH = 16


@dataclass(frozen=True)
class Ballots:
    """A tally of the earlier models, and the later ones as they came. No array is ever changed.

    With many classes, models wait until they take as much memory as their tally would.
    """

    vocabulary: Vocabulary
    tally: dict[int, NDArray[Any]] = field(default_factory=dict)
    """For each code, the weight that each example has from its votes."""
    waiting: list[tuple[NDArray[Any], float]] = field(default_factory=list)
    """A model's codes, and its weight."""

    @classmethod
    def start(cls, setting: Setting) -> "Ballots":
        vocabulary = Vocabulary(setting.classes)
        if not setting.classes:  # Then it is the truth that says what kind of label to expect.
            vocabulary.encode(setting.truth.expanded(), setting.omit)
            vocabulary.codes = {label: i for i, label in enumerate(vocabulary.ordered("shown"))}
        if setting.omit:
            vocabulary.codes.setdefault(GAP, len(vocabulary.codes))
        return cls(vocabulary)

    def with_model(self, setting: Setting, cells: Cells, weight: float) -> "Ballots":
        if setting.form == "labels":
            vocabulary, codes = self._encode(setting, cells)
        else:
            vocabulary, codes = self.vocabulary, self._vote(setting, cells)
        return self._with(setting, vocabulary, self.tally, [(codes, weight)])

    def merged(self, setting: Setting, other: "Ballots") -> "Ballots":
        labels = Cells("The labels of other", other.vocabulary.categories())
        vocabulary, ours = self._encode(setting, labels)
        tally = self.tally.copy()
        for code, counts in other.tally.items():
            key = int(ours[code])
            tally[key] = tally[key] + counts if key in tally else counts
        models = [(ours.take(codes), weight) for codes, weight in other.waiting]
        return self._with(setting, vocabulary, tally, models)

    def compacted(self, setting: Setting) -> "Ballots":
        if self.waiting and len(self.vocabulary.codes) <= _FEW_CLASSES:
            return self._tallied(setting)
        return replace(self, waiting=self.waiting.copy())

    def summarise(self, setting: Setting, sample_weight: Any, n_threads: Any) -> Decomposition:
        """A tally goes in as a model for each class, which has a weight for each example."""
        ballots, n = self.compacted(setting), setting.n_examples
        dtype, categories = self._dtype(), self.vocabulary.categories()
        columns = [(dtype.type(code), counts) for code, counts in ballots.tally.items()]
        votes, weights = zip(*columns, *ballots.waiting, strict=True)
        models = [Cells("predictions", np.broadcast_to(each, n), categories) for each in votes]
        is_weighted = not ballots.tally and len(set(weights)) > 1
        prepared = setting.prepare(
            models,
            model_weight=np.array(weights) if is_weighted else None,
            **dict.fromkeys(["pos_label", "threshold"]) | {"from_logits": False},
        )
        prepared.problem.sample_weight = sample_weight
        if not ballots.tally:
            return prepared.to_summary(prepared.solve_piece(_engine.measure, n_threads))
        prepared.problem.predictions.weights = [np.broadcast_to(each, n) for each in weights]
        return prepared.to_summary(prepared.solve_piece(_measure.measure, n_threads))

    def _dtype(self) -> np.dtype[Any]:
        return np.min_scalar_type(len(self.vocabulary.codes))

    def _encode(self, setting: Setting, cells: Cells) -> tuple[Vocabulary, NDArray[Any]]:
        if cells.holds_numbers() and cells.values.dtype.kind in "iu":
            # Consecutive integers that have consecutive codes need no look-up.
            low, high, known = (
                int(cells.values.min()),
                int(cells.values.max()),
                self.vocabulary.codes,
            )
            first = known.get(low, 0)
            if all(known.get(low + i) == first + i for i in range(high - low + 1)):
                codes = cells.values.astype(self._dtype())
                codes += (first - low) % (1 << 8 * codes.itemsize)  # Both wrap around.
                return self.vocabulary, codes
        vocabulary = self.vocabulary.copy()
        codes = vocabulary.encode(cells.expanded(), setting.omit)
        if setting.loss == "costs" and len(vocabulary.codes) > len(self.vocabulary.codes):
            costs_over(setting.options["loss"], vocabulary.ordered("shown"))  # It may refuse one.
        return vocabulary, codes

    def _vote(self, setting: Setting, cells: Cells) -> NDArray[Any]:
        prepared = setting.prepare([cells], loss="zero_one")
        codes = np.empty(setting.n_examples, self._dtype())
        for rows, scores in read_numbers(setting, prepared):
            labels, present = vote(prepared.problem, scores)
            codes[rows] = labels[:, 0]
            if present is not None:
                codes[rows][present[:, 0] == 0] = self.vocabulary.codes[GAP]
        return codes

    def _with(
        self,
        setting: Setting,
        vocabulary: Vocabulary,
        tally: dict[int, NDArray[Any]],
        models: list[tuple[NDArray[Any], float]],
    ) -> "Ballots":
        ballots = Ballots(vocabulary, tally, self.waiting)
        n_classes, n_waiting = len(vocabulary.codes), len(self.waiting) + len(models)
        as_large_as_tally = n_classes * np.uint32().itemsize // ballots._dtype().itemsize
        if n_waiting >= (_BATCH if n_classes <= _FEW_CLASSES else as_large_as_tally):
            return replace(ballots, waiting=self.waiting + models)._tallied(setting)
        # In place, as a copy for each model would take quadratic time. Nothing can fail any more.
        ballots.waiting.extend(models)
        return ballots

    def _tallied(self, setting: Setting) -> "Ballots":
        n_classes, n = len(self.vocabulary.codes), setting.n_examples
        is_counted = all(weight == 1 for _, weight in self.waiting)
        dtypes = {counts.dtype for counts in self.tally.values()}
        table = np.zeros((n_classes, n), np.result_type("u4" if is_counted else "f8", *dtypes))
        for code, counts in self.tally.items():
            table[code] = counts
        for rows in setting.chunks(1):
            if is_counted and n_classes <= _FEW_CLASSES:
                votes = np.stack([codes[rows] for codes, _ in self.waiting])
                counter = np.min_scalar_type(len(votes))
                for code in range(n_classes):
                    table[code, rows] += (votes == code).view(np.uint8).sum(axis=0, dtype=counter)
            else:
                examples = np.arange(rows.start, rows.stop)
                for codes, weight in self.waiting:
                    cells = np.multiply(codes[rows], n, dtype=np.intp) + examples
                    np.add.at(table.reshape(-1), cells, table.dtype.type(weight))
        return Ballots(self.vocabulary, dict(enumerate(table)))
