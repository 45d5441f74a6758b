#include "pmu/machine.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/perf-abi.h"
#include "base/quantity.h"
#include "pmu/generic-events.h"

static int is_core_entry(const struct dirent *entry) {
    return pmu_name_is_core(entry->d_name);
}

int machine_open(const char *root, Machine *machine, Error *error) {
    root = root ? root : "/";
    AUTO_CLOSE int root_fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root_fd < 0)
        return error_system(error, errno, "cannot open %s", root);
    uint64_t smt_active;
    machine->smt = file_read_u64(root_fd, "sys/devices/system/cpu/smt/active", &smt_active) >= 0 && smt_active;
    AUTO_CLOSE int devices_fd = openat(root_fd, "sys/bus/event_source/devices", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    int r = cpuid_read(root_fd, &machine->cpuid, error);
    AUTO_FREE struct dirent **entries = NULL;
    int n = devices_fd < 0 ? 0 : scandirat(devices_fd, ".", &entries, is_core_entry, alphasort);
    if (n < 0)
        return error_system(error, errno, "cannot list the PMUs");
    for (int i = 0; i < n; i++) {
        if (r >= 0 && machine->n_pmus < CORE_PMU_LIMIT) {
            r = pmu_open(devices_fd, entries[i]->d_name, &machine->pmus[machine->n_pmus], error);
            machine->n_pmus += r >= 0;
        }
        free(entries[i]);
    }
    return r;
}

void machine_close(Machine *machine) {
    while (machine->n_pmus > 0)
        pmu_close(&machine->pmus[--machine->n_pmus]);
}

