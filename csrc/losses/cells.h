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

/* What each of a prediction's cells, and their sum, must lie between. */
typedef struct {
    double low, high, least_sum, greatest_sum;
} limits;

INLINE limits find_limits(const bvd_problem *problem, bvd_form form, const panel *p) {
    const double largest = p->is_float32 ? FLT_MAX : DBL_MAX;
    if (form != BVD_PROBABILITIES) return (limits){-largest, largest, -(double)INFINITY, INFINITY};
    if (p->width == 1) return (limits){0, 1, 0, 1};
    /* The rounding of this sum must not refuse a good row. */
    const double slack = problem->tolerance + p->is_float32 * (double)(int)p->width * FLT_EPSILON;
    return (limits){0, largest, 1 - slack, 1 + slack};
}

/* Checks the cells and, unless `labels` is NULL, writes each prediction's first maximum. */
#define DEFINE_SCAN(name, number, integer, minimum, maximum)                                      \
    INLINE bool name(const panel *p, limits l, int32_t *labels, size_t width) {                   \
        enum { LANES = VECTOR_BYTES / sizeof(number) };                                           \
        typedef number numbers __attribute__((vector_size(VECTOR_BYTES)));                        \
        typedef integer marks __attribute__((vector_size(VECTOR_BYTES)));                         \
        typedef int32_t classes __attribute__((vector_size(LANES * sizeof(int32_t))));            \
        numbers lowest = {0}, highest = {0};                                                      \
        marks good = ~(marks){0};                                                                 \
        for (size_t i = 0; i < p->length; i += LANES) {                                           \
            for (size_t j = 0; j < p->n_models; j++) {                                            \
                numbers sum = (numbers)load_cells(p, j * width, i * sizeof(number)), top = sum,   \
                        bottom = sum;                                                             \
                marks best = {0}, index = {0};                                                    \
                for (size_t c = 1; c < width; c++) {                                              \
                    const numbers x = (numbers)load_cells(p, j * width + c, i * sizeof(number));  \
                    const marks higher = (marks)(x > top);                                        \
                    index += 1;                                                                   \
                    best = (higher & index) | (~higher & best);                                   \
                    sum += x;                                                                     \
                    top = (numbers)maximum((vec)top, (vec)x);                                     \
                    bottom = (numbers)minimum((vec)bottom, (vec)x);                               \
                }                                                                                 \
                lowest = (numbers)minimum((vec)lowest, (vec)bottom);                              \
                highest = (numbers)maximum((vec)highest, (vec)top);                               \
                good &=                                                                           \
                    (marks)(sum >= (number)l.least_sum) & (marks)(sum <= (number)l.greatest_sum); \
                if (labels)                                                                       \
                    *(classes *)(labels + j * p->length + i) =                                    \
                        __builtin_convertvector(best, classes);                                   \
            }                                                                                     \
        }                                                                                         \
        good &= (marks)(lowest >= (number)l.low) & (marks)(highest <= (number)l.high);            \
        return !byte_bits((vec)~good);                                                            \
    }

DEFINE_SCAN(scan_floats, float, int32_t, min_floats, max_floats)
DEFINE_SCAN(scan_doubles, double, int64_t, min_doubles, max_doubles)

INLINE bool scan_of_width(const panel *p, limits l, int32_t *labels, size_t width) {
    if (p->is_float32)
        return labels ? scan_floats(p, l, labels, width) : scan_floats(p, l, NULL, width);
    return labels ? scan_doubles(p, l, labels, width) : scan_doubles(p, l, NULL, width);
}

OUT_OF_LINE bool scan_cells(const bvd_problem *problem, bvd_form form, const panel *read,
                            int32_t *labels) {
    const panel p = *read; /* a copy that the stores cannot alias */
    const limits l = find_limits(problem, form, &p);
    switch (p.width) { /* Loops over so few classes are much faster unrolled. */
    case 1: return scan_of_width(&p, l, labels, 1);
    case 2: return scan_of_width(&p, l, labels, 2);
    case 3: return scan_of_width(&p, l, labels, 3);
    default: return scan_of_width(&p, l, labels, p.width);
    }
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
