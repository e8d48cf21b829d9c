/* One example's labels, contiguous and at least a vector long. */

typedef struct {
    const char *labels;
    size_t n_models;
    uint64_t sign_bit;
} row;

INLINE uint64_t key_at(row r, size_t model, size_t width) {
    return read_code(r.labels + model * width, width) ^ r.sign_bit;
}

/* Counts labels[k] in each of `n_rows` rows, which are read side by side. */
INLINE void count_votes(const char *const *rows, const vec *labels, size_t n_rows,
                        size_t n_models, size_t *votes, size_t width) {
    /* The last vector overlaps the one before it, rather than read past the row. */
    const size_t last = n_models * width - VECTOR_BYTES;
    const vec not_overlapping = ~first_bytes(-last % VECTOR_BYTES) & 1;
    vec counts[STREAMS] = {0};
    vec_i64 sums[STREAMS] = {0};
    size_t at = 0;
    for (;;) {
        const size_t stop = min_size(last, at + (BYTE_COUNTER_MAX - 1) * VECTOR_BYTES);
        for (; at < stop; at += VECTOR_BYTES) {
            UNROLL for (size_t k = 0; k < n_rows; k++) {
                counts[k] -= equal(load(rows[k] + at), labels[k], width);
            }
        }
        if (__builtin_expect(at >= last, true)) break;
        UNROLL for (size_t k = 0; k < n_rows; k++) {
            sums[k] += sum_bytes(counts[k]);
            counts[k] = (vec){0};
        }
    }
    UNROLL for (size_t k = 0; k < n_rows; k++) {
        counts[k] += equal(load(rows[k] + last), labels[k], width) & not_overlapping;
        votes[k] = sum_lanes(sums[k] + sum_bytes(counts[k])) / width;
    }
}

INLINE size_t count_key(row r, uint64_t key, size_t width) {
    const vec label = splat(key ^ r.sign_bit, width);
    size_t votes;
    count_votes(&r.labels, &label, 1, r.n_models, &votes, width);
    return votes;
}
