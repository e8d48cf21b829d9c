/* From a tile's slots to its examples' terms, and on to the sums. */

/* Sorting ranks several vectors at once, and keeps them in `sorted` for the next calls. */
INLINE const standing *sorted_standing(const measurement *m, size_t v, standing *sorted) {
    if (v % SORTED_VECTORS == 0) rank_by_sorting(m, v, sorted);
    return sorted + v % SORTED_VECTORS;
}

INLINE flags has_votes(const summed_losses *sums) {
    return IS(sums->n_truths > 0) & IS(sums->n_votes > 0);
}

/* Costs need only the total of the votes, unless examples are described. */
OUT_OF_LINE void find_cost_terms(const measurement *m, size_t v, terms *out) {
    const bvd_problem *p = m->problem;
    const ballot b = list_votes(m, v);
    standing s;
    if (m->examples) s = rank_votes(p, b, (real){0}, true);
    s.total = sum_slots(b.votes, b.n_classes);
    const summed_losses sums =
        has_many_costs(p) ? sum_many_costs(m, b, &s, v) : sum_few_costs(m, b, &s);
    *out = label_terms(m, &sums, &s, has_votes(&sums), true, ANY_TRUTH);
}

INLINE terms uncertain_label_terms(const measurement *m, size_t v, standing *sorted,
                                   bvd_loss loss) {
    terms t;
    if (loss == BVD_COSTS) return find_cost_terms(m, v, &t), t;
    const ballot b = list_votes(m, v);
    const standing s = m->counting == BY_SORTING ? *sorted_standing(m, v, sorted)
                                                 : rank_votes(m->problem, b, (real){0}, true);
    if (loss == BVD_KOHAVI_WOLPERT) return kohavi_wolpert_terms(m->problem, b, &s, ~(flags){0});
    const summed_losses sums = sum_zero_one(m, b, &s);
    return label_terms(m, &sums, &s, has_votes(&sums), false, ANY_TRUTH);
}

INLINE terms find_label_terms(const measurement *m, size_t v, standing *sorted, bvd_loss loss,
                              kind k) {
    const bvd_problem *p = m->problem;
    if (k == ANY_TRUTH) return uncertain_label_terms(m, v, sorted, loss);
    const real truth = load_kept(&m->truth, 0, v);
    if (loss == BVD_COSTS) return certain_cost_terms(m, class_ballot(m, v), truth, k);
    const bool in_full =
        loss == BVD_KOHAVI_WOLPERT || describes(m, k) || p->ties == BVD_TIES_LOWEST;
    standing s;
    if (m->counting == BY_SORTING) {
        s = *sorted_standing(m, v, sorted);
    } else if (in_full) {
        s = rank_votes(p, list_votes(m, v), truth, true);
    } else {
        s = rank_votes(p, list_votes(m, v), truth, false);
    }
    return loss == BVD_ZERO_ONE ? certain_zero_one_terms(m, &s, truth, k)
                                : certain_kohavi_wolpert_terms(p, &s, truth);
}

INLINE terms find_terms(const measurement *m, size_t v, standing *sorted, bvd_loss loss, kind k) {
    switch (loss) {
    case BVD_SQUARED: return squared_terms(m, v, k);
    case BVD_ABSOLUTE: return absolute_terms(m, v, k);
    case BVD_BRIER: return brier_terms(m, v, k);
    case BVD_LOG: return log_terms(m, v, k);
    default: return find_label_terms(m, v, sorted, loss, k);
    }
}

/* Terms that are 0, or the same as another, are left to finish_sums(). */
INLINE void add_terms(running_sums *sums, const terms *t, real weight, bvd_loss loss, kind k) {
#define ADD(term, value) sums->term += only(t->kept, weight * (value))
    ADD(loss, t->loss), ADD(bias, t->bias), ADD(variance, t->variance), ADD(weight, 1);
    sums->kept -= t->kept;
    if (k == ANY_TRUTH || loss == BVD_COSTS) ADD(noise, t->noise);
    if (is_additive(loss)) return;
    if (k == ANY_TRUTH || loss == BVD_COSTS) ADD(noise_effect, t->noise_effect);
    ADD(net_variance, t->net_variance);
    if (loss == BVD_ABSOLUTE) return;
    ADD(variance_on_unbiased, t->variance_on_unbiased);
    ADD(variance_on_biased, t->variance_on_unbiased - t->net_variance);
    sums->tied -= t->kept & t->tied;
#undef ADD
}

INLINE bvd_sums finish_sums(const running_sums *t, bvd_loss loss) {
    return (bvd_sums){.loss = total(t->loss),
                      .noise = total(t->noise),
                      .bias = total(t->bias),
                      .variance = total(t->variance),
                      .noise_effect = total(is_additive(loss) ? t->noise : t->noise_effect),
                      .net_variance = total(is_additive(loss) ? t->variance : t->net_variance),
                      .variance_on_unbiased = total(t->variance_on_unbiased),
                      .variance_on_biased = total(t->variance_on_biased),
                      .total_weight = total(t->weight),
                      .n_examples = sum_lanes((vec_u64)t->kept),
                      .n_ties = sum_lanes((vec_u64)t->tied)};
}

