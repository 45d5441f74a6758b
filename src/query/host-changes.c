#include "query/host-changes.h"

#include <string.h>

#include "base/buffer.h"
#include "base/text.h"

/* The values that each fact of an epoch took, by the Name of the fact. */
typedef struct FactValues {
    const char *values[FACT_VALUE_LIMIT];
    size_t n_values; /* may pass the limit */
} FactValues;

void host_changes_clear(HostChanges *changes) {
    for (size_t i = 0; i < changes->n_changes; i++) {
        free(changes->changes[i].name);
        free(changes->changes[i].baseline);
        free(changes->changes[i].current);
    }
    *changes = (HostChanges){0};
}

/* Does nothing if the sides are the same. */
static int add_change(HostChanges *changes, const char *name, const char *baseline, const char *current) {
    if (baseline && current && strcmp(baseline, current) == 0)
        return 0;
    if (changes->n_changes == HOST_CHANGE_LIMIT) {
        changes->n_more++;
        return 0;
    }
    HostChange *change = &changes->changes[changes->n_changes++];
    *change = (HostChange){strdup(name), baseline ? strdup(baseline) : NULL, current ? strdup(current) : NULL};
    return !change->name || (baseline && !change->baseline) || (current && !change->current) ? -ENOMEM : 0;
}

static bool has_word(const char *text, const char *word, size_t length) {
    for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
        size_t own_length = strcspn(text, " ");
        if (own_length == length && memcmp(text, word, length) == 0)
            return true;
        text += own_length;
    }
    return false;
}

static int append_words_not_in(Buffer *buffer, const char *text, const char *other) {
    int r = buffer_append(buffer, "", 0);
    for (const char *word = text + strspn(text, " "); r >= 0 && *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        if (!has_word(other, word, length))
            r = buffer_printf(buffer, "%s%.*s", buffer->size ? " " : "", (int)length, word);
        word += length;
    }
    return r;
}

static bool is_word_list(const char *name) {
    return strcmp(name, FACT_COMMAND_LINE) == 0 || strcmp(name, FACT_SCHED_FEATURES) == 0;
}

/* `other` is the value whose words to leave out, or NULL. */
static int append_value(Buffer *buffer, const char *value, const char *other) {
    if (!other)
        return buffer_printf(buffer, "%s", value);
    CLEANUP(buffer_clear) Buffer words = {0};
    int r = append_words_not_in(&words, value, other);
    return r < 0 ? r : buffer_printf(buffer, "%s%s", words.data, words.size ? " ..." : "...");
}

static int describe_values(Buffer *buffer, const FactValues *fact, const char *other) {
    int r = 0;
    for (size_t i = 0; r >= 0 && i < MIN(fact->n_values, FACT_VALUE_LIMIT); i++) {
        r = buffer_printf(buffer, "%s", i > 0 ? ", then " : "");
        if (r >= 0)
            r = append_value(buffer, fact->values[i], other);
    }
    if (r >= 0 && fact->n_values > FACT_VALUE_LIMIT)
        r = buffer_printf(buffer, ", and %zu more", fact->n_values - FACT_VALUE_LIMIT);
    return r;
}

static int compare_fact(HostChanges *changes, const char *name, const FactValues *baseline, const FactValues *current) {
    if (baseline->n_values == 1 && current->n_values == 1 && strcmp(baseline->values[0], current->values[0]) == 0)
        return 0;
    bool by_words =
        is_word_list(name) && baseline->n_values > 0 && current->n_values > 0 && changes->n_changes < HOST_CHANGE_LIMIT;
    const char *newest = by_words ? current->values[MIN(current->n_values, FACT_VALUE_LIMIT) - 1] : NULL;
    CLEANUP(buffer_clear) Buffer before = {0};
    CLEANUP(buffer_clear) Buffer after = {0};
    if (describe_values(&before, baseline, newest) < 0 ||
        describe_values(&after, current, by_words ? baseline->values[0] : NULL) < 0)
        return -ENOMEM;
    return add_change(changes, name, before.data, after.data);
}

/* NULL without memory. */
static FactValues *gather_facts(const Epoch *epoch) {
    const Table *table = &epoch->tables[SECTION_FACTS];
    FactValues *facts = calloc(names_count(&epoch->names), sizeof *facts);
    for (size_t row = 0; facts && row < table->n_rows; row++) {
        const uint32_t *keys = table_keys(table, row);
        const char *name = epoch_text(epoch, keys[FACT_KEY_NAME]);
        FactValues *fact = &facts[keys[FACT_KEY_NAME]];
        /* These two are about the measurement, and the parts that they concern say so. */
        if (strcmp(name, FACT_UNTIMED) == 0 || text_after(name, FACT_UNAVAILABLE))
            continue;
        if (fact->n_values < FACT_VALUE_LIMIT)
            fact->values[fact->n_values] = epoch_text(epoch, keys[FACT_KEY_VALUE]);
        fact->n_values++;
    }
    return facts;
}

static const FactValues *find_fact(const Epoch *epoch, const FactValues *facts, const char *name) {
    Name found;
    return &facts[names_find(&epoch->names, name, &found) ? found : NAME_EMPTY];
}

