"""Lines up the rows of several files, or of a long table, by id or by position."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._dumps.blocks import Block, Role, length_of
from bvd._dumps.columns import Columns
from bvd._dumps.errors import DumpError, quoted
from bvd._dumps.grid import Grid, blank_like, unify
from bvd._dumps.headers import lengths_differ, settle_by_length
from bvd._dumps.keys import CHUNK_ROWS, as_keys, counts_rows, encode_keys, first_blank, first_repeat
from bvd._dumps.options import Options
from bvd._dumps.spelling import tidy
from bvd._inputs.cells import first_true

EXAMPLE_ROLES: tuple[Role, ...] = ("truth", "weights", "groups", "clusters")
_SHARED_ROLES: tuple[Role, ...] = ("ids", *EXAMPLE_ROLES)
_NOUNS = {"truth": "truths", "weights": "weights", "groups": "groups", "clusters": "clusters"}


@dataclass
class Part:
    """What was read from one file."""

    columns: Columns
    block: Block
    examples: NDArray[Any] | None = None
    """The example of each row, unless that is the row's own position."""

    @classmethod
    def read(cls, columns: Columns, like: "Part | None" = None) -> "Part":
        """Shares, to save memory and comparisons, whatever is the same in `like`."""
        block = columns.read_whole()
        if "ids" in block:
            block["ids"] = as_keys(block["ids"])
        for role in _SHARED_ROLES:
            if like and role in block and role in like.block and block[role].same(like.block[role]):
                block[role] = like.block[role]
        return cls(columns, block)

    def fit_header_to(self, lengths: Sequence[int]) -> None:
        """For a truth, whose first row is a header if only then it has one of these lengths."""
        settle_by_length([self.columns.sheet], self.columns.sheet, lengths)
        self.drop_header()

    def drop_header(self) -> None:
        """If its first row has turned out to be one."""
        if len(self) != self.columns.sheet.n_rows:
            self.block = Part.read(self.columns).block

    def __len__(self) -> int:
        return length_of(self.block)

    @property
    def is_long(self) -> bool:
        return "models" in self.block

    def examples_in(self, rows: slice = slice(None)) -> NDArray[np.intp]:
        if self.examples is None:
            return np.arange(*rows.indices(len(self)))
        return self.examples[rows].astype(np.intp)

    def row_of(self, example: int) -> int | None:
        rows = np.flatnonzero(self.examples_in() == example)
        return int(rows[0]) if len(rows) else None


def line_up(parts: Sequence[Part], truth: Part | None) -> tuple[int, Grid | None]:
    """Sets each part's `examples`, in the truth's order. Returns their number and their ids."""
    every = [truth, *parts] if truth else list(parts)
    named = [part for part in every if "ids" in part.block]
    first = every[0]
    if not named or (not any(part.is_long for part in parts) and _is_by_position(every, truth)):
        for part in every:
            if len(part) != len(first):
                raise lengths_differ(first.columns.sheet, len(first), part.columns.sheet, len(part))
        return len(first), named[0].block["ids"] if named else None

    for part in named:
        refuse_blank_id(part.columns, part.block["ids"])
    codes, ids = encode_keys([part.block["ids"] for part in named])
    checked = set()
    for part, examples in zip(named, codes, strict=True):
        if not part.is_long and id(examples) not in checked:
            refuse_repeated_id(part.columns, part.block["ids"], examples)
            checked.add(id(examples))
        is_in_order = not part.is_long and examples is codes[0]
        part.examples = None if is_in_order else examples

    for part in every:
        if "ids" not in part.block and not counts_rows(ids):
            raise _one_sided(named[0], part)
        if "ids" not in part.block and len(part) != len(ids):
            raise lengths_differ(part.columns.sheet, len(part), named[0].columns.sheet, len(ids))
    if truth and len(ids) > len(truth):
        part, row = next((p, row) for p in parts if (row := p.row_of(len(truth))) is not None)
        raise DumpError(
            f"{part.columns.sheet.place(row)}, has the id {quoted(ids.cell(len(truth)))}, which "
            f"is missing from {truth.columns.sheet.name}. Add its truth there, or name the right "
            "ids with --id-column NAME."
        )
    return len(ids), ids


def refuse_blank_id(columns: Columns, ids: Grid, start: int = 0) -> None:
    if (row := first_blank(ids)) is not None:
        raise DumpError(
            f"{columns.place('ids', [start + row])}, is empty, and every row needs an id. Fill it "
            "in, or name another column with --id-column NAME."
        )


def refuse_repeated_id(columns: Columns, ids: Grid, codes: NDArray[Any]) -> None:
    if repeat := first_repeat(codes):
        sheet = columns.sheet
        raise DumpError(
            f"{sheet.place(repeat[1])}, repeats the id {quoted(ids.cell(repeat[0]))} of "
            f"{sheet.row_name(repeat[0])}, so the ids name no example. If each row is one model's "
            "prediction, name the models' column with --model-column NAME; otherwise name other "
            "ids with --id-column NAME, or go by position with --drop-column "
            f"{quoted(columns.names('ids')[0])}."
        )


def missing_id(part: Part, ids: Grid, example: int, model: str | None = None) -> DumpError:
    whose = "" if model is None else f" from the model {quoted(model)}"
    return DumpError(
        f"{part.columns.sheet.name} is missing a prediction{whose} for the id "
        f"{quoted(ids.cell(example))}. Add it, or skip the gaps with --nan-policy omit."
    )


