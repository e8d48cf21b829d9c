"""From a dump's files to blocks of examples that `decompose` takes."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._dumps.columns import shifted
from bvd._dumps.errors import DumpError, listed, quoted, reading
from bvd._dumps.grid import Grid
from bvd._dumps.keys import as_keys, first_blank, to_array
from bvd._dumps.labels import Label, Labels, Locate, in_order
from bvd._dumps.numbers import as_numbers, normalised, sums_to_one
from bvd._dumps.options import Options
from bvd._dumps.paths import Files
from bvd._dumps.shapes import open_layout
from bvd._dumps.sheet import Block, Role, join, length_of
from bvd._dumps.spelling import NA_WORDS, number_in, tidy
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
        self._classes: list[Label] | None = None
        self._cell = ""

    def blocks(self) -> Iterator[Examples]:
        """Some faults show only at the end, so no result stands until this is exhausted."""
        with closing(self.labels):
            for block in self._usable(self.layout.blocks(whole=False)):
                yield self._interpret(block)
            self._finish()

    def whole(self) -> Examples:
        with closing(self.labels):
            examples = self._interpret(join(list(self.layout.blocks(whole=True))))
            self._finish()
        return examples

    def describe(self) -> str:
        """What was read, in one line."""
        layout, true = self.layout, self.labels.true
        source = layout.name if self._n_files == 1 else f"{self._n_files:,} files"
        counts = [counted(self._n_read, "example"), counted(len(layout.model_names), "model")]
        if n_classes := len(self._classes or true):
            counts.append(f"{n_classes:,} class{'es' * (n_classes > 1)}")
        parts = [f"Read {', '.join(counts)} from {source} ({layout.shape}{self._cell})"]
        parts.append(f"truth: {layout.truth_source}")
        parts += [f"{role}: {text}" for role, text in layout.other_sources.items()]
        if not layout.model_names[-1].isdecimal():
            parts.append(f"model names: {listed(layout.model_names, 4)}")
        if words := [x for x in true if isinstance(x, str) and x.lower() in NA_WORDS]:
            parts.append(f"labels and not gaps, since the truth has them: {listed(sorted(words))}")
        if untrue := self.labels.predicted - true:
            parts.append(f"predicted but never true: {listed(in_order(untrue))}")
        return "; ".join(parts) + "."

    def classes_for(self, size: int) -> list[Label] | None:
        """For an axis of this length: the true classes if there are as many, else no opinion."""
        truths = self.labels.first_truths(size)
        return truths if len(truths) == size else None

    def _interpret(self, block: Block) -> Examples:
        options, start = self.options, self._n_read
        self._n_read += length_of(block)
        locate = {role: shifted(self.layout.place, role, start) for role in block}
        truth, predictions = _squeezed(block["truth"]), block["predictions"]
        predictions = predictions[:, :, 0] if predictions.values.shape[2:] == (1,) else predictions
        is_open = not start and options.loss is None and not (options.as_text or options.labels)
        if is_open and not self.layout.has_sampled_answers:
            self._is_real = _has_fractions(truth)

        if self._is_real:
            y_true = Matrix(as_numbers(truth, options, locate["truth"]).values)
            scores = as_numbers(predictions, options, locate["predictions"])
            matrix = Matrix(scores.values)
            self._cell = _per_cell(scores, "output")
        elif truth.values.ndim > 1:
            raise DumpError(
                f"The truth ({self.layout.truth_source}) has {truth.values[0].size:,} values for "
                "each example. For several outputs pass --loss squared; for one-hot rows, save "
                "each row's class instead."
            )
        else:
            y_true = self.labels.read("y_true", truth, locate["truth"])
            self._refuse_second_header(y_true, truth)
            is_scores = options.has_scores or predictions.values.ndim == 3 or bool(self._cell)
            if is_open and not self.labels.allows_fractions():
                is_scores = is_scores or _has_fractions(predictions, in_every_column=True)
            if is_scores:
                matrix = self._read_scores(as_numbers(predictions, options, locate["predictions"]))
            else:
                matrix = self._read_labels(predictions, locate["predictions"], not start)

        y_true.locate, matrix.locate = locate["truth"], locate["predictions"]
        weights = block.get("weights")
        return Examples(
            y_true,
            matrix,
            Matrix(_squeezed(weights).values, locate=locate["weights"]) if weights else None,
            block.get("ids"),
            self._read_names(block, "groups", start),
            self._read_names(block, "clusters", start),
        )

    def _read_labels(self, predictions: Grid, locate: Locate, is_first: bool) -> Matrix:
        labels, is_listed = self.labels, bool(self.options.labels)
        # Reading refuses fractions, and would not say that they are one column's.
        is_float = predictions.values.dtype.kind == "f"
        if is_first and not is_listed and is_float:
            labels.refuse_strays(predictions)
        matrix = labels.read("predictions", predictions, locate)
        if is_listed:
            matrix.labels = list(map(labels.given, self.options.labels))
            return matrix
        if is_first and not is_float and not labels.predicted <= labels.true:
            labels.refuse_strays(predictions)
        labels.refuse_nothing_in_common(is_finished=False)
        matrix.labels = labels.listed_if_unusual()
        return matrix

    def _read_scores(self, scores: Grid) -> Matrix:
        options, width = self.options, (*scores.values.shape, 0)[2]
        if not self._cell:  # The first block settles these for all.
            self._cell = _per_cell(scores, "class score") or ", one score per cell"
            self._classes = list(map(self.labels.given, options.labels)) or self._find_classes(
                width
            )
            if not width and not options.from_logits and options.has_scores:
                self._refuse_one_model(scores)
        if (
            self._classes
            and (others := self.labels.true - set(self._classes))
            and not options.labels
        ):
            raise DumpError(
                f"The truth ({self.layout.truth_source}) has {listed(in_order(others))} too, but "
                f"the scores in {self.layout.name} are for only {listed(self._classes)}. Save a "
                "column for every class."
            )
        if width and not options.from_logits:
            scores = normalised(scores)
        return Matrix(scores.values, labels=self._classes)

    def _find_classes(self, width: int) -> list[Label] | None:
        names = self.layout.class_names
        if not names:
            return self.classes_for(width or 2)
        truths = self.labels.first_truths(width)
        # As in prob_cat and prob_dog, or p1 and p2.
        prefix = os.path.commonprefix(list(names))  # noqa: RUF071
        for skipped in range(len(prefix) + 1):
            named = [self.labels.given(name[skipped:]) for name in names]
            if len(set(named)) == width and set(truths) <= set(named):
                return named
        is_numbered = named in (list(range(width)), list(range(1, width + 1)))
        if is_numbered or set(truths) <= set(range(width)):
            return self.classes_for(width)
        raise DumpError(
            f"In {self.layout.name}, the columns {listed(names)} do not name the true classes, "
            f"{listed(truths)}. List each column's class with --labels."
        )

    def _refuse_one_model(self, scores: Grid) -> None:
        may_be = self.layout.may_be_one_model and scores.values.shape[1] > 1
        if may_be and sums_to_one(scores[:_SAMPLED_CELLS]).all():
            raise DumpError(
                f"In {self.layout.name}, every example's cells sum to 1, so they may be one "
                "model's class probabilities. Pass every model's file; or, if each column is "
                "a model's probability of one class, pass --model-axis 1."
            )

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

    def _usable(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """`decompose` refuses a block with nothing in it to count, so that joins a neighbour."""
        held: list[Block] = []
        has_any = False
        for block in blocks:
            if not (self.options.omit or "weights" in block):
                yield block
                continue
            if self._counts(block):
                if has_any:
                    yield join(held)
                    held = []
                has_any = True
            held.append(block)
        if held:
            yield join(held)

    def _counts(self, block: Block) -> bool:
        """Whether some example surely has both a weight and a prediction."""
        grid = block["predictions"]
        rows: Any = slice(None)
        if "weights" in block:
            rows = np.flatnonzero(block["weights"].values.reshape(len(grid), -1)[:, 0] > 0)
        if not self.options.omit:
            return len(rows) > 0
        values = grid.values[rows]
        marks = self.options.missing_numbers
        if grid.tokens is None:
            is_gap = np.isin(values, marks) | (values != values)
        else:
            texts = map(tidy, grid.texts())
            gaps = {"", *self.options.missing}
            may_be_gap = [
                x in gaps or x.lower() in NA_WORDS or number_in(x) in marks for x in texts
            ]
            is_gap = np.array(may_be_gap)[values]
        return not (is_gap.any(axis=2) if values.ndim == 3 else is_gap).all()


def names_of(keys: Grid | None) -> NDArray[Any] | None:
    return None if keys is None else to_array(keys)


def _squeezed(grid: Grid) -> Grid:
    """Without the axes, after the first, that have only one entry."""
    tail = [length for length in grid.values.shape[1:] if length != 1]
    return Grid(grid.values.reshape(len(grid), *tail), grid.tokens)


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
