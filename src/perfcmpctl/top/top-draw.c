#include <curses.h>
#include <math.h>
#include <string.h>

#include "analysis/blame-groups.h"
#include "analysis/blame-text.h"
#include "analysis/topdown.h"
#include "base/clock.h"
#include "model/section-facts.h"
#include "perfcmpctl/top/top-paint.h"
#include "perfcmpctl/top/top.h"
#include "window/wall-time.h"

#define LABEL_WIDTH 9
#define CPU_CELL_LIMIT 6
#define TOPDOWN_BAR_WIDTH 20

/* The table's columns, each with the blank before it. The name and the cause share what is left. */
#define CPU_WIDTH 7
#define DELAY_WIDTH 8
#define P99_WIDTH 8
#define THROTTLED_WIDTH 6
#define TREND_WIDTH (N_TREND_STEPS + 2)
#define CHANGE_WIDTH 7
#define EXTRA_WIDTH 14

/* A trend is scaled to its own peak, but never so far that this little waiting looks like much. */
#define QUIET_RATE 0.01

static Ink waiting_ink(double waiting) {
    if (waiting >= 0.5)
        return INK_BAD;
    return waiting >= 0.1 ? INK_NOTICE : INK_GOOD;
}

static void paint_times(Pen *pen, const Overview *overview, const char *start_format) {
    const EpochHeader *header = &overview->window.sum->header;
    if (header->wall_end_ns)
        paint(pen, 0, INK_PLAIN, "%s-%s (%s)", wall_time_format_as(header->wall_start_ns, start_format).text,
              wall_time_format_as(header->wall_end_ns, "%T").text, duration_format((int64_t)header->covered_ns).text);
}

static void draw_title(Pen *pen, const Top *top) {
    const char *state = top->following ? "LIVE" : "PAUSED";
    if (top->invocation->input)
        state = "FILE";
    if (top->trouble.message[0])
        state = "STALE";
    paint(pen, LABEL_WIDTH, top->trouble.message[0] ? INK_BAD : INK_BOLD, "%s", state);
    if (top->current) {
        const char *host = facts_get(top->current->window.sum, FACT_HOSTNAME);
        paint_times(pen, top->current, "%F %T");
        paint(pen, 0, INK_BOLD, "  %s", host ? host : "");
    }
    paint_end_line(pen);
    if (top->baseline) {
        paint(pen, LABEL_WIDTH, INK_BOLD, "Baseline");
        paint_times(pen, top->baseline, "%F %T");
        paint_end_line(pen);
    }
}

/* Where CPUs outnumber the columns, a cell shows the worst of its neighbours. */
static void draw_heat_line(Pen *pen, const Overview *overview, bool waiting) {
    size_t width = (size_t)MAX(COLS - LABEL_WIDTH - 7, 1), n_cpus = 1;
    CPUSET_FOREACH(cpu, &overview->cpus)
        n_cpus = cpu + 1;
    size_t per_cell = (n_cpus + width - 1) / width;
    size_t cell_width = MIN(width / n_cpus, CPU_CELL_LIMIT);
    double sum = 0;
    double n_online = 0;
    Pen cells = {.y = pen->y, .x = LABEL_WIDTH + 7};
    for (uint32_t first = 0; first < n_cpus; first += (uint32_t)per_cell) {
        double worst = NAN;
        for (uint32_t cpu = first; cpu < MIN(first + per_cell, n_cpus); cpu++) {
            Figures figures = frame_figures(&overview->frame, (Scope){.is_cpu = true, .cpu = cpu});
            double value = figures_value(&figures, waiting ? FIELD_RUN_DELAY : FIELD_CPU_TIME) / NS_PER_SECOND;
            worst = fmax(worst, value);
            sum += isnan(value) ? 0 : value;
            n_online += !isnan(value);
        }
        for (size_t i = 0; i < MAX(cell_width, 2) - 1; i++)
            paint_level(&cells, worst, waiting ? waiting_ink(worst) : INK_COOL);
        cells.x += cell_width > 1;
    }
    paint(pen, LABEL_WIDTH, INK_BOLD, "%s", waiting ? "Waiting" : "Busy");
    paint(pen, -6, INK_PLAIN, n_online > 0 ? "%.0f%%" : "n/a", 100 * sum / fmax(n_online, 1));
    *pen = (Pen){.y = pen->y + 1};
}

