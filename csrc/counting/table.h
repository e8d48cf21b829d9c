/* The kernels of plain zero-one loss, as COUNTING_TABLE. */

/* Each file builds on those above it. */
// clang-format off
#include "narrow.h"
#include "look_up.h"
#include "record.h"
#include "strip.h"
#include "strips.h"
#include "long_strip.h"
#include "row.h"
#include "histogram.h"
#include "hash_table.h"
#include "all_classes.h"
#include "contest_rows.h"
#include "contest_lanes.h"
// clang-format on

OUT_OF_LINE size_t count_rows_by_contest(workspace *work, const tile *t) {
    return WITH_WIDTH(type_width(t->type), contest_rows, work, t);
}

KERNEL size_t count_by_contest(workspace *work, const tile *t) {
    const size_t width = type_width(t->type);
    /* Strips are faster up to here, and the other kernels need more than a vector per row. */
    if (t->n_models <= 8 + VECTOR_BYTES / width) {
        count_by_strips(work, t);
        return 0;
    }
    return t->rows ? count_rows_by_contest(work, t) : WITH_WIDTH(width, contest_lanes, work, t);
}

KERNEL void count_in_full(workspace *work, const tile *t) {
    const size_t width = type_width(t->type);
    if (t->n_models <= (VECTOR_BYTES / width < 4 ? MAX_PAIRED_MODELS : BYTE_COUNTER_MAX)) {
        count_by_strips(work, t);
    } else {
        WITH_WIDTH(width, histogram_tile, work, t);
    }
}

const counting_table COUNTING_TABLE = {run_narrowing, look_up_labels, count_by_contest,
                                       count_in_full};
