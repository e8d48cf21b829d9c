/* Squared and Brier loss, from weighted moments. These are taken about one of the values
 * themselves, so a large offset costs no precision. */

/* Two slots serve all the outputs, and each output has two more. */
enum { TOTAL_WEIGHT, SQUARES, ORIGIN, SUM, SHARED_MOMENTS = 2, OUTPUT_MOMENTS = 2 };

/* Where an output's ORIGIN and SUM are found. */
INLINE slots output_moments(slots state, size_t output) {
    return from_slot(state, OUTPUT_MOMENTS * output);
}

INLINE real models_so_far(const panel *p) {
    return all((double)(int64_t)(p->first_model + p->n_models));
}

INLINE void load_values(const panel *p, size_t column, size_t v, real *values, bool is_float32) {
    UNROLL for (size_t k = 0; k < CHAINS; k++)
        values[k] = load_reals(p, column, (v + k) * REAL_LANES, is_float32);
}

/* For a single output. Needs no cleared slots. */
INLINE void add_plain_moments(const panel *p, slots state, bool is_float32) {
    for (size_t v = 0; v < p->length / REAL_LANES; v += CHAINS) {
        const slots moments = advance(state, v);
        real origin[CHAINS], sum[CHAINS] = {{0}}, squares[CHAINS] = {{0}}, values[CHAINS];
        if (!p->first_model) load_values(p, 0, v, slot(moments, ORIGIN), is_float32);
        UNROLL for (size_t k = 0; k < CHAINS; k++) {
            origin[k] = slot(moments, ORIGIN)[k];
            if (p->first_model)
                sum[k] = slot(moments, SUM)[k], squares[k] = slot(moments, SQUARES)[k];
        }
        for (size_t j = !p->first_model; j < p->n_models; j++) {
            load_values(p, j, v, values, is_float32);
            UNROLL for (size_t k = 0; k < CHAINS; k++) {
                const real offset = values[k] - origin[k];
                sum[k] += offset;
                squares[k] += offset * offset;
            }
        }
        UNROLL for (size_t k = 0; k < CHAINS; k++) {
            slot(moments, TOTAL_WEIGHT)[k] = models_so_far(p);
            slot(moments, SUM)[k] = sum[k], slot(moments, SQUARES)[k] = squares[k];
        }
    }
}

/* For several outputs. Needs no cleared slots either. */
INLINE void add_class_moments(class_block b, slots state, inspection *seen, row_sums sums) {
    const panel *p = b.panel;
    const size_t size = cell_size(b.layout), n_halves = count_halves(size);
    const bool is_fresh = !p->first_model;
    real origin[MAX_HALVES][CLASS_BLOCK], sum[MAX_HALVES][CLASS_BLOCK], squares[MAX_HALVES];
    vec cells[CLASS_BLOCK] = {{0}};
    if (is_fresh) read_block(b, 0, seen, sums, cells);
    UNROLL for (size_t h = 0; h < n_halves; h++) {
        squares[h] = is_fresh && !b.first_class ? (real){0} : slot(state, SQUARES)[h];
        UNROLL for (size_t k = 0; k < b.count; k++) {
            const slots moments = output_moments(state, b.first_class + k);
            if (is_fresh) slot(moments, ORIGIN)[h] = widen(cells[k], h, size);
            origin[h][k] = slot(moments, ORIGIN)[h];
            sum[h][k] = is_fresh ? (real){0} : slot(moments, SUM)[h];
        }
    }
    for (size_t j = is_fresh; j < p->n_models; j++) {
        read_block(b, j, seen, sums, cells);
        UNROLL for (size_t h = 0; h < n_halves; h++) {
            real own[CLASS_BLOCK];
            UNROLL for (size_t k = 0; k < b.count; k++) {
                const real offset = widen(cells[k], h, size) - origin[h][k];
                sum[h][k] += offset, own[k] = offset * offset;
            }
            squares[h] += sum_block(own, b.count);
        }
    }
    UNROLL for (size_t h = 0; h < n_halves; h++) {
        slot(state, TOTAL_WEIGHT)[h] = models_so_far(p), slot(state, SQUARES)[h] = squares[h];
        UNROLL for (size_t k = 0; k < b.count; k++)
            slot(output_moments(state, b.first_class + k), SUM)[h] = sum[h][k];
    }
}

/* Whether the exponents differ above their last two bits, or `from` is 0 and `to` is not. */
INLINE flags crosses_power_of_16(real from, real to) {
    const flags differs = ~IS((real)((flags)from ^ (flags)to) < 8 * DBL_MIN);
    return differs | (IS(from == 0) & IS(to != 0));
}

