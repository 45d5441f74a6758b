#include "pmu/event-spec.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"

#define COUNTING_MODIFIERS "ukhIGH"
#define ALL_MODIFIERS COUNTING_MODIFIERS "pPSDWebRX"

static bool is_among(const char *word, const char *const *words) {
    while (*words && strcasecmp(word, *words) != 0)
        words++;
    return *words != NULL;
}

static int copy_lower(char *into, size_t size, const char *text, Error *error) {
    if (strlen(text) >= size)
        return error_set(error, EINVAL, "\"%s\" is longer than %zu characters", text, size - 1);
    do
        *into++ = (char)tolower((unsigned char)*text);
    while (*text++);
    return 0;
}

int event_number_parse(const char *text, uint64_t *ret) {
    if (strncasecmp(text, "0x", 2) != 0)
        return text_parse_u64(text, ret);
    size_t n_digits = strspn(text + 2, "0123456789abcdefABCDEF");
    if (n_digits == 0 || text[2 + n_digits])
        return -EINVAL;
    errno = 0;
    *ret = strtoull(text, NULL, 16);
    return -errno;
}

int event_terms_set(EventTerms *terms, const char *name, uint64_t value, Error *error) {
    EventTerm term = {.value = value};
    int r = copy_lower(term.name, sizeof term.name, name, error);
    if (r < 0)
        return r;

    size_t i = 0;
    while (i < terms->n && strcmp(terms->items[i].name, term.name) < 0)
        i++;
    if (i == terms->n || strcmp(terms->items[i].name, term.name) != 0) {
        if (terms->n == EVENT_TERM_LIMIT)
            return error_set(error, EINVAL, "it has more than %d terms", EVENT_TERM_LIMIT);
        memmove(&terms->items[i + 1], &terms->items[i], (terms->n++ - i) * sizeof term);
    }
    terms->items[i] = term;
    return 0;
}

int event_terms_override(EventTerms *terms, const EventTerms *more, Error *error) {
    int r = 0;
    for (size_t i = 0; i < more->n && r >= 0; i++)
        r = event_terms_set(terms, more->items[i].name, more->items[i].value, error);
    return r;
}

uint64_t event_terms_get(const EventTerms *terms, const char *name) {
    for (size_t i = 0; i < terms->n; i++)
        if (strcmp(terms->items[i].name, name) == 0)
            return terms->items[i].value;
    return 0;
}

void event_terms_format(const EventTerms *terms, char *text, size_t size) {
    size_t length = 0;
    text[0] = '\0';
    for (size_t i = 0; i < terms->n && length < size; i++)
        if (terms->items[i].value)
            length += (size_t)snprintf(text + length, size - length, "%s%s=%#" PRIx64, length ? "," : "",
                                       terms->items[i].name, terms->items[i].value);
}

static int parse_term(char *term, bool is_first, EventSpec *spec, Error *error) {
    static const char *const flags[] = {"edge", "inv", "any", NULL};
    static const char *const not_encoding[] = {"period", "freq", "metric-id", "percore", NULL};

    char *value = term;
    const char *name = text_strip(strsep(&value, "="));
    if (!*name)
        return error_set(error, EINVAL, "a name is missing");
    if (is_among(name, not_encoding))
        return 0;
    if (!value && is_first && !spec->name[0] && !is_among(name, flags))
        return copy_lower(spec->name, sizeof spec->name, name, error);
    if (value && strcasecmp(name, "name") == 0) {
        snprintf(spec->label, sizeof spec->label, "%s", text_strip(value));
        return 0;
    }
    uint64_t number = 1;
    if (value && event_number_parse(text_strip(value), &number) < 0)
        return error_set(error, EINVAL, "the value of %s is not a 64-bit number", name);
    return event_terms_set(&spec->terms, name, number, error);
}

static bool are_modifiers(const char *text) {
    return text[strspn(text, ALL_MODIFIERS "UK")] == '\0';
}

static void keep_modifiers(const char *text, EventSpec *spec) {
    size_t n = 0;
    for (const char *letter = COUNTING_MODIFIERS; *letter; letter++)
        if (strchr(text, *letter) || (strchr("uk", *letter) && strchr(text, toupper(*letter))))
            spec->modifiers[n++] = *letter;
}

/* Takes away all that surrounds the name and the terms, and points *text at those. */
static int parse_surroundings(char **text, EventSpec *spec, Error *error) {
    int r = 0;
    char *bracket = strstr(*text, " [");
    if (bracket) {
        *bracket = '\0';
        bracket[2 + strcspn(bracket + 2, "]")] = '\0';
        r = copy_lower(spec->pmu, sizeof spec->pmu, bracket + 2, error);
    }

    char *opening = strchr(*text, '/');
    char *closing = strrchr(*text, opening ? '/' : ':');
    if (opening && opening == closing)
        return error_set(error, EINVAL, "the closing slash is missing");
    if (opening && !are_modifiers(closing + 1 + (closing[1] == ':')))
        return error_set(error, EINVAL, "\"%s\" are not modifiers", closing + 1);
    if (opening || (closing && are_modifiers(closing + 1))) {
        keep_modifiers(closing + 1, spec);
        *closing = '\0';
    }
    if (!opening || r < 0)
        return r;

    /* perf also takes `event/terms/`. No PMU's name has a dot or a dash. */
    const char *before = strsep(text, "/");
    if (strpbrk(before, ".-"))
        return copy_lower(spec->name, sizeof spec->name, before, error);
    return copy_lower(spec->pmu, sizeof spec->pmu, before, error);
}

int event_spec_parse(const char *text, EventSpec *ret, Error *error) {
    char copy[EVENT_TEXT_LIMIT];
    if (snprintf(copy, sizeof copy, "%s", text) >= (int)sizeof copy)
        return error_set(error, EINVAL, "event \"%.40s...\" is longer than %zu characters", text, sizeof copy - 1);

    EventSpec spec = {0};
    char *rest = text_strip(copy);
    int r = parse_surroundings(&rest, &spec, error);
    for (bool is_first = true; rest && r >= 0; is_first = false)
        r = parse_term(strsep(&rest, ","), is_first, &spec, error);
    if (r < 0) {
        error_prefix(error, "event \"%s\"", text);
        return r;
    }
    *ret = spec;
    return 0;
}

size_t event_list_item_length(const char *list) {
    bool between_slashes = false;
    size_t length = 0;
    for (; list[length] && (between_slashes || !strchr(",}", list[length])); length++)
        between_slashes ^= list[length] == '/';
    return length;
}

bool pmu_name_is_core(const char *name) {
    return strcmp(name, "cpu") == 0 || text_after(name, "cpu_") || text_after(name, "armv") ||
           text_after(name, "apple_");
}
