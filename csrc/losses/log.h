/* The sums of log loss. A model's log probabilities are scores less the log of a normaliser, and
 * the slots sum the two apart. Without weights a sum of logarithms is kept as a product, and one
 * logarithm at the end serves all the models. */

/* After TOTAL_WEIGHT. Each sum has two slots, for a product's fraction and its power of two. */
enum { SUM_SLOTS = 2, NORMALISERS = 1, SCORES = NORMALISERS + SUM_SLOTS };

/* So many clipped probabilities multiply without underflow. */
enum { MAX_FACTORS = 16 };

INLINE slots class_scores(slots state, size_t c) {
    return from_slot(state, SCORES + SUM_SLOTS * c);
}

/* Cleared slots hold a product of 1. */
INLINE real load_product(slots sum) { return (real)((vec_u64)*sum.first | (vec_u64)all(1)); }

INLINE void store_product(slots sum, real product) {
    *sum.first = (real)fraction_bits((vec_u64)product);
    *slot(sum, 1) += power_of_two((vec_u64)product);
}

INLINE void multiply_normalisers(const panel *p, slots normalisers, slots state) {
    for (size_t start = 0; start < p->n_models; start += MAX_FACTORS) {
        real product = load_product(from_slot(state, NORMALISERS));
        for (size_t j = start; j < min_size(p->n_models, start + MAX_FACTORS); j++) {
            product *= *slot(normalisers, j);
        }
        store_product(from_slot(state, NORMALISERS), product);
    }
}

/* Without model weights, a gap goes through the products as factors of 1. */
INLINE void count_predictions_left(const measurement *m, const panel *p, slots state) {
    for (size_t v = 0; v < p->length / REAL_LANES; v++)
        slot(state, TOTAL_WEIGHT)[v] += sum_slots(panel_weights(m, p, v), p->n_models);
}

/* In a slot for each model. */
INLINE void set_gaps_to_1(const measurement *m, const panel *p, size_t v, slots values) {
    for (size_t j = 0; j < p->n_models; j++) {
        const flags is_gap = IS(*slot(panel_weights(m, p, v), j) == 0);
        *slot(values, j) = pick(is_gap, all(1), *slot(values, j));
    }
}

INLINE void multiply_classes(class_block b, slots state, inspection *seen, row_sums sums) {
    const size_t size = cell_size(b.layout), n_halves = count_halves(size);
    for (size_t start = 0; start < b.panel->n_models; start += MAX_FACTORS) {
        real products[MAX_HALVES][CLASS_BLOCK], normalisers[MAX_HALVES];
        UNROLL for (size_t h = 0; h < n_halves; h++) {
            normalisers[h] = load_product(from_slot(advance(state, h), NORMALISERS));
            UNROLL for (size_t k = 0; k < b.count; k++)
                products[h][k] = load_product(class_scores(advance(state, h), b.first_class + k));
        }
        for (size_t j = start; j < min_size(b.panel->n_models, start + MAX_FACTORS); j++) {
            vec cells[CLASS_BLOCK];
            read_block(b, j, seen, sums, cells);
            UNROLL for (size_t k = 0; k < b.count; k++)
                cells[k] = max_numbers(cells[k], all_numbers(DBL_EPSILON, size), size);
            UNROLL for (size_t h = 0; h < n_halves; h++) {
                real clipped[CLASS_BLOCK];
                UNROLL for (size_t k = 0; k < b.count; k++)
                    products[h][k] *= clipped[k] = widen(cells[k], h, size);
                const real sum = sum_block(clipped, b.count);
                real *so_far = sums.clipped + h * b.panel->n_models + j;
                if (b.is_whole_row) {
                    normalisers[h] *= sum;
                } else {
                    *so_far = b.first_class ? *so_far + sum : sum;
                }
            }
        }
        UNROLL for (size_t h = 0; h < n_halves; h++) {
            if (b.is_whole_row)
                store_product(from_slot(advance(state, h), NORMALISERS), normalisers[h]);
            UNROLL for (size_t k = 0; k < b.count; k++)
                store_product(class_scores(advance(state, h), b.first_class + k), products[h][k]);
        }
    }
}

