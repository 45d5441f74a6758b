/* Turns a sample whose addresses have been named into rows of an epoch. */
#pragma once

#include "decode/perfdata/perf-sample.h"
#include "decode/symbols/code-tables.h"

/* A frame by name. */
typedef struct Place {
    Name dso;
    Name symbol;
    CodeLevel level;
    bool in_symbol;  /* false if the symbol's name only stands for an unknown one */
    uint32_t offset; /* within the symbol */
    Name line;       /* file:line, or empty */
    Name build_id;   /* of a symbol that is an address */
} Place;

/* Names the place after a symbol of these tables. Returns 0, -ENAMETOOLONG or -ENOMEM. */
MUST_CHECK int place_name(Place *place, Names *names, const char *symbol, const CodeTables *tables);

/* `origin` has N_PROFILE_ORIGIN_KEYS keys, and `places` a place for each frame. Returns 0 or -ENOMEM. */
MUST_CHECK int profile_tally(Epoch *epoch, const Name *origin, const PerfEvent *event, const PerfSample *sample,
                             const Place *places);

/* The same for a stack, whose places come innermost first. */
MUST_CHECK int profile_tally_stack(Epoch *epoch, const Name *origin, const PerfSample *sample, const Place *places,
                                   size_t n_places, bool is_cut);

/* The event's PROFILE_KEY_EVENT and PROFILE_KEY_EVENT_CODE. Returns 0, -ENAMETOOLONG or -ENOMEM. */
MUST_CHECK int profile_name_event(Epoch *epoch, const PerfEvent *event, Name *ret_origin);

/* The type and config of one of the kernel's generic events, by perf's name. */
bool perf_generic_event(const char *name, PerfEvent *ret);
