/* The boundary between the code that is compiled once and the code that is compiled for each
 * instruction set. */
#ifndef BVD_KERNELS_H
#define BVD_KERNELS_H

#include "resample.h"
#include "tile.h"

/* The kernels of plain zero-one loss. */
typedef struct {
    /* To labels of one or two bytes. False if a cell is not a whole number within the bounds. */
    bool (*narrow)(const narrowing *job, size_t width);
    /* Replaces at least MAX_LANES bytes of indices by their entries, ignoring lookup->first. May
     * fail for an entry of 255, and does for a negative one or one above `high`. */
    bool (*look_up)(const bvd_lookup *lookup, char *labels, size_t count, uint32_t high,
                    size_t width);

    /* Fast when the true class and one rival hold most votes. Returns the number of examples for
     * which that was not so. If those are too_many_open() in a lanes tile, it records nothing. */
    size_t (*count_by_contest)(workspace *work, const tile *t);
    /* Has no slow case. Needs rows, or a staged tile (see staging.h). */
    void (*count_in_full)(workspace *work, const tile *t);
} counting_table;

extern const counting_table bvd_counting_baseline, bvd_counting_avx2;

typedef struct {
    size_t vector_bytes;
    /* Converts contiguous cells to an integer type or to doubles. False if one does not fit. */
    bool (*convert)(const void *from, bvd_type from_type, void *to, bvd_type to_type, size_t count);
    /* Turns rows, `pitch` bytes apart, into adjacent columns of whole vectors. Each row is read,
     * and columns are written, up to a multiple of PIECE_BYTES. Prefetches `ahead` bytes on. */
    void (*transpose)(const char *from, ptrdiff_t pitch, size_t n_rows, size_t n_columns,
                      size_t ahead, char *to, size_t width);

    const counting_table *counting;

    /* bvd_measure(), once its arguments are checked. */
    bvd_status (*measure)(const bvd_problem *problem, size_t start, size_t stop, bvd_sums *sums,
                          const bvd_examples *examples);

    /* bvd_draw() and bvd_resample(), likewise. The second serves only some problems. */
    bvd_status (*draw)(const uint64_t *seeds, const int64_t *n_draws, size_t n_resamples,
                       bvd_times times);
    bvd_status (*resample)(const bvd_problem *problem, size_t start, size_t stop,
                           const bvd_resamples *resamples, bvd_sums *sums);
} kernel_table;

extern const kernel_table bvd_kernels_baseline, bvd_kernels_avx2, bvd_kernels_avx512;

/* NULL if this build or this processor lacks the instruction set. */
const kernel_table *bvd_kernels(bvd_isa isa);

#endif
