/* Absolute loss. A median needs every value, so the slots keep them: each output's models in
 * turn and then, if the side has any, their weights. */

OUT_OF_LINE void keep_values(const measurement *m, const side *s, const panel *p, slots state) {
    const size_t n = s->source->n_models, bytes = p->length * sizeof(double);
    for (size_t j = 0; j < p->n_models; j++) {
        const size_t model = p->first_model + j;
        for (size_t c = 0; c <= p->width; c++) {
            if (c == p->width && !s->weighted) break;
            const real *from = c < p->width ? slot(panel_cells(p, 0), j * p->width + c)
                                            : slot(panel_weights(m, p, 0), j);
            real *to = slot(state, c * n + model);
            for (size_t v = 0; v < bytes / VECTOR_BYTES; v++) to[v] = from[v];
        }
    }
}

/* One output's values, for a vector of examples. */
typedef struct {
    slots values, weights; /* the weights are NULL if they are all 1 */
    size_t count;
    real weight;
} sample;

INLINE sample read_sample(const side *s, size_t v, size_t output) {
    const slots state = advance(s->state, v);
    const size_t n = s->source->n_models;
    sample x = {{slot(state, output * n), state.pitch}, {0}, n, all((double)(int64_t)n)};
    if (s->weighted) {
        x.weights = (slots){slot(state, n_outputs(s->source) * n), state.pitch};
        x.weight = sum_slots(x.weights, n);
    }
    return x;
}

INLINE real mean_distance(sample x, real from) {
    real sum = {0};
    for (size_t j = 0; j < x.count; j++) {
        const real distance = absolute(*slot(x.values, j) - from);
        sum += x.weights.first ? *slot(x.weights, j) * distance : distance;
    }
    return sum / x.weight;
}

/* Bisects for the least values whose cumulative weights pass half, less and more the tolerance.
 * They differ where the weight splits evenly between two values. */
INLINE real weighted_median(sample x, const real *sorted) {
    const real half = x.weight / 2, slack = TIE_TOLERANCE * half;
    const real goals[2] = {half - slack, half + slack};
    vec_u64 below[2] = {{0}, {0}};
    for (size_t left = x.count;; left -= left / 2) {
        double picked[2][REAL_LANES];
        for (size_t k = 0; k < 2; k++) {
            for (size_t i = 0; i < REAL_LANES; i++) {
                picked[k][i] = sorted[below[k][i] + max_size(left / 2, 1) - 1][i];
            }
        }
        const real probes[2] = {(real)load(picked[0]), (real)load(picked[1])};
        if (left == 1) return probes[0] / 2 + probes[1] / 2;
        real weights[2] = {{0}, {0}};
        for (size_t j = 0; j < x.count; j++) {
            UNROLL for (size_t k = 0; k < 2; k++) {
                weights[k] += only(IS(*slot(x.values, j) <= probes[k]), *slot(x.weights, j));
            }
        }
        for (size_t k = 0; k < 2; k++) below[k] += (vec_u64)IS(weights[k] <= goals[k]) & left / 2;
    }
}

INLINE size_t median_scratch(const bvd_problem *p) {
    return 2 * max_size(max_size(p->truth.n_models, p->predictions.n_models), SORT_BLOCK);
}

INLINE real median(const measurement *m, sample x) {
    if (x.count == 1) return *x.values.first;
    real *sorted = m->spare.data;
    for (size_t j = 0; j < x.count; j++) sorted[j] = *slot(x.values, j);
    sort_doubles((vec *)sorted, x.count);
    if (x.weights.first) return weighted_median(x, sorted);
    return sorted[(x.count - 1) / 2] / 2 + sorted[x.count / 2] / 2;
}

INLINE terms absolute_terms(const measurement *m, size_t v) {
    const size_t width = n_outputs(m->predictions.source);
    real noise = {0}, bias = {0}, variance = {0}, loss = {0}, optimal_loss = {0};
    flags kept = {0};
    for (size_t c = 0; c < width; c++) {
        const sample t = read_sample(&m->truth, v, c), y = read_sample(&m->predictions, v, c);
        const real optimal = median(m, t), main = median(m, y);
        const real from_optimal = mean_distance(y, optimal);
        real from_truths = {0};
        for (size_t k = 0; t.count > 1 && k < t.count; k++) {
            const real weight = t.weights.first ? *slot(t.weights, k) : all(1);
            from_truths += weight * mean_distance(y, *slot(t.values, k));
        }
        kept = IS(t.weight > 0) & IS(y.weight > 0);
        noise += mean_distance(t, optimal);
        bias += absolute(main - optimal);
        variance += mean_distance(y, main);
        loss += t.count > 1 ? from_truths / t.weight : from_optimal;
        optimal_loss += from_optimal;
        if (m->examples) write_predictions(m, c, main, optimal, kept);
    }
    const double scale = 1 / (double)(int64_t)width;
    return general_terms(scale * noise, scale * bias, scale * variance, scale * loss,
                         scale * optimal_loss, kept, m->examples);
}
