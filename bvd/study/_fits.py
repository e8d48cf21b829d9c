"""The fits that each round needs, to answer for every value of a sweep."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from bvd._inputs.vocabulary import show
from bvd.study._data import Data
from bvd.study._learners import Estimator, Function, Learner, is_estimator
from bvd.study._plan import Size
from bvd.study._seeds import is_seed_name
from bvd.study._shortcuts import Shortcut, find_shortcut

TRAIN_SIZE = "train_size"


@dataclass(frozen=True)
class Axis:
    """The parameter to sweep."""

    name: str
    values: list[Any]
    refit: bool
    all_at_once: bool


@dataclass(frozen=True)
class Fit:
    learner: Learner
    size: Size
    positions: range
    """Of the values that it answers for."""
    description: str = ""


def read_values(param_name: Any, param_range: Any) -> list[Any]:
    if not isinstance(param_name, str):
        raise TypeError(f"param_name is {param_name!r}. Pass the name of one parameter.")
    values = param_range.tolist() if hasattr(param_range, "tolist") else param_range
    if isinstance(values, str | bytes | Set | Mapping) or not isinstance(values, Iterable):
        raise TypeError(f"param_range is {show(param_range)}. Pass a list of values, in order.")
    if not (values := list(values)):
        raise ValueError(f"param_range is empty. List the values of {param_name} to try.")
    return values


def make_fits(estimator: Any, axis: Axis | None, size: Size, reseed: bool, data: Data) -> list[Fit]:
    has_fit = is_estimator(estimator)

    def learner(setting: dict[str, Any], shortcut: Shortcut | None = None) -> Learner:
        if has_fit:
            return Estimator(estimator, setting, reseed, shortcut)
        return Function(estimator, setting, reseed, axis is not None and axis.all_at_once)

    if axis is None:
        return [Fit(learner({}), size, range(1))]
    _check_axis(axis, estimator if has_fit else None, size, reseed)
    name, values = axis.name, axis.values

    everything = range(len(values)), f"{name} in {show(values)}"
    if axis.all_at_once and not axis.refit:
        return [Fit(learner({name: values}), size, *everything)]
    # Keywords of fit can bring early stopping, callbacks, or a model to go on from.
    may_cut_short = has_fit and not axis.refit and not data.fit_params
    if may_cut_short and (shortcut := find_shortcut(estimator, name, values, data.y)):
        return [Fit(learner({name: shortcut.rising[-1]}, shortcut), size, *everything)]

    fits = []
    for position, value in enumerate(values):
        one = range(position, position + 1), f"{name}={value!r}"
        if name == TRAIN_SIZE:
            fits.append(Fit(learner({}), value, *one))
        else:
            fits.append(Fit(learner({name: [value] if axis.all_at_once else value}), size, *one))
    return fits


def _check_axis(axis: Axis, estimator: Any, size: Size, reseed: bool) -> None:
    """`estimator` is None for a function."""
    if axis.all_at_once and (estimator is not None or axis.name == TRAIN_SIZE):
        raise ValueError(
            "all_at_once=True is for a parameter of a function, not for an estimator or for "
            "train_size. Leave it out."
        )
    if axis.name == TRAIN_SIZE:
        if size is not None:
            raise ValueError("train_size is given and also swept. Leave the argument out.")
        return
    if reseed and is_seed_name(axis.name):
        raise ValueError(
            f"param_name is {axis.name!r}, which resampling='seed' overrides. Choose another "
            "parameter, or another resampling."
        )
    if estimator is not None:
        known = list(estimator.get_params()) if hasattr(estimator, "get_params") else []
        if axis.name not in known:
            nested = [name for name in known if name.endswith(f"__{axis.name}")]
            close = nested or get_close_matches(axis.name, [*known, TRAIN_SIZE], 1)
            raise ValueError(
                f"param_name is {axis.name!r}, which is not a parameter of "
                f"{type(estimator).__name__}. "
                + (f"Did you mean {close[0]!r}?" if close else "Pass a key of its get_params().")
            )
