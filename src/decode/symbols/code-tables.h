/* All that is kept of one file's code, in one run of bytes that a reader can send: its symbols and how to unwind it. */
#pragma once

#include "decode/symbols/elf-file.h"
#include "decode/symbols/symbol-table.h"
#include "decode/unwind/unwind-table.h"

/* How much of a perf map has been read, and a digest by which to tell that the file has only grown since. */
typedef struct MapPosition {
    uint64_t size;
    uint64_t digest;
} MapPosition;

/* The buffers borrow their bytes, and any may be empty. */
typedef struct CodeTables {
    BuildId build_id;
    MapPosition position; /* up to which `symbols` has a perf map */
    Buffer symbols;
    Buffer later_symbols; /* of the rest of that map, which override those */
    Buffer rules;
} CodeTables;

/* Of bytes that are not trusted. */
CodeTables code_tables_view(const Buffer *bytes);

/* These return 0 or -ENOMEM. */
MUST_CHECK int code_tables_pack(const CodeTables *tables, Buffer *ret);

typedef struct CodeRequest {
    uint32_t with_rules;
    size_t size_limit; /* beyond which functions go by their addresses */
} CodeRequest;

/* `debug` may be NULL. */
MUST_CHECK int code_tables_of_elf(Elf *elf, Elf *debug, CodeRequest request, Buffer *ret);

bool code_tables_find_symbol(const CodeTables *tables, uint64_t offset, Symbol *ret);

/* For code made at run time, which has no tables of rules, and maybe no symbols. */
UnwindRule code_tables_find_jit_rule(const CodeTables *tables, uint64_t address);
