/* An ELF file, through to its tables: .eh_frame, .gnu_debugdata and the symbols. */
#include "decode/symbols/code-tables.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(buffer_clear) Buffer file = {0};
    CLEANUP(buffer_clear) Buffer packed = {0};
    elf_version(EV_CURRENT);
    Elf *elf = buffer_append(&file, data, size) < 0 ? NULL : elf_memory(file.data, size);
    if (elf_kind(elf) == ELF_K_ELF &&
        code_tables_of_elf(elf, NULL, (CodeRequest){true, size % 2 ? SIZE_MAX : 0}, &packed) == 0) {
        CodeTables tables = code_tables_view(&packed);
        Symbol symbol;
        for (uint64_t offset = 0; offset < size; offset += 61)
            if (code_tables_find_symbol(&tables, offset, &symbol))
                unwind_table_find(&tables.rules, offset);
    }
    elf_end(elf);
    return 0;
}
