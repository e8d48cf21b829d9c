/* Absolute loss. A median needs every value, so the slots keep them: each output's models in
 * turn and then, if the side has any, their weights. */

OUT_OF_LINE void keep_values(const measurement *m, const side *s, const panel *read, slots state) {
    const panel p = *read; /* a copy that the stores cannot alias */
    const size_t n = s->source->n_models, n_vectors = p.length / REAL_LANES;
    for (size_t j = 0; j < p.n_models; j++) {
        real *to = slot(state, p.first_model + j);
        for (size_t c = 0; c < p.width; c++, to += n * state.pitch) {
            for (size_t v = 0; v < n_vectors; v++)
                to[v] = load_reals(&p, j * p.width + c, v * REAL_LANES, p.is_float32);
        }
        for (size_t v = 0; s->weighted && v < n_vectors; v++)
            to[v] = *slot(panel_weights(m, &p, v), j);
    }
}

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

INLINE real distance_from(sample x, size_t j, real from) {
    const real distance = absolute(*slot(x.values, j) - from);
    return x.weights.first ? *slot(x.weights, j) * distance : distance;
}

/* From two places at once, as each sum waits for its last step. */
INLINE void mean_distances(sample x, real a, real b, real *means) {
    real sums[2] = {{0}, {0}};
    for (size_t j = 0; j < x.count; j++)
        sums[0] += distance_from(x, j, a), sums[1] += distance_from(x, j, b);
    means[0] = sums[0] / x.weight, means[1] = sums[1] / x.weight;
}

INLINE real mean_distance(sample x, real from) {
    real means[2];
    return mean_distances(x, from, from, means), means[0];
}

INLINE terms absolute_terms(const measurement *m, size_t v, kind k) {
    const size_t width = n_outputs(m->predictions.source);
    real noise = {0}, bias = {0}, variance = {0}, loss = {0}, optimal_loss = {0};
    flags kept = {0};
    for (size_t c = 0; c < width; c++) {
        const sample t = read_sample(&m->truth, v, c), y = read_sample(&m->predictions, v, c);
        const real optimal = k != ANY_TRUTH ? *t.values.first : median(m, &m->truth, t),
                   main = median(m, &m->predictions, y);
        real means[2];
        mean_distances(y, optimal, main, means);
        const real from_optimal = means[0];
        real from_truths = {0};
        for (size_t j = 0; k == ANY_TRUTH && j < t.count; j++) {
            const real weight = t.weights.first ? *slot(t.weights, j) : all(1);
            from_truths += weight * mean_distance(y, *slot(t.values, j));
        }
        kept = IS(t.weight > 0) & IS(y.weight > 0);
        if (k == ANY_TRUTH) noise += mean_distance(t, optimal);
        bias += absolute(main - optimal);
        variance += means[1];
        loss += k != ANY_TRUTH ? from_optimal : from_truths / t.weight;
        optimal_loss += from_optimal;
        if (describes(m, k)) write_predictions(m, c, main, optimal, kept);
    }
    const double scale = 1 / (double)(int64_t)width;
    return general_terms(scale * noise, scale * bias, scale * variance, scale * loss,
                         scale * optimal_loss, kept, describes(m, k));
}
