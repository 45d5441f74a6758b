#include <math.h>
#include <string.h>

#include "base/text.h"
#include "perfcmpctl/commands.h"
#include "perfcmpctl/source.h"
#include "perfcmpctl/terminal.h"
#include "report/limits/limits.h"

/* As Docker, systemd and Kubernetes write a limit. NAN for anything else. */
static double parse_cpus(const char *text) {
    static const struct {
        const char *unit;
        double divisor;
    } units[] = {{"", 1}, {"%", 100}, {"m", 1000}};
    double number;
    const char *rest = decimal_parse(text_skip_blanks(text), &number);
    for (size_t i = 0; rest && i < N_ELEMENTS(units); i++)
        if (strcmp(text_skip_blanks(rest), units[i].unit) == 0)
            return number / units[i].divisor;
    return NAN;
}

static int read_options(Invocation *invocation, LimitsRequest *request, Error *error) {
    const char *text = option_value(invocation, "target");
    uint64_t ppm = 0;
    if (text && (percent_parse(text, &ppm, error) < 0 || ppm == 0 || ppm == 1000000))
        return usage_error(invocation, error,
                           "--target takes a share above 0%% and below 100%%, such as 0.1%%, not '%s'", text);
    request->target = text ? (double)ppm / 1e6 : DEFAULT_THROTTLED_TARGET;

    for (size_t position = 0; (text = option_next(invocation, "try", &position));) {
        double cpus = parse_cpus(text);
        if (!(cpus >= rung_cpus(0) && cpus <= rung_cpus(N_RUNGS - 1)))
            return usage_error(invocation, error,
                               "--try takes from %g to %g CPUs, written as 1.5, 150%% or 1500m, not '%s'", rung_cpus(0),
                               rung_cpus(N_RUNGS - 1), text);
        if (request->n_tried == TRIED_LIMIT)
            return usage_error(invocation, error, "--try can be given at most %d times", TRIED_LIMIT);
        request->tried_cpus[request->n_tried++] = cpus;
    }
    return 0;
}

static int run(Invocation *invocation, Error *error) {
    CLEANUP(window_clear) Window window = {0};
    CLEANUP(limits_clear) Limits limits = {0};
    LimitsRequest request = {&window, invocation->cgroups};
    int r = read_options(invocation, &request, error);
    if (r >= 0)
        r = source_window(invocation, LIMITS_SECTIONS, &window, error);
    if (r >= 0)
        r = limits_build(&limits, &request, error);
    if (r >= 0)
        limits_write(&limits, output_begin(invocation));
    return r;
}

const Command limits_command = {
    .name = "limits",
    .summary = "Predict the throttling under any CPU limit, and recommend one",
    .examples = "  perfcmpctl limits --last 1d\n"
                "  perfcmpctl limits --cgroup nginx.service --try 0.5 --try 2\n"
                "  perfcmpctl limits --last 7d --target 0.1% --json\n",
    .takes = TAKES_QUERY | TAKES_CGROUP,
    .options =
        (const Option[]){
            {"try", 0, "CPUS", "predict the throttling under this limit; can be repeated"},
            {"target", 0, "SHARE", "of the periods that may be throttled; 1% by default"},
            {0},
        },
    .run = run,
};
