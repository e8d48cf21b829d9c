/* Squared and Brier loss, an output at a time, with an example in each vector lane. A resample
 * leaves out over a third of the models, and visits only the rest.
 *
 * Its sums over the models are in floats, of each cell's distance from its example's mean, scaled
 * to at most 1. They are thus precise relative to the models' spread, at any offset and scale. */

enum {
    BAND_VECTORS = 4, /* of floats, side by side to hide the latency of their sums */
    BAND = BAND_VECTORS * VECTOR_BYTES / sizeof(float),
    /* A band of so many models stays in the first-level cache while all the resamples read it. */
    MAX_SHELF = 104,
};
_Static_assert(BATCH % BAND == 0, "a batch is read in whole bands");

typedef struct {
    uint8_t model; /* within its shelf */
    uint8_t times;
} visit;

typedef struct {
    floats sum[BAND_VECTORS], squares[BAND_VECTORS], count[BAND_VECTORS];
} band_moments;

typedef struct {
    real weight, bias, variance;
} squared_sums;

typedef struct {
    size_t n_models, n_resamples, shelf;
    visit *visits;      /* for each shelf and resample in turn, ending in one of 0 times */
    floats *distances;  /* [model][BAND_VECTORS] */
    band_moments *open; /* for each resample, between shelves */
    squared_sums *sums;
    float as_float[UINT8_MAX + 1];
    real miss[2 * BAND_VECTORS], scale[2 * BAND_VECTORS]; /* of the band's examples */
    double weights[BAND];
} remeasure;

INLINE void plan_visits(remeasure *q, bvd_times models) {
    visit *next = q->visits;
    for (size_t first = 0; first < q->n_models; first += q->shelf) {
        const size_t count = min_size(q->shelf, q->n_models - first);
        for (size_t r = 0; r < q->n_resamples; r++) {
            for (size_t j = 0; j < count; j++) {
                const uint8_t times = models.counts[(first + j) * models.pitch + r];
                *next = (visit){(uint8_t)j, times};
                next += times != 0;
            }
            *next++ = (visit){0, 0};
        }
    }
}

/* For the examples from `first` on. A true label stands for 1 in its class and 0 in the others. */
INLINE real true_values(const batch *b, size_t output, size_t first) {
    const bvd_problem *p = b->problem;
    if (p->loss == BVD_SQUARED)
        return (real)load((const double *)b->truth.data + output * BATCH + first);
    const int32_t *labels = b->truth.data,
                  label = (int32_t)(p->predictions.width ? output : p->positive);
    real values = {0};
    UNROLL for (size_t i = 0; i < REAL_LANES; i++)
        values[i] = labels[first + i] == label;
    return values;
}

/* For the band that starts with the batch's example `first`. A gap stays NaN. */
INLINE void find_distances(remeasure *q, const batch *b, size_t output, size_t first) {
    typedef float narrow __attribute__((vector_size(VECTOR_BYTES / 2), may_alias));
    const size_t pitch = n_outputs(&b->problem->predictions) * BATCH / REAL_LANES;
    for (size_t v = 0; v < 2 * BAND_VECTORS; v++) {
        const real truth = true_values(b, output, first + v * REAL_LANES);
        const real *cells = (const real *)b->cells.data + (output * BATCH + first) / REAL_LANES + v;
        real sum = {0}, count = {0}, low = all((double)INFINITY), high = -low;
        for (size_t j = 0; j < q->n_models; j++) {
            const real cell = cells[j * pitch];
            const flags is_there = IS(cell == cell);
            /* In units of 2^16, so that the sum cannot overflow. */
            sum += only(is_there, cell * 0x1p-16), count += only(is_there, all(0x1p-16));
            low = least(low, pick(is_there, cell, low));
            high = greatest(high, pick(is_there, cell, high));
        }
        const flags kept = IS(count > 0) & IS(truth == truth);
        const real mean = least(greatest(sum / count, low), high);
        q->miss[v] = only(kept, mean - truth), q->scale[v] = only(kept, high - low);
        const real weights = only(kept, (real)load(b->weights + first + v * REAL_LANES));
        memcpy(q->weights + v * REAL_LANES, &weights, sizeof weights);

        const real shrink = only(IS(q->scale[v] >= DBL_MIN), 1 / q->scale[v]);
        for (size_t j = 0; j < q->n_models; j++) {
            ((narrow *)q->distances)[j * 2 * BAND_VECTORS + v] =
                __builtin_convertvector((cells[j * pitch] - mean) * shrink, narrow);
        }
    }
}

INLINE const visit *add_visits(const remeasure *q, const visit *next, const floats *shelf,
                               band_moments *to, bool has_gaps) {
    for (; next->times; next++) {
        const floats drawn = q->as_float[next->times] - (floats){0};
        const floats *cells = shelf + (size_t)next->model * BAND_VECTORS;
        UNROLL for (size_t v = 0; v < BAND_VECTORS; v++) {
            floats cell = cells[v];
            if (has_gaps) {
                const vec_i32 is_there = cell == cell;
                cell = (floats)(is_there & (vec_i32)cell);
                to->count[v] += (floats)(is_there & (vec_i32)drawn);
            }
            const floats weighted = drawn * cell;
            to->sum[v] += weighted, to->squares[v] += weighted * cell;
        }
    }
    return next + 1;
}

