/* Sends a tile's panels to the steps that add them to the slots. */

enum { MAX_FLOAT32_CLASSES = 2048 }; /* a longer row is summed too roughly to check it */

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

INLINE bool keeps_labels(const measurement *m, const side *s) {
    return m->counting != BY_CLASS || (s == &m->truth && is_certain(m->problem));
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
