/* Squared and absolute loss with very many outputs. Slots for every output of a vector of examples
 * could take many times the input's own memory. The loss is a mean over the outputs, so each
 * example becomes a problem of its own, with its outputs in the place of examples. */
#ifndef BVD_WIDE_H
#define BVD_WIDE_H

#include "kernels.h"

bool bvd_is_wide(const bvd_problem *problem);

/* bvd_measure(), once its arguments are checked. */
bvd_status bvd_measure_wide(const bvd_problem *problem, const kernel_table *kernels, size_t start,
                            size_t stop, bvd_sums *sums, const bvd_examples *examples);

#endif
