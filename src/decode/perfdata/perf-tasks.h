/* The names and mappings of tasks, kept up to date from the kernel's records, which must come in time order. */
#pragma once

#include "decode/perfdata/perf-sample.h"
#include "decode/symbols/code-map.h"

#define COMM_SIZE 16

typedef struct Task {
    uint32_t tid;
    uint32_t pid;
    uint32_t parent_pid;  /* 0 where unknown */
    char comm[COMM_SIZE]; /* raw; empty where unknown */
    uint64_t exit_ns;     /* 0 while it lives */
    /* These three are kept by the task whose tid is the pid. */
    CodeMap *map;
    bool map_is_whole; /* false if the process was there before the records began */
    uint64_t image;    /* a number that no other process has, nor this one after an exec */
    bool in_use;
} Task;

/* A zeroed Tasks is empty. It must not move once it is used. */
typedef struct Tasks {
    Task *items;
    size_t n_items;
    size_t capacity;
    HashIndex index;
    size_t n_after_sweep;
    uint64_t n_images;
    CodeMap *kernel;
    Dsos dsos;
    size_t n_mappings;
} Tasks;

void tasks_clear(Tasks *tasks);

/* Both give a pointer that lasts until the next change. The second adds an unknown task, and is NULL without memory. */
Task *tasks_find(const Tasks *tasks, uint32_t tid);
Task *tasks_get(Tasks *tasks, uint32_t pid, uint32_t tid);

/* Takes in a COMM, FORK, EXIT, MMAP, MMAP2 or KSYMBOL record and ignores others. Returns 0, -EBADMSG or -ENOMEM. */
MUST_CHECK int tasks_apply(Tasks *tasks, const PerfRecord *record, uint64_t time_ns);

/* Completes a process's map from the text of /proc/PID/maps, which it changes. Returns 0 or -ENOMEM. */
MUST_CHECK int tasks_add_proc_maps(Tasks *tasks, Task *process, char *text, uint64_t time_ns);

/* Drops the tasks that exited a while ago. A task is still sampled for a moment after its EXIT record. */
void tasks_sweep(Tasks *tasks, uint64_t now_ns);

/* Drops every task, but no Dso. */
void tasks_forget(Tasks *tasks);

/* Drops each Dso that is neither mapped nor marked as in use by the caller. */
void tasks_sweep_dsos(Tasks *tasks);

/* An address, and what lay there at the time. */
typedef struct Frame {
    uint64_t address;
    CodeLevel level;
    Mapping mapping; /* without a Dso where unknown */
} Frame;

/* A sample has a frame for its own address, then two for each branch: its source and its target. */
static inline size_t sample_n_frames(const PerfSample *sample) {
    return 1 + 2 * sample->n_branches;
}

/*
 * `process` may be NULL, or a copy. Code made at run time gets a Dso for each process, whose identity has the pid as
 * its device, and a mapping as recent as the sample.
 */
Frame tasks_locate_address(Tasks *tasks, const Task *process, const PerfSample *sample, uint64_t address,
                           CodeLevel level);
void tasks_locate(Tasks *tasks, const Task *process, const PerfSample *sample, Frame *ret_frames);

static inline uint64_t frame_file_offset(const Frame *frame) {
    return frame->address - frame->mapping.start + frame->mapping.offset;
}
