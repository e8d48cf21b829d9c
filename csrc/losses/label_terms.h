/* From the summed losses of a vector of examples to the terms of a loss over labels. */

/* Over pairs of: the truth's votes, the optimal classes, the main classes and the models' votes.
 * They stay unscaled until the end, so that a term that should be 0 is. Costs are those beyond the
 * cost of the right answer. */
typedef struct {
    real n_truths, n_votes;
    choice optimal, main;
    real noise;        /* the truth against one optimal class */
    real loss;         /* the truth against the votes */
    real optimal_loss; /* optimal against the votes */
    real bias;         /* optimal against main */
    real variance;     /* main against the votes */
    real on_unbiased;  /* the same, for main classes that are optimal */
    real unavoidable;  /* the truth's cost of right answers */
    /* Only for describing examples. */
    real lead, shown_votes; /* of all the optimal classes, and of the lowest */
} summed_losses;

INLINE void describe_labels(const measurement *m, const summed_losses *sums, const standing *votes,
                            const terms *t) {
    const bvd_examples *out = m->examples;
    const real top = votes->main.best;
    const flags order_correct =
        IS(sums->shown_votes == top) & IS(top - votes->second > TIE_TOLERANCE * top);
    write_reals(m, out->margin, 1, sums->lead / (sums->optimal.count * sums->n_votes), t->kept);
    write_reals(m, out->variance_on_unbiased, 1, t->variance_on_unbiased, t->kept);
    write_labels(m, out->main_label, only(t->kept, sums->main.lowest));
    write_labels(m, out->optimal_label, only(t->kept, sums->optimal.lowest));
    write_flags(m, out->order_correct, t->kept & order_correct);
    write_flags(m, out->tied, t->kept & t->tied);
}

INLINE terms label_terms(const measurement *m, const summed_losses *s, const standing *votes,
                         flags kept, bool has_costs, kind k) {
    const real n_pairs = s->optimal.count * s->main.count;
    terms t = general_terms(
        s->noise / s->n_truths, s->bias / n_pairs, s->variance / (s->main.count * s->n_votes),
        s->loss / (s->n_truths * s->n_votes), s->optimal_loss / (s->optimal.count * s->n_votes),
        kept, describes(m, k));
    t.variance_on_unbiased = s->on_unbiased / (n_pairs * s->n_votes);
    t.tied = s->optimal.tied | s->main.tied;
    if (has_costs) {
        const real cost = s->unavoidable / s->n_truths;
        t.loss += cost, t.noise += cost, t.noise_effect += cost;
    }
    if (describes(m, k)) describe_labels(m, s, votes, &t);
    return t;
}

/* Where each example has one true label, sums over the true classes become look-ups. */
INLINE summed_losses open_certain_sums(const standing *votes, real truth, real loss) {
    return (summed_losses){.n_truths = all(1),
                           .n_votes = votes->total,
                           .optimal = {.count = all(1), .lowest = truth},
                           .loss = loss,
                           .optimal_loss = loss,
                           .lead = lead(votes, votes->right),
                           .shown_votes = votes->right};
}

INLINE flags has_truth(const bvd_problem *p, real label) {
    return p->omit ? IS(label != GAP) : ~(flags){0};
}

/* For a true class that may be optimal. */
INLINE void add_description(summed_losses *sums, const standing *s, flags is_optimal, real name,
                            real votes) {
    sums->lead += only(is_optimal, lead(s, votes));
    sums->shown_votes += only(is_optimal & IS(name == sums->optimal.lowest), votes);
}