INLINE void add_weighted_moments(const measurement *m, const panel *p, slots state) {
    for (size_t v = 0; v < p->length / REAL_LANES; v++) {
        const slots cells = panel_cells(p, v), weights = panel_weights(m, p, v);
        const real earlier_weight = slot(state, TOTAL_WEIGHT)[v];
        for (size_t c = 0; c < p->width; c++) {
            const slots moments = output_moments(advance(state, v), c);
            real origin = *slot(moments, ORIGIN), sum = *slot(moments, SUM);
            real squares = slot(state, SQUARES)[v], weight = earlier_weight;
            for (size_t j = 0; j < p->n_models; j++) {
                const real value = *slot(cells, j * p->width + c), w = *slot(weights, j);
                /* Values of little weight may be far out. So as the weight grows, the origin
                 * moves to the mean so far, or to a value that is much heavier than all before. */
                const flags moves = crosses_power_of_16(weight, weight + w);
                if (__builtin_expect(any(moves), false)) {
                    const real mean = origin + sum / weight;
                    const real next = pick(moves, pick(IS(w >= 15 * weight), value, mean), origin);
                    const real step = next - origin, moved = sum - weight * step;
                    squares -= step * (sum + moved);
                    sum = moved;
                    origin = next;
                }
                const real offset = only(IS(w != 0), value - origin), weighted = w * offset;
                weight += w;
                sum += weighted;
                squares += weighted * offset;
            }
            *slot(moments, ORIGIN) = origin, *slot(moments, SUM) = sum;
            slot(state, SQUARES)[v] = squares, slot(state, TOTAL_WEIGHT)[v] = weight;
        }
    }
}

OUT_OF_LINE void add_moments(const measurement *m, const side *s, const panel *p, slots state) {
    const panel source = *p; /* a copy that the stores cannot alias */
    if (s->weighted) {
        add_weighted_moments(m, &source, state);
    } else if (source.is_float32) {
        add_plain_moments(&source, state, true);
    } else {
        add_plain_moments(&source, state, false);
    }
}

/* A side's mean and variance, read an output at a time. */
typedef struct {
    slots state;
    real per_weight;
    real origin, offset; /* the output's mean is their sum */
    real variance;       /* of all the outputs, once all are read */
} spread;

/* Without weights, a division outside the loop over the examples does for all of them. */
INLINE real per_weight(const side *s, slots state, bool plain) {
    return plain ? all(1 / s->total_weight) : 1 / *slot(state, TOTAL_WEIGHT);
}

INLINE spread open_spread(slots state, real scale) {
    return (spread){state, scale, .variance = *slot(state, SQUARES) * scale};
}

INLINE void read_output(spread *s, size_t output) {
    const slots moments = output_moments(s->state, output);
    s->origin = *slot(moments, ORIGIN), s->offset = *slot(moments, SUM) * s->per_weight;
    s->variance -= s->offset * s->offset;
}

INLINE terms squared_terms(const measurement *m, slots truth, slots predictions, bool plain) {
    const size_t width = n_outputs(m->predictions.source);
    const flags kept =
        IS(*slot(truth, TOTAL_WEIGHT) > 0) & IS(*slot(predictions, TOTAL_WEIGHT) > 0);
    spread t = open_spread(truth, per_weight(&m->truth, truth, plain));
    spread y = open_spread(predictions, per_weight(&m->predictions, predictions, plain));
    real bias = {0};
    for (size_t c = 0; c < width; c++) {
        read_output(&t, c), read_output(&y, c);
        const real miss = (y.origin - t.origin) + (plain ? y.offset : y.offset - t.offset);
        bias += miss * miss;
        if (!plain && m->examples)
            write_predictions(m, c, y.origin + y.offset, t.origin + t.offset, kept);
    }
    const double scale = 1 / (double)(int64_t)width;
    const real noise = plain ? (real){0} : scale * not_negative(t.variance);
    return additive_terms(noise, scale * bias, scale * not_negative(y.variance), kept);
}

INLINE terms brier_terms(const measurement *m, slots truth, slots predictions, bool plain) {
    const bool certain = plain || is_certain(m->problem);
    const size_t first_class = has_single_scores(m->problem) ? m->problem->positive : 0;
    const real n_truths = count_truths(truth, m->n_classes, certain);
    const flags kept = IS(n_truths > 0) & IS(*slot(predictions, TOTAL_WEIGHT) > 0);
    spread y = open_spread(predictions, per_weight(&m->predictions, predictions, plain));
    real noise = {0}, bias = {0};
    for (size_t c = 0; c < n_outputs(m->predictions.source); c++) {
        const real share = true_share(truth, first_class + c, n_truths, certain);
        read_output(&y, c);
        const real miss = (y.origin - share) + y.offset;
        bias += miss * miss;
        if (!certain) noise += share * (1 - share);
        if (!plain && m->examples) write_predictions(m, c, y.origin + y.offset, share, kept);
    }
    const double scale = m->problem->predictions.width == 2 ? 0.5 : 1;
    return additive_terms(scale * noise, scale * bias, scale * not_negative(y.variance), kept);
}
