from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._problem import Problem

INSTRUCTION_SETS: tuple[str, ...]
MAX_RESAMPLES: int
DRAW_BLOCK: int
TIMES_MULTIPLE: int
SUMS_WORDS: int
GROUP_SUMS: tuple[str, ...]

class Input:
    def __init__(
        self,
        problem: Problem,
        instruction_set: str,
        examples: dict[str, NDArray[Any]] | None = None,
    ) -> None: ...
    def measure(self, start: int, stop: int) -> dict[str, Any]: ...
    def resample(
        self,
        start: int,
        stop: int,
        models: NDArray[np.uint8],
        examples: NDArray[np.uint8],
        units: NDArray[np.intp] | None,
        out: NDArray[np.float64],
    ) -> None: ...

class Tally:
    def __init__(self, input: Input) -> None: ...
    def add(self, start: int, stop: int) -> None: ...
    def merge(self, other: Tally) -> None: ...
    def summary(self) -> dict[str, Any]: ...

def draw(
    seeds: NDArray[np.uint64],
    n_draws: NDArray[np.int64],
    instruction_set: str,
    out: NDArray[np.uint8],
) -> None: ...
def sum_groups(
    arrays: dict[str, NDArray[Any] | None],
    codes: NDArray[Any],
    start: int,
    stop: int,
    out: NDArray[np.float64],
) -> None: ...
