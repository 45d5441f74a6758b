#include "perfcmpd/daemon.h"

#include "base/clock.h"

#define CHANGE_SPACING_NS (100 * NS_PER_MS)
#define CHANGE_BURST 200

int daemon_admit_change(Daemon *daemon, const char *what, Error *error) {
    int64_t now_ns = clock_now_ns(CLOCK_BOOTTIME);
    if (daemon->changes_paid_until_ns > now_ns + CHANGE_BURST * CHANGE_SPACING_NS)
        return error_set(error, EBUSY, "too many %s: the limit is 10 a second, after a burst of %d", what,
                         CHANGE_BURST);
    daemon->changes_paid_until_ns = MAX(daemon->changes_paid_until_ns, now_ns) + CHANGE_SPACING_NS;
    return 0;
}
