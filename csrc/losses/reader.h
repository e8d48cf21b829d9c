/* How a source of any layout is cut into panels, and where its cells lie. */

enum {
    /* Of input: so little that the processor keeps fetching while a panel is worked on. */
    PANEL_BYTES = 4 << 10,
    N_STREAMS = 8,    /* of a model-major source: the streams that are read side by side */
    PANELS_AHEAD = 2, /* in each of those streams, for prefetching */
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
        /* A few streams more are better than a second sweep for them. */
        const size_t n_streams = source->form == BVD_LABELS ? 2 * N_STREAMS : N_STREAMS;
        if (source->n_models > n_streams + n_streams / 2) group = min_size(group, n_streams);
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

INLINE const bvd_column *column_like(const bvd_source *source, size_t model) {
    return source->columns ? &source->columns[model] : &source->matrix;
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
