/* Vectors of doubles. Nothing here is fused or approximated by the processor, so a lane's
 * result is the same for every instruction set. */
#include <float.h>
#include <math.h>

typedef vec_i64 flags; /* all ones or all zeros in each lane */

enum { REAL_LANES = VECTOR_BYTES / sizeof(double), LABEL_LANES = VECTOR_BYTES / sizeof(int32_t) };

#define IS(comparison) as_flags((flags)(comparison))

/* GCC turns uses of a comparison into 64-bit selections, which SSE2 lacks. It then falls back on
 * scalars, or in version 12 may crash. */
INLINE flags as_flags(flags mask) {
#if defined(__SSE2__) && VECTOR_BYTES == 16
    __asm__("" : "+x"(mask));
#endif
    return mask;
}

INLINE real all(double value) { return value - (real){0}; }

/* GCC 12 converts wide generic vectors in pieces. */
INLINE real load_floats(const void *from) {
#if VECTOR_BYTES == 64
    return _mm512_cvtps_pd(_mm256_loadu_ps(from));
#elif VECTOR_BYTES == 32
    return _mm256_cvtps_pd(_mm_loadu_ps(from));
#else
    float pair[2];
    memcpy(pair, from, sizeof pair);
    return (real){pair[0], pair[1]};
#endif
}

/* The first or the second half of a vector of int32. */
INLINE real from_integers(vec v, size_t half) {
#if VECTOR_BYTES == 64
    return _mm512_cvtepi32_pd(half ? _mm512_extracti64x4_epi64((native)v, 1)
                                   : _mm512_castsi512_si256((native)v));
#elif VECTOR_BYTES == 32
    return _mm256_cvtepi32_pd(half ? _mm256_extracti128_si256((native)v, 1)
                                   : _mm256_castsi256_si128((native)v));
#else
    return (real){((vec_i32)v)[2 * half], ((vec_i32)v)[2 * half + 1]};
#endif
}

INLINE real pick(flags where, real if_set, real otherwise) {
    return (real)((where & (flags)if_set) | (~where & (flags)otherwise));
}

INLINE real only(flags where, real value) { return (real)(where & (flags)value); }

/* Adds `value` to those lanes of two vectors whose int32 lanes in a and b are equal. */
INLINE void add_where_equal(real sums[2], real value, vec a, vec b) {
#if VECTOR_BYTES == 64
    const __mmask16 mask = _mm512_cmpeq_epi32_mask((native)a, (native)b);
    sums[0] = _mm512_mask_add_pd(sums[0], (__mmask8)mask, sums[0], value);
    sums[1] = _mm512_mask_add_pd(sums[1], (__mmask8)_kshiftri_mask16(mask, 8), sums[1], value);
#else
    /* Puts the quarters of the vector in the order that interleaving undoes. */
    vec mask = equal(a, b, 4);
#if VECTOR_BYTES == 32
    mask = (vec)_mm256_permute4x64_epi64((native)mask, _MM_SHUFFLE(3, 1, 2, 0));
#endif
    sums[0] += only((flags)interleave_low(mask, mask, 4), value);
    sums[1] += only((flags)interleave_high(mask, mask, 4), value);
#endif
}

INLINE bool any(flags where) { return byte_bits((vec)where) != 0; }
INLINE flags is_finite(real x) { return IS(x - x == 0); }
INLINE real absolute(real x) { return (real)((flags)x & INT64_MAX); }
INLINE real least(real a, real b) { return (real)min_doubles((vec)a, (vec)b); }
INLINE real greatest(real a, real b) { return (real)max_doubles((vec)a, (vec)b); }

/* Keeps a NaN. */
INLINE real not_negative(real x) { return only(~IS(x < 0), x); }

/* NaN where the divisor is 0. */
INLINE real ratio(real a, real b) { return pick(IS(b == 0), all((double)NAN), a / b); }

INLINE double total(real x) {
    double sum = 0;
    for (size_t i = 0; i < REAL_LANES; i++) sum += x[i];
    return sum;
}

/* For whole numbers from 0 to 2^52. */
INLINE real from_indices(vec_u64 i) { return (real)(i | (vec_u64)all(0x1p52)) - 0x1p52; }
INLINE vec_u64 to_indices(real x) { return (vec_u64)(x + 0x1p52) ^ (vec_u64)all(0x1p52); }

/* A positive, normal double is (1 + fraction) * 2^power. */
INLINE vec_u64 fraction_bits(vec_u64 bits) { return bits & (UINT64_MAX >> 12); }
INLINE real power_of_two(vec_u64 bits) {
    return (real)(bits >> 52 | (vec_u64)all(0x1p52)) - (0x1p52 + 1023);
}

/* 2^-power. */
INLINE real inverse_power_of_two(real x) {
    return (real)((vec_u64)all(0x1p1023) - ((vec_u64)x & (vec_u64)all((double)INFINITY)));
}
