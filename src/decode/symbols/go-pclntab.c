#include "decode/symbols/go-pclntab.h"

#include "base/packed-bytes.h"

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U
#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_STACK_POINTER 2
#define FRAME_SIZE_LIMIT (1 << 30)

typedef struct Pclntab {
    bool has_start_lines;
    uint8_t instruction_size;
    unsigned machine;
    PerfCursor names;
    PerfCursor values;
    PerfCursor functions;
    size_t n_steps_left; /* functions may share values, but a hostile table must not make much of little */
} Pclntab;

static PerfCursor from_offset(PerfCursor cursor, uint64_t offset) {
    perf_take(&cursor, offset, 1);
    return cursor;
}

/* The frame pointer is not needed again: a goroutine's callers are all Go. */
static UnwindRule rule_of_frame(unsigned machine, int32_t size) {
    const Abi *abi = abi_of_machine(machine);
    UnwindRule rule = {UNWIND_BY_RULE, .cfa = {size, abi->stack_pointer}, .frame_pointer.base = BASE_NONE};
    rule.return_address = machine == EM_X86_64 ? (Location){size, abi->stack_pointer, true}
                          : size > 0           ? (Location){0, abi->stack_pointer, true}
                                               : (Location){.base = abi->return_address};
    rule.cfa_addend = machine == EM_X86_64 ? sizeof(uint64_t) : 0;
    return rule;
}

/* Pairs of varints: the zigzagged change in the frame's size, and for how many instructions that holds. */
static int add_rules(Pclntab *table, uint32_t sizes_offset, uint64_t start, uint64_t end, UnwindList *rules) {
    PerfCursor bytes = from_offset(table->values, sizes_offset);
    ByteReader reader = byte_reader(bytes.at, bytes.left);
    for (int64_t size = -1; start < end && table->n_steps_left > 0; table->n_steps_left--) {
        uint32_t zigzag = (uint32_t)varint_take(&reader);
        uint64_t n_instructions = (uint32_t)varint_take(&reader);
        uint64_t next = MIN(start + n_instructions * table->instruction_size, end);
        size += zigzag & 1 ? -(int64_t)(zigzag >> 1) - 1 : (int64_t)(zigzag >> 1);
        if (reader.failed || zigzag == 0 || size < 0 || size > FRAME_SIZE_LIMIT)
            break;
        UnwindRule rule = rule_of_frame(table->machine, (int32_t)size);
        if (unwind_list_add(rules, start, next, &rule) < 0)
            return -ENOMEM;
        start = next;
    }
    return 0;
}

static int add_function(Pclntab *table, PerfCursor fields, uint64_t start, uint64_t end, SymbolList *symbols,
                        UnwindList *rules) {
    perf_take_u32(&fields);
    PerfCursor name = from_offset(table->names, perf_take_u32(&fields));
    perf_take(&fields, 2, sizeof(uint32_t));
    uint32_t sizes_offset = perf_take_u32(&fields);
    perf_take(&fields, 4U + table->has_start_lines, sizeof(uint32_t));
    unsigned flags = perf_take_u16(&fields) >> 8;
    if (fields.overrun)
        return 0;
    char text[SYMBOL_NAME_LIMIT + 1];
    snprintf(text, sizeof text, "%.*s", (int)MIN(name.left, sizeof text), name.at ?: "");
    /* Below the names of .symtab. */
    if (symbols && *text && symbol_list_add(symbols, (ListedSymbol){start, end}, text) < 0)
        return -ENOMEM;
    if (!rules || !abi_of_machine(table->machine))
        return 0;
    if ((flags & (FLAG_TOP_FRAME | FLAG_WRITES_STACK_POINTER)) || sizes_offset == 0)
        return unwind_list_add(rules, start, end,
                               &(UnwindRule){flags & FLAG_TOP_FRAME ? UNWIND_OUTERMOST : UNWIND_UNKNOWN});
    return add_rules(table, sizes_offset, start, end, rules);
}

int go_pclntab_read(PerfCursor bytes, const ElfCode *code, uint64_t text_address, SymbolList *symbols,
                    UnwindList *rules) {
    PerfCursor header = bytes;
    uint32_t magic = perf_take_u32(&header), sizes = perf_take_u32(&header);
    uint64_t n_functions = perf_take_u64(&header);
    perf_take_u64(&header);
    text_address = perf_take_u64(&header) ?: text_address;
    Pclntab table = {magic == MAGIC_1_20, (uint8_t)(sizes >> 16), code->machine,
                     from_offset(bytes, perf_take_u64(&header)), .n_steps_left = bytes.left};
    perf_take(&header, 2, sizeof(uint64_t));
    table.values = from_offset(bytes, perf_take_u64(&header));
    table.functions = from_offset(bytes, perf_take_u64(&header));
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || sizes >> 24 != sizeof(uint64_t) || header.overrun ||
        !text_address)
        return 0;

    PerfCursor index = table.functions;
    for (uint32_t start = perf_take_u32(&index), end; n_functions > 0; n_functions--, start = end) {
        PerfCursor fields = from_offset(table.functions, perf_take_u32(&index));
        end = perf_take_u32(&index);
        uint64_t offset;
        if (end < start || index.overrun)
            break;
        if (elf_offset_of_address(code, text_address + start, &offset) &&
            add_function(&table, fields, offset, offset + (end - start), symbols, rules) < 0)
            return -ENOMEM;
    }
    return 0;
}

int elf_read_go_pclntab(Elf *elf, SymbolList *symbols, UnwindList *rules) {
    PerfCursor table = elf_section_bytes(elf, ".gopclntab", &(uint64_t){0});
    if (!table.at)
        table = elf_section_bytes(elf, ".data.rel.ro.gopclntab", &(uint64_t){0});
    /* A C linker puts its own code first. */
    GElf_Shdr text;
    bool text_is_go = !elf_find_section(elf, ".eh_frame", &text) && elf_find_section(elf, ".text", &text);
    ElfCode code = elf_code(elf);
    return go_pclntab_read(table, &code, text_is_go ? text.sh_addr : 0, symbols, rules);
}
