"""One file with a row per example, which is read a block at a time."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._dumps import strings
from bvd._dumps.blocks import Block, Role, length_of
from bvd._dumps.columns import Columns
from bvd._dumps.errors import DumpError, quoted
from bvd._dumps.formats.delimited import DelimitedSheet
from bvd._dumps.grid import Grid
from bvd._dumps.headers import lengths_differ
from bvd._dumps.join import (
    EXAMPLE_ROLES,
    Part,
    first_difference,
    line_up,
    missing_id,
    refuse_blank_id,
    refuse_repeated_id,
    two_values,
)
from bvd._dumps.keys import as_keys, encode_keys, first_repeat
from bvd._dumps.layout import Layout
from bvd._dumps.roles import stray_column
from bvd._dumps.sheet import MemorySheet

_TOTALS = ("total", "sum", "mean", "average")


class Wide(Layout):
    def __init__(self, columns: Columns, truth: Part | None, shape: str | None) -> None:
        self._columns, self._truth, sheet = columns, truth, columns.sheet
        self.name = sheet.name
        self._is_one_list = len(columns.names("predictions")) == 1 and columns.depth("predictions")
        self._whole: Block | None = None
        self.model_names = columns.names("predictions")
        if self._is_one_list:
            if isinstance(sheet, MemorySheet):
                n_models = sheet.columns[columns.wants["predictions"].columns[0]].values.shape[1]
            else:  # The longest list, which may come last, says how many models there are.
                self._whole = columns.read_whole()
                lists = self._whole["predictions"]
                if lists.values.shape[2:3] == (1,) and lists.values.ndim == 4 and lists.tokens:
                    self._whole["predictions"] = lists[:, 0]  # Answers inside a list of one.
                n_models = self._whole["predictions"].values.shape[2]
            self.model_names = list(map(str, range(n_models)))
            has_classes = columns.depth("predictions") == 2 and not (
                self._whole and self._whole["predictions"].values.ndim == 3
            )
            self.has_sampled_answers = shape is None and not has_classes
        elif not sheet.has_header:
            self.model_names = list(map(str, range(len(self.model_names))))
        self.shape = shape or ("a list per example" if self._is_one_list else "a column per model")
        self.may_be_one_model = columns.options.model_axis is None
        self.n_examples = len(truth) if truth else sheet.n_rows

        sources = [truth.columns, columns] if truth else [columns]
        self.truth_source = describe(sources[0], "truth", with_file=truth is not None)
        self.truth_header = header_of_truth(sources[0])
        self.other_sources = describe_others(sources)
        if self._is_one_list and sheet.has_header:
            self.other_sources["predictions"] = describe(columns, "predictions")
        self._order = self._join_by_id(truth) if truth else None

    def blocks(self, whole: bool) -> Iterator[Block]:
        columns, truth, start = self._columns, self._truth, 0
        ids = None if truth or columns.index_only else _IdCheck(columns)
        for block in [dict(self._whole)] if self._whole else columns.read(whole):
            stop = start + length_of(block)
            if self._is_one_list:
                block["predictions"] = block["predictions"][:, 0]
            if "ids" in block:
                block["ids"] = as_keys(block["ids"])
                self._refuse_totals(block["ids"], start)
                if ids:
                    ids.add(block["ids"], start)
            if truth:
                self._add_truth(block, truth, start, stop)
            yield block
            start = stop
        if ids:
            ids.finish()
        if truth and start < len(truth):
            if self._order is None:
                raise lengths_differ(truth.columns.sheet, len(truth), columns.sheet, start)
            yield self._without_predictions(truth, start, block)

    def truths(self) -> Iterator[Grid]:
        if self._truth:
            return iter([self._truth.block["truth"]])
        return (block["truth"] for block in self._columns.only("truth").read())

    def place(self, role: Role, position: Sequence[int]) -> str:
        row, *inner = position
        if self._truth and role in self._truth.block:
            row = row if self._order is None else int(self._order[row])
            return self._truth.columns.place(role, [row, *inner])
        if role == "predictions" and self._is_one_list:
            inner = [0, *inner]
        return self._columns.place(role, [row, *inner])

    def stray(self, model: int, reason: str) -> DumpError | None:
        if self._is_one_list or self._columns.options.prediction_column:
            return None
        column = self._columns.wants["predictions"].columns[model]
        return stray_column(self._columns.sheet, column, reason)

    def _refuse_totals(self, ids: Grid, start: int) -> None:
        """A spreadsheet's last row, under numbered ones."""
        last = str(ids.cell(-1))
        if last.lower() in _TOTALS and str(ids.cell(0)).isdecimal():
            raise DumpError(
                f"{self._columns.sheet.place(start + len(ids) - 1)}, has the id {quoted(last)}, "
                "and seems to be no example. Remove that row."
            )

    def _join_by_id(self, truth: Part) -> NDArray[Any] | None:
        """The truth's row for each row here, and then for any that are not here."""
        if "ids" not in self._columns.wants:
            return None
        part = Part.read(self._columns.only("ids"), like=truth)
        n_examples, ids = line_up([part], truth)
        if len(part) == n_examples:
            return part.examples
        present = part.examples_in()
        absent = np.setdiff1d(np.arange(n_examples), present)
        if not self._columns.options.omit:
            assert ids is not None
            raise missing_id(part, ids, int(absent[0]))
        return np.concatenate([present, absent])

    def _add_truth(self, block: Block, truth: Part, start: int, stop: int) -> None:
        if stop > len(truth):
            sheet = self._columns.sheet
            count = sheet.count_rows() if sheet.is_quick_to_count() else None
            raise lengths_differ(truth.columns.sheet, len(truth), sheet, count)
        rows = slice(start, stop) if self._order is None else self._order[start:stop]
        for role, known in truth.block.items():
            own, block[role] = block.get(role), known[rows]
            if own is None or role == "ids" or own.values.shape != block[role].values.shape:
                continue
            if (at := first_difference(own, block[role], self._columns.options)) is not None:
                position = [start + at[0], *at[1:]]
                here = self._columns.place(role, position), own.cell(at)
                raise two_values(role, here, (self.place(role, position), block[role].cell(at)))

    def _without_predictions(self, truth: Part, start: int, last: Block) -> Block:
        assert self._order is not None
        rows = self._order[start:]
        # These examples are dropped, so any weight or group will do where the truth has none.
        block = {role: grid[np.zeros(len(rows), np.intp)] for role, grid in last.items()}
        block |= {role: grid[rows] for role, grid in truth.block.items()}
        shape = block["predictions"].values.shape
        return block | {"predictions": Grid(np.full(shape, np.nan, np.float32))}


