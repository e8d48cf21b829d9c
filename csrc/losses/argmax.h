/* The votes that probabilities and logits with a class axis cast. */

typedef struct {
    vec top, label, sum;
} leader;

INLINE void challenge(leader *best, class_block b, size_t model, inspection *seen, bool is_first) {
    const size_t size = cell_size(b.layout);
    vec cells[CLASS_BLOCK];
    load_classes(b, model, cells);
    if (is_first) *best = (leader){.top = cells[0]};
    best->sum = inspect_cells(seen, cells, is_first ? NULL : &best->sum, b);
    UNROLL for (size_t k = is_first; k < b.count; k++) {
        const vec higher = is_below(best->top, cells[k], size);
        best->label = blend(higher, splat(b.first_class + k, size), best->label, size);
        best->top = max_numbers(best->top, cells[k], size);
    }
}

/* The first block takes the classes that would not fill the last. */
INLINE bool find_maxima(const bvd_problem *problem, const panel *p, int32_t *labels, layout l,
                        size_t n_first) {
    const size_t size = cell_size(l);
    inspection seen = start_inspection(problem, p, size);
    for (size_t i = 0; i < p->length; i += VECTOR_BYTES / size) {
        for (size_t j = 0; j < p->n_models; j++) {
            leader best;
            challenge(&best, (class_block){p, l, i, 0, n_first, false}, j, &seen, true);
            for (size_t c = n_first; c < p->width; c += CLASS_BLOCK) {
                challenge(&best, (class_block){p, l, i, c, CLASS_BLOCK, false}, j, &seen, false);
            }
            inspect_sum(&seen, best.sum, size);
            seen.highest = max_numbers(seen.highest, best.top, size);
            store_int32(labels + j * p->length + i, best.label, size);
        }
    }
    return passes(&seen, problem->predictions.form, size);
}

#define DEFINE_ARGMAX(name, l)                                                                   \
    OUT_OF_LINE bool name(const bvd_problem *problem, const panel *read, int32_t *labels) {      \
        const panel p = *read; /* a copy that the stores cannot alias */                         \
        return WITH_BLOCK((p.width - 1) % CLASS_BLOCK + 1, find_maxima, problem, &p, labels, l); \
    }

DEFINE_ARGMAX(argmax_of_columns, DOUBLE_COLUMNS)
DEFINE_ARGMAX(argmax_of_doubles, DOUBLE_ROWS)
DEFINE_ARGMAX(argmax_of_floats, FLOAT_ROWS)

/* Writes each prediction's first maximum. Gaps stay gaps. False if a cell is bad. */
OUT_OF_LINE bool cast_votes(const measurement *m, const panel *p, int32_t *labels) {
    static bool (*const argmax[])(const bvd_problem *, const panel *, int32_t *) = {
        argmax_of_columns, argmax_of_doubles, argmax_of_floats};
    if (!argmax[layout_of(p)](m->problem, p, labels)) return false;
    const size_t count = m->problem->omit ? p->n_models * p->length : 0;
    const double *weights = m->weights.data;
    for (size_t i = 0; i < count; i++) labels[i] = weights[i] == 0 ? GAP : labels[i];
    return true;
}
