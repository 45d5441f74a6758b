#include "decode/symbols/symbol-kernel.h"

#include <string.h>

#include "base/quantity.h"
#include "base/text.h"

/* The list gives no sizes. No function is this long, so what lies further from any symbol is unknown. */
#define FUNCTION_SIZE_LIMIT (UINT64_C(128) * 1024)

typedef struct KallsymsLine {
    uint64_t address;
    char type;
    const char *name;
    const char *module; /* "" for the kernel proper */
} KallsymsLine;

/* ffffffffc0a31040 t xfs_buf_lock<tab>[xfs] */
static bool parse_line(char *text, KallsymsLine *ret) {
    ret->address = strtoull(text, &text, 16);
    if (ret->address == 0 || strnlen(text, 4) < 4)
        return false;
    ret->type = text[1];
    text += 3;
    ret->name = strsep(&text, "\t");
    ret->module = text ? text : "";
    /* Padding before a function, and Arm's marks of code and data. */
    return !text_after(ret->name, "__pfx_") && *ret->name != '$';
}

static bool is_function(const KallsymsLine *line) {
    return strchr("wWtT", line->type) != NULL;
}

static int add_line(SymbolList *list, const KallsymsLine *line) {
    ListedSymbol symbol = {line->address, line->address + FUNCTION_SIZE_LIMIT, .open_ended = true};
    if (!is_function(line))
        return symbol_list_add(list, symbol, "");
    symbol.rank = line->type == 'T' ? 3 : line->type == 't' ? 2 : 1;
    /* The module comes first, where it costs nothing because neighbours share it. */
    char name[SYMBOL_NAME_LIMIT + 1];
    snprintf(name, sizeof name, "%s\t%s", line->module, line->name);
    return symbol_list_add(list, symbol, name);
}

int kallsyms_pack(char *text, Buffer *ret_table) {
    CLEANUP(symbol_list_clear) SymbolList list = {0};
    KallsymsLine before = {.type = 'd', .module = ""};
    for (char *raw; (raw = strsep(&text, "\n"));) {
        KallsymsLine line;
        if (!parse_line(raw, &line))
            continue;
        /* Data matters only where it ends a function. */
        if ((is_function(&line) || is_function(&before)) && add_line(&list, &line) < 0)
            return -ENOMEM;
        before = line;
    }
    return list.n_items ? symbol_list_pack(&list, ret_table) : -EACCES;
}

uint64_t kallsyms_address(const char *text, const char *name) {
    const char *line = strstr(text, word_format(" %s\n", name).text);
    if (!line)
        return 0;
    while (line > text && line[-1] != '\n')
        line--;
    return strtoull(line, NULL, 16);
}

const char *kernel_symbol_split(Symbol *symbol, const char **ret_name) {
    char *tab = strchr(symbol->name, '\t');
    *ret_name = tab ? tab + 1 : symbol->name;
    if (!tab || tab == symbol->name)
        return NULL;
    *tab = '\0';
    return symbol->name;
}
