/* Each example's terms, summed by group. */
#ifndef BVD_GROUPS_H
#define BVD_GROUPS_H

#include "bvd.h"

/* In pairs that are added together. The terms are weighted. */
typedef struct {
    double loss, bias;
    double variance, net_variance;
    double variance_on_unbiased, variance_on_biased;
    double n_examples, n_ties;
    double noise, noise_effect;
    double total_weight, n_dropped; /* the weight stays 0 if there are no weights */
} bvd_group_sums;

/* Adds the examples in [start, stop) to sums[code], in order. Their codes are integers below
 * n_groups. Of *terms it reads the six terms, variance_on_unbiased and tied. The last two may
 * both be NULL, and so may noise and noise_effect. A loss of NaN marks a dropped example. */
bvd_status bvd_sum_groups(const bvd_examples *terms, const double *weights, bvd_column codes,
                          size_t start, size_t stop, size_t n_groups, bvd_group_sums *sums);

#endif