INLINE void close_band(const remeasure *q, const band_moments *moments, const uint8_t *times,
                       squared_sums *to, bool has_gaps) {
    double weights[BAND];
    for (size_t i = 0; i < BAND; i++) weights[i] = times[i] * q->weights[i];
    squared_sums sums = *to;
    UNROLL for (size_t v = 0; v < BAND_VECTORS; v++) {
        floats per_model = 1 / (float)q->n_models - (floats){0};
        if (has_gaps) {
            per_model = (floats)((moments->count[v] > 0) & (vec_i32)(1 / moments->count[v]));
        }
        const floats shift = moments->sum[v] * per_model;
        const floats variance = moments->squares[v] * per_model - shift * shift;
        UNROLL for (size_t half = 0; half < 2; half++) {
            const size_t k = 2 * v + half;
            real weight = (real)load(weights + k * REAL_LANES);
            if (has_gaps) weight = only(IS(widen((vec)per_model, half, sizeof(float)) > 0), weight);
            const real scale = q->scale[k];
            const real miss = q->miss[k] + scale * widen((vec)shift, half, sizeof(float));
            sums.weight += weight;
            sums.bias += weight * miss * miss;
            sums.variance += weight * scale * (scale * widen((vec)variance, half, sizeof(float)));
        }
    }
    *to = sums;
}

/* `times` has a row of BATCH for each resample. */
INLINE void resample_band(remeasure *q, const uint8_t *times, bool has_gaps) {
    const visit *next = q->visits;
    for (size_t first = 0; first < q->n_models; first += q->shelf) {
        for (size_t r = 0; r < q->n_resamples; r++) {
            band_moments moments, *open = &q->open[r];
            UNROLL for (size_t v = 0; v < BAND_VECTORS; v++) {
                moments.sum[v] = first ? open->sum[v] : (floats){0};
                moments.squares[v] = first ? open->squares[v] : (floats){0};
                moments.count[v] = first && has_gaps ? open->count[v] : (floats){0};
            }
            next = add_visits(q, next, q->distances + first * BAND_VECTORS, &moments, has_gaps);
            if (first + q->shelf >= q->n_models) {
                close_band(q, &moments, times + r * BATCH, &q->sums[r], has_gaps);
                continue;
            }
            UNROLL for (size_t v = 0; v < BAND_VECTORS; v++) {
                open->sum[v] = moments.sum[v], open->squares[v] = moments.squares[v];
                if (has_gaps) open->count[v] = moments.count[v];
            }
        }
    }
}

OUT_OF_LINE bvd_status resample_squared(batch *b, bvd_sums *sums) {
    const size_t m = b->problem->predictions.n_models, n_resamples = b->resamples->n_resamples;
    const size_t width = n_outputs(&b->problem->predictions);
    const size_t n_shelves = (m + MAX_SHELF - 1) / MAX_SHELF;
    buffer visits = {0}, distances = {0}, open = {0}, totals_by_lane = {0};
    remeasure q = {
        .n_models = m,
        .n_resamples = n_resamples,
        .shelf = (m + n_shelves - 1) / n_shelves,
        .visits = reserve(&visits, (m + n_shelves) * n_resamples, sizeof(visit)),
        .distances = reserve(&distances, m * BAND_VECTORS, sizeof(floats)),
        .open = reserve(&open, n_shelves > 1 ? n_resamples : 1, sizeof(band_moments)),
        .sums = reserve(&totals_by_lane, n_resamples, sizeof(squared_sums)),
    };
    bvd_status status = q.visits && q.distances && q.open && q.sums ? BVD_OK : BVD_OUT_OF_MEMORY;
    for (int times = 0; times <= UINT8_MAX; times++) q.as_float[times] = (float)times;
    if (status == BVD_OK) plan_visits(&q, b->resamples->models);
    for (size_t first = b->start; status == BVD_OK && first < b->stop; first += BATCH) {
        if ((status = read_batch(b, first)) != BVD_OK) break;
        _Alignas(CACHE_LINE) uint8_t times[BVD_MAX_RESAMPLES * BATCH];
        transpose((const char *)b->times, sizeof b->times[0], BATCH, n_resamples, 0, (char *)times,
                  1);
        for (size_t output = 0; output < width; output++) {
            for (size_t i = 0; i < b->count; i += BAND) {
                find_distances(&q, b, output, i);
                if (b->problem->omit) {
                    resample_band(&q, times + i, true);
                } else {
                    resample_band(&q, times + i, false);
                }
            }
        }
    }
    /* Brier loss sums over the classes, unless there are only two. */
    const double per_output = 1 / (double)width;
    const double scale = b->problem->loss == BVD_BRIER && width > 2 ? 1 : per_output;
    for (size_t r = 0; status == BVD_OK && r < n_resamples; r++) {
        sums[r].total_weight = per_output * total(q.sums[r].weight);
        sums[r].bias = scale * total(q.sums[r].bias);
        sums[r].net_variance = sums[r].variance = scale * total(q.sums[r].variance);
    }
    free(visits.data), free(distances.data), free(open.data), free(totals_by_lane.data);
    return status;
}
