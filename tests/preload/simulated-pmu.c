/*
 * A PMU for machines that have none, behind the calls that reach one. Load it into perfcmpd with LD_PRELOAD.
 *
 * Each hardware event is opened as a cpu-clock, so the real kernel runs its group, switches it on and off, and divides
 * it among cgroups. On their way back to the daemon, its nanoseconds are multiplied by the event's rate.
 *
 * An event that samples does so as if it counted nanoseconds.
 *
 * $SIMULATED_PMU names a folder. Its file `cpuid` stands in for $PERF_CPUID, so that a reload can meet another CPU.
 * If it has a file `trace`, that gets a line for each call that opens, switches or closes a hardware event.
 * Its file `rules` is read at each use. The first line that fits decides, and -1 fits any number:
 *
 *     rate   CGROUP_ID CPU TYPE CONFIG PER_NS     an event with no rate counts nothing
 *     refuse -1        CPU TYPE CONFIG ERRNO      also for software events
 *     loses  -1        -1  TYPE CONFIG 1          a software clock misses time whenever it is switched off
 *     size   -1        -1  -1   -1     COUNTERS   the most events in a group that opens
 *     free   -1        -1  -1   -1     COUNTERS   the most events in a group that runs
 *
 * A glob for its folder may stand for the id of a cgroup that is yet to be made. A task's own events, which perfcmpctl
 * opens if this is loaded there too, are of no cgroup and no CPU. So a cgroup's rate can make the daemon miscount.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/macro.h"
#include "bpf/counters-shared.h"
#include "bpf/switch-shared.h"

#define ANY (-1)
#define CPU_LIMIT 1024U
#define RULE_LIMIT 1024
#define EVENT_LIMIT 65536
#define GROUP_LIMIT 64

typedef struct Rule {
    char kind[8];
    long long cgroup_id, cpu, type, config;
    double value;
} Rule;

typedef struct Rules {
    Rule items[RULE_LIMIT];
    size_t n;
} Rules;

typedef struct Event {
    uint64_t id;
    bool is_hardware, is_of_task, excludes_user;
    long long cpu, type, config;
    pid_t opener;
    bool is_off;
    unsigned position; /* in its group */
    /* Of a leader. */
    unsigned n_members, n_hardware;
    struct Event *members[GROUP_LIMIT];
} Event;

/* By the kernel's id, in memory that the opener shares with the main process. */
static Event *events;
static Event *slots[CPU_LIMIT * COUNTER_SLOT_LIMIT];
/* Its own views of some of the switch probe's maps. */
static struct counter_place *places[4]; /* by the top bits of a row's index */
static const struct tables *tables;
static const struct switch_report *reports;
static void *(*real_mmap)(void *address, size_t size, int protection, int flags, int fd, off_t offset);
static long (*real_syscall)(long number, ...);
static ssize_t (*real_read)(int fd, void *buffer, size_t size);
static int (*real_ioctl)(int fd, unsigned long request, ...);
static int (*real_close)(int fd);
static char *(*real_getenv)(const char *name);

__attribute__((constructor)) static void set_up(void) {
    if (events)
        return;
    real_syscall = dlsym(RTLD_NEXT, "syscall");
    real_read = dlsym(RTLD_NEXT, "read");
    real_ioctl = dlsym(RTLD_NEXT, "ioctl");
    real_close = dlsym(RTLD_NEXT, "close");
    real_getenv = dlsym(RTLD_NEXT, "getenv");
    real_mmap = dlsym(RTLD_NEXT, "mmap");
    events = real_mmap(NULL, EVENT_LIMIT * sizeof *events, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (events == MAP_FAILED)
        abort();
}

static FILE *open_setting(const char *name) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", real_getenv("SIMULATED_PMU"), name);
    FILE *file = fopen(path, "re");
    if (!file)
        abort();
    return file;
}

static long long cgroup_matching(const char *pattern) {
    CLEANUP(globfree) glob_t found = {0};
    struct stat status;
    bool exists = glob(pattern, 0, NULL, &found) == 0 && stat(found.gl_pathv[0], &status) == 0;
    return exists ? (long long)status.st_ino : LLONG_MAX;
}

static void read_rules(Rules *rules) {
    AUTO_FCLOSE FILE *file = open_setting("rules");
    char line[256];
    for (rules->n = 0; rules->n < RULE_LIMIT && fgets(line, sizeof line, file); rules->n++) {
        Rule *rule = &rules->items[rules->n];
        char *rest = line;
        snprintf(rule->kind, sizeof rule->kind, "%s", strsep(&rest, " "));
        if (!rest)
            abort();
        rule->cgroup_id = *rest == '/' ? cgroup_matching(strsep(&rest, " ")) : strtoll(rest, &rest, 0);
        long long *numbers[] = {&rule->cpu, &rule->type, &rule->config};
        for (size_t i = 0; i < N_ELEMENTS(numbers); i++)
            *numbers[i] = strtoll(rest, &rest, 0);
        rule->value = strtod(rest, NULL);
    }
}

