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

INLINE real load_widened(const char *from, size_t size) {
    return size == sizeof(float) ? load_floats(from) : (real)load(from);
}

INLINE double load_number(const char *from, size_t size) {
    union {
        float narrow;
        double wide;
    } number;
    memcpy(&number, from, size);
    return size == sizeof(float) ? number.narrow : number.wide;
}

/* Of the 64-bit lanes of a, and then of b. */
INLINE vec low_halves(vec a, vec b) {
#if VECTOR_BYTES == 64
    const vec_i32 even = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    return (vec)_mm512_permutex2var_epi32((native)a, (native)even, (native)b);
#elif VECTOR_BYTES == 32
    const __m256 mixed = _mm256_shuffle_ps((__m256)a, (__m256)b, _MM_SHUFFLE(2, 0, 2, 0));
    return (vec)_mm256_permute4x64_epi64((native)mixed, _MM_SHUFFLE(3, 1, 2, 0));
#else
    const size_t low = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    const vec_i32 x = (vec_i32)a, y = (vec_i32)b;
    return (vec)(vec_i32){x[low], x[2 + low], y[low], y[2 + low]};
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
