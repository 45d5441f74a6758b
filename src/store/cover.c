#include "store/cover.h"

#include "base/clock.h"
#include "store/epoch-codec.h"

/* The two clocks are read one after the other, and the sampler can be preempted in between. */
#define WALL_STEP_THRESHOLD_NS (500 * NS_PER_MS)

const ReadRequest all_history = {.first_epoch = 1, .last_epoch = UINT64_MAX};

SectionMask detail_sections(void) {
    SectionMask mask = 0;
    for (Section section = 0; section < N_SECTIONS; section++)
        if (section_schema(section)->is_detail)
            mask |= SECTION_BIT(section);
    return mask;
}

bool epochs_adjoin(const EpochHeader *earlier, const EpochHeader *later) {
    if (earlier->span.end_ns != later->span.start_ns)
        return false;
    int64_t expected_wall_ns = earlier->wall_end_ns + span_length(later->span);
    return !later->wall_end_ns || llabs(later->wall_end_ns - expected_wall_ns) < WALL_STEP_THRESHOLD_NS;
}

static bool lies_after(const ReadRequest *request, const EpochHeader *header) {
    return request->first_epoch ? header->first > request->last_epoch : header->span.start_ns >= request->span.end_ns;
}

int64_t cover_step_at(const ReadRequest *request, int64_t time_ns) {
    int64_t start_ns = MAX(request->span.start_ns, -HISTORY_TIME_LIMIT);
    return request->step_ns > 0 ? (time_ns - start_ns) / request->step_ns : 0;
}

static bool fits_one_step(const ReadRequest *request, const EpochHeader *header) {
    Span span = header->span;
    bool inside = request->first_epoch ? header->first >= request->first_epoch && header->last <= request->last_epoch
                                       : span.start_ns >= request->span.start_ns && span.end_ns <= request->span.end_ns;
    /* Its parts would go by their middles, and a sum ends up to half an epoch off the round time. */
    int64_t slack_ns = MIN(span_length(span) / (int64_t)header->n_epochs, NS_PER_SECOND) / 2;
    return inside &&
           cover_step_at(request, span.start_ns + slack_ns) == cover_step_at(request, span.end_ns - MAX(slack_ns, 1));
}

/* The position of the first item that begins at this epoch or later, and does not end before the request. */
static size_t first_candidate(const Partition *partition, const ReadRequest *request, uint64_t first) {
    if (!request->first_epoch)
        return MAX(partition_position(partition, first), partition_position_at(partition, request->span.start_ns));
    size_t position = partition_position(partition, MAX(first, request->first_epoch));
    const EpochHeader *before = position > 0 ? &partition->items[position - 1].header : NULL;
    return position - (before && before->first >= first && before->last >= request->first_epoch);
}

static const Item *find(const Catalog *catalog, const ReadRequest *request, unsigned tier, uint64_t first,
                        uint64_t last);

/* Whether this tier and finer ones still hold all of the sum, with any of these sections unless there are none. */
static bool held_in_tier(const Catalog *catalog, const EpochHeader *sum, unsigned tier, SectionMask any_of) {
    uint64_t n_epochs = 0;
    for (const Item *part = find(catalog, &all_history, tier, sum->first, sum->last); part;
         part = find(catalog, &all_history, tier, part->header.last + 1, sum->last))
        if (!any_of || (part->sections & any_of))
            n_epochs += part->header.n_epochs;
    return n_epochs == sum->n_epochs;
}

static bool should_split(const Catalog *catalog, const ReadRequest *request, const Item *item, unsigned tier) {
    if (!fits_one_step(request, &item->header) || request->step_ns == STEP_FINEST)
        return held_in_tier(catalog, &item->header, tier - 1, 0);
    SectionMask lacking = request->sections ? request->sections & detail_sections() & ~item->sections : 0;
    for (unsigned finer = 0; lacking && finer < tier; finer++)
        if (held_in_tier(catalog, &item->header, finer, lacking))
            return true;
    return false;
}

/* The first item of the cover within these epoch numbers. What lies between a tier's items is left to finer tiers. */
static const Item *find(const Catalog *catalog, const ReadRequest *request, unsigned tier, uint64_t first,
                        uint64_t last) {
    const Partition *partition = &catalog->partitions[tier_partition(tier)];
    for (size_t i = first_candidate(partition, request, first); i < partition->n_items; i++) {
        const Item *item = &partition->items[i];
        const EpochHeader *header = &item->header;
        if (header->last > last || lies_after(request, header))
            break;
        const Item *found =
            tier > 0 && header->first > first ? find(catalog, request, tier - 1, first, header->first - 1) : NULL;
        if (!found && tier > 0 && should_split(catalog, request, item, tier))
            found = find(catalog, request, tier - 1, header->first, header->last);
        else if (!found && read_request_takes(request, header))
            found = item;
        if (found)
            return found;
        first = header->last + 1;
    }
    return tier > 0 && first <= last ? find(catalog, request, tier - 1, first, last) : NULL;
}

const Item *cover_next(const Catalog *catalog, const ReadRequest *request, uint64_t after_epoch) {
    return find(catalog, request, N_TIERS - 1, after_epoch + 1, KEY_NUMBER_LIMIT);
}

bool cover_is_cut(const Catalog *catalog, uint64_t first_epoch, uint64_t after_epoch) {
    for (unsigned tier = 1; tier < N_TIERS; tier++) {
        const Item *sum = catalog_holder(catalog, tier, after_epoch);
        if (sum && sum->header.first >= first_epoch && sum->header.last > after_epoch &&
            !held_in_tier(catalog, &sum->header, tier - 1, 0))
            return true;
    }
    return false;
}

void cover_drop_orphans(Catalog *catalog) {
    for (unsigned tier = N_KEPT_TIERS; tier < N_TIERS; tier++)
        PARTITION_FOREACH(summary, &catalog->partitions[tier_partition(tier)])
            if (!held_in_tier(catalog, &summary->header, TOP_TIER, 0))
                catalog_drop(catalog, summary);
    catalog_sweep(catalog);
}

EpochHeader cover_header(const Catalog *catalog) {
    EpochHeader all = {0};
    COVER_FOREACH(root, catalog, &all_history, 0)
        epoch_header_add(&all, &root->header);
    return all;
}
