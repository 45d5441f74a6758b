#include "report/why/imbalance.h"

#include <math.h>

#include "base/clock.h"

/* Of a CPU's time, and of the longest queue. */
#define QUEUED_SHARE 0.05
#define QUEUED_SHARE_OF_WORST 0.25

/* As shares of the time for which the CPU was measured. */
typedef struct CpuLoad {
    uint32_t cpu;
    double busy;
    double waiting;
} CpuLoad;

static CpuLoad load_of(const Frame *frame, uint32_t cpu) {
    Figures figures = frame_figures(frame, (Scope){.is_cpu = true, .cpu = cpu});
    /* A CPU that was away for much of the window may have been away during the queues. */
    if (!((double)figures.of[FIELD_CPU_TIME].covered_ns > 0.9 * (double)frame->host.of[FIELD_CPU_TIME].covered_ns))
        return (CpuLoad){cpu, .busy = 1};
    double busy = figures_value(&figures, FIELD_CPU_TIME) + fmax(figures_value(&figures, FIELD_STEAL), 0);
    return (CpuLoad){cpu, busy / NS_PER_SECOND, figures_value(&figures, FIELD_RUN_DELAY) / NS_PER_SECOND};
}

static int compare_cpu(const void *cpu, const void *load) {
    return COMPARE(*(const uint32_t *)cpu, ((const CpuLoad *)load)->cpu);
}

static bool has_idler_cpu(const CpuLoad *loads, size_t n_loads) {
    double least = INFINITY, most = 0;
    for (size_t i = 0; i < n_loads; i++) {
        least = fmin(least, loads[i].busy);
        most = fmax(most, loads[i].busy);
    }
    return least < most / 2;
}

/* Cells are read only here, as on a large host only single epochs have them. */
static int count_only(const Window *window, CgroupSet cgroups, CpuLoad *loads, size_t n_loads, Error *error) {
    AUTO_EPOCH Epoch *epoch = NULL;
    ReadRequest request = {.span = window->sum->header.span, .sections = SECTION_BIT(SECTION_CELLS)};
    int r = history_sum(window->history, &request, &epoch, error);
    if (r < 0)
        return r;
    const Table *cells = &epoch->tables[SECTION_CELLS];
    for (size_t i = 0; i < n_loads; i++)
        loads[i].waiting = 0;
    for (size_t row = 0; cells->covered_ns > 0 && row < cells->n_rows; row++) {
        const uint32_t *keys = table_keys(cells, row);
        CpuLoad *load = bsearch(&keys[CELL_KEY_CPU], loads, n_loads, sizeof *loads, compare_cpu);
        if (load && cgroup_set_covers(cgroups, epoch_text(epoch, keys[CELL_KEY_CGROUP])))
            load->waiting += (double)table_values(cells, row)[USAGE_RUN_DELAY_NS] / (double)cells->covered_ns;
    }
    return 0;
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

int imbalance_find(const Window *window, const Frame *frame, CgroupSet cgroups, Imbalance *ret, Error *error) {
    CLEANUP(cpuset_clear) CpuSet cpus = {0};
    AUTO_FREE CpuLoad *loads = frame_add_cpus(frame, &cpus) < 0 ? NULL : calloc(cpuset_count(&cpus) + 1, sizeof *loads);
    if (!loads)
        return error_no_memory(error);
    size_t n_loads = 0;
    CPUSET_FOREACH(cpu, &cpus)
        loads[n_loads++] = load_of(frame, cpu);
    if (!has_idler_cpu(loads, n_loads))
        return 0;
    int r = cgroups.n_paths > 0 ? count_only(window, cgroups, loads, n_loads, error) : 0;
    return r < 0 ? r : sort_cpus(loads, n_loads, ret) < 0 ? error_no_memory(error) : 0;
}

void imbalance_clear(Imbalance *imbalance) {
    cpuset_clear(&imbalance->queued);
    cpuset_clear(&imbalance->idle);
    imbalance->idle_share = 0;
}
