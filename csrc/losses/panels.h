/* Makes a panel: of cells or rows that stay in the input if they may, else of copies. */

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
