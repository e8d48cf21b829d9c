/* Exponentials and logarithms. Each is a long chain of steps that wait for one
 * another, so several vectors go through it side by side. */

enum { MAX_ABREAST = 4 };

#define ABREAST UNROLL for (size_t k = 0; k < n; k++)

#define LOG2_E 0x1.71547652b82fep0

/* ln 2 in two parts, the first so short that its multiples are exact. */
#define LN2_HIGH 0x1.62e42fep-1
#define LN2_LOW 0x1.f473de6af278fp-30

/* e^x for x <= 0; 0 where it would be subnormal. The error is an ulp, and as much again as comes
 * of rounding x. */
INLINE void exponentials_abreast(const real *x, real *to, size_t n) {
    real shifted[MAX_ABREAST], r[MAX_ABREAST], r2[MAX_ABREAST], even[MAX_ABREAST], odd[MAX_ABREAST];
    ABREAST {
        const real exponent = x[k] * LOG2_E;
        shifted[k] = exponent + 0x1.8p52;
        r[k] = exponent - (shifted[k] - 0x1.8p52);
    }
    /* The Padé approximant of order 6 to 2^r. */
    const double u = LOG2_E, u2 = u * u;
    ABREAST r2[k] = r[k] * r[k];
    ABREAST even[k] = 840 * u2 + r2[k], odd[k] = 10080 * u * u2 + r2[k] * (42 * u);
    ABREAST even[k] = 75600 * u2 * u2 + r2[k] * even[k],
            odd[k] = 332640 * u * u2 * u2 + r2[k] * odd[k];
    ABREAST even[k] = 665280 * u2 * u2 * u2 + r2[k] * even[k], odd[k] *= r[k];
    ABREAST r[k] = (odd[k] + odd[k]) / (even[k] - odd[k]);
    ABREAST to[k] =
        only(IS(x[k] > -707), (real)((vec_u64)(1 + r[k]) + ((vec_u64)shifted[k] << 52)));
}

/* ln x for a normal x > 0, to about an ulp. */
INLINE void logarithms_abreast(const real *x, real *to, size_t n) {
    const vec_u64 root_half = (vec_u64)all(0x1.6a09e667f3bcdp-1);
    real power[MAX_ABREAST], s[MAX_ABREAST], s2[MAX_ABREAST], series[MAX_ABREAST];
    ABREAST {
        /* x = mantissa * 2^power, with the mantissa between 1/sqrt(2) and sqrt(2). */
        const vec_u64 bits = (vec_u64)x[k] + ((vec_u64)all(1) - root_half);
        const real mantissa = (real)(fraction_bits(bits) + root_half);
        power[k] = power_of_two(bits);
        s[k] = (mantissa - 1) / (mantissa + 1);
    }
    /* The series of 2 atanh(s). */
    ABREAST s2[k] = s[k] * s[k], series[k] = all(2. / 21);
    UNROLL for (int order = 19; order > 1; order -= 2) {
        ABREAST series[k] = series[k] * s2[k] + 2. / order;
    }
    ABREAST to[k] =
        power[k] * LN2_HIGH + (s[k] + s[k] + (s[k] * s2[k] * series[k] + power[k] * LN2_LOW));
}

#undef ABREAST

/* In both, `to` may be `x`. */
OUT_OF_LINE void exponentials(const real *x, real *to, size_t count) {
    size_t v = 0;
    for (; v + MAX_ABREAST <= count; v += MAX_ABREAST)
        exponentials_abreast(x + v, to + v, MAX_ABREAST);
    for (; v < count; v++) exponentials_abreast(x + v, to + v, 1);
}

OUT_OF_LINE void logarithms(const real *x, real *to, size_t count) {
    size_t v = 0;
    for (; v + MAX_ABREAST <= count; v += MAX_ABREAST)
        logarithms_abreast(x + v, to + v, MAX_ABREAST);
    for (; v < count; v++) logarithms_abreast(x + v, to + v, 1);
}

INLINE real exponential(real x) { return exponentials_abreast(&x, &x, 1), x; }
INLINE real logarithm(real x) { return logarithms_abreast(&x, &x, 1), x; }
