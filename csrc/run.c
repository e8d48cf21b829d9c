#include "run.h"

enum { CHUNK_CELLS = 1024 };

#define GATHER(unsigned_integer, swap)                                  \
    for (size_t i = 0; i < count; i++) {                                \
        unsigned_integer bits;                                          \
        memcpy(&bits, from + (ptrdiff_t)i * stride, sizeof bits);       \
        ((unsigned_integer *)to)[i] = byte_swapped ? swap(bits) : bits; \
    }

static void gather(const char *restrict from, ptrdiff_t stride, bool byte_swapped,
                   void *restrict to, size_t count, size_t width) {
    switch (width) {
    case 1: GATHER(uint8_t, (uint8_t)) break;
    case 2: GATHER(uint16_t, __builtin_bswap16) break;
    case 4: GATHER(uint32_t, __builtin_bswap32) break;
    default: GATHER(uint64_t, __builtin_bswap64)
    }
}

static bool look_up(bvd_lookup lookup, int32_t *labels, size_t count) {
    int32_t any_negative = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t index = (uint32_t)labels[i] - (uint32_t)lookup.first;
        if (index >= lookup.length) return false;
        any_negative |= labels[i] = lookup.table[index];
    }
    return any_negative >= 0;
}

bool bvd_read_run(const kernel_table *kernels, bvd_column run, size_t start, size_t count, void *to,
                  bvd_type type) {
    const size_t width = type_width(run.type);
    const bool contiguous = run.stride == (ptrdiff_t)width && !run.byte_swapped;
    if (contiguous && !run.lookup.table) {
        return kernels->convert((const char *)run.data + start * width, run.type, to, type, count);
    }
    for (size_t done = 0; done < count; done += CHUNK_CELLS) {
        const size_t n = min_size(CHUNK_CELLS, count - done);
        const void *from = (const char *)run.data + (ptrdiff_t)(start + done) * run.stride;
        bvd_type from_type = run.type;
        _Alignas(CACHE_LINE) char gathered[CHUNK_CELLS * sizeof(uint64_t)];
        _Alignas(CACHE_LINE) int32_t renamed[CHUNK_CELLS];
        if (!contiguous) {
            gather(from, run.stride, run.byte_swapped, gathered, n, width);
            from = gathered;
        }
        if (run.lookup.table) {
            if (!kernels->convert(from, from_type, renamed, BVD_INT32, n)) return false;
            if (!look_up(run.lookup, renamed, n)) return false;
            from = renamed;
            from_type = BVD_INT32;
        }
        if (!kernels->convert(from, from_type, (char *)to + done * type_width(type), type, n))
            return false;
    }
    return true;
}
