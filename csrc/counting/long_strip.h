/* A strip of byte labels from more models than a byte can count, where it lies in a staged tile. */

INLINE void record_long_strip(workspace *work, const tile *t, size_t index, size_t n_examples,
                              vec first, uint32_t (*counts)[VECTOR_BYTES], size_t n_classes) {
    uint32_t top[VECTOR_BYTES] = {0}, n_modes[VECTOR_BYTES] = {0}, lowest[VECTOR_BYTES] = {0};
    for (size_t c = 0; c < n_classes; c++) {
        for (size_t i = 0; i < VECTOR_BYTES; i++)
            top[i] = counts[c][i] > top[i] ? counts[c][i] : top[i];
    }
    for (size_t c = 0; c < n_classes; c++) {
        for (size_t i = 0; i < VECTOR_BYTES; i++) {
            n_modes[i] += counts[c][i] == top[i];
            lowest[i] += !n_modes[i];
        }
    }
    for (size_t i = 0; i < n_examples; i++) {
        const uint64_t first_key = first[i] ^ sign_bit(t->type);
        const uint64_t true_key = read_true_key(t, index + i, 1), place = true_key - first_key;
        const size_t true_votes = place < n_classes ? counts[place][i] : 0;
        record(work, true_key, (poll){true_votes, top[i], n_modes[i], first_key + lowest[i]});
    }
}

/* Records a vector of examples from `index` on, unless their labels lie too far apart. */
OUT_OF_LINE bool count_long_strip(workspace *work, const tile *t, size_t index) {
    const size_t n_examples = min_size(VECTOR_BYTES, t->n_examples - index);
    const size_t n_models = t->n_models, step = (size_t)t->pitch / VECTOR_BYTES;
    const vec *strip = (const vec *)(t->data + index), order = signed_order(t->type, 1);
    lane_range range;
    /* A few models are usually enough to refuse. */
    const size_t samples[] = {MAX_PAIRED_MODELS, n_models};
    for (size_t k = 0; k < 2; k++) {
        range = find_lane_range(strip, step, samples[k], order);
        range.span &= first_bytes(n_examples);
        if (!fits_classes(range, MAX_STRIP_CLASSES) || n_models > UINT32_MAX) return false;
    }

    uint32_t counts[MAX_STRIP_CLASSES][VECTOR_BYTES] = {0};
    size_t n_classes = 0;
    for (size_t j = 0; j < n_models; j += BYTE_COUNTER_MAX) {
        vec batch[MAX_STRIP_CLASSES];
        const size_t length = min_size(BYTE_COUNTER_MAX, n_models - j);
        n_classes = count_lane_range(strip + j * step, step, length, range, batch);
        const uint8_t *bytes = (const uint8_t *)batch;
        for (size_t c = 0; c < n_classes; c++) {
            for (size_t i = 0; i < VECTOR_BYTES; i++) counts[c][i] += bytes[c * VECTOR_BYTES + i];
        }
    }
    record_long_strip(work, t, index, n_examples, range.first, counts, n_classes);
    return true;
}
