"""What a bootstrap draws from: the models, and the examples or their groups."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bvd import _engine
from bvd._choices import LABEL_LOSSES
from bvd._inputs.groups import encode_groups
from bvd._inputs.indexes import shared_index
from bvd._intervals.votes import with_labels_for_scores
from bvd._problem import Chunked, Problem
from bvd._solve import Prepared


class Population(NamedTuple):
    """A unit is a group, or else an example. Only those that count are drawn."""

    problems: list[Problem]
    """With sample weights of at most 1, and of 0 for the examples that do not count."""
    n_models: tuple[int, ...]
    n_examples: int
    units: NDArray[np.intp] | None
    """Of each example, unless each is its own."""
    n_units: int
    n_effective_units: float
    """Kish's measure, which is lower the more the units differ in weight."""


def find_population(learners: list[Prepared], groups: Any) -> Population:
    problems = [_simplified(learner.problem) for learner in learners]
    indexed = [(each.name, each.index) for each in learners if each.index is not None]
    index = shared_index(indexed) if indexed else None
    n_models = tuple(
        each.n_models if problem.model_weight is None else int((problem.model_weight > 0).sum())
        for each, problem in zip(learners, problems, strict=True)
    )
    _require_two(min(n_models), "models")

    n, weights = learners[0].n_examples, _weigh_examples(problems)
    _require_two(n if weights is None else int(np.count_nonzero(weights)), "examples")
    if weights is not None:
        problems = [replace(problem, sample_weight=weights) for problem in problems]

    units = None
    if groups is not None:
        units = np.require(encode_groups(groups, n, index)[0], np.intp, ["C", "A"])
        weights = np.bincount(units, weights).astype(float)
    if weights is not None and not weights.all():
        # The examples of the other units have no weight, so any unit will do for them.
        ranks = (np.cumsum(weights > 0) - 1).clip(min=0)
        units, weights = ranks if units is None else ranks[units], weights[weights > 0]
    n_units = n if weights is None else len(weights)
    _require_two(n_units, "groups")
    n_effective = n if weights is None else float(weights.sum() ** 2 / np.square(weights).sum())
    return Population(problems, n_models, n, units, n_units, max(2.0, n_effective))


def _simplified(problem: Problem) -> Problem:
    if problem.loss in LABEL_LOSSES and problem.predictions.form != "labels":
        return with_labels_for_scores(problem)
    # Draws go by blocks of examples, which chunks would cut across.
    parts = problem.predictions.parts
    if not isinstance(parts[0].values, Chunked):
        return problem
    whole = [part._replace(values=np.asarray(part.values)) for part in parts]
    return replace(problem, predictions=replace(problem.predictions, parts=whole))


def _weigh_examples(problems: list[Problem]) -> NDArray[np.float64] | None:
    """At most 1, so that their multiples cannot overflow. None if they are all 1."""
    weights = problems[0].sample_weight
    if problems[0].omit:
        kept = np.any([_kept(problem) for problem in problems], axis=0)
        if not kept.all():
            weights = kept * (1.0 if weights is None else weights)
    return None if weights is None else weights / float(weights.max())


def _kept(problem: Problem) -> NDArray[np.bool_]:
    examples = _engine.measure(problem, None, True).examples
    assert examples is not None
    return np.asarray(~np.isnan(examples["loss"]))


def _require_two(count: int, things: str) -> None:
    if count < 2:
        raise ValueError(
            f"An interval needs at least 2 {things} to resample, but there is only {count}. "
            "Those of weight 0 do not count."
        )
