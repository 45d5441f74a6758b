#include "decode/perfstat/perf-stat.h"
#include "report/stat/stat-write.h"
#include "tests/fuzz/fuzz.h"

static void show(const Epoch *epoch, unsigned topdown_level, FILE *out) {
    static const char *const none[] = {NULL};
    static const Style plain = {"", "", "", "", "", ""};
    CLEANUP(stat_result_clear) StatResult result = {0};
    StatRequest request = {{{"GenuineIntel-6-97-2"}}, counts_own_grouping(epoch), none, .topdown_level = topdown_level};
    if (stat_query(&request, (const Epoch *[]){epoch, epoch}, 2, &result, NULL) < 0)
        return;
    Output text = {OUTPUT_TEXT, out, &plain};
    stat_write_text(&text, &result);
    stat_write_csv(&(Output){OUTPUT_CSV, out, &plain, .csv_separator = ","}, &result);
    result.metrics_only = true;
    stat_write_text(&text, &result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Error error;
    AUTO_EPOCH Epoch *epoch = NULL;
    if (!perf_stat_recognises((const char *)data, size) || perf_stat_read((const char *)data, size, &epoch, &error) < 0)
        return 0;
    AUTO_FCLOSE FILE *out = fopen("/dev/null", "we");
    if (out) {
        show(epoch, 0, out);
        show(epoch, 2, out);
    }
    return 0;
}