class _IdCheck:
    """Holds nothing while the ids are integers that count up by one, and of text only hashes."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._blocks: list[NDArray[Any] | range] = []
        self._are_text: set[bool] = set()

    def add(self, ids: Grid, start: int) -> None:
        refuse_blank_id(self._columns, ids, start)
        self._are_text.add(ids.tokens is not None)
        first = ids.cell(0)
        if ids.tokens is not None:
            self._blocks.append(strings.hashes(ids.tokens)[ids.values])
        elif abs(first) < 2**62 and np.array_equal(ids.values, np.arange(len(ids)) + first):
            self._blocks.append(range(first, first + len(ids)))
        else:
            self._blocks.append(ids.values)
        # A long table that was taken for a wide one mostly shows at once.
        if not start and self._may_repeat():
            self._refuse_repeats(ids)

    def finish(self) -> None:
        if len(self._blocks) > 1 and self._may_repeat():
            self._refuse_repeats(as_keys(self._columns.only("ids").read_whole()["ids"]))

    def _may_repeat(self) -> bool:
        runs = [each for each in self._blocks if isinstance(each, range)]
        if len(runs) == len(self._blocks) and all(a.stop <= b.start for a, b in pairwise(runs)):
            return False
        arrays = [np.arange(x.start, x.stop) if isinstance(x, range) else x for x in self._blocks]
        return len(self._are_text) > 1 or first_repeat(np.concatenate(arrays)) is not None

    def _refuse_repeats(self, ids: Grid) -> None:
        refuse_repeated_id(self._columns, ids, encode_keys([ids])[0][0])


def describe(columns: Columns, role: Role, with_file: bool = False) -> str:
    sheet = columns.sheet
    named = ", ".join(map(sheet.column_name, columns.wants[role].columns[:3]))
    if not with_file:
        return named
    return sheet.name if len(sheet.names) == 1 else f"{sheet.name}, {named}"


def header_of_truth(columns: Columns) -> str | None:
    is_text = isinstance(columns.sheet, DelimitedSheet) and columns.sheet.has_header
    return columns.names("truth")[0] if is_text else None


def describe_others(sources: Sequence[Columns]) -> dict[Role, str]:
    roles: list[Role] = ["ids", "models", *EXAMPLE_ROLES[1:]]
    return {
        role: describe(columns, role)
        for columns in reversed(sources)
        for role in roles
        if role in columns.wants and not (role == "ids" and columns.index_only)
    }
