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

/* Counts in bytes, with four models' labels in each lane. */
INLINE void count_votes_by_class(const panel *p, slots state, size_t n_classes) {
    typedef uint32_t words __attribute__((vector_size(VECTOR_BYTES)));
    typedef int32_t half __attribute__((vector_size(VECTOR_BYTES / 2)));
    _Static_assert((int)MAX_PANEL_COLUMNS <= BYTE_COUNTER_MAX, "a lane's sum fits a byte");
    const size_t n_vectors = p->length * sizeof(int32_t) / VECTOR_BYTES, n_models = p->n_models;
    for (size_t v = 0; v < n_vectors; v++) {
        const vec *labels = (const vec *)p->cells + v;
        vec packed[MAX_PANEL_COLUMNS / 4];
        for (size_t j = 0; j < n_models; j += 4) {
            words four = {0};
            UNROLL for (size_t k = 0; k < 4; k++) {
                four |= (words)(j + k < n_models ? labels[(j + k) * n_vectors] : splat(0xff, 4))
                        << 8 * k;
            }
            packed[j / 4] = (vec)four;
        }
        vec label = {0};
        for (size_t c = 0; c < n_classes; c++, label += 1) {
            vec counts = {0};
            for (size_t j = 0; 4 * j < n_models; j++)
                counts = count_equal(counts, packed[j], label, 1);
            words sums = (words)counts + ((words)counts << 16);
            sums = (sums + (sums << 8)) >> 24;
            UNROLL for (size_t k = 0; k < 2; k++) {
                half part;
                memcpy(&part, (const char *)&sums + k * sizeof part, sizeof part);
                slot(state, c)[2 * v + k] += __builtin_convertvector(part, real);
            }
        }
    }
}

INLINE void weigh_votes_by_class(const panel *p, const double *weights, slots state,
                                 size_t n_classes) {
    for (size_t v = 0; v < p->length / REAL_LANES; v += 2) {
        /* Several sums at once, as each waits for the last. */
        enum { CHAINS = 2 };
        for (size_t c = 0; c < n_classes; c += CHAINS) {
            real sums[CHAINS][2];
            UNROLL for (size_t k = 0; k < 2 * CHAINS; k++)
                sums[k / 2][k % 2] = slot(state, c + k / 2)[v + k % 2];
            for (size_t j = 0; j < p->n_models; j++) {
                const vec labels = load((const int32_t *)p->cells + j * p->length + v * REAL_LANES);
                UNROLL for (size_t k = 0; k < CHAINS; k++) {
                    add_where_equal(sums[k], all(weights[j]), labels, splat(c + k, 4));
                }
            }
            UNROLL for (size_t k = 0; k < 2 * CHAINS; k++)
                slot(state, c + k / 2)[v + k % 2] = sums[k / 2][k % 2];
        }
    }
}

/* Takes the same time for any number of classes. */
INLINE void scatter_votes(const side *s, const panel *p, slots state) {
    const size_t length = p->length, pitch = state.pitch * REAL_LANES;
    double *restrict votes = (double *)state.first;
    for (size_t j = 0; j < p->n_models; j++) {
        const uint32_t *labels = (const uint32_t *)p->cells + j * length;
        const double weight = model_weight(s, p->first_model + j);
        for (size_t i = 0; i < length; i += 4) {
            UNROLL for (size_t k = i; k < i + 4; k++)
                votes[labels[k] * pitch + k] += weight;
        }
    }
}

/* False, with the number of classes that would do in *needed, if a label has no slot. */
OUT_OF_LINE bool add_votes(const measurement *m, const side *s, const panel *read, slots state,
                           size_t *needed) {
    const panel p = *read; /* a copy that the stores cannot alias */
    const size_t n_classes = m->n_classes;
    *needed = 1 + (size_t)place_gaps(p.cells, p.n_models * p.length, m->problem->omit, n_classes);
    if (*needed > n_classes) return false;

    if (!s->model_weight && n_classes <= min_size(MAX_COUNTED_CLASSES, 4 * p.n_models + 4)) {
        count_votes_by_class(&p, state, n_classes);
    } else if (s->model_weight && n_classes <= 2 * REAL_LANES) {
        weigh_votes_by_class(&p, s->model_weight + p.first_model, state, n_classes);
    } else {
        scatter_votes(s, &p, state);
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
