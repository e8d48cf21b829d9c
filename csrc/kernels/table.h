/* All the kernels, for the instruction set that the including file describes with
 * VECTOR_BYTES, KERNEL_TABLE and, unless it is the baseline, TARGET. */
#include "../simd/vector.h"
#include "../tile.h"

/* The processor fetches several streams at once much faster than one, and software
 * prefetching only got in its way. */
enum { STREAMS = 4 };

/* Each file builds on those above it. */
// clang-format off
#include "convert.h"
#include "record.h"
#include "transpose.h"
#include "pairs.h"
#include "row.h"
#include "histogram.h"
#include "contest_rows.h"
#include "contest_lanes.h"
// clang-format on

OUT_OF_LINE size_t count_rows_by_contest(workspace *work, const tile *t) {
    return WITH_WIDTH(type_width(t->type), contest_rows, work, t);
}

KERNEL size_t count_by_contest(workspace *work, const tile *t) {
    const size_t width = type_width(t->type);
    /* Pairs are faster up to here, and the other kernels need more than a vector per row. */
    if (t->n_models <= 8 + VECTOR_BYTES / width) {
        count_by_pairs(work, t);
        return 0;
    }
    return t->rows ? count_rows_by_contest(work, t) : WITH_WIDTH(width, contest_lanes, work, t);
}

KERNEL void count_in_full(workspace *work, const tile *t) {
    const size_t width = type_width(t->type);
    if (t->n_models <= min_size(BYTE_COUNTER_MAX, 8 * VECTOR_BYTES / width)) {
        count_by_pairs(work, t);
    } else {
        WITH_WIDTH(width, histogram_tile, work, t);
    }
}

const kernel_table KERNEL_TABLE = {convert, count_by_contest, count_in_full};
