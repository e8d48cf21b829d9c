from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

def copy_numbers(rows: Sequence[Any], out: NDArray[Any]) -> bool: ...
def copy_arrays(arrays: Sequence[Any], out: NDArray[Any]) -> bool: ...
