/* Finds the main or the optimal prediction among classes, and its ties. */

/* A list of classes for a vector of examples. One that is listed twice has no votes the second
 * time. The truth's votes are unset if it is certain and each class has a slot. */
typedef struct {
    slots truth, votes;
    size_t n_classes;
    const real *names; /* each slot's label */
} ballot;

/* The best classes: those with the least expected cost or, under zero-one loss, the most votes. */
typedef struct {
    real best;
    real count;  /* of the classes that the tie rule keeps */
    real lowest; /* of those that tie */
    flags tied;
} choice;

INLINE flags ties_for_best(const choice *made, real score, bool by_cost) {
    return by_cost ? IS(score <= made->best * (1 + TIE_TOLERANCE))
                   : IS(score >= made->best * (1 - TIE_TOLERANCE));
}

INLINE choice apply_tie_rule(const bvd_problem *p, real best, real n_tied, real lowest) {
    return (choice){best, p->ties == BVD_TIES_LOWEST ? all(1) : n_tied, lowest, IS(n_tied > 1)};
}

/* Whether the tie rule keeps the class that has this name and score. */
INLINE flags is_chosen(const bvd_problem *p, const choice *made, real name, real score,
                       bool by_cost) {
    const flags ties = ties_for_best(made, score, by_cost);
    return p->ties == BVD_TIES_LOWEST ? ties & IS(name == made->lowest) : ties;
}

/* Of `lowest` and, where it is a candidate, `name`. */
INLINE real lower_name(real lowest, flags is_candidate, real name) {
    return least(lowest, pick(is_candidate, name, all((double)INFINITY)));
}

INLINE choice choose_best(const bvd_problem *p, ballot b, slots scores, bool by_cost,
                          bool wants_lowest) {
    choice made = {*scores.first, .lowest = all((double)INFINITY)};
    for (size_t c = 1; c < b.n_classes; c++) {
        made.best =
            by_cost ? least(made.best, *slot(scores, c)) : greatest(made.best, *slot(scores, c));
    }
    flags count = {0};
    for (size_t c = 0; c < b.n_classes; c++) {
        const flags ties = ties_for_best(&made, *slot(scores, c), by_cost);
        count -= ties;
        if (wants_lowest) made.lowest = lower_name(made.lowest, ties, b.names[c]);
    }
    return apply_tie_rule(p, made.best, from_indices((vec_u64)count), made.lowest);
}

/* All that zero-one loss needs to know of the votes, besides those for the true classes. */
typedef struct {
    choice main;
    real total;
    real right;  /* the votes for a certain truth */
    real second; /* those of the runner-up */
    /* The sum of each class's squared votes. They are scaled first, lest small weights vanish. */
    real squares, scale;
} standing;

/* Unless `in_full`, leaves out the lowest of the main classes, the runner-up and the squares. */
INLINE standing rank_votes(const bvd_problem *p, ballot b, real truth, bool in_full) {
    standing s = {.main = choose_best(p, b, b.votes, false, in_full)};
    s.scale = inverse_power_of_two(s.main.best);
    real top = {0};
    for (size_t c = 0; c < b.n_classes; c++) {
        const real votes = *slot(b.votes, c);
        s.total += votes;
        /* One class at most has any, and OR is quicker than adding. */
        s.right = (real)((flags)s.right | (IS(b.names[c] == truth) & (flags)votes));
        if (!in_full) continue;
        s.second = greatest(s.second, least(top, votes)), top = greatest(top, votes);
        s.squares += (votes * s.scale) * (votes * s.scale);
    }
    return s;
}

/* Of a class with these votes, over the best of the others. */
INLINE real lead(const standing *s, real votes) {
    return votes - pick(IS(votes == s->main.best), s->second, s->main.best);
}
