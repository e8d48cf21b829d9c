/* The platform's part of vector.h, for SSE2, AVX2 and AVX-512. */
#include <immintrin.h>

#if VECTOR_BYTES == 16
typedef __m128i native;
#define NATIVE(name, a, b) _mm_##name((native)(a), (native)(b))
#define DOUBLES(name, a, b) _mm_##name((__m128d)(a), (__m128d)(b))
#define FLOATS(name, a, b) _mm_##name((__m128)(a), (__m128)(b))
#elif VECTOR_BYTES == 32
typedef __m256i native;
#define NATIVE(name, a, b) _mm256_##name((native)(a), (native)(b))
#define DOUBLES(name, a, b) _mm256_##name((__m256d)(a), (__m256d)(b))
#define FLOATS(name, a, b) _mm256_##name((__m256)(a), (__m256)(b))
#else
typedef __m512i native;
#define NATIVE(name, a, b) _mm512_##name((native)(a), (native)(b))
#define DOUBLES(name, a, b) _mm512_##name((__m512d)(a), (__m512d)(b))
#define FLOATS(name, a, b) _mm512_##name((__m512)(a), (__m512)(b))
#endif

INLINE vec min_bytes(vec a, vec b) { return (vec)NATIVE(min_epu8, a, b); }
INLINE vec max_bytes(vec a, vec b) { return (vec)NATIVE(max_epu8, a, b); }
INLINE vec min_int16(vec a, vec b) { return (vec)NATIVE(min_epi16, a, b); }
INLINE vec max_int16(vec a, vec b) { return (vec)NATIVE(max_epi16, a, b); }

#if VECTOR_BYTES > 16
#define HAS_MIN_INT32
INLINE vec min_int32(vec a, vec b) { return (vec)NATIVE(min_epi32, a, b); }
INLINE vec max_int32(vec a, vec b) { return (vec)NATIVE(max_epi32, a, b); }
#endif

INLINE vec min_floats(vec a, vec b) { return (vec)FLOATS(min_ps, a, b); }
INLINE vec max_floats(vec a, vec b) { return (vec)FLOATS(max_ps, a, b); }
INLINE vec min_doubles(vec a, vec b) { return (vec)DOUBLES(min_pd, a, b); }
INLINE vec max_doubles(vec a, vec b) { return (vec)DOUBLES(max_pd, a, b); }

INLINE vec_u64 sum_bytes(vec v) { return (vec_u64)NATIVE(sad_epu8, v, (vec){0}); }

INLINE uint64_t byte_bits(vec mask) {
#if VECTOR_BYTES == 16
    return (uint32_t)_mm_movemask_epi8((native)mask);
#elif VECTOR_BYTES == 32
    return (uint32_t)_mm256_movemask_epi8((native)mask);
#else
    return _mm512_movepi8_mask((native)mask);
#endif
}

#if VECTOR_BYTES == 64
/* AVX-512 compares into a mask register, and making a vector of that costs a step. */
#define COUNT_EQUAL(bits)                                                           \
    _mm512_mask_add_epi##bits((native)counts, NATIVE(cmpeq_epi##bits##_mask, a, b), \
                              (native)counts, _mm512_set1_epi8(1))

INLINE vec count_equal_by_mask(vec counts, vec a, vec b, size_t width) {
    return (vec)(width == 1   ? COUNT_EQUAL(8)
                 : width == 2 ? COUNT_EQUAL(16)
                 : width == 4 ? COUNT_EQUAL(32)
                              : COUNT_EQUAL(64));
}
#endif

INLINE __m128i load_piece(const void *from) { return _mm_loadu_si128(from); }

INLINE vec join_pieces(const void *const *from) {
#if VECTOR_BYTES == 16
    return (vec)load_piece(from[0]);
#elif VECTOR_BYTES == 32
    const native v = _mm256_castsi128_si256(load_piece(from[0]));
    return (vec)_mm256_inserti128_si256(v, load_piece(from[1]), 1);
#else
    native v = _mm512_castsi128_si512(load_piece(from[0]));
    v = _mm512_inserti32x4(v, load_piece(from[1]), 1);
    v = _mm512_inserti32x4(v, load_piece(from[2]), 2);
    return (vec)_mm512_inserti32x4(v, load_piece(from[3]), 3);
#endif
}

INLINE vec interleave_low(vec a, vec b, size_t width) {
    return (vec)(width == 1   ? NATIVE(unpacklo_epi8, a, b)
                 : width == 2 ? NATIVE(unpacklo_epi16, a, b)
                 : width == 4 ? NATIVE(unpacklo_epi32, a, b)
                              : NATIVE(unpacklo_epi64, a, b));
}

INLINE vec interleave_high(vec a, vec b, size_t width) {
    return (vec)(width == 1   ? NATIVE(unpackhi_epi8, a, b)
                 : width == 2 ? NATIVE(unpackhi_epi16, a, b)
                 : width == 4 ? NATIVE(unpackhi_epi32, a, b)
                              : NATIVE(unpackhi_epi64, a, b));
}

#if VECTOR_BYTES <= 32
INLINE vec pack_halves(vec a, vec b, size_t width) {
    const native by_piece = width == 2 ? NATIVE(packus_epi16, a, b) : NATIVE(packs_epi32, a, b);
#if VECTOR_BYTES == 16
    return (vec)by_piece;
#else
    return (vec)_mm256_permute4x64_epi64(by_piece, _MM_SHUFFLE(3, 1, 2, 0));
#endif
}
#endif

#if VECTOR_BYTES == 32
#define HAS_BYTE_SHUFFLE
INLINE vec shuffle_piece(const void *piece, vec indices) {
    /* An index gives 0 if its top bit is set, as this sum's is beyond the piece. */
    const native marked = NATIVE(adds_epu8, indices, _mm256_set1_epi8(128 - PIECE_BYTES));
    return (vec)NATIVE(shuffle_epi8, _mm256_broadcastsi128_si256(load_piece(piece)), marked);
}
#endif
