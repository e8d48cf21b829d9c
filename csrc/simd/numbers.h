/* Vectors of floats or of doubles, by their `size` in bytes. Comparing float32 cells as they are
 * takes half the steps. */

/* The vectors of doubles that one such vector widens to. */
enum { MAX_HALVES = sizeof(double) / sizeof(float) };
INLINE size_t count_halves(size_t size) { return size == sizeof(float) ? MAX_HALVES : 1; }

INLINE vec all_numbers(double value, size_t size) {
    return size == sizeof(float) ? (vec)((float)value - (floats){0}) : (vec)all(value);
}

INLINE vec add_numbers(vec a, vec b, size_t size) {
    return size == sizeof(float) ? (vec)((floats)a + (floats)b) : (vec)((real)a + (real)b);
}

INLINE vec min_numbers(vec a, vec b, size_t size) {
    return size == sizeof(float) ? min_floats(a, b) : min_doubles(a, b);
}

INLINE vec max_numbers(vec a, vec b, size_t size) {
    return size == sizeof(float) ? max_floats(a, b) : max_doubles(a, b);
}

/* Both are false for NaN. */
INLINE vec is_below(vec a, vec b, size_t size) {
    return size == sizeof(float) ? (vec)((floats)a < (floats)b) : (vec)IS((real)a < (real)b);
}

INLINE vec is_at_most(vec a, vec b, size_t size) {
    return size == sizeof(float) ? (vec)((floats)a <= (floats)b) : (vec)IS((real)a <= (real)b);
}

INLINE real widen(vec v, size_t half, size_t size) {
    if (size == sizeof(double)) return (real)v;
#if VECTOR_BYTES == 64
    return _mm512_cvtps_pd(half ? _mm512_extractf32x8_ps((__m512)v, 1)
                                : _mm512_castps512_ps256((__m512)v));
#elif VECTOR_BYTES == 32
    return _mm256_cvtps_pd(half ? _mm256_extractf128_ps((__m256)v, 1)
                                : _mm256_castps256_ps128((__m256)v));
#else
    typedef double wide __attribute__((vector_size(2 * VECTOR_BYTES)));
    const wide both = __builtin_convertvector((floats)v, wide);
    return (real){both[2 * half], both[2 * half + 1]};
#endif
}

/* Writes integers that have a lane of this size each as int32. */
INLINE void store_int32(int32_t *to, vec v, size_t size) {
    typedef int32_t narrow __attribute__((vector_size(VECTOR_BYTES / 2)));
    if (size == sizeof(int32_t)) {
        *(vec *)to = v;
    } else {
        *(narrow *)to = __builtin_convertvector((vec_i64)v, narrow);
    }
}