/* Of the selected cgroup. Nothing is drawn on a host that counts no topdown. */
static void draw_topdown(Pen *pen, const Top *top) {
    const Overview *overview = top->current;
    TopdownShares shares;
    if (!overview->n_rows ||
        topdown_of_cgroups(overview->window.sum, &overview->rows[top->selected_row]->path, 1, &shares, NULL) < 0)
        return;

    static const struct {
        char letter;
        const char *title;
        Ink ink;
    } parts[] = {{'R', "ret", INK_GOOD}, {'S', "spec", INK_BAD}, {'F', "front", INK_NOTICE}, {'B', "back", INK_COOL}};
    paint(pen, LABEL_WIDTH, INK_BOLD, "Topdown");
    bool withheld = isnan(shares.percent[TMA_RETIRING]);
    double so_far = 0;
    for (size_t i = 0; !withheld && i < N_ELEMENTS(parts); i++)
        for (so_far += fmax(shares.percent[i], 0); pen->x < LABEL_WIDTH + lround(so_far / 100 * TOPDOWN_BAR_WIDTH);)
            paint(pen, 1, parts[i].ink, "%c", parts[i].letter);
    for (size_t i = 0; !withheld && i < N_ELEMENTS(parts); i++)
        paint(pen, 0, parts[i].ink, isnan(shares.percent[i]) ? "  %s n/a" : "  %s %.0f%%", parts[i].title,
              shares.percent[i]);
    if (withheld)
        paint(pen, 0, INK_PLAIN, "n/a: %s", shares.reason.text);
    paint_end_line(pen);
}

typedef struct Layout {
    int name_width;
    int cause_width;
    bool trends;
    bool changes;
} Layout;

static Layout choose_layout(const Top *top) {
    Layout layout = {.changes = top->baseline != NULL,
                     .trends = (!top->baseline && top->extra == NO_FIELD) || COLS >= 100};
    int left = COLS - CPU_WIDTH - DELAY_WIDTH - P99_WIDTH - THROTTLED_WIDTH - (layout.trends ? TREND_WIDTH : 1) -
               (layout.changes ? 2 * CHANGE_WIDTH : 0) - (top->extra != NO_FIELD ? EXTRA_WIDTH : 0);
    layout.name_width = MAX(MIN(left * 3 / 5, 60), 8);
    layout.cause_width = MAX(left - layout.name_width, 1);
    return layout;
}

static void draw_heading(Pen *pen, const Top *top, Layout layout) {
    const char *marks[N_FIELDS + 1];
    for (Field field = 0; field <= NO_FIELD; field++)
        marks[field] = field == top->order ? "*" : "";
    paint(pen, layout.name_width, INK_BOLD, "%sCGROUP", marks[NO_FIELD]);
    paint(pen, -CPU_WIDTH, INK_BOLD, "%sCPU%%", marks[FIELD_CPU_TIME]);
    if (layout.changes)
        paint(pen, -CHANGE_WIDTH, INK_BOLD, "CHANGE");
    paint(pen, -DELAY_WIDTH, INK_BOLD, "%sDELAY%%", marks[FIELD_RUN_DELAY]);
    if (layout.changes)
        paint(pen, -CHANGE_WIDTH, INK_BOLD, "CHANGE");
    paint(pen, -P99_WIDTH, INK_BOLD, "%sP99", marks[FIELD_P99]);
    paint(pen, -THROTTLED_WIDTH, INK_BOLD, "%sTHR%%", marks[FIELD_THROTTLED]);
    if (top->extra != NO_FIELD)
        paint(pen, -EXTRA_WIDTH, INK_BOLD, "%s%s", marks[top->extra], fields[top->extra].title);
    paint(pen, layout.trends ? TREND_WIDTH : 1, INK_BOLD, "%s", layout.trends ? " TREND" : "");
    paint(pen, layout.cause_width, INK_BOLD, "CAUSE");
    paint_end_line(pen);
}

