/*
 * inih parses the file: its comment lines, indentation, keys and values. Three things are done here, where inih would
 * lose text without a word. It tells of no heading that lacks keys and cuts headings to 49 bytes, so they are taken as
 * the lines are handed to it. It would find a comment within quotes, so a value's own comment is cut here. And it knows
 * nothing of the titles and no-break spaces that come along with pasted text.
 */
#include <assert.h>
#include <ctype.h>
#include <ini.h>
#include <string.h>

#include "base/settings-private.h"
#include "base/slice.h"
#include "base/text.h"

#define NO_BREAK_SPACE "\xc2\xa0"
#define LABELLED_BLOCK_LIMIT 256

typedef struct Reader {
    const SettingsSection *const *sections;
    SettingsScope scope;
    Settings *settings;
    Lines lines;
    size_t title_line; /* the first line of other text above the first section */
    bool in_section;
    SettingsBlock *block; /* NULL in a section that is skipped */
    int result;
    Error *error;
} Reader;

/* Letter case does not matter, nor does a dash or blank for an underscore. */
static bool same_word(const char *typed, size_t length, const char *name) {
    for (size_t i = 0; i < length; i++)
        if (!name[i] ||
            (strchr("- ", typed[i]) ? '_' : tolower((unsigned char)typed[i])) != (name[i] == '-' ? '_' : name[i]))
            return false;
    return !name[length];
}

static bool find_setting(const SettingsSection *section, const char *key, size_t length, size_t *ret_index) {
    for (*ret_index = 0; *ret_index < section->n_settings; ++*ret_index)
        if (same_word(key, length, section->settings[*ret_index].key))
            return true;
    return false;
}

static const SettingsSection *section_with_key(const Reader *reader, const char *key, size_t length) {
    size_t index;
    const SettingsSection *const *section = reader->sections;
    while (*section && !find_setting(*section, key, length, &index))
        section++;
    return *section;
}

/* Cuts a trailing comment, then blanks, then a pair of quotes. */
static char *bare_value(char *value) {
    value = text_strip(value);
    char *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    for (char *at = closing ? closing + 1 : value; *at; at++)
        if ((*at == '#' || *at == ';') && (at == value || isspace((unsigned char)at[-1]))) {
            *at = '\0';
            break;
        }
    value = text_strip(value);
    if (!closing || closing[1])
        return value;
    *closing = '\0';
    return value + 1;
}

static int unknown_section(const Reader *reader, const char *name) {
    Error *error = reader->error;
    error_write(error, 0, "unknown section [%.100s]; the sections are", name);
    for (const SettingsSection *const *section = reader->sections; error && *section; section++)
        error_write(error, 0, "%s [%s%s]", error->message, (*section)->name, (*section)->labelled ? " NAME" : "");
    return -EINVAL;
}

static int enter_labelled(Reader *reader, const SettingsSection *section, const char *label) {
    if (!*label)
        return error_set(reader->error, EINVAL, "[%s] needs a name, as in [%s NAME]", section->name, section->name);

    size_t n_blocks = 0;
    for (const SettingsBlock *block = NULL; (block = settings_next_block(reader->settings, section, block)); n_blocks++)
        if (strcmp(block->label, label) == 0)
            return error_set(reader->error, EINVAL, "[%s %.100s] is on line %u already", section->name, label,
                             block->line);
    if (n_blocks >= LABELLED_BLOCK_LIMIT)
        return error_set(reader->error, E2BIG, "more than %d [%s] sections", LABELLED_BLOCK_LIMIT, section->name);
    return settings_add_block(reader->settings, section, label, &reader->block, reader->error);
}

static int enter_section(Reader *reader, char *line) {
    char *end = strchr(line, ']');
    if (!end || *bare_value(end + 1))
        return error_set(reader->error, EINVAL, "a section's line has the form [name], with nothing after it");
    *end = '\0';
    char *name = text_strip(line + 1);
    size_t length = strcspn(name, " \t:.");
    const char *label = name[length] ? bare_value(name + length + 1) : "";

    reader->in_section = true;
    reader->block = NULL;
    const SettingsSection *const *section = reader->sections;
    while (*section && !(same_word(name, length, (*section)->name) && ((*section)->labelled || !*label)))
        section++;
    if (!*section)
        return reader->scope == SETTINGS_SKIP_OTHERS ? 0 : unknown_section(reader, name);

    int r = 0;
    if ((*section)->labelled)
        r = enter_labelled(reader, *section, label);
    else
        reader->block = (SettingsBlock *)settings_block(reader->settings, *section);
    if (r >= 0)
        reader->block->line = (unsigned)reader->lines.number;
    return r;
}

/* A title or a shell prompt that was pasted along with the file. */
static bool is_title(const Reader *reader, const char *line) {
    return !reader->in_section && *line && !strchr("#;[", *line) && !strchr(line + strspn(line, "="), '=') &&
           !section_with_key(reader, line, strcspn(line, ": \t"));
}

