"""Looks at a few of the numbers, to say what is wrong with them."""

import sys
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._inputs.cells import Cells, Stack, first_true, missing_value, resolve
from bvd._inputs.numbers import infinite, sum_tolerance
from bvd._inputs.shapes import Votes
from bvd._inputs.vocabulary import show
from bvd._problem import Codes, Problem, Source

_LOGITS = "If so, pass from_logits=True"
SAMPLED_EXAMPLES, SAMPLED_MODELS = 512, 8
# Fewer examples than this may all be wrong by chance.
_FEWEST_TO_WARN = 8


def explain_bad_value(votes: Votes, problem: Problem, start: int, stop: int) -> ValueError:
    """The error for the first bad number among these examples."""
    for stack, source, weights in [
        (votes.truth, problem.truth, None),
        (votes.predictions, problem.predictions, problem.model_weight),
    ]:
        if source.form != "labels" and (error := _search(stack, source, weights, start, stop)):
            return error
    if within := votes.truth.parts[0].within:
        assert isinstance(within[0], slice)
        start, stop = within[0].start + start, within[0].start + stop
    where = f"example {start}" if stop == start + 1 else f"examples {start} to {stop - 1}"
    return ValueError(
        f"The values for {where} are so large that the loss overflows. "
        f"Scale down y_true and {votes.name}, or the costs or weights."
    )


def nothing_left(n_kept: int, name: str) -> ValueError:
    if n_kept:
        return ValueError(
            "No weight is left: every example with a positive sample_weight was dropped for "
            "its gaps. Give weight to an example that has a prediction."
        )
    return ValueError(
        f"No examples are left: in {name} or y_true, every example has nothing "
        "but gaps. Pass at least one with an observation and a prediction of positive weight."
    )


def _search(
    stack: Stack, source: Source, weights: NDArray[np.float64] | None, start: int, stop: int
) -> ValueError | None:
    # Examples x models x width, whatever the layout was.
    pieces = [part.values[start:stop] for part in source.parts]
    is_whole = pieces[0].ndim == (3 if source.width else 2)
    values = pieces[0] if is_whole else np.stack(pieces, axis=1)
    values = values.reshape(*values.shape[:2], -1)

    read = np.ones((*values.shape[:2], 1), bool)
    if weights is not None:
        read[:, weights == 0] = False

    def find(mask: NDArray[Any], in_row: bool = True) -> tuple[Cells, str, float]:
        example, model, column = first_true(mask)
        position = [start + example, model] if stack.examples_first else [model, start + example]
        cells = stack.parts[0 if stack.is_one_array() else position.pop()]
        place = cells.place(position + [column] * (in_row and source.width > 0))
        return cells, place, float(values[example, model, column])

    if not stack.omit and (bad := read & np.isnan(values)).any():
        cells, place, _ = find(bad)
        return missing_value(place, cells.gap_name or "NaN")
    if (bad := read & np.isinf(values)).any():
        return infinite(*find(bad)[1:])
    if source.form != "probabilities":
        return None

    read &= ~np.isnan(values).any(axis=2, keepdims=True)
    tolerance = sum_tolerance(stack.parts)
    if source.width:
        with np.errstate(over="ignore", invalid="ignore"):
            sums = values.sum(axis=2, keepdims=True, dtype=np.float64)
        if (bad := read & (abs(sums - 1) > tolerance)).any():
            return ValueError(
                f"{find(bad, in_row=False)[1]} sums to {sums[first_true(bad)]:.10g}, but "
                f"probabilities must sum to 1, within {tolerance:.2g}: are these logits? "
                f"{_LOGITS}. If they were rounded or widened, divide each row by its sum."
            )
    if (bad := read & ((values < 0) | (values > 1))).any():
        _, place, value = find(bad)
        return ValueError(
            f"{place} is {value}, but a probability is from 0 to 1: are these logits? {_LOGITS}."
        )
    return None


