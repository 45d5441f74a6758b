#include "store/cover.h"

#include "base/clock.h"
#include "format/epoch-codec.h"

/* The two clocks are read one after the other, and the sampler can be preempted in between. */
#define WALL_STEP_THRESHOLD_NS (500 * NS_PER_MS)

typedef struct Walk {
    const Catalog *catalog;
    ReadRequest request;
    SectionMask wanted_detail;
    CoverVisitor visit;
    void *context;
} Walk;

static const ReadRequest everything = {.first_epoch = 1, .last_epoch = UINT64_MAX};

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

static bool lies_before(const ReadRequest *request, const EpochHeader *header) {
    return request->first_epoch ? header->last < request->first_epoch : header->span.end_ns < request->span.start_ns;
}

static bool lies_after(const ReadRequest *request, const EpochHeader *header) {
    return request->first_epoch ? header->first > request->last_epoch : header->span.start_ns >= request->span.end_ns;
}

static int64_t step_at(const ReadRequest *request, int64_t time_ns) {
    return request->step_ns > 0 ? (time_ns - request->span.start_ns) / request->step_ns : 0;
}

static bool fits_one_step(const ReadRequest *request, const EpochHeader *header) {
    Span span = header->span;
    bool inside = request->first_epoch ? header->first >= request->first_epoch && header->last <= request->last_epoch
                                       : span.start_ns >= request->span.start_ns && span.end_ns <= request->span.end_ns;
    return inside && step_at(request, span.start_ns) == step_at(request, span.end_ns - 1);
}

static size_t first_candidate(const Shelf *shelf, const ReadRequest *request, uint64_t first) {
    size_t low = shelf_position(shelf, first);
    for (size_t high = shelf->n_items; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (lies_before(request, &shelf->items[middle].header))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int walk_tier(const Walk *walk, unsigned tier, uint64_t first, uint64_t last);

typedef struct Tally {
    SectionMask any_of; /* 0 counts every item */
    uint64_t n_epochs;
} Tally;

static int tally_item(const Item *item, int64_t step, void *context) {
    (void)step;
    Tally *tally = context;
    if (!tally->any_of || (item->sections & tally->any_of))
        tally->n_epochs += item->header.n_epochs;
    return 0;
}

/* Whether this tier and finer ones still hold all of the item, with any of these sections. */
static bool held_in_tier(const Catalog *catalog, const Item *item, unsigned tier, SectionMask any_of) {
    Tally tally = {.any_of = any_of};
    Walk walk = {.catalog = catalog, .request = everything, .visit = tally_item, .context = &tally};
    walk_tier(&walk, tier, item->header.first, item->header.last);
    return tally.n_epochs == item->header.n_epochs;
}

static bool should_split(const Walk *walk, const Item *item, unsigned tier) {
    if (!fits_one_step(&walk->request, &item->header))
        return held_in_tier(walk->catalog, item, tier - 1, 0);
    SectionMask lacking = walk->wanted_detail & ~item->sections;
    for (unsigned finer = 0; lacking && finer < tier; finer++)
        if (held_in_tier(walk->catalog, item, finer, lacking))
            return true;
    return false;
}

static int walk_item(const Walk *walk, const Item *item, unsigned tier) {
    if (tier > 0 && should_split(walk, item, tier))
        return walk_tier(walk, tier - 1, item->header.first, item->header.last);
    if (!read_request_takes(&walk->request, &item->header))
        return 0;
    return walk->visit(item, step_at(&walk->request, span_middle(item->header.span)), walk->context);
}

/* Walks the items that lie within these epoch numbers, and leaves what is between them to the finer tiers. */
static int walk_tier(const Walk *walk, unsigned tier, uint64_t first, uint64_t last) {
    const Shelf *shelf = &walk->catalog->shelves[tier_shelf(tier)];
    for (size_t i = first_candidate(shelf, &walk->request, first); i < shelf->n_items; i++) {
        const Item *item = &shelf->items[i];
        if (item->header.last > last || lies_after(&walk->request, &item->header))
            break;
        if (item->header.first < first)
            continue;
        int r = tier > 0 && item->header.first > first ? walk_tier(walk, tier - 1, first, item->header.first - 1) : 0;
        if (r == 0)
            r = walk_item(walk, item, tier);
        if (r != 0)
            return r;
        first = item->header.last + 1;
    }
    return tier > 0 && first <= last ? walk_tier(walk, tier - 1, first, last) : 0;
}

int cover_walk(const Catalog *catalog, const ReadRequest *request, uint64_t after_epoch, CoverVisitor visit,
               void *context) {
    Walk walk = {catalog, *request, request->sections & detail_sections(), visit, context};
    walk.request.span.start_ns = MAX(MIN(request->span.start_ns, HISTORY_TIME_LIMIT), -HISTORY_TIME_LIMIT);
    return walk_tier(&walk, TOP_TIER, after_epoch + 1, KEY_NUMBER_LIMIT);
}

int cover_walk_roots(const Catalog *catalog, CoverVisitor visit, void *context) {
    return cover_walk(catalog, &everything, 0, visit, context);
}
