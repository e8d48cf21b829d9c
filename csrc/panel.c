#include "panel.h"

#include "run.h"

enum {
    /* Of input: so little that the processor keeps fetching while a panel is worked on. */
    PANEL_BYTES = 4 << 10,
    MODEL_GROUP = 8,  /* of a model-major source: the streams that are read side by side */
    PANELS_AHEAD = 2, /* in each of those streams, for prefetching */
};

static bool is_native(const bvd_column *run) { return !run->byte_swapped && !run->lookup.table; }

static size_t choose_group(const panel_reader *reader, const bvd_column *like) {
    const bvd_source *source = reader->source;
    size_t group = max_size(MAX_PANEL_COLUMNS / n_outputs(source), 1);
    /* Rows in place take no room, and a block of classes should meet several models. */
    if (reader->as_they_are && like->type >= BVD_FLOAT32 && is_native(like) &&
        like->class_stride == (ptrdiff_t)type_width(like->type)) {
        group = max_size(group, reader->example_major ? MODEL_GROUP : MODEL_GROUP / 2);
    }
    if (!reader->example_major) {
        group = min_size(group, source->form == BVD_LABELS ? 2 * MODEL_GROUP : MODEL_GROUP);
    }
    return min_size(group, source->n_models);
}

/* A larger panel repays the work of opening it, while it still fits the first-level cache. */
static size_t choose_panel_bytes(const panel_reader *reader) {
    const bool has_classes = reader->source->width > 1;
    if (reader->as_they_are) return (has_classes ? 4 : 2) * PANEL_BYTES;
    return (has_classes && !reader->example_major ? 3 : 1) * PANEL_BYTES;
}

panel_reader bvd_panels_open(const bvd_problem *problem, const bvd_source *source,
                             const kernel_table *kernels, bool as_they_are) {
    const bvd_column first = model_column(source, 0);
    const size_t width = n_outputs(source), size = type_width(first.type);
    panel_reader reader = {
        .problem = problem, .source = source, .kernels = kernels, .as_they_are = as_they_are};
    reader.drops_models = source == &problem->predictions && drops_models(problem);
    reader.example_major = !source->columns && source->n_models > 1 &&
                           magnitude(source->model_stride) < magnitude(first.stride);
    reader.group = choose_group(&reader, &first);

    const size_t multiple = kernels->vector_bytes / min_size(size, sizeof(int32_t));
    const size_t fitting =
        choose_panel_bytes(&reader) / (reader.group * width * max_size(size, sizeof(float)));
    reader.panel_length = max_size(fitting / multiple, 1) * multiple;
    return reader;
}

void bvd_panels_close(panel_reader *reader) {
    free(reader->raw.data);
    free(reader->cells.data);
}

static bool read_labels_with_gaps(const panel_reader *reader, bvd_column run, size_t count,
                                  int32_t *to) {
    enum { CHUNK = 512 };
    const bvd_problem *problem = reader->problem;
    for (size_t done = 0; done < count; done += CHUNK, to += CHUNK) {
        const size_t n = min_size(CHUNK, count - done);
        double read[CHUNK], filled[CHUNK];
        bvd_column whole = run;
        size_t at = done;
        if (is_float(run.type)) {
            whole.lookup.table = NULL;
            bvd_read_run(reader->kernels, whole, at, n, read, BVD_FLOAT64);
            const double known = run.lookup.table ? run.lookup.first : 0;
            for (size_t i = 0; i < n; i++) filled[i] = read[i] == read[i] ? read[i] : known;
            whole = (bvd_column){filled, BVD_FLOAT64, sizeof(double), .lookup = run.lookup};
            at = 0;
        }
        if (!bvd_read_run(reader->kernels, whole, at, n, to, BVD_INT32)) return false;

        const int32_t gap = problem->has_gap_label ? problem->gap_label : GAP;
        int32_t clashes = 0;
        for (size_t i = 0; i < n; i++) {
            clashes |= to[i] == GAP;
            to[i] = to[i] == gap ? GAP : to[i];
        }
        if (clashes) return false;
        if (!is_float(run.type)) continue;
        for (size_t i = 0; i < n; i++) to[i] = read[i] == read[i] ? to[i] : GAP;
    }
    return true;
}

