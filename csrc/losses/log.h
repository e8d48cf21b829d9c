/* Log loss. A model's log probabilities are scores less the log of a normaliser. The slots sum
 * the two apart: the total weight, the log normalisers, and then each class's scores. */

enum {
    LOG_NORMALISERS = 1,
    SCORES,
    MAX_FACTORS = 16, /* so many clipped probabilities multiply without underflow */
};

INLINE size_t log_scratch(const side *s) {
    return 3 * s->reader.group * s->reader.panel_length / REAL_LANES;
}

/* Gives a panel of single scores a column for each of the two classes. */
INLINE panel add_negative_class(const measurement *m, const panel *p, real *room) {
    const panel both = {p->first_model, p->n_models, 2, p->length, .cells = room};
    const size_t positive = m->problem->positive;
    const bool logits = m->problem->predictions.form == BVD_LOGITS;
    for (size_t j = 0; j < p->n_models; j++) {
        for (size_t v = 0; v < p->length / REAL_LANES; v++) {
            const real score = *slot(panel_cells(p, v), j);
            *slot(panel_cells(&both, v), 2 * j + positive) = score;
            *slot(panel_cells(&both, v), 2 * j + 1 - positive) = logits ? (real){0} : 1 - score;
        }
    }
    return both;
}

/* Without weights, one logarithm of a product does for many models. */
INLINE real sum_logarithms(slots values, size_t count, const slots *weights) {
    real sum = {0};
    for (size_t j = 0; weights && j < count; j++) {
        sum += *slot(*weights, j) * logarithm(*slot(values, j));
    }
    for (size_t start = 0; !weights && start < count; start += MAX_FACTORS) {
        real product = *slot(values, start);
        for (size_t j = start + 1; j < min_size(count, start + MAX_FACTORS); j++) {
            product *= *slot(values, j);
        }
        sum += logarithm(product);
    }
    return sum;
}

INLINE real sum_scores(slots values, size_t count, const slots *weights) {
    real sum = {0};
    for (size_t j = 0; j < count; j++) {
        sum += weights ? *slot(*weights, j) * *slot(values, j) : *slot(values, j);
    }
    return sum;
}

OUT_OF_LINE void add_logarithms(const measurement *m, const side *s, const panel *read,
                                slots state) {
    real *normalisers = m->spare.data;
    const panel p =
        read->width > 1 ? *read : add_negative_class(m, read, normalisers + read->n_models);
    const bool logits = s->source->form == BVD_LOGITS;
    for (size_t v = 0; v < p.length / REAL_LANES; v++) {
        const slots cells = panel_cells(&p, v), sums = advance(state, v);
        const slots given = panel_weights(m, &p, v), *weights = s->weighted ? &given : NULL;
        for (size_t j = 0; j < p.n_models; j++) {
            real normaliser = {0};
            if (logits) centre_logits(cells, j * p.width, p.width);
            for (size_t c = j * p.width; c < (j + 1) * p.width; c++) {
                if (!logits) *slot(cells, c) = greatest(*slot(cells, c), all(DBL_EPSILON));
                normaliser += logits ? exponential(*slot(cells, c)) : *slot(cells, c);
            }
            normalisers[j] = normaliser;
        }
        *sums.first += weights ? sum_slots(given, p.n_models) : all((double)(int)p.n_models);
        *slot(sums, LOG_NORMALISERS) +=
            sum_logarithms((slots){normalisers, 1}, p.n_models, weights);
        for (size_t c = 0; c < p.width; c++) {
            const slots values = {slot(cells, c), cells.pitch * p.width};
            *slot(sums, SCORES + c) += logits ? sum_scores(values, p.n_models, weights)
                                              : sum_logarithms(values, p.n_models, weights);
        }
    }
}

INLINE terms log_terms(const measurement *m, slots truth, slots sums) {
    const size_t n = m->n_classes;
    const real n_truths = sum_slots(truth, n), per_model = 1 / *sums.first;
    const flags kept = IS(n_truths > 0) & IS(*sums.first > 0);

    /* The main prediction is the softmax of the mean scores. */
    real top = *slot(sums, SCORES), normaliser = {0};
    for (size_t c = 1; c < n; c++) top = greatest(top, *slot(sums, SCORES + c));
    for (size_t c = 0; c < n; c++) {
        const real score = *slot(sums, SCORES + c) = (*slot(sums, SCORES + c) - top) * per_model;
        normaliser += exponential(score);
    }
    const real log_normaliser = logarithm(normaliser);
    const real own_scale = *slot(sums, LOG_NORMALISERS) * per_model, main_scale = top * per_model;
    const real variance = own_scale - main_scale - log_normaliser;
    /* Models that agree leave rounding, of either sign. */
    const real rounding = 4 * DBL_EPSILON * (1 + absolute(own_scale) + absolute(main_scale));

    const bool certain = is_certain(m->problem);
    const bool single = has_single_scores(m->problem);
    real noise = {0}, main_loss = {0};
    for (size_t c = 0; c < n; c++) {
        const real share = certain ? *slot(truth, c) : *slot(truth, c) / n_truths;
        const real surprise = log_normaliser - *slot(sums, SCORES + c);
        main_loss += share * surprise;
        if (!certain) noise -= share * logarithm(greatest(share, all(DBL_MIN)));
        if (m->examples && (!single || c == m->problem->positive)) {
            write_predictions(m, single ? 0 : c, exponential(-surprise), share, kept);
        }
    }
    const real bias = main_loss - noise;
    return additive_terms(noise, only(~IS(bias < 0), bias),
                          only(~IS(variance < rounding), variance), kept);
}
