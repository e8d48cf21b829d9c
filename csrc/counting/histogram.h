/* Counts one row's votes in a table with an entry for each key of a "window". */

enum { MAX_HISTOGRAM_SPAN = 1 << 17, MAX_DOUBLED_LENGTH = 128 };

/* Reads and clears a histogram. */
INLINE poll sweep_histogram(uint32_t *counts, key_window window) {
    uint32_t top = 0, n_modes = 0, lowest = UINT32_MAX;
    for (uint32_t c = 0; c < window.length; c++) top = counts[c] > top ? counts[c] : top;
    for (uint32_t c = 0; c < window.length; c++) {
        const uint32_t is_mode = counts[c] == top, rank = c | (is_mode - 1);
        n_modes += is_mode;
        lowest = rank < lowest ? rank : lowest;
        counts[c] = 0;
    }
    return (poll){.top_votes = top, .n_modes = n_modes, .lowest = window.first + lowest};
}

/* A label's distance from the one whose code is `origin`. */
INLINE uint64_t place_at(row r, size_t model, uint64_t origin, size_t width) {
    return (read_code(r.labels + model * width, width) - origin) & UINT64_MAX >> (64 - 8 * width);
}

/* False if a label lies outside the window. That check is nearly free, as a store per vote
 * is the limit, so the last row's window is worth a try. */
INLINE bool fill_histogram(uint32_t *counts, size_t length, row r, uint64_t origin, size_t width) {
    enum { GROUP = 4 };
    const size_t grouped = r.n_models / GROUP * GROUP;
    /* Votes for one class wait for each other, so few classes get a second table. */
    uint32_t *const tables[2] = {counts, length <= MAX_DOUBLED_LENGTH ? counts + length : counts};
    size_t j = 0;
    for (; j < grouped; j += GROUP) {
        uint64_t places[GROUP], seen = 0;
        UNROLL for (size_t k = 0; k < GROUP; k++)
            seen |= places[k] = place_at(r, j + k, origin, width);
        if (seen >= length) break;
        UNROLL for (size_t k = 0; k < GROUP; k++)
            tables[k % 2][places[k]]++;
    }
    for (; j < r.n_models && place_at(r, j, origin, width) < length; j++) {
        counts[place_at(r, j, origin, width)]++;
    }
    for (size_t c = 0; length <= MAX_DOUBLED_LENGTH && c < length; c++) {
        counts[c] += counts[length + c];
        counts[length + c] = 0;
    }
    return j == r.n_models;
}

INLINE bool poll_dense(workspace *work, row r, uint64_t true_key, poll *votes, size_t width) {
    const key_window window = work->window;
    const uint64_t origin = window.first ^ r.sign_bit, true_place = true_key - window.first;
    uint32_t *counts = work->histogram.data;
    /* Classes mostly count from 0, and a loop that knows so is a third faster. */
    const bool fits = origin ? fill_histogram(counts, window.length, r, origin, width)
                             : fill_histogram(counts, window.length, r, 0, width);
    const size_t true_votes = true_place < window.length ? counts[true_place] : 0;
    *votes = sweep_histogram(counts, window);
    votes->true_votes = true_votes;
    return fits;
}

/* For a window much longer than the row. Rather than be cleared, its counts start from a
 * base that grows with each row. */
INLINE bool poll_sparse(workspace *work, row r, uint64_t true_key, poll *out, size_t width) {
    const key_window window = work->window;
    uint32_t *restrict counts = work->sparse_histogram.data;
    if (work->sparse_base > UINT32_MAX - r.n_models) {
        memset(counts, 0, work->sparse_histogram.size);
        work->sparse_base = 0;
    }
    const uint32_t base = work->sparse_base;
    work->sparse_base += (uint32_t)r.n_models;

    /* A running count reaches the top once for each most voted class. */
    poll votes = {.top_votes = base + (size_t)2, .lowest = UINT64_MAX};
#pragma GCC unroll 16
    for (size_t j = 0; j < r.n_models; j++) {
        const uint64_t place = place_at(r, j, window.first ^ r.sign_bit, width);
        if (place >= window.length) return false;
        const uint32_t count = counts[place] = (counts[place] > base ? counts[place] : base) + 1;
        if (__builtin_expect(count >= votes.top_votes, false)) {
            enter_close_rival(&votes, window.first + place, count);
        }
    }
    votes.top_votes -= base;
    *out = votes.n_modes ? votes : (poll){0, 1, r.n_models, find_range(r, width).low};
    out->true_votes = count_key(r, true_key, width);
    return true;
}

INLINE bool is_dense(key_window window, row r) { return window.length <= 8 * r.n_models; }

/* With room on both sides, so that the next rows are likely to fit. */
INLINE bool open_window(workspace *work, row r, key_range keys, size_t width) {
    const uint64_t span = keys.high - keys.low, last_key = UINT64_MAX >> (64 - 8 * width);
    uint32_t length = VECTOR_BYTES;
    while (length <= span + span / 64 && length <= last_key) length *= 2;
    const uint64_t margin = (length - 1 - span) / 2, last_first = last_key - (length - 1);
    const uint64_t floor = keys.low & r.sign_bit; /* label 0, unless some are negative */
    const uint64_t first = keys.low - floor > margin ? keys.low - margin : floor;
    work->window = (key_window){first < last_first ? first : last_first, length};
    buffer *counts = is_dense(work->window, r) ? &work->histogram : &work->sparse_histogram;
    return reserve(counts, length + MAX_DOUBLED_LENGTH, sizeof(uint32_t)) != NULL;
}

INLINE bool poll_window(workspace *work, row r, uint64_t true_key, poll *votes, size_t width) {
    /* The tile's type, and so the range of its keys, may have changed. */
    const uint64_t last = work->window.first + (work->window.length - 1);
    if (!work->window.length || last > UINT64_MAX >> (64 - 8 * width)) return false;
    return is_dense(work->window, r) ? poll_dense(work, r, true_key, votes, width)
                                     : poll_sparse(work, r, true_key, votes, width);
}
