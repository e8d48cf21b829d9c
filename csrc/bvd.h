/* bvd: Domingos' unified bias-variance decomposition.
 *
 * Build with GCC or Clang: cc -std=c11 -O3 -ffp-contract=off, on every .c file in this
 * folder. The library starts no threads and has no mutable globals. To use several cores,
 * give each a share of the examples.
 *
 * There are two ways in. bvd_decompose() and the tallies count plain zero-one loss exactly,
 * at the speed of memory. bvd_measure() serves every loss, and gives each example's terms.
 */
#ifndef BVD_H
#define BVD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    BVD_OK,
    /* A label is NaN, fractional, a float beyond 2^51, absent from its lookup or not one of the
     * classes. Or it is too large: beyond int64 beside negative labels, or for bvd_measure()
     * beyond int32. */
    BVD_UNREADABLE_LABEL,
    /* A value is not finite, is not the probability it should be, or makes a term overflow. */
    BVD_BAD_VALUE,
    BVD_OUT_OF_MEMORY,
    BVD_INVALID_ARGUMENT,
} bvd_status;

/* ---- Input ------------------------------------------------------------- */

typedef enum {
    BVD_UINT8,
    BVD_INT8,
    BVD_UINT16,
    BVD_INT16,
    BVD_UINT32,
    BVD_INT32,
    BVD_UINT64,
    BVD_INT64,
    BVD_FLOAT16,
    BVD_FLOAT32,
    BVD_FLOAT64,
} bvd_type;

/* Renames labels as they are read: v becomes table[v - first]. A value outside
 * the table, or a negative entry, is unreadable. */
typedef struct {
    const int32_t *table; /* NULL leaves the labels as they are */
    int32_t first;
    uint32_t length;
} bvd_lookup;

/* One cell per example, or a row of them. No alignment is needed. */
typedef struct {
    const void *data;
    bvd_type type;
    ptrdiff_t stride; /* bytes from one example to the next; may be 0 or negative */
    bool byte_swapped;
    bvd_lookup lookup;
    ptrdiff_t class_stride; /* bytes from one class or output to the next, if there are any */
} bvd_column;

typedef enum {
    BVD_LABELS,
    BVD_VALUES,
    BVD_PROBABILITIES,
    BVD_LOGITS,
    /* Predictions that are already tallied, for the losses over labels: one "model", with the
     * weight of each class's votes. They go unchecked, and need `omit`, which drops a row of zeros.
     */
    BVD_VOTES,
} bvd_form;

/* The predictions, or a truth with its observations in the place of models: a column per model,
 * or one matrix in any order. Each must lie in one allocation, since the gaps between its rows
 * may be read. */
typedef struct {
    size_t n_models;
    const bvd_column *columns; /* n_models of them, or NULL to use the matrix */
    bvd_column matrix;         /* its first model */
    ptrdiff_t model_stride;    /* bytes from one model of the matrix to the next */
    bvd_form form;
    size_t width; /* classes or outputs in each prediction; 0 for a single cell */
} bvd_source;

/* What to do when several classes share the most votes. */
typedef enum {
    BVD_TIES_AVERAGE, /* average every term over them */
    BVD_TIES_LOWEST,  /* take the lowest label, as bvd.c does */
} bvd_ties;

/* ---- Instruction sets -------------------------------------------------- */

typedef enum {
    BVD_ISA_BASELINE, /* SSE2, NEON or portable C */
    BVD_ISA_AVX2,
    BVD_ISA_AVX512,
} bvd_isa;

bool bvd_isa_supported(bvd_isa isa);
bvd_isa bvd_isa_best(void);

/* ---- Zero-one loss, counted exactly ------------------------------------ */

typedef struct {
    size_t n_examples;
    bvd_column truth;
    bvd_source predictions; /* labels */
    size_t n_classes; /* unless 0, labels must be below it and not negative; the check takes time */
} bvd_input;

/* Means over the examples. loss = bias + net_variance, and
 * net_variance = variance_on_unbiased - variance_on_biased. */
typedef struct {
    double loss;
    double bias;
    double variance;
    double net_variance;             /* bvd.c's var */
    double variance_on_unbiased;     /* bvd.c's varp */
    double variance_on_biased;       /* bvd.c's varc: weighted by the factor c */
    double plain_variance_on_biased; /* bvd.c's varn: not weighted */
    uint64_t n_examples;
    uint64_t n_ties;
} bvd_summary;

