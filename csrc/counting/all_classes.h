/* Counts every class in one row, in time linear in the models. The method follows the
 * span of the row's labels, so memory never follows their size. */

enum { MAX_PASSES = 64 };

/* Several classes at a time, as they share the sum across the vector. */
INLINE poll poll_each_class(row r, key_range keys, uint64_t true_key, size_t width) {
    const size_t n_classes = (size_t)(keys.high - keys.low) + 1;
    size_t counts[MAX_PASSES + STREAMS];
    for (size_t c = 0; c < n_classes; c += STREAMS) {
        const char *rows[STREAMS];
        vec labels[STREAMS];
        UNROLL for (size_t k = 0; k < STREAMS; k++) {
            rows[k] = r.labels;
            labels[k] = splat((keys.low + c + k) ^ r.sign_bit, width);
        }
        count_votes(rows, labels, STREAMS, r.n_models, counts + c, width);
    }

    poll votes = {.true_votes = true_key - keys.low < n_classes ? counts[true_key - keys.low] : 0};
    for (size_t c = 0; c < n_classes; c++) votes.top_votes = max_size(votes.top_votes, counts[c]);
    uint64_t modes = 0;
    for (size_t c = n_classes; c-- > 0;) {
        modes = 2 * modes + (counts[c] == votes.top_votes);
        votes.n_modes += modes & 1;
    }
    votes.lowest = keys.low + lowest_bit(modes);
    return votes;
}

INLINE poll poll_all_classes_of_width(workspace *work, row r, uint64_t true_key, size_t width) {
    poll votes;
    /* At most twice, as the second window is made to fit. */
    while (!poll_window(work, r, true_key, &votes, width)) {
        const key_range keys = find_range(r, width);
        const uint64_t span = keys.high - keys.low;
        /* Both in about half cycles. */
        const size_t pass_cost = 3 * r.n_models * width / (2 * VECTOR_BYTES) + 12;
        const size_t histogram_cost = 2 * r.n_models + 64;
        if (span < MAX_PASSES && (span + STREAMS) * pass_cost < histogram_cost) {
            work->window.length = 0;
            return poll_each_class(r, keys, true_key, width);
        }
        if (span >= MAX_HISTOGRAM_SPAN || r.n_models > UINT32_MAX ||
            !open_window(work, r, keys, width)) {
            work->window.length = 0;
            return poll_by_hashing(work, r, true_key, width);
        }
    }
    return votes;
}

OUT_OF_LINE poll poll_all_classes(workspace *work, row r, uint64_t true_key, size_t width) {
    return WITH_WIDTH(width, poll_all_classes_of_width, work, r, true_key);
}

INLINE void histogram_example(workspace *work, const tile *t, size_t index, const char *labels,
                              size_t width) {
    const row r = {labels, t->n_models, sign_bit(t->type)};
    const uint64_t true_key = read_true_key(t, index, width);
    record(work, true_key, poll_all_classes(work, r, true_key, width));
}

/* The transpose reads whole pieces of whole vectors of models: staging pads for it. */
INLINE void histogram_lanes(workspace *work, const tile *t, size_t width) {
    const size_t group = PIECE_BYTES / width, lanes = VECTOR_BYTES / width;
    const size_t row_vectors = round_up(t->n_models, lanes) / lanes;
    vec *rows = reserve(&work->rows, group * row_vectors, sizeof(vec));
    if (!rows) {
        work->out_of_memory = true;
        return;
    }
    for (size_t i = 0; i < t->n_examples; i += group) {
        while (width == 1 && i % lanes == 0 && count_long_strip(work, t, i)) {
            if ((i += lanes) >= t->n_examples) return;
        }
        for (size_t v = 0; v < row_vectors; v++) {
            vec parts[PIECE_BYTES];
            transpose_pieces(tile_run(t, v * lanes) + i * width, t->pitch, parts, width);
            UNROLL for (size_t k = 0; k < group; k++)
                rows[k * row_vectors + v] = parts[k];
        }
        for (size_t k = 0; k < group && i + k < t->n_examples; k++) {
            histogram_example(work, t, i + k, (const char *)(rows + k * row_vectors), width);
        }
    }
}

INLINE void histogram_tile(workspace *work, const tile *t, size_t width) {
    /* The last tile's window need not suit this one's labels. */
    work->window.length = 0;
    if (!t->rows) {
        histogram_lanes(work, t, width);
        return;
    }
    for (size_t i = 0; i < t->n_examples; i++) histogram_example(work, t, i, tile_run(t, i), width);
}
