#include "collect/profile/profile-stacks.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "bpf/stacks-shared.h"
#include "collect/bpf-loading.h"
#include "decode/perfdata/perf-sample.h"

/* bpftool writes it, and not to our warnings. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-conversion"
#include "bpf/stacks.skel.h"
#pragma GCC diagnostic pop

DEFINE_CLEANUP(struct stacks_bpf *, stacks_bpf__destroy);

#define SCRATCH_LIMIT 8
#define SMALL_HOST_CPUS 4
#define SMALL_RING_SIZE (256U * 1024)
#define LARGE_RING_SIZE (1024U * 1024)

enum {
    FD_PROGRAM,
    FD_RING
};

#if defined(__x86_64__)
/* From ax to ip, and r8 to r15. */
#define REGISTER_MASK UINT64_C(0xff01ff)
static const struct stack_machine machine = {17, {10, 5, 11, 12, 13, 14, 4, 19, 16, 9, 8, 7, 6, 3, 2, 1, 0}, 16, 19, 4};
#elif defined(__aarch64__)
#define REGISTER_MASK (UINT64_C(0xf) << 29)
static const struct stack_machine machine = {4, {29, 30, 31, 32}, 32, 31, 29, true};
#else
#define REGISTER_MASK 0
static const struct stack_machine machine;
#endif

static int load(OpenerCall *call, Error *error) {
    const uint32_t *rate = call->request;
    long n_cpus = sysconf(_SC_NPROCESSORS_ONLN);
    struct stat pid_namespace;
    if (*rate == 0 || *rate > STACK_RATE_LIMIT || machine.n_registers == 0)
        return error_set(error, ENOTSUP, "stacks are taken on x86-64 and arm64 only");
    if (stat("/proc/self/ns/pid", &pid_namespace) < 0)
        return error_system(error, errno, "cannot tell the PID namespace");
    CLEANUP(stacks_bpf__destroyp) struct stacks_bpf *probe = stacks_bpf__open();
    if (!probe)
        return bpf_loader_explain(error, negative_errno(), "open", "the stack probe");

    probe->rodata->machine = machine;
    probe->rodata->stacks_a_second = *rate;
    probe->rodata->n_scratches = (uint32_t)MIN(n_cpus, SCRATCH_LIMIT);
    probe->rodata->ring_size = n_cpus > SMALL_HOST_CPUS ? LARGE_RING_SIZE : SMALL_RING_SIZE;
    probe->rodata->pid_namespace = (uint32_t)pid_namespace.st_ino;
    int r = bpf_map__set_max_entries(probe->maps.scratches, probe->rodata->n_scratches)
                ?: bpf_map__set_max_entries(probe->maps.stack_ring, probe->rodata->ring_size) ?: stacks_bpf__load(probe)
                ?: bpf_loader_pass(call, bpf_program__fd(probe->progs.take_stack))
                ?: bpf_loader_pass(call, bpf_map__fd(probe->maps.stack_ring));
    return r < 0 ? bpf_loader_explain(error, r, "load", "the stack probe") : 0;
}

static int serve(OpenerCall *call, Error *error) {
    return bpf_loader_run(load, call, error);
}

const OpenerService stack_probe_service = {.request_size = sizeof(uint32_t), .serve = serve};

static int take_record(void *context, void *body, size_t size) {
    StackProbe *probe = context;
    PerfRecord record = {PERF_RECORD_SAMPLE, .body = {body, size}};
    record.misc = perf_take_u64(&(PerfCursor){body, size}) >> 63 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    return perf_order_add(probe->order, &record, &probe->layout, perf_record_time(&probe->layout, &record));
}

int stack_probe_start(StackProbe *probe, const CollectContext *context, uint32_t rate, sd_event_io_handler_t filling,
                      void *userdata, Error *error) {
    /* A few bytes of a secret can look like an address. */
    if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
        return error_system(error, errno, "cannot forbid core dumps");
    int r = opener_call(context->opener, &stack_probe_service, &rate, NULL, &probe->opened, error);
    if (r < 0)
        return r;
    probe->layout =
        (PerfEvent){.sample_type = STACK_SAMPLE_TYPE, .user_registers = REGISTER_MASK, .stack_is_sparse = true};
    probe->ring = ring_buffer__new(probe->opened.fds[FD_RING], take_record, probe, NULL);
    /* The ring is readable whenever it holds anything, but wakes its reader only when the probe says so. */
    r = probe->ring ? sd_event_add_io(context->event, &probe->source, probe->opened.fds[FD_RING], EPOLLIN | EPOLLET,
                                      filling, userdata)
                    : negative_errno();
    return r < 0 ? error_system(error, r, "cannot map the ring of stacks") : 0;
}

void stack_probe_stop(StackProbe *probe) {
    sd_event_source_disable_unref(probe->source);
    ring_buffer__free(probe->ring);
    opener_fds_close(&probe->opened);
    *probe = (StackProbe){0};
}

int stack_probe_attach(const StackProbe *probe, int event_fd) {
    return probe->ring && ioctl(event_fd, PERF_EVENT_IOC_SET_BPF, probe->opened.fds[FD_PROGRAM]) < 0 ? negative_errno()
                                                                                                     : 0;
}

int stack_probe_drain(StackProbe *probe, PerfOrder *order) {
    probe->order = order;
    return probe->ring && ring_buffer__consume(probe->ring) < 0 ? -ENOMEM : 0;
}
