"""Weights of examples and of models."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._inputs.cells import Cells
from bvd._inputs.containers import unwrap_column
from bvd._inputs.indexes import check_lines_up
from bvd._inputs.numbers import finite_floats
from bvd._inputs.shapes import Votes


def read_sample_weight(data: Any, n_examples: int, index: Any) -> NDArray[np.float64]:
    weights = read_weights(data, "sample_weight", n_examples, index, "examples")
    with np.errstate(over="ignore"):
        if np.isinf(weights.sum()):
            raise ValueError("sample_weight is so large that its sum overflows. Scale it down.")
    return weights


def read_model_weight(data: Any, votes: Votes) -> NDArray[np.float64]:
    weights = read_weights(data, "model_weight", votes.n_models, votes.model_names, "models")
    return weights / float(weights.max())


def read_weights(data: Any, name: str, length: int, index: Any, of: str) -> NDArray[np.float64]:
    weights = as_weights(unwrap_weights(data, name, length, index, of))
    if not weights.any():
        raise all_zero(name, of)
    return weights


def unwrap_weights(data: Any, name: str, length: int, index: Any, of: str) -> Cells:
    """Checked in shape but not yet in value."""
    cells = unwrap_column(data, name, f"one number for each of the {of}")
    check_lines_up(cells, length, index, of)
    return cells


def as_weights(cells: Cells) -> NDArray[np.float64]:
    """They may all be zero, as in a block of the examples."""
    return finite_floats(cells, "Pass weights of 0 or more.")


def all_zero(name: str, of: str) -> ValueError:
    return ValueError(f"{name} is all zero. Give at least one of the {of} a positive weight.")
