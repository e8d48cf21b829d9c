"""The rivals in C, which are compiled for the machine at hand."""

import ctypes
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from bvd._engine import BLOCK_BYTES
from bvd._threads import default_thread_count, run_blocks


@cache
def _library():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "native.so")
        flags = ["-O3", "-march=native", "-shared", "-fPIC"]
        source = Path(__file__).with_suffix(".c")
        subprocess.run([os.environ.get("CC", "cc"), *flags, source, "-o", path], check=True)
        library = ctypes.CDLL(str(path))
    library.read_bytes.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
    return library


def bare_read(*arrays):
    """Reads contiguous arrays, on as many threads as bvd would start for them."""
    spans = [(array.ctypes.data, array.nbytes) for array in arrays]
    n_bytes = sum(size for _, size in spans)
    n_threads = max(1, min(default_thread_count(), n_bytes // BLOCK_BYTES))
    n_blocks = 1 if n_threads == 1 else min(n_bytes // BLOCK_BYTES, 8 * n_threads)
    read_bytes = _library().read_bytes

    def read_block(start, stop):
        for address, size in spans:
            first, last = size * start // n_blocks, size * stop // n_blocks
            read_bytes(address + first, last - first)

    run_blocks([read_block] * n_threads, n_blocks, 1)


def scalar_c(truth, matrix, n_classes):
    """(loss, bias, variance) by bvd.c's method."""
    counts, sums = np.empty(n_classes, np.intc), np.zeros(3)
    sizes = (*matrix.shape, *(stride // matrix.itemsize for stride in matrix.strides), n_classes)
    getattr(_library(), f"scalar_{matrix.dtype}")(
        truth.ctypes, matrix.ctypes, *map(ctypes.c_size_t, sizes), counts.ctypes, sums.ctypes
    )
    return sums / len(truth)
