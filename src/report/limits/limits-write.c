#include <math.h>

#include "analysis/blame-text.h"
#include "analysis/cgroup-commands.h"
#include "base/text.h"
#include "output/chart.h"
#include "output/field-cells.h"
#include "output/page.h"
#include "output/prose.h"
#include "output/window-heading.h"
#include "report/limits/limits.h"

#define BAR_WIDTH 40
#define CURVE_POINT_LIMIT 16
#define POINT_LIMIT (CURVE_POINT_LIMIT + 4 + TRIED_LIMIT)
/* Where a drawn curve begins. */
#define HIGHEST_SHARE_DRAWN 0.9

static const char *const verdict_names[] = {
    [LIMIT_NOT_MEASURED] = "not measured", [LIMIT_UNBOUNDED] = "unbounded", [LIMIT_TOO_SHORT] = "too short"};

static Word share_format(double share) {
    if (isnan(share))
        return word_format("-");
    return share > 0 && share < 0.0005 ? word_format("<0.1%%") : word_format("%.*f%%", share < 0.0995, 100 * share);
}

static Word prediction_format(Prediction prediction) {
    if (!(prediction.high - prediction.low > 0.001))
        return share_format(prediction.share);
    return word_format("%.8s to %.8s", share_format(prediction.low).text, share_format(prediction.high).text);
}

static void add_cpus(Result *table, Column column, double cpus, const char *otherwise) {
    result_add(table, column, cell_real(cpus > 0 ? cpus : NAN, 2));
    if (!(cpus > 0))
        result_reword(table, "%s", otherwise);
}

static void add_prediction(Result *table, const LimitCurve *curve, double cpus, const char *cpus_key) {
    Prediction prediction = limit_predict(curve, cpus);
    result_add(table, (Column){cpus_key, "LIMIT"}, cell_real(cpus, 2));
    result_add(table, (Column){"throttled_share", "THROTTLED"}, cell_real(prediction.share, 4));
    result_reword(table, "%s", prediction_format(prediction).text);
    result_add(table, (Column){"low"}, cell_real(prediction.low, 4));
    result_add(table, (Column){"high"}, cell_real(prediction.high, 4));
}

/* From nearly always throttled to never, with its own limit, the recommended one and those tried. Returns how many. */
static size_t choose_points(const LimitsRequest *request, const LimitRow *row, const LimitCurve *curve, double *ret) {
    unsigned first = 0, last = 0;
    for (unsigned rung = 0; rung < N_RUNGS - 1; rung++) {
        Prediction prediction = limit_predict(curve, rung_cpus(rung));
        first = prediction.low >= HIGHEST_SHARE_DRAWN ? rung : first;
        last = prediction.high > 0 ? rung + 1 : last;
    }
    size_t n = 0;
    for (unsigned rung = first; rung <= last; rung += (last - first) / CURVE_POINT_LIMIT + 1)
        ret[n++] = rung_cpus(rung);
    const double own[] = {row->limit_cpus, row->advised.cpus, rung_cpus(last)};
    for (size_t i = 0; i < N_ELEMENTS(own) + request->n_tried; i++) {
        double cpus = i < N_ELEMENTS(own) ? own[i] : request->tried_cpus[i - N_ELEMENTS(own)];
        size_t at = 0;
        while (at < n && ret[at] < cpus)
            at++;
        if (!(cpus >= rung_cpus(0) && cpus <= rung_cpus(N_RUNGS - 1)) || (at < n && ret[at] == cpus))
            continue;
        for (size_t k = n++; k > at; k--)
            ret[k] = ret[k - 1];
        ret[at] = cpus;
    }
    return n;
}

