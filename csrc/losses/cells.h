/* Readies a panel of numbers for a loss: weights, gaps, checks and the softmax. */

INLINE double model_weight(const side *s, size_t model) {
    return s->model_weight ? s->model_weight[model] : 1;
}

/* The weights of a panel's models, in the panel's own layout; unset unless the side has any. */
INLINE slots panel_weights(const measurement *m, const panel *p, size_t v) {
    return (slots){(real *)m->weights.data + v, p->length / REAL_LANES};
}

/* Gives gaps a weight of 0. Cells without weight get a value that passes every check. */
OUT_OF_LINE void weigh_cells(measurement *m, const side *s, const panel *p) {
    const real harmless = all(1 / (double)p->width);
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
            *slot(panel_weights(m, p, v), j) = only(~unused, weight);
        }
    }
}

INLINE bool columns_are_in_range(bvd_form form, const panel *p, size_t size) {
    const double largest = size == sizeof(float) ? FLT_MAX : DBL_MAX;
    const vec low = all_numbers(form == BVD_PROBABILITIES ? 0 : -largest, size);
    const vec high = all_numbers(form == BVD_PROBABILITIES ? 1 : largest, size);
    vec fit = ~(vec){0};
    for (size_t at = 0; at < p->length * size; at += VECTOR_BYTES) {
        for (size_t column = 0; column < p->n_models * p->width; column++) {
            const vec cells = load_cells(p, column, at);
            fit &= is_at_most(low, cells, size) & is_at_most(cells, high, size);
        }
    }
    return !byte_bits(~fit);
}

/* The whole check, unless the cells are probabilities that must sum to 1. */
OUT_OF_LINE bool cells_are_in_range(bvd_form form, const panel *p) {
    return p->is_float32 ? columns_are_in_range(form, p, sizeof(float))
                         : columns_are_in_range(form, p, sizeof(double));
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
    for (size_t c = 0; c < width; c++) {
        real powers[CHAINS];
        UNROLL for (size_t k = 0; k < CHAINS; k++)
            x[k] = slot(logits, c)[k] - top[k];
        exponentials_abreast(x, powers, CHAINS);
        UNROLL for (size_t k = 0; k < CHAINS; k++)
            sum[k] += powers[k], slot(logits, c)[k] = keeps_them ? powers[k] : x[k];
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