def agree_on(role: Role, parts: Sequence[Part], n_examples: int, options: Options) -> Grid:
    """Each example's truth, say, which every row that gives it must give alike."""
    parts = list({(id(p.block[role]), id(p.examples)): p for p in reversed(parts)}.values())[::-1]
    if len(parts) == 1 and parts[0].examples is None and len(parts[0]) == n_examples:
        return parts[0].block[role]
    for part in parts:
        _refuse_other_shape(role, parts[0], part)
    grids = unify([part.block[role] for part in parts])
    result = blank_like(grids, (n_examples, *grids[0].values.shape[1:]), with_gaps=False)
    is_given = np.zeros(n_examples, bool)
    for part, grid in zip(parts, grids, strict=True):
        for start in range(0, len(part), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            examples, cells = part.examples_in(rows), grid[rows]
            new = np.flatnonzero(~is_given.take(examples))[::-1]  # So that the first counts.
            result.values[examples[new]], is_given[examples[new]] = cells.values[new], True
            agreed = Grid(result.values.take(examples, axis=0), result.tokens)
            if (at := first_difference(agreed, cells, options)) is not None:
                row, *inner = at
                here = part.columns.place(role, [start + row, *inner]), cells.cell(at)
                there = place_of(role, parts, [int(examples[row]), *inner]), agreed.cell(at)
                raise two_values(role, here, there)
    if not is_given.all():
        raise DumpError(
            f"{parts[0].columns.sheet.name} gives {_NOUNS[role]} for only some of the examples. "
            "Give them in every file, or beside the truth."
        )
    return result


def place_of(role: Role, parts: Sequence[Part], position: Sequence[int]) -> str:
    """Where an example's truth, say, first stands."""
    rows = ((part, part.row_of(position[0])) for part in parts if role in part.block)
    part, row = next((part, row) for part, row in rows if row is not None)
    return part.columns.place(role, [row, *position[1:]])


def first_difference(a: Grid, b: Grid, options: Options) -> tuple[int, ...] | None:
    """The first cell in which they differ by more than spelling or float32's rounding."""
    a, b = unify([a, b])
    differ = a.values != b.values
    if not differ.any():
        return None
    if a.tokens is None:
        if "f" in (a.values.dtype.kind, b.values.dtype.kind):
            differ &= ~np.isclose(a.values, b.values, rtol=1e-7, atol=0, equal_nan=True)
    else:
        meanings: dict[Any, int] = {}
        tokens = (options.label_in(tidy(token)) for token in a.tokens.to_pylist())
        lookup = np.array([meanings.setdefault(each, len(meanings)) for each in tokens])
        differ[differ] = lookup[a.values[differ]] != lookup[b.values[differ]]
    return first_true(differ) if differ.any() else None


def two_values(role: Role, here: tuple[str, Any], there: tuple[str, Any]) -> DumpError:
    return DumpError(
        f"One example has two {_NOUNS[role]}: {here[0]}, has {quoted(here[1])}, but {there[0]}, "
        f"has {quoted(there[1])}. Correct one, or name the right ids with --id-column NAME. If "
        "that column holds predictions, name it with --prediction-column NAME; if neither, leave "
        "it out with --drop-column NAME."
    )


def _is_by_position(every: Sequence[Part], truth: Part | None) -> bool:
    """Whether the ids, which some parts have, say nothing about how the rows line up."""
    named = [part for part in every if "ids" in part.block]
    if named == [truth]:
        return True
    distinct = {id(part.block["ids"]): part.block["ids"] for part in named}
    telling = [ids for ids in distinct.values() if not counts_rows(ids)]
    if len(named) < len(every):
        has_index_only = all(part.columns.index_only or part is truth for part in named)
        return len(distinct) == 1 and (has_index_only or not telling)
    if not any(part.columns.index_only for part in named):
        return False
    if len(distinct) == 1:
        return True
    # A frame built afresh is indexed 0, 1, 2..., whatever index the truth kept from its data.
    is_fresh = [part.columns.index_only and bool(counts_rows(part.block["ids"])) for part in named]
    if len(telling) > 1 or not any(is_fresh) or len({len(part) for part in named}) > 1:
        return False
    if len(encode_keys(list(distinct.values()))[1]) > len(named[0]):
        return True
    if telling and (other := next((part for part in named if not part.columns.index_only), None)):
        raise DumpError(
            f"{named[is_fresh.index(True)].columns.sheet.name} has a frame's index, 0, 1, 2 and so "
            f"on, and {other.columns.sheet.name} has those ids in another order. Join by them with "
            "--id-column '', or go by position with --drop-column ''."
        )
    return False


def _one_sided(named: Part, other: Part) -> DumpError:
    return DumpError(
        f"{named.columns.sheet.name} has ids, but {other.columns.sheet.name} has none to join "
        "them to. Give it the same id column; or, if all the rows are in one order, go by position "
        f"with --drop-column {quoted(named.columns.names('ids')[0])}."
    )


def _refuse_other_shape(role: Role, first: Part, part: Part) -> None:
    if part.block[role].values.shape[1:] != first.block[role].values.shape[1:]:
        raise DumpError(
            f"{first.columns.sheet.name} and {part.columns.sheet.name} give {_NOUNS[role]} of "
            "different shapes. Leave one out with --drop-column NAME."
        )
