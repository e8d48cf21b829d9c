"""Cells that must be quantities: real values, probabilities and weights."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa

from bvd._dumps import arrow
from bvd._dumps.errors import DumpError, quoted
from bvd._dumps.grid import Grid
from bvd._dumps.options import Options
from bvd._dumps.spelling import TRUTH_VALUES, number_in, tidy
from bvd._inputs.cells import first_true


def as_numbers(grid: Grid, options: Options, locate: Callable[[Sequence[int]], str]) -> Grid:
    if grid.tokens is not None:
        try:
            numbers = arrow.to_numpy(grid.tokens.cast(pa.float64()))
        except pa.ArrowInvalid:
            parsed = [_number(token, options) for token in grid.tokens.to_pylist()]
            if (is_bad := np.array([each is None for each in parsed])[grid.values]).any():
                position = first_true(is_bad)
                raise _not_a_number(locate(position), grid.cell(position)) from None
            numbers = np.array(parsed, np.float64)
        grid = Grid(numbers[grid.values])
    return without_missing(grid, options)


def without_missing(grid: Grid, options: Options) -> Grid:
    """With gaps in place of the numbers that were said to mark them."""
    marks = options.missing_numbers
    if grid.tokens is not None or not marks:
        return grid
    if grid.values.dtype.kind == "f":
        with np.errstate(over="ignore"):
            marks = np.array(marks, np.float64).astype(grid.values.dtype).tolist()
    if not (is_gap := np.isin(grid.values, marks)).any():
        return grid
    return grid.with_gaps(is_gap)


def _number(token: str, options: Options) -> float | None:
    text = tidy(token)
    if options.is_gap(text):
        return np.nan
    with suppress(ValueError):
        if "_" not in text:
            return float(text.replace("\N{MINUS SIGN}", "-"))
    return TRUTH_VALUES.get(text.lower())


def _not_a_number(place: str, token: str) -> DumpError:
    way_out = f"If it marks a gap, pass --missing {quoted(tidy(token))}"
    if number_in(tidy(token).replace(",", ".")) is not None:
        way_out = "If its comma is the decimal mark, pass --decimal , as well"
    return DumpError(
        f"{place}, has {quoted(token)} where a number is needed. {way_out}; if the column holds "
        "no predictions, leave it out with --drop-column NAME. Class labels need zero-one loss or "
        "costs."
    )
