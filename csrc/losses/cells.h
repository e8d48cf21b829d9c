/* Readies a panel of doubles for a loss: weights, gaps, checks and the softmax. */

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

INLINE bool check_probabilities_of_width(const panel *p, double tolerance, size_t width) {
    const double low = width > 1 ? 1 - tolerance : 0, high = width > 1 ? 1 + tolerance : 1;
    flags good = ~(flags){0};
    for (size_t v = 0; v < p->length / REAL_LANES; v++) {
        const slots cells = panel_cells(p, v);
        for (size_t j = 0; j < p->n_models; j++) {
            real sum = *slot(cells, j * width), lowest = sum;
            for (size_t c = 1; c < width; c++) {
                sum += *slot(cells, j * width + c);
                lowest = least(lowest, *slot(cells, j * width + c));
            }
            good &= IS(least(least(lowest, sum - low), high - sum) >= 0) & IS(sum == sum);
        }
    }
    return !any(~good);
}

/* Loops over so few classes are much faster unrolled. */
#define WITH_FEW_CLASSES(width, kernel, ...) \
    ((width) == 2   ? kernel(__VA_ARGS__, 2) \
     : (width) == 3 ? kernel(__VA_ARGS__, 3) \
                    : kernel(__VA_ARGS__, width))

OUT_OF_LINE bool check_probabilities(const panel *p, double tolerance) {
    if (p->width == 1) return check_probabilities_of_width(p, tolerance, 1);
    return WITH_FEW_CLASSES(p->width, check_probabilities_of_width, p, tolerance);
}

OUT_OF_LINE bool check_finite(const panel *p) {
    const real *cells = p->cells;
    flags good = ~(flags){0};
    for (size_t i = 0; i < p->n_models * p->width * p->length / REAL_LANES; i++) {
        good &= is_finite(cells[i]);
    }
    return !any(~good);
}

/* Subtracts the greatest of one model's logits, so that no exponential overflows. */
INLINE void centre_logits(slots cells, size_t first, size_t width) {
    real top = *slot(cells, first);
    for (size_t c = 1; c < width; c++) top = greatest(top, *slot(cells, first + c));
    for (size_t c = 0; c < width; c++) *slot(cells, first + c) -= top;
}

OUT_OF_LINE void logits_to_probabilities(const panel *p) {
    for (size_t v = 0; v < p->length / REAL_LANES; v++) {
        const slots cells = panel_cells(p, v);
        for (size_t first = 0; first < p->n_models * p->width; first += p->width) {
            if (p->width == 1) {
                const real logit = *slot(cells, first), odds = exponential(-absolute(logit));
                *slot(cells, first) = pick(IS(logit < 0), odds, all(1)) / (1 + odds);
                continue;
            }
            centre_logits(cells, first, p->width);
            real sum = {0};
            for (size_t c = first; c < first + p->width; c++) {
                sum += *slot(cells, c) = exponential(*slot(cells, c));
            }
            const real scale = 1 / sum;
            for (size_t c = first; c < first + p->width; c++) *slot(cells, c) *= scale;
        }
    }
}
