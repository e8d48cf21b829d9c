# cython: language_level=3
"""The loops over cells that NumPy cannot run without a Python call or a sort."""

from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS, PyBUF_RECORDS_RO, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer,
)
from cpython.dict cimport PyDict_GetItemWithError
from cpython.exc cimport PyErr_CheckSignals
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

# A cache from a cell's bytes (for an object, its address) to its code. A miss only costs a
# look in the dictionary, so collisions simply overwrite.
ctypedef struct Seen:
    uint64_t hash
    const char *cell
    size_t code

cdef enum:
    MAX_CACHE_BITS = 18
    # Equal objects often differ in address, and would fill a large cache to no purpose.
    MAX_OBJECT_CACHE_BITS = 13
    CELLS_BETWEEN_SIGNAL_CHECKS = 1 << 16


cdef inline uint64_t hash_bytes(const char *cell, size_t size) noexcept:
    """One to one for up to 8 bytes."""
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


cdef inline bint store(void *out, size_t width, size_t *done, size_t code) except -1:
    """Appends a code, and says whether it fitted."""
    cdef size_t at = done[0]
    done[0] += 1
    if done[0] % CELLS_BETWEEN_SIGNAL_CHECKS == 0:
        PyErr_CheckSignals()
    if width == 1:
        (<uint8_t *> out)[at] = code
    elif width == 2:
        (<uint16_t *> out)[at] = code
    else:
        (<uint32_t *> out)[at] = code
    return <uint64_t> code >> 8 * width == 0


cdef inline Py_ssize_t look_up(label, dict codes, add, Py_ssize_t row, Py_ssize_t column) except -1:
    cdef PyObject *code
    try:
        code = PyDict_GetItemWithError(codes, label)
    except TypeError:  # `add` says what is wrong with it.
        code = NULL
    return <object> code if code else add(label, row, column)


def factorize(values, out, dict codes not None, add):
    """Fill `out`, of uint8 to uint32, with ``codes[label]`` for each label of the 2-D `values`.

    A label that `codes` lacks gets ``add(label, row, column)``. Returns False, part way, if
    a code is too large for the type of `out`.
    """
    cdef Py_buffer view, target
    cdef bint objects = values.dtype.hasobject
    cdef int bits = min(
        MAX_OBJECT_CACHE_BITS if objects else MAX_CACHE_BITS, values.size.bit_length() + 1
    )
    cdef Py_ssize_t row, column
    cdef size_t size, width = out.itemsize, done = 0
    cdef uint64_t hash
    cdef const char *cell
    cdef PyObject *address
    cdef Seen *seen
    cdef Seen *cache = NULL
    if values.ndim != 2 or values.shape != out.shape or width not in (1, 2, 4):
        raise ValueError("out does not suit values")

    # Releasing a zeroed buffer does nothing.
    memset(&view, 0, sizeof(view))
    memset(&target, 0, sizeof(target))
    try:
        PyObject_GetBuffer(out, &target, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE)
        if values.dtype.kind == "T":  # Variable-width strings hide their bytes.
            for row in range(len(values)):
                for column, label in enumerate(values[row]):
                    if not store(target.buf, width, &done, look_up(label, codes, add, row, column)):
                        return False
            return True

        PyObject_GetBuffer(values, &view, PyBUF_RECORDS_RO)
        cache = <Seen *> PyMem_Calloc(<size_t> 1 << bits, sizeof(Seen))
        if not cache:
            raise MemoryError
        size = view.itemsize
        for row in range(view.shape[0]):
            for column in range(view.shape[1]):
                cell = <const char *> view.buf + row * view.strides[0] + column * view.strides[1]
                hash = hash_bytes(cell, 8) if size == 8 else hash_bytes(cell, size)
                seen = &cache[hash >> (64 - bits)]
                if seen.hash != hash or not seen.cell or size > 8 and memcmp(cell, seen.cell, size):
                    if objects:
                        memcpy(&address, cell, sizeof(address))
                        label = <object> address if address else None
                    else:
                        label = values.item(row, column)
                    seen[0] = Seen(hash, cell, look_up(label, codes, add, row, column))
                if not store(target.buf, width, &done, seen.code):
                    return False
        return True
    finally:
        PyMem_Free(cache)
        PyBuffer_Release(&view)
        PyBuffer_Release(&target)


def copy_integers(rows, int64_t[::1] out):
    """Copy the cells of a list of lists to `out`. Returns False, part way, unless all fit."""
    cdef Py_ssize_t done = 0
    cdef int overflow
    for row in rows:
        for cell in row:
            if type(cell) is not int:
                return False
            out[done] = PyLong_AsLongLongAndOverflow(cell, &overflow)
            if overflow:
                return False
            done += 1
        PyErr_CheckSignals()
    return done == len(out)
