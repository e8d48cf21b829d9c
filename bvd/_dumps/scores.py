"""Predictions that are probabilities or logits, and the class that each is for."""

from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from bvd._dumps.errors import DumpError, listed
from bvd._dumps.grid import Grid
from bvd._dumps.labels import Labels, numbers_then_text
from bvd._dumps.layout import Layout
from bvd._dumps.options import Options
from bvd._dumps.spelling import Label
from bvd._inputs.matrix import Matrix

# How far from 1 rounding may leave a row of probabilities that were saved as text.
_ROUNDING = 0.02
_SAMPLED_EXAMPLES = 10_000


class Scores:
    """Settles the classes once, since each block by itself might suggest others."""

    def __init__(self, first: Grid, layout: Layout, options: Options, labels: Labels) -> None:
        self._layout, self._options, self._labels = layout, options, labels
        self._width = first.values.shape[2] if first.values.ndim == 3 else 0
        self._order: list[int] | None = None
        self.classes = list(map(labels.given, options.labels)) or None
        named = self._named_classes()
        if named and (self.classes is None or set(named) == set(self.classes)):
            self.classes = self.classes or numbers_then_text(named)
            self._order = None if named == self.classes else list(map(named.index, self.classes))
        elif self.classes is None:
            truths = labels.first_truths(size := self._width or 2)
            self.classes = truths[:size] if len(truths) >= size else None
            self._refuse_other_truths(set(truths))
        if not self._width and options.has_scores and not options.from_logits:
            self._refuse_one_model(first)

    def read(self, scores: Grid) -> Matrix:
        """After that block's truth."""
        self._refuse_other_truths(self._labels.true)
        values = scores.values if self._order is None else scores.values[..., self._order]
        if self._width and not self._options.from_logits:
            values = _normalised(values)
        return Matrix(values, labels=self.classes)

    def column_of(self, position: int) -> int:
        """Which of the file's columns is at this position of the class axis."""
        return position if self._order is None else self._order[position]

    def _named_classes(self) -> list[Label] | None:
        names = self._layout.class_names
        if not names:
            return None
        truths = self._labels.first_truths(self._width)
        # As in prob_cat and prob_dog, or p1 and p2.
        prefix = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
        for skipped in range(len(list(prefix)) + 1):
            named = [self._labels.given(name[skipped:]) for name in names]
            if len(set(named)) == self._width and set(truths) <= set(named):
                return named
        positions = list(range(self._width))
        is_numbered = named in (positions, [position + 1 for position in positions])
        if self.classes or is_numbered or set(truths) <= set(positions):
            return None
        raise DumpError(
            f"In {self._layout.name}, the columns {listed(names)} do not name the true classes, "
            f"{listed(truths)}. List each column's class with --labels."
        )

    def _refuse_other_truths(self, truths: set[Label]) -> None:
        if self.classes and not self._options.labels and not truths <= set(self.classes):
            has = f"{self._width:,} scores" if self._width else "one score, which suits 2 classes,"
            raise DumpError(
                f"The truth ({self._layout.truth_source}) has the classes "
                f"{listed(numbers_then_text(truths))}, but {self._layout.name} has {has} for "
                "each model and example. Save a score for every class."
            )

    def _refuse_one_model(self, scores: Grid) -> None:
        may_be = self._layout.may_be_one_model and scores.values.shape[1] > 1
        if may_be and (abs(_sums(scores.values[:_SAMPLED_EXAMPLES]) - 1) <= _ROUNDING).all():
            raise DumpError(
                f"In {self._layout.name}, every example's cells sum to 1, so they may be one "
                "model's class probabilities. Pass every model's file; or, if each column is "
                "a model's probability of one class, pass --model-axis 1."
            )


def _normalised(probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
    """Undoes rounding, and float32's errors, in rows that are now float64."""
    if probabilities.dtype != np.float64:
        return probabilities
    sums = _sums(probabilities)
    errors = abs(sums - 1)
    is_near, is_far = errors <= _ROUNDING, errors > _ROUNDING
    # Some rows of logits sum to about 1 by chance, and must stay as they are.
    if not (errors > 1e-9).any() or is_far.sum() > is_near.sum() or (probabilities < 0).any():
        return probabilities
    return probabilities / np.where(is_near, sums, 1)[..., None]


def _sums(values: NDArray[np.float64]) -> NDArray[np.float64]:
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(np.einsum("...k->...", values, dtype=np.float64))
