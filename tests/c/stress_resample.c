/* The bootstrap's kernels against a measurement per resample, in buffers of the exact size. */
#include "harness.h"
#include "resample.h"

static bvd_times draw_times(size_t n_units, size_t n_resamples) {
    const size_t pitch = (n_resamples + BVD_TIMES_MULTIPLE - 1) & -(size_t)BVD_TIMES_MULTIPLE;
    const bvd_times times = {malloc(n_units * pitch), n_units, pitch};
    uint64_t seeds[BVD_MAX_RESAMPLES];
    int64_t n_draws[BVD_MAX_RESAMPLES];
    for (size_t r = 0; r < n_resamples; r++)
        seeds[r] = below(1u << 30), n_draws[r] = (int64_t)n_units;
    CHECK(bvd_draw(seeds, n_draws, n_resamples, (bvd_isa)below(bvd_isa_best() + 1), times) ==
          BVD_OK);
    for (size_t r = 0; r < n_resamples; r++) {
        size_t total = 0;
        for (size_t unit = 0; unit < n_units; unit++) total += times.counts[unit * pitch + r];
        CHECK(total == n_units);
    }
    return times;
}

/* Of floats: whole numbers below `limit`, or for probabilities tenths. */
static bvd_source make_source(size_t n, size_t m, size_t width, bvd_form form, size_t limit,
                              bool has_gaps) {
    const size_t n_outputs = width ? width : 1, cell = n_outputs * sizeof(float);
    float *cells = malloc(n * m * cell);
    for (size_t i = 0; i < n * m * n_outputs; i++) {
        cells[i] = form == BVD_PROBABILITIES ? (float)below(11) / 10 : (float)below(limit);
        if (has_gaps && !below(3)) cells[i] = NAN;
    }
    const bool by_example = below(2);
    return (bvd_source){.n_models = m,
                        .matrix = {cells, BVD_FLOAT32, (ptrdiff_t)(by_example ? m * cell : cell),
                                   .class_stride = sizeof(float)},
                        .model_stride = (ptrdiff_t)(by_example ? cell : n * cell),
                        .form = form,
                        .width = width};
}

static void check_problem(void) {
    static const size_t models[] = {2, 3, 15, 17, 105, 260},
                        resamples[] = {1, 2, 9, 65, BVD_MAX_RESAMPLES};
    static const size_t classes[] = {2, 3, 1000};
    static const bvd_loss losses[] = {BVD_ZERO_ONE, BVD_ZERO_ONE, BVD_SQUARED, BVD_BRIER};
    const size_t n = 1 + below(140), m = PICK(models), n_resamples = PICK(resamples);
    bvd_problem p = {.loss = PICK(losses),
                     .n_examples = n,
                     .ties = (bvd_ties)below(2),
                     .omit = !below(3),
                     .tolerance = 9};
    const size_t width = p.loss == BVD_ZERO_ONE || below(2) ? 0 : 2 + below(3);
    if (p.loss == BVD_BRIER) {
        p.n_classes = width ? width : 2, p.positive = below(2);
        p.truth = make_source(n, 1, 0, BVD_LABELS, p.n_classes, false);
        p.predictions = make_source(n, m, width, BVD_PROBABILITIES, 0, false);
    } else {
        const bvd_form form = p.loss == BVD_SQUARED ? BVD_VALUES : BVD_LABELS;
        const size_t limit = PICK(classes);
        p.truth = make_source(n, 1, width, form, limit, p.omit);
        p.predictions = make_source(n, m, width, form, limit, p.omit);
    }

    const size_t start = below(n), n_groups = below(2) * (1 + below(n));
    ptrdiff_t *units = n_groups ? malloc((n - start) * sizeof *units) : NULL;
    for (size_t i = 0; units && i < n - start; i++) units[i] = (ptrdiff_t)below(n_groups);
    const bvd_resamples drawn = {n_resamples, draw_times(m, n_resamples),
                                 draw_times(units ? n_groups : n - start, n_resamples), units};

    /* No kernel takes model weights. */
    double *ones = malloc(m * sizeof *ones);
    for (size_t j = 0; j < m; j++) ones[j] = 1;
    bvd_problem weighted = p;
    weighted.model_weight = ones;
    const size_t r = below(n_resamples);
    bvd_sums expected, sums[BVD_MAX_RESAMPLES];
    bvd_resamples only_r = drawn;
    only_r.n_resamples = 1, only_r.models.counts += r, only_r.examples.counts += r;
    CHECK(bvd_resample(&weighted, bvd_isa_best(), start, n, &only_r, &expected) == BVD_OK);
    for (bvd_isa isa = BVD_ISA_BASELINE; isa <= bvd_isa_best(); isa++) {
        CHECK(bvd_resample(&p, isa, start, n, &drawn, sums) == BVD_OK);
#define AGREES(sum) (fabs(sums[r].sum - expected.sum) <= 1e-5 * (1 + expected.loss))
        CHECK(AGREES(loss) && AGREES(bias) && AGREES(variance) && AGREES(total_weight));
        CHECK(AGREES(variance_on_unbiased) && AGREES(variance_on_biased));
    }
    free((void *)p.truth.matrix.data), free((void *)p.predictions.matrix.data);
    free(units), free(ones), free(drawn.models.counts), free(drawn.examples.counts);
}
