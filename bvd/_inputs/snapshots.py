"""A private copy of the truth, for reading many times."""

from dataclasses import replace
from typing import Any

import numpy as np

from bvd._inputs.cells import OBSERVATIONS, Cells, refuse_nan
from bvd._inputs.numbers import as_numbers
from bvd._inputs.shapes import arrange_truth
from bvd._inputs.truths import ClassProbabilities, Observations
from bvd._inputs.vocabulary import Vocabulary
from bvd._problem import Codes


def copy_truth(y_true: Any, omit: bool, has_outputs: bool) -> tuple[Any, Cells]:
    """A `y_true` that is quick to read, and its one array, which has a row per example."""
    stack, _ = arrange_truth(y_true, omit, has_outputs)
    parts, categories = stack.parts, None
    if isinstance(y_true, ClassProbabilities):  # It is read-only already.
        return y_true, parts[0]
    if has_outputs or (len(parts) == 1 and parts[0].holds_numbers()):
        parts = [as_numbers(part) for part in parts]
        if not stack.omit:
            for part in parts:
                refuse_nan(part)
        arrays = [part.values for part in parts]
    else:
        vocabulary = Vocabulary(None, any_kind=True)
        arrays = [vocabulary.encode(part.expanded(), stack.omit) for part in parts]
        categories = vocabulary.categories()
    if not isinstance(y_true, Observations):
        cells = replace(parts[0], values=arrays[0].copy(), categories=categories)
        return cells, cells

    arrays = [codes.values for codes in stack.oriented(list(map(Codes, arrays)))]
    is_whole = arrays[0].ndim == 2 + bool(stack.width)
    cells = replace(
        parts[0],
        name=OBSERVATIONS,
        values=arrays[0].copy() if is_whole else np.stack(arrays, axis=1),
        categories=categories,
        index=parts[0].index if stack.examples_first else None,
    )
    return Observations(cells), cells


def hold_the_same(first: Cells, second: Cells) -> bool:
    """For two results of `copy_truth`."""
    a, b = first.expanded().values, second.expanded().values
    if a.shape != b.shape:
        return False
    return bool(np.array_equal(a, b) or ((a == b) | (_gaps(a) & _gaps(b))).all())


def _gaps(values: Any) -> Any:
    return np.equal(values, np.array(None)) if values.dtype.hasobject else values != values
