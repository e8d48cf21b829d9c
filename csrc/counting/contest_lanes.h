/* The contest with an example in each lane. The first few models elect one rival for each
 * example, and one pass counts it beside the true class. An example that those two counts
 * leave open is gathered into a row. */

enum {
    MODEL_GROUP = 8, /* models read side by side, between loads and stores of the state */
    MAX_ELECTORS = BYTE_COUNTER_MAX / 2, /* a rival's lead is a byte, and grows by two */
    BATCH_MODELS = BYTE_COUNTER_MAX / MODEL_GROUP * MODEL_GROUP,
    ELECTIONS = 2, /* at once, as each step waits for the last */
    ELECTION_PREFETCH_BYTES = 512,
    GROUP_PREFETCH_BYTES = 1024, /* at least, of each stream */
};

typedef struct {
    vec truth;
    vec rival;
    vec true_votes;
    vec rival_votes;
} contest;

/* An example's counts from the batches so far, when they can outgrow a byte. */
typedef struct {
    size_t true_votes;
    size_t rival_votes;
} long_counts;

/* In bytes. The last vector overlaps the one before it, rather than read past the tile. */
INLINE size_t vector_start(size_t vector, size_t run_bytes) {
    return min_size(vector * VECTOR_BYTES, run_bytes - VECTOR_BYTES);
}

/* A wrong rival costs a gather, which is dearer the more models there are. The models that
 * remain make whole groups. */
INLINE size_t count_electors(const tile *t) {
    const size_t most = min_size(t->n_models, min_size(24 + t->n_models / 16, MAX_ELECTORS));
    return t->n_models - round_up(t->n_models - most, MODEL_GROUP);
}

/* Boyer and Moore's majority vote among the wrong answers, except that a vote for the
 * rival counts twice, which halves the failures. */
INLINE void elect(contest *c, vec *lead, vec label, size_t width) {
    const vec wrong = ~equal(label, c->truth, width);
    c->rival = choose(wrong & equal(*lead, (vec){0}, 1), label, c->rival);
    *lead += wrong + (equal(label, c->rival, width) & 3);
}

INLINE void count_vote(contest *c, vec label, size_t width) {
    c->true_votes = count_equal(c->true_votes, label, c->truth, width);
    c->rival_votes = count_equal(c->rival_votes, label, c->rival, width);
}

/* Elects the rivals, and counts the electors' votes while they are still in the cache. */
INLINE void open_contests(const tile *t, contest *contests, size_t n_vectors, size_t width) {
    const size_t n_electors = count_electors(t), run_bytes = t->n_examples * width;
    const char *runs[MAX_ELECTORS], *const truths = t->truth;
    for (size_t j = 0; j < n_electors; j++) runs[j] = tile_run(t, j);

    for (size_t v = 0; v < n_vectors; v += ELECTIONS) {
        contest c[ELECTIONS];
        vec leads[ELECTIONS] = {0};
        size_t at[ELECTIONS];
        UNROLL for (size_t k = 0; k < ELECTIONS; k++) {
            at[k] = vector_start(v + k, run_bytes);
            const vec truth = load(truths + at[k]);
            c[k] = (contest){.truth = truth, .rival = ~truth};
        }
        prefetch(truths, at[0] + ELECTION_PREFETCH_BYTES);
        for (size_t j = 0; j < n_electors; j++) {
            UNROLL for (size_t k = 0; k < ELECTIONS; k++) {
                if (starts_line(k)) prefetch(runs[j], at[k] + ELECTION_PREFETCH_BYTES);
                elect(&c[k], &leads[k], load(runs[j] + at[k]), width);
            }
        }
        for (size_t j = 0; j < n_electors; j++) {
            UNROLL for (size_t k = 0; k < ELECTIONS; k++) {
                count_vote(&c[k], load(runs[j] + at[k]), width);
            }
        }
        UNROLL for (size_t k = 0; k < ELECTIONS; k++)
            contests[min_size(v + k, n_vectors - 1)] = c[k];
    }
}

/* Streams a group of models past the contests. The processor is slow to notice new streams,
 * so this fetches the next models meanwhile: after the last, the next tile's first. */
