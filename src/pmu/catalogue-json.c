/*
 * The built-in files add this to perf's schema:
 *
 * Aliases, MayBeZero
 *     An event's other names, and that a count of 0 does not show it to be dead.
 * CounterGroup, Events, TopdownLevel, Condition
 *     Events that the daemon counts together for that level, if the condition holds. The first is cycles or slots.
 *     Where they do not fit, the others are cut into even runs, so those that a formula sets against each other are
 *     neighbours.
 * AppliesTo, Condition, and Withhold or Remark
 *     When the condition holds, those metrics or groups are withheld for that reason, or shown with that remark.
 */
#include "pmu/catalogue-json.h"

#include <ctype.h>
#include <math.h>

#include "base/text.h"

#define LIST_ENTRY_LIMIT 4096
/* Any number of short entries can refer to one long standard entry. */
#define INHERITED_LIMIT_MIB 8

/* Reading an entry goes on after a failure, which is kept in `result`, so that each field needs no check. */
typedef struct Entry {
    CatalogueReader *reader;
    json_object *own;
    json_object *standard;
    int result;
    Error *error;
} Entry;

#define entry_fail(entry, ...) \
    ((void)((entry)->result = (entry)->result < 0 ? (entry)->result : error_set((entry)->error, EBADMSG, __VA_ARGS__)))

#define entry_append(entry, list, item)                                              \
    do {                                                                             \
        if ((list).n >= LIST_ENTRY_LIMIT)                                            \
            entry_fail((entry), "there are more than %d like it", LIST_ENTRY_LIMIT); \
        else if ((entry)->result >= 0 && ARRAY_APPEND((list), (item)) < 0)           \
            (entry)->result = error_no_memory((entry)->error);                       \
    } while (0)

void catalogue_reader_clear(CatalogueReader *reader) {
    for (Name name = 1; name < names_count(&reader->standard_names); name++)
        json_object_put(reader->standard[name]);
    free(TAKE_PTR(reader->standard));
    names_clear(&reader->standard_names);
}

/* Numbers are usually written as strings, but not always. */
static const char *text_of(Entry *entry, json_object *object, const char *key) {
    json_object *value = json_object_object_get(object, key);
    if (json_object_is_type(value, json_type_object) || json_object_is_type(value, json_type_array)) {
        entry_fail(entry, "%s must be a string", key);
        return "";
    }
    const char *text = json_text(value);
    if (!text)
        entry->result = error_no_memory(entry->error);
    return text ? text : "";
}

static const char *field(Entry *entry, const char *key) {
    if (!entry->standard || json_object_object_get(entry->own, key))
        return text_of(entry, entry->own, key);
    const char *text = text_of(entry, entry->standard, key);
    entry->reader->n_inherited_bytes += strlen(text);
    if (entry->reader->n_inherited_bytes > (size_t)INHERITED_LIMIT_MIB << 20)
        entry_fail(entry, "the entries take more than %d MiB of text through ArchStdEvent", INHERITED_LIMIT_MIB);
    return text;
}

/* Keeps the text on one line, printable. */
static const char *keep(Entry *entry, const char *text) {
    Names *texts = &entry->reader->catalogue->texts;
    Name name = NAME_EMPTY;
    AUTO_FREE char *copy = strdup(text);
    for (char *c = copy; c && *c; c++)
        if (isspace((unsigned char)*c))
            *c = ' ';
    int r = copy ? names_add_raw(texts, text_strip(copy), &name) : -ENOMEM;
    if (r == -ENAMETOOLONG)
        entry_fail(entry, "\"%.40s...\" is longer than %d characters", text, NAME_LENGTH_LIMIT);
    else if (r < 0)
        entry->result = error_no_memory(entry->error);
    return names_text(texts, name);
}

static const char *text_field(Entry *entry, const char *key) {
    return keep(entry, field(entry, key));
}

static const char *description_field(Entry *entry) {
    return text_field(entry, *field(entry, "BriefDescription") ? "BriefDescription" : "PublicDescription");
}

/* Of a list such as `0xB7, 0xBB`, the first. */
static uint64_t number_field(Entry *entry, const char *key) {
    char first[32];
    const char *text = field(entry, key);
    uint64_t number = 0;
    size_t length = strcspn(text, ",");
    snprintf(first, sizeof first, "%.*s", (int)length, text);
    if (*text && (length >= sizeof first || event_number_parse(text_strip(first), &number) < 0))
        entry_fail(entry, "%s is \"%s\", which is not a number", key, text);
    return number;
}

static const Expression *expression_field(Entry *entry, const char *key) {
    CLEANUP(expression_freep) Expression *expression = NULL;
    const char *text = field(entry, key);
    if (!*text || entry->result < 0)
        return NULL;
    entry->result = expression_parse(text, &expression, entry->error);
    if (entry->result < 0)
        error_prefix(entry->error, "%s", key);
    else if (ARRAY_APPEND(entry->reader->catalogue->expressions, expression) < 0)
        entry->result = error_no_memory(entry->error);
    return entry->result < 0 ? NULL : TAKE_PTR(expression);
}

