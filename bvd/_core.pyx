# cython: language_level=3, auto_pickle=False
"""The binding to csrc/: buffers in, calls without the GIL out, no arithmetic."""

from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS, PyBUF_STRIDES, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
)
from cpython.mem cimport PyMem_Calloc, PyMem_Free

from bvd._problem import BadValue, UnreadableLabel

cdef dict TYPES = {
    ("b", 1): BVD_UINT8,
    ("u", 1): BVD_UINT8, ("u", 2): BVD_UINT16, ("u", 4): BVD_UINT32, ("u", 8): BVD_UINT64,
    ("i", 1): BVD_INT8, ("i", 2): BVD_INT16, ("i", 4): BVD_INT32, ("i", 8): BVD_INT64,
    ("f", 2): BVD_FLOAT16, ("f", 4): BVD_FLOAT32, ("f", 8): BVD_FLOAT64,
}
cdef dict FORMS = {
    "labels": BVD_LABELS, "values": BVD_VALUES,
    "probabilities": BVD_PROBABILITIES, "logits": BVD_LOGITS, "votes": BVD_VOTES,
}
cdef dict LOSSES = {
    "zero_one": BVD_ZERO_ONE, "costs": BVD_COSTS, "kohavi_wolpert": BVD_KOHAVI_WOLPERT,
    "squared": BVD_SQUARED, "absolute": BVD_ABSOLUTE, "log": BVD_LOG, "brier": BVD_BRIER,
}
cdef dict TIES = {"average": BVD_TIES_AVERAGE, "lowest": BVD_TIES_LOWEST}
cdef dict ISAS = {"baseline": BVD_ISA_BASELINE, "avx2": BVD_ISA_AVX2, "avx512": BVD_ISA_AVX512}

INSTRUCTION_SETS = tuple([name for name, isa in ISAS.items() if bvd_isa_supported(isa)])
MAX_RESAMPLES, DRAW_BLOCK, TIMES_MULTIPLE = BVD_MAX_RESAMPLES, BVD_DRAW_BLOCK, BVD_TIMES_MULTIPLE
SUMS_WORDS = sizeof(bvd_sums) // sizeof(double)
GROUP_SUMS = (
    "loss", "bias", "variance", "net_variance", "variance_on_unbiased", "variance_on_biased",
    "n_examples", "n_ties", "noise", "noise_effect", "total_weight", "n_dropped",
)

cdef enum:
    MAX_OTHER_BUFFERS = 20  # Weights, costs and the per-example arrays.


cdef int check(bvd_status status) except -1:
    if status == BVD_UNREADABLE_LABEL:
        raise UnreadableLabel
    if status == BVD_OUT_OF_MEMORY:
        raise MemoryError
    if status != BVD_OK:
        raise ValueError("the core was called with an invalid argument")
    return 0


cdef bvd_times as_times(const uint8_t[:, ::1] times) except *:
    return bvd_times(<uint8_t *> &times[0, 0], times.shape[0], times.shape[1])


cdef void *as_structs(double[:, ::1] rows, size_t size) except NULL:
    if rows.shape[1] * sizeof(double) != size:
        raise ValueError("each row must have the size of the core's struct")
    return &rows[0, 0]


