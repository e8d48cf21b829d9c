/* Sums the weight of each class's votes: slot c is for class c, and the next takes the gaps. */

enum { MAX_COMPARED_CLASSES = 48 };

/* Labels that go beyond this are kept as they come, and counted by kept_labels.h. */
INLINE size_t most_class_slots(const bvd_problem *p) { return 8 + 2 * p->predictions.n_models; }

INLINE uint32_t label_at(const panel *p, size_t model, size_t example) {
    return (uint32_t)read_code(cell_at(p, model, example * sizeof(int32_t)), sizeof(int32_t));
}

/* The greatest label, taking negative ones as huge. With `omit`, gaps become `n_classes`. */
INLINE uint32_t place_gaps(const panel *p, bool omit, size_t n_classes) {
    uint32_t top = 0;
    if (omit) {
        uint32_t *labels = p->cells;
        for (size_t i = 0; i < p->n_models * p->length; i++) {
            const uint32_t is_gap = -(uint32_t)(labels[i] == (uint32_t)GAP),
                           label = labels[i] & ~is_gap;
            top = label > top ? label : top;
            labels[i] = label | (is_gap & (uint32_t)n_classes);
        }
        return top;
    }
    /* Byte by byte, which is exact for labels that fit one, and never too low. */
    vec tops = {0};
    for (size_t at = 0; at < p->length * sizeof top; at += VECTOR_BYTES) {
        for (size_t j = 0; j < p->n_models; j++) tops = max_bytes(tops, load_cells(p, j, at));
    }
    for (size_t i = 0; i < VECTOR_BYTES / sizeof top; i++) {
        const uint32_t lane = (uint32_t)((vec_i32)tops)[i];
        top = lane > top ? lane : top;
    }
    if (top <= UINT8_MAX) return top;
    top = 0;
    for (size_t j = 0; j < p->n_models; j++) {
        for (size_t i = 0; i < p->length; i++)
            top = label_at(p, j, i) > top ? label_at(p, j, i) : top;
    }
    return top;
}

INLINE vec load_labels(const panel *p, size_t model, size_t offset) {
    return load(cell_at(p, model, offset));
}

/* Counts in bytes, with four models' labels in each lane. */
INLINE void count_votes_by_class(const panel *p, slots state, size_t n_classes) {
    typedef uint32_t words __attribute__((vector_size(VECTOR_BYTES)));
    _Static_assert((int)MAX_PANEL_COLUMNS <= BYTE_COUNTER_MAX, "a lane's sum fits a byte");
    const size_t n_vectors = p->length * sizeof(int32_t) / VECTOR_BYTES, n_models = p->n_models;
    for (size_t v = 0; v < n_vectors; v++) {
        vec packed[MAX_PANEL_COLUMNS / 4];
        for (size_t j = 0; j < n_models; j += 4) {
            words four = {0};
            UNROLL for (size_t k = 0; k < 4; k++) {
                four |= (words)(j + k < n_models ? load_labels(p, j + k, v * VECTOR_BYTES)
                                                 : splat(0xff, 4))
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
                slot(state, c)[2 * v + k] += from_integers((vec)sums, k);
            }
        }
    }
}

INLINE void weigh_votes_by_class(const panel *p, const double *weights, slots state,
                                 size_t n_classes) {
    for (size_t v = 0; v < p->length / REAL_LANES; v += 2) {
        for (size_t c = 0; c < n_classes; c += CHAINS) {
            real sums[CHAINS][2];
            UNROLL for (size_t k = 0; k < 2 * CHAINS; k++)
                sums[k / 2][k % 2] = slot(state, c + k / 2)[v + k % 2];
            for (size_t j = 0; j < p->n_models; j++) {
                const vec labels = load_labels(p, j, v * VECTOR_BYTES / 2);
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
        const double weight = model_weight(s, p->first_model + j);
        for (size_t i = 0; i < length; i += 4) {
            UNROLL for (size_t k = i; k < i + 4; k++)
                votes[label_at(p, j, k) * pitch + k] += weight;
        }
    }
}

/* False, with the number of classes that would do in *needed, if a label has no slot. */
OUT_OF_LINE bool add_votes(const measurement *m, const side *s, const panel *read, slots state,
                           size_t *needed) {
    const panel p = *read; /* a copy that the stores cannot alias */
    const size_t n_classes = m->n_classes;
    *needed = 1 + (size_t)place_gaps(&p, m->problem->omit, n_classes);
    if (*needed > n_classes) return false;

    if (!s->model_weight && n_classes <= min_size(MAX_COMPARED_CLASSES, 4 * p.n_models + 4)) {
        count_votes_by_class(&p, state, n_classes);
    } else if (s->model_weight && n_classes <= 2 * REAL_LANES) {
        weigh_votes_by_class(&p, s->model_weight + p.first_model, state, n_classes);
    } else {
        scatter_votes(s, &p, state);
    }
    return true;
}

/* Finishes the votes that scan_cells() began: single scores meet the threshold, and gaps stay gaps.
 */
OUT_OF_LINE panel cast_votes(const measurement *m, const side *s, const panel *p, int32_t *labels) {
    const bvd_problem *problem = m->problem;
    const size_t count = p->n_models * p->length;
    const double *scores = p->cells, *weights = m->weights.data, threshold = problem->threshold;
    const int32_t negative = !problem->positive;
    if (!s->source->width) {
        for (size_t i = 0; i < count; i++) labels[i] = (scores[i] >= threshold) ^ negative;
    }
    if (problem->omit) {
        for (size_t i = 0; i < count; i++) labels[i] = weights[i] == 0 ? GAP : labels[i];
    }
    return (panel){p->first_model, p->n_models, 1,
                   p->length,      labels,      .pitch = (ptrdiff_t)(p->length * sizeof *labels)};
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
