#include "wide.h"

#include <math.h>

#include "run.h"

enum {
    WINDOW = 64 << 10,    /* the outputs that are measured at once */
    MAX_SLOTS = 32 << 10, /* for an example; each takes up to 200 bytes */
    FEW_OUTPUTS = 16,     /* would leave vectors part empty */
    /* Under squared loss, so many repay the opening of a problem for each example. */
    MANY_OUTPUTS = 256,
    MANY_CELLS = 4096,
};

enum { LOSS, NOISE, BIAS, VARIANCE, NOISE_EFFECT, NET_VARIANCE, N_TERMS };

typedef struct {
    const bvd_problem *problem;
    const kernel_table *kernels;
    double *window;
    /* Of the current example: the observations and then the models that count. */
    bvd_column *columns;
    double *weights;
    size_t n_truths, n_columns;
} wide_walk;

bool bvd_is_wide(const bvd_problem *p) {
    const size_t width = p->predictions.width;
    if (p->loss == BVD_SQUARED) {
        const bvd_column first = model_column(&p->predictions, 0);
        const bool is_quicker = first.class_stride == (ptrdiff_t)type_width(first.type) &&
                                width >= MANY_OUTPUTS &&
                                p->predictions.n_models >= MANY_CELLS / width;
        return is_quicker || 2 * width > MAX_SLOTS;
    }
    return p->loss == BVD_ABSOLUTE && width >= FEW_OUTPUTS &&
           p->truth.n_models + p->predictions.n_models > MAX_SLOTS / width;
}

typedef enum { FINITE, HAS_INFINITY, HAS_GAP } contents;

static contents look_at(const wide_walk *w, bvd_column outputs) {
    const size_t width = w->problem->predictions.width;
    double *values = w->window;
    contents found = FINITE;
    for (size_t start = 0; start < width; start += WINDOW) {
        const size_t count = min_size(WINDOW, width - start);
        bvd_read_run(w->kernels, outputs, start, count, values, BVD_FLOAT64);
        /* Only the exponent of a value that is not finite carries into the sign. */
        uint64_t carries = 0;
        for (size_t c = 0; c < count; c++) {
            uint64_t bits;
            memcpy(&bits, values + c, sizeof bits);
            carries |= (bits & INT64_MAX) + ((uint64_t)1 << 52);
        }
        for (size_t c = 0; carries > INT64_MAX && c < count; c++) {
            if (isnan(values[c])) return HAS_GAP;
            if (isinf(values[c])) found = HAS_INFINITY;
        }
    }
    return found;
}

/* False if one is bad, which the loss would not show if the example is dropped. */
static bool list_columns(wide_walk *w, const bvd_source *source, const double *weights,
                         size_t example) {
    for (size_t j = 0; j < source->n_models; j++) {
        if (weights && weights[j] == 0) continue;
        bvd_column outputs = model_column(source, j);
        outputs.data = (const char *)outputs.data + (ptrdiff_t)example * outputs.stride;
        outputs.stride = outputs.class_stride;
        const contents found = w->problem->omit ? look_at(w, outputs) : FINITE;
        if (found == HAS_INFINITY) return false;
        if (found == HAS_GAP) continue;
        w->weights[w->n_columns] = weights ? weights[j] : 1;
        w->columns[w->n_columns++] = outputs;
    }
    return true;
}

/* As one matrix if no model is left out, since that can be read in place. */
static bvd_source source_of(const bvd_source *whole, const bvd_column *columns, size_t count) {
    const bool is_matrix = !whole->columns && count == whole->n_models;
    return (bvd_source){
        count, is_matrix ? NULL : columns, *columns, whole->model_stride, BVD_VALUES, 0};
}

