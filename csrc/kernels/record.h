/* Adds counted examples to the totals: one at a time, or a vector of them. */

/* Enters a class into a poll. Each class may be entered once. */
INLINE void enter_class(poll *votes, uint64_t key, size_t count) {
    if (count > votes->top_votes) {
        votes->top_votes = count;
        votes->n_modes = 1;
        votes->lowest = key;
    } else if (count == votes->top_votes) {
        votes->n_modes++;
        votes->lowest = key < votes->lowest ? key : votes->lowest;
    }
}

INLINE poll open_poll(uint64_t true_key, size_t true_votes) {
    return (poll){true_votes, true_votes, 1, true_key};
}

/* True if no class could reach the top with the votes that are not yet counted. */
INLINE bool is_settled(const poll *votes, size_t uncounted) {
    return uncounted < votes->top_votes;
}

INLINE void share_win(workspace *work, size_t n_winners, wins won) {
    work->out_of_memory |= !bvd_totals_share(&work->sums, n_winners, won);
}

INLINE void describe(workspace *work, const tile *t, size_t index, poll votes,
                     size_t n_winners) {
    bvd_describe_example(work->examples, t->first + index, t->n_models, &votes, n_winners,
                         (int64_t)(votes.lowest - sign_bit(t->type)));
}

INLINE void record(workspace *work, const tile *t, size_t index, uint64_t true_key,
                   poll votes) {
    const size_t n_winners = work->ties == BVD_TIES_LOWEST
                                 ? votes.lowest == true_key
                                 : (votes.true_votes == votes.top_votes) * votes.n_modes;
    totals *sums = &work->sums;
    sums->true_votes += votes.true_votes;
    sums->top_votes += votes.top_votes;
    sums->n_ties += votes.n_modes > 1;
    sums->outright.examples += n_winners == 1;
    sums->outright.votes += n_winners == 1 ? votes.true_votes : 0;
    if (n_winners > 1) share_win(work, n_winners, (wins){1, votes.true_votes});
    if (work->examples) describe(work, t, index, votes, n_winners);
}

/* A poll in each lane, for at most BYTE_COUNTER_MAX models. */
typedef struct {
    vec true_votes;
    vec top_votes;
    vec n_modes;
    vec lowest; /* as a code; only set if needs_lowest() */
} lane_polls;

/* Totals that are still spread over lanes, each `width` times too large. */
typedef struct {
    vec_i64 true_votes, top_votes, n_ties;
    vec_i64 outright, outright_votes;
    vec_i64 halved, halved_votes; /* wins shared by two classes */
    vec_i64 scattered;            /* wins where no two models agree */
} lane_totals;

INLINE bool needs_lowest(const workspace *work) {
    return work->ties == BVD_TIES_LOWEST || work->examples;
}

/* XOR with this makes codes sort as signed integers, which is how vectors compare. */
INLINE vec signed_order(bvd_type type, size_t width) {
    return splat(is_signed(type) ? 0 : (uint64_t)1 << (8 * width - 1), width);
}

OUT_OF_LINE void describe_lanes(workspace *work, const tile *t, size_t index, uint64_t bits,
                                lane_polls polls, vec n_winners) {
    const size_t width = type_width(t->type);
    for (; bits; bits &= bits - 1) {
        const size_t at = lowest_bit(bits);
        const uint64_t lowest = WITH_WIDTH(width, read_code, (const char *)&polls.lowest + at);
        const poll votes = {polls.true_votes[at], polls.top_votes[at], polls.n_modes[at],
                            lowest ^ sign_bit(t->type)};
        describe(work, t, index + (at >> lowest_bit(width)), votes, n_winners[at]);
    }
}

OUT_OF_LINE void share_lanes(workspace *work, uint64_t bits, vec n_winners, vec true_votes) {
    for (; bits; bits &= bits - 1) {
        const size_t at = lowest_bit(bits);
        share_win(work, n_winners[at], (wins){1, true_votes[at]});
    }
}

/* record() for the lanes in `wanted`, the first of which is example `index`. */
INLINE void record_lanes(workspace *work, lane_totals *sums, const tile *t, size_t index,
                         vec truth, lane_polls polls, vec wanted, size_t width) {
    const vec one = splat(1, 1);
    const vec true_votes = wanted & polls.true_votes;
    const vec n_winners =
        wanted & (work->ties == BVD_TIES_LOWEST
                      ? equal(polls.lowest, truth, width) & one
                      : equal(polls.true_votes, polls.top_votes, 1) & polls.n_modes);
    const vec outright = equal(n_winners, one, 1);
    const vec halved = equal(n_winners, one + one, 1);
    const vec wider = ~(outright | halved | equal(n_winners, (vec){0}, 1));
    const vec scattered = wider & equal(true_votes, one, 1);

    sums->true_votes += sum_bytes(true_votes);
    sums->top_votes += sum_bytes(wanted & polls.top_votes);
    sums->n_ties += sum_bytes(wanted & ~equal(polls.n_modes, one, 1) & one);
    sums->outright += sum_bytes(outright & one);
    sums->outright_votes += sum_bytes(outright & true_votes);
    sums->halved += sum_bytes(halved & one);
    sums->halved_votes += sum_bytes(halved & true_votes);
    sums->scattered += sum_bytes(scattered & one);

    const uint64_t rare = lane_bits(wider ^ scattered, width);
    if (__builtin_expect(rare != 0, false)) share_lanes(work, rare, n_winners, true_votes);
    if (__builtin_expect(work->examples != NULL, false)) {
        describe_lanes(work, t, index, lane_bits(wanted, width), polls, n_winners);
    }
}

INLINE void fold_lanes(workspace *work, const lane_totals *lanes, size_t n_models,
                       size_t width) {
    totals *sums = &work->sums;
    sums->true_votes += sum_lanes(lanes->true_votes) / width;
    sums->top_votes += sum_lanes(lanes->top_votes) / width;
    sums->n_ties += sum_lanes(lanes->n_ties) / width;
    sums->outright.examples += sum_lanes(lanes->outright) / width;
    sums->outright.votes += sum_lanes(lanes->outright_votes) / width;
    share_win(work, 2,
              (wins){sum_lanes(lanes->halved) / width, sum_lanes(lanes->halved_votes) / width});
    const uint64_t scattered = sum_lanes(lanes->scattered) / width;
    share_win(work, n_models, (wins){scattered, scattered});
}
