/* From the votes of the truth and of the models to the terms of a loss over labels. Votes stay
 * unscaled until the end, so that a term that should be 0 is. */

/* multiply_costs(), or its like under zero-one loss. The shares add up to `sum`. */
INLINE void expect_costs(const measurement *m, ballot b, slots shares, real sum, bool flipped,
                         real *out) {
    if (m->problem->loss == BVD_COSTS) {
        multiply_costs(m, shares, flipped, out);
    } else {
        for (size_t c = 0; c < b.n_classes; c++) out[c] = sum - *slot(shares, c);
    }
}

/* Also sets chosen[c] to 1 for the classes that are kept, else to 0. */
OUT_OF_LINE choice mark_best(const bvd_problem *p, ballot b, slots shares, real *costs,
                             bool wants_lowest, real *chosen) {
    const choice made = p->loss == BVD_COSTS
                            ? choose_best(p, b, (slots){costs, 1}, true, wants_lowest)
                            : choose_best(p, b, shares, false, wants_lowest);
    for (size_t c = 0; c < b.n_classes; c++) {
        chosen[c] = only(is_chosen(p, &made, b.names[c], *slot(made.scores, c)), all(1));
    }
    return made;
}

INLINE real votes_for(ballot b, real name) {
    flags votes = {0}; /* One class at most has any, and OR is quicker than adding. */
    for (size_t c = 0; c < b.n_classes; c++)
        votes |= IS(b.names[c] == name) & (flags)*slot(b.votes, c);
    return (real)votes;
}

/* No model can avoid the cost of a right answer. */
INLINE void add_unavoidable(terms *t, real cost) {
    t->loss += cost, t->noise += cost, t->noise_effect += cost;
}

/* Over the best of the other classes. */
INLINE real lead(real votes, real top, real second) {
    return votes - pick(IS(votes == top), second, top);
}

/* `is_optimal` is NULL if each example has one optimal class. */
OUT_OF_LINE void describe_labels(const measurement *m, ballot b, const real *is_optimal,
                                 choice optimal, choice main, const terms *t) {
    real top = {0}, second = {0};
    for (size_t c = 0; c < b.n_classes; c++) {
        second = greatest(second, least(top, *slot(b.votes, c)));
        top = greatest(top, *slot(b.votes, c));
    }
    const real shown_votes = votes_for(b, optimal.lowest);
    real margin = is_optimal ? (real){0} : lead(shown_votes, top, second);
    for (size_t c = 0; is_optimal && c < b.n_classes; c++) {
        margin += is_optimal[c] * lead(*slot(b.votes, c), top, second);
    }
    margin /= optimal.count * sum_slots(b.votes, b.n_classes);
    const flags order_correct =
        t->kept & IS(shown_votes == top) & IS(top - second > TIE_TOLERANCE * top);

    const bvd_examples *out = m->examples;
    write_reals(m, out->margin, 1, margin, t->kept);
    write_reals(m, out->variance_on_unbiased, 1, t->variance_on_unbiased, t->kept);
    const real main_label = only(t->kept, main.lowest),
               optimal_label = only(t->kept, optimal.lowest);
    for (size_t i = 0; i < m->count; i++) {
        out->main_label[m->index + i] = (int32_t)main_label[i];
        out->optimal_label[m->index + i] = (int32_t)optimal_label[i];
        out->order_correct[m->index + i] = order_correct[i] & 1;
        out->tied[m->index + i] = t->kept[i] & t->tied[i] & 1;
    }
}

INLINE terms kohavi_wolpert_terms(const bvd_problem *p, ballot b, real n_truths, real n_votes,
                                  flags kept) {
    real noise = {0}, bias = {0}, variance = {0};
    for (size_t c = 0; c < b.n_classes; c++) {
        const real truth = *slot(b.truth, c) / n_truths, share = *slot(b.votes, c) / n_votes;
        noise += truth * (1 - truth);
        bias += (truth - share) * (truth - share);
        variance += share * (1 - share);
    }
    terms t = additive_terms(noise / 2, bias / 2, variance / 2, kept);
    if (p->unbiased) t.bias -= only(IS(n_votes > 1), t.variance / (n_votes - 1));
    return t;
}

INLINE terms label_terms(const measurement *m, ballot b) {
    const bvd_problem *p = m->problem;
    const size_t n = b.n_classes;
    const real n_truths = sum_slots(b.truth, n), n_votes = sum_slots(b.votes, n);
    const flags kept = IS(n_truths > 0) & IS(n_votes > 0);
    if (p->loss == BVD_KOHAVI_WOLPERT) return kohavi_wolpert_terms(p, b, n_truths, n_votes, kept);

    const bool has_costs = p->loss == BVD_COSTS;
    real *is_optimal = b.scratch, *is_main = is_optimal + n;
    real *from_optimal = is_main + n, *to_main = from_optimal + n, *to_models = to_main + n;
    if (has_costs) multiply_costs(m, b.truth, false, from_optimal);
    const choice optimal = mark_best(p, b, b.truth, from_optimal, m->examples, is_optimal);
    expect_costs(m, b, (slots){is_optimal, 1}, optimal.count, false, from_optimal);
    if (has_costs) multiply_costs(m, b.votes, false, to_main);
    const choice main = mark_best(p, b, b.votes, to_main, m->examples, is_main);
    expect_costs(m, b, b.votes, n_votes, true, to_models);

    real loss = {0}, optimal_loss = {0}, bias = {0}, variance = {0}, on_unbiased = {0};
    for (size_t c = 0; c < n; c++) {
        loss += *slot(b.truth, c) * to_models[c];
        optimal_loss += is_optimal[c] * to_models[c];
        bias += is_main[c] * from_optimal[c];
        variance += is_main[c] * to_models[c];
        on_unbiased += is_optimal[c] * is_main[c] * to_models[c];
    }
    const real n_pairs = optimal.count * main.count;
    const real noise = has_costs ? optimal.best : n_truths - optimal.best;
    terms t = general_terms(noise / n_truths, bias / n_pairs, variance / (main.count * n_votes),
                            loss / (n_truths * n_votes), optimal_loss / (optimal.count * n_votes),
                            kept, m->examples);
    t.variance_on_unbiased = on_unbiased / (n_pairs * n_votes);
    t.tied = optimal.tied | main.tied;
    if (has_costs) {
        real unavoidable = {0};
        for (size_t c = 0; c < n; c++) unavoidable += *slot(b.truth, c) * p->costs[c * n + c];
        add_unavoidable(&t, unavoidable / n_truths);
    }
    if (m->examples) describe_labels(m, b, is_optimal, optimal, main, &t);
    return t;
}
