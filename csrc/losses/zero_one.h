/* Zero-one loss, in Domingos' terms and in Kohavi and Wolpert's. */

INLINE terms certain_zero_one_terms(const measurement *m, const standing *s, real truth, kind k) {
    const flags is_unbiased = is_chosen(m->problem, &s->main, truth, s->right, false);
    summed_losses sums = open_certain_sums(s, truth, s->total - s->right);
    sums.main = s->main;
    sums.bias = s->main.count - only(is_unbiased, all(1));
    sums.variance = s->main.count * (s->total - s->main.best);
    sums.on_unbiased = only(is_unbiased, sums.loss);
    return label_terms(m, &sums, s, IS(s->total > 0) & has_truth(m->problem, truth), false, k);
}

/* The ballot need list only the true classes. */
INLINE summed_losses sum_zero_one(const measurement *m, ballot b, const standing *s) {
    const bvd_problem *p = m->problem;
    summed_losses sums = {sum_slots(b.truth, b.n_classes), s->total,
                          .optimal = choose_best(p, b, b.truth, false, true), .main = s->main};
    real n_shared = {0};
    for (size_t c = 0; c < b.n_classes; c++) {
        const real truth = *slot(b.truth, c), votes = *slot(b.votes, c), wrong = s->total - votes;
        const flags is_optimal = is_chosen(p, &sums.optimal, b.names[c], truth, false);
        const flags is_both = is_optimal & is_chosen(p, &s->main, b.names[c], votes, false);
        sums.loss += truth * wrong;
        sums.optimal_loss += only(is_optimal, wrong);
        sums.on_unbiased += only(is_both, wrong);
        n_shared += only(is_both, all(1));
        if (m->examples) add_description(&sums, s, is_optimal, b.names[c], votes);
    }
    sums.noise = sums.n_truths - sums.optimal.best;
    sums.bias = sums.optimal.count * s->main.count - n_shared;
    sums.variance = s->main.count * (s->total - s->main.best);
    return sums;
}

/* So too here. */
INLINE terms kohavi_wolpert_terms(const bvd_problem *p, ballot b, const standing *s, flags kept) {
    const real n_truths = sum_slots(b.truth, b.n_classes), n_votes = s->total * s->scale;
    const real n_pairs = n_votes * n_votes;
    real noise = {0}, bias = {0}, listed_squares = {0};
    for (size_t c = 0; c < b.n_classes; c++) {
        const real truth = *slot(b.truth, c), votes = *slot(b.votes, c) * s->scale;
        const real miss = truth * n_votes - votes * n_truths;
        noise += truth * (n_truths - truth), bias += miss * miss, listed_squares += votes * votes;
    }
    const real per_truths = 0.5 / (n_truths * n_truths), per_pair = 1 / n_pairs;
    terms t = additive_terms(noise * per_truths,
                             (bias * per_truths + (s->squares - listed_squares) / 2) * per_pair,
                             not_negative(n_pairs - s->squares) / 2 * per_pair,
                             kept & IS(n_truths > 0) & IS(s->total > 0));
    if (p->unbiased) t.bias -= only(IS(s->total > 1), t.variance / (s->total - 1));
    return t;
}

INLINE terms certain_kohavi_wolpert_terms(const bvd_problem *p, const standing *s, real truth) {
    real one = all(1), right = s->right;
    const ballot b = {{&one, 0}, {&right, 0}, 1, &truth};
    return kohavi_wolpert_terms(p, b, s, has_truth(p, truth));
}
