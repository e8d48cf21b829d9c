#include "staging.h"

#include "labels.h"
#include "run.h"

enum {
    /* Of input: so little that the processor keeps fetching while a tile is counted. */
    SMALL_TILE_BYTES = 8 << 10,
    /* Of input: enough to be read as several streams. */
    LARGE_TILE_BYTES = 512 << 10,
    /* Once staged: as much as the second-level cache holds, for the sake of longer runs. */
    LANES_TILE_BYTES = 768 << 10,
    MAX_LANES_TILE_BYTES = 8 << 20, /* to reach MIN_STAGED_EXAMPLES */
    RUN_BYTES = 16 << 10,           /* of each model, in a lanes tile that is read in place */
    STAGED_RUN_BYTES = 64 << 10,    /* and in one that is staged */
    MIN_STAGED_EXAMPLES = 256,      /* as shorter runs are slow to read */
    MAX_GAP_BYTES = 1 << 10,        /* between rows that are staged as one run */
    MAX_TILE_ROWS = 16 << 10,
    /* With more, a contest in place is about as fast as strips of narrow labels. */
    FEW_MODELS = 24,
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

/* Any gaps between them must be short enough to read through. */
static bool rows_make_one_run(const bvd_source *in) {
    const ptrdiff_t row_bytes = (ptrdiff_t)in->n_models * in->model_stride;
    const ptrdiff_t gap = in->matrix.stride - row_bytes;
    return row_bytes && gap >= 0 && gap <= MAX_GAP_BYTES && gap <= 2 * row_bytes &&
           gap % in->model_stride == 0;
}

/* Starts from the last of `count` cells instead of the first. */
static void reverse(const void **data, ptrdiff_t *stride, size_t count) {
    *data = (const char *)*data + (ptrdiff_t)(count - 1) * *stride;
    *stride = -*stride;
}

/* The order of the models does not matter, nor does that of the examples. */
static void make_strides_positive(tile_reader *reader) {
    bvd_input *input = &reader->input;
    bvd_source *in = &input->predictions;
    if (in->model_stride < 0) reverse(&in->matrix.data, &in->model_stride, in->n_models);
    reader->reversed = in->matrix.stride < 0;
    if (reader->reversed) {
        reverse(&in->matrix.data, &in->matrix.stride, input->n_examples);
        reverse(&input->truth.data, &input->truth.stride, input->n_examples);
    }
}

tile_reader bvd_reader_open(const bvd_input *input, const kernel_table *kernels) {
    tile_reader reader = {.input = *input, .kernels = kernels};
    const bvd_source *in = &reader.input.predictions;
    if (in->columns) {
        reader.readable_in_place = true;
        for (size_t j = 0; j < in->n_models; j++) {
            reader.readable_in_place &= is_plain(&in->columns[j], in->columns[0].type);
        }
        return reader;
    }
    if (input->n_examples) make_strides_positive(&reader);
    const bvd_column *matrix = &in->matrix;
    const ptrdiff_t width = (ptrdiff_t)type_width(matrix->type);
    const bool has_plain_rows = is_native(matrix, matrix->type) && in->model_stride == width &&
                                matrix->stride >= (ptrdiff_t)in->n_models * width;
    reader.rows = in->n_models > 1 && in->model_stride < matrix->stride && matrix->stride > width;
    reader.readable_in_place = reader.rows ? has_plain_rows : is_plain(matrix, matrix->type);
    reader.one_run = reader.rows && rows_make_one_run(in);
    return reader;
}

void bvd_reader_close(tile_reader *reader) {
    free(reader->truth.data);
    free(reader->predictions.data);
}

static bvd_status stage(const tile_reader *reader, const label_runs *runs, char *to, size_t pitch,
                        bvd_type type) {
    const bool fits =
        bvd_copy_labels(reader->kernels, runs, reader->input.n_classes, to, pitch, type);
    return fits ? BVD_OK : BVD_UNREADABLE_LABEL;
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
    const label_runs run = {truth, .n_runs = 1, .start = t->first, .count = t->n_examples};
    return stage(reader, &run, to, 0, t->type);
}

static bvd_status read_in_place(tile_reader *reader, tile *t) {
    const bvd_source *in = &reader->input.predictions;
    const bvd_column first_model = model_column(in, 0);
    t->type = first_model.type;
    t->n_examples =
        min_size(t->n_examples, t->rows ? MAX_TILE_ROWS : RUN_BYTES / type_width(t->type));
    t->columns = in->columns;
    t->data = (const char *)first_model.data + (ptrdiff_t)t->first * first_model.stride;
    t->pitch = t->rows ? first_model.stride : in->model_stride;
    t->spare_bytes =
        (reader->input.n_examples - t->first - t->n_examples) * (size_t)first_model.stride;
    return read_truth(reader, t);
}

static bvd_status stage_rows(tile_reader *reader, tile *t) {
    const bvd_source *in = &reader->input.predictions;
    const size_t m = t->n_models, width = type_width(t->type);
    const size_t row_cells = reader->one_run ? (size_t)(in->matrix.stride / in->model_stride) : m;
    /* Strips need whole vectors of examples, which only short rows can fit into a small tile. */
    const bool has_strips = m <= BYTE_COUNTER_MAX;
    const bool is_large = !reader->one_run || (has_strips && row_cells > FEW_MODELS);
    const size_t fitting = (is_large ? LARGE_TILE_BYTES : SMALL_TILE_BYTES) /
                           (row_cells * max_size((size_t)in->model_stride, width));
    const size_t most = round_up(max_size(fitting, 1), has_strips ? MAX_LANES : 1);
    const size_t n = t->n_examples = min_size(t->n_examples, most);
    char *to = reserve(&reader->predictions, n * row_cells * width + MAX_LANES, 1);
    if (!to) return BVD_OUT_OF_MEMORY;
    t->data = to;
    t->pitch = (ptrdiff_t)(row_cells * width);
    t->spare_bytes = MAX_LANES;

    bvd_column first_row = in->matrix;
    first_row.data = (const char *)first_row.data + (ptrdiff_t)t->first * in->matrix.stride;
    first_row.stride = in->model_stride;
    const size_t n_runs = !reader->one_run ? n : is_large && n % MAX_RUNS == 0 ? MAX_RUNS : 1;
    const size_t n_rows = n / n_runs;
    const label_runs runs = {&first_row, .step = (ptrdiff_t)n_rows * in->matrix.stride,
                             .n_runs = n_runs, .count = (n_rows - 1) * row_cells + m,
                             .are_rows = true};
    return stage(reader, &runs, to, n_rows * (size_t)t->pitch, t->type);
}

static bvd_status stage_lanes(tile_reader *reader, tile *t) {
    const size_t width = type_width(t->type);
    const bvd_source *in = &reader->input.predictions;
    const bvd_column *first = in->columns ? in->columns : &in->matrix;
    const size_t in_run = STAGED_RUN_BYTES / max_size(magnitude(first->stride), width);
    const size_t example_bytes = t->n_models * width;
    const size_t least = min_size(MIN_STAGED_EXAMPLES, MAX_LANES_TILE_BYTES / example_bytes + 1);
    const size_t most = max_size(least, min_size(in_run, LANES_TILE_BYTES / example_bytes));
    /* With very many models, memory allows only a few cache lines of each. */
    const size_t multiple = most < CACHE_LINE ? CACHE_LINE / width : CACHE_LINE;
    const size_t longest =
        most < CACHE_LINE ? max_size(most / multiple, 1) * multiple : round_up(most, multiple);
    /* Tiles of about one length, so that the last is not a sliver. */
    const size_t n_tiles = (t->n_examples - 1) / longest + 1;
    t->n_examples = min_size(t->n_examples, round_up(t->n_examples / n_tiles, multiple));
    /* An odd number of cache lines spreads the models over all of the cache's sets. */
    const size_t pitch = round_up(t->n_examples * width, CACHE_LINE) | CACHE_LINE;
    char *to = reserve(&reader->predictions, round_up(t->n_models, MAX_LANES), pitch);
    if (!to) return BVD_OUT_OF_MEMORY;
    t->data = to;
    t->pitch = (ptrdiff_t)pitch;

    const label_runs runs = {first,
                             .are_listed = in->columns != NULL,
                             .step = in->model_stride,
                             .n_runs = t->n_models,
                             .start = t->first,
                             .count = t->n_examples};
    return stage(reader, &runs, to, pitch, t->type);
}

/* Short rows are slow to copy one by one, so they become lanes. */
static bool stages_rows(const tile_reader *reader) {
    return reader->one_run || (reader->rows && reader->input.predictions.n_models >= MAX_LANES);
}

static bool reads_gaps(const tile_reader *reader) {
    const bvd_source *in = &reader->input.predictions;
    return reader->one_run && in->matrix.stride != (ptrdiff_t)in->n_models * in->model_stride;
}

static bvd_status stage_as(tile_reader *reader, bvd_type type, tile *t) {
    t->type = type;
    t->rows = stages_rows(reader);
    const bvd_status status = t->rows ? stage_rows(reader, t) : stage_lanes(reader, t);
    return status == BVD_OK ? read_truth(reader, t) : status;
}

/* Narrower labels put more examples in each vector. The limits are where that stopped paying for
 * the copy. */
static bool should_stage(const tile_reader *reader, counting_method method) {
    const bvd_source *in = &reader->input.predictions;
    if (reader->input.n_classes || (method != BY_CONTEST && !reader->rows)) return true;
    const size_t width = type_width(model_column(in, 0).type);
    const size_t narrow = type_width(STAGING_TYPES[reader->type_index]);
    const size_t m = in->n_models;
    if (narrow > 2 || narrow >= width) return false;
    if (!reader->rows) {
        const size_t most = 4 * narrow <= width ? BYTE_COUNTER_MAX : FEW_MODELS;
        return m > MAX_UNROLLED_MODELS && m <= most;
    }
    if (!stages_rows(reader)) return false;
    return m <= (method == BY_CONTEST ? FEW_MODELS : BYTE_COUNTER_MAX) || method == BY_CLASSES;
}

bvd_status bvd_read_tile(tile_reader *reader, size_t start, size_t stop, counting_method method,
                         tile *out) {
    const tile whole = {.first = start,
                        .n_examples = stop - start,
                        .n_models = reader->input.predictions.n_models,
                        .rows = reader->rows};
    if (reader->readable_in_place && !should_stage(reader, method)) {
        *out = whole;
        const bvd_status status = read_in_place(reader, out);
        /* A true label may be too wide for the predictions' type. */
        if (status != BVD_UNREADABLE_LABEL) return status;
    }
    for (;; reader->type_index++) {
        const bvd_type type = STAGING_TYPES[reader->type_index];
        *out = whole;
        bvd_status status = stage_as(reader, type, out);
        if (status == BVD_UNREADABLE_LABEL && reads_gaps(reader)) {
            reader->one_run = false;
            *out = whole;
            status = stage_as(reader, type, out);
            reader->one_run = status != BVD_OK; /* then the gaps were not to blame */
        }
        if (status != BVD_UNREADABLE_LABEL || reader->type_index + 1 == N_STAGING_TYPES)
            return status;
    }
}
