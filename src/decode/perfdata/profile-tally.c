#include "decode/perfdata/profile-tally.h"

#include <inttypes.h>

#include "base/quantity.h"
#include "model/section-stacks.h"

static const PerfEvent generic_events[] = {
    {.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CPU_CYCLES, .name = "cycles"},
    {.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_INSTRUCTIONS, .name = "instructions"},
    {.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CACHE_REFERENCES, .name = "cache-references"},
    {.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CACHE_MISSES, .name = "cache-misses"},
    {.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS, .name = "branches"},
    {.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_BRANCH_MISSES, .name = "branch-misses"},
    {.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_REF_CPU_CYCLES, .name = "ref-cycles"},
    {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK, .name = "cpu-clock"},
    {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS, .name = "page-faults"},
};

bool perf_generic_event(const char *name, PerfEvent *ret) {
    for (size_t i = 0; i < N_ELEMENTS(generic_events); i++)
        if (strcasecmp(generic_events[i].name, name) == 0) {
            *ret = generic_events[i];
            return true;
        }
    return false;
}

int profile_name_event(Epoch *epoch, const PerfEvent *event, Name *ret_origin) {
    Word code = word_format("%" PRIu32 ":0x%" PRIx64, event->type, event->config);
    const char *name = event->name;
    for (size_t i = 0; !name && i < N_ELEMENTS(generic_events); i++)
        if (generic_events[i].type == event->type && generic_events[i].config == event->config)
            name = generic_events[i].name;
    int r = names_add_raw(&epoch->names, name ? name : code.text, &ret_origin[PROFILE_KEY_EVENT]);
    return r < 0 ? r : names_add(&epoch->names, code.text, &ret_origin[PROFILE_KEY_EVENT_CODE]);
}

/* Straight code leads from the older branch's target to the newer one's source only within one symbol. */
static bool is_block(const PerfBranch *newer, const PerfBranch *older, const Place *start, const Place *end) {
    return newer->cycles > 0 && start->in_symbol && end->in_symbol && start->offset <= end->offset &&
           older->to - start->offset == newer->from - end->offset;
}

static int tally_branch(Table *table, const Name *origin, const PerfSample *sample, const Place *places, size_t index,
                        bool has_blocks) {
    PerfBranch branch = perf_sample_branch(sample, index);
    const Place *from = &places[1 + 2 * index];
    const Place *to = from + 1;
    uint32_t keys[N_BRANCH_KEYS] = {
        [BRANCH_KEY_DSO_FROM] = from->dso,     [BRANCH_KEY_SYMBOL_FROM] = from->symbol,
        [BRANCH_KEY_LEVEL_FROM] = from->level, [BRANCH_KEY_DSO_TO] = to->dso,
        [BRANCH_KEY_SYMBOL_TO] = to->symbol,   [BRANCH_KEY_LEVEL_TO] = to->level,
        [BRANCH_KEY_FLAGS] = branch.flags,     [BRANCH_KEY_CYCLES] = branch.cycles,
    };
    memcpy(keys, origin, N_PROFILE_ORIGIN_KEYS * sizeof *keys);

    if (has_blocks && index + 1 < sample->n_branches) {
        PerfBranch older = perf_sample_branch(sample, index + 1);
        const Place *start = to + 2;
        if (is_block(&branch, &older, start, from)) {
            keys[BRANCH_KEY_FLAGS] |= BRANCH_HAS_BLOCK;
            keys[BRANCH_KEY_BLOCK_START] = start->offset;
            keys[BRANCH_KEY_BLOCK_END] = from->offset;
            keys[BRANCH_KEY_BLOCK_START_LINE] = start->line;
            keys[BRANCH_KEY_BLOCK_END_LINE] = from->line;
        }
    }
    return table_merge_row(table, keys, (const uint64_t[N_BRANCH_VALUES]){1, branch.cycles, branch.cycles == 0});
}

int place_name(Place *place, Names *names, const char *symbol, const CodeTables *tables) {
    int r = symbol_is_address(symbol, &(uint64_t){0})
                ? names_add(names, build_id_format(&tables->build_id).text, &place->build_id)
                : 0;
    return r ?: names_add_raw(names, symbol, &place->symbol);
}

static void set_place(uint32_t *keys, const Place *place) {
    keys[PROFILE_KEY_DSO] = place->dso;
    keys[PROFILE_KEY_SYMBOL] = place->symbol;
    keys[PROFILE_KEY_LEVEL] = place->level;
    keys[PROFILE_KEY_BUILD_ID] = place->build_id;
}

int profile_tally_stack(Epoch *epoch, const Name *origin, const PerfSample *sample, const Place *places,
                        size_t n_places, bool is_cut) {
    Table *table = &epoch->tables[SECTION_STACKS];
    Place cut = {0};
    if (is_cut && (names_add(&epoch->names, PROFILE_UNKNOWN, &cut.dso) < 0 ||
                   names_add(&epoch->names, STACK_CUT, &cut.symbol) < 0))
        return -ENOMEM;
    uint32_t keys[N_STACK_KEYS] = {0};
    memcpy(keys, origin, N_PROFILE_ORIGIN_KEYS * sizeof *keys);
    size_t row = 0;
    for (size_t i = n_places + is_cut; i-- > 0; keys[STACK_KEY_CALLER] = (uint32_t)row + 1) {
        set_place(keys, i < n_places ? &places[i] : &cut);
        if (table_upsert(table, keys, &row) < 0)
            return -ENOMEM;
    }
    values_merge(table->schema, table_values(table, row),
                 (const uint64_t[N_STACK_VALUES]){sample->n_represented, sample->n_represented * sample->period, 1});
    return 0;
}

int profile_tally(Epoch *epoch, const Name *origin, const PerfEvent *event, const PerfSample *sample,
                  const Place *places) {
    uint32_t keys[N_PROFILE_KEYS];
    set_place(keys, places);
    memcpy(keys, origin, N_PROFILE_ORIGIN_KEYS * sizeof *keys);
    int r =
        table_merge_row(&epoch->tables[SECTION_PROFILE], keys, (const uint64_t[N_PROFILE_VALUES]){1, sample->period});

    /* With only some kinds of branch recorded, an entry's cycles span several blocks. */
    bool has_blocks = sample->n_branches > 0 && (event->branch_sample_type & PERF_SAMPLE_BRANCH_ANY) &&
                      perf_sample_branch(sample, 0).cycles > 0;
    for (size_t i = 0; r == 0 && i < sample->n_branches; i++)
        r = tally_branch(&epoch->tables[SECTION_BRANCHES], origin, sample, places, i, has_blocks);
    return r;
}
