/* The median of the values in each lane. */

enum { MIN_BRACKETED = 512 }; /* fewer values are all sorted */

/* One output's values, for a vector of examples. */
typedef struct {
    slots values, weights; /* the weights are NULL if they are all 1 */
    size_t count;
    real weight;
} sample;

/* Bisects for the least values whose cumulative weights pass half, less and more the tolerance.
 * They differ where the weight splits evenly between two values. */
OUT_OF_LINE real weighted_median(sample x, const real *sorted) {
    const real half = x.weight / 2, slack = TIE_TOLERANCE * half;
    const real goals[2] = {half - slack, half + slack};
    vec_u64 below[2] = {{0}, {0}};
    for (size_t left = x.count;; left -= left / 2) {
        double picked[2][REAL_LANES];
        for (size_t k = 0; k < 2; k++) {
            for (size_t i = 0; i < REAL_LANES; i++) {
                picked[k][i] = sorted[below[k][i] + max_size(left / 2, 1) - 1][i];
            }
        }
        const real probes[2] = {(real)load(picked[0]), (real)load(picked[1])};
        if (left == 1) return probes[0] / 2 + probes[1] / 2;
        real weights[2] = {{0}, {0}};
        for (size_t j = 0; j < x.count; j++) {
            UNROLL for (size_t k = 0; k < 2; k++) {
                weights[k] += only(IS(*slot(x.values, j) <= probes[k]), *slot(x.weights, j));
            }
        }
        for (size_t k = 0; k < 2; k++) below[k] += (vec_u64)IS(weights[k] <= goals[k]) & left / 2;
    }
}

INLINE size_t median_scratch(const bvd_problem *p) {
    return 2 * max_size(max_size(p->truth.n_models, p->predictions.n_models), SORT_BLOCK);
}

INLINE real midpoint(real a, real b) { return a / 2 + b / 2; }

/* Each lane's own entry. */
INLINE real at_rank(const real *sorted, flags ranks) {
    real found = {0};
    UNROLL for (size_t i = 0; i < REAL_LANES; i++)
        found[i] = ((const double *)(sorted + ranks[i]))[i];
    return found;
}

/* A sorted sample gives two values that most likely have the median between them. Only what lies
 * between is then sorted. False if a lane's median is not there. */
OUT_OF_LINE bool bracket_median(slots values, size_t count, real *room, real *found) {
    size_t root = 8; /* of the sample's size, which is near count^(2/3) */
    while ((root + 1) * (root + 1) * (root + 1) <= count) root++;
    const size_t n_drawn = root * root, margin = 3 * root / 2; /* three standard deviations */
    for (size_t j = 0; j < n_drawn; j++)
        room[j] = *slot(values, (size_t)((uint64_t)j * count / n_drawn));
    sort_doubles((vec *)room, n_drawn);
    const real low = room[n_drawn / 2 - margin], high = room[n_drawn / 2 + margin];

    flags n_below = {0}, up_to_low = {0}, up_to_high = {0};
    size_t n_inside[REAL_LANES] = {0}, most = 1;
    for (size_t j = 0; j < count; j++) {
        const real x = *slot(values, j);
        n_below -= IS(x < low), up_to_low -= IS(x <= low), up_to_high -= IS(x <= high);
        const uint64_t is_inside = byte_bits((vec)(IS(x > low) & IS(x < high)));
        UNROLL for (size_t i = 0; i < REAL_LANES; i++) {
            ((double *)(room + n_inside[i]))[i] = ((const double *)slot(values, j))[i];
            n_inside[i] += is_inside >> i * sizeof(double) & 1;
        }
    }
    for (size_t i = 0; i < REAL_LANES; i++) {
        if ((size_t)n_below[i] > (count - 1) / 2 || (size_t)up_to_high[i] <= count / 2)
            return false;
        most = max_size(most, n_inside[i]);
    }
    for (size_t i = 0; i < REAL_LANES; i++) {
        for (size_t j = n_inside[i]; j < most; j++) ((double *)(room + j))[i] = high[i];
    }
    sort_doubles((vec *)room, most);
    real middle[2] = {low, low};
    for (size_t k = 0; k < 2; k++) {
        for (size_t i = 0; i < REAL_LANES; i++) {
            const int64_t rank = (int64_t)((count - 1 + k) / 2) - up_to_low[i];
            if (rank >= 0) middle[k][i] = (size_t)rank < most ? room[rank][i] : high[i];
        }
    }
    return *found = midpoint(middle[0], middle[1]), true;
}

/* Gaps sort last. */
OUT_OF_LINE real median_with_gaps(sample x, real *sorted) {
    for (size_t j = 0; j < x.count; j++)
        sorted[j] = pick(IS(*slot(x.weights, j) != 0), *slot(x.values, j), all((double)INFINITY));
    sort_doubles((vec *)sorted, x.count);
    const vec_u64 count = to_indices(greatest(x.weight, all(1)));
    return midpoint(at_rank(sorted, (flags)((count - 1) >> 1)),
                    at_rank(sorted, (flags)(count >> 1)));
}

INLINE real median(const measurement *m, const side *s, sample x) {
    real *sorted = m->spare.data, found;
    if (x.weights.first && !s->model_weight) return median_with_gaps(x, sorted);
    if (!x.weights.first && x.count <= 3) {
        const real a = *x.values.first, b = *slot(x.values, x.count - 1),
                   c = *slot(x.values, x.count / 2);
        return x.count == 2 ? midpoint(a, b) : greatest(least(a, b), least(greatest(a, b), c));
    }
    if (!x.weights.first && x.count >= MIN_BRACKETED &&
        bracket_median(x.values, x.count, sorted, &found))
        return found;
    for (size_t j = 0; j < x.count; j++) sorted[j] = *slot(x.values, j);
    sort_doubles((vec *)sorted, x.count);
    if (x.weights.first) return weighted_median(x, sorted);
    return midpoint(sorted[(x.count - 1) / 2], sorted[x.count / 2]);
}