/* A probability and its complement need no normaliser: clipping moves their sum by an ulp. */
INLINE flags multiply_singles(const panel *p, slots state, bool omit, bool is_float32) {
    const real clip = all(DBL_EPSILON), one = all(1);
    flags fit = ~(flags){0};
    for (size_t v = 0; v < p->length / REAL_LANES; v += CHAINS) {
        for (size_t start = 0; start < p->n_models; start += MAX_FACTORS) {
            real products[CHAINS][2], counts[CHAINS] = {{0}};
            UNROLL for (size_t k = 0; k < 2 * CHAINS; k++)
                products[k / 2][k % 2] =
                    load_product(class_scores(advance(state, v + k / 2), k % 2));
            for (size_t j = start; j < min_size(p->n_models, start + MAX_FACTORS); j++) {
                UNROLL for (size_t k = 0; k < CHAINS; k++) {
                    real yes = load_reals(p, j, (v + k) * REAL_LANES, is_float32), no = 1 - yes;
                    if (omit) {
                        const flags counts_here = IS(yes == yes);
                        yes = pick(counts_here, yes, one), no = pick(counts_here, no, one);
                        counts[k] += only(counts_here, one);
                    }
                    fit &= IS(least(yes, no) >= 0);
                    products[k][0] *= greatest(no, clip), products[k][1] *= greatest(yes, clip);
                }
            }
            UNROLL for (size_t k = 0; k < 2 * CHAINS; k++)
                store_product(class_scores(advance(state, v + k / 2), k % 2),
                              products[k / 2][k % 2]);
            UNROLL for (size_t k = 0; k < CHAINS; k++) {
                if (omit) slot(state, TOTAL_WEIGHT)[v + k] += counts[k];
            }
        }
    }
    return fit;
}

/* False if a cell is not a probability. */
OUT_OF_LINE bool multiply_single_probabilities(const measurement *m, const panel *read,
                                               slots state) {
    const panel p = *read; /* a copy that the stores cannot alias */
    if (m->problem->omit) return !any(~multiply_singles(&p, state, true, p.is_float32));
    return !any(p.is_float32 ? ~multiply_singles(&p, state, false, true)
                             : ~multiply_singles(&p, state, false, false));
}

/* Gives a panel of single scores a column for each class, the negative one first. */
INLINE panel add_negative_class(const panel *p, bool logits, real *room) {
    const ptrdiff_t pitch = (ptrdiff_t)(p->length * sizeof(double));
    const panel both = {p->first_model, p->n_models, 2, p->length, room, .pitch = pitch};
    for (size_t j = 0; j < p->n_models; j++) {
        for (size_t v = 0; v < p->length / REAL_LANES; v++) {
            const real score = *slot(panel_cells(p, v), j);
            *slot(panel_cells(&both, v), 2 * j + 1) = score;
            *slot(panel_cells(&both, v), 2 * j) = logits ? (real){0} : 1 - score;
        }
    }
    return both;
}

INLINE real sum_scores(slots values, size_t count, const slots *weights) {
    real sum = {0};
    for (size_t j = 0; j < count; j++) {
        sum += weights ? *slot(*weights, j) * *slot(values, j) : *slot(values, j);
    }
    return sum;
}

/* Turns a panel's cells into scores, and writes each prediction's normaliser. False if a logit is
 * not finite. */
INLINE bool find_scores(const panel *p, bool logits, real *normalisers) {
    const size_t n_vectors = p->length / REAL_LANES;
    flags bad = {0};
    for (size_t j = 0; j < p->n_models; j++, normalisers += n_vectors) {
        for (size_t v = 0; v < n_vectors; v += logits ? CHAINS : 1) {
            const slots cells = from_slot(panel_cells(p, v), j * p->width);
            if (logits) {
                bad |= sum_exponentials(cells, p->width, false, normalisers + v);
            } else {
                for (size_t c = 0; c < p->width; c++)
                    *slot(cells, c) = greatest(*slot(cells, c), all(DBL_EPSILON));
                normalisers[v] = sum_slots(cells, p->width);
            }
        }
    }
    if (!logits) logarithms(p->cells, p->cells, count_vectors(p));
    return !any(bad);
}

/* For logits, and for probabilities with weights. */
OUT_OF_LINE bool add_scores(const measurement *m, const side *s, const panel *read, slots state) {
    const bool logits = s->source->form == BVD_LOGITS;
    const size_t n_vectors = read->length / REAL_LANES;
    real *room = m->spare.data;
    const panel p =
        read->width > 1 ? *read : add_negative_class(read, logits, room + count_vectors(read));
    if (!find_scores(&p, logits, room)) return false;
    if (s->model_weight) logarithms(room, room, p.n_models * n_vectors);

    for (size_t v = 0; v < n_vectors; v++) {
        const slots cells = panel_cells(&p, v), sums = advance(state, v),
                    normalisers = {room + v, n_vectors};
        const slots given = panel_weights(m, &p, v), *weights = s->model_weight ? &given : NULL;
        if (weights) {
            *slot(sums, TOTAL_WEIGHT) += sum_slots(given, p.n_models);
            *slot(sums, NORMALISERS) += sum_scores(normalisers, p.n_models, weights);
        } else {
            if (m->problem->omit) set_gaps_to_1(m, &p, v, normalisers);
            multiply_normalisers(&p, normalisers, sums);
        }
        for (size_t c = 0; c < p.width; c++) {
            const slots values = {slot(cells, c), cells.pitch * p.width};
            *class_scores(sums, c).first += sum_scores(values, p.n_models, weights);
        }
    }
    return true;
}
