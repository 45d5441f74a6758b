/*
 * stage-recording FILE: makes a recording of one-second epochs from lines on standard input, with tabs between words.
 *
 *     epoch
 *     run    PATH  SHARE
 *     wait   PATH  SHARE  KIND  CULPRIT      on CPU 0; the kind is a BlameKind's number
 *     name   PATH  LABEL  WORKLOAD
 *     limit  PATH  SHARE                     cpu.stat's throttled time
 */
#include <string.h>

#include "store/recording.h"
#include "tests/support/staged-load.h"

static void stage_limit(Epoch *epoch, const char *path, double share) {
    Name name;
    Table *table = &epoch->tables[SECTION_THROTTLING];
    const uint64_t values[N_THROTTLING_VALUES] = {10, 10, (uint64_t)(share * NS_PER_SECOND)};
    if (names_add(&epoch->names, path, &name) < 0 || table_merge_row(table, KEYS(name), values) < 0)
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
    if (argc == 2 &&
        recording_write(argv[1], history, &(ReadRequest){.span = {0, INT64_MAX}}, NULL, &(EpochHeader){0}, &error) >= 0)
        return 0;
    fprintf(stderr, "%s\n", error.message);
    return 1;
}
