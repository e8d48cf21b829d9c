/* From a tile's slots to its examples' terms, and on to the sums. */

/* The commonest problem has one truth for each example, no gaps and no sample weights, and asks
 * only for the sums. Its loops are compiled apart, without all that, but round as the others do. */
INLINE bool is_plain(const measurement *m) {
    const bvd_problem *p = m->problem;
    if (m->examples || p->omit || p->sample_weight || m->keeps_labels) return false;
    if (is_over_labels(p->loss)) return is_certain(p) && m->predictions.total_weight > 0;
    if (p->loss == BVD_ABSOLUTE || p->model_weight) return false;
    return p->loss == BVD_SQUARED ? p->truth.n_models == 1 : is_certain(p);
}

/* `plain` is a constant, here and in all that this calls. */
INLINE terms find_terms(const measurement *m, size_t v, bvd_loss loss, bool plain) {
    const slots truth = advance(m->truth.state, v), predictions = advance(m->predictions.state, v);
    switch (loss) {
    case BVD_SQUARED: return squared_terms(m, truth, predictions, plain);
    case BVD_ABSOLUTE: return absolute_terms(m, v);
    case BVD_BRIER: return brier_terms(m, truth, predictions, plain);
    case BVD_LOG: return log_terms(m, truth, predictions, plain);
    default: break;
    }
    const ballot b = !plain && m->keeps_labels
                         ? count_kept_labels(m, v)
                         : (ballot){truth, predictions, m->n_classes, m->names.data, m->spare.data};
    if (!plain && !is_certain(m->problem)) return label_terms(m, b);
    return certain_terms(m, b, *truth.first, loss == BVD_COSTS, plain);
}

INLINE void add_terms(running_sums *sums, terms t, real weight, flags kept, bool has_labels) {
#define ADD(term, value) sums->term += only(kept, weight * (value))
    ADD(loss, t.loss), ADD(noise, t.noise), ADD(bias, t.bias), ADD(variance, t.variance);
    ADD(noise_effect, t.noise_effect), ADD(net_variance, t.net_variance), ADD(weight, 1);
    sums->kept += only(kept, all(1));
    if (!has_labels) return;
    ADD(variance_on_unbiased, t.variance_on_unbiased);
    ADD(variance_on_biased, t.variance_on_unbiased - t.net_variance);
    sums->tied += only(kept & t.tied, all(1));
#undef ADD
}

/* Adds the current examples to the sums. False if one's loss is not finite. */
INLINE bool record_terms(measurement *m, terms t) {
    const flags kept = t.kept & (flags)first_bytes(m->count * sizeof(double));
    real weight = all(1);
    if (m->problem->sample_weight && m->count == REAL_LANES) {
        weight = (real)load(m->problem->sample_weight + m->index);
    } else if (m->problem->sample_weight) {
        for (size_t i = 0; i < m->count; i++) weight[i] = m->problem->sample_weight[m->index + i];
    }
    add_terms(&m->sums, t, weight, kept, is_over_labels(m->problem->loss));
    if (m->examples) {
#define WRITE(term) write_reals(m, m->examples->term, 1, t.term, kept)
        WRITE(loss), WRITE(noise), WRITE(bias), WRITE(variance), WRITE(noise_effect);
        WRITE(net_variance), WRITE(c1), WRITE(c2);
#undef WRITE
    }
    return !any(kept & ~is_finite(t.loss + t.variance));
}

INLINE bool add_plain_terms(measurement *m, size_t n_vectors, bvd_loss loss) {
    running_sums sums = m->sums; /* in registers */
    for (size_t v = 0; v < n_vectors; v++) {
        add_terms(&sums, find_terms(m, v, loss, true), all(1), ~(flags){0}, is_over_labels(loss));
    }
    m->sums = sums;
    return !any(~is_finite(sums.loss + sums.variance));
}

OUT_OF_LINE bool close_plain_vectors(measurement *m, size_t n_vectors) {
    switch (m->problem->loss) {
    case BVD_SQUARED: return add_plain_terms(m, n_vectors, BVD_SQUARED);
    case BVD_BRIER: return add_plain_terms(m, n_vectors, BVD_BRIER);
    case BVD_LOG: return add_plain_terms(m, n_vectors, BVD_LOG);
    case BVD_COSTS: return add_plain_terms(m, n_vectors, BVD_COSTS);
    default: return add_plain_terms(m, n_vectors, BVD_ZERO_ONE);
    }
}

/* False if a term is not finite. */
OUT_OF_LINE bool close_tile(measurement *m, size_t first, size_t n_examples) {
    if (m->problem->loss == BVD_LOG) {
        find_main_scores(m, m->predictions.state, (n_examples + REAL_LANES - 1) / REAL_LANES);
    }
    const size_t n_plain = is_plain(m) ? n_examples / REAL_LANES : 0;
    if (n_plain && !close_plain_vectors(m, n_plain)) return false;
    for (size_t i = n_plain * REAL_LANES; i < n_examples; i += REAL_LANES) {
        m->index = first + i, m->count = min_size(REAL_LANES, n_examples - i);
        if (!record_terms(m, find_terms(m, i / REAL_LANES, m->problem->loss, false))) return false;
    }
    return true;
}
