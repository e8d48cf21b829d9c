from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

def factorize(
    values: NDArray[Any],
    out: NDArray[Any],
    codes: dict[Any, int],
    add: Callable[[Any, int, int], int],
) -> bool: ...
def copy_integers(rows: Sequence[Sequence[Any]], out: NDArray[np.int64]) -> bool: ...
