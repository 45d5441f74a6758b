#include "perfcmpctl/commands/sched-options.h"

int grouping_option_read(Invocation *invocation, const char *by_cpu_option, CpuGrouping *ret, Error *error) {
    const char *const names[N_CPU_GROUPINGS] = {
        [GROUP_BY_CPU] = by_cpu_option, [GROUP_BY_CORE] = "per-core",     [GROUP_BY_CACHE] = "per-cache",
        [GROUP_BY_DIE] = "per-die",     [GROUP_BY_SOCKET] = "per-socket", [GROUP_BY_NODE] = "per-node",
    };
    *ret = GROUP_ALL_CPUS;
    for (CpuGrouping grouping = 0; grouping < N_CPU_GROUPINGS; grouping++) {
        if (!option_given(invocation, names[grouping]))
            continue;
        if (*ret != GROUP_ALL_CPUS)
            return usage_error(invocation, error, "--%s and --%s do not go together", names[*ret], names[grouping]);
        *ret = grouping;
    }
    return 0;
}

int sched_options_read(Invocation *invocation, SchedRequest *request, Error *error) {
    request->verbose = option_given(invocation, "verbose");
    request->changed_only = option_given(invocation, "changed");
    const char *list = option_value(invocation, "cpu");
    int r = list ? cpuset_parse(&request->cpus, list, error) : 0;
    if (r < 0)
        return r == -ENOMEM ? r : usage_error(invocation, error, "-C: %s", error->message);
    if (list && cpuset_count(&request->cpus) == 0)
        return usage_error(invocation, error, "-C needs a list of CPUs, such as 0-3,8");
    return grouping_option_read(invocation, "per-cpu", &request->grouping, error);
}
