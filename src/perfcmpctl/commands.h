/* Every command, each defined in a cmd-*.c file. */
#pragma once

#include "perfcmpctl/command.h"

extern const Command diff_command;
extern const Command report_command;
extern const Command cgroups_command;
extern const Command why_command;
extern const Command limits_command;
extern const Command timeline_command;
extern const Command top_command;
extern const Command stat_command;
extern const Command topdown_command;
extern const Command profile_command;
extern const Command list_command;
extern const Command mark_command;
extern const Command save_command;
extern const Command record_command;
extern const Command alerts_command;
extern const Command export_command;
extern const Command counters_command;
extern const Command status_command;
extern const Command bridge_command;
