/* The smallest use of the core from plain C. Prints loss, bias and net variance. */
#include <stdio.h>

#include "bvd.h"

int main(void) {
    const int32_t truth[4] = {0, 1, 2, 1};
    const int32_t predictions[4][5] = {
        {0, 0, 0, 1, 2}, {0, 0, 0, 1, 2}, {1, 1, 2, 2, 0}, {1, 1, 1, 1, 1}};
    const bvd_input input = {
        .n_examples = 4,
        .truth = {.data = truth, .type = BVD_INT32, .stride = sizeof truth[0]},
        .predictions.n_models = 5,
        .predictions.matrix = {.data = predictions,
                               .type = BVD_INT32,
                               .stride = sizeof predictions[0]},
        .predictions.model_stride = sizeof predictions[0][0],
    };
    bvd_summary summary;
    if (bvd_decompose(&input, BVD_TIES_AVERAGE, &summary) != BVD_OK) return 1;
    printf("%g %g %g\n", summary.loss, summary.bias, summary.net_variance);
    return 0;
}
