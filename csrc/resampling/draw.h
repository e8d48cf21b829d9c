/* Draws with replacement. Each resample's are counted in a row, and the rows are transposed. */

/* SplitMix64, by Steele, Lea and Flood. */
INLINE uint64_t next_random(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

/* Takes the bits for a fraction. Times n, its whole part is a draw, and the rest is a fraction
 * again. After four draws of 12 bits, 16 are still unused. */
INLINE size_t take_draw(uint64_t *fraction, uint64_t n) {
#ifdef __SIZEOF_INT128__
    const uint64_t whole = (uint64_t)((__uint128_t)*fraction * n >> 64);
#else
    const uint64_t whole = ((*fraction >> 32) * n + ((*fraction & UINT32_MAX) * n >> 32)) >> 32;
#endif
    *fraction *= n;
    return (size_t)whole;
}

OUT_OF_LINE void scatter(uint64_t state, int64_t n_draws, uint8_t *counts, size_t n_units) {
    enum { DRAWS_PER_WORD = 4 };
    for (; n_draws >= DRAWS_PER_WORD; n_draws -= DRAWS_PER_WORD) {
        uint64_t fraction = next_random(&state);
        UNROLL for (size_t k = 0; k < DRAWS_PER_WORD; k++)
            counts[take_draw(&fraction, n_units)]++;
    }
    uint64_t fraction = next_random(&state);
    for (; n_draws > 0; n_draws--) counts[take_draw(&fraction, n_units)]++;
}

KERNEL bvd_status draw(const uint64_t *seeds, const int64_t *n_draws, size_t n_resamples,
                       bvd_times times) {
    /* An odd number of lines, so that the rows spread over the cache. */
    const size_t n = times.n_units, pitch = round_up(n, CACHE_LINE) | CACHE_LINE;
    uint8_t *rows = malloc(VECTOR_BYTES * pitch);
    if (!rows) return BVD_OUT_OF_MEMORY;
    for (size_t first = 0; first < times.pitch; first += VECTOR_BYTES) {
        for (size_t r = first; r < first + VECTOR_BYTES; r++) {
            uint8_t *counts = memset(rows + (r - first) * pitch, 0, pitch);
            if (r < n_resamples) scatter(seeds[r], n_draws[r], counts, n);
        }
        for (size_t unit = 0; unit < n; unit += PIECE_BYTES) {
            vec columns[PIECE_BYTES];
            transpose_pieces((const char *)rows + unit, (ptrdiff_t)pitch, columns, 1);
            for (size_t k = 0; k < min_size(PIECE_BYTES, n - unit); k++) {
                memcpy(times.counts + (unit + k) * times.pitch + first, &columns[k], sizeof(vec));
            }
        }
    }
    free(rows);
    return BVD_OK;
}
