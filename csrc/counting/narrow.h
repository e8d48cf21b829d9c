/* Copies labels into one or two bytes each, as fast as memory gives them. Counting is then quick,
 * as a vector holds many. */

enum { NARROW_PREFETCH_BYTES = 1024 };

#define GATHER_PIECE(integer)                                                  \
    do {                                                                       \
        integer lanes __attribute__((vector_size(PIECE_BYTES))) = {0};         \
        UNROLL for (size_t i = 0; i < count; i++)                              \
            lanes[i] = (integer)read_code(from + (ptrdiff_t)i * stride, size); \
        memcpy(piece, &lanes, PIECE_BYTES);                                    \
    } while (0)

INLINE void gather_piece(const char *from, ptrdiff_t stride, char *piece, size_t size) {
    const size_t count = PIECE_BYTES / size;
#if defined(__SSE2__) && VECTOR_BYTES == 16
    if (size == 1) { /* SSE2 cannot insert a byte, and GCC would go through memory for each. */
        vec_u64 words = {0};
        UNROLL for (size_t k = 0; k < 2; k++) {
            uint64_t word = 0;
            UNROLL for (size_t i = 0; i < 8; i++)
                word |= read_code(from + (ptrdiff_t)(8 * k + i) * stride, 1) << 8 * i;
            words[k] = word;
        }
        store(piece, (vec)words);
        return;
    }
#endif
    switch (size) {
    case 1: GATHER_PIECE(uint8_t); break;
    case 2: GATHER_PIECE(uint16_t); break;
    case 4: GATHER_PIECE(uint32_t); break;
    default: GATHER_PIECE(uint64_t);
    }
}

INLINE vec gather_cells(const char *from, ptrdiff_t stride, size_t size) {
    char pieces[N_PIECES][PIECE_BYTES];
    const void *addresses[N_PIECES];
    UNROLL for (size_t k = 0; k < N_PIECES; k++) {
        gather_piece(opaque(from + (ptrdiff_t)(k * PIECE_BYTES / size) * stride), stride, pieces[k],
                     size);
        addresses[k] = pieces[k];
    }
    return join_pieces(addresses);
}

/* Floats as integers, by the shift in convert.h. Sets the lanes of *unfit that are not whole. */
INLINE vec read_whole_numbers(vec cells, vec *unfit, size_t size) {
    if (size == sizeof(float)) {
        const floats shift = (floats){0} + 0x1.8p23f, sum = (floats)cells + shift;
        *unfit |= (vec)(sum - shift != (floats)cells);
        return subtract_lanes((vec)sum, (vec)shift, size);
    }
    const real shift = (real){0} + 0x1.8p52, sum = (real)cells + shift;
    *unfit |= (vec)(sum - shift != (real)cells);
    return subtract_lanes((vec)sum, (vec)shift, size);
}

/* A vector of cells of `size` bytes. If that is over two, they are saturated to two after
 * subtracting `middle`. */
INLINE vec read_short_cells(const char *from, ptrdiff_t stride, bool gathers, int64_t middle,
                            vec *unfit, bool are_floats, size_t size) {
    const size_t n_parts = max_size(size / 2, 1), n_rounds = lowest_bit(n_parts);
    vec parts[4];
    UNROLL for (size_t k = 0; k < n_parts; k++) {
        const char *start = from + (ptrdiff_t)(k * VECTOR_BYTES / size) * stride;
        parts[k] = gathers ? gather_cells(start, stride, size) : load(start);
        if (are_floats) parts[k] = read_whole_numbers(parts[k], unfit, size);
        parts[k] = subtract_lanes(parts[k], splat((uint64_t)middle, size), size);
    }
    UNROLL for (size_t round = 0; round < n_rounds; round++) {
        const size_t n_left = n_parts >> (round + 1);
        UNROLL for (size_t k = 0; k < n_left; k++)
            parts[k] = pack_halves(parts[2 * k], parts[2 * k + 1], size >> round);
    }
    return parts[0];
}

/* Not zero where a lane is above the limit's, as an unsigned number. */
INLINE vec excess(vec v, vec limit, size_t width) {
    if (width == 1) return max_bytes(v, limit) ^ limit;
    return (vec)((vec_u16)v > (vec_u16)limit);
}

INLINE bool narrow_runs(const narrowing *job, bool gathers, bool are_floats, size_t size,
                        size_t width) {
    const ptrdiff_t stride = gathers ? job->stride : (ptrdiff_t)size;
    const size_t lanes = VECTOR_BYTES / width, count = job->count, n_runs = job->n_runs;
    const size_t per_line = max_size(CACHE_LINE / max_size(magnitude(stride), 1), 1);
    const size_t n_ahead =
        min_size(max_size(NARROW_PREFETCH_BYTES / CACHE_LINE * per_line, 2 * lanes), count);
    const size_t short_size = min_size(size, 2), n_halves = short_size / width;
    const int64_t middle = size > 2 && width == 2 ? job->low + INT16_MAX : 0;
    const vec low = splat((uint64_t)(job->low - middle), short_size);
    const vec span = splat((uint64_t)(job->high - job->low), short_size);
    const vec shift = splat((uint64_t)(job->origin - job->low), width);
    char *const to = job->to;
    const size_t pitch = job->pitch;

    vec unfit = {0};
    for (size_t done = 0; done < count; done += lanes) {
        const size_t i = min_size(done, count - lanes); /* the last vector overlaps */
        const bool near_end = done + n_ahead >= count;
        const char *const *later = near_end ? job->next : job->runs;
        const size_t later_cell = done + n_ahead - (near_end ? count : 0);
        for (size_t r = 0; r < n_runs; r++) {
            /* The processor fetches a single stream faster by itself. */
            for (size_t k = 0; n_runs > 1 && k < lanes; k += per_line) {
                prefetch(later[r], (later_cell + k) * (size_t)stride);
            }
            vec offsets[2];
            UNROLL for (size_t h = 0; h < n_halves; h++) {
                const char *from = job->runs[r] + (ptrdiff_t)(i + h * lanes / 2) * stride;
                const vec cells =
                    read_short_cells(from, stride, gathers, middle, &unfit, are_floats, size);
                offsets[h] = subtract_lanes(cells, low, short_size);
                unfit |= excess(offsets[h], span, short_size);
            }
            const vec packed = n_halves == 2 ? pack_halves(offsets[0], offsets[1], 2) : offsets[0];
            store(to + r * pitch + i * width, subtract_lanes(packed, shift, width));
        }
    }
    return !byte_bits(~equal(unfit, (vec){0}, 1));
}

INLINE bool narrow_from(const narrowing *job, bool are_floats, size_t size, size_t width) {
    return job->stride == (ptrdiff_t)size ? narrow_runs(job, false, are_floats, size, width)
                                          : narrow_runs(job, true, are_floats, size, width);
}

INLINE bool narrow_to(const narrowing *job, size_t width) {
    if (job->type == BVD_FLOAT32) return narrow_from(job, true, sizeof(float), width);
    if (job->type == BVD_FLOAT64) return narrow_from(job, true, sizeof(double), width);
    switch (type_width(job->type)) {
    case 8: return narrow_from(job, false, 8, width);
    case 4: return narrow_from(job, false, 4, width);
    case 2: return narrow_from(job, false, 2, width);
    default: return narrow_from(job, false, 1, 1);
    }
}

KERNEL bool run_narrowing(const narrowing *job, size_t width) {
    return width == 1 ? narrow_to(job, 1) : narrow_to(job, 2);
}
