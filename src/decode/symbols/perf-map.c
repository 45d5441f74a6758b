#include "decode/symbols/perf-map.h"

#include <sys/stat.h>

#include "base/array.h"
#include "base/packed-bytes.h"
#include "base/text.h"

#define DIGESTED_SIZE 4096
/* The later part is read again each time, so it stays below this and an eighth of the rest. */
#define SMALL_GROWTH ((uint64_t)256 * 1024)

/* 7f3a5c0d1e40 1c0 JS:*parse /srv/app.js:12:3, or with 0x before both numbers. */
static int add_line(SymbolList *list, char *line) {
    char *size_text, *name;
    ListedSymbol symbol = {strtoull(line, &size_text, 16)};
    uint64_t size = strtoull(size_text, &name, 16);
    if (size_text == line || *name != ' ' || size == 0 || __builtin_add_overflow(symbol.start, size, &symbol.end))
        return 0;
    name = text_strip(name);
    return *name ? symbol_list_add(list, symbol, name) : 0;
}

static int compare_starts(const void *left, const void *right) {
    const ListedSymbol *a = left, *b = right;
    return COMPARE(a->start, b->start) ?: COMPARE(a->name_at, b->name_at);
}

/* Names are stored in the order of their lines. */
static void drop_overridden(SymbolList *list) {
    ARRAY_SORT(list->items, list->n_items, compare_starts);
    size_t n_kept = 0;
    for (size_t i = 0; i < list->n_items; i++) {
        ListedSymbol symbol = list->items[i], *before = n_kept ? &list->items[n_kept - 1] : NULL;
        if (!before || before->end <= symbol.start)
            list->items[n_kept++] = symbol;
        else if (before->name_at < symbol.name_at)
            *before = symbol;
    }
    list->n_items = n_kept;
}

int perf_map_pack(char *text, Buffer *ret_table) {
    CLEANUP(symbol_list_clear) SymbolList list = {0};
    for (char *line; (line = strsep(&text, "\n")) && text;)
        if (add_line(&list, line) < 0)
            return -ENOMEM;
    drop_overridden(&list);
    return symbol_list_pack(&list, ret_table);
}

static uint64_t digest_before(int fd, uint64_t position) {
    char bytes[DIGESTED_SIZE];
    size_t size = (size_t)MIN(position, sizeof bytes);
    return pread(fd, bytes, size, (off_t)(position - size)) == (ssize_t)size ? stable_hash(bytes, size, 0) : 0;
}

int perf_map_read(int fd, MapPosition known, Buffer *ret) {
    struct stat status;
    if (fstat(fd, &status) < 0)
        return negative_errno();
    uint64_t end = (uint64_t)status.st_size;
    bool extends = known.size > 0 && known.size <= end &&
                   end - known.size < SMALL_GROWTH + MIN(known.size, PERF_MAP_SIZE_LIMIT) / 8 &&
                   digest_before(fd, known.size) == known.digest;
    uint64_t start = extends ? known.size : end - MIN(end, PERF_MAP_SIZE_LIMIT);
    AUTO_FREE char *text = malloc((size_t)(end - start) + 1);
    ssize_t size = text ? pread(fd, text, (size_t)(end - start), (off_t)start) : -1;
    if (size < 0)
        return negative_errno();
    text[size] = '\0';

    const char *last_newline = memrchr(text, '\n', (size_t)size);
    uint64_t whole_end = start + (last_newline ? (uint64_t)(last_newline - text) + 1 : 0);
    CodeTables tables = {.position = extends ? known : (MapPosition){whole_end, digest_before(fd, whole_end)}};
    CLEANUP(buffer_clear) Buffer symbols = {0};
    if (perf_map_pack(extends || start == 0 ? text : strchrnul(text, '\n'), &symbols) < 0)
        return -ENOMEM;
    *(extends ? &tables.later_symbols : &tables.symbols) = symbols;
    return code_tables_pack(&tables, ret);
}

int perf_map_extend(Buffer *bytes, const Buffer *earlier_bytes) {
    CodeTables tables = code_tables_view(bytes), earlier = code_tables_view(earlier_bytes);
    if (tables.symbols.size > 0)
        return 0;
    if (tables.position.size != earlier.position.size || tables.position.digest != earlier.position.digest)
        return -ESTALE;
    tables.symbols = earlier.symbols;
    CLEANUP(buffer_clear) Buffer whole = {0};
    if (code_tables_pack(&tables, &whole) < 0)
        return -ENOMEM;
    Buffer part = *bytes;
    *bytes = whole;
    whole = part;
    return 0;
}
