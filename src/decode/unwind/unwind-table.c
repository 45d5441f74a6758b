/* A table is the numbers of rules and of rows, the rules, each row's first offset, and each row's rule counted from 1.
 */
#include "decode/unwind/unwind-table.h"

#include "decode/perfdata/perf-cursor.h"

static const Schema rules_schema = {.n_keys = sizeof(UnwindRule) / sizeof(uint32_t), .n_values = 1};

const Abi *abi_of_machine(unsigned machine) {
    static const Abi x86_64 = {7, 6, 16}, arm64 = {31, 29, 30};
    return machine == EM_X86_64 ? &x86_64 : machine == EM_AARCH64 ? &arm64 : NULL;
}

void unwind_list_clear(UnwindList *list) {
    free(list->ranges.items);
    table_clear(&list->rules);
    *list = (UnwindList){0};
}

int unwind_list_add(UnwindList *list, uint64_t start, uint64_t end, const UnwindRule *rule) {
    if (start >= end || end > UINT32_MAX || list->rules.n_rows == UINT16_MAX)
        return 0;
    uint32_t keys[sizeof *rule / sizeof(uint32_t)];
    memcpy(keys, rule, sizeof keys);
    size_t row;
    list->rules.schema = &rules_schema;
    return table_upsert(&list->rules, keys, &row)
               ?: ARRAY_APPEND(list->ranges, (UnwindRange){(uint32_t)start, (uint32_t)end, (uint32_t)row + 1});
}

static int compare_ranges(const void *left, const void *right) {
    return COMPARE(((const UnwindRange *)left)->start, ((const UnwindRange *)right)->start);
}

void unwind_list_sort(UnwindList *list) {
    for (size_t i = 1; i < list->ranges.n; i++)
        if (list->ranges.items[i].start < list->ranges.items[i - 1].start) {
            qsort(list->ranges.items, list->ranges.n, sizeof *list->ranges.items, compare_ranges);
            return;
        }
}

typedef struct Rows {
    Buffer starts;
    Buffer rules;
    uint16_t last_rule;
} Rows;

static void rows_clear(Rows *rows) {
    buffer_clear(&rows->starts);
    buffer_clear(&rows->rules);
}

static int add_row(Rows *rows, uint32_t start, uint16_t rule) {
    if (rule == rows->last_rule)
        return 0;
    rows->last_rule = rule;
    return buffer_append(&rows->starts, &start, sizeof start) ?: buffer_append(&rows->rules, &rule, sizeof rule);
}

/* The padding between two functions never runs, and needs no row. */
#define LONGEST_PADDING 15

int unwind_list_pack(UnwindList *list, Buffer *table) {
    unwind_list_sort(list);
    CLEANUP(rows_clear) Rows rows = {0};
    for (size_t i = 0; i < list->ranges.n; i++) {
        const UnwindRange *range = &list->ranges.items[i];
        bool ends = i + 1 == list->ranges.n || range[1].start > (uint64_t)range->end + LONGEST_PADDING;
        if (add_row(&rows, range->start, (uint16_t)range->rule) < 0 || (ends && add_row(&rows, range->end, 0) < 0))
            return -ENOMEM;
    }
    const uint32_t counts[] = {(uint32_t)list->rules.n_rows, (uint32_t)(rows.starts.size / sizeof(uint32_t))};
    return buffer_append(table, counts, sizeof counts)
               ?: buffer_append(table, list->rules.keys, list->rules.n_rows * sizeof(UnwindRule))
               ?: buffer_append(table, rows.starts.data, rows.starts.size)
               ?: buffer_append(table, rows.rules.data, rows.rules.size);
}

UnwindRule unwind_table_find(const Buffer *table, uint64_t offset) {
    PerfCursor cursor = {table->data, table->size};
    uint32_t n_rules = perf_take_u32(&cursor), n_rows = perf_take_u32(&cursor);
    const char *rules = perf_take(&cursor, n_rules, sizeof(UnwindRule));
    const char *starts = perf_take(&cursor, n_rows, sizeof(uint32_t));
    const char *numbers = perf_take(&cursor, n_rows, sizeof(uint16_t));
    size_t n_before = 0;
    for (size_t high = numbers ? n_rows : 0; n_before < high;) {
        size_t middle = n_before + (high - n_before) / 2;
        uint32_t start;
        memcpy(&start, starts + middle * sizeof start, sizeof start);
        if (start > offset)
            high = middle;
        else
            n_before = middle + 1;
    }
    uint16_t number = 0;
    UnwindRule rule = {UNWIND_UNKNOWN};
    if (n_before > 0)
        memcpy(&number, numbers + (n_before - 1) * sizeof number, sizeof number);
    if (number > 0 && number <= n_rules)
        memcpy(&rule, rules + (number - 1U) * sizeof rule, sizeof rule);
    return rule;
}
