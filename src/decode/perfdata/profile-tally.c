#include "decode/perfdata/profile-tally.h"

#include <inttypes.h>

#include "base/quantity.h"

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

int profile_tally(Epoch *epoch, const Name *origin, const PerfEvent *event, const PerfSample *sample,
                  const Place *places) {
    uint32_t keys[N_PROFILE_KEYS] = {
        [PROFILE_KEY_DSO] = places->dso, [PROFILE_KEY_SYMBOL] = places->symbol, [PROFILE_KEY_LEVEL] = places->level};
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
