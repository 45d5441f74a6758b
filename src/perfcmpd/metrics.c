#include "perfcmpd/metrics.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "report/export/recommended-limits.h"

/* Lines of values between tabs, which no name has. A new field renumbers the families, so the title counts them. */
#define HANDOVER_FILE "export-totals"
#define HANDOVER_TITLE word_format("perfcmp totals " PERFCMP_VERSION ", %d families", N_FAMILIES).text
#define HANDOVER_SIZE_LIMIT ((size_t)64 << 20)

/* The first scrape reaches no further back than this, so it is quick and not full of cgroups that are long gone. */
#define FIRST_REACH_NS (15 * NS_PER_MINUTE)

/* Limits are recommended from so much history, and anew when a twelfth of what they were from has been added. */
#define LIMITS_REACH_NS NS_PER_HOUR
#define LIMITS_RENEWALS 12
#define SLOW_WRITE_NS (500 * NS_PER_MS)

enum {
    EXPORT_CGROUPS
};

static const Setting export_setting_list[] = {
    [EXPORT_CGROUPS] =
        {
            .key = "cgroups",
            .type = SETTING_NUMBER,
            .initial = "100",
            .minimum = 1,
            .maximum = 5000,
            .help =
                "How many cgroups have series of their own in `perfcmpctl export`; the busiest are chosen. A scrape "
                "has under 20 times as many series, or under 2,000.",
        },
};

const SettingsSection export_settings = {"export", export_setting_list, N_ELEMENTS(export_setting_list)};

struct Metrics {
    pthread_mutex_t lock;
    Totals totals;
    Exposition limits;
    int64_t limits_due_ns; /* history time */
    atomic_size_t cgroup_limit;
    bool persistent;
};

static int write_handover(const Totals *totals, Error *error) {
    CLEANUP(buffer_clear) Buffer text = {0};
    int r = buffer_printf(&text, "%s\t%jd\n", HANDOVER_TITLE, (intmax_t)totals->until_ns);
    for (size_t row = 0; r >= 0 && row < totals->series.n_rows; row++) {
        SeriesKey key = totals_series_key(totals, row);
        r = buffer_printf(&text, "%u\t%u\t%ju\t%s\t%s\t%s\n", key.family, key.part,
                          (uintmax_t)*table_values(&totals->series, row), key.subject, key.detail,
                          key.workload ? key.workload : "");
    }
    if (r < 0 || buffer_printf(&text, "end") < 0)
        return error_no_memory(error);
    return file_replace(HANDOVER_FILE, text.data, text.size, 0600, error);
}

static bool take_number(char **line, uint64_t limit, uint64_t *ret) {
    const char *field = strsep(line, "\t");
    return field && text_parse_u64(field, ret) >= 0 && *ret <= limit;
}

static bool read_series(Totals *totals, char *line) {
    uint64_t family;
    uint64_t part;
    uint64_t value;
    if (!take_number(&line, N_FAMILIES - 1, &family) || !take_number(&line, WAIT_SUM_PART, &part) ||
        !take_number(&line, UINT64_MAX, &value))
        return false;
    SeriesKey key = {.family = (Family)family, .part = (uint32_t)part};
    key.subject = strsep(&line, "\t");
    key.detail = strsep(&line, "\t");
    key.workload = line;
    bool is_unused = family >= FAMILY_FIELDS && family < FAMILY_CGROUP_EVENTS && !fields[family - FAMILY_FIELDS].family;
    if (!line || is_unused || totals_add_to_series(totals, &key, value) < 0)
        return false;
    Seat seat = series_seat(&key);
    return totals_have_seat(totals, seat) || totals_give_seat(totals, seat, 0, totals->until_ns) >= 0;
}

static bool read_handover(char *text, int64_t now_ns, Totals *totals) {
    char *line = strsep(&text, "\n");
    uint64_t until_ns;
    if (strcmp(strsep(&line, "\t"), HANDOVER_TITLE) != 0 || !take_number(&line, (uint64_t)now_ns, &until_ns))
        return false;
    totals->until_ns = (int64_t)until_ns;
    while ((line = strsep(&text, "\n")) && text)
        if (!read_series(totals, line))
            return false;
    return line && strcmp(line, "end") == 0;
}