PRINTF_LIKE(2, 3) static void trace(const Event *event, const char *format, ...) {
    char path[PATH_MAX], what[200];
    snprintf(path, sizeof path, "%s/trace", real_getenv("SIMULATED_PMU"));
    int fd = event->is_hardware ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    dprintf(fd, "id=%llu %s\n", (unsigned long long)event->id, what);
    real_close(fd);
}

static bool fits(long long pattern, long long number) {
    return pattern == ANY || pattern == number;
}

static double look_up(const Rules *rules, const char *kind, uint64_t cgroup_id, const Event *event, double otherwise) {
    for (const Rule *rule = rules->items; rule < rules->items + rules->n; rule++)
        if (fits(rule->config, event->config) && fits(rule->type, event->type) && fits(rule->cpu, event->cpu) &&
            fits(rule->cgroup_id, (long long)cgroup_id) && strcmp(rule->kind, kind) == 0)
            return rule->value;
    return otherwise;
}

static Event *event_of(int fd) {
    uint64_t id;
    bool is_known = fd >= 0 && real_ioctl(fd, PERF_EVENT_IOC_ID, &id) == 0 && events[id % EVENT_LIMIT].id == id;
    return is_known ? &events[id % EVENT_LIMIT] : NULL;
}

static long open_event(struct perf_event_attr attributes, int pid, int cpu, int leader_fd, long flags) {
    Event *leader = event_of(leader_fd);
    Event event = {
        .is_hardware = attributes.type != PERF_TYPE_SOFTWARE,
        .is_of_task = pid > 0,
        .excludes_user = attributes.exclude_user,
        .cpu = cpu,
        .type = attributes.type,
        .config = (long long)attributes.config,
        .opener = getpid(),
        .is_off = attributes.disabled,
    };
    Rules rules;
    read_rules(&rules);
    int refusal = (int)look_up(&rules, "refuse", 0, &event, 0);
    if (event.is_hardware && leader && leader->n_hardware >= look_up(&rules, "size", 0, &event, GROUP_LIMIT))
        refusal = EINVAL;
    if (refusal) {
        errno = refusal;
        return -1;
    }

    if (event.is_hardware) {
        attributes.type = PERF_TYPE_SOFTWARE;
        attributes.config = PERF_COUNT_SW_CPU_CLOCK;
    }
    long fd = real_syscall(SYS_perf_event_open, &attributes, pid, cpu, leader_fd, flags);
    if (fd < 0 || real_ioctl((int)fd, PERF_EVENT_IOC_ID, &event.id) < 0)
        return fd;
    Event *kept = &events[event.id % EVENT_LIMIT];
    *kept = event;
    leader = leader ?: kept;
    kept->position = leader->n_members;
    leader->members[leader->n_members++] = kept;
    leader->n_hardware += event.is_hardware;
    trace(kept, "leader=%llu cpu=%d on=%d pinned=%d exclude_guest=%d freq=%d period=%llu",
          (unsigned long long)leader->id, cpu, !attributes.disabled, attributes.pinned, attributes.exclude_guest,
          attributes.freq, attributes.sample_period);
    return fd;
}

/* Goes backwards, so that the leader's time, which all its members use, is replaced last. */
static void apply_rates(const Rules *rules, Event *const *counted, size_t n, uint64_t cgroup_id, __u64 *counts) {
    while (n-- > 0) {
        const Event *event = counted[n];
        if (event && event->is_hardware && event->position <= n)
            counts[n] = (__u64)((double)counts[n - event->position] * look_up(rules, "rate", cgroup_id, event, 0));
        else if (event && look_up(rules, "loses", 0, event, 0) > 0)
            counts[n] /= 2;
    }
}

/* As in Linux 6.16, where nothing but a read brings cpu-clock up to date. */
static bool has_lost_its_time(const Event *event) {
    if (!event || !event->is_off)
        return false;
    Rules rules;
    read_rules(&rules);
    return look_up(&rules, "loses", 0, event, 0) > 0;
}

static bool map_is(__u32 fd, const char *prefix) {
    struct bpf_map_info map = {0};
    union bpf_attr request = {.info = {.bpf_fd = fd, .info_len = sizeof map, .info = (uintptr_t)&map}};
    return real_syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &request, sizeof request.info) == 0 &&
           strncmp(map.name, prefix, strlen(prefix)) == 0;
}

