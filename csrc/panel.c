#include "panel.h"

#include "run.h"

enum {
    /* Of input: so little that the processor keeps fetching while a panel is worked on. */
    PANEL_BYTES = 4 << 10,
    MODEL_GROUP = 8, /* of a model-major source: the streams that are read side by side */
};

static size_t columns_per_model(const bvd_source *source) { return max_size(source->width, 1); }

panel_reader bvd_panels_open(const bvd_problem *problem, const bvd_source *source,
                             const kernel_table *kernels) {
    const bvd_column first = model_column(source, 0);
    const size_t width = columns_per_model(source), size = type_width(first.type);
    panel_reader reader = {.problem = problem, .source = source, .kernels = kernels};
    reader.example_major = !source->columns && source->n_models > 1 &&
                           magnitude(source->model_stride) < magnitude(first.stride);
    reader.group = min_size(source->n_models, max_size(MAX_PANEL_COLUMNS / width, 1));
    if (!reader.example_major) reader.group = min_size(reader.group, MODEL_GROUP);

    const size_t multiple = kernels->vector_bytes / min_size(size, sizeof(int32_t));
    const size_t fitting = PANEL_BYTES / (reader.group * width * max_size(size, sizeof(float)));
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

static bool is_native(const bvd_column *run) { return !run->byte_swapped && !run->lookup.table; }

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

/* A transpose reads whole pieces, so the input must go on for a piece after the panel. */
static bool can_transpose(const panel_reader *reader, const bvd_column *run, size_t first,
                          size_t length) {
    const size_t size = type_width(run->type), n = reader->problem->n_examples;
    return run->stride > (ptrdiff_t)size &&
           !(length * size & (reader->kernels->vector_bytes - 1)) && first + length < n &&
           (n - first - length) * (size_t)run->stride >= PIECE_BYTES;
}

/* Reads `n_columns` adjacent cells of each example. */
static bool read_rows(panel_reader *reader, const bvd_column *like, const char *from, size_t length,
                      size_t n_columns, size_t ahead, char *to) {
    const size_t size = type_width(like->type);
    const bool ready = is_native(like) && (reader->source->form == BVD_LABELS
                                               ? like->type == BVD_INT32 && !reader->problem->omit
                                               : like->type == BVD_FLOAT64);
    char *raw = ready ? to : reader->raw.data;
    reader->kernels->transpose(from, like->stride, length, n_columns, ahead, raw, size);
    return ready || read_cells(reader, like, raw, (ptrdiff_t)size, n_columns * length, to);
}

static const char *cell_address(const bvd_source *source, size_t model, size_t example) {
    const bvd_column *run = source->columns ? &source->columns[model] : &source->matrix;
    const ptrdiff_t offset = source->columns ? 0 : (ptrdiff_t)model * source->model_stride;
    return (const char *)run->data + offset + (ptrdiff_t)example * run->stride;
}

/* The processor is slow to notice new streams, so the cells that will be read in the place of
 * these are fetched meanwhile. This is how far on they lie, as an offset that may wrap. */
static size_t distance_ahead(const panel_reader *reader, size_t model, size_t example) {
    const bvd_source *source = reader->source;
    const size_t row_bytes = columns_per_model(source) * type_width(source->matrix.type);
    if (reader->example_major) {
        return source->n_models > reader->group
                   ? min_size(reader->group * row_bytes, PANEL_BYTES / 4)
                   : reader->panel_length * (size_t)source->matrix.stride;
    }
    if (source->n_models <= reader->group) return PANEL_BYTES / 2;
    const bool is_last = model + reader->group >= source->n_models;
    const size_t next = is_last ? model + reader->group - source->n_models : model + reader->group;
    const size_t later =
        is_last ? min_size(example + reader->tile_length, reader->problem->n_examples - 1)
                : example;
    return (uintptr_t)cell_address(source, next, later) -
           (uintptr_t)cell_address(source, model, example);
}

bvd_status bvd_read_panel(panel_reader *reader, size_t first_example, size_t n_examples,
                          size_t first_model, panel *out) {
    const bvd_source *source = reader->source;
    const size_t cell = source->form == BVD_LABELS ? sizeof(int32_t) : sizeof(double);
    const size_t width = columns_per_model(source),
                 lanes = reader->kernels->vector_bytes / sizeof(int32_t);
    const size_t n_models = min_size(reader->group, source->n_models - first_model);
    const size_t length = (n_examples + lanes - 1) & -lanes;
    const size_t room = (reader->group * width + PIECE_BYTES) * reader->panel_length;
    char *to = reserve(&reader->cells, room, cell);
    if (!to || !reserve(&reader->raw, room, sizeof(double))) return BVD_OUT_OF_MEMORY;
    *out = (panel){first_model, n_models, width, length, to};

    for (size_t j = first_model; j < first_model + n_models; j++, to += width * length * cell) {
        const bvd_column *run = source->columns ? &source->columns[j] : &source->matrix;
        const char *from = cell_address(source, j, first_example);
        const size_t size = type_width(run->type), ahead = distance_ahead(reader, j, first_example);
        const bool adjacent = width == 1 || run->class_stride == (ptrdiff_t)size;
        const bool by_rows =
            adjacent && length == n_examples && can_transpose(reader, run, first_example, length);
        if (by_rows && reader->example_major && source->model_stride == (ptrdiff_t)(width * size)) {
            const bool fits = read_rows(reader, run, from, length, n_models * width, ahead, to);
            return fits ? BVD_OK : BVD_UNREADABLE_LABEL;
        }
        if (by_rows && width > 1) {
            read_rows(reader, run, from, length, width, ahead, to);
            continue;
        }
        for (size_t c = 0; c < width; c++) {
            const char *cells = from + (ptrdiff_t)c * run->class_stride;
            char *column = to + c * length * cell;
            for (size_t at = 0; run->stride == (ptrdiff_t)size && at < n_examples * size;
                 at += CACHE_LINE) {
                prefetch(cells, ahead + at);
            }
            if (!read_cells(reader, run, cells, run->stride, n_examples, column)) {
                return BVD_UNREADABLE_LABEL;
            }
            for (size_t i = n_examples; i < length; i++) memcpy(column + i * cell, column, cell);
        }
    }
    return BVD_OK;
}
