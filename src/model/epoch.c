#include "model/epoch.h"

#define SPARE_NAMES 2048

Epoch *epoch_new(void) {
    Epoch *epoch = calloc(1, sizeof *epoch);
    for (Section section = 0; epoch && section < N_SECTIONS; section++)
        epoch->tables[section].schema = section_schema(section);
    return epoch;
}

Epoch *epoch_free(Epoch *epoch) {
    if (!epoch)
        return NULL;
    for (Section section = 0; section < N_SECTIONS; section++)
        table_clear(&epoch->tables[section]);
    names_clear(&epoch->names);
    free(epoch);
    return NULL;
}

void epoch_recycle(Epoch *epoch) {
    epoch->header = (EpochHeader){0};
    epoch->name_limit = epoch->name_limit ?: 2 * names_count(&epoch->names) + SPARE_NAMES;
    bool starts_afresh = names_count(&epoch->names) > epoch->name_limit;
    for (Section section = 0; section < N_SECTIONS; section++)
        (starts_afresh ? table_clear : table_reset)(&epoch->tables[section]);
    if (starts_afresh) {
        names_clear(&epoch->names);
        epoch->name_limit = 0;
    }
}

void epoch_header_add(EpochHeader *into, const EpochHeader *later) {
    if (later->n_epochs == 0)
        return;
    if (into->n_epochs == 0) {
        *into = *later;
        return;
    }
    into->last = later->last;
    sum_add(&into->n_epochs, later->n_epochs);
    into->span.end_ns = later->span.end_ns;
    into->wall_end_ns = later->wall_end_ns;
    sum_add(&into->covered_ns, later->covered_ns);
}

/* `renamed` remembers what each of later's names is called in `into`; 0 until it is first needed. */
static int add_section(Epoch *into, const Epoch *later, Section section, Name *renamed) {
    const Table *source = &later->tables[section];
    Table *target = &into->tables[section];
    const Schema *schema = source->schema;
    CLEANUP(row_copier_clear) RowCopier copier = {target};

    for (size_t row = 0; row < source->n_rows; row++) {
        uint32_t keys[TABLE_KEY_LIMIT];
        for (size_t i = 0; i < schema->n_keys; i++) {
            uint32_t key = table_keys(source, row)[i];
            if (key_is_name(schema->keys[i].kind) && key != NAME_EMPTY) {
                if (!renamed[key] && names_add(&into->names, epoch_text(later, key), &renamed[key]) < 0)
                    return -ENOMEM;
                key = renamed[key];
            }
            keys[i] = key;
        }
        size_t copy;
        if (row_copier_upsert(&copier, keys, &copy) < 0)
            return -ENOMEM;
        uint64_t *values = table_values(target, copy);
        /* The 0 of a column that was not measured must not pass for its latest value. */
        for (size_t i = 0; i < schema->n_values; i++)
            if (!source->unmeasured_ns || table_column_covered_ns(source, i) > 0)
                values[i] = value_merge(schema->values[i].rule, values[i], table_values(source, row)[i]);
    }
    for (size_t i = 0; source->unmeasured_ns && i < schema->n_values; i++)
        if (table_add_unmeasured(target, i, source->unmeasured_ns[i]) < 0)
            return -ENOMEM;
    sum_add(&target->covered_ns, source->covered_ns);
    return 0;
}

int epoch_add(Epoch *into, const Epoch *later, SectionMask sections) {
    AUTO_FREE Name *renamed = calloc(names_count(&later->names), sizeof *renamed);
    if (!renamed)
        return -ENOMEM;
    for (Section section = 0; section < N_SECTIONS; section++)
        if ((sections & SECTION_BIT(section)) && add_section(into, later, section, renamed) < 0)
            return -ENOMEM;
    epoch_header_add(&into->header, &later->header);
    return 0;
}

int epoch_bound(Epoch *epoch) {
    for (Section section = 0; section < N_SECTIONS; section++) {
        int r = section_schema(section)->bound ? section_schema(section)->bound(epoch) : 0;
        if (r < 0)
            return r;
    }
    return 0;
}

const char *epoch_longest_held(const Epoch *epoch, Section section, Name first) {
    const Table *table = &epoch->tables[section];
    const char *text = NULL;
    uint64_t longest_ns = 0;
    for (size_t row = 0; row < table->n_rows; row++)
        if (table_keys(table, row)[0] == first && *table_values(table, row) >= longest_ns) {
            text = epoch_text(epoch, table_keys(table, row)[1]);
            longest_ns = *table_values(table, row);
        }
    return text;
}
