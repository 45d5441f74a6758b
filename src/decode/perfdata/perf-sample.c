#include "decode/perfdata/perf-sample.h"

/* Newer than the oldest kernel headers that we build with. */
#define FORMAT_LOST (UINT64_C(1) << 4)
#define BRANCH_COUNTERS (UINT64_C(1) << 19)

#define WORD sizeof(uint64_t)
#define FORMAT_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* Each of the bits stands for one word. */
static uint64_t n_words(uint64_t bits) {
    return (uint64_t)__builtin_popcountll(bits);
}

static uint64_t take_if(PerfCursor *cursor, bool present, uint64_t otherwise) {
    return present ? perf_take_u64(cursor) : otherwise;
}

static uint64_t word_at(PerfCursor cursor, uint64_t index) {
    perf_take(&cursor, index, WORD);
    return perf_take_u64(&cursor);
}

static uint64_t count_words(const PerfEvent *event) {
    return 1 + n_words(event->read_format & (PERF_FORMAT_ID | FORMAT_LOST));
}

static void skip_counts(const PerfEvent *event, PerfCursor *body) {
    uint64_t n = take_if(body, event->read_format & PERF_FORMAT_GROUP, 1);
    perf_take(body, n_words(event->read_format & FORMAT_TIMES), WORD);
    perf_take(body, n, (size_t)count_words(event) * WORD);
}

size_t perf_sample_n_counts(const PerfEvent *event, const PerfSample *sample) {
    if (!sample->counts.at || !(event->read_format & PERF_FORMAT_ID))
        return 0;
    return event->read_format & PERF_FORMAT_GROUP ? (size_t)word_at(sample->counts, 0) : 1;
}

uint64_t perf_sample_count(const PerfEvent *event, const PerfSample *sample, size_t index, uint64_t *ret_id) {
    uint64_t n_times = n_words(event->read_format & FORMAT_TIMES);
    bool group = event->read_format & PERF_FORMAT_GROUP;
    uint64_t value_at = group ? 1 + n_times + index * count_words(event) : 0;
    *ret_id = word_at(sample->counts, value_at + 1 + (group ? 0 : n_times));
    return word_at(sample->counts, value_at);
}

static void take_branches(const PerfEvent *event, PerfCursor *body, PerfSample *sample) {
    uint64_t n = perf_take_u64(body);
    take_if(body, event->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX, 0);
    sample->branches = perf_take(body, n, PERF_BRANCH_SIZE);
    sample->n_branches = (size_t)n;
    if (event->branch_sample_type & BRANCH_COUNTERS)
        perf_take(body, n, WORD);
}

static PerfCursor take_part(PerfCursor *body, uint64_t n, size_t item_size) {
    const char *part = perf_take(body, n, item_size);
    return part ? (PerfCursor){part, (size_t)n * item_size} : (PerfCursor){0};
}

static PerfCursor take_registers(PerfCursor *body, bool present, uint64_t mask) {
    uint64_t abi = take_if(body, present, PERF_SAMPLE_REGS_ABI_NONE);
    PerfCursor registers = take_part(body, abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : n_words(mask), WORD);
    return abi == PERF_SAMPLE_REGS_ABI_64 ? registers : (PerfCursor){0};
}

static void take_user_state(const PerfEvent *event, PerfCursor *body, PerfSample *sample) {
    sample->register_mask = event->user_registers;
    sample->registers = take_registers(body, event->sample_type & PERF_SAMPLE_REGS_USER, event->user_registers);
    sample->stack = take_part(body, take_if(body, event->sample_type & PERF_SAMPLE_STACK_USER, 0), 1);
    uint64_t used = take_if(body, sample->stack.left > 0, 0);
    sample->stack.left = (size_t)MIN(used, sample->stack.left);
    sample->stack_is_sparse = event->stack_is_sparse;
}

