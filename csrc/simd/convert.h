/* Cells of any type to doubles, or to integers of any width, checked in the same pass. The loops
 * are plain C that the compiler vectorises. */

INLINE void write_code(void *to, size_t index, int64_t value, size_t width) {
    switch (width) {
    case 1: ((uint8_t *)to)[index] = (uint8_t)value; break;
    case 2: ((uint16_t *)to)[index] = (uint16_t)value; break;
    case 4: ((uint32_t *)to)[index] = (uint32_t)value; break;
    default: ((uint64_t *)to)[index] = (uint64_t)value;
    }
}

/* The integers that two types share: low + 0 to low + mask. */
typedef struct {
    uint64_t low;
    uint64_t mask;
} shared_range;

INLINE shared_range share_range(size_t from_bits, bool from_signed, bvd_type to_type) {
    const bool negatives = from_signed && is_signed(to_type);
    const size_t to_bits = 8 * type_width(to_type);
    const size_t bits = min_size(from_bits - from_signed, to_bits - is_signed(to_type));
    return (shared_range){
        .low = negatives ? UINT64_MAX << bits : 0,
        .mask = UINT64_MAX >> (64 - bits - negatives),
    };
}

/* The mask is all ones, so OR-ing the offsets finds any that is out of range. */
#define DEFINE_CONVERT_INTEGERS(name, integer, unsigned_integer)                                  \
    INLINE bool name(const char *restrict from, void *restrict to, size_t count,                  \
                     shared_range range, size_t width) {                                          \
        unsigned_integer offsets = 0;                                                             \
        for (size_t i = 0; i < count; i++) {                                                      \
            integer value;                                                                        \
            memcpy(&value, from + i * sizeof value, sizeof value);                                \
            offsets |= (unsigned_integer)((unsigned_integer)value - (unsigned_integer)range.low); \
            write_code(to, i, (int64_t)value, width);                                             \
        }                                                                                         \
        return offsets <= range.mask;                                                             \
    }

DEFINE_CONVERT_INTEGERS(convert_uint8, uint8_t, uint8_t)
DEFINE_CONVERT_INTEGERS(convert_int8, int8_t, uint8_t)
DEFINE_CONVERT_INTEGERS(convert_uint16, uint16_t, uint16_t)
DEFINE_CONVERT_INTEGERS(convert_int16, int16_t, uint16_t)
DEFINE_CONVERT_INTEGERS(convert_uint32, uint32_t, uint32_t)
DEFINE_CONVERT_INTEGERS(convert_int32, int32_t, uint32_t)
DEFINE_CONVERT_INTEGERS(convert_64_bits, uint64_t, uint64_t)

INLINE float read_float32(const char *from, size_t index) {
    float value;
    memcpy(&value, from + index * sizeof value, sizeof value);
    return value;
}

INLINE double read_float64(const char *from, size_t index) {
    double value;
    memcpy(&value, from + index * sizeof value, sizeof value);
    return value;
}

INLINE float read_float16(const char *from, size_t index) {
    uint16_t half;
    memcpy(&half, from + index * sizeof half, sizeof half);
    const uint32_t not_finite = (half & 0x7c00) == 0x7c00 ? 0x7f800000 : 0;
    const uint32_t bits = (half & 0x8000u) << 16 | (half & 0x7fffu) << 13 | not_finite;
    return read_float32((const char *)&bits, 0) * 0x1p112f; /* rebases the exponent */
}

/* Adding `shift` rounds to a whole number and leaves it in the low bits. Unlike a
 * cast, that is defined for every value and has a vector form everywhere. */
