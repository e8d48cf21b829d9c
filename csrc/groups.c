#include "groups.h"

#include "run.h"

enum { CHUNK = 128 };

typedef double pair __attribute__((vector_size(2 * sizeof(double)), aligned(8), may_alias));

/* Stores are what limits the speed. */
#define ADD(sums, first, values) \
    (*(pair *)((char *)(sums) + offsetof(bvd_group_sums, first)) += (values))

static inline void add_example(const bvd_examples *terms, const double *weights, size_t i,
                               bvd_group_sums *to) {
    const double loss = terms->loss[i], net_variance = terms->net_variance[i];
    if (loss != loss) {
        to->n_dropped++;
        return;
    }
    const double weight = weights ? weights[i] : 1;
    ADD(to, loss, (weight * (pair){loss, terms->bias[i]}));
    ADD(to, variance, (weight * (pair){terms->variance[i], net_variance}));
    ADD(to, n_examples, ((pair){1, terms->tied ? terms->tied[i] : 0}));
    if (terms->tied) {
        const double on_unbiased = terms->variance_on_unbiased[i];
        ADD(to, variance_on_unbiased, (weight * (pair){on_unbiased, on_unbiased - net_variance}));
    }
    if (terms->noise) ADD(to, noise, (weight * (pair){terms->noise[i], terms->noise_effect[i]}));
    if (weights) to->total_weight += weight;
}

bvd_status bvd_sum_groups(const bvd_examples *terms, const double *weights, bvd_column codes,
                          size_t start, size_t stop, size_t n_groups, bvd_group_sums *sums) {
    const kernel_table *kernels = bvd_kernels(bvd_isa_best());
    const bvd_examples from = *terms; /* a copy that the stores cannot alias */
    for (size_t first = start; first < stop; first += CHUNK) {
        const size_t count = min_size(CHUNK, stop - first);
        _Alignas(CACHE_LINE) uint64_t groups[CHUNK];
        bool fits = bvd_read_run(kernels, codes, first, count, groups, BVD_UINT64);
        for (size_t k = 0; fits && k < count; k++) {
            fits = groups[k] < n_groups;
            if (fits) add_example(&from, weights, first + k, &sums[groups[k]]);
        }
        if (!fits) return BVD_UNREADABLE_LABEL;
    }
    return BVD_OK;
}
