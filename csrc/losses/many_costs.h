/* A cost matrix of many classes, of which an example has votes for few. It is read in place, for
 * one example at a time. */

typedef struct {
    size_t label;
    double weight;
} weighted_class;

typedef struct {
    weighted_class *first;
    size_t count;
} class_list;

/* Four lists with a spare entry each, and the expected cost of each class. */
INLINE size_t many_costs_room(size_t n_classes) {
    return (4 * (n_classes + 1) * sizeof(weighted_class) + n_classes * sizeof(double)) /
               sizeof(real) +
           2;
}

INLINE class_list list_classes(ballot b, slots votes, size_t lane, weighted_class *room) {
    size_t count = 0;
    for (size_t c = 0; c < b.n_classes; c++) {
        const double weight = ((const double *)slot(votes, c))[lane];
        room[count] =
            (weighted_class){(size_t)(int64_t)((const double *)(b.names + c))[lane], weight};
        count += weight > 0;
    }
    return (class_list){room, count};
}

INLINE double cost_between(const bvd_problem *p, class_list truths, class_list predictions) {
    double sum = 0;
    for (const weighted_class *t = truths.first; t < truths.first + truths.count; t++) {
        const double *costs = p->costs + t->label * p->n_classes;
        double own = 0;
        for (size_t k = 0; k < predictions.count; k++)
            own +=
                predictions.first[k].weight * (costs[predictions.first[k].label] - costs[t->label]);
        sum += t->weight * own;
    }
    return sum;
}

INLINE double least_of(const double *values, size_t count) {
    real lanes[CHAINS] = {all((double)INFINITY), all((double)INFINITY)};
    size_t c = 0;
    for (; c + CHAINS * REAL_LANES <= count; c += CHAINS * REAL_LANES) {
        UNROLL for (size_t k = 0; k < CHAINS; k++)
            lanes[k] = least(lanes[k], (real)load(values + c + k * REAL_LANES));
    }
    for (; c < count; c++) lanes[0] = least(lanes[0], all(values[c]));
    const real both = least(lanes[0], lanes[1]);
    double found = both[0];
    for (size_t i = 1; i < REAL_LANES; i++) found = both[i] < found ? both[i] : found;
    return found;
}

/* The least that a wrong answer adds to the cost. Found once, when it is first needed. */
INLINE double cheapest_error(const measurement *m, size_t truth) {
    const size_t n = m->n_classes;
    double *known = (double *)m->costs.data + truth;
    if (*known == 0) {
        const double *costs = m->problem->costs + truth * n;
        const double before = least_of(costs, truth),
                     after = least_of(costs + truth + 1, n - truth - 1);
        *known = (before < after ? before : after) - costs[truth];
    }
    return *known;
}

/* Any class costs at least the cheapest errors against the votes for all the others. Mostly that
 * rules out all but one, which is written to *found with its cost. */
INLINE bool find_clear_winner(const measurement *m, class_list votes, weighted_class *found,
                              double *cost) {
    double sum = 0, top = 0, second = 0;
    size_t favourite = votes.first->label;
    for (size_t k = 0; k < votes.count; k++) {
        const double own = votes.first[k].weight * cheapest_error(m, votes.first[k].label);
        const double lower = own < top ? own : top;
        favourite = own > top ? votes.first[k].label : favourite;
        second = lower > second ? lower : second, top = own > top ? own : top;
        sum += own;
    }
    *found = (weighted_class){favourite, 1};
    *cost = cost_between(m->problem, votes, (class_list){found, 1});
    return *cost * (1 + 1000 * TIE_TOLERANCE) < sum - second;
}

/* Of predicting each class. The last step overlaps the one before it. */
INLINE void expect_costs(const bvd_problem *p, class_list votes, double *out) {
    enum { STEP = 16, N_SUMS = STEP / REAL_LANES };
    _Static_assert((int)STEP <= FEW_COSTS, "a row holds a step");
    const size_t n = p->n_classes;
    for (size_t start = 0; start < n; start += STEP) {
        const size_t c = min_size(start, n - STEP);
        real sums[N_SUMS] = {{0}};
        for (const weighted_class *t = votes.first; t < votes.first + votes.count; t++) {
            const double *costs = p->costs + t->label * n;
            UNROLL for (size_t k = 0; k < N_SUMS; k++)
                sums[k] += t->weight * ((real)load(costs + c + k * REAL_LANES) - costs[t->label]);
        }
        UNROLL for (size_t k = 0; k < N_SUMS; k++)
            memcpy(out + c + k * REAL_LANES, sums + k, sizeof *sums);
    }
}

