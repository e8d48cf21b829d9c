/* Checks zero-one loss against a naive count on seeded random problems, for every instruction
 * set that runs here. Each array is allocated to the byte, so that AddressSanitizer sees
 * any read past its end. */
#include "harness.h"

/* ---- Problems ---------------------------------------------------------- */

typedef struct {
    bvd_type type;
    size_t width;
    int64_t low, high;
} type_info;

static const type_info TYPES[] = {
    {BVD_UINT8, 1, 0, UINT8_MAX},          {BVD_INT8, 1, INT8_MIN, INT8_MAX},
    {BVD_UINT16, 2, 0, UINT16_MAX},        {BVD_INT16, 2, INT16_MIN, INT16_MAX},
    {BVD_UINT32, 4, 0, UINT32_MAX},        {BVD_INT32, 4, INT32_MIN, INT32_MAX},
    {BVD_UINT64, 8, 0, INT64_MAX},         {BVD_INT64, 8, INT64_MIN, INT64_MAX},
    {BVD_FLOAT32, 4, -(1 << 24), 1 << 24}, {BVD_FLOAT64, 8, -(1LL << 50), 1LL << 50},
};

typedef struct {
    size_t n, m;
    type_info type;
    int64_t *truth, *votes;
} problem;

static problem make_problem(void) {
    static const size_t examples[] = {1, 2, 7, 16, 31, 33, 64, 65, 130, 700, 4097, 9000};
    static const size_t models[] = {1,  2,  3,  4,  5,  8,  9,   11,  13,  17,  24,  25,
                                    33, 40, 41, 64, 72, 73, 100, 255, 256, 257, 600, 17000};
    static const size_t classes[] = {1, 2, 3, 5, 10, 17, 30, 200, 256, 5000, 40000, 200000};
    problem p = {.m = PICK(models), .type = PICK(TYPES)};
    do p.n = PICK(examples);
    while (p.n * p.m > 600000);

    const uint64_t room = (uint64_t)p.type.high - (uint64_t)p.type.low;
    size_t k = PICK(classes);
    if (k > room) k = (size_t)room;
    const bool spread = below(3) == 0 && p.type.type != BVD_FLOAT32;
    const uint64_t step = spread ? room / k : 1;
    const bool from_low = spread || below(3) == 0 || k > (uint64_t)p.type.high;
    const uint64_t first = from_low                      ? (uint64_t)p.type.low
                           : p.type.low && below(3) == 0 ? -(uint64_t)(k / 2)
                                                         : 0;

    p.truth = malloc(p.n * sizeof *p.truth);
    p.votes = malloc(p.n * p.m * sizeof *p.votes);
    const size_t uniform_from = below(2) ? p.n : below(p.n) * below(2);
    for (size_t i = 0; i < p.n; i++) {
        const size_t truth = below(k), rival = below(k), accuracy = below(120);
        p.truth[i] = (int64_t)(first + truth * step);
        for (size_t j = 0; j < p.m; j++) {
            size_t label = below(100) < accuracy ? truth : below(10) < 7 ? rival : below(k);
            if (i >= uniform_from) label = below(k);
            p.votes[i * p.m + j] = (int64_t)(first + label * step);
        }
    }
    return p;
}

static void store(char *to, int64_t label, type_info type, bool byte_swapped) {
    const union {
        int8_t i8;
        int16_t i16;
        int32_t i32;
        int64_t i64;
        float f32;
        double f64;
        char bytes[8];
    } forms[] = {{.i8 = (int8_t)label}, {.i16 = (int16_t)label}, {.i32 = (int32_t)label},
                 {.i64 = label},        {.f32 = (float)label},   {.f64 = (double)label}};
    const size_t form = type.type == BVD_FLOAT32 ? 4 : type.type == BVD_FLOAT64 ? 5 : type.type / 2;
    for (size_t b = 0; b < type.width; b++) {
        to[b] = forms[form].bytes[byte_swapped ? type.width - 1 - b : b];
    }
}

static bvd_column make_column(const int64_t *labels, size_t step, size_t n, type_info type) {
    char *data = malloc(n * type.width);
    for (size_t i = 0; i < n; i++) store(data + i * type.width, labels[i * step], type, false);
    return (bvd_column){.data = data, .type = type.type, .stride = (ptrdiff_t)type.width};
}

