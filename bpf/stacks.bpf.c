/*
 * The stack probe runs at each sample of the profile, and for some of them sends what the daemon needs to unwind.
 *
 * perf's own copy stops short of 64 KiB, takes that much of each CPU's ring for every sample, and has the stack's
 * secrets in it. Unwinding here would need every process's mappings and tables in the kernel before its first sample.
 */
#include "kernel.bpf.h"
#include "stacks-shared.h"

#define WORD 8
#define PAGE_WORDS 512ULL
#define GROUP_WORDS 32ULL
/* A record's size has 16 bits. The verifier wants a power of two, so an index past it is wrapped. */
#define RECORD_ROOM 8192
#define RECORD_WORD_LIMIT 8000
/* Of a stack whose top is not known, besides what its frame pointers lead to. */
#define BLIND_SIZE (16ULL * 1024)
#define THREAD_STACK_LIMIT (1ULL << 30)
#define CHAIN_LIMIT 256
#define PID_LEVEL_LIMIT 8
#define N_PROGRAMS_SEEN 1024
#define NEW_PROGRAMS_A_SECOND 20
#define SECOND_NS 1000000000ULL

enum {
    AT_IP,
    AT_TID,
    AT_TIME,
    AT_PERIOD,
    AT_CHAIN_SIZE,
    AT_CHAIN
};

struct scratch {
    __u32 is_taken;
    __u32 n_words;
    __u64 stack_start;
    __u64 code_start; /* of the program itself, which may lie low */
    __u64 code_size;
    __u64 page[PAGE_WORDS];
    __u64 record[RECORD_ROOM];
};

const volatile struct stack_machine machine;
const volatile __u32 stacks_a_second;
const volatile __u32 n_scratches;
const volatile __u32 ring_size;
const volatile __u32 pid_namespace; /* the daemon's, by inode */

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __type(key, __u32);
    __type(value, struct scratch);
} scratches SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} stack_ring SEC(".maps");

/* Of the whole host, in the current second. Races only blur the rate, as each stack carries its own weight. */
__u64 second_start_ns;
__u64 n_samples;
__u64 n_new_programs;
__u64 usual_stride;
__u32 programs_seen[N_PROGRAMS_SEEN];

static __always_inline __u64 choose_stride(__u64 now_ns) {
    __u64 elapsed_ns = now_ns - second_start_ns;
    if ((__s64)elapsed_ns >= (__s64)SECOND_NS) {
        second_start_ns = now_ns;
        usual_stride = n_samples * SECOND_NS / elapsed_ns / stacks_a_second;
        n_samples = n_new_programs = 0;
    }
    __sync_fetch_and_add(&n_samples, 1);
    return 1 + greatest(usual_stride, n_samples / stacks_a_second);
}

/* A program may be gone, and its file too, by the time that the daemon would wake by itself. */
static __always_inline bool runs_new_program(const struct mm_struct *mm) {
    const struct inode *inode = BPF_CORE_READ(mm, exe_file, f_inode);
    __u64 mixed = ((__u64)inode + ((__u64)BPF_CORE_READ(inode, i_generation) << 32)) ^ BPF_CORE_READ(inode, i_ino);
    __u32 hash = (mixed * 0x9e3779b97f4a7c15ULL) >> 32;
    __u32 *seen = &programs_seen[hash % N_PROGRAMS_SEEN];
    if (!inode || *seen == hash || n_new_programs >= NEW_PROGRAMS_A_SECOND)
        return false;
    *seen = hash;
    n_new_programs++;
    return true;
}

/* 0 for a task that the daemon cannot see. */
static __always_inline __u64 visible_pid(const struct task_struct *task) {
    const struct pid *pid = BPF_CORE_READ(task, thread_pid);
    __u32 n_levels = BPF_CORE_READ(pid, level) + 1;
    const char *numbers = (const char *)pid + bpf_core_field_offset(struct pid, numbers);
    for (__u32 level = 0; level < PID_LEVEL_LIMIT && level < n_levels; level++) {
        const struct upid *number = (const void *)(numbers + (__u64)level * bpf_core_type_size(struct upid));
        if (BPF_CORE_READ(number, ns, ns.inum) == pid_namespace)
            return (__u32)BPF_CORE_READ(number, nr);
    }
    return 0;
}

