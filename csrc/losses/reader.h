/* Cuts a source of any layout into panels. */

enum {
    /* Of input: so little that the processor keeps fetching while a panel is worked on. */
    PANEL_BYTES = 4 << 10,
    N_STREAMS = 8,    /* of a model-major source: the streams that are read side by side */
    PANELS_AHEAD = 2, /* in each of those streams, for prefetching */
    LONG_RUN = 16,    /* cells, which repay starting a run */
};

typedef struct {
    const bvd_problem *problem;
    const bvd_source *source;
    bool as_they_are;             /* float32 may stay so, and cells may stay in place, unaligned */
    bool drops_models;            /* some have a weight of 0 */
    bool example_major;           /* an example's cells lie closer together than a model's */
    size_t group;                 /* the most models in a panel */
    size_t panel_length;          /* the most examples */
    size_t tile_start, tile_stop; /* the examples that are read for each group in turn; a hint */
    buffer raw, cells;
    model_rows rows[MAX_PANEL_COLUMNS / 2];
} panel_reader;

INLINE bool drops_models(const bvd_problem *problem) {
    bool any = false;
    for (size_t j = 0; problem->model_weight && j < problem->predictions.n_models; j++) {
        any |= problem->model_weight[j] == 0;
    }
    return any;
}

INLINE size_t choose_group(const panel_reader *reader, const bvd_column *like) {
    const bvd_source *source = reader->source;
    size_t group = max_size(MAX_PANEL_COLUMNS / n_outputs(source), 1);
    /* Rows in place take no room, and a block of classes should meet several models. */
    if (reader->as_they_are && like->type >= BVD_FLOAT32 && is_native(like) &&
        like->class_stride == (ptrdiff_t)type_width(like->type)) {
        group = max_size(group, reader->example_major ? N_STREAMS : N_STREAMS / 2);
    }
    if (!reader->example_major) {
        group = min_size(group, source->form == BVD_LABELS ? 2 * N_STREAMS : N_STREAMS);
    }
    return min_size(group, source->n_models);
}

/* A larger panel repays the work of opening it, while it still fits the first-level cache. */
INLINE size_t choose_panel_bytes(const panel_reader *reader) {
    const bool has_classes = reader->source->width > 1;
    if (reader->as_they_are) return (has_classes ? 4 : 2) * PANEL_BYTES;
    return (has_classes && !reader->example_major ? 3 : 1) * PANEL_BYTES;
}

KERNEL panel_reader open_panels(const bvd_problem *problem, const bvd_source *source,
                                bool as_they_are) {
    const bvd_column first = model_column(source, 0);
    const size_t width = n_outputs(source), size = type_width(first.type);
    panel_reader reader = {.problem = problem, .source = source, .as_they_are = as_they_are};
    reader.drops_models = source == &problem->predictions && drops_models(problem);
    reader.example_major = !source->columns && source->n_models > 1 &&
                           magnitude(source->model_stride) < magnitude(first.stride);
    reader.group = choose_group(&reader, &first);

    const size_t multiple = VECTOR_BYTES / min_size(size, sizeof(int32_t));
    const size_t fitting =
        choose_panel_bytes(&reader) / (reader.group * width * max_size(size, sizeof(float)));
    reader.panel_length = max_size(fitting / multiple, 1) * multiple;
    return reader;
}

KERNEL void close_panels(panel_reader *reader) {
    free(reader->raw.data);
    free(reader->cells.data);
}

/* False if a label is unreadable. */
INLINE bool read_cells(const panel_reader *reader, cell_run run, void *to) {
    if (reader->source->form == BVD_LABELS) return read_labels(reader->problem, run, to);
    return read_numbers(run, to), true;
}

