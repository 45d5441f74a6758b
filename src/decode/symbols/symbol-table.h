/*
 * Symbols by address, packed into one run of bytes that is searched as it is: about 17 bytes a symbol. The bytes may
 * come from a process that a hostile file has taken over, so a search trusts none of them.
 */
#pragma once

#include "base/buffer.h"

/* Longer names are cut. */
#define SYMBOL_NAME_LIMIT 1023

typedef struct ListedSymbol {
    uint64_t start;
    uint64_t end;
    /* Its size is not known, so it ends at the next symbol if not before. */
    bool open_ended;
    /* Of several names for one address, the one with the highest rank is kept. */
    uint8_t rank;
    size_t name_at;
} ListedSymbol;

/* A zeroed SymbolList is empty. */
typedef struct SymbolList {
    ListedSymbol *items;
    size_t n_items;
    size_t capacity;
    Buffer names;
} SymbolList;

void symbol_list_clear(SymbolList *list);

/* Leaves one symbol for each address, and no label within a symbol of known size. Packing does that too. */
void symbol_list_sort(SymbolList *list);

/* These return 0 or -ENOMEM. A symbol with an empty name only ends the one before it. */
MUST_CHECK int symbol_list_add(SymbolList *list, ListedSymbol symbol, const char *name);
MUST_CHECK int symbol_list_pack(SymbolList *list, Buffer *ret_table);

typedef struct Symbol {
    uint64_t start;
    char name[SYMBOL_NAME_LIMIT + 1]; /* raw */
} Symbol;

bool symbol_table_find(const Buffer *table, uint64_t address, Symbol *ret);
