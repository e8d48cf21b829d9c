"""One model's values or scores, checked, in the form that the loops take."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._accumulate.setting import Setting
from bvd._inputs.cells import Cells
from bvd._inputs.numbers import sum_tolerance
from bvd._problem import Codes, Problem
from bvd.reference._samples import BadChunk, Reader

Array = NDArray[Any]

FLOATS = frozenset(map(np.dtype, ["f4", "f8"]))


def as_they_are(cells: Cells, dtypes: frozenset[np.dtype[Any]] = FLOATS) -> Array | None:
    """Contiguous and still unchecked. None if they need converting."""
    values = cells.values
    if cells.categories is not None or values.dtype not in dtypes:
        return None
    return values if values.flags.carray else np.require(values, requirements=["C", "A"])


@cache
def tolerance_of(dtype: np.dtype[Any]) -> float:
    return sum_tolerance([Cells("", np.empty(0, dtype))])


def convert(
    setting: Setting, cells: Cells, how: Callable[[Problem, Array], Array], out: Array, gap: Any
) -> Array:
    """Fills `out`, which has a row per example. `how` takes and gives a plane for each column."""
    prepared = setting.prepare([cells], **({"loss": "zero_one"} if setting.loss == "costs" else {}))
    problem, source = prepared.problem, prepared.problem.predictions
    # As a matrix of one model, which the reader need not stack.
    reader = Reader(problem, replace(source, parts=[Codes(source.parts[0].values[:, None])]))

    def fill(start: int, stop: int) -> None:
        rows = out[start:stop].reshape(stop - start, -1)
        try:
            planes, present = reader.numbers(slice(start, stop))
            with np.errstate(over="raise" if setting.loss == "log" else "ignore"):
                planes = how(problem, planes[..., 0])
        except (BadChunk, FloatingPointError):
            raise prepared.explain(start, stop) from None
        rows[:] = (planes if present is None else np.where(present.T, planes, gap)).T

    setting.in_chunks(fill, cost=0)  # Threads would mostly wait for the GIL.
    return out
