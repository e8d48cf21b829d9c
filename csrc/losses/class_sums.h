/* Walks a panel with a class axis, and gives each block of classes to the loss that sums it. */

typedef enum { ADD_MOMENTS, MULTIPLY, ONLY_CHECK } class_step;

INLINE row_sums spare_row_sums(const measurement *m, const panel *p) {
    real *spare = m->spare.data;
    return (row_sums){(vec *)spare, spare + p->n_models * p->length / REAL_LANES};
}

INLINE void only_check(class_block b, inspection *seen, row_sums sums) {
    for (size_t j = 0; j < b.panel->n_models; j++) {
        vec cells[CLASS_BLOCK];
        read_block(b, j, seen, sums, cells);
    }
}

INLINE void take_block(class_block b, slots state, row_sums sums, inspection *seen, class_step step,
                       size_t count) {
    const size_t size = cell_size(b.layout), n_models = b.panel->n_models;
    for (b.count = count; b.example < b.panel->length; b.example += VECTOR_BYTES / size) {
        switch (step) {
        case ADD_MOMENTS: add_class_moments(b, state, seen, sums); break;
        case MULTIPLY: multiply_classes(b, state, seen, sums); break;
        default: only_check(b, seen, sums);
        }
        state = advance(state, count_halves(size));
        sums.cells += n_models, sums.clipped += count_halves(size) * n_models;
    }
}

/* A function for each step and layout, or the compiler would leave the loops too few registers. */
#define DEFINE_WALK(name, step, l, is_whole)                                                      \
    OUT_OF_LINE void name(const panel *read, size_t c, slots state, row_sums sums,                \
                          inspection *so_far) {                                                   \
        const panel p = *read; /* copies that the stores cannot alias */                          \
        inspection seen = *so_far;                                                                \
        const class_block b = {&p, l, .first_class = is_whole ? 0 : c, .is_whole_row = is_whole}; \
        const size_t left = max_size(p.width - c, 1 + is_whole);                                  \
        WITH_BLOCK(left, take_block, b, state, sums, &seen, step);                                \
        *so_far = seen;                                                                           \
    }

DEFINE_WALK(check_columns, ONLY_CHECK, DOUBLE_COLUMNS, false)
DEFINE_WALK(add_columns, ADD_MOMENTS, DOUBLE_COLUMNS, false)
DEFINE_WALK(add_doubles, ADD_MOMENTS, DOUBLE_ROWS, false)
DEFINE_WALK(add_floats, ADD_MOMENTS, FLOAT_ROWS, false)
DEFINE_WALK(add_few_floats, ADD_MOMENTS, FLOAT_ROWS, true)
DEFINE_WALK(multiply_columns, MULTIPLY, DOUBLE_COLUMNS, false)
DEFINE_WALK(multiply_doubles, MULTIPLY, DOUBLE_ROWS, false)
DEFINE_WALK(multiply_floats, MULTIPLY, FLOAT_ROWS, false)
DEFINE_WALK(multiply_few_floats, MULTIPLY, FLOAT_ROWS, true)

INLINE bool walk_classes(const measurement *m, const panel *p, slots state, row_sums sums,
                         class_step step, size_t size) {
    static void (*const walks[][3])(const panel *, size_t, slots, row_sums, inspection *) = {
        [ADD_MOMENTS] = {add_columns, add_doubles, add_floats},
        [MULTIPLY] = {multiply_columns, multiply_doubles, multiply_floats},
        [ONLY_CHECK] = {check_columns}};
    const bvd_problem *problem = m->problem;
    inspection seen = start_inspection(problem, p, size);
    if (p->is_float32 && p->width <= CLASS_BLOCK) { /* Doubles wait for memory either way. */
        (step == MULTIPLY ? multiply_few_floats : add_few_floats)(p, 0, state, sums, &seen);
        return passes(&seen, problem->predictions.form, size);
    }
    const size_t n_sums = p->n_models * p->length * size / VECTOR_BYTES;
    memset(sums.cells, 0, n_sums * sizeof *sums.cells);
    for (size_t c = 0; c < p->width; c += CLASS_BLOCK)
        walks[step][layout_of(p)](p, c, state, sums, &seen);
    for (size_t v = 0; step == MULTIPLY && problem->omit && v < p->length / REAL_LANES; v++) {
        set_gaps_to_1(m, p, v, (slots){(real *)sums.cells + v * p->n_models, 1});
        set_gaps_to_1(m, p, v, (slots){sums.clipped + v * p->n_models, 1});
    }
    for (size_t k = 0; k < n_sums; k++) inspect_sum(&seen, sums.cells[k], size);
    for (size_t v = 0; step == MULTIPLY && v < p->length / REAL_LANES; v++) {
        multiply_normalisers(p, (slots){sums.clipped + v * p->n_models, 1}, advance(state, v));
    }
    return passes(&seen, problem->predictions.form, size);
}

/* False if a cell is bad, or a row of probabilities does not sum to 1. */
OUT_OF_LINE bool sum_classes(const measurement *m, const panel *p, slots state, class_step step) {
    const row_sums sums = spare_row_sums(m, p);
    return p->is_float32 ? walk_classes(m, p, state, sums, step, sizeof(float))
                         : walk_classes(m, p, state, sums, step, sizeof(double));
}
