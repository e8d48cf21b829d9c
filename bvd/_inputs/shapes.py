"""Which axis holds the models, and whether the truth lines up with the other."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bvd._inputs.cells import OBSERVATIONS, Cells, Stack
from bvd._inputs.containers import (
    Table,
    describe,
    is_lazy,
    unwrap,
    unwrap_block,
    unwrap_column,
    unwrap_table,
)
from bvd._inputs.indexes import shared_index
from bvd._inputs.options import check_model_axis
from bvd._inputs.truths import ClassProbabilities, Observations

_ONE_LABEL = (
    "For one-hot rows or scores, pass their argmax or wrap them in bvd.ClassProbabilities; "
    "for several annotators, use bvd.Observations."
)


@dataclass(slots=True)
class Votes:
    """The truth and the predictions, checked in shape but not yet in value."""

    truth: Stack
    predictions: Stack
    n_examples: int
    n_models: int
    index: Any = None
    """The examples' pandas index."""
    model_names: Any = None
    """A pandas index, or the keys of a dict."""
    name: str = "predictions"


def arrange_truth(y_true: Any, omit: bool, has_outputs: bool) -> tuple[Stack, int]:
    """With the number of examples.

    `has_outputs` says that a further axis holds outputs, and is no mistake.
    """
    if isinstance(y_true, Observations):
        return _arrange_observations(y_true.values, omit, has_outputs)
    if isinstance(y_true, ClassProbabilities):
        cells = y_true._cells
    elif has_outputs:
        cells = unwrap_block(y_true, "y_true", "one value, or one row of outputs, per example")
    else:
        cells = unwrap_column(y_true, "y_true", "one label per example", _ONE_LABEL)
    shape = cells.values.shape
    return Stack([cells], True, shape[1] if len(shape) == 2 else 0), shape[0]


def arrange(
    y_true: Any, predictions: Any, model_axis: Any, omit: bool, has_outputs: bool, name: str
) -> Votes:
    truth, n = arrange_truth(y_true, omit, has_outputs)
    if model_axis is not None:
        model_axis = check_model_axis(model_axis)
    table = _unwrap_predictions(predictions, name, "y_true", n, model_axis)
    shape = table.shape
    if model_axis is not None:
        axis = model_axis
    elif table.part_axis is not None:
        axis = table.part_axis
    elif shape[0] == shape[1] == n > 1:
        raise ValueError(
            f"{name} is square, {shape}, so either axis could hold the models. "
            "Pass model_axis=0 for a row per model or model_axis=1 for a column per model."
        )
    else:
        axis = 1 if shape[0] == n else 0

    if shape[1 - axis] != n:
        lengths = f"y_true has {n:,} examples, but {name} has shape {shape}"
        if shape[axis] != n:
            if shape[2:] == (n,):
                raise ValueError(
                    f"{lengths}, and the last axis is for classes or outputs. "
                    "Move that axis to the end, as with np.moveaxis."
                )
            raise ValueError(
                f"{lengths}, and neither axis has that length. "
                "Pass the predictions and the truth for the same test set."
            )
        reason = "model_axis" if model_axis is not None else f"a {type(predictions).__name__}"
        raise ValueError(
            f"{lengths}, with the models on axis {axis}, as {reason} implies. "
            f"If they are on the other axis, pass model_axis={1 - axis}."
        )
    return _line_up(truth, table, axis, name, omit)


def arrange_for_biasvar(classes: Any, preds: Any) -> Votes:
    truth = unwrap_column(classes, "classes", "one label per example", "Pass their argmax.")
    table = _unwrap_predictions(preds, "preds", "classes", len(truth.values), 1)
    if len(table.shape) != 2:
        raise ValueError(
            f"preds has shape {table.shape}, but biasvar takes only labels. "
            "Pass the argmax over the classes, or call decompose."
        )
    if table.shape[0] != len(truth.values):
        raise ValueError(
            f"classes has {len(truth.values):,} examples, but preds has shape {table.shape}. "
            "biasvar needs a row per example: transpose preds if it has a row per model."
        )
    return _line_up(Stack([truth]), table, 1, "preds", False)