/* inih's buffer is as large as the whole text may be. */
static char *next_line(char *buffer, int size, void *context) {
    Reader *reader = context;
    if (reader->result < 0 || !lines_next(&reader->lines))
        return NULL;
    assert(reader->lines.line.length < (size_t)size);
    char *end = buffer;
    for (Slice rest = reader->lines.line; rest.length > 0; end++) {
        bool is_blank = slice_skip(&rest, NO_BREAK_SPACE);
        *end = (char)(is_blank ? ' ' : *rest.text);
        rest = slice_from(rest, !is_blank);
    }
    *end = '\0';

    char *line = text_strip(buffer);
    if (*line == '[')
        reader->result = enter_section(reader, line);
    else if (!is_title(reader, line))
        return buffer;
    else if (!reader->title_line)
        reader->title_line = reader->lines.number;
    *buffer = '\0';
    return buffer;
}

static int unknown_key(const Reader *reader, const char *key) {
    Error *error = reader->error;
    const SettingsSection *home = section_with_key(reader, key, strlen(key));
    if (home)
        return error_set(error, EINVAL, "'%s' belongs in the section [%s%s]", key, home->name,
                         home->labelled ? " NAME" : "");
    if (!reader->block)
        return error_set(error, EINVAL, "unknown setting '%s', outside any section", key);

    const SettingsSection *section = reader->block->section;
    error_write(error, 0, "unknown setting '%s'; [%s] has", key, section->name);
    for (size_t i = 0; error && i < section->n_settings; i++)
        error_write(error, 0, "%s%s %s", error->message, i ? "," : "", section->settings[i].key);
    return -EINVAL;
}

static int assign(Reader *reader, const char *key, const char *text) {
    SettingsBlock *block = reader->block;
    size_t index;
    if (!block && reader->in_section)
        return 0;
    if (!block || !find_setting(block->section, key, strlen(key), &index))
        return unknown_key(reader, key);

    SettingValue *value = &block->values[index];
    if (value->line && strcmp(value->text, text) != 0)
        return error_set(reader->error, EINVAL, "%s was given another value on line %u", key, value->line);
    value->line = (unsigned)reader->lines.number;

    int r = setting_assign(block, index, text, reader->error);
    if (r < 0)
        error_prefix(reader->error, "%s", key);
    return r;
}

static int on_pair(void *context, const char *section, const char *key, const char *value) {
    (void)section;
    Reader *reader = context;
    AUTO_FREE char *copy = strdup(value);
    reader->result = copy ? assign(reader, key, bare_value(copy)) : error_no_memory(reader->error);
    return 1;
}

/* On failure, the line's number is where. */
static int read_all(Reader *reader) {
    /* Debian's inih takes its options at run time. */
    ini_use_stack = false;
    ini_initial_alloc = ini_max_line = SETTINGS_SIZE_LIMIT + 3;
    ini_allow_multiline = false;
    ini_allow_inline_comments = false;
    int bad_line = ini_parse_stream(next_line, reader, on_pair, reader);
    if (bad_line < 0)
        return error_no_memory(reader->error);
    if (!bad_line && reader->result >= 0 && !reader->in_section)
        bad_line = (int)reader->title_line;
    if (bad_line > 0) {
        reader->lines.number = (size_t)bad_line;
        return error_set(reader->error, EINVAL, "expected [section], key = value or a # comment");
    }

    for (SettingsBlock *block = reader->settings->blocks; reader->result >= 0 && block; block = block->next)
        if (block->section->check) {
            reader->lines.number = block->line;
            reader->result = block->section->check(block, reader->error);
        }
    return reader->result;
}

int settings_parse(const char *text, size_t size, const char *file_name, const SettingsSection *const *sections,
                   SettingsScope scope, Settings **ret, Error *error) {
    if (size > SETTINGS_SIZE_LIMIT)
        return error_set(error, EFBIG, "%s is larger than the limit of 256 KiB", file_name);
    if (size > 0 && memchr(text, '\0', size))
        return error_set(error, EINVAL, "%s:1: the file has NUL bytes, as UTF-16 does; save it as UTF-8", file_name);

    CLEANUP(settings_freep) Settings *settings = calloc(1, sizeof *settings);
    if (!settings)
        return error_no_memory(error);
    for (const SettingsSection *const *section = sections; *section; section++) {
        SettingsBlock *block;
        int r = (*section)->labelled ? 0 : settings_add_block(settings, *section, "", &block, error);
        if (r < 0)
            return r;
    }

    Reader reader = {.sections = sections, .scope = scope, .settings = settings, .error = error};
    reader.lines.rest = slice_from((Slice){size ? text : "", size}, text_blank_length(text, size));
    int r = read_all(&reader);
    if (r < 0) {
        error_prefix(error, "%s:%zu", file_name, reader.lines.number);
        return r;
    }
    *ret = TAKE_PTR(settings);
    return 0;
}
