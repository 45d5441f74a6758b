/* The few members of kernel structures that the probes read. libbpf finds them by name in the running kernel's BTF. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#ifndef likely
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

#define TASK_ON_RQ_MIGRATING 2
#define TASK_UNINTERRUPTIBLE 2
#define PF_KTHREAD 0x00200000
#define RQCF_REQ_SKIP 1
#define SOFTIRQ_OFFSET 0x100
#define MAX_RT_PRIO 100
/* That of nice 10, and more than that of SCHED_IDLE. */
#define BACKGROUND_WEIGHT (110UL * 1024)

enum cpu_usage_stat {
    CPUTIME_SOFTIRQ = 3,
    CPUTIME_IRQ = 4,
    CPUTIME_STEAL = 7,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
    struct list_head *prev;
};

struct kernfs_node {
    const char *name;
    __u64 id;
};

struct cgroup_root {
    int hierarchy_id; /* 0 for v2 */
    unsigned subsys_mask;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};

struct cgroup {
    struct cgroup_subsys_state self;
    int level;
    int nr_descendants;
    int nr_dying_descendants;
    struct kernfs_node *kn;
    struct cgroup_root *root;
};

/* The cpu controller comes after cpuset; the loader makes sure of that. */
#define CPU_CONTROLLER 1

struct css_set {
    struct cgroup_subsys_state *subsys[CPU_CONTROLLER + 1];
    struct cgroup *dfl_cgrp;
};

struct hrtimer {
    __s64 _softexpires;
};

struct cfs_bandwidth {
    __s64 period;
    struct hrtimer period_timer;
};

struct task_group {
    struct cgroup_subsys_state css;
    struct task_group *parent;
    unsigned long shares;
    struct cfs_bandwidth cfs_bandwidth;
};

struct rq {
    unsigned int nr_running;
    int cpu;
    struct task_struct *curr;
    __u64 clock;
    __u64 clock_task;
    __u64 clock_pelt;
    unsigned long lost_idle_time;
    unsigned int clock_update_flags;
    __u64 prev_steal_time; /* only with CONFIG_PARAVIRT */
    __u64 prev_irq_time;   /* only with CONFIG_IRQ_TIME_ACCOUNTING */
    struct list_head cfs_tasks;
};

struct load_weight {
    unsigned long weight;
};

struct cfs_rq {
    struct load_weight load;
    unsigned int nr_running; /* until Linux 6.13 */
    unsigned int nr_queued;
    struct rq *rq;
    struct task_group *tg;
    /* The rest only with CONFIG_CFS_BANDWIDTH. */
    int runtime_enabled;
    int throttled; /* its type varies */
    int throttle_count;
    __u64 throttled_clock;
    __u64 throttled_clock_pelt;
    __u64 throttled_clock_pelt_time;
    __u64 throttled_clock_self; /* these two are not in Linux 6.1 */
    __u64 throttled_clock_self_time;
};

struct sched_entity {
    struct load_weight load;
    struct list_head group_node;
    unsigned char sched_delayed; /* from Linux 6.12 */
    __u64 exec_start;
    __u64 sum_exec_runtime;
    __u64 prev_sum_exec_runtime; /* when it last got a CPU as a fair task */
    __u64 nr_migrations;
    struct sched_entity *parent;
    struct cfs_rq *cfs_rq;
};

struct sched_dl_entity {
    __u64 dl_deadline; /* from the beginning of a period */
    __u64 deadline;
};

/* Where the preempt count is kept: on arm64, and on x86 from Linux 6.2 to 6.14. */
struct thread_info {
    __u64 preempt_count; /* its type varies */
};

struct pcpu_hot {
    int preempt_count;
};

struct kernel_cpustat {
    __u64 cpustat[1]; /* by enum cpu_usage_stat */
};

struct sched_info {
    unsigned long pcount;
    unsigned long long run_delay;
    unsigned long long last_arrival;
    unsigned long long last_queued;
};

struct signal_struct {
    int nr_threads;
    struct list_head thread_head;
};

struct inode {
    unsigned long i_ino;
    __u32 i_generation;
};

struct file {
    struct inode *f_inode;
};

struct mm_struct {
    unsigned long start_code;
    unsigned long end_code;
    unsigned long start_stack;
    struct file *exe_file;
};

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[];
};

