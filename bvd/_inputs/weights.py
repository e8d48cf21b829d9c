"""Weights of examples and of models."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._inputs.containers import unwrap_column
from bvd._inputs.indexes import check_lines_up
from bvd._inputs.numbers import finite_floats
from bvd._inputs.shapes import Votes


def read_sample_weight(data: Any, votes: Votes) -> NDArray[np.float64]:
    weights = _read(data, "sample_weight", votes.n_examples, votes.index, "examples")
    with np.errstate(over="ignore"):
        if np.isinf(weights.sum()):
            raise ValueError("sample_weight is so large that its sum overflows. Scale it down.")
    return weights


def read_model_weight(data: Any, votes: Votes) -> NDArray[np.float64]:
    weights = _read(data, "model_weight", votes.n_models, votes.model_names, "models")
    return weights / float(weights.max())


def _read(data: Any, name: str, length: int, index: Any, of: str) -> NDArray[np.float64]:
    cells = unwrap_column(data, name, f"one number for each of the {of}")
    check_lines_up(cells, length, index, of)
    weights = finite_floats(cells, "Pass weights of 0 or more.")
    if not weights.any():
        raise ValueError(f"{name} is all zero. Give at least one of the {of} a positive weight.")
    return weights
