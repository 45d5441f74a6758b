/* A folder that stands for `/` on a machine with a PMU. */
#pragma once

#include "base/macro.h"

typedef struct FakeMachine {
    char root[32];
} FakeMachine;

/*
 * Has the PMUs and formats of the CPU's vendor, both of a hybrid CPU if `hybrid`. The PMUs have the types 4 (8 on Arm)
 * and 10. Also sets $PERF_CPUID.
 */
FakeMachine fake_machine_make(const char *cpuid, bool smt, bool hybrid);

/* With no PMU and no CPU. */
FakeMachine fake_machine_make_bare(void);

/* Makes the folders above the file as needed. */
void fake_machine_write(const FakeMachine *machine, const char *path, const char *text);

void fake_machine_remove(FakeMachine *machine);
#define AUTO_MACHINE CLEANUP(fake_machine_remove) FakeMachine
