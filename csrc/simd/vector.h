/* Vectors of VECTOR_BYTES bytes, on the vector extensions of GCC and Clang.
 *
 * A vector holds labels of any width. Each kernel takes the width as an argument and
 * is inlined under a constant, which gives one specialised copy per width without
 * macros. A comparison sets all bytes of a lane, so subtracting it counts a vote in
 * each of them: counters are bytes whatever the width, and overflow past 255.
 */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef TARGET
#define KERNEL static __attribute__((target(TARGET)))
#else
#define KERNEL static
#endif
#define INLINE KERNEL inline __attribute__((always_inline))
#define OUT_OF_LINE KERNEL __attribute__((noinline))

/* For a loop whose bounds are constant once it is inlined. Given a count, Clang would unroll it
 * before they are. A sanitizer checks a rolled loop as well, and compiles it much sooner. */
#if defined(__SANITIZE_ADDRESS__)
#define UNROLL
#elif defined(__clang__)
#define UNROLL _Pragma("clang loop unroll(full)")
#pragma clang diagnostic ignored "-Wpass-failed"
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif

/* Calls a kernel with its last argument, the width, as a constant. */
#define WITH_WIDTH(width, kernel, ...)       \
    ((width) == 1   ? kernel(__VA_ARGS__, 1) \
     : (width) == 2 ? kernel(__VA_ARGS__, 2) \
     : (width) == 4 ? kernel(__VA_ARGS__, 4) \
                    : kernel(__VA_ARGS__, 8))

typedef uint8_t vec __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef int8_t vec_i8 __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t vec_i16 __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t vec_i32 __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t vec_i64 __attribute__((vector_size(VECTOR_BYTES)));
typedef float floats __attribute__((vector_size(VECTOR_BYTES)));
typedef double real __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t vec_u16 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t vec_u32 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t vec_u64 __attribute__((vector_size(VECTOR_BYTES)));

enum { N_PIECES = VECTOR_BYTES / PIECE_BYTES };

