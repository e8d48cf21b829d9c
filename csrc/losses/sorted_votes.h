/* Ranks kept labels of equal weight by sorting them, which takes the same time for any number of
 * classes and any votes. Labels that allow it share a lane in pairs, as 16 bits each. */

/* The vectors of doubles whose examples are ranked at once. */
enum { SORTED_VECTORS = VECTOR_BYTES / sizeof(int16_t) / REAL_LANES };

INLINE size_t sorting_room(const bvd_problem *p) {
    return 2 * max_size(p->predictions.n_models, SORT_BLOCK);
}

/* The bits that a narrow label lacks. It keeps its sign, and so GAP stays the lowest. */
#define WIDE_BITS 0x7fff8000

INLINE vec narrow_pair(const int32_t *labels, vec_u32 *seen) {
    const vec_u32 a = (vec_u32)load(labels), b = (vec_u32)load(labels + LABEL_LANES);
    *seen |= a | b;
    return (vec)((a & INT16_MAX) | a >> 16 | b << 16 | (b & 0x80000000));
}

/* Back to int32: the first or the second of each pair. */
INLINE vec unpair(vec pairs, size_t which, bool is_label) {
    const vec_u32 half = which ? (vec_u32)pairs >> 16 : (vec_u32)pairs & UINT16_MAX;
    return (vec)(is_label ? (half & INT16_MAX) | half >> 15 << 31 : half);
}

/* Where `mask` is set. */
INLINE vec increment(vec counts, vec mask, size_t width) {
    return subtract_lanes(counts, mask, width);
}

enum { TOP, N_TIED, LOWEST, TOTAL, RIGHT, SECOND, RUN_SUM, N_TALLIES };

/* `run` counts the votes so far for the current class, so a tally grows by one at a time. */
INLINE void scan_runs(const vec *sorted, size_t n_models, vec truth, bool omit, vec *out,
                      size_t width) {
    const vec gap = ~max_signed(width), omits = splat(-(uint64_t)omit, 1);
    vec t[N_TALLIES] = {{0}}, run = {0}, previous = {0};
    for (size_t j = 0; j < n_models; j++) {
        const vec label = sorted[j], is_vote = ~(omits & equal(label, gap, width));
        run = increment(run & equal(label, previous, width), is_vote, width), previous = label;
        const vec leads = less_signed(t[TOP], run, width);
        t[TOP] = increment(t[TOP], leads, width);
        t[N_TIED] = increment(t[N_TIED] & ~leads, equal(run, t[TOP], width), width);
        t[LOWEST] = choose(leads, label, t[LOWEST]);
        t[SECOND] = increment(t[SECOND], less_signed(t[SECOND], run, width) & ~leads, width);
        t[TOTAL] = increment(t[TOTAL], is_vote, width);
        t[RIGHT] = increment(t[RIGHT], equal(label, truth, width), width);
        t[RUN_SUM] = subtract_lanes(t[RUN_SUM], run, width);
    }
    t[RUN_SUM] = subtract_lanes((vec){0}, t[RUN_SUM], width);
    UNROLL for (size_t k = 0; k < N_TALLIES; k++)
        out[k] = t[k];
}

#define DEFINE_TALLY(name, width)                                                         \
    OUT_OF_LINE void name(vec *labels, size_t n_models, vec truth, bool omit, vec *out) { \
        sort_lanes_of_width(labels, n_models, width);                                     \
        scan_runs(labels, n_models, truth, omit, out, width);                             \
    }

DEFINE_TALLY(tally_int16, sizeof(int16_t))
DEFINE_TALLY(tally_int32, sizeof(int32_t))

/* From int32 tallies, for two vectors of examples. */
INLINE void write_standings(const bvd_problem *p, const vec *tallies, standing *out) {
    UNROLL for (size_t h = 0; h < MAX_HALVES; h++) {
        real t[N_TALLIES];
        UNROLL for (size_t k = 0; k < N_TALLIES; k++)
            t[k] = from_integers(tallies[k], h);
        /* 1 + 2 + ... + n is half of n squared plus n. */
        out[h] = (standing){apply_tie_rule(p, t[TOP], t[N_TIED], t[LOWEST]),
                            t[TOTAL],
                            t[RIGHT],
                            t[SECOND],
                            2 * t[RUN_SUM] - t[TOTAL],
                            all(1)};
    }
}

/* For SORTED_VECTORS vectors from v on. The slots have room beyond the tile's last example. */
OUT_OF_LINE void rank_by_sorting(const measurement *m, size_t v, standing *out) {
    const bvd_problem *p = m->problem;
    const size_t n = p->predictions.n_models, pitch = kept_pitch(&m->predictions);
    const int32_t *labels = kept_labels(&m->predictions, 0) + v * REAL_LANES;
    const int32_t *truths = kept_labels(&m->truth, 0) + v * REAL_LANES;
    vec *sorted = m->spare.data, pairs[N_TALLIES], tallies[N_TALLIES];

    vec_u32 seen = {0};
    const vec truth = narrow_pair(truths, &seen);
    for (size_t j = 0; j < n; j++) sorted[j] = narrow_pair(labels + j * pitch, &seen);
    const bool is_narrow = !byte_bits((vec)((seen & WIDE_BITS) != 0)) &&
                           (p->loss != BVD_KOHAVI_WOLPERT || n * (n + 1) / 2 <= UINT16_MAX);
    if (is_narrow) {
        tally_int16(sorted, n, truth, p->omit, pairs);
    }
    UNROLL for (size_t half = 0; half < 2; half++) {
        if (is_narrow) {
            UNROLL for (size_t k = 0; k < N_TALLIES; k++)
                tallies[k] = unpair(pairs[k], half, k == LOWEST);
        } else {
            for (size_t j = 0; j < n; j++)
                sorted[j] = load(labels + j * pitch + half * LABEL_LANES);
            tally_int32(sorted, n, load(truths + half * LABEL_LANES), p->omit, tallies);
        }
        write_standings(p, tallies, out + half * MAX_HALVES);
    }
}
