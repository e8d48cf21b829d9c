/* Picks the way to count a tile of zero-one votes. */

OUT_OF_LINE size_t count_rows_by_contest(workspace *work, const tile *t) {
    return WITH_WIDTH(type_width(t->type), contest_rows, work, t);
}

KERNEL size_t count_by_contest(workspace *work, const tile *t) {
    const size_t width = type_width(t->type);
    /* Strips are faster up to here, and the other kernels need more than a vector per row. */
    if (t->n_models <= 8 + min_size(VECTOR_BYTES, 32) / width) {
        count_by_strips(work, t);
        return 0;
    }
#ifdef FEW_MODELS_TABLE
    if (t->n_models <= BYTE_COUNTER_MAX) return FEW_MODELS_TABLE.count_by_contest(work, t);
#endif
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
