#include "collect/profile/profile-tasks.h"

#include <fcntl.h>
#include <signal.h>

#include "base/file.h"
#include "base/quantity.h"
#include "base/text.h"

#define MAPS_SIZE_LIMIT ((size_t)4 << 20)
#define CGROUPS_SIZE_LIMIT ((size_t)64 * 1024)

static const KeyColumn tid_keys[] = {{"tid", KEY_NUMBER}};
static const ValueColumn path_values[] = {{"path", MERGE_LATEST}};
static const Schema cgroup_by_tid_schema = {SCHEMA_COLUMNS(tid_keys, path_values)};

void live_tasks_forget_cgroups(LiveTasks *tasks) {
    table_clear(&tasks->cgroup_by_tid);
    names_clear(&tasks->cgroup_paths);
}

void live_tasks_clear(LiveTasks *tasks) {
    for (size_t i = 0; i < MAPS_JOB_LIMIT; i++)
        job_clear(&tasks->jobs[i].job);
    tasks_clear(&tasks->known);
    live_tasks_forget_cgroups(tasks);
}

void live_tasks_receive(LiveTasks *tasks) {
    for (MapsJob *job = tasks->jobs; job < tasks->jobs + MAPS_JOB_LIMIT; job++)
        if (job_is_busy(&job->job))
            job->result = job_advance_to_answer(&job->job, MAPS_SIZE_LIMIT);
}

static int apply_job(LiveTasks *tasks, MapsJob *job, uint64_t latest_ns) {
    Task *process = tasks_find(&tasks->known, job->pid);
    if (!process || process->image != job->image || process->map_is_whole)
        return 0;
    if (job->result == JOB_DONE)
        return tasks_add_proc_maps(&tasks->known, process, job->job.answer.data, latest_ns);

    Task *asked = tasks_find(&tasks->known, job->tid);
    if (asked && (job->result == -ENOENT || job->result == -ESRCH))
        asked->exit_ns = asked->exit_ns ? asked->exit_ns : latest_ns;
    else
        process->map_is_whole = true; /* as whole as it will get */
    return 0;
}

int live_tasks_apply(LiveTasks *tasks, uint64_t latest_ns) {
    int result = 0;
    for (MapsJob *job = tasks->jobs; job < tasks->jobs + MAPS_JOB_LIMIT; job++) {
        if (!job_is_busy(&job->job) || job->result == JOB_WAITING)
            continue;
        int r = apply_job(tasks, job, latest_ns);
        result = MIN(result, r);
        job_clear(&job->job);
    }
    return result;
}

/* Reading a name takes no lock that its process could hold, so it needs no reader. */
static Task *meet(LiveTasks *tasks, uint32_t pid, uint32_t tid, uint64_t time_ns) {
    Task *task = tasks_get(&tasks->known, pid, tid);
    if (!task || *task->comm || task->exit_ns)
        return task;
    if (file_read_line(AT_FDCWD, word_format("/proc/%u/task/%u/comm", pid, tid).text, task->comm, sizeof task->comm) ==
        0)
        return task;
    /* /proc may only be hiding it. */
    if (kill((pid_t)tid, 0) < 0 && errno == ESRCH)
        task->exit_ns = time_ns;
    return task;
}

const Task *live_tasks_meet(LiveTasks *tasks, const PerfSample *sample, char ret_comm[COMM_SIZE]) {
    *ret_comm = '\0';
    /* The idle task, one of another PID namespace, or one that has already given up its number. */
    if (sample->pid == 0 || sample->pid > INT32_MAX || sample->tid == 0 || sample->tid > INT32_MAX)
        return NULL;
    const Task *thread = meet(tasks, sample->pid, sample->tid, sample->time_ns);
    if (thread)
        memcpy(ret_comm, thread->comm, COMM_SIZE);
    return sample->pid == sample->tid ? thread : meet(tasks, sample->pid, sample->pid, sample->time_ns);
}

/* Returns true if a reader is at work on it. */
static bool ask(LiveTasks *tasks, const Task *process, uint32_t tid) {
    MapsJob *idle = NULL;
    for (MapsJob *job = tasks->jobs; job < tasks->jobs + MAPS_JOB_LIMIT; job++) {
        if (!job_is_busy(&job->job))
            idle = job;
        else if (job->image == process->image)
            return true;
    }
    if (!idle)
        return false;
    *idle = (MapsJob){.pid = process->pid, .tid = tid, .image = process->image};
    return job_start(&idle->job, tasks->dispatcher, &(ReaderRequest){READ_MAPS, tid});
}

bool live_tasks_map_ready(LiveTasks *tasks, const Task *process, uint32_t tid) {
    if (process->map_is_whole)
        return true;
    /* Its later children will then inherit a whole map, however briefly they live. */
    const Task *parent = tasks_find(&tasks->known, process->parent_pid);
    if (parent && !parent->map_is_whole && !parent->exit_ns)
        ask(tasks, parent, parent->tid);

    const Task *living = process->exit_ns ? tasks_find(&tasks->known, tid) : process;
    if (!living || living->exit_ns)
        return true;
    ask(tasks, process, living->tid);
    return false;
}

/* Finds the path in a line such as `4:cpu,cpuacct:/a`. The v2 hierarchy's controller is "". Changes the text. */
static const char *path_for_controller(char *text, const char *controller) {
    for (char *line; (line = strsep(&text, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        for (const char *name; line && (name = strsep(&controllers, ","));)
            if (strcmp(name, controller) == 0)
                return line;
    }
    return NULL;
}

bool perf_event_controller_is_on_v2(void) {
    CLEANUP(buffer_clear) Buffer text = {0};
    return file_read(AT_FDCWD, "/proc/self/cgroup", CGROUPS_SIZE_LIMIT, &text, NULL) == 0 &&
           !path_for_controller(text.data, "perf_event");
}

const char *live_tasks_cgroup(LiveTasks *tasks, uint32_t tid, bool on_v2) {
    tasks->cgroup_by_tid.schema = &cgroup_by_tid_schema;
    const uint64_t *known = table_find(&tasks->cgroup_by_tid, KEYS(tid));
    if (known)
        return names_text(&tasks->cgroup_paths, (Name)*known);

    /* On v1, a task that is exiting shows as the root's. */
    const Task *task = tasks_find(&tasks->known, tid);
    CLEANUP(buffer_clear) Buffer text = {0};
    const char *path = NULL;
    if (task && (on_v2 || !task->exit_ns) &&
        file_read(AT_FDCWD, word_format("/proc/%u/cgroup", tid).text, CGROUPS_SIZE_LIMIT, &text, NULL) == 0)
        path = path_for_controller(text.data, on_v2 ? "" : "cpu");
    if (path && (text_after(path, "/../") || strcmp(path, "/..") == 0))
        path = CGROUP_OUTSIDE;

    Name name;
    if (names_add_raw(&tasks->cgroup_paths, path ? path : "", &name) < 0 ||
        table_merge_row(&tasks->cgroup_by_tid, KEYS(tid), (const uint64_t[]){name}) < 0)
        return "";
    return names_text(&tasks->cgroup_paths, name);
}
