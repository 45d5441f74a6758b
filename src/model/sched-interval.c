/*
 * Turns two snapshots of running totals into rows, be they the daemon's, from text or from perf. Each row has its own
 * coverage, and a domain's is keyed by its name, span and version, so sums stay right across hotplug and reboots.
 *
 * /proc/schedstat has no generation number, so a 32-bit counter that fell has either wrapped or started again, and only
 * the size of the step tells which. It wrapped if the step modulo 2^32 is within the limits below. A CPU's domains were
 * rebuilt if their masks changed, or a counter fell by more, or too many fell at once; those of its whole partition are
 * then left out. A rebuild after which every counter has overtaken its old value cannot be seen, and the rows are then
 * short by those old values.
 */
#include <string.h>

#include "model/sched-snapshot.h"

/* One event every 100 ns at the lowest HZ. */
#define EVENTS_PER_JIFFY_LIMIT 100000
/* More than the load of a task at nice -20. */
#define IMBALANCE_PER_ATTEMPT_LIMIT (UINT64_C(1) << 17)
/* A kind's attempts, and those found balanced or without a busier group, wrap at about the same time. */
#define WRAPS_PER_DOMAIN_LIMIT 6

/* What is known of each of the later snapshot's names. */
typedef struct NameInfo {
    Name in_epoch;
    uint32_t rank; /* of a span: the most levels of its name that any CPU has beneath it */
    bool rebuilt;  /* of a CPU's widest span, which is its partition */
} NameInfo;

typedef struct Subtraction {
    const SchedInterval *interval; /* without `before` for the totals since boot */
    Epoch *epoch;
    NameInfo *names;
    uint64_t event_limit;
    bool counting;
} Subtraction;

/* Events have 32 bits. Of the fields after them, pcount is a long, so it wraps on a 32-bit kernel. */
static bool subtract_fields(const CpuSample *before, const CpuSample *after, size_t first, size_t end, uint64_t limit,
                            uint64_t *ret) {
    for (size_t field = first; field < end; field++) {
        ret[field] = after->values[field] - before->values[field];
        if (after->values[field] >= before->values[field])
            continue;
        ret[field] = (uint32_t)ret[field];
        bool may_wrap = field < SCHED_RQ_CPU_TIME ||
                        (field == SCHED_PCOUNT && before->values[field] <= UINT32_MAX && ret[field] <= INT32_MAX);
        if (!may_wrap || ret[field] > limit)
            return false;
    }
    return true;
}

/*
 * Every timeslice and every switch to idle takes a pass through the scheduler. Timeslices are always counted and
 * passes only while the sysctl is on, so a clear lack of passes means that it was off for some of the interval.
 */
static bool counted_throughout(const SchedInterval *interval) {
    double passes = 0;
    double switches = 0;
    for (size_t i = 0; i < interval->after->n_cpus; i++) {
        const CpuSample *after = &interval->after->cpus[i];
        const CpuSample *before = sched_snapshot_find_cpu(interval->before, after->cpu);
        uint64_t step[N_SCHED_CPU_FIELDS];
        if (before && subtract_fields(before, after, 0, N_SCHED_CPU_FIELDS, UINT64_MAX, step)) {
            passes += (double)step[SCHED_SCHED_COUNT];
            switches += (double)step[SCHED_PCOUNT] + (double)step[SCHED_SCHED_GOIDLE];
        }
    }
    /* A line is not read in one instant, which can hide a pass or two at either end. */
    double slack = passes > 0 ? 2 * (double)interval->after->n_cpus : 0;
    return passes + slack >= 0.9 * switches;
}

static uint64_t wrap_limit(const uint64_t *step, size_t field, uint64_t event_limit) {
    uint64_t limit = MIN(event_limit, INT32_MAX);
    if (!domain_field_is_imbalance(field))
        return limit;
    const uint64_t *kind = step + field / N_LB_FIELDS * N_LB_FIELDS;
    uint64_t unbalanced = kind[LB_COUNT] - MIN(kind[LB_COUNT], kind[LB_BALANCED]);
    return MAX(limit, unbalanced * IMBALANCE_PER_ATTEMPT_LIMIT);
}

/* False if the counters started again. */
static bool subtract_domain(const DomainSample *before, const DomainSample *after, uint64_t limit, uint64_t *ret) {
    unsigned n_wraps = 0;
    for (size_t field = 0; field < N_DOMAIN_FIELDS; field++) {
        ret[field] = (uint32_t)(after->values[field] - before->values[field]);
        if (after->values[field] >= before->values[field])
            continue;
        n_wraps += !domain_field_is_imbalance(field);
        if (ret[field] > wrap_limit(ret, field, limit))
            return false;
    }
    return n_wraps <= WRAPS_PER_DOMAIN_LIMIT;
}

