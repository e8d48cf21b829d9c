"""Which axis holds the models, and whether the truth lines up with the other."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bvd._inputs.cells import Cells
from bvd._inputs.containers import Table, describe, unwrap, unwrap_column, unwrap_table
from bvd._inputs.options import check_model_axis


@dataclass(slots=True)
class Votes:
    """The truth and the predictions, checked in shape but not yet in value."""

    truth: Cells
    parts: list[Cells]
    """One 2-D array, or many 1-D ones, as the user gave them."""
    examples_first: bool
    """Whether the first axis of each part runs over the examples."""
    n_examples: int
    n_models: int
    index: Any = None
    """The examples' pandas index."""


def arrange(y_true: Any, predictions: Any, model_axis: Any) -> Votes:
    truth = unwrap_column(y_true, "y_true")
    if model_axis is not None:
        model_axis = check_model_axis(model_axis)
    table = _unwrap_predictions(predictions, "predictions", truth, model_axis)
    n = len(truth.values)
    if model_axis is not None:
        axis = model_axis
    elif table.part_axis is not None:
        axis = table.part_axis
    elif table.shape == (n, n) and n > 1:
        raise ValueError(
            f"predictions is square, {table.shape}, so either axis could hold the models. "
            "Pass model_axis=0 for a row per model or model_axis=1 for a column per model."
        )
    else:
        axis = 1 if table.shape[0] == n else 0

    if table.shape[1 - axis] != n:
        lengths = f"y_true has {n:,} examples, but predictions has shape {table.shape}"
        if table.shape[axis] != n:
            raise ValueError(
                f"{lengths}, and neither axis has that length. "
                "Pass the predictions and the truth for the same test set."
            )
        reason = "model_axis" if model_axis is not None else f"a {type(predictions).__name__}"
        raise ValueError(
            f"{lengths}, with the models on axis {axis}, as {reason} implies. "
            f"If they are on the other axis, pass model_axis={1 - axis}."
        )
    return _line_up(truth, table, axis, "predictions")


def arrange_for_biasvar(classes: Any, preds: Any) -> Votes:
    truth = unwrap_column(classes, "classes")
    table = _unwrap_predictions(preds, "preds", truth, 1)
    if table.shape[0] != len(truth.values):
        raise ValueError(
            f"classes has {len(truth.values):,} examples, but preds has shape {table.shape}. "
            "biasvar needs a row per example: transpose preds if it has a row per model."
        )
    return _line_up(truth, table, 1, "preds")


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
    return Votes(truth, [row], False, 1, len(row.values))


def _unwrap_predictions(data: Any, name: str, truth: Cells, model_axis: int | None) -> Table:
    table = unwrap_table(data, name, model_axis)
    if not len(truth.values):
        raise ValueError(f"{truth.name} has no examples. Pass at least one.")
    if 0 in table.shape:
        raise ValueError(
            f"{name} has shape {table.shape}, so it has no models or no examples. "
            "Pass at least one of each."
        )
    if len(table.shape) != 2:
        way_out = {
            0: "Pass a dense array, a data frame, or a list with each model's predictions.",
            1: "Variance shows only across models: pass a list with each model's predictions.",
        }.get(len(table.shape), "For probabilities or logits, pass their argmax over the classes.")
        raise ValueError(
            f"{name} needs two axes, examples and models, but {describe(data, table.shape)}. "
            + way_out
        )
    return table


def _line_up(truth: Cells, table: Table, model_axis: int, name: str) -> Votes:
    is_matrix = table.parts[0].values.ndim == 2
    examples_first = model_axis == (1 if is_matrix else table.part_axis)
    table_index = table.indexes[1 - model_axis]
    indexed = [] if truth.index is None else [(truth.name, truth.index)]
    if table_index is not None:
        indexed.append((name, table_index))
    elif examples_first:  # Otherwise the parts' indexes name the models, in any order.
        indexed += [(part.name, part.index) for part in table.parts if part.index is not None]
    index = _shared_index(indexed) if indexed else None
    n_models = table.shape[model_axis]
    return Votes(truth, table.parts, examples_first, len(truth.values), n_models, index)


def _shared_index(indexed: list[tuple[str, Any]]) -> Any:
    first_name, first = indexed[0]
    for name, index in indexed[1:]:
        if index.equals(first):
            continue
        # equals() also minds the indexes' types, which say nothing about the examples.
        for position, (ours, theirs) in enumerate(zip(first.tolist(), index.tolist(), strict=True)):
            if (ours == theirs) is not True and repr(ours) != repr(theirs):
                raise ValueError(
                    f"The indexes of {first_name} and {name} disagree: at position {position} they "
                    f"are {ours!r} and {theirs!r}. To match examples by index, reindex one of "
                    "them; to match them by position, pass .to_numpy()."
                )
    return first