/* Nanoseconds a second, as a percentage of one CPU. */
static void paint_rate(Pen *pen, int width, Ink ink, double rate) {
    double percent = rate / NS_PER_SECOND * 100;
    if (isnan(rate))
        paint(pen, -width, INK_PLAIN, "n/a");
    else
        paint(pen, -width, ink, "%.*f", percent < 99.95 ? 1 : 0, percent);
}

static void paint_change(Pen *pen, const Top *top, const CgroupNode *node, Field field) {
    Scope scope = {cgroup_workload_if_moved(&top->workloads, node->path)};
    double before = field_value(field, frame_figures(&top->baseline->frame, scope).of[field]);
    double after = field_value(field, frame_figures(&top->current->frame, scope).of[field]);
    paint(pen, -CHANGE_WIDTH, after / before >= 2 ? INK_NOTICE : INK_PLAIN, "%s",
          before > 0 && after / before >= 9999.5 ? ">9999x" : change_format(before, after).text);
}

static void paint_trend(Pen *pen, const Overview *overview, const CgroupNode *node) {
    double peak = QUIET_RATE;
    for (int part = 0; part < N_TREND_STEPS; part++)
        peak = fmax(peak, overview_trend(overview, node, part));
    for (int part = 0; part < N_TREND_STEPS; part++) {
        double rate = overview_trend(overview, node, part);
        paint_level(pen, rate / peak, waiting_ink(rate));
    }
    paint(pen, 1, INK_PLAIN, " ");
}

static const char *short_name(const CgroupNode *node, const char *path) {
    if (node && *node->label)
        return node->label;
    return *cgroup_leaf(path) ? cgroup_leaf(path) : path;
}

static void paint_group(Pen *pen, int width, const CgroupTree *tree, const Cause *cause) {
    const CgroupNode *slice = cgroup_tree_place(tree, cause->path).node;
    if (cause->workload)
        paint(pen, width, INK_PLAIN, "%s*", workload_short_name(cause->workload));
    else
        paint(pen, width, INK_PLAIN, "%s/*", slice && slice->parent ? short_name(slice, slice->path) : "");
}

static void paint_cause(Pen *pen, int width, const Overview *overview, const CgroupNode *node) {
    CLEANUP(causes_clear) Causes causes = {0};
    if (!epoch_measured(overview->window.sum, SECTION_BLAME) ||
        blame_grouped_causes(&overview->frame, (Scope){{&node->path, strcmp(node->path, "/") != 0}}, &causes, NULL) <
            0) {
        paint(pen, width, INK_PLAIN, "n/a");
        return;
    }
    const Cause *cause = causes_main(&causes);
    if (cause && cause->kind == CAUSE_NEIGHBOUR && cause->group)
        paint_group(pen, width, &overview->frame.tree, cause);
    else if (cause && cause->kind == CAUSE_NEIGHBOUR && cause->path)
        paint(pen, width, INK_PLAIN, "%s",
              short_name(cgroup_tree_find(&overview->frame.tree, cause->path), cause->path));
    else
        paint(pen, width, INK_PLAIN, cause ? "(%s)" : "%s", cause ? cause_kind_names[cause->kind] : "");
}

