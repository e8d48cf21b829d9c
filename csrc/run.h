/* Reads a run of cells of any type, stride and byte order as native numbers of one type. */
#ifndef BVD_RUN_H
#define BVD_RUN_H

#include "kernels.h"

static inline bvd_column model_column(const bvd_source *source, size_t model) {
    if (source->columns) return source->columns[model];
    bvd_column column = source->matrix;
    column.data = (const char *)column.data + (ptrdiff_t)model * source->model_stride;
    return column;
}

static inline bool has_valid_types(const bvd_source *source) {
    bool valid = source->n_models > 0;
    for (size_t j = 0; j < (source->columns ? source->n_models : 1); j++) {
        valid &= (unsigned)model_column(source, j).type <= BVD_FLOAT64;
    }
    return valid;
}

/* Converts `count` cells, from index `start` on, to an integer type or to BVD_FLOAT64.
 * False if one does not fit. */
bool bvd_read_run(const kernel_table *kernels, bvd_column run, size_t start, size_t count, void *to,
                  bvd_type type);

#endif
