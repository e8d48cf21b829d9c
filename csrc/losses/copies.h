/* Copies cells into a panel's columns, in whichever way suits their layout. */

enum { LONG_RUN = 16 }; /* cells, which repay starting a run */

/* False if a label is unreadable. */
INLINE bool read_cells(const panel_reader *reader, cell_run run, void *to) {
    if (reader->source->form == BVD_LABELS) return read_labels(reader->problem, run, to);
    return read_numbers(run, to), true;
}

/* From one of a model's classes to the next or, if there are none, from one model to the next. */
INLINE ptrdiff_t column_step(const panel_reader *reader, const bvd_column *run) {
    return reader->source->width > 1 ? run->class_stride : reader->source->model_stride;
}

/* Whether all of an example's cells are evenly spaced, and closer together than examples are. */
INLINE bool has_whole_rows(const panel_reader *reader) {
    const bvd_source *source = reader->source;
    const ptrdiff_t step = column_step(reader, &source->matrix);
    return reader->example_major && source->model_stride == (ptrdiff_t)n_outputs(source) * step;
}

/* A transpose reads whole pieces, so the input must go on for a piece after the panel. */
INLINE bool can_transpose(const panel_reader *reader, const bvd_column *run, size_t first,
                          size_t count) {
    const size_t size = type_width(run->type), left = reader->problem->n_examples - first - count;
    const bool has_rows = (reader->source->width > 1 || reader->example_major) &&
                          column_step(reader, run) == (ptrdiff_t)size;
    const bool in_vectors = !(count * min_size(size, sizeof(int32_t)) & (VECTOR_BYTES - 1));
    return has_rows && in_vectors && run->stride > 0 && left * (size_t)run->stride >= PIECE_BYTES;
}

/* In the three ways to copy cells, `examples` is the first of `n_columns` columns. */
INLINE bool transpose_and_convert(panel_reader *reader, cell_run examples, size_t n_columns,
                                  const panel *p, char *to) {
    const bvd_column *like = examples.like;
    const size_t size = type_width(like->type);
    const bool ready = p->is_float32 ||
                       (is_native(like) && (reader->source->form == BVD_LABELS
                                                ? like->type == BVD_INT32 && !reader->problem->omit
                                                : like->type == BVD_FLOAT64));
    char *raw = ready ? to : reader->raw.data;
    KERNEL_TABLE.transpose(examples.first, examples.stride, p->length, n_columns, examples.ahead,
                           raw, size);
    const cell_run turned = {like, raw, (ptrdiff_t)size, n_columns * p->length, 0};
    return ready || read_cells(reader, turned, to);
}

INLINE bool convert_and_transpose(panel_reader *reader, cell_run examples, size_t n_columns,
                                  const panel *p, char *to) {
    const size_t cell = (size_t)p->pitch / p->length, pitch = n_columns * cell;
    cell_run cells = {examples.like, examples.first, column_step(reader, examples.like), n_columns,
                      examples.ahead};
    const size_t at_once =
        examples.stride == (ptrdiff_t)n_columns * cells.stride ? examples.count : 1;
    char *raw = reader->raw.data;
    cells.count *= at_once;
    for (size_t i = 0; i < examples.count; i += at_once) {
        cells.first = examples.first + (ptrdiff_t)i * examples.stride;
        if (!read_cells(reader, cells, raw + i * pitch)) return false;
    }
    for (size_t i = examples.count; i < p->length; i++) memcpy(raw + i * pitch, raw, pitch);
    KERNEL_TABLE.transpose(raw, (ptrdiff_t)pitch, p->length, n_columns, 0, to, cell);
    return true;
}

INLINE bool convert_columns(const panel_reader *reader, cell_run examples, size_t n_columns,
                            const panel *p, char *to) {
    for (size_t c = 0; c < n_columns; c++, to += p->pitch) {
        cell_run column = examples;
        if (c) column.first += (ptrdiff_t)c * column_step(reader, examples.like);
        if (!read_cells(reader, column, to)) return false;
        for (size_t i = examples.count; i < p->length; i++) {
            if (reader->source->form == BVD_LABELS) {
                ((int32_t *)to)[i] = *(int32_t *)to;
            } else {
                ((double *)to)[i] = *(double *)to;
            }
        }
    }
    return true;
}

OUT_OF_LINE bool read_rows(panel_reader *reader, cell_run examples, size_t first, size_t n_columns,
                           const panel *p, char *to) {
    const ptrdiff_t step = column_step(reader, examples.like);
    const bool is_one_run = examples.stride == (ptrdiff_t)n_columns * step;
    const bool narrows = reader->source->form == BVD_LABELS && type_width(examples.like->type) == 8;
    if (!(narrows && is_one_run) && can_transpose(reader, examples.like, first, examples.count))
        return transpose_and_convert(reader, examples, n_columns, p, to);
    const bool has_long_runs = is_one_run || n_columns >= min_size(examples.count, LONG_RUN);
    return has_long_runs && magnitude(step) < magnitude(examples.stride)
               ? convert_and_transpose(reader, examples, n_columns, p, to)
               : convert_columns(reader, examples, n_columns, p, to);
}
