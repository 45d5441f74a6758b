#include "report/status/status.h"

#include <inttypes.h>
#include <string.h>

#include "base/quantity.h"
#include "base/text.h"
#include "output/result.h"

#define LABEL_WIDTH 14
#define STATE_WIDTH 9
#define TEXT_SIZE (2 * sizeof(Error))

static uint64_t number(json_object *object, const char *key) {
    uint64_t value = 0;
    json_member_u64(object, key, &value);
    return value;
}

/* The daemon may be on another host, so nothing that it sends is taken to be printable. */
static void print_text(const char *text, FILE *out) {
    char escaped[TEXT_SIZE];
    text_escape_controls(escaped, sizeof escaped, text ? text : "n/a");
    fputs(escaped, out);
}

static bool cut_suffix(char *name, const char *suffix) {
    size_t length = strlen(name);
    if (length <= strlen(suffix) || strcmp(name + length - strlen(suffix), suffix) != 0)
        return false;
    name[length - strlen(suffix)] = '\0';
    return true;
}

/* A member's name gives its unit. */
static void print_member(const char *key, json_object *value, FILE *out) {
    Word name = word_format("%s", key);
    bool is_number = json_object_is_type(value, json_type_int);
    bool is_time = is_number && cut_suffix(name.text, "_ns");
    bool is_size = is_number && (cut_suffix(name.text, "_bytes") || strcmp(key, "bytes") == 0);
    for (char *at = name.text; (at = strchr(at, '_'));)
        *at = ' ';
    print_text(name.text, out);
    fputc(' ', out);
    if (is_time)
        fputs(duration_format(json_object_get_int64(value)).text, out);
    else if (is_size)
        fputs(size_format(json_object_get_uint64(value)).text, out);
    else
        print_text(json_object_get_string(value), out);
}

static bool is_plain(json_object *value) {
    return !json_object_is_type(value, json_type_object) && !json_object_is_type(value, json_type_array);
}

static bool has_plain_members(json_object *object) {
    if (!object)
        return false;
    json_object_object_foreach(object, key, value) {
        (void)key;
        if (value && is_plain(value))
            return true;
    }
    return false;
}

/* Plain members on one line; a member that is null has nothing to say. Returns how many there were. */
static size_t print_plain_members(json_object *object, FILE *out) {
    size_t n = 0;
    if (!json_object_is_type(object, json_type_object))
        return 0;
    json_object_object_foreach(object, key, value) {
        if (!value || !is_plain(value))
            continue;
        fputs(n++ ? ", " : "", out);
        print_member(key, value, out);
    }
    return n;
}

/* Then a line for each element of its arrays. */
static void print_details(json_object *object, int indent, FILE *out) {
    print_plain_members(object, out);
    fputc('\n', out);
    if (!object)
        return;
    json_object_object_foreach(object, key, value) {
        (void)key;
        for (size_t i = 0; json_object_is_type(value, json_type_array) && i < json_length(value); i++) {
            json_object *element = json_object_array_get_idx(value, i);
            fprintf(out, "%*s", indent, "");
            if (!print_plain_members(element, out))
                print_text(json_object_get_string(element), out);
            fputc('\n', out);
        }
    }
}

static void print_source(json_object *source, const Style *style, FILE *out) {
    const char *name = json_member_string(source, "name");
    const char *state = json_member_string(source, "state");
    const char *reason = json_member_string(source, "reason");
    json_object *details = json_member(source, "details", json_type_object);
    if (!name || !state)
        return;

    const char *colour = strcmp(state, "ok") == 0 ? style->good : style->notice;
    fputs("  ", out);
    print_text(word_format("%-*s", LABEL_WIDTH - 2, name).text, out);
    fputs(strcmp(state, "failed") == 0 ? style->bad : colour, out);
    print_text(word_format("%-*s", reason || has_plain_members(details) ? STATE_WIDTH : 0, state).text, out);
    fputs(style->reset, out);
    if (reason) {
        print_text(reason, out);
        if (has_plain_members(details))
            fprintf(out, "\n%*s", LABEL_WIDTH + STATE_WIDTH, "");
    }
    print_details(details, LABEL_WIDTH + STATE_WIDTH, out);
}

