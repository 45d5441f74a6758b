/*
 * Symbols are sorted by address, in blocks of 32 whose names share their beginnings; a search reads one block.
 *
 * A table is a count of blocks, each block's first address and place, and the blocks. A symbol is four varints and some
 * text: its distance from the one before, its size, how much of that one's name it shares, and the length of the rest.
 */
#include "decode/symbols/symbol-table.h"

#include <string.h>

#include "base/array.h"
#include "base/packed-bytes.h"
#include "decode/perfdata/perf-cursor.h"

#define BLOCK_SYMBOLS 32

typedef struct BlockEntry {
    uint64_t start;
    uint64_t at;
} BlockEntry;

void symbol_list_clear(SymbolList *list) {
    free(list->items);
    buffer_clear(&list->names);
    *list = (SymbolList){0};
}

int symbol_list_add(SymbolList *list, ListedSymbol symbol, const char *name) {
    symbol.name_at = list->names.size;
    if (ARRAY_RESERVE(list->items, list->capacity, list->n_items + 1) < 0 ||
        buffer_append(&list->names, name, strnlen(name, SYMBOL_NAME_LIMIT)) < 0 ||
        buffer_append(&list->names, "", 1) < 0)
        return -ENOMEM;
    list->items[list->n_items++] = symbol;
    return 0;
}

/* By address; the best of several names comes first, chosen as perf chooses. */
static int compare_symbols(const void *a, const void *b, void *names) {
    const ListedSymbol *left = a;
    const ListedSymbol *right = b;
    if (left->start != right->start)
        return COMPARE(left->start, right->start);
    if (left->open_ended != right->open_ended)
        return COMPARE(left->open_ended, right->open_ended);
    if (left->rank != right->rank)
        return COMPARE(right->rank, left->rank);
    const char *left_name = (const char *)names + left->name_at;
    const char *right_name = (const char *)names + right->name_at;
    int order = COMPARE(strspn(left_name, "_"), strspn(right_name, "_"));
    if (order == 0)
        order = COMPARE(strlen(right_name), strlen(left_name));
    return order ? order : COMPARE(left->name_at, right->name_at);
}

void symbol_list_sort(SymbolList *list) {
    if (list->n_items > 1)
        qsort_r(list->items, list->n_items, sizeof *list->items, compare_symbols, list->names.data);
    size_t n_kept = 0;
    for (size_t i = 0; i < list->n_items; i++) {
        const ListedSymbol *symbol = &list->items[i];
        ListedSymbol *before = n_kept ? &list->items[n_kept - 1] : NULL;
        if (before && (before->start == symbol->start ||
                       (symbol->open_ended && !before->open_ended && symbol->start < before->end)))
            continue;
        if (before)
            before->end = MIN(before->end, symbol->start);
        list->items[n_kept++] = *symbol;
    }
    list->n_items = n_kept;
}

static int append_symbol(Buffer *table, const char *names, const ListedSymbol *symbol, const ListedSymbol *before) {
    const char *name = names + symbol->name_at;
    size_t shared = 0;
    while (before && name[shared] && name[shared] == names[before->name_at + shared])
        shared++;
    size_t rest = strlen(name + shared);
    uint64_t fields[] = {before ? symbol->start - before->start : 0, MAX(symbol->end, symbol->start) - symbol->start,
                         shared, rest};
    return varints_append(table, fields, N_ELEMENTS(fields)) < 0 ? -ENOMEM : buffer_append(table, name + shared, rest);
}

int symbol_list_pack(SymbolList *list, Buffer *ret_table) {
    symbol_list_sort(list);
    uint64_t n_blocks = (list->n_items + BLOCK_SYMBOLS - 1) / BLOCK_SYMBOLS;
    size_t index_size = (size_t)n_blocks * sizeof(BlockEntry);
    ret_table->size = 0;
    if (buffer_append(ret_table, &n_blocks, sizeof n_blocks) < 0 || buffer_reserve(ret_table, index_size) < 0)
        return -ENOMEM;
    ret_table->size += index_size;

    for (size_t i = 0; i < list->n_items; i++) {
        const ListedSymbol *symbol = &list->items[i];
        bool begins_block = i % BLOCK_SYMBOLS == 0;
        BlockEntry entry = {symbol->start, ret_table->size};
        if (begins_block)
            memcpy(ret_table->data + sizeof n_blocks + i / BLOCK_SYMBOLS * sizeof entry, &entry, sizeof entry);
        if (append_symbol(ret_table, list->names.data, symbol, begins_block ? NULL : symbol - 1) < 0)
            return -ENOMEM;
    }
    return 0;
}

static bool find_block(const Buffer *table, uint64_t address, BlockEntry *ret) {
    PerfCursor cursor = {table->data, table->size};
    uint64_t n_blocks = perf_take_u64(&cursor);
    const char *index = perf_take(&cursor, n_blocks, sizeof *ret);
    bool found = false;
    for (size_t low = 0, high = index ? (size_t)n_blocks : 0; low < high;) {
        size_t middle = low + (high - low) / 2;
        BlockEntry entry;
        memcpy(&entry, index + middle * sizeof entry, sizeof entry);
        if (entry.start > address) {
            high = middle;
        } else {
            low = middle + 1;
            *ret = entry;
            found = true;
        }
    }
    return found && ret->at < table->size;
}

bool symbol_table_find(const Buffer *table, uint64_t address, Symbol *ret) {
    BlockEntry block = {0};
    if (!find_block(table, address, &block))
        return false;
    ByteReader reader = byte_reader(table->data + block.at, table->size - (size_t)block.at);
    ret->start = block.start;
    size_t length = 0;
    for (size_t i = 0; i < BLOCK_SYMBOLS; i++) {
        ret->start += varint_take(&reader);
        uint64_t size = varint_take(&reader);
        uint64_t shared = varint_take(&reader);
        uint64_t rest = varint_take(&reader);
        if (reader.failed || ret->start > address || shared > length || rest > SYMBOL_NAME_LIMIT - shared ||
            rest > (uint64_t)(reader.end - reader.at))
            return false;
        memcpy(ret->name + shared, reader.at, (size_t)rest);
        reader.at += rest;
        length = (size_t)(shared + rest);
        if (address - ret->start < size) {
            ret->name[length] = '\0';
            return *ret->name != '\0';
        }
    }
    return false;
}