/* Reads `count` cells like those of *like, from `from` on and `stride` bytes apart. */
static inline bool read_cells(const panel_reader *reader, const bvd_column *like, const char *from,
                              ptrdiff_t stride, size_t count, void *to) {
    const bool labels = reader->source->form == BVD_LABELS, gaps = labels && reader->problem->omit;
    const bvd_type type = labels ? BVD_INT32 : BVD_FLOAT64;
    if (!gaps && is_native(like) && stride == (ptrdiff_t)type_width(like->type)) {
        return reader->kernels->convert(from, like->type, to, type, count);
    }
    bvd_column run = *like;
    run.data = from, run.stride = stride;
    return gaps ? read_labels_with_gaps(reader, run, count, to)
                : bvd_read_run(reader->kernels, run, 0, count, to, type);
}

static const bvd_column *column_like(const bvd_source *source, size_t model) {
    return source->columns ? &source->columns[model] : &source->matrix;
}

/* Whether each example's cells for all the models lie side by side. */
static bool has_whole_rows(const panel_reader *reader) {
    const bvd_source *source = reader->source;
    const size_t model_bytes = n_outputs(source) * type_width(source->matrix.type);
    return reader->example_major && source->model_stride == (ptrdiff_t)model_bytes;
}

/* A transpose reads whole pieces, so the input must go on for a piece after the panel. */
static bool can_transpose(const panel_reader *reader, const bvd_column *run, size_t first,
                          size_t count) {
    const size_t size = type_width(run->type), left = reader->problem->n_examples - first - count;
    const bool has_rows =
        reader->source->width > 1 ? run->class_stride == (ptrdiff_t)size : has_whole_rows(reader);
    const bool in_vectors =
        !(count * min_size(size, sizeof(int32_t)) & (reader->kernels->vector_bytes - 1));
    return has_rows && in_vectors && run->stride > 0 && left * (size_t)run->stride >= PIECE_BYTES;
}

/* Reads `n_columns` adjacent cells of each example. */
static bool read_rows(panel_reader *reader, const bvd_column *like, const char *from, size_t length,
                      size_t n_columns, size_t ahead, bool keeps_type, char *to) {
    const size_t size = type_width(like->type);
    const bool ready =
        keeps_type || (is_native(like) && (reader->source->form == BVD_LABELS
                                               ? like->type == BVD_INT32 && !reader->problem->omit
                                               : like->type == BVD_FLOAT64));
    char *raw = ready ? to : reader->raw.data;
    reader->kernels->transpose(from, like->stride, length, n_columns, ahead, raw, size);
    return ready || read_cells(reader, like, raw, (ptrdiff_t)size, n_columns * length, to);
}

static const char *cell_address(const bvd_source *source, size_t model, size_t example) {
    const bvd_column *run = column_like(source, model);
    const ptrdiff_t offset = source->columns ? 0 : (ptrdiff_t)model * source->model_stride;
    return (const char *)run->data + offset + (ptrdiff_t)example * run->stride;
}

/* The processor is slow to notice new streams, so cells that will be read soon are fetched
 * meanwhile. This is how far on they lie, as an offset that may wrap. */
static size_t distance_ahead(const panel_reader *reader, size_t model, size_t example) {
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

static bool can_stay_in_place(const panel_reader *reader) {
    const bvd_column *matrix = &reader->source->matrix;
    const bool suits = reader->source->form == BVD_LABELS ? matrix->type == BVD_INT32
                                                          : matrix->type >= BVD_FLOAT32;
    return reader->as_they_are && !reader->example_major && !reader->source->columns &&
           reader->source->width <= 1 && suits && is_native(matrix) &&
           matrix->stride == (ptrdiff_t)type_width(matrix->type);
}

static bool is_dropped(const panel_reader *reader, size_t model) {
    return reader->drops_models && reader->problem->model_weight[model] == 0;
}

/* Whether a panel's models have rows of floats or doubles, all alike, that can be transposed. */
static bool has_float_rows(const panel_reader *reader, const panel *p, size_t first, size_t count) {
    const bvd_column *like = column_like(reader->source, p->first_model);
    bool all = like->type >= BVD_FLOAT32 && reader->source->form != BVD_LABELS;
    for (size_t j = 0; all && j < (reader->source->columns ? p->n_models : 1); j++) {
        const bvd_column *run = like + j;
        all = run->type == like->type && run->stride == like->stride && is_native(run) &&
              can_transpose(reader, run, first, count);
    }
    return all;
}

static void point_at_rows(panel_reader *reader, size_t first, panel *p) {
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
        later_step *=
            reader->kernels->vector_bytes / (p->is_float32 ? sizeof(float) : sizeof(double));
        rows.later = (uintptr_t)cell_address(source, 0, first) +
                     reader->panel_length * (size_t)p->pitch + model * later_step;
    }
    for (size_t j = 0; j < n_models; j++) {
        reader->rows[j] =
            (model_rows){rows.first + (ptrdiff_t)j * step, rows.later + j * later_step};
    }
}