/* What is sure is drawn with `#`, and what may be with `-`. */
static void add_bar(Result *table, const LimitRow *row, Prediction prediction, double cpus) {
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH && i < BAR_WIDTH * prediction.high - 0.25; i++)
        bar[i] = i < BAR_WIDTH * prediction.low - 0.25 ? '#' : '-';
    char line[sizeof bar + 32];
    snprintf(line, sizeof line, "%s%s%s%s", bar, *bar ? " " : "", cpus == row->limit_cpus ? "< now " : "",
             cpus == row->advised.cpus ? "< recommended" : "");
    result_add(table, (Column){NULL, "", true}, cell_text(text_strip(line)));
}

static void write_curve(const Limits *limits, const LimitRow *row, const LimitCurve *curve, Output *out) {
    double points[POINT_LIMIT];
    size_t n_points = choose_points(limits->request, row, curve, points);
    Result table = {out, "curve", "  "};
    for (size_t i = 0; i < n_points; i++) {
        result_row(&table);
        add_prediction(&table, curve, points[i], "limit_cpus");
        add_bar(&table, row, limit_predict(curve, points[i]), points[i]);
    }
    result_end(&table);
}

/* A line for a shell, or for a pod's manifest. */
static void find_setting(const Limits *limits, const LimitRow *row, double cpus, Buffer *setting, Output *out) {
    if (isnan(cpus))
        return;
    out->failed |= (cgroup_is_of_pod(row->node) ? buffer_printf(setting, "resources.limits.cpu: %.0fm", 1000 * cpus)
                                                : command_for_limit(limits->frame.epoch, row->node, cpus, setting)) < 0;
}

/* The kernel takes no burst above the quota, so the limit comes first. */
static void find_burst_setting(const Limits *limits, const LimitRow *row, Buffer *setting, Output *out) {
    if (isnan(row->advised.burst_cpus) || cgroup_is_of_pod(row->node))
        return;
    find_setting(limits, row, row->advised.burst_cpus, setting, out);
    size_t size = setting->size;
    out->failed |= size > 0 && command_for_burst(limits->frame.epoch, row->node, row->advised.burst_cpus, setting) < 0;
    if (setting->size == size)
        buffer_clear(setting);
}

static void add_figures(const Limits *limits, const LimitRow *row, Result *table) {
    result_add(table, (Column){"path"}, cell_text(row->node->path));
    result_add(table, (Column){"label"}, cell_text(row->node->label));
    result_add(table, (Column){"n_cgroups"}, cell_count(row->replicas.n_paths));
    result_add(table, (Column){"cpus", "USED"}, cell_real(row->cpus, 2));
    add_cpus(table, (Column){"limit_cpus", "LIMIT"}, row->limit_cpus, "none");
    result_add(table, (Column){"measured_share", "THROTTLED"}, cell_real(row->throttled_share, 4));
    result_reword(table, "%s", share_format(row->throttled_share).text);
    result_colour(table, row->is_in_need ? table->out->style->bad : NULL);
    add_cpus(table, (Column){"recommended_cpus", "RECOMMENDED"}, row->advised.cpus,
             verdict_names[row->advised.verdict]);
    add_cpus(table, (Column){"recommended_with_burst_cpus", "WITH_BURST"}, row->advised.burst_cpus, "-");
    result_add(table, (Column){"reason"}, cell_text(verdict_names[row->advised.verdict]));

    CLEANUP(buffer_clear) Buffer setting = {0};
    CLEANUP(buffer_clear) Buffer burst_setting = {0};
    if (table->out->format != OUTPUT_TEXT) {
        find_setting(limits, row, row->advised.cpus, &setting, table->out);
        find_burst_setting(limits, row, &burst_setting, table->out);
    }
    result_add(table, (Column){"setting"}, cell_text(setting.data));
    result_add(table, (Column){"burst_setting"}, cell_text(burst_setting.data));
}