static bool domains_rebuilt(const Subtraction *subtraction, const CpuSample *before, const CpuSample *after) {
    const SchedInterval *interval = subtraction->interval;
    if (before->n_domains != after->n_domains)
        return true;
    for (size_t i = 0; i < after->n_domains; i++) {
        const DomainSample *earlier = &interval->before->domains[before->first_domain + i];
        const DomainSample *later = &interval->after->domains[after->first_domain + i];
        uint64_t step[N_DOMAIN_FIELDS];
        if (strcmp(names_text(&interval->before->names, earlier->span),
                   names_text(&interval->after->names, later->span)) != 0 ||
            !subtract_domain(earlier, later, subtraction->event_limit, step))
            return true;
    }
    return false;
}

static NameInfo *partition_of(const Subtraction *subtraction, const CpuSample *cpu) {
    return &subtraction->names[subtraction->interval->after->domains[cpu->first_domain + cpu->n_domains - 1].span];
}

/* The kernel rebuilds a whole partition at once, so one CPU that shows it speaks for those that happen not to. */
static void find_rebuilt_partitions(Subtraction *subtraction) {
    const SchedInterval *interval = subtraction->interval;
    for (size_t i = 0; i < interval->after->n_cpus; i++) {
        const CpuSample *after = &interval->after->cpus[i];
        const CpuSample *before = sched_snapshot_find_cpu(interval->before, after->cpu);
        if (after->n_domains > 0 && (!before || domains_rebuilt(subtraction, before, after)))
            partition_of(subtraction, after)->rebuilt = true;
    }
}

/* A CPU lacks a level that would repeat another, so spans and not positions say which levels are the same. */
static uint32_t rank_of(const Subtraction *subtraction, const DomainSample *domains, size_t position) {
    uint32_t next = 0;
    for (size_t i = 0; i <= position; i++)
        if (domains[i].name == domains[position].name)
            next = MAX(next, subtraction->names[domains[i].span].rank) + 1;
    return next - 1;
}

static void rank_spans(Subtraction *subtraction) {
    const SchedSnapshot *snapshot = subtraction->interval->after;
    for (size_t i = 0; i < snapshot->n_cpus; i++) {
        const DomainSample *domains = sched_snapshot_domains(snapshot, &snapshot->cpus[i]);
        for (size_t position = 0; position < snapshot->cpus[i].n_domains; position++) {
            uint32_t n_beneath = 0;
            for (size_t lower = 0; lower < position; lower++)
                n_beneath += domains[lower].name == domains[position].name;
            NameInfo *info = &subtraction->names[domains[position].span];
            if (domains[position].span != NAME_EMPTY)
                info->rank = MAX(info->rank, n_beneath);
        }
    }
}

static int name_in_epoch(Subtraction *subtraction, Name name, Name *ret) {
    NameInfo *info = &subtraction->names[name];
    if (name != NAME_EMPTY && !info->in_epoch &&
        names_add(&subtraction->epoch->names, names_text(&subtraction->interval->after->names, name), &info->in_epoch) <
            0)
        return -ENOMEM;
    *ret = info->in_epoch;
    return 0;
}

/* Without `earlier`, the rows say only that the domains exist. */
static int add_domains(Subtraction *subtraction, const CpuSample *cpu, const DomainSample *earlier) {
    const SchedInterval *interval = subtraction->interval;
    const DomainSample *domains = sched_snapshot_domains(interval->after, cpu);
    for (uint32_t i = 0; i < cpu->n_domains; i++) {
        uint32_t keys[N_DOMAIN_KEYS] = {
            [DOMAIN_KEY_CPU] = cpu->cpu,
            [DOMAIN_KEY_RANK] = rank_of(subtraction, domains, i),
            [DOMAIN_KEY_POSITION] = i,
            [DOMAIN_KEY_LAYOUT] = interval->after->layout,
        };
        uint64_t values[N_DOMAIN_VALUES] = {0};
        if (earlier) {
            subtract_domain(&earlier[i], &domains[i], subtraction->event_limit, values);
            values[DOMAIN_COVERED_NS] = interval->ns;
            values[DOMAIN_COVERED_JIFFIES] = interval->jiffies;
        }
        if (name_in_epoch(subtraction, domains[i].name, &keys[DOMAIN_KEY_NAME]) < 0 ||
            name_in_epoch(subtraction, domains[i].span, &keys[DOMAIN_KEY_SPAN]) < 0 ||
            table_merge_row(&subtraction->epoch->tables[SECTION_SCHED_DOMAINS], keys, values) < 0)
            return -ENOMEM;
    }
    return 0;
}