cdef class Input:
    """Holds the buffers of one problem open, for any number of threads."""

    cdef bvd_problem c
    cdef bvd_examples examples
    cdef bint has_examples
    cdef bvd_isa isa
    cdef bvd_column *columns
    cdef Py_buffer *buffers
    cdef size_t n_buffers
    cdef list lookups

    def __cinit__(self, problem, str instruction_set, dict examples=None):
        truth, predictions = problem.truth, problem.predictions
        cdef size_t n_truths = len(truth.parts), n_parts = n_truths + len(predictions.parts)
        self.lookups = []
        self.buffers = <Py_buffer *> PyMem_Calloc(n_parts + MAX_OTHER_BUFFERS, sizeof(Py_buffer))
        self.columns = <bvd_column *> PyMem_Calloc(n_parts, sizeof(bvd_column))
        if not self.buffers or not self.columns:
            raise MemoryError

        cdef bvd_problem *c = &self.c
        self.isa, c.loss, c.ties = ISAS[instruction_set], LOSSES[problem.loss], TIES[problem.ties]
        c.n_examples = len(truth.parts[0].values)
        self.open_source(truth, &c.truth, self.columns)
        self.open_source(predictions, &c.predictions, self.columns + n_truths)
        c.n_classes, c.positive, c.unbiased = problem.n_classes, problem.positive, problem.unbiased
        c.threshold, c.tolerance = problem.threshold, problem.tolerance
        c.omit, c.has_gap_label, c.gap_label = problem.omit, problem.gap is not None, problem.gap or 0
        c.costs = self.doubles(problem.costs, c.n_classes * c.n_classes, 0)
        c.sample_weight = self.doubles(problem.sample_weight, c.n_examples, 0)
        c.model_weight = self.doubles(problem.model_weight, c.predictions.n_models, 0)
        if examples is not None:
            self.open_examples(examples)

    def __dealloc__(self):
        for j in range(self.n_buffers):
            PyBuffer_Release(&self.buffers[j])
        PyMem_Free(self.buffers)
        PyMem_Free(self.columns)

    def measure(self, size_t start, size_t stop):
        """The fields of ``bvd_sums``."""
        cdef bvd_sums sums
        cdef bvd_status status
        cdef const bvd_examples *examples = &self.examples if self.has_examples else NULL
        with nogil:
            status = bvd_measure(&self.c, self.isa, start, stop, &sums, examples)
        if status == BVD_BAD_VALUE:
            raise BadValue(sums.bad_start, sums.bad_stop)
        check(status)
        return sums

    def resample(
        self, size_t start, size_t stop, const uint8_t[:, ::1] models not None,
        const uint8_t[:, ::1] examples not None, const Py_ssize_t[::1] units,
        double[:, ::1] out not None,
    ):
        """Fills a row of `out` for each resample."""
        cdef bvd_resamples resamples = bvd_resamples(
            out.shape[0], as_times(models), as_times(examples), NULL
        )
        cdef bvd_sums *sums = <bvd_sums *> as_structs(out, sizeof(bvd_sums))
        cdef bvd_status status
        if units is not None:
            if <size_t> units.shape[0] != self.c.n_examples:
                raise ValueError("every example needs a unit")
            resamples.units = <const ptrdiff_t *> &units[start]
        with nogil:
            status = bvd_resample(&self.c, self.isa, start, stop, &resamples, sums)
        if status == BVD_BAD_VALUE:
            raise BadValue(start, stop)
        check(status)

    cdef Py_buffer *open(self, array, int flags) except NULL:
        cdef Py_buffer *view = &self.buffers[self.n_buffers]
        PyObject_GetBuffer(array, view, flags)
        self.n_buffers += 1
        return view

    cdef void *flat(self, array, size_t n_bytes, int flags) except NULL:
        cdef Py_buffer *view = self.open(array, PyBUF_C_CONTIGUOUS | flags)
        if <size_t> view.len != n_bytes or <size_t> view.buf % view.itemsize:
            raise ValueError("an array has the wrong size, or is not aligned")
        return view.buf

    cdef double *doubles(self, array, size_t count, int flags) except? NULL:
        return NULL if array is None else <double *> self.flat(array, count * sizeof(double), flags)

    cdef open_source(self, source, bvd_source *c, bvd_column *columns):
        cdef list parts = source.parts
        c.form, c.width = FORMS[source.form], source.width
        cdef int ndim = 1 + (c.width > 0)
        cdef Py_buffer *view
        if len(parts) == 1:
            is_matrix = parts[0].values.ndim > ndim
            view = self.open_column(parts[0], &c.matrix, ndim + is_matrix, c.width)
            c.n_models = view.shape[1] if is_matrix else 1
            c.model_stride = view.strides[1] if is_matrix else 0
        else:
            for j in range(len(parts)):
                self.open_column(parts[j], &columns[j], ndim, c.width)
            c.n_models, c.columns = len(parts), columns

    cdef Py_buffer *open_column(self, codes, bvd_column *column, int ndim, size_t width) except NULL:
        cdef const int32_t[::1] table
        values, lookup, first = codes
        cdef Py_buffer *view = self.open(values, PyBUF_STRIDES)
        if view.ndim != ndim or <size_t> view.shape[0] != self.c.n_examples:
            raise ValueError("every array needs one row per example")
        if width and <size_t> view.shape[ndim - 1] != width:
            raise ValueError("an array's last axis differs from its source's width")
        dtype = values.dtype
        column.data = view.buf
        column.stride = view.strides[0]
        column.class_stride = view.strides[ndim - 1]
        column.type = TYPES[dtype.kind, view.itemsize]
        column.byte_swapped = not dtype.isnative
        if lookup is not None:
            table = lookup
            self.lookups.append(lookup)
            column.lookup = bvd_lookup(&table[0], first, table.shape[0])
        return view

    cdef open_examples(self, dict arrays):
        cdef bvd_examples *out = &self.examples
        cdef size_t n = self.c.n_examples, n_values = n * max(self.c.predictions.width, <size_t> 1)
        cdef int write = PyBUF_WRITABLE
        out.loss = self.doubles(arrays["loss"], n, write)
        out.noise = self.doubles(arrays["noise"], n, write)
        out.bias = self.doubles(arrays["bias"], n, write)
        out.variance = self.doubles(arrays["variance"], n, write)
        out.noise_effect = self.doubles(arrays["noise_effect"], n, write)
        out.net_variance = self.doubles(arrays["net_variance"], n, write)
        out.c1 = self.doubles(arrays["c1"], n, write)
        out.c2 = self.doubles(arrays["c2"], n, write)
        main, optimal = arrays.get("main_prediction"), arrays.get("optimal_prediction")
        if self.c.loss in (BVD_ZERO_ONE, BVD_COSTS):
            out.main_label = <int32_t *> self.flat(main, n * sizeof(int32_t), write)
            out.optimal_label = <int32_t *> self.flat(optimal, n * sizeof(int32_t), write)
            out.variance_on_unbiased = self.doubles(arrays["variance_on_unbiased"], n, write)
            out.margin = self.doubles(arrays["margin"], n, write)
            out.order_correct = <uint8_t *> self.flat(arrays["order_correct"], n, write)
            out.tied = <uint8_t *> self.flat(arrays["tied"], n, write)
        elif self.c.loss != BVD_KOHAVI_WOLPERT:
            out.main_values = self.doubles(main, n_values, write)
            out.optimal_values = self.doubles(optimal, n_values, write)
        self.has_examples = True


