"""What bvd is timed against. Each takes an examples x models matrix, in either order.

The rivals return (loss, bias, variance) with ties going to the lowest class. They are told
the number of classes and check nothing, so they do less than `bvd.decompose` does.
"""

import ctypes
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numba
import numpy as np

from bvd._engine import BLOCK_BYTES
from bvd._threads import default_thread_count, run_blocks


@cache
def _library():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "baselines.so")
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
    counts, sums = np.empty(n_classes, np.intc), np.zeros(3)
    sizes = (*matrix.shape, *(stride // matrix.itemsize for stride in matrix.strides), n_classes)
    getattr(_library(), f"scalar_{matrix.dtype}")(
        truth.ctypes, matrix.ctypes, *map(ctypes.c_size_t, sizes), counts.ctypes, sums.ctypes
    )
    return sums / len(truth)


def numba_histogram(truth, matrix, n_classes):
    return _numba_histogram(truth, matrix, n_classes, numba.get_num_threads())


@numba.njit(parallel=True)
def _numba_histogram(truth, matrix, n_classes, n_threads):
    n, m = matrix.shape
    right = biased = agreeing = 0
    for thread in numba.prange(n_threads):
        # The padding keeps the threads' histograms off each other's cache lines.
        counts = np.zeros(n_classes + 64, np.int32)
        for i in range(n * thread // n_threads, n * (thread + 1) // n_threads):
            # Unsigned indices spare Numba its check for negative ones.
            row = matrix[i]
            for j in range(m):
                counts[np.uint64(row[j])] += 1
            right += counts[np.uint64(truth[i])]
            # One maximum, without a branch, finds the top count and its lowest class.
            best = 0
            if n_classes <= m:
                for label in range(n_classes):
                    best = max(best, (np.int64(counts[label]) << 32) - label)
                    counts[label] = 0
            else:
                for j in range(m):
                    cell = np.uint64(row[j])
                    best = max(best, (np.int64(counts[cell]) << 32) - np.int64(cell))
                    counts[cell] = 0
            top = (best + 0xFFFFFFFF) >> 32
            agreeing += top
            biased += (top << 32) - best != truth[i]
    return 1 - right / (n * m), biased / n, 1 - agreeing / (n * m)


def mlxtend_method(truth, matrix, n_classes):
    """How mlxtend decomposes its matrix, which it does not offer as a function."""
    main = np.apply_along_axis(lambda votes: np.bincount(votes).argmax(), 1, matrix)
    loss = np.apply_along_axis(lambda model: (model != truth).mean(), 0, matrix).mean()
    variance = sum(np.count_nonzero(model != main) for model in matrix.T) / matrix.size
    return loss, (main != truth).mean(), variance
