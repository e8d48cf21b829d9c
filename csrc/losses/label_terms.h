/* From the votes of the truth and of the models to the terms of a loss over labels. Votes stay
 * unscaled until the end, so that a term that should be 0 is. */

typedef struct {
    slots truth, votes;
    size_t n_classes;
    const real *names; /* each slot's label, or NULL if that is its index */
    real *scratch;     /* LABEL_SCRATCH vectors per class */
} ballot;

enum { LABEL_SCRATCH = 5, COST_BLOCK = 5, COST_ROWS = 16 };

INLINE real class_name(ballot b, size_t c) { return b.names ? b.names[c] : all((double)(int)c); }

/* out[c] is the summed cost of predicting c when the truth is drawn from `shares`, whose sum is
 * `sum`; or, if `flipped`, of predicting from `shares` when the truth is c. With costs, what
 * follows out[n] is overwritten too. */
INLINE void expect_costs(const double *costs, size_t n, slots shares, real sum, bool flipped,
                         real *out) {
    if (!costs) {
        for (size_t c = 0; c < n; c++) out[c] = sum - *slot(shares, c);
        return;
    }
    const size_t padded = round_up(n, COST_BLOCK);
    costs += flipped * n * padded;
    for (size_t start = 0; start < n; start += COST_ROWS) {
        const size_t stop = min_size(n, start + COST_ROWS);
        /* Most of many classes have no votes. */
        if (start &&
            !any(IS(sum_slots((slots){slot(shares, start), shares.pitch}, stop - start) != 0)))
            continue;
        for (size_t c = 0; c < n; c += COST_BLOCK) {
            real sums[COST_BLOCK];
            UNROLL for (size_t i = 0; i < COST_BLOCK; i++)
                sums[i] = start ? out[c + i] : (real){0};
            for (size_t k = start; k < stop; k++) {
                const real share = *slot(shares, k);
                UNROLL for (size_t i = 0; i < COST_BLOCK; i++)
                    sums[i] += share * costs[k * padded + c + i];
            }
            UNROLL for (size_t i = 0; i < COST_BLOCK; i++)
                out[c + i] = sums[i];
        }
    }
}

typedef struct {
    real cost;
    real count;  /* of the classes that are chosen */
    real lowest; /* of those that tie */
    flags tied;
} choice;

/* Sets chosen[c] to 1 for the classes of least cost that the tie rule keeps, else to 0. */
INLINE choice choose_cheapest(const bvd_problem *p, ballot b, const real *costs, real sum,
                              bool wants_lowest, real *chosen) {
    choice best = {.cost = costs[0], .lowest = all((double)INFINITY)};
    for (size_t c = 1; c < b.n_classes; c++) best.cost = least(best.cost, costs[c]);
    /* Under zero-one loss it is the votes, not their complement, that are compared. */
    const real limit =
        best.cost + TIE_TOLERANCE * (p->loss == BVD_COSTS ? best.cost : sum - best.cost);
    for (size_t c = 0; c < b.n_classes; c++) {
        best.count += chosen[c] = only(IS(costs[c] <= limit), all(1));
    }
    for (size_t c = 0; (wants_lowest || p->ties == BVD_TIES_LOWEST) && c < b.n_classes; c++) {
        best.lowest =
            least(best.lowest, pick(IS(chosen[c] != 0), class_name(b, c), all((double)INFINITY)));
    }
    best.tied = IS(best.count > 1);
    if (p->ties == BVD_TIES_LOWEST) {
        for (size_t c = 0; c < b.n_classes; c++) {
            chosen[c] = only(IS(class_name(b, c) == best.lowest), chosen[c]);
        }
        best.count = all(1);
    }
    return best;
}

OUT_OF_LINE void describe_labels(const measurement *m, ballot b, const real *is_optimal,
                                 choice optimal, choice main, const terms *t) {
    real top = {0}, second = {0}, margin = {0}, shown_votes = {0};
    for (size_t c = 0; c < b.n_classes; c++) {
        second = greatest(second, least(top, *slot(b.votes, c)));
        top = greatest(top, *slot(b.votes, c));
    }
    for (size_t c = 0; c < b.n_classes; c++) {
        const real votes = *slot(b.votes, c);
        margin += is_optimal[c] * (votes - pick(IS(votes == top), second, top));
        shown_votes += only(IS(class_name(b, c) == optimal.lowest), is_optimal[c] * votes);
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

    const double *costs = m->costs.data;
    real *is_optimal = b.scratch, *is_main = is_optimal + n;
    real *from_optimal = is_main + n, *to_main = from_optimal + n, *to_models = to_main + n;
    choice optimal = {.count = all(1)};
    if (is_certain(p)) {
        for (size_t c = 0; c < n; c++) is_optimal[c] = *slot(b.truth, c);
        for (size_t c = 0; m->examples && c < n; c++)
            optimal.lowest += is_optimal[c] * class_name(b, c);
    } else {
        expect_costs(costs, n, b.truth, n_truths, false, from_optimal);
        optimal = choose_cheapest(p, b, from_optimal, n_truths, true, is_optimal);
    }
    expect_costs(costs, n, (slots){is_optimal, 1}, optimal.count, false, from_optimal);
    expect_costs(costs, n, b.votes, n_votes, false, to_main);
    const choice main = choose_cheapest(p, b, to_main, n_votes, m->examples, is_main);
    if (costs) {
        expect_costs(costs, n, b.votes, n_votes, true, to_models);
    } else {
        to_models = to_main;
    }

    real loss = {0}, optimal_loss = {0}, bias = {0}, variance = {0}, on_unbiased = {0};
    for (size_t c = 0; c < n; c++) {
        loss += *slot(b.truth, c) * to_models[c];
        optimal_loss += is_optimal[c] * to_models[c];
        bias += is_main[c] * from_optimal[c];
        variance += is_main[c] * to_models[c];
        on_unbiased += is_optimal[c] * is_main[c] * to_models[c];
    }
    const real n_pairs = optimal.count * main.count;
    terms t = general_terms(optimal.cost / n_truths, bias / n_pairs,
                            variance / (main.count * n_votes), loss / (n_truths * n_votes),
                            optimal_loss / (optimal.count * n_votes), kept, m->examples);
    t.variance_on_unbiased = on_unbiased / (n_pairs * n_votes);
    t.tied = optimal.tied | main.tied;
    if (costs) { /* No model can avoid the cost of a right answer. */
        real unavoidable = {0};
        for (size_t c = 0; c < n; c++) unavoidable += *slot(b.truth, c) * p->costs[c * n + c];
        unavoidable /= n_truths;
        t.loss += unavoidable, t.noise += unavoidable, t.noise_effect += unavoidable;
    }
    if (m->examples) describe_labels(m, b, is_optimal, optimal, main, &t);
    return t;
}

/* The costs beyond that of the right answer, and then their transpose, in rows of whole blocks. */
INLINE bool subtract_diagonal(measurement *m) {
    const size_t n = m->n_classes, padded = round_up(n, COST_BLOCK);
    double *costs = reserve(&m->costs, 2 * n, padded * sizeof(double));
    for (size_t t = 0; costs && t < n; t++) {
        const double *given = m->problem->costs + t * n;
        for (size_t c = 0; c < n; c++) {
            costs[t * padded + c] = costs[(n + c) * padded + t] = given[c] - given[t];
        }
    }
    return costs;
}
