/* Counts the true class in each row, then rivals only until the votes that are left
 * cannot catch the leader. Most examples need no rival, and most others need one. */

enum { MAX_RIVALS = 3 };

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
        const size_t count = count_votes(r, counted[k], 0, width);
        enter_class(votes, key, count);
        uncounted -= count;
        if (is_settled(votes, uncounted)) return true;
    }
    return false;
}

/* Records one row that is longer than a vector. True if it needed a histogram. */
INLINE bool contest_row(workspace *work, const tile *t, size_t index, row r, ptrdiff_t ahead,
                        size_t width) {
    const uint64_t true_code = read_code(t->truth + index * width, width);
    const uint64_t true_key = true_code ^ r.sign_bit;
    const vec truth = splat(true_code, width);
    poll votes = open_poll(true_key, count_votes(r, truth, ahead, width));
    /* A call of its own lets the compiler fold the commonest case to a few additions. */
    if (is_settled(&votes, r.n_models - votes.true_votes)) {
        record(work, t, index, true_key, votes);
        return false;
    }
    const bool slow = !settle_with_rivals(r, truth, &votes, width);
    if (slow) votes = poll_all_classes(work, r, true_key, width);
    record(work, t, index, true_key, votes);
    return slow;
}

INLINE size_t contest_rows(workspace *work, const tile *t, size_t width) {
    const tile source = *t; /* a copy that the stores cannot alias */
    const size_t row_bytes = source.n_models * width;
    /* Whole rows ahead, so that the gaps in a slice are not fetched. */
    const ptrdiff_t ahead = row_bytes > ROW_PREFETCH_BYTES
                                ? ROW_PREFETCH_BYTES
                                : (ptrdiff_t)(ROW_PREFETCH_BYTES / row_bytes) * source.pitch;
    if (!ahead) __builtin_unreachable();
    row r = {NULL, source.n_models, sign_bit(source.type)};
    size_t n_slow = 0;
    for (size_t i = 0; i < source.n_examples; i++) {
        r.labels = source.data + (ptrdiff_t)i * source.pitch;
        n_slow += contest_row(work, &source, i, r, ahead, width);
    }
    return n_slow;
}
