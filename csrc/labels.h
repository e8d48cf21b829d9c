/* Copies runs of labels of any type and stride as native integers of one type. */
#ifndef BVD_LABELS_H
#define BVD_LABELS_H

#include "kernels.h"

typedef struct {
    const bvd_column *first;
    bool are_listed; /* each has a column, after `first`; otherwise they lie `step` bytes apart */
    ptrdiff_t step;
    size_t n_runs;
    size_t start, count; /* the cells to copy from each */
    bool are_rows;       /* later runs are read next, rather than later cells of these; a hint */
} label_runs;

/* Puts the copies `pitch` bytes apart. False if a label is unreadable, or is not below n_classes
 * unless that is 0. One or two bytes may also be refused for a label at the end of their range, or
 * for a long lookup. */
bool bvd_copy_labels(const kernel_table *kernels, const label_runs *runs, size_t n_classes,
                     char *to, size_t pitch, bvd_type type);

#endif
