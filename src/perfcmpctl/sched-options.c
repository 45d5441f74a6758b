#include "perfcmpctl/sched-options.h"

void sched_options_clear(SchedOptions *options) {
    cpuset_clear(&options->cpus);
}

static int read_grouping(Invocation *invocation, SchedRequest *request, Error *error) {
    for (CpuGrouping grouping = 0; grouping < N_CPU_GROUPINGS; grouping++) {
        if (!option_given(invocation, word_format("per-%s", cpu_grouping_name(grouping)).text))
            continue;
        if (request->broken_down)
            return usage_error(invocation, error, "--per-%s and --per-%s do not go together",
                               cpu_grouping_name(request->grouping), cpu_grouping_name(grouping));
        request->broken_down = true;
        request->grouping = grouping;
    }
    return 0;
}

int sched_options_read(Invocation *invocation, SchedOptions *options, Error *error) {
    options->format = (SchedFormat){option_given(invocation, "verbose"), option_given(invocation, "changed")};
    const char *list = option_value(invocation, "cpu");
    if (list) {
        int r = cpuset_parse(&options->cpus, list, error);
        if (r < 0)
            return r == -ENOMEM ? r : usage_error(invocation, error, "-C: %s", error->message);
        if (cpuset_count(&options->cpus) == 0)
            return usage_error(invocation, error, "-C needs a list of CPUs, such as 0-3,8");
        options->request.cpus = &options->cpus;
    }
    return read_grouping(invocation, &options->request, error);
}
