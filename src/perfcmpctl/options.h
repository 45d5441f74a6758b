/* The command line: which command it names, and its options, before or after that name. */
#pragma once

#include "perfcmpctl/command.h"

#define OPTION_LIMIT 96

/* A command's own options, then the shared ones that it takes; for NULL, those that every command takes. */
size_t options_of(const Command *command, const Option *ret[OPTION_LIMIT]);

/* For an option that has an argument. */
bool option_value_is_optional(const Option *option);

/* Fills the invocation, whose command stays NULL if none was named. `commands` ends with NULL. */
MUST_CHECK int options_parse(int argc, char **argv, const Command *const *commands, Invocation *invocation,
                             Error *error);

void options_clear(Invocation *invocation);
