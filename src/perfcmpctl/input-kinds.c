#include "perfcmpctl/input-kinds.h"

#include <string.h>

#include "base/log.h"
#include "decode/perfstat/perf-stat.h"
#include "decode/schedstat/sched-stats-file.h"
#include "decode/schedstat/schedstat-text.h"
#include "store/recording.h"

int perf_data_read(const Input *input, const PerfProfileOptions *options, Epoch **ret, Error *error) {
    CLEANUP(perf_file_close) PerfFile file = {0};
    int r = perf_file_open(&file, input->data, input->size, error);
    if (r < 0)
        return r;
    file.mapped = input->mapped;
    file.parts = input->parts;
    file.n_parts = input->n_parts;
    r = perf_profile_read(&file, options, ret, error);
    if (r == 0 && *file.damage.message)
        log_warning("%s: %s; using what is intact", input->name, file.damage.message);
    if (r == 0 && file.has_trace)
        log_warning("%s: beside these samples it has " PERF_TRACE_ADVICE, input->name);
    return r;
}

static int refuse_unknown(const Input *input, Error *error) {
    bool is_utf16 =
        input->size >= 2 && (memcmp(input->data, "\xff\xfe", 2) == 0 || memcmp(input->data, "\xfe\xff", 2) == 0);
    if (is_utf16)
        return error_set(error, EBADMSG, "it is UTF-16 text; save it as UTF-8");
    return error_set(error, EBADMSG,
                     "from its first line on, it is none of these: a perfcmp recording, perf.data, dumps of "
                     "/proc/schedstat (each begins with a line 'version N'), or the output of perf stat -x or -j");
}

/* Every kind but a recording holds one epoch. The files of `perf sched stats` are perf.data too, so they go first. */
static int read_epoch(const Input *input, bool with_stacks, Epoch **ret, Error *error) {
    if (sched_stats_file_recognises(input->data, input->size))
        return sched_stats_file_read(input->data, input->size, ret, error);
    if (perf_file_recognises(input->data, input->size))
        return perf_data_read(input, &(PerfProfileOptions){.opens_files = true, .with_stacks = with_stacks}, ret,
                              error);
    if (schedstat_text_recognises(input->data, input->size))
        return schedstat_text_read(input->data, input->size, ret, error);
    if (perf_stat_recognises(input->data, input->size))
        return perf_stat_read(input->data, input->size, ret, error);
    return refuse_unknown(input, error);
}

static int open_history(const Input *input, bool with_stacks, History **ret, Error *error) {
    if (recording_recognises(input->data, input->size))
        return recording_open(input->data, input->size, ret, error);
    Epoch *epoch = NULL;
    int r = read_epoch(input, with_stacks, &epoch, error);
    return r < 0 ? r : history_of_epoch(epoch, ret, error);
}

int input_history(const Input *input, bool with_stacks, History **ret, Error *error) {
    if (input->size == 0)
        return error_set(error, ENODATA, "%s is empty", input->name);
    errno = 0;
    int r = open_history(input, with_stacks, ret, error);
    /* Out of memory, SQLite blames the file, and a file's kind may go unrecognised. */
    if (r < 0 && errno == ENOMEM)
        r = error_no_memory(error);
    if (r < 0)
        error_prefix(error, "%s", input->name);
    return r;
}
