#include "tests/support/staged-load.h"

#include <math.h>

#include "base/array.h"
#include "model/section-demand.h"
#include "model/section-threads.h"
#include "tests/support/seeded.h"
#include "tests/support/unit.h"

typedef struct StagedHistory {
    History history;
    Epoch **epochs;
    size_t n_epochs;
    size_t capacity;
} StagedHistory;

Epoch *staged_epoch(uint64_t number, int64_t start_ns, int64_t length_ns) {
    static const Section measured[] = {SECTION_CGROUPS,     SECTION_CPUS,  SECTION_WAITS,
                                       SECTION_CGROUP_INFO, SECTION_BLAME, SECTION_STARVING};
    Epoch *epoch = epoch_new();
    require(epoch);
    epoch->header = (EpochHeader){number,
                                  number,
                                  1,
                                  {start_ns, start_ns + length_ns},
                                  STAGED_WALL_NS + start_ns,
                                  STAGED_WALL_NS + start_ns + length_ns,
                                  (uint64_t)length_ns};
    for (size_t i = 0; i < N_ELEMENTS(measured); i++)
        epoch->tables[measured[i]].covered_ns = (uint64_t)length_ns;
    return epoch;
}

static Name name_of(Epoch *epoch, const char *text) {
    Name name;
    require(names_add_raw(&epoch->names, text, &name) >= 0);
    return name;
}

static uint64_t *row_of(Epoch *epoch, Section section, const uint32_t *keys) {
    uint64_t *values = table_row(&epoch->tables[section], keys);
    require(values);
    return values;
}

static uint64_t ns_of(const Epoch *epoch, double share) {
    return (uint64_t)llround(fmax(share, 0) * (double)epoch->header.covered_ns);
}

void stage_run(Epoch *epoch, const char *path, double share) {
    row_of(epoch, SECTION_CGROUPS, KEYS(name_of(epoch, path)))[USAGE_CPU_TIME_NS] += ns_of(epoch, share);
}

void stage_wait(Epoch *epoch, const char *path, BlameKind kind, const char *culprit, double share) {
    Name victim = name_of(epoch, path);
    row_of(epoch, SECTION_CGROUPS, KEYS(victim))[USAGE_RUN_DELAY_NS] += ns_of(epoch, share);
    row_of(epoch, SECTION_BLAME, KEYS(victim, kind, name_of(epoch, culprit)))[BLAME_NS] += ns_of(epoch, share);
}

void stage_thread_wait(Epoch *epoch, const char *path, const char *thread, const char *culprit,
                       const char *culprit_thread, double share) {
    stage_wait(epoch, path, BLAME_HELD, culprit, share);
    Name waiter = name_of(epoch, thread), holder = name_of(epoch, culprit_thread);
    epoch->tables[SECTION_THREADS].covered_ns = epoch->header.covered_ns;
    row_of(epoch, SECTION_THREADS,
           KEYS(BLAME_HELD, name_of(epoch, path), waiter, waiter, name_of(epoch, culprit), holder, holder,
                name_of(epoch, "SCHED_OTHER")))[THREADS_NS] += ns_of(epoch, share);
}

void stage_background_wait(Epoch *epoch, const char *path, double share) {
    row_of(epoch, SECTION_CGROUPS, KEYS(name_of(epoch, path)))[USAGE_BACKGROUND_WAIT_NS] += ns_of(epoch, share);
}

void stage_longest_wait(Epoch *epoch, const char *path, uint64_t ns) {
    uint64_t *values = row_of(epoch, SECTION_WAITS, KEYS(name_of(epoch, path)));
    size_t bucket = 0;
    while (wait_bucket_end_ns(bucket) <= ns)
        bucket++;
    values[WAITS_FIRST_BUCKET + bucket]++;
    values[WAITS_LONGEST_NS] = MAX(values[WAITS_LONGEST_NS], ns);
}

void stage_settings(Epoch *epoch, const char *path, const char *workload, uint64_t weight, double limit_cpus) {
    Name name = name_of(epoch, path), label = name_of(epoch, strrchr(path, '/') + 1);
    uint64_t *values = row_of(epoch, SECTION_CGROUP_INFO, KEYS(name, label, name_of(epoch, workload)));
    values[CGROUP_INFO_WEIGHT] = weight;
    values[CGROUP_INFO_PERIOD_NS] = limit_cpus > 0 ? LIMIT_PERIOD_NS : 0;
    values[CGROUP_INFO_QUOTA_NS] = (uint64_t)llround(limit_cpus * LIMIT_PERIOD_NS);
}

