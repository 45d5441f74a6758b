#include "store/rollup.h"

#include "store/cover.h"
#include "store/fold-cgroups.h"
#include "store/note.h"
#include "store/store-settings.h"

/* A mark splits a sum for as long as the tier lasts, so without these, marks could crowd out whole days. */
#define SPLITS_IN_STEP 15
#define SPLITS_IN_TIER 1000

/* History of an earlier release has none, and making them all would hold up the writing of new epochs. */
#define SUMMARIES_AT_ONCE 8

/* Neighbouring items that no sum of the tier, or of a coarser one, has yet. */
typedef struct Run {
    EpochHeader header;
    SectionMask common_sections;
    uint32_t largest_size;
    size_t n_items;
    bool is_oldest;
} Run;

static bool user_mark_at(const Partition *marks, int64_t time_ns) {
    for (size_t i = marks->n_items; i-- > 0 && marks->items[i].header.span.start_ns >= time_ns;)
        if (marks->items[i].header.span.start_ns == time_ns &&
            note_of(&marks->items[i]).numbers[NOTE_MARK_KIND] == MARK_USER)
            return true;
    return false;
}

static int64_t step_of(const EpochHeader *header, unsigned tier) {
    return span_middle(header->span) / tier_step_ns(tier);
}

int64_t rollup_time_left_ns(const EpochHeader *epoch) {
    int64_t length_ns = MAX(span_length(epoch->span), (int64_t)1);
    int64_t last_middle_ns = (step_of(epoch, 1) + 1) * tier_step_ns(1) - 1;
    return (last_middle_ns - span_middle(epoch->span)) / length_ns * length_ns;
}

/* Marks split no sum that lies in this step or an earlier one. */
static int64_t find_full_step(const Partition *sums, unsigned tier) {
    size_t n_splits = 0;
    size_t n_in_step = 0;
    int64_t step = -1;
    PARTITION_FOREACH(sum, sums) {
        bool is_split = step_of(&sum->header, tier) == step;
        n_splits += is_split;
        n_in_step = is_split ? n_in_step + 1 : 1;
        step = step_of(&sum->header, tier);
    }
    if (n_splits >= SPLITS_IN_TIER)
        return INT64_MAX;
    return n_in_step >= SPLITS_IN_STEP ? step : -1;
}

static bool continues(const Catalog *catalog, unsigned tier, const EpochHeader *last, const EpochHeader *next) {
    int64_t step = step_of(next, tier);
    return step == step_of(last, tier) && epochs_adjoin(last, next) &&
           (tier > TOP_TIER || !user_mark_at(&catalog->partitions[PARTITION_MARKS], next->span.start_ns) ||
            step <= find_full_step(&catalog->partitions[tier_partition(tier)], tier));
}

/* A run is complete once something follows it that is not part of it, or, as epochs wait for this to be written, is due
 * to. */
static bool find_run(Archive *archive, unsigned tier, uint64_t after_epoch, uint64_t last_epoch, Run *run) {
    LOCK_SCOPE(&archive->lock);
    *run = (Run){.common_sections = ALL_SECTIONS};
    const ReadRequest rest = {.first_epoch = after_epoch + 1, .last_epoch = last_epoch};
    const Item *last = NULL;
    COVER_FOREACH(root, &archive->catalog, &rest, 0) {
        unsigned root_tier = partition_tier(key_partition(root->key));
        bool is_finer = root_tier < tier;
        if (last && (!is_finer || !continues(&archive->catalog, tier, &last->header, &root->header)))
            return true;
        if (!is_finer)
            continue;
        if (tier > TOP_TIER && root_tier < TOP_TIER)
            return false;
        run->is_oldest |= run->n_items++ == 0 && root == cover_next(&archive->catalog, &all_history, 0);
        epoch_header_add(&run->header, &root->header);
        run->common_sections &= root->sections;
        run->largest_size = MAX(run->largest_size, root->size);
        last = root;
    }
    return tier == 1 && last && rollup_time_left_ns(&last->header) == 0;
}

static int roll_run(Archive *archive, const Run *run, Packer *packer, uint64_t detail_limit, Error *error) {
    SectionMask totals = ALL_SECTIONS & ~detail_sections();
    ReadRequest request = {
        .first_epoch = run->header.first,
        .last_epoch = run->header.last,
        .sections = totals | (run->largest_size <= detail_limit ? run->common_sections : 0),
    };
    AUTO_EPOCH Epoch *sum = NULL;
    int r = history_sum(&archive->history, &request, &sum, error);
    /* If part of the run was lost meanwhile, the next pass finds what is left. */
    if (r < 0 || sum->header.n_epochs != run->header.n_epochs)
        return r;
    if (fold_cgroups(sum, FOLDED_CGROUP_LIMIT) < 0 || epoch_bound(sum) < 0)
        return error_no_memory(error);

    r = packer_pack(packer, sum, request.sections, error);
    if (r >= 0 && packer->item.size > detail_limit && (packer->item.sections & ~totals))
        r = packer_pack(packer, sum, totals, error);
    if (r < 0)
        return r;
    LOCK_SCOPE(&archive->lock);
    return packer_insert(packer, &archive->catalog, error);
}

int rollup_tier(Archive *archive, Packer *packer, uint64_t last_epoch, uint64_t detail_limit, Error *error) {
    int r = 0;
    unsigned n_summaries = 0;
    for (Run run = {0}; r >= 0 && n_summaries < SUMMARIES_AT_ONCE &&
                        find_run(archive, packer->tier, run.header.last, last_epoch, &run);) {
        /* The oldest would be made again each time that a part of it ages out. */
        if (packer->tier > TOP_TIER && (run.n_items < 2 || run.is_oldest))
            continue;
        n_summaries += packer->tier > TOP_TIER;
        r = roll_run(archive, &run, packer, detail_limit, error);
    }
    buffer_clear(&packer->packed);
    return r;
}
