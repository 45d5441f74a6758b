/*
 * The cgroup frame: one window's cgroups by fields. Every figure that a command shows of a cgroup, a CPU or the host
 * comes from here, so commands cannot disagree.
 */
#pragma once

#include "base/cpuset.h"
#include "model/cgroup-tree.h"
#include "model/field.h"
#include "model/section-blame.h"

/* With these, a frame has every field. */
#define FRAME_SECTIONS                                                                               \
    (SECTION_BIT(SECTION_CGROUPS) | SECTION_BIT(SECTION_WAITS) | SECTION_BIT(SECTION_THROTTLING) |   \
     SECTION_BIT(SECTION_CGROUP_INFO) | SECTION_BIT(SECTION_BLAME) | SECTION_BIT(SECTION_STARVING) | \
     FRAME_CPU_SECTIONS)

#define FRAME_CPU_SECTIONS (SECTION_BIT(SECTION_CPUS) | SECTION_BIT(SECTION_SCHED_CPUS))

/* The stored columns that fields are read from, added up. */
typedef struct Sums {
    uint64_t usage[N_USAGE_VALUES];
    uint64_t throttling[N_THROTTLING_VALUES]; /* of the cgroups' own limits, never of their descendants' */
    uint64_t starving[N_STARVING_VALUES];
    uint64_t causes[N_CAUSE_KINDS]; /* they add up to the kernel's run delay */
} Sums;

typedef struct Figures {
    Amount of[N_FIELDS];
    Sums sums;
    uint64_t waits[N_WAITS_VALUES];
} Figures;

static inline double figures_value(const Figures *figures, Field field) {
    return field_value(field, figures->of[field]);
}

/* Whether its total is for all of the time that the others are. Older history may lack a column. */
static inline bool figures_are_whole(const Figures *figures, Field field) {
    uint64_t covered_ns = figures->of[field].covered_ns;
    return covered_ns > 0 && (fields[field].section != SECTION_CGROUPS ||
                              covered_ns >= figures->of[FIELD_CPU_TIME].covered_ns / 100 * 99);
}

typedef struct FrameRow {
    Sums own;
    Sums total;            /* with descendants */
    const uint64_t *waits; /* of its own tasks, or NULL. Histograms are long, and are added up only when asked for. */
} FrameRow;

/* A zeroed Frame is empty. It borrows the epoch. */
typedef struct Frame {
    const Epoch *epoch;
    SectionMask sections;
    CgroupTree tree;
    FrameRow *rows;                     /* by cgroup_number() */
    Figures host;                       /* from /proc/schedstat if need be */
    ARRAY_OF(struct NamedCgroup) named; /* by the epoch's names */
} Frame;

/*
 * Fields outside the sections are not measured. The frame is empty, or that of the epoch before in a series, which
 * makes this far quicker; see cgroup_tree_update(). Clear it after a failure too.
 */
MUST_CHECK int frame_build(Frame *frame, const Epoch *epoch, SectionMask sections, Error *error);
void frame_clear(Frame *frame);

static inline const FrameRow *frame_row(const Frame *frame, const CgroupNode *node) {
    return &frame->rows[cgroup_number(&frame->tree, node)];
}

static inline const Sums *frame_sums(const Frame *frame, const CgroupNode *node, bool own_tasks) {
    return own_tasks ? &frame_row(frame, node)->own : &frame_row(frame, node)->total;
}

/* Whose figures are wanted. A zeroed Scope is the host. */
typedef struct Scope {
    CgroupSet cgroups; /* taken together */
    bool own_tasks;    /* without their descendants */
    bool is_cpu;
    uint32_t cpu;
} Scope;

static inline Scope own_tasks_of(const CgroupNode *node) {
    return (Scope){cgroup_alone(node), .own_tasks = true};
}

/* The outermost of its cgroups whose figures count those of `path`, or NULL. */
static inline const char *const *scope_holding(Scope scope, const char *path) {
    return scope.own_tasks ? cgroup_set_find(scope.cgroups, path) : cgroup_set_find_outermost(scope.cgroups, path);
}

static inline bool scope_covers(Scope scope, const char *path) {
    return scope.cgroups.n_paths == 0 || scope_holding(scope, path);
}

static inline bool field_is_by_cpu(Field field) {
    return fields[field].section == SECTION_CGROUPS || field_is_host_only(field);
}

/* A cgroup that the frame lacks did nothing. What only the host has is the host's for cgroups too. */
Figures frame_figures(const Frame *frame, Scope scope);

/* The same for some fields, or one, which is quicker. */
void frame_amounts(const Frame *frame, Scope scope, const Field *wanted, size_t n_wanted, Amount *ret);
Amount frame_amount_of_node(const Frame *frame, const CgroupNode *node, bool own_tasks, Field field);

/* What is left of the run delay that no other cause explains goes to CAUSE_UNATTRIBUTED. */
uint64_t sums_cause_ns(const Sums *sums, CauseKind kind);

/* Whether nearly all of this waiting was of work that has asked to give way. */
bool waits_by_design(const Frame *frame, const Sums *sums);

/* Whether its tasks stay runnable for long stretches, as those of a spinner or a batch job do. */
bool hardly_sleeps(const Figures *figures);

/* Of a cgroup's own tasks, the run delay that is neither by design nor behind each other. A hog has little. */
uint64_t imposed_wait_ns(const Sums *sums);

typedef struct Pooled {
    uint64_t cpu_time_ns;
    uint64_t run_delay_ns;
} Pooled;

/* The time in pools above or beneath these cgroups, any of which may belong to them or to their descendants. */
Pooled frame_pooled(const Frame *frame, CgroupSet cgroups);

static inline bool pooled_any(Pooled pooled) {
    return pooled.cpu_time_ns > 0 || pooled.run_delay_ns > 0;
}

typedef struct RankedCgroup {
    const CgroupNode *node;
    uint64_t value;
} RankedCgroup;

/*
 * All its cgroups, the largest first and ties in the tree's order, as for NO_FIELD. Without the switch probe, CPU time
 * stands in for a total that was not measured. NULL without memory.
 */
RankedCgroup *frame_rank(const Frame *frame, Field field, bool own_tasks);

/* Adds the CPUs that it has figures for. Returns 0 or -ENOMEM. */
MUST_CHECK int frame_add_cpus(const Frame *frame, CpuSet *cpus);

/* Whether the CPUs' run delay has sleep in it, which epochs of format 1 know by cgroup only. */
static inline bool frame_cpus_include_sleep(const Frame *frame) {
    const Table *cpus = &frame->epoch->tables[SECTION_CPUS];
    return frame->host.sums.causes[CAUSE_ASLEEP] > 0 &&
           table_column_covered_ns(cpus, CPUS_ASLEEP_NS) < cpus->covered_ns;
}

/* Why an epoch has no figures by cgroup, or NULL if it has. */
const char *cgroups_unmeasured(const Epoch *epoch);
MUST_CHECK int cgroups_require(const Epoch *epoch, Error *error);
