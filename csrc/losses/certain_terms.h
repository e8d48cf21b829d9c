/* The terms of label_terms.h where each example has one true label. Sums over the true classes
 * then become look-ups. */

/* Over the votes, and over the main predictions that the tie rule keeps. */
typedef struct {
    real loss, bias, variance;
    flags has_true_main;
} summed_losses;

INLINE summed_losses sum_zero_one(const bvd_problem *p, ballot b, real truth, real n_votes,
                                  const choice *main) {
    const real right = votes_for(b, truth);
    const flags has_true_main = is_chosen(p, main, truth, right);
    return (summed_losses){n_votes - right, main->count - only(has_true_main, all(1)),
                           main->count * (n_votes - main->best), has_true_main};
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

INLINE real next_tied(const choice *best, ballot b, real after) {
    real next = all((double)INFINITY);
    for (size_t c = 0; c < b.n_classes; c++) {
        const flags is_candidate =
            ties_for_best(best, *slot(best->scores, c)) & IS(b.names[c] > after);
        next = lower_name(next, is_candidate, b.names[c]);
    }
    return next;
}

INLINE summed_losses sum_costs(const double *costs, ballot b, real truth, const choice *main) {
    summed_losses sums = {.loss = cost_of_votes(costs, b, truth)};
    const real true_row = truth * (double)(int64_t)cost_pitch(b.n_classes);
    /* Once around, unless a lane has a tie. */
    for (real name = main->lowest, left = main->count;; name = next_tied(main, b, name)) {
        const flags counts = IS(left > 0) & is_finite(name);
        const real label = only(counts, name);
        sums.bias += only(counts, look_up(costs, true_row + label));
        sums.variance += only(counts, cost_of_votes(costs, b, label));
        sums.has_true_main |= counts & IS(label == truth);
        if (!any(IS((left -= 1) > 0))) return sums;
    }
}

INLINE terms certain_terms(const measurement *m, ballot b, real label, bool has_costs, bool plain) {
    const bvd_problem *p = m->problem;
    const bool describes = !plain && m->examples;
    const real n_votes =
        !plain && p->omit ? sum_slots(b.votes, b.n_classes) : all(m->predictions.total_weight);
    const flags kept =
        plain ? ~(flags){0} : IS(n_votes > 0) & (IS(label != GAP) | IS(all(p->omit) == 0));
    const real truth = only(kept, label);

    if (has_costs) multiply_costs(m, b.votes, false, b.scratch);
    choice main = choose_best(p, b, has_costs ? (slots){b.scratch, 1} : b.votes, has_costs,
                              has_costs || describes);
    /* Without votes every class ties, and would be visited. */
    if (!plain) main.count = pick(kept, main.count, all(1));
    const summed_losses sums = has_costs ? sum_costs(m->costs.data, b, truth, &main)
                                         : sum_zero_one(p, b, truth, n_votes, &main);

    const real loss = sums.loss / n_votes, n_pairs = main.count * n_votes;
    terms t = general_terms((real){0}, sums.bias / main.count, sums.variance / n_pairs, loss, loss,
                            kept, describes);
    t.variance_on_unbiased = only(sums.has_true_main, sums.loss / n_pairs);
    t.tied = main.tied;
    const real diagonal = truth * (double)(int64_t)(b.n_classes + 1);
    if (has_costs) add_unavoidable(&t, look_up(p->costs, diagonal));
    const choice optimal = {.count = all(1), .lowest = truth};
    if (describes) describe_labels(m, b, NULL, optimal, main, &t);
    return t;
}
