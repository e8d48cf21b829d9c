/* The door to every loss: checks that a problem is well formed. */
#include "run.h"
#include "wide.h"

static bool is_score(const bvd_source *source) {
    return source->form == BVD_PROBABILITIES || source->form == BVD_LOGITS;
}

static bool fits_classes(const bvd_source *source, const bvd_problem *p) {
    if (source->form == BVD_LABELS) return source->width == 0;
    return is_score(source) && p->n_classes == (source->width ? source->width : 2);
}

static bool is_tally(const bvd_problem *p) {
    const bvd_source *votes = &p->predictions;
    return votes->form == BVD_VOTES && votes->n_models == 1 && votes->width &&
           votes->width == p->n_classes && p->omit && !p->model_weight;
}

static bool is_valid(const bvd_problem *p) {
    const bvd_source *truth = &p->truth, *predictions = &p->predictions;
    if (!has_valid_types(truth) || !has_valid_types(predictions)) return false;
    if ((unsigned)p->ties > BVD_TIES_LOWEST || p->positive > 1) return false;
    if (p->loss == BVD_SQUARED || p->loss == BVD_ABSOLUTE) {
        return truth->form == BVD_VALUES && predictions->form == BVD_VALUES &&
               truth->width == predictions->width;
    }
    if (!fits_classes(truth, p)) return false;
    if (!is_tally(p) && (predictions->width == 1 || !fits_classes(predictions, p))) return false;
    if (is_score(truth) && (truth->form == BVD_LOGITS || !truth->width || truth->n_models > 1)) {
        return false;
    }
    switch (p->loss) {
    case BVD_ZERO_ONE:
    case BVD_KOHAVI_WOLPERT: return true;
    case BVD_COSTS: return p->costs && p->n_classes;
    case BVD_LOG:
    case BVD_BRIER: return is_score(predictions);
    default: return false;
    }
}

bvd_status bvd_measure(const bvd_problem *problem, bvd_isa isa, size_t start, size_t stop,
                       bvd_sums *sums, const bvd_examples *examples) {
    const kernel_table *kernels = bvd_kernels(isa);
    if (!kernels || !is_valid(problem) || start > stop || stop > problem->n_examples) {
        return BVD_INVALID_ARGUMENT;
    }
    /* Counting single cells gains nothing by wider vectors, whose longer panels let memory idle. */
    const bool only_counts =
        (problem->loss == BVD_ZERO_ONE || problem->loss == BVD_KOHAVI_WOLPERT) &&
        !problem->predictions.width;
    if (only_counts && isa == BVD_ISA_AVX512) kernels = bvd_kernels(BVD_ISA_AVX2);
    if (bvd_is_wide(problem))
        return bvd_measure_wide(problem, kernels, start, stop, sums, examples);
    return kernels->measure(problem, start, stop, sums, examples);
}