static bool is_for_core(Entry *entry) {
    const char *unit = field(entry, "Unit");
    return !*unit || strcmp(unit, "core") == 0 || pmu_name_is_core(unit);
}

static const char *unit_field(Entry *entry) {
    return keep(entry, text_after(field(entry, "Unit"), "cpu_") ? field(entry, "Unit") : entry->reader->unit);
}

static void set_term(Entry *entry, EventTerms *terms, const char *name, uint64_t value) {
    if (value && entry->result >= 0)
        entry->result = event_terms_set(terms, name, value, entry->error);
}

static void read_terms(Entry *entry, const char *name, EventTerms *terms) {
    static const char *const plain[][2] = {
        {"UMask", "umask"},     {"CounterMask", "cmask"}, {"Invert", "inv"},
        {"EdgeDetect", "edge"}, {"AnyThread", "any"},     {"ConfigCode", "config"},
    };
    static const struct {
        uint64_t index;
        const char *term;
    } registers[] = {{0x1a6, "offcore_rsp"}, {0x1a7, "offcore_rsp"}, {0x3f6, "ldlat"}, {0x3f7, "frontend"}};
    /* Intel's files give these a code that only names their fixed counter. */
    static const struct {
        const char *name;
        uint64_t event;
    } fixed[] = {
        {"inst_retired.any", 0xc0},
        {"cpu_clk_unhalted.thread", 0x3c},
        {"cpu_clk_unhalted.core", 0x3c},
        {"cpu_clk_unhalted.thread_any", 0x3c},
    };

    set_term(entry, terms, "event", number_field(entry, "EventCode") | number_field(entry, "ExtSel") << 8);
    for (size_t i = 0; i < N_ELEMENTS(plain); i++)
        set_term(entry, terms, plain[i][1], number_field(entry, plain[i][0]));
    for (size_t i = 0; i < N_ELEMENTS(registers); i++)
        if (number_field(entry, "MSRIndex") == registers[i].index)
            set_term(entry, terms, registers[i].term, number_field(entry, "MSRValue"));
    for (size_t i = 0; i < N_ELEMENTS(fixed); i++)
        if (strcasecmp(name, fixed[i].name) == 0) {
            *terms = (EventTerms){0};
            set_term(entry, terms, "event", fixed[i].event);
            set_term(entry, terms, "any", number_field(entry, "AnyThread"));
        }
}

