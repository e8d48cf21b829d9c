"""Plain zero-one loss on a full grid, for work on its kernels. `--grid` runs it."""

from functools import partial
from itertools import product

import numpy as np
from decomposing import LAYOUTS, add_plain_row
from race import case

for kind, n_models, n_classes, dtype, order in product(
    ("realistic", "uniform"),
    (5, 100, 1000),
    (2, 10, 100, 1000, 50_000),
    ("uint8", "uint16", "int32", "int64"),
    LAYOUTS,
):
    if n_classes <= np.iinfo(dtype).max:
        row = partial(case, "The grid", is_in_core=True)
        add_plain_row(row, n_models, n_classes, dtype, order, kind)
