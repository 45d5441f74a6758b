/* The forms in which `profile` gives stacks to other programs: --folded, --pprof and --flamegraph. */
#pragma once

#include "perfcmpctl/commands.h"
#include "report/profile/profile-write.h"

bool profile_exports_are_asked(const Invocation *invocation);

MUST_CHECK int profile_export(Invocation *invocation, const ProfileView *view, Error *error);
