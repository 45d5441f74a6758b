#include "decode/symbols/symbol-elf.h"

#include <libiberty/demangle.h>
#include <string.h>

#define SEGMENT_LIMIT 16
#define PLT_ENTRY_SIZE 16

typedef struct Reader {
    GElf_Phdr segments[SEGMENT_LIMIT]; /* those that hold code */
    size_t n_segments;
    GElf_Half machine;
    SymbolList *list;
} Reader;

static void read_segments(Reader *reader, Elf *elf) {
    GElf_Phdr segment;
    for (int i = 0; reader->n_segments < SEGMENT_LIMIT && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
            reader->segments[reader->n_segments++] = segment;
}

bool elf_address_of_offset(Elf *elf, uint64_t offset, uint64_t *ret) {
    Reader reader = {0};
    read_segments(&reader, elf);
    for (const GElf_Phdr *segment = reader.segments; segment < reader.segments + reader.n_segments; segment++)
        if (offset - segment->p_offset < segment->p_filesz) {
            *ret = offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    return false;
}

/* The symbol comes with the linker's addresses. */
static int add_function(Reader *reader, ListedSymbol symbol, const char *name, const char *suffix) {
    for (const GElf_Phdr *segment = reader->segments; segment < reader->segments + reader->n_segments; segment++) {
        if (symbol.start - segment->p_vaddr >= segment->p_filesz)
            continue;
        symbol.start += segment->p_offset - segment->p_vaddr;
        symbol.end += segment->p_offset - segment->p_vaddr;
        AUTO_FREE char *demangled = *name == '_' ? cplus_demangle(name, DMGL_AUTO) : NULL;
        char whole[SYMBOL_NAME_LIMIT + 1];
        snprintf(whole, sizeof whole, "%s%s", demangled ? demangled : name, suffix);
        return symbol_list_add(reader->list, symbol, whole);
    }
    return 0;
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
    ListedSymbol symbol = {.start = reader->machine == EM_ARM ? entry->st_value & ~UINT64_C(1) : entry->st_value};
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

static Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *ret_header) {
    size_t names;
    for (Elf_Scn *section = NULL; elf_getshdrstrndx(elf, &names) == 0 && (section = elf_nextscn(elf, section));) {
        const char *found = gelf_getshdr(section, ret_header) ? elf_strptr(elf, names, ret_header->sh_name) : NULL;
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

/* Where the stubs of imported functions begin, if they are laid out in a way that we know. */
static bool find_stubs(const Reader *reader, Elf *elf, uint64_t n_stubs, uint64_t *ret_address) {
    GElf_Shdr header;
    uint64_t preamble = 0;
    if (reader->machine != EM_X86_64 && reader->machine != EM_AARCH64)
        return false;
    if (!find_section(elf, ".plt.sec", &header)) {
        if (!find_section(elf, ".plt", &header))
            return false;
        preamble = reader->machine == EM_X86_64 ? PLT_ENTRY_SIZE : 2 * PLT_ENTRY_SIZE;
    }
    *ret_address = header.sh_addr + preamble;
    return header.sh_size == preamble + n_stubs * PLT_ENTRY_SIZE;
}

/* Stubs have no symbols. They are in the order of the slots that they jump through. */
static int add_stubs(Reader *reader, Elf *elf) {
    GElf_Shdr header = {0};
    Elf_Data *relocations = elf_getdata(find_section(elf, ".rela.plt", &header), NULL);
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

int elf_symbols_pack(Elf *elf, Elf *debug, Buffer *ret_table) {
    GElf_Ehdr header;
    CLEANUP(symbol_list_clear) SymbolList list = {0};
    Reader reader = {.machine = gelf_getehdr(elf, &header) ? header.e_machine : EM_NONE, .list = &list};
    read_segments(&reader, elf);
    int r = add_table(&reader, debug, SHT_SYMTAB);
    if (r == 0)
        r = add_table(&reader, elf, SHT_SYMTAB);
    if (r == 0)
        r = add_table(&reader, elf, SHT_DYNSYM);
    if (r < 0 || add_stubs(&reader, elf) < 0)
        return -ENOMEM;
    return symbol_list_pack(&list, ret_table);
}
