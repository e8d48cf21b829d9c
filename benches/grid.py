"""The inputs that are timed, and the ratios that each should reach."""

from itertools import product
from typing import NamedTuple

import numpy as np

DTYPES = ("uint8", "uint16", "int32", "int64")
# What each contiguous row of the array holds.
LAYOUTS = ("examples", "models")
TARGET_CELLS = 10**8


class Case(NamedTuple):
    votes: str
    n_cells: int
    n_models: int
    n_classes: int
    dtype: str
    layout: str

    @property
    def n_examples(self):
        return self.n_cells // self.n_models

    def __str__(self):
        return (
            f"{self.votes}-{self.n_cells}cells-{self.n_models}models-{self.n_classes}classes"
            f"-{self.dtype}-{self.layout}"
        )


def make_cases(sizes):
    kinds, models, classes = ("realistic", "uniform"), (5, 100, 1000), (2, 10, 100, 1000, 50000)
    grid = map(Case._make, product(kinds, sizes, models, classes, DTYPES, LAYOUTS))
    # The size of mlxtend's own example, where the fixed cost of a call is what counts.
    small = [Case("realistic", 45 * 200, 200, 3, *rest) for rest in product(DTYPES, LAYOUTS)]
    return [*small, *(case for case in grid if case.n_classes <= np.iinfo(case.dtype).max)]


def misses_target(case, baseline, speedup, time_over_read):
    narrow = np.dtype(case.dtype).itemsize <= 2
    if case.n_examples == 45:
        return baseline == "reference" and speedup < 3
    if case.n_cells != TARGET_CELLS:
        return False
    if case.votes == "uniform":
        targets = {"numba": 1}
    elif baseline == "read":
        return time_over_read > (2 if narrow else 1.4)
    else:
        targets = {"numba": 8, "reference": 10} if narrow else {"numba": 2.5, "reference": 4}
    return speedup < targets.get(baseline, 0) and time_over_read > 1.3