static void print_label(const char *label, const Style *style, FILE *out) {
    fprintf(out, "%s%-*s%s", style->bold, LABEL_WIDTH, label, style->reset);
}

static void print_cost(json_object *status, FILE *out) {
    uint64_t cpu_ns;
    uint64_t bytes;
    if (json_member_u64(status, "cpu_time_ns", &cpu_ns))
        fprintf(out, "%s of CPU since the start (%.3f%% of one)", amount_format(cpu_ns).text,
                100 * (double)cpu_ns / (double)MAX(number(status, "uptime_ns"), 1));
    else
        fputs("CPU n/a", out);
    fprintf(out, ", memory %s\n", json_member_u64(status, "resident_bytes", &bytes) ? size_format(bytes).text : "n/a");
}

static void print_status(json_object *status, const Style *style, FILE *out) {
    print_label("Daemon", style, out);
    fputs("perfcmpd ", out);
    print_text(json_member_string(status, "version"), out);
    fprintf(out, ", process %" PRIu64 " of user %" PRIu64 ", up %s\n", number(status, "pid"), number(status, "uid"),
            duration_format((int64_t)number(status, "uptime_ns")).text);

    print_label("Epochs", style, out);
    fprintf(out, "%" PRIu64 " so far, one every %s, %" PRIu64 " missed\n", number(status, "epochs"),
            duration_format((int64_t)number(status, "interval_ns")).text, number(status, "missed_epochs"));
    print_label("Cost", style, out);
    print_cost(status, out);
    print_label("Clients", style, out);
    fprintf(out, "%" PRIu64 " connected, %" PRIu64 " dropped\n", number(status, "clients"),
            number(status, "dropped_clients"));
    print_label("History", style, out);
    print_details(json_member(status, "store", json_type_object), LABEL_WIDTH, out);
    print_label("Alerts", style, out);
    print_details(json_member(status, "alerts", json_type_object), LABEL_WIDTH, out);

    fprintf(out, "%sSources%s\n", style->bold, style->reset);
    json_object *sources = json_member(status, "sources", json_type_array);
    for (size_t i = 0; i < json_length(sources); i++)
        print_source(json_object_array_get_idx(sources, i), style, out);
}

/* A row for each plain value, named by its path. */
static void add_leaves(Result *table, const char *path, json_object *value) {
    char text[TEXT_SIZE];
    if (is_plain(value)) {
        result_row(table);
        text_escape_controls(text, sizeof text, path);
        result_add(table, (Column){"name"}, cell_text(text));
        text_escape_controls(text, sizeof text, value ? json_object_get_string(value) : "");
        result_add(table, (Column){"value"}, cell_text(text));
    } else if (json_object_is_type(value, json_type_array)) {
        for (size_t i = 0; i < json_length(value); i++) {
            json_object *element = json_object_array_get_idx(value, i);
            const char *name = json_member_string(element, "name");
            snprintf(text, sizeof text, "%s.%s", path, name ? name : word_format("%zu", i).text);
            add_leaves(table, text, element);
        }
    } else {
        json_object_object_foreach(value, key, member) {
            snprintf(text, sizeof text, "%s%s%s", path, *path ? "." : "", key);
            add_leaves(table, text, member);
        }
    }
}

void status_show(Output *out, json_object *status) {
    if (out->format == OUTPUT_JSON) {
        output_members(out, status);
    } else if (out->format == OUTPUT_CSV) {
        Result table = {out};
        add_leaves(&table, "", status);
        result_end(&table);
    } else {
        print_status(status, out->style, out->file);
    }
}
