/* Compares every model with every other, an example in each lane. The work is
 * quadratic in the models but has no branch and ignores the number of classes, so it
 * is the fastest way for few models, and for a moderate number whose votes scatter. */

enum {
    PAIR_BLOCK = 4, /* models compared with each vector that is loaded */
    MAX_UNROLLED_MODELS = 8,
    /* A strip has a vector per model, and room for whole pieces and blocks. */
    STRIP_LENGTH = BYTE_COUNTER_MAX + 1,
};

INLINE lane_polls poll_strip(const vec *strip, size_t n_models, vec truth, bool find_lowest,
                             vec order, size_t width) {
    /* earlier[j] counts the models before j that agree with it. It reaches the top
     * count, less one, exactly once for each most voted class. */
    vec earlier[STRIP_LENGTH];
    for (size_t block = 0; block < n_models; block += PAIR_BLOCK) {
        vec labels[PAIR_BLOCK], counts[PAIR_BLOCK];
        UNROLL for (size_t j = 0; j < PAIR_BLOCK; j++) {
            labels[j] = strip[min_size(block + j, n_models - 1)];
            counts[j] = (vec){0};
            UNROLL for (size_t k = 0; k < j; k++) counts[j] -= equal(labels[j], labels[k], width);
        }
        for (size_t k = 0; k < block; k++) {
            UNROLL for (size_t j = 0; j < PAIR_BLOCK; j++) {
                counts[j] -= equal(labels[j], strip[k], width);
            }
        }
        UNROLL for (size_t j = 0; j < PAIR_BLOCK; j++) earlier[block + j] = counts[j];
    }

    lane_polls polls = {0};
    vec most = {0};
    for (size_t j = 0; j < n_models; j++) {
        polls.true_votes -= equal(strip[j], truth, width);
        most = max_bytes(most, earlier[j]);
    }
    polls.top_votes = most + 1;
    for (size_t j = 0; j < n_models; j++) polls.n_modes -= equal(earlier[j], most, 1);
    if (find_lowest) {
        vec lowest = splat(UINT64_MAX >> (65 - 8 * width), width);
        for (size_t j = 0; j < n_models; j++) {
            const vec label = strip[j] ^ order;
            const vec lower = equal(earlier[j], most, 1) & less_signed(label, lowest, width);
            lowest = choose(lower, label, lowest);
        }
        polls.lowest = lowest ^ order;
    }
    return polls;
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

INLINE void pair_whole_strips(workspace *work, const tile *t, size_t n_models, bool rows,
                              bool find_lowest, size_t width) {
    const size_t lanes = VECTOR_BYTES / width, stop = whole_strip_examples(t, width);
    const vec order = signed_order(t->type, width);
    const char *const truths = t->truth, *const data = t->data;
    const ptrdiff_t pitch = __builtin_constant_p(n_models) ? (ptrdiff_t)(n_models * width) : t->pitch;
    const char *models[STRIP_LENGTH];
    for (size_t j = 0; !rows && j < n_models; j++) models[j] = tile_run(t, j);

    lane_totals sums = {0};
    /* Rows come from the two halves of the tile in turn, which makes two streams. */
    const size_t half = rows ? (stop / lanes + 1) / 2 * lanes : 0;
    for (size_t turn = 0; turn < stop / lanes; turn++) {
        const size_t i = rows ? turn / 2 * lanes + turn % 2 * half : turn * lanes;
        vec strip[STRIP_LENGTH];
        if (rows) {
            for (size_t j = 0; j < n_models; j += PIECE_BYTES / width) {
                transpose_pieces(data + (ptrdiff_t)i * pitch + j * width, pitch, strip + j, width);
            }
        } else {
            for (size_t j = 0; j < n_models; j++) strip[j] = load(models[j] + i * width);
        }
        const vec truth = load(truths + i * width);
        const lane_polls polls = poll_strip(strip, n_models, truth, find_lowest, order, width);
        record_lanes(work, &sums, t, i, truth, polls, ~(vec){0}, find_lowest, n_models, width);
    }
    fold_lanes(work, &sums, stop, n_models, width);
}

INLINE void pair_last_examples(workspace *work, const tile *t, size_t width) {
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
        record_lanes(work, &sums, t, i, truth, polls, first_bytes(count * width), needs_lowest(work), t->n_models, width);
    }
    fold_lanes(work, &sums, t->n_examples - start, t->n_models, width);
}

INLINE void pair_layout(workspace *work, const tile *t, size_t n_models, size_t width) {
    if (needs_lowest(work)) {
        pair_whole_strips(work, t, n_models, t->rows, true, width);
    } else if (t->rows) {
        pair_whole_strips(work, t, n_models, true, false, width);
    } else {
        pair_whole_strips(work, t, n_models, false, false, width);
    }
}

INLINE void pair_tile(workspace *work, const tile *t, size_t width) {
    /* A constant count keeps a short strip in registers. */
    const bool has_gaps = t->rows && t->pitch != (ptrdiff_t)(t->n_models * width);
    switch (has_gaps ? 0 : t->n_models) {
    case 2: pair_layout(work, t, 2, width); break;
    case 3: pair_layout(work, t, 3, width); break;
    case 4: pair_layout(work, t, 4, width); break;
    case 5: pair_layout(work, t, 5, width); break;
    default: pair_layout(work, t, t->n_models, width);
    }
    pair_last_examples(work, t, width);
}

/* For at most BYTE_COUNTER_MAX models. */
OUT_OF_LINE void count_by_pairs(workspace *work, const tile *t) {
    WITH_WIDTH(type_width(t->type), pair_tile, work, t);
}
