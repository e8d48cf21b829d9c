# cython: language_level=3
"""Replaces labels of any type by small integers, without a Python call for each cell."""

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.object cimport PyObject
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

ctypedef fused code_t:
    uint8_t
    uint16_t
    uint32_t

# A cache from a cell's bytes (for an object, its address) to its code. A miss only costs a
# look in the dictionary, so collisions simply overwrite.
ctypedef struct Seen:
    const char *cell
    size_t code

cdef enum:
    MAX_CACHE_BITS = 18
    CELLS_BETWEEN_SIGNAL_CHECKS = 1 << 16


cdef inline uint64_t hash_bytes(const char *cell, size_t size) noexcept:
    cdef uint64_t state = 0, word
    cdef size_t at = 0
    while at + 8 <= size:
        memcpy(&word, cell + at, 8)
        state = (state ^ word ^ (state >> 29)) * 0x9E3779B97F4A7C15ULL
        at += 8
    word = 0
    while at < size:
        word = word << 8 | <uint8_t> cell[at]
        at += 1
    return (state ^ word ^ (state >> 29)) * 0x9E3779B97F4A7C15ULL


def factorize(values, code_t[:, ::1] out, dict codes not None, add):
    """Fill `out` with ``codes[label]`` for each label of the 2-D array `values`.

    A label that `codes` lacks gets ``add(label, row, column)``. Returns False, part way, if
    a code is too large for the type of `out`.
    """
    cdef Py_buffer view
    cdef bint objects = values.dtype.hasobject
    cdef int bits = min(MAX_CACHE_BITS, (values.size // 8).bit_length() + 4)
    cdef Py_ssize_t row, column
    cdef size_t size, done = 0
    cdef const char *cell
    cdef PyObject *address
    cdef Seen *seen
    cdef Seen *cache = NULL
    if values.shape != (out.shape[0], out.shape[1]):
        raise ValueError("values and out differ in shape")

    PyObject_GetBuffer(values, &view, PyBUF_RECORDS_RO)
    try:
        cache = <Seen *> PyMem_Calloc(<size_t> 1 << bits, sizeof(Seen))
        if not cache:
            raise MemoryError
        size = view.itemsize
        for row in range(view.shape[0]):
            for column in range(view.shape[1]):
                cell = <const char *> view.buf + row * view.strides[0] + column * view.strides[1]
                seen = &cache[hash_bytes(cell, size) >> (64 - bits)]
                if not seen.cell or (
                    memcmp(cell, seen.cell, 8) if size == 8 else memcmp(cell, seen.cell, size)
                ):
                    if objects:
                        memcpy(&address, cell, sizeof(address))
                        label = <object> address if address else None
                    else:
                        label = values.item(row, column)
                    try:
                        code = codes.get(label)
                    except TypeError:  # `add` says what is wrong with it.
                        code = None
                    seen.code = add(label, row, column) if code is None else code
                    seen.cell = cell
                    if <code_t> seen.code != seen.code:
                        return False
                out[row, column] = <code_t> seen.code
                done += 1
                if done % CELLS_BETWEEN_SIGNAL_CHECKS == 0:
                    PyErr_CheckSignals()
        return True
    finally:
        PyMem_Free(cache)
        PyBuffer_Release(&view)
