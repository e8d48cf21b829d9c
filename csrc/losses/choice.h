/* Finds the main or the optimal prediction among classes, and its ties. */

enum { LABEL_SCRATCH = 5 };

typedef struct {
    slots truth, votes;
    size_t n_classes;
    const real *names; /* each slot's label */
    real *scratch;     /* LABEL_SCRATCH vectors per class */
} ballot;

/* Where each class has a slot, its label is its index. */
INLINE bool name_classes(measurement *m) {
    real *names = reserve(&m->names, m->n_classes, sizeof *names);
    for (size_t c = 0; names && c < m->n_classes; c++) names[c] = all((double)(int64_t)c);
    return names;
}

/* The best classes: those with the least expected cost or, under zero-one loss, the most votes. */
typedef struct {
    slots scores;
    bool by_cost;
    real best, limit; /* scores between these tie */
    real count;       /* of the classes that the tie rule keeps */
    real lowest;      /* of those that tie */
    flags tied;
} choice;

INLINE flags ties_for_best(const choice *best, real score) {
    return best->by_cost ? IS(score <= best->limit) : IS(score >= best->limit);
}

/* Of `lowest` and, where it is a candidate, `name`. */
INLINE real lower_name(real lowest, flags is_candidate, real name) {
    return least(lowest, pick(is_candidate, name, all((double)INFINITY)));
}

INLINE void count_ties(choice *best, ballot b, bool wants_lowest) {
    flags count = {0};
    for (size_t c = 0; c < b.n_classes; c++) {
        const flags ties = ties_for_best(best, *slot(best->scores, c));
        count -= ties;
        if (wants_lowest) best->lowest = lower_name(best->lowest, ties, b.names[c]);
    }
    best->count = from_indices((vec_u64)count);
}

INLINE choice choose_best(const bvd_problem *p, ballot b, slots scores, bool by_cost,
                          bool wants_lowest) {
    choice made = {scores, by_cost, .best = *scores.first, .lowest = all((double)INFINITY)};
    for (size_t c = 1; c < b.n_classes; c++) {
        made.best =
            by_cost ? least(made.best, *slot(scores, c)) : greatest(made.best, *slot(scores, c));
    }
    made.limit = made.best * (by_cost ? 1 + TIE_TOLERANCE : 1 - TIE_TOLERANCE);
    if (wants_lowest || p->ties == BVD_TIES_LOWEST) {
        count_ties(&made, b, true);
    } else {
        count_ties(&made, b, false);
    }
    made.tied = IS(made.count > 1);
    if (p->ties == BVD_TIES_LOWEST) made.count = all(1);
    return made;
}

/* Whether the tie rule keeps the class that has this name and score. */
INLINE flags is_chosen(const bvd_problem *p, const choice *best, real name, real score) {
    const flags ties = ties_for_best(best, score);
    return p->ties == BVD_TIES_LOWEST ? ties & IS(name == best->lowest) : ties;
}
