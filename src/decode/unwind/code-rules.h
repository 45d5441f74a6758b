/* Rules for code that has no unwind table, read off its instructions. Both functions return 0 or -ENOMEM. */
#pragma once

#include "decode/symbols/elf-file.h"
#include "decode/symbols/symbol-table.h"
#include "decode/unwind/unwind-table.h"

/* For an arm64 file that has no rules at all, as the vdso has none: its functions without a frame. Sorted symbols. */
MUST_CHECK int elf_add_leaf_rules(Elf *elf, const SymbolList *symbols, UnwindList *list);

/* For what is left: the entry point is outermost, and what sets up frame pointers is unwound by them. */
MUST_CHECK int elf_add_guessed_rules(Elf *elf, UnwindList *list);
