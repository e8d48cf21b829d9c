from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

def factorize(
    values: NDArray[Any],
    out: NDArray[Any],
    codes: dict[Any, int],
    add: Callable[[Any, int, int], int],
) -> bool: ...
