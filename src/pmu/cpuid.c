#include "pmu/cpuid.h"

#include <fcntl.h>
#include <inttypes.h>
#include <regex.h>
#include <string.h>

#include "base/file.h"
#include "base/quantity.h"
#include "base/text.h"
#include "pmu/event-spec.h"

#define MIDR_REVISION_BITS UINT64_C(0x00f0000f)
#define PATTERN_LENGTH_LIMIT 256
#define PATTERN_DOUBLING_LIMIT 4

static bool parse_midr(const char *text, uint64_t *ret) {
    return strncasecmp(text, "0x", 2) == 0 && event_number_parse(text, ret) >= 0;
}

static bool parse_hexadecimal(const char *text, uint64_t *ret) {
    return parse_midr(text, ret) || parse_midr(word_format("0x%s", text).text, ret);
}

static bool parse_x86(char *text, CpuId *ret) {
    static const char *const vendors[] = {"GenuineIntel", "AuthenticAMD"};

    const char *vendor = strsep(&text, "-");
    const char *family = strsep(&text, "-");
    const char *model = strsep(&text, "-");
    uint64_t numbers[3] = {0};
    if (!model || !*vendor || !text_is_plain(vendor, strlen(vendor)) || text_parse_u64(family, &numbers[0]) < 0 ||
        !parse_hexadecimal(model, &numbers[1]) || (text && !parse_hexadecimal(text, &numbers[2])))
        return false;
    for (size_t i = 0; i < N_ELEMENTS(vendors); i++)
        if (strcasecmp(vendor, vendors[i]) == 0)
            vendor = vendors[i];
    snprintf(ret->text, sizeof ret->text, "%s-%" PRIu64 "-%" PRIX64 "-%" PRIX64, vendor, numbers[0], numbers[1],
             numbers[2]);
    return true;
}

int cpuid_parse(const char *text, CpuId *ret, Error *error) {
    CpuId copy;
    uint64_t midr;
    if (snprintf(copy.text, sizeof copy.text, "%s", text) < (int)sizeof copy.text) {
        char *stripped = text_strip(copy.text);
        if (parse_midr(stripped, &midr)) {
            snprintf(ret->text, sizeof ret->text, "0x%016" PRIx64, midr);
            return 0;
        }
        if (parse_x86(stripped, ret))
            return 0;
    }
    return error_set(error, EINVAL,
                     "\"%s\" is not a CPU id: give VENDOR-FAMILY-MODEL-STEPPING, as in GenuineIntel-6-8F-8, "
                     "or a MIDR, as in 0x410fd4f0",
                     text);
}

/*
 * vendor_id	: GenuineIntel
 * cpu family	: 6
 */
static const char *cpuinfo_value(const char *cpuinfo, const char *key) {
    const char *line = strstr(cpuinfo, key);
    const char *colon = line ? strstr(line, ": ") : NULL;
    return colon ? colon + 2 : NULL;
}

static void read_x86(int root_fd, CpuId *ret) {
    /* The first lines are enough, and the kernel formats only the CPUs that are read. */
    char cpuinfo[1024] = "";
    AUTO_CLOSE int fd = openat(root_fd, "proc/cpuinfo", O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, cpuinfo, sizeof cpuinfo - 1) < 0)
        return;
    const char *vendor = cpuinfo_value(cpuinfo, "\nvendor_id\t");
    const char *family = cpuinfo_value(cpuinfo, "\ncpu family\t");
    const char *model = cpuinfo_value(cpuinfo, "\nmodel\t");
    const char *stepping = cpuinfo_value(cpuinfo, "\nstepping\t");
    if (vendor && family && model && stepping)
        snprintf(ret->text, sizeof ret->text, "%.*s-%lu-%lX-%lX", (int)strcspn(vendor, "\n"), vendor,
                 strtoul(family, NULL, 10), strtoul(model, NULL, 10), strtoul(stepping, NULL, 10));
}

int cpuid_read(int root_fd, CpuId *ret, Error *error) {
    const char *chosen = getenv("PERF_CPUID");
    if (chosen && *chosen)
        return cpuid_parse(chosen, ret, error);

    char midr[32];
    *ret = (CpuId){0};
    if (file_read_line(root_fd, "sys/devices/system/cpu/cpu0/regs/identification/midr_el1", midr, sizeof midr) >= 0)
        return cpuid_parse(midr, ret, error);
    read_x86(root_fd, ret);
    return 0;
}

const char *cpuid_architecture(const CpuId *id) {
    return text_after(id->text, "0x") ? "arm64" : "x86";
}

static int matches_whole(const regex_t *regex, const char *text) {
    regmatch_t match;
    /* glibc reports a failed allocation as no match. */
    errno = 0;
    bool found = regexec(regex, text, 1, &match, 0) == 0;
    if (errno == ENOMEM)
        return -ENOMEM;
    return found && match.rm_so == 0 && text[match.rm_eo] == '\0';
}

/* Repetition counts and back-references can take any amount of time, and each + or anchor can double it. */
static bool is_cheap(const char *pattern) {
    size_t n_doublings = 0;
    for (const char *at = pattern; (at = strpbrk(at, "+^$")); at++)
        n_doublings++;
    return strlen(pattern) <= PATTERN_LENGTH_LIMIT && !strpbrk(pattern, "{\\") && n_doublings <= PATTERN_DOUBLING_LIMIT;
}

int cpuid_matches(const CpuId *id, const char *pattern) {
    uint64_t own, wanted;
    if (parse_midr(id->text, &own))
        return parse_midr(pattern, &wanted) && ((own ^ wanted) & ~MIDR_REVISION_BITS) == 0 && own >= wanted;

    CpuId without_stepping = *id;
    char *dash = strrchr(without_stepping.text, '-');
    if (!dash || !is_cheap(pattern))
        return 0;
    *dash = '\0';

    regex_t regex;
    int r = regcomp(&regex, pattern, REG_EXTENDED | REG_ICASE);
    if (r != 0)
        return r == REG_ESPACE ? -ENOMEM : 0;
    r = matches_whole(&regex, id->text);
    if (r == 0)
        r = matches_whole(&regex, without_stepping.text);
    regfree(&regex);
    return r;
}
