#include "decode/unwind/code-rules.h"

#include "decode/perfdata/perf-cursor.h"

#define ENTRY_CODE_SIZE 64
/* Code that keeps frame pointers sets one up at least this often. */
#define BYTES_PER_PROLOGUE 2048

/* It returns, and neither calls nor moves the stack pointer, so its return address never leaves the link register. */
static bool is_arm64_leaf(PerfCursor code) {
    bool returns = false;
    while (code.left >= sizeof(uint32_t)) {
        uint32_t instruction = perf_take_u32(&code);
        bool calls = instruction >> 26 == 0x25 || (instruction & 0xFEFF0000) == 0xD63F0000;
        bool adds_to_sp = (instruction & 0x3F80001F) == 0x1100001F || (instruction & 0x3FE0001F) == 0x0B20001F;
        bool accesses_stack = (instruction & 0x0A0003E0) == 0x080003E0;
        if (calls || adds_to_sp || accesses_stack)
            return false;
        returns |= instruction == 0xD65F03C0;
    }
    return returns;
}

int elf_add_leaf_rules(Elf *elf, const SymbolList *symbols, UnwindList *list) {
    if (list->ranges.n > 0 || elf_code(elf).machine != EM_AARCH64)
        return 0;
    const Abi *abi = abi_of_machine(EM_AARCH64);
    const UnwindRule rule = {
        UNWIND_BY_RULE, 0, {0, abi->stack_pointer}, {0, abi->return_address}, {0, abi->frame_pointer}};
    uint64_t done = 0;
    for (size_t i = 0; i < symbols->n_items; i++) {
        ListedSymbol symbol = symbols->items[i];
        if (symbol.open_ended || symbol.start < done)
            continue;
        done = symbol.end;
        const Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)symbol.start, symbol.end - symbol.start, ELF_T_BYTE);
        if (data && is_arm64_leaf((PerfCursor){data->d_buf, data->d_size}) &&
            unwind_list_add(list, symbol.start, symbol.end, &rule) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int guess_by_prologues(Elf *elf, const ElfCode *code, uint64_t start, uint64_t end, UnwindList *list) {
    /* push %rbp; mov %rsp,%rbp, and the half of stp x29, x30, [sp...] that names the registers. */
    const char *prologue = code->machine == EM_X86_64 ? "\x55\x48\x89\xe5" : "\xfd\x7b";
    const Elf_Data *data = end - start < BYTES_PER_PROLOGUE / 8
                               ? NULL
                               : elf_getdata_rawchunk(elf, (int64_t)start, end - start, ELF_T_BYTE);
    size_t n_prologues = 0;
    for (const char *at = data ? data->d_buf : NULL, *last = data ? at + data->d_size : NULL;
         at && (at = memmem(at, (size_t)(last - at), prologue, strlen(prologue))); at++)
        n_prologues++;
    return n_prologues > (end - start) / BYTES_PER_PROLOGUE
               ? unwind_list_add(list, start, end, &(UnwindRule){UNWIND_BY_FRAME_POINTER})
               : 0;
}

static int guess_gap(Elf *elf, const ElfCode *code, uint64_t start, uint64_t end, UnwindList *list) {
    uint64_t entry;
    if (code->entry && elf_offset_of_address(code, code->entry, &entry) && entry >= start && entry < end)
        return guess_by_prologues(elf, code, start, entry, list)
                   ?: unwind_list_add(list, entry, MIN(end, entry + ENTRY_CODE_SIZE), &(UnwindRule){UNWIND_OUTERMOST})
                   ?: guess_by_prologues(elf, code, MIN(end, entry + ENTRY_CODE_SIZE), end, list);
    return guess_by_prologues(elf, code, start, end, list);
}

int elf_add_guessed_rules(Elf *elf, UnwindList *list) {
    ElfCode code = elf_code(elf);
    unwind_list_sort(list);
    size_t n_known = list->ranges.n;
    for (size_t i = 0; abi_of_machine(code.machine) && i < code.n_segments; i++) {
        uint64_t at = code.segments[i].p_offset, end = at + code.segments[i].p_filesz;
        for (size_t k = 0; k <= n_known && at < end; k++) {
            UnwindRange next = k < n_known ? list->ranges.items[k] : (UnwindRange){UINT32_MAX, UINT32_MAX};
            if (next.start > at && guess_gap(elf, &code, at, MIN(end, next.start), list) < 0)
                return -ENOMEM;
            at = MAX(at, next.end);
        }
    }
    return 0;
}
