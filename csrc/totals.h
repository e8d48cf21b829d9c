/* From vote counts to the terms of the decomposition. */
#ifndef BVD_TOTALS_H
#define BVD_TOTALS_H

#include "buffer.h"
#include "bvd.h"

/* All that the terms need to know about one example. */
typedef struct {
    size_t true_votes;
    size_t top_votes;
    size_t n_modes;  /* the classes that have top_votes */
    uint64_t lowest; /* the lowest of them, as a key (see tile.h) */
} poll;

/* Examples whose main prediction is the true class, and their votes for it. */
typedef struct {
    uint64_t examples;
    uint64_t votes;
} wins;

typedef struct {
    uint64_t n_examples;
    uint64_t true_votes;
    uint64_t top_votes;
    uint64_t n_ties;
    wins outright;
    /* Entry k holds the wins shared by k classes, each worth 1/k. Keeping them apart
     * keeps every total an integer. */
    buffer shared;
} totals;

/* These two return false when memory runs out. */
bool bvd_totals_share(totals *sums, size_t n_winners, wins won);
bool bvd_totals_merge(totals *sums, const totals *other);

bvd_summary bvd_totals_summary(const totals *sums, size_t n_models);

#endif
