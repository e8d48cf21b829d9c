/* What the losses share. The examples are taken a tile at a time. Each source is absorbed, panel
 * by panel, into a few "slots" for each example, and the terms then follow from the slots. */

/* Values that differ by less than this share are equal, for ties and for medians. */
#define TIE_TOLERANCE 1e-12

/* Sums that are kept going at once, as each step waits for the last. */
enum { CHAINS = 2 };

/* A source's slots, for a vector of examples. */
typedef struct {
    real *first;
    size_t pitch; /* in vectors, from one slot to the next */
} slots;

INLINE real *slot(slots s, size_t index) { return s.first + index * s.pitch; }
INLINE slots advance(slots s, size_t n_vectors) { return (slots){s.first + n_vectors, s.pitch}; }
INLINE slots from_slot(slots s, size_t index) { return (slots){slot(s, index), s.pitch}; }

INLINE real sum_slots(slots s, size_t count) {
    real sum = {0};
    for (size_t c = 0; c < count; c++) sum += *slot(s, c);
    return sum;
}

/* A panel of doubles, for a vector of examples: cell c of model j is slot j * width + c. */
INLINE slots panel_cells(const panel *p, size_t v) {
    return (slots){(real *)p->cells + v, p->length / REAL_LANES};
}

/* `offset` bytes into a column, in a panel of any kind. */
INLINE const char *cell_at(const panel *p, size_t column, size_t offset) {
    return (const char *)p->cells + (ptrdiff_t)column * p->pitch + offset;
}

INLINE vec load_cells(const panel *p, size_t column, size_t offset) {
    const char *from = cell_at(p, column, offset);
    if (p->ahead) prefetch(from, p->ahead);
    return load(from);
}

INLINE real load_reals(const panel *p, size_t column, size_t example, bool is_float32) {
    if (!is_float32) return (real)load_cells(p, column, example * sizeof(double));
    const char *from = cell_at(p, column, example * sizeof(float));
    if (p->ahead && example % (2 * REAL_LANES) == 0) prefetch(from, p->ahead);
    return load_floats(from);
}

/* Like reserve(), but leaves the memory untouched, so that what is never used costs nothing. */
INLINE void *reserve_unset(buffer *memory, size_t count, size_t size) {
    if (count > SIZE_MAX / 4 / size) return NULL;
    if (count * size <= memory->size) return memory->data;
    free(memory->data);
    memory->data = aligned_alloc(CACHE_LINE, round_up(count * size, CACHE_LINE));
    memory->size = memory->data ? count * size : 0;
    return memory->data;
}

/* The truth or the predictions. */
typedef struct {
    const bvd_source *source;
    const double *model_weight;
    double total_weight, per_weight; /* of an example without gaps, and 1 over that */
    panel_reader reader;
    size_t n_slots;
    slots state;
    /* Whether an example's models differ in weight, by model_weight or by gaps. */
    bool weighted, has_gaps;
} side;

typedef struct {
    real loss, noise, bias, variance, noise_effect, net_variance;
    real variance_on_unbiased;
    real c1, c2;
    flags kept, tied;
} terms;

typedef struct {
    real loss, noise, bias, variance, noise_effect, net_variance;
    real variance_on_unbiased, variance_on_biased, weight;
    flags kept, tied; /* counts */
} running_sums;

/* How votes are counted. All but the first keep the labels themselves. */
typedef enum { BY_CLASS, BY_SORTING, BY_PAIRS, BY_HASHING } counting;

typedef struct {
    const bvd_problem *problem;
    const bvd_examples *examples; /* NULL if only the sums are wanted */
    side truth, predictions;
    counting counting;
    size_t n_classes; /* if none are given, as many as have been met */

    /* The examples whose terms are being found: at most a vector of them. */
    size_t index, count;
    running_sums sums;

    buffer memory;  /* the slots */
    buffer weights; /* a panel's, a column per model */
    buffer labels;  /* the votes of a panel of scores */
    buffer spare;   /* the rest, used by one step at a time */
    buffer names;   /* the label of each class that has a slot */
    /* The classes that are listed from kept labels. Most of a large hash table is never touched. */
    void *ballot_memory;
    real *ballots;
    buffer costs;
} measurement;

/* What a loop over examples is compiled for. Each kind rounds as the one before it does. */
typedef enum {
    ANY_TRUTH,
    CERTAIN, /* one true label or value for each example */
    PLAIN,   /* and no gaps, and only the sums are wanted */
} kind;

INLINE bool describes(const measurement *m, kind k) { return k != PLAIN && m->examples; }

INLINE bool is_over_labels(bvd_loss loss) { return loss <= BVD_KOHAVI_WOLPERT; }

