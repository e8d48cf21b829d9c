/* Walks the examples tile by tile, and sends panels and slots to the loss that they are for. */

enum {
    TILE_STATE_BYTES = 384 << 10, /* stays in the second-level cache */
    MAX_TILE_EXAMPLES = 4096,
    MAX_FLOAT32_CLASSES = 2048, /* a longer row is summed too roughly to check it */
    LINE_VECTORS = CACHE_LINE / VECTOR_BYTES,
};

INLINE bool is_over_labels(bvd_loss loss) { return loss <= BVD_KOHAVI_WOLPERT; }

INLINE size_t count_slots(const measurement *m, const side *s) {
    const bvd_loss loss = m->problem->loss;
    const size_t n_models = s->source->n_models, width = n_outputs(s->source);
    if (m->keeps_labels) return n_models;
    if (loss == BVD_ABSOLUTE) return n_models * (width + s->weighted);
    if (loss == BVD_SQUARED) return 1 + MOMENT_SLOTS * width;
    if (s == &m->truth || is_over_labels(loss)) return m->n_classes + 1;
    return loss == BVD_BRIER ? 1 + MOMENT_SLOTS * width : SCORES + m->n_classes;
}

INLINE size_t count_scratch(const measurement *m) {
    if (m->keeps_labels) return kept_labels_scratch(m->problem);
    if (m->problem->loss == BVD_ABSOLUTE) return median_scratch(m->problem);
    if (m->problem->loss == BVD_LOG) return log_scratch(&m->predictions);
    return LABEL_SCRATCH * m->n_classes + COST_BLOCK;
}

INLINE void clear_slots(const measurement *m, const side *s) {
    const bvd_loss loss = m->problem->loss;
    const bool has_moments = loss == BVD_SQUARED || (loss == BVD_BRIER && s != &m->truth);
    if (m->keeps_labels || loss == BVD_ABSOLUTE || (has_moments && !s->weighted)) return;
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
    const size_t wanted = predictions->source->n_models <= reader->group ? 128
                          : reader->example_major                        ? 1
                                                                         : fitting;
    const size_t multiple = fitting >= reader->panel_length ? reader->panel_length : 2 * REAL_LANES;
    *n_examples = min_size(*n_examples, round_up(max_size(min_size(wanted, fitting), 1), multiple));

    /* An odd number of cache lines spreads the slots over all of the cache's sets. */
    const size_t pitch =
        round_up(*n_examples, max_size(2 * REAL_LANES, CACHE_LINE / sizeof(double))) / REAL_LANES |
        LINE_VECTORS;
    real *memory = reserve(&m->memory, n_slots, pitch * sizeof(real));
    if (!memory) return false;
    truth->state = (slots){memory, pitch};
    predictions->state = (slots){slot(truth->state, truth->n_slots), pitch};
    clear_slots(m, truth), clear_slots(m, predictions);
    return reserve(&m->spare, count_scratch(m), sizeof(real));
}

/* An unreadable label may only mean that the tile must start again, with room for more classes. */
INLINE bvd_status absorb_labels(measurement *m, const side *s, const panel *p, slots state) {
    if (m->keeps_labels) return keep_labels(m, p, state) ? BVD_OK : BVD_UNREADABLE_LABEL;
    size_t needed;
    if (add_votes(m, s, p, state, &needed)) return BVD_OK;
    if (!m->problem->n_classes) {
        m->keeps_labels = needed > most_class_slots(m->problem) || !needed;
        m->n_classes = needed > 16 ? needed + needed / 8 : needed; /* few restarts */
        if (m->keeps_labels && m->spare.data) memset(m->spare.data, 0, m->spare.size);
    }
    return BVD_UNREADABLE_LABEL;
}

INLINE bvd_status absorb_reals(measurement *m, const side *s, const panel *p, slots state) {
    const bvd_problem *problem = m->problem;
    const bvd_form form = s->source->form;
    if (!reserve(&m->weights, p->n_models * p->length, sizeof(double))) return BVD_OUT_OF_MEMORY;
    if (s->weighted) weigh_cells(m, s, p);
    if (s == &m->truth && form == BVD_PROBABILITIES) {
        copy_probabilities(m, s, p, state);
        return BVD_OK;
    }
    if (is_over_labels(problem->loss)) {
        int32_t *labels = reserve(&m->labels, p->n_models * p->length, sizeof *labels);
        if (!labels) return BVD_OUT_OF_MEMORY;
        if (!scan_cells(problem, form, p, labels)) return BVD_BAD_VALUE;
        const panel votes = cast_votes(m, s, p, labels);
        return absorb_labels(m, s, &votes, state);
    }
    /* Bad values show in the loss, unless their example is dropped. */
    const bool needs_check = form != BVD_VALUES || problem->omit;
    if (needs_check && !scan_cells(problem, form, p, NULL)) return BVD_BAD_VALUE;
    if (problem->loss == BVD_BRIER && form == BVD_LOGITS) logits_to_probabilities(p);
    switch (problem->loss) {
    case BVD_ABSOLUTE: keep_values(m, s, p, state); break;
    case BVD_LOG: add_logarithms(m, s, p, state); break;
    default: add_moments(m, s, p, state);
    }
    return BVD_OK;
}

