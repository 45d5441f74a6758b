#include "window/moment.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "store/epoch-codec.h"
#include "window/time-text.h"
#include "window/wall-time.h"

#define MARKS_IN_A_MESSAGE 8

/* A clock that is set back by less than this makes no time ambiguous. */
#define SAME_MOMENT_NS NS_PER_SECOND

Availability availability_of(const Outline *outline) {
    Span all = outline_span(outline);
    Availability availability;
    snprintf(availability.text, sizeof availability.text, "%s runs from %s (epochs %" PRIu64 "..%" PRIu64 ")",
             outline->live ? "history" : "the file",
             wall_range_format(outline_wall_time(outline, all.start_ns), outline_wall_time(outline, all.end_ns)).text,
             outline->first_epoch, outline->last_epoch);
    return availability;
}

/* What was recorded since a boot that the daemon did not see begins at its first start. */
static bool is_of_kind(const Mark *mark, const char *name) {
    return (mark->kind != MARK_USER && strcasecmp(mark_kind_name(mark->kind), name) == 0) ||
           (mark->kind == MARK_START && strcasecmp(mark_kind_name(MARK_BOOT), name) == 0);
}

/* Users' marks go by their names, and the others by their kinds. `skip` counts back from the latest. */
static const Mark *find_mark(const Outline *outline, const char *name, uint64_t skip) {
    for (int automatic = 0; automatic < 2; automatic++) {
        uint64_t n_seen = 0;
        for (size_t i = outline->n_marks; i-- > 0;) {
            const Mark *mark = &outline->marks[i];
            bool matches =
                automatic ? is_of_kind(mark, name) : mark->kind == MARK_USER && strcmp(mark->name, name) == 0;
            if (matches && n_seen++ == skip)
                return mark;
        }
        if (n_seen > 0)
            break;
    }
    return NULL;
}

static int refuse_unknown(const char *text, const Outline *outline, Error *error) {
    const char *listed[MARKS_IN_A_MESSAGE];
    size_t n_listed = 0;
    char list[MARKS_IN_A_MESSAGE * 48] = "";
    for (size_t i = outline->n_marks; i-- > 0 && n_listed < MARKS_IN_A_MESSAGE;) {
        const Mark *mark = &outline->marks[i];
        listed[n_listed] = mark->kind == MARK_USER ? mark->name : mark_kind_name(mark->kind);
        size_t first = 0;
        while (strcmp(listed[first], listed[n_listed]) != 0)
            first++;
        if (first == n_listed)
            snprintf(list + strlen(list), 48, "%s%s", n_listed++ ? ", " : "", listed[first]);
    }
    return error_set(
        error, ENODATA, "'%.100s' is neither a mark nor a time such as 14:05, 'yesterday 14:05' or '10m ago'; %s, %s%s",
        text, availability_of(outline).text, n_listed ? "and its latest marks are: " : "and has no marks", list);
}

static int parse_mark(const char *text, const Outline *outline, int64_t *ret_ns, Error *error) {
    AUTO_FREE char *name = text_escape(text, strlen(text));
    if (!name)
        return error_no_memory(error);
    /* A name may be typed raw, or as it is printed. */
    const Mark *mark = find_mark(outline, name, 0);
    if (!mark)
        mark = find_mark(outline, text, 0);

    char *tilde = strrchr(name, '~');
    uint64_t skip;
    if (!mark && tilde && text_parse_u64(tilde + 1, &skip) >= 0) {
        *tilde = '\0';
        mark = find_mark(outline, name, skip);
    }
    if (!mark)
        return refuse_unknown(text, outline, error);
    *ret_ns = mark->time_ns;
    return 0;
}

static Span wall_span(const Stretch *stretch) {
    return (Span){stretch->wall_start_ns, stretch->wall_start_ns + span_length(stretch->span)};
}

static int64_t distance_to(Span span, int64_t ns) {
    return MAX(MAX(span.start_ns - ns, ns - span.end_ns), (int64_t)0);
}

/* What the text could mean, narrowed to those meanings that were recorded if there are any. */
typedef struct Candidates {
    const Outline *outline;
    size_t n_recorded; /* counts to 2 */
    int64_t time_ns[2];
    int64_t wall_ns[2];
    bool has_nearest;
    int64_t nearest_ns;
    int64_t nearest_distance_ns;
} Candidates;

