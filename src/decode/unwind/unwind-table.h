/*
 * For each range of a file's code, how to find the caller's registers. Packed, it takes six bytes a row. The bytes may
 * come from a process that a hostile file has taken over, so a search trusts none of them.
 */
#pragma once

#include <elf.h>

#include "base/buffer.h"
#include "model/table.h"

/* Registers go by DWARF's numbers. */
#define N_REGISTERS 32
#define BASE_CFA 62 /* the canonical frame address: the stack pointer before the call */
#define BASE_NONE 63

typedef struct Abi {
    uint8_t stack_pointer;
    uint8_t frame_pointer;
    uint8_t return_address;
} Abi;

/* Of EM_X86_64 or EM_AARCH64; NULL for any other machine. */
const Abi *abi_of_machine(unsigned machine);

typedef struct Location {
    int32_t offset;
    uint16_t base;
    uint16_t is_in_memory; /* at the base plus the offset, rather than that sum itself */
} Location;

typedef enum UnwindKind {
    UNWIND_UNKNOWN,
    UNWIND_OUTERMOST,
    UNWIND_BY_FRAME_POINTER,
    UNWIND_BY_RULE,
    UNWIND_FROM_SIGNAL, /* by rule too, but to code that was interrupted rather than calling */
    UNWIND_PYTHON,      /* a trampoline, whose frame is two words */
} UnwindKind;

typedef struct UnwindRule {
    uint32_t kind;
    int32_t cfa_addend;
    Location cfa;
    Location return_address;
    Location frame_pointer;
} UnwindRule;

typedef struct UnwindRange {
    uint32_t start; /* offsets in the file */
    uint32_t end;
    uint32_t rule;
} UnwindRange;

/* A zeroed UnwindList is empty. */
typedef struct UnwindList {
    ARRAY_OF(UnwindRange) ranges;
    Table rules;
} UnwindList;

void unwind_list_clear(UnwindList *list);

/* These return 0 or -ENOMEM. Code past 4 GiB, or past 65,535 different rules, stays unknown. */
MUST_CHECK int unwind_list_add(UnwindList *list, uint64_t start, uint64_t end, const UnwindRule *rule);
MUST_CHECK int unwind_list_pack(UnwindList *list, Buffer *table);
void unwind_list_sort(UnwindList *list);

UnwindRule unwind_table_find(const Buffer *table, uint64_t offset);
