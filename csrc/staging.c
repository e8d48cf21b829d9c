#include "staging.h"

#include "run.h"

enum {
    /* Of input: so little that the processor keeps fetching while a tile is counted. */
    ROWS_TILE_BYTES = 4 << 10,
    /* Once staged: as much as the second-level cache holds, for the sake of longer runs. */
    LANES_TILE_BYTES = 768 << 10,
    MAX_RUN_BYTES = 16 << 10, /* of each model, in a lanes tile */
    MAX_TILE_ROWS = 16 << 10,
    MIN_RUN_LABELS = 16, /* shorter runs cost more in calls than a strided read does */
};

static const bvd_type STAGING_TYPES[] = {BVD_UINT8, BVD_INT8,  BVD_UINT16, BVD_INT16,
                                         BVD_INT32, BVD_INT64, BVD_UINT64};
enum { N_STAGING_TYPES = sizeof STAGING_TYPES / sizeof *STAGING_TYPES };

static bool is_native(const bvd_column *column, bvd_type type) {
    return column->type == type && !is_float(type) && !column->byte_swapped &&
           !column->lookup.table;
}

static bool is_plain(const bvd_column *column, bvd_type type) {
    return is_native(column, type) && column->stride == (ptrdiff_t)type_width(type);
}

static bool rows_are_adjacent(const bvd_source *in) {
    return in->matrix.stride == (ptrdiff_t)in->n_models * in->model_stride;
}

tile_reader bvd_reader_open(const bvd_input *input, const kernel_table *kernels) {
    const bvd_source *in = &input->predictions;
    tile_reader reader = {.input = *input, .kernels = kernels};
    if (in->columns) {
        reader.readable_in_place = true;
        for (size_t j = 0; j < in->n_models; j++) {
            reader.readable_in_place &= is_plain(&in->columns[j], in->columns[0].type);
        }
        return reader;
    }
    const bvd_column *matrix = &in->matrix;
    const ptrdiff_t width = (ptrdiff_t)type_width(matrix->type);
    if (is_native(matrix, matrix->type) && in->model_stride == width && in->n_models > 1 &&
        matrix->stride >= (ptrdiff_t)in->n_models * width) {
        reader.readable_in_place = reader.rows = true;
    } else if (is_plain(matrix, matrix->type)) {
        reader.readable_in_place = true;
    } else {
        reader.rows = magnitude(in->model_stride) < magnitude(matrix->stride) &&
                      (in->n_models >= MIN_RUN_LABELS || rows_are_adjacent(in));
    }
    return reader;
}

void bvd_reader_close(tile_reader *reader) {
    free(reader->truth.data);
    free(reader->predictions.data);
}

#define FIND_TOP(unsigned_integer)                 \
    do {                                           \
        const unsigned_integer *codes = labels;    \
        unsigned_integer top = 0;                  \
        for (size_t i = 0; i < count; i++) {       \
            top = codes[i] > top ? codes[i] : top; \
        }                                          \
        return top;                                \
    } while (0)

static uint64_t greatest_code(const void *labels, size_t count, size_t width) {
    switch (width) {
    case 1: FIND_TOP(uint8_t);
    case 2: FIND_TOP(uint16_t);
    case 4: FIND_TOP(uint32_t);
    default: FIND_TOP(uint64_t);
    }
}

static bool stage_run(const tile_reader *reader, bvd_column run, size_t start, size_t count,
                      void *to, bvd_type type) {
    if (!bvd_read_run(reader->kernels, run, start, count, to, type)) return false;
    if (!reader->input.n_classes) return true;
    const uint64_t top = greatest_code(to, count, type_width(type));
    return top < reader->input.n_classes && !(top & sign_bit(type));
}

static bvd_status read_truth(tile_reader *reader, tile *t) {
    const bvd_column *truth = &reader->input.truth;
    if (is_plain(truth, t->type) && !reader->input.n_classes) {
        t->truth = (const char *)truth->data + t->first * type_width(t->type);
        return BVD_OK;
    }
    char *to = reserve(&reader->truth, t->n_examples, type_width(t->type));
    if (!to) return BVD_OUT_OF_MEMORY;
    t->truth = to;
    const bool fits = stage_run(reader, *truth, t->first, t->n_examples, to, t->type);
    return fits ? BVD_OK : BVD_UNREADABLE_LABEL;
}

