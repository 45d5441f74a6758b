/* --help, made from the commands' own descriptions. Shell completion reads it, so its layout is an interface. */
#pragma once

#include "perfcmpctl/command.h"

/* `commands` ends with NULL. */
void help_print_overview(const Command *const *commands, FILE *out);
void help_print_command(const Command *command, FILE *out);
