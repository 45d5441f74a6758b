#include "report/sched/sched-rows.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/change.h"
#include "base/text.h"

static const char *const cpu_descriptions[N_SCHED_CPU_FIELDS] = {
    "times a task yielded",         "obsolete, always 0",
    "passes through the scheduler", "passes that went idle",
    "wake-ups made by this CPU",    "wake-ups that stayed on this CPU",
    "time that tasks ran (ns)",     "time that tasks waited to run (ns)",
    "timeslices handed out",
};

typedef struct BalanceWords {
    const char *category;
    const char *fields[N_LB_FIELDS];
    const char *successes_name;
    const char *successes;
    const char *avg_pulled_name;
    const char *avg_pulled;
} BalanceWords;

#define BALANCE_WORDS(kind, when)                                                                \
    {                                                                                            \
        "Category " kind,                                                                        \
            {when ", attempts to balance",                                                       \
             when ", attempts that found nothing to do",                                         \
             when ", attempts that could move no task",                                          \
             when ", imbalance found, in mixed units",                                           \
             when ", imbalance found in load",                                                   \
             when ", imbalance found in utilisation",                                            \
             when ", imbalance found in tasks",                                                  \
             when ", tasks found too big for their CPU",                                         \
             when ", tasks pulled",                                                              \
             when ", tasks pulled although cache-hot",                                           \
             when ", a busier group had no busier queue",                                        \
             when ", no group was busier"},                                                      \
            kind "_lb_success_count", when ", attempts that moved tasks", kind "_lb_avg_pulled", \
            when ", tasks pulled by each of those"                                               \
    }

static const BalanceWords balance_words[N_BALANCE_KINDS] = {
    [BALANCE_BUSY] = BALANCE_WORDS("busy", "while busy"),
    [BALANCE_IDLE] = BALANCE_WORDS("idle", "while idle"),
    [BALANCE_NEWIDLE] = BALANCE_WORDS("newidle", "on going idle"),
};

#define FIELDS_PER_CATEGORY 3

/* The fields from DOMAIN_ALB_COUNT on. */
static const struct {
    const char *category;
    const char *fields[FIELDS_PER_CATEGORY];
} other_words[] = {
    {"Category active_load_balance()",
     {"attempts to push a running task here", "pushes that moved nothing", "running tasks pushed here"}},
    {"Category sched_balance_exec()",
     {"attempts to balance on exec (always 0)", "execs found balanced (always 0)", "tasks moved on exec (always 0)"}},
    {"Category sched_balance_fork()",
     {"attempts to balance on fork (always 0)", "forks found balanced (always 0)", "tasks moved on fork (always 0)"}},
    {"Wakeup Info",
     {"wake-ups on another CPU of this domain", "wake-ups drawn towards the waker's CPU",
      "wake-ups moved for balance (always 0)"}},
};

static void add_cpu_rows(SchedRows *rows) {
    for (size_t field = 0; field < N_SCHED_CPU_FIELDS; field++)
        rows->rows[rows->n_rows++] = (SchedRow){
            .name = sched_cpus_schema.values[field].name,
            .description = cpu_descriptions[field],
            .field = field,
            .class = field < SCHED_RQ_CPU_TIME ? FIELDS_EVENTS : FIELDS_TIMES,
            .has_share = field == SCHED_SCHED_GOIDLE || field == SCHED_TTWU_LOCAL || field == SCHED_RUN_DELAY,
        };
}

static SchedRow domain_row(size_t field, const char *category, const char *description) {
    SchedRow row = {sched_domains_schema.values[field].name, description, category, .field = field};
    if (domain_field_is_imbalance(field))
        row.class = field % N_LB_FIELDS == LB_IMBALANCE ? FIELDS_MIXED_IMBALANCE : FIELDS_SPLIT_IMBALANCE;
    return row;
}

static void add_balance_rows(const SchedTable *table, BalanceKind kind, SchedRows *rows) {
    const BalanceWords *words = &balance_words[kind];
    for (size_t i = 0; i < N_LB_FIELDS; i++) {
        size_t field = DOMAIN_LB_FIELD(kind, i);
        if (!domain_layout_has(table->oldest_layout, field) && !domain_layout_has(table->newest_layout, field))
            continue;
        SchedRow *row = &rows->rows[rows->n_rows++];
        *row = domain_row(field, words->category, words->fields[i]);
        row->has_interval = i <= LB_FAILED || i >= LB_NOBUSYQ;
    }
    size_t attempts = DOMAIN_LB_FIELD(kind, LB_COUNT);
    rows->rows[rows->n_rows++] =
        (SchedRow){words->successes_name, words->successes, words->category, ROW_SUCCESSES, attempts};
    rows->rows[rows->n_rows++] =
        (SchedRow){words->avg_pulled_name, words->avg_pulled, words->category, ROW_AVG_PULLED, attempts};
}

static void add_domain_rows(const SchedTable *table, SchedRows *rows) {
    for (unsigned place = 0; place < N_BALANCE_KINDS; place++)
        add_balance_rows(table, domain_layout_kind(table->first_layout, place), rows);
    for (size_t i = 0; i < N_DOMAIN_FIELDS - DOMAIN_ALB_COUNT; i++)
        rows->rows[rows->n_rows++] = domain_row(DOMAIN_ALB_COUNT + i, other_words[i / FIELDS_PER_CATEGORY].category,
                                                other_words[i / FIELDS_PER_CATEGORY].fields[i % FIELDS_PER_CATEGORY]);
}