static void consider(Candidates *candidates, int64_t wall_ns) {
    const Outline *outline = candidates->outline;
    for (size_t i = 0; i < outline->n_stretches; i++) {
        const Stretch *stretch = &outline->stretches[i];
        int64_t distance_ns = distance_to(wall_span(stretch), wall_ns);
        int64_t time_ns = stretch->span.start_ns + MIN(wall_ns - stretch->wall_start_ns, HISTORY_TIME_LIMIT);
        size_t n = candidates->n_recorded;
        if (distance_ns == 0 && (n == 0 || (n == 1 && llabs(time_ns - candidates->time_ns[0]) > SAME_MOMENT_NS))) {
            candidates->time_ns[n] = time_ns;
            candidates->wall_ns[candidates->n_recorded++] = wall_ns;
        }
        if (candidates->has_nearest && distance_ns >= candidates->nearest_distance_ns)
            continue;
        /* An hour that the clock skipped belongs to neither neighbour. */
        int64_t earliest_ns = i > 0 ? stretch[-1].span.end_ns : -HISTORY_TIME_LIMIT / 2;
        int64_t latest_ns = i + 1 < outline->n_stretches ? stretch[1].span.start_ns : HISTORY_TIME_LIMIT;
        candidates->has_nearest = true;
        candidates->nearest_ns = MAX(MIN(time_ns, latest_ns), earliest_ns);
        candidates->nearest_distance_ns = distance_ns;
    }
}

/* The wall times of a time of day on one date: none in the hour that daylight saving skips, two in its repeat. */
static size_t instants_on(struct tm date, const TimeText *time, int64_t ret[2]) {
    struct tm midnight = {.tm_year = date.tm_year, .tm_mon = date.tm_mon, .tm_mday = date.tm_mday};
    time_t as_if_utc = timegm(&midnight) + (time_t)(time->ns / NS_PER_SECOND);
    int64_t fraction_ns = time->ns % NS_PER_SECOND;
    if (time->has_offset) {
        ret[0] = (as_if_utc - time->offset_seconds) * NS_PER_SECOND + fraction_ns;
        return 1;
    }

    size_t n = 0;
    for (int side = -1; side <= 1; side += 2) {
        struct tm nearby;
        struct tm actual;
        if (!localtime_r(&(time_t){as_if_utc + side * (time_t)86400}, &nearby))
            continue;
        time_t instant = as_if_utc - nearby.tm_gmtoff;
        int64_t wall_ns = instant * NS_PER_SECOND + fraction_ns;
        /* A date alone begins when it begins, even where the clocks skip midnight. */
        bool exists = localtime_r(&instant, &actual) && (actual.tm_gmtoff == nearby.tm_gmtoff ||
                                                         (!time->has_clock && actual.tm_gmtoff > nearby.tm_gmtoff));
        if (exists && (!*time->zone || strcmp(time->zone, actual.tm_zone) == 0) && (n == 0 || ret[0] != wall_ns))
            ret[n++] = wall_ns;
    }
    return n;
}

static struct tm date_near(int64_t wall_ns, const TimeText *time, int n_days_later) {
    time_t seconds = (time_t)(wall_ns / NS_PER_SECOND);
    struct tm date = {0};
    if (time->has_offset)
        gmtime_r(&(time_t){seconds + time->offset_seconds}, &date);
    else
        localtime_r(&seconds, &date);
    date.tm_mday += n_days_later;
    return date;
}

static void consider_date(Candidates *candidates, struct tm date, const TimeText *time, Span allowed) {
    int64_t instants[2];
    for (size_t i = 0, n = instants_on(date, time, instants); i < n; i++)
        if (distance_to(allowed, instants[i]) == 0)
            consider(candidates, instants[i]);
}

