/* The door to the bootstrap, and the way that serves every loss: a measurement per resample. */
#include "run.h"

/* The kernels hold some examples' every cell, and index up to four slots per model in 16 bits. */
enum { MAX_KERNEL_CELLS = UINT16_MAX / 4 };

static bool has_room(bvd_times times, size_t n_resamples) {
    return n_resamples <= min_size(times.pitch, BVD_MAX_RESAMPLES) &&
           times.pitch % BVD_TIMES_MULTIPLE == 0 && times.pitch <= BVD_MAX_TIMES_PITCH;
}

bvd_status bvd_draw(const uint64_t *seeds, const int64_t *n_draws, size_t n_resamples, bvd_isa isa,
                    bvd_times times) {
    const kernel_table *kernels = bvd_kernels(isa);
    if (!kernels || !has_room(times, n_resamples) || times.n_units - 1 >= BVD_DRAW_BLOCK) {
        return BVD_INVALID_ARGUMENT;
    }
    return kernels->draw(seeds, n_draws, n_resamples, times);
}

static bool is_valid(const bvd_problem *p, size_t count, const bvd_resamples *resamples) {
    const size_t n_units = resamples->examples.n_units;
    bool valid = resamples->units || count <= n_units;
    for (size_t i = 0; resamples->units && i < count; i++) {
        valid &= (size_t)resamples->units[i] < n_units;
    }
    return valid && resamples->models.n_units == p->predictions.n_models &&
           has_room(resamples->models, resamples->n_resamples) &&
           has_room(resamples->examples, resamples->n_resamples);
}

static bool has_kernel(const bvd_problem *p, size_t start, size_t stop) {
    const bvd_source *truth = &p->truth, *predictions = &p->predictions;
    const size_t n_cells = predictions->n_models * max_size(predictions->width, 1);
    if (p->model_weight || truth->n_models > 1 || n_cells > MAX_KERNEL_CELLS) return false;
    if (p->loss == BVD_SQUARED) {
        return truth->form == BVD_VALUES && predictions->form == BVD_VALUES &&
               truth->width == predictions->width && !(p->omit && truth->width);
    }
    if (truth->form != BVD_LABELS || truth->width) return false;
    if (p->loss == BVD_BRIER) return predictions->form == BVD_PROBABILITIES && !p->omit;
    if (p->loss != BVD_ZERO_ONE || predictions->form != BVD_LABELS || predictions->width)
        return false;

    bool fit_floats = true;
    for (size_t i = start; p->sample_weight && i < stop; i++) {
        fit_floats &= p->sample_weight[i] == 0 || p->sample_weight[i] > 0x1p-80;
    }
    return fit_floats;
}

static void weigh_models(const double *given, bvd_times times, size_t resample, double *weights) {
    double most = 0;
    for (size_t j = 0; j < times.n_units; j++) {
        weights[j] = times.counts[j * times.pitch + resample] * (given ? given[j] : 1);
        most = weights[j] > most ? weights[j] : most;
    }
    for (size_t j = 0; j < times.n_units; j++) weights[j] /= most;
}

static bvd_status measure_each(const bvd_problem *problem, bvd_isa isa, size_t start, size_t stop,
                               const bvd_resamples *resamples, bvd_sums *sums) {
    const size_t count = stop - start;
    double *weights = calloc(count + problem->predictions.n_models, sizeof(double));
    if (!weights) return BVD_OUT_OF_MEMORY;
    bvd_problem resample = *problem;
    resample.model_weight = weights + count;
    /* Only the weights from `start` on are read. */
    resample.sample_weight = (const double *)((uintptr_t)weights - start * sizeof(double));

    bvd_status status = BVD_OK;
    for (size_t r = 0; status == BVD_OK && r < resamples->n_resamples; r++) {
        for (size_t i = 0; i < count; i++) {
            weights[i] = times_of_example(resamples, i)[r] *
                         (problem->sample_weight ? problem->sample_weight[start + i] : 1);
        }
        weigh_models(problem->model_weight, resamples->models, r, weights + count);
        status = bvd_measure(&resample, isa, start, stop, &sums[r], NULL);
    }
    free(weights);
    return status;
}

bvd_status bvd_resample(const bvd_problem *problem, bvd_isa isa, size_t start, size_t stop,
                        const bvd_resamples *resamples, bvd_sums *sums) {
    const kernel_table *kernels = bvd_kernels(isa);
    if (!kernels || start > stop || stop > problem->n_examples ||
        !has_valid_types(&problem->truth) || !has_valid_types(&problem->predictions) ||
        !is_valid(problem, stop - start, resamples)) {
        return BVD_INVALID_ARGUMENT;
    }
    memset(sums, 0, resamples->n_resamples * sizeof *sums);
    return has_kernel(problem, start, stop)
               ? kernels->resample(problem, start, stop, resamples, sums)
               : measure_each(problem, isa, start, stop, resamples, sums);
}
