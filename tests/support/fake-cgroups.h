/* The cgroups collector on ordinary directories, which stand for the two hierarchies of a hybrid host. */
#pragma once

#include "collect/cgroups/cgroups.h"

typedef struct FakeCgroups {
    char top[64]; /* holds the directories `v1` and `v2` */
    CollectContext context;
    Cgroups *cgroups;
} FakeCgroups;

void fake_cgroups_start(FakeCgroups *fake);
void fake_cgroups_stop(FakeCgroups *fake);

/* Paths are relative to `top`. Returns the new cgroup's id. */
uint64_t fake_cgroups_make(const FakeCgroups *fake, const char *path);
void fake_cgroups_write(const FakeCgroups *fake, const char *path, const char *text);
void fake_cgroups_remove(const FakeCgroups *fake, const char *path);

/* Lets the collector catch up, and gives the new, empty epoch. */
Epoch *fake_cgroups_sample(FakeCgroups *fake);
