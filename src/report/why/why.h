/* Who waited for a CPU in a window, since when, and because of whom. */
#pragma once

#include "analysis/blame-text.h"
#include "analysis/comparison.h"
#include "analysis/episodes.h"
#include "analysis/onset.h"
#include "analysis/profile-hottest.h"
#include "analysis/thread-filter.h"
#include "report/why/holdup.h"
#include "report/why/imbalance.h"
#include "report/why/longest-waits.h"

/* It reads two more, which are long, once it knows that it needs them. Demand it then adds to the window. */
#define WHY_SECTIONS                                                                                             \
    (FRAME_SECTIONS | SECTION_BIT(SECTION_PROFILE) | SECTION_BIT(SECTION_FACTS) | SECTION_BIT(SECTION_THREADS) | \
     SECTION_BIT(SECTION_LONGEST_WAITS))
#define WHY_VICTIM_LIMIT 20
#define WHY_CULPRIT_LIMIT 20
#define WHY_FUNCTION_LIMIT 3
#define WHY_EPISODE_LIMIT 3
/* Run delay in nanoseconds a second. */
#define WHY_NOTABLE_RATE 20e6

typedef struct WhyRequest {
    const Window *window;
    /* Optional. Without it, the calm before the onset, or else the equally long window just before. */
    const Window *baseline;
    CgroupSet cgroups;
    CgroupSet first_victims; /* to list before all others, such as an incident's */
    ThreadFilter threads;    /* that the windows and their history have been filtered by */
    bool is_over;            /* the waiting is known to have ended with the window */
    int64_t earliest_ns;     /* at which it may have begun */
} WhyRequest;

/* A cgroup's own tasks, without its descendants'. */
typedef struct Victim {
    const CgroupNode *node;
    Causes causes;
    double rate;        /* run delay in nanoseconds a second, less sleep */
    double rate_before; /* NAN without a baseline */
    bool stands_out;    /* the rise is beyond its normal variation */
    bool by_design;     /* it has asked to give way */
    unsigned rank;
} Victim;

/* A cgroup that held a CPU, or whose limit held tasks back. */
typedef struct Culprit {
    const char *path;
    bool is_group;          /* a slice, for the many cgroups in it */
    double cpus;            /* how many it kept busy on average */
    double cpus_during;     /* while the waiting lasted */
    double cpus_before;     /* NAN without a baseline */
    bool rose;              /* beyond its normal variation */
    uint64_t weight;        /* its own or else the nearest above it; 0 if unknown */
    double limit_cpus;      /* the tightest from it upwards; 0 with none */
    double throttled_share; /* of its own limit's periods; NAN if unknown */
    HotFunction functions[WHY_FUNCTION_LIMIT];
    size_t n_functions;
} Culprit;

typedef struct Starving {
    const char *path; /* NULL if no task was */
    const char *culprit;
    uint64_t ns;
} Starving;

/* Borrows the request and what it points to. */
typedef struct Why {
    const WhyRequest *request;
    Window own_baseline;
    const Window *baseline; /* NULL if there is no history for one */
    CgroupSelection selection;
    Comparison comparison;
    Figures figures;
    bool measured;
    const char *unblamed; /* why there is no blame, or NULL */
    bool quiet;           /* nothing waited to speak of */
    Causes causes;
    Change change; /* of run delay */
    bool change_stands_out;
    Onset onset;
    Victim victims[WHY_VICTIM_LIMIT];
    size_t n_victims;
    Pooled pooled; /* what the victims may lack */
    /* The part of the window in which the waiting was raised: all of it unless an onset or an end lies within. */
    Epoch *own_during;
    Frame during;
    Causes causes_during;
    /* The cause to act on, or NULL: the one behind the rise, or else the largest of why_leading_causes(). */
    const Cause *lead;
    double share_of_rise; /* 0 if it is not the former */
    /* Of that cause, and of the largest causes of all. */
    Culprit culprits[WHY_CULPRIT_LIMIT];
    size_t n_culprits;
    Epoch *stacks; /* of the leading cause, or NULL */
    HotPath hot_path;
    Starving starving; /* the longest wait seen in progress, if it lasted a second */
    LongWaits longest;
    Holdup holdup;
    Holdup cgroup_holdup;  /* in its place where threads were asked about: that of their whole cgroup */
    const char *sched_ext; /* the BPF scheduler that ran, or NULL */
    Imbalance imbalance;
    Change steal; /* of the whole host */
    bool steal_rose;
    size_t n_episodes;
    /* The largest of them, the worst first; none unless they differ in victim or cause. */
    struct Chapter *chapters[WHY_EPISODE_LIMIT];
    size_t n_chapters;
} Why;

/* An episode, explained by itself. */
typedef struct Chapter {
    Window window;
    WhyRequest request;
    Why why;
} Chapter;

/* The result must stay where it is. */
MUST_CHECK int why_explain(const WhyRequest *request, Why *why, Error *error);
/* The same, without telling episodes apart. */
MUST_CHECK int why_explain_whole(const WhyRequest *request, Why *why, Error *error);
void why_clear(Why *why);

/* What the answer explains: the worst episode, or else the whole window. */
static inline const Why *why_told(const Why *why) {
    return why->n_chapters > 0 ? &why->chapters[0]->why : why;
}

static inline const Frame *why_frame(const Why *why) {
    return &why->comparison.frames[CURRENT];
}

static inline const CgroupTree *why_tree(const Why *why) {
    return &why_frame(why)->tree;
}

static inline Figures why_own_figures(const Why *why, const CgroupNode *node) {
    return frame_figures(why_frame(why), own_tasks_of(node));
}

static inline const char *why_name_of(const Why *why, const char *path) {
    return tree_name_of(why_tree(why), path);
}

/* Frees those from `first` on. */
void why_drop_chapters(Why *why, size_t first);

/* Fills in the victims, in the order in which they matter. */
MUST_CHECK int why_find_victims(Why *why, Error *error);

/* Whether a change in a cgroup's workload stands out as a rise. */
bool why_workload_rose(const Why *why, const CgroupNode *node, Field field, Change *ret);

/* Changes are judged by workload. A replica that was there before has its own past, and may not have changed. */
bool why_is_old_replica(const Why *why, const CgroupNode *node);

/* Grouped, and with their threads. */
MUST_CHECK int why_explain_scope(const Frame *frame, Scope scope, Causes *causes, Error *error);

/* The victim that a host's answer opens with, or NULL. */
const Victim *why_leading_victim(const Why *why);

/* The causes that the answer opens with: those of the cgroups asked about, or on a host those of its first victim. */
const Causes *why_leading_causes(const Why *why);

/* Whether a starving task's wait is not in the causes, and so says more than they do. */
static inline bool why_starving_leads(const Why *why) {
    return why->starving.path && !(why->lead && why->lead->tasks.n > 0 && why->lead->ns >= why->starving.ns / 2);
}

/* Whose causes the answer opens with. */
Scope why_leading_scope(const Why *why);

/* The culprit that a cause names, or NULL. */
const Culprit *why_culprit(const Why *why, const Cause *cause);