void stage_name(Epoch *epoch, const char *path, const char *label, const char *workload) {
    Name name = name_of(epoch, path), label_name = name_of(epoch, label);
    row_of(epoch, SECTION_CGROUP_INFO, KEYS(name, label_name, name_of(epoch, workload)))[CGROUP_INFO_WEIGHT] = 100;
}

void stage_starving(Epoch *epoch, const char *path, const char *holder, int64_t ns) {
    Name name = name_of(epoch, path);
    row_of(epoch, SECTION_STARVING, KEYS(name, name_of(epoch, holder)))[STARVING_LONGEST_NS] = (uint64_t)ns;
}

void stage_cpu(Epoch *epoch, uint32_t cpu, double busy, double waiting, double steal) {
    uint64_t *values = row_of(epoch, SECTION_CPUS, KEYS(cpu));
    values[CPUS_ONLINE_NS] = ns_of(epoch, 1);
    values[USAGE_CPU_TIME_NS] = ns_of(epoch, busy);
    values[USAGE_RUN_DELAY_NS] = ns_of(epoch, waiting);
    values[CPUS_STEAL_NS] = ns_of(epoch, steal);
}

static int outline(History *history, Outline *ret, Error *error) {
    (void)error;
    const StagedHistory *staged = (StagedHistory *)history;
    size_t n_epochs = staged->n_epochs;
    *ret = (Outline){.first_epoch = 1, .last_epoch = n_epochs, .stretches = malloc(sizeof(Stretch)), .n_stretches = 1};
    require(ret->stretches);
    ret->stretches[0] = (Stretch){{0, n_epochs ? staged->epochs[n_epochs - 1]->header.span.end_ns : 0}, STAGED_WALL_NS};
    return 0;
}

static int64_t step_of(const ReadRequest *request, const Epoch *epoch) {
    return request->step_ns ? (span_middle(epoch->header.span) - request->span.start_ns) / request->step_ns : 0;
}

static int read_steps(History *history, const ReadRequest *request, EpochVisitor visit, void *context, Error *error) {
    const StagedHistory *staged = (StagedHistory *)history;
    Epoch *const *epochs = staged->epochs;
    int r = 0;
    for (size_t i = 0; r == 0 && i < staged->n_epochs;) {
        AUTO_EPOCH Epoch *sum = epoch_new();
        require(sum);
        for (int64_t step = step_of(request, epochs[i]); i < staged->n_epochs && step_of(request, epochs[i]) == step;
             i++)
            if (read_request_takes(request, &epochs[i]->header))
                require(epoch_add(sum, epochs[i], request->sections) >= 0);
        r = sum->header.n_epochs > 0 ? visit(&sum, context, error) : 0;
    }
    return MIN(r, 0);
}

static int no_incidents(History *history, uint64_t after_sequence, IncidentVisitor visit, void *context, Error *error) {
    (void)history, (void)after_sequence, (void)visit, (void)context, (void)error;
    return 0;
}

static void free_history(History *history) {
    StagedHistory *staged = (StagedHistory *)history;
    for (size_t i = 0; i < staged->n_epochs; i++)
        epoch_free(staged->epochs[i]);
    free(staged->epochs);
    free(staged);
}

History *staged_history(void) {
    StagedHistory *staged = calloc(1, sizeof *staged);
    require(staged);
    staged->history =
        (History){.outline = outline, .read = read_steps, .incidents = no_incidents, .free = free_history};
    return &staged->history;
}

Epoch *staged_history_add(History *history) {
    return staged_history_add_long(history, NS_PER_SECOND);
}

Epoch *staged_history_add_long(History *history, int64_t length_ns) {
    StagedHistory *staged = (StagedHistory *)history;
    size_t i = staged->n_epochs++;
    require(ARRAY_RESERVE(staged->epochs, staged->capacity, i + 1) >= 0);
    staged->epochs[i] = staged_epoch(i + 1, (int64_t)i * length_ns, length_ns);
    return staged->epochs[i];
}

double noise_next(Noise *noise) {
    double radius = sqrt(-2 * log(seeded_uniform(&noise->seed)));
    double fresh = radius * cos(2 * M_PI * seeded_uniform(&noise->seed));
    double kept = noise->started ? noise->correlation : 0;
    noise->last = kept * noise->last + sqrt(1 - kept * kept) * fresh;
    noise->started = true;
    return noise->last;
}