/* A sum that reached the top of its range is not known. */
static long double total_of(const SchedTotals *totals, size_t field) {
    return totals->values[field] == UINT64_MAX ? NAN : (long double)totals->values[field];
}

static long double quotient(long double dividend, long double divisor) {
    return divisor == 0 && !isnan(dividend) ? INFINITY : dividend / divisor;
}

/*
 * An attempt is counted when it begins and its outcome later, so each CPU can show one outcome too many. Totals since
 * boot that are further off have wrapped.
 */
static long double successes(const SchedTotals *totals, size_t attempts, bool since_boot) {
    long double n =
        total_of(totals, attempts) - total_of(totals, attempts + LB_BALANCED) - total_of(totals, attempts + LB_FAILED);
    if (since_boot && -n > totals->coverage[FIELDS_EVENTS].n_cpus)
        return NAN;
    return n < 0 ? 0 : n;
}

static double share(const SchedTotals *totals, const SchedRow *row, bool since_boot) {
    double part = (double)total_of(totals, row->field);
    double whole = (double)total_of(totals, row->field - 1);
    /* Events are 32 bits wide, and there are about as many of each as there are timeslices. */
    bool wrapped =
        part > whole || totals->values[SCHED_PCOUNT] / MAX(totals->coverage[FIELDS_TIMES].n_cpus, 1) > UINT32_MAX;
    if (since_boot && row->class == FIELDS_EVENTS && wrapped)
        return NAN;
    return whole == 0 ? INFINITY : part / whole * 100;
}

static SchedFigure figure_of(const SchedView *view, const SchedTable *table, const SchedRow *row, size_t side) {
    const SchedTotals *totals = &table->sides[side];
    const Coverage *coverage = &totals->coverage[row->class];
    bool since_boot = view->sides[side].since_boot;
    SchedFigure figure = {NAN, NAN, NAN, NAN};
    if (coverage->n_cpus == 0)
        return figure;

    figure.total = row->kind == ROW_COUNT ? total_of(totals, row->field) : successes(totals, row->field, since_boot);
    figure.mean = figure.total / coverage->n_cpus;
    if (row->kind == ROW_AVG_PULLED)
        figure.total = figure.mean = quotient(total_of(totals, row->field + LB_GAINED), figure.total);
    if (row->has_share)
        figure.share = share(totals, row, since_boot);
    if (row->has_interval && !since_boot)
        figure.interval = quotient(coverage->jiffies, figure.total);
    return figure;
}

/* The amount that PCT_CHANGE compares. */
static long double compared(const SchedView *view, const SchedTable *table, const SchedRow *row, size_t side) {
    SchedFigure figure = row->sides[side];
    if (row->kind == ROW_AVG_PULLED)
        return isinf(figure.mean) ? 0 : figure.mean;
    if (view->sides[side].time_scale == 0)
        return NAN;
    if (!sched_compares_rates(view, table, row->class))
        return figure.mean;
    return figure.total / (table->sides[side].coverage[row->class].ns * view->sides[side].time_scale);
}

static void fill_row(const SchedView *view, const SchedTable *table, SchedRow *row) {
    for (size_t side = 0; side < SIDE_LIMIT; side++) {
        row->sides[side] = figure_of(view, table, row, side);
        row->moved |= isfinite(row->sides[side].total) && row->sides[side].total > 0;
    }
    row->change = change_percent(compared(view, table, row, 0), compared(view, table, row, 1));
    if (!isnan(row->change))
        row->moved = row->change != 0;
}

void sched_rows_of(const SchedView *view, const SchedTable *table, SchedRows *ret) {
    ret->n_rows = 0;
    if (table->is_domain)
        add_domain_rows(table, ret);
    else
        add_cpu_rows(ret);

    size_t n_kept = 0;
    for (size_t i = 0; i < ret->n_rows; i++) {
        fill_row(view, table, &ret->rows[i]);
        if (ret->rows[i].moved || !view->request.changed_only)
            ret->rows[n_kept++] = ret->rows[i];
    }
    ret->n_rows = n_kept;
}

char *sched_table_title(const SchedView *view, const SchedGroup *group, const SchedTable *table) {
    bool is_one = group->grouping == GROUP_BY_CPU;
    Word cpus =
        is_one ? group->label
               : word_format("<%.32s SUMMARY>", group->grouping == GROUP_ALL_CPUS ? "ALL CPUS" : group->label.text);
    if (!table->is_domain)
        return text_format("CPU: %s", cpus.text);
    SchedLevel level = view->levels.levels[table->level];
    /* Under one CPU, a domain without a name has the number that the kernel gave it there. */
    level.rank = is_one ? table->position : level.rank;
    return text_format("CPU: %s | DOMAIN: %s%s%s", cpus.text, sched_level_label(&level).text,
                       is_one ? " | DOMAIN_CPUS: " : "",
                       !is_one        ? ""
                       : *table->span ? table->span
                                      : "n/a");
}

/* As in perf, a quotient with nothing to divide by is 0.00. */
Word sched_decimal_format(long double value, const char *unit) {
    return isnan(value) ? word_format("n/a") : word_format("%.2Lf%s", isinf(value) ? 0 : value, unit);
}

Word sched_count_format(const SchedRow *row, long double mean) {
    if (row->kind == ROW_AVG_PULLED || isnan(mean))
        return sched_decimal_format(mean, "");
    return mean > 0 && mean < 1 ? word_format("<1") : word_format("%" PRIu64, (uint64_t)mean);
}

Word sched_change_format(const SchedRow *row) {
    return isinf(row->change) ? word_format("new") : sched_decimal_format(row->change, "%");
}
