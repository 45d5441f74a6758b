#include "decode/symbols/go-pclntab.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ElfCode code = {{{.p_filesz = UINT32_MAX}}, 1, size % 2 ? EM_AARCH64 : EM_X86_64};
    CLEANUP(symbol_list_clear) SymbolList symbols = {0};
    CLEANUP(unwind_list_clear) UnwindList rules = {0};
    CLEANUP(buffer_clear) Buffer table = {0};
    if (go_pclntab_read((PerfCursor){(const char *)data, size}, &code, 4096, &symbols, &rules) == 0 &&
        unwind_list_pack(&rules, &table) == 0)
        unwind_table_find(&table, 4100);
    return 0;
}