KvmPmu machine_kvm_pmu(const char *root) {
    static const char *const parameters[] = {"sys/module/kvm_intel/parameters/enable_mediated_pmu",
                                             "sys/module/kvm_amd/parameters/enable_mediated_pmu"};
    AUTO_CLOSE int root_fd = open(root ? root : "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root_fd < 0 || faccessat(root_fd, "sys/class/misc/kvm", F_OK, 0) < 0)
        return KVM_NOT_LOADED;
    char line[8];
    for (size_t i = 0; i < N_ELEMENTS(parameters); i++)
        if (file_read_line(root_fd, parameters[i], line, sizeof line) >= 0 && line[0] == 'Y')
            return KVM_MEDIATED_PMU;
    return KVM_EMULATED_PMU;
}

static int find_terms(const Catalogue *catalogue, const Pmu *pmu, const char *name, Origin preferred, EventTerms *terms,
                      bool *may_be_zero, Error *error) {
    const CatalogueEvent *event = catalogue_event(catalogue, name, pmu->name, preferred);
    uint64_t code;
    if (event) {
        *terms = event->terms;
        *may_be_zero = event->may_be_zero;
        return 0;
    }
    if (!*name || pmu_alias(pmu, name, terms))
        return 0;
    if (name[0] == 'r' && event_number_parse(word_format("0x%s", name + 1).text, &code) >= 0) {
        /* A wrong code opens like any other, and a count of 0 is all that gives it away. */
        *may_be_zero = false;
        return event_terms_set(terms, "config", code, error);
    }
    return error_set(error, ENOENT, "no event is named %s on this CPU", name);
}

static int encode_on_core(const Catalogue *catalogue, const Pmu *pmu, const EventSpec *spec, Origin preferred,
                          Encoding *encoding, Error *error) {
    EventTerms terms = {0};
    encoding->type = pmu->type;
    encoding->may_be_zero = spec->name[0] != '\0';
    int r = find_terms(catalogue, pmu, spec->name, preferred, &terms, &encoding->may_be_zero, error);
    if (r >= 0)
        r = event_terms_override(&terms, &spec->terms, error);
    if (r < 0)
        return r;
    if (strncmp(spec->name, "topdown-", 8) == 0 && event_terms_get(&terms, "event") == 0)
        return error_set(error, ENOTSUP,
                         "%s is read only from saved perf output; the daemon counts other events for topdown",
                         spec->name);
    return pmu_encode(pmu, &terms, encoding->config, error);
}

int machine_encode(const Machine *machine, const Catalogue *catalogue, const Pmu *pmu, const EventSpec *spec,
                   Origin preferred, Encoding *ret, Error *error) {
    const GenericEvent *generic = spec->terms.n == 0 ? generic_perf_event(spec->name) : NULL;
    *ret = (Encoding){.may_be_zero = true};
    if (generic) {
        *ret = (Encoding){.type = generic->type, .config = {generic->config}, .may_be_zero = generic->may_be_zero};
        if (!generic_needs_counter(generic))
            return 0;
    } else if (spec->pmu[0] && !pmu_name_is_core(spec->pmu)) {
        return error_set(error, ENOTSUP, "only the CPU cores' own events are counted, not those of %s", spec->pmu);
    }

    ret->needs_core_pmu = true;
    if (!pmu)
        return error_set(error, ENODEV, NO_PMU_REASON);
    if (spec->pmu[0] && strcmp(spec->pmu, "cpu") != 0 && strcmp(spec->pmu, pmu->name) != 0)
        return error_set(error, ENXIO, "this host has no PMU named %s", spec->pmu);
    if (!generic)
        return encode_on_core(catalogue, pmu, spec, preferred, ret, error);
    if (machine->n_pmus > 1)
        ret->config[0] |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
    return 0;
}

typedef struct NeedsWalk {
    const Machine *machine;
    const Catalogue *catalogue;
    const Pmu *pmu;
    Origin origin;
    NeededEvents *needed;
    int result;
    Error *error;
} NeedsWalk;

static const char *const varies = "varies";

static int check_event(const NeedsWalk *walk, const char *name, bool *ret_counted, Error *error) {
    EventSpec spec;
    Encoding encoding;
    int r = event_spec_parse(name, &spec, error);
    if (r < 0)
        return r;
    *ret_counted = !generic_probe_event(spec.name) && strcmp(spec.name, "duration_time") != 0;
    if (!*ret_counted)
        return 0;
    return machine_encode(walk->machine, walk->catalogue, walk->pmu, &spec, walk->origin, &encoding, error);
}

static int note_event(const NeedsWalk *walk, const char *name) {
    NeededEvents *needed = walk->needed;
    for (size_t i = 0; i < needed->n; i++)
        if (strcmp(needed->names[i], name) == 0)
            return 0;
    bool counted = false;
    int r = check_event(walk, name, &counted, walk->error);
    if (r < 0)
        return r == -ENOMEM ? r : -ENOTSUP;
    if (counted && needed->n == METRIC_EVENT_LIMIT)
        return error_set(walk->error, ENOTSUP, "it needs more than %d events", METRIC_EVENT_LIMIT);
    if (counted)
        needed->names[needed->n++] = name;
    return 0;
}

static Operand walk_literal(NeedsWalk *walk, const char *name) {
    if (strcmp(name, "#smt_on") == 0)
        return operand_of(walk->machine->smt);
    if (strcmp(name, "#smt_known") == 0 || strcmp(name, "#target_cpu") == 0)
        return operand_of(1);
    /* A cgroup never has a core to itself. */
    if (strcmp(name, "#core_wide") == 0)
        return operand_of(!walk->machine->smt);
    if ((strcmp(name, "#system_tsc_freq") == 0 || strcmp(name, "#has_pmem") == 0) && walk->result >= 0)
        walk->result = error_set(walk->error, ENOTSUP, "%s is not recorded", name);
    return operand_missing(name, varies);
}

static Operand walk_has_event(NeedsWalk *walk, const char *name) {
    bool counted;
    int r = check_event(walk, name, &counted, NULL);
    if (r == -ENOMEM)
        walk->result = error_no_memory(walk->error);
    return operand_of(r >= 0);
}

static Operand walk_answer(Question question, const char *name, void *context) {
    NeedsWalk *walk = context;
    if (question == ASK_LITERAL)
        return walk_literal(walk, name);
    if (question == ASK_HAS_EVENT)
        return walk_has_event(walk, name);
    if (walk->result >= 0)
        walk->result = note_event(walk, name);
    return operand_missing(name, varies);
}

int machine_needs(const Machine *machine, const Catalogue *catalogue, const Pmu *pmu, const char *unit,
                  const Expression *expression, Origin origin, NeededEvents *ret, Error *error) {
    NeedsWalk walk = {machine, catalogue, pmu, origin, ret, .error = error};
    CLEANUP(evaluator_clear) Evaluator evaluator = {catalogue, unit, walk_answer, &walk};
    int r = evaluator_prepare(&evaluator, error);
    if (r < 0)
        return r;
    ret->n = 0;
    ret->result = evaluator_run(&evaluator, expression, origin);
    if (walk.result >= 0 && ret->result.missing && ret->result.missing != varies)
        return error_set(error, ENOTSUP, "%s %s", ret->result.subject, ret->result.missing);
    return walk.result;
}
