# cython: language_level=3, auto_pickle=False
"""The binding to csrc/bvd.h: buffers in, calls without the GIL out, no arithmetic."""

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t


cdef extern from "bvd.h" nogil:
    ctypedef enum bvd_status:
        BVD_OK, BVD_UNREADABLE_LABEL, BVD_OUT_OF_MEMORY
    ctypedef enum bvd_type:
        BVD_UINT8, BVD_INT8, BVD_UINT16, BVD_INT16, BVD_UINT32, BVD_INT32
        BVD_UINT64, BVD_INT64, BVD_FLOAT16, BVD_FLOAT32, BVD_FLOAT64
    ctypedef enum bvd_ties:
        BVD_TIES_AVERAGE, BVD_TIES_LOWEST
    ctypedef enum bvd_isa:
        BVD_ISA_BASELINE, BVD_ISA_AVX2, BVD_ISA_AVX512

    ctypedef struct bvd_lookup:
        const int32_t *table
        int32_t first
        uint32_t length
    ctypedef struct bvd_column:
        const void *data
        bvd_type type
        ptrdiff_t stride
        bint byte_swapped
        bvd_lookup lookup
    ctypedef struct bvd_input:
        size_t n_examples, n_models
        bvd_column truth, matrix
        const bvd_column *columns
        ptrdiff_t model_stride
    ctypedef struct bvd_summary:
        double loss, bias, variance, net_variance
        double variance_on_unbiased, variance_on_biased, plain_variance_on_biased
        uint64_t n_examples, n_ties
    ctypedef struct bvd_examples:
        double *loss
        double *bias
        double *variance
        double *net_variance
        double *c2
        int64_t *main_prediction
        uint8_t *tied
    ctypedef struct bvd_tally:
        pass

    bint bvd_isa_supported(bvd_isa)
    bvd_status bvd_tally_new(const bvd_input *, bvd_ties, bvd_isa, bvd_tally **)
    void bvd_tally_free(bvd_tally *)
    bvd_status bvd_tally_add(bvd_tally *, size_t, size_t, const bvd_examples *)
    bvd_status bvd_tally_merge(bvd_tally *, const bvd_tally *)
    bvd_summary bvd_tally_summary(const bvd_tally *)


cdef dict TYPES = {
    ("b", 1): BVD_UINT8,
    ("u", 1): BVD_UINT8, ("u", 2): BVD_UINT16, ("u", 4): BVD_UINT32, ("u", 8): BVD_UINT64,
    ("i", 1): BVD_INT8, ("i", 2): BVD_INT16, ("i", 4): BVD_INT32, ("i", 8): BVD_INT64,
    ("f", 2): BVD_FLOAT16, ("f", 4): BVD_FLOAT32, ("f", 8): BVD_FLOAT64,
}
cdef dict TIES = {"average": BVD_TIES_AVERAGE, "lowest": BVD_TIES_LOWEST}
cdef dict ISAS = {"baseline": BVD_ISA_BASELINE, "avx2": BVD_ISA_AVX2, "avx512": BVD_ISA_AVX512}

INSTRUCTION_SETS = tuple([name for name, isa in ISAS.items() if bvd_isa_supported(isa)])


class UnreadableLabel(Exception):
    """The core met a label that it cannot read as an integer."""


cdef int check(bvd_status status) except -1:
    if status == BVD_UNREADABLE_LABEL:
        raise UnreadableLabel
    if status == BVD_OUT_OF_MEMORY:
        raise MemoryError
    if status != BVD_OK:
        raise ValueError("the core was called with an invalid argument")
    return 0


cdef class Input:
    """Holds the buffers of one problem open, for any number of tallies."""

    cdef bvd_input c
    cdef bvd_column *columns
    cdef Py_buffer *buffers
    cdef size_t n_buffers
    cdef list lookups

    def __cinit__(self, truth, list predictions not None):
        cdef size_t n_parts = len(predictions), j
        cdef Py_buffer *view
        self.lookups = []
        self.buffers = <Py_buffer *> PyMem_Calloc(n_parts + 1, sizeof(Py_buffer))
        self.columns = <bvd_column *> PyMem_Calloc(n_parts, sizeof(bvd_column))
        if not self.buffers or not self.columns:
            raise MemoryError

        self.c.n_examples = len(truth.values)
        self.open_column(truth, &self.c.truth, 1)
        if n_parts == 1 and predictions[0].values.ndim == 2:
            view = self.open_column(predictions[0], &self.c.matrix, 2)
            self.c.n_models = view.shape[1]
            self.c.model_stride = view.strides[1]
        else:
            for j in range(n_parts):
                self.open_column(predictions[j], &self.columns[j], 1)
            self.c.n_models = n_parts
            self.c.columns = self.columns

    def __dealloc__(self):
        for j in range(self.n_buffers):
            PyBuffer_Release(&self.buffers[j])
        PyMem_Free(self.buffers)
        PyMem_Free(self.columns)

    cdef Py_buffer *open_column(self, codes, bvd_column *column, int ndim) except NULL:
        cdef Py_buffer *view = &self.buffers[self.n_buffers]
        cdef const int32_t[::1] table
        values, lookup, first = codes
        PyObject_GetBuffer(values, view, PyBUF_RECORDS_RO)
        self.n_buffers += 1
        if view.ndim != ndim or <size_t> view.shape[0] != self.c.n_examples:
            raise ValueError("every array needs one row per example")
        dtype = values.dtype
        column.data = view.buf
        column.stride = view.strides[0]
        column.type = TYPES[dtype.kind, view.itemsize]
        column.byte_swapped = not dtype.isnative
        if lookup is not None:
            table = lookup
            self.lookups.append(lookup)
            column.lookup = bvd_lookup(&table[0], first, table.shape[0])
        return view


cdef class Examples:
    """The arrays that receive each example's terms."""

    cdef bvd_examples c
    cdef size_t length
    cdef tuple arrays

    def __cinit__(
        self, *, double[::1] loss, double[::1] bias, double[::1] variance,
        double[::1] net_variance, double[::1] c2, int64_t[::1] main_prediction, uint8_t[::1] tied,
    ):
        self.arrays = (loss, bias, variance, net_variance, c2, main_prediction, tied)
        self.length = min([len(array) for array in self.arrays])
        self.c = bvd_examples(
            &loss[0], &bias[0], &variance[0], &net_variance[0], &c2[0],
            &main_prediction[0], &tied[0],
        )


cdef class Tally:
    """Running totals, for one thread at a time."""

    cdef bvd_tally *c
    cdef Input input

    def __cinit__(self, Input input not None, str ties, str instruction_set):
        self.input = input
        check(bvd_tally_new(&input.c, TIES[ties], ISAS[instruction_set], &self.c))

    def __dealloc__(self):
        bvd_tally_free(self.c)

    def add(self, size_t start, size_t stop, Examples examples):
        cdef const bvd_examples *out = NULL
        cdef bvd_status status
        if examples is not None:
            if stop > examples.length:
                raise ValueError("the output arrays are too short")
            out = &examples.c
        with nogil:
            status = bvd_tally_add(self.c, start, stop, out)
        check(status)

    def merge(self, Tally other not None):
        check(bvd_tally_merge(self.c, other.c))

    def summary(self):
        return bvd_tally_summary(self.c)