/* Whether the loss is the sum of the noise, the bias and the variance. */
INLINE bool is_additive(bvd_loss loss) { return loss > BVD_COSTS && loss != BVD_ABSOLUTE; }

/* Up to so many classes, a product with the whole cost matrix is quickest. */
enum { FEW_COSTS = 32 };

INLINE bool has_many_costs(const bvd_problem *p) {
    return p->loss == BVD_COSTS && p->n_classes > FEW_COSTS;
}

/* Whether the truth has a single slot, with each example's one label in it. */
INLINE bool is_certain(const bvd_problem *p) {
    return p->truth.form == BVD_LABELS && p->truth.n_models == 1;
}

/* A side that keeps its labels has a slot for each model, and fills the first half with int32. */
INLINE size_t kept_pitch(const side *s) { return s->state.pitch * LABEL_LANES; }
INLINE int32_t *kept_labels(const side *s, size_t model) {
    return (int32_t *)slot(s->state, model);
}

INLINE real load_kept(const side *s, size_t model, size_t v) {
    return from_integers(load(kept_labels(s, model) + v * REAL_LANES), 0);
}

/* The truth of a loss on probabilities, for a vector of examples. */
typedef struct {
    slots votes;
    real label, total;
    bool certain;
} true_classes;

INLINE true_classes read_truth(const measurement *m, size_t v, kind k) {
    const bool certain = k != ANY_TRUTH;
    true_classes t = {advance(m->truth.state, v), .certain = certain};
    if (certain) t.label = load_kept(&m->truth, 0, v);
    t.total = certain ? only(IS(t.label != GAP), all(1)) : sum_slots(t.votes, m->n_classes);
    return t;
}

INLINE real true_share(const true_classes *t, size_t c) {
    return t->certain ? only(IS(t->label == (double)(int64_t)c), all(1))
                      : *slot(t->votes, c) / t->total;
}

INLINE bool has_single_scores(const bvd_problem *p) {
    return p->predictions.form != BVD_LABELS && !p->predictions.width;
}

/* For the losses whose terms simply add up. */
INLINE terms additive_terms(real noise, real bias, real variance, flags kept) {
    const real one = all(1), none = all((double)NAN);
    return (terms){.loss = noise + bias + variance,
                   .noise = noise,
                   .bias = bias,
                   .variance = variance,
                   .noise_effect = noise,
                   .net_variance = variance,
                   .c1 = pick(IS(noise == 0), none, one),
                   .c2 = pick(IS(variance == 0), none, one),
                   .kept = kept};
}

/* For the others, from the expected loss of a model against the truth and against the optimal
 * prediction. An effect without a cause is rounding. */
INLINE terms general_terms(real noise, real bias, real variance, real loss, real optimal_loss,
                           flags kept, bool with_factors) {
    terms t = {.loss = loss, .noise = noise, .bias = bias, .variance = variance, .kept = kept};
    t.noise_effect = only(IS(noise != 0), loss - optimal_loss);
    t.net_variance = only(IS(variance != 0), optimal_loss - bias);
    if (with_factors) {
        t.c1 = ratio(t.noise_effect, noise);
        t.c2 = ratio(t.net_variance, variance);
    }
    return t;
}

/* Writes the current examples' values, `step` apart, and NaN for those that are dropped. */
INLINE void write_reals(const measurement *m, double *to, size_t step, real values, flags kept) {
    values = pick(kept, values, all((double)NAN));
    if (step == 1 && m->count == REAL_LANES) {
        memcpy(to + m->index, &values, sizeof values);
    } else {
        for (size_t i = 0; i < m->count; i++) to[(m->index + i) * step] = values[i];
    }
}

INLINE void write_labels(const measurement *m, int32_t *to, real labels) {
    typedef int32_t narrow __attribute__((vector_size(VECTOR_BYTES / 2)));
    const narrow whole = __builtin_convertvector(labels, narrow);
    if (m->count == REAL_LANES) {
        memcpy(to + m->index, &whole, sizeof whole);
    } else {
        for (size_t i = 0; i < m->count; i++) to[m->index + i] = whole[i];
    }
}

INLINE void write_flags(const measurement *m, uint8_t *to, flags set) {
    uint64_t bits = byte_bits((vec)set);
    for (uint8_t *at = to + m->index, *end = at + m->count; at < end; bits >>= 8) *at++ = bits & 1;
}

INLINE void write_predictions(const measurement *m, size_t output, real main, real optimal,
                              flags kept) {
    const size_t step = n_outputs(&m->problem->predictions);
    write_reals(m, m->examples->main_values + output, step, main, kept);
    write_reals(m, m->examples->optimal_values + output, step, optimal, kept);
}
