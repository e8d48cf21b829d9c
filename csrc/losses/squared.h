/* Squared and Brier loss, from weighted moments. These are taken about one of the values
 * themselves, so a large offset costs no precision. */

/* Slot 0 is the total weight, and each output has three more. */
enum { ORIGIN = 1, SUM, SQUARES, MOMENT_SLOTS = 3 };

INLINE void load_values(const panel *p, size_t column, size_t v, real *values, bool is_float32) {
    if (is_float32) {
        const float *from = (const float *)((const char *)p->cells + (ptrdiff_t)column * p->pitch);
        if (p->ahead) prefetch(from, p->ahead + v * VECTOR_BYTES / 2);
        UNROLL for (size_t k = 0; k < CHAINS; k++)
            values[k] = load_floats((const char *)from + (v + k) * VECTOR_BYTES / 2);
    } else {
        UNROLL for (size_t k = 0; k < CHAINS; k++)
            values[k] = (real)load_cells(p, column, (v + k) * VECTOR_BYTES);
    }
}

/* Needs no cleared slots. */
INLINE void add_plain_moments(const panel *p, slots state, bool is_float32) {
    const real n_models = all((double)(int64_t)(p->first_model + p->n_models));
    for (size_t v = 0; v < p->length / REAL_LANES; v += CHAINS) {
        UNROLL for (size_t k = 0; k < CHAINS; k++)
            state.first[v + k] = n_models;
        for (size_t c = 0; c < p->width; c++) {
            const slots moments = {slot(state, MOMENT_SLOTS * c) + v, state.pitch};
            real origin[CHAINS], sum[CHAINS] = {{0}}, squares[CHAINS] = {{0}}, values[CHAINS];
            if (!p->first_model) load_values(p, c, v, slot(moments, ORIGIN), is_float32);
            UNROLL for (size_t k = 0; k < CHAINS; k++) {
                origin[k] = slot(moments, ORIGIN)[k];
                if (p->first_model)
                    sum[k] = slot(moments, SUM)[k], squares[k] = slot(moments, SQUARES)[k];
            }
            for (size_t j = 0; j < p->n_models; j++) {
                load_values(p, j * p->width + c, v, values, is_float32);
                UNROLL for (size_t k = 0; k < CHAINS; k++) {
                    const real offset = values[k] - origin[k];
                    sum[k] += offset;
                    squares[k] += offset * offset;
                }
            }
            UNROLL for (size_t k = 0; k < CHAINS; k++) {
                slot(moments, SUM)[k] = sum[k], slot(moments, SQUARES)[k] = squares[k];
            }
        }
    }
}

INLINE void add_weighted_moments(const measurement *m, const panel *p, slots state) {
    for (size_t v = 0; v < p->length / REAL_LANES; v++) {
        const slots cells = panel_cells(p, v), weights = panel_weights(m, p, v);
        const real earlier_weight = state.first[v];
        for (size_t c = 0; c < p->width; c++) {
            const slots moments = {slot(state, MOMENT_SLOTS * c) + v, state.pitch};
            real origin = *slot(moments, ORIGIN), sum = *slot(moments, SUM);
            real squares = *slot(moments, SQUARES), weight = earlier_weight;
            for (size_t j = 0; j < p->n_models; j++) {
                const real value = *slot(cells, j * p->width + c), w = *slot(weights, j);
                /* A value of little weight may be far out, so a much heavier one replaces it. */
                const flags heavier = IS(w > 16 * weight);
                if (__builtin_expect(any(heavier), false)) {
                    const real step = only(heavier, value - origin), moved = sum - weight * step;
                    squares -= step * (sum + moved);
                    sum = moved;
                    origin = pick(heavier, value, origin);
                }
                const real offset = only(IS(w != 0), value - origin), weighted = w * offset;
                weight += w;
                sum += weighted;
                squares += weighted * offset;
            }
            *slot(moments, ORIGIN) = origin, *slot(moments, SUM) = sum;
            *slot(moments, SQUARES) = squares, state.first[v] = weight;
        }
    }
}

OUT_OF_LINE void add_moments(const measurement *m, const side *s, const panel *p, slots state) {
    const panel source = *p; /* a copy that the stores cannot alias */
    if (s->weighted) {
        add_weighted_moments(m, &source, state);
    } else if (source.is_float32) {
        add_plain_moments(&source, state, true);
    } else {
        add_plain_moments(&source, state, false);
    }
}

typedef struct {
    real origin, offset; /* the mean is their sum */
    real variance;
} spread;

INLINE spread read_spread(slots state, size_t output, real inverse_weight) {
    const slots moments = {slot(state, MOMENT_SLOTS * output), state.pitch};
    const real offset = *slot(moments, SUM) * inverse_weight;
    const real variance = *slot(moments, SQUARES) * inverse_weight - offset * offset;
    return (spread){*slot(moments, ORIGIN), offset, only(~IS(variance < 0), variance)};
}

INLINE terms squared_terms(const measurement *m, slots truth, slots predictions) {
    const size_t width = n_outputs(m->predictions.source);
    const flags kept = IS(*truth.first > 0) & IS(*predictions.first > 0);
    const real per_truth = 1 / *truth.first, per_model = 1 / *predictions.first;
    real noise = {0}, bias = {0}, variance = {0};
    for (size_t c = 0; c < width; c++) {
        const spread t = read_spread(truth, c, per_truth),
                     y = read_spread(predictions, c, per_model);
        const real miss = (y.origin - t.origin) + (y.offset - t.offset);
        noise += t.variance, bias += miss * miss, variance += y.variance;
        write_predictions(m, c, y.origin + y.offset, t.origin + t.offset, kept);
    }
    const double scale = 1 / (double)(int64_t)width;
    return additive_terms(scale * noise, scale * bias, scale * variance, kept);
}

INLINE terms brier_terms(const measurement *m, slots truth, slots predictions) {
    const bool single = has_single_scores(m->problem);
    const real n_truths = sum_slots(truth, m->n_classes), per_model = 1 / *predictions.first;
    const flags kept = IS(n_truths > 0) & IS(*predictions.first > 0);
    real noise = {0}, bias = {0}, variance = {0};
    for (size_t c = 0; c < n_outputs(m->predictions.source); c++) {
        const real share = *slot(truth, single ? m->problem->positive : c) / n_truths;
        const spread y = read_spread(predictions, c, per_model);
        const real miss = (y.origin - share) + y.offset;
        noise += share * (1 - share), bias += miss * miss, variance += y.variance;
        write_predictions(m, c, y.origin + y.offset, share, kept);
    }
    const double scale = m->problem->predictions.width == 2 ? 0.5 : 1;
    return additive_terms(scale * noise, scale * bias, scale * variance, kept);
}
