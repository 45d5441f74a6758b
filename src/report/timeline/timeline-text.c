#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "report/timeline/timeline-write.h"
#include "window/wall-time.h"

/* The mean and the peak before each line, and the name after it. */
#define FIGURES_WIDTH 18
#define NAME_WIDTH 32
#define DEFAULT_COLUMNS 60
#define FEWEST_COLUMNS 30
#define COLUMN_LIMIT 10000
#define EVENTS_LISTED 12

#define GAP_GLYPH " "
#define UNMEASURED_GLYPH "?"

static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
static const char *const shades[] = {"·", "░", "▒", "▓", "█"};
static const char mark_letters[N_MARK_KINDS] = {[MARK_USER] = 'M',    [MARK_BOOT] = 'B',  [MARK_RESTART] = 'R',
                                                [MARK_HOTPLUG] = 'H', [MARK_LIMIT] = 'L', [MARK_START] = 'S'};

/* The points that a column shows; none in a gap. */
typedef struct Column {
    size_t first_point;
    size_t n_points;
} Column;

typedef struct Picture {
    const Timeline *timeline;
    const Style *style;
    FILE *out;
    Column *columns;
    size_t n_columns;
} Picture;

size_t timeline_columns(unsigned width) {
    return width ? (size_t)MAX((int)width - FIGURES_WIDTH - NAME_WIDTH, FEWEST_COLUMNS) : DEFAULT_COLUMNS;
}

static size_t column_at(const Picture *picture, int64_t time_ns) {
    int64_t column = (time_ns - picture->timeline->span.start_ns) / picture->timeline->step_ns;
    return (size_t)MIN(MAX(column, 0), (int64_t)picture->n_columns - 1);
}

static int64_t column_start(const Picture *picture, size_t column) {
    return picture->timeline->span.start_ns + (int64_t)column * picture->timeline->step_ns;
}

/* A point goes to the column that has its middle, and a long one also to the empty columns that it lies across. */
static void place_points(Picture *picture) {
    const Timeline *timeline = picture->timeline;
    for (size_t point = 0; point < timeline->series.n_steps; point++) {
        Column *column = &picture->columns[column_at(picture, span_middle(timeline->series.steps[point].span))];
        if (column->n_points++ == 0)
            column->first_point = point;
    }
    for (size_t point = 0; point < timeline->series.n_steps; point++) {
        Span span = timeline->series.steps[point].span;
        for (size_t i = column_at(picture, span.start_ns); i <= column_at(picture, span.end_ns); i++) {
            int64_t middle_ns = MIN(column_start(picture, i) + timeline->step_ns / 2, timeline->span.end_ns - 1);
            Span middle = {middle_ns, middle_ns + 1};
            if (picture->columns[i].n_points == 0 && span_overlap(span, middle) &&
                outline_recorded_in(&timeline->outline, middle))
                picture->columns[i] = (Column){point, 1};
        }
    }
}

/* A field_value(), or NAN. Of the lengths of waits, the highest. */
static double rate_of(const Timeline *timeline, size_t series, Column points) {
    Amount sum = {0};
    for (size_t i = 0; i < points.n_points; i++) {
        Amount amount = series_amount(&timeline->series, series, points.first_point + i);
        sum.value =
            value_merge(fields[timeline->field].unit == UNIT_WAIT ? MERGE_MAX : MERGE_SUM, sum.value, amount.value);
        sum_add(&sum.covered_ns, amount.covered_ns);
    }
    /* No wait at all is a calm, not a lack of data. */
    return sum.covered_ns > 0 && sum.value == 0 ? 0 : field_value(timeline->field, sum);
}

static double peak_of(const Picture *picture, size_t series) {
    double peak = NAN;
    for (size_t i = 0; i < picture->n_columns; i++)
        peak = fmax(peak, rate_of(picture->timeline, series, picture->columns[i]));
    return peak;
}

/* The heading says that it is per second. */
static Word rate_format(Field field, double rate) {
    return fields[field].unit == UNIT_COUNT && rate < 9.95 ? word_format("%.1f", rate)
                                                           : field_format_total(field, rate);
}

