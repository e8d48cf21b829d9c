#include "panel.h"

#include "run.h"

enum {
    /* Of input: so little that the processor keeps fetching while a panel is worked on. */
    PANEL_BYTES = 4 << 10,
    MAX_PANEL_COLUMNS = 128,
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

static bool read_labels_with_gaps(const panel_reader *reader, bvd_column run, size_t start,
                                  size_t count, int32_t *to) {
    enum { CHUNK = 512 };
    const bvd_problem *problem = reader->problem;
    for (size_t done = 0; done < count; done += CHUNK, to += CHUNK) {
        const size_t n = min_size(CHUNK, count - done);
        double read[CHUNK], filled[CHUNK];
        bvd_column whole = run;
        size_t at = start + done;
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

static bool read_cells(const panel_reader *reader, bvd_column run, size_t start, size_t count,
                       void *to) {
    const bool labels = reader->source->form == BVD_LABELS;
    if (labels && reader->problem->omit)
        return read_labels_with_gaps(reader, run, start, count, to);
    return bvd_read_run(reader->kernels, run, start, count, to, labels ? BVD_INT32 : BVD_FLOAT64);
}

/* A transpose reads whole pieces, so the input must go on for a piece after the panel. */
static bool can_transpose(const panel_reader *reader, bvd_column run, size_t first, size_t length) {
    const size_t size = type_width(run.type), n = reader->problem->n_examples;
    return run.stride > (ptrdiff_t)size && length * size % reader->kernels->vector_bytes == 0 &&
           first + length < n && (n - first - length) * (size_t)run.stride >= PIECE_BYTES;
}

/* Reads `n_columns` adjacent cells of each example, from `run` on. */
static bool read_rows(panel_reader *reader, bvd_column run, size_t first, size_t length,
                      size_t n_columns, char *to) {
    const bool labels = reader->source->form == BVD_LABELS;
    const bool ready =
        !run.byte_swapped && !run.lookup.table &&
        (labels ? run.type == BVD_INT32 && !reader->problem->omit : run.type == BVD_FLOAT64);
    const char *from = (const char *)run.data + (ptrdiff_t)first * run.stride;
    reader->kernels->transpose(from, run.stride, length, n_columns, ready ? to : reader->raw.data,
                               type_width(run.type));
    run.data = reader->raw.data;
    run.stride = (ptrdiff_t)type_width(run.type);
    return ready || read_cells(reader, run, 0, n_columns * length, to);
}

/* The processor is slow to notice new streams, so the next group's are fetched meanwhile. */
static void prefetch_model(const panel_reader *reader, size_t model, size_t first, size_t count) {
    if (reader->example_major || model >= reader->source->n_models) return;
    const bvd_column run = model_column(reader->source, model);
    if (run.stride != (ptrdiff_t)(columns_per_model(reader->source) * type_width(run.type))) return;
    const size_t bytes = min_size(count * (size_t)run.stride, PANEL_BYTES);
    const char *from = (const char *)run.data + (ptrdiff_t)first * run.stride;
    for (size_t at = 0; at < bytes; at += CACHE_LINE) __builtin_prefetch(from + at, 0, 2);
}

bvd_status bvd_read_panel(panel_reader *reader, size_t first_example, size_t n_examples,
                          size_t first_model, panel *out) {
    const bvd_source *source = reader->source;
    const size_t cell = source->form == BVD_LABELS ? sizeof(int32_t) : sizeof(double);
    const size_t width = columns_per_model(source);
    const size_t n_models = min_size(reader->group, source->n_models - first_model);
    const size_t length = round_up(n_examples, reader->kernels->vector_bytes / sizeof(int32_t));
    const size_t room = (reader->group * width + PIECE_BYTES) * reader->panel_length;
    char *to = reserve(&reader->cells, room, cell);
    if (!to || !reserve(&reader->raw, room, sizeof(double))) return BVD_OUT_OF_MEMORY;
    *out = (panel){first_model, n_models, width, length, to};

    for (size_t j = 0; j < n_models; j++, to += width * length * cell) {
        bvd_column run = model_column(source, first_model + j);
        const size_t size = type_width(run.type);
        const bool adjacent = width == 1 || run.class_stride == (ptrdiff_t)size;
        const bool by_rows =
            adjacent && length == n_examples && can_transpose(reader, run, first_example, length);
        if (by_rows && reader->example_major && source->model_stride == (ptrdiff_t)(width * size)) {
            const bool fits = read_rows(reader, run, first_example, length, n_models * width, to);
            return fits ? BVD_OK : BVD_UNREADABLE_LABEL;
        }
        prefetch_model(reader, first_model + j + reader->group, first_example, n_examples);
        if (by_rows && width > 1) {
            read_rows(reader, run, first_example, length, width, to);
            continue;
        }
        const char *first_class = run.data;
        for (size_t c = 0; c < width; c++) {
            char *column = to + c * length * cell;
            run.data = first_class + (ptrdiff_t)c * run.class_stride;
            if (!read_cells(reader, run, first_example, n_examples, column)) {
                return BVD_UNREADABLE_LABEL;
            }
            for (size_t i = n_examples; i < length; i++) memcpy(column + i * cell, column, cell);
        }
    }
    return BVD_OK;
}
