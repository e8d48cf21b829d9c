/* Walks the examples tile by tile, and sends panels and slots to the loss that they are for. */

enum {
    TILE_STATE_BYTES = 384 << 10, /* stays in the second-level cache */
    MAX_TILE_EXAMPLES = 4096,
    SHORT_TILE_EXAMPLES = 128,
    MAX_FLOAT32_CLASSES = 2048, /* a longer row is summed too roughly to check it */
    LINE_VECTORS = CACHE_LINE / VECTOR_BYTES,
};

INLINE bool keeps_labels(const measurement *m, const side *s) {
    return m->counting != BY_CLASS || (s == &m->truth && is_certain(m->problem));
}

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

    /* An odd number of cache lines spreads the slots over all of the cache's sets. */
    const size_t pitch =
        round_up(*n_examples, max_size(LABEL_LANES, CACHE_LINE / sizeof(double))) / REAL_LANES |
        LINE_VECTORS;
    real *memory = reserve(&m->memory, n_slots, pitch * sizeof(real));
    if (!memory) return false;
    truth->state = (slots){memory, pitch};
    predictions->state = (slots){slot(truth->state, truth->n_slots), pitch};
    clear_slots(m, truth), clear_slots(m, predictions);
    if (m->counting != BY_CLASS && !reserve(&m->ballots, ballot_room(m), sizeof(real)))
        return false;
    if (m->counting == BY_CLASS && is_over_labels(m->problem->loss) && !name_classes(m))
        return false;
    return reserve_unset(&m->spare, count_scratch(m), sizeof(real));
}

/* An unreadable label may only mean that the tile must start again, with room for more classes. */
INLINE bvd_status absorb_labels(measurement *m, const side *s, const panel *p, size_t example) {
    if (keeps_labels(m, s)) return keep_labels(m, s, p, example) ? BVD_OK : BVD_UNREADABLE_LABEL;
    size_t needed;
    if (add_votes(m, s, p, advance(s->state, example / REAL_LANES), &needed)) return BVD_OK;
    if (!m->problem->n_classes) {
        m->n_classes = needed > 16 ? needed + needed / 8 : needed; /* few restarts */
        m->counting = choose_counting(m->problem, m->n_classes);
    }
    return BVD_UNREADABLE_LABEL;
}

INLINE bvd_status absorb_votes(measurement *m, const side *s, const panel *p, size_t example) {
    int32_t *labels = reserve(&m->labels, p->n_models * p->length, sizeof *labels);
    if (!labels) return BVD_OUT_OF_MEMORY;
    if (!cast_votes(m, p, labels)) return BVD_BAD_VALUE;
    const ptrdiff_t pitch = (ptrdiff_t)(p->length * sizeof *labels);
    const panel votes = {p->first_model, p->n_models, 1, p->length, labels, .pitch = pitch};
    return absorb_labels(m, s, &votes, example);
}

INLINE bool check_cells(const measurement *m, const side *s, const panel *p, slots state) {
    const bvd_form form = s->source->form;
    return form == BVD_PROBABILITIES && p->width > 1 ? sum_classes(m, p, state, ONLY_CHECK)
                                                     : cells_are_in_range(m, form, p);
}

/* All of these are false if a cell is bad. Without weights, the commonest kinds are checked as they
 * are summed. */
INLINE bool absorb_scores(const measurement *m, const side *s, const panel *p, slots state) {
    const bool logits = s->source->form == BVD_LOGITS;
    if (!logits && !s->model_weight && p->width == 1)
        return multiply_single_probabilities(m, p, state);
    if (m->problem->omit && !s->model_weight) count_predictions_left(m, p, state);
    if (!logits && !s->model_weight) return sum_classes(m, p, state, MULTIPLY);
    return (logits || check_cells(m, s, p, state)) && add_scores(m, s, p, state);
}

INLINE bool absorb_moments(const measurement *m, const side *s, const panel *p, slots state) {
    const bvd_form form = s->source->form;
    if (form == BVD_LOGITS && !logits_to_probabilities(p)) return false;
    if (s->weighted)
        return weigh_moments(m, s, p, state) &&
               (form != BVD_PROBABILITIES || check_cells(m, s, p, state));
    if (s == &m->truth && s->source->n_models == 1 && !p->rows) {
        keep_values(m, s, p, (slots){slot(state, ORIGIN), OUTPUT_MOMENTS * state.pitch});
        return true;
    }
    return p->width > 1 ? sum_classes(m, p, state, ADD_MOMENTS) : add_moments(s, p, state);
}

