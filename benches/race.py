"""How a case of the benchmark is written. The cases are in `cases/`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

Job = Callable[[], Any]


class Race(NamedTuple):
    """One job on one input, and the other ways to do it."""

    ours: Job
    rivals: dict[str, Job]
    """By the name that the table shows if it is the fastest."""
    read: Job | None = None
    """What no method can avoid: mostly, just reading the input."""
    answer: Job | None = None
    """The numbers that each rival must return. By default, `terms` of our result."""
    tolerance: float = 1e-7
    reference: Job | None = None
    """The same call to `bvd.reference`."""
    peak_bytes: Callable[[], int] | None = None
    """For a job in another process, whose memory this one cannot see."""


class Case(NamedTuple):
    section: str
    name: str
    make: Callable[[int, Path], Race]
    """Takes a number of cells, and an empty folder."""
    share: float
    small: int | None
    is_in_core: bool


CASES: list[Case] = []


def case(
    section: str,
    name: str,
    *,
    share: float = 1,
    small: int | None = 10_000,
    is_in_core: bool = False,
) -> Callable[[Callable[[int, Path], Race]], None]:
    """A decorator that adds a row to the table.

    The row is timed on its `share` of ``--cells``, on a tenth of that, and on `small` cells.
    If its time `is_in_core`, it is timed with each instruction set too.
    """
    return lambda make: CASES.append(Case(section, name, make, share, small, is_in_core))


def terms(result: Any) -> tuple[float, float, float]:
    return result.loss, result.bias, result.variance
