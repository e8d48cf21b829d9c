/* Between the rows and the lanes layout. */

/* Reads one piece from each of VECTOR_BYTES / width runs. out[i] gets the i-th label
 * of every run, for each of the PIECE_BYTES / width labels in a piece. */
INLINE void transpose_pieces(const char *from, ptrdiff_t pitch, vec *out, size_t width) {
    const size_t count = PIECE_BYTES / width, half = count / 2;
    vec v[PIECE_BYTES], mixed[PIECE_BYTES];
    const char *starts[N_PIECES];
    UNROLL for (size_t k = 0; k < N_PIECES; k++)
        starts[k] = opaque(k ? starts[k - 1] + (ptrdiff_t)count * pitch : from);
    UNROLL for (size_t i = 0; i < count; i++) {
        const void *pieces[N_PIECES];
        UNROLL for (size_t k = 0; k < N_PIECES; k++)
            pieces[k] = starts[k] + (ptrdiff_t)i * pitch;
        v[i] = join_pieces(pieces);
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

INLINE void transpose_of_width(const char *from, ptrdiff_t pitch, size_t n_rows, size_t n_columns,
                               size_t ahead, char *to, size_t width) {
    const size_t strip_bytes = VECTOR_BYTES / width * (size_t)pitch;
    const size_t n_parts = PIECE_BYTES / width;
    const size_t line_step = max_size((size_t)pitch, CACHE_LINE);
    for (size_t i = 0; i < n_rows; i += VECTOR_BYTES / width) {
        for (size_t c = 0; c < n_columns; c += n_parts) {
            const char *start = from + (ptrdiff_t)i * pitch + c * width;
            for (size_t at = 0; c * width % CACHE_LINE == 0 && at < strip_bytes; at += line_step) {
                prefetch(start, ahead + at);
            }
            vec parts[PIECE_BYTES];
            transpose_pieces(start, pitch, parts, width);
            UNROLL for (size_t k = 0; k < n_parts; k++) {
                *(vec *)(to + ((c + k) * n_rows + i) * width) = parts[k];
            }
        }
    }
}

KERNEL void transpose(const char *from, ptrdiff_t pitch, size_t n_rows, size_t n_columns,
                      size_t ahead, char *to, size_t width) {
    WITH_WIDTH(width, transpose_of_width, from, pitch, n_rows, n_columns, ahead, to);
}
