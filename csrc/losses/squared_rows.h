/* The moments of moments.h without panels, where each example's values lie side by side. */

/* Partial sums along a row: as many for every instruction set, so that all round alike. */
enum { ROW_LANES = 8, ROW_VECTORS = ROW_LANES / REAL_LANES };

/* Shorter rows spend more on summing across lanes than a transpose costs. */
INLINE bool has_long_rows(bvd_loss loss, const side *s) {
    const bvd_source *source = s->source;
    const bvd_column *matrix = &source->matrix;
    const bool has_gaps_and_weights = s->model_weight && s->has_gaps;
    return s->reader.as_they_are && !has_gaps_and_weights && !source->columns && !source->width &&
           (loss == BVD_SQUARED ||
            (loss == BVD_BRIER && source->form == BVD_PROBABILITIES && !s->weighted)) &&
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

typedef struct {
    real weights[ROW_VECTORS], sums[ROW_VECTORS], squares[ROW_VECTORS];
    extremes seen;
} row_moments;

typedef enum { EQUAL_ROWS, PROBABILITY_ROWS, WEIGHTED_ROWS, GAPPED_ROWS } row_kind;

/* Of ROW_LANES models from j on, adds those that are `fresh`. */
INLINE void add_row_step(row_moments *r, const char *from, const double *weights, size_t j,
                         double origin, const flags *fresh, row_kind how, size_t size) {
    UNROLL for (size_t k = 0; k < ROW_VECTORS; k++) {
        const real value = load_widened(from + (j + k * REAL_LANES) * size, size);
        if (how == PROBABILITY_ROWS) extend(&r->seen, value);
        flags counts = fresh ? fresh[k] : ~(flags){0};
        if (how == GAPPED_ROWS) counts &= IS(value == value), r->weights[k] += only(counts, all(1));
        const real offset = only(counts, value - origin);
        const real weighted =
            how == WEIGHTED_ROWS ? offset * (real)load(weights + j + k * REAL_LANES) : offset;
        r->sums[k] += weighted, r->squares[k] += weighted * offset;
    }
}

/* The origin is the heaviest model's value, or the first that is not a gap. */
INLINE bool add_rows(const side *s, size_t first, size_t n_examples, row_kind how, size_t size) {
    const size_t n_models = s->source->n_models, last = n_models - ROW_LANES;
    const ptrdiff_t stride = s->source->matrix.stride;
    const char *from = (const char *)s->source->matrix.data + (ptrdiff_t)first * stride;
    const double *weights = s->model_weight;
    const slots state = s->state;
    /* The last step overlaps the one before it, rather than read past the row. */
    flags fresh[ROW_VECTORS] = {{0}};
    for (size_t i = -n_models % ROW_LANES; i < ROW_LANES; i++)
        fresh[i / REAL_LANES][i % REAL_LANES] = -1;
    size_t heaviest = 0;
    for (size_t j = 0; how == WEIGHTED_ROWS && j < n_models; j++)
        heaviest = weights[j] > weights[heaviest] ? j : heaviest;

    bool all_finite = true;
    flags misfits = {0};
    for (size_t i = 0; i < n_examples; i++, from += i < n_examples ? stride : 0) {
        double origin = load_number(from + heaviest * size, size);
        for (size_t j = 1; how == GAPPED_ROWS && origin != origin && j < n_models; j++)
            origin = load_number(from + j * size, size);
        row_moments r = {.sums = {{0}}};
        for (size_t j = 0; j < last; j += ROW_LANES) {
            add_row_step(&r, from, weights, j, origin, NULL, how, size);
        }
        add_row_step(&r, from, weights, last, origin, fresh, how, size);
        misfits |= misfit_probabilities(r.seen);
        const double sum = sum_across(r.sums);
        if (how == GAPPED_ROWS) {
            ((double *)slot(state, TOTAL_WEIGHT))[i] = sum_across(r.weights);
            all_finite &= sum - sum == 0;
        }
        ((double *)slot(state, ORIGIN))[i] = origin;
        ((double *)slot(state, SUM))[i] = sum;
        ((double *)slot(state, SQUARES))[i] = sum_across(r.squares);
    }
    return all_finite && !any(misfits);
}

INLINE bool add_rows_of_size(const side *s, size_t first, size_t n_examples, size_t size) {
    if (s->source->form == BVD_PROBABILITIES)
        return add_rows(s, first, n_examples, PROBABILITY_ROWS, size);
    return !s->weighted      ? add_rows(s, first, n_examples, EQUAL_ROWS, size)
           : s->model_weight ? add_rows(s, first, n_examples, WEIGHTED_ROWS, size)
                             : add_rows(s, first, n_examples, GAPPED_ROWS, size);
}

/* False if a cell is bad in a way that the loss might not show. */
OUT_OF_LINE bool add_row_moments(const side *s, size_t first, size_t n_examples) {
    return s->source->matrix.type == BVD_FLOAT32
               ? add_rows_of_size(s, first, n_examples, sizeof(float))
               : add_rows_of_size(s, first, n_examples, sizeof(double));
}