static void subtract_cpu(const Subtraction *subtraction, const CpuSample *before, const CpuSample *after,
                         uint64_t *values) {
    uint64_t ns = subtraction->interval->ns;
    uint64_t step[N_SCHED_CPU_FIELDS];
    if (subtract_fields(before, after, SCHED_RQ_CPU_TIME, N_SCHED_CPU_FIELDS, subtraction->event_limit, step)) {
        for (size_t field = SCHED_RQ_CPU_TIME; field < N_SCHED_CPU_FIELDS; field++)
            values[field] = step[field];
        values[SCHED_TIMES_COVERED_NS] = ns;
    } else {
        values[SCHED_BACKWARDS_NS] = ns;
    }

    if (!subtraction->counting) {
        values[SCHED_SWITCHED_OFF_NS] = ns;
    } else if (subtract_fields(before, after, 0, SCHED_RQ_CPU_TIME, subtraction->event_limit, step)) {
        memcpy(values, step, SCHED_RQ_CPU_TIME * sizeof *step);
        values[SCHED_EVENTS_COVERED_NS] = ns;
    } else {
        values[SCHED_BACKWARDS_NS] = ns;
    }
}

static int add_cpu(Subtraction *subtraction, const CpuSample *after, bool books_elapsed) {
    static const CpuSample cpu_at_boot = {0};
    static const DomainSample domains_at_boot[CPU_DOMAIN_LIMIT] = {0};
    const SchedInterval *interval = subtraction->interval;
    uint64_t values[N_SCHED_CPU_VALUES] = {[SCHED_ELAPSED_JIFFIES] = books_elapsed ? interval->jiffies : 0};
    const CpuSample *before = interval->before ? sched_snapshot_find_cpu(interval->before, after->cpu) : &cpu_at_boot;
    const DomainSample *earlier = NULL;
    if (!before) {
        values[SCHED_OFFLINE_NS] = interval->ns;
    } else {
        subtract_cpu(subtraction, before, after, values);
        if (after->n_domains > 0 ? partition_of(subtraction, after)->rebuilt : before->n_domains > 0)
            values[SCHED_REBUILT_NS] = interval->ns;
        else if (subtraction->counting)
            earlier = interval->before ? sched_snapshot_domains(interval->before, before) : domains_at_boot;
    }
    if (table_merge_row(&subtraction->epoch->tables[SECTION_SCHED_CPUS], KEYS(after->cpu), values) < 0)
        return -ENOMEM;
    return add_domains(subtraction, after, earlier);
}

static int add_departed_cpus(const SchedInterval *interval, Table *cpus) {
    const uint64_t values[N_SCHED_CPU_VALUES] = {[SCHED_OFFLINE_NS] = interval->ns};
    for (size_t i = 0; i < interval->before->n_cpus; i++) {
        uint32_t cpu = interval->before->cpus[i].cpu;
        if (!sched_snapshot_find_cpu(interval->after, cpu) && table_merge_row(cpus, KEYS(cpu), values) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int add_interval(const SchedInterval *interval, bool counting, Epoch *epoch) {
    AUTO_FREE NameInfo *names = calloc(names_count(&interval->after->names), sizeof *names);
    if (!names)
        return -ENOMEM;
    Subtraction subtraction = {interval, epoch, names,
                               (MIN(interval->jiffies, UINT32_MAX) + 1) * EVENTS_PER_JIFFY_LIMIT, counting};
    if (interval->before)
        find_rebuilt_partitions(&subtraction);
    rank_spans(&subtraction);

    for (size_t i = 0; i < interval->after->n_cpus; i++)
        if (add_cpu(&subtraction, &interval->after->cpus[i], i == 0) < 0)
            return -ENOMEM;
    epoch->tables[SECTION_SCHED_CPUS].covered_ns += interval->ns;
    epoch->tables[SECTION_SCHED_DOMAINS].covered_ns += interval->ns;
    return interval->before ? add_departed_cpus(interval, &epoch->tables[SECTION_SCHED_CPUS]) : 0;
}

int sched_interval_add(const SchedInterval *interval, Epoch *epoch) {
    return add_interval(interval, !interval->switched_off && counted_throughout(interval), epoch);
}

int sched_since_boot_add(const SchedSnapshot *snapshot, uint64_t ns, Epoch *epoch) {
    /* After a wrap the totals say nothing about each other, so only a scheduler that never ran shows "off". */
    bool counting = false;
    for (size_t i = 0; i < snapshot->n_cpus; i++)
        counting = counting || snapshot->cpus[i].values[SCHED_SCHED_COUNT] > 0;
    return add_interval(&(SchedInterval){.after = snapshot, .ns = ns}, counting, epoch);
}
