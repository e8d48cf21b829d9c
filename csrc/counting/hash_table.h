/* Counts one row's votes when its labels lie too far apart for a histogram. */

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

INLINE poll poll_by_hashing(workspace *work, row r, uint64_t true_key, size_t width) {
    poll votes = {.true_votes = count_key(r, true_key, width)};
    /* A very long row starts small, so that memory follows its classes instead. */
    size_t bits = 1;
    while (bits < 15 && (size_t)1 << bits < 4 * r.n_models) bits++;
    for (;; bits++) {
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