/* What is tried is a column each in text, a row each in CSV, and a table within the row in JSON. */
static void add_row(const Limits *limits, const LimitRow *row, Result *table) {
    const LimitsRequest *request = limits->request;
    Output *out = table->out;
    LimitCurve curve;
    bool is_named = limits->selection.named.n_paths > 0;
    if (request->n_tried > 0 || is_named)
        limit_curve_read(&limits->frame, row->replicas, row->node, &curve);
    Result tried = {out, "tried"};
    for (size_t i = 0; i < MAX(request->n_tried, (size_t)1); i++) {
        if (i == 0 || out->format == OUTPUT_CSV) {
            result_row(table);
            add_figures(limits, row, table);
        }
        if (i == request->n_tried)
            break;
        double cpus = request->tried_cpus[i];
        if (out->format == OUTPUT_TEXT) {
            result_add(table, (Column){NULL, word_format("AT_%g", cpus).text},
                       cell_text(prediction_format(limit_predict(&curve, cpus)).text));
        } else if (out->format == OUTPUT_CSV) {
            add_prediction(table, &curve, cpus, "tried_cpus");
        } else {
            result_row(&tried);
            add_prediction(&tried, &curve, cpus, "limit_cpus");
        }
    }
    result_end(&tried);
    if (is_named && out->format == OUTPUT_JSON)
        write_curve(limits, row, &curve, out);
    result_add_cgroup(table, out->style->height > 0 ? FIT_NAME : FIT_KEPT, row->node->path, row->node->label);
}

static void say_recommendation(const LimitsRequest *request, const LimitRow *row, const LimitCurve *curve,
                               Prose *prose) {
    Word target = word_format("%g%%", 100 * request->target);
    if (curve->counts[N_RUNGS - 1][DEMAND_LOW_PERIODS] != curve->counts[N_RUNGS - 1][DEMAND_HIGH_PERIODS] ||
        row->throttled_share > 0)
        prose_add(prose, "Throttling hid when its work arrived, so these are bounds. ");
    if (row->advised.verdict == LIMIT_UNBOUNDED)
        prose_add(prose, "Its demand is unbounded: it took all that it was given, so no limit is recommended.\n");
    else if (row->advised.verdict != LIMIT_RECOMMENDED)
        prose_add(prose, "The window is too short for a target of %s: that takes %.0f periods in which it runs.\n",
                  target.text, ceil(1 / request->target));
    else
        prose_add(prose, "For a target of %s, set %g CPUs, at which %s of its periods would be throttled.\n",
                  target.text, row->advised.cpus, prediction_format(limit_predict(curve, row->advised.cpus)).text);
}

static void write_details(const Limits *limits, const LimitRow *row, Output *out) {
    LimitCurve curve;
    limit_curve_read(&limits->frame, row->replicas, row->node, &curve);
    output_text(out, "\n%s%s%s\n", out->style->bold, cgroup_name(row->node), out->style->reset);
    if (curve.counts[0][DEMAND_LOW_PERIODS] > 0)
        write_curve(limits, row, &curve, out);
    CLEANUP(prose_clear) Prose prose = {0};
    CLEANUP(buffer_clear) Buffer setting = {0};
    CLEANUP(buffer_clear) Buffer burst_setting = {0};
    say_recommendation(limits->request, row, &curve, &prose);
    prose_write(&prose, "", out);
    find_setting(limits, row, row->advised.cpus, &setting, out);
    find_burst_setting(limits, row, &burst_setting, out);
    if (setting.size > 0)
        output_text(out, "  %s\n", setting.data);
    if (burst_setting.size > 0)
        output_text(out, "With a cpu.max.burst of the same size, %g CPUs would do:\n  %s\n", row->advised.burst_cpus,
                    burst_setting.data);
}

