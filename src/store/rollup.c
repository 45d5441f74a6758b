#include "store/rollup.h"

#include "store/cover.h"
#include "store/fold-cgroups.h"
#include "store/note.h"
#include "store/store-settings.h"

/* A mark splits a sum for as long as the tier lasts, so without these, marks could crowd out whole days. */
#define SPLITS_IN_STEP 15
#define SPLITS_IN_TIER 1000

/* Neighbouring items that no sum of the tier, or of a coarser one, has yet. */
typedef struct Run {
    const Shelf *marks;
    const Shelf *sums;
    unsigned tier;
    EpochHeader header;
    EpochHeader last_header;
    SectionMask common_sections;
    uint32_t largest_size;
} Run;

static bool user_mark_at(const Shelf *marks, int64_t time_ns) {
    for (size_t i = marks->n_items; i-- > 0 && marks->items[i].header.span.start_ns >= time_ns;)
        if (marks->items[i].header.span.start_ns == time_ns &&
            note_of(&marks->items[i]).numbers[NOTE_MARK_KIND] == MARK_USER)
            return true;
    return false;
}

static int64_t step_of(const EpochHeader *header, unsigned tier) {
    return span_middle(header->span) / tier_step_ns(tier);
}

/* Marks split no sum that lies in this step or an earlier one. */
static int64_t find_full_step(const Shelf *sums, unsigned tier) {
    size_t n_splits = 0;
    size_t n_in_step = 0;
    int64_t step = -1;
    SHELF_FOREACH(sum, sums) {
        bool is_split = step_of(&sum->header, tier) == step;
        n_splits += is_split;
        n_in_step = is_split ? n_in_step + 1 : 1;
        step = step_of(&sum->header, tier);
    }
    if (n_splits >= SPLITS_IN_TIER)
        return INT64_MAX;
    return n_in_step >= SPLITS_IN_STEP ? step : -1;
}

static bool continues(const Run *run, const EpochHeader *next) {
    int64_t step = step_of(next, run->tier);
    return step == step_of(&run->last_header, run->tier) && epochs_adjoin(&run->last_header, next) &&
           (!user_mark_at(run->marks, next->span.start_ns) || step <= find_full_step(run->sums, run->tier));
}

/* Returns 1 once something follows the run that is not part of it. */
static int extend_run(const Item *root, int64_t step, void *context) {
    (void)step;
    Run *run = context;
    bool is_finer = key_shelf(root->key) > tier_shelf(run->tier);
    if (run->header.n_epochs > 0 && (!is_finer || !continues(run, &root->header)))
        return 1;
    if (is_finer) {
        epoch_header_add(&run->header, &root->header);
        run->last_header = root->header;
        run->common_sections &= root->sections;
        run->largest_size = MAX(run->largest_size, root->size);
    }
    return 0;
}

static bool find_run(Archive *archive, unsigned tier, uint64_t after_epoch, uint64_t last_epoch, Run *run) {
    LOCK_SCOPE(&archive->lock);
    const Shelf *shelves = archive->catalog.shelves;
    *run = (Run){&shelves[SHELF_MARKS], &shelves[tier_shelf(tier)], tier, .common_sections = ALL_SECTIONS};
    const ReadRequest rest = {.first_epoch = after_epoch + 1, .last_epoch = last_epoch};
    return cover_walk(&archive->catalog, &rest, 0, extend_run, run) > 0;
}

static int roll_run(Archive *archive, History *reader, const Run *run, Packer *packer, uint64_t detail_limit,
                    Error *error) {
    SectionMask margins = ALL_SECTIONS & ~detail_sections();
    ReadRequest request = {
        .first_epoch = run->header.first,
        .last_epoch = run->header.last,
        .sections = margins | (run->largest_size <= detail_limit ? run->common_sections : 0),
    };
    AUTO_EPOCH Epoch *sum = NULL;
    int r = history_sum(reader, &request, &sum, error);
    /* If part of the run was lost meanwhile, the next pass finds what is left. */
    if (r < 0 || sum->header.n_epochs != run->header.n_epochs)
        return r;
    if (fold_cgroups(sum, FOLDED_CGROUP_LIMIT) < 0 || epoch_bound(sum) < 0)
        return error_no_memory(error);

    r = packer_pack(packer, sum, request.sections, error);
    if (r >= 0 && packer->item.size > detail_limit && (packer->item.sections & ~margins))
        r = packer_pack(packer, sum, margins, error);
    if (r < 0)
        return r;
    LOCK_SCOPE(&archive->lock);
    return packer_shelve(packer, &archive->catalog, error);
}

int rollup_tier(Archive *archive, Packer *packer, uint64_t last_epoch, uint64_t detail_limit, Error *error) {
    CLEANUP(history_freep) History *reader = NULL;
    int r = archive_reader_new(archive, &reader, error);
    for (Run run = {0}; r >= 0 && find_run(archive, packer->tier, run.header.last, last_epoch, &run);)
        r = roll_run(archive, reader, &run, packer, detail_limit, error);
    buffer_clear(&packer->packed);
    return r;
}
