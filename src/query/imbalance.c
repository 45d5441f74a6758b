#include "query/imbalance.h"

#include <math.h>

#include "query/cpu-usage.h"
#include "query/measure.h"

/* Of a CPU's time, and of the longest queue. */
#define QUEUED_SHARE 0.05
#define QUEUED_SHARE_OF_WORST 0.25

/* As shares of the time for which the CPU was measured. */
typedef struct CpuLoad {
    uint32_t cpu;
    double busy;
    double waiting;
} CpuLoad;

static CpuLoad load_of(const Table *table, size_t row) {
    CpuUsage usage = cpu_usage_of(table, table_values(table, row));
    double online_ns = (double)usage.online_ns;
    /* A CPU that was away for much of the window may have been away during the queues. */
    if (online_ns < 0.9 * (double)table->covered_ns)
        return (CpuLoad){table_keys(table, row)[0], .busy = 1};
    return (CpuLoad){table_keys(table, row)[0], ((double)usage.busy_ns + (double)usage.steal_ns) / online_ns,
                     (double)usage.run_delay_ns / online_ns};
}

static void count_only(const Epoch *epoch, const char *const *paths, size_t n_paths, CpuLoad *loads) {
    const Table *cpus = &epoch->tables[SECTION_CPUS], *cells = &epoch->tables[SECTION_CELLS];
    for (size_t row = 0; row < cpus->n_rows; row++)
        loads[row].waiting = 0;
    for (size_t row = 0; cells->covered_ns > 0 && row < cells->n_rows; row++) {
        const uint32_t *keys = table_keys(cells, row);
        const uint64_t *cpu = table_find(cpus, KEYS(keys[CELL_KEY_CPU]));
        if (cpu && paths_cover(paths, n_paths, epoch_text(epoch, keys[CELL_KEY_CGROUP])))
            loads[(size_t)(cpu - cpus->values) / N_CPUS_VALUES].waiting +=
                (double)table_values(cells, row)[USAGE_RUN_DELAY_NS] / (double)cells->covered_ns;
    }
}

static int sort_cpus(const CpuLoad *loads, size_t n_loads, Imbalance *imbalance) {
    double worst = 0, longest_queue = 0;
    for (size_t i = 0; i < n_loads; i++) {
        worst = fmax(worst, loads[i].waiting);
        longest_queue = fmax(longest_queue, fmin(loads[i].waiting, loads[i].busy));
    }
    double busy = 0;
    for (size_t i = 0; i < n_loads; i++) {
        bool queued = loads[i].waiting >= fmax(QUEUED_SHARE, QUEUED_SHARE_OF_WORST * worst);
        if (!queued && loads[i].busy >= longest_queue / 2)
            continue;
        if (cpuset_add(queued ? &imbalance->queued : &imbalance->idle, loads[i].cpu) < 0)
            return -ENOMEM;
        busy += queued ? 0 : loads[i].busy;
    }

    size_t n_idle = cpuset_count(&imbalance->idle);
    if (n_idle == 0 || cpuset_count(&imbalance->queued) == 0)
        imbalance_clear(imbalance);
    else
        imbalance->idle_share = 1 - busy / (double)n_idle;
    return 0;
}

int imbalance_find(const Epoch *epoch, const char *const *paths, size_t n_paths, Imbalance *ret, Error *error) {
    *ret = (Imbalance){0};
    const Table *table = n_paths > 0 ? &epoch->tables[SECTION_CPUS] : cpu_usage_table(epoch);
    if (table->covered_ns == 0)
        return 0;
    AUTO_FREE CpuLoad *loads = calloc(table->n_rows + 1, sizeof *loads);
    if (!loads)
        return error_no_memory(error);
    for (size_t row = 0; row < table->n_rows; row++)
        loads[row] = load_of(table, row);
    if (n_paths > 0)
        count_only(epoch, paths, n_paths, loads);
    if (sort_cpus(loads, table->n_rows, ret) < 0) {
        imbalance_clear(ret);
        return error_no_memory(error);
    }
    return 0;
}

void imbalance_clear(Imbalance *imbalance) {
    cpuset_clear(&imbalance->queued);
    cpuset_clear(&imbalance->idle);
    imbalance->idle_share = 0;
}
