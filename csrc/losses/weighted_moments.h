/* The moments of moments.h with model weights or gaps. They need cleared slots. */

/* How a model's weight in each example is known. */
typedef enum {
    BY_MODEL,    /* it is the model's own */
    UNLESS_NAN,  /* the same, but 0 for a NaN */
    FROM_WEIGHTS /* by weigh_cells() */
} weighing;

typedef struct {
    const panel *panel;
    const double *model_weight; /* of the panel's models, or NULL */
    slots weights;
    weighing how;
    bool is_float32;
} weighted_panel;

/* A value without weight is unset. Returns where it has one. */
INLINE flags load_weighted(const weighted_panel *w, size_t model, size_t output, size_t v,
                           real *value, real *weight) {
    *value = load_reals(w->panel, model * w->panel->width + output, v * REAL_LANES, w->is_float32);
    if (w->how == FROM_WEIGHTS) return *weight = slot(w->weights, model)[v], IS(*weight != 0);
    const flags counts = w->how == UNLESS_NAN ? IS(*value == *value) : ~(flags){0};
    *weight = only(counts, all(w->model_weight ? w->model_weight[model] : 1));
    return counts;
}

/* Values of little weight may be far out. So the origin moves to any value that has over twice its
 * weight, of which none has more than `heaviest`. Returns the origin's weight. */
INLINE real move_origin(const weighted_panel *w, size_t output, size_t v, double heaviest,
                        slots state) {
    const slots moments = output_moments(state, output);
    real held = slot(state, ORIGIN_WEIGHT)[v];
    if (!any(IS(held + held < heaviest))) return held;
    const real origin = slot(moments, ORIGIN)[v], earlier_weight = slot(state, TOTAL_WEIGHT)[v];
    real next = origin;
    /* How many models it takes to find a value cannot be foreseen, so they go in fours. */
    for (size_t j = 0; j < w->panel->n_models && (j % 4 || any(IS(held + held < heaviest))); j++) {
        real value, weight;
        load_weighted(w, j, output, v, &value, &weight);
        const flags moves = IS(held + held < weight);
        next = pick(moves, value, next), held = pick(moves, weight, held);
    }
    slot(moments, ORIGIN)[v] = next;
    if (!w->panel->first_model) return held;
    const real step = next - origin, sum = slot(moments, SUM)[v],
               moved = sum - earlier_weight * step;
    slot(state, SQUARES)[v] -= step * (sum + moved);
    slot(moments, SUM)[v] = moved;
    return held;
}

/* False if a value is not finite, which the loss would not show if its example is dropped. */
INLINE bool add_weighted_moments(const measurement *m, const side *s, const panel *p, slots state,
                                 weighing how, bool is_float32) {
    const weighted_panel w = {p, s->model_weight ? s->model_weight + p->first_model : NULL,
                              panel_weights(m, p, 0), how, is_float32};
    double heaviest = w.model_weight ? 0 : 1;
    for (size_t j = 0; w.model_weight && j < p->n_models; j++)
        heaviest = w.model_weight[j] > heaviest ? w.model_weight[j] : heaviest;
    const size_t width = how == FROM_WEIGHTS ? p->width : 1;
    flags bad = {0};
    for (size_t v = 0; v < p->length / REAL_LANES; v += CHAINS) {
        real held[CHAINS] = {{0}}, total[CHAINS] = {{0}};
        for (size_t c = 0; c < width; c++) {
            const slots moments = output_moments(advance(state, v), c);
            real origin[CHAINS], sum[CHAINS], squares[CHAINS];
            UNROLL for (size_t k = 0; k < CHAINS; k++) {
                held[k] = move_origin(&w, c, v + k, heaviest, state);
                origin[k] = slot(moments, ORIGIN)[k], sum[k] = slot(moments, SUM)[k];
                squares[k] = slot(state, SQUARES)[v + k],
                total[k] = slot(state, TOTAL_WEIGHT)[v + k];
            }
            for (size_t j = 0; j < p->n_models; j++) {
                UNROLL for (size_t k = 0; k < CHAINS; k++) {
                    real value, weight;
                    const flags counts = load_weighted(&w, j, c, v + k, &value, &weight);
                    const real offset = only(counts, value - origin[k]), weighted = weight * offset;
                    total[k] += weight, sum[k] += weighted, squares[k] += weighted * offset;
                }
            }
            UNROLL for (size_t k = 0; k < CHAINS; k++) {
                slot(moments, SUM)[k] = sum[k], slot(state, SQUARES)[v + k] = squares[k];
                bad |= ~is_finite(sum[k]);
            }
        }
        UNROLL for (size_t k = 0; k < CHAINS; k++)
            slot(state, ORIGIN_WEIGHT)[v + k] = held[k],
                                           slot(state, TOTAL_WEIGHT)[v + k] = total[k];
    }
    return !any(bad);
}

OUT_OF_LINE bool weigh_moments(const measurement *m, const side *s, const panel *read,
                               slots state) {
    const panel p = *read; /* a copy that the stores cannot alias */
    if (!s->reader.as_they_are) return add_weighted_moments(m, s, &p, state, FROM_WEIGHTS, false);
    if (m->problem->omit) {
        return p.is_float32 ? add_weighted_moments(m, s, &p, state, UNLESS_NAN, true)
                            : add_weighted_moments(m, s, &p, state, UNLESS_NAN, false);
    }
    return p.is_float32 ? add_weighted_moments(m, s, &p, state, BY_MODEL, true)
                        : add_weighted_moments(m, s, &p, state, BY_MODEL, false);
}