INLINE void count_group(const tile *t, contest *contests, size_t n_vectors, size_t first,
                        size_t n_ahead, size_t width) {
    const size_t run_bytes = t->n_examples * width;
    const char *runs[MODEL_GROUP], *next[MODEL_GROUP];
    UNROLL for (size_t k = 0; k < MODEL_GROUP; k++) {
        const size_t j = first + k + n_ahead;
        runs[k] = tile_run(t, first + k);
        next[k] = j < t->n_models ? tile_run(t, j) : tile_run(t, j - t->n_models) + run_bytes;
    }
    for (size_t v = 0; v < n_vectors; v++) {
        if (starts_line(v)) {
            UNROLL for (size_t k = 0; k < MODEL_GROUP; k++)
                prefetch(next[k], v * VECTOR_BYTES);
        }
        contest c = contests[v];
        UNROLL for (size_t k = 0; k < MODEL_GROUP; k++) {
            count_vote(&c, load(runs[k] + vector_start(v, run_bytes)), width);
        }
        contests[v].true_votes = c.true_votes;
        contests[v].rival_votes = c.rival_votes;
    }
}

INLINE void count_batch(const tile *t, contest *contests, size_t n_vectors, size_t start,
                        size_t stop, size_t width) {
    const size_t n_groups = (GROUP_PREFETCH_BYTES - 1) / (t->n_examples * width) + 1;
    const size_t n_ahead = min_size(n_groups * MODEL_GROUP, t->n_models);
    const tile source = *t; /* a copy that the stores cannot alias */
    for (size_t j = start; j < stop; j += MODEL_GROUP) {
        count_group(&source, contests, n_vectors, j, n_ahead, width);
    }
}

INLINE void contest_gathered_of_width(workspace *work, const tile *t, size_t index, size_t width) {
    char *labels = reserve(&work->rows, t->n_models, width);
    if (!labels) {
        work->out_of_memory = true;
        return;
    }
    gather_example(t, index, labels, width, width);
    const row r = {labels, t->n_models, sign_bit(t->type)};
    contest_row(work, t, index, r, count_key(r, read_true_key(t, index, width), width), width);
}

OUT_OF_LINE void contest_gathered(workspace *work, const tile *t, size_t index) {
    WITH_WIDTH(type_width(t->type), contest_gathered_of_width, work, t, index);
}

/* The lanes of a vector that do not repeat the one before it. */
INLINE vec new_lanes(size_t vector, size_t run_bytes) {
    return ~first_bytes(vector * VECTOR_BYTES - vector_start(vector, run_bytes));
}

INLINE vec settled_lanes(const contest *c, size_t n_models) {
    const vec uncounted = splat(n_models, 1) - c->true_votes - c->rival_votes;
    return (vec)(uncounted < max_bytes(c->true_votes, c->rival_votes));
}

/* The examples that are not settled, when the counters hold the votes of `n_models`. */
INLINE size_t count_open(const tile *t, const contest *contests, size_t n_vectors, size_t n_models,
                         size_t width) {
    vec_u64 n_bytes = {0};
    for (size_t v = 0; v < n_vectors; v++) {
        const vec open = ~settled_lanes(&contests[v], n_models);
        n_bytes += sum_bytes(new_lanes(v, t->n_examples * width) & open & 1);
    }
    return sum_lanes(n_bytes) / width;
}

INLINE lane_polls poll_contest(const contest *c, vec order, size_t width) {
    const vec tied = equal(c->true_votes, c->rival_votes, 1);
    const vec rival_wins = choose(tied, less_signed(c->rival ^ order, c->truth ^ order, width),
                                  (vec)(c->rival_votes > c->true_votes));
    return (lane_polls){
        .true_votes = c->true_votes,
        .top_votes = max_bytes(c->true_votes, c->rival_votes),
        .n_modes = 1 - tied,
        .lowest = choose(rival_wins, c->rival, c->truth),
    };
}

