# cython: language_level=3, auto_pickle=False, boundscheck=False, wraparound=False
"""Gives each distinct label a number, which NumPy cannot do without a sort."""

from cpython.buffer cimport (
    PyBUF_RECORDS_RO, PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
)
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.dict cimport PyDict_GetItemWithError
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcpy, memset

ctypedef fused code_t:
    uint8_t
    uint16_t
    uint32_t

ctypedef fused offset_t:
    int32_t
    int64_t

cdef enum:
    # The kinds of key beyond the sizes up to SHORT, whose bytes are the key itself.
    SHORT = 16
    LONG = 17
    NULL_CELL = 18
    # In Arrow's views, a text of up to this size lies in the view.
    INLINE = 12
    OBJECT_CACHE_BITS = 13
    CELLS_BETWEEN_SIGNAL_CHECKS = 1 << 16

cdef uint64_t GOLDEN = 0x9E3779B97F4A7C15ULL
cdef const char *MASKS = (
    b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"
    b"\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
)

ctypedef struct Slot:
    uint64_t head, tail  # For a LONG key, its hash and its size.
    const char *text
    uint32_t kind
    uint32_t number  # The code plus 1, or 0 in an empty slot.


cdef inline uint64_t load8(const char *at) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, at, 8)
    return word


cdef inline uint64_t load4(const char *at) noexcept nogil:
    cdef uint32_t word
    memcpy(&word, at, 4)
    return word


cdef inline Slot long_key(const char *text, size_t size) noexcept nogil:
    cdef uint64_t state = load8(text + size - 8)
    cdef size_t at = 0
    while at + 8 < size:
        state = (state ^ (state >> 29)) * GOLDEN + load8(text + at)
        at += 8
    return Slot(state, size, text, LONG, 0)


cdef inline bint long_texts_match(const char *a, const char *b, size_t size) noexcept nogil:
    cdef uint64_t difference = load8(a + size - 8) ^ load8(b + size - 8)
    cdef size_t at = 0
    while at + 8 < size:
        difference |= load8(a + at) ^ load8(b + at)
        at += 8
    return not difference


cdef inline Slot cell_key(const char *cell, size_t size) noexcept nogil:
    """For cells that all have one size, so that its branches cost nothing."""
    if size > SHORT:
        return long_key(cell, size)
    if size >= 8:
        return Slot(load8(cell), load8(cell + size - 8) if size > 8 else 0, cell, size, 0)
    if size >= 4:
        return Slot(load4(cell) << 32 | load4(cell + size - 4), 0, cell, size, 0)
    cdef uint64_t head = 0
    cdef size_t at
    for at in range(size):
        head = head << 8 | <uint8_t> cell[at]
    return Slot(head, 0, cell, size, 0)


cdef inline Slot text_key(const char *text, size_t size, size_t readable) noexcept nogil:
    """Masks off what follows a short text, where branching on its size would be slow."""
    cdef char padded[SHORT]
    cdef const char *source = text
    if size > SHORT:
        return long_key(text, size)
    if readable < SHORT:
        memset(padded, 0, SHORT)
        source = <const char *> memcpy(padded, text, size)
    cdef const char *mask = MASKS + SHORT - size
    return Slot(load8(source) & load8(mask), load8(source + 8) & load8(mask + 8), text, size, 0)


cdef inline Slot *find(Slot *slots, int bits, const Slot *key) noexcept nogil:
    """The slot that has this key, or the empty one where it belongs."""
    cdef uint64_t mixed = key.head + (key.tail ^ (key.tail >> 31)) * GOLDEN
    cdef size_t at = ((mixed ^ (mixed >> 32)) * GOLDEN) >> (64 - bits)
    cdef Slot *slot
    while True:
        slot = &slots[at]
        if not slot.number:
            return slot
        if not (slot.head ^ key.head) | (slot.tail ^ key.tail) | (slot.kind ^ key.kind):
            if key.kind != LONG or long_texts_match(slot.text, key.text, key.tail):
                return slot
        at = (at + 1) & ((<size_t> 1 << bits) - 1)


cdef inline bint is_null(const uint8_t *validity, size_t at) noexcept nogil:
    return validity and not validity[at >> 3] >> (at & 7) & 1


cdef int damaged() except -1 nogil:
    with gil:
        raise ValueError("An Arrow array of text is damaged. Its .validate(full=True) says how.")


