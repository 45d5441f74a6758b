#include "decode/schedstat/sched-stats-file.h"

#include "decode/perfdata/perf-file.h"
#include "decode/schedstat/sched-series.h"

#define PERF_NAME_LIMIT 31

typedef struct Reader {
    /* Each CPU's domains when the recording ended, with their names and spans but no counters. */
    SchedSnapshot described;
    SchedSnapshot pass;
    DomainLayout layout;
    SchedSeries series;
} Reader;

static void reader_clear(Reader *reader) {
    sched_snapshot_clear(&reader->described);
    sched_snapshot_clear(&reader->pass);
    sched_series_clear(&reader->series);
}

static int describe_domain(PerfCursor *feature, uint32_t version, SchedSnapshot *described, Error *error) {
    uint32_t position = perf_take_u32(feature);
    const char *name = version >= 17 ? perf_take_string(feature) : "";
    perf_take_string(feature); /* the span again, as a mask */
    const char *list = perf_take_string(feature);
    if (feature->overrun || strlen(name) > PERF_NAME_LIMIT || strlen(list) >= NAME_LENGTH_LIMIT ||
        list[strspn(list, "0123456789,-")] != '\0')
        return error_set(error, EBADMSG, "a name or a list of CPUs cannot be read");

    DomainSample *domain;
    int r = sched_snapshot_add_domain(described, position, &domain, error);
    if (r < 0)
        return r;
    if (names_add_raw(&described->names, name, &domain->name) < 0 ||
        names_add(&described->names, list, &domain->span) < 0)
        return error_no_memory(error);
    return 0;
}

static int describe_domains(const PerfFile *file, SchedSnapshot *described, Error *error) {
    PerfCursor feature = file->features[PERF_FEATURE_CPU_DOMAIN_INFO];
    if (!feature.at)
        return 0;
    uint32_t version = perf_take_u32(&feature);
    perf_take_u32(&feature); /* the most domains that a CPU has */
    int r = schedstat_check_version(version, error);
    if (r < 0)
        return r;

    while (r >= 0 && feature.left >= 2 * sizeof(uint32_t)) {
        CpuSample *cpu;
        r = sched_snapshot_add_cpu(described, perf_take_u32(&feature), &cpu, error);
        for (uint32_t n = perf_take_u32(&feature); r >= 0 && n > 0; n--)
            r = describe_domain(&feature, version, described, error);
    }
    if (r < 0)
        error_prefix(error, "its description of the domains is damaged");
    return r;
}

/* A CPU whose domains have changed in number since is left without names and spans. */
static int finish_pass(Reader *reader, Error *error) {
    const SchedSnapshot *described = &reader->described;
    SchedSnapshot *pass = &reader->pass;
    for (size_t i = 0; i < pass->n_cpus; i++) {
        const CpuSample *cpu = &pass->cpus[i];
        const CpuSample *known = sched_snapshot_find_cpu(described, cpu->cpu);
        for (size_t j = 0; known && known->n_domains == cpu->n_domains && j < cpu->n_domains; j++) {
            const DomainSample *from = &described->domains[known->first_domain + j];
            DomainSample *to = &pass->domains[cpu->first_domain + j];
            if (names_add(&pass->names, names_text(&described->names, from->name), &to->name) < 0 ||
                names_add(&pass->names, names_text(&described->names, from->span), &to->span) < 0)
                return error_no_memory(error);
        }
    }
    return pass->n_cpus > 0 ? sched_series_add(&reader->series, pass, error) : 0;
}

static int read_cpu(Reader *reader, PerfCursor *body, Error *error) {
    SchedSnapshot *pass = &reader->pass;
    uint64_t jiffies = perf_take_u64(body);
    uint32_t number = perf_take_u32(body);
    uint16_t version = perf_take_u16(body);
    perf_take_u16(body);
    int r = schedstat_check_version(version, error);
    /* Nothing separates the passes. */
    if (r >= 0 && pass->n_cpus > 0 && (jiffies != pass->jiffies || number <= pass->cpus[pass->n_cpus - 1].cpu))
        r = finish_pass(reader, error);
    if (r >= 0 && pass->n_cpus == 0) {
        pass->jiffies = jiffies;
        pass->version = pass->layout = version;
        reader->layout = domain_layout(version);
    }

    CpuSample *cpu;
    if (r >= 0)
        r = sched_snapshot_add_cpu(pass, number, &cpu, error);
    for (size_t field = 0; r >= 0 && field < N_SCHED_CPU_FIELDS; field++)
        cpu->values[field] = field < SCHED_RQ_CPU_TIME ? perf_take_u32(body) : perf_take_u64(body);
    return r;
}

static int read_domain(Reader *reader, PerfCursor *body, Error *error) {
    SchedSnapshot *pass = &reader->pass;
    perf_take_u64(body);
    uint32_t cpu = perf_take_u32(body);
    uint16_t version = perf_take_u16(body);
    uint16_t position = perf_take_u16(body);
    if (pass->n_cpus == 0 || cpu != pass->cpus[pass->n_cpus - 1].cpu || version != pass->version)
        return error_set(error, EBADMSG, "a domain of cpu%u does not follow that CPU", cpu);

    DomainSample *domain;
    int r = sched_snapshot_add_domain(pass, position, &domain, error);
    for (size_t i = 0; r >= 0 && i < reader->layout.n_fields; i++)
        domain->values[reader->layout.fields[i]] = perf_take_u32(body);
    return r;
}

static int read_record(const PerfRecord *record, void *reader, Error *error) {
    PerfCursor body = record->body;
    int r = 0;
    if (record->type == PERF_USER_SCHEDSTAT_CPU)
        r = read_cpu(reader, &body, error);
    else if (record->type == PERF_USER_SCHEDSTAT_DOMAIN)
        r = read_domain(reader, &body, error);
    if (body.overrun)
        r = error_set(error, EBADMSG, "it is too short");
    if (r < 0)
        error_prefix(error, "the record at byte %zu", record->offset);
    return r;
}

bool sched_stats_file_recognises(const void *data, size_t size) {
    CLEANUP(perf_file_close) PerfFile file = {0};
    return perf_file_recognises(data, size) && (perf_file_open(&file, data, size, NULL) < 0 || file.n_events == 0);
}

int sched_stats_file_read(const void *data, size_t size, Epoch **ret, Error *error) {
    CLEANUP(perf_file_close) PerfFile file = {0};
    CLEANUP(reader_clear) Reader reader = {0};
    int r = perf_file_open(&file, data, size, error);
    if (r >= 0 && !*file.damage.message)
        r = describe_domains(&file, &reader.described, error);
    if (r >= 0 && !*file.damage.message)
        r = perf_file_walk(&file, read_record, &reader, error);
    if (r >= 0 && *file.damage.message)
        r = error_set(error, EBADMSG, "%s", file.damage.message);
    if (r >= 0)
        r = finish_pass(&reader, error);
    if (r >= 0 && reader.series.n_snapshots == 1)
        r = error_set(error, EBADMSG, "it is cut short: it holds the reading at its start but not the one at its end");

    AUTO_EPOCH Epoch *epoch = NULL;
    if (r >= 0)
        r = sched_series_finish(&reader.series, &epoch, error);
    if (r < 0)
        return r;
    if (perf_file_add_host(&file, epoch) < 0)
        return error_no_memory(error);
    *ret = TAKE_PTR(epoch);
    return 0;
}
