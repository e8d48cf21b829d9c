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

/* enter_class() without its branches, for when either class may well be ahead. */
INLINE void enter_close_rival(poll *votes, uint64_t key, size_t count) {
    const size_t ahead = count > votes->top_votes, level = count == votes->top_votes;
    const uint64_t takes_over = -(uint64_t)(ahead | (level & (key < votes->lowest)));
    votes->lowest ^= (votes->lowest ^ key) & takes_over;
    votes->n_modes = (votes->n_modes & (ahead - 1)) + (ahead | level);
    votes->top_votes = max_size(votes->top_votes, count);
}

INLINE uint64_t read_true_key(const tile *t, size_t index, size_t width) {
    return read_code(t->truth + index * width, width) ^ sign_bit(t->type);
}

INLINE poll open_poll(uint64_t true_key, size_t true_votes) {
    return (poll){true_votes, true_votes, 1, true_key};
}

/* True if no class could reach the top with the votes that are not yet counted. */
INLINE bool is_settled(const poll *votes, size_t uncounted) { return uncounted < votes->top_votes; }

INLINE void share_win(workspace *work, size_t n_winners, wins won) {
    work->out_of_memory |= !bvd_totals_share(&work->sums, n_winners, won);
}

INLINE void record(workspace *work, uint64_t true_key, poll votes) {
    const size_t n_winners = work->ties == BVD_TIES_LOWEST
                                 ? votes.lowest == true_key
                                 : (votes.true_votes == votes.top_votes) * votes.n_modes;
    totals *sums = &work->sums;
    sums->true_votes += votes.true_votes;
    sums->top_votes += votes.top_votes;
    sums->n_ties += votes.n_modes > 1;
    sums->outright.examples += n_winners == 1;
    sums->outright.votes += (n_winners == 1) * votes.true_votes;
    if (n_winners > 1) share_win(work, n_winners, (wins){1, votes.true_votes});
}

/* Examples on which the true class has over half of the votes. */
INLINE void record_majorities(workspace *work, wins won) {
    work->sums.true_votes += won.votes;
    work->sums.top_votes += won.votes;
    work->sums.outright.examples += won.examples;
    work->sums.outright.votes += won.votes;
}

/* A poll in each lane, for at most BYTE_COUNTER_MAX models. */
typedef struct {
    vec true_votes;
    vec top_votes;
    vec n_modes;
    vec lowest; /* as a code; only set if needs_lowest() */
} lane_polls;

enum {
    TRUE_VOTES,
    TOP_VOTES,
    UNTIED,
    OUTRIGHT,
    OUTRIGHT_VOTES,
    HALVED, /* wins shared by two classes */
    HALVED_VOTES,
    SCATTERED, /* wins shared by all the models, as no two agree */
    N_LANE_TOTALS
};

/* Totals that are still spread over the lanes. They gather in bytes, which is cheapest,
 * and are carried into 64 bits before those can overflow. */
typedef struct {
    vec recent[N_LANE_TOTALS];
    vec_u64 carried[N_LANE_TOTALS];
    size_t n_recent;
} lane_totals;

INLINE void carry(lane_totals *sums) {
    UNROLL for (size_t k = 0; k < N_LANE_TOTALS; k++) {
        sums->carried[k] += sum_bytes(sums->recent[k]);
        sums->recent[k] = (vec){0};
    }
    sums->n_recent = 0;
}

INLINE bool needs_lowest(const workspace *work) { return work->ties == BVD_TIES_LOWEST; }

/* XOR with this makes codes sort as signed integers, which is how vectors compare. */
INLINE vec signed_order(bvd_type type, size_t width) {
    return splat(is_signed(type) ? 0 : (uint64_t)1 << (8 * width - 1), width);
}

OUT_OF_LINE void share_lanes(workspace *work, uint64_t bits, vec n_winners, vec true_votes) {
    for (; bits; bits &= bits - 1) {
        const size_t at = lowest_bit(bits);
        share_win(work, n_winners[at], (wins){1, true_votes[at]});
    }
}

/* record() for the lanes in `wanted`. */
INLINE void record_lanes(workspace *work, lane_totals *sums, vec truth, lane_polls polls,
                         vec wanted, bool by_lowest, size_t n_models, size_t width) {
    const vec one = splat(1, 1);
    vec won = wanted & equal(polls.true_votes, polls.top_votes, 1), n_winners = polls.n_modes;
    if (by_lowest) {
        won &= equal(polls.lowest, truth, width);
        n_winners = one;
    }
    const vec outright = won & equal(n_winners, one, 1);
    const vec halved = won & equal(n_winners, one + one, 1);
    const vec wider = won ^ outright ^ halved;
    const vec scattered = wider & equal(polls.true_votes, one, 1);

    sums->recent[TRUE_VOTES] += wanted & polls.true_votes;
    sums->recent[TOP_VOTES] += wanted & polls.top_votes;
    sums->recent[UNTIED] -= wanted & equal(polls.n_modes, one, 1);
    sums->recent[OUTRIGHT] -= outright;
    sums->recent[OUTRIGHT_VOTES] += outright & polls.true_votes;
    sums->recent[HALVED] -= halved;
    sums->recent[HALVED_VOTES] += halved & polls.true_votes;
    sums->recent[SCATTERED] -= scattered;
    if (__builtin_expect((++sums->n_recent + 1) * n_models > BYTE_COUNTER_MAX, false)) carry(sums);

    const uint64_t rare = lane_bits(wider ^ scattered, width);
    if (__builtin_expect(rare != 0, false)) share_lanes(work, rare, n_winners, polls.true_votes);
}

/* Moves the totals of `n_recorded` examples into the workspace. */
INLINE void fold_lanes(workspace *work, lane_totals *lanes, size_t n_recorded, size_t n_models,
                       size_t width) {
    carry(lanes);
    uint64_t total[N_LANE_TOTALS];
    UNROLL for (size_t k = 0; k < N_LANE_TOTALS; k++)
        total[k] = sum_lanes(lanes->carried[k]) / width;
    work->sums.true_votes += total[TRUE_VOTES];
    work->sums.top_votes += total[TOP_VOTES];
    work->sums.n_ties += n_recorded - total[UNTIED];
    work->sums.outright.examples += total[OUTRIGHT];
    work->sums.outright.votes += total[OUTRIGHT_VOTES];
    share_win(work, 2, (wins){total[HALVED], total[HALVED_VOTES]});
    share_win(work, n_models, (wins){total[SCATTERED], total[SCATTERED]});
}
