/* The kernel's symbols, from the text of /proc/kallsyms. */
#pragma once

#include "decode/symbols/symbol-table.h"

#define KALLSYMS_PATH "/proc/kallsyms"

/*
 * Packs the functions. The text ends with a NUL and is changed. Returns 0, -ENOMEM, or -EACCES if the kernel hid the
 * addresses.
 */
MUST_CHECK int kallsyms_pack(char *text, Buffer *ret_table);

/* The address of a symbol of the kernel proper, or 0. */
uint64_t kallsyms_address(const char *text, const char *name);

/* Splits a symbol found in such a table. Returns its module, such as `[xfs]`, or NULL for the kernel proper. */
const char *kernel_symbol_split(Symbol *symbol, const char **ret_name);
