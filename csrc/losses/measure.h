/* Walks the examples tile by tile. */

enum {
    TILE_STATE_BYTES = 384 << 10, /* stays in the second-level cache */
    MAX_TILE_EXAMPLES = 4096,
    SHORT_TILE_EXAMPLES = 128,
    LINE_VECTORS = CACHE_LINE / VECTOR_BYTES,
};

INLINE size_t count_slots(const measurement *m, const side *s) {
    const bvd_loss loss = m->problem->loss;
    const size_t n_models = s->source->n_models, width = n_outputs(s->source);
    const size_t n_moments = SHARED_MOMENTS + OUTPUT_MOMENTS * width;
    if (keeps_labels(m, s)) return n_models;
    if (loss == BVD_ABSOLUTE) return n_models * (width + s->weighted);
    if (loss == BVD_SQUARED) return n_moments;
    if (s == &m->truth || is_over_labels(loss)) return m->n_classes + 1;
    return loss == BVD_BRIER ? n_moments : SCORES + SUM_SLOTS * m->n_classes;
}

/* In a panel, in vectors. */
INLINE size_t count_predictions(const side *s) {
    return s->reader.group * min_size(s->reader.panel_length / REAL_LANES, s->state.pitch);
}

INLINE size_t count_scratch(const measurement *m) {
    if (m->counting == BY_SORTING) return sorting_room(m->problem);
    if (has_many_costs(m->problem)) return many_costs_room(m->n_classes);
    if (m->problem->loss == BVD_ABSOLUTE) return median_scratch(m->problem);
    if (is_over_labels(m->problem->loss)) return 1;
    /* A prediction has two row sums, or a normaliser and two classes for its single score. */
    const size_t n_predictions =
        max_size(count_predictions(&m->truth), count_predictions(&m->predictions));
    return max_size(3 * n_predictions, m->predictions.state.pitch);
}

INLINE void clear_slots(const measurement *m, const side *s) {
    const bvd_loss loss = m->problem->loss;
    const bool has_moments = loss == BVD_SQUARED || (loss == BVD_BRIER && s != &m->truth);
    if (keeps_labels(m, s) || loss == BVD_ABSOLUTE || (has_moments && !s->weighted)) return;
    memset(s->state.first, 0, s->n_slots * s->state.pitch * sizeof(real));
}

/* Lays out empty slots for up to *n_examples, and lowers that to what fits. */
INLINE bool open_tile(measurement *m, size_t *n_examples) {
    side *truth = &m->truth, *predictions = &m->predictions;
    truth->n_slots = count_slots(m, truth), predictions->n_slots = count_slots(m, predictions);
    const size_t n_slots = truth->n_slots + predictions->n_slots;

    /* A model-major source needs long runs. Any other does best with the slots close at hand. */
    const panel_reader *reader = &predictions->reader;
    const size_t fitting = min_size(TILE_STATE_BYTES / sizeof(double) / n_slots, MAX_TILE_EXAMPLES);
    const bool has_one_sweep =
        reader->example_major || predictions->source->n_models <= reader->group;
    const size_t wanted = has_one_sweep ? SHORT_TILE_EXAMPLES : fitting;
    const size_t multiple = fitting >= reader->panel_length ? reader->panel_length : 2 * REAL_LANES;
    *n_examples = min_size(*n_examples, round_up(max_size(min_size(wanted, fitting), 1), multiple));

    /* An odd number of cache lines spreads long slots over all of the cache's sets. */
    size_t pitch =
        round_up(*n_examples, max_size(LABEL_LANES, CACHE_LINE / sizeof(double))) / REAL_LANES;
    if (pitch > 2 * LINE_VECTORS) pitch |= LINE_VECTORS;
    real *memory = reserve(&m->memory, n_slots, pitch * sizeof(real));
    if (!memory) return false;
    truth->state = (slots){memory, pitch};
    predictions->state = (slots){slot(truth->state, truth->n_slots), pitch};
    clear_slots(m, truth), clear_slots(m, predictions);
    if (m->counting != BY_CLASS && !open_ballots(m)) return false;
    if (m->counting == BY_CLASS && is_over_labels(m->problem->loss) && !name_classes(m))
        return false;
    return reserve_unset(&m->spare, count_scratch(m), sizeof(real));
}

INLINE bool open_costs(measurement *m) {
    if (has_many_costs(m->problem)) return reserve(&m->costs, m->n_classes, sizeof(double));
    return subtract_diagonal(m);
}

INLINE bvd_status measure_tiles(measurement *m, size_t start, size_t stop, bvd_sums *sums) {
    if (m->problem->loss == BVD_COSTS && !open_costs(m)) return BVD_OUT_OF_MEMORY;
    while (start < stop) {
        size_t count = stop - start;
        if (!open_tile(m, &count)) return BVD_OUT_OF_MEMORY;
        const size_t n_classes = m->n_classes;
        bvd_status status = absorb(m, &m->truth, start, count);
        if (status == BVD_OK) status = absorb(m, &m->predictions, start, count);
        if (m->n_classes != n_classes) continue;
        if (status == BVD_OK && !close_tile(m, start, count)) status = BVD_BAD_VALUE;
        if (status != BVD_OK) {
            sums->bad_start = start, sums->bad_stop = start + count;
            return status;
        }
        start += count;
    }
    *sums = finish_sums(&m->sums, m->problem->loss);
    return BVD_OK;
}

INLINE side open_side(const bvd_problem *p, const bvd_source *source, const double *model_weight) {
    double total_weight = model_weight ? 0 : (double)(int64_t)source->n_models;
    for (size_t j = 0; model_weight && j < source->n_models; j++) total_weight += model_weight[j];
    return (side){.source = source,
                  .total_weight = total_weight,
                  .per_weight = 1 / total_weight,
                  .has_gaps = p->omit,
                  .model_weight = model_weight,
                  .reader =
                      open_panels(p, source, takes_cells_as_they_are(p, source, model_weight)),
                  .weighted = model_weight || p->omit};
}

KERNEL bvd_status measure(const bvd_problem *p, size_t start, size_t stop, bvd_sums *sums,
                          const bvd_examples *examples) {
    measurement m = {
        .problem = p,
        .examples = examples,
        .truth = open_side(p, &p->truth, NULL),
        .predictions = open_side(p, &p->predictions, p->model_weight),
        .n_classes = max_size(p->n_classes, 1),
        .counting = choose_counting(p, p->n_classes),
    };
    const bvd_status status = measure_tiles(&m, start, stop, sums);
    close_panels(&m.truth.reader);
    close_panels(&m.predictions.reader);
    buffer *buffers[] = {&m.memory, &m.weights, &m.labels, &m.spare, &m.names, &m.costs};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) free(buffers[i]->data);
    free(m.ballot_memory);
    return status;
}
