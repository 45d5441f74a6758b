#include "base/log.h"
#include "output/page.h"
#include "perfcmpctl/commands.h"
#include "perfcmpctl/help.h"
#include "perfcmpctl/options.h"
#include "perfcmpctl/source.h"
#include "perfcmpctl/terminal.h"
#include "window/wall-time.h"

static const Command *const commands[] = {
    &diff_command,     &why_command,      &report_command, &cgroups_command, &limits_command,
    &timeline_command, &top_command,      &stat_command,   &topdown_command, &profile_command,
    &list_command,     &mark_command,     &save_command,   &record_command,  &alerts_command,
    &export_command,   &counters_command, &status_command, &bridge_command,  NULL,
};

static int run(Invocation *invocation, Error *error) {
    if (option_given(invocation, "version"))
        puts("perfcmpctl " PERFCMP_VERSION);
    else if (option_given(invocation, "help") && invocation->command)
        help_print_command(invocation->command, stdout);
    else if (option_given(invocation, "help"))
        help_print_overview(commands, stdout);
    else if (invocation->command)
        return invocation->command->run(invocation, error);
    else
        return usage_error(invocation, error, "name a command, as in `perfcmpctl diff --last 60s`");
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    Invocation invocation = {0};
    Error error = {"it failed for an unknown reason"};
    int status = options_parse(argc, argv, commands, &invocation, &error);
    if (status >= 0)
        status = wall_time_load_zone(&error);
    invocation.output =
        (Output){invocation.format, stdout, invocation.format == OUTPUT_HTML ? &page_style : output_style()};
    if (status >= 0)
        status = run(&invocation, &error);
    if (status >= 0 && output_flush(&invocation.output, &error) < 0)
        status = -ENOMEM;
    json_writer_clear(&invocation.output.json);
    source_clear(&invocation);
    options_clear(&invocation);
    if (output_finish(status < 0 ? NULL : &error) < 0)
        status = -EIO;
    if (status >= 0)
        return status;

    log_error("%s", error.message);
    if (!invocation.bad_usage)
        return EXIT_FAILURE;
    fprintf(stderr, "See `perfcmpctl %s%s--help`.\n", invocation.command ? invocation.command->name : "",
            invocation.command ? " " : "");
    return EXIT_USAGE;
}
