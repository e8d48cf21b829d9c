#include "totals.h"

static void add_wins(wins *sum, wins won) {
    sum->examples += won.examples;
    sum->votes += won.votes;
}

static size_t n_shared(const totals *sums) { return sums->shared.size / sizeof(wins); }

bool bvd_totals_share(totals *sums, size_t n_winners, wins won) {
    if (!won.examples) return true;
    wins *shared = reserve(&sums->shared, n_winners + 1, sizeof(wins));
    if (shared) add_wins(&shared[n_winners], won);
    return shared != NULL;
}

bool bvd_totals_merge(totals *sums, const totals *other) {
    sums->n_examples += other->n_examples;
    sums->true_votes += other->true_votes;
    sums->top_votes += other->top_votes;
    sums->n_ties += other->n_ties;
    add_wins(&sums->outright, other->outright);
    const wins *shared = other->shared.data;
    for (size_t k = n_shared(other); k-- > 0;) {
        if (!bvd_totals_share(sums, k, shared[k])) return false;
    }
    return true;
}

static uint64_t greatest_common_divisor(uint64_t a, uint64_t b) {
    return b ? greatest_common_divisor(b, a % b) : a;
}

/* A multiple of as many tie sizes as fit. Scaled by it, the sums are whole numbers
 * that a double holds exactly, so each term is rounded once, by its division. */
static double common_denominator(const totals *sums, double n_cells) {
    const wins *shared = sums->shared.data;
    uint64_t scale = 1;
    for (size_t k = 0; k < n_shared(sums); k++) {
        if (!shared[k].examples) continue;
        uint64_t factor = k / greatest_common_divisor(scale, k);
        if ((double)scale * (double)factor * n_cells <= 0x1p53) scale *= factor;
    }
    return (double)scale;
}

bvd_summary bvd_totals_summary(const totals *sums, size_t n_models) {
    const double m = (double)n_models;
    const double scale = common_denominator(sums, m * (double)sums->n_examples);
    const double cells = scale * m * (double)sums->n_examples;
    const double true_votes = scale * (double)sums->true_votes;
    const double dissent = cells - scale * (double)sums->top_votes;

    double unbiased_cells = scale * m * (double)sums->outright.examples;
    double unbiased_true_votes = scale * (double)sums->outright.votes;
    const wins *shared = sums->shared.data;
    for (size_t k = 0; k < n_shared(sums); k++) {
        if (!shared[k].examples) continue;
        unbiased_cells += scale / (double)k * m * (double)shared[k].examples;
        unbiased_true_votes += scale / (double)k * (double)shared[k].votes;
    }
    const double unbiased_dissent = unbiased_cells - unbiased_true_votes;

    return (bvd_summary){
        .loss = (cells - true_votes) / cells,
        .bias = (cells - unbiased_cells) / cells,
        .variance = dissent / cells,
        .net_variance = (unbiased_cells - true_votes) / cells,
        .variance_on_unbiased = unbiased_dissent / cells,
        /* c * V is the true class's share of all the votes. */
        .variance_on_biased = (true_votes - unbiased_true_votes) / cells,
        .plain_variance_on_biased = (dissent - unbiased_dissent) / cells,
        .n_examples = sums->n_examples,
        .n_ties = sums->n_ties,
    };
}
