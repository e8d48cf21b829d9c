/* Renames narrow labels in place, each of them an index into a table. */

INLINE bool look_up_each(const int32_t *table, char *labels, size_t count, uint32_t high,
                         size_t width) {
    uint64_t borrows = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++) {
        const uint32_t entry = (uint32_t)table[read_code(labels + i * width, width)];
        borrows |= (uint64_t)high - entry;
        write_code(labels, i, entry, width);
    }
    return borrows <= UINT32_MAX;
}

#ifdef HAS_BYTE_SHUFFLE
INLINE vec look_up_vector(const uint8_t *table, size_t length, vec indices) {
    vec entries = {0};
    for (size_t at = 0; at < length; at += PIECE_BYTES, indices -= PIECE_BYTES) {
        entries |= shuffle_piece(table + at, indices);
    }
    return entries;
}

/* An entry above `high`, which is below 255, becomes 255. */
INLINE bool look_up_bytes(const bvd_lookup *lookup, char *labels, size_t count, uint32_t high) {
    const size_t length = lookup->length;
    uint8_t table[UINT8_MAX + 1] = {0};
    for (size_t k = 0; k < length; k++) {
        table[k] = (uint32_t)lookup->table[k] > high ? UINT8_MAX : (uint8_t)lookup->table[k];
    }
    /* The last vector overlaps, so it is read before the others are written. */
    char *const end = labels + count - VECTOR_BYTES;
    const vec last = look_up_vector(table, length, load(end));
    vec top = last;
    for (char *at = labels; at < end; at += VECTOR_BYTES) {
        const vec entries = look_up_vector(table, length, load(at));
        top = max_bytes(top, entries);
        store(at, entries);
    }
    store(end, last);
    return !byte_bits(equal(top, ~(vec){0}, 1));
}
#endif

KERNEL bool look_up_labels(const bvd_lookup *lookup, char *labels, size_t count, uint32_t high,
                           size_t width) {
    if (width == 2) return look_up_each(lookup->table, labels, count, high, 2);
#ifdef HAS_BYTE_SHUFFLE
    if (lookup->length <= min_size(count, UINT8_MAX + 1)) {
        return look_up_bytes(lookup, labels, count, high < UINT8_MAX ? high : UINT8_MAX - 1);
    }
#endif
    return look_up_each(lookup->table, labels, count, high, 1);
}
