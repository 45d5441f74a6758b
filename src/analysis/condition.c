#include "analysis/condition.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

#define CONDITION_LENGTH_LIMIT 100

static int parse_bound(char *text, Condition *condition, Error *error) {
    bool is_signed = *text == '+' || *text == '-', negative = *text == '-';
    text = text_strip(text + is_signed);
    bool is_percent = *text && text[strlen(text) - 1] == '%';
    if (is_percent && !is_signed)
        return error_set(error, EINVAL, "%s could be a change or a level; write +%s or -%s for a change", text, text,
                         text);

    condition->kind = is_percent ? CONDITION_PERCENT : is_signed ? CONDITION_DIFFERENCE : CONDITION_LEVEL;
    if (is_percent) {
        const char *rest = decimal_parse(text, &condition->bound);
        if (!rest || strcmp(text_skip_blanks(rest), "%") != 0)
            return error_set(error, EINVAL, "'%s' is not a percentage; write it like 20%% or 2.5%%", text);
    } else if (condition->on_elapsed) {
        int64_t ns;
        int r = duration_parse(text, &ns, error);
        if (r < 0)
            return r;
        condition->bound = (double)ns;
    } else {
        condition->per_second = strchr(text, '/') != NULL;
        int r = field_parse_value(condition->field, text, &condition->bound, error);
        if (r < 0)
            return r;
    }
    condition->bound *= negative ? -1 : 1;
    return 0;
}

int condition_parse(const char *text, Condition *ret, Error *error) {
    char copy[CONDITION_LENGTH_LIMIT + 1];
    snprintf(copy, sizeof copy, "%s", text);
    char *sign = strpbrk(text_fold_blanks(copy), "<>");
    if (!sign || strlen(text) > CONDITION_LENGTH_LIMIT)
        return error_set(error, EINVAL, "'%.100s' is not a condition; write it like 'run_delay>+20%%', with the quotes",
                         text);

    Condition condition = {.above = *sign == '>', .or_equal = sign[1] == '='};
    *sign = '\0';
    const char *name = text_strip(copy);
    condition.on_elapsed = strcasecmp(name, ELAPSED_NAME) == 0;
    int r = condition.on_elapsed ? 0 : field_parse(name, &condition.field, error);
    if (r < 0)
        error_write(error, 0, "%s, " ELAPSED_NAME, error ? error->message : "");
    if (r >= 0)
        r = parse_bound(text_strip(sign + 1 + condition.or_equal), &condition, error);
    if (r >= 0)
        *ret = condition;
    return r;
}

Outcome condition_judge(const Condition *condition, const Change *change) {
    bool compares = condition->kind != CONDITION_LEVEL;
    if (isnan(change->after) || (compares && isnan(change->before)))
        return OUTCOME_NOT_MEASURED;

    double value = compares ? change->after - change->before : change->after;
    if (condition->kind == CONDITION_PERCENT)
        value = change_percent(change->before, change->after);
    bool met = value == condition->bound ? condition->or_equal : (value > condition->bound) == condition->above;
    if (!met)
        return OUTCOME_NOT_MET;

    /* `cpu_time<+10%` asks for the lack of a change. */
    bool asks_for_change = compares && (condition->above ? condition->bound >= 0 : condition->bound <= 0);
    return asks_for_change && !field_is_extreme(condition->field) && change_is_noise(change) ? OUTCOME_NOISE
                                                                                             : OUTCOME_MET;
}
