#include "store/redact.h"

#include <string.h>

#include "base/text.h"
#include "model/section-facts.h"
#include "store/fold-cgroups.h"

#define HIDDEN_REASON "the reason was left out of this recording"

static bool keeps_path(const char *path, const void *context) {
    const CgroupSet *chosen = context;
    for (size_t i = 0; i < chosen->n_paths; i++)
        if (cgroup_path_within(chosen->paths[i], path))
            return true;
    return cgroup_set_covers(*chosen, path);
}

bool redact_text_is_needed(const char *text, CgroupSet chosen) {
    const char *path = strchr(text, '/');
    /* What follows a blank could be a second path. */
    return path && chosen.n_paths > 0 && (strchr(path, ' ') || !keeps_path(path, &chosen));
}

static int hide_reason(Epoch *epoch, CgroupSet chosen, uint32_t *keys) {
    if (!text_after(epoch_text(epoch, keys[FACT_KEY_NAME]), FACT_UNAVAILABLE) ||
        !redact_text_is_needed(epoch_text(epoch, keys[FACT_KEY_VALUE]), chosen))
        return 0;
    return names_add(&epoch->names, HIDDEN_REASON, &keys[FACT_KEY_VALUE]);
}

static int hide_what_ran(Epoch *epoch, const Schema *schema, CgroupSet chosen, uint32_t *keys) {
    size_t last = schema->n_keys;
    while (last > 0 && schema->keys[last - 1].kind != KEY_CGROUP)
        last--;
    bool is_hidden = false;
    for (size_t i = 0; i < schema->n_keys; i++)
        if (schema->keys[i].kind == KEY_CGROUP)
            is_hidden = !cgroup_set_covers(chosen, epoch_text(epoch, keys[i]));
        else if (is_hidden && (schema->keys[i].kind == KEY_NUMBER || schema->keys[i].kind == KEY_PARENT) && i >= last)
            keys[i] = 0;
        else if (is_hidden && schema->keys[i].kind == KEY_NAME && keys[i] &&
                 names_add(&epoch->names, CGROUP_OTHER, &keys[i]) < 0)
            return -ENOMEM;
    return 0;
}

static int redact_section(Epoch *epoch, Section section, CgroupSet chosen) {
    Table *table = &epoch->tables[section];
    CLEANUP(table_clear) Table former = {.schema = table->schema};
    CLEANUP(row_copier_clear) RowCopier copier = {table};
    table_swap_rows(table, &former);
    for (size_t row = 0; row < former.n_rows; row++) {
        uint32_t keys[TABLE_KEY_LIMIT] = {0};
        memcpy(keys, table_keys(&former, row), table->schema->n_keys * sizeof *keys);
        int r = section == SECTION_FACTS ? hide_reason(epoch, chosen, keys)
                                         : hide_what_ran(epoch, table->schema, chosen, keys);
        if (r < 0 || row_copier_merge(&copier, keys, table_values(&former, row)) < 0)
            return -ENOMEM;
    }
    return 0;
}

int redact_epoch(Epoch *epoch, CgroupSet chosen) {
    if (chosen.n_paths == 0)
        return 0;
    int r = fold_cgroups_except(epoch, keeps_path, &chosen);
    for (Section section = 0; r >= 0 && section < N_SECTIONS; section++)
        r = section == SECTION_CGROUP_INFO ? 0 : redact_section(epoch, section, chosen);
    return r;
}