INLINE const bvd_column *column_like(const bvd_source *source, size_t model) {
    return source->columns ? &source->columns[model] : &source->matrix;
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

INLINE const char *cell_address(const bvd_source *source, size_t model, size_t example) {
    const bvd_column *run = column_like(source, model);
    const ptrdiff_t offset = source->columns ? 0 : (ptrdiff_t)model * source->model_stride;
    return (const char *)run->data + offset + (ptrdiff_t)example * run->stride;
}

/* The processor is slow to notice new streams, so cells that will be read soon are fetched
 * meanwhile. This is how far on they lie, as an offset that may wrap. */
INLINE size_t distance_ahead(const panel_reader *reader, size_t model, size_t example) {
    const bvd_source *source = reader->source;
    if (reader->example_major) {
        const size_t next_panel = reader->panel_length * (size_t)source->matrix.stride;
        return next_panel <= 16 * PANEL_BYTES ? next_panel : PANEL_BYTES / 4;
    }
    const size_t n_ahead = PANELS_AHEAD * reader->panel_length;
    if (source->n_models <= reader->group)
        return n_ahead * (size_t)column_like(source, model)->stride;

    /* The end of a tile's run is followed by the next group's. */
    const size_t tile_length = reader->tile_stop - reader->tile_start;
    size_t next = model, later = example + min_size(n_ahead, tile_length);
    if (later >= reader->tile_stop) {
        const bool is_last = model + reader->group >= source->n_models;
        next = is_last ? model % reader->group : model + reader->group;
        later = is_last ? min_size(later, reader->problem->n_examples - 1) : later - tile_length;
    }
    return (uintptr_t)cell_address(source, next, later) -
           (uintptr_t)cell_address(source, model, example);
}

INLINE bool can_stay_in_place(const panel_reader *reader) {
    const bvd_column *matrix = &reader->source->matrix;
    const bool suits = reader->source->form == BVD_LABELS ? matrix->type == BVD_INT32
                                                          : matrix->type >= BVD_FLOAT32;
    return reader->as_they_are && !reader->example_major && !reader->source->columns &&
           reader->source->width <= 1 && suits && is_native(matrix) &&
           matrix->stride == (ptrdiff_t)type_width(matrix->type);
}

INLINE bool is_dropped(const panel_reader *reader, size_t model) {
    return reader->drops_models && reader->problem->model_weight[model] == 0;
}

/* Whether a panel's models have rows of floats or doubles, all alike, that can be transposed. */
INLINE bool has_float_rows(const panel_reader *reader, const panel *p, size_t first, size_t count) {
    const bvd_column *like = column_like(reader->source, p->first_model);
    bool all = like->type >= BVD_FLOAT32 && reader->source->form != BVD_LABELS;
    for (size_t j = 0; all && j < (reader->source->columns ? p->n_models : 1); j++) {
        const bvd_column *run = like + j;
        all = run->type == like->type && run->stride == like->stride && is_native(run) &&
              can_transpose(reader, run, first, count);
    }
    return all;
}

INLINE void point_at_rows(panel_reader *reader, size_t first, panel *p) {
    const bvd_source *source = reader->source;
    const size_t n_models = p->n_models, model = p->first_model;
    p->rows = reader->rows, p->pitch = column_like(source, model)->stride;
    for (size_t j = 0; j < (source->columns ? n_models : 1); j++) {
        const char *cells = cell_address(source, model + j, first);
        reader->rows[j] =
            (model_rows){cells, (uintptr_t)cells + distance_ahead(reader, model + j, first)};
    }
    if (source->columns) return;

    const ptrdiff_t step = source->model_stride;
    size_t later_step = (size_t)step;
    model_rows rows = reader->rows[0];
    if (reader->example_major) {
        /* The next examples are fetched in the order of their addresses, not as they are read. */
        later_step *= VECTOR_BYTES / (p->is_float32 ? sizeof(float) : sizeof(double));
        rows.later = (uintptr_t)cell_address(source, 0, first) +
                     reader->panel_length * (size_t)p->pitch + model * later_step;
    }
    for (size_t j = 0; j < n_models; j++) {
        reader->rows[j] =
            (model_rows){rows.first + (ptrdiff_t)j * step, rows.later + j * later_step};
    }
}

/* If `skipping`, the dropped models' columns are left unset. */
OUT_OF_LINE bvd_status fill_panel(panel_reader *reader, size_t first, size_t count,
                                  size_t first_model, bool skipping, panel *p) {
    const bvd_source *source = reader->source;
    *p = (panel){.first_model = first_model,
                 .n_models = min_size(reader->group, source->n_models - first_model),
                 .width = n_outputs(source),
                 .length = round_up(count, LABEL_LANES)};
    if (!skipping && p->length == count && can_stay_in_place(reader)) {
        p->cells = (void *)cell_address(source, first_model, first);
        p->pitch = source->model_stride;
        p->is_float32 = source->matrix.type == BVD_FLOAT32;
        p->ahead = distance_ahead(reader, first_model, first);
        return BVD_OK;
    }

    const bool labels = source->form == BVD_LABELS;
    if (reader->as_they_are && has_float_rows(reader, p, first, count)) {
        p->is_float32 = column_like(source, first_model)->type == BVD_FLOAT32;
        if (p->width > 1) {
            point_at_rows(reader, first, p);
            return BVD_OK;
        }
    }
    const size_t cell = labels || p->is_float32 ? sizeof(int32_t) : sizeof(double);
    const size_t room = (reader->group * p->width + PIECE_BYTES) * p->length;
    p->cells = reserve(&reader->cells, room, cell);
    p->pitch = (ptrdiff_t)(p->length * cell);
    if (!p->cells || !reserve(&reader->raw, room, sizeof(double))) return BVD_OUT_OF_MEMORY;

    const size_t at_once = !skipping && has_whole_rows(reader) ? p->n_models : 1;
    for (size_t j = 0; j < p->n_models; j += at_once) {
        const size_t model = first_model + j, n_columns = at_once * p->width;
        if (skipping && is_dropped(reader, model)) continue;
        const bvd_column *like = column_like(source, model);
        const cell_run examples = {like, cell_address(source, model, first), like->stride, count,
                                   distance_ahead(reader, model, first)};
        char *to = (char *)p->cells + j * p->width * (size_t)p->pitch;
        const bool fits = n_columns > 1 || p->is_float32
                              ? read_rows(reader, examples, first, n_columns, p, to)
                              : convert_columns(reader, examples, 1, p, to);
        if (!fits) return BVD_UNREADABLE_LABEL;
    }
    return BVD_OK;
}

/* A model of weight 0 has the label 0, whatever the input says.
 * The panel is valid until the next call, and may be overwritten unless it is in place. */
INLINE bvd_status read_panel(panel_reader *reader, size_t first_example, size_t n_examples,
                             size_t first_model, panel *out) {
    const size_t stop = min_size(first_model + reader->group, reader->source->n_models);
    bool any_dropped = false;
    if (reader->drops_models && reader->source->form == BVD_LABELS) {
        for (size_t j = first_model; j < stop; j++) any_dropped |= is_dropped(reader, j);
    }
    /* Whole rows are much faster, so they skip a model only if its labels get in the way. */
    bvd_status status = BVD_UNREADABLE_LABEL;
    if (!any_dropped || reader->example_major) {
        status = fill_panel(reader, first_example, n_examples, first_model, false, out);
    }
    if (!any_dropped) return status;
    if (status == BVD_UNREADABLE_LABEL) {
        status = fill_panel(reader, first_example, n_examples, first_model, true, out);
    }
    for (size_t j = first_model; status == BVD_OK && j < stop; j++) {
        char *column = (char *)out->cells + (ptrdiff_t)(j - first_model) * out->pitch;
        if (is_dropped(reader, j)) memset(column, 0, out->length * sizeof(int32_t));
    }
    return status;
}
