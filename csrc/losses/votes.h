/* Sums the weight of each class's votes: slot c is for class c, and the next takes the gaps. */

enum { MAX_COMPARED_CLASSES = 48 };

/* Where each class has a slot, its label is its index. */
INLINE bool name_classes(measurement *m) {
    real *names = reserve(&m->names, m->n_classes, sizeof *names);
    for (size_t c = 0; names && c < m->n_classes; c++) names[c] = all((double)(int64_t)c);
    return names;
}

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
        for (size_t j = 0; j < p->n_models; j++) tops = max_bytes(tops, load(cell_at(p, j, at)));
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

INLINE vec pack_labels(const panel *p, size_t first_model, size_t offset, size_t count) {
    vec_u32 four = count < 4 ? (vec_u32)splat(UINT32_MAX << 8 * count, 4) : (vec_u32){0};
    UNROLL for (size_t k = 0; k < count; k++)
        four |= (vec_u32)load_cells(p, first_model + k, offset) << 8 * k;
    return (vec)four;
}

INLINE void count_classes(const vec *packed, size_t n_packed, size_t first_class, slots state,
                          size_t count) {
    vec counts[CLASS_BLOCK] = {{0}}, labels[CLASS_BLOCK];
    UNROLL for (size_t k = 0; k < count; k++)
        labels[k] = splat(first_class, 1) + (uint8_t)k;
    for (size_t j = 0; j < n_packed; j++) {
        UNROLL for (size_t k = 0; k < count; k++)
            counts[k] = count_equal(counts[k], packed[j], labels[k], 1);
    }
    UNROLL for (size_t k = 0; k < count; k++) {
        const vec sums = sum_four_bytes(counts[k]);
        UNROLL for (size_t h = 0; h < MAX_HALVES; h++)
            slot(state, first_class + k)[h] += from_integers(sums, h);
    }
}

/* Counts in bytes, with four models' labels in each lane. */
INLINE void count_votes_by_class(const panel *p, slots state, size_t n_classes) {
    _Static_assert((int)MAX_PANEL_COLUMNS <= BYTE_COUNTER_MAX, "a lane's sum fits a byte");
    const size_t n_full = p->n_models / 4, n_left = p->n_models % 4;
    for (size_t at = 0; at < p->length * sizeof(int32_t); at += VECTOR_BYTES) {
        vec packed[MAX_PANEL_COLUMNS / 4];
        for (size_t j = 0; j < n_full; j++) packed[j] = pack_labels(p, 4 * j, at, 4);
        if (n_left) packed[n_full] = WITH_BLOCK(n_left, pack_labels, p, 4 * n_full, at);
        for (size_t c = 0; c < n_classes; c += CLASS_BLOCK) {
            WITH_BLOCK(n_classes - c, count_classes, packed, n_full + (n_left > 0), c, state);
        }
        state = advance(state, MAX_HALVES);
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
                const vec labels = load_cells(p, j, v * VECTOR_BYTES / 2);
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
    const size_t pitch = state.pitch * sizeof(real);
    for (size_t j = 0; j < p->n_models; j++) {
        const double weight = model_weight(s, p->first_model + j);
        for (size_t i = 0; i < p->length; i += LABEL_LANES) {
            const char *labels = opaque(cell_at(p, j, i * sizeof(int32_t)));
            if (p->ahead) prefetch(labels, p->ahead);
            char *votes = (char *)opaque((const char *)state.first + i * sizeof(double));
            UNROLL for (size_t k = 0; k < LABEL_LANES; k++) {
                const size_t label = read_code(labels + k * sizeof(int32_t), sizeof(int32_t));
                ((double *)(votes + label * pitch))[k] += weight;
            }
        }
    }
}

/* False, with the number of classes that would do in *needed, if a label has no slot. */
OUT_OF_LINE bool add_votes(const measurement *m, const side *s, const panel *read, slots state,
                           size_t *needed) {
    const panel p = *read; /* a copy that the stores cannot alias */
    const size_t n_classes = m->n_classes;
    *needed = 1 + min_size(place_gaps(&p, m->problem->omit, n_classes), INT32_MAX);
    if (*needed > n_classes) return false;

    if (!s->model_weight && n_classes <= min_size(MAX_COMPARED_CLASSES, 4 * p.n_models + 4)) {
        count_votes_by_class(&p, state, n_classes);
    } else if (s->model_weight && n_classes <= REAL_LANES) {
        weigh_votes_by_class(&p, s->model_weight + p.first_model, state, n_classes);
    } else {
        scatter_votes(s, &p, state);
    }
    return true;
}

/* Tallies, and a truth that is given as probabilities, are their own votes. */
OUT_OF_LINE void copy_votes(const panel *p, const real *weights, slots state) {
    const size_t n_vectors = p->length / REAL_LANES;
    const real *from = p->cells;
    for (size_t c = 0, width = p->width; c < width; c++, from += n_vectors) {
        real *to = slot(state, c);
        for (size_t v = 0; v < n_vectors; v++) to[v] = weights ? weights[v] * from[v] : from[v];
    }
}
