/* Zero-one loss, with a resample in each vector lane. A class's votes in all the resamples are
 * the sum of its models' rows of times drawn. The true class and one rival have what the others
 * leave, so their rows need not be added.
 *
 * The loops over the resamples are plain C that the compiler vectorises. */

#define EACH_RESAMPLE(r) for (size_t r = 0; r < BVD_MAX_RESAMPLES; r++)

typedef int16_t vote_counts[BVD_MAX_RESAMPLES];

/* Weighted, over one batch. Without gaps, all but the first two count votes and not shares. */
typedef struct {
    float weight[BVD_MAX_RESAMPLES], bias[BVD_MAX_RESAMPLES];
    float variance_on_clear[BVD_MAX_RESAMPLES]; /* where the true class always has a majority */
    float variance[BVD_MAX_RESAMPLES], on_unbiased[BVD_MAX_RESAMPLES], on_biased[BVD_MAX_RESAMPLES];
} vote_sums;

typedef struct {
    int32_t label;
    uint32_t last; /* 1 + the position of its last voter in the list; 0 in a free slot */
} rival_slot;

typedef struct {
    size_t n_models;
    const uint8_t *rows; /* each model's times drawn, BVD_MAX_TIMES_PITCH apart */
    size_t safe_rows;    /* so many can be added in bytes */
    bool lowest_wins;
    uint16_t *voters, *rivals, *earlier, *one_class; /* lists with room for every model */
    rival_slot *table;                               /* all free between examples */
    vote_sums sums;
} recount;

/* Of one example, in each resample. */
typedef struct {
    vote_counts cast, right, top_rival;
    vote_counts level; /* rivals that have as many votes as the true class, and may take its win */
} standings;

OUT_OF_LINE void add_up_votes(const recount *c, const uint16_t *models, size_t count,
                              int16_t *restrict votes) {
    enum { N_VECTORS = (BVD_MAX_RESAMPLES + VECTOR_BYTES - 1) / VECTOR_BYTES };
    size_t k = 0;
    do {
        const bool is_first = k == 0;
        vec sums[N_VECTORS] = {{0}};
        for (const size_t stop = min_size(count, k + c->safe_rows); k < stop; k++) {
            const vec *times = (const vec *)(c->rows + (size_t)models[k] * BVD_MAX_TIMES_PITCH);
            UNROLL for (size_t v = 0; v < N_VECTORS; v++)
                sums[v] += times[v];
        }
        vec stored[N_VECTORS];
        UNROLL for (size_t v = 0; v < N_VECTORS; v++)
            stored[v] = sums[v];
        const uint8_t *bytes = (const uint8_t *)stored;
        if (is_first) {
            EACH_RESAMPLE(r) votes[r] = bytes[r];
        } else {
            EACH_RESAMPLE(r) votes[r] = (int16_t)(votes[r] + bytes[r]);
        }
    } while (k < count);
}

INLINE void meet_rival(const recount *c, standings *restrict s, const int16_t *restrict votes,
                       bool is_lower) {
    const int16_t may_win = is_lower || !c->lowest_wins;
    EACH_RESAMPLE(r) {
        s->top_rival[r] = votes[r] > s->top_rival[r] ? votes[r] : s->top_rival[r];
        s->level[r] = (int16_t)(s->level[r] + (votes[r] == s->right[r] ? may_win : 0));
    }
}

/* Chains the voters of each class through a hash table, and returns how many classes there are.
 * Their slots are listed in c->rivals. */
INLINE size_t chain_by_class(recount *c, const int32_t *labels, size_t n_voters) {
    const int bits = 64 - __builtin_clzll(n_voters) + 1;
    const uint32_t mask = (1u << bits) - 1;
    size_t n_classes = 0;
    for (size_t k = 0; k < n_voters; k++) {
        const int32_t label = labels[c->voters[k]];
        uint32_t at = (uint32_t)label * 0x9e3779b1u >> (32 - bits);
        while ((c->table[at].last != 0) & (c->table[at].label != label)) at = (at + 1) & mask;
        c->earlier[k] = (uint16_t)c->table[at].last;
        c->rivals[n_classes] = (uint16_t)at;
        n_classes += c->table[at].last == 0;
        c->table[at] = (rival_slot){label, (uint32_t)k + 1};
    }
    return n_classes;
}