INLINE size_t contest_in_bytes(workspace *work, const tile *t, contest *contests, size_t n_vectors,
                               size_t width) {
    const size_t n_models = t->n_models, run_bytes = t->n_examples * width;
    count_batch(t, contests, n_vectors, count_electors(t), n_models, width);

    const size_t n_open = count_open(t, contests, n_vectors, n_models, width);
    if (too_many_open(t, n_open)) return n_open;

    const vec order = signed_order(t->type, width);
    lane_totals sums = {0};
    for (size_t v = 0; v < n_vectors; v++) {
        const contest *c = &contests[v];
        const vec wanted = new_lanes(v, run_bytes), settled = settled_lanes(c, n_models);
        record_lanes(work, &sums, c->truth, poll_contest(c, order, width), wanted & settled,
                     needs_lowest(work), n_models, width);
        for (uint64_t open = lane_bits(wanted & ~settled, width); open; open &= open - 1) {
            contest_gathered(work, t, (vector_start(v, run_bytes) + lowest_bit(open)) / width);
        }
    }
    fold_lanes(work, &sums, t->n_examples - n_open, n_models, width);
    return n_open;
}

INLINE bool is_settled_by(long_counts counts, size_t n_models) {
    return n_models - counts.true_votes - counts.rival_votes <
           max_size(counts.true_votes, counts.rival_votes);
}

INLINE size_t contest_in_batches(workspace *work, const tile *t, contest *contests,
                                 size_t n_vectors, size_t width) {
    const size_t lanes = VECTOR_BYTES / width, n = t->n_examples;
    /* If the electors leave most examples open, so will the rest. */
    if (count_open(t, contests, n_vectors, count_electors(t), width) > n / 2) return n;

    long_counts *counts = (long_counts *)(contests + n_vectors);
    memset(counts, 0, n_vectors * lanes * sizeof *counts);
    /* The first batch starts with the electors' votes in its counters. */
    size_t start = count_electors(t), length = BATCH_MODELS - round_up(start, MODEL_GROUP);
    for (; start < t->n_models; start += length, length = BATCH_MODELS) {
        count_batch(t, contests, n_vectors, start, min_size(start + length, t->n_models), width);
        for (size_t v = 0; v < n_vectors; v++) {
            for (size_t lane = 0; lane < lanes; lane++) {
                counts[v * lanes + lane].true_votes += contests[v].true_votes[lane * width];
                counts[v * lanes + lane].rival_votes += contests[v].rival_votes[lane * width];
            }
            contests[v].true_votes = contests[v].rival_votes = (vec){0};
        }
    }

    const size_t whole = n / lanes * lanes, overlap = n_vectors * lanes - n;
    size_t n_open = 0;
    for (size_t i = 0; i < n; i++) {
        n_open += !is_settled_by(counts[i < whole ? i : i + overlap], t->n_models);
    }
    if (too_many_open(t, n_open)) return n_open;

    const uint64_t sign = sign_bit(t->type);
    for (size_t i = 0; i < n; i++) {
        const size_t place = i < whole ? i : i + overlap;
        if (!is_settled_by(counts[place], t->n_models)) {
            contest_gathered(work, t, i);
            continue;
        }
        const char *rival = (const char *)&contests[place / lanes].rival + place % lanes * width;
        const uint64_t true_key = read_true_key(t, i, width);
        poll votes = open_poll(true_key, counts[place].true_votes);
        enter_close_rival(&votes, read_code(rival, width) ^ sign, counts[place].rival_votes);
        record(work, true_key, votes);
    }
    return n_open;
}

INLINE size_t contest_lanes(workspace *work, const tile *t, size_t width) {
    const size_t lanes = VECTOR_BYTES / width, n_vectors = round_up(t->n_examples, lanes) / lanes;
    if (t->n_examples < lanes) {
        for (size_t i = 0; i < t->n_examples; i++) contest_gathered(work, t, i);
        return 0;
    }

    const bool in_bytes = t->n_models <= BYTE_COUNTER_MAX;
    const size_t state_bytes = sizeof(contest) + (in_bytes ? 0 : lanes * sizeof(long_counts));
    contest *contests = reserve(&work->lanes, n_vectors, state_bytes);
    if (!contests) {
        work->out_of_memory = true;
        return 0;
    }
    open_contests(t, contests, n_vectors, width);
    return in_bytes ? contest_in_bytes(work, t, contests, n_vectors, width)
                    : contest_in_batches(work, t, contests, n_vectors, width);
}