static void add_event(Entry *entry, CatalogueEvent *event, char *name) {
    for (char *c = name; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    event->key.name = keep(entry, name);
    if (entry->result >= 0)
        entry->result = catalogue_add_event(entry->reader->catalogue, event, entry->error);
}

static void read_event(Entry *entry) {
    CatalogueEvent event = {
        .key = {.unit = unit_field(entry), .origin = entry->reader->origin},
        .description = description_field(entry),
        .may_be_zero = entry->reader->origin == ORIGIN_LOADED || number_field(entry, "MayBeZero"),
    };
    read_terms(entry, field(entry, "EventName"), &event.terms);

    AUTO_FREE char *names = text_format("%s;%s", field(entry, "EventName"), field(entry, "Aliases"));
    if (!names)
        entry->result = error_no_memory(entry->error);
    for (char *rest = names; rest && *rest; event.is_alias = true)
        add_event(entry, &event, strsep(&rest, ";"));
}

static void read_metric(Entry *entry) {
    Metric metric = {
        .key = {text_field(entry, "MetricName"), unit_field(entry), entry->reader->origin},
        .description = description_field(entry),
        .groups = text_field(entry, "MetricGroup"),
        .formula_text = text_field(entry, "MetricExpr"),
        .threshold_text = text_field(entry, "MetricThreshold"),
        .scale_unit = text_field(entry, "ScaleUnit"),
        .formula = expression_field(entry, "MetricExpr"),
        .threshold = expression_field(entry, "MetricThreshold"),
    };
    char *unit;
    metric.scale = strtod(metric.scale_unit, &unit);
    metric.scale = unit == metric.scale_unit ? 1 : metric.scale;
    metric.shown_unit = unit;
    if (!isfinite(metric.scale))
        entry_fail(entry, "ScaleUnit does not begin with a finite number");
    if (!metric.formula)
        entry_fail(entry, "MetricExpr is missing");
    if (entry->result >= 0)
        entry->result = catalogue_add_metric(entry->reader->catalogue, &metric, entry->error);
}

static void read_counter_group(Entry *entry) {
    CounterGroup group = {
        .name = text_field(entry, "CounterGroup"),
        .unit = unit_field(entry),
        .events = text_field(entry, "Events"),
        .level = (unsigned)number_field(entry, "TopdownLevel"),
        .condition = expression_field(entry, "Condition"),
    };
    entry_append(entry, entry->reader->catalogue->counter_groups, group);
}

static void read_rule(Entry *entry) {
    bool withholds = *field(entry, "Withhold");
    MetricRule rule = {
        .unit = unit_field(entry),
        .applies_to = text_field(entry, "AppliesTo"),
        .text = text_field(entry, withholds ? "Withhold" : "Remark"),
        .withholds = withholds,
        .condition = expression_field(entry, "Condition"),
    };
    if (!rule.condition)
        entry_fail(entry, "Condition is missing");
    entry_append(entry, entry->reader->catalogue->rules, rule);
}

static const char *entry_name(Entry *entry) {
    return field(entry, *field(entry, "MetricName") ? "MetricName" : "EventName");
}

static void lower_key(const char *name, char key[static EVENT_TEXT_LIMIT]) {
    snprintf(key, EVENT_TEXT_LIMIT, "%s", name);
    for (; *key; key++)
        *key = (char)tolower((unsigned char)*key);
}

static void read_entry(Entry *entry) {
    char key[EVENT_TEXT_LIMIT];
    lower_key(field(entry, "ArchStdEvent"), key);
    Name standard;
    if (*key && names_find(&entry->reader->standard_names, key, &standard))
        entry->standard = entry->reader->standard[standard];
    else if (*key)
        entry_fail(entry, "ArchStdEvent %s is in no file beside a mapfile.csv; name the whole tree", key);

    if (strlen(entry_name(entry)) >= EVENT_TEXT_LIMIT)
        entry_fail(entry, "its name is longer than %d characters", EVENT_TEXT_LIMIT - 1);
    else if (*field(entry, "MetricName"))
        read_metric(entry);
    else if (*field(entry, "MetricExpr"))
        entry_fail(entry, "MetricName is missing");
    else if (!is_for_core(entry))
        return; /* Other PMUs cannot tell cgroups apart. */
    else if (*field(entry, "EventName"))
        read_event(entry);
    else if (*field(entry, "CounterGroup"))
        read_counter_group(entry);
    else if (*field(entry, "AppliesTo"))
        read_rule(entry);
    else if (json_object_object_length(entry->own) > 0 && !*field(entry, "CountersNumGeneric"))
        entry_fail(entry, "it has neither a MetricName nor an EventName");
}

static void keep_standard_entry(Entry *entry) {
    char key[EVENT_TEXT_LIMIT];
    lower_key(entry_name(entry), key);
    CatalogueReader *reader = entry->reader;
    size_t n_names = names_count(&reader->standard_names);
    Name name;
    if (!*key)
        return;
    if (ARRAY_RESERVE(reader->standard, reader->standard_capacity, n_names + 1) < 0 ||
        names_add_raw(&reader->standard_names, key, &name) < 0) {
        entry->result = error_no_memory(entry->error);
        return;
    }
    if (name < n_names)
        json_object_put(reader->standard[name]);
    reader->standard[name] = json_object_get(entry->own);
}

static int read_entries(CatalogueReader *reader, json_object *array, void (*read_one)(Entry *), Error *error) {
    if (!json_object_is_type(array, json_type_array))
        return error_set(error, EBADMSG, "it is not a JSON array of events and metrics");
    for (size_t i = 0; i < json_length(array); i++) {
        Entry entry = {.reader = reader, .own = json_object_array_get_idx(array, i), .error = error};
        if (!json_object_is_type(entry.own, json_type_object))
            return error_set(error, EBADMSG, "entry %zu is not a JSON object", i + 1);
        read_one(&entry);
        if (entry.result < 0) {
            const char *name = entry_name(&entry);
            error_prefix(error, "entry %zu%s%.80s", i + 1, *name ? ", " : "", name);
            return entry.result;
        }
    }
    return 0;
}

static int read_group_descriptions(CatalogueReader *reader, json_object *object, Error *error) {
    Entry entry = {.reader = reader, .own = object, .error = error};
    if (*field(&entry, "MetricName") || *field(&entry, "EventName"))
        return error_set(error, EBADMSG, "events and metrics must be in a JSON array: put [ and ] around them");
    json_object_object_foreach(object, name, text) {
        (void)text;
        GroupDescription description = {keep(&entry, name), text_field(&entry, name)};
        entry_append(&entry, reader->catalogue->group_descriptions, description);
    }
    return entry.result;
}

static int parse_file(const char *text, size_t size, json_object **ret, Error *error) {
    size_t mark = text_blank_length(text, size);
    int r = json_parse(text + mark, size - mark, ret, error);
    if (r >= 0 && (json_member(*ret, "Events", json_type_array) || json_member(*ret, "Metrics", json_type_array)))
        return error_set(error, EBADMSG,
                         "this is Intel's perfmon format, not perf's; use Linux's tools/perf/pmu-events, or convert it "
                         "with perfmon's scripts/create_perf_json.py");
    return r;
}

int catalogue_read_json(CatalogueReader *reader, const char *text, size_t size, Error *error) {
    AUTO_JSON json_object *tree = NULL;
    int r = parse_file(text, size, &tree, error);
    if (r < 0)
        return r;
    if (json_object_is_type(tree, json_type_object))
        return read_group_descriptions(reader, tree, error);
    return read_entries(reader, tree, read_entry, error);
}

int catalogue_read_standard_json(CatalogueReader *reader, const char *text, size_t size, Error *error) {
    AUTO_JSON json_object *tree = NULL;
    int r = parse_file(text, size, &tree, error);
    return r < 0 ? r : read_entries(reader, tree, keep_standard_entry, error);
}