/* c->voters holds the models that are wrong. */
OUT_OF_LINE void meet_rivals(recount *c, const int32_t *labels, int32_t truth, size_t n_wrong,
                             standings *restrict s) {
    const int32_t first_rival = labels[c->voters[0]];
    size_t n_others = 0;
    for (size_t k = 1; k < n_wrong; k++) {
        const uint16_t model = c->voters[n_others] = c->voters[k];
        n_others += labels[model] != first_rival;
    }
    vote_counts left, votes;
    EACH_RESAMPLE(r) {
        left[r] = (int16_t)(s->cast[r] - s->right[r]);
        s->top_rival[r] = s->level[r] = 0;
    }
    for (size_t n_classes = n_others ? chain_by_class(c, labels, n_others) : 0; n_classes--;) {
        rival_slot *rival = &c->table[c->rivals[n_classes]];
        size_t count = 0;
        for (size_t k = rival->last; k; k = c->earlier[k - 1]) {
            c->one_class[count++] = c->voters[k - 1];
        }
        rival->last = 0;
        add_up_votes(c, c->one_class, count, votes);
        meet_rival(c, s, votes, rival->label < truth);
        EACH_RESAMPLE(r) left[r] = (int16_t)(left[r] - votes[r]);
    }
    meet_rival(c, s, left, first_rival < truth);
}

INLINE size_t list_voters(const int32_t *labels, size_t n_models, int32_t label, bool against,
                          bool has_gaps, uint16_t *restrict list) {
    size_t count = 0;
    for (size_t j = 0; j < n_models; j++) {
        list[count] = (uint16_t)j;
        count += ((labels[j] != label) == against) & (!has_gaps || labels[j] != GAP);
    }
    return count;
}

INLINE void recount_example(recount *restrict c, const int32_t *labels, int32_t truth, float weight,
                            const uint8_t *restrict times, bool has_gaps) {
    vote_sums *sums = &c->sums;
    standings s;
    if (has_gaps) {
        add_up_votes(c, c->voters, list_voters(labels, c->n_models, GAP, true, false, c->voters),
                     s.cast);
    } else {
        EACH_RESAMPLE(r) s.cast[r] = (int16_t)c->n_models;
    }
    float drawn[BVD_MAX_RESAMPLES], shares[BVD_MAX_RESAMPLES];
    const float *per_vote = has_gaps ? shares : drawn;
    EACH_RESAMPLE(r) {
        drawn[r] = weight * (float)(times[r] * (!has_gaps || s.cast[r] > 0));
        if (has_gaps) shares[r] = drawn[r] / (float)(s.cast[r] + (s.cast[r] == 0));
        sums->weight[r] += drawn[r];
    }
    const size_t n_wrong = list_voters(labels, c->n_models, truth, true, has_gaps, c->voters);
    if (!n_wrong) return;

    vote_counts wrong;
    add_up_votes(c, c->voters, n_wrong, wrong);
    int16_t is_contested = 0;
    EACH_RESAMPLE(r) {
        s.right[r] = (int16_t)(s.cast[r] - wrong[r]);
        is_contested |= (int16_t)((wrong[r] >= s.right[r]) & (wrong[r] > 0));
    }
    if (!is_contested) {
        EACH_RESAMPLE(r) sums->variance_on_clear[r] += per_vote[r] * wrong[r];
        return;
    }
    meet_rivals(c, labels, truth, n_wrong, &s);
    const int16_t most_level = c->lowest_wins ? 0 : INT16_MAX;
    EACH_RESAMPLE(r) {
        const int16_t top = s.right[r] > s.top_rival[r] ? s.right[r] : s.top_rival[r];
        const int16_t leads = (s.right[r] == top) & (s.level[r] <= most_level);
        const float unbiased = leads / (1.0f + s.level[r]), biased = 1 - unbiased;
        sums->bias[r] += drawn[r] * biased;
        sums->variance[r] += per_vote[r] * (int16_t)(s.cast[r] - top);
        sums->on_unbiased[r] += per_vote[r] * unbiased * wrong[r];
        sums->on_biased[r] += per_vote[r] * biased * s.right[r];
    }
}