/* Returns the memory to free. */
static char *make_matrix(const problem *p, bvd_input *in) {
    const size_t gap = below(4) ? 0 : below(5), skip = below(6) ? 1 : 2 + below(2),
                 offset = below(2);
    const bool by_rows = below(2), byte_swapped = below(8) == 0, reversed = below(8) == 0;
    const size_t inner = p->type.width * skip, outer = inner * ((by_rows ? p->m : p->n) + gap);
    const size_t example_step = by_rows ? outer : inner, model_step = by_rows ? inner : outer;
    const size_t last_example = (p->n - 1) * example_step;
    const size_t size = offset + last_example + (p->m - 1) * model_step + p->type.width;
    char *memory = memset(malloc(size), below(2) ? 0 : 0x7f, size); /* gaps may hold anything */
    const bool models_reversed = below(8) == 0;
    char *data = memory + offset + (reversed ? last_example : 0) +
                 (models_reversed ? (p->m - 1) * model_step : 0);
    const ptrdiff_t model_stride = models_reversed ? -(ptrdiff_t)model_step : (ptrdiff_t)model_step;
    const ptrdiff_t stride = reversed ? -(ptrdiff_t)example_step : (ptrdiff_t)example_step;
    for (size_t cell = 0; cell < p->n * p->m; cell++) {
        char *to =
            data + (ptrdiff_t)(cell / p->m) * stride + (ptrdiff_t)(cell % p->m) * model_stride;
        store(to, p->votes[cell], p->type, byte_swapped);
    }
    in->predictions.matrix = (bvd_column){data, p->type.type, stride, .byte_swapped = byte_swapped};
    in->predictions.model_stride = model_stride;
    return memory;
}

/* Renames the labels through a table, if they lie close enough together. Its entries that no label
 * uses are unreadable. Returns the memory to free. */
static int32_t *add_lookup(const problem *p, bvd_input *in, bvd_column *columns) {
    const size_t n_cells = p->n * (p->m + 1);
    int64_t low = INT64_MAX, high = INT64_MIN;
    for (size_t cell = 0; cell < n_cells; cell++) {
        const int64_t label = cell < p->n ? p->truth[cell] : p->votes[cell - p->n];
        low = label < low ? label : low, high = label > high ? label : high;
    }
    if (low < -100000 || high > 100000) return NULL;

    low -= (int64_t)below(3);
    const size_t length = (size_t)(high - low) + 1, n_names = 1 + below(2 * length);
    const size_t turn = below(n_names);
    int32_t *table = memset(malloc(length * sizeof *table), -1, length * sizeof *table);
    for (size_t cell = 0; cell < n_cells; cell++) {
        int64_t *label = cell < p->n ? &p->truth[cell] : &p->votes[cell - p->n];
        const size_t index = (size_t)(*label - low);
        *label = table[index] = (int32_t)((7 * index + turn) % n_names);
    }
    const bvd_lookup lookup = {table, (int32_t)low, (uint32_t)length};
    in->truth.lookup = in->predictions.matrix.lookup = lookup;
    for (size_t j = 0; columns && j < p->m; j++) columns[j].lookup = lookup;
    return table;
}

/* ---- The naive count --------------------------------------------------- */

typedef struct {
    double loss, bias, variance;
    int64_t main_prediction;
    bool tied;
} terms;

