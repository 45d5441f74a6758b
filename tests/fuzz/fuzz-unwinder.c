/* The same bytes as a reader's tables, and as the registers and the stack that they are used on. */
#include "decode/symbols/code-tables.h"
#include "decode/unwind/unwinder.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const Buffer bytes = {(char *)data, size};
    CodeTables tables = code_tables_view(&bytes);
    PerfCursor cursor = {bytes.data, size};
    PerfSample sample = {.register_mask = perf_take_u64(&cursor), .stack_is_sparse = size % 2};
    sample.registers = sample.stack = cursor;
    Unwinder unwinder;
    if (!unwinder_start(&unwinder, &sample))
        return 0;
    for (int i = 0; i < 100 && !cursor.overrun; i++) {
        UnwindRule rule = unwind_table_find(i % 2 ? &tables.rules : &bytes, unwinder.address);
        if (rule.kind == UNWIND_UNKNOWN)
            perf_take_into(&cursor, &rule, sizeof rule);
        unwinder_step(&unwinder, rule);
    }
    return 0;
}
