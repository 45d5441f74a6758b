#include "report/check/check-write.h"

#include "analysis/change.h"
#include "base/text.h"
#include "output/result.h"

static const struct {
    const char *key, *words;
} verdicts[] = {
    [VERDICT_NOT_MEASURED] = {"not_measured", "not measured here, so not checked"},
    [VERDICT_PASSED] = {"passed", "passed"},
    [VERDICT_UNCHECKED] = {"unchecked", "not checked"},
    [VERDICT_MISMATCH] = {"mismatch", "MISMATCH"},
};

static const char *colour_of(const Style *style, Verdict verdict) {
    if (verdict == VERDICT_PASSED)
        return style->good;
    return verdict == VERDICT_MISMATCH ? style->bad : style->notice;
}

static void begin_row(Result *table, const Check *check, const Finding *finding) {
    result_row(table);
    result_add(table, (Column){"pmu", check->is_hybrid ? "PMU" : NULL, .left = true}, cell_text(finding->pmu));
    result_add(table, (Column){"load", "LOAD", .left = true}, cell_text(finding->load));
}

static void end_row(Result *table, const Finding *finding) {
    result_add(table, (Column){"coverage", "COVERAGE", .fit = FIT_OPTIONAL}, cell_percent(100 * finding->coverage, 0));
    result_add(table, (Column){"result", "RESULT", .left = true}, cell_text(verdicts[finding->verdict].key));
    result_reword(table, "%s", verdicts[finding->verdict].words);
    result_colour(table, colour_of(table->out->style, finding->verdict));
    result_add(table, (Column){"reason"}, cell_text(finding->reason.text));
}

static void end_table(Result *table) {
    bool has_rows = table->n_rows > 0;
    result_end(table);
    if (has_rows)
        output_text(table->out, "\n");
}

static void write_counts(Output *out, const Check *check) {
    Result table = {out, "counts"};
    for (size_t i = 0; i < check->counts.n; i++) {
        const CountFinding *count = &check->counts.items[i];
        bool has_count = !isnan(count->finding.coverage);
        begin_row(&table, check, &count->finding);
        result_add(&table, (Column){"event", "EVENT", .left = true}, cell_text(count->event));
        result_add(&table, (Column){"count", "DAEMON"}, cell_if(has_count, cell_count(count->count)));
        result_add(&table, (Column){"expected", "EXPECTED"}, cell_if(count->has_expected, cell_count(count->expected)));
        result_add(&table, (Column){"source", "FROM", .left = true}, cell_text(count->is_known ? "code" : "thread"));
        result_add(&table, (Column){"difference", "DIFF"},
                   cell_if(has_count && count->has_expected,
                           cell_percent(change_percent((double)count->expected, (double)count->count), 2)));
        end_row(&table, &count->finding);
    }
    end_table(&table);
}

static void write_topdown(Output *out, const Check *check) {
    static const char *const titles[N_TMA_COMMON] = {"RETIRING", "BAD_SPEC", "FRONTEND", "BACKEND"};
    Result table = {out, "topdown"};
    for (size_t i = 0; i < check->topdown.n; i++) {
        const TopdownFinding *topdown = &check->topdown.items[i];
        if (topdown->finding.verdict == VERDICT_NOT_MEASURED && out->format == OUTPUT_TEXT)
            continue;
        begin_row(&table, check, &topdown->finding);
        for (TmaNode node = 0; node < N_TMA_COMMON; node++)
            result_add(&table, (Column){tma_nodes[node].key, titles[node]},
                       cell_if(!isnan(topdown->finding.coverage), cell_percent(topdown->percent[node], 1)));
        result_add(&table, (Column){"expected", "EXPECTED", .left = true}, cell_text(tma_nodes[topdown->expected].key));
        result_reword(&table, "%s", titles[topdown->expected]);
        end_row(&table, &topdown->finding);
    }
    end_table(&table);
}

static void print_verdict(Output *out, const char *subject, Verdict verdict, bool has_passes) {
    output_text(out, "%s: %s%s%s.\n", subject, colour_of(out->style, verdict),
                verdict == VERDICT_UNCHECKED && has_passes ? "checked only in part" : verdicts[verdict].words,
                out->style->reset);
}

static void print_reason(Output *out, const Check *check, const Finding *finding, const char *event) {
    if (!finding->reason.text[0])
        return;
    output_text(out, "  ");
    if (check->is_hybrid)
        output_text(out, "%s: ", finding->pmu);
    if (finding->verdict != VERDICT_NOT_MEASURED)
        output_text(out, "%s%s%s: ", finding->load, event ? ", " : "", event ?: "");
    output_text(out, "%s\n", finding->reason.text);
}

static void print_counts_summary(Output *out, const Check *check) {
    bool has_passes = false;
    for (size_t i = 0; i < check->counts.n; i++)
        has_passes |= check->counts.items[i].finding.verdict == VERDICT_PASSED;
    print_verdict(out, "Counts", check_counts_verdict(check), has_passes);
    for (size_t i = 0; i < check->counts.n; i++)
        print_reason(out, check, &check->counts.items[i].finding, check->counts.items[i].event);
}

static void print_topdown_summary(Output *out, const Check *check) {
    bool has_passes = false;
    for (size_t i = 0; i < check->topdown.n; i++)
        has_passes |= check->topdown.items[i].finding.verdict == VERDICT_PASSED;
    print_verdict(out, "Topdown", check_topdown_verdict(check), has_passes);

    /* What a PMU lacks, it lacks for every load. */
    const char *told_pmu = "";
    for (size_t i = 0; i < check->topdown.n; i++) {
        const Finding *finding = &check->topdown.items[i].finding;
        if (finding->verdict != VERDICT_NOT_MEASURED || strcmp(finding->pmu, told_pmu) != 0)
            print_reason(out, check, finding, NULL);
        told_pmu = finding->verdict == VERDICT_NOT_MEASURED ? finding->pmu : told_pmu;
    }
}

void check_write(Output *out, const Check *check) {
    Error obstacle;
    text_escape_controls(obstacle.message, sizeof obstacle.message, check->obstacle.message);
    if (out->format == OUTPUT_JSON) {
        json_add_string(&out->json, "result", verdicts[check_verdict(check)].key);
        json_add_string(&out->json, "counts_result", verdicts[check_counts_verdict(check)].key);
        json_add_string(&out->json, "topdown_result", verdicts[check_topdown_verdict(check)].key);
        json_add_string(&out->json, "reason", obstacle.message[0] ? obstacle.message : NULL);
    }
    write_counts(out, check);
    write_topdown(out, check);
    if (check->counts.n > 0) {
        print_counts_summary(out, check);
        print_topdown_summary(out, check);
    }
    if (obstacle.message[0])
        output_text(out, "%s: %s.\n", check->counts.n > 0 ? "The check was cut short" : "Nothing was checked",
                    obstacle.message);
}
