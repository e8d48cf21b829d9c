/* Converts runs of input cells to what a panel holds: int32 labels or doubles. Labels are written
 * in whole vectors. */

INLINE bool is_native(const bvd_column *run) { return !run->byte_swapped && !run->lookup.table; }

/* Cells like those of *like, `stride` bytes apart. */
typedef struct {
    const bvd_column *like;
    const char *first;
    ptrdiff_t stride;
    size_t count;
    size_t ahead; /* what to prefetch meanwhile, in bytes from each cell; 0 for nothing */
} cell_run;

INLINE bool is_contiguous(cell_run run) {
    return !run.like->byte_swapped && run.stride == (ptrdiff_t)type_width(run.like->type);
}

/* Leaves the label in the low half, and sets the high half of *misfits if there is none. */
INLINE vec label_of_8_bytes(vec cell, bool is_double, bool omit, vec_u64 *misfits) {
    if (!is_double) return *misfits |= (vec_u64)cell - (uint64_t)INT32_MIN, cell;
    /* The shift rounds to a whole number, and leaves it in the low bits. */
    const real x = (real)cell, shifted = x + 0x1.8p52;
    const flags is_gap = IS(x != x) & -(int64_t)omit;
    const flags fits = IS(shifted - 0x1.8p52 == x) & IS(absolute(x + (omit ? 0 : 0.5)) < 0x1p31);
    *misfits |= (vec_u64) ~(fits | is_gap);
    return (vec)pick(is_gap, (real)splat((uint32_t)GAP, 8), shifted);
}

/* From contiguous int64 or float64. With `omit`, NaN becomes GAP. */
INLINE bool narrow_labels(cell_run run, bool is_double, bool omit, int32_t *to) {
    vec_u64 misfits = {0};
    vec last[2];
    for (size_t i = 0; i < run.count; i += LABEL_LANES) {
        const char *from = run.first + i * sizeof(int64_t);
        UNROLL for (size_t k = 0; k < 2; k++) {
            if (starts_line(k)) prefetch(from, run.ahead + k * VECTOR_BYTES);
        }
        if (__builtin_expect(run.count - i < LABEL_LANES, false)) {
            last[0] = last[1] = (vec){0};
            from = memcpy(last, from, (run.count - i) * sizeof(int64_t));
        }
        const vec labels =
            low_halves(label_of_8_bytes(load(from), is_double, omit, &misfits),
                       label_of_8_bytes(load(from + VECTOR_BYTES), is_double, omit, &misfits));
        memcpy(to + i, &labels, sizeof labels);
    }
    return !any(IS(from_indices(misfits >> 32) != 0));
}

/* Any other way of reading, without the lookup. */
OUT_OF_LINE bool convert_run(const cell_run *run, void *to, bvd_type type) {
    const size_t step = magnitude(run->stride);
    for (size_t at = 0; run->ahead && step <= CACHE_LINE && at < run->count * step;
         at += CACHE_LINE)
        prefetch(run->first, run->ahead + (run->stride < 0 ? -at : at));
    if (is_contiguous(*run))
        return KERNEL_TABLE.convert(run->first, run->like->type, to, type, run->count);
    const bvd_column column = {run->first, run->like->type, run->stride,
                               .byte_swapped = run->like->byte_swapped};
    return bvd_read_run(&KERNEL_TABLE, column, 0, run->count, to, type);
}

INLINE void read_floats(cell_run run, double *to, size_t size) {
    size_t i = 0;
    for (; i + REAL_LANES <= run.count; i += REAL_LANES) {
        const char *from = run.first + (ptrdiff_t)i * run.stride;
        prefetch(from, run.ahead);
        real values = {0};
        if (run.stride == (ptrdiff_t)size) {
            values = load_widened(from, size);
        } else {
            UNROLL for (size_t k = 0; k < REAL_LANES; k++)
                values[k] = load_number(from + (ptrdiff_t)k * run.stride, size);
        }
        memcpy(to + i, &values, sizeof values);
    }
    for (; i < run.count; i++) to[i] = load_number(run.first + (ptrdiff_t)i * run.stride, size);
}