static bvd_status read_in_place(tile_reader *reader, tile *t) {
    const bvd_source *in = &reader->input.predictions;
    const bvd_column first_model = model_column(in, 0);
    t->type = first_model.type;
    t->n_examples =
        min_size(t->n_examples, t->rows ? MAX_TILE_ROWS : MAX_RUN_BYTES / type_width(t->type));
    t->columns = in->columns;
    t->data = (const char *)first_model.data + (ptrdiff_t)t->first * first_model.stride;
    t->pitch = t->rows ? first_model.stride : in->model_stride;
    t->spare_bytes =
        (reader->input.n_examples - t->first - t->n_examples) * (size_t)first_model.stride;
    return read_truth(reader, t);
}

static bvd_status stage_rows(tile_reader *reader, tile *t) {
    const bvd_source *in = &reader->input.predictions;
    const size_t row_bytes = t->n_models * type_width(t->type);
    const size_t fitting = ROWS_TILE_BYTES / (t->n_models * type_width(in->matrix.type));
    /* Rows short enough for strips come in whole vectors of examples. */
    const size_t multiple = t->n_models <= BYTE_COUNTER_MAX ? MAX_LANES : 1;
    t->n_examples = min_size(t->n_examples, round_up(max_size(fitting, 1), multiple));
    char *to = reserve(&reader->predictions, t->n_examples * row_bytes + MAX_LANES, 1);
    if (!to) return BVD_OUT_OF_MEMORY;
    t->data = to;
    t->pitch = (ptrdiff_t)row_bytes;
    t->spare_bytes = MAX_LANES;

    const size_t rows_per_run = rows_are_adjacent(in) ? t->n_examples : 1;
    bvd_column run = in->matrix;
    run.stride = in->model_stride;
    for (size_t i = 0; i < t->n_examples; i += rows_per_run) {
        run.data = (const char *)in->matrix.data + (ptrdiff_t)(t->first + i) * in->matrix.stride;
        const size_t count = rows_per_run * t->n_models;
        if (!stage_run(reader, run, 0, count, to + i * row_bytes, t->type)) {
            return BVD_UNREADABLE_LABEL;
        }
    }
    return BVD_OK;
}

static bvd_status stage_lanes(tile_reader *reader, tile *t) {
    const size_t width = type_width(t->type);
    const size_t run_bytes = round_up(LANES_TILE_BYTES / t->n_models + 1, CACHE_LINE);
    t->n_examples = min_size(t->n_examples, min_size(run_bytes, MAX_RUN_BYTES) / width);
    /* An odd number of cache lines spreads the models over all of the cache's sets. */
    const size_t pitch = round_up(t->n_examples * width, CACHE_LINE) | CACHE_LINE;
    char *to = reserve(&reader->predictions, round_up(t->n_models, MAX_LANES), pitch);
    if (!to) return BVD_OUT_OF_MEMORY;
    t->data = to;
    t->pitch = (ptrdiff_t)pitch;

    for (size_t j = 0; j < t->n_models; j++) {
        const bvd_column run = model_column(&reader->input.predictions, j);
        if (!stage_run(reader, run, t->first, t->n_examples, to + j * pitch, t->type)) {
            return BVD_UNREADABLE_LABEL;
        }
    }
    return BVD_OK;
}

/* Strips take longer to count than to read, and narrower labels put more examples in each.
 * The limits are where narrowing stopped paying for itself. */
static bool should_stage(const tile_reader *reader, bool in_full) {
    const bvd_source *in = &reader->input.predictions;
    if (reader->input.n_classes) return true;
    if (in_full) return !reader->rows || in->n_models <= BYTE_COUNTER_MAX;
    const size_t width = type_width(model_column(in, 0).type);
    const size_t narrow = type_width(STAGING_TYPES[reader->type_index]);
    return in->n_models <= 24 && (reader->rows || in->n_models > 8) && 4 * narrow <= width;
}

bvd_status bvd_read_tile(tile_reader *reader, size_t start, size_t stop, bool in_full, tile *out) {
    const tile whole = {.first = start,
                        .n_examples = stop - start,
                        .n_models = reader->input.predictions.n_models,
                        .rows = reader->rows};
    if (reader->readable_in_place && !should_stage(reader, in_full)) {
        *out = whole;
        const bvd_status status = read_in_place(reader, out);
        /* A true label may be too wide for the predictions' type. */
        if (status != BVD_UNREADABLE_LABEL) return status;
    }
    for (;; reader->type_index++) {
        *out = whole;
        out->type = STAGING_TYPES[reader->type_index];
        bvd_status status = out->rows ? stage_rows(reader, out) : stage_lanes(reader, out);
        if (status == BVD_OK) status = read_truth(reader, out);
        if (status != BVD_UNREADABLE_LABEL || reader->type_index + 1 == N_STAGING_TYPES)
            return status;
    }
}
