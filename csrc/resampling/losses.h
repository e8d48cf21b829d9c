/* bvd_resample(), for the losses that have kernels. */

KERNEL bvd_status resample(const bvd_problem *p, size_t start, size_t stop,
                           const bvd_resamples *resamples, bvd_sums *sums) {
    batch b = {
        .problem = p,
        .resamples = resamples,
        .start = start,
        .stop = stop,
        .truth_reader = open_panels(p, &p->truth, false),
        .reader = open_panels(p, &p->predictions, false),
    };
    /* Transposing reads whole vectors of models. */
    const size_t width = n_outputs(&p->predictions);
    const size_t n_columns =
        round_up(p->predictions.n_models * width, VECTOR_BYTES / sizeof(int32_t));
    bvd_status status = BVD_OUT_OF_MEMORY;
    if (reserve(&b.truth, width * BATCH, sizeof(double)) &&
        reserve(&b.cells, n_columns * BATCH, bytes_per_cell(&p->predictions))) {
        status = p->loss == BVD_ZERO_ONE ? resample_zero_one(&b, sums) : resample_squared(&b, sums);
    }
    for (size_t r = 0; r < resamples->n_resamples; r++) {
        sums[r].loss = sums[r].bias + sums[r].net_variance;
    }
    close_panels(&b.truth_reader);
    close_panels(&b.reader);
    free(b.truth.data), free(b.cells.data);
    return status;
}
