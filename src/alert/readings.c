#include "alert/readings.h"

#include <math.h>

#include "analysis/cgroup-select.h"
#include "base/array.h"

typedef struct Reader {
    Readings *readings;
    const Rule *rule;
    const Step *step;
    Subjects *subjects;
    const bool *chosen; /* by cgroup_number(); NULL in a rule for all */
} Reader;

void readings_clear(Readings *readings) {
    free(readings->items);
    free(readings->excuses);
    *readings = (Readings){0};
}

static int add_reading(Reader *reader, const char *key, Reading reading) {
    Readings *readings = reader->readings;
    int r = isnan(reading.value) ? -ENODATA
            : reading.subject    ? 0
                                 : subjects_get(reader->subjects, key, &reading.subject);
    if (r < 0)
        return r == -ENOMEM ? r : 0;
    if (ARRAY_RESERVE(readings->items, readings->capacity, readings->n_items + 1) < 0)
        return -ENOMEM;

    Subject *subject = &reader->subjects->items[reading.subject];
    bool is_first = subject->last_step != reader->step->number;
    if (is_first && subject->last_step + 1 != reader->step->number)
        subject->streak = (EpochHeader){0};
    if (is_first || reading.value > readings->items[subject->worst].value)
        subject->worst = readings->n_items;
    subject->last_step = reader->step->number;
    readings->items[readings->n_items++] = reading;
    return 0;
}

Amount rule_amount(const Rule *rule, const Frame *frame, const CgroupNode *node) {
    bool own_tasks = rule_is_of_own_tasks(rule);
    if (rule->cause == ANY_CAUSE)
        return node ? frame_amount_of_node(frame, node, own_tasks, rule->field) : frame->host.of[rule->field];
    const Sums *sums = node ? frame_sums(frame, node, own_tasks) : &frame->host.sums;
    return (Amount){sums_cause_ns(sums, rule->cause), frame->host.of[FIELD_THROTTLED].covered_ns};
}

static void excuse(const Reader *reader, Reading *reading) {
    const CgroupTree *tree = &reader->step->frame->tree;
    const CgroupNode *node = reading->node ?: cgroup_tree_find(tree, "/");
    if (!reader->readings->excuses || !node || isnan(reading->value))
        return;
    const Excuses *excuses = &reader->readings->excuses[cgroup_number(tree, node)];
    if (reader->rule->field == FIELD_RUN_DELAY) {
        reading->lesson = fmax(reading->value - excuses->total.lasting, 0);
        reading->value = fmax(reading->lesson - excuses->total.passing, 0);
    } else if (excuses->is_nearly_all) {
        reading->value = 0;
    }
}

/* With no node, the host's. */
static int read_figures(Reader *reader, const CgroupNode *node) {
    const Frame *frame = reader->step->frame;
    double value = field_value(reader->rule->field, rule_amount(reader->rule, frame, node));
    double cpu_time = field_value(
        FIELD_CPU_TIME, node ? frame_amount_of_node(frame, node, rule_is_of_own_tasks(reader->rule), FIELD_CPU_TIME)
                             : frame->host.of[FIELD_CPU_TIME]);
    Reading reading = {.node = node, .value = value, .lesson = value, .cpu_time = isnan(cpu_time) ? 0 : cpu_time};
    reading.subject = node ? subjects_find_node(reader->subjects, &frame->tree, node) : SUBJECT_HOST;
    excuse(reader, &reading);
    return add_reading(reader, node ? cgroup_key(node) : "", reading);
}

static bool is_chosen(const Reader *reader, const CgroupNode *node) {
    const CgroupTree *tree = &reader->step->frame->tree;
    while (reader->chosen && rule_is_of_own_tasks(reader->rule) && node->parent &&
           !reader->chosen[cgroup_number(tree, node)])
        node = node->parent;
    return !reader->chosen || reader->chosen[cgroup_number(tree, node)];
}

static int read_starving(Reader *reader) {
    const Frame *frame = reader->step->frame;
    const Table *table = &frame->epoch->tables[SECTION_STARVING];
    int r = 0;
    for (size_t row = 0; r >= 0 && row < table->n_rows; row++) {
        const CgroupNode *node =
            cgroup_tree_named(&frame->tree, epoch_text(frame->epoch, table_keys(table, row)[STARVING_KEY_CGROUP]));
        double value = (double)table_values(table, row)[STARVING_LONGEST_NS];
        if (node && is_chosen(reader, node))
            r = add_reading(reader, node->path, (Reading){.node = node, .value = value, .lesson = value});
    }
    return r;
}

/* A pool's figures move as cgroups enter and leave it, so it counts in its ancestors only. */
static int read_cgroups(Reader *reader) {
    const Frame *frame = reader->step->frame;
    bool own_tasks = rule_is_of_own_tasks(reader->rule);
    int r = 0;
    for (size_t i = 0; r >= 0 && i < frame->tree.n_nodes; i++) {
        const CgroupNode *node = &frame->tree.nodes[i];
        const uint64_t *usage = own_tasks ? frame->rows[i].own.usage : frame->rows[i].total.usage;
        bool ran = usage[USAGE_CPU_TIME_NS] > 0 || usage[USAGE_RUN_DELAY_NS] > 0;
        if (ran && (reader->chosen || node->depth > 0) && is_chosen(reader, node) && !node->is_pool)
            r = read_figures(reader, node);
    }
    return r;
}

int readings_take(Readings *readings, const Rule *rule, const Step *step, Subjects *subjects) {
    const Frame *frame = step->frame;
    AUTO_FREE bool *chosen = *rule->cgroup ? cgroup_tree_match(&frame->tree, frame->epoch, rule->cgroup) : NULL;
    Reader reader = {readings, rule, step, subjects, chosen};
    readings->n_items = 0;
    free(TAKE_PTR(readings->excuses));
    if ((*rule->cgroup && !chosen) || subjects_sweep(subjects, step->number) < 0)
        return -ENOMEM;
    if (rule->field == FIELD_STARVING)
        return read_starving(&reader);
    if (rule->built_in && !(readings->excuses = excuses_find(frame, subjects, rule)))
        return -ENOMEM;
    int r = rule_is_of_own_tasks(rule) ? 0 : read_figures(&reader, NULL);
    return r < 0 || field_is_host_only(rule->field) ? r : read_cgroups(&reader);
}
