/* The always-on profile: each CPU is sampled at a low rate, and the samples are named while their processes exist. */
#pragma once

#include "collect/collector.h"

extern const Collector profile_collector;