/* Lists the classes that tie for the least cost, lowest first. */
OUT_OF_LINE class_list list_cheapest(const measurement *m, class_list votes, weighted_class *room,
                                     double *cost) {
    if (find_clear_winner(m, votes, room, cost)) return (class_list){room, 1};
    const size_t n = m->n_classes;
    double *expected = m->spare.data;
    expect_costs(m->problem, votes, expected);
    *cost = least_of(expected, n);
    const double limit = *cost * (1 + TIE_TOLERANCE);
    size_t count = 0;
    for (size_t c = n; c % REAL_LANES; c++) expected[c] = NAN;
    for (size_t c = 0; c < n; c += REAL_LANES) {
        uint64_t ties = lane_bits((vec)IS((real)load(expected + c) <= limit), sizeof(double));
        for (; ties; ties &= ties - 1)
            room[count++] = (weighted_class){c + lowest_bit(ties) / sizeof(double), 1};
    }
    /* None ties with a cost that has overflowed. */
    return (class_list){room, max_size(count, 1)};
}

INLINE class_list choose_in_lane(const measurement *m, class_list votes, weighted_class *room,
                                 choice *made, size_t lane) {
    double cost = 0;
    class_list best = {room, 1};
    if (votes.count == 1) {
        *room = (weighted_class){votes.first->label, 1};
    } else {
        best = list_cheapest(m, votes, room, &cost);
    }
    made->tied[lane] = -(best.count > 1);
    if (m->problem->ties == BVD_TIES_LOWEST) best.count = 1;
    made->best[lane] = cost, made->count[lane] = (double)(int64_t)best.count;
    made->lowest[lane] = (double)(int64_t)best.first->label;
    return best;
}

INLINE double weight_in(class_list list, size_t label) {
    double weight = 0;
    for (size_t k = 0; k < list.count; k++)
        weight += list.first[k].label == label ? list.first[k].weight : 0;
    return weight;
}

INLINE summed_losses sum_many_costs(const measurement *m, ballot b, const standing *s, size_t v) {
    const bvd_problem *p = m->problem;
    const size_t n = m->n_classes, room = n + 1;
    weighted_class *lists = (weighted_class *)((real *)m->spare.data + n / REAL_LANES + 1);
    const int32_t *labels = kept_labels(&m->truth, 0) + v * REAL_LANES;
    summed_losses sums = {.n_votes = s->total};
    for (size_t i = 0; i < REAL_LANES; i++) {
        if (is_certain(p)) *lists = (weighted_class){(size_t)labels[i], 1};
        const class_list truths = is_certain(p) ? (class_list){lists, labels[i] != GAP}
                                                : list_classes(b, b.truth, i, lists);
        const class_list votes = list_classes(b, b.votes, i, lists + room);
        if (!truths.count || !votes.count) continue;
        const class_list optimal = choose_in_lane(m, truths, lists + 2 * room, &sums.optimal, i);
        const class_list main = choose_in_lane(m, votes, lists + 3 * room, &sums.main, i);

        for (const weighted_class *t = truths.first; t < truths.first + truths.count; t++) {
            sums.n_truths[i] += t->weight;
            sums.unavoidable[i] += t->weight * p->costs[t->label * (n + 1)];
        }
        sums.loss[i] = cost_between(p, truths, votes);
        sums.bias[i] = cost_between(p, optimal, main);
        sums.variance[i] = cost_between(p, main, votes);
        for (size_t k = 0; k < optimal.count; k++) {
            const size_t c = optimal.first[k].label;
            const double loss = is_certain(p)
                                    ? sums.loss[i]
                                    : cost_between(p, (class_list){optimal.first + k, 1}, votes);
            sums.optimal_loss[i] += loss;
            sums.on_unbiased[i] += weight_in(main, c) * loss;
            if (!m->examples) continue;
            const double own = weight_in(votes, c);
            sums.lead[i] += lead(s, all(own))[i];
            if (!k) sums.shown_votes[i] = own;
        }
    }
    sums.noise = sums.optimal.best;
    return sums;
}
