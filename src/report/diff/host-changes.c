#include "report/diff/host-changes.h"

#include <string.h>

#include "base/buffer.h"
#include "base/text.h"

/* The values that each fact of an epoch took, by the Name of the fact. */
typedef struct FactValues {
    const char *values[FACT_VALUE_LIMIT];
    size_t n_values; /* may pass the limit */
} FactValues;

void host_changes_clear(HostChanges *changes) {
    texts_clear(&changes->texts);
    *changes = (HostChanges){0};
}

/* Both sides are kept texts or NULL. Does nothing if they are the same. */
static void add_change(HostChanges *changes, const char *name, const char *baseline, const char *current) {
    if (baseline == current)
        return;
    if (changes->n_changes == HOST_CHANGE_LIMIT)
        changes->n_more++;
    else
        changes->changes[changes->n_changes++] = (HostChange){texts_keep(&changes->texts, name), baseline, current};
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

/* With `...` for the words that the other has too. */
static const char *words_not_in(Texts *texts, const char *text, const char *other) {
    CLEANUP(buffer_clear) Buffer words = {0};
    for (const char *word = text + strspn(text, " "); *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        if (!has_word(other, word, length))
            texts->failed |= buffer_printf(&words, "%.*s ", (int)length, word) < 0;
        word += length;
    }
    return texts_format(texts, "%s...", words.size ? words.data : "");
}

/* `other` is the value whose words to leave out, or NULL. Returns NULL for a fact without values. */
static const char *describe_values(Texts *texts, const FactValues *fact, const char *other) {
    const char *text = NULL;
    for (size_t i = 0; i < MIN(fact->n_values, FACT_VALUE_LIMIT); i++) {
        const char *value = other ? words_not_in(texts, fact->values[i], other) : fact->values[i];
        text = text ? texts_format(texts, "%s, then %s", text, value) : texts_keep(texts, value);
    }
    if (text && fact->n_values > FACT_VALUE_LIMIT)
        return texts_format(texts, "%s, and %zu more", text, fact->n_values - FACT_VALUE_LIMIT);
    return text;
}

static void compare_fact(HostChanges *changes, const char *name, const FactValues *baseline,
                         const FactValues *current) {
    bool is_word_list = strcmp(name, FACT_COMMAND_LINE) == 0 || strcmp(name, FACT_SCHED_FEATURES) == 0;
    bool by_words =
        is_word_list && baseline->n_values > 0 && current->n_values > 0 && changes->n_changes < HOST_CHANGE_LIMIT;
    const char *newest = by_words ? current->values[MIN(current->n_values, FACT_VALUE_LIMIT) - 1] : NULL;
    add_change(changes, name, describe_values(&changes->texts, baseline, newest),
               describe_values(&changes->texts, current, by_words ? baseline->values[0] : NULL));
}

/* NULL without memory. */
static FactValues *gather_facts(const Epoch *epoch) {
    const Table *table = &epoch->tables[SECTION_FACTS];
    FactValues *facts = calloc(names_count(&epoch->names), sizeof *facts);
    for (size_t row = 0; facts && row < table->n_rows; row++) {
        const uint32_t *keys = table_keys(table, row);
        const char *name = epoch_text(epoch, keys[FACT_KEY_NAME]);
        FactValues *fact = &facts[keys[FACT_KEY_NAME]];
        /* These are about the measurement and the advice, and no change to the host. */
        if (strcmp(name, FACT_UNTIMED) == 0 || text_after(name, FACT_UNAVAILABLE) || text_after(name, FACT_CPU_CGROUPS))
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

    for (Name name = 1; name < names_count(&baseline->names); name++) {
        const char *text = epoch_text(baseline, name);
        const FactValues *later = before[name].n_values > 0 ? find_fact(current, after, text) : NULL;
        if (later && (later->n_values > 0 || both_complete))
            compare_fact(changes, text, &before[name], later);
    }
    for (Name name = 1; both_complete && name < names_count(&current->names); name++) {
        const char *text = epoch_text(current, name);
        if (after[name].n_values > 0 && find_fact(baseline, before, text)->n_values == 0)
            compare_fact(changes, text, &(FactValues){0}, &after[name]);
    }
    return 0;
}

/* As in `2 sockets, 4 cores, 2 nodes`; NULL if the epoch does not tell. */
static const char *describe_topology(Texts *texts, const Epoch *epoch, const CpuSet *cpus) {
    static const CpuGrouping groupings[] = {GROUP_BY_SOCKET, GROUP_BY_CORE, GROUP_BY_NODE};
    const char *text = "";
    for (size_t i = 0; i < N_ELEMENTS(groupings); i++) {
        CLEANUP(cpu_groups_clear) CpuGroups groups = {0};
        int r = cpu_groups_build(epoch, cpus, groupings[i], &groups, NULL);
        texts->failed |= r == -ENOMEM;
        if (r < 0)
            return NULL;
        text = texts_format(texts, "%s%s%zu %s%s", text, i > 0 ? ", " : "", groups.n_groups,
                            cpu_grouping_name(groupings[i]), groups.n_groups == 1 ? "" : "s");
    }
    return text;
}

/* As in `2, 4, 8`, or NULL: how many CPUs the scheduling domains span, which is all that a dump tells of topology. */
static const char *describe_domain_sizes(Texts *texts, const Epoch *epoch) {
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
    texts->failed |= r == -ENOMEM;
    CLEANUP(buffer_clear) Buffer list = {0};
    CPUSET_FOREACH(size, &sizes) {
        texts->failed |= buffer_printf(&list, "%s%u", list.size ? ", " : "", size) < 0;
    }
    return list.size ? texts_keep(texts, list.data) : NULL;
}

/* Each is NULL where the epoch does not tell. */
typedef struct CpuLayout {
    const char *cpus;
    const char *topology;
    const char *domain_sizes;
} CpuLayout;

static CpuLayout describe_cpus(Texts *texts, const Epoch *epoch) {
    CLEANUP(cpuset_clear) CpuSet cpus = {0};
    int r = epoch_measured(epoch, SECTION_SCHED_CPUS) ? sched_add_online_cpus(epoch, &cpus)
                                                      : section_add_cpus(epoch, SECTION_TOPOLOGY, &cpus);
    texts->failed |= r < 0;
    if (cpuset_count(&cpus) == 0)
        return (CpuLayout){0};
    AUTO_FREE char *list = cpuset_format(&cpus);
    return (CpuLayout){texts_keep(texts, list), describe_topology(texts, epoch, &cpus),
                       describe_domain_sizes(texts, epoch)};
}

static void compare_if_known(HostChanges *changes, const char *name, const char *baseline, const char *current) {
    if (baseline && current)
        add_change(changes, name, baseline, current);
}

int host_changes_find(HostChanges *changes, const Epoch *baseline, const Epoch *current) {
    int r = compare_facts(changes, baseline, current);
    CpuLayout before = describe_cpus(&changes->texts, baseline);
    CpuLayout after = describe_cpus(&changes->texts, current);
    compare_if_known(changes, "cpus", before.cpus, after.cpus);
    compare_if_known(changes, "topology", before.topology, after.topology);
    compare_if_known(changes, "domain_sizes", before.domain_sizes, after.domain_sizes);
    return changes->texts.failed ? -ENOMEM : r;
}
