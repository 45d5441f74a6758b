#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "base/quantity.h"
#include "base/settings-private.h"
#include "base/text.h"

#define SAMPLE_WIDTH 78

static int parse_bool(const char *text, uint64_t *ret, Error *error) {
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    for (size_t i = 0; i < N_ELEMENTS(words); i++)
        if (strcasecmp(text, words[i]) == 0) {
            *ret = i % 2;
            return 0;
        }
    return error_set(error, EINVAL, "'%.100s' is neither yes nor no", text);
}

static int parse_value(const Setting *setting, const char *text, uint64_t *ret, Error *error) {
    int64_t ns = 0;
    int r;
    switch (setting->type) {
    case SETTING_BOOL:
        return parse_bool(text, ret, error);
    case SETTING_NUMBER:
        return text_parse_u64(text, ret) < 0 ? error_set(error, EINVAL, "'%.100s' is not a whole number", text) : 0;
    case SETTING_DURATION:
        r = duration_parse(text, &ns, error);
        *ret = (uint64_t)ns;
        return r;
    case SETTING_SIZE:
        return size_parse(text, ret, error);
    case SETTING_PERCENT:
        return percent_parse(text, ret, error);
    default:
        return 0;
    }
}

static Word format_value(const Setting *setting, uint64_t number) {
    switch (setting->type) {
    case SETTING_DURATION:
        return duration_format((int64_t)number);
    case SETTING_SIZE:
        return size_format(number);
    case SETTING_PERCENT:
        return word_format("%g%%", (double)number / 10000);
    default:
        return word_format("%" PRIu64, number);
    }
}

static int store_value(SettingValue *value, const char *text, uint64_t number, Error *error) {
    char *copy = strdup(text);
    if (!copy)
        return error_no_memory(error);
    free(value->text);
    value->text = copy;
    value->number = number;
    return 0;
}

int setting_assign(SettingsBlock *block, size_t index, const char *text, Error *error) {
    const Setting *setting = &block->section->settings[index];
    uint64_t number = 0;
    int r = parse_value(setting, text, &number, error);
    if (r >= 0 && setting->check)
        r = setting->check(text, error);
    if (r < 0)
        return r;
    if (number < setting->minimum)
        return error_set(error, ERANGE, "%.100s is below the minimum of %s", text,
                         format_value(setting, setting->minimum).text);
    if (setting->maximum && number > setting->maximum)
        return error_set(error, ERANGE, "%.100s is above the maximum of %s", text,
                         format_value(setting, setting->maximum).text);
    block->values[index].given = true;
    return store_value(&block->values[index], text, number, error);
}

int settings_add_block(Settings *settings, const SettingsSection *section, const char *label, SettingsBlock **ret,
                       Error *error) {
    SettingsBlock *block = calloc(1, sizeof *block + section->n_settings * sizeof block->values[0]);
    if (!block)
        return error_no_memory(error);
    block->section = section;
    SettingsBlock **end = &settings->blocks;
    while (*end)
        end = &(*end)->next;
    *end = block;

    block->label = text_escape(label, strlen(label));
    int r = block->label ? 0 : error_no_memory(error);
    for (size_t i = 0; r >= 0 && i < section->n_settings; i++) {
        const char *initial = section->settings[i].initial;
        r = initial && *initial ? setting_assign(block, i, initial, error)
                                : store_value(&block->values[i], "", 0, error);
        block->values[i].given = false;
    }
    *ret = block;
    return r;
}

Settings *settings_free(Settings *settings) {
    while (settings && settings->blocks) {
        SettingsBlock *block = settings->blocks;
        settings->blocks = block->next;
        for (size_t i = 0; i < block->section->n_settings; i++)
            free(block->values[i].text);
        free(block->label);
        free(block);
    }
    free(settings);
    return NULL;
}

static SettingsBlock *find_block(SettingsBlock *block, const SettingsSection *section) {
    while (block && block->section != section)
        block = block->next;
    return block;
}

const SettingsBlock *settings_next_block(const Settings *settings, const SettingsSection *section,
                                         const SettingsBlock *previous) {
    return find_block(previous ? previous->next : settings->blocks, section);
}

const SettingsBlock *settings_block(const Settings *settings, const SettingsSection *section) {
    const SettingsBlock *block = find_block(settings->blocks, section);
    assert(block);
    return block;
}

uint64_t setting_number(const SettingsBlock *block, size_t index) {
    return block->values[index].number;
}

const char *setting_text(const SettingsBlock *block, size_t index) {
    return block->values[index].text;
}

bool setting_given(const SettingsBlock *block, size_t index) {
    return block->values[index].given;
}

const char *settings_label(const SettingsBlock *block) {
    return block->label;
}

int settings_override(Settings *settings, const SettingsSection *section, size_t index, const char *text,
                      Error *error) {
    SettingsBlock *block = find_block(settings->blocks, section);
    assert(block);
    return setting_assign(block, index, text, error);
}

int settings_keep_running_values(Settings *reloaded, const Settings *running, Error *error) {
    for (SettingsBlock *block = reloaded->blocks; block; block = block->next)
        for (size_t i = 0; !block->section->labelled && i < block->section->n_settings; i++) {
            const Setting *setting = &block->section->settings[i];
            const SettingValue *old = &settings_block(running, block->section)->values[i];
            SettingValue *value = &block->values[i];
            bool same =
                setting->type == SETTING_TEXT ? strcmp(value->text, old->text) == 0 : value->number == old->number;
            if (!setting->needs_restart || same)
                continue;

            log_warning("[%s] %s stays '%s' until a restart", block->section->name, setting->key, old->text);
            int r = store_value(value, old->text, old->number, error);
            if (r < 0)
                return r;
        }
    return 0;
}

static void print_comment(const char *text, FILE *out) {
    while (*text) {
        size_t length = strcspn(text, " ");
        while (text[length] && length + 1 + strcspn(text + length + 1, " ") <= SAMPLE_WIDTH - 2)
            length += 1 + strcspn(text + length + 1, " ");
        fprintf(out, "# %.*s\n", (int)length, text);
        text += length + strspn(text + length, " ");
    }
}

void settings_print_sample(const SettingsSection *const *sections, FILE *out) {
    for (; *sections; sections++) {
        const SettingsSection *section = *sections;
        fprintf(out, section->labelled ? "\n#[%s NAME]\n" : "\n[%s]\n", section->name);
        for (size_t i = 0; i < section->n_settings; i++) {
            const Setting *setting = &section->settings[i];
            const char *initial = setting->initial ? setting->initial : "";
            fputs(i > 0 ? "\n" : "", out);
            print_comment(setting->help ? setting->help : "", out);
            if (setting->needs_restart)
                print_comment("A change needs a restart.", out);
            fprintf(out, "#%s =%s%s\n", setting->key, *initial ? " " : "", initial);
        }
    }
}