/* Bad values show in the loss, unless their example is dropped. */
INLINE bool absorb_values(const measurement *m, const side *s, const panel *p, slots state) {
    keep_values(m, s, p, state);
    return !m->problem->omit || check_cells(m, s, p, state);
}

INLINE bvd_status absorb_reals(measurement *m, const side *s, const panel *p, size_t example) {
    const slots state = advance(s->state, example / REAL_LANES);
    if (s->source->form == BVD_VOTES) return copy_votes(p, NULL, state), BVD_OK;
    if (s->weighted && !s->reader.as_they_are) {
        if (!reserve(&m->weights, p->n_models * p->length, sizeof(double)))
            return BVD_OUT_OF_MEMORY;
        weigh_cells(m, s, p);
    }
    if (s == &m->truth && s->source->form == BVD_PROBABILITIES) {
        copy_votes(p, s->weighted ? m->weights.data : NULL, state);
        return BVD_OK;
    }
    const bvd_loss loss = m->problem->loss;
    if (is_over_labels(loss) && p->width > 1) return absorb_votes(m, s, p, example);
    const bool fits = is_over_labels(loss)   ? add_threshold_votes(m, p, state)
                      : loss == BVD_LOG      ? absorb_scores(m, s, p, state)
                      : loss == BVD_ABSOLUTE ? absorb_values(m, s, p, state)
                                             : absorb_moments(m, s, p, state);
    return fits ? BVD_OK : BVD_BAD_VALUE;
}

OUT_OF_LINE bvd_status absorb(measurement *m, side *s, size_t first, size_t n_examples) {
    if (has_long_rows(m->problem->loss, s))
        return add_row_moments(s, first, n_examples) ? BVD_OK : BVD_BAD_VALUE;
    panel_reader *reader = &s->reader;
    reader->tile_start = first, reader->tile_stop = first + n_examples;
    /* The examples that are read for each group in turn, which keeps to the order in memory. */
    const size_t sweep = reader->example_major ? reader->panel_length : n_examples;
    for (size_t start = 0; start < n_examples; start += sweep) {
        const size_t stop = min_size(start + sweep, n_examples);
        for (size_t j = 0; j < s->source->n_models; j += reader->group) {
            for (size_t i = start; i < stop; i += reader->panel_length) {
                panel p;
                const size_t count = min_size(reader->panel_length, stop - i);
                bvd_status status = read_panel(reader, first + i, count, j, &p);
                if (status != BVD_OK) return status;
                status = s->source->form == BVD_LABELS ? absorb_labels(m, s, &p, i)
                                                       : absorb_reals(m, s, &p, i);
                if (status != BVD_OK) return status;
            }
        }
    }
    return BVD_OK;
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

/* The commonest steps only read their panels, and read float32 too. With one cell for each
 * prediction, most of them also deal with weights and gaps as they go. */
INLINE bool takes_cells_as_they_are(const bvd_problem *p, const bvd_source *source,
                                    bool has_weights) {
    if (source->form == BVD_LABELS) return !p->omit;
    if (source->form == BVD_VOTES) return false;
    if (is_over_labels(p->loss) && !source->width) return true;
    if ((source->form == BVD_PROBABILITIES && source->width > MAX_FLOAT32_CLASSES) ||
        (has_weights && drops_models(p)))
        return false;
    if (source == &p->truth && source->form != BVD_VALUES) return false;
    const bool is_single = source->width <= 1, is_plain = !has_weights && !p->omit;
    switch (p->loss) {
    case BVD_ABSOLUTE: return is_single && is_plain;
    case BVD_SQUARED: return is_single || is_plain;
    case BVD_BRIER: return source->form == BVD_PROBABILITIES && (is_single || is_plain);
    case BVD_LOG: return source->form == BVD_PROBABILITIES && (is_single ? !has_weights : is_plain);
    default: return !p->omit;
    }
}

INLINE side open_side(const bvd_problem *p, const bvd_source *source, const double *model_weight) {
    return (side){.source = source,
                  .per_model = 1 / (double)(int64_t)source->n_models,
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
    buffer *buffers[] = {&m.memory, &m.weights, &m.labels, &m.spare,
                         &m.names,  &m.ballots, &m.costs};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) free(buffers[i]->data);
    return status;
}