static int compare_labels(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Sorts the example's votes. */
static terms count_naively(int64_t truth, int64_t *votes, size_t m, bvd_ties ties) {
    qsort(votes, m, sizeof *votes, compare_labels);
    double right = 0, top = 0, run = 0, n_modes = 0;
    int64_t mode = 0;
    for (size_t j = 0; j < m; j++) {
        run = j && votes[j] == votes[j - 1] ? run + 1 : 1;
        right += votes[j] == truth;
        if (run > top) top = run, n_modes = 0, mode = votes[j];
        n_modes += run == top;
    }
    const double bias = ties == BVD_TIES_LOWEST ? mode != truth : 1 - (right == top) / n_modes;
    return (terms){1 - right / (double)m, bias, 1 - top / (double)m, mode, n_modes > 1};
}

/* ---- Checks ------------------------------------------------------------ */

static bvd_summary count_in_two_parts(const bvd_input *in, bvd_ties ties, bvd_isa isa) {
    bvd_tally *first, *second;
    const size_t cut = below(2) ? 0 : below(in->n_examples);
    CHECK(bvd_tally_new(in, ties, isa, &first) == BVD_OK);
    CHECK(bvd_tally_new(in, ties, isa, &second) == BVD_OK);
    CHECK(bvd_tally_add(first, 0, cut) == BVD_OK);
    CHECK(bvd_tally_add(second, cut, in->n_examples) == BVD_OK);
    CHECK(bvd_tally_add(second, 0, in->n_examples + 1) == BVD_INVALID_ARGUMENT);
    CHECK(bvd_tally_merge(first, second) == BVD_OK);
    const bvd_summary summary = bvd_tally_summary(first);
    bvd_tally_free(first);
    bvd_tally_free(second);
    return summary;
}

static void check_examples(const bvd_input *in, bvd_ties ties, bvd_isa isa, const terms *expected,
                           bool fits_int32) {
    const size_t n = in->n_examples;
    const bvd_problem whole = {.n_examples = n,
                               .truth = {.n_models = 1, .matrix = in->truth},
                               .predictions = in->predictions,
                               .ties = ties};
    const bvd_examples out = new_examples(n, 1);
    bvd_sums sums;
    CHECK(bvd_measure(&whole, isa, 0, n, &sums, &out) ==
          (fits_int32 ? BVD_OK : BVD_UNREADABLE_LABEL));
    for (size_t i = 0; fits_int32 && i < n; i++) {
        const terms e = expected[i];
        CHECK(near(out.loss[i], e.loss) && near(out.bias[i], e.bias));
        CHECK(near(out.variance[i], e.variance) && near(out.net_variance[i], e.loss - e.bias));
        CHECK(e.variance ? near(out.c2[i] * e.variance, e.loss - e.bias) : isnan(out.c2[i]));
        CHECK(out.main_label[i] == e.main_prediction && out.tied[i] == e.tied);
    }
    free_examples(out);
}

static void check_summary(const bvd_input *in, bvd_ties ties, bvd_isa isa, const terms *expected) {
    const size_t n = in->n_examples;
    const bvd_summary summary = count_in_two_parts(in, ties, isa);
    double loss = 0, bias = 0, variance = 0, on_unbiased = 0;
    uint64_t n_ties = 0;
    for (size_t i = 0; i < n; i++) {
        const terms e = expected[i];
        loss += e.loss / (double)n;
        bias += e.bias / (double)n;
        variance += e.variance / (double)n;
        on_unbiased += (1 - e.bias) * e.variance / (double)n;
        n_ties += e.tied;
    }
    CHECK(near(summary.loss, loss) && near(summary.bias, bias));
    CHECK(near(summary.variance, variance) && near(summary.variance_on_unbiased, on_unbiased));
    CHECK(summary.n_examples == n && summary.n_ties == n_ties);
}

/* The labels are accepted exactly if they all lie within the classes. */
static void check_classes(const problem *p, bvd_input in, bvd_isa isa) {
    int64_t low = 0, high = 0;
    for (size_t cell = 0; cell < p->n * (p->m + 1); cell++) {
        const int64_t label = cell < p->n ? p->truth[cell] : p->votes[cell - p->n];
        low = label < low ? label : low, high = label > high ? label : high;
    }
    in.n_classes = (uint64_t)high < SIZE_MAX ? (size_t)high + (!high || below(2)) : SIZE_MAX;
    bvd_tally *tally;
    CHECK(bvd_tally_new(&in, BVD_TIES_AVERAGE, isa, &tally) == BVD_OK);
    const bool fits = low >= 0 && (uint64_t)high < in.n_classes;
    CHECK(bvd_tally_add(tally, 0, p->n) == (fits ? BVD_OK : BVD_UNREADABLE_LABEL));
    bvd_tally_free(tally);
}

static void check_problem(void) {
    const problem p = make_problem();
    const type_info int64 = TYPES[BVD_INT64];
    const bvd_ties ties = below(2) ? BVD_TIES_LOWEST : BVD_TIES_AVERAGE;
    bvd_input in = {.n_examples = p.n, .predictions.n_models = p.m};
    in.truth = make_column(p.truth, 1, p.n, below(4) ? p.type : int64);
    char *matrix = below(4) ? make_matrix(&p, &in) : NULL;
    bvd_column *columns = matrix ? NULL : malloc(p.m * sizeof *columns);
    const bool mixed = below(3) == 0;
    for (size_t j = 0; columns && j < p.m; j++) {
        columns[j] = make_column(p.votes + j, p.m, p.n, mixed && j % 2 ? int64 : p.type);
    }
    in.predictions.columns = columns;
    int32_t *table = below(3) ? NULL : add_lookup(&p, &in, columns);

    terms *expected = malloc(p.n * sizeof *expected);
    for (size_t i = 0; i < p.n; i++) {
        expected[i] = count_naively(p.truth[i], p.votes + i * p.m, p.m, ties);
    }
    bool fits_int32 = true;
    for (size_t i = 0; i < p.n; i++) fits_int32 &= p.truth[i] == (int32_t)p.truth[i];
    for (size_t i = 0; i < p.n * p.m; i++) fits_int32 &= p.votes[i] == (int32_t)p.votes[i];
    for (bvd_isa isa = BVD_ISA_BASELINE; isa <= BVD_ISA_AVX512; isa++) {
        if (!bvd_isa_supported(isa)) continue;
        check_summary(&in, ties, isa, expected);
        check_classes(&p, in, isa);
        check_examples(&in, ties, isa, expected, fits_int32);
    }

    for (size_t j = 0; columns && j < p.m; j++) free((void *)columns[j].data);
    void *arrays[] = {columns, matrix, table, (void *)in.truth.data, expected, p.truth, p.votes};
    for (size_t a = 0; a < LENGTH(arrays); a++) free(arrays[a]);
}