void limits_write(const Limits *limits, Output *out) {
    const Epoch *epoch = limits->frame.epoch;
    uint64_t covered_ns = epoch->tables[SECTION_DEMAND].covered_ns;
    Pooled pooled = frame_pooled(&limits->frame, limits->selection.named);
    output_window(out, "window", "Window", limits->request->window);
    if (out->format == OUTPUT_JSON) {
        json_add_u64(&out->json, "covered_ns", covered_ns);
        json_add_double(&out->json, "target", limits->request->target);
        pooled_add_json(pooled, &out->json);
    }
    if (covered_ns < epoch->header.covered_ns / 100 * 99)
        output_text(out, "Use was recorded by period for %s of it.\n", duration_format((int64_t)covered_ns).text);
    if (pooled_any(pooled))
        output_text(out, "%s\n", pooled_note(pooled).text);
    output_text(out, "Limits are in CPUs. The target is to be throttled in at most %g%% of the periods.\n\n",
                100 * limits->request->target);

    Result table = {out, "cgroups"};
    for (size_t i = 0; i < limits->rows.n; i++)
        add_row(limits, &limits->rows.items[i], &table);
    result_end(&table);
    for (size_t i = 0; out->format == OUTPUT_TEXT && limits->selection.named.n_paths > 0 && i < limits->rows.n; i++)
        write_details(limits, &limits->rows.items[i], out);
    if (limits->rows.n == 0 || limits->selection.named.n_paths > 0 || out->format != OUTPUT_TEXT)
        return;
    output_command(out, "\nFor a workload's curve and its setting:", "limits", limits->request->window,
                   cgroup_alone(limits->rows.items->node));
}

static void write_chart(const LimitsRequest *request, const LimitRow *row, const LimitCurve *curve, Output *out) {
    static const Layer layers[] = {{"at least", 0}, {"at most", COLOUR_PALE}};
    double points[POINT_LIMIT], values[POINT_LIMIT][N_ELEMENTS(layers)];
    size_t n_points = choose_points(request, row, curve, points);
    CLEANUP(axis_clear) Axis axis = {0};
    for (size_t i = 0; i < n_points; i++) {
        Prediction prediction = limit_predict(curve, points[i]);
        double width = 1 / (double)n_points, middle = ((double)i + 0.5) * width;
        values[i][0] = prediction.low;
        values[i][1] = prediction.high - prediction.low;
        chart_note(out, &axis.columns, (Extent){middle - 0.4 * width, middle + 0.4 * width}, "At %g CPUs: %s",
                   points[i], prediction_format(prediction).text);
        chart_note(out, &axis.ticks, (Extent){middle, middle}, "%g", points[i]);
        if (points[i] == row->limit_cpus || points[i] == row->advised.cpus)
            chart_note(out, &axis.marks, (Extent){middle, middle}, "%s: %g CPUs",
                       points[i] == row->limit_cpus ? "Its limit" : "Recommended", points[i]);
    }
    chart_write_columns(&(Chart){"Periods throttled, by the limit in CPUs", &axis, layers, N_ELEMENTS(layers),
                                 values[0], share_format, DEFAULT_THROTTLED_TARGET, .has_no_figures = true},
                        out);
    axis_write_marks(&axis, out);
}

void limits_write_page(const Frame *frame, const CgroupNode *node, Output *out) {
    LimitCurve curve;
    limit_curve_read(frame, cgroup_alone(node), node, &curve);
    const LimitsRequest request = {.target = DEFAULT_THROTTLED_TARGET};
    LimitRow row = {node, .limit_cpus = curve.limit_cpus, curve.throttled_share,
                    limit_recommend(&curve, request.target)};
    if (row.advised.verdict == LIMIT_NOT_MEASURED) {
        page_unmeasured(out, "Throttling under other limits was", "this window has no use by period");
        return;
    }
    CLEANUP(prose_clear) Prose prose = {0};
    page_element(out, "h2", "The CPU limit of %s", cgroup_name(node));
    /* The limit may have been raised since, and the remedy is the place to say so. */
    if (row.advised.cpus <= row.limit_cpus)
        row.advised.cpus = NAN;
    else
        say_recommendation(&request, &row, &curve, &prose);
    prose_write(&prose, "", out);
    if (curve.counts[0][DEMAND_LOW_PERIODS] > 0)
        write_chart(&request, &row, &curve, out);
}