/* Running totals and scratch memory, for one thread at a time. The totals are integers, so
 * neither the split between tallies nor the instruction set can change a result. */
typedef struct bvd_tally bvd_tally;

/* Copies *input, but not what it points to, which must outlive the tally.
 * Needs at least one model and a supported instruction set. */
bvd_status bvd_tally_new(const bvd_input *input, bvd_ties ties, bvd_isa isa, bvd_tally **tally);
void bvd_tally_free(bvd_tally *tally);

/* Counts the examples in [start, stop). After a failure, free the tally. */
bvd_status bvd_tally_add(bvd_tally *tally, size_t start, size_t stop);

/* Both tallies need the same number of models and the same tie rule. */
bvd_status bvd_tally_merge(bvd_tally *tally, const bvd_tally *other);

/* The terms are NaN if no example was counted. */
bvd_summary bvd_tally_summary(const bvd_tally *tally);

/* All of the above in one call, on this thread. */
bvd_status bvd_decompose(const bvd_input *input, bvd_ties ties, bvd_summary *summary);

/* ---- Every loss -------------------------------------------------------- */

typedef enum {
    /* Over labels. Probabilities and logits vote for their first maximum. */
    BVD_ZERO_ONE,
    BVD_COSTS,
    BVD_KOHAVI_WOLPERT, /* zero-one loss, in Kohavi and Wolpert's terms */
    /* On values, averaged over the outputs. */
    BVD_SQUARED,
    BVD_ABSOLUTE,
    /* On probabilities or logits. */
    BVD_LOG,
    BVD_BRIER,
} bvd_loss;

typedef struct {
    bvd_loss loss;
    size_t n_examples;
    bvd_source truth; /* values, labels, or one row of probabilities per example */
    bvd_source predictions;
    bvd_ties ties;

    /* Labels run from 0 to n_classes - 1. With labels on both sides and no costs, 0 allows any. */
    size_t n_classes;
    const double *costs; /* [true * n_classes + predicted]; each row is least on the diagonal */
    size_t positive;     /* the class, 0 or 1, of a single probability or logit */
    double threshold;    /* from which such a cell votes for that class */
    double tolerance;    /* how far from 1 predicted probabilities may sum */
    bool unbiased; /* applies Weka's correction to Kohavi and Wolpert's bias, for unweighted models
                    */

    /* Skips each prediction or observation that has a NaN or is the gap label, and drops the
     * examples that have no prediction or no observation left. */
    bool omit;
    bool has_gap_label;
    int32_t gap_label; /* after any lookup */

    /* Finite and not negative, or NULL for equal weights. A model of weight 0 goes unchecked. */
    const double *sample_weight;
    const double *model_weight;
} bvd_problem;

/* Weighted sums over the examples that are kept; divide by total_weight for the means.
 * loss = noise_effect + bias + net_variance. */
typedef struct {
    double loss, noise, bias, variance, noise_effect, net_variance;
    double variance_on_unbiased, variance_on_biased; /* only for BVD_ZERO_ONE and BVD_COSTS */
    double total_weight;
    uint64_t n_examples, n_ties;
    size_t bad_start, bad_stop; /* after BVD_BAD_VALUE, the examples to look at */
} bvd_sums;

/* Arrays with an entry for each example of the problem. A dropped example gets NaN or 0. */
typedef struct {
    double *loss, *noise, *bias, *variance, *noise_effect, *net_variance;
    /* noise_effect / noise and net_variance / variance, NaN where the divisor is 0. Under
     * zero-one loss, c2 on a biased example is minus the multiclass factor: the share of the
     * votes against the main prediction that went to the optimal one. */
    double *c1, *c2;

    /* Needed for BVD_ZERO_ONE and BVD_COSTS. Of tied labels, these show the lowest. */
    int32_t *main_label, *optimal_label;
    double *variance_on_unbiased, *margin;
    uint8_t *order_correct, *tied;

    /* Needed for the losses that are not over labels: a row of predictions.width, or one value. */
    double *main_values, *optimal_values;
} bvd_examples;

/* Sums the terms of the examples in [start, stop), and writes them at the same indices of
 * *examples unless that is NULL. Instruction sets and layouts change the results
 * only by rounding. */
bvd_status bvd_measure(const bvd_problem *problem, bvd_isa isa, size_t start, size_t stop,
                       bvd_sums *sums, const bvd_examples *examples);

#ifdef __cplusplus
}
#endif
#endif
