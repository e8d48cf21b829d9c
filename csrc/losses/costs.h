/* A cost matrix of few classes, by products with a slot for each class. */

enum { COST_BLOCK = 5 }; /* the sums that are in registers at once */

/* In whole blocks, and with room to read a pair from any cost. */
INLINE size_t cost_pitch(size_t n_classes) { return round_up(n_classes, COST_BLOCK) + 1; }

/* The costs beyond that of the right answer, and then their transpose. */
INLINE bool subtract_diagonal(measurement *m) {
    const size_t n = m->n_classes, padded = cost_pitch(n);
    double *costs = reserve(&m->costs, 2 * n, padded * sizeof(double));
    for (size_t t = 0; costs && t < n; t++) {
        const double *given = m->problem->costs + t * n;
        for (size_t c = 0; c < n; c++) {
            costs[t * padded + c] = costs[(n + c) * padded + t] = given[c] - given[t];
        }
    }
    return costs;
}

typedef real class_costs[FEW_COSTS + COST_BLOCK];

/* out[c] is the summed cost of predicting c when the truth is drawn from `shares`; or, if
 * `flipped`, of predicting from `shares` when the truth is c. */
OUT_OF_LINE void multiply_costs(const measurement *m, slots shares, bool flipped, class_costs out) {
    const size_t n = m->n_classes, pitch = cost_pitch(n);
    const double *costs = (const double *)m->costs.data + flipped * n * pitch;
    for (size_t c = 0; c < n; c += COST_BLOCK) {
        real sums[COST_BLOCK] = {{0}};
        for (size_t k = 0; k < n; k++) {
            UNROLL for (size_t i = 0; i < COST_BLOCK; i++)
                sums[i] += *slot(shares, k) * costs[k * pitch + c + i];
        }
        UNROLL for (size_t i = 0; i < COST_BLOCK; i++)
            out[c + i] = sums[i];
    }
}

INLINE choice choose_cheapest(const measurement *m, ballot b, slots shares, class_costs costs) {
    multiply_costs(m, shares, false, costs);
    return choose_best(m->problem, b, (slots){costs, 1}, true, true);
}

INLINE summed_losses sum_few_costs(const measurement *m, ballot b, const standing *s) {
    const bvd_problem *p = m->problem;
    const size_t n = b.n_classes;
    class_costs for_truth, for_votes, is_optimal, from_optimal, to_votes;
    summed_losses sums = {sum_slots(b.truth, n), s->total,
                          .optimal = choose_cheapest(m, b, b.truth, for_truth),
                          .main = choose_cheapest(m, b, b.votes, for_votes)};
    for (size_t c = 0; c < n; c++) {
        const flags chosen = is_chosen(p, &sums.optimal, b.names[c], for_truth[c], true);
        is_optimal[c] = only(chosen, all(1));
        if (m->examples) add_description(&sums, s, chosen, b.names[c], *slot(b.votes, c));
    }
    multiply_costs(m, (slots){is_optimal, 1}, false, from_optimal);
    multiply_costs(m, b.votes, true, to_votes);
    for (size_t c = 0; c < n; c++) {
        const flags is_main = is_chosen(p, &sums.main, b.names[c], for_votes[c], true);
        sums.loss += *slot(b.truth, c) * to_votes[c];
        sums.optimal_loss += is_optimal[c] * to_votes[c];
        sums.bias += only(is_main, from_optimal[c]);
        sums.variance += only(is_main, to_votes[c]);
        sums.on_unbiased += only(is_main, is_optimal[c] * to_votes[c]);
        sums.unavoidable += *slot(b.truth, c) * p->costs[c * n + c];
    }
    sums.noise = sums.optimal.best;
    return sums;
}

INLINE real look_up(const double *table, real index) {
    const vec_u64 at = to_indices(index);
    real found = {0};
    UNROLL for (size_t i = 0; i < REAL_LANES; i++)
        found[i] = table[at[i]];
    return found;
}

/* The cost of all the votes, with each lane's own class as the truth. */
INLINE real cost_of_votes(const double *costs, ballot b, real truth) {
    const vec_u64 rows = to_indices(truth * (double)(int64_t)cost_pitch(b.n_classes));
    real sums[2] = {{0}, {0}};
    /* An odd number of classes ends in the gaps' slot, which costs nothing. */
    for (size_t c = 0; c < b.n_classes; c += 2) {
        const void *even[N_PIECES], *odd[N_PIECES];
        UNROLL for (size_t i = 0; i < N_PIECES; i++)
            even[i] = costs + rows[2 * i] + c, odd[i] = costs + rows[2 * i + 1] + c;
        const vec first = join_pieces(even), second = join_pieces(odd);
        sums[0] += *slot(b.votes, c) * (real)interleave_low(first, second, sizeof(double));
        sums[1] += *slot(b.votes, c + 1) * (real)interleave_high(first, second, sizeof(double));
    }
    return sums[0] + sums[1];
}

INLINE real next_tied(const choice *made, ballot b, const class_costs costs, real after) {
    real next = all((double)INFINITY);
    for (size_t c = 0; c < b.n_classes; c++) {
        const flags is_candidate = ties_for_best(made, costs[c], true) & IS(b.names[c] > after);
        next = lower_name(next, is_candidate, b.names[c]);
    }
    return next;
}

INLINE terms certain_cost_terms(const measurement *m, ballot b, real label, kind k) {
    const bvd_problem *p = m->problem;
    const double *costs = m->costs.data;
    const real n_votes =
        k != PLAIN && p->omit ? sum_slots(b.votes, b.n_classes) : all(m->predictions.total_weight);
    const flags kept = k == PLAIN ? ~(flags){0} : IS(n_votes > 0) & has_truth(p, label);
    const real truth = only(kept, label);
    standing s = describes(m, k) ? rank_votes(p, b, truth, true) : (standing){.total = {0}};
    s.total = n_votes;

    class_costs for_votes;
    summed_losses sums = open_certain_sums(&s, truth, cost_of_votes(costs, b, truth));
    sums.main = choose_cheapest(m, b, b.votes, for_votes);
    sums.unavoidable = look_up(p->costs, truth * (double)(int64_t)(b.n_classes + 1));
    const real true_row = truth * (double)(int64_t)cost_pitch(b.n_classes);
    /* Once around, unless a lane has a tie. Without votes every class ties. */
    for (real name = sums.main.lowest, left = only(kept, sums.main.count);;
         name = next_tied(&sums.main, b, for_votes, name)) {
        const flags counts = IS(left > 0) & is_finite(name);
        const real main = only(counts, name);
        sums.bias += only(counts, look_up(costs, true_row + main));
        sums.variance += only(counts, cost_of_votes(costs, b, main));
        sums.on_unbiased += only(counts & IS(main == truth), sums.loss);
        if (!any(IS((left -= 1) > 0))) return label_terms(m, &sums, &s, kept, true, k);
    }
}
