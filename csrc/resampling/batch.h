/* A few examples with all that their resamples need: every cell, the weights and the draws. */

enum { BATCH = 64 };
_Static_assert(BATCH % VECTOR_BYTES == 0,
               "the times drawn are transposed, a byte for each example");

typedef struct {
    const bvd_problem *problem;
    const bvd_resamples *resamples;
    size_t start, stop; /* of all the batches */
    size_t first, count;
    panel_reader truth_reader, reader;
    buffer truth, cells;   /* BATCH for each output of each model: int32 labels, or doubles */
    double weights[BATCH]; /* 0 beyond `count` */
    _Alignas(CACHE_LINE) uint8_t times[BATCH][BVD_MAX_TIMES_PITCH];
} batch;

INLINE size_t bytes_per_cell(const bvd_source *source) {
    return source->form == BVD_LABELS ? sizeof(int32_t) : sizeof(double);
}

KERNEL bvd_status copy_cells(const batch *b, panel_reader *reader, char *to) {
    const size_t cell_bytes = bytes_per_cell(reader->source);
    reader->tile_start = b->first, reader->tile_stop = b->first + b->count;
    for (size_t j = 0; j < reader->source->n_models; j += reader->group) {
        for (size_t i = 0; i < b->count; i += reader->panel_length) {
            const size_t count = min_size(reader->panel_length, b->count - i);
            panel p;
            const bvd_status status = read_panel(reader, b->first + i, count, j, &p);
            if (status != BVD_OK) return status;
            for (size_t k = 0; k < p.n_models * p.width; k++) {
                const char *from = (const char *)p.cells + (ptrdiff_t)k * p.pitch;
                char *column = to + ((j * p.width + k) * BATCH + i) * cell_bytes;
                for (size_t at = 0; at < count * cell_bytes; at += VECTOR_BYTES) {
                    *(vec *)opaque(column + at) = load(from + at);
                }
            }
        }
    }
    return BVD_OK;
}

KERNEL bvd_status read_batch(batch *b, size_t first) {
    const bvd_resamples *resamples = b->resamples;
    const double *weights = b->problem->sample_weight;
    b->first = first, b->count = min_size(BATCH, b->stop - first);
    memset(b->weights, 0, sizeof b->weights);
    for (size_t i = 0; i < b->count; i++) {
        b->weights[i] = weights ? weights[first + i] : 1;
        const uint8_t *times = times_of_example(resamples, first - b->start + i);
        for (size_t r = 0; r < resamples->examples.pitch; r += VECTOR_BYTES) {
            *(vec *)opaque((const char *)b->times[i] + r) = load(times + r);
        }
    }
    const bvd_status status = copy_cells(b, &b->truth_reader, b->truth.data);
    return status == BVD_OK ? copy_cells(b, &b->reader, b->cells.data) : status;
}
