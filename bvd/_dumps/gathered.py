"""A file per model, or long tables: predictions that must be gathered before any are used."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._dumps.blocks import Block, Role, Want
from bvd._dumps.errors import DumpError, listed, quoted
from bvd._dumps.grid import Grid, blank_like, unify
from bvd._dumps.join import EXAMPLE_ROLES, Part, agree_on, line_up, missing_id, place_of
from bvd._dumps.keys import CHUNK_ROWS, as_keys, encode_keys, first_blank, first_repeat, to_array
from bvd._dumps.layout import Layout
from bvd._dumps.names import key_of
from bvd._dumps.options import Options
from bvd._dumps.paths import short_names
from bvd._dumps.sheet import MemorySheet
from bvd._dumps.spelling import natural_order
from bvd._dumps.wide import describe, describe_others, header_of_truth
from bvd._threads import default_thread_count, run_blocks


class Gathered(Layout):
    def __init__(self, parts: list[Part], truth: Part | None, options: Options) -> None:
        self._parts, self._options = parts, options
        self._every = every = [truth, *parts] if truth else parts
        self.name = parts[0].columns.sheet.name
        self._is_long = any(part.is_long for part in parts)
        self.shape = "a row per prediction" if self._is_long else "a file per model"
        self.truth_source = describe(every[0].columns, "truth", with_file=truth is not None)
        self.truth_header = header_of_truth(every[0].columns)
        self.other_sources = describe_others([part.columns for part in every[:2]])
        if len(parts[0].columns.sheet.names) > 1:
            self.other_sources["predictions"] = describe(parts[0].columns, "predictions")

        for part in parts:
            if part.is_long and not _has_ids(part, is_alone=len(parts) == 1):
                raise DumpError(
                    f"{part.columns.sheet.name} has a column of models, but none of ids to say "
                    "which rows are for the same example. Name it with --id-column NAME."
                )
        n_examples, self._ids = line_up(parts, truth)
        self.n_examples = n_examples
        self._known: Block = {} if self._ids is None else {"ids": self._ids}
        for role in EXAMPLE_ROLES:
            if sources := [part for part in every if role in part.block]:
                self._known[role] = agree_on(role, sources, n_examples, options)

        self._models = self._number_models()
        grids = self._line_up_classes()
        if any(part.examples is not None or len(part) < n_examples for part in parts):
            grids = [self._scatter(grids, n_examples)]
        self._sheet = MemorySheet(self.name, [""] * len(grids), grids)
        self._is_scattered = grids[0].values.ndim > 1 + bool(self._tail)

    def blocks(self, whole: bool) -> Iterator[Block]:
        start, every = 0, Want(range(len(self._sheet.names)), "labels")
        for block in self._sheet.read({"predictions": every}, whole):
            predictions = block["predictions"][:, 0] if self._is_scattered else block["predictions"]
            rows = slice(start, start := start + len(predictions))
            known = {role: grid[rows] for role, grid in self._known.items()}
            yield known | {"predictions": predictions}

    def truths(self) -> Iterator[Grid]:
        return iter([self._known["truth"]])

    def place(self, role: Role, position: Sequence[int]) -> str:
        if role != "predictions":
            return place_of(role, self._every, position)
        example, model, *inner = position
        for part, models in zip(self._parts, self._models, strict=True):
            if len(rows := np.flatnonzero((part.examples_in() == example) & (models == model))):
                if inner and self.class_names:
                    inner = [part.columns.names(role).index(self.class_names[inner[0]])]
                return part.columns.place(role, [int(rows[0]), *inner])
        return f"the model {quoted(self.model_names[model])}, example {example + 1:,}"

    def stray(self, model: int, reason: str) -> DumpError | None:
        if self._is_long or self._options.as_text:
            return None
        return DumpError(
            f"{self._parts[model].columns.sheet.name} would count as a model, but {reason}. Leave "
            "that file out, as with --predictions GLOB, or name its column of predictions with "
            "--prediction-column NAME. If it is a model, pass --as-text."
        )

    def _number_models(self) -> list[Any]:
        """Names the models. Returns each part's model, or the model of each of its rows."""
        parts = self._parts
        files = short_names([part.columns.sheet.name for part in parts])
        found = [_models_in(part) if part.is_long else (0, [""]) for part in parts]
        # The same name in two files is one model in shards, unless it only counts repeats.
        is_own = len(parts) > 1 and (
            not all(part.is_long for part in parts)
            or len({tuple(names) for _, names in found}) == len(found[0][1]) == 1
            or key_of(parts[0].columns.names("models")[0]) == "repeat"
        )
        names = [
            [f"{file}/{name}" if len(names) > 1 else file for name in names] if is_own else names
            for file, (_, names) in zip(files, found, strict=True)
        ]
        self.model_names = list(dict.fromkeys(name for each in names for name in each))
        if not is_own:
            self.model_names.sort(key=natural_order)
        numbers = {name: number for number, name in enumerate(self.model_names)}
        code_type = np.min_scalar_type(len(numbers))
        return [
            np.array([numbers[name] for name in each], code_type)[codes]
            for each, (codes, _) in zip(names, found, strict=True)
        ]

    def _line_up_classes(self) -> list[Grid]:
        """Each part's predictions: a cell per row, or classes or outputs in one order."""
        first = self._parts[0]
        grids: list[Grid] = []
        names = first.columns.names("predictions")
        if len(names) > 1 and first.columns.sheet.has_header:
            self.class_names = names
        for part in self._parts:
            grid, own = part.block["predictions"], part.columns.names("predictions")
            grid = grid[:, 0] if len(own) == 1 else grid
            grid = grid[:, 0] if grid.values.shape[1:2] == (1,) else grid
            self._refuse_several_models(part, grid)
            if grids and grid.values.shape[1:] != grids[0].values.shape[1:]:
                raise _other_columns(first, part)
            if self.class_names and own != names:
                if sorted(own) != sorted(names) or len(set(own)) < len(own):
                    raise _other_columns(first, part)
                grid = grid[:, [own.index(name) for name in names]]
            grids.append(grid)
        self._tail = grids[0].values.shape[1:]
        return grids

    def _refuse_several_models(self, part: Part, grid: Grid) -> None:
        values, options = grid.values, self._options
        if values.ndim == 1 or (values.ndim == 2 and (options.has_scores or options.has_values)):
            return
        head = values[:100]
        if grid.tokens is not None:
            is_scores = any("." in str(grid.cell((0, k))) for k in range(min(values.shape[1], 9)))
        else:
            is_scores = head.dtype.kind == "f" or (head.dtype.kind in "biu" and head.max() <= 1)
        if values.ndim > 2 or not is_scores:
            raise DumpError(
                f"{part.columns.sheet.name} has several predictions in a row, and they are no "
                "class probabilities. Choose a column with --prediction-column NAME; or, if each "
                "file holds all the models of a dump of its own, use `bvd batch`."
            )

    def _scatter(self, grids: list[Grid], n_examples: int) -> Grid:
        shape = len(self.model_names), n_examples
        n_rows = sum(map(len, grids))
        has_gaps = n_rows < shape[0] * shape[1]
        if has_gaps and not self._options.omit:
            self._refuse_repeats()
            raise self._first_gap(n_examples)
        grids = unify(grids, has_gaps)
        result = blank_like(grids, shape + self._tail, has_gaps)
        flat, is_filled = result.values.reshape(-1, *self._tail), np.zeros(shape, bool).reshape(-1)

        def fill(part: Part, grid: Grid, models: Any, start: int, stop: int) -> None:
            cells = _cells_of(part, models, n_examples, slice(start, stop))
            flat[cells], is_filled[cells] = grid.values[start:stop], True

        for part, grid, models in zip(self._parts, grids, self._models, strict=True):
            n_threads = min(default_thread_count(), 1 + len(part) // CHUNK_ROWS)
            run_blocks([partial(fill, part, grid, models)] * n_threads, len(part), CHUNK_ROWS)
        if np.count_nonzero(is_filled) < n_rows:
            self._refuse_repeats()
        return result.swapped()

    def _refuse_repeats(self) -> None:
        assert self.n_examples is not None
        pairs = zip(self._parts, self._models, strict=True)
        cells = np.concatenate([_cells_of(part, models, self.n_examples) for part, models in pairs])
        if not (repeat := first_repeat(cells)):
            return
        starts = np.cumsum([0, *map(len, self._parts)])
        numbers = np.searchsorted(starts, repeat, "right") - 1
        first, second = (
            self._parts[number].columns.sheet.place(int(row - starts[number]))
            for number, row in zip(numbers, repeat, strict=True)
        )
        model, example = divmod(int(cells[repeat[0]]), self.n_examples)
        assert self._ids is not None
        raise DumpError(
            f"{second}, repeats the id {quoted(self._ids.cell(example))} for the model "
            f"{quoted(self.model_names[model])}, which {first}, already has. Remove one; or, if "
            "another column tells them apart, name both with --model-column NAME or --id-column "
            "NAME, each of which may be repeated."
        )

    def _first_gap(self, n_examples: int) -> DumpError:
        pairs = list(zip(self._parts, self._models, strict=True))
        cells = np.sort(np.concatenate([_cells_of(*pair, n_examples) for pair in pairs]))
        is_late = np.append(cells != np.arange(len(cells)), True)
        model, example = divmod(int(is_late.argmax()), n_examples)
        part = next(part for part, models in pairs if np.any(models == model))
        assert self._ids is not None
        name = self.model_names[model] if part.is_long else None
        return missing_id(part, self._ids, example, name)


def _has_ids(long: Part, is_alone: bool) -> bool:
    """An index that never repeats only numbers the rows."""
    if "ids" not in long.block:
        return False
    if not long.columns.index_only or not (is_alone or len(_models_in(long)[1]) > 1):
        return True
    return first_repeat(encode_keys([long.block["ids"]])[0][0]) is not None


def _models_in(part: Part) -> tuple[NDArray[Any], list[str]]:
    keys = as_keys(part.block["models"])
    if (row := first_blank(keys)) is not None:
        raise DumpError(
            f"{part.columns.place('models', [row])}, is empty, and every row needs a model. Fill "
            "it in, or name another column with --model-column NAME."
        )
    [codes], names = encode_keys([keys])
    return codes, list(map(str, to_array(names).tolist()))


def _cells_of(
    part: Part, models: Any, n_examples: int, rows: slice = slice(None)
) -> NDArray[np.intp]:
    """Each row's position in the flattened table of models x examples."""
    cells = part.examples_in(rows)
    cells += np.multiply(models[rows] if part.is_long else models, n_examples, dtype=np.intp)
    return cells


def _other_columns(first: Part, part: Part) -> DumpError:
    def columns(each: Part) -> str:
        size = each.block["predictions"].values[0].size
        names = each.columns.names("predictions")
        has_names = each.columns.sheet.has_header and len(names) == size
        return listed(names) if has_names else f"{size:,} values"

    return DumpError(
        f"For each example, {first.columns.sheet.name} has {columns(first)}, but "
        f"{part.columns.sheet.name} has {columns(part)}. Give every model the same classes or "
        "outputs, or choose the columns with --prediction-column NAME."
    )
