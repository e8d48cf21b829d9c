/* The contest with an example in each lane. A sample of the models elects one rival
 * for each example, and one pass over all of them counts it beside the true class. An
 * example that those two counts leave open is gathered into a row. */

enum {
    MODEL_GROUP = 8, /* models read side by side, between loads and stores of the state */
    BATCH_MODELS = BYTE_COUNTER_MAX / MODEL_GROUP * MODEL_GROUP,
};

typedef struct {
    vec truth;
    vec rival;
    vec true_votes;
    vec rival_votes; /* during the election, the rival's lead */
} contest;

/* An example's counts from the batches so far, when they can outgrow a byte. */
typedef struct {
    size_t true_votes;
    size_t rival_votes;
} long_counts;

/* Boyer and Moore's majority vote, among the votes that are not for the true class. */
INLINE void elect(contest *c, vec label, size_t width) {
    const vec wrong = ~equal(label, c->truth, width);
    c->rival = choose(wrong & equal(c->rival_votes, (vec){0}, 1), label, c->rival);
    const vec agrees = equal(label, c->rival, width);
    c->rival_votes += (wrong & ~agrees) - agrees;
}

INLINE void count_vote(contest *c, vec label, size_t width) {
    c->true_votes -= equal(label, c->truth, width);
    c->rival_votes -= equal(label, c->rival, width);
}

/* Streams `group` models, `step` apart, past the contests. */
INLINE void stream_models(const tile *t, contest *contests, size_t n_vectors, size_t first,
                          size_t step, size_t group, bool electing, size_t width) {
    const char *runs[MODEL_GROUP];
    UNROLL for (size_t k = 0; k < group; k++) runs[k] = tile_run(t, first + k * step);
    for (size_t v = 0; v < n_vectors; v++) {
        contest c = contests[v];
        UNROLL for (size_t k = 0; k < group; k++) {
            (electing ? elect : count_vote)(&c, load(runs[k] + v * VECTOR_BYTES), width);
        }
        contests[v].rival_votes = c.rival_votes;
        if (electing) {
            contests[v].rival = c.rival;
        } else {
            contests[v].true_votes = c.true_votes;
        }
    }
}

INLINE void elect_rivals(const tile *t, contest *contests, size_t n_vectors, size_t width) {
    for (size_t v = 0; v < n_vectors; v++) {
        const vec truth = load(t->truth + v * VECTOR_BYTES);
        contests[v] = (contest){.truth = truth, .rival = ~truth};
    }
    /* Evenly spaced, as models often come in order, from weak to strong. */
    const size_t sample = min_size(t->n_models, min_size(48 + t->n_models / 16, 128));
    const size_t step = t->n_models / sample;
    for (size_t j = 0; j + MODEL_GROUP <= sample; j += MODEL_GROUP) {
        stream_models(t, contests, n_vectors, j * step, step, MODEL_GROUP, true, width);
    }
    for (size_t v = 0; v < n_vectors; v++) contests[v].rival_votes = (vec){0};
}

INLINE void count_batch(const tile *t, contest *contests, size_t n_vectors, size_t start,
                        size_t stop, size_t width) {
    size_t j = start;
    for (; j + MODEL_GROUP <= stop; j += MODEL_GROUP) {
        stream_models(t, contests, n_vectors, j, 1, MODEL_GROUP, false, width);
    }
    if (j + MODEL_GROUP / 2 <= stop) {
        stream_models(t, contests, n_vectors, j, 1, MODEL_GROUP / 2, false, width);
        j += MODEL_GROUP / 2;
    }
    for (; j < stop; j++) stream_models(t, contests, n_vectors, j, 1, 1, false, width);
}

