# The declarations of csrc/bvd.h, resample.h and groups.h.

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t


cdef extern from "bvd.h" nogil:
    ctypedef enum bvd_status:
        BVD_OK, BVD_UNREADABLE_LABEL, BVD_BAD_VALUE, BVD_OUT_OF_MEMORY
    ctypedef enum bvd_type:
        BVD_UINT8, BVD_INT8, BVD_UINT16, BVD_INT16, BVD_UINT32, BVD_INT32
        BVD_UINT64, BVD_INT64, BVD_FLOAT16, BVD_FLOAT32, BVD_FLOAT64
    ctypedef enum bvd_form:
        BVD_LABELS, BVD_VALUES, BVD_PROBABILITIES, BVD_LOGITS, BVD_VOTES
    ctypedef enum bvd_ties:
        BVD_TIES_AVERAGE, BVD_TIES_LOWEST
    ctypedef enum bvd_loss:
        BVD_ZERO_ONE, BVD_COSTS, BVD_KOHAVI_WOLPERT, BVD_SQUARED, BVD_ABSOLUTE, BVD_LOG, BVD_BRIER
    ctypedef enum bvd_isa:
        BVD_ISA_BASELINE, BVD_ISA_AVX2, BVD_ISA_AVX512

    ctypedef struct bvd_lookup:
        const int32_t *table
        int32_t first
        uint32_t length
    ctypedef struct bvd_column:
        const void *data
        bvd_type type
        ptrdiff_t stride, class_stride
        bint byte_swapped
        bvd_lookup lookup
    ctypedef struct bvd_source:
        size_t n_models, width
        const bvd_column *columns
        bvd_column matrix
        ptrdiff_t model_stride
        bvd_form form

    bint bvd_isa_supported(bvd_isa)

    ctypedef struct bvd_input:
        size_t n_examples, n_classes
        bvd_column truth
        bvd_source predictions
    ctypedef struct bvd_summary:
        double loss, bias, variance, net_variance
        double variance_on_unbiased, variance_on_biased, plain_variance_on_biased
        uint64_t n_examples, n_ties
    ctypedef struct bvd_tally:
        pass

    bvd_status bvd_tally_new(const bvd_input *, bvd_ties, bvd_isa, bvd_tally **)
    void bvd_tally_free(bvd_tally *)
    bvd_status bvd_tally_add(bvd_tally *, size_t, size_t)
    bvd_status bvd_tally_merge(bvd_tally *, const bvd_tally *)
    bvd_summary bvd_tally_summary(const bvd_tally *)

    ctypedef struct bvd_problem:
        bvd_loss loss
        size_t n_examples, n_classes, positive
        bvd_source truth, predictions
        bvd_ties ties
        const double *costs
        double threshold, tolerance
        bint unbiased, omit, has_gap_label
        int32_t gap_label
        const double *sample_weight
        const double *model_weight
    ctypedef struct bvd_sums:
        double loss, noise, bias, variance, noise_effect, net_variance
        double variance_on_unbiased, variance_on_biased, total_weight
        uint64_t n_examples, n_ties
        size_t bad_start, bad_stop
    ctypedef struct bvd_examples:
        double *loss
        double *noise
        double *bias
        double *variance
        double *noise_effect
        double *net_variance
        double *c1
        double *c2
        int32_t *main_label
        int32_t *optimal_label
        double *variance_on_unbiased
        double *margin
        uint8_t *order_correct
        uint8_t *tied
        double *main_values
        double *optimal_values

    bvd_status bvd_measure(
        const bvd_problem *, bvd_isa, size_t, size_t, bvd_sums *, const bvd_examples *
    )


cdef extern from "resample.h" nogil:
    enum:
        BVD_MAX_RESAMPLES, BVD_DRAW_BLOCK, BVD_TIMES_MULTIPLE

    ctypedef struct bvd_times:
        uint8_t *counts
        size_t n_units, pitch
    ctypedef struct bvd_resamples:
        size_t n_resamples
        bvd_times models, examples
        const ptrdiff_t *units

    bvd_status bvd_draw(const uint64_t *, const int64_t *, size_t, bvd_isa, bvd_times)
    bvd_status bvd_resample(
        const bvd_problem *, bvd_isa, size_t, size_t, const bvd_resamples *, bvd_sums *
    )


cdef extern from "groups.h" nogil:
    ctypedef struct bvd_group_sums:
        pass

    bvd_status bvd_sum_groups(
        const bvd_examples *, const double *, bvd_column, size_t, size_t, size_t, bvd_group_sums *
    )
