/* The platform's part of vector.h, for 64-bit Arm. */
#include <arm_neon.h>

INLINE vec min_bytes(vec a, vec b) { return (vec)vminq_u8((uint8x16_t)a, (uint8x16_t)b); }
INLINE vec max_bytes(vec a, vec b) { return (vec)vmaxq_u8((uint8x16_t)a, (uint8x16_t)b); }
INLINE vec min_int16(vec a, vec b) { return (vec)vminq_s16((int16x8_t)a, (int16x8_t)b); }
INLINE vec max_int16(vec a, vec b) { return (vec)vmaxq_s16((int16x8_t)a, (int16x8_t)b); }

#define HAS_MIN_INT32
INLINE vec min_int32(vec a, vec b) { return (vec)vminq_s32((int32x4_t)a, (int32x4_t)b); }
INLINE vec max_int32(vec a, vec b) { return (vec)vmaxq_s32((int32x4_t)a, (int32x4_t)b); }

INLINE vec min_floats(vec a, vec b) { return (vec)vminq_f32((float32x4_t)a, (float32x4_t)b); }
INLINE vec max_floats(vec a, vec b) { return (vec)vmaxq_f32((float32x4_t)a, (float32x4_t)b); }
INLINE vec min_doubles(vec a, vec b) { return (vec)vminq_f64((float64x2_t)a, (float64x2_t)b); }
INLINE vec max_doubles(vec a, vec b) { return (vec)vmaxq_f64((float64x2_t)a, (float64x2_t)b); }

INLINE vec_u64 sum_bytes(vec v) {
    return (vec_u64)vpaddlq_u32(vpaddlq_u16(vpaddlq_u8((uint8x16_t)v)));
}

INLINE uint64_t byte_bits(vec mask) {
    const vec weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    const vec_u64 halves = sum_bytes(mask & weights);
    return (uint64_t)(halves[0] | halves[1] << 8);
}

INLINE vec join_pieces(const void *const *from) { return load(from[0]); }

#define ZIP(name, a, b, width)                                      \
    ((width) == 1   ? (vec)name##_u8((uint8x16_t)a, (uint8x16_t)b)  \
     : (width) == 2 ? (vec)name##_u16((uint16x8_t)a, (uint16x8_t)b) \
     : (width) == 4 ? (vec)name##_u32((uint32x4_t)a, (uint32x4_t)b) \
                    : (vec)name##_u64((uint64x2_t)a, (uint64x2_t)b))

INLINE vec interleave_low(vec a, vec b, size_t width) { return ZIP(vzip1q, a, b, width); }
INLINE vec interleave_high(vec a, vec b, size_t width) { return ZIP(vzip2q, a, b, width); }

INLINE vec pack_halves(vec a, vec b, size_t width) {
    if (width == 8) return (vec)vqmovn_high_s64(vqmovn_s64((int64x2_t)a), (int64x2_t)b);
    if (width == 4) return (vec)vqmovn_high_s32(vqmovn_s32((int32x4_t)a), (int32x4_t)b);
    return (vec)vuzp1q_u8((uint8x16_t)a, (uint8x16_t)b);
}

#define HAS_BYTE_SHUFFLE
INLINE vec shuffle_piece(const void *piece, vec indices) {
    return (vec)vqtbl1q_u8((uint8x16_t)load(piece), (uint8x16_t)indices);
}
