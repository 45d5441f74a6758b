/* The table that Go's runtime keeps of its functions, which stripping leaves. That of Go 1.18 and later is read. */
#pragma once

#include "decode/symbols/elf-file.h"
#include "decode/symbols/symbol-table.h"
#include "decode/unwind/unwind-table.h"

/* `text_address` is that of the first function, if it is known. Either list may be NULL. Returns 0 or -ENOMEM. */
MUST_CHECK int go_pclntab_read(PerfCursor table, const ElfCode *code, uint64_t text_address, SymbolList *symbols,
                               UnwindList *rules);
MUST_CHECK int elf_read_go_pclntab(Elf *elf, SymbolList *symbols, UnwindList *rules);
