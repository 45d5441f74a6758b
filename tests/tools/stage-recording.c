/*
 * stage-recording FILE: makes a recording of one-second epochs from lines on standard input, with tabs between words.
 *
 *     epoch
 *     run    PATH  SHARE
 *     wait   PATH  SHARE  KIND  CULPRIT      on CPU 0; the kind is a BlameKind's number
 *     name   PATH  LABEL  WORKLOAD
 *     limit  PATH  SHARE                     cpu.stat's throttled time
 *     quota  PATH  CPUS
 *     serve  PATH  COUNT                     so many requests, each with a short wait, a tenth of a CPU and a sleep
 *     sample PATH  COUNT  SYMBOL
 *     stack  PATH  COUNT  SYMBOL  CALLER     the thread is named as the caller
 *     thread PATH  SHARE  THREAD  CULPRIT    a wait behind a thread of the same name
 *     slots  PATH  SHARE                     a Golden Cove core's, of which that share is backend bound
 */
#include <string.h>

#include "collect/cgroups/limit-replay.h"
#include "model/section-counters.h"
#include "model/section-facts.h"
#include "model/section-stacks.h"
#include "store/recording.h"
#include "tests/support/staged-load.h"

static void stage_limit(Epoch *epoch, const char *path, double share) {
    Name name;
    Table *table = &epoch->tables[SECTION_THROTTLING];
    const uint64_t values[N_THROTTLING_VALUES] = {10, 10, (uint64_t)(share * NS_PER_SECOND)};
    if (names_add(&epoch->names, path, &name) < 0 || table_merge_row(table, KEYS(name), values) < 0)
        abort();
}

/* The texts are the row's first keys, and end with NULL. */
static void add_row(Epoch *epoch, Section section, const char *const *texts, const uint64_t *values) {
    uint32_t keys[TABLE_KEY_LIMIT] = {0};
    for (size_t i = 0; texts[i]; i++)
        if (names_add(&epoch->names, texts[i], &keys[i]) < 0)
            abort();
    epoch->tables[section].covered_ns = NS_PER_SECOND;
    if (table_merge_row(&epoch->tables[section], keys, values) < 0)
        abort();
}

/* It follows the cgroup's `name`. */
static void stage_quota(Epoch *epoch, const char *path, double cpus) {
    const Table *table = &epoch->tables[SECTION_CGROUP_INFO];
    for (size_t row = 0; row < table->n_rows; row++)
        if (strcmp(epoch_text(epoch, table_keys(table, row)[CGROUP_INFO_KEY_CGROUP]), path) == 0) {
            table_values(table, row)[CGROUP_INFO_PERIOD_NS] = LIMIT_PERIOD_NS;
            table_values(table, row)[CGROUP_INFO_QUOTA_NS] = (uint64_t)(cpus * LIMIT_PERIOD_NS);
        }
}

static void stage_requests(Epoch *epoch, const char *path, uint64_t count) {
    Period periods[NS_PER_SECOND / LIMIT_PERIOD_NS];
    for (size_t i = 0; i < N_ELEMENTS(periods); i++)
        periods[i] = (Period){.used = 0.1, .wanted = 0.1};
    CLEANUP(limit_replay_clear) LimitReplay replay = {0};
    Table *demand = &epoch->tables[SECTION_DEMAND];
    Name name;
    demand->covered_ns = NS_PER_SECOND;
    if (names_add(&epoch->names, path, &name) < 0 ||
        limit_replay(&replay, periods, N_ELEMENTS(periods), name, demand) < 0)
        abort();
    add_row(epoch, SECTION_CGROUPS, (const char *[]){path, NULL}, (uint64_t[N_USAGE_VALUES]){[USAGE_SWITCHES] = count});
    for (uint64_t i = 0; i < count; i++)
        stage_longest_wait(epoch, path, 20 * NS_PER_US);
}

static void stage_slots(Epoch *epoch, const char *path, double backend) {
    const struct {
        const char *name;
        double share;
    } events[] = {
        {"topdown.slots_p#td1", 1},          {"idq_uops_not_delivered.core#td1", 0.11},
        {"int_misc.uop_dropping#td1", 0.01}, {"topdown.backend_bound_slots#td1", backend},
        {"uops_retired.slots#td1", 0.5},
    };
    bool is_first = !epoch_measured(epoch, SECTION_EVENTS);
    if (is_first && facts_add(epoch, FACT_CPUID, "GenuineIntel-6-8F-8") < 0)
        abort();
    for (size_t i = 0; i < N_ELEMENTS(events); i++) {
        uint64_t values[N_COUNT_VALUES];
        count_scale((uint64_t)(events[i].share * 1e9), NS_PER_SECOND, NS_PER_SECOND, values);
        add_row(epoch, SECTION_EVENTS, (const char *[]){events[i].name, NULL},
                (uint64_t[]){is_first ? NS_PER_SECOND : 0});
        add_row(epoch, SECTION_COUNTS_BY_CPU, (const char *[]){events[i].name, NULL}, values);
        add_row(epoch, SECTION_COUNTS_BY_CGROUP, (const char *[]){events[i].name, path, NULL}, values);
    }
}

