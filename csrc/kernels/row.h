/* One example's labels, contiguous and at least a vector long. */

typedef struct {
    const char *labels;
    size_t n_models;
    uint64_t sign_bit;
} row;

INLINE uint64_t key_at(row r, size_t model, size_t width) {
    return read_code(r.labels + model * width, width) ^ r.sign_bit;
}

/* With `ahead` other than 0, also prefetches the bytes that far past the row's own. */
INLINE size_t count_votes(row r, vec label, ptrdiff_t ahead, size_t width) {
    /* The last vector overlaps the one before it, rather than read past the row. */
    const size_t last = r.n_models * width - VECTOR_BYTES;
    const size_t batch = (BYTE_COUNTER_MAX - 1) * VECTOR_BYTES;
    vec counts = equal(load(r.labels + last), label, width) & ~first_bytes(-last % VECTOR_BYTES);
    vec_i64 sums = {0};
    size_t at = 0;
    if (ahead) prefetch(r.labels + last, ahead);
    do {
        for (const size_t stop = min_size(last, at + batch); at < stop; at += VECTOR_BYTES) {
            if (ahead) prefetch(r.labels + at, ahead);
            counts -= equal(load(r.labels + at), label, width);
        }
        sums += sum_bytes(counts);
        counts = (vec){0};
    } while (at < last);
    return sum_lanes(sums) / width;
}

INLINE size_t count_key(row r, uint64_t key, size_t width) {
    return count_votes(r, splat(key ^ r.sign_bit, width), 0, width);
}
