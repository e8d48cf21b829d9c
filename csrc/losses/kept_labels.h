/* Votes among any number of classes. The labels are kept as they come. Each example then lists the
 * few classes that it has. */

enum {
    MAX_PAIRED_LABELS = 32, /* of an example; the work grows with their square */
    MAX_SORTED_TRUTHS = 16, /* each is compared with every model */
    MAX_SORTED_MODELS = 4096,
};

INLINE size_t count_labels(const bvd_problem *p) {
    return p->truth.n_models + p->predictions.n_models;
}

INLINE counting way_without_slots(const bvd_problem *p) {
    const bool can_sort = p->loss != BVD_COSTS && !p->model_weight &&
                          p->truth.n_models <= MAX_SORTED_TRUTHS &&
                          p->predictions.n_models <= MAX_SORTED_MODELS;
    return can_sort ? BY_SORTING : count_labels(p) <= MAX_PAIRED_LABELS ? BY_PAIRS : BY_HASHING;
}

/* A slot for each class is quickest unless they are many for the votes. */
INLINE counting choose_counting(const bvd_problem *p, size_t n_classes) {
    if (!is_over_labels(p->loss) || p->truth.form != BVD_LABELS || p->predictions.form == BVD_VOTES)
        return BY_CLASS;
    if (p->loss == BVD_COSTS && n_classes <= FEW_COSTS) return BY_CLASS;
    const counting other = way_without_slots(p);
    const size_t most_slots = other == BY_SORTING ? 2 + p->predictions.n_models / 3
                              : other == BY_PAIRS ? 8 + count_labels(p)
                                                  : 2 * count_labels(p);
    return n_classes <= most_slots ? BY_CLASS : other;
}

/* False if there is a list of classes and a label is not on it. */
OUT_OF_LINE bool keep_labels(const measurement *m, const side *s, const panel *read,
                             size_t example) {
    const panel p = *read; /* a copy that the stores cannot alias */
    const size_t n_classes = m->problem->n_classes;
    const vec last = splat(min_size(n_classes - 1, INT32_MAX), 4);
    const vec gap = splat(m->problem->omit ? (uint32_t)GAP : 0, 4);
    vec_i32 misfits = {0};
    for (size_t j = 0; j < p.n_models; j++) {
        vec *to = (vec *)(kept_labels(s, p.first_model + j) + example);
        for (size_t v = 0; v < p.length / LABEL_LANES; v++) {
            const vec labels = to[v] = load_cells(&p, j, v * VECTOR_BYTES);
            const vec_u32 known = (vec_u32)(labels & ~equal(labels, gap, 4));
            misfits |= (vec_i32)(known | ((vec_u32)last - known));
        }
    }
    return !n_classes || !byte_bits((vec)(misfits < 0));
}

INLINE size_t hash_bits(const bvd_problem *p) {
    size_t bits = 4;
    while ((size_t)1 << bits < 4 * count_labels(p)) bits++;
    return bits;
}

/* An entry of a hash table. All its bytes are 0 while it is free. */
typedef struct {
    int32_t label;
    uint32_t is_used;
    double votes[2]; /* of the truth and of the models */
} hashed_class;

/* In vectors: the votes of both sides and the names; for hashing also a list of entries, and a
 * table for each lane. */
INLINE size_t ballot_room(const measurement *m) {
    const size_t n_labels = count_labels(m->problem);
    if (m->counting != BY_HASHING) return 3 * n_labels;
    return 4 * n_labels +
           ((size_t)1 << hash_bits(m->problem)) * (sizeof(hashed_class) / sizeof(double));
}

INLINE bool open_ballots(measurement *m) {
    if (!m->ballot_memory) m->ballot_memory = calloc(ballot_room(m) + 1, sizeof(real));
    m->ballots = (real *)round_up((uintptr_t)m->ballot_memory, sizeof(real));
    return m->ballot_memory;
}

INLINE ballot listed_ballot(const measurement *m, size_t n_classes) {
    real *votes = m->ballots;
    return (ballot){{votes, 2}, {votes + 1, 2}, n_classes, votes + 2 * count_labels(m->problem)};
}

