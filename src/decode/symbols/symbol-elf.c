#include "decode/symbols/symbol-elf.h"

#include <lzma.h>
#include <string.h>

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* Fedora */
#endif

#include "decode/symbols/elf-file.h"

#define MINI_DEBUG_SIZE_LIMIT ((size_t)256 << 20)
#define PLT_ENTRY_SIZE 16

typedef struct Reader {
    ElfCode code;
    SymbolList *list;
} Reader;

/* The symbol comes with the linker's addresses. */
static int add_function(Reader *reader, ListedSymbol symbol, const char *name, const char *suffix) {
    uint64_t size = symbol.end - symbol.start;
    if (!elf_offset_of_address(&reader->code, symbol.start, &symbol.start))
        return 0;
    symbol.end = symbol.start + size;
    AUTO_FREE char *demangled = *name == '_' ? cplus_demangle(name, DMGL_AUTO) : NULL;
    if (!*suffix)
        return symbol_list_add(reader->list, symbol, demangled ?: name);
    char whole[SYMBOL_NAME_LIMIT + 1];
    snprintf(whole, sizeof whole, "%s%s", demangled ?: name, suffix);
    return symbol_list_add(reader->list, symbol, whole);
}

static int add_symbol(Reader *reader, Elf *elf, const GElf_Sym *entry, size_t strings) {
    int type = GELF_ST_TYPE(entry->st_info);
    GElf_Shdr section;
    if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
        !gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) || !(section.sh_flags & SHF_EXECINSTR))
        return 0;
    const char *name = elf_strptr(elf, strings, entry->st_name);
    if (!name || !*name || *name == '$')
        return 0;

    /* On 32-bit Arm the lowest bit only says that the code is Thumb. */
    ListedSymbol symbol = {.start = reader->code.machine == EM_ARM ? entry->st_value & ~UINT64_C(1) : entry->st_value};
    symbol.open_ended = entry->st_size == 0;
    symbol.end = symbol.open_ended ? section.sh_addr + section.sh_size : symbol.start + entry->st_size;
    int binding = GELF_ST_BIND(entry->st_info);
    symbol.rank = binding == STB_GLOBAL ? 2 : binding != STB_WEAK;
    return add_function(reader, symbol, name, "");
}

/* Returns 1, 0 if the file has no such table, or -ENOMEM. */
static int add_table(Reader *reader, Elf *elf, GElf_Word type) {
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != type)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym entry;
        for (int i = 0; gelf_getsym(data, i, &entry); i++)
            if (add_symbol(reader, elf, &entry, header.sh_link) < 0)
                return -ENOMEM;
        return 1;
    }
    return 0;
}

/* Where the stubs of imported functions begin, if they are laid out in a way that we know. */
static bool find_stubs(const Reader *reader, Elf *elf, uint64_t n_stubs, uint64_t *ret_address) {
    GElf_Shdr header;
    uint64_t preamble = 0;
    if (reader->code.machine != EM_X86_64 && reader->code.machine != EM_AARCH64)
        return false;
    if (!elf_find_section(elf, ".plt.sec", &header)) {
        if (!elf_find_section(elf, ".plt", &header))
            return false;
        preamble = reader->code.machine == EM_X86_64 ? PLT_ENTRY_SIZE : 2 * PLT_ENTRY_SIZE;
    }
    *ret_address = header.sh_addr + preamble;
    return header.sh_size == preamble + n_stubs * PLT_ENTRY_SIZE;
}

/* Stubs have no symbols. They are in the order of the slots that they jump through. */
static int add_stubs(Reader *reader, Elf *elf) {
    GElf_Shdr header = {0};
    Elf_Data *relocations = elf_getdata(elf_find_section(elf, ".rela.plt", &header), NULL);
    Elf_Scn *imports = elf_getscn(elf, header.sh_link);
    GElf_Rela relocation;
    uint64_t first_slot = UINT64_MAX;
    int n_stubs = 0;
    for (; gelf_getrela(relocations, n_stubs, &relocation); n_stubs++)
        first_slot = MIN(first_slot, relocation.r_offset);
    uint64_t first_stub;
    if (!gelf_getshdr(imports, &header) || !find_stubs(reader, elf, (uint64_t)n_stubs, &first_stub))
        return 0;

    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        GElf_Sym import;
        if (!gelf_getsym(elf_getdata(imports, NULL), (int)GELF_R_SYM(relocation.r_info), &import))
            continue;
        const char *name = elf_strptr(elf, header.sh_link, import.st_name);
        uint64_t start = first_stub + (relocation.r_offset - first_slot) / sizeof(uint64_t) * PLT_ENTRY_SIZE;
        if (name && *name && add_function(reader, (ListedSymbol){start, start + PLT_ENTRY_SIZE}, name, "@plt") < 0)
            return -ENOMEM;
    }
    return 0;
}

static int decompress_xz(PerfCursor packed, Buffer *ret) {
    CLEANUP(lzma_end) lzma_stream stream = {.next_in = (const uint8_t *)packed.at, .avail_in = packed.left};
    lzma_ret r = lzma_stream_decoder(&stream, MINI_DEBUG_SIZE_LIMIT, 0);
    for (; r == LZMA_OK && ret->size < MINI_DEBUG_SIZE_LIMIT; ret->size = (size_t)stream.total_out) {
        if (buffer_reserve(ret, packed.left + ret->size) < 0)
            return -ENOMEM;
        stream.next_out = (uint8_t *)ret->data + ret->size;
        stream.avail_out = packed.left + ret->size;
        r = lzma_code(&stream, LZMA_FINISH);
    }
    return r == LZMA_STREAM_END ? 0 : r == LZMA_MEM_ERROR ? -ENOMEM : -EBADMSG;
}

/* MiniDebugInfo: a compressed ELF file with the functions that .dynsym lacks. */
static int add_mini_debug_info(Reader *reader, Elf *elf) {
    PerfCursor packed = elf_section_bytes(elf, ".gnu_debugdata", &(uint64_t){0});
    CLEANUP(buffer_clear) Buffer bytes = {0};
    int r = packed.left > 0 ? decompress_xz(packed, &bytes) : -ENOENT;
    if (r < 0)
        return r == -ENOMEM ? r : 0;
    Elf *inner = elf_memory(bytes.data, bytes.size);
    r = add_table(reader, inner, SHT_SYMTAB);
    elf_end(inner);
    return MIN(r, 0);
}

int elf_symbols_list(Elf *elf, Elf *debug, SymbolList *list) {
    Reader reader = {elf_code(elf), list};
    int r = add_table(&reader, debug, SHT_SYMTAB) ?: add_table(&reader, elf, SHT_SYMTAB);
    if (r == 0)
        r = add_mini_debug_info(&reader, elf) ?: add_table(&reader, elf, SHT_DYNSYM);
    return r < 0 ? r : add_stubs(&reader, elf);
}

int elf_symbols_list_by_address(Elf *debug, SymbolList *list) {
    Reader reader = {elf_code(debug), list};
    reader.code.segments[0] = (GElf_Phdr){.p_filesz = UINT64_MAX};
    reader.code.n_segments = 1;
    return add_table(&reader, debug, SHT_SYMTAB) < 0 ? -ENOMEM : 0;
}
