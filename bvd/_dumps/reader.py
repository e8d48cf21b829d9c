"""From a dump's files to blocks of examples that `decompose` takes."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from bvd._dumps.blocks import Block, Role, join, length_of
from bvd._dumps.columns import shifted
from bvd._dumps.errors import DumpError, listed, quoted, reading
from bvd._dumps.grid import Grid
from bvd._dumps.keys import as_keys, first_blank
from bvd._dumps.labels import Labels, Locate, numbers_then_text
from bvd._dumps.numbers import as_numbers
from bvd._dumps.options import Options
from bvd._dumps.paths import Files
from bvd._dumps.scores import Scores
from bvd._dumps.shapes import open_layout
from bvd._dumps.spelling import NA_WORDS, number_in, tidy
from bvd._dumps.strays import refuse_counters, refuse_other_labels
from bvd._dumps.usable import usable_blocks
from bvd._inputs.matrix import Matrix
from bvd._tables import counted

_SAMPLED_CELLS = 10_000


@dataclass
class Examples:
    """Consecutive examples of a dump."""

    y_true: Matrix
    predictions: Matrix
    sample_weight: Matrix | None
    ids: Grid | None
    groups: Grid | None
    clusters: Grid | None


class Reader:
    def __init__(
        self, files: Files, options: Options, on_file: Callable[[int], object] = int
    ) -> None:
        self.options = options
        with reading(files.predictions[0]):
            self.layout = open_layout(files, options, on_file)
        self.labels = Labels(self.layout, options)
        self._n_files = len(files.predictions)
        self._n_read = 0
        self._is_real = options.has_values
        self._scores: Scores | None = None
        self._cell = ""

    def blocks(self) -> Iterator[Examples]:
        """Some faults show only at the end, so no result stands until this is exhausted."""
        with closing(self.labels):
            for block in usable_blocks(self.layout.blocks(whole=False), self.options):
                yield self._interpret(block)
            self._finish()

    def whole(self) -> Examples:
        with closing(self.labels):
            examples = self._interpret(join(self.layout.blocks(whole=True)))
            self._finish()
        return examples

    def describe(self) -> str:
        """What was read, in one line."""
        layout, true = self.layout, self.labels.true
        source = layout.name if self._n_files == 1 else f"{self._n_files:,} files"
        counts = [counted(self._n_read, "example"), counted(len(layout.model_names), "model")]
        if n_classes := len((self._scores and self._scores.classes) or true):
            counts.append(f"{n_classes:,} class{'es' * (n_classes > 1)}")
        parts = [f"Read {', '.join(counts)} from {source} ({layout.shape}{self._cell})"]
        parts.append(f"truth: {layout.truth_source}")
        parts += [f"{role}: {text}" for role, text in layout.other_sources.items()]
        if not layout.model_names[-1].isdecimal():
            parts.append(f"model names: {listed(layout.model_names, 4)}")
        if words := [x for x in true if isinstance(x, str) and x.lower() in NA_WORDS]:
            parts.append(f"labels and not gaps, since the truth has them: {listed(sorted(words))}")
        if untrue := self.labels.predicted - true:
            parts.append(f"predicted but never true: {listed(numbers_then_text(untrue))}")
        return "; ".join(parts) + "."

    def _interpret(self, block: Block) -> Examples:
        options, start = self.options, self._n_read
        self._n_read += length_of(block)
        locate = {role: shifted(self.layout.place, role, start) for role in block}
        truth, predictions = _squeezed(block["truth"]), block["predictions"]
        predictions = predictions[:, :, 0] if predictions.values.shape[2:] == (1,) else predictions
        if not start:
            refuse_counters(truth, predictions, self.layout)
        is_open = not start and options.loss is None and not (options.as_text or options.labels)
        if is_open and not self.layout.has_sampled_answers:
            self._is_real = _has_fractions(truth)

        if self._is_real:
            y_true = self._read_numbers(truth, locate["truth"])
            matrix = self._read_numbers(predictions, locate["predictions"])
            self._cell = _per_cell(predictions, "output")
        elif truth.values.ndim > 1:
            raise DumpError(
                f"The truth ({self.layout.truth_source}) has {truth.values[0].size:,} values for "
                "each example. For several outputs pass --loss squared; for one-hot rows, save "
                "each row's class instead."
            )
        else:
            y_true = self.labels.read("y_true", truth, locate["truth"])
            self._refuse_second_header(y_true, truth)
            is_scores = options.has_scores or predictions.values.ndim == 3 or bool(self._scores)
            if is_open and not self.labels.allows_fractions():
                is_scores = is_scores or _has_fractions(predictions, in_every_column=True)
            if is_scores:
                matrix = self._read_scores(predictions, locate["predictions"])
            else:
                matrix = self._read_labels(predictions, locate["predictions"], not start)

        weights = block.get("weights")
        return Examples(
            y_true,
            matrix,
            self._read_numbers(_squeezed(weights), locate["weights"]) if weights else None,
            block.get("ids"),
            self._read_names(block, "groups", start),
            self._read_names(block, "clusters", start),
        )

    def _read_numbers(self, grid: Grid, locate: Locate) -> Matrix:
        return Matrix(as_numbers(grid, self.options, locate).values, locate=locate)

    def _read_scores(self, predictions: Grid, locate: Locate) -> Matrix:
        grid = as_numbers(predictions, self.options, locate)
        if self._scores is None:
            self._scores = Scores(grid, self.layout, self.options, self.labels)
            self._cell = _per_cell(grid, "class score") or ", one score per cell"
        matrix, column_of = self._scores.read(grid), self._scores.column_of
        matrix.locate = lambda position: locate([*position[:2], *map(column_of, position[2:])])
        return matrix

    def _read_labels(self, predictions: Grid, locate: Locate, is_first: bool) -> Matrix:
        labels, is_listed = self.labels, bool(self.options.labels)
        # Reading refuses fractions, and would not say that they are one column's.
        is_float = predictions.values.dtype.kind == "f"
        if is_first and not is_listed and is_float:
            refuse_other_labels(predictions, self.layout, labels)
        matrix = labels.read("predictions", predictions, locate)
        if is_listed:
            matrix.labels = list(map(labels.given, self.options.labels))
            return matrix
        if is_first and not is_float and not labels.predicted <= labels.true:
            refuse_other_labels(predictions, self.layout, labels)
        labels.refuse_nothing_in_common(is_finished=False)
        matrix.labels = labels.listed_if_unusual()
        return matrix

    def _refuse_second_header(self, y_true: Matrix, truth: Grid) -> None:
        """As `cat a.csv b.csv` leaves."""
        header = self.layout.truth_header
        if truth.tokens is not None and header in self.labels.true and not self.options.labels:
            row = [self.labels.meaning(token) == header for token in truth.texts()]
            assert y_true.locate
            raise DumpError(
                f"{y_true.locate([int(np.array(row)[truth.values].argmax())])}, has "
                f"{quoted(header)}, which repeats the header. Remove that row; or, if it is a "
                "class, list the classes with --labels."
            )

    def _read_names(self, block: Block, role: Role, start: int) -> Grid | None:
        if role not in block:
            return None
        names = as_keys(block[role])
        if (row := first_blank(names)) is not None:
            raise DumpError(
                f"{self.layout.place(role, [start + row])}, is empty, and every example needs one "
                f"of the {role}. Fill it in, as with 'unknown'."
            )
        return names

    def _finish(self) -> None:
        if not self.options.labels:
            self.labels.refuse_nothing_in_common(is_finished=True)


def _squeezed(grid: Grid) -> Grid:
    """Without the axes, after the first, that have only one entry."""
    tail = [length for length in grid.values.shape[1:] if length != 1]
    return grid.reshaped((len(grid), *tail))


def _per_cell(grid: Grid, noun: str) -> str:
    return f", {counted(grid.values.shape[2], noun)} per cell" if grid.values.ndim == 3 else ""


def _has_fractions(grid: Grid, in_every_column: bool = False) -> bool:
    """Whether the first cells are all numbers or gaps, and some are not whole."""
    values = grid.values[: max(1, _SAMPLED_CELLS // grid.values[0].size)]
    if grid.tokens is not None:
        texts = [tidy(token) for token in grid.texts()]
        numbers = [0 if not x or x.lower() in NA_WORDS else number_in(x) for x in texts]
        if None in numbers:
            return False
        is_fraction = np.array([isinstance(number, float) for number in numbers])[values]
    elif values.dtype.kind == "f":
        is_fraction = np.isfinite(values) & (np.trunc(values) != values)
    else:
        return False
    return bool(is_fraction.any(axis=0).mean() > 0.5 if in_every_column else is_fraction.any())