/* A file may be from any day, so all of its days are tried; a live history means the latest. */
static void consider_time_of_day(Candidates *candidates, const TimeText *time, const MomentContext *context) {
    const Outline *outline = context->outline;
    if (context->wall_after_ns) {
        for (int day = 0; day < 2 && !candidates->has_nearest; day++)
            consider_date(candidates, date_near(context->wall_after_ns, time, day), time,
                          (Span){context->wall_after_ns - NS_PER_SECOND, INT64_MAX});
    } else if (outline->live) {
        for (int day = 0; day > -2 && !candidates->has_nearest; day--)
            consider_date(candidates, date_near(context->wall_now_ns, time, day), time,
                          (Span){0, context->wall_now_ns});
    } else {
        int64_t start_ns = outline->stretches[0].wall_start_ns;
        int64_t n_days = MIN(span_length(outline_span(outline)) / NS_PER_DAY, 400) + 1;
        for (int day = -1; day <= n_days; day++)
            consider_date(candidates, date_near(start_ns, time, day), time, (Span){0, INT64_MAX});
    }
}

static void consider_calendar(Candidates *candidates, const TimeText *time, const MomentContext *context) {
    const Span any = {-NS_PER_DAY, HISTORY_TIME_LIMIT};
    if (time->has_day_word) {
        consider_date(candidates, date_near(context->wall_now_ns, time, -time->days_ago), time, any);
    } else if (!time->day) {
        consider_time_of_day(candidates, time, context);
    } else if (time->year) {
        consider_date(candidates,
                      (struct tm){.tm_year = time->year - 1900, .tm_mon = time->month - 1, .tm_mday = time->day}, time,
                      any);
    } else {
        int64_t end_ns = outline_wall_time(context->outline, outline_span(context->outline).end_ns);
        int last_year = date_near(end_ns, time, 0).tm_year;
        for (int year = last_year - 1; year <= last_year; year++)
            consider_date(candidates, (struct tm){.tm_year = year, .tm_mon = time->month - 1, .tm_mday = time->day},
                          time, any);
    }
}

static int refuse_ambiguous(const char *text, const Candidates *candidates, Error *error) {
    const Outline *outline = candidates->outline;
    int64_t end_ns = outline_span(outline).end_ns;
    if (candidates->wall_ns[0] == candidates->wall_ns[1])
        return error_set(error, EINVAL,
                         "'%s' is ambiguous, because the clock was set back: write '%s ago' or '%s ago'; %s", text,
                         duration_format(end_ns - candidates->time_ns[0]).text,
                         duration_format(end_ns - candidates->time_ns[1]).text, availability_of(outline).text);
    return error_set(error, EINVAL, "'%s' is ambiguous: write '%s' or '%s'; %s", text,
                     wall_time_format_as(candidates->wall_ns[0], "%F %T %z").text,
                     wall_time_format_as(candidates->wall_ns[1], "%F %T %z").text, availability_of(outline).text);
}

int moment_parse(const char *text, const MomentContext *context, int64_t *ret_ns, Error *error) {
    const Outline *outline = context->outline;
    TimeText time;
    int r = time_text_parse(text, &time, error);
    if (r < 0)
        return r == -ENOMSG ? parse_mark(text, outline, ret_ns, error) : r;
    if (time.kind == TIME_AGO) {
        *ret_ns = outline_span(outline).end_ns - time.ns;
        return 0;
    }

    Candidates candidates = {.outline = outline};
    if (time.kind == TIME_UNIX)
        consider(&candidates, time.ns);
    else
        consider_calendar(&candidates, &time, context);
    if (!candidates.has_nearest && *time.zone)
        return error_set(error, EINVAL,
                         "'%s': %s is not the local time zone then; write UTC or an offset such as +01:00", text,
                         time.zone);
    if (!candidates.has_nearest)
        return error_set(error, EINVAL, "there was no '%s' here: the clocks went forward over it", text);
    if (candidates.n_recorded > 1)
        return refuse_ambiguous(text, &candidates, error);
    *ret_ns = candidates.n_recorded ? candidates.time_ns[0] : candidates.nearest_ns;
    return 0;
}

int moment_check_mark_name(const char *name, Error *error) {
    TimeText time;
    if (!name[strspn(name, " \t")])
        return error_set(error, EINVAL, "a mark needs a name");
    if (strlen(name) > MARK_NAME_LIMIT)
        return error_set(error, EINVAL, "a mark's name can have at most %d bytes", MARK_NAME_LIMIT);
    if (time_text_parse(name, &time, NULL) != -ENOMSG || strcasecmp(name, mark_kind_name(MARK_BOOT)) == 0 ||
        text_after(name, "epochs:"))
        return error_set(error, EINVAL, "'%s' would be read as a time; choose another name, such as 'at-%s'", name,
                         name);
    return 0;
}
