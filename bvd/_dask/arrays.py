"""The user's arguments as Dask arrays, and those arrays as grids of blocks."""

from collections.abc import Mapping, ValuesView
from itertools import accumulate, pairwise
from typing import Any

import dask.array
import numpy as np

from bvd._inputs.cells import OBSERVATIONS, Cells
from bvd._inputs.containers import Table, is_lazy
from bvd._inputs.shapes import arrange_truth
from bvd._inputs.snapshots import copy_truth
from bvd._inputs.truths import Observations

da: Any = dask.array  # Few of its functions are annotated.


def read_predictions(data: Any) -> Table:
    """Its one part holds a Dask array. A list or a dict has an array per model."""
    keys = list(data) if isinstance(data, Mapping) else None
    part_axis = None
    if isinstance(data, list | tuple | ValuesView | Mapping):
        names = keys or range(len(data))
        models = data.values() if isinstance(data, Mapping) else data
        arrays = [_array(x, f"predictions[{k!r}]") for k, x in zip(names, models, strict=True)]
        for name, array in zip(names, arrays, strict=True):
            if array.shape != arrays[0].shape:
                raise ValueError(
                    f"predictions[{name!r}] has shape {array.shape}, but predictions[{names[0]!r}] "
                    f"has shape {arrays[0].shape}. Pass the same examples and classes for each."
                )
        part_axis = 1 if keys else 0
        data = da.stack(arrays, axis=part_axis)
    array = _array(data, "predictions")
    array = array[:, :, 0] if array.shape[2:] == (1,) else array
    return Table([Cells("predictions", array)], array.shape, part_axis, keys=keys)


def read_truth(y_true: Any, omit: bool, has_outputs: bool) -> tuple[Any, Cells]:
    """As `copy_truth`, but a Dask array stays where it is."""
    if isinstance(y_true, Observations) and is_lazy(y_true.values):
        y_true = Observations(keep_lazy(y_true.values, OBSERVATIONS))
    elif is_lazy(y_true):
        y_true = keep_lazy(y_true, "y_true")
    else:
        return copy_truth(y_true, omit, has_outputs)
    return y_true, arrange_truth(y_true, omit, has_outputs)[0].parts[0]


def keep_lazy(data: Any, name: str) -> Any:
    """The checks of shapes pass `Cells` on without computing them."""
    return Cells(name, _array(data, name)) if is_lazy(data) else data


def to_blocks(array: Any) -> Any:
    # Optimising each array by itself would compute again the chunks that they share.
    return array.to_delayed(optimize_graph=False)


def to_one_block(array: Any) -> Any:
    return None if array is None else to_blocks(da.asarray(array).rechunk(-1)).item()


def to_row_blocks(array: Any, lengths: tuple[int, ...]) -> list[Any]:
    """A block for each of these runs of examples."""
    if array is None:
        return [None] * len(lengths)
    chunks = (lengths, *[-1] * (array.ndim - 1))
    if isinstance(array, np.ndarray):
        array = da.from_array(array, chunks, name=False)
    return list(to_blocks(array.rechunk(chunks)).flat)


def to_slices(lengths: tuple[int, ...]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(lengths, initial=0))]


def _array(data: Any, name: str) -> Any:
    if is_lazy(data) and not isinstance(data, da.Array):
        raise TypeError(
            f"{name} is a {type(data).__name__} on Dask, but only Dask arrays are read block by "
            "block. For a frame or a series, pass .to_dask_array(lengths=True); for xarray, .data."
        )
    array = da.asanyarray(data)
    if np.isnan(array.shape).any():
        raise ValueError(
            f"{name} has chunks of unknown size, so its examples cannot be lined up. "
            f"Call {name}.compute_chunk_sizes() first."
        )
    return array
