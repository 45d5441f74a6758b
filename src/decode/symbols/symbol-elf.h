/* The functions of an ELF file, by their offset in the file, which is the same wherever it is loaded. */
#pragma once

#include <gelf.h>

#include "decode/symbols/symbol-table.h"

/* Names are demangled, without their parameters. `debug` may be NULL. Returns 0 or -ENOMEM. */
MUST_CHECK int elf_symbols_pack(Elf *elf, Elf *debug, Buffer *ret_table);

/* The address that the linker gave to the code at an offset. */
bool elf_address_of_offset(Elf *elf, uint64_t offset, uint64_t *ret);
