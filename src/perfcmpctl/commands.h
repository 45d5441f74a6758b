/* Every command, kind of input and part of a diff. Each is defined in a file of its own name. */
#pragma once

#include "perfcmpctl/command.h"
#include "perfcmpctl/diff-part.h"
#include "perfcmpctl/input.h"

extern const Command diff_command;
extern const Command report_command;
extern const Command cgroups_command;
extern const Command why_command;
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

extern const InputKind recording_input;
extern const InputKind sched_stats_input;
extern const InputKind perf_data_input;
extern const InputKind schedstat_text_input;
extern const InputKind perf_stat_input;

extern const DiffPart standouts_diff_part;
extern const DiffPart cgroups_diff_part;
extern const DiffPart topdown_diff_part;