/* Lists the first `n_listed` labels, the truth's before the models'. */
OUT_OF_LINE void list_by_pairs(const measurement *m, size_t v, size_t n_listed) {
    const size_t n_truths = m->problem->truth.n_models, n_labels = count_labels(m->problem);
    const double *weights = m->problem->model_weight;
    const ballot b = listed_ballot(m, n_listed);
    const real gap = all(m->problem->omit ? GAP : (double)NAN);
    real *names = (real *)b.names;
    for (size_t k = 0; k < n_truths; k++) names[k] = load_kept(&m->truth, k, v);
    for (size_t k = n_truths; k < n_labels; k++)
        names[k] = load_kept(&m->predictions, k - n_truths, v);

    for (size_t c = 0; c < n_listed; c++) {
        const real name = names[c];
        flags is_void = IS(name == gap), truths = {0}, count = {0};
        real votes = {0};
        size_t k = 0;
        for (; k < c; k++) is_void |= IS(names[k] == name);
        for (; k < n_truths; k++) truths -= IS(names[k] == name);
        if (weights) {
            for (; k < n_labels; k++)
                votes += only(IS(names[k] == name), all(weights[k - n_truths]));
        } else {
            for (; k < n_labels; k++) count -= IS(names[k] == name);
            votes = from_indices((vec_u64)count);
        }
        *slot(b.truth, c) = only(~is_void, from_indices((vec_u64)truths));
        *slot(b.votes, c) = only(~is_void, votes);
    }
}

/* Returns the length of the longest list. The lanes take turns, since a vote for the same class as
 * the last must wait for it. */
OUT_OF_LINE size_t list_by_hashing(const measurement *m, size_t v) {
    const size_t room = count_labels(m->problem), bits = hash_bits(m->problem);
    const size_t mask = ((size_t)1 << bits) - 1;
    real *votes = m->ballots, *names = votes + 2 * room;
    hashed_class **const lists = (hashed_class **)(names + room), **ends[REAL_LANES];
    hashed_class *const tables = (hashed_class *)(names + 2 * room);
    UNROLL for (size_t i = 0; i < REAL_LANES; i++)
        ends[i] = lists + i * room;

    for (size_t k = 0; k < 2; k++) {
        const side *s = k ? &m->predictions : &m->truth;
        for (size_t j = 0, n_models = s->source->n_models; j < n_models; j++) {
            const int32_t *labels = kept_labels(s, j) + v * REAL_LANES;
            const double weight = model_weight(s, j);
            UNROLL for (size_t i = 0; i < REAL_LANES; i++) {
                const int32_t label = labels[i];
                size_t at = (size_t)((uint32_t)label * 0x9e3779b97f4a7c15 >> (64 - bits));
                hashed_class *entry = tables + at * REAL_LANES + i;
                /* Whether a class is new is a coin toss, so there is no branch on it. */
                while (-entry->is_used & (uint32_t)(entry->label ^ label))
                    entry = tables + (at = (at + 1) & mask) * REAL_LANES + i;
                *ends[i] = entry, ends[i] += 1 - entry->is_used;
                entry->label = label, entry->is_used = 1, entry->votes[k] += weight;
            }
        }
    }
    size_t most = 1;
    for (size_t i = 0; i < REAL_LANES; i++)
        most = max_size(most, (size_t)(ends[i] - lists) - i * room);
    memset(votes, 0, 2 * most * sizeof *votes);
    const bool omit = m->problem->omit;
    for (size_t i = 0; i < REAL_LANES; i++) {
        for (size_t c = 0; lists + i * room + c < ends[i]; c++) {
            hashed_class *entry = lists[i * room + c];
            ((double *)(names + c))[i] = entry->label;
            for (size_t k = 0; k < 2 && !(omit && entry->label == GAP); k++)
                ((double *)(votes + 2 * c + k))[i] = entry->votes[k];
            *entry = (hashed_class){0};
        }
    }
    return most;
}

INLINE ballot class_ballot(const measurement *m, size_t v) {
    return (ballot){advance(m->truth.state, v), advance(m->predictions.state, v), m->n_classes,
                    m->names.data};
}

/* After sorting, it lists only the true classes. */
INLINE ballot list_votes(const measurement *m, size_t v) {
    if (m->counting == BY_CLASS) return class_ballot(m, v);
    if (m->counting == BY_HASHING) return listed_ballot(m, list_by_hashing(m, v));
    const size_t n_listed =
        m->counting == BY_SORTING ? m->problem->truth.n_models : count_labels(m->problem);
    list_by_pairs(m, v, n_listed);
    return listed_ballot(m, n_listed);
}
