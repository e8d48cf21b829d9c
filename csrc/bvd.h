/* bvd: Domingos' bias-variance decomposition of zero-one loss.
 *
 * Build with GCC or Clang: cc -std=c11 -O3 -ffp-contract=off, on every .c file
 * in this folder. The library starts no threads and has no mutable globals.
 * To use several cores, give each thread a tally of its own and a share of the
 * examples, then merge the tallies. Tallies hold integers, so neither the split
 * nor the instruction set can change a result.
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
    /* A label is NaN, fractional, a float beyond 2^51 or absent from its lookup;
     * or it is beyond int64, beside negative labels or models of another type. */
    BVD_UNREADABLE_LABEL,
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

/* One label per example. No alignment is needed. */
typedef struct {
    const void *data;
    bvd_type type;
    ptrdiff_t stride; /* bytes from one example to the next; may be 0 or negative */
    bool byte_swapped;
    bvd_lookup lookup;
} bvd_column;

/* The predictions are a column per model, or one matrix in any order. A matrix
 * must lie in one allocation, since the gaps between its rows may be read. */
typedef struct {
    size_t n_examples;
    size_t n_models;
    bvd_column truth;
    const bvd_column *columns; /* n_models of them, or NULL to use the matrix */
    bvd_column matrix;         /* its first model */
    ptrdiff_t model_stride;    /* bytes from one model of the matrix to the next */
} bvd_input;

/* What to do when several classes share the most votes. */
typedef enum {
    BVD_TIES_AVERAGE, /* average every term over them */
    BVD_TIES_LOWEST,  /* take the lowest label, as bvd.c does */
} bvd_ties;

/* ---- Output ------------------------------------------------------------ */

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

/* Arrays for each example's terms, all n_examples long and all required. */
typedef struct {
    double *loss;
    double *bias;
    double *variance;
    double *net_variance;
    /* net_variance / variance, NaN where the variance is 0. It is 1 on an unbiased
     * example. On a biased one it is -c, where the multiclass factor c is the share
     * of the votes against the main prediction that went to the true class. */
    double *c2;
    int64_t *main_prediction; /* the lowest of the most voted; uint64 labels wrap */
    uint8_t *tied;
} bvd_examples;

/* ---- Instruction sets -------------------------------------------------- */

typedef enum {
    BVD_ISA_BASELINE, /* SSE2, NEON or portable C */
    BVD_ISA_AVX2,
    BVD_ISA_AVX512,
} bvd_isa;

bool bvd_isa_supported(bvd_isa isa);
bvd_isa bvd_isa_best(void);

/* ---- Counting ---------------------------------------------------------- */

/* Running totals and scratch memory, for one thread at a time. */
typedef struct bvd_tally bvd_tally;

/* Copies *input, but not what it points to, which must outlive the tally.
 * Needs at least one model and a supported instruction set. */
bvd_status bvd_tally_new(const bvd_input *input, bvd_ties ties, bvd_isa isa, bvd_tally **tally);
void bvd_tally_free(bvd_tally *tally);

/* Counts the examples in [start, stop), and writes their terms at the same indices
 * of *examples unless that is NULL. After a failure, free the tally. */
bvd_status bvd_tally_add(bvd_tally *tally, size_t start, size_t stop, const bvd_examples *examples);

/* Both tallies need the same number of models and the same tie rule. */
bvd_status bvd_tally_merge(bvd_tally *tally, const bvd_tally *other);

/* The terms are NaN if no example was counted. */
bvd_summary bvd_tally_summary(const bvd_tally *tally);

/* All of the above in one call, on this thread. `examples` may be NULL. */
bvd_status bvd_decompose(const bvd_input *input, bvd_ties ties, bvd_summary *summary,
                         const bvd_examples *examples);

#ifdef __cplusplus
}
#endif
#endif