#define DEFINE_CONVERT_FLOATS(name, read, real, integer, unsigned_integer, shift) \
    INLINE bool name(const char *restrict from, void *restrict to, size_t count,  \
                     shared_range range, size_t width) {                          \
        const union {                                                             \
            real value;                                                           \
            unsigned_integer bits;                                                \
        } zero = {shift};                                                         \
        unsigned_integer offsets = 0;                                             \
        for (size_t i = 0; i < count; i++) {                                      \
            const real value = read(from, i);                                     \
            const union {                                                         \
                real value;                                                       \
                unsigned_integer bits;                                            \
            } sum = {value + shift};                                              \
            const unsigned_integer whole = sum.bits - zero.bits;                  \
            offsets |= whole - (unsigned_integer)range.low;                       \
            offsets |= sum.value - shift == value ? 0 : ~(unsigned_integer)0;     \
            write_code(to, i, (integer)whole, width);                             \
        }                                                                         \
        return offsets <= range.mask;                                             \
    }

enum { FLOAT32_SHIFT_BITS = 23, FLOAT64_SHIFT_BITS = 52 };
DEFINE_CONVERT_FLOATS(convert_float16, read_float16, float, int32_t, uint32_t, 0x1.8p23f)
DEFINE_CONVERT_FLOATS(convert_float32, read_float32, float, int32_t, uint32_t, 0x1.8p23f)
DEFINE_CONVERT_FLOATS(convert_big_float32, read_float32, double, int64_t, uint64_t, 0x1.8p52)
DEFINE_CONVERT_FLOATS(convert_float64, read_float64, double, int64_t, uint64_t, 0x1.8p52)

INLINE bool convert_to_width(const char *from, bvd_type from_type, void *to, bvd_type to_type,
                             size_t count, size_t width) {
    const bool via_double = from_type == BVD_FLOAT64 || (from_type == BVD_FLOAT32 && width > 2);
    const size_t from_bits = via_double            ? FLOAT64_SHIFT_BITS
                             : is_float(from_type) ? FLOAT32_SHIFT_BITS
                                                   : 8 * type_width(from_type);
    const shared_range range = share_range(from_bits, is_signed(from_type), to_type);
    switch (from_type) {
    case BVD_UINT8: return convert_uint8(from, to, count, range, width);
    case BVD_INT8: return convert_int8(from, to, count, range, width);
    case BVD_UINT16: return convert_uint16(from, to, count, range, width);
    case BVD_INT16: return convert_int16(from, to, count, range, width);
    case BVD_UINT32: return convert_uint32(from, to, count, range, width);
    case BVD_INT32: return convert_int32(from, to, count, range, width);
    case BVD_FLOAT16: return convert_float16(from, to, count, range, width);
    case BVD_FLOAT32:
        return via_double ? convert_big_float32(from, to, count, range, width)
                          : convert_float32(from, to, count, range, width);
    case BVD_FLOAT64: return convert_float64(from, to, count, range, width);
    default: return convert_64_bits(from, to, count, range, width);
    }
}

#define WIDEN(number)                                          \
    for (size_t i = 0; i < count; i++) {                       \
        number value;                                          \
        memcpy(&value, from + i * sizeof value, sizeof value); \
        to[i] = (double)value;                                 \
    }

INLINE void convert_to_doubles(const char *restrict from, bvd_type type, double *restrict to,
                               size_t count) {
    switch (type) {
    case BVD_UINT8: WIDEN(uint8_t) break;
    case BVD_INT8: WIDEN(int8_t) break;
    case BVD_UINT16: WIDEN(uint16_t) break;
    case BVD_INT16: WIDEN(int16_t) break;
    case BVD_UINT32: WIDEN(uint32_t) break;
    case BVD_INT32: WIDEN(int32_t) break;
    case BVD_UINT64: WIDEN(uint64_t) break;
    case BVD_INT64: WIDEN(int64_t) break;
    case BVD_FLOAT32: WIDEN(float) break;
    case BVD_FLOAT64: WIDEN(double) break;
    default:
        for (size_t i = 0; i < count; i++) to[i] = read_float16(from, i);
    }
}

KERNEL bool convert(const void *from, bvd_type from_type, void *to, bvd_type to_type,
                    size_t count) {
    if (to_type == BVD_FLOAT64) {
        convert_to_doubles(from, from_type, to, count);
        return true;
    }
    return WITH_WIDTH(type_width(to_type), convert_to_width, from, from_type, to, to_type, count);
}
