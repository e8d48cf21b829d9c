/* Log loss. A model's log probabilities are scores less the log of a normaliser, and the slots sum
 * the two apart. Without weights a sum of logarithms is kept as a product, and one logarithm at
 * the end serves all the models. */

/* After TOTAL_WEIGHT. Each sum takes two slots: a product's fraction, and its power of two. */
enum { NORMALISERS = 1, SCORES = 3, SUM_SLOTS = 2 };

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

/* Leaves the logarithms in the first of the two slots, as if they had been summed there. */
INLINE void finish_products(slots sum, size_t n_vectors) {
    for (size_t v = 0; v < n_vectors; v++) sum.first[v] = load_product(advance(sum, v));
    logarithms(sum.first, sum.first, n_vectors);
    for (size_t v = 0; v < n_vectors; v++) sum.first[v] += slot(sum, 1)[v] * (LN2_HIGH + LN2_LOW);
}

INLINE void store_normalisers(const panel *p, slots state, real product) {
    store_product(from_slot(state, NORMALISERS), product);
    *slot(state, TOTAL_WEIGHT) = models_so_far(p);
}

INLINE void multiply_normalisers(const panel *p, slots normalisers, slots state) {
    for (size_t start = 0; start < p->n_models; start += MAX_FACTORS) {
        real product = load_product(from_slot(state, NORMALISERS));
        for (size_t j = start; j < min_size(p->n_models, start + MAX_FACTORS); j++) {
            product *= *slot(normalisers, j);
        }
        store_normalisers(p, state, product);
    }
}

INLINE void multiply_classes(class_block b, slots state, inspection *seen, row_sums sums) {
    const size_t size = cell_size(b.layout), n_halves = count_halves(size);
    for (size_t start = 0; start < b.panel->n_models; start += MAX_FACTORS) {
        real products[MAX_HALVES][CLASS_BLOCK], normalisers[MAX_HALVES];
        UNROLL for (size_t h = 0; h < n_halves; h++) {
            normalisers[h] = load_product(from_slot(advance(state, h), NORMALISERS));
            UNROLL for (size_t k = 0; k < b.count; k++) products[h][k] =
                load_product(class_scores(advance(state, h), b.first_class + k));
        }
        for (size_t j = start; j < min_size(b.panel->n_models, start + MAX_FACTORS); j++) {
            vec cells[CLASS_BLOCK];
            read_block(b, j, seen, sums, cells);
            UNROLL for (size_t k = 0; k < b.count; k++) cells[k] =
                max_numbers(cells[k], all_numbers(DBL_EPSILON, size), size);
            UNROLL for (size_t h = 0; h < n_halves; h++) {
                real clipped[CLASS_BLOCK];
                UNROLL for (size_t k = 0; k < b.count; k++) products[h][k] *= clipped[k] =
                    widen(cells[k], h, size);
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
            if (b.is_whole_row) store_normalisers(b.panel, advance(state, h), normalisers[h]);
            UNROLL for (size_t k = 0; k < b.count; k++)
                store_product(class_scores(advance(state, h), b.first_class + k), products[h][k]);
        }
    }
}

/* Gives a panel of single scores a column for each class, the negative one first. */
INLINE panel add_negative_class(const panel *p, bool logits, real *room) {
    const panel both = {
        p->first_model, p->n_models, 2,
        p->length,      room,        .pitch = (ptrdiff_t)(p->length * sizeof(double))};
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
    if (s->weighted) logarithms(room, room, p.n_models * n_vectors);

    for (size_t v = 0; v < n_vectors; v++) {
        const slots cells = panel_cells(&p, v), sums = advance(state, v),
                    normalisers = {room + v, n_vectors};
        const slots given = panel_weights(m, &p, v), *weights = s->weighted ? &given : NULL;
        if (weights) {
            *slot(sums, TOTAL_WEIGHT) += sum_slots(given, p.n_models);
            *slot(sums, NORMALISERS) += sum_scores(normalisers, p.n_models, weights);
        } else {
            multiply_normalisers(&p, normalisers, sums);
        }
        for (size_t c = 0; c < p.width; c++) {
            const slots values = {slot(cells, c), cells.pitch * p.width};
            *class_scores(sums, c).first += sum_scores(values, p.n_models, weights);
        }
    }
    return true;
}

/* The main prediction is the softmax of the mean scores. For a run of examples, so that the
 * logarithms and exponentials go abreast, this leaves each class's centred score in its first slot,
 * the log of the main prediction's normaliser in the slot after NORMALISERS, and the variance in
 * NORMALISERS. */
OUT_OF_LINE void find_main_scores(const measurement *m, slots state, size_t n_vectors) {
    const size_t n = m->n_classes;
    const bool weighted = m->predictions.weighted;
    if (!weighted) finish_products(from_slot(state, NORMALISERS), n_vectors);
    for (size_t c = 0; !weighted && m->predictions.source->form != BVD_LOGITS && c < n; c++) {
        finish_products(class_scores(state, c), n_vectors);
    }
    real *variances = slot(state, NORMALISERS), *main_normalisers = slot(state, NORMALISERS + 1);
    real *roundings = m->spare.data;
    for (size_t v = 0; v < n_vectors; v++) {
        const slots scores = {class_scores(state, 0).first + v, SUM_SLOTS * state.pitch};
        const real per_model = per_weight(&m->predictions, advance(state, v), !weighted);
        real top = *scores.first;
        for (size_t c = 1; c < n; c++) top = greatest(top, *slot(scores, c));
        for (size_t c = 0; c < n; c++) *slot(scores, c) = (*slot(scores, c) - top) * per_model;
        const real own_scale = variances[v] * per_model, main_scale = top * per_model;
        variances[v] = own_scale - main_scale;
        /* Models that agree leave rounding, of either sign. */
        roundings[v] = 4 * DBL_EPSILON * (1 + absolute(own_scale) + absolute(main_scale));
    }
    for (size_t c = 0; c < n; c++) {
        exponentials(class_scores(state, c).first, slot(class_scores(state, c), 1), n_vectors);
    }
    for (size_t v = 0; v < n_vectors; v++) {
        main_normalisers[v] =
            sum_slots((slots){slot(class_scores(state, 0), 1) + v, SUM_SLOTS * state.pitch}, n);
    }
    logarithms(main_normalisers, main_normalisers, n_vectors);
    for (size_t v = 0; v < n_vectors; v++) {
        const real variance = variances[v] - main_normalisers[v];
        variances[v] = only(~IS(variance < roundings[v]), variance);
    }
}

INLINE terms log_terms(const measurement *m, slots truth, slots sums, bool plain) {
    const bool certain = plain || is_certain(m->problem), single = has_single_scores(m->problem);
    const real n_truths = count_truths(truth, m->n_classes, certain);
    const flags kept = IS(n_truths > 0) & IS(*slot(sums, TOTAL_WEIGHT) > 0);
    const size_t swapped = single && m->problem->positive == 0;
    real noise = {0}, main_loss = {0};
    for (size_t c = 0; c < m->n_classes; c++) {
        const real share = true_share(truth, c ^ swapped, n_truths, certain);
        const real surprise = *slot(sums, NORMALISERS + 1) - *class_scores(sums, c).first;
        main_loss += share * surprise;
        if (!certain) noise -= share * logarithm(greatest(share, all(DBL_MIN)));
        if (!plain && m->examples && (!single || c == 1)) {
            write_predictions(m, single ? 0 : c, exponential(-surprise), share, kept);
        }
    }
    return additive_terms(noise, not_negative(main_loss - noise), *slot(sums, NORMALISERS), kept);
}
