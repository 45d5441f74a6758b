/* What the kernel's records do not tell of a task, from /proc: that of one which was there first, and its cgroup. */
#pragma once

#include "collect/profile/profile-reader.h"
#include "collect/reader/reader-job.h"
#include "decode/perfdata/perf-tasks.h"

#define MAPS_JOB_LIMIT 3

typedef struct MapsJob {
    Job job;
    uint32_t pid;
    uint32_t tid;
    uint64_t image;
    int result; /* as job_advance() last gave it */
} MapsJob;

/* Fill the first member. It must not move once it is used. */
typedef struct LiveTasks {
    Dispatcher *dispatcher;
    Tasks known;
    MapsJob jobs[MAPS_JOB_LIMIT];
    /* Where samples carry no cgroup: the path of each task that was sampled in this epoch. */
    Table cgroup_by_tid;
    Names cgroup_paths;
} LiveTasks;

void live_tasks_clear(LiveTasks *tasks);

/* Takes in what readers have sent, to be applied once the records up to now have been: an exec makes it void. */
void live_tasks_receive(LiveTasks *tasks);
MUST_CHECK int live_tasks_apply(LiveTasks *tasks, uint64_t latest_ns);

/* The sample's process, known by then with its thread's name if that can be had; NULL for none, and without memory. */
const Task *live_tasks_meet(LiveTasks *tasks, const PerfSample *sample, char ret_comm[COMM_SIZE]);

/* False if the process's map is worth waiting for; a reader is then sent, if one is free. */
bool live_tasks_map_ready(LiveTasks *tasks, const Task *process, uint32_t tid);

/* The task's cgroup as printable text, on the v2 hierarchy or else the cpu controller's; "" if unknown. */
const char *live_tasks_cgroup(LiveTasks *tasks, uint32_t tid, bool on_v2);
void live_tasks_forget_cgroups(LiveTasks *tasks);

/* True if PERF_SAMPLE_CGROUP gives ids of the v2 hierarchy. */
bool perf_event_controller_is_on_v2(void);
