#include "model/section-facts.h"

static const KeyColumn fact_keys[] = {{"name", KEY_NAME, 1}, {"value", KEY_NAME, 2}};
static const ValueColumn fact_values[] = {{"held_ns", MERGE_SUM, 1}};
const Schema facts_schema = {.name = "facts", SCHEMA_COLUMNS(fact_keys, fact_values)};

static const KeyColumn topology_keys[] = {
    {"cpu", KEY_CPU, 1},     {"node", KEY_NUMBER, 2},        {"socket", KEY_NUMBER, 3}, {"die", KEY_NUMBER, 4},
    {"core", KEY_NUMBER, 5}, {"cache_level", KEY_NUMBER, 6}, {"cache", KEY_NUMBER, 7},
};
static const ValueColumn topology_values[] = {{"online_ns", MERGE_SUM, 1}};
const Schema topology_schema = {.name = "topology", SCHEMA_COLUMNS(topology_keys, topology_values)};

int facts_add(Epoch *epoch, const char *name, const char *value) {
    Name keys[2];
    int r = names_add_raw(&epoch->names, name, &keys[FACT_KEY_NAME]);
    if (r >= 0)
        r = names_add_raw(&epoch->names, value, &keys[FACT_KEY_VALUE]);
    if (r < 0)
        return r;

    Table *facts = &epoch->tables[SECTION_FACTS];
    uint64_t *values = table_row(facts, keys);
    if (!values)
        return -ENOMEM;
    facts->covered_ns = MAX(epoch->header.covered_ns, (uint64_t)1);
    values[FACT_HELD_NS] = facts->covered_ns;
    return 0;
}

const char *facts_get(const Epoch *epoch, const char *name) {
    Name wanted;
    return names_find(&epoch->names, name, &wanted) ? epoch_longest_held(epoch, SECTION_FACTS, wanted) : NULL;
}

const char *facts_unavailable(const Epoch *epoch, const char *source) {
    char name[64];
    snprintf(name, sizeof name, FACT_UNAVAILABLE "%s", source);
    return facts_get(epoch, name);
}

bool facts_know_seconds(const Epoch *epoch) {
    return !facts_get(epoch, FACT_UNTIMED);
}

int topology_index_build(const Epoch *epoch, TopologyIndex *ret) {
    const Table *table = &epoch->tables[SECTION_TOPOLOGY];
    size_t n_cpu_slots = 1;
    for (size_t row = 0; row < table->n_rows; row++)
        n_cpu_slots = MAX(n_cpu_slots, (size_t)table_keys(table, row)[TOPOLOGY_KEY_CPU] + 1);
    size_t *row_plus_one = calloc(n_cpu_slots, sizeof *row_plus_one);
    if (!row_plus_one)
        return -ENOMEM;

    for (size_t row = 0; row < table->n_rows; row++) {
        size_t *best = &row_plus_one[table_keys(table, row)[TOPOLOGY_KEY_CPU]];
        if (!*best || table_values(table, row)[TOPOLOGY_ONLINE_NS] > table_values(table, *best - 1)[TOPOLOGY_ONLINE_NS])
            *best = row + 1;
    }
    *ret = (TopologyIndex){table, row_plus_one, n_cpu_slots};
    return 0;
}

void topology_index_clear(TopologyIndex *index) {
    free(index->row_plus_one);
    *index = (TopologyIndex){0};
}

const uint32_t *topology_index_find(const TopologyIndex *index, uint32_t cpu) {
    if (cpu >= index->n_cpu_slots || !index->row_plus_one[cpu])
        return NULL;
    return table_keys(index->table, index->row_plus_one[cpu] - 1);
}
