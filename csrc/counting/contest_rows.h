/* Counts the true class in each row, then rivals only until the votes that are left
 * cannot catch the leader. Most examples need no rival, and most others need one. */

enum {
    MAX_RIVALS = 3,
    ROWS_AHEAD = 4,
    ROW_PREFETCH_BYTES = 1024, /* by then the processor has noticed the row */
    /* A batch's open examples are settled while the processor fetches the next batch. With
     * a longer one, the fetching would stop and wait. */
    BATCH_BYTES = 8 << 10,
    MAX_BATCH_ROWS = 256,
};

/* Finds a class that two neighbouring models chose and that is not yet counted: a
 * cheap way to meet the popular ones first. Resumes at byte *at, and moves it. */
INLINE bool find_rival(row r, const vec *counted, size_t n_counted, size_t *at, uint64_t *key,
                       size_t width) {
    const size_t last = (r.n_models - 1) * width - VECTOR_BYTES;
    for (;; *at = min_size(*at + VECTOR_BYTES, last)) {
        const vec labels = load(r.labels + *at);
        vec repeated = equal(labels, load(r.labels + *at + width), width);
        for (size_t k = 0; k < n_counted; k++) repeated &= ~equal(labels, counted[k], width);
        const uint64_t bits = byte_bits(repeated);
        if (bits) {
            *key = read_code(r.labels + *at + lowest_bit(bits), width) ^ r.sign_bit;
            return true;
        }
        if (*at == last) return false;
    }
}

INLINE bool settle_with_rivals(row r, vec truth, poll *votes, size_t width) {
    vec counted[1 + MAX_RIVALS] = {truth};
    size_t uncounted = r.n_models - votes->true_votes, at = 0;
    UNROLL for (size_t k = 1; k <= MAX_RIVALS; k++) {
        uint64_t key;
        if (!find_rival(r, counted, k, &at, &key, width)) break;
        counted[k] = splat(key ^ r.sign_bit, width);
        const size_t count = count_key(r, key, width);
        enter_close_rival(votes, key, count);
        uncounted -= count;
        if (is_settled(votes, uncounted)) return true;
    }
    return false;
}

/* Records one row that is longer than a vector. True if it needed a histogram. */
INLINE bool contest_row(workspace *work, const tile *t, size_t index, row r, size_t true_votes,
                        size_t width) {
    const uint64_t true_key = read_true_key(t, index, width);
    const vec truth = splat(true_key ^ r.sign_bit, width);
    poll votes = open_poll(true_key, true_votes);
    const bool slow = !is_settled(&votes, r.n_models - true_votes) &&
                      !settle_with_rivals(r, truth, &votes, width);
    if (slow) votes = poll_all_classes(work, r, true_key, width);
    record(work, true_key, votes);
    return slow;
}

typedef struct {
    size_t index;
    size_t true_votes;
} open_example;

/* Takes examples [start, stop) from each of `n_streams` parts of the tile, `spacing` apart.
 * Which of them have a majority is a coin toss, so the first pass has no branch on it. */
INLINE size_t contest_batch(workspace *work, const tile *t, size_t start, size_t stop,
                            size_t n_streams, size_t spacing, size_t width) {
    open_example open[MAX_BATCH_ROWS];
    size_t n_open = 0;
    wins majorities = {(stop - start) * n_streams, 0};
    /* The processor does not foresee the jump over a gap. */
    const size_t row_bytes = t->n_models * width;
    const bool jumps = (size_t)t->pitch >= row_bytes + 2 * CACHE_LINE;
    const size_t n_prefetched =
        jumps ? min_size(row_bytes + CACHE_LINE - 1, ROW_PREFETCH_BYTES) : 0;
    for (size_t i = start; i < stop; i++) {
        const char *rows[STREAMS];
        vec truths[STREAMS];
        size_t votes[STREAMS];
        UNROLL for (size_t k = 0; k < n_streams; k++) {
            rows[k] = t->data + (ptrdiff_t)(i + k * spacing) * t->pitch;
            for (size_t at = 0; at < n_prefetched; at += CACHE_LINE) {
                prefetch(rows[k], ROWS_AHEAD * (size_t)t->pitch + at);
            }
            truths[k] = splat(read_code(t->truth + (i + k * spacing) * width, width), width);
        }
        count_votes(rows, truths, n_streams, t->n_models, votes, width);
        UNROLL for (size_t k = 0; k < n_streams; k++) {
            open[n_open] = (open_example){i + k * spacing, votes[k]};
            n_open += votes[k] <= t->n_models / 2;
            majorities.votes += votes[k];
        }
    }

    size_t n_slow = 0;
    for (const open_example *e = open; e < open + n_open; e++) {
        const row r = {t->data + (ptrdiff_t)e->index * t->pitch, t->n_models, sign_bit(t->type)};
        n_slow += contest_row(work, t, e->index, r, e->true_votes, width);
        majorities.examples--;
        majorities.votes -= e->true_votes;
    }
    record_majorities(work, majorities);
    return n_slow;
}

INLINE size_t contest_rows(workspace *work, const tile *t, size_t width) {
    const tile source = *t; /* a copy that the stores cannot alias */
    const size_t spacing = t->n_examples / STREAMS;
    const size_t batch_rows = min_size(BATCH_BYTES / (t->n_models * width), MAX_BATCH_ROWS);
    const size_t step = max_size(batch_rows / STREAMS, 1);
    size_t n_slow = 0;
    for (size_t i = 0; i < spacing; i += step) {
        n_slow +=
            contest_batch(work, &source, i, min_size(i + step, spacing), STREAMS, spacing, width);
    }
    return n_slow + contest_batch(work, &source, spacing * STREAMS, t->n_examples, 1, 0, width);
}
