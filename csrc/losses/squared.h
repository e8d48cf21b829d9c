/* From moments to the terms of squared and Brier loss. */

/* A side's mean and variance, read an output at a time. */
typedef struct {
    slots state;
    real per_weight;
    real origin, offset; /* the output's mean is their sum */
    real variance;       /* of all the outputs, once all are read */
} spread;

/* Without gaps, a division outside the loop over the examples does for all of them. */
INLINE real per_weight(const side *s, slots state, kind k) {
    return k != PLAIN && s->has_gaps ? 1 / *slot(state, TOTAL_WEIGHT) : all(s->per_weight);
}

INLINE spread open_spread(slots state, real scale) {
    return (spread){state, scale, .variance = *slot(state, SQUARES) * scale};
}

INLINE void read_output(spread *s, size_t output) {
    const slots moments = output_moments(s->state, output);
    s->origin = *slot(moments, ORIGIN), s->offset = *slot(moments, SUM) * s->per_weight;
    s->variance -= s->offset * s->offset;
}

INLINE terms squared_terms(const measurement *m, size_t v, kind k) {
    const slots truth = advance(m->truth.state, v), predictions = advance(m->predictions.state, v);
    const size_t width = n_outputs(m->predictions.source);
    const flags kept = has_weight(&m->truth, truth) & has_weight(&m->predictions, predictions);
    spread t = open_spread(truth, per_weight(&m->truth, truth, k));
    spread y = open_spread(predictions, per_weight(&m->predictions, predictions, k));
    real bias = {0};
    for (size_t c = 0; c < width; c++) {
        read_output(&t, c), read_output(&y, c);
        const real miss = (y.origin - t.origin) + (k != ANY_TRUTH ? y.offset : y.offset - t.offset);
        bias += miss * miss;
        if (describes(m, k))
            write_predictions(m, c, y.origin + y.offset,
                              k != ANY_TRUTH ? t.origin : t.origin + t.offset, kept);
    }
    const double scale = 1 / (double)(int64_t)width;
    const real noise = k != ANY_TRUTH ? (real){0} : scale * not_negative(t.variance);
    return additive_terms(noise, scale * bias, scale * not_negative(y.variance), kept);
}

INLINE terms brier_terms(const measurement *m, size_t v, kind k) {
    const slots predictions = advance(m->predictions.state, v);
    const size_t first_class = has_single_scores(m->problem) ? m->problem->positive : 0;
    const true_classes truth = read_truth(m, v, k);
    const flags kept = IS(truth.total > 0) & has_weight(&m->predictions, predictions);
    spread y = open_spread(predictions, per_weight(&m->predictions, predictions, k));
    real noise = {0}, bias = {0};
    for (size_t c = 0; c < n_outputs(m->predictions.source); c++) {
        const real share = true_share(&truth, first_class + c);
        read_output(&y, c);
        const real miss = (y.origin - share) + y.offset;
        bias += miss * miss;
        if (k == ANY_TRUTH) noise += share * (1 - share);
        if (describes(m, k)) write_predictions(m, c, y.origin + y.offset, share, kept);
    }
    const double scale = m->problem->predictions.width == 2 ? 0.5 : 1;
    return additive_terms(scale * noise, scale * bias, scale * not_negative(y.variance), kept);
}
