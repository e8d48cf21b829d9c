/* Compiled by native.py, with -march=native. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef uint64_t words __attribute__((vector_size(32), aligned(1), may_alias));

/* Reads every byte and does nothing else. Several streams at once keep more of the
 * memory system busy than one does. */
uint64_t read_bytes(const char *data, size_t size) {
    enum { STREAMS = 4, LINE = 64 };
    const size_t part = size / STREAMS / LINE * LINE;
    words seen = {0};
    for (size_t at = 0; at < part; at += LINE) {
        for (size_t s = 0; s < STREAMS; s++) {
            const words *line = (const words *)(data + s * part + at);
            seen |= line[0] ^ line[1];
        }
    }
    uint64_t result = seen[0] | seen[1] | seen[2] | seen[3];
    for (size_t at = STREAMS * part; at < size; at++) result |= (uint8_t)data[at];
    return result;
}

/* bvd.c's method, written from its description: on one core, clear a histogram, fill
 * it, and scan it for the first maximum. Gives the summed loss, bias and variance. */
#define DEFINE_SCALAR_LOOP(type)                                                                \
    void scalar_##type(const type##_t *truth, const type##_t *matrix, size_t n, size_t m,       \
                       size_t example_step, size_t model_step, size_t n_classes, int *counts,   \
                       double *sums) {                                                          \
        for (size_t i = 0; i < n; i++) {                                                        \
            memset(counts, 0, n_classes * sizeof *counts);                                      \
            for (size_t j = 0; j < m; j++) counts[matrix[i * example_step + j * model_step]]++; \
            size_t mode = 0;                                                                    \
            int top = 0;                                                                        \
            for (size_t c = 0; c < n_classes; c++) {                                            \
                if (counts[c] > top) top = counts[mode = c];                                    \
            }                                                                                   \
            sums[0] += 1 - counts[truth[i]] / (double)m;                                        \
            sums[1] += mode != (size_t)truth[i];                                                \
            sums[2] += 1 - top / (double)m;                                                     \
        }                                                                                       \
    }

DEFINE_SCALAR_LOOP(uint8)
DEFINE_SCALAR_LOOP(uint16)
DEFINE_SCALAR_LOOP(int32)
DEFINE_SCALAR_LOOP(int64)