/* Copies one model's cells, a class or output at a time. */
static bool read_columns(const panel_reader *reader, const bvd_column *run, const char *from,
                         size_t count, size_t ahead, const panel *p, char *to) {
    const size_t size = type_width(run->type), cell = (size_t)p->pitch / p->length;
    for (size_t c = 0; c < p->width; c++, to += p->pitch) {
        const char *cells = from + (ptrdiff_t)c * run->class_stride;
        if (run->stride == (ptrdiff_t)size) {
            for (size_t at = 0; at < count * size; at += CACHE_LINE) prefetch(cells, ahead + at);
        }
        if (!read_cells(reader, run, cells, run->stride, count, to)) return false;
        for (size_t i = count; i < p->length; i++) memcpy(to + i * cell, to, cell);
    }
    return true;
}

/* If `skipping`, the dropped models' columns are left unset. */
static bvd_status read_panel(panel_reader *reader, size_t first, size_t count, size_t first_model,
                             bool skipping, panel *p) {
    const bvd_source *source = reader->source;
    const size_t lanes = reader->kernels->vector_bytes / sizeof(int32_t);
    *p = (panel){.first_model = first_model,
                 .n_models = min_size(reader->group, source->n_models - first_model),
                 .width = n_outputs(source),
                 .length = (count + lanes - 1) & -lanes};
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

    for (size_t j = 0; j < p->n_models; j++) {
        const size_t model = first_model + j;
        if (skipping && is_dropped(reader, model)) continue;
        const bvd_column *run = column_like(source, model);
        const char *from = cell_address(source, model, first);
        const size_t ahead = distance_ahead(reader, model, first);
        char *to = (char *)p->cells + j * p->width * (size_t)p->pitch;
        bool fits;
        if (!skipping && can_transpose(reader, run, first, count)) {
            const size_t n_models = has_whole_rows(reader) ? p->n_models : 1;
            fits =
                read_rows(reader, run, from, count, n_models * p->width, ahead, p->is_float32, to);
            j += n_models - 1;
        } else {
            fits = read_columns(reader, run, from, count, ahead, p, to);
        }
        if (!fits) return BVD_UNREADABLE_LABEL;
    }
    return BVD_OK;
}

bvd_status bvd_read_panel(panel_reader *reader, size_t first_example, size_t n_examples,
                          size_t first_model, panel *out) {
    const size_t stop = min_size(first_model + reader->group, reader->source->n_models);
    bool any_dropped = false;
    if (reader->drops_models && reader->source->form == BVD_LABELS) {
        for (size_t j = first_model; j < stop; j++) any_dropped |= is_dropped(reader, j);
    }
    /* Whole rows are much faster, so they skip a model only if its labels get in the way. */
    bvd_status status = BVD_UNREADABLE_LABEL;
    if (!any_dropped || reader->example_major) {
        status = read_panel(reader, first_example, n_examples, first_model, false, out);
    }
    if (!any_dropped) return status;
    if (status == BVD_UNREADABLE_LABEL) {
        status = read_panel(reader, first_example, n_examples, first_model, true, out);
    }
    for (size_t j = first_model; status == BVD_OK && j < stop; j++) {
        char *column = (char *)out->cells + (ptrdiff_t)(j - first_model) * out->pitch;
        if (is_dropped(reader, j)) memset(column, 0, out->length * sizeof(int32_t));
    }
    return status;
}
