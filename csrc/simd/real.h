/* Vectors of doubles. Nothing here is fused or approximated by the processor, so a lane's
 * result is the same for every instruction set. */
#include <float.h>
#include <math.h>

typedef vec_i64 flags; /* all ones or all zeros in each lane */

enum { REAL_LANES = VECTOR_BYTES / sizeof(double) };

#define IS(comparison) ((flags)(comparison))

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

/* NaN where the divisor is 0. */
INLINE real ratio(real a, real b) { return pick(IS(b == 0), all((double)NAN), a / b); }

INLINE double total(real x) {
    double sum = 0;
    for (size_t i = 0; i < REAL_LANES; i++) sum += x[i];
    return sum;
}

/* ln 2 in two parts, the first so short that its multiples are exact. */
#define LN2_HIGH 0x1.62e42fep-1
#define LN2_LOW 0x1.f473de6af278fp-30

/* e^x for x <= 0, to about an ulp; 0 where it would be subnormal. */
INLINE real exponential(real x) {
    const real shifted = x * 0x1.71547652b82fep0 + 0x1.8p52, power = shifted - 0x1.8p52;
    const real r = x - power * LN2_HIGH - power * LN2_LOW, r2 = r * r;
    /* The Padé approximant of order 6. */
    const real even = 1 + r2 * (5. / 44 + r2 * (1. / 792 + r2 * (1. / 665280)));
    const real odd = r * (1. / 2 + r2 * (1. / 66 + r2 * (1. / 15840)));
    const real mantissa = 1 + (odd + odd) / (even - odd);
    return only(IS(x > -707), (real)((vec_u64)mantissa + ((vec_u64)shifted << 52)));
}

/* ln x for a normal x > 0, to about an ulp. */
INLINE real logarithm(real x) {
    /* x = mantissa * 2^power, with the mantissa between 1/sqrt(2) and sqrt(2). */
    const vec_u64 root_half = (vec_u64)all(0x1.6a09e667f3bcdp-1);
    const vec_u64 bits = (vec_u64)x + ((vec_u64)all(1) - root_half);
    const real mantissa = (real)((bits & (UINT64_MAX >> 12)) + root_half);
    const real power = (real)(bits >> 52 | (vec_u64)all(0x1p52)) - (0x1p52 + 1023);
    /* The series of 2 atanh(s). */
    const real s = (mantissa - 1) / (mantissa + 1), s2 = s * s;
    real series = all(2. / 21);
    UNROLL for (int k = 19; k > 1; k -= 2)
        series = series * s2 + 2. / k;
    return power * LN2_HIGH + (s + s + (s * s2 * series + power * LN2_LOW));
}
