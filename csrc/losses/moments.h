/* The moments from which squared and Brier loss follow. They are taken about one of the values
 * themselves, so a large offset costs no precision. */

/* Three slots serve all the outputs, and each output has two more. */
enum {
    TOTAL_WEIGHT,
    SQUARES,
    ORIGIN_WEIGHT,
    ORIGIN,
    SUM,
    SHARED_MOMENTS = ORIGIN,
    OUTPUT_MOMENTS = 2
};

/* Where an output's ORIGIN and SUM are found. */
INLINE slots output_moments(slots state, size_t output) {
    return from_slot(state, OUTPUT_MOMENTS * output);
}

/* TOTAL_WEIGHT is only read if there may be gaps. */
INLINE flags has_weight(const side *s, slots state) {
    return IS((s->has_gaps ? *slot(state, TOTAL_WEIGHT) : all(s->total_weight)) > 0);
}

/* The least and the greatest cell. A NaN may hide either, but it shows in the loss. */
typedef struct {
    real lowest, highest;
} extremes;

INLINE void extend(extremes *seen, real cells) {
    seen->lowest = least(seen->lowest, cells), seen->highest = greatest(seen->highest, cells);
}

INLINE flags misfit_probabilities(extremes seen) {
    return IS(seen.lowest < 0) | IS(seen.highest > 1);
}

INLINE void load_values(const panel *p, size_t column, size_t v, real *values, bool is_float32) {
    UNROLL for (size_t k = 0; k < CHAINS; k++)
        values[k] = load_reals(p, column, (v + k) * REAL_LANES, is_float32);
}

/* For a single output. Needs no cleared slots. If it `checks`, false unless all are probabilities.
 */
INLINE bool add_plain_moments(const panel *p, slots state, bool checks, bool is_float32) {
    extremes seen[CHAINS] = {{{0}, {0}}};
    for (size_t v = 0; v < p->length / REAL_LANES; v += CHAINS) {
        const slots moments = advance(state, v);
        real origin[CHAINS], sum[CHAINS] = {{0}}, squares[CHAINS] = {{0}}, values[CHAINS];
        if (!p->first_model) load_values(p, 0, v, slot(moments, ORIGIN), is_float32);
        UNROLL for (size_t k = 0; k < CHAINS; k++) {
            origin[k] = slot(moments, ORIGIN)[k];
            if (checks) extend(seen + k, origin[k]);
            if (p->first_model)
                sum[k] = slot(moments, SUM)[k], squares[k] = slot(moments, SQUARES)[k];
        }
        for (size_t j = !p->first_model; j < p->n_models; j++) {
            load_values(p, j, v, values, is_float32);
            UNROLL for (size_t k = 0; k < CHAINS; k++) {
                const real offset = values[k] - origin[k];
                if (checks) extend(seen + k, values[k]);
                sum[k] += offset;
                squares[k] += offset * offset;
            }
        }
        UNROLL for (size_t k = 0; k < CHAINS; k++) {
            slot(moments, SUM)[k] = sum[k], slot(moments, SQUARES)[k] = squares[k];
        }
    }
    return !any(misfit_probabilities(seen[0]) | misfit_probabilities(seen[1]));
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
        slot(state, SQUARES)[h] = squares[h];
        UNROLL for (size_t k = 0; k < b.count; k++)
            slot(output_moments(state, b.first_class + k), SUM)[h] = sum[h][k];
    }
}

OUT_OF_LINE bool add_moments(const side *s, const panel *read, slots state) {
    const panel p = *read; /* a copy that the stores cannot alias */
    if (s->source->form == BVD_PROBABILITIES)
        return p.is_float32 ? add_plain_moments(&p, state, true, true)
                            : add_plain_moments(&p, state, true, false);
    return p.is_float32 ? add_plain_moments(&p, state, false, true)
                        : add_plain_moments(&p, state, false, false);
}
