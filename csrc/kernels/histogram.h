/* Counts every class in one row, in time linear in the models. The method follows the
 * span of the row's labels, so memory never follows their size. */

enum { MAX_HISTOGRAM_SPAN = 1 << 17 };

typedef struct {
    uint64_t low, high;
} key_range;

#define FIND_RANGE(unsigned_integer)                                       \
    do {                                                                   \
        unsigned_integer low = (unsigned_integer)UINT64_MAX, high = 0;     \
        for (size_t j = 0; j < r.n_models; j++) {                          \
            unsigned_integer key;                                          \
            memcpy(&key, r.labels + j * sizeof key, sizeof key);           \
            key ^= (unsigned_integer)r.sign_bit;                           \
            low = key < low ? key : low;                                   \
            high = key > high ? key : high;                                \
        }                                                                  \
        return (key_range){low, high};                                     \
    } while (0)

INLINE key_range find_range(row r, size_t width) {
    switch (width) {
    case 1: FIND_RANGE(uint8_t);
    case 2: FIND_RANGE(uint16_t);
    case 4: FIND_RANGE(uint32_t);
    default: FIND_RANGE(uint64_t);
    }
}

INLINE poll poll_each_class(row r, key_range keys, size_t width) {
    poll votes = {0};
    for (uint64_t offset = 0; offset <= keys.high - keys.low; offset++) {
        enter_class(&votes, keys.low + offset, count_key(r, keys.low + offset, width));
    }
    return votes;
}

/* Reads and clears a histogram that is about as short as the row, or shorter. */
INLINE poll sweep_histogram(uint32_t *counts, size_t length, uint64_t first_key) {
    uint32_t top = 0, n_modes = 0, lowest = UINT32_MAX;
    for (size_t c = 0; c < length; c++) top = counts[c] > top ? counts[c] : top;
    for (uint32_t c = 0; c < (uint32_t)length; c++) {
        const uint32_t is_mode = counts[c] == top, rank = c | (is_mode - 1);
        n_modes += is_mode;
        lowest = rank < lowest ? rank : lowest;
        counts[c] = 0;
    }
    return (poll){.top_votes = top, .n_modes = n_modes, .lowest = first_key + lowest};
}

INLINE poll poll_by_histogram(workspace *work, row r, key_range keys, size_t width) {
    const size_t length = round_up((size_t)(keys.high - keys.low) + 1, VECTOR_BYTES / 4);
    uint32_t *counts = reserve(&work->histogram, length, sizeof *counts);
    poll votes = {0};
    if (!counts) {
        work->out_of_memory = true;
        return votes;
    }
    _Pragma("GCC unroll 8") for (size_t j = 0; j < r.n_models; j++) {
        counts[key_at(r, j, width) - keys.low]++;
    }
    if (length <= 4 * r.n_models) return sweep_histogram(counts, length, keys.low);

    for (size_t j = 0; j < r.n_models; j++) {
        const uint64_t key = key_at(r, j, width);
        enter_class(&votes, key, counts[key - keys.low]);
        counts[key - keys.low] = 0;
    }
    return votes;
}

typedef struct {
    uint64_t key;
    size_t count; /* 0 in a free slot */
} hash_slot;

/* False if the classes would fill more than half of the 2^bits slots. */
INLINE bool fill_hash_table(hash_slot *slots, size_t bits, row r, size_t width) {
    const size_t mask = ((size_t)1 << bits) - 1;
    size_t n_classes = 0;
    for (size_t j = 0; j < r.n_models && n_classes <= mask / 2; j++) {
        const uint64_t key = key_at(r, j, width);
        size_t at = (size_t)((key ^ key >> 32) * 0x9e3779b97f4a7c15 >> (64 - bits));
        while ((slots[at].count != 0) & (slots[at].key != key)) at = (at + 1) & mask;
        n_classes += slots[at].count++ == 0;
        slots[at].key = key;
    }
    return n_classes <= mask / 2;
}

INLINE poll poll_by_hashing(workspace *work, row r, size_t width) {
    poll votes = {0};
    /* A very long row starts small, so that memory follows its classes instead. */
    size_t bits = 1;
    while (bits < 15 && (size_t)1 << bits < 4 * r.n_models) bits++;
    for (;; bits += 2) {
        const size_t length = (size_t)1 << bits;
        hash_slot *slots = reserve(&work->hash_table, length, sizeof *slots);
        if (!slots) {
            work->out_of_memory = true;
            return votes;
        }
        memset(slots, 0, length * sizeof *slots);
        if (!fill_hash_table(slots, bits, r, width)) continue;
        for (size_t at = 0; at < length; at++) enter_class(&votes, slots[at].key, slots[at].count);
        return votes;
    }
}

INLINE poll poll_all_classes_of_width(workspace *work, row r, uint64_t true_key, size_t width) {
    const key_range keys = find_range(r, width);
    const uint64_t span = keys.high - keys.low;
    /* Both in about half cycles. */
    const size_t class_cost = r.n_models * width / VECTOR_BYTES + 16;
    const size_t histogram_cost = 2 * r.n_models + 64;
    poll votes;
    if (span >= MAX_HISTOGRAM_SPAN || r.n_models > UINT32_MAX) {
        votes = poll_by_hashing(work, r, width);
    } else if (span * class_cost < histogram_cost) {
        votes = poll_each_class(r, keys, width);
    } else {
        votes = poll_by_histogram(work, r, keys, width);
    }
    votes.true_votes = count_key(r, true_key, width);
    return votes;
}

OUT_OF_LINE poll poll_all_classes(workspace *work, row r, uint64_t true_key, size_t width) {
    return WITH_WIDTH(width, poll_all_classes_of_width, work, r, true_key);
}

INLINE void histogram_example(workspace *work, const tile *t, size_t index, const char *labels,
                              size_t width) {
    const row r = {labels, t->n_models, sign_bit(t->type)};
    const uint64_t true_key = read_true_key(t, index, width);
    record(work, t, index, true_key, poll_all_classes(work, r, true_key, width));
}

/* The transpose reads whole pieces of whole vectors of models: staging pads for it. */
INLINE void histogram_lanes(workspace *work, const tile *t, size_t width) {
    const size_t group = PIECE_BYTES / width, lanes = VECTOR_BYTES / width;
    const size_t row_vectors = round_up(t->n_models, lanes) / lanes;
    vec *rows = reserve(&work->rows, group * row_vectors, sizeof(vec));
    if (!rows) {
        work->out_of_memory = true;
        return;
    }
    for (size_t i = 0; i < t->n_examples; i += group) {
        for (size_t v = 0; v < row_vectors; v++) {
            vec parts[PIECE_BYTES];
            transpose_pieces(tile_run(t, v * lanes) + i * width, t->pitch, parts, width);
            UNROLL for (size_t k = 0; k < group; k++) rows[k * row_vectors + v] = parts[k];
        }
        for (size_t k = 0; k < group && i + k < t->n_examples; k++) {
            histogram_example(work, t, i + k, (const char *)(rows + k * row_vectors), width);
        }
    }
}

INLINE void histogram_tile(workspace *work, const tile *t, size_t width) {
    if (!t->rows) {
        histogram_lanes(work, t, width);
        return;
    }
    for (size_t i = 0; i < t->n_examples; i++) histogram_example(work, t, i, tile_run(t, i), width);
}
