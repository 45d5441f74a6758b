/* The same bytes as all that a reader may send, and as the kernel's list of symbols. */
#include "decode/perfdata/perf-tasks.h"
#include "decode/symbols/symbol-kernel.h"
#include "tests/fuzz/fuzz.h"

static void search(const Buffer *table) {
    Symbol symbol;
    const char *name;
    for (unsigned shift = 0; shift < 64; shift++)
        if (symbol_table_find(table, UINT64_MAX << shift, &symbol) ||
            symbol_table_find(table, UINT64_C(1) << shift, &symbol))
            kernel_symbol_split(&symbol, &name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    search(&(Buffer){(char *)data, size});

    AUTO_FREE char *kallsyms = strndup((const char *)data, size);
    CLEANUP(buffer_clear) Buffer table = {0};
    if (kallsyms && kallsyms_pack(kallsyms, &table) == 0)
        search(&table);

    AUTO_FREE char *maps = strndup((const char *)data, size);
    CLEANUP(tasks_clear) Tasks tasks = {0};
    Task *process = tasks_get(&tasks, 1, 1);
    if (maps && process && tasks_add_proc_maps(&tasks, process, maps, 0) == 0)
        tasks_sweep_dsos(&tasks);
    return 0;
}