cdef class Tally:
    """Exact totals of plain zero-one loss, for one thread at a time."""

    cdef bvd_tally *c
    cdef Input input

    def __cinit__(self, Input input not None):
        cdef bvd_input labels
        self.input = input
        labels.n_examples, labels.truth = input.c.n_examples, input.c.truth.matrix
        labels.predictions, labels.n_classes = input.c.predictions, input.c.n_classes
        check(bvd_tally_new(&labels, input.c.ties, input.isa, &self.c))

    def __dealloc__(self):
        bvd_tally_free(self.c)

    def add(self, size_t start, size_t stop):
        cdef bvd_status status
        with nogil:
            status = bvd_tally_add(self.c, start, stop)
        check(status)

    def merge(self, Tally other not None):
        check(bvd_tally_merge(self.c, other.c))

    def summary(self):
        """The fields of ``bvd_summary``."""
        return bvd_tally_summary(self.c)


def draw(
    const uint64_t[::1] seeds not None, const int64_t[::1] n_draws not None, str instruction_set,
    uint8_t[:, ::1] out not None,
):
    """Fills `out`, of units x resamples, with the times drawn."""
    cdef bvd_times times = as_times(out)
    cdef bvd_isa isa = ISAS[instruction_set]
    cdef size_t n_resamples = min(seeds.shape[0], n_draws.shape[0])
    cdef const uint64_t *first_seed = &seeds[0]
    cdef const int64_t *first_count = &n_draws[0]
    cdef bvd_status status
    with nogil:
        status = bvd_draw(first_seed, first_count, n_resamples, isa, times)
    check(status)


cdef double *column(const double[::1] values, size_t length) except? NULL:
    if values is None:
        return NULL
    if <size_t> values.shape[0] != length:
        raise ValueError("every array needs one value per example")
    return <double *> &values[0]


def sum_groups(dict arrays not None, codes, size_t start, size_t stop, double[:, ::1] out not None):
    """Adds the examples to their codes' rows of `out`. `arrays` is keyed as `Measures.examples`."""
    cdef size_t n = len(codes)
    cdef bvd_examples terms
    cdef const uint8_t[::1] tied = arrays["tied"]
    cdef const double *weights = column(arrays["sample_weight"], n)
    terms.loss, terms.bias = column(arrays["loss"], n), column(arrays["bias"], n)
    terms.variance = column(arrays["variance"], n)
    terms.net_variance = column(arrays["net_variance"], n)
    terms.noise, terms.noise_effect = column(arrays["noise"], n), column(arrays["noise_effect"], n)
    terms.variance_on_unbiased = column(arrays["variance_on_unbiased"], n)
    terms.tied = NULL if tied is None else <uint8_t *> &tied[n - 1] - (n - 1)
    if stop > n or codes.ndim != 1:
        raise ValueError("the arrays do not suit each other")

    cdef bvd_group_sums *sums = <bvd_group_sums *> as_structs(out, sizeof(bvd_group_sums))
    cdef bvd_column run
    cdef bvd_status status
    cdef Py_buffer view
    run.type = TYPES[codes.dtype.kind, codes.itemsize]
    run.byte_swapped, run.lookup.table = not codes.dtype.isnative, NULL
    PyObject_GetBuffer(codes, &view, PyBUF_STRIDES)
    run.data, run.stride = view.buf, view.strides[0]
    with nogil:
        status = bvd_sum_groups(&terms, weights, run, start, stop, out.shape[0], sums)
    PyBuffer_Release(&view)
    check(status)
