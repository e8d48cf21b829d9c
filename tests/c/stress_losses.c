/* Runs every loss on seeded random problems in every layout. Each example's loss must equal a
 * direct sum over the models and the sum of its terms, and be the same for every
 * instruction set, mostly to the bit. One bad cell must be refused. Arrays are allocated to the
 * byte, for AddressSanitizer's sake. */
#include "harness.h"

/* cells[(example * n_models + model) * width + c] */
typedef struct {
    double *cells;
    size_t n_models, width;
} block;

enum { MANY_OUTPUTS = 8200 };

static double fraction(void) { return (double)(1 + below(1000)) / 1024; }

static block make_block(bvd_source *source, const bvd_problem *p, bool has_gaps) {
    const size_t width = source->width ? source->width : 1, n = p->n_examples * source->n_models;
    double *cells = malloc(n * width * sizeof *cells);
    for (double *row = cells; row < cells + n * width; row += width) {
        double left = 1;
        for (size_t c = 0; c < width; c++) {
            if (source->form == BVD_LABELS) {
                /* Half the votes go to one class, so that some examples have a clear winner. */
                row[c] =
                    (double)(below(2) ? below(p->n_classes)
                                      : (size_t)(row - cells) / source->n_models % p->n_classes);
            } else if (source->form == BVD_PROBABILITIES && source->width) {
                left -= row[c] = c + 1 < width ? fraction() / 64 : left;
            } else {
                row[c] = source->form == BVD_PROBABILITIES ? fraction() : 8 * fraction() - 4;
            }
        }
        if (has_gaps && below(3) == 0) row[below(width)] = NAN;
    }
    return (block){cells, source->n_models, width};
}

static void write_cell(char *to, bvd_type type, double value) {
    if (type == BVD_INT32) {
        *(int32_t *)to = (int32_t)value;
    } else if (type == BVD_INT64) {
        *(int64_t *)to = (int64_t)value;
    } else if (type == BVD_FLOAT32) {
        *(float *)to = (float)value;
    } else {
        *(double *)to = value;
    }
}

static char *cell_address(const bvd_source *source, size_t example, size_t model, size_t c) {
    const bvd_column *matrix = &source->matrix;
    return (char *)matrix->data + (ptrdiff_t)example * matrix->stride +
           (ptrdiff_t)model * source->model_stride + (ptrdiff_t)c * matrix->class_stride;
}

/* Copies the block with its three axes in a random order. Sometimes it leaves room along an axis,
 * or lists the models. */
static void lay_out(block b, const bvd_problem *p, bvd_source *source) {
    const size_t n = p->n_examples;
    static const size_t orders[][3] = {{2, 1, 0}, {2, 0, 1}, {2, 1, 0}, {2, 0, 1},
                                       {0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}};
    const size_t *order = PICK(orders), lengths[] = {n, b.n_models, b.width};
    const bool are_whole = source->form == BVD_LABELS && !p->omit;
    static const bvd_type types[] = {BVD_FLOAT32, BVD_FLOAT64, BVD_INT32, BVD_INT64};
    const bvd_type type = types[below(are_whole ? 4 : 2)];
    const size_t size = type == BVD_FLOAT64 || type == BVD_INT64 ? 8 : 4;
    size_t strides[3], bytes = size, step = size;
    for (size_t k = 0; k < 3; k++) {
        const size_t stride = strides[order[k]] = below(8) ? step : 2 * step;
        bytes += stride * (lengths[order[k]] - 1), step = stride * lengths[order[k]];
    }

    source->matrix = (bvd_column){malloc(bytes), type, (ptrdiff_t)strides[0],
                                  .class_stride = (ptrdiff_t)strides[2]};
    source->model_stride = (ptrdiff_t)strides[1];
    for (size_t i = 0; i < n * b.n_models * b.width; i++) {
        const size_t row = i / b.width;
        write_cell(cell_address(source, row / b.n_models, row % b.n_models, i % b.width), type,
                   b.cells[i]);
    }
    bvd_column *columns = below(4) ? NULL : malloc(b.n_models * sizeof *columns);
    for (size_t j = 0; columns && j < b.n_models; j++) {
        columns[j] = source->matrix, columns[j].data = cell_address(source, 0, j, 0);
    }
    source->columns = columns;
}