static void take_weight_and_cgroup(const PerfEvent *event, PerfCursor *body, PerfSample *sample) {
    uint64_t type = event->sample_type;
    uint64_t weight = take_if(body, type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT), 0);
    sample->n_represented = event->stack_is_sparse ? weight : 1;
    perf_take(body, n_words(type & (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION)), WORD);
    take_registers(body, type & PERF_SAMPLE_REGS_INTR, event->interrupt_registers);
    take_if(body, type & PERF_SAMPLE_PHYS_ADDR, 0);
    sample->cgroup_id = perf_take_u64(body);
}

bool perf_sample_decode(const PerfEvent *event, const PerfRecord *record, PerfSample *ret) {
    uint64_t type = event->sample_type;
    PerfCursor body = record->body;
    CodeLevel level = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    *ret = (PerfSample){.level = level < N_CODE_LEVELS ? level : CODE_UNKNOWN,
                        .pid = UINT32_MAX,
                        .tid = UINT32_MAX,
                        .n_represented = 1,
                        .chain_limit = event->chain_limit ?: PERF_MAX_STACK_DEPTH};

    take_if(&body, type & PERF_SAMPLE_IDENTIFIER, 0);
    ret->address = take_if(&body, type & PERF_SAMPLE_IP, 0);
    if (type & PERF_SAMPLE_TID) {
        ret->pid = perf_take_u32(&body);
        ret->tid = perf_take_u32(&body);
    }
    ret->time_ns = take_if(&body, type & PERF_SAMPLE_TIME, 0);
    perf_take(&body, n_words(type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)),
              WORD);
    ret->period = take_if(&body, type & PERF_SAMPLE_PERIOD, event->period);
    if (type & PERF_SAMPLE_READ) {
        ret->counts = body;
        skip_counts(event, &body);
    }
    if (type & PERF_SAMPLE_CALLCHAIN)
        ret->chain = take_part(&body, perf_take_u64(&body), WORD);
    if (type & PERF_SAMPLE_RAW)
        perf_take(&body, perf_take_u32(&body), 1);
    if (type & PERF_SAMPLE_BRANCH_STACK)
        take_branches(event, &body, ret);
    take_user_state(event, &body, ret);
    if (type & PERF_SAMPLE_CGROUP)
        take_weight_and_cgroup(event, &body, ret);
    return !body.overrun;
}

PerfBranch perf_sample_branch(const PerfSample *sample, size_t index) {
    uint64_t words[PERF_BRANCH_SIZE / WORD];
    memcpy(words, sample->branches + index * PERF_BRANCH_SIZE, sizeof words);
    return (PerfBranch){
        .from = words[0],
        .to = words[1],
        .flags = words[2] & 0xf,
        .cycles = words[2] >> 4 & 0xffff,
        .type = words[2] >> 20 & 0xf,
        .reserved = (uint32_t)(words[2] >> 33),
    };
}

/* Other records end with the fields that identify a sample. `later` names those that follow the wanted one. */
static uint64_t trailer_word(const PerfEvent *event, const PerfRecord *record, uint64_t later) {
    size_t from_end = (size_t)(1 + n_words(event->sample_type & later)) * WORD;
    PerfCursor body = record->body;
    if (!event->sample_id_all || body.left < from_end)
        return 0;
    perf_take(&body, body.left - from_end, 1);
    return perf_take_u64(&body);
}

uint64_t perf_record_time(const PerfEvent *event, const PerfRecord *record) {
    uint64_t type = event->sample_type;
    if (!(type & PERF_SAMPLE_TIME))
        return 0;
    if (record->type == PERF_RECORD_SAMPLE)
        return word_at(record->body, n_words(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)));
    return trailer_word(event, record,
                        PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
}

uint64_t perf_record_id(const PerfEvent *event, const PerfRecord *record) {
    uint64_t type = event->sample_type;
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    if (type & PERF_SAMPLE_IDENTIFIER)
        return is_sample ? word_at(record->body, 0) : trailer_word(event, record, 0);
    if (!(type & PERF_SAMPLE_ID))
        return 0;
    if (is_sample)
        return word_at(record->body,
                       n_words(type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)));
    return trailer_word(event, record, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
}
