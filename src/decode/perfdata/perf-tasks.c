#include "decode/perfdata/perf-tasks.h"

#include <sys/sysmacros.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"

#define EXIT_GRACE_NS ((uint64_t)NS_PER_SECOND)
#define SWEEP_SLACK 1024
#define KERNEL_PID UINT32_MAX

void tasks_forget(Tasks *tasks) {
    for (size_t i = 0; i < tasks->n_items; i++)
        code_map_release(tasks->items[i].map);
    tasks->n_items = tasks->n_after_sweep = 0;
    hash_index_reset(&tasks->index);
}

void tasks_clear(Tasks *tasks) {
    tasks_forget(tasks);
    free(tasks->items);
    hash_index_clear(&tasks->index);
    code_map_release(tasks->kernel);
    dsos_clear(&tasks->dsos);
    *tasks = (Tasks){0};
}

Task *tasks_find(const Tasks *tasks, uint32_t tid) {
    uint32_t hash = hash_bytes(&tid, sizeof tid);
    uint32_t entry;
    for (size_t probe = 0; hash_index_next(&tasks->index, hash, &probe, &entry);)
        if (tasks->items[entry].tid == tid)
            return &tasks->items[entry];
    return NULL;
}

static int append(Tasks *tasks, const Task *task) {
    if (hash_index_insert(&tasks->index, hash_bytes(&task->tid, sizeof task->tid), (uint32_t)tasks->n_items) < 0)
        return -ENOMEM;
    tasks->items[tasks->n_items++] = *task;
    return 0;
}

Task *tasks_get(Tasks *tasks, uint32_t pid, uint32_t tid) {
    Task *task = tasks_find(tasks, tid);
    if (task)
        return task;
    if (ARRAY_RESERVE(tasks->items, tasks->capacity, tasks->n_items + 1) < 0 ||
        append(tasks, &(Task){.tid = tid, .pid = pid, .image = ++tasks->n_images}) < 0)
        return NULL;
    return &tasks->items[tasks->n_items - 1];
}

void tasks_sweep(Tasks *tasks, uint64_t now_ns) {
    /* A first thread that has exited still holds the map for the others. */
    for (size_t i = 0; i < tasks->n_items; i++) {
        Task *task = &tasks->items[i];
        if (task->exit_ns && now_ns > task->exit_ns && now_ns - task->exit_ns > EXIT_GRACE_NS)
            continue;
        task->in_use = true;
        Task *process = task->pid == task->tid ? NULL : tasks_find(tasks, task->pid);
        if (process)
            process->in_use = true;
    }

    size_t n_before = tasks->n_items;
    tasks->n_items = 0;
    hash_index_reset(&tasks->index);
    for (size_t i = 0; i < n_before; i++) {
        Task task = tasks->items[i];
        bool keep = task.in_use;
        task.in_use = false;
        if (!keep || append(tasks, &task) < 0)
            code_map_release(task.map);
    }
    tasks->n_after_sweep = tasks->n_items;
}

void tasks_sweep_dsos(Tasks *tasks) {
    for (size_t i = 0; i < tasks->n_items; i++)
        code_map_mark_in_use(tasks->items[i].map);
    code_map_mark_in_use(tasks->kernel);
    dsos_sweep(&tasks->dsos);
}

static int apply_comm(Tasks *tasks, const PerfRecord *record) {
    PerfCursor body = record->body;
    uint32_t pid = perf_take_u32(&body);
    uint32_t tid = perf_take_u32(&body);
    const char *comm = perf_take_text(&body, body.left);
    if (body.overrun)
        return -EBADMSG;
    Task *task = tasks_get(tasks, pid, tid);
    if (!task)
        return -ENOMEM;
    snprintf(task->comm, sizeof task->comm, "%s", comm);
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        task->map = code_map_release(task->map);
        task->map_is_whole = true;
        task->image = ++tasks->n_images;
        task->exit_ns = 0;
    }
    return 0;
}

