/* For bvd/_accumulate/_loops.pyx alone: running products, means and variances, two cells at a time.
 * Compilers do not find this form themselves. They keep a sum in order, and branch on gaps. */

#include <float.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef double pair __attribute__((vector_size(16), aligned(8), may_alias));
typedef int64_t pair_mask __attribute__((vector_size(16)));

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define AT(cells) (*(pair *)(cells))

static inline pair pick(pair_mask is_first, pair first, pair second) {
    return (pair)((is_first & (pair_mask)first) | (~is_first & (pair_mask)second));
}

/* Of float32 or float64. */
typedef struct {
    const void *data;
    bool is_narrow;
} model;

static inline pair read_pair(model m, size_t i, size_t j) {
    const float *narrow = m.data;
    const double *wide = m.data;
    return m.is_narrow ? (pair){narrow[i], narrow[j]} : (pair){wide[i], wide[j]};
}

ALWAYS_INLINE bool multiply_rows(model m, size_t width, double tolerance, double *old, double *out,
                                 size_t i, size_t stop) {
    const size_t n_classes = width > 1 ? width : 2;
    const pair least = {DBL_EPSILON, DBL_EPSILON};
    pair_mask is_negative = {0, 0};
    for (; i < stop; i++) {
        const size_t row = i * width, at = i * (n_classes + 1);
        pair sums = {0, 0};
        size_t c = 0;
        for (; c + 1 < n_classes; c += 2) {
            pair p = width > 1 ? read_pair(m, row + c, row + c + 1) : read_pair(m, i, i);
            if (width == 1) p[0] = 1 - p[0];
            is_negative |= (pair_mask)(p < 0);
            sums += p = pick((pair_mask)(p < least), least, p);
            if (out) AT(out + at + c) = AT(old + at + c) * p;
        }
        double sum = sums[0] + sums[1];
        if (c < n_classes) {
            const pair p = read_pair(m, row + c, row + c);
            const double clipped = pick((pair_mask)(p < least), least, p)[0];
            is_negative |= (pair_mask)(p < 0);
            sum += clipped;
            if (out) out[at + c] = old[at + c] * clipped;
        }
        if (!(sum - 1 <= tolerance && 1 - sum <= tolerance)) return false;
        if (out) out[at + n_classes] = old[at + n_classes] * sum;
    }
    return !(is_negative[0] | is_negative[1]);
}

/* See multiply() in _loops.pyx. Each type of cell is compiled by itself. */
static bool multiply_examples(model m, size_t width, double tolerance, double *old, double *out,
                              size_t start, size_t stop) {
    const model narrow = {m.data, true}, wide = {m.data, false};
    if (width == 1) return multiply_rows(m, 1, tolerance, old, out, start, stop);
    return m.is_narrow ? multiply_rows(narrow, width, tolerance, old, out, start, stop)
                       : multiply_rows(wide, width, tolerance, old, out, start, stop);
}

ALWAYS_INLINE double shift_pairs(model m, double *origin, double *offset, double *out, double share,
                                 double *weights, size_t i, size_t stop) {
    pair sums[2] = {{0}, {0}}; /* each addition waits for the last */
    for (; i + 4 <= stop; i += 4) {
        for (size_t k = 0, at = i; k < 2; k++, at += 2) {
            const pair distance = (read_pair(m, at, at + 1) - AT(origin + at)) - AT(offset + at);
            AT(out + at) = AT(offset + at) + share * distance;
            sums[k] += weights ? distance * distance * AT(weights + at) : distance * distance;
        }
    }
    for (; i < stop; i++) {
        const double distance = (read_pair(m, i, i)[0] - origin[i]) - offset[i];
        out[i] = offset[i] + share * distance;
        sums[0][0] += distance * distance * (weights ? weights[i] : 1);
    }
    return (sums[0][0] + sums[0][1]) + (sums[1][0] + sums[1][1]);
}

/* See shift() in _loops.pyx. These are cells, not examples. */
static double shift_cells(model m, double *origin, double *offset, double *out, double share,
                          double *weights, size_t start, size_t stop) {
    const model narrow = {m.data, true}, wide = {m.data, false};
    if (weights) return shift_pairs(m, origin, offset, out, share, weights, start, stop);
    return m.is_narrow ? shift_pairs(narrow, origin, offset, out, share, NULL, start, stop)
                       : shift_pairs(wide, origin, offset, out, share, NULL, start, stop);
}

/* The rows of a table. An origin for each output follows, and then an offset for each. */
enum { UNIT, WEIGHT, VARIANCE, ORIGINS };

/* Without `b`, the model takes its place. Rows are `pitch` apart, which
 * is even, as is `i`. An odd last example is repeated. */
ALWAYS_INLINE bool pool_pairs(double *a, double *b, model m, double weight, double *out,
                              size_t pitch, size_t width, size_t i, size_t stop) {
    const pair zero = {0, 0}, one = {1, 1};
    pair overflows = zero;
    for (; i < stop; i += 2) {
        const size_t first = i * width, second = i + 1 < stop ? first + width : first;
        pair_mask present = {-1, -1};
        for (size_t c = 0; !b && c < width; c++) {
            const pair values = read_pair(m, first + c, second + c), same = values;
            present &= (pair_mask)(values == same);
        }
        const pair a_unit = AT(a + UNIT * pitch + i), a_weight = AT(a + WEIGHT * pitch + i);
        const pair b_unit = b ? AT(b + UNIT * pitch + i) : pick(present, weight * one, zero);
        const pair b_weight = b ? AT(b + WEIGHT * pitch + i) : b_unit;
        const pair_mask moves = (pair_mask)(b_unit > a_unit);
        const pair total = a_weight + b_weight, divisor = pick((pair_mask)(total > 0), total, one);
        const pair kept = a_weight / divisor, share = b_weight / divisor;
        pair variance = kept * AT(a + VARIANCE * pitch + i);
        if (b) variance += share * AT(b + VARIANCE * pitch + i);

        for (size_t c = 0; c < width; c++) {
            const size_t origin = (ORIGINS + c) * pitch + i, offset = origin + width * pitch;
            const pair a_origin = AT(a + origin), a_offset = AT(a + offset);
            const pair b_origin =
                b ? AT(b + origin) : pick(present, read_pair(m, first + c, second + c), zero);
            const pair b_offset = b ? AT(b + offset) : zero;
            const pair distance = (b_origin - a_origin) + (b_offset - a_offset);
            const pair forth = share * distance, back = kept * distance;
            variance += forth * back;
            AT(out + origin) = pick(moves, b_origin, a_origin);
            AT(out + offset) = pick(moves, b_offset - back, a_offset + forth);
        }
        AT(out + UNIT * pitch + i) = pick(moves, b_unit, a_unit);
        AT(out + WEIGHT * pitch + i) = total;
        AT(out + VARIANCE * pitch + i) = variance;
        overflows += 0 * variance;
    }
    return overflows[0] + overflows[1] == 0;
}

/* See pool() in _loops.pyx. The commonest case is compiled by itself, without the inner loops. */
static bool pool_examples(double *a, double *b, model m, double weight, double *out, size_t pitch,
                          size_t width, size_t start, size_t stop) {
    return !b && width == 1 ? pool_pairs(a, NULL, m, weight, out, pitch, 1, start, stop)
                            : pool_pairs(a, b, m, weight, out, pitch, width, start, stop);
}