/*
 * The file is used once. After a crash, totals older than the last that were served would make a small fall, which
 * Prometheus reads as a huge rise; starting again from zero is a reset that it understands.
 */
static void take_handover(Totals *totals, int64_t now_ns) {
    CLEANUP(buffer_clear) Buffer text = {0};
    bool found = file_read(AT_FDCWD, HANDOVER_FILE, HANDOVER_SIZE_LIMIT, &text, NULL) >= 0;
    if (unlink(HANDOVER_FILE) == 0 && found && read_handover(text.data, now_ns, totals))
        return;
    totals_clear(totals);
    totals_init(totals, now_ns);
}

int metrics_new(const Settings *settings, int64_t now_ns, bool persistent, Metrics **ret, Error *error) {
    Metrics *metrics = malloc(sizeof *metrics);
    if (!metrics)
        return error_no_memory(error);
    *metrics = (Metrics){.lock = PTHREAD_MUTEX_INITIALIZER, .persistent = persistent};
    metrics_reconfigure(metrics, settings);
    totals_init(&metrics->totals, now_ns);
    if (persistent)
        take_handover(&metrics->totals, now_ns);
    *ret = metrics;
    return 0;
}

Metrics *metrics_free(Metrics *metrics) {
    if (!metrics)
        return NULL;
    Error error;
    if (metrics->persistent && metrics->totals.series.n_rows > 0 && write_handover(&metrics->totals, &error) < 0)
        log_warning("exported counters will start again from zero: %s", error.message);
    totals_clear(&metrics->totals);
    exposition_clear(&metrics->limits);
    free(metrics);
    return NULL;
}

void metrics_reconfigure(Metrics *metrics, const Settings *settings) {
    metrics->cgroup_limit = (size_t)setting_number(settings_block(settings, &export_settings), EXPORT_CGROUPS);
}

static int catch_up(Metrics *metrics, History *history, Error *error) {
    CLEANUP(outline_clear) Outline outline = {0};
    int r = history->outline(history, &outline, error);
    if (r < 0 || outline.n_stretches == 0)
        return r;

    Totals *totals = &metrics->totals;
    ReadRequest request = {.span = {totals->until_ns, outline.stretches[outline.n_stretches - 1].span.end_ns},
                           .sections = TOTALS_SECTIONS};
    if (totals->series.n_rows == 0)
        request.span.start_ns = MAX(request.span.start_ns, request.span.end_ns - FIRST_REACH_NS);
    if (request.span.start_ns >= request.span.end_ns)
        return 0;

    AUTO_EPOCH Epoch *sum = NULL;
    r = history_sum(history, &request, &sum, error);
    return r < 0 ? r : totals_add(totals, sum, metrics->cgroup_limit, error);
}

static int renew_limits(Metrics *metrics, History *history, Error *error) {
    int64_t now_ns = metrics->totals.until_ns;
    if (now_ns < metrics->limits_due_ns || metrics->totals.series.n_rows == 0)
        return 0;
    exposition_clear(&metrics->limits);
    metrics->limits.failed = false;
    AUTO_EPOCH Epoch *sum = NULL;
    ReadRequest request = {.span = {now_ns - LIMITS_REACH_NS, now_ns}, .sections = RECOMMENDED_LIMITS_SECTIONS};
    int r = history_sum(history, &request, &sum, error)
                ?: exposition_add_limits(&metrics->limits, &metrics->totals, sum, error);
    if (r >= 0)
        metrics->limits_due_ns = now_ns + (int64_t)sum->header.covered_ns / LIMITS_RENEWALS;
    return r;
}

int metrics_expose(Metrics *metrics, Store *store, Exposition *exposition, Error *error) {
    History *history = store_history(store);
    pthread_mutex_lock(&metrics->lock);
    int r = catch_up(metrics, history, error);
    /* A scrape must not wait for a disk that hangs, as it is to tell of that. */
    if (r >= 0 && store_time_writing_ns(store) < SLOW_WRITE_NS)
        r = renew_limits(metrics, history, error);
    if (r >= 0) {
        exposition_add_totals(exposition, &metrics->totals);
        exposition->failed |= buffer_printf(&exposition->text, "%s", metrics->limits.text.data ?: "") < 0;
    }
    pthread_mutex_unlock(&metrics->lock);
    return r >= 0 && exposition->failed ? error_no_memory(error) : r;
}
