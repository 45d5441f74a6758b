#include "collect/counters/counters-open.h"

#include <fcntl.h>
#include <glob.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/cpuset.h"
#include "base/file.h"

typedef struct CounterReply {
    int32_t errnums[OPENER_FD_LIMIT];
} CounterReply;

/* Core PMUs with a number of their own, as on Arm and on hybrid CPUs, have a `cpus` file. */
static bool is_core_pmu(uint32_t type) {
    CLEANUP(globfree) glob_t found = {0};
    if (glob("/sys/bus/event_source/devices/*/cpus", 0, NULL, &found) != 0)
        return false;

    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *path = found.gl_pathv[i];
        uint64_t number;
        memcpy(strrchr(path, '/'), "/type", sizeof "/type");
        if (file_read_u64(AT_FDCWD, path, &number) >= 0 && number == type)
            return true;
    }
    return false;
}

static int open_event(const CounterAttributes *event, const CounterRequest *request, int leader_fd) {
    /* Other PMUs plant probes or trace execution, which the main process must not be able to ask for. */
    if (event->type > PERF_TYPE_RAW && !is_core_pmu(event->type))
        return -EPROTOTYPE;

    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = event->type,
        .config = event->config[0],
        .config1 = event->config[1],
        .config2 = event->config[2],
        .read_format = PERF_FORMAT_GROUP,
        .disabled = leader_fd < 0,
        .pinned = leader_fd < 0 && request->pinned,
        .exclude_user = event->exclude_user != 0,
        .exclude_kernel = event->exclude_kernel != 0,
        .exclude_guest = event->exclude_guest != 0,
    };
    long fd = syscall(SYS_perf_event_open, &attributes, -1, (int)request->cpu, leader_fd, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? negative_errno() : (int)fd;
}

static int serve(OpenerCall *call, Error *error) {
    const CounterRequest *request = call->request;
    CounterReply *reply = call->reply;
    if (request->cpu >= CPU_NUMBER_LIMIT || request->n_events > OPENER_FD_LIMIT)
        return error_set(error, EINVAL, "malformed request for counters");

    for (size_t i = 0; i < request->n_events; i++) {
        int fd = open_event(&request->events[i], request, call->opened.n_fds ? call->opened.fds[0] : -1);
        reply->errnums[i] = fd < 0 ? fd : opener_pass(call, fd);
    }
    return 0;
}

const OpenerService counters_open_service = {
    .request_size = sizeof(CounterRequest),
    .reply_size = sizeof(CounterReply),
    .serve = serve,
};

int counters_open(Opener *opener, const CounterRequest *request, int *ret_fds, Error *error) {
    CounterReply reply;
    CLEANUP(opener_fds_close) OpenerFds opened = {0};
    int r = opener_call(opener, &counters_open_service, request, &reply, &opened, error);
    if (r < 0)
        return r;

    size_t n_taken = 0;
    for (size_t i = 0; i < request->n_events; i++) {
        if (reply.errnums[i] < 0)
            ret_fds[i] = reply.errnums[i];
        else
            ret_fds[i] = n_taken < opened.n_fds ? take_fd(&opened.fds[n_taken++]) : -EMFILE;
    }
    return 0;
}

int counters_read(int leader_fd, uint64_t ret_counts[OPENER_FD_LIMIT]) {
    struct {
        uint64_t n_counts;
        uint64_t counts[OPENER_FD_LIMIT];
    } group;
    ssize_t size = read(leader_fd, &group, sizeof group);
    if (size <= 0)
        return size < 0 ? negative_errno() : 0;

    size_t n_counts = MIN(group.n_counts, N_ELEMENTS(group.counts));
    memcpy(ret_counts, group.counts, n_counts * sizeof *ret_counts);
    return (int)n_counts;
}

int counters_switch(int leader_fd, bool on) {
    return ioctl(leader_fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) < 0 ? negative_errno() : 0;
}

void counters_close(int *fds, size_t n) {
    for (size_t i = 0; i < n; i++)
        closep(&fds[i]);
}

int cpu_sentinel_open(CpuSentinel *sentinel, Opener *opener, uint32_t cpu, Error *error) {
    const CounterAttributes dummy = {.type = PERF_TYPE_SOFTWARE, .config = {PERF_COUNT_SW_DUMMY}};
    int fds[OPENER_FD_LIMIT] = {-1, -1};
    int r = counters_open(opener, &(CounterRequest){.cpu = cpu, .n_events = 2, .events = {dummy, dummy}}, fds, error);
    if (r < 0)
        return r;
    if (fds[0] >= 0 && fds[1] >= 0) {
        *sentinel = (CpuSentinel){true, {fds[0], fds[1]}};
        return 0;
    }
    bool is_offline = fds[0] == -ENODEV || fds[1] == -ENODEV;
    counters_close(fds, N_ELEMENTS(sentinel->fds));
    return is_offline;
}

void cpu_sentinel_close(CpuSentinel *sentinel) {
    if (sentinel->is_open)
        counters_close(sentinel->fds, N_ELEMENTS(sentinel->fds));
    *sentinel = (CpuSentinel){0};
}

bool cpu_sentinel_saw_unplugging(const CpuSentinel *sentinel) {
    uint64_t counts[OPENER_FD_LIMIT];
    return sentinel->is_open && counters_read(sentinel->fds[0], counts) != 2;
}
