/* The machine that this program runs on: its CPU, its core PMUs, and which events it can be asked to count. */
#pragma once

#include "pmu/evaluator.h"
#include "pmu/pmu.h"

#define CORE_PMU_LIMIT 4
#define METRIC_EVENT_LIMIT 128

/* Facts of an epoch, besides FACT_CPUID, that formulas depend on. */
#define FACT_SMT "smt_active"      /* `on` or `off` */
#define FACT_PMU_SLOTS "pmu_slots" /* per cycle */

#define NO_PMU_REASON "this host has no hardware performance counters (no core PMU, as in most virtual machines)"

typedef struct Machine {
    CpuId cpuid;
    bool smt;
    Pmu pmus[CORE_PMU_LIMIT]; /* by name */
    size_t n_pmus;
} Machine;

/* Fills a zeroed Machine. `root` stands for `/`, and may be NULL. */
MUST_CHECK int machine_open(const char *root, Machine *machine, Error *error);
void machine_close(Machine *machine);

typedef enum KvmPmu {
    KVM_NOT_LOADED,
    KVM_EMULATED_PMU,
    KVM_MEDIATED_PMU, /* a guest has the real one while it runs */
} KvmPmu;

KvmPmu machine_kvm_pmu(const char *root);

/* A hardware event that counts in guests keeps any with a mediated PMU from starting. KVM may yet be loaded so. */
static inline bool kvm_needs_exclude_guest(KvmPmu kvm) {
    return kvm != KVM_EMULATED_PMU;
}

/* The name by which the catalogue knows a core PMU, which may be NULL. */
static inline const char *machine_unit(const Pmu *pmu) {
    return pmu ? pmu->name : "";
}

typedef struct Encoding {
    uint32_t type;
    uint64_t config[3];
    bool needs_core_pmu;
    bool may_be_zero;
} Encoding;

/*
 * Encodes an event for one of the machine's core PMUs, or for none. A name is looked up among the generic events, in
 * the catalogue, in sysfs, and as a raw code. Any failure but -ENOMEM says why the event cannot be counted there.
 */
MUST_CHECK int machine_encode(const Machine *machine, const Catalogue *catalogue, const Pmu *pmu, const EventSpec *spec,
                              Origin preferred, Encoding *ret, Error *error);

/* The events that an expression needs counted, which are borrowed from the catalogue. The probe's are left out. */
typedef struct NeededEvents {
    const char *names[METRIC_EVENT_LIMIT];
    size_t n;
    Operand result; /* has a value if the expression depends on the machine alone */
} NeededEvents;

/* `unit` chooses among a hybrid CPU's metrics. Returns -ENOTSUP, with the reason, if the machine cannot measure it. */
MUST_CHECK int machine_needs(const Machine *machine, const Catalogue *catalogue, const Pmu *pmu, const char *unit,
                             const Expression *expression, Origin origin, NeededEvents *ret, Error *error);