def refuse_one_models_probabilities(votes: Votes) -> None:
    """For a table with a row per example, whose columns might be classes instead of models."""
    stack = votes.predictions
    if not stack.examples_first or votes.n_models < 2:
        return
    tolerance = sum_tolerance(stack.parts)
    start, length = 0, 1
    while start < votes.n_examples:  # The first row nearly always settles it.
        pieces = [part.values[start : start + length] for part in stack.parts]
        with np.errstate(over="ignore", invalid="ignore"):
            sums = np.column_stack(pieces).sum(axis=1, dtype=np.float64)
        if not (abs(sums - 1) <= tolerance).all():
            return
        start, length = start + length, 4096
    raise one_models_probabilities(votes.name)


def one_models_probabilities(name: str) -> ValueError:
    return ValueError(
        f"For every example, {name} sums to 1, so it may be one model's predict_proba. "
        "Variance shows only across models: pass a list with each model's predict_proba. "
        "If these are different models' probabilities of one class, say where the models are "
        "with model_axis."
    )


def warn_if_reversed(problem: Problem, classes: list[Any], n_examples: int, name: str) -> None:
    """Compares the Brier scores of a sample of one-probability cells, read both ways round."""
    rows = spread(n_examples, SAMPLED_EXAMPLES)
    if problem.sample_weight is not None:
        rows = rows[problem.sample_weight[rows] > 0]
    cells = _sample(problem.predictions, rows, problem.model_weight)
    if problem.predictions.form == "logits":
        cells = (1 + np.tanh(cells / 2)) / 2
    if problem.truth.form == "probabilities":
        truth = problem.truth.parts[0].values[rows, problem.positive]
    else:
        observed = _sample(problem.truth, rows, None)
        with np.errstate(invalid="ignore"):
            truth = (observed == problem.positive).sum(axis=1) / (observed < 2).sum(axis=1)

    present = ~np.isnan(cells)
    counts = present.sum(axis=1)
    kept = (counts > 0) & ~np.isnan(truth)
    if np.count_nonzero(kept) < _FEWEST_TO_WARN:
        return
    cells, truth, counts = np.where(present, cells, 0)[kept], truth[kept], counts[kept]
    means, squares = (
        np.einsum("ij->i", cells) / counts,
        np.einsum("ij,ij->i", cells, cells) / counts,
    )
    given, flipped = (np.maximum(squares - 2 * t * means + t * t, 0) for t in (truth, 1 - truth))
    gain = given - flipped
    if given.mean() > 1.5 * flipped.mean() and gain.mean() > 3 * gain.std() / len(gain) ** 0.5:
        positive, other = show(classes[problem.positive]), show(classes[1 - problem.positive])
        warnings.warn(
            f"{name} was read as the probability of {positive}, but fits {other} far better: "
            f"the squared error is {given.mean():.2g} against {flipped.mean():.2g}. "
            f"If the cells are for {other}, pass pos_label={other}.",
            stacklevel=_callers_level(),
        )


def spread(length: int, most: int) -> NDArray[np.intp]:
    return np.arange(min(length, most)) * length // min(length, most)


def _sample(
    source: Source, rows: NDArray[np.intp], weights: NDArray[np.float64] | None
) -> NDArray[np.float64]:
    """These examples x a few models, as floats."""
    whole = source.parts[0]
    is_whole = whole.values.ndim == 2
    models = np.arange(whole.values.shape[1] if is_whole else len(source.parts))
    if weights is not None:
        models = models[weights > 0]
    models = models[spread(len(models), SAMPLED_MODELS)]
    if is_whole:
        return _as_floats(whole, (rows[:, None], models))
    return np.column_stack([_as_floats(source.parts[j], rows) for j in models])


def _as_floats(part: Codes, index: Any) -> NDArray[np.float64]:
    values: NDArray[np.float64] = part.values[index].astype(np.float64)
    if part.lookup is not None:
        present = ~np.isnan(values)
        values[present] = resolve(part._replace(values=values[present]))
    return values


def _callers_level() -> int:
    """The `stacklevel` of the first frame outside this package."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("bvd."):
        frame, level = frame.f_back, level + 1
    return level
