/* What an ELF file's .eh_frame tells: where each function lies, and how to unwind it. */
#pragma once

#include "decode/symbols/elf-file.h"
#include "decode/unwind/unwind-table.h"

/* In the linker's addresses. */
typedef struct FunctionBounds {
    uint64_t start;
    uint64_t end;
} FunctionBounds;

typedef ARRAY_OF(FunctionBounds) Functions;

/* Both return 0 or -ENOMEM. A file without .eh_frame_hdr has no functions. */
MUST_CHECK int eh_frame_list_functions(Elf *elf, Functions *ret);
MUST_CHECK int eh_frame_add_rules(Elf *elf, const Functions *functions, UnwindList *list);
