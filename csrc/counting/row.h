/* One example's labels, contiguous and at least a vector long. */

/* The processor fetches several streams at once much faster than one. */
enum { STREAMS = 4 };

typedef struct {
    const char *labels;
    size_t n_models;
    uint64_t sign_bit;
} row;

INLINE uint64_t key_at(row r, size_t model, size_t width) {
    return read_code(r.labels + model * width, width) ^ r.sign_bit;
}

/* Counts labels[k] in bytes [start, stop) of each row. They hold at most BYTE_COUNTER_MAX
 * vectors, and end at least one vector into the row. Row k's count is in bits 16k and up. */
INLINE uint64_t count_segment(const char *const *rows, const vec *labels, size_t n_rows,
                              size_t start, size_t stop, size_t width) {
    /* The last vector overlaps the one before it, rather than read past the row. */
    const size_t last = stop - VECTOR_BYTES;
    const vec not_overlapping = ~first_bytes((start - stop) % VECTOR_BYTES) & 1;
    vec counts[STREAMS] = {0};
    for (size_t at = start; at < last; at += VECTOR_BYTES) {
        UNROLL for (size_t k = 0; k < n_rows; k++) {
            counts[k] = count_equal(counts[k], load(rows[k] + at), labels[k], width);
        }
    }
    /* Summing across a vector is slow, so the rows share one sum. */
    _Static_assert(STREAMS <= 4 && VECTOR_BYTES * BYTE_COUNTER_MAX < 1 << 16, "16 bits each");
    vec_u64 packed = {0};
    UNROLL for (size_t k = 0; k < n_rows; k++) {
        counts[k] += equal(load(rows[k] + last), labels[k], width) & not_overlapping;
        packed |= sum_bytes(counts[k]) << 16 * k;
    }
    return sum_lanes(packed) / width;
}

/* Counts labels[k] in each of `n_rows` rows, which are read side by side. */
INLINE void count_votes(const char *const *rows, const vec *labels, size_t n_rows, size_t n_models,
                        size_t *votes, size_t width) {
    const size_t length = n_models * width, segment = BYTE_COUNTER_MAX * VECTOR_BYTES;
    const uint64_t first = count_segment(rows, labels, n_rows, 0, min_size(segment, length), width);
    UNROLL for (size_t k = 0; k < n_rows; k++)
        votes[k] = (uint16_t)(first >> 16 * k);
    for (size_t at = segment; __builtin_expect(at < length, false); at += segment) {
        const uint64_t more =
            count_segment(rows, labels, n_rows, at, min_size(at + segment, length), width);
        UNROLL for (size_t k = 0; k < n_rows; k++)
            votes[k] += (uint16_t)(more >> 16 * k);
    }
}

INLINE size_t count_key(row r, uint64_t key, size_t width) {
    const vec label = splat(key ^ r.sign_bit, width);
    size_t votes;
    count_votes(&r.labels, &label, 1, r.n_models, &votes, width);
    return votes;
}

typedef struct {
    uint64_t low, high;
} key_range;

#define FIND_RANGE(unsigned_integer)                                   \
    do {                                                               \
        unsigned_integer low = (unsigned_integer)UINT64_MAX, high = 0; \
        for (size_t j = 0; j < r.n_models; j++) {                      \
            unsigned_integer key;                                      \
            memcpy(&key, r.labels + j * sizeof key, sizeof key);       \
            key ^= (unsigned_integer)r.sign_bit;                       \
            low = key < low ? key : low;                               \
            high = key > high ? key : high;                            \
        }                                                              \
        return (key_range){low, high};                                 \
    } while (0)

INLINE key_range find_range(row r, size_t width) {
    /* Left to itself, the compiler ends a row of bytes with a long scalar loop. */
    vec extremes[2];
    if (width == 1) {
        const vec sign = splat(r.sign_bit, 1);
        vec low = load(r.labels + r.n_models - VECTOR_BYTES) ^ sign, high = low;
        for (size_t at = 0; at + VECTOR_BYTES < r.n_models; at += VECTOR_BYTES) {
            low = min_bytes(low, load(r.labels + at) ^ sign);
            high = max_bytes(high, load(r.labels + at) ^ sign);
        }
        extremes[0] = low, extremes[1] = high;
        r = (row){(const char *)extremes, sizeof extremes, 0};
    }
    switch (width) {
    case 1: FIND_RANGE(uint8_t);
    case 2: FIND_RANGE(uint16_t);
    case 4: FIND_RANGE(uint32_t);
    default: FIND_RANGE(uint64_t);
    }
}
