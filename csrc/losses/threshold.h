/* The votes of single probabilities or logits, by their side of the threshold. A NaN is on neither.
 */

/* The least float that reaches it, for cells of that size. */
INLINE vec threshold_of_size(double threshold, size_t size) {
    if (size == sizeof(double)) return (vec)all(threshold);
    const float nearest = (float)(threshold > FLT_MAX    ? FLT_MAX
                                  : threshold < -FLT_MAX ? -FLT_MAX
                                                         : threshold);
    const int32_t step = nearest >= threshold ? 0 : threshold < 0 ? -1 : 1;
    return (vec)((vec_i32)all_numbers(nearest, size) + step);
}

/* False if a cell is bad. */
INLINE bool count_sides(const bvd_problem *problem, const panel *p, slots state, size_t size) {
    const vec threshold = threshold_of_size(problem->threshold, size);
    const cell_range allowed = allowed_range(problem->predictions.form, size);
    const size_t n_halves = count_halves(size);
    const real n_models = all((double)(int64_t)p->n_models);
    vec misfits = {0};
    flags gaps = {0};
    for (size_t at = 0; at < p->length * size;
         at += VECTOR_BYTES, state = advance(state, n_halves)) {
        vec_i32 above = {0}, below = {0};
        for (size_t j = 0; j < p->n_models; j++) {
            const vec cells = load_cells(p, j, at);
            misfits |= is_outside(allowed, cells, size);
            above -= (vec_i32)is_at_most(threshold, cells, size);
            below -= (vec_i32)is_below(cells, threshold, size);
        }
        UNROLL for (size_t h = 0; h < n_halves; h++) {
            /* The lane of a double has its count in both halves. */
            const real yes =
                n_halves == 1 ? from_indices((vec_u64)above >> 32) : from_integers((vec)above, h);
            const real no =
                n_halves == 1 ? from_indices((vec_u64)below >> 32) : from_integers((vec)below, h);
            slot(state, problem->positive)[h] += yes, slot(state, !problem->positive)[h] += no;
            gaps |= IS(yes + no != n_models);
        }
    }
    return !byte_bits(misfits) && (problem->omit || !any(gaps));
}

INLINE void weigh_sides(const bvd_problem *problem, const panel *p, slots state, bool is_float32) {
    const real threshold = all(problem->threshold);
    const double *weights = problem->model_weight + p->first_model;
    real *const sides[] = {slot(state, problem->positive), slot(state, !problem->positive)};
    for (size_t v = 0; v < p->length / REAL_LANES; v += CHAINS) {
        real above[CHAINS], below[CHAINS];
        UNROLL for (size_t k = 0; k < CHAINS; k++)
            above[k] = sides[0][v + k], below[k] = sides[1][v + k];
        for (size_t j = 0; j < p->n_models; j++) {
            UNROLL for (size_t k = 0; k < CHAINS; k++) {
                const real score = load_reals(p, j, (v + k) * REAL_LANES, is_float32);
                above[k] += only(IS(score >= threshold), all(weights[j]));
                below[k] += only(IS(score < threshold), all(weights[j]));
            }
        }
        UNROLL for (size_t k = 0; k < CHAINS; k++)
            sides[0][v + k] = above[k], sides[1][v + k] = below[k];
    }
}

/* False if a cell is bad. */
OUT_OF_LINE bool add_threshold_votes(const measurement *m, const panel *read, slots state) {
    const panel p = *read; /* a copy that the stores cannot alias */
    const bvd_problem *problem = m->problem;
    if (!problem->model_weight)
        return p.is_float32 ? count_sides(problem, &p, state, sizeof(float))
                            : count_sides(problem, &p, state, sizeof(double));
    if (p.is_float32) {
        weigh_sides(problem, &p, state, true);
    } else {
        weigh_sides(problem, &p, state, false);
    }
    for (size_t j = 0; j < p.n_models; j++) {
        panel one = p;
        one.cells = (void *)cell_at(&p, j, 0), one.n_models = 1, one.ahead = 0;
        if (problem->model_weight[p.first_model + j] &&
            !cells_are_in_range(m, problem->predictions.form, &one))
            return false;
    }
    return true;
}