static int compare_facts(HostChanges *changes, const Epoch *baseline, const Epoch *current) {
    AUTO_FREE FactValues *before = gather_facts(baseline);
    AUTO_FREE FactValues *after = gather_facts(current);
    if (!before || !after)
        return -ENOMEM;
    /* Only the daemon notes every setting, so only between two of its windows does a missing one mean anything. */
    bool both_complete = facts_get(baseline, FACT_BOOT_ID) && facts_get(current, FACT_BOOT_ID);

    int r = 0;
    for (Name name = 1; r >= 0 && name < names_count(&baseline->names); name++) {
        const char *text = epoch_text(baseline, name);
        const FactValues *later = before[name].n_values > 0 ? find_fact(current, after, text) : NULL;
        if (later && (later->n_values > 0 || both_complete))
            r = compare_fact(changes, text, &before[name], later);
    }
    for (Name name = 1; r >= 0 && both_complete && name < names_count(&current->names); name++) {
        const char *text = epoch_text(current, name);
        if (after[name].n_values > 0 && find_fact(baseline, before, text)->n_values == 0)
            r = compare_fact(changes, text, &(FactValues){0}, &after[name]);
    }
    return r;
}

/* As in `2 sockets, 4 cores, 2 nodes`. Leaves the buffer empty if the epoch does not tell. */
static int describe_topology(const Epoch *epoch, const CpuSet *cpus, Buffer *buffer) {
    static const CpuGrouping groupings[] = {GROUP_BY_SOCKET, GROUP_BY_CORE, GROUP_BY_NODE};
    for (size_t i = 0; i < N_ELEMENTS(groupings); i++) {
        CLEANUP(cpu_groups_clear) CpuGroups groups = {0};
        int r = cpu_groups_build(epoch, cpus, groupings[i], &groups, NULL);
        if (r == -ENODATA) {
            buffer_clear(buffer);
            return 0;
        }
        if (r < 0 || buffer_printf(buffer, "%s%zu %s%s", i > 0 ? ", " : "", groups.n_groups,
                                   cpu_grouping_name(groupings[i]), groups.n_groups == 1 ? "" : "s") < 0)
            return -ENOMEM;
    }
    return 0;
}

/* As in `2, 4, 8`: how many CPUs the scheduling domains span, which is all that a dump tells of the topology. */
static int describe_domain_sizes(const Epoch *epoch, Buffer *buffer) {
    const Table *domains = &epoch->tables[SECTION_SCHED_DOMAINS];
    CLEANUP(cpuset_clear) CpuSet sizes = {0};
    CLEANUP(cpuset_clear) CpuSet cpus = {0};
    AUTO_FREE bool *seen = calloc(names_count(&epoch->names), sizeof *seen);
    int r = seen ? 0 : -ENOMEM;
    for (size_t row = 0; r != -ENOMEM && row < domains->n_rows; row++) {
        Name span = table_keys(domains, row)[DOMAIN_KEY_SPAN];
        if (span == NAME_EMPTY || seen[span])
            continue;
        seen[span] = true;
        r = cpuset_parse(&cpus, epoch_text(epoch, span), NULL);
        if (r >= 0)
            r = cpuset_add(&sizes, (uint32_t)cpuset_count(&cpus));
    }
    CPUSET_FOREACH(size, &sizes) {
        if (buffer_printf(buffer, "%s%u", buffer->size ? ", " : "", size) < 0)
            return -ENOMEM;
    }
    return r == -ENOMEM ? r : 0;
}

typedef struct Machine {
    CpuSet cpus;
    char *list;
    Buffer topology;
    Buffer domain_sizes;
} Machine;

static void machine_clear(Machine *machine) {
    cpuset_clear(&machine->cpus);
    free(machine->list);
    buffer_clear(&machine->topology);
    buffer_clear(&machine->domain_sizes);
}

static int describe_machine(const Epoch *epoch, Machine *machine) {
    int r = epoch_measured(epoch, SECTION_SCHED_CPUS) ? sched_add_online_cpus(epoch, &machine->cpus)
                                                      : section_add_cpus(epoch, SECTION_TOPOLOGY, &machine->cpus);
    if (r < 0 || cpuset_count(&machine->cpus) == 0)
        return r;
    machine->list = cpuset_format(&machine->cpus);
    if (!machine->list || describe_domain_sizes(epoch, &machine->domain_sizes) < 0)
        return -ENOMEM;
    return describe_topology(epoch, &machine->cpus, &machine->topology);
}

static int compare_if_known(HostChanges *changes, const char *name, const char *baseline, const char *current) {
    return baseline && current ? add_change(changes, name, baseline, current) : 0;
}

int host_changes_find(HostChanges *changes, const Epoch *baseline, const Epoch *current) {
    CLEANUP(machine_clear) Machine before = {0};
    CLEANUP(machine_clear) Machine after = {0};
    if (compare_facts(changes, baseline, current) < 0 || describe_machine(baseline, &before) < 0 ||
        describe_machine(current, &after) < 0)
        return -ENOMEM;
    if (compare_if_known(changes, "cpus", before.list, after.list) < 0 ||
        compare_if_known(changes, "topology", before.topology.data, after.topology.data) < 0)
        return -ENOMEM;
    return compare_if_known(changes, "domain_sizes", before.domain_sizes.data, after.domain_sizes.data);
}
