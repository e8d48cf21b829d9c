"""Reads a cost matrix from a file."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import bvd
from bvd._dumps.blocks import Want
from bvd._dumps.errors import DumpError, listed, quoted
from bvd._dumps.formats import open_sheet
from bvd._dumps.numbers import as_numbers
from bvd._dumps.options import Options
from bvd._dumps.reader import Reader
from bvd._dumps.spelling import Label, number_in, tidy
from bvd._inputs.cells import first_true

_LAYOUT = (
    "Save a square table with a row per true class and a column per predicted class. Name the "
    "classes in its first row, its first column, both or neither."
)


def read_costs(path: str, reader: Reader) -> bvd.CostMatrix:
    """Its classes are spelt as `reader` spells the dump's."""
    costs, *names = _read_table(path, Options(encoding=reader.options.encoding))
    true, predicted = (list(map(reader.labels.given, each)) for each in names)
    classes = true or predicted or _classes_of_dump(path, len(costs), reader)
    if len(set(classes)) < len(classes):
        raise DumpError(f"In {path}, the classes {listed(classes)} repeat. Name each once.")
    if true and predicted:
        if set(true) != set(predicted):
            raise DumpError(
                f"In {path}, the rows are for {listed(true)} but the columns for "
                f"{listed(predicted)}. Give both the same classes."
            )
        costs = costs[:, [predicted.index(label) for label in true]]

    def in_words(cell: re.Match[str]) -> str:
        return f"the cost of {quoted(classes[int(cell[2])])} for {quoted(classes[int(cell[1])])}"

    try:
        return bvd.CostMatrix(costs, classes)
    except ValueError as error:
        cause = re.sub(r"costs\[(\d+)\]\[(\d+)\]", in_words, str(error))
        raise DumpError(f"In {path}, {cause}") from None


def _read_table(path: str, options: Options) -> tuple[NDArray[Any], list[str], list[str]]:
    """The costs, and any names of their rows and of their columns."""
    sheet = open_sheet(path, options, header=False, is_alone=True)
    if sheet.has_header:
        raise DumpError(f"{path} is no table of text or array of numbers. {_LAYOUT}")
    cells = sheet.read_whole({"predictions": Want(range(len(sheet.names)), "keys")})
    grid = cells["predictions"]
    is_array = grid.values.ndim == 3
    grid = grid[:, 0] if is_array else grid
    coded = grid.coded()
    texts = np.array(list(map(tidy, coded.texts())), object)[coded.values]
    n_rows, n_columns, *inner = texts.shape
    if inner or abs(n_rows - n_columns) > 1:
        raise DumpError(f"{path} has {n_rows:,} rows and {n_columns:,} columns. {_LAYOUT}")

    has_corner = n_rows == n_columns and number_in(texts[0, 0]) is None
    top, left = int(has_corner or n_rows > n_columns), int(has_corner or n_columns > n_rows)

    def place(position: Sequence[int]) -> str:
        row, column = position[0] + top, position[1] + left
        return sheet.place(row, 0, [column]) if is_array else sheet.place(row, column)

    costs = as_numbers(grid[top:, left:], options, place).values
    if not costs.size:
        raise DumpError(f"{path} has no costs. {_LAYOUT}")
    if not (is_finite := np.isfinite(costs)).all():
        raise DumpError(f"{place(first_true(~is_finite))}, has no finite cost. Give it one.")
    return costs, list(texts[top:, 0]) if left else [], list(texts[0, left:]) if top else []


def _classes_of_dump(path: str, size: int, reader: Reader) -> list[Label]:
    """Settled once, since each block by itself might suggest others."""
    given = list(map(reader.labels.given, reader.options.labels))
    classes = given or reader.labels.first_truths(size)
    if len(classes) == size:
        return classes
    if not given and set(classes) <= set(range(size)):
        return list(range(size))
    raise DumpError(
        f"{path} has costs for {size:,} classes, but {'--labels' if given else 'the truth'} has "
        f"{listed(classes)}. Give every class a row and a column, and name them in the first row."
    )
