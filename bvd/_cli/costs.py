"""Reads a cost matrix from a file."""

from dataclasses import replace

import numpy as np

import bvd
from bvd._dumps.errors import DumpError, listed
from bvd._dumps.formats import open_sheet
from bvd._dumps.numbers import as_numbers
from bvd._dumps.options import Options
from bvd._dumps.reader import Reader
from bvd._dumps.sheet import Want
from bvd._dumps.spelling import number_in, tidy

_LAYOUT = (
    "Save a square table with a row per true class and a column per predicted class. Name the "
    "classes in its first row and first column, or in neither."
)


def read_costs(path: str, options: Options, reader: Reader) -> bvd.CostMatrix:
    """Its classes are spelt as `reader` spells the dump's."""
    plain = Options(encoding=options.encoding)
    sheet = open_sheet(path, plain, header=False, is_alone=True)
    if sheet.has_header:
        raise DumpError(f"{path} is no table of text or array of numbers. {_LAYOUT}")
    cells = sheet.read_whole({"predictions": Want(list(range(len(sheet.names))), "keys")})
    grid = cells["predictions"]
    grid = (grid[:, 0] if grid.values.ndim == 3 else grid).coded()
    texts = np.array(list(map(tidy, grid.texts())), object)[grid.values]
    n_rows, n_columns, *inner = texts.shape
    if inner or abs(n_rows - n_columns) > 1:
        raise DumpError(f"{path} has {n_rows:,} rows and {n_columns:,} columns. {_LAYOUT}")

    has_corner = n_rows == n_columns and number_in(texts[0, 0]) is None
    top, left = int(has_corner or n_rows > n_columns), int(has_corner or n_columns > n_rows)
    costs = as_numbers(
        grid[top:, left:],
        replace(plain, missing=()),
        lambda position: sheet.place(
            position[0] + top, min(position[1] + left, len(sheet.names) - 1)
        ),
    ).values
    predicted = list(map(reader.labels.given, texts[0, left:])) if top else None
    true = list(map(reader.labels.given, texts[top:, 0])) if left else predicted
    if true and predicted:
        if set(true) != set(predicted):
            raise DumpError(
                f"In {path}, the rows are for {listed(true)} but the columns for "
                f"{listed(predicted)}. Give both the same classes."
            )
        costs = costs[:, [predicted.index(label) for label in true]]
    given = list(map(reader.labels.given, options.labels))
    try:
        return bvd.CostMatrix(costs, true or given or reader.classes_for(len(costs)))
    except ValueError as error:
        raise DumpError(f"In {path}, {error}") from None
