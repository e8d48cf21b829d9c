/* The bootstrap: draws with replacement, and the sums of many resamples from one read. */
#ifndef BVD_RESAMPLE_H
#define BVD_RESAMPLE_H

#include "bvd.h"

enum {
    /* In one call: the usual 200, in whole vectors. */
    BVD_MAX_RESAMPLES = 208,
    /* Draws land on this many units at a time, which stay in the first-level cache. */
    BVD_DRAW_BLOCK = 4096,
    BVD_TIMES_MULTIPLE = 64,
    BVD_MAX_TIMES_PITCH = 256,
};

/* How often each unit (a model, an example or a group) is in each resample. */
typedef struct {
    uint8_t *counts; /* [unit * pitch + resample] */
    size_t n_units;
    size_t pitch; /* a multiple of BVD_TIMES_MULTIPLE, up to BVD_MAX_TIMES_PITCH */
} bvd_times;

/* Fills `times`, for at most BVD_DRAW_BLOCK units. Resample r makes n_draws[r] uniform draws,
 * which depend on seeds[r] alone. */
bvd_status bvd_draw(const uint64_t *seeds, const int64_t *n_draws, size_t n_resamples, bvd_isa isa,
                    bvd_times times);

typedef struct {
    size_t n_resamples;
    bvd_times models; /* each resample holds as many models as have any weight */
    bvd_times examples;
    const ptrdiff_t *units; /* of each example from `start` on; NULL for 0, 1, 2... */
} bvd_resamples;

/* For each resample, bvd_measure() with the weights multiplied by the times drawn, but without
 * the counts. The problem must be one that bvd_measure() accepts, with weights of at most 1.
 * Zero-one, squared and Brier loss are partly summed in single precision. */
bvd_status bvd_resample(const bvd_problem *problem, bvd_isa isa, size_t start, size_t stop,
                        const bvd_resamples *resamples, bvd_sums *sums);

static inline const uint8_t *times_of_example(const bvd_resamples *resamples, size_t i) {
    const size_t unit = resamples->units ? (size_t)resamples->units[i] : i;
    return resamples->examples.counts + unit * resamples->examples.pitch;
}

#endif
