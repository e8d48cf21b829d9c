# cython: language_level=3, boundscheck=False, wraparound=False
"""The loops over a block's cells that NumPy and pyarrow are slow at.

A cell of text runs from its place in `starts` to the separator before its place in `nexts`.
"""

import numpy as np

from libc.math cimport NAN
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

ctypedef fused offset:
    int32_t
    int64_t

ctypedef fused number:
    int8_t
    int32_t
    int64_t
    float

cdef float[2] FILLED = [NAN, 1]


def split(const uint8_t[::1] text, uint8_t separator, Py_ssize_t width):
    """Where each cell starts, and then the end. None unless every line has `width` cells."""
    cdef Py_ssize_t at, n_cells = 0, size = text.shape[0]
    cdef uint32_t n_lines = 0
    if not 0 < size < 2**31 or width < 1 or text[size - 1] != b"\n":
        return None
    result = np.empty(size + 1, np.int32)
    cdef int32_t[::1] starts = result
    cdef uint8_t ends_cell[256]
    cdef bint is_regular
    with nogil:
        memset(ends_cell, 0, 256)
        ends_cell[separator] = ends_cell[b"\n"] = 1
        starts[0] = 0
        for at in range(size):  # A branch here would be mispredicted in most cells.
            starts[n_cells + 1] = at + 1
            n_cells += ends_cell[text[at]]
        for at in range(size):
            n_lines += text[at] == b"\n"
        is_regular = n_cells == n_lines * width
        for at in range(n_lines if is_regular else 0):
            is_regular &= text[starts[(at + 1) * width] - 1] == b"\n"
    return result[: n_cells + 1] if is_regular else None


def read_integers(
    const uint8_t[::1] text,
    const int32_t[:, :] starts,
    const int32_t[:, :] nexts,
    number[:, ::1] out,
    int most_digits,
):
    """Whether each cell is an integer without padding. In floats, an empty one is NaN."""
    cdef bint are_integers
    _check_shapes(starts.shape, nexts.shape)
    _check_shapes(starts.shape, out.shape)
    with nogil:
        are_integers = _read_integers(text, starts, nexts, out, most_digits)
    return are_integers


cdef bint _read_integers(
    const uint8_t[::1] text,
    const int32_t[:, :] starts,
    const int32_t[:, :] nexts,
    number[:, ::1] out,
    int most_digits,
) noexcept nogil:
    cdef Py_ssize_t row, column, at, stop
    cdef uint64_t value
    cdef uint8_t digit
    cdef bint is_negative
    for row in range(starts.shape[0]):
        for column in range(starts.shape[1]):
            at, stop = starts[row, column], <Py_ssize_t> nexts[row, column] - 1
            if not 0 <= at <= stop < text.shape[0]:
                return False
            digit = text[at] - <uint8_t> b"0"
            if number is float:
                if stop - at < 2:  # Gaps come at random, and a branch would be mispredicted.
                    if digit * (stop - at) > 9:
                        return False
                    out[row, column] = digit * FILLED[stop - at]
                    continue
            elif stop - at == 1 and digit <= 9:
                out[row, column] = digit
                continue
            is_negative = text[at] == b"-"
            at += is_negative
            if not 0 < stop - at <= most_digits or (text[at] == b"0" and stop - at > 1):
                return False
            value = 0
            while at < stop:
                digit = text[at] - <uint8_t> b"0"
                if digit > 9:
                    return False
                value = 10 * value + digit
                at += 1
            out[row, column] = <number> <int64_t> (-value if is_negative else value)
    return True


def has_padded_number(const uint8_t[::1] text, uint8_t separator, uint8_t quote):
    """Whether a cell may start like 07 or 0x7, which pyarrow would read as the integer 7."""
    cdef Py_ssize_t at, size = text.shape[0]
    cdef const uint8_t *chars = &text[0]
    cdef uint8_t before, found = size > 1 and is_padding(chars)
    with nogil:
        for at in range(1, size - 1):
            before = chars[at - 1]
            found |= ((before == separator) | (before == quote) | (before <= 32)) & is_padding(
                chars + at
            )
    return bool(found)


cdef inline uint8_t is_padding(const uint8_t *at) noexcept nogil:
    return (at[0] == b"0") & ((<uint8_t> (at[1] - 48) < 10) | (at[1] | 32 == b"x"))


def copy_as_bytes(const int64_t[::1] values, int8_t[::1] out):
    """Whether the values, which are read just once, are all from 0 to 127."""
    cdef Py_ssize_t at
    cdef uint64_t bits = 0
    if values.shape[0] != out.shape[0]:
        return False
    for at in range(values.shape[0]):
        bits |= values[at]
        out[at] = <int8_t> values[at]
    return bits < 128


def gather(
    const uint8_t[::1] text, const offset[:, :] starts, const offset[:, :] nexts, bint skip
):
    """The cells end to end, and their offsets. With `skip`, each loses its last byte."""
    cdef Py_ssize_t row, column, start, stop, done = 0, n_cells = 0, size = text.shape[0]
    cdef Py_ssize_t room = min(size, 2**31 - 1)
    _check_shapes(starts.shape, nexts.shape)
    offsets = np.empty(starts.shape[0] * starts.shape[1] + 1, np.int32)
    joined = np.empty(room + 16, np.uint8)
    cdef int32_t[::1] ends = offsets
    cdef uint8_t[::1] out = joined
    ends[0] = 0
    with nogil:
        for row in range(starts.shape[0]):
            for column in range(starts.shape[1]):
                start, stop = starts[row, column], <Py_ssize_t> nexts[row, column] - skip
                if not 0 <= start <= stop <= size:
                    raise ValueError("A cell lies outside its text.")
                if stop - start > room - done:
                    raise MemoryError("a block has over 2 GB of text")
                if stop - start <= 16 <= size - start:  # A fixed size takes no call or branch.
                    memcpy(&out[done], &text[start], 16)
                else:
                    memcpy(&out[done], &text[start], stop - start)
                done += stop - start
                n_cells += 1
                ends[n_cells] = done
    return joined[:done], offsets


def hashes(const uint8_t[::1] text, const int32_t[::1] offsets):
    """FNV-1a of each text."""
    cdef Py_ssize_t cell, at
    cdef uint64_t state
    result = np.empty(offsets.shape[0] - 1, np.uint64)
    cdef uint64_t[::1] out = result
    with nogil:
        for cell in range(out.shape[0]):
            state = 0xCBF29CE484222325ULL
            for at in range(max(offsets[cell], 0), min(offsets[cell + 1], text.shape[0])):
                state = (state ^ text[at]) * 0x100000001B3ULL
            out[cell] = state
    return result


cdef _check_shapes(const Py_ssize_t *first, const Py_ssize_t *second):
    if first[0] != second[0] or first[1] != second[1]:
        raise ValueError("The arrays differ in shape.")
