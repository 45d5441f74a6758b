/* Who has a part in an incident: the workloads that broke the rule, and those that they waited behind. */
#pragma once

#include "model/names.h"

/* Bounds what an incident pins in memory while cgroups come and go. */
#define PARTY_LIMIT 8192

/* The culprits of waiting that no cgroup caused, and of waiting that no single one did. */
#define PARTY_IDLE "(idle)"
#define PARTY_CROWD "(crowd)"

typedef enum Part {
    PART_TRIGGER = 1,
    PART_HOLDER = 2,
    PART_LIMIT = 4,
} Part;

typedef struct Party {
    unsigned parts;
    /* Of a trigger. */
    double peak;
    double threshold;
    double usual;
} Party;

/* By the Name of a subject's key. A zeroed Parties is empty. */
typedef struct Parties {
    Names keys;
    Party *items;
    size_t n_items;
    size_t capacity;
} Parties;

void parties_clear(Parties *parties);

/* `*ret`, if asked for, is NULL at PARTY_LIMIT. Returns 0 or -ENOMEM. */
MUST_CHECK int parties_add(Parties *parties, const char *key, Part part, Party **ret);

/* 0 for a stranger. */
unsigned parties_parts_of(const Parties *parties, const char *key);
