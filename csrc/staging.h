/* Cuts the input into tiles. Native integers that are contiguous along an axis can be read in
 * place. All else is "staged": copied, a cache-sized tile at a time, into the narrowest integer
 * type that holds it. So are wide integers, where narrow ones are enough faster to count. */
#ifndef BVD_STAGING_H
#define BVD_STAGING_H

#include "kernels.h"

typedef struct {
    bvd_input input;
    const kernel_table *kernels;
    bool reversed; /* `input` has the examples from last to first, so that addresses rise */
    bool readable_in_place;
    bool rows;         /* an example's cells lie closer together than a model's */
    bool one_run;      /* rows are staged with their gaps, which have held only labels so far */
    size_t type_index; /* the narrowest staging type that has not yet failed */
    buffer truth;
    buffer predictions;
} tile_reader;

tile_reader bvd_reader_open(const bvd_input *input, const kernel_table *kernels);
void bvd_reader_close(tile_reader *reader);

/* How a tile is going to be counted. */
typedef enum {
    BY_CONTEST,
    BY_CLASSES,   /* in full, and the classes seem few enough for a pass each */
    BY_HISTOGRAM, /* in full otherwise */
} counting_method;

/* Gives a tile of at least one example from the start of [start, stop). It is valid until the next
 * call. A staged tile is padded, so that it can be read in whole vectors along both axes. */
bvd_status bvd_read_tile(tile_reader *reader, size_t start, size_t stop, counting_method method,
                         tile *out);

#endif
