from typing import Any

from numpy.typing import NDArray

from bvd._problem import Problem

INSTRUCTION_SETS: tuple[str, ...]

class Input:
    def __init__(
        self,
        problem: Problem,
        instruction_set: str,
        examples: dict[str, NDArray[Any]] | None = None,
    ) -> None: ...
    def measure(self, start: int, stop: int) -> dict[str, Any]: ...

class Tally:
    def __init__(self, input: Input) -> None: ...
    def add(self, start: int, stop: int) -> None: ...
    def merge(self, other: Tally) -> None: ...
    def summary(self) -> dict[str, Any]: ...