static double probability(const bvd_problem *p, const double *row, size_t c) {
    const bool logits = p->predictions.form == BVD_LOGITS;
    if (!p->predictions.width) {
        const double positive = logits ? 1 / (1 + exp(-*row)) : *row;
        return c == p->positive ? positive : 1 - positive;
    }
    double sum = 0;
    for (size_t k = 0; logits && k < p->n_classes; k++) sum += exp(row[k]);
    return logits ? exp(row[c]) / sum : row[c];
}

static size_t vote(const bvd_problem *p, const double *row) {
    if (p->predictions.form == BVD_LABELS) return (size_t)*row;
    if (!p->predictions.width) return *row >= p->threshold ? p->positive : 1 - p->positive;
    size_t best = 0;
    for (size_t c = 0; c < p->n_classes; c++) best = row[c] > row[best] ? c : best;
    return best;
}

static double one_loss(const bvd_problem *p, const double *truth, const double *row, size_t width) {
    double sum = 0;
    switch (p->loss) {
    case BVD_SQUARED:
    case BVD_ABSOLUTE:
        for (size_t c = 0; c < width; c++)
            sum += pow(fabs(truth[c] - row[c]), p->loss == BVD_SQUARED ? 2 : 1);
        return sum / (double)width;
    case BVD_LOG: return -log(probability(p, row, (size_t)*truth));
    case BVD_BRIER:
        for (size_t c = 0; c < p->n_classes; c++)
            sum += pow(probability(p, row, c) - (c == *truth), 2);
        return p->n_classes == 2 ? sum / 2 : sum;
    case BVD_COSTS: return p->costs[(size_t)*truth * p->n_classes + vote(p, row)];
    default: return vote(p, row) != *truth;
    }
}

static bool has_nan(const double *row, size_t width) {
    bool found = false;
    for (size_t c = 0; c < width; c++) found |= isnan(row[c]);
    return found;
}

static double direct_loss(const bvd_problem *p, block truth, block predictions, size_t i) {
    double sum = 0, weight = 0;
    for (size_t k = 0; k < truth.n_models; k++) {
        for (size_t j = 0; j < predictions.n_models; j++) {
            const double *t = truth.cells + (i * truth.n_models + k) * truth.width;
            const double *y =
                predictions.cells + (i * predictions.n_models + j) * predictions.width;
            if (has_nan(t, truth.width) || has_nan(y, predictions.width)) continue;
            const double w = p->model_weight ? p->model_weight[j] : 1;
            sum += w * one_loss(p, t, y, predictions.width);
            weight += w;
        }
    }
    return weight ? sum / weight : (double)NAN;
}

static double *make_weights(size_t count) {
    double *weights = below(3) ? NULL : malloc(count * sizeof *weights);
    const bool has_zeros = below(2);
    for (size_t i = 0; weights && i < count; i++)
        weights[i] = has_zeros && !below(5) ? 0 : fraction();
    return weights;
}

static bvd_problem make_problem(void) {
    static const size_t examples[] = {1, 3, 16, 17, 64, 130, 700, 5000};
    static const size_t models[] = {1, 2, 3, 8, 9, 17, 30, 100, 129, 300, 600},
                        classes[] = {2, 2, 3, 4, 5, 7, 10, 33, 60};
    bvd_problem p = {.loss = (bvd_loss)below(BVD_BRIER + 1),
                     .ties = (bvd_ties)below(2),
                     .positive = below(2),
                     .threshold = 0.5,
                     .tolerance = 1e-6,
                     .omit = below(3) == 0};
    p.n_classes = PICK(classes);
    p.truth.n_models = below(3) ? 1 : below(4) ? 4 : 20;
    p.predictions.n_models = PICK(models);
    do p.n_examples = PICK(examples);
    while (p.n_examples * p.predictions.n_models * p.n_classes > 200000);

    if (p.loss == BVD_SQUARED || p.loss == BVD_ABSOLUTE) {
        p.truth.form = p.predictions.form = BVD_VALUES;
        p.truth.width = p.predictions.width = below(2) * p.n_classes;
        if (p.predictions.n_models <= 17 && !below(10)) {
            p.truth.width = p.predictions.width = MANY_OUTPUTS, p.n_examples = 1 + below(3);
        }
    } else if (p.loss >= BVD_LOG || below(2)) {
        p.predictions.form = below(2) ? BVD_PROBABILITIES : BVD_LOGITS;
        p.predictions.width = p.n_classes == 2 && below(2) ? 0 : p.n_classes;
    }
    const bool has_round_costs = below(2); /* which tie */
    double *costs = malloc(p.n_classes * p.n_classes * sizeof *costs);
    for (size_t i = 0; i < p.n_classes * p.n_classes; i++)
        costs[i] = (has_round_costs ? 0 : fraction()) + (i % (p.n_classes + 1) > 0);
    p.costs = costs;
    p.sample_weight = make_weights(p.n_examples);
    p.model_weight = make_weights(p.predictions.n_models);
    return p;
}

