#include "base/log.h"
#include "perfcmpctl/commands.h"
#include "perfcmpctl/help.h"
#include "perfcmpctl/options.h"
#include "perfcmpctl/output.h"
#include "perfcmpctl/source.h"

#pragma weak diff_command
#pragma weak report_command
#pragma weak why_command
#pragma weak timeline_command
#pragma weak stat_command
#pragma weak topdown_command
#pragma weak profile_command
#pragma weak list_command
#pragma weak mark_command
#pragma weak save_command
#pragma weak record_command
#pragma weak alerts_command
#pragma weak counters_command

static const Command *commands[] = {
    &diff_command,
    &why_command,
    &report_command,
    &cgroups_command,
    &timeline_command,
    &top_command,
    &stat_command,
    &topdown_command,
    &profile_command,
    &list_command,
    &mark_command,
    &save_command,
    &record_command,
    &alerts_command,
    &export_command,
    &counters_command,
    &status_command,
    &bridge_command,
    NULL,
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
    size_t n = 0;
    for (size_t i = 0; i < N_ELEMENTS(commands); i++)
        if (commands[i])
            commands[n++] = commands[i];
    commands[n] = NULL;

    Invocation invocation = {0};
    Error error = {"it failed for an unknown reason"};
    int status = options_parse(argc, argv, commands, &invocation, &error);
    if (status >= 0)
        status = run(&invocation, &error);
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
