/* The exact count: it walks the input tile by tile and picks a kernel for each. */
#include "run.h"
#include "staging.h"

/* After a contest that leaves too many examples open, a stretch of the input is counted in full.
 * It is long enough to make up for the waste. */
enum { MIN_FULL_EXAMPLES = 4096, FULL_TILES = 32 };

/* A contest over rows cannot give up, so it is tried on this many first. */
enum { TRIAL_EXAMPLES = 64 };

struct bvd_tally {
    tile_reader reader;
    workspace work;
    bool contests_succeed;
    size_t left_to_count_in_full;
};

static bool is_valid(const bvd_input *in) {
    return (unsigned)in->truth.type <= BVD_FLOAT64 && has_valid_types(&in->predictions) &&
           in->predictions.form == BVD_LABELS && !in->predictions.width;
}

bvd_status bvd_tally_new(const bvd_input *input, bvd_ties ties, bvd_isa isa, bvd_tally **tally) {
    const kernel_table *kernels = bvd_kernels(isa);
    *tally = NULL;
    if (!kernels || !is_valid(input) || (unsigned)ties > BVD_TIES_LOWEST) {
        return BVD_INVALID_ARGUMENT;
    }
    /* Whole cache lines, so that threads do not share one. */
    *tally = aligned_alloc(CACHE_LINE, round_up(sizeof **tally, CACHE_LINE));
    if (!*tally) return BVD_OUT_OF_MEMORY;
    **tally = (bvd_tally){.reader = bvd_reader_open(input, kernels), .work.ties = ties};
    /* Any base will do. This one wraps soon enough for tests to see it happen. */
    (*tally)->work.sparse_base = UINT32_MAX - 4096;
    return BVD_OK;
}

void bvd_tally_free(bvd_tally *tally) {
    if (!tally) return;
    bvd_reader_close(&tally->reader);
    free(tally->work.sums.shared.data);
    free(tally->work.rows.data);
    free(tally->work.lanes.data);
    free(tally->work.histogram.data);
    free(tally->work.sparse_histogram.data);
    free(tally->work.hash_table.data);
    free(tally);
}

/* False if the tile must be read again, and counted in full. */
static bool count_tile(bvd_tally *tally, const tile *t) {
    const counting_table *counting = tally->reader.kernels->counting;
    if (tally->left_to_count_in_full) {
        counting->count_in_full(&tally->work, t);
        tally->left_to_count_in_full -= min_size(tally->left_to_count_in_full, t->n_examples);
        return true;
    }
    tally->contests_succeed = !too_many_open(t, counting->count_by_contest(&tally->work, t));
    if (tally->contests_succeed) return true;
    tally->left_to_count_in_full = max_size(MIN_FULL_EXAMPLES, FULL_TILES * t->n_examples);
    return t->rows;
}

static counting_method next_method(const bvd_tally *tally) {
    if (!tally->left_to_count_in_full) return BY_CONTEST;
    return tally->work.window.length <= MAX_LANES ? BY_CLASSES : BY_HISTOGRAM;
}

static bvd_status count_range(bvd_tally *tally, size_t start, size_t stop) {
    while (start < stop) {
        const counting_method method = next_method(tally);
        const bool on_trial =
            tally->reader.rows && method == BY_CONTEST && !tally->contests_succeed;
        const size_t limit = on_trial ? min_size(stop, start + TRIAL_EXAMPLES) : stop;
        tile t;
        const bvd_status status = bvd_read_tile(&tally->reader, start, limit, method, &t);
        if (status != BVD_OK) return status;
        if (count_tile(tally, &t)) start += t.n_examples;
        if (tally->work.out_of_memory) return BVD_OUT_OF_MEMORY;
    }
    return BVD_OK;
}

bvd_status bvd_tally_add(bvd_tally *tally, size_t start, size_t stop) {
    const size_t n = tally->reader.input.n_examples;
    if (start > stop || stop > n) return BVD_INVALID_ARGUMENT;
    tally->work.sums.n_examples += stop - start;
    return tally->reader.reversed ? count_range(tally, n - stop, n - start)
                                  : count_range(tally, start, stop);
}

bvd_status bvd_tally_merge(bvd_tally *tally, const bvd_tally *other) {
    if (tally == other || tally->work.ties != other->work.ties ||
        tally->reader.input.predictions.n_models != other->reader.input.predictions.n_models) {
        return BVD_INVALID_ARGUMENT;
    }
    return bvd_totals_merge(&tally->work.sums, &other->work.sums) ? BVD_OK : BVD_OUT_OF_MEMORY;
}

bvd_summary bvd_tally_summary(const bvd_tally *tally) {
    return bvd_totals_summary(&tally->work.sums, tally->reader.input.predictions.n_models);
}

bvd_status bvd_decompose(const bvd_input *input, bvd_ties ties, bvd_summary *summary) {
    bvd_tally *tally;
    bvd_status status = bvd_tally_new(input, ties, bvd_isa_best(), &tally);
    if (status == BVD_OK) status = bvd_tally_add(tally, 0, input->n_examples);
    if (status == BVD_OK) *summary = bvd_tally_summary(tally);
    bvd_tally_free(tally);
    return status;
}
