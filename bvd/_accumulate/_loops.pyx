# cython: language_level=3, cdivision=True, auto_pickle=False
"""The loops that take in a model. Each serves the examples in [start, stop), without the GIL.

Arrays are contiguous. They are opened by hand, as memoryviews would cost more than a small model.
"""

from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
)
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

ctypedef fused real:
    float
    double

ctypedef fused label:
    uint8_t
    int8_t
    uint16_t
    int16_t
    int32_t
    int64_t
    float
    double

ctypedef fused counter:
    uint8_t
    uint16_t
    uint32_t
    double

cdef enum:
    TILE = 2048  # Examples whose votes are counted together.
    COMPARED_CLASSES = 16

cdef extern from "accumulate/moments.h" nogil:
    ctypedef struct model:
        const void *data
        bint is_narrow

    enum: ORIGINS
    bint multiply_examples(model, size_t, double, double *, double *, size_t, size_t)
    double shift_cells(model, double *, double *, double *, double, double *, size_t, size_t)
    bint pool_examples(double *, double *, model, double, double *, size_t, size_t, size_t, size_t)


cdef void *cells(array, size_t count, size_t size, int flags=0) except NULL:
    """The data of an array with at least `count` cells of this size. The caller keeps it alive."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | flags)
    cdef void *data = view.buf
    cdef bint fits = <size_t> view.itemsize == size and <size_t> view.len >= count * size
    PyBuffer_Release(&view)
    if not fits or <size_t> data % size:
        raise ValueError("an array has the wrong size, or is not aligned")
    return data


cdef double *doubles(array, size_t count, int flags=0) except? NULL:
    return NULL if array is None else <double *> cells(array, count, sizeof(double), flags)


cdef model open_model(values, size_t count) except *:
    cdef bint is_narrow = values.itemsize == 4
    return model(cells(values, count, 4 if is_narrow else 8), is_narrow)


# ---- Votes ----------------------------------------------------------------


def look_up(values, table, int32_t low, uint8_t n_own, out, size_t start, size_t stop):
    """Writes ``table[1 + value - low]``, or the first entry for NaN. False if one is negative.

    The labels from 0 to below `n_own`, which is at most 128, are their own codes.
    """
    cdef size_t size = values.itemsize, span = len(table) - 1
    cdef bint is_wide = out.itemsize > 1, found
    cdef const void *source = cells(values, stop, size)
    cdef const int32_t *entries = <int32_t *> cells(table, span + 1, 4)
    cdef void *to = cells(out, stop, 1 + is_wide, PyBUF_WRITABLE)
    cdef Codes codes = Codes(entries + 1, span, low, 0 if is_wide else n_own, to, is_wide)
    cdef Py_UCS4 kind = values.dtype.kind
    with nogil:
        if kind == "f" and size == 4:
            found = look_up_each(<float *> source, codes, start, stop)
        elif kind == "f" and size == 8:
            found = look_up_each(<double *> source, codes, start, stop)
        elif kind == "i" and size == 1:
            found = look_up_each(<int8_t *> source, codes, start, stop)
        elif kind == "i" and size == 2:
            found = look_up_each(<int16_t *> source, codes, start, stop)
        elif kind == "i" and size == 4:
            found = look_up_each(<int32_t *> source, codes, start, stop)
        elif kind == "i" and size == 8:
            found = look_up_each(<int64_t *> source, codes, start, stop)
        elif kind == "u" and size == 2:
            found = look_up_each(<uint16_t *> source, codes, start, stop)
        else:
            found = size == 1 and look_up_each(<uint8_t *> source, codes, start, stop)
    return found


ctypedef struct Codes:
    const int32_t *table
    size_t span
    int64_t low
    uint8_t n_own
    void *out
    bint is_wide


cdef bint look_up_each(label *values, Codes codes, size_t start, size_t stop) noexcept nogil:
    cdef int32_t code, signs = 0
    cdef int64_t index
    cdef double place
    cdef size_t i
    cdef uint8_t *narrow = <uint8_t *> codes.out
    cdef uint8_t top = 0
    cdef label bits = 0
    if label not in real:
        if codes.n_own:  # Unlike a look-up, these loops become vector code.
            for i in range(start, stop):
                bits |= values[i]
                narrow[i] = <uint8_t> values[i]
            for i in range(start, stop):
                top = max(top, narrow[i])
            if <uint64_t> bits < 128 and top < codes.n_own:
                return True
    for i in range(start, stop):
        if label in real:
            if values[i] < codes.low or values[i] >= codes.low + <int64_t> codes.span:
                return False
            # A maximum places the gaps without a branch, which could not be predicted.
            place = values[i] if values[i] > codes.low - 1.0 else codes.low - 1.0
            if place != <int64_t> place:
                return False
            index = <int64_t> place - codes.low
        else:
            index = <uint64_t> <int64_t> values[i] - <uint64_t> codes.low
            if <uint64_t> index >= codes.span:
                return False
        code = codes.table[index]
        signs |= code
        if codes.is_wide:
            (<uint16_t *> codes.out)[i] = code
        else:
            narrow[i] = code
    return signs >= 0


def count(votes, weights, tally, size_t start, size_t stop):
    """Adds to a tally of classes x examples. `votes` has a row of its codes for each weight."""
    cdef size_t n = tally.shape[1], m = len(weights), size = tally.itemsize
    cdef Votes cast = Votes(NULL, doubles(weights, m), m, n, len(tally), votes.itemsize)
    cast.codes = <uint8_t *> cells(votes, m * n, cast.code_size)
    cdef void *out = cells(tally, tally.size, size, PyBUF_WRITABLE)
    with nogil:
        if size == 1:
            count_each(cast, <uint8_t *> out, start, min(stop, n))
        elif size == 2:
            count_each(cast, <uint16_t *> out, start, min(stop, n))
        elif size == 4:
            count_each(cast, <uint32_t *> out, start, min(stop, n))
        else:
            count_each(cast, <double *> out, start, min(stop, n))


ctypedef struct Votes:
    const uint8_t *codes
    const double *weights
    size_t n_models
    size_t n_examples
    size_t n_classes
    size_t code_size


cdef void count_each(Votes votes, counter *tally, size_t start, size_t stop) noexcept nogil:
    cdef size_t n = votes.n_examples, size = votes.code_size, first = start, last, code, i, j
    cdef const uint8_t *row
    cdef uint8_t vote
    cdef counter weight
    cdef counter *plane
    # Bytes are compared a vector at a time, so a pass for each of a few classes beats scattering.
    cdef bint compares = size == 1 and sizeof(counter) < 8 and votes.n_classes <= COMPARED_CLASSES
    cdef size_t n_compared = votes.n_models - votes.n_models % 4 if compares else 0
    while first < stop:
        last = min(first + TILE, stop)
        for j in range(0, n_compared, 4):
            row = votes.codes + j * n
            for code in range(votes.n_classes):
                plane, vote = tally + code * n, code
                for i in range(first, last):
                    plane[i] += <uint8_t> (
                        (row[i] == vote) + (row[n + i] == vote)
                        + (row[2 * n + i] == vote) + (row[3 * n + i] == vote)
                    )
        for j in range(n_compared, votes.n_models):
            row, weight = votes.codes + j * n * size, <counter> votes.weights[j]
            for i in range(first, last):
                if size == 1:
                    code = row[i]
                else:
                    code = (<uint16_t *> row)[i] if size == 2 else (<uint32_t *> row)[i]
                tally[code * n + i] += weight
        first = last


# ---- Numbers --------------------------------------------------------------


def multiply(values, double tolerance, products, out, size_t start, size_t stop):
    """Whether each row is a distribution, or each single cell a probability.

    Unless they are None, `out` becomes `products` times the clipped probabilities, with their sum
    in a last column. A single probability p stands for (1 - p, p).
    """
    cdef size_t width = values.size // len(values)
    cdef size_t length = stop * (max(width, <size_t> 2) + 1)
    cdef model m = open_model(values, stop * width)
    cdef double *old = doubles(products, length)
    cdef double *new = doubles(out, length, PyBUF_WRITABLE) if old else NULL
    cdef bint good
    with nogil:
        good = multiply_examples(m, width, tolerance, old, new, start, stop)
    return good


def shift(values, origin, offset, out, double share, weights, size_t start, size_t stop):
    """Moves the mean, ``origin + offset``, this share of the way to `values`.

    Writes the new offset to `out`, and returns the sum of the squared distances, each times its
    cell's entry in `weights` unless that is None.
    """
    cdef size_t width = values.size // len(values), end = stop * width
    cdef model m = open_model(values, end)
    cdef double *origins = doubles(origin, end)
    cdef double *offsets = doubles(offset, end)
    cdef double *factors = doubles(weights, end)
    cdef double *to = doubles(out, end, PyBUF_WRITABLE)
    cdef double total
    with nogil:
        total = shift_cells(m, origins, offsets, to, share, factors, start * width, end)
    return total


def pool(ours, theirs, double weight, out, size_t start, size_t stop):
    """As `shift`, where each example has weights of its own. False if a result is not finite.

    `theirs` is a table like `ours`. With a `weight`, it is one model's values, with NaN at gaps.
    """
    cdef size_t pitch = ours.shape[1], size = ours.size, width = (len(ours) - ORIGINS) // 2
    if stop > pitch or (start | pitch) % 2:
        raise ValueError("examples come in pairs")
    cdef model m = open_model(theirs, stop * width if weight else size)
    cdef double *a = doubles(ours, size)
    cdef double *b = NULL if weight else doubles(theirs, size)
    cdef double *to = doubles(out, size, PyBUF_WRITABLE)
    cdef bint is_finite
    with nogil:
        is_finite = pool_examples(a, b, m, weight, to, pitch, width, start, stop)
    return is_finite
