#include "perfcmpctl/help.h"

#include <string.h>

#include "base/quantity.h"
#include "perfcmpctl/options.h"

static Word option_form(const Option *option) {
    Word letter = option->letter ? word_format("-%c, ", option->letter) : word_format("    ");
    const char *argument = option->argument;
    if (!argument)
        return word_format("%s--%s", letter.text, option->name);
    if (option_value_is_optional(option))
        return word_format("%s--%s[=%s", letter.text, option->name, argument + 1);
    return word_format("%s--%s %s", letter.text, option->name, argument);
}

static void print_options(const Command *command, FILE *out) {
    const Option *options[OPTION_LIMIT];
    size_t n = options_of(command, options);
    size_t width = 0;
    for (size_t i = 0; i < n; i++)
        width = MAX(width, strlen(option_form(options[i]).text));
    for (size_t i = 0; i < n; i++)
        fprintf(out, "  %-*s  %s\n", (int)width, option_form(options[i]).text, options[i]->help);
}

void help_print_overview(const Command *const *commands, FILE *out) {
    fputs("Usage: perfcmpctl COMMAND [OPTION]...\n"
          "Show what changed in CPU contention, for whom, and who caused it.\n"
          "\n"
          "Commands:\n",
          out);
    for (; *commands; commands++)
        fprintf(out, "  %-9s  %s\n", (*commands)->name, (*commands)->summary);
    fputs("\nOptions of every command:\n", out);
    print_options(NULL, out);
    fputs("\n"
          "Examples:\n"
          "  perfcmpctl diff --last 60s\n"
          "  perfcmpctl why --since '10m ago'\n"
          "  perfcmpctl cgroups --last 5m --json\n"
          "\n"
          "`perfcmpctl COMMAND --help` shows a command's options; perfcmp(7) walks through common tasks.\n",
          out);
}

void help_print_command(const Command *command, FILE *out) {
    fprintf(out, "Usage: perfcmpctl %s [OPTION]...%s%s\n%s\n\nOptions:\n", command->name, command->operands ? " " : "",
            command->operands ? command->operands : "", command->summary);
    print_options(command, out);
    if (command->examples)
        fprintf(out, "\nExamples:\n%s", command->examples);
}
