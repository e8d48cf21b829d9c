/* Sums the weight of each class's votes: slot c is for class c, and the next takes the gaps. */

/* Labels that go beyond this are kept as they come, and counted by kept_labels.h. */
enum { MAX_COUNTED_CLASSES = 48 };

/* Replaces gaps by `n_classes`. Returns the greatest label, taking negative ones as huge. */
INLINE uint32_t place_gaps(int32_t *labels, size_t count, bool omit, size_t n_classes) {
    uint32_t top = 0;
    if (!omit) {
        for (size_t i = 0; i < count; i++)
            top = (uint32_t)labels[i] > top ? (uint32_t)labels[i] : top;
        return top;
    }
    for (size_t i = 0; i < count; i++) {
        const uint32_t is_gap = -(uint32_t)(labels[i] == GAP),
                       label = (uint32_t)labels[i] & ~is_gap;
        top = label > top ? label : top;
        labels[i] = (int32_t)(label | (is_gap & (uint32_t)n_classes));
    }
    return top;
}

/* False, with the number of classes that would do in *needed, if a label has no slot. */
OUT_OF_LINE bool add_votes(const measurement *m, const side *s, const panel *p, slots state,
                           size_t *needed) {
    const size_t length = p->length, pitch = state.pitch * REAL_LANES;
    *needed =
        1 + (size_t)place_gaps(p->cells, p->n_models * length, m->problem->omit, m->n_classes);
    if (*needed > m->n_classes) return false;

    double *restrict votes = (double *)state.first;
    for (size_t j = 0; j < p->n_models; j++) {
        const uint32_t *labels = (const uint32_t *)p->cells + j * length;
        const double weight = model_weight(s, p->first_model + j);
        /* Neighbouring votes are for different examples, so none waits for the last. */
        for (size_t i = 0; i < length; i += 4) {
            UNROLL for (size_t k = i; k < i + 4; k++)
                votes[labels[k] * pitch + k] += weight;
        }
    }
    return true;
}

INLINE void add_argmax_of_width(const measurement *m, const side *s, const panel *p, slots state,
                                size_t width) {
    for (size_t v = 0; v < p->length / REAL_LANES; v++) {
        const slots cells = panel_cells(p, v), weights = panel_weights(m, p, v);
        const slots votes = advance(state, v);
        for (size_t j = 0; j < p->n_models; j++) {
            real top = *slot(cells, j * width), uncast = s->weighted ? *slot(weights, j) : all(1);
            for (size_t c = 1; c < width; c++) top = greatest(top, *slot(cells, j * width + c));
            /* The first maximum takes the vote. */
            for (size_t c = 0; c < width; c++) {
                const flags is_top = IS(*slot(cells, j * width + c) == top);
                *slot(votes, c) += only(is_top, uncast);
                uncast = only(~is_top, uncast);
            }
        }
    }
}

OUT_OF_LINE void add_argmax(const measurement *m, const side *s, const panel *p, slots state) {
    const side copy = *s; /* which the stores cannot alias */
    const panel source = *p;
    WITH_FEW_CLASSES(p->width, add_argmax_of_width, m, &copy, &source, state);
}

OUT_OF_LINE void add_thresholded(const measurement *m, const side *s, const panel *p, slots state) {
    const size_t positive = m->problem->positive;
    for (size_t v = 0; v < p->length / REAL_LANES; v++) {
        const slots cells = panel_cells(p, v), weights = panel_weights(m, p, v);
        real *ayes = slot(state, positive) + v, *noes = slot(state, 1 - positive) + v;
        real aye = *ayes, no = *noes;
        for (size_t j = 0; j < p->n_models; j++) {
            const real weight = s->weighted ? *slot(weights, j) : all(1);
            const flags passes = IS(*slot(cells, j) >= m->problem->threshold);
            aye += only(passes, weight);
            no += only(~passes, weight);
        }
        *ayes = aye, *noes = no;
    }
}

/* A truth that is given as probabilities is its own votes. */
OUT_OF_LINE void copy_probabilities(const measurement *m, const side *s, const panel *p,
                                    slots state) {
    for (size_t v = 0; v < p->length / REAL_LANES; v++) {
        const real weight = s->weighted ? *panel_weights(m, p, v).first : all(1);
        for (size_t c = 0; c < p->width; c++) {
            slot(state, c)[v] = weight * *slot(panel_cells(p, v), c);
        }
    }
}

INLINE real sum_slots(slots s, size_t count) {
    real sum = {0};
    for (size_t c = 0; c < count; c++) sum += *slot(s, c);
    return sum;
}
