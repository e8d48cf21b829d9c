"""Any container that stands for one array."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from bvd._inputs.cells import READABLE_KINDS, Cells
from bvd._inputs.containers import arrow, pandas, polars
from bvd._inputs.containers.gaps import with_gaps
from bvd._inputs.containers.kinds import is_from
from bvd._inputs.containers.lists import from_lists
from bvd._inputs.matrix import Matrix

_BFLOAT16_EPSILON = 2.0**-7


def unwrap(data: Any, name: str) -> Cells:
    if type(data) is np.ndarray:
        cells = Cells(name, data)
    elif isinstance(data, list | tuple):
        cells = Cells(name, from_lists(data, name, lambda cell: unwrap(cell, name).values))
    elif type(data) is Cells:  # Unwrapped earlier. Callers may reshape their copy.
        cells = replace(data)
    elif isinstance(data, Matrix):
        cells = data.cells(name)
    elif is_from("pandas", "Series", data):
        cells = pandas.unwrap_array(data.array, name, data.index)
    elif is_from("polars", "Series", data):
        cells = polars.unwrap_series(data, name)
    elif is_from("pyarrow", "ChunkedArray", data) or is_from("pyarrow", "Array", data):
        cells = arrow.unwrap_array(data, name)
    elif is_from("pandas.api.extensions", "ExtensionArray", data):
        cells = pandas.unwrap_array(data, name, None)
    elif is_from("torch", "Tensor", data):
        cells = _unwrap_tensor(data, name)
    else:
        cells = Cells(name, np.asarray(data))
        if is_from("numpy.ma", "MaskedArray", data) and not data.dtype.names:
            cells = with_gaps(cells, np.asarray(data.mask), "masked")

    dtype = cells.values.dtype
    if dtype.kind not in READABLE_KINDS:
        raise TypeError(
            f"{name} has dtype {dtype}, which holds neither labels nor real values. "
            "Convert it to numbers or strings."
        )
    return cells


def _unwrap_tensor(tensor: Any, name: str) -> Cells:
    if tensor.device.type != "cpu":
        raise ValueError(f"{name} is on the device {tensor.device}. Pass {name}.cpu().")
    if tensor.dtype == sys.modules["torch"].bfloat16:  # NumPy has no such type.
        return Cells(name, tensor.float().numpy(force=True), epsilon=_BFLOAT16_EPSILON)
    return Cells(name, tensor.numpy(force=True))
