/* bvd_resample(), for the losses that have kernels. */

KERNEL bvd_status resample(const bvd_problem *p, size_t start, size_t stop,
                           const bvd_resamples *resamples, bvd_sums *sums) {
    const bool is_squared = p->loss == BVD_SQUARED;
    batch b = {
        .problem = p,
        .resamples = resamples,
        .start = start,
        .stop = stop,
        .truth_reader = open_panels(p, &p->truth, false),
        .reader = open_panels(p, &p->predictions, false),
        .cell_bytes = is_squared ? sizeof(double) : sizeof(int32_t),
    };
    /* Transposing reads whole vectors of models. */
    const size_t n_columns = 1 + round_up(p->predictions.n_models, VECTOR_BYTES / sizeof(int32_t));
    bvd_status status = BVD_OUT_OF_MEMORY;
    if (reserve(&b.cells, n_columns * BATCH, b.cell_bytes)) {
        status = is_squared ? resample_squared(&b, sums) : resample_zero_one(&b, sums);
    }
    for (size_t r = 0; r < resamples->n_resamples; r++) {
        sums[r].loss = sums[r].bias + sums[r].net_variance;
    }
    close_panels(&b.truth_reader);
    close_panels(&b.reader);
    free(b.cells.data);
    return status;
}
