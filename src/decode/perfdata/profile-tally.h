/* Turns a sample whose addresses have been named into rows of an epoch. */
#pragma once

#include "decode/perfdata/perf-sample.h"

/* A frame by name. */
typedef struct Place {
    Name dso;
    Name symbol;
    CodeLevel level;
    bool in_symbol;  /* false if the symbol's name only stands for an unknown one */
    uint32_t offset; /* within the symbol */
    Name line;       /* file:line, or empty */
} Place;

/* `origin` has N_PROFILE_ORIGIN_KEYS keys, and `places` a place for each frame. Returns 0 or -ENOMEM. */
MUST_CHECK int profile_tally(Epoch *epoch, const Name *origin, const PerfEvent *event, const PerfSample *sample,
                             const Place *places);

/* The event's PROFILE_KEY_EVENT and PROFILE_KEY_EVENT_CODE. Returns 0, -ENAMETOOLONG or -ENOMEM. */
MUST_CHECK int profile_name_event(Epoch *epoch, const PerfEvent *event, Name *ret_origin);

/* The type and config of one of the kernel's generic events, by perf's name. */
bool perf_generic_event(const char *name, PerfEvent *ret);
