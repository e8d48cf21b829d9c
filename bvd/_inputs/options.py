"""Checks of the keyword options."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from bvd._choices import LOSSES, NAN_POLICIES, TIE_RULES, Loss
from bvd._inputs.costs import CostMatrix

LossName = Literal["zero_one", "squared", "absolute", "log", "brier"]
LossOption = LossName | CostMatrix | Callable[[Any, Any], float]
NanPolicy = Literal["raise", "omit"]


def check_options(loss: Any, ties: Any, nan_policy: Any, from_logits: Any) -> Loss:
    """Those that can be judged without the data."""
    kind = check_loss(loss)
    # Small calls feel each function that they go through.
    if type(ties) is not str or ties not in TIE_RULES:
        check_choice("ties", ties, TIE_RULES)
    if type(nan_policy) is not str or nan_policy not in NAN_POLICIES:
        check_choice("nan_policy", nan_policy, NAN_POLICIES)
    if from_logits is not False:
        check_flag("from_logits", from_logits)
    return kind


def check_loss(loss: Any) -> Loss:
    if isinstance(loss, str):
        if loss in LOSSES:
            return LOSSES[loss]
    elif isinstance(loss, CostMatrix) or (callable(loss) and not isinstance(loss, type)):
        return "costs"
    shown = repr(loss) if isinstance(loss, str) else f"of type {type(loss).__name__}"
    raise ValueError(
        f"loss is {shown}. Pass {', '.join(map(repr, LOSSES))}, a bvd.CostMatrix, "
        "or a function of the true and the predicted label."
    )


def check_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} is {value!r}. Pass {' or '.join(map(repr, choices))}.")


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} is {value!r}. Pass True or False.")
    return bool(value)


def refuse_unused(loss: Loss, reason: str, **options: Any) -> None:
    for name, value in options.items():
        if value is not None:
            raise ValueError(
                f"{name} has no effect with loss={loss!r}, which {reason}. "
                f"Leave {name} out, or choose another loss."
            )


def check_threshold(threshold: Any, from_logits: bool) -> float:
    """Returns it on the scale of the cells."""
    is_number = isinstance(threshold, Real) and not isinstance(threshold, bool)
    if not is_number or not 0 <= threshold <= 1:
        raise ValueError(
            f"threshold is {threshold!r}. Pass a probability from 0 to 1, also with from_logits."
        )
    p = float(threshold)
    if not from_logits:
        return p
    return math.log(p / (1 - p)) if 0 < p < 1 else math.copysign(math.inf, p - 0.5)


def check_threads(n_threads: Any) -> int | None:
    """Returns the number of threads, or None for all cores."""
    if n_threads is None:
        return None
    if not is_integer(n_threads) or (n_threads < 1 and n_threads != -1):
        raise ValueError(
            f"n_threads is {n_threads!r}. Pass a positive integer, or None or -1 for all cores."
        )
    return None if n_threads == -1 else int(n_threads)


def check_model_axis(model_axis: Any) -> int:
    if not is_integer(model_axis) or not -2 <= model_axis <= 1:
        raise ValueError(
            f"model_axis is {model_axis!r}. Pass 0 for a row per model or 1 for a column per model."
        )
    return int(model_axis) % 2


def is_integer(value: Any) -> bool:
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))