static __always_inline void put(struct scratch *scratch, __u64 word) {
    scratch->record[scratch->n_words++ % RECORD_ROOM] = word;
}

static __always_inline __u64 address_or_zero(const struct scratch *scratch, __u64 word) {
    __u64 address = word & STACK_ADDRESS_MASK;
    if (word != address && !machine.signs_addresses)
        return 0;
    /* Libraries are mapped from the top down. */
    __u64 lowest = word == address ? 1ULL << 32 : 0xFFULL << 40;
    return address >= lowest || address - scratch->code_start < scratch->code_size ? address : 0;
}

/* Global functions are verified once each, so nesting them keeps the loops short. */
__noinline int keep_group(__u32 slot, __u32 first, __u64 index) {
    struct scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
    if (!scratch || first > PAGE_WORDS - GROUP_WORDS)
        return 0;
    for (__u32 i = 0; i < GROUP_WORDS; i++, index++) {
        __u64 address = address_or_zero(scratch, scratch->page[first + i]);
        if (address && (__s64)index >= 0)
            put(scratch, index << STACK_INDEX_SHIFT | address);
    }
    return 0;
}

/* A page that is not there was never written, or is swapped out. */
__noinline int keep_page(__u32 slot, __u64 address, __u64 end) {
    struct scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
    if (!scratch || bpf_probe_read_user(scratch->page, sizeof scratch->page, memory_at(address)) < 0)
        return 0;
    for (__u32 first = 0; first < PAGE_WORDS && scratch->n_words < RECORD_WORD_LIMIT; first += GROUP_WORDS) {
        __u64 at = address + (__u64)first * WORD;
        if (at + GROUP_WORDS * WORD > scratch->stack_start && at < end)
            keep_group(slot, first, (__u64)((__s64)(at - scratch->stack_start) >> 3));
    }
    return 0;
}

__noinline int keep_stack(__u32 slot, __u64 start, __u64 end) {
    __u64 address = start & ~(PAGE_WORDS * WORD - 1ULL);
    for (__u32 i = 0; i < STACK_SIZE_LIMIT / WORD / PAGE_WORDS - 1 && address < end; i++, address += PAGE_WORDS * WORD)
        keep_page(slot, address, end);
    return 0;
}

/* For a goroutine or a fibre. */
__noinline __u64 follow_frame_pointers(__u64 start, __u64 frame) {
    __u64 highest = start;
    for (int i = 0; i < CHAIN_LIMIT && frame >= highest && frame - start < STACK_SIZE_LIMIT; i++) {
        highest = frame + WORD;
        bpf_probe_read_user(&frame, sizeof frame, memory_at(frame));
    }
    return highest;
}

/* The C libraries keep a thread's own data just above its stack. */
static __always_inline __u64 stack_top(const struct task_struct *task, const struct mm_struct *mm, __u64 start,
                                       __u64 frame) {
    __u64 first_top = BPF_CORE_READ(mm, start_stack);
    if (first_top - start < THREAD_STACK_LIMIT / 16)
        return first_top;
    __u64 own = bpf_core_field_exists(task->thread.fsbase) ? BPF_CORE_READ(task, thread.fsbase)
                                                           : BPF_CORE_READ(task, thread.uw.tp_value);
    return own - start < STACK_SIZE_LIMIT ? own : follow_frame_pointers(start, frame) + BLIND_SIZE;
}

static __always_inline __u64 register_at(const void *registers, __u32 index) {
    __u64 value = 0;
    bpf_probe_read_kernel(&value, sizeof value, (const __u64 *)registers + index);
    return value;
}

