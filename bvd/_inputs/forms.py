"""What the cells hold, given the loss, the options and the shapes."""

from typing import Any

import numpy as np

from bvd._choices import LABEL_LOSSES, Loss
from bvd._inputs.cells import Stack
from bvd._inputs.indexes import check_columns_agree
from bvd._inputs.numbers import as_numbers
from bvd._inputs.options import refuse_unused
from bvd._inputs.shapes import Votes
from bvd._inputs.truths import ClassProbabilities
from bvd._inputs.vocabulary import Classes
from bvd._problem import Codes, Form, Source


def prediction_form(
    votes: Votes, loss: Loss, from_logits: bool, pos_label: Any, threshold: Any
) -> Form:
    """For a loss over classes. Refuses the options that the form has no use for."""
    if loss not in LABEL_LOSSES:
        refuse_unused(loss, "scores the probabilities themselves", threshold=threshold)
    if votes.predictions.width:
        if threshold is not None or pos_label is not None:
            option = "pos_label" if threshold is None else "threshold"
            column = "the difference of its two logits" if from_logits else "that class's column"
            raise ValueError(
                f"{option} is for one probability per cell, but {votes.name} has a class axis. "
                f"Leave {option} out, or pass only {column}, as in {votes.name}[..., 1]"
                + (f" - {votes.name}[..., 0]." if from_logits else ".")
            )
        check_columns_agree(votes.predictions.parts)
    elif loss in LABEL_LOSSES and threshold is None:
        if from_logits or pos_label is not None:
            option = "from_logits" if from_logits else "pos_label"
            raise ValueError(
                f"{option} says that {votes.name} has one probability or logit per cell, and this "
                f"loss needs a label. Pass a threshold, such as 0.5, or leave {option} out."
            )
        return "labels"
    return "logits" if from_logits else "probabilities"


def check_outputs(votes: Votes, y_true: Any, loss: Loss) -> None:
    """For a loss over real values."""
    if isinstance(y_true, ClassProbabilities):
        raise ValueError(
            f"y_true is a ClassProbabilities, but loss={loss!r} takes real values. For squared "
            "error on probabilities pass loss='brier'; for repeated measurements, use Observations."
        )
    true, predicted = votes.truth.width, votes.predictions.width
    if true != predicted:
        if not predicted:
            way_out = (
                "Pass a list with each model's (examples, outputs) array. If the columns of "
                "y_true are repeated measurements, wrap it in bvd.Observations."
            )
        elif not true:
            way_out = "Pass a y_true with a column per output, or for probabilities loss='brier'."
        else:
            way_out = "Pass the same outputs in both, on the last axis."
        raise ValueError(
            f"The numbers of outputs differ: y_true has {true or 1}, but {votes.name} has "
            f"{predicted or 1} for each model and example. {way_out}"
        )
    if true:
        check_columns_agree(votes.truth.parts + votes.predictions.parts)


def source_of_numbers(stack: Stack, form: Form) -> Source:
    """Leaves the numbers in `stack` too, where a diagnosis will look for their places."""
    stack.parts = [as_numbers(part) for part in stack.parts]
    return Source(stack.oriented([Codes(part.values) for part in stack.parts]), form, stack.width)


def soft_truth(truth: ClassProbabilities, classes: Classes) -> Source:
    """With a column for each of `classes`, in their order."""
    p = truth.p
    if truth.labels is not None and list(truth.labels) != classes.labels:
        columns = {label: i for i, label in enumerate(classes.labels)}
        p = np.zeros((len(p), len(columns)))
        p[:, [columns[label] for label in truth.labels]] = truth.p
    return Source([Codes(p)], "probabilities", p.shape[1])
