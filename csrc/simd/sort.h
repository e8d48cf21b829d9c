/* Sorts an array of vectors, each lane by itself, with a bitonic network. Labels need only be
 * brought together, so their order is whichever compares fastest: unsigned for bytes, else signed.
 */

/* Vectors in registers at once, for three stages of the network between stores. */
enum { SORT_BLOCK = 8 };

/* In place of a width, for lanes of doubles. */
enum { OF_DOUBLES = 0 };

INLINE void sort_two(vec *low, vec *high, size_t width) {
    const vec a = *low, b = *high;
    if (width == OF_DOUBLES) {
        *low = min_doubles(a, b);
        *high = max_doubles(a, b);
    } else if (width <= 2) {
        *low = width == 1 ? min_bytes(a, b) : min_int16(a, b);
        *high = width == 1 ? max_bytes(a, b) : max_int16(a, b);
#ifdef HAS_MIN_INT32
    } else if (width == 4) {
        *low = min_int32(a, b);
        *high = max_int32(a, b);
#endif
    } else {
        const vec swap = (a ^ b) & less_signed(b, a, width);
        *low = a ^ swap;
        *high = b ^ swap;
    }
}

/* The stages that merge each `size` vectors of a block. Two sorted halves are first compared
 * as mirror images; what that leaves is not. */
INLINE void merge_block(vec *block, size_t size, bool mirrored, size_t width) {
    UNROLL for (size_t stage = 1; stage <= lowest_bit(size); stage++) {
        const size_t distance = size >> stage;
        const size_t partner = mirrored && stage == 1 ? size - 1 : distance;
        UNROLL for (size_t k = 0; k < SORT_BLOCK; k++) {
            if (!(k & distance)) sort_two(&block[k], &block[k ^ partner], width);
        }
    }
}

/* Merges blocks of vectors that lie `stride` apart. Those from `count` on are padding. */
INLINE void merge_strided(vec *v, size_t count, size_t stride, bool mirrored, size_t width) {
    for (vec *start = v; start < v + count; start += SORT_BLOCK * stride) {
        for (size_t i = 0; i < stride; i++) {
            vec block[SORT_BLOCK], *places[SORT_BLOCK];
            UNROLL for (size_t k = 0; k < SORT_BLOCK; k++) {
                const bool reversed = mirrored && k >= SORT_BLOCK / 2;
                places[k] = start + k * stride + (reversed ? stride - 1 - i : i);
                block[k] = *places[k];
            }
            merge_block(block, SORT_BLOCK, mirrored, width);
            UNROLL for (size_t k = 0; k < SORT_BLOCK; k++)
                *places[k] = block[k];
        }
    }
}

/* `v` needs room for `count` rounded up to a power of two. */
INLINE void sort_lanes_of_width(vec *v, size_t count, size_t width) {
    size_t length = SORT_BLOCK;
    while (length < count) length *= 2;
    const vec last = width == OF_DOUBLES ? (vec)all((double)INFINITY)
                     : width == 1        ? ~(vec){0}
                                         : max_signed(width);
    for (size_t j = count; j < length; j++) v[j] = last;

    for (vec *start = v; start < v + count; start += SORT_BLOCK) {
        vec block[SORT_BLOCK];
        UNROLL for (size_t k = 0; k < SORT_BLOCK; k++)
            block[k] = start[k];
        merge_block(block, 2, true, width);
        merge_block(block, 4, true, width);
        merge_block(block, 8, true, width);
        UNROLL for (size_t k = 0; k < SORT_BLOCK; k++)
            start[k] = block[k];
    }
    for (size_t size = 2 * SORT_BLOCK; size <= length; size *= 2) {
        merge_strided(v, count, size / SORT_BLOCK, true, width);
        for (size_t stride = size / SORT_BLOCK / SORT_BLOCK; stride > 1; stride /= SORT_BLOCK) {
            merge_strided(v, count, stride, false, width);
        }
        /* This may repeat a stage or two, which changes nothing. */
        merge_strided(v, count, 1, false, width);
    }
}

OUT_OF_LINE void sort_doubles(vec *v, size_t count) { sort_lanes_of_width(v, count, OF_DOUBLES); }