static __always_inline void put_user_state(struct scratch *scratch, __u32 slot, struct task_struct *task,
                                           const struct mm_struct *mm) {
    const void *registers = memory_at(address_of(memory_at((__u64)bpf_task_pt_regs(task))));
    scratch->stack_start = register_at(registers, machine.stack_pointer);
    scratch->code_start = BPF_CORE_READ(mm, start_code);
    scratch->code_size = BPF_CORE_READ(mm, end_code) - scratch->code_start;
    put(scratch, PERF_SAMPLE_REGS_ABI_64);
    for (__u32 i = 0; i < STACK_REGISTER_LIMIT && i < machine.n_registers; i++) {
        __u8 index = machine.registers[i];
        __u64 value = register_at(registers, index);
        put(scratch, index == machine.program_counter || index == machine.stack_pointer
                         ? value
                         : address_or_zero(scratch, value));
    }

    __u32 size_at = scratch->n_words++;
    if (scratch->stack_start % WORD == 0)
        keep_stack(slot, scratch->stack_start,
                   stack_top(task, mm, scratch->stack_start, register_at(registers, machine.frame_pointer)));
    __u64 size = (__u64)(scratch->n_words - size_at - 1) * WORD;
    scratch->record[size_at % RECORD_ROOM] = size;
    if (size > 0)
        put(scratch, size);
    if (scratch->record[AT_CHAIN_SIZE] == 0)
        scratch->record[AT_IP] = register_at(registers, machine.program_counter);
}

static __always_inline bool put_kernel_stack(struct scratch *scratch, struct bpf_perf_event_data *context) {
    long size = bpf_get_stack(context, &scratch->record[AT_CHAIN + 1], PERF_MAX_STACK_DEPTH * WORD, 0);
    scratch->record[AT_IP] = scratch->record[AT_CHAIN + 1];
    scratch->record[AT_CHAIN] = PERF_CONTEXT_KERNEL;
    scratch->record[AT_CHAIN_SIZE] = size > 0 ? 1 + (__u64)size / WORD : 0;
    scratch->n_words = AT_CHAIN + scratch->record[AT_CHAIN_SIZE];
    return size >= 0;
}

/* Returning 1 lets the sample itself be written. */
SEC("perf_event")
int take_stack(struct bpf_perf_event_data *context) {
    struct task_struct *task = bpf_get_current_task_btf();
    const struct mm_struct *mm = BPF_CORE_READ(task, flags) & PF_KTHREAD ? NULL : BPF_CORE_READ(task, mm);
    __u64 now_ns = bpf_ktime_get_ns(), stride = choose_stride(now_ns);
    bool is_urgent = runs_new_program(mm);
    stride = is_urgent ? 1 : stride;
    if (bpf_get_prandom_u32() % stride != 0)
        return 1;
    __u32 slot = bpf_get_smp_processor_id() % n_scratches;
    struct scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
    if (!scratch || __sync_lock_test_and_set(&scratch->is_taken, 1))
        return 1;

    if (put_kernel_stack(scratch, context)) {
        scratch->record[AT_TID] = visible_pid(BPF_CORE_READ(task, group_leader)) | visible_pid(task) << 32;
        scratch->record[AT_TIME] = now_ns;
        scratch->record[AT_PERIOD] = context->sample_period;
        if (mm) {
            put_user_state(scratch, slot, task, mm);
        } else {
            put(scratch, PERF_SAMPLE_REGS_ABI_NONE);
            put(scratch, 0);
        }
        put(scratch, stride);
        put(scratch, bpf_get_current_cgroup_id());
        is_urgent |= bpf_ringbuf_query(&stack_ring, BPF_RB_AVAIL_DATA) > ring_size / 4;
        bpf_ringbuf_output(&stack_ring, scratch->record, (__u64)(scratch->n_words % RECORD_ROOM) * WORD,
                           is_urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
    }
    __sync_lock_test_and_set(&scratch->is_taken, 0);
    return 1;
}

char LICENSE[] SEC("license") = "GPL";
