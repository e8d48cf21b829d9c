/* Between the rows and the lanes layout. */

/* Reads one piece from each of VECTOR_BYTES / width runs. out[i] gets the i-th label
 * of every run, for each of the PIECE_BYTES / width labels in a piece. */
INLINE void transpose_pieces(const char *from, ptrdiff_t pitch, vec *out, size_t width) {
    const size_t count = PIECE_BYTES / width, half = count / 2;
    vec v[PIECE_BYTES], mixed[PIECE_BYTES];
    UNROLL for (size_t i = 0; i < count; i++) {
        v[i] = load_pieces(from + (ptrdiff_t)i * pitch, (ptrdiff_t)count * pitch);
    }
    /* log2(count) perfect shuffles transpose a square. */
    UNROLL for (size_t round = 0; round < lowest_bit(count); round++) {
        UNROLL for (size_t i = 0; i < half; i++) {
            mixed[2 * i] = interleave_low(v[i], v[i + half], width);
            mixed[2 * i + 1] = interleave_high(v[i], v[i + half], width);
        }
        UNROLL for (size_t i = 0; i < count; i++)
            v[i] = mixed[i];
    }
    UNROLL for (size_t i = 0; i < count; i++)
        out[i] = v[i];
}

/* Copies one example of either layout, putting its labels `step` bytes apart. */
INLINE void gather_example(const tile *t, size_t index, char *restrict to, size_t step,
                           size_t width) {
    const tile source = *t; /* a copy that the stores cannot alias */
    for (size_t j = 0; j < source.n_models; j++) {
        const char *from = source.rows ? tile_run(&source, index) + j * width
                                       : tile_run(&source, j) + index * width;
        memcpy(to + j * step, from, width);
    }
}
