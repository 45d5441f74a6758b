#include "pmu/pmu.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "base/quantity.h"

#define N_CONFIG_BITS 64

int pmu_open(int devices_fd, const char *name, Pmu *ret, Error *error) {
    uint64_t type;
    AUTO_CLOSE int fd = openat(devices_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || file_read_u64(fd, "type", &type) < 0)
        return error_set(error, ENOENT, "this host has no PMU named %s", name);

    Pmu pmu = {.type = (uint32_t)type};
    snprintf(pmu.name, sizeof pmu.name, "%s", name);
    char line[4096];
    uint64_t slots;
    if (file_read_line(fd, "caps/slots", line, sizeof line) >= 0 && event_number_parse(line, &slots) >= 0)
        pmu.slots = (unsigned)slots;
    if (file_read_line(fd, "cpus", line, sizeof line) >= 0) {
        int r = cpuset_parse(&pmu.cpus, line, error);
        if (r < 0)
            return r;
    }
    pmu.fd = take_fd(&fd);
    *ret = pmu;
    return 0;
}

void pmu_close(Pmu *pmu) {
    closep(&pmu->fd);
    cpuset_clear(&pmu->cpus);
}

/* event=0x2e,umask=0x41 */
bool pmu_alias(const Pmu *pmu, const char *name, EventTerms *ret) {
    char path[sizeof "events/" + EVENT_TEXT_LIMIT];
    char line[EVENT_TEXT_LIMIT];
    EventSpec spec;
    snprintf(path, sizeof path, "events/%s", name);
    if (file_read_line(pmu->fd, path, line, sizeof line) < 0 || event_spec_parse(line, &spec, NULL) < 0)
        return false;
    *ret = spec.terms;
    return true;
}

static int config_word(const char *name) {
    static const char *const words[] = {"config", "config1", "config2"};
    for (size_t i = 0; i < N_ELEMENTS(words); i++)
        if (strcmp(name, words[i]) == 0)
            return (int)i;
    return -1;
}

/* config:0-7,32-35 */
static int encode_term(const Pmu *pmu, const EventTerm *term, uint64_t config[static 3], Error *error) {
    char format[128];
    if (file_read_line(pmu->fd, word_format("format/%s", term->name).text, format, sizeof format) < 0)
        return error_set(error, ENOENT, "the %s PMU has no term named %s", pmu->name, term->name);

    char *ranges = format;
    int word = config_word(strsep(&ranges, ":"));
    CLEANUP(cpuset_clear) CpuSet bits = {0};
    int r = word >= 0 && ranges ? cpuset_parse(&bits, ranges, NULL) : -EINVAL;
    if (r == -ENOMEM)
        return error_no_memory(error);
    if (r < 0 || cpuset_next(&bits, N_CONFIG_BITS) < CPU_NUMBER_LIMIT)
        return error_set(error, ENOENT, "the %s PMU puts %s where it cannot be set", pmu->name, term->name);

    uint64_t rest = term->value;
    CPUSET_FOREACH(bit, &bits) {
        config[word] |= (rest & 1) << bit;
        rest >>= 1;
    }
    if (rest)
        return error_set(error, ERANGE, "%s=%#" PRIx64 " does not fit the %zu bits that the %s PMU has for it",
                         term->name, term->value, cpuset_count(&bits), pmu->name);
    return 0;
}

int pmu_encode(const Pmu *pmu, const EventTerms *terms, uint64_t config[static 3], Error *error) {
    int r = 0;
    for (size_t i = 0; i < terms->n && r >= 0; i++) {
        const EventTerm *term = &terms->items[i];
        int word = config_word(term->name);
        if (word >= 0)
            config[word] |= term->value;
        else if (term->value)
            r = encode_term(pmu, term, config, error);
    }
    return r;
}
