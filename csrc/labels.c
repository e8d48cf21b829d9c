#include "labels.h"

#include "run.h"

#define FIND_TOP(unsigned_integer)                 \
    do {                                           \
        const unsigned_integer *codes = labels;    \
        unsigned_integer top = 0;                  \
        for (size_t i = 0; i < count; i++) {       \
            top = codes[i] > top ? codes[i] : top; \
        }                                          \
        return top;                                \
    } while (0)

static uint64_t greatest_code(const void *labels, size_t count, size_t width) {
    switch (width) {
    case 1: FIND_TOP(uint8_t);
    case 2: FIND_TOP(uint16_t);
    case 4: FIND_TOP(uint32_t);
    default: FIND_TOP(uint64_t);
    }
}

static const bvd_column *column_of(const label_runs *runs, size_t run) {
    return runs->are_listed ? runs->first + run : runs->first;
}

/* As an integer, because the cell may lie outside the input. */
static uintptr_t address_of(const label_runs *runs, size_t run, size_t cell) {
    const bvd_column *column = column_of(runs, run);
    const size_t offset = runs->are_listed ? 0 : run * (size_t)runs->step;
    return (uintptr_t)column->data + offset + cell * (size_t)column->stride;
}

static bool copy_slowly(const kernel_table *kernels, const label_runs *runs, size_t run,
                        size_t n_classes, char *to, bvd_type type) {
    bvd_column column = *column_of(runs, run);
    column.data = (const void *)address_of(runs, run, runs->start);
    if (!bvd_read_run(kernels, column, 0, runs->count, to, type)) return false;
    if (!n_classes) return true;
    const uint64_t top = greatest_code(to, runs->count, type_width(type));
    return top < n_classes && !(top & sign_bit(type));
}

typedef struct {
    int64_t low, high;
} bounds;

/* For wide types, only the values near 0. */
static bounds type_bounds(bvd_type type) {
    const int64_t size = (int64_t)1 << min_size(8 * type_width(type), 20);
    return is_signed(type) ? (bounds){-size / 2, size / 2 - 1} : (bounds){0, size - 1};
}

static bounds intersect(bounds a, bounds b) {
    return (bounds){a.low > b.low ? a.low : b.low, a.high < b.high ? a.high : b.high};
}

static bounds label_bounds(bvd_type type, size_t n_classes) {
    const bounds classes = {0, (int64_t)min_size(n_classes, INT32_MAX) - 1};
    return n_classes ? intersect(type_bounds(type), classes) : type_bounds(type);
}

/* The cells that can be narrowed: to labels, or to indices into the lookup. */
static bounds cell_bounds(const bvd_column *column, bounds labels, size_t width) {
    const bvd_lookup lookup = column->lookup;
    const int64_t n_indices = (int64_t)min_size(lookup.length, (size_t)1 << 8 * width);
    const bounds indexed = {lookup.first, lookup.first + n_indices - 1};
    const bounds cells = intersect(type_bounds(column->type), lookup.table ? indexed : labels);
    /* Wide cells are saturated to 16 bits on the way, which spoils the values at both ends. */
    const bounds unspoilt = width == 1 ? (bounds){INT16_MIN + 1, INT16_MAX - 1}
                                       : (bounds){cells.low, cells.low + UINT16_MAX - 2};
    return type_width(column->type) > 2 ? intersect(cells, unspoilt) : cells;
}

static bool can_narrow(const bvd_column *column, size_t count, size_t width) {
    return width <= 2 && width <= type_width(column->type) && count * width >= MAX_LANES &&
           column->type != BVD_FLOAT16 && !column->byte_swapped;
}

/* The lookups' entries may differ. */
static bool are_alike(const bvd_column *a, const bvd_column *b) {
    return a->type == b->type && a->stride == b->stride && a->byte_swapped == b->byte_swapped &&
           !a->lookup.table == !b->lookup.table && a->lookup.first == b->lookup.first &&
           a->lookup.length == b->lookup.length;
}

/* Points the job at the runs from `first` on that are like it. */
static void gather_runs(const label_runs *runs, size_t first, narrowing *job) {
    const size_t stop = min_size(first + MAX_RUNS, runs->n_runs);
    const size_t group = min_size(MAX_RUNS, runs->n_runs);
    size_t run = first;
    for (; run < stop; run++) {
        if (runs->are_listed && !are_alike(runs->first + first, runs->first + run)) break;
        const size_t next = run + group;
        const bool wraps = next >= runs->n_runs && !runs->are_rows;
        job->runs[run - first] = (const char *)address_of(runs, run, runs->start);
        job->next[run - first] =
            (const char *)(wraps ? address_of(runs, next - runs->n_runs, runs->start + runs->count)
                                 : address_of(runs, next, runs->start));
    }
    job->n_runs = run - first;
}

/* Copies the runs from `first` on that can be read side by side. Returns how many, or 0. */
static size_t copy_group(const counting_table *kernels, const label_runs *runs, size_t first,
                         bounds labels, char *to, size_t pitch, size_t width) {
    const bvd_column *like = column_of(runs, first);
    const bounds cells = cell_bounds(like, labels, width);
    if (cells.low > cells.high) return 0;

    narrowing job;
    gather_runs(runs, first, &job);
    job.count = runs->count, job.type = like->type, job.stride = like->stride;
    job.low = (int32_t)cells.low, job.high = (int32_t)cells.high;
    job.origin = like->lookup.table ? like->lookup.first : 0;
    job.to = to, job.pitch = pitch;
    if (!kernels->narrow(&job, width)) return 0;

    for (size_t k = 0; like->lookup.table && k < job.n_runs; k++) {
        const bvd_lookup *lookup = &column_of(runs, first + k)->lookup;
        if (!kernels->look_up(lookup, to + k * pitch, runs->count, (uint32_t)labels.high, width)) {
            return 0;
        }
    }
    return job.n_runs;
}

bool bvd_copy_labels(const kernel_table *kernels, const label_runs *runs, size_t n_classes,
                     char *to, size_t pitch, bvd_type type) {
    const size_t width = type_width(type);
    const bounds labels = label_bounds(type, n_classes);
    for (size_t run = 0, n_copied; run < runs->n_runs; run += n_copied) {
        char *copy = to + run * pitch;
        n_copied = can_narrow(column_of(runs, run), runs->count, width)
                       ? copy_group(kernels->counting, runs, run, labels, copy, pitch, width)
                       : copy_slowly(kernels, runs, run, n_classes, copy, type);
        if (!n_copied) return false;
    }
    return true;
}