static bvd_status add_outputs(const wide_walk *w, size_t example, double *terms,
                              const bvd_examples *examples) {
    const bvd_problem *p = w->problem;
    const size_t width = p->predictions.width;
    double *unused = w->window;
    bvd_examples each = {unused, unused, unused, unused, unused, unused, unused, .c2 = unused};
    for (size_t start = 0; start < width; start += WINDOW) {
        for (size_t j = 0; start && j < w->n_columns; j++) {
            w->columns[j].data = (const char *)w->columns[j].data + WINDOW * w->columns[j].stride;
        }
        const bvd_problem part = {
            .loss = p->loss,
            .n_examples = min_size(WINDOW, width - start),
            .truth = source_of(&p->truth, w->columns, w->n_truths),
            .predictions =
                source_of(&p->predictions, w->columns + w->n_truths, w->n_columns - w->n_truths),
            .model_weight = p->model_weight ? w->weights + w->n_truths : NULL};
        if (examples) {
            each.main_values = examples->main_values + example * width + start;
            each.optimal_values = examples->optimal_values + example * width + start;
        }
        bvd_sums s;
        const bvd_status status =
            w->kernels->measure(&part, 0, part.n_examples, &s, examples ? &each : NULL);
        if (status != BVD_OK) return status;
        const double found[] = {s.loss,     s.noise,        s.bias,
                                s.variance, s.noise_effect, s.net_variance};
        for (size_t t = 0; t < N_TERMS; t++) terms[t] += found[t];
    }
    return BVD_OK;
}

static void write_terms(const bvd_examples *out, size_t i, const double *terms) {
    double *const arrays[] = {out->loss,     out->noise,        out->bias,
                              out->variance, out->noise_effect, out->net_variance};
    for (size_t t = 0; t < N_TERMS; t++) arrays[t][i] = terms[t];
    out->c1[i] = terms[NOISE] ? terms[NOISE_EFFECT] / terms[NOISE] : NAN;
    out->c2[i] = terms[VARIANCE] ? terms[NET_VARIANCE] / terms[VARIANCE] : NAN;
}

static void write_dropped(const bvd_examples *out, size_t i, size_t width) {
    write_terms(out, i, (const double[N_TERMS]){NAN, NAN, NAN, NAN, NAN, NAN});
    for (size_t c = i * width; c < (i + 1) * width; c++)
        out->main_values[c] = out->optimal_values[c] = NAN;
}

static bvd_status measure_example(wide_walk *w, size_t i, bvd_sums *sums,
                                  const bvd_examples *examples) {
    const bvd_problem *p = w->problem;
    w->n_columns = 0;
    if (!list_columns(w, &p->truth, NULL, i)) return BVD_BAD_VALUE;
    w->n_truths = w->n_columns;
    if (!list_columns(w, &p->predictions, p->model_weight, i)) return BVD_BAD_VALUE;
    if (!w->n_truths || w->n_truths == w->n_columns) {
        if (examples) write_dropped(examples, i, p->predictions.width);
        return BVD_OK;
    }

    double terms[N_TERMS] = {0};
    const bvd_status status = add_outputs(w, i, terms, examples);
    if (status != BVD_OK) return status;
    const double weight = p->sample_weight ? p->sample_weight[i] : 1;
    double *const fields[] = {&sums->loss,     &sums->noise,        &sums->bias,
                              &sums->variance, &sums->noise_effect, &sums->net_variance};
    for (size_t t = 0; t < N_TERMS; t++) {
        terms[t] /= (double)p->predictions.width;
        *fields[t] += weight * terms[t];
    }
    sums->total_weight += weight, sums->n_examples++;
    if (examples) write_terms(examples, i, terms);
    return isfinite(terms[LOSS] + terms[VARIANCE]) ? BVD_OK : BVD_BAD_VALUE;
}

bvd_status bvd_measure_wide(const bvd_problem *problem, const kernel_table *kernels, size_t start,
                            size_t stop, bvd_sums *sums, const bvd_examples *examples) {
    const size_t n_columns = problem->truth.n_models + problem->predictions.n_models;
    wide_walk w = {problem, kernels,
                   malloc(min_size(WINDOW, problem->predictions.width) * sizeof(double)),
                   .columns = calloc(n_columns, sizeof(bvd_column)),
                   .weights = calloc(n_columns, sizeof(double))};
    bvd_status status = w.window && w.columns && w.weights ? BVD_OK : BVD_OUT_OF_MEMORY;
    *sums = (bvd_sums){0};
    for (size_t i = start; i < stop && status == BVD_OK; i++) {
        status = measure_example(&w, i, sums, examples);
        if (status != BVD_OK) sums->bad_start = i, sums->bad_stop = i + 1;
    }
    free(w.window), free(w.columns), free(w.weights);
    return status;
}
