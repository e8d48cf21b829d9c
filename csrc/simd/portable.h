/* The platform's part of vector.h, for any other processor. A vector is one piece. */

INLINE vec min_bytes(vec a, vec b) { return b ^ ((a ^ b) & (vec)(a < b)); }
INLINE vec max_bytes(vec a, vec b) { return a ^ b ^ min_bytes(a, b); }
INLINE vec min_int16(vec a, vec b) { return b ^ ((a ^ b) & (vec)((vec_i16)a < (vec_i16)b)); }
INLINE vec max_int16(vec a, vec b) { return a ^ b ^ min_int16(a, b); }

INLINE vec min_floats(vec a, vec b) { return b ^ ((a ^ b) & (vec)((floats)a < (floats)b)); }
INLINE vec max_floats(vec a, vec b) { return a ^ b ^ min_floats(a, b); }
INLINE vec min_doubles(vec a, vec b) { return b ^ ((a ^ b) & (vec)((real)a < (real)b)); }
INLINE vec max_doubles(vec a, vec b) { return a ^ b ^ min_doubles(a, b); }

INLINE vec_u64 sum_bytes(vec v) {
    vec_u64 sums = {0};
    for (size_t i = 0; i < VECTOR_BYTES; i++) sums[0] += v[i];
    return sums;
}

INLINE uint64_t byte_bits(vec mask) {
    uint64_t bits = 0;
    for (size_t i = 0; i < VECTOR_BYTES; i++) bits |= (uint64_t)(mask[i] & 1) << i;
    return bits;
}

INLINE vec join_pieces(const void *const *from) { return load(from[0]); }

INLINE vec interleave_from(size_t start, vec a, vec b, size_t width) {
    vec mixed = {0};
    for (size_t i = 0; i < VECTOR_BYTES; i++) {
        const size_t lane = i / width, source = start + lane / 2 * width + i % width;
        mixed[i] = lane % 2 ? b[source] : a[source];
    }
    return mixed;
}

INLINE vec interleave_low(vec a, vec b, size_t width) { return interleave_from(0, a, b, width); }

INLINE vec interleave_high(vec a, vec b, size_t width) {
    return interleave_from(VECTOR_BYTES / 2, a, b, width);
}

INLINE int16_t saturate(int64_t value) {
    return (int16_t)(value < INT16_MIN ? INT16_MIN : value > INT16_MAX ? INT16_MAX : value);
}

#define PACK(wide, half, count)                                                             \
    do {                                                                                    \
        half packed = {0};                                                                  \
        for (size_t i = 0; i < count; i++) {                                                \
            packed[i] = saturate(((wide)a)[i]), packed[count + i] = saturate(((wide)b)[i]); \
        }                                                                                   \
        return (vec)packed;                                                                 \
    } while (0)

INLINE vec pack_halves(vec a, vec b, size_t width) {
    switch (width) {
    case 2: PACK(vec_i16, vec, 8);
    case 4: PACK(vec_i32, vec_i16, 4);
    default: PACK(vec_i64, vec_i32, 2);
    }
}