static void draw_row(Pen *pen, const Top *top, Layout layout, const CgroupNode *node) {
    const Overview *overview = top->current;
    Figures figures = frame_figures(&overview->frame, (Scope){cgroup_alone(node)});
    double cpu = figures_value(&figures, FIELD_CPU_TIME);
    double delay = figures_value(&figures, FIELD_RUN_DELAY);
    double p99 = figures_value(&figures, FIELD_P99);
    double throttled = figures_value(&figures, FIELD_THROTTLED);

    paint(pen, layout.name_width, INK_PLAIN, "%*s%s", (int)node->depth, "", short_name(node, node->path));
    paint_rate(pen, CPU_WIDTH, INK_PLAIN, cpu);
    if (layout.changes)
        paint_change(pen, top, node, FIELD_CPU_TIME);
    paint_rate(pen, DELAY_WIDTH, waiting_ink(delay / NS_PER_SECOND), delay);
    if (layout.changes)
        paint_change(pen, top, node, FIELD_RUN_DELAY);
    paint(pen, -P99_WIDTH, INK_PLAIN, "%s", isnan(p99) ? "-" : field_format(FIELD_P99, p99).text);
    paint_rate(pen, THROTTLED_WIDTH, throttled > 0 ? INK_BAD : INK_PLAIN, throttled);
    if (top->extra != NO_FIELD)
        paint(pen, -EXTRA_WIDTH, INK_PLAIN, "%s", field_format(top->extra, figures_value(&figures, top->extra)).text);
    paint(pen, 1, INK_PLAIN, " ");
    if (layout.trends)
        paint_trend(pen, overview, node);
    paint_cause(pen, layout.cause_width, overview, node);
    paint_end_line(pen);
}

static size_t lines_left(const Pen *pen) {
    return (size_t)MAX(LINES - 1 - pen->y, 1);
}

static size_t draw_table(Pen *pen, Top *top) {
    const Overview *overview = top->current;
    if (cpuset_count(&overview->cpus) > 0) {
        draw_heat_line(pen, overview, false);
        draw_heat_line(pen, overview, true);
    }
    draw_topdown(pen, top);
    paint(pen, 0, INK_NOTICE, "%s", pooled_note(frame_pooled(&overview->frame, (CgroupSet){0})).text);
    paint_end_line(pen);
    if (cgroups_unmeasured(overview->window.sum)) {
        paint(pen, 0, INK_NOTICE, "No figures by cgroup: %s", cgroups_unmeasured(overview->window.sum));
        return 1;
    }

    Layout layout = choose_layout(top);
    draw_heading(pen, top, layout);
    size_t page_height = lines_left(pen);
    top->first_row = MIN(MIN(top->first_row, top->selected_row), overview->n_rows - MIN(overview->n_rows, page_height));
    if (top->selected_row >= top->first_row + page_height)
        top->first_row = top->selected_row + 1 - page_height;
    for (size_t i = top->first_row; i < MIN(overview->n_rows, top->first_row + page_height); i++) {
        pen->reversed = i == top->selected_row;
        draw_row(pen, top, layout, overview->rows[i]);
    }
    return page_height;
}

static size_t draw_page(Pen *pen, Top *top) {
    size_t page_height = lines_left(pen);
    size_t n_lines = 0;
    for (const char *at = top->page; (at = strchr(at, '\n')); at++)
        n_lines++;
    top->first_page_line = MIN(top->first_page_line, n_lines - MIN(n_lines, page_height));

    const char *line = top->page;
    for (size_t i = 0; i < MIN(n_lines, top->first_page_line + page_height); i++) {
        size_t length = strcspn(line, "\n");
        if (i >= top->first_page_line) {
            paint(pen, 0, INK_PLAIN, "%.*s", (int)length, line);
            paint_end_line(pen);
        }
        line += length + 1;
    }
    return page_height;
}

static void draw_footer(const Top *top) {
    Pen pen = {.y = LINES - 1, .reversed = true};
    if (top->typing_filter)
        paint(&pen, 0, INK_PLAIN, "Filter: %s_", top->filter);
    else if (top->page)
        paint(&pen, 0, INK_PLAIN, "Up/Down scroll  q back");
    else if (top->notice.message[0] || top->trouble.message[0])
        paint(&pen, 0, INK_PLAIN, "%s", top->notice.message[0] ? top->notice.message : top->trouble.message);
    else
        paint(&pen, 0, INK_PLAIN, "s sort  / %s  Enter why  t threads  Left/Right time  ? help  q quit",
              *top->filter ? top->filter : "filter");
    paint_end_line(&pen);
}

size_t top_draw(Top *top) {
    erase();
    Pen pen = {0};
    size_t page_height = 1;
    if (top->page) {
        page_height = draw_page(&pen, top);
    } else {
        draw_title(&pen, top);
        if (top->current)
            page_height = draw_table(&pen, top);
    }
    draw_footer(top);
    refresh();
    return page_height;
}
