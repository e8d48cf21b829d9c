/* The moments of squared.h without panels, where each example's values lie side by side. */

/* Partial sums along a row: as many for every instruction set, so that all round alike. */
enum { ROW_LANES = 8, ROW_VECTORS = ROW_LANES / REAL_LANES };

/* Shorter rows spend more on summing across lanes than a transpose costs. */
INLINE bool has_long_rows(const side *s) {
    const bvd_source *source = s->source;
    const bvd_column *matrix = &source->matrix;
    return !s->weighted && !source->columns && !source->width && source->form == BVD_VALUES &&
           source->n_models >= 3 * ROW_LANES && matrix->type >= BVD_FLOAT32 &&
           !matrix->byte_swapped && source->model_stride == (ptrdiff_t)type_width(matrix->type);
}

INLINE double sum_across(const real *sums) {
    typedef double pair __attribute__((vector_size(2 * sizeof(double))));
    pair pairs[ROW_LANES / 2];
    UNROLL for (size_t i = 0; i < ROW_LANES; i += 2) {
        const real v = sums[i / REAL_LANES];
        pairs[i / 2] = (pair){v[i % REAL_LANES], v[i % REAL_LANES + 1]};
    }
    const pair sum = (pairs[0] + pairs[2]) + (pairs[1] + pairs[3]);
    return sum[0] + sum[1];
}

INLINE real load_row(const char *from, size_t model, size_t size) {
    return size == sizeof(float) ? load_floats(from + model * size)
                                 : (real)load(from + model * size);
}

INLINE void add_row_moments_of_size(const side *s, size_t first, size_t n_examples, size_t size) {
    const size_t n_models = s->source->n_models, last = n_models - ROW_LANES;
    const ptrdiff_t stride = s->source->matrix.stride;
    const char *from = (const char *)s->source->matrix.data + (ptrdiff_t)first * stride;
    const slots state = s->state;
    /* The last step overlaps the one before it, rather than read past the row. */
    flags fresh[ROW_VECTORS] = {{0}};
    for (size_t i = -n_models % ROW_LANES; i < ROW_LANES; i++)
        fresh[i / REAL_LANES][i % REAL_LANES] = -1;

    for (size_t i = 0; i < n_examples; i++, from += i < n_examples ? stride : 0) {
        const double origin = load_row(from, 0, size)[0];
        real sums[ROW_VECTORS] = {{0}}, squares[ROW_VECTORS] = {{0}};
        for (size_t j = 0; j < last; j += ROW_LANES) {
            UNROLL for (size_t k = 0; k < ROW_VECTORS; k++) {
                const real offset = load_row(from, j + k * REAL_LANES, size) - origin;
                sums[k] += offset, squares[k] += offset * offset;
            }
        }
        UNROLL for (size_t k = 0; k < ROW_VECTORS; k++) {
            const real offset =
                only(fresh[k], load_row(from, last + k * REAL_LANES, size) - origin);
            sums[k] += offset, squares[k] += offset * offset;
        }
        ((double *)slot(state, TOTAL_WEIGHT))[i] = (double)(int64_t)n_models;
        ((double *)slot(state, ORIGIN))[i] = origin;
        ((double *)slot(state, SUM))[i] = sum_across(sums);
        ((double *)slot(state, SQUARES))[i] = sum_across(squares);
    }
}

OUT_OF_LINE void add_row_moments(const side *s, size_t first, size_t n_examples) {
    if (s->source->matrix.type == BVD_FLOAT32) {
        add_row_moments_of_size(s, first, n_examples, sizeof(float));
    } else {
        add_row_moments_of_size(s, first, n_examples, sizeof(double));
    }
}
