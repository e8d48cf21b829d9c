/* Votes among any number of classes. Slot j keeps model j's label. Each example then numbers
 * the few classes that it has, which zero-one loss cannot tell from the real ones. */

/* False if there is a list of classes and a label is not on it. */
OUT_OF_LINE bool keep_labels(const measurement *m, const panel *p, slots state) {
    const size_t n_classes = m->problem->n_classes, n_vectors = p->length / REAL_LANES;
    for (size_t j = 0; j < p->n_models; j++) {
        real *to = slot(state, p->first_model + j);
        for (size_t v = 0; v < n_vectors; v += 2) {
            const vec labels = load_cells(p, j, v * VECTOR_BYTES / 2);
            to[v] = from_integers(labels, 0), to[v + 1] = from_integers(labels, 1);
        }
    }
    return !n_classes || place_gaps(p, m->problem->omit, 0) < n_classes;
}

typedef struct {
    int32_t label;
    uint32_t number; /* from 1; 0 in a free entry */
} numbered_class;

INLINE size_t most_classes(const bvd_problem *p) {
    return p->truth.n_models + p->predictions.n_models;
}

INLINE size_t numbering_bits(const bvd_problem *p) {
    size_t bits = 4;
    while ((size_t)1 << bits < 8 * most_classes(p)) bits++;
    return bits;
}

INLINE size_t kept_labels_scratch(const bvd_problem *p) {
    return (LABEL_SCRATCH + 4) * most_classes(p) + ((size_t)1 << numbering_bits(p)) / REAL_LANES;
}

OUT_OF_LINE ballot count_kept_labels(const measurement *m, size_t v) {
    const size_t room = most_classes(m->problem), bits = numbering_bits(m->problem);
    const size_t mask = ((size_t)1 << bits) - 1;
    real *votes = m->spare.data, *names = votes + 2 * room, *scratch = names + room;
    size_t *entries = (size_t *)(scratch + LABEL_SCRATCH * room);
    numbered_class *table = (numbered_class *)(scratch + (LABEL_SCRATCH + 1) * room);
    const side *sides[] = {&m->truth, &m->predictions};
    const bool omit = m->problem->omit;

    memset(votes, 0, 2 * room * sizeof *votes);
    size_t most = 1;
    for (size_t lane = 0; lane < m->count; lane++) {
        uint32_t n_classes = 0;
        for (size_t s = 0; s < 2; s++) {
            const double *labels = (const double *)(sides[s]->state.first + v) + lane;
            const double *weights = sides[s]->model_weight;
            const size_t n_models = sides[s]->source->n_models,
                         pitch = sides[s]->state.pitch * REAL_LANES;
            for (size_t j = 0; j < n_models; j++) {
                const int32_t label = (int32_t)labels[j * pitch];
                if (omit && label == GAP) continue;
                size_t at = (size_t)((uint32_t)label * 0x9e3779b97f4a7c15 >> (64 - bits));
                while ((table[at].number != 0) & (table[at].label != label)) at = (at + 1) & mask;
                /* Whether a class is new is a coin toss, so there is no branch on it. */
                const uint32_t is_new = !table[at].number;
                entries[n_classes] = at;
                n_classes += is_new;
                const uint32_t number = table[at].number | (n_classes & -is_new);
                table[at] = (numbered_class){label, number};
                ((double *)(votes + 2 * (number - 1) + s))[lane] += weights ? weights[j] : 1;
            }
        }
        for (size_t c = 0; c < n_classes; c++) {
            ((double *)(names + c))[lane] = table[entries[c]].label;
            table[entries[c]].number = 0;
        }
        most = max_size(most, n_classes);
    }
    return (ballot){{votes, 2}, {votes + 1, 2}, most, names, scratch};
}
