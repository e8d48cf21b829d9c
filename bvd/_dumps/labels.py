"""Which label each cell of a dump stands for, and whether they make sense together."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from math import ceil, floor
from typing import Any

import numpy as np

from bvd._dumps.errors import DumpError, listed, quoted
from bvd._dumps.grid import Grid
from bvd._dumps.layout import Layout
from bvd._dumps.lookahead import Lookahead
from bvd._dumps.numbers import without_missing
from bvd._dumps.options import Options
from bvd._dumps.spelling import NA_WORDS, Label, tidy
from bvd._inputs.cells import Cells, Stack, first_true, missing_value
from bvd._inputs.labels import labels_present
from bvd._inputs.matrix import Matrix

Locate = Callable[[Sequence[int]], str]

_NO_LIMIT = 2**62
_MOST_MARKED = 1 << 24


def numbers_then_text(labels: Any) -> list[Label]:
    """By value, and by code point."""
    return sorted(labels, key=lambda label: (isinstance(label, str), label))


class Labels:
    def __init__(self, layout: Layout, options: Options) -> None:
        self._layout, self._options = layout, options
        self._lookahead = Lookahead(layout, options)
        self._missing_numbers = options.missing_numbers
        self._meanings: dict[str, Label | None] = {}
        self._by_case: dict[str, str] = {}
        self._true_spellings: dict[Label, str] = {}
        self._is_boolean = cache(self._lookahead.is_boolean)
        self._has_label = cache(self._lookahead.has_label)
        self.true: set[Label] = set()
        self.predicted: set[Label] = set()

    def close(self) -> None:
        self._lookahead.close()

    def meaning(self, token: str) -> Label | None:
        """None for a gap."""
        if token not in self._meanings:
            self._meanings[token] = self._find_meaning(tidy(token))
        return self._meanings[token]

    def given(self, text: Any) -> Label:
        """A label that the user typed, as the files' own would read."""
        label = self.meaning(str(text))
        return str(text) if label is None else label

    def first_truths(self, count: int = _NO_LIMIT) -> list[Label]:
        """At least `count` of the true classes, or else all of them."""

        def found() -> set[Label]:
            labels = map(self.meaning, list(self._lookahead.texts))
            return self.true | {label for label in labels if label is not None}

        if len(self.true) >= count:
            return numbers_then_text(self.true)
        self._lookahead.read_until(lambda: len(found()) >= count)
        return numbers_then_text(found())

    def read(self, name: str, grid: Grid, locate: Locate) -> Matrix:
        """`name` is "y_true" or "predictions"."""
        options, is_truth = self._options, name == "y_true"
        seen, omit = (self.true, False) if is_truth else (self.predicted, options.omit)
        grid = without_missing(grid, options)
        if options.as_text or (grid.values.dtype.kind == "f" and self.allows_fractions()):
            grid = grid.coded()
        if grid.tokens is None:
            matrix = Matrix(grid.values, locate=locate)
            seen.update(_numbers_in(matrix.cells(name), seen, omit))
            return matrix

        tokens = grid.texts()
        labels = list(map(self.meaning, tokens))
        matrix = Matrix(grid.values, np.array(labels, object), locate=locate)
        if not is_truth and seen.issuperset(x for x in labels if x is not None or not omit):
            return matrix
        used = grid.used()
        for code in np.flatnonzero(used).tolist():
            label = labels[code]

            def place(code: int = code) -> str:
                return matrix.cells(name).place(first_true(grid.values == code))

            if label is None and not omit:
                raise missing_value(place(), quoted(tidy(tokens[code])).replace("''", "empty"))
            if isinstance(label, str) and label not in seen:
                self._check_case(label, place)
            elif is_truth and label is not None and not isinstance(label, str | bool):
                self._check_spelling(label, tidy(tokens[code]), place)
            if label is not None:
                seen.add(label)
        assert matrix.categories is not None
        matrix.categories[~used] = labels[int(used.argmax())]  # So that only real cells count.
        return matrix

    def allows_fractions(self) -> bool:
        """Otherwise they suggest regression or probabilities, and `decompose` says so."""
        has_text = any(isinstance(label, str) for label in self.true)
        return has_text or self._layout.has_sampled_answers or bool(self._options.labels)

    def listed_if_unusual(self) -> list[Label] | None:
        """`decompose` takes a mixture of text and numbers, or fractions, only if told to."""
        labels = self.true | self.predicted
        kinds = set(map(type, labels))
        if float in kinds and not self.allows_fractions():
            return None
        return (
            numbers_then_text(labels)
            if float in kinds or (str in kinds and len(kinds) > 1)
            else None
        )

    def refuse_nothing_in_common(self, is_finished: bool) -> None:
        """Before the end, only where text against numbers leaves no doubt."""
        if not self.predicted or not self.true.isdisjoint(self.predicted):
            return
        kinds = {isinstance(label, str) for label in self.predicted}
        if not is_finished and any(isinstance(label, str) in kinds for label in self.true):
            return
        truths = self.first_truths()
        if not is_finished and any(isinstance(label, str) in kinds for label in truths):
            return
        way_out = "Write both with the same names or the same indices"
        if kinds == {False} and not any(isinstance(label, str) for label in truths):
            way_out += ", or for regression pass --loss squared"
        if all(str(label).startswith("[") for label in self.predicted):
            way_out = "Save lists as JSON Lines or Parquet, since in a text table they are labels"
        predicted = listed(numbers_then_text(self.predicted))
        raise DumpError(
            f"In {self._layout.name}, the predictions, {predicted}, have no "
            f"label in common with the truth ({self._layout.truth_source}), {listed(truths)}. "
            f"{way_out}. If every prediction is really wrong, list the classes with --labels."
        )

    def _find_meaning(self, text: str) -> Label | None:
        options, word = self._options, text.lower()
        if not text or text in options.missing:
            return None
        if word in NA_WORDS and not self._has_label(word):
            return None
        label = options.label_in(text, self._is_boolean)
        return None if type(label) is not bool and label in self._missing_numbers else label

    def _check_case(self, label: str, place: Callable[[], str]) -> None:
        other = self._by_case.setdefault(label.casefold(), label)
        if other != label and self._options.ignore_case is None:
            raise DumpError(
                f"{place()} is {quoted(label)}, which differs only in case from {quoted(other)}. "
                "Pass --ignore-case if they are one class, or --no-ignore-case if they are two."
            )

    def _check_spelling(self, number: Label, text: str, place: Callable[[], str]) -> None:
        """Codes such as 250.1 and 250.10, or 7 and 007, may be different classes."""
        if "e" in text.lower() or self._layout.has_sampled_answers:
            return
        spelling = re.sub(r"^\+|\.0*$", "", text)
        other = self._true_spellings.setdefault(number, spelling)
        if other != spelling and number != 0:
            raise DumpError(
                f"{place()} is {quoted(text)}, the same number as the truth's {quoted(other)}. "
                "Pass --as-text if they are two classes, or else spell them alike."
            )


def _numbers_in(cells: Cells, known: set[Label], omit: bool) -> list[Label]:
    """At least those that are not yet known. Between known ones, `decompose` refuses a fraction."""
    values = cells.values
    if values.size <= _MOST_MARKED:
        ends = (np.fmin, np.fmax) if omit else (np.minimum, np.maximum)
        low, high = (end.reduce(values, axis=None).item() for end in ends)
        if high - low < len(known) and known.issuperset(range(floor(low), ceil(high) + 1)):
            return []
        if values.dtype.kind in "iu" and 0 <= low <= high < _MOST_MARKED:
            is_present = np.zeros(high + 1, bool)
            is_present[values] = True
            return list(np.flatnonzero(is_present).tolist())
    return labels_present([Stack([cells], omit=omit)], _NO_LIMIT, "unused")
