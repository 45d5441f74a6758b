#include "report/why/longest-waits.h"

#include "model/section-threads.h"

/* From three keys of a row. */
static Turn turn_of(const Epoch *epoch, size_t row, size_t cgroup_key) {
    const Table *table = &epoch->tables[SECTION_LONGEST_WAITS];
    const uint32_t *keys = table_keys(table, row) + cgroup_key;
    uint64_t ns = table_values(table, row)[LONGEST_NS];
    if (keys[0] == NAME_EMPTY)
        return (Turn){.ns = ns};
    return (Turn){epoch_text(epoch, keys[0]), epoch_text(epoch, keys[1]), epoch_text(epoch, keys[2]), ns};
}

/* Rows keep their order, which is that of the turns. */
static LongWait wait_of(const Epoch *epoch, size_t own_row) {
    const Table *table = &epoch->tables[SECTION_LONGEST_WAITS];
    const uint32_t *keys = table_keys(table, own_row);
    const uint64_t *values = table_values(table, own_row);
    LongWait wait = {turn_of(epoch, own_row, LONGEST_KEY_CGROUP), keys[LONGEST_KEY_CPU],
                     (int64_t)MIN(values[LONGEST_START_NS], (uint64_t)INT64_MAX), values[LONGEST_THROTTLED_NS]};
    for (size_t row = own_row + 1; row < table->n_rows && wait.n_turns < LONGEST_WAIT_TURNS; row++)
        if (longest_rows_are_of_one_wait(table_keys(table, row), keys))
            wait.turns[wait.n_turns++] = turn_of(epoch, row, LONGEST_KEY_CULPRIT);
    return wait;
}

void long_waits_find(const Epoch *epoch, Scope scope, LongWaits *ret) {
    const Table *table = &epoch->tables[SECTION_LONGEST_WAITS];
    size_t rows[LONG_WAIT_LIMIT + 1], n = 0;
    for (size_t row = 0; row < table->n_rows; row++) {
        const uint32_t *keys = table_keys(table, row);
        if (keys[LONGEST_KEY_TURN] > 0 || keys[LONGEST_KEY_CGROUP] == NAME_EMPTY ||
            !scope_covers(scope, epoch_text(epoch, keys[LONGEST_KEY_CGROUP])))
            continue;
        size_t at = n;
        for (; at > 0 && table_values(table, rows[at - 1])[LONGEST_NS] < table_values(table, row)[LONGEST_NS]; at--)
            rows[at] = rows[at - 1];
        rows[at] = row;
        n += n < LONG_WAIT_LIMIT;
    }
    for (ret->n = 0; ret->n < n; ret->n++)
        ret->items[ret->n] = wait_of(epoch, rows[ret->n]);
}