cdef class Distinct:
    """Numbers distinct runs of bytes as they come, for one thread, without the GIL.

    Each `add_` method fills `out` with codes, and raises OverflowError if one does not fit.
    `start` is the position of the first cell. The inputs must outlive this object.
    """

    cdef Slot *slots
    cdef int bits
    cdef size_t count
    cdef int64_t *firsts

    def __cinit__(self):
        self.resize(8)

    def __dealloc__(self):
        free(self.slots)
        free(self.firsts)

    def add_cells(self, code_t[::1] out, int64_t start, values):
        """For a 2-D array whose cells are equal if their bytes are."""
        cdef Py_buffer view
        cdef Py_ssize_t row, column, size, width, stride, done = 0
        cdef const char *cell
        cdef Slot key
        PyObject_GetBuffer(values, &view, PyBUF_STRIDES)
        try:
            if view.ndim != 2 or view.shape[0] * view.shape[1] != out.shape[0]:
                raise ValueError("out does not suit values")
            size, width, stride = view.itemsize, view.shape[1], view.strides[1]
            with nogil:
                for row in range(view.shape[0]):
                    cell = <const char *> view.buf + row * view.strides[0]
                    for column in range(width):
                        key = cell_key(cell + column * stride, size)
                        store(self, &key, &out[done], start + done)
                        done += 1
        finally:
            PyBuffer_Release(&view)

    def add_texts(
        self, code_t[::1] out, int64_t start, const uint8_t[::1] validity, size_t skipped,
        const offset_t[::1] offsets, const uint8_t[::1] data,
    ):
        """For the buffers of an Arrow array of text, and its offset."""
        cdef size_t at, first, last, n = out.shape[0], n_bytes = data.shape[0]
        cdef const uint8_t *bits = checked_validity(validity, skipped + n)
        cdef const char *text = <const char *> &data[0] if n_bytes else MASKS
        cdef Slot key
        if <size_t> offsets.shape[0] <= skipped + n:
            damaged()
        with nogil:
            for at in range(n):
                first, last = offsets[skipped + at], offsets[skipped + at + 1]
                if first > last or last > n_bytes:
                    damaged()
                key = text_key(text + first, last - first, n_bytes - first)
                if is_null(bits, skipped + at):
                    key = Slot(0, 0, NULL, NULL_CELL, 0)
                store(self, &key, &out[at], start + at)

    def add_views(
        self, code_t[::1] out, int64_t start, const uint8_t[::1] validity, size_t skipped,
        const uint8_t[::1] views, const uint64_t[:, ::1] buffers,
    ):
        """The same for Arrow's views. `buffers` holds the address and size of each one of text."""
        cdef size_t at, size, buffer, first, n = out.shape[0]
        cdef const uint8_t *bits = checked_validity(validity, skipped + n)
        cdef const char *view
        cdef Slot key
        if <size_t> views.shape[0] < 16 * (skipped + n):
            damaged()
        with nogil:
            for at in range(n):
                view = <const char *> &views[16 * (skipped + at)]
                size = load4(view)
                if is_null(bits, skipped + at):
                    key = Slot(0, 0, NULL, NULL_CELL, 0)
                elif size <= INLINE:  # Arrow pads these with zeros.
                    key = Slot(load8(view + 4), load4(view + 12), view + 4, size, 0)
                else:
                    buffer, first = load4(view + 8), load4(view + 12)
                    if buffer >= <size_t> buffers.shape[0] or first + size > buffers[buffer, 1]:
                        damaged()
                    key = cell_key(<const char *> <size_t> buffers[buffer, 0] + first, size)
                store(self, &key, &out[at], start + at)

    def absorb(self, Distinct other not None, uint32_t[::1] codes):
        """Adds the other's keys, and fills `codes` with what each of its codes has become."""
        cdef Slot key
        cdef int64_t first
        cdef uint32_t *code
        if other is self or <size_t> codes.shape[0] != other.count:
            raise ValueError("codes does not suit other")
        for at in range(<size_t> 1 << other.bits):
            key = other.slots[at]
            if key.number:
                code, first = &codes[key.number - 1], other.firsts[key.number - 1]
                store(self, &key, code, first)
                self.firsts[code[0]] = min(self.firsts[code[0]], first)

    def __len__(self):
        return self.count

    def positions(self):
        """Where each code first came."""
        return [self.firsts[code] for code in range(self.count)]

    def texts(self):
        """Each code's bytes, or None for a null."""
        cdef Slot slot
        cdef list texts = [None] * self.count
        for at in range(<size_t> 1 << self.bits):
            slot = self.slots[at]
            if slot.number and slot.kind != NULL_CELL:
                size = slot.tail if slot.kind == LONG else slot.kind
                texts[slot.number - 1] = PyBytes_FromStringAndSize(slot.text, size)
        return texts

    cdef int64_t insert(self, Slot *slot, Slot key, int64_t position, size_t most) except -1 nogil:
        if self.count > most:
            with gil:
                raise OverflowError
        self.firsts[self.count] = position
        self.count += 1
        key.number = self.count
        slot[0] = key
        # While it is small the table is kept sparse, because a collision is a wrong guess.
        if self.count << (4 if self.bits < 12 else 1) > <size_t> 1 << self.bits:
            self.resize(self.bits + 1)
        return self.count - 1

    cdef int resize(self, int bits) except -1 nogil:
        cdef size_t at, length = <size_t> 1 << bits
        cdef int64_t *firsts = <int64_t *> realloc(self.firsts, (length // 2 + 1) * sizeof(int64_t))
        cdef Slot *slots = <Slot *> calloc(length, sizeof(Slot)) if firsts else NULL
        if firsts:
            self.firsts = firsts
        if not slots:
            with gil:
                raise MemoryError
        for at in range(<size_t> 1 << self.bits if self.slots else 0):
            if self.slots[at].number:
                find(slots, bits, &self.slots[at])[0] = self.slots[at]
        free(self.slots)
        self.slots, self.bits = slots, bits
        return 0


cdef inline int store(Distinct table, const Slot *key, code_t *out, int64_t at) except -1 nogil:
    cdef Slot *slot = find(table.slots, table.bits, key)
    if slot.number:
        out[0] = slot.number - 1
    else:
        out[0] = table.insert(slot, key[0], at, min(<code_t> -1, 0x7FFFFFFEu))
    return 0


cdef const uint8_t *checked_validity(const uint8_t[::1] validity, size_t n_bits) except? NULL:
    if validity is None:
        return NULL
    if 8 * <size_t> validity.shape[0] < n_bits:
        damaged()
    return &validity[0]


def renumber(code_t[::1] codes, const uint32_t[::1] table):
    """In place. Every code must be in the table."""
    cdef code_t *cells = &codes[0]
    cdef const uint32_t *numbers = &table[0]
    cdef Py_ssize_t at, n = codes.shape[0]
    with nogil:
        for at in range(n):
            cells[at] = numbers[cells[at]]


def factorize(values, code_t[:, ::1] out, dict codes not None, add):
    """Fill `out` with ``codes[label]`` for each label of the 2-D `values`, as Python objects.

    A label that `codes` lacks gets ``add(label, row, column)``. Returns False, part way, if
    a code is too large for the type of `out`.
    """
    cdef Py_buffer view
    cdef Py_ssize_t row, column, done = 0
    cdef size_t code
    cdef PyObject *address
    cdef Slot *seen
    # From an object's address to its code. Equal objects often differ in address, so a
    # collision simply overwrites.
    cdef int bits = min(OBJECT_CACHE_BITS, values.size.bit_length() + 1)
    cdef Slot *cache = NULL
    if values.shape != (out.shape[0], out.shape[1]):
        raise ValueError("out does not suit values")
    if not values.dtype.hasobject or values.dtype.kind == "T":
        for row in range(out.shape[0]):
            for column in range(out.shape[1]):
                out[row, column] = code = look_up(values.item(row, column), codes, add, row, column)
                if out[row, column] != code:
                    return False
                PyErr_CheckSignals()
        return True

    PyObject_GetBuffer(values, &view, PyBUF_RECORDS_RO)
    try:
        cache = <Slot *> calloc(<size_t> 1 << bits, sizeof(Slot))
        if not cache:
            raise MemoryError
        for row in range(view.shape[0]):
            for column in range(view.shape[1]):
                memcpy(
                    &address,
                    <const char *> view.buf + row * view.strides[0] + column * view.strides[1],
                    sizeof(address),
                )
                seen = &cache[(<size_t> address * GOLDEN) >> (64 - bits)]
                if seen.head != <size_t> address or not address:
                    code = look_up(<object> address if address else None, codes, add, row, column)
                    if <code_t> code != code:
                        return False
                    seen.head, seen.number = <size_t> address, code
                out[row, column] = seen.number
                done += 1
                if not done & (CELLS_BETWEEN_SIGNAL_CHECKS - 1):
                    PyErr_CheckSignals()
        return True
    finally:
        free(cache)
        PyBuffer_Release(&view)


cdef inline Py_ssize_t look_up(label, dict codes, add, Py_ssize_t row, Py_ssize_t column) except -1:
    cdef PyObject *code
    try:
        code = PyDict_GetItemWithError(codes, label)
    except TypeError:  # `add` says what is wrong with it.
        code = NULL
    return <object> code if code else add(label, row, column)
