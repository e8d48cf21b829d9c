/* Memory: sizes, prefetching, and scratch buffers that grow on demand. */
#ifndef BVD_BUFFER_H
#define BVD_BUFFER_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64 };

typedef struct {
    void *data;
    size_t size;
} buffer;

static inline size_t min_size(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t max_size(size_t a, size_t b) { return a > b ? a : b; }

static inline size_t magnitude(ptrdiff_t stride) {
    return stride < 0 ? -(size_t)stride : (size_t)stride;
}

static inline size_t round_up(size_t size, size_t multiple) {
    return (size + multiple - 1) / multiple * multiple;
}

/* Into the second-level cache. The address is computed as an integer because it may lie
 * outside the input. Unless it is inlined at once, GCC drops the call as having no effect. */
static inline __attribute__((always_inline)) void prefetch(const void *base, size_t offset) {
    __builtin_prefetch((const void *)((uintptr_t)base + offset), 0, 2);
}

/* Returns at least count * size bytes, aligned to a cache line, or NULL. Growing
 * keeps the contents and zeroes the new part. */
static inline void *reserve(buffer *memory, size_t count, size_t size) {
    size_t needed;
    if (__builtin_mul_overflow(count, size, &needed) || needed > SIZE_MAX / 4) return NULL;
    if (needed <= memory->size) return memory->data;

    needed = round_up(max_size(needed, memory->size + memory->size / 2), CACHE_LINE);
    char *grown = aligned_alloc(CACHE_LINE, needed);
    if (!grown) return NULL;
    if (memory->data) memcpy(grown, memory->data, memory->size);
    memset(grown + memory->size, 0, needed - memory->size);
    free(memory->data);
    *memory = (buffer){grown, needed};
    return grown;
}

#endif
