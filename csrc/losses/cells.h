/* Readies a panel of numbers for a loss: weights, gaps, checks and the softmax. */

INLINE double model_weight(const side *s, size_t model) {
    return s->model_weight ? s->model_weight[model] : 1;
}

/* The weights of a panel's models, in the panel's own layout; unset unless the side has any. */
INLINE slots panel_weights(const measurement *m, const panel *p, size_t v) {
    return (slots){(real *)m->weights.data + v, p->length / REAL_LANES};
}

/* A value that passes every check, or that leaves log loss's sums and products as they are. */
INLINE double harmless_cell(const bvd_problem *problem, const side *s, size_t width) {
    if (s->source->form != BVD_PROBABILITIES) return 0;
    if (width == 1) return 0.5;
    return problem->loss == BVD_LOG && !s->model_weight ? 1 : 1 / (double)width;
}

/* Gives gaps a weight of 0, and cells without weight a harmless value. */
OUT_OF_LINE void weigh_cells(measurement *m, const side *s, const panel *read) {
    const panel copy = *read, *p = &copy; /* which the stores cannot alias */
    const real harmless = all(harmless_cell(m->problem, s, p->width));
    real *const weights = m->weights.data;
    const flags omit = IS(all(m->problem->omit) != 0);
    for (size_t j = 0; j < p->n_models; j++) {
        const real weight = all(model_weight(s, p->first_model + j));
        for (size_t v = 0; v < p->length / REAL_LANES; v++) {
            const slots cells = panel_cells(p, v);
            flags unused = IS(weight == 0);
            for (size_t c = j * p->width; c < (j + 1) * p->width; c++) {
                unused |= omit & IS(*slot(cells, c) != *slot(cells, c));
            }
            for (size_t c = j * p->width; c < (j + 1) * p->width; c++) {
                *slot(cells, c) = pick(unused, harmless, *slot(cells, c));
            }
            weights[j * (p->length / REAL_LANES) + v] = only(~unused, weight);
        }
    }
}

typedef struct {
    vec low, high;
} cell_range;

INLINE cell_range allowed_range(bvd_form form, size_t size) {
    const double largest = size == sizeof(float) ? FLT_MAX : DBL_MAX;
    return form == BVD_PROBABILITIES
               ? (cell_range){all_numbers(0, size), all_numbers(1, size)}
               : (cell_range){all_numbers(-largest, size), all_numbers(largest, size)};
}

/* A NaN is not. */
INLINE vec is_outside(cell_range allowed, vec cells, size_t size) {
    return is_below(cells, allowed.low, size) | is_below(allowed.high, cells, size);
}

INLINE bool columns_are_in_range(bvd_form form, const panel *p, bool omit, size_t size) {
    const cell_range allowed = allowed_range(form, size);
    vec fit = ~(vec){0};
    for (size_t column = 0; column < p->n_models * p->width; column++) {
        for (size_t at = 0; at < p->length * size; at += VECTOR_BYTES) {
            const vec cells = load_cells(p, column, at);
            fit &= omit ? (vec)~is_outside(allowed, cells, size)
                        : (vec)(is_at_most(allowed.low, cells, size) &
                                is_at_most(cells, allowed.high, size));
        }
    }
    return !byte_bits(~fit);
}

/* The whole check, unless the cells are probabilities that must sum to 1. */
OUT_OF_LINE bool cells_are_in_range(const measurement *m, bvd_form form, const panel *p) {
    const bool omit = m->problem->omit;
    return p->is_float32 ? columns_are_in_range(form, p, omit, sizeof(float))
                         : columns_are_in_range(form, p, omit, sizeof(double));
}

INLINE size_t count_vectors(const panel *p) {
    return p->n_models * p->width * p->length / REAL_LANES;
}

/* For one model and CHAINS vectors of examples. Subtracts the greatest logit, so that nothing
 * overflows, and sums the exponentials. If `keeps_them`, these replace the centred logits.
 * Returns where a logit is not finite. */
INLINE flags sum_exponentials(slots logits, size_t width, bool keeps_them, real *sums) {
    real top[CHAINS], x[CHAINS], sum[CHAINS] = {{0}};
    flags nans = {0};
    UNROLL for (size_t k = 0; k < CHAINS; k++)
        top[k] = logits.first[k];
    for (size_t c = 0; c < width; c++) {
        UNROLL for (size_t k = 0; k < CHAINS; k++) {
            top[k] = greatest(top[k], slot(logits, c)[k]);
            nans |= (flags)(slot(logits, c)[k] * 0);
        }
    }
    for (size_t c = 0; width > 2 && c < width; c++) {
        real powers[CHAINS];
        UNROLL for (size_t k = 0; k < CHAINS; k++)
            x[k] = slot(logits, c)[k] - top[k];
        exponentials_abreast(x, powers, CHAINS);
        UNROLL for (size_t k = 0; k < CHAINS; k++)
            sum[k] += powers[k], slot(logits, c)[k] = keeps_them ? powers[k] : x[k];
    }
    if (width == 2) { /* One of the two powers is 1. */
        real powers[CHAINS];
        UNROLL for (size_t k = 0; k < CHAINS; k++)
            x[k] = -absolute(logits.first[k] - slot(logits, 1)[k]);
        exponentials_abreast(x, powers, CHAINS);
        UNROLL for (size_t k = 0; k < 2 * CHAINS; k++) {
            real *cell = slot(logits, k % 2) + k / 2;
            *cell = keeps_them ? pick(IS(*cell == top[k / 2]), all(1), powers[k / 2])
                               : *cell - top[k / 2];
            sum[k / 2] = 1 + powers[k / 2];
        }
    }
    UNROLL for (size_t k = 0; k < CHAINS; k++)
        sums[k] = sum[k];
    return IS((real)nans != 0);
}

/* False if a logit is not finite. */
OUT_OF_LINE bool logits_to_probabilities(const panel *read) {
    const panel p = *read; /* a copy that the stores cannot alias */
    flags bad = {0};
    for (real *cell = p.cells; p.width == 1 && cell < (real *)p.cells + count_vectors(&p); cell++) {
        const real odds = exponential(-absolute(*cell));
        bad |= ~is_finite(*cell);
        *cell = pick(IS(*cell < 0), odds, all(1)) / (1 + odds);
    }
    for (size_t j = 0; p.width > 1 && j < p.n_models; j++) {
        for (size_t v = 0; v < p.length / REAL_LANES; v += CHAINS) {
            const slots cells = from_slot(panel_cells(&p, v), j * p.width);
            real scale[CHAINS];
            bad |= sum_exponentials(cells, p.width, true, scale);
            UNROLL for (size_t k = 0; k < CHAINS; k++)
                scale[k] = 1 / scale[k];
            for (size_t c = 0; c < p.width; c++) {
                UNROLL for (size_t k = 0; k < CHAINS; k++)
                    slot(cells, c)[k] *= scale[k];
            }
        }
    }
    return !any(bad);
}