static void *pointer(__u64 address) {
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

/* A request may leave a CPU open, for a later one to close. */
static void after_closing(const struct switch_close_request *request) {
    Rules rules;
    read_rules(&rules);
    for (size_t cpu = request->first_cpu; cpu < request->first_cpu + request->n_cpus; cpu++) {
        const struct table *table = &tables[2 * cpu + 1 - request->serial % 2].of[TABLE_PLACES];
        for (size_t i = 0; reports[cpu].serial == request->serial && i < table->n_used; i++) {
            struct counter_place *place =
                places[table->first / TABLE_INDEX_LIMIT] + table->first % TABLE_INDEX_LIMIT + i;
            apply_rates(&rules, slots + cpu % CPU_LIMIT * COUNTER_SLOT_LIMIT, COUNTER_SETUP_SLOTS(place->cell.setup),
                        place->row.id, place->cell.counts);
        }
    }
}

static void after_bpf(int command, const union bpf_attr *request) {
    if (command == BPF_MAP_UPDATE_ELEM && map_is(request->map_fd, "counter_events"))
        slots[*(__u32 *)pointer(request->key) % N_ELEMENTS(slots)] = event_of(*(int *)pointer(request->value));
    if (command == BPF_PROG_TEST_RUN && request->test.ctx_size_in == sizeof(struct switch_close_request))
        after_closing(pointer(request->test.ctx_in));
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset) {
    set_up();
    static const char *const names[N_ELEMENTS(places)] = {"places", NULL, "half0_places", "half1_places"};
    for (size_t i = 0; i < N_ELEMENTS(places); i++)
        if (fd >= 0 && names[i] && map_is((__u32)fd, names[i]))
            places[i] = real_mmap(NULL, size, protection, flags, fd, offset);
    if (fd >= 0 && map_is((__u32)fd, "switch_tables"))
        tables = real_mmap(NULL, size, protection, flags, fd, offset);
    if (fd >= 0 && map_is((__u32)fd, "switch_reports"))
        reports = real_mmap(NULL, size, protection, flags, fd, offset);
    return real_mmap(address, size, protection, flags, fd, offset);
}

long syscall(long number, ...) {
    long a[6];
    va_list arguments;
    va_start(arguments, number);
    for (size_t i = 0; i < N_ELEMENTS(a); i++)
        a[i] = va_arg(arguments, long);
    va_end(arguments);

    set_up();
    if (number == SYS_perf_event_open)
        return open_event(*(struct perf_event_attr *)pointer((__u64)a[0]), (int)a[1], (int)a[2], (int)a[3], a[4]);
    long result = real_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    int errnum = errno;
    if (number == SYS_bpf && result >= 0)
        after_bpf((int)a[0], pointer((__u64)a[1]));
    errno = errnum;
    return result;
}

ssize_t read(int fd, void *buffer, size_t size) {
    set_up();
    ssize_t result = real_read(fd, buffer, size);
    bool is_of_daemon = size == (1 + GROUP_LIMIT) * sizeof(__u64);
    const Event *leader = result > 0 ? event_of(fd) : NULL;
    if (is_of_daemon && has_lost_its_time(leader))
        ((__u64 *)buffer)[1] = 0;
    if (!leader || leader->n_hardware == 0 || !(leader->is_of_task || is_of_daemon))
        return result;

    Rules rules;
    read_rules(&rules);
    if (leader->n_hardware > look_up(&rules, "free", 0, leader, GROUP_LIMIT))
        return 0;
    __u64 *group = buffer;
    /* A task's event is read by itself, and all its time is taken to be in user mode. */
    if (leader->is_of_task) {
        *group = leader->excludes_user ? 0 : *group;
        apply_rates(&rules, leader->members, 1, 0, group);
        return result;
    }
    apply_rates(&rules, leader->members, MIN(group[0], leader->n_members), 0, group + 1);
    return result;
}

int ioctl(int fd, unsigned long request, ...) {
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);

    set_up();
    bool switches = request == PERF_EVENT_IOC_ENABLE || request == PERF_EVENT_IOC_DISABLE;
    Event *event = switches || request == PERF_EVENT_IOC_PERIOD ? event_of(fd) : NULL;
    if (event && switches) {
        event->is_off = request == PERF_EVENT_IOC_DISABLE;
        trace(event, "on=%d", !event->is_off);
    } else if (event) {
        trace(event, "period=%llu", *(__u64 *)argument);
    }
    return real_ioctl(fd, request, argument);
}

/* The opener closes each event too, once it has passed it on. */
int close(int fd) {
    set_up();
    int errnum = errno;
    const Event *event = event_of(fd);
    if (event && event->opener != getpid())
        trace(event, "closed=1");
    errno = errnum;
    return real_close(fd);
}

char *getenv(const char *name) {
    static char cpuid[64];
    set_up();
    if (strcmp(name, "PERF_CPUID") != 0)
        return real_getenv(name);
    AUTO_FCLOSE FILE *file = open_setting("cpuid");
    return fgets(cpuid, sizeof cpuid, file);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
