/* A cost matrix, and its products with votes. */

enum {
    COST_BLOCK = 5, /* the sums that are in registers at once */
    FEW_COSTS = 16, /* classes, too few to look for those without votes */
};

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

INLINE void add_cost_rows(const double *costs, size_t n, slots shares, const uint32_t *rows,
                          size_t n_rows, real *out) {
    const size_t pitch = cost_pitch(n);
    for (size_t c = 0; c < n; c += COST_BLOCK) {
        real sums[COST_BLOCK] = {{0}};
        for (size_t r = 0; r < n_rows; r++) {
            const size_t k = rows ? rows[r] : r;
            UNROLL for (size_t i = 0; i < COST_BLOCK; i++)
                sums[i] += *slot(shares, k) * costs[k * pitch + c + i];
        }
        UNROLL for (size_t i = 0; i < COST_BLOCK; i++)
            out[c + i] = sums[i];
    }
}

/* out[c] is the summed cost of predicting c when the truth is drawn from `shares`; or, if
 * `flipped`, of predicting from `shares` when the truth is c. Writes whole blocks. */
OUT_OF_LINE void multiply_costs(const measurement *m, slots shares, bool flipped, real *out) {
    const size_t n = m->n_classes;
    const double *costs = (const double *)m->costs.data + flipped * n * cost_pitch(n);
    if (n <= FEW_COSTS) {
        add_cost_rows(costs, n, shares, NULL, n, out);
        return;
    }
    /* Most of many classes have no votes. The rest are listed after the ballot's scratch. */
    uint32_t *rows = (uint32_t *)((real *)m->spare.data + LABEL_SCRATCH * n + COST_BLOCK);
    size_t n_rows = 0;
    for (size_t c = 0; c < n; c++) {
        rows[n_rows] = (uint32_t)c;
        n_rows += any(IS(*slot(shares, c) != 0));
    }
    add_cost_rows(costs, n, shares, rows, n_rows, out);
}
