/* Polls a "strip": a vector of examples for each model, with no branch on any one example.
 *
 * Each method lists candidates, with a label and a count in every lane. The top count is reached
 * exactly once for each most voted class. */

enum {
    MAX_PAIRED_MODELS = 20, /* sorting is faster for more */
    PAIR_BLOCK = 4,         /* models compared with each vector that is loaded */
    CLASSES_PER_PASS = 5,   /* and classes, likewise */
    MAX_STRIP_CLASSES = 45, /* sorting is faster for more */
    /* Room for whole pieces and blocks, and for the sort's padding. */
    STRIP_LENGTH = BYTE_COUNTER_MAX + 1,
};
_Static_assert(MAX_STRIP_CLASSES % CLASSES_PER_PASS == 0, "whole passes");

/* counts[j] is the number of models up to j that agree with it. */
INLINE void count_by_pairs(const vec *strip, size_t n_models, vec *counts, size_t width) {
    for (size_t block = 0; block < n_models; block += PAIR_BLOCK) {
        vec labels[PAIR_BLOCK], sums[PAIR_BLOCK];
        UNROLL for (size_t j = 0; j < PAIR_BLOCK; j++) {
            labels[j] = strip[min_size(block + j, n_models - 1)];
            sums[j] = splat(1, 1);
            UNROLL for (size_t k = 0; k < j; k++)
                sums[j] = count_equal(sums[j], labels[j], labels[k], width);
        }
        for (size_t k = 0; k < block; k++) {
            UNROLL for (size_t j = 0; j < PAIR_BLOCK; j++) {
                sums[j] = count_equal(sums[j], labels[j], strip[k], width);
            }
        }
        UNROLL for (size_t j = 0; j < PAIR_BLOCK; j++)
            counts[block + j] = sums[j];
    }
}

/* The same counts, for the strip once it is sorted. */
INLINE void count_by_sorting_of_width(vec *strip, size_t n_models, vec *counts, size_t width) {
    sort_lanes_of_width(strip, n_models, width);
    vec run = counts[0] = splat(1, 1);
    for (size_t j = 1; j < n_models; j++) {
        run = counts[j] = (run & equal(strip[j], strip[j - 1], width)) + 1;
    }
}

OUT_OF_LINE void count_by_sorting(vec *strip, size_t n_models, vec *counts, size_t width) {
    WITH_WIDTH(width, count_by_sorting_of_width, strip, n_models, counts);
}

/* The byte labels in each lane are among first + 0 to first + span. */
typedef struct {
    vec first, span;
} lane_range;

INLINE lane_range find_lane_range(const vec *strip, size_t step, size_t n_models, vec order) {
    const vec sign = order ^ 0x80;
    vec low = ~(vec){0}, high = {0};
#pragma GCC unroll 4
    for (size_t j = 0; j < n_models; j++) {
        low = min_bytes(low, strip[j * step] ^ sign);
        high = max_bytes(high, strip[j * step] ^ sign);
    }
    return (lane_range){low ^ sign, high - low};
}

INLINE bool fits_classes(lane_range range, size_t n_classes) {
    return !byte_bits((vec)(range.span >= splat(n_classes, 1)));
}

/* Counts every class in the range, and maybe a few more. Returns how many. */
INLINE size_t count_lane_range(const vec *strip, size_t step, size_t n_models, lane_range range,
                               vec *counts) {
    size_t n_classes = 0;
    do {
        vec labels[CLASSES_PER_PASS], sums[CLASSES_PER_PASS] = {0};
        UNROLL for (size_t k = 0; k < CLASSES_PER_PASS; k++)
            labels[k] = range.first + splat(n_classes, 1) + (uint8_t)k;
#pragma GCC unroll 2
        for (size_t j = 0; j < n_models; j++) {
            UNROLL for (size_t k = 0; k < CLASSES_PER_PASS; k++)
                sums[k] = count_equal(sums[k], strip[j * step], labels[k], 1);
        }
        UNROLL for (size_t k = 0; k < CLASSES_PER_PASS; k++)
            counts[n_classes++] = sums[k];
    } while (!fits_classes(range, n_classes));
    return n_classes;
}

/* For labels of one byte. If each example's lie close together, counts every class in their range,
 * puts the classes in place of the strip, and returns how many they are. Otherwise returns 0. */
OUT_OF_LINE size_t count_by_classes(vec *strip, size_t n_models, vec *counts, vec order) {
    const size_t worthwhile = n_models <= MAX_PAIRED_MODELS
                                  ? n_models / 2 / CLASSES_PER_PASS * CLASSES_PER_PASS
                                  : min_size(20 + n_models / 4, MAX_STRIP_CLASSES);
    const lane_range range = find_lane_range(strip, 1, n_models, order);
    if (!fits_classes(range, worthwhile)) return 0;

    const size_t n_classes = count_lane_range(strip, 1, n_models, range, counts);
    vec label = range.first;
    for (size_t c = 0; c < n_classes; c++, label += 1) strip[c] = label;
    return n_classes;
}

/* Overwrites the strip. */
INLINE lane_polls poll_strip(vec *strip, size_t n_models, vec truth, bool find_lowest, vec order,
                             size_t width) {
    lane_polls polls = {0};
    for (size_t j = 0; j < n_models; j++)
        polls.true_votes = count_equal(polls.true_votes, strip[j], truth, width);

    vec counts[STRIP_LENGTH];
    const bool tries_classes = width == 1 && n_models >= 2 * CLASSES_PER_PASS;
    size_t n_candidates = tries_classes ? count_by_classes(strip, n_models, counts, order) : 0;
    if (!n_candidates) {
        n_candidates = n_models;
        if (n_models <= MAX_PAIRED_MODELS) {
            count_by_pairs(strip, n_models, counts, width);
        } else {
            count_by_sorting(strip, n_models, counts, width);
        }
    }

    for (size_t j = 0; j < n_candidates; j++)
        polls.top_votes = max_bytes(polls.top_votes, counts[j]);
    for (size_t j = 0; j < n_candidates; j++)
        polls.n_modes = count_equal(polls.n_modes, counts[j], polls.top_votes, 1);
    if (find_lowest) {
        vec lowest = max_signed(width);
        for (size_t j = 0; j < n_candidates; j++) {
            const vec label = strip[j] ^ order, is_mode = equal(counts[j], polls.top_votes, 1);
            lowest = choose(is_mode & less_signed(label, lowest, width), label, lowest);
        }
        polls.lowest = lowest ^ order;
    }
    return polls;
}
