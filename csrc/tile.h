/* What the kernels that count zero-one votes read and write. */
#ifndef BVD_TILE_H
#define BVD_TILE_H

#include "buffer.h"
#include "bvd.h"
#include "totals.h"

enum {
    /* Kernels count in bytes, so they empty their counters after this many votes. */
    BYTE_COUNTER_MAX = 255,
    /* The widest vector that counts, and so the most examples that one holds. */
    MAX_LANES = 32,
    /* Strips of no more models stay in registers. */
    MAX_UNROLLED_MODELS = 5,
    /* Runs that are copied side by side, as memory is fastest with about this many streams. */
    MAX_RUNS = 8,
    /* Shuffles are cheap only within pieces of this many bytes. */
    PIECE_BYTES = 16,
};

static inline bool is_float(bvd_type type) { return type >= BVD_FLOAT16; }
static inline bool is_signed(bvd_type type) { return is_float(type) || type % 2; }

static inline size_t type_width(bvd_type type) {
    return is_float(type) ? (size_t)2 << (type - BVD_FLOAT16) : (size_t)1 << (type / 2);
}

/* A label's "code" is its bits, and its "key" is code ^ sign_bit. Keys are unsigned
 * and sort as the labels do, and key - sign_bit is the label again. */
static inline uint64_t sign_bit(bvd_type type) {
    return (uint64_t)is_signed(type) << (8 * type_width(type) - 1);
}

/* A run of examples whose labels are all native integers of one type. Either each
 * example is contiguous ("rows") or each model is, with an example per vector lane
 * ("lanes"). */
typedef struct {
    size_t first; /* the index of its first example in the whole input */
    size_t n_examples;
    size_t n_models;
    bvd_type type;
    const char *truth;

    bool rows;
    const char *data;
    ptrdiff_t pitch;           /* bytes from one contiguous run to the next */
    const bvd_column *columns; /* in place of data and pitch, unless NULL */
    size_t spare_bytes;        /* of a rows tile: readable bytes after its last row */
} tile;

static inline const char *tile_run(const tile *t, size_t index) {
    if (t->columns) {
        return (const char *)t->columns[index].data + t->first * type_width(t->type);
    }
    return t->data + (ptrdiff_t)index * t->pitch;
}

/* Whether a contest left so many of a tile's examples open that counting in full is faster. */
static inline bool too_many_open(const tile *t, size_t n_open) {
    return n_open > t->n_examples / 8;
}

/* Runs of native cells to be copied as narrow labels. */
typedef struct {
    const char *runs[MAX_RUNS];
    const char *next[MAX_RUNS]; /* what will be read after each; never dereferenced */
    size_t n_runs;
    size_t count;  /* in each run: enough to fill MAX_LANES bytes */
    bvd_type type; /* no narrower than the labels, and not BVD_FLOAT16 */
    ptrdiff_t stride;

    /* Within the range of the cells' type, and no further apart than the labels' allows. For cells
     * of over two bytes, see cell_bounds() in labels.c. */
    int32_t low, high;
    int32_t origin; /* subtracted from each cell */
    char *to;
    size_t pitch; /* bytes from one run's labels to the next's */
} narrowing;

/* The keys that a histogram covers. The length is a power of two, or 0 for none. */
typedef struct {
    uint64_t first;
    uint32_t length;
} key_window;

/* Where the kernels put their results, and their scratch memory. */
typedef struct {
    bvd_ties ties;
    totals sums;
    bool out_of_memory;

    buffer rows;      /* examples gathered from a lanes tile */
    buffer lanes;     /* the state of a contest across lanes */
    buffer histogram; /* all zero between examples */
    buffer sparse_histogram;
    uint32_t sparse_base;
    key_window window;
    buffer hash_table;
} workspace;

#endif