static void print_glyphs(const Picture *picture, size_t series, double scale) {
    bool is_heat = picture->timeline->series.lines[series].scope.is_cpu;
    double top_level = (double)(is_heat ? N_ELEMENTS(shades) : N_ELEMENTS(bars)) - 1;
    for (size_t i = 0; i < picture->n_columns; i++) {
        double rate = rate_of(picture->timeline, series, picture->columns[i]);
        if (isnan(rate)) {
            fputs(picture->columns[i].n_points ? UNMEASURED_GLYPH : GAP_GLYPH, picture->out);
            continue;
        }
        size_t level = scale > 0 ? (size_t)lround(rate / scale * top_level) : 0;
        fputs(is_heat ? shades[level] : bars[level], picture->out);
    }
}

/* On a terminal, a long name loses its beginning, which cgroups tend to share. */
static void print_name(const Picture *picture, const Line *line) {
    const CgroupNode *node = timeline_cgroup(picture->timeline, line);
    if (!node) {
        fprintf(picture->out, " %s\n", line->scope.is_cpu ? word_format("cpu%u", line->scope.cpu).text : "host");
        return;
    }
    const char *whole = *node->label ? node->label : node->path;
    const char *name = whole;
    size_t room = picture->style->width - MIN(picture->style->width, FIGURES_WIDTH + picture->n_columns + 2);
    if (room >= 16 && text_width(name) > room + 1)
        for (name += strlen(name) - room; (*name & 0xc0) == 0x80;)
            name++;
    fprintf(picture->out, " %s%s\n", name == whole ? "" : "…", name);
}

static void print_legend(const Picture *picture, double cpu_scale) {
    const Timeline *timeline = picture->timeline;
    const FieldInfo *info = &fields[timeline->field];
    fprintf(picture->out, "%c%s%s, %s to a column. ", toupper((unsigned char)*info->phrase), info->phrase + 1,
            info->unit == UNIT_WAIT ? "" : " per second", duration_format(timeline->step_ns).text);
    if (!timeline->series.lines[timeline->series.n_lines - 1].scope.is_cpu) {
        fputs("Each line is scaled to its own peak.\n", picture->out);
        return;
    }
    fprintf(picture->out, "The shades ·░▒▓█ run from 0 to %s.\n", rate_format(timeline->field, cpu_scale).text);
    if (timeline->field == FIELD_RUN_DELAY && frame_cpus_include_sleep(&timeline->frame))
        fputs("The CPUs' rows include sleep that the kernel miscounted: this history does not have it by CPU.\n",
              picture->out);
}

static void print_series(const Picture *picture) {
    const Timeline *timeline = picture->timeline;
    const Line *lines = timeline->series.lines;
    double cpu_scale = 0;
    for (size_t i = 0; i < timeline->series.n_lines; i++)
        if (lines[i].scope.is_cpu)
            cpu_scale = fmax(cpu_scale, peak_of(picture, i));
    print_legend(picture, cpu_scale);

    fprintf(picture->out, "\n%s%8s %8s%s\n", picture->style->bold,
            fields[timeline->field].unit == UNIT_WAIT ? "WINDOW" : "MEAN", "PEAK", picture->style->reset);
    for (size_t i = 0; i < timeline->series.n_lines; i++) {
        Figures whole = frame_figures(&timeline->frame, lines[i].scope);
        double peak = peak_of(picture, i);
        fprintf(picture->out, "%8s %8s ", rate_format(timeline->field, figures_value(&whole, timeline->field)).text,
                rate_format(timeline->field, peak).text);
        print_glyphs(picture, i, lines[i].scope.is_cpu ? cpu_scale : peak);
        print_name(picture, &lines[i]);
    }
}