static int apply_fork(Tasks *tasks, const PerfRecord *record, uint64_t time_ns) {
    PerfCursor body = record->body;
    Task born = {.pid = perf_take_u32(&body), .image = ++tasks->n_images};
    born.parent_pid = perf_take_u32(&body);
    born.tid = perf_take_u32(&body);
    const Task *creator = tasks_find(tasks, perf_take_u32(&body));
    if (body.overrun)
        return -EBADMSG;
    if (creator)
        memcpy(born.comm, creator->comm, sizeof born.comm);

    /* perf announces the processes that it finds running as forks that inherit nothing. */
    const Task *parent = tasks_find(tasks, born.parent_pid);
    if (parent && born.pid == born.tid && !(record->misc & PERF_RECORD_MISC_FORK_EXEC)) {
        born.map = code_map_share(parent->map);
        born.map_is_whole = parent->map_is_whole;
    }

    Task *task = tasks_get(tasks, born.pid, born.tid);
    code_map_release(task ? task->map : born.map);
    if (!task)
        return -ENOMEM;
    *task = born;
    if (tasks->n_items > tasks->n_after_sweep + tasks->n_after_sweep / 4 + SWEEP_SLACK)
        tasks_sweep(tasks, time_ns);
    return 0;
}

static int apply_exit(Tasks *tasks, const PerfRecord *record, uint64_t time_ns) {
    PerfCursor body = record->body;
    perf_take_u64(&body);
    Task *task = tasks_find(tasks, perf_take_u32(&body));
    if (body.overrun)
        return -EBADMSG;
    if (task)
        task->exit_ns = time_ns;
    return 0;
}

static void take_identity(PerfCursor *body, bool is_build_id, Dso *dso) {
    if (is_build_id) {
        uint8_t size = (uint8_t)perf_take_u32(body);
        dso->build_id.size = MIN(size, BUILD_ID_SIZE_LIMIT);
        perf_take_into(body, dso->build_id.bytes, sizeof dso->build_id.bytes);
        return;
    }
    uint32_t device_major = perf_take_u32(body);
    dso->identity.device = makedev(device_major, perf_take_u32(body));
    dso->identity.inode = perf_take_u64(body);
    dso->identity.generation = perf_take_u64(body);
}

static int put_in_kernel(Tasks *tasks, Mapping mapping, Dso *like, const char *path) {
    if (like->kind == DSO_KERNEL)
        like->identity.anchor = mapping.offset;
    mapping.offset = mapping.start;
    mapping.dso = dsos_get(&tasks->dsos, like, path);
    return mapping.dso ? code_map_put(&tasks->kernel, &mapping, &tasks->n_mappings) : -ENOMEM;
}

static int apply_mmap(Tasks *tasks, const PerfRecord *record, uint64_t time_ns) {
    PerfCursor body = record->body;
    uint32_t pid = perf_take_u32(&body);
    perf_take_u32(&body);
    Mapping mapping = {.start = perf_take_u64(&body), .time_ns = time_ns};
    mapping.end = value_merge(MERGE_SUM, mapping.start, perf_take_u64(&body));
    mapping.offset = perf_take_u64(&body);
    Dso like = {0};
    if (record->type == PERF_RECORD_MMAP2) {
        take_identity(&body, record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID, &like);
        perf_take_u64(&body);
    }
    const char *path = perf_take_text(&body, body.left);
    if (body.overrun)
        return -EBADMSG;

    CodeLevel level = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (level == CODE_GUEST_KERNEL || level == CODE_GUEST_USER)
        return 0;
    if (level == CODE_KERNEL || pid == KERNEL_PID) {
        like.kind = text_after(path, KERNEL_DSO_NAME) ? DSO_KERNEL : DSO_MODULE;
        return put_in_kernel(tasks, mapping, &like, path);
    }
    if (record->misc & PERF_RECORD_MISC_MMAP_DATA)
        return 0;
    like.kind = dso_kind_of_path(path);
    mapping.dso = dsos_get(&tasks->dsos, &like, path);
    Task *process = tasks_get(tasks, pid, pid);
    return mapping.dso && process ? code_map_put(&process->map, &mapping, &tasks->n_mappings) : -ENOMEM;
}

