from typing import Any

from numpy.typing import NDArray

_Array = NDArray[Any]

def look_up(
    values: _Array, table: _Array, low: int, n_own: int, out: _Array, start: int, stop: int
) -> bool: ...
def count(votes: _Array, weights: _Array, tally: _Array, start: int, stop: int) -> None: ...
def multiply(
    values: _Array,
    tolerance: float,
    products: _Array | None,
    out: _Array | None,
    start: int,
    stop: int,
) -> bool: ...
def shift(
    values: _Array,
    origin: _Array,
    offset: _Array,
    out: _Array,
    share: float,
    weights: _Array | None,
    start: int,
    stop: int,
) -> float: ...
def pool(
    ours: _Array, theirs: _Array, weight: float, out: _Array, start: int, stop: int
) -> bool: ...
