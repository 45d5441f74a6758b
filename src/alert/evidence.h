/*
 * What is gathered while a rule is broken: the sum of the epochs, and what the rule made of each cgroup. Where an
 * incident begins and ends is known only later, so the sum is kept in parts, cut wherever it might.
 */
#pragma once

#include "alert/running-sum.h"
#include "analysis/remedy.h"

#define EVIDENCE_SECTIONS                                                                           \
    (SECTION_BIT(SECTION_CGROUPS) | SECTION_BIT(SECTION_BLAME) | SECTION_BIT(SECTION_CGROUP_INFO) | \
     SECTION_BIT(SECTION_STARVING) | SECTION_BIT(SECTION_THREADS) | SECTION_BIT(SECTION_STACKS) | REMEDY_SECTIONS)
#define EVIDENCE_PART_LIMIT 4

typedef enum Role {
    ROLE_SUSPECT = 1,  /* was above its threshold */
    ROLE_BREAKER = 2,  /* broke the rule */
    ROLE_NEWCOMER = 4, /* took more CPU time than it used to, so its waiting is of its own making */
} Role;

/* A zeroed Evidence is empty. */
typedef struct Evidence {
    RunningSum parts[EVIDENCE_PART_LIMIT];
    size_t n_parts;
    Names paths;
    uint8_t *roles; /* by their Name */
    size_t role_capacity;
    size_t n_paths_swept; /* how many the last sweep left */
} Evidence;

void evidence_clear(Evidence *evidence);

/* These return 0 or -ENOMEM, which may leave it empty. With too many parts, the two shortest become one. */
MUST_CHECK int evidence_add_epoch(Evidence *evidence, const Epoch *epoch, bool begins_part);
MUST_CHECK int evidence_add_roles(Evidence *evidence, const char *path, unsigned roles);
MUST_CHECK int evidence_join_parts(Evidence *evidence);

/* Into empty evidence: the roles, and the parts that end with this epoch or later. */
MUST_CHECK int evidence_copy(Evidence *into, const Evidence *from, uint64_t first_epoch);

/* Forgets the parts that end before this epoch and, if there are any, all roles. */
void evidence_drop_before(Evidence *evidence, uint64_t first_epoch);

unsigned evidence_roles(const Evidence *evidence, const char *path);

/* The sum of the parts that begin by this epoch; NULL without memory. */
Epoch *evidence_sum(const Evidence *evidence, uint64_t last_epoch);