INLINE void read_numbers(cell_run run, double *to) {
    if (run.like->byte_swapped || run.like->type < BVD_FLOAT32) {
        convert_run(&run, to, BVD_FLOAT64);
    } else if (run.like->type == BVD_FLOAT32) {
        read_floats(run, to, sizeof(float));
    } else {
        read_floats(run, to, sizeof(double));
    }
}

OUT_OF_LINE bool read_floats_with_gaps(const cell_run *run, int32_t *to) {
    enum { CHUNK = 256 };
    for (size_t done = 0; done < run->count; done += CHUNK) {
        double values[CHUNK];
        cell_run part = {run->like, run->first + (ptrdiff_t)done * run->stride, run->stride,
                         min_size(CHUNK, run->count - done), run->ahead};
        read_numbers(part, values);
        part.first = (const char *)values, part.ahead = 0;
        if (!narrow_labels(part, true, true, to + done)) return false;
    }
    return true;
}

/* Checks in a loop of its own, which has a vector form. */
INLINE bool apply_lookup(const bvd_lookup *lookup, int32_t *labels, size_t count, bool keeps_gaps) {
    const int32_t *table = lookup->table;
    const uint32_t first = (uint32_t)lookup->first, length = lookup->length;
    uint32_t top = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t index =
            ((uint32_t)labels[i] - first) & -(uint32_t)(!keeps_gaps | (labels[i] != GAP));
        top = index > top ? index : top;
    }
    if (top >= length) return false;
    int32_t misfits = 0;
    _Pragma("GCC unroll 4") for (size_t i = 0; i < count; i++) {
        const int32_t is_vote = keeps_gaps ? -(labels[i] != GAP) : -1;
        const int32_t entry = table[((uint32_t)labels[i] - first) & (uint32_t)is_vote] & is_vote;
        misfits |= entry;
        labels[i] = entry | (GAP & ~is_vote);
    }
    return misfits >= 0;
}

/* Applies the lookup and the gap label. GAP is only readable if it came of a NaN. */
OUT_OF_LINE bool rename_labels(const bvd_problem *problem, const bvd_column *like, size_t count,
                               int32_t *labels) {
    const bvd_lookup *lookup = &like->lookup;
    const bool had_nans = problem->omit && is_float(like->type);
    if (lookup->table && !(had_nans ? apply_lookup(lookup, labels, count, true)
                                    : apply_lookup(lookup, labels, count, false)))
        return false;
    if (!problem->omit) return true;
    int32_t misfits = 0;
    const int32_t gap = problem->has_gap_label ? problem->gap_label : GAP;
    const int32_t may_clash = had_nans ? 0 : -1;
    for (size_t i = 0; i < count; i++) {
        misfits |= labels[i] == GAP ? may_clash : 0;
        labels[i] = labels[i] == gap ? GAP : labels[i];
    }
    return misfits >= 0;
}

/* False if one is unreadable. */
INLINE bool read_labels(const bvd_problem *problem, cell_run run, int32_t *to) {
    const bvd_type type = run.like->type;
    const bool has_nans = problem->omit && is_float(type), in_line = is_contiguous(run);
    const bool fits = in_line && type == BVD_INT64     ? narrow_labels(run, false, false, to)
                      : in_line && type == BVD_FLOAT64 ? narrow_labels(run, true, has_nans, to)
                      : has_nans                       ? read_floats_with_gaps(&run, to)
                                                       : convert_run(&run, to, BVD_INT32);
    const bool renames =
        run.like->lookup.table || (problem->omit && (problem->has_gap_label || !has_nans));
    return fits && (!renames || rename_labels(problem, run.like, run.count, to));
}
