"""Checks of the keyword options."""

from numbers import Integral
from typing import Any

LOSSES = ("zero_one",)
TIE_RULES = ("average", "lowest")


def check_options(loss: Any, ties: Any, n_threads: Any) -> int | None:
    """Returns the number of threads, or None for all cores."""
    _check_choice("loss", loss, LOSSES)
    _check_choice("ties", ties, TIE_RULES)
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


def _check_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} is {value!r}. Pass {' or '.join(map(repr, choices))}.")