/* Spoils the predictions for good. */
static void check_bad_cell(const bvd_problem *p) {
    const bvd_source *source = &p->predictions;
    const size_t model = below(source->n_models);
    if (p->omit || (p->model_weight && p->model_weight[model] == 0)) return;
    const double bad[] = {NAN, INFINITY, -INFINITY, -1e-9, 1.5};
    const bool are_whole = source->matrix.type == BVD_INT32 || source->matrix.type == BVD_INT64;
    const double value =
        source->form == BVD_LABELS
            ? (below(2) ? -1 : (double)p->n_classes - (are_whole ? 0 : 0.5 * (double)below(2)))
            : bad[below(source->form == BVD_PROBABILITIES ? 5 : 3)];
    write_cell(
        cell_address(source, below(p->n_examples), model, source->width ? below(source->width) : 0),
        source->matrix.type, value);
    for (bvd_isa isa = BVD_ISA_BASELINE; isa <= bvd_isa_best(); isa++) {
        bvd_sums sums;
        CHECK(bvd_measure(p, isa, 0, p->n_examples, &sums, NULL) ==
              (source->form == BVD_LABELS ? BVD_UNREADABLE_LABEL : BVD_BAD_VALUE));
    }
}

static bool agree(const double *a, const double *b, size_t count, bool is_exact) {
    bool all = true;
    for (size_t i = 0; i < count; i++)
        all &= !memcmp(a + i, b + i, sizeof *a) || (!is_exact && near(a[i], b[i]));
    return all;
}

static void check_problem(void) {
    bvd_problem p = make_problem();
    const size_t n = p.n_examples;
    const block truth = make_block(&p.truth, &p, p.omit),
                predictions = make_block(&p.predictions, &p, p.omit);
    lay_out(truth, &p, &p.truth), lay_out(predictions, &p, &p.predictions);
    const bvd_examples first = new_examples(n, predictions.width),
                       out = new_examples(n, predictions.width);

    bvd_sums sums;
    CHECK(bvd_measure(&p, BVD_ISA_BASELINE, 0, n, &sums, &first) == BVD_OK);
    double loss = 0;
    for (size_t i = 0; i < n; i++) {
        const double expected = direct_loss(&p, truth, predictions, i);
        CHECK(isnan(expected) == isnan(first.loss[i]));
        if (isnan(expected)) continue;
        CHECK(near(first.loss[i], expected) && first.bias[i] >= 0 && first.variance[i] >= 0);
        CHECK(near(first.noise_effect[i] + first.bias[i] + first.net_variance[i], expected));
        loss += expected * (p.sample_weight ? p.sample_weight[i] : 1);
    }
    CHECK(near(sums.loss / (double)n, loss / (double)n));

    for (bvd_isa isa = BVD_ISA_BASELINE; isa <= bvd_isa_best(); isa++) {
        const size_t cut = below(n);
        CHECK(bvd_measure(&p, isa, 0, cut, &sums, &out) == BVD_OK);
        CHECK(bvd_measure(&p, isa, cut, n, &sums, &out) == BVD_OK);
        /* Very many outputs are summed across the lanes. */
        const bool is_exact = p.predictions.form != BVD_VALUES || p.predictions.width < 50;
        CHECK(agree(first.bias, out.bias, n, is_exact));
        CHECK(agree(first.variance, out.variance, n, is_exact));

        bvd_sums alone;
        CHECK(bvd_measure(&p, isa, cut, n, &alone, NULL) == BVD_OK);
        CHECK(!memcmp(&sums, &alone, sizeof sums));
    }
    check_bad_cell(&p);

    free_examples(first), free_examples(out);
    const void *arrays[] = {truth.cells,
                            predictions.cells,
                            p.truth.matrix.data,
                            p.predictions.matrix.data,
                            p.truth.columns,
                            p.predictions.columns,
                            p.costs,
                            p.sample_weight,
                            p.model_weight};
    for (size_t a = 0; a < LENGTH(arrays); a++) free((void *)arrays[a]);
}