OUT_OF_LINE bvd_status absorb(measurement *m, side *s, size_t first, size_t n_examples) {
    if (m->problem->loss == BVD_SQUARED && has_long_rows(s)) {
        add_row_moments(s, first, n_examples);
        return BVD_OK;
    }
    panel_reader *reader = &s->reader;
    reader->tile_length = n_examples;
    for (size_t j = 0; j < s->source->n_models; j += reader->group) {
        for (size_t i = 0; i < n_examples; i += reader->panel_length) {
            panel p;
            const size_t count = min_size(reader->panel_length, n_examples - i);
            bvd_status status = bvd_read_panel(reader, first + i, count, j, &p);
            if (status != BVD_OK) return status;
            const slots state = advance(s->state, i / REAL_LANES);
            status = s->source->form == BVD_LABELS ? absorb_labels(m, s, &p, state)
                                                   : absorb_reals(m, s, &p, state);
            if (status != BVD_OK) return status;
        }
    }
    return BVD_OK;
}

INLINE terms find_terms(measurement *m, size_t v, bvd_loss loss) {
    const slots truth = advance(m->truth.state, v), predictions = advance(m->predictions.state, v);
    switch (loss) {
    case BVD_SQUARED: return squared_terms(m, truth, predictions);
    case BVD_ABSOLUTE: return absolute_terms(m, v);
    case BVD_BRIER: return brier_terms(m, truth, predictions);
    case BVD_LOG: return log_terms(m, truth, predictions);
    default:
        return label_terms(
            m, m->keeps_labels ? count_kept_labels(m, v)
                               : (ballot){truth, predictions, m->n_classes, NULL, m->spare.data});
    }
}

OUT_OF_LINE bvd_status close_tile(measurement *m, size_t first, size_t n_examples) {
    for (size_t i = 0; i < n_examples; i += REAL_LANES) {
        m->index = first + i, m->count = min_size(REAL_LANES, n_examples - i);
        if (!record_terms(m, find_terms(m, i / REAL_LANES, m->problem->loss))) return BVD_BAD_VALUE;
    }
    return BVD_OK;
}

INLINE bvd_status measure_tiles(measurement *m, size_t start, size_t stop, bvd_sums *sums) {
    if (m->problem->loss == BVD_COSTS && !subtract_diagonal(m)) return BVD_OUT_OF_MEMORY;
    while (start < stop) {
        size_t count = stop - start;
        if (!open_tile(m, &count)) return BVD_OUT_OF_MEMORY;
        const size_t n_classes = m->n_classes;
        bvd_status status = absorb(m, &m->truth, start, count);
        if (status == BVD_OK) status = absorb(m, &m->predictions, start, count);
        if (m->n_classes != n_classes) continue;
        if (status == BVD_OK) status = close_tile(m, start, count);
        if (status != BVD_OK) {
            sums->bad_start = start, sums->bad_stop = start + count;
            return status;
        }
        start += count;
    }
    const terms *t = &m->sums.weighted;
    *sums = (bvd_sums){.loss = total(t->loss),
                       .noise = total(t->noise),
                       .bias = total(t->bias),
                       .variance = total(t->variance),
                       .noise_effect = total(t->noise_effect),
                       .net_variance = total(t->net_variance),
                       .variance_on_unbiased = total(t->variance_on_unbiased),
                       .variance_on_biased = total(m->sums.variance_on_biased),
                       .total_weight = total(m->sums.weight),
                       .n_examples = (uint64_t)total(m->sums.kept),
                       .n_ties = (uint64_t)total(m->sums.tied)};
    return BVD_OK;
}

/* The commonest steps only read their panels, and read float32 too. */
INLINE bool takes_cells_as_they_are(const bvd_problem *p, const bvd_source *source,
                                    bool has_weights) {
    if (p->omit || source->form == BVD_LABELS) return !p->omit;
    if (has_weights || source->width > MAX_FLOAT32_CLASSES) return false;
    if (p->loss == BVD_SQUARED || source == &p->truth) return p->loss == BVD_SQUARED;
    return p->loss == BVD_BRIER ? source->form == BVD_PROBABILITIES
                                : is_over_labels(p->loss) && source->width;
}

INLINE side open_side(const bvd_problem *p, const bvd_source *source, const double *model_weight) {
    return (side){.source = source,
                  .model_weight = model_weight,
                  .reader = bvd_panels_open(p, source, &KERNEL_TABLE,
                                            takes_cells_as_they_are(p, source, model_weight)),
                  .weighted = model_weight || p->omit};
}

KERNEL bvd_status measure(const bvd_problem *p, size_t start, size_t stop, bvd_sums *sums,
                          const bvd_examples *examples) {
    const bool only_labels = p->truth.form == BVD_LABELS && p->predictions.form == BVD_LABELS;
    measurement m = {
        .problem = p,
        .examples = examples,
        .truth = open_side(p, &p->truth, NULL),
        .predictions = open_side(p, &p->predictions, p->model_weight),
        .n_classes = max_size(p->n_classes, 1),
        .keeps_labels = only_labels && p->loss != BVD_COSTS && p->n_classes > most_class_slots(p),
    };
    const bvd_status status = measure_tiles(&m, start, stop, sums);
    bvd_panels_close(&m.truth.reader);
    bvd_panels_close(&m.predictions.reader);
    buffer *buffers[] = {&m.memory, &m.weights, &m.labels, &m.spare, &m.costs};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) free(buffers[i]->data);
    return status;
}
