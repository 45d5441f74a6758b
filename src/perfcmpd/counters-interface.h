/* io.perfcmp.Counters: what is counted, and lending out the PMU. */
#pragma once

#include "wire/varlink.h"

extern const VarlinkInterface counters_interface;
