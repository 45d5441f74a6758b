#include "model/field.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "model/section-blame.h"
#include "model/section-cgroups.h"
#include "model/section-schedstat.h"

const FieldInfo fields[N_FIELDS] = {
#define USAGE(field, usage, id, ...) [field] = {__VA_ARGS__, .section = SECTION_CGROUPS, .column = (usage)},
#define FIELD(field, ...) [field] = {__VA_ARGS__},
#include "model/field-table.def"
};

SectionMask field_sections(Field field) {
    SectionMask sections = SECTION_BIT(fields[field].section);
    if (field == FIELD_RUN_DELAY)
        sections |= SECTION_BIT(SECTION_BLAME);
    if (fields[field].is_whole_by_cpu)
        sections |= SECTION_BIT(SECTION_CPUS);
    return fields[field].schedstat ? sections | SECTION_BIT(SECTION_SCHED_CPUS) : sections;
}

double field_value(Field field, Amount amount) {
    if (amount.covered_ns == 0 || (fields[field].percentile > 0 && !field_is_extreme(field) && amount.value == 0))
        return NAN;
    if (fields[field].unit == UNIT_WAIT)
        return (double)amount.value;
    return (double)amount.value * NS_PER_SECOND / (double)amount.covered_ns;
}

static bool spells(const char *text, const char *name) {
    for (; *name; text++, name++)
        if (*name == '_' ? !*text || !strchr("_- ", *text) : tolower((unsigned char)*text) != *name)
            return false;
    return !*text;
}

int field_parse(const char *text, Field *ret, Error *error) {
    Error names = {""};
    for (Field field = 0; field < N_FIELDS; field++) {
        if (!fields[field].metric)
            continue;
        if (spells(text, fields[field].metric)) {
            *ret = field;
            return 0;
        }
        error_write(&names, 0, "%s%s%s", names.message, *names.message ? ", " : "", fields[field].metric);
    }
    return error_set(error, EINVAL, "'%.100s' is not a metric; there are %s", text, names.message);
}

static bool parse_value(FieldUnit unit, char *text, double *ret) {
    size_t length = strlen(text);
    if (unit != UNIT_WAIT && length > 2 && strcasecmp(text + length - 2, "/s") == 0)
        text[length - 2] = '\0';

    const char *rest = decimal_parse(text_strip(text), ret);
    if (unit == UNIT_COUNT)
        return rest && !*rest;
    if (unit == UNIT_TIME && rest && strcmp(text_skip_blanks(rest), "%") == 0) {
        *ret = *ret / 100 * NS_PER_SECOND;
        return true;
    }
    /* A bare number could be in any unit of time. */
    int64_t ns;
    if (!strpbrk(text, "smhSMH") || duration_parse(text, &ns, NULL) < 0)
        return false;
    *ret = (double)ns;
    return true;
}

int field_parse_value(Field field, const char *text, double *ret, Error *error) {
    static const char *const examples[] = {
        [UNIT_COUNT] = "500/s", [UNIT_TIME] = "200ms/s, or 20% of a CPU", [UNIT_WAIT] = "5ms"};
    const FieldInfo *info = &fields[field];
    Word copy = word_format("%s", text);
    if (strlen(text) >= sizeof copy.text || !parse_value(info->unit, text_strip(copy.text), ret))
        return error_set(error, EINVAL, "'%.100s' is not an amount of %s; write it like %s", text, info->metric,
                         examples[info->unit]);
    return 0;
}

Word field_format_total(Field field, double amount) {
    if (isnan(amount))
        return word_format("n/a");
    if (fields[field].unit == UNIT_COUNT)
        return word_format("%.0f", amount);
    return amount_format((uint64_t)fmin(fmax(round(amount), 0), 0x1p63));
}

Word field_format(Field field, double value) {
    if (fields[field].unit == UNIT_COUNT && !isnan(value))
        return word_format("%.*f/s", value > 0 && value < 9.95, value);
    Word amount = field_format_total(field, value);
    return fields[field].unit == UNIT_TIME && value >= 0.5 ? word_format("%s/s", amount.text) : amount;
}
