#include <string.h>
#include <sys/resource.h>

#include "base/log.h"
#include "perfcmpctl/commands.h"
#include "perfcmpctl/commands/child.h"
#include "perfcmpctl/commands/mark-call.h"
#include "perfcmpctl/commands/save-file.h"
#include "perfcmpctl/source.h"

/* As in the shell. */
enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

/* Enough to start a shell or an interpreter. */
#define SLEEPER_CPU_LIMIT_US 100000

static int64_t children_cpu_us(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    return (int64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 + usage.ru_utime.tv_usec +
           usage.ru_stime.tv_usec;
}

/* As in `/bin/sleep 3` or `time.sleep(3)`, but not in `--sleep-ms` or `nosleep`. */
static bool mentions_sleep(const char *text) {
    for (const char *at = text; (at = strstr(at, "sleep")); at++)
        if ((at == text || strchr(" \t\n;&|(/.'\"", at[-1])) && strchr(" \t(", at[strlen("sleep")]))
            return true;
    return false;
}

/* Using no CPU is not enough: a client such as `docker run` or `systemd-run --wait` has its job done elsewhere. */
static bool only_slept(char *const *command, int64_t cpu_us) {
    if (strcmp(basename(command[0]), "sleep") == 0)
        return true;
    while (*command && !mentions_sleep(*command))
        command++;
    return *command && cpu_us < SLEEPER_CPU_LIMIT_US;
}

static int save_since(Invocation *invocation, const ClosedEpoch *start, const SaveTarget *target, bool is_job,
                      Error *error) {
    ClosedEpoch end;
    int r = mark_call(invocation, NULL, &end, error);
    /* The daemon may have been restarted meanwhile. */
    if (r == -ECONNRESET || r == -EPIPE) {
        source_disconnect(invocation);
        r = mark_call(invocation, NULL, &end, error);
    }
    History *history;
    if (r >= 0)
        r = source_history(invocation, &history, error);
    return r < 0 ? r
                 : save_file(target, history, &(ReadRequest){.span = {start->end_ns, end.end_ns}},
                             (RecordingOptions){.is_no_job = !is_job}, error);
}

static int run(Invocation *invocation, Error *error) {
    if (invocation->n_operands == 0)
        return usage_error(invocation, error, "name the command to run, as in `perfcmpctl record -o FILE -- make`");
    SaveTarget target = {0};
    int r = save_target_find(invocation, &target, error);
    /* A named mark stays exact in every tier, however long the command takes. */
    ClosedEpoch start;
    if (r >= 0)
        r = mark_call(invocation, JOB_MARK, &start, error);
    if (r < 0)
        return r;

    int64_t cpu_before_us = children_cpu_us();
    int status = child_run(invocation->operands, error);
    if (status < 0) {
        log_error("%s", error->message);
        return status == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    }
    bool is_job = !only_slept(invocation->operands, children_cpu_us() - cpu_before_us);
    if (save_since(invocation, &start, &target, is_job, error) >= 0)
        return status;
    log_error("%s; the window may still be saved with `perfcmpctl save --since record`", error->message);
    return status ? status : EXIT_FAILURE;
}

const Command record_command = {
    .name = "record",
    .operands = "-- COMMAND [ARGUMENT...]",
    .summary = "Run a command, save the host's history of just that time, and pass on its status",
    .examples = "  perfcmpctl record -o before.pcmp -- sleep 10\n"
                "  perfcmpctl record -o after.pcmp -- sleep 10\n"
                "  perfcmpctl diff before.pcmp after.pcmp\n",
    .options = (const Option[]){SAVE_OUTPUT_OPTION, {0}},
    .run = run,
};
