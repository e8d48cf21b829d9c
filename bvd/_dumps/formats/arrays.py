"""NumPy's files, and sheets of whole arrays."""

import io
import math
import tokenize
import zipfile
import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy
from numpy.typing import NDArray

from bvd._dumps.blocks import Wants
from bvd._dumps.errors import DumpError, damaged, listed, quoted, refuse_beyond_memory
from bvd._dumps.grid import Grid
from bvd._dumps.sheet import MemorySheet, no_rows
from bvd._dumps.source import Source

NPY = b"\x93NUMPY"


class ArraySheet(MemorySheet):
    """Arrays, each as a column. The models of one may lie along either of its first axes."""

    def __init__(self, name: str, arrays: dict[str, Grid]) -> None:
        arrays = {key: grid for key, grid in arrays.items() if grid.values.ndim}
        if not any(grid.values.size for grid in arrays.values()):
            raise no_rows(name)
        for key, grid in arrays.items():
            if grid.values.ndim > 3:
                raise DumpError(
                    f"{name} has an array of shape {grid.values.shape}. Reshape it to at most "
                    "three axes: examples, models, and classes or outputs."
                )
            if grid.values.shape[1:] == (1,):
                arrays[key] = grid[:, 0]
        super().__init__(name, list(arrays), list(arrays.values()))
        self.has_header = self.names != ["1"]
        self._swapped: int | None = None

    def is_plain(self, column: int) -> bool:
        """An array of another length than the rest may name the models or the classes."""
        lengths = {
            n
            for other in self.columns
            if other is not self.columns[column]
            for n in other.values.shape[:1]
        }
        return super().is_plain(column) and len(self.columns[column]) in lengths

    def swap_axes(self, column: int) -> None:
        self.columns[column] = self.columns[column].swapped()
        self.n_rows, self._swapped = len(self.columns[column]), column

    def place(self, row: int, column: int | None = None, inner: Sequence[int] = ()) -> str:
        position = [row, *inner[: self.depth(column or 0)]]
        if column == self._swapped and len(position) > 1:
            position[:2] = position[1], row
        array = self.names[column] if self.has_header and column is not None else "index "
        return f"{self.name}, {array if array.isprintable() else quoted(array)}{position}"

    def column_name(self, column: int) -> str:
        return f"array {quoted(self.names[column])}" if self.has_header else "the array"

    def _pieces(self, wants: Wants, whole: bool) -> Any:
        first, *others = [column for want in wants.values() for column in want.columns]
        for column in others:
            if len(self.columns[column]) != len(self.columns[first]):
                shapes = [self.columns[i].values.shape for i in (first, column)]
                raise DumpError(
                    f"In {self.name}, {self.column_name(first)} has shape {shapes[0]} but "
                    f"{self.column_name(column)} has shape {shapes[1]}, and each needs a row per "
                    "example. Leave one out with --drop-column NAME."
                )
        return super()._pieces(wants, whole)


def open_npy(source: Source) -> ArraySheet:
    return _sheet(source.name, {"1": _as_array(source.mapped(), source.name)})


def open_npz(source: Source) -> ArraySheet:
    arrays, data = {}, source.mapped()
    with zipfile.ZipFile(pa.BufferReader(data)) as archive:
        _check_members(source.name, archive.namelist())
        packed = [info for info in archive.infolist() if info.compress_type]
        refuse_beyond_memory(sum(info.file_size for info in packed), "its arrays")
        for info in archive.infolist():
            key = info.filename.removesuffix(".npy")
            try:
                member = _read_member(archive, info, data)
            except (ValueError, RuntimeError) as error:  # The second is for a password.
                raise damaged(source.name, error) from None
            arrays[key] = _as_array(member, f"{source.name}, array {quoted(key)},")
    return _sheet(source.name, arrays)


def pickled(name: str) -> DumpError:
    return DumpError(
        f"{name} holds pickled Python objects, and bvd never unpickles, since that can run code. "
        "Save plain numbers or text, as in np.save(path, array.astype(str))."
    )


def _check_members(name: str, members: list[str]) -> None:
    if any(member.endswith(".pkl") for member in members):
        raise pickled(name)
    if "[Content_Types].xml" in members or "mimetype" in members:
        raise DumpError(f"{name} is a workbook. Save the sheet as CSV.")
    if others := [member for member in members if not member.endswith(".npy")]:
        raise DumpError(f"{name} is an archive of {listed(others)}. Unpack it, and pass the files.")


def _read_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo, data: pa.Buffer) -> pa.Buffer:
    """One that is not compressed stays mapped."""
    with archive.open(info) as member:
        if not info.compress_type:
            start = archive.fp.tell()  # type: ignore[union-attr]
            stored = data[start : start + info.file_size]
            if zlib.crc32(stored) == info.CRC:
                return stored
        return pa.py_buffer(member.read())


def _as_array(data: pa.Buffer, name: str) -> NDArray[Any]:
    file = pa.BufferReader(data)
    try:
        is_old = npy.read_magic(file) == (1, 0)
        size = file.read(2 if is_old else 4)
        shape, is_fortran, dtype = _parse_header(
            size + file.read(int.from_bytes(size, "little")), is_old
        )
    except (ValueError, TypeError, SyntaxError, tokenize.TokenError) as error:
        raise damaged(name, error) from None
    if dtype.hasobject:
        raise pickled(name)
    promised, held = math.prod(shape) * dtype.itemsize, data.size - file.tell()
    if promised != held or min(shape, default=0) < 0 or not dtype.itemsize or dtype.shape:
        raise damaged(name, f"its header promises {promised:,} bytes, and {held:,} follow")
    if not promised:
        raise no_rows(name)
    return np.ndarray(shape, dtype, data, file.tell(), order="F" if is_fortran else "C")


@lru_cache(maxsize=2)  # The files of a study share their header.
def _parse_header(header: bytes, is_old: bool) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    return (npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0)(io.BytesIO(header))


def _sheet(name: str, arrays: dict[str, NDArray[Any]]) -> ArraySheet:
    if len(arrays) == 1:
        [only] = arrays.values()
        arrays = {key: only[key] for key in only.dtype.names or ()} or arrays
    for array in arrays.values():
        if array.dtype.kind not in "biufSU" and array.ndim:
            raise DumpError(
                f"{name} has an array of type {array.dtype}. Save integers, floats or text."
            )
    return ArraySheet(name, {key: Grid(_at_most_double(array)) for key, array in arrays.items()})


def _at_most_double(array: NDArray[Any]) -> NDArray[Any]:
    return array.astype(np.float64) if array.dtype.kind == "f" and array.itemsize > 8 else array
