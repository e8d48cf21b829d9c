/* Reads and checks predictions that have a class axis, a few classes at a time. Rows that stay in
 * the input are transposed in registers, so that one loop reads, checks and sums, and memory is
 * busy throughout. */

/* The classes that are in registers at once: as many for every layout, so that all round alike. */
enum { CLASS_BLOCK = 4 };

typedef enum { DOUBLE_COLUMNS, DOUBLE_ROWS, FLOAT_ROWS } layout;

INLINE layout layout_of(const panel *p) {
    return !p->rows ? DOUBLE_COLUMNS : p->is_float32 ? FLOAT_ROWS : DOUBLE_ROWS;
}

/* Calls a kernel with its last argument, the classes in a block, as a constant. */
#define WITH_BLOCK(count, kernel, ...)       \
    ((count) >= 4   ? kernel(__VA_ARGS__, 4) \
     : (count) == 3 ? kernel(__VA_ARGS__, 3) \
     : (count) == 2 ? kernel(__VA_ARGS__, 2) \
                    : kernel(__VA_ARGS__, 1))

INLINE size_t cell_size(layout l) { return l == FLOAT_ROWS ? sizeof(float) : sizeof(double); }

/* A vector of examples, and `count` of their classes. */
typedef struct {
    const panel *panel;
    layout layout;
    size_t example, first_class, count;
    bool is_whole_row; /* known to be, so that nothing need be kept for the next block */
} class_block;

INLINE void load_classes(class_block b, size_t model, vec out[CLASS_BLOCK]) {
    const panel *p = b.panel;
    const size_t size = cell_size(b.layout), per_piece = PIECE_BYTES / size;
    if (b.layout == DOUBLE_COLUMNS) {
        UNROLL for (size_t k = 0; k < b.count; k++)
            out[k] = load(cell_at(p, model * p->width + b.first_class + k, b.example * size));
        return;
    }
    const model_rows rows = p->rows[model];
    const ptrdiff_t offset = (ptrdiff_t)b.example * p->pitch;
    const char *start = rows.first + offset;
    const char *later =
        opaque((const char *)(rows.later + (size_t)offset + b.first_class * VECTOR_BYTES));
    UNROLL for (size_t k = 0; k < b.count; k++) {
        if (starts_line(k)) prefetch(later, k * VECTOR_BYTES);
    }
    UNROLL for (size_t k = 0; k < b.count; k += per_piece)
        transpose_pieces(start + (b.first_class + k) * size, p->pitch, out + k, size);
}

/* In pairs, which need not wait for each other. */
INLINE real sum_block(const real *x, size_t count) {
    const real first = count > 1 ? x[0] + x[1] : x[0];
    return count == 4 ? first + (x[2] + x[3]) : count == 3 ? first + x[2] : first;
}

/* For each model and vector of examples, over the blocks so far. */
typedef struct {
    vec *cells;    /* as they are, for the check */
    real *clipped; /* for log loss */
} row_sums;

/* What has been seen of a panel's cells, and what they and each prediction's sum may be. */
typedef struct {
    vec lowest, highest, sums_fit;
    vec least_sum, greatest_sum;
} inspection;

INLINE inspection start_inspection(const bvd_problem *problem, const panel *p, size_t size) {
    /* The rounding of the sum must not refuse a good row. */
    const double rounding = size == sizeof(float) ? (double)(int)p->width * FLT_EPSILON : 0;
    const bool must_sum_to_1 = problem->predictions.form == BVD_PROBABILITIES;
    const double slack = must_sum_to_1 ? problem->tolerance + rounding : INFINITY;
    return (inspection){.sums_fit = ~(vec){0},
                        .least_sum = all_numbers(1 - slack, size),
                        .greatest_sum = all_numbers(1 + slack, size)};
}

/* Returns the sum of the cells and of any *earlier. */
INLINE vec inspect_cells(inspection *seen, const vec *cells, const vec *earlier, class_block b) {
    const size_t size = cell_size(b.layout);
    vec lowest = cells[0], sum = earlier ? add_numbers(*earlier, cells[0], size) : cells[0];
    UNROLL for (size_t k = 1; k < b.count; k++) {
        sum = add_numbers(sum, cells[k], size);
        lowest = min_numbers(lowest, cells[k], size);
    }
    seen->lowest = min_numbers(seen->lowest, lowest, size);
    return sum;
}

INLINE void inspect_sum(inspection *seen, vec sum, size_t size) {
    seen->sums_fit &=
        is_at_most(seen->least_sum, sum, size) & is_at_most(sum, seen->greatest_sum, size);
}

INLINE void read_block(class_block b, size_t model, inspection *seen, row_sums sums, vec *cells) {
    load_classes(b, model, cells);
    if (b.is_whole_row) {
        inspect_sum(seen, inspect_cells(seen, cells, NULL, b), cell_size(b.layout));
    } else {
        sums.cells[model] = inspect_cells(seen, cells, &sums.cells[model], b);
    }
}

INLINE bool passes(const inspection *seen, bvd_form form, size_t size) {
    const double largest = size == sizeof(float) ? FLT_MAX : DBL_MAX;
    const vec low = all_numbers(form == BVD_PROBABILITIES ? 0 : -largest, size);
    return !byte_bits(~(seen->sums_fit & is_at_most(low, seen->lowest, size) &
                        is_at_most(seen->highest, all_numbers(largest, size), size)));
}