INLINE void write_terms(const measurement *m, const terms *t) {
#define WRITE(term) write_reals(m, m->examples->term, 1, t->term, t->kept)
    WRITE(loss), WRITE(noise), WRITE(bias), WRITE(variance), WRITE(noise_effect);
    WRITE(net_variance), WRITE(c1), WRITE(c2);
#undef WRITE
}

INLINE real load_weights(const double *weights, size_t count) {
    enum { AHEAD = 2 << 10 };
    prefetch(weights, AHEAD);
    if (count == REAL_LANES) return (real)load(weights);
    real some = {0};
    UNROLL for (size_t i = 0; i < REAL_LANES; i++)
        some[i] = weights[min_size(i, count - 1)];
    return some;
}

/* The tile begins at example `first`; `start` and `stop` count from there. A term that is not
 * finite spoils its sum, even at a weight of 0. */
INLINE bool close_vectors(measurement *m, size_t first, size_t start, size_t stop, bvd_loss loss,
                          kind k) {
    running_sums sums = m->sums; /* in registers */
    const double *weights = m->problem->sample_weight;
    standing sorted[SORTED_VECTORS];
    for (size_t i = start; i < stop; i += REAL_LANES) {
        const size_t count = k == PLAIN ? REAL_LANES : min_size(REAL_LANES, stop - i);
        if (k != PLAIN) m->index = first + i, m->count = count;
        terms t = find_terms(m, i / REAL_LANES, sorted, loss, k);
        t.kept = k == PLAIN ? ~(flags){0} : t.kept & (flags)first_bytes(count * sizeof(double));
        add_terms(&sums, &t, weights ? load_weights(weights + first + i, count) : all(1), loss, k);
        if (describes(m, k)) write_terms(m, &t);
    }
    m->sums = sums;
    return !any(~is_finite(sums.loss + sums.variance));
}

/* Plain loops take whole groups of vectors. */
#define DEFINE_CLOSE(name, loss)                                                    \
    OUT_OF_LINE bool name(measurement *m, size_t first, size_t n_examples) {        \
        const bool is_plain =                                                       \
            !m->examples && !m->problem->omit && m->predictions.total_weight > 0;   \
        const size_t n_plain =                                                      \
            is_plain ? n_examples - n_examples % (SORTED_VECTORS * REAL_LANES) : 0; \
        return (!n_plain || close_vectors(m, first, 0, n_plain, loss, PLAIN)) &&    \
               (n_plain == n_examples ||                                            \
                close_vectors(m, first, n_plain, n_examples, loss, CERTAIN));       \
    }

DEFINE_CLOSE(close_zero_one, BVD_ZERO_ONE)
DEFINE_CLOSE(close_costs, BVD_COSTS)
DEFINE_CLOSE(close_kohavi_wolpert, BVD_KOHAVI_WOLPERT)
DEFINE_CLOSE(close_squared, BVD_SQUARED)
DEFINE_CLOSE(close_absolute, BVD_ABSOLUTE)
DEFINE_CLOSE(close_log, BVD_LOG)
DEFINE_CLOSE(close_brier, BVD_BRIER)

OUT_OF_LINE bool close_any(measurement *m, size_t first, size_t n_examples) {
    if (m->problem->loss == BVD_ZERO_ONE)
        return close_vectors(m, first, 0, n_examples, BVD_ZERO_ONE, ANY_TRUTH);
    return close_vectors(m, first, 0, n_examples, m->problem->loss, ANY_TRUTH);
}

/* False if a term is not finite. */
INLINE bool close_tile(measurement *m, size_t first, size_t n_examples) {
    static bool (*const close_certain[])(measurement *, size_t,
                                         size_t) = {[BVD_ZERO_ONE] = close_zero_one,
                                                    [BVD_COSTS] = close_costs,
                                                    [BVD_KOHAVI_WOLPERT] = close_kohavi_wolpert,
                                                    [BVD_SQUARED] = close_squared,
                                                    [BVD_ABSOLUTE] = close_absolute,
                                                    [BVD_LOG] = close_log,
                                                    [BVD_BRIER] = close_brier};
    const bvd_problem *p = m->problem;
    if (p->loss == BVD_LOG) {
        find_main_scores(m, m->predictions.state, (n_examples + REAL_LANES - 1) / REAL_LANES);
    }
    const bool has_own_loop =
        p->truth.n_models == 1 && p->truth.form != BVD_PROBABILITIES && !has_many_costs(p);
    return (has_own_loop ? close_certain[p->loss] : close_any)(m, first, n_examples);
}