static int apply_kernel_symbol(Tasks *tasks, const PerfRecord *record) {
    PerfCursor body = record->body;
    Mapping mapping = {.start = perf_take_u64(&body)};
    mapping.end = mapping.start + perf_take_u32(&body);
    perf_take_u16(&body);
    uint16_t flags = perf_take_u16(&body);
    const char *name = perf_take_text(&body, body.left);
    if (body.overrun)
        return -EBADMSG;
    if (flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
        return code_map_put(&tasks->kernel, &mapping, &tasks->n_mappings);
    return put_in_kernel(tasks, mapping, &(Dso){.kind = DSO_KERNEL_PROGRAM}, name);
}

int tasks_apply(Tasks *tasks, const PerfRecord *record, uint64_t time_ns) {
    switch (record->type) {
    case PERF_RECORD_COMM:
        return apply_comm(tasks, record);
    case PERF_RECORD_FORK:
        return apply_fork(tasks, record, time_ns);
    case PERF_RECORD_EXIT:
        return apply_exit(tasks, record, time_ns);
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return apply_mmap(tasks, record, time_ns);
    case PERF_RECORD_KSYMBOL:
        return apply_kernel_symbol(tasks, record);
    default:
        return 0;
    }
}

/* Reads a number and the one character after it. */
static uint64_t take_field(char **text, int base) {
    uint64_t value = strtoull(*text, text, base);
    *text += **text != '\0';
    return value;
}

/* 7f2c4a026000-7f2c4a17b000 r-xp 00026000 fe:01 1835049    /usr/lib/x86_64-linux-gnu/libc.so.6 */
static int add_proc_line(Tasks *tasks, CodeMap **map, char *line, uint64_t time_ns) {
    Mapping mapping = {.start = take_field(&line, 16), .time_ns = time_ns};
    mapping.end = take_field(&line, 16);
    if (strnlen(line, 5) < 5 || line[2] != 'x')
        return 0;
    line += 5;
    mapping.offset = take_field(&line, 16);
    unsigned device_major = (unsigned)take_field(&line, 16);
    Dso like = {.identity.device = makedev(device_major, (unsigned)take_field(&line, 16))};
    like.identity.inode = take_field(&line, 10);
    const char *path = line + strspn(line, " ");
    like.kind = dso_kind_of_path(path);
    mapping.dso = dsos_get(&tasks->dsos, &like, path);
    return mapping.dso ? code_map_put(map, &mapping, &tasks->n_mappings) : -ENOMEM;
}

int tasks_add_proc_maps(Tasks *tasks, Task *process, char *text, uint64_t time_ns) {
    CodeMap *map = NULL;
    int r = 0;
    for (char *line; r == 0 && (line = strsep(&text, "\n"));)
        r = add_proc_line(tasks, &map, line, time_ns);
    /* What records have told may be newer than the text. */
    for (size_t i = 0; r == 0 && process->map && i < process->map->n_mappings; i++)
        r = code_map_put(&map, &process->map->mappings[i], &tasks->n_mappings);
    code_map_release(r < 0 ? map : process->map);
    if (r < 0)
        return r;
    process->map = map;
    process->map_is_whole = true;
    return 0;
}

Frame tasks_locate_address(Tasks *tasks, const Task *process, const PerfSample *sample, uint64_t address,
                           CodeLevel level) {
    const Mapping *mapping = NULL;
    if (level == CODE_KERNEL)
        mapping = code_map_find(tasks->kernel, address);
    else if (level == CODE_USER && process)
        mapping = code_map_find(process->map, address);
    if (!mapping || !process || mapping->dso->kind != DSO_ANONYMOUS)
        return (Frame){address, level, mapping ? *mapping : (Mapping){0}};
    Dso *own =
        dsos_get(&tasks->dsos, &(Dso){DSO_ANONYMOUS, {.device = process->pid, .inode = process->image}}, PROFILE_JIT);
    return (Frame){address, level, {mapping->start, mapping->end, mapping->start, sample->time_ns, own}};
}

/* A branch does not say at which level either end ran. */
static Frame locate_branch_end(Tasks *tasks, const Task *process, const PerfSample *sample, uint64_t address) {
    bool in_kernel = address >> 63 || (address && code_map_find(tasks->kernel, address));
    return tasks_locate_address(tasks, process, sample, address, in_kernel ? CODE_KERNEL : CODE_USER);
}

void tasks_locate(Tasks *tasks, const Task *process, const PerfSample *sample, Frame *ret_frames) {
    ret_frames[0] = tasks_locate_address(tasks, process, sample, sample->address, sample->level);
    for (size_t i = 0; i < sample->n_branches; i++) {
        PerfBranch branch = perf_sample_branch(sample, i);
        ret_frames[1 + 2 * i] = locate_branch_end(tasks, process, sample, branch.from);
        ret_frames[2 + 2 * i] = locate_branch_end(tasks, process, sample, branch.to);
    }
}