INLINE vec load(const void *from) {
    vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINE void store(void *to, vec v) { memcpy(to, &v, sizeof v); }

/* Each platform gives these:
 *   min_bytes(a, b), max_bytes(a, b), min_int16(a, b), max_int16(a, b)
 *                            of each pair of unsigned bytes, or of signed 16-bit lanes
 *   min_int32(a, b), max_int32(a, b), if HAS_MIN_INT32 is defined
 *   min_floats(a, b), max_floats(a, b), min_doubles(a, b), max_doubles(a, b)
 *                            either of the two if one is NaN
 *   sum_bytes(v)             partial sums of the bytes, in 64-bit lanes
 *   byte_bits(mask)          bit i is set if byte i is
 *   join_pieces(from)        a vector of the pieces at N_PIECES addresses
 *   interleave_low(a, b, width), interleave_high(a, b, width)
 *                            a0 b0 a1 b1 ... from one half of each piece
 * For counting, which takes vectors of up to 32 bytes:
 *   pack_halves(a, b, width) a's signed lanes and then b's, at half the width. From 2 bytes they
 *                            must be 0 to 255. From more, those not below 32,767 in size stay so.
 *   shuffle_piece(piece, indices), if HAS_BYTE_SHUFFLE is defined
 *                            the piece's byte at each index, or 0 beyond the piece */
#if defined(__SSE2__)
#include "x86.h"
#elif defined(__aarch64__) && defined(__ARM_NEON) && defined(__AARCH64EL__)
#include "neon.h"
#else
#include "portable.h"
#endif

/* Hides how an address was found. Otherwise GCC works out every offset from it ahead of a loop,
 * and runs out of registers. */
INLINE const char *opaque(const char *address) {
    __asm__("" : "+r"(address));
    return address;
}

INLINE vec splat(uint64_t code, size_t width) {
    switch (width) {
    case 1: return (vec)((vec_i8){0} + (int8_t)code);
    case 2: return (vec)((vec_i16){0} + (int16_t)code);
    case 4: return (vec)((vec_i32){0} + (int32_t)code);
    default: return (vec)((vec_i64){0} + (int64_t)code);
    }
}

INLINE vec max_signed(size_t width) { return splat(UINT64_MAX >> (65 - 8 * width), width); }

INLINE vec subtract_lanes(vec a, vec b, size_t size) {
    switch (size) {
    case 1: return a - b;
    case 2: return (vec)((vec_u16)a - (vec_u16)b);
    case 4: return (vec)((vec_u32)a - (vec_u32)b);
    default: return (vec)((vec_u64)a - (vec_u64)b);
    }
}

INLINE vec equal(vec a, vec b, size_t width) {
#if defined(__SSE2__) && VECTOR_BYTES == 16
    if (width == 8) { /* SSE2 has no 64-bit comparison, and GCC would use scalars. */
        const __m128i halves = _mm_cmpeq_epi32((__m128i)a, (__m128i)b);
        return (vec)(halves & _mm_shuffle_epi32(halves, _MM_SHUFFLE(2, 3, 0, 1)));
    }
#endif
    switch (width) {
    case 1: return (vec)(a == b);
    case 2: return (vec)((vec_i16)a == (vec_i16)b);
    case 4: return (vec)((vec_i32)a == (vec_i32)b);
    default: return (vec)((vec_i64)a == (vec_i64)b);
    }
}

/* Adds one to the counters of the lanes in which a and b are equal. */
INLINE vec count_equal(vec counts, vec a, vec b, size_t width) {
#if VECTOR_BYTES == 64
    return count_equal_by_mask(counts, a, b, width);
#else
    return counts - equal(a, b, width);
#endif
}

INLINE vec less_signed(vec a, vec b, size_t width) {
    switch (width) {
    case 1: return (vec)((vec_i8)a < (vec_i8)b);
    case 2: return (vec)((vec_i16)a < (vec_i16)b);
    case 4: return (vec)((vec_i32)a < (vec_i32)b);
    default: return (vec)((vec_i64)a < (vec_i64)b);
    }
}

INLINE vec choose(vec mask, vec if_set, vec otherwise) {
    return (mask & if_set) | (~mask & otherwise);
}

/* The same, in lanes of 4 or 8 bytes: after comparing such lanes, it is a single step. */
INLINE vec blend(vec mask, vec if_set, vec otherwise, size_t width) {
    if (width == 4)
        return (vec)(((vec_i32)mask & (vec_i32)if_set) | (~(vec_i32)mask & (vec_i32)otherwise));
    return (vec)(((vec_i64)mask & (vec_i64)if_set) | (~(vec_i64)mask & (vec_i64)otherwise));
}

/* Adds the pieces first: left to itself, GCC extracts every lane. */
INLINE uint64_t sum_lanes(vec_u64 v) {
    typedef uint64_t piece __attribute__((vector_size(PIECE_BYTES)));
    piece sum = {0};
    UNROLL for (size_t i = 0; i < VECTOR_BYTES / 8; i += 2)
        sum += (piece){v[i], v[i + 1]};
    return sum[0] + sum[1];
}

/* Of the bytes in each 32-bit lane, if their sum fits a byte. */
INLINE vec sum_four_bytes(vec v) {
#if VECTOR_BYTES > 16
    return (vec)NATIVE(madd_epi16, NATIVE(maddubs_epi16, v, splat(1, 1)), splat(1, 2));
#else
    const vec_u32 pairs = (vec_u32)v + ((vec_u32)v << 16);
    return (vec)((pairs + (pairs << 8)) >> 24);
#endif
}

/* A mask of the first `count` bytes. */
INLINE vec first_bytes(size_t count) {
    static const int64_t window[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
    return load((const char *)window + 64 - count);
}

/* One bit for each set lane, at the position of the lane's first byte. */
INLINE uint64_t lane_bits(vec mask, size_t width) {
    return byte_bits(mask) & (UINT64_MAX / ((1u << width) - 1));
}

INLINE size_t lowest_bit(uint64_t bits) { return (size_t)__builtin_ctzll(bits); }

INLINE uint64_t read_code(const void *from, size_t width) {
    union {
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } code = {0};
    memcpy(&code, from, width);
    return width == 1 ? code.u8 : width == 2 ? code.u16 : width == 4 ? code.u32 : code.u64;
}

/* True for one vector in each cache line's worth. */
INLINE bool starts_line(size_t vector) { return vector % (64 / VECTOR_BYTES) == 0; }
