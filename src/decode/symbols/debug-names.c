#include "decode/symbols/debug-names.h"

#include <elfutils/libdwfl.h>

#include "base/text.h"
#include "decode/symbols/elf-file.h"
#include "decode/symbols/symbol-elf.h"
#include "model/section-stacks.h"

typedef struct Namer {
    Epoch *epoch;
    char *search_path;
    Buffer *tables; /* by the Name of a build id; empty until it has been looked for */
    size_t n_tables;
} Namer;

static void namer_clear(Namer *namer) {
    for (size_t i = 0; namer->tables && i < namer->n_tables; i++)
        buffer_clear(&namer->tables[i]);
    free(namer->tables);
    free(namer->search_path);
}

static int open_debug_file(Namer *namer, const BuildId *id) {
    Dwfl_Callbacks callbacks = {.debuginfo_path = &namer->search_path};
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = session ? dwfl_report_module(session, "", 0, 1) : NULL;
    AUTO_FREE char *path = NULL;
    int fd = module && dwfl_module_report_build_id(module, id->bytes, id->size, 0) == 0
                 ? dwfl_standard_find_debuginfo(module, NULL, "", 0, NULL, NULL, 0, &path)
                 : -1;
    dwfl_end(session);
    return fd < 0 ? -ENOENT : fd;
}

static int load(Namer *namer, Name build_id) {
    BuildId id;
    CLEANUP(elf_file_close) ElfFile file = {0};
    CLEANUP(symbol_list_clear) SymbolList list = {0};
    if (build_id_parse(epoch_text(namer->epoch, build_id), &id) &&
        elf_file_open(&file, open_debug_file(namer, &id)) == 0) {
        BuildId found = elf_build_id(file.elf);
        if (build_id_equal(&id, &found) && elf_symbols_list_by_address(file.elf, &list) < 0)
            return -ENOMEM;
    }
    return symbol_list_pack(&list, &namer->tables[build_id]);
}

static int name_row(Namer *namer, uint32_t *keys) {
    Name build_id = keys[PROFILE_KEY_BUILD_ID];
    uint64_t address;
    if (!build_id || !symbol_is_address(epoch_text(namer->epoch, keys[PROFILE_KEY_SYMBOL]), &address))
        return 0;
    if (namer->tables[build_id].size == 0 && load(namer, build_id) < 0)
        return -ENOMEM;
    Symbol symbol;
    if (!symbol_table_find(&namer->tables[build_id], address, &symbol))
        return 0;
    keys[PROFILE_KEY_BUILD_ID] = NAME_EMPTY;
    return names_add_raw(&namer->epoch->names, symbol.name, &keys[PROFILE_KEY_SYMBOL]);
}

static int name_section(Namer *namer, Section section) {
    Table *table = &namer->epoch->tables[section];
    CLEANUP(table_clear) Table former = {.schema = table->schema};
    CLEANUP(row_copier_clear) RowCopier copier = {table};
    table_swap_rows(table, &former);
    for (size_t row = 0; row < former.n_rows; row++) {
        uint32_t keys[N_STACK_KEYS];
        memcpy(keys, table_keys(&former, row), table->schema->n_keys * sizeof *keys);
        if (name_row(namer, keys) < 0 || row_copier_merge(&copier, keys, table_values(&former, row)) < 0)
            return -ENOMEM;
    }
    return 0;
}

int epoch_name_from_debug_files(Epoch *epoch, const char *directory) {
    size_t n_names = names_count(&epoch->names);
    CLEANUP(namer_clear)
    Namer namer = {epoch, text_format("%s:/usr/lib/debug", directory ?: ""), calloc(n_names, sizeof(Buffer)), n_names};
    if (!namer.search_path || !namer.tables)
        return -ENOMEM;
    return name_section(&namer, SECTION_PROFILE) ?: name_section(&namer, SECTION_STACKS);
}