static void print_axis(const Picture *picture) {
    const Timeline *timeline = picture->timeline;
    const char *format = span_length(timeline->span) > NS_PER_DAY ? "%m-%d %H:%M"
                         : timeline->step_ns >= NS_PER_MINUTE     ? "%H:%M"
                                                                  : "%T";
    int spacing = span_length(timeline->span) > NS_PER_DAY ? 15 : 10;
    fprintf(picture->out, "%*s%s", FIGURES_WIDTH, "", picture->style->dim);
    for (size_t i = 0; i < picture->n_columns; i += (size_t)spacing)
        fprintf(picture->out, "|%-*s", i + (size_t)spacing < picture->n_columns ? spacing - 1 : 0,
                wall_time_format_as(outline_wall_time(&timeline->outline, column_start(picture, i)), format).text);
    fprintf(picture->out, "%s\n", picture->style->reset);
}

static bool is_shown(const Timeline *timeline, const Mark *mark) {
    return mark->time_ns >= timeline->span.start_ns && mark->time_ns <= timeline->span.end_ns;
}

/* Where marks share a column, and in a list that is too long, the kinds that come first in MarkKind win. */
static int print_marks(const Picture *picture) {
    const Timeline *timeline = picture->timeline;
    const Outline *outline = &timeline->outline;
    AUTO_FREE char *letters = calloc(picture->n_columns + 1, 1);
    AUTO_FREE bool *listed = calloc(outline->n_marks + 1, sizeof *listed);
    if (!letters || !listed)
        return -ENOMEM;
    memset(letters, ' ', picture->n_columns);
    size_t n_shown = 0;
    size_t width = 0;
    for (MarkKind kind = 0; kind < N_MARK_KINDS; kind++)
        for (size_t i = outline->n_marks; i-- > 0;) {
            if (outline->marks[i].kind != kind || !is_shown(timeline, &outline->marks[i]))
                continue;
            size_t column = column_at(picture, outline->marks[i].time_ns);
            if (letters[column] == ' ')
                letters[column] = mark_letters[kind];
            width = MAX(width, column + 1);
            listed[i] = n_shown++ < EVENTS_LISTED;
        }
    if (n_shown == 0)
        return 0;

    fprintf(picture->out, "%*s%s%.*s%s\n\n", FIGURES_WIDTH, "", picture->style->notice, (int)width, letters,
            picture->style->reset);
    for (size_t i = 0; i < outline->n_marks; i++)
        if (listed[i])
            fprintf(picture->out, "%c %s  %s\n", mark_letters[outline->marks[i].kind],
                    wall_time_format(outline_wall_time(outline, outline->marks[i].time_ns)).text,
                    outline->marks[i].name);
    if (n_shown > EVENTS_LISTED)
        fprintf(picture->out, "  and %zu more marks, which `perfcmpctl mark` lists\n", n_shown - EVENTS_LISTED);
    return 0;
}

static void print_gaps(const Picture *picture) {
    size_t n_gaps = 0;
    Span gap;
    for (size_t position = 0; timeline_next_gap(picture->timeline, &position, &gap);)
        if (n_gaps++ < EVENTS_LISTED)
            fprintf(picture->out, "  %s  a gap of %s\n",
                    wall_time_format(outline_wall_time(&picture->timeline->outline, gap.start_ns)).text,
                    duration_format(span_length(gap)).text);
    if (n_gaps > EVENTS_LISTED)
        fprintf(picture->out, "  and %zu more gaps\n", n_gaps - EVENTS_LISTED);
}

int timeline_draw(const Timeline *timeline, Output *out, Error *error) {
    /* A sliver at the end joins the column before it. */
    int64_t n_columns = MAX((span_length(timeline->span) + timeline->step_ns / 2) / timeline->step_ns, 1);
    if (n_columns > COLUMN_LIMIT)
        return error_set(error, E2BIG, "that is more than %d columns; choose a longer --step, or --csv", COLUMN_LIMIT);
    AUTO_FREE Column *columns = calloc((size_t)n_columns, sizeof *columns);
    if (!columns)
        return error_no_memory(error);

    Picture picture = {timeline, out->style, out->file, columns, (size_t)n_columns};
    place_points(&picture);
    print_series(&picture);
    print_axis(&picture);
    if (print_marks(&picture) < 0)
        return error_no_memory(error);
    print_gaps(&picture);
    return 0;
}
