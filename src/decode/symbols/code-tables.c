#include "decode/symbols/code-tables.h"

#include "base/text.h"
#include "decode/symbols/go-pclntab.h"
#include "decode/symbols/symbol-elf.h"
#include "decode/unwind/code-rules.h"
#include "decode/unwind/eh-frame.h"
#include "model/section-profile.h"

static Buffer take_part(PerfCursor *cursor) {
    uint64_t size = perf_take_u64(cursor);
    const char *bytes = perf_take(cursor, size, 1);
    return bytes ? (Buffer){(char *)bytes, (size_t)size} : (Buffer){0};
}

CodeTables code_tables_view(const Buffer *bytes) {
    PerfCursor cursor = {bytes->data, bytes->size};
    CodeTables tables = {0};
    perf_take_into(&cursor, &tables.build_id, sizeof tables.build_id);
    perf_take_into(&cursor, &tables.position, sizeof tables.position);
    tables.symbols = take_part(&cursor);
    tables.later_symbols = take_part(&cursor);
    tables.rules = take_part(&cursor);
    return tables;
}

int code_tables_pack(const CodeTables *tables, Buffer *ret) {
    const Buffer *parts[] = {&tables->symbols, &tables->later_symbols, &tables->rules};
    int r = buffer_append(ret, &tables->build_id, sizeof tables->build_id)
                ?: buffer_append(ret, &tables->position, sizeof tables->position);
    for (size_t i = 0; r == 0 && i < N_ELEMENTS(parts); i++)
        r = buffer_append(ret, &(uint64_t){parts[i]->size}, sizeof(uint64_t))
                ?: buffer_append(ret, parts[i]->data, parts[i]->size);
    return r;
}

typedef struct Builder {
    Functions functions;
    SymbolList symbols;
    UnwindList rules;
    CodeTables tables;
} Builder;

static void builder_clear(Builder *builder) {
    free(builder->functions.items);
    symbol_list_clear(&builder->symbols);
    unwind_list_clear(&builder->rules);
    buffer_clear(&builder->tables.symbols);
    buffer_clear(&builder->tables.rules);
}

/* With the functions that have no symbol, under their addresses. */
static int pack_symbols(Builder *builder, Elf *elf) {
    SymbolList *symbols = &builder->symbols;
    ElfCode code = elf_code(elf);
    symbol_list_sort(symbols);
    size_t n_named = symbols->n_items;
    for (size_t i = 0, next = 0; i < builder->functions.n; i++) {
        FunctionBounds function = builder->functions.items[i];
        ListedSymbol symbol = {0};
        if (!elf_offset_of_address(&code, function.start, &symbol.start))
            continue;
        symbol.end = symbol.start + (function.end - function.start);
        while (next < n_named && symbols->items[next].end <= symbol.start)
            next++;
        /* A label has no end of its own, and must not swallow the functions after it. */
        const ListedSymbol *named = next < n_named ? &symbols->items[next] : NULL;
        bool is_named = named && (named->open_ended ? named->start == symbol.start : named->start <= symbol.start);
        if (!is_named && symbol_list_add(symbols, symbol, address_symbol(function.start).text) < 0)
            return -ENOMEM;
    }
    return symbol_list_pack(symbols, &builder->tables.symbols);
}

int code_tables_of_elf(Elf *elf, Elf *debug, CodeRequest request, Buffer *ret) {
    CLEANUP(builder_clear) Builder builder = {.tables.build_id = elf_build_id(elf)};
    UnwindList *rules = request.with_rules ? &builder.rules : NULL;
    int r = eh_frame_list_functions(elf, &builder.functions) ?: elf_symbols_list(elf, debug, &builder.symbols)
            ?: elf_read_go_pclntab(elf, &builder.symbols, rules) ?: pack_symbols(&builder, elf);
    if (r == 0 && rules && builder.functions.n == 0)
        r = elf_add_leaf_rules(elf, &builder.symbols, rules);
    symbol_list_clear(&builder.symbols);
    if (r == 0 && rules)
        r = eh_frame_add_rules(elf, &builder.functions, rules) ?: elf_add_guessed_rules(elf, rules)
            ?: unwind_list_pack(rules, &builder.tables.rules);
    if (r == 0 && builder.tables.symbols.size + builder.tables.rules.size > request.size_limit)
        r = pack_symbols(&builder, elf);
    return r ?: code_tables_pack(&builder.tables, ret);
}

bool code_tables_find_symbol(const CodeTables *tables, uint64_t offset, Symbol *ret) {
    return symbol_table_find(&tables->later_symbols, offset, ret) || symbol_table_find(&tables->symbols, offset, ret);
}

UnwindRule code_tables_find_jit_rule(const CodeTables *tables, uint64_t address) {
    Symbol symbol;
    bool is_python = code_tables_find_symbol(tables, address, &symbol) && text_after(symbol.name, "py::");
    return (UnwindRule){is_python ? UNWIND_PYTHON : UNWIND_BY_FRAME_POINTER};
}