def arrange_one_example(classx: Any, predsx: Any) -> Votes:
    if isinstance(classx, list) or getattr(classx, "ndim", 0) > 0:
        raise ValueError("classx must be one label. For many examples, call biasvar.")
    if isinstance(classx, int | np.number):
        truth = unwrap(np.array(classx), "classx")
    else:
        truth = Cells("classx", np.empty((), object))
        truth.values[()] = classx
    row = unwrap(predsx, "predsx")
    if row.values.ndim != 1 or not row.values.size:
        raise ValueError(
            f"predsx {describe(predsx, row.values.shape)}. Pass a list of one label per model, "
            "with at least one model; for many examples, call biasvar."
        )
    return Votes(Stack([truth], False), Stack([row], False), 1, len(row.values))


def _arrange_observations(values: Any, omit: bool, has_outputs: bool) -> tuple[Stack, int]:
    table = unwrap_table(values, OBSERVATIONS, 1)
    if not 2 <= len(table.shape) <= 2 + has_outputs or 0 in table.shape:
        raise ValueError(
            "Observations needs a row per example and a column per observation, but "
            f"{OBSERVATIONS} {describe(values, table.shape)}. Pass at least one of each. "
            "A third axis is for the outputs under squared or absolute loss."
        )
    return _orient(table, 1, omit), table.shape[0]


def _unwrap_predictions(
    data: Any, name: str, truth_name: str, n_examples: int, model_axis: int | None
) -> Table:
    if type(data) is not np.ndarray and is_lazy(data):
        raise TypeError(
            f"{name} is on Dask, and this function needs all of it in memory. If it fits, call "
            ".compute() on it. Only decompose and decompose_examples work block by block."
        )
    table = unwrap_table(data, name, model_axis, keep_chunks=True)
    if not n_examples:
        raise ValueError(f"{truth_name} has no examples. Pass at least one.")
    if 0 in table.shape:
        raise ValueError(
            f"{name} has shape {table.shape}, so it has no models or no examples"
            f"{' or no classes' * (len(table.shape) > 2)}. Pass at least one of each."
        )
    if not 2 <= len(table.shape) <= 3:
        way_out = {
            0: "Pass a dense array, a data frame, or a list with each model's predictions.",
            1: "Variance shows only across models: pass a list with each model's predictions.",
        }.get(len(table.shape), "Only one more, for classes or outputs, may follow: reshape it.")
        raise ValueError(
            f"{name} needs two axes, examples and models, but {describe(data, table.shape)}. "
            + way_out
        )
    return table


def _orient(table: Table, model_axis: int, omit: bool) -> Stack:
    shape = table.shape
    is_one_array = table.parts[0].values.ndim == len(shape)
    examples_first = model_axis == (1 if is_one_array else table.part_axis)
    return Stack(table.parts, examples_first, shape[2] if len(shape) == 3 else 0, omit)


def _line_up(truth: Stack, table: Table, model_axis: int, name: str, omit: bool) -> Votes:
    predictions = _orient(table, model_axis, omit)
    indexed = []
    if truth.examples_first:
        for part in truth.parts:
            if part.index is not None:
                indexed.append((part.name, part.index))
    if (table_index := table.indexes[1 - model_axis]) is not None:
        indexed.append((name, table_index))
    elif predictions.examples_first:  # Otherwise the parts' indexes name the models, in any order.
        for part in table.parts:
            if part.index is not None:
                indexed.append((part.name, part.index))
    index = shared_index(indexed) if indexed else None
    names = table.keys if table.keys and model_axis == 1 else table.indexes[model_axis]
    shape = table.shape
    return Votes(truth, predictions, shape[1 - model_axis], shape[model_axis], index, names, name)
