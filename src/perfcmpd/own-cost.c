#include "perfcmpd/own-cost.h"

#include <fcntl.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/quantity.h"

/* Counted from 0 in statm, and from the field after the command's name in stat. */
enum {
    STATM_RESIDENT = 1,
    STATM_SHARED,
    STAT_CHILDREN_USER = 13,
    STAT_CHILDREN_SYSTEM
};

/* Reads a field and the one after it. */
static bool read_pair(pid_t pid, const char *file, int field, uint64_t pair[2]) {
    char line[1024];
    if (file_read_line(AT_FDCWD, word_format("/proc/%d/%s", pid, file).text, line, sizeof line) < 0)
        return false;

    char *at = strrchr(line, ')');
    at = at ? at + 2 : line;
    for (; at && field > 0; field--)
        at = strchr(at + 1, ' ');
    if (!at)
        return false;
    pair[0] = strtoull(at, &at, 10);
    pair[1] = strtoull(at, NULL, 10);
    return true;
}

void own_cost_add_json(pid_t opener, JsonWriter *status) {
    clockid_t opener_clock;
    uint64_t child_ticks[2];
    if (clock_getcpuclockid(opener, &opener_clock) == 0 && read_pair(opener, "stat", STAT_CHILDREN_USER, child_ticks))
        json_add_i64(status, "cpu_time_ns",
                     clock_now_ns(CLOCK_PROCESS_CPUTIME_ID) + clock_now_ns(opener_clock) +
                         (int64_t)(child_ticks[0] + child_ticks[1]) * (NS_PER_SECOND / sysconf(_SC_CLK_TCK)));
    else
        json_add_null(status, "cpu_time_ns");

    /* The opener's file pages are the main process's too. */
    uint64_t own[2];
    uint64_t openers[2];
    if (read_pair(getpid(), "statm", STATM_RESIDENT, own) && read_pair(opener, "statm", STATM_RESIDENT, openers))
        json_add_u64(status, "resident_bytes", (own[0] + openers[0] - openers[1]) * (uint64_t)sysconf(_SC_PAGESIZE));
    else
        json_add_null(status, "resident_bytes");
}
