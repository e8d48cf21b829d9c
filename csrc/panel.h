/* Reads a source, a little at a time, as "panels": a few models' cells for a few examples,
 * as int32 labels or as doubles. Whatever the input's layout, the losses then work on vectors
 * of examples, and add up each example's models in the same order. */
#ifndef BVD_PANEL_H
#define BVD_PANEL_H

#include "run.h"

/* Stands for a missing label, if gaps are omitted. */
#define GAP INT32_MIN

/* A panel has no more columns than this, unless it has only a few models. */
enum { MAX_PANEL_COLUMNS = 128 };

/* The columns that each model takes. */
static inline size_t n_outputs(const bvd_source *source) { return max_size(source->width, 1); }

typedef struct {
    const char *first;
    uintptr_t later; /* what to prefetch meanwhile: a vector's bytes for each class that is read */
} model_rows;

typedef struct {
    size_t first_model, n_models;
    size_t width;  /* columns for each model: its classes or outputs, or 1 */
    size_t length; /* of a column: whole vectors, padded with copies of the first example */
    void *cells;   /* column c of model j starts (j * width + c) * pitch bytes on */
    ptrdiff_t pitch;

    /* Only for a reader that takes cells as they are. */
    bool is_float32;
    size_t ahead; /* unless 0, the cells are the input itself: prefetch this many bytes on */
    /* Unless NULL, in place of the cells: each model's rows of classes in the input, `pitch` bytes
     * apart. A piece may be read from any cell. */
    const model_rows *rows;
} panel;

#endif
