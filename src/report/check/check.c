#include "report/check/check.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

#include "base/clock.h"
#include "base/quantity.h"

#define COUNT_TOLERANCE 0.02
/* Added in proportion to the time that was not counted. */
#define ESTIMATE_TOLERANCE 0.03
/* While it was not counted, a load may have run this much faster or slower: its clock and its sibling thread vary. */
#define RATE_SWING 2.0
/* The switch probe and a thread's events take over at different points of a context switch. */
#define EVENTS_PER_SWITCH 20000.0
/*
 * A switch for which the kernel does not run the probe gives a slice to another cgroup, and a hypervisor's pause skews
 * an estimate. A longer run tells such a slip from a steady error.
 */
#define SLIP_NS (30 * NS_PER_MS)
/* Less than this may be mostly interrupts and cold caches. */
#define LEAST_RUNNING_NS (30 * NS_PER_MS)

/* In points of all slots, less those of the core's other thread. */
#define LEAD_TOLERANCE 10.0
#define LEAST_EXPECTED_SHARE 5.0

void check_clear(Check *check) {
    free(check->counts.items);
    free(check->topdown.items);
    *check = (Check){0};
}

void finding_set(Finding *finding, Verdict verdict, bool needs_time, const char *format, ...) {
    finding->verdict = verdict;
    finding->needs_time = needs_time;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding->reason.text, sizeof finding->reason.text, format, arguments);
    va_end(arguments);
}

static void pass(Finding *finding) {
    finding_set(finding, VERDICT_PASSED, false, "%s", "");
}

static bool ran_long_enough(Finding *finding) {
    if (finding->running_ns < LEAST_RUNNING_NS)
        finding_set(finding, VERDICT_UNCHECKED, true, "the daemon counted for only %s of the load",
                    amount_format(finding->running_ns).text);
    return finding->running_ns >= LEAST_RUNNING_NS;
}

void count_finding_judge(CountFinding *count) {
    Finding *finding = &count->finding;
    if (!ran_long_enough(finding))
        return;

    double ours = (double)count->count, expected = (double)count->expected;
    double seen = finding->coverage, unseen = 1 - seen;
    double tolerance = (COUNT_TOLERANCE + ESTIMATE_TOLERANCE * unseen) * expected;
    double slack =
        tolerance + EVENTS_PER_SWITCH * (double)count->n_switches + expected * SLIP_NS / (double)finding->running_ns;
    double least = ours * (seen + unseen / RATE_SWING) - slack, most = ours * (seen + unseen * RATE_SWING) + slack;

    if (count->count == 0 && count->expected == 0)
        finding_set(finding, VERDICT_UNCHECKED, false, "neither the daemon nor the thread counted any");
    else if (fabs(ours - expected) <= tolerance)
        pass(finding);
    else if (least <= expected && expected <= most)
        finding_set(finding, VERDICT_UNCHECKED, true,
                    "they differ, but by too little to tell from %s of counting, at %.0f%% coverage and with %" PRIu64
                    " context switches",
                    amount_format(finding->running_ns).text, 100 * seen, count->n_switches);
    else
        finding_set(finding, VERDICT_MISMATCH, false, "the daemon has %s than %s", ours > expected ? "more" : "fewer",
                    count->is_known ? "the load is known to execute" : "the thread's own event");
}

void topdown_finding_judge(TopdownFinding *topdown) {
    Finding *finding = &topdown->finding;
    if (!ran_long_enough(finding))
        return;

    const double *percent = topdown->percent;
    TmaNode leader = 0;
    double total = 0;
    for (TmaNode node = 0; node < N_TMA_COMMON; node++) {
        leader = percent[node] > percent[leader] ? node : leader;
        total += percent[node];
    }
    double lead = percent[leader] - fmax(percent[topdown->expected], percent[topdown->alternative]);
    const char *found = tma_nodes[leader].title, *expected = tma_nodes[topdown->expected].title;

    if (lead > LEAD_TOLERANCE * total / 100)
        finding_set(finding, VERDICT_MISMATCH, false, "%s leads, and not %s", found, expected);
    else if (percent[topdown->expected] <= LEAST_EXPECTED_SHARE * total / 100)
        finding_set(finding, VERDICT_MISMATCH, false, "there is next to no %s", expected);
    else if (lead > 0)
        finding_set(finding, VERDICT_UNCHECKED, true, "%s leads %s, but by too little to tell", found, expected);
    else
        pass(finding);
}

/* What was cut short has not passed. */
static Verdict unless_cut_short(const Check *check, Verdict verdict) {
    return check->obstacle.message[0] ? MAX(verdict, VERDICT_UNCHECKED) : verdict;
}

Verdict check_counts_verdict(const Check *check) {
    Verdict verdict = check->counts.n > 0 ? VERDICT_PASSED : VERDICT_UNCHECKED;
    for (size_t i = 0; i < check->counts.n; i++)
        verdict = MAX(verdict, check->counts.items[i].finding.verdict);
    return unless_cut_short(check, verdict);
}

Verdict check_topdown_verdict(const Check *check) {
    Verdict verdict = check->topdown.n > 0 ? VERDICT_NOT_MEASURED : VERDICT_UNCHECKED;
    for (size_t i = 0; i < check->topdown.n; i++)
        verdict = MAX(verdict, check->topdown.items[i].finding.verdict);
    return unless_cut_short(check, verdict);
}

Verdict check_verdict(const Check *check) {
    return MAX(check_counts_verdict(check), check_topdown_verdict(check));
}
