/* The functions of an ELF file, by their offset in the file, which is the same wherever it is loaded. */
#pragma once

#include <gelf.h>

#include "decode/symbols/symbol-table.h"

/* Names are demangled, without their parameters. `debug` may be NULL. Returns 0 or -ENOMEM. */
MUST_CHECK int elf_symbols_list(Elf *elf, Elf *debug, SymbolList *list);

/* By the linker's addresses instead, for a debug file alone, which does not tell the offsets. */
MUST_CHECK int elf_symbols_list_by_address(Elf *debug, SymbolList *list);