static void stage_stack(Epoch *epoch, const char *path, uint64_t count, const char *symbol, const char *caller) {
    Table *table = &epoch->tables[SECTION_STACKS];
    const char *texts[] = {"cpu-clock", "1:0x0", path, caller, "dso", caller, NULL};
    add_row(epoch, SECTION_PROFILE, texts, (uint64_t[N_PROFILE_VALUES]){count, count});
    uint32_t keys[N_STACK_KEYS] = {[PROFILE_KEY_LEVEL] = CODE_USER};
    size_t row;
    for (size_t i = 0; texts[i]; i++)
        if (names_add(&epoch->names, texts[i], &keys[i]) < 0)
            abort();
    if (table_upsert(table, keys, &row) < 0 || names_add(&epoch->names, symbol, &keys[PROFILE_KEY_SYMBOL]) < 0)
        abort();
    keys[STACK_KEY_CALLER] = (uint32_t)row + 1;
    table->covered_ns = NS_PER_SECOND;
    if (table_merge_row(table, keys, (uint64_t[N_STACK_VALUES]){count, count, count}) < 0)
        abort();
}

static void stage(Epoch *epoch, const char *const *words) {
    double share = strtod(words[2], NULL);
    uint64_t *cpu = table_values(&epoch->tables[SECTION_CPUS], 0), ns = (uint64_t)(share * NS_PER_SECOND);
    if (strcmp(words[0], "run") == 0) {
        stage_run(epoch, words[1], share);
        cpu[USAGE_CPU_TIME_NS] += ns;
    } else if (strcmp(words[0], "wait") == 0) {
        BlameKind kind = (BlameKind)strtol(words[3], NULL, 10);
        stage_wait(epoch, words[1], kind, words[4], share);
        cpu[USAGE_RUN_DELAY_NS] += ns;
        cpu[CPUS_ASLEEP_NS] += kind == BLAME_ASLEEP ? ns : 0;
    } else if (strcmp(words[0], "name") == 0) {
        stage_name(epoch, words[1], words[2], words[3]);
    } else if (strcmp(words[0], "quota") == 0) {
        stage_quota(epoch, words[1], share);
    } else if (strcmp(words[0], "serve") == 0) {
        stage_requests(epoch, words[1], (uint64_t)share);
    } else if (strcmp(words[0], "sample") == 0) {
        add_row(epoch, SECTION_PROFILE, (const char *[]){"cpu-clock", "1:0x0", words[1], "comm", "dso", words[3], NULL},
                (uint64_t[N_PROFILE_VALUES]){(uint64_t)share, (uint64_t)share});
    } else if (strcmp(words[0], "stack") == 0) {
        stage_stack(epoch, words[1], (uint64_t)share, words[3], words[4]);
    } else if (strcmp(words[0], "thread") == 0) {
        stage_thread_wait(epoch, words[1], words[3], words[4], words[3], share);
    } else if (strcmp(words[0], "slots") == 0) {
        stage_slots(epoch, words[1], share);
    } else {
        stage_limit(epoch, words[1], share);
    }
}

int main(int argc, char **argv) {
    CLEANUP(history_freep) History *history = staged_history();
    Epoch *epoch = NULL;
    char line[1024];
    while (fgets(line, sizeof line, stdin)) {
        const char *words[5];
        char *rest = line;
        for (size_t i = 0; i < N_ELEMENTS(words); i++)
            words[i] = strsep(&rest, "\t\n") ?: "";
        if (epoch && strcmp(words[0], "epoch") != 0) {
            stage(epoch, words);
            continue;
        }
        epoch = staged_history_add(history);
        epoch->tables[SECTION_THROTTLING].covered_ns = NS_PER_SECOND;
        stage_cpu(epoch, 0, 0, 0, 0);
    }
    Error error = {"usage: stage-recording FILE"};
    if (argc == 2 && recording_write(argv[1], history, &(ReadRequest){.span = {0, INT64_MAX}}, &(RecordingOptions){0},
                                     &(EpochHeader){0}, &error) >= 0)
        return 0;
    fprintf(stderr, "%s\n", error.message);
    return 1;
}