INLINE void flush_votes(recount *c, const batch *b, bvd_sums *sums) {
    const double per_vote = b->problem->omit ? 1 : 1 / (double)c->n_models;
    const vote_sums *from = &c->sums;
    for (size_t r = 0; r < b->resamples->n_resamples; r++) {
        const double clear = from->variance_on_clear[r];
        sums[r].total_weight += from->weight[r];
        sums[r].bias += from->bias[r];
        sums[r].variance += per_vote * (clear + from->variance[r]);
        sums[r].variance_on_unbiased += per_vote * (clear + from->on_unbiased[r]);
        sums[r].variance_on_biased += per_vote * from->on_biased[r];
    }
    memset(&c->sums, 0, sizeof c->sums);
}

/* Returns the most times that a model is drawn, or 1. */
INLINE size_t copy_model_rows(bvd_times models, uint8_t *restrict rows) {
    uint8_t most = 1;
    for (size_t j = 0; j < models.n_units; j++) {
        for (size_t r = 0; r < models.pitch; r++) {
            const uint8_t times = models.counts[j * models.pitch + r];
            rows[j * BVD_MAX_TIMES_PITCH + r] = times;
            most = times > most ? times : most;
        }
    }
    return most;
}

OUT_OF_LINE bvd_status resample_zero_one(batch *b, bvd_sums *sums) {
    const size_t m = b->problem->predictions.n_models;
    const size_t length = round_up(m, VECTOR_BYTES / sizeof(int32_t));
    buffer rows = {0}, lists = {0}, table = {0}, by_example = {0};
    recount c = {.n_models = m,
                 .rows = reserve(&rows, m, BVD_MAX_TIMES_PITCH),
                 .lowest_wins = b->problem->ties == BVD_TIES_LOWEST,
                 .voters = reserve(&lists, 4 * m, sizeof(uint16_t)),
                 .table = reserve(&table, 4 * m, sizeof(rival_slot))};
    int32_t *labels = reserve(&by_example, BATCH * length, sizeof(int32_t));
    bvd_status status = c.rows && c.voters && c.table && labels ? BVD_OK : BVD_OUT_OF_MEMORY;
    if (status == BVD_OK) {
        c.rivals = c.voters + m, c.earlier = c.voters + 2 * m, c.one_class = c.voters + 3 * m;
        const size_t most = copy_model_rows(b->resamples->models, rows.data);
        c.safe_rows = m <= UINT8_MAX ? m : UINT8_MAX / most;
    }
    for (size_t first = b->start; status == BVD_OK && first < b->stop; first += BATCH) {
        if ((status = read_batch(b, first)) != BVD_OK) break;
        const int32_t *truth = b->truth.data;
        transpose(b->cells.data, BATCH * sizeof(int32_t), length, BATCH, 0, (char *)labels,
                  sizeof(int32_t));
        for (size_t i = 0; i < b->count; i++) {
            const float weight = (float)b->weights[i];
            if (!b->problem->omit) {
                recount_example(&c, labels + i * length, truth[i], weight, b->times[i], false);
            } else if (truth[i] != GAP) {
                recount_example(&c, labels + i * length, truth[i], weight, b->times[i], true);
            }
        }
        flush_votes(&c, b, sums);
    }
    for (size_t r = 0; r < b->resamples->n_resamples; r++) {
        sums[r].net_variance = sums[r].variance_on_unbiased - sums[r].variance_on_biased;
    }
    free(rows.data), free(lists.data), free(table.data), free(by_example.data);
    return status;
}
