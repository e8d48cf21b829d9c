from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

class Distinct:
    def add_cells(self, out: NDArray[Any], start: int, values: NDArray[Any]) -> None: ...
    def add_texts(
        self,
        out: NDArray[Any],
        start: int,
        validity: NDArray[Any] | None,
        skipped: int,
        offsets: NDArray[Any],
        data: NDArray[Any],
    ) -> None: ...
    def add_views(
        self,
        out: NDArray[Any],
        start: int,
        validity: NDArray[Any] | None,
        skipped: int,
        views: NDArray[Any],
        buffers: NDArray[Any],
    ) -> None: ...
    def absorb(self, other: Distinct, codes: NDArray[Any]) -> None: ...
    def __len__(self) -> int: ...
    def positions(self) -> list[int]: ...
    def texts(self) -> list[bytes | None]: ...

def renumber(codes: NDArray[Any], table: NDArray[Any]) -> None: ...
def factorize(
    values: NDArray[Any],
    out: NDArray[Any],
    codes: dict[Any, int],
    add: Callable[[Any, int, int], int],
) -> bool: ...
