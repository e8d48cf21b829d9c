/* Counts a tile by strips. That is the fastest way for few models, and for a moderate number whose
 * votes scatter. */

enum { STRIP_PREFETCH_BYTES = 512 };

/* Copies one example of either layout, putting its labels `step` bytes apart. */
INLINE void gather_example(const tile *t, size_t index, char *restrict to, size_t step,
                           size_t width) {
    const tile source = *t; /* a copy that the stores cannot alias */
    for (size_t j = 0; j < source.n_models; j++) {
        const char *from = source.rows ? tile_run(&source, index) + j * width
                                       : tile_run(&source, j) + index * width;
        memcpy(to + j * step, from, width);
    }
}

/* How many examples can be loaded as whole strips. A transpose reads whole pieces, so
 * it may run past the end of a row. */
INLINE size_t whole_strip_examples(const tile *t, size_t width) {
    size_t n = t->n_examples;
    if (t->rows && t->spare_bytes < PIECE_BYTES) {
        n -= min_size(n, (PIECE_BYTES - 1) / (size_t)t->pitch + 1);
    }
    return n - n % (VECTOR_BYTES / width);
}

INLINE void count_whole_strips(workspace *work, const tile *t, size_t n_models, bool rows,
                               ptrdiff_t pitch, bool find_lowest, size_t width) {
    const size_t lanes = VECTOR_BYTES / width, stop = whole_strip_examples(t, width);
    const vec order = signed_order(t->type, width);
    const char *const truths = t->truth, *const data = t->data;
    const char *models[STRIP_LENGTH];
    for (size_t j = 0; !rows && j < n_models; j++) models[j] = tile_run(t, j);

    /* Rows are prefetched whole, or only their starts if they lie far apart. */
    const size_t line_step = (size_t)pitch > 4 * CACHE_LINE ? (size_t)pitch : CACHE_LINE;
    lane_totals sums = {0};
    /* Rows come from the two halves of the tile in turn, which makes two streams. */
    const size_t half = rows ? (stop / lanes + 1) / 2 * lanes : 0;
    for (size_t turn = 0; turn < stop / lanes; turn++) {
        const size_t i = rows ? turn / 2 * lanes + turn % 2 * half : turn * lanes;
        vec strip[STRIP_LENGTH];
        if (rows) {
            for (size_t at = 0; n_models > MAX_UNROLLED_MODELS && at < lanes * (size_t)pitch;
                 at += line_step) {
                prefetch(data, (i + 2 * lanes) * (size_t)pitch + at);
            }
            for (size_t j = 0; j < n_models; j += PIECE_BYTES / width) {
                transpose_pieces(data + (ptrdiff_t)i * pitch + j * width, pitch, strip + j, width);
            }
        } else {
            for (size_t j = 0; j < n_models; j++) {
                prefetch(models[j], i * width + STRIP_PREFETCH_BYTES);
                strip[j] = load(models[j] + i * width);
            }
        }
        const vec truth = load(truths + i * width);
        const lane_polls polls = poll_strip(strip, n_models, truth, find_lowest, order, width);
        record_lanes(work, &sums, truth, polls, ~(vec){0}, find_lowest, n_models, width);
    }
    fold_lanes(work, &sums, stop, n_models, width);
}

INLINE void count_last_strips(workspace *work, const tile *t, size_t width) {
    const size_t lanes = VECTOR_BYTES / width;
    lane_totals sums = {0};
    const size_t start = whole_strip_examples(t, width);
    for (size_t i = start; i < t->n_examples; i += lanes) {
        const size_t count = min_size(lanes, t->n_examples - i);
        vec strip[STRIP_LENGTH], truth = {0};
        memset(strip, 0, t->n_models * sizeof(vec));
        memcpy(&truth, t->truth + i * width, count * width);
        for (size_t lane = 0; lane < count; lane++) {
            gather_example(t, i + lane, (char *)strip + lane * width, sizeof(vec), width);
        }
        const lane_polls polls = poll_strip(strip, t->n_models, truth, needs_lowest(work),
                                            signed_order(t->type, width), width);
        record_lanes(work, &sums, truth, polls, first_bytes(count * width), needs_lowest(work),
                     t->n_models, width);
    }
    fold_lanes(work, &sums, t->n_examples - start, t->n_models, width);
}

INLINE void count_strips_of_layout(workspace *work, const tile *t, size_t n_models, ptrdiff_t pitch,
                                   size_t width) {
    if (needs_lowest(work)) {
        count_whole_strips(work, t, n_models, t->rows, pitch, true, width);
    } else if (t->rows) {
        count_whole_strips(work, t, n_models, true, pitch, false, width);
    } else {
        count_whole_strips(work, t, n_models, false, pitch, false, width);
    }
}

INLINE void count_strips_of_width(workspace *work, const tile *t, size_t width) {
    /* A constant count and pitch keep a short strip in registers. */
    _Static_assert(MAX_UNROLLED_MODELS == 5, "a case for each");
    const bool has_gaps = t->rows && t->pitch != (ptrdiff_t)(t->n_models * width);
    switch (has_gaps ? 0 : t->n_models) {
    case 2: count_strips_of_layout(work, t, 2, 2 * (ptrdiff_t)width, width); break;
    case 3: count_strips_of_layout(work, t, 3, 3 * (ptrdiff_t)width, width); break;
    case 4: count_strips_of_layout(work, t, 4, 4 * (ptrdiff_t)width, width); break;
    case 5: count_strips_of_layout(work, t, 5, 5 * (ptrdiff_t)width, width); break;
    default: count_strips_of_layout(work, t, t->n_models, t->pitch, width);
    }
    if (whole_strip_examples(t, width) < t->n_examples) count_last_strips(work, t, width);
}

/* For at most BYTE_COUNTER_MAX models. */
OUT_OF_LINE void count_by_strips(workspace *work, const tile *t) {
    WITH_WIDTH(type_width(t->type), count_strips_of_width, work, t);
}
