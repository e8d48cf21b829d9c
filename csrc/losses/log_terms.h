/* From the sums of log.h to the terms. The main prediction is the softmax of the mean scores. It is
 * found for a whole tile, a step at a time, so that logarithms and exponentials go abreast. */

/* What then takes the place of the models' normalisers. The scores become centred means. */
enum { LOG_VARIANCE = NORMALISERS, MAIN_LOG_NORMALISER };

/* Leaves the logarithms in the first of the two slots, as if they had been summed there. */
INLINE void finish_products(slots sum, size_t n_vectors) {
    for (size_t v = 0; v < n_vectors; v++) sum.first[v] = load_product(advance(sum, v));
    logarithms(sum.first, sum.first, n_vectors);
    for (size_t v = 0; v < n_vectors; v++) sum.first[v] += slot(sum, 1)[v] * (LN2_HIGH + LN2_LOW);
}

/* The first or the second slot of every class. */
INLINE slots each_class(slots state, size_t which) {
    return (slots){slot(state, SCORES + which), SUM_SLOTS * state.pitch};
}

/* Also begins the variance, and returns the most of it that may be rounding. */
INLINE real centre_scores(const measurement *m, slots state) {
    const slots scores = each_class(state, 0);
    const real per_model = per_weight(&m->predictions, state, CERTAIN);
    real top = *scores.first;
    for (size_t c = 1; c < m->n_classes; c++) top = greatest(top, *slot(scores, c));
    for (size_t c = 0; c < m->n_classes; c++)
        *slot(scores, c) = (*slot(scores, c) - top) * per_model;
    const real own_scale = *slot(state, NORMALISERS) * per_model, main_scale = top * per_model;
    *slot(state, LOG_VARIANCE) = own_scale - main_scale;
    return 4 * DBL_EPSILON * (1 + absolute(own_scale) + absolute(main_scale));
}

OUT_OF_LINE void find_main_scores(const measurement *m, slots state, size_t n_vectors) {
    const size_t n = m->n_classes;
    if (!m->predictions.model_weight) {
        const bool are_normal =
            has_single_scores(m->problem) && m->predictions.source->form == BVD_PROBABILITIES;
        if (!are_normal) finish_products(from_slot(state, NORMALISERS), n_vectors);
        for (size_t c = 0; m->predictions.source->form == BVD_PROBABILITIES && c < n; c++) {
            finish_products(class_scores(state, c), n_vectors);
        }
    }
    real *rounding = m->spare.data, *normalisers = slot(state, MAIN_LOG_NORMALISER);
    for (size_t v = 0; v < n_vectors; v++) rounding[v] = centre_scores(m, advance(state, v));
    const slots scores = each_class(state, 0), powers = each_class(state, 1);
    for (size_t c = 0; c < n; c++) exponentials(slot(scores, c), slot(powers, c), n_vectors);
    for (size_t v = 0; v < n_vectors; v++) normalisers[v] = sum_slots(advance(powers, v), n);
    logarithms(normalisers, normalisers, n_vectors);
    for (size_t v = 0; v < n_vectors; v++) {
        /* Models that agree leave rounding, of either sign. */
        const real variance = slot(state, LOG_VARIANCE)[v] - normalisers[v];
        slot(state, LOG_VARIANCE)[v] = only(~IS(variance < rounding[v]), variance);
    }
}

INLINE terms log_terms(const measurement *m, size_t v, kind k) {
    const slots state = advance(m->predictions.state, v);
    const bool single = has_single_scores(m->problem);
    const true_classes truth = read_truth(m, v, k);
    const flags kept = IS(truth.total > 0) & has_weight(&m->predictions, state);
    /* A single score's own class is always in the second place. */
    const size_t swapped = single && m->problem->positive == 0;
    real noise = {0}, main_loss = {0};
    for (size_t c = 0; c < m->n_classes; c++) {
        const real share = true_share(&truth, c ^ swapped);
        const real surprise = *slot(state, MAIN_LOG_NORMALISER) - *class_scores(state, c).first;
        main_loss += share * surprise;
        if (k == ANY_TRUTH) noise -= share * logarithm(greatest(share, all(DBL_MIN)));
        if (describes(m, k) && (!single || c == 1)) {
            write_predictions(m, single ? 0 : c, exponential(-surprise), share, kept);
        }
    }
    return additive_terms(noise, not_negative(main_loss - noise), *slot(state, LOG_VARIANCE), kept);
}
