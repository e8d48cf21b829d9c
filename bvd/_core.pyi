from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._engine import Codes

INSTRUCTION_SETS: tuple[str, ...]

class UnreadableLabel(Exception): ...

class Input:
    def __init__(self, truth: Codes, predictions: list[Codes]) -> None: ...

class Examples:
    def __init__(
        self,
        *,
        loss: NDArray[np.float64],
        bias: NDArray[np.float64],
        variance: NDArray[np.float64],
        net_variance: NDArray[np.float64],
        c2: NDArray[np.float64],
        main_prediction: NDArray[np.int64],
        tied: NDArray[np.bool_],
    ) -> None: ...

class Tally:
    def __init__(self, input: Input, ties: str, instruction_set: str) -> None: ...
    def add(self, start: int, stop: int, examples: Examples | None) -> None: ...
    def merge(self, other: Tally) -> None: ...
    def summary(self) -> dict[str, Any]: ...
