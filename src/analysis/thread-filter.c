#include "analysis/thread-filter.h"

#include <fnmatch.h>
#include <string.h>

#include "analysis/blame-tasks.h"
#include "model/section-cgroups.h"
#include "model/section-threads.h"

static bool name_matches(const char *asked, const char *folded) {
    return !asked || (strcmp(folded, THREAD_OTHER) != 0 &&
                      (fnmatch(asked, folded, FNM_NOESCAPE) == 0 || thread_name_covers(folded, asked)));
}

/* The thread's key follows its process's. */
static int keep_matching(ThreadFilter filter, Epoch *epoch, Section section, size_t process_key) {
    Table *table = &epoch->tables[section];
    CLEANUP(table_clear) Table all = {.schema = table->schema};
    table_swap_rows(table, &all);
    for (size_t row = 0; row < all.n_rows; row++) {
        const uint32_t *keys = table_keys(&all, row);
        if (name_matches(filter.process, epoch_text(epoch, keys[process_key])) &&
            name_matches(filter.thread, epoch_text(epoch, keys[process_key + 1])) &&
            table_merge_row(table, keys, table_values(&all, row)) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int blame_by_threads(Epoch *epoch) {
    const Table *threads = &epoch->tables[SECTION_THREADS];
    Table *usage = &epoch->tables[SECTION_CGROUPS], *blame = &epoch->tables[SECTION_BLAME];
    table_clear(blame);
    blame->covered_ns = threads->covered_ns;
    for (size_t row = 0; row < usage->n_rows; row++)
        table_values(usage, row)[USAGE_RUN_DELAY_NS] = 0;
    for (size_t row = 0; row < threads->n_rows; row++) {
        const uint32_t *keys = table_keys(threads, row);
        const uint64_t *ns = table_values(threads, row);
        Name victim = keys[THREADS_KEY_VICTIM];
        if (table_merge_row(blame, KEYS(victim, keys[THREADS_KEY_KIND], keys[THREADS_KEY_CULPRIT]), ns) < 0 ||
            table_merge_row(usage, KEYS(victim), (uint64_t[N_USAGE_VALUES]){[USAGE_RUN_DELAY_NS] = *ns}) < 0)
            return -ENOMEM;
    }
    return table_add_unmeasured(usage, USAGE_RUN_DELAY_NS,
                                usage->covered_ns - MIN(usage->covered_ns, threads->covered_ns));
}

int thread_filter_apply(ThreadFilter filter, Epoch *epoch) {
    table_clear(&epoch->tables[SECTION_WAITS]);
    table_clear(&epoch->tables[SECTION_STARVING]);
    /* Else the host's run delay would stand in where threads were not measured. */
    table_clear(&epoch->tables[SECTION_SCHED_CPUS]);
    if (keep_matching(filter, epoch, SECTION_THREADS, THREADS_KEY_VICTIM_PROCESS) < 0 ||
        keep_matching(filter, epoch, SECTION_LONGEST_WAITS, LONGEST_KEY_PROCESS) < 0)
        return -ENOMEM;
    return blame_by_threads(epoch);
}

typedef struct Visit {
    ThreadFilter filter;
    EpochVisitor visit;
    void *context;
} Visit;

static int visit_filtered(Epoch **epoch, void *context, Error *error) {
    const Visit *visit = context;
    return thread_filter_apply(visit->filter, *epoch) < 0 ? error_no_memory(error)
                                                          : visit->visit(epoch, visit->context, error);
}

static int filtered_read(History *history, const ReadRequest *request, EpochVisitor visit, void *context,
                         Error *error) {
    const FilteredHistory *filtered = (FilteredHistory *)history;
    ReadRequest wider = *request;
    if (request->sections & SECTION_BIT(SECTION_CGROUPS))
        wider.sections = (wider.sections | SECTION_BIT(SECTION_THREADS)) & ~SECTION_BIT(SECTION_BLAME);
    return filtered->whole->read(filtered->whole, &wider, visit_filtered, &(Visit){filtered->filter, visit, context},
                                 error);
}

static int filtered_outline(History *history, Outline *ret, Error *error) {
    History *whole = ((FilteredHistory *)history)->whole;
    return whole->outline(whole, ret, error);
}

static int filtered_incidents(History *history, uint64_t after_sequence, IncidentVisitor visit, void *context,
                              Error *error) {
    History *whole = ((FilteredHistory *)history)->whole;
    return whole->incidents(whole, after_sequence, visit, context, error);
}

FilteredHistory history_of_threads(History *whole, ThreadFilter filter) {
    return (FilteredHistory){{filtered_outline, filtered_read, filtered_incidents}, whole, filter};
}