INLINE void contest_gathered_of_width(workspace *work, const tile *t, size_t index,
                                      size_t width) {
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

INLINE size_t contest_in_bytes(workspace *work, const tile *t, contest *contests,
                               size_t n_vectors, size_t width) {
    count_batch(t, contests, n_vectors, 0, t->n_models, width);

    const vec n_models = splat(t->n_models, 1), order = signed_order(t->type, width);
    lane_totals sums = {0};
    size_t n_slow = 0;
    for (size_t v = 0; v < n_vectors; v++) {
        const contest c = contests[v];
        const size_t index = v * VECTOR_BYTES / width;
        const vec tied = equal(c.true_votes, c.rival_votes, 1);
        const vec rival_wins =
            choose(tied, less_signed(c.rival ^ order, c.truth ^ order, width),
                   (vec)(c.rival_votes > c.true_votes));
        const lane_polls polls = {
            .true_votes = c.true_votes,
            .top_votes = max_bytes(c.true_votes, c.rival_votes),
            .n_modes = 1 - tied,
            .lowest = choose(rival_wins, c.rival, c.truth),
        };
        const vec settled = (vec)(n_models - c.true_votes - c.rival_votes < polls.top_votes);
        record_lanes(work, &sums, t, index, c.truth, polls, settled, true, t->n_models, width);
        for (uint64_t open = lane_bits(~settled, width); open; open &= open - 1, n_slow++) {
            contest_gathered(work, t, index + lowest_bit(open) / width);
        }
    }
    fold_lanes(work, &sums, n_vectors * VECTOR_BYTES / width - n_slow, t->n_models, width);
    return n_slow;
}

INLINE size_t contest_in_batches(workspace *work, const tile *t, contest *contests,
                                 size_t n_vectors, size_t width) {
    const size_t lanes = VECTOR_BYTES / width;
    long_counts *counts = (long_counts *)(contests + n_vectors);
    memset(counts, 0, n_vectors * lanes * sizeof *counts);
    for (size_t j = 0; j < t->n_models; j += BATCH_MODELS) {
        count_batch(t, contests, n_vectors, j, min_size(j + BATCH_MODELS, t->n_models), width);
        for (size_t v = 0; v < n_vectors; v++) {
            for (size_t lane = 0; lane < lanes; lane++) {
                counts[v * lanes + lane].true_votes += contests[v].true_votes[lane * width];
                counts[v * lanes + lane].rival_votes += contests[v].rival_votes[lane * width];
            }
            contests[v].true_votes = contests[v].rival_votes = (vec){0};
        }
    }

    const uint64_t sign = sign_bit(t->type);
    size_t n_slow = 0;
    for (size_t i = 0; i < n_vectors * lanes; i++) {
        const char *rival = (const char *)&contests[i / lanes].rival + i % lanes * width;
        const uint64_t true_key = read_true_key(t, i, width);
        poll votes = open_poll(true_key, counts[i].true_votes);
        enter_close_rival(&votes, read_code(rival, width) ^ sign, counts[i].rival_votes);
        if (is_settled(&votes, t->n_models - counts[i].true_votes - counts[i].rival_votes)) {
            record(work, t, i, true_key, votes);
        } else {
            contest_gathered(work, t, i);
            n_slow++;
        }
    }
    return n_slow;
}

INLINE size_t contest_lanes(workspace *work, const tile *t, size_t width) {
    const size_t lanes = VECTOR_BYTES / width, n_vectors = t->n_examples / lanes;
    for (size_t i = n_vectors * lanes; i < t->n_examples; i++) contest_gathered(work, t, i);
    if (!n_vectors) return 0;

    const bool in_bytes = t->n_models <= BYTE_COUNTER_MAX;
    const size_t state_bytes = sizeof(contest) + (in_bytes ? 0 : lanes * sizeof(long_counts));
    contest *contests = reserve(&work->lanes, n_vectors, state_bytes);
    if (!contests) {
        work->out_of_memory = true;
        return 0;
    }
    elect_rivals(t, contests, n_vectors, width);
    return in_bytes ? contest_in_bytes(work, t, contests, n_vectors, width)
                    : contest_in_batches(work, t, contests, n_vectors, width);
}