/* Where the thread pointer is kept: on x86, and on arm64. */
struct thread_struct {
    unsigned long fsbase;
    struct {
        unsigned long tp_value;
    } uw;
};

struct bpf_perf_event_data {
    __u64 sample_period;
};

struct task_struct {
    struct thread_info thread_info;
    unsigned int flags;
    int on_rq; /* its type varies */
    int prio;
    unsigned int policy;
    int pid;
    struct sched_entity se;
    struct sched_dl_entity dl;
    struct sched_info sched_info;
    unsigned in_iowait : 1;
    unsigned in_memstall : 1; /* only with CONFIG_PSI */
    struct task_struct *group_leader;
    char comm[16];
    __u64 stime;
    unsigned long min_flt;
    unsigned long maj_flt;
    struct list_head thread_node;
    struct signal_struct *signal;
    struct css_set *cgroups;
    struct mm_struct *mm;
    struct pid *thread_pid;
    struct thread_struct thread;
};

struct bpf_iter__task {
    struct task_struct *task;
};

#pragma clang attribute pop

/* Maps and global functions carry kernel addresses as numbers. What these yield is for BPF_CORE_READ only. */
static __always_inline struct task_struct *task_at(__u64 address) {
    return (struct task_struct *)address; // NOLINT(performance-no-int-to-ptr)
}

static __always_inline struct rq *rq_at(__u64 address) {
    return (struct rq *)address; // NOLINT(performance-no-int-to-ptr)
}

static __always_inline struct cgroup *cgroup_at(__u64 address) {
    return (struct cgroup *)address; // NOLINT(performance-no-int-to-ptr)
}

static __always_inline const void *memory_at(__u64 address) {
    return (const void *)address; // NOLINT(performance-no-int-to-ptr)
}

/* Tasks of every scheduling class, the idle task too, point to a fair queue of their CPU. */
static __always_inline struct rq *task_rq(const struct task_struct *task) {
    return task->se.cfs_rq->rq;
}

/* On a host without cgroup v2. */
const volatile bool by_cpu_controller;

static __always_inline bool cgroup_is_measured(const struct cgroup *cgroup) {
    return by_cpu_controller ? cgroup->root->subsys_mask & 1U << CPU_CONTROLLER : cgroup->root->hierarchy_id == 0;
}

static __always_inline __u64 task_cgroup(const struct task_struct *task) {
    if (by_cpu_controller)
        return task->cgroups->subsys[CPU_CONTROLLER]->cgroup->kn->id;
    return task->cgroups->dfl_cgrp->kn->id;
}

/* On a hybrid host this is an id of the cpu controller's v1 hierarchy. */
static __always_inline __u64 task_cpu_cgroup(const struct task_struct *task) {
    return task->se.cfs_rq->tg->css.cgroup->kn->id;
}

static __always_inline const struct cgroup *probe_cgroup_of(const struct task_struct *task) {
    if (by_cpu_controller)
        return BPF_CORE_READ(task, cgroups, subsys[CPU_CONTROLLER], cgroup);
    return BPF_CORE_READ(task, cgroups, dfl_cgrp);
}

static __always_inline __u64 probe_task_cgroup(const struct task_struct *task) {
    const struct cgroup *cgroup = probe_cgroup_of(task);
    return BPF_CORE_READ(cgroup, kn, id);
}

static __always_inline __u64 probe_queue_cgroup(const struct cfs_rq *queue) {
    return BPF_CORE_READ(queue, tg, css.cgroup, kn, id);
}

/* Makes a pointer that the verifier tracks a plain number. */
static __always_inline __u64 address_of(const void *pointer) {
    __u64 address = 0;
    bpf_probe_read_kernel(&address, sizeof address, &pointer);
    return address;
}

static __always_inline __u64 least(__u64 a, __u64 b) {
    return a < b ? a : b;
}

static __always_inline __u64 greatest(__u64 a, __u64 b) {
    return a > b ? a : b;
}

/* How far `later` is beyond `earlier`; 0 if it is not. */
static __always_inline __u64 excess(__u64 later, __u64 earlier) {
    __s64 difference = (__s64)(later - earlier);
    return difference > 0 ? difference : 0;
}
