/* libdw runs the call frame programs. Their expressions are kept only in the forms that compilers and libc use. */
#include "decode/unwind/eh-frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "decode/perfdata/perf-cursor.h"

/* A few bytes can describe any number of stubs. Real ones come early in a file. */
#define PLT_ROW_LIMIT (1U << 18)
#define PLT_ENTRY_SIZE 16

static const Location nowhere = {.base = BASE_NONE};

static uint64_t take_relative(PerfCursor *cursor, uint64_t base) {
    return base + (uint64_t)(int64_t)(int32_t)perf_take_u32(cursor);
}

/* Every linker writes 32-bit relative addresses, in the search table and in the entries. Others fail the comparison. */
int eh_frame_list_functions(Elf *elf, Functions *ret) {
    static const uint8_t usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                    DW_EH_PE_datarel | DW_EH_PE_sdata4};
    uint64_t table_address, frames_address;
    PerfCursor table = elf_section_bytes(elf, ".eh_frame_hdr", &table_address);
    PerfCursor frames = elf_section_bytes(elf, ".eh_frame", &frames_address);
    const char *encodings = perf_take(&table, 1, sizeof usual + sizeof(uint32_t));
    if (!encodings || memcmp(encodings, usual, sizeof usual) != 0)
        return 0;
    for (uint32_t n = perf_take_u32(&table); n > 0 && !table.overrun; n--) {
        uint64_t start = take_relative(&table, table_address);
        uint64_t fields_address = take_relative(&table, table_address) + 2 * sizeof(uint32_t);
        PerfCursor entry = frames;
        perf_take(&entry, fields_address - frames_address, 1);
        bool agrees = take_relative(&entry, fields_address) == start;
        uint32_t size = perf_take_u32(&entry);
        bool is_in_order = ret->n == 0 || ret->items[ret->n - 1].end <= start;
        if (agrees && is_in_order && size > 0 && ARRAY_APPEND(*ret, (FunctionBounds){start, start + size}) < 0)
            return -ENOMEM;
    }
    return 0;
}

typedef struct Expression {
    const Dwarf_Op *ops;
    size_t n;
} Expression;

static const Dwarf_Op *take_op(Expression *expression, uint8_t first_atom, uint8_t last_atom) {
    if (expression->n == 0 || expression->ops->atom < first_atom || expression->ops->atom > last_atom)
        return NULL;
    expression->n--;
    return expression->ops++;
}

static int32_t take_addend(Expression *expression) {
    const Dwarf_Op *op = take_op(expression, DW_OP_plus_uconst, DW_OP_plus_uconst);
    return op ? (int32_t)op->number : 0;
}

/* A register or the CFA, and an offset. libdw puts the CFA before any expression, also one that does not use it. */
static Location take_sum(Expression *expression) {
    bool has_cfa = take_op(expression, DW_OP_call_frame_cfa, DW_OP_call_frame_cfa);
    const Dwarf_Op *op;
    if ((op = take_op(expression, DW_OP_breg0, DW_OP_breg31)))
        return (Location){(int32_t)op->number, (uint16_t)(op->atom - DW_OP_breg0)};
    if ((op = take_op(expression, DW_OP_bregx, DW_OP_bregx)))
        return op->number < N_REGISTERS ? (Location){(int32_t)op->number2, (uint16_t)op->number} : nowhere;
    return has_cfa ? (Location){take_addend(expression), BASE_CFA} : nowhere;
}

/* Sets `*ret_is_undefined` if the caller has no such register. */
static Location find_register(Dwarf_Frame *frame, int number, bool *ret_is_undefined) {
    Dwarf_Op room[3], *ops;
    size_t n;
    if (dwarf_frame_register(frame, number, room, &ops, &n) < 0)
        return nowhere;
    *ret_is_undefined = n == 0 && ops;
    if (n == 0)
        return ops ? nowhere : (Location){.base = (uint16_t)number};
    if (n == 1 && ops->atom == DW_OP_regx)
        return ops->number < N_REGISTERS ? (Location){.base = (uint16_t)ops->number} : nowhere;
    Expression expression = {ops, n};
    Location location = take_sum(&expression);
    location.is_in_memory = !take_op(&expression, DW_OP_stack_value, DW_OP_stack_value);
    return expression.n == 0 ? location : nowhere;
}

/* A stub pushes a word part of the way through: CFA = rsp + 8 + ((rip & 15) >= N) * 8. Returns N, or 0. */
static unsigned plt_push_end(Expression rest) {
    bool is_plt = rest.n == 8 && rest.ops[0].atom == DW_OP_breg16 && rest.ops[1].atom == DW_OP_lit15 &&
                  rest.ops[3].atom > DW_OP_lit0 && rest.ops[3].atom <= DW_OP_lit15 && rest.ops[4].atom == DW_OP_ge;
    return is_plt ? (unsigned)(rest.ops[3].atom - DW_OP_lit0) : 0;
}

static int add_plt(UnwindList *list, uint64_t start, uint64_t end, UnwindRule rule, unsigned push_end) {
    UnwindRule pushed = rule;
    pushed.cfa.offset = (int32_t)((uint32_t)rule.cfa.offset + sizeof(uint64_t));
    for (; start < end && list->ranges.n < PLT_ROW_LIMIT; start += PLT_ENTRY_SIZE)
        if (unwind_list_add(list, start, start + push_end, &rule) < 0 ||
            unwind_list_add(list, start + push_end, start + PLT_ENTRY_SIZE, &pushed) < 0)
            return -ENOMEM;
    return 0;
}

static int add_row(UnwindList *list, const Abi *abi, Dwarf_Frame *frame, uint64_t start, uint64_t end) {
    bool is_signal = false, is_outermost = false;
    int return_address = dwarf_frame_info(frame, NULL, NULL, &is_signal);
    UnwindRule rule = {is_signal ? UNWIND_FROM_SIGNAL : UNWIND_BY_RULE,
                       .return_address = find_register(frame, return_address, &is_outermost),
                       .frame_pointer = find_register(frame, abi->frame_pointer, &(bool){false})};
    Dwarf_Op *ops;
    Expression cfa;
    if (is_outermost || dwarf_frame_cfa(frame, &ops, &cfa.n) < 0)
        return unwind_list_add(list, start, end, &(UnwindRule){is_outermost ? UNWIND_OUTERMOST : UNWIND_UNKNOWN});
    cfa.ops = ops;
    rule.cfa = take_sum(&cfa);
    if (plt_push_end(cfa))
        return add_plt(list, start, end, rule, plt_push_end(cfa));
    rule.cfa.is_in_memory = take_op(&cfa, DW_OP_deref, DW_OP_deref) != NULL;
    rule.cfa_addend = take_addend(&cfa);
    return unwind_list_add(list, start, end, cfa.n == 0 ? &rule : &(UnwindRule){UNWIND_UNKNOWN});
}

static int add_function(UnwindList *list, const Abi *abi, Dwarf_CFI *cfi, FunctionBounds function, uint64_t offset) {
    for (uint64_t address = function.start, end; address < function.end; address = end) {
        AUTO_FREE Dwarf_Frame *frame = NULL;
        if (dwarf_cfi_addrframe(cfi, address, &frame) < 0 || dwarf_frame_info(frame, NULL, &end, NULL) < 0 ||
            end <= address)
            break;
        end = MIN(end, function.end);
        if (add_row(list, abi, frame, offset + address - function.start, offset + end - function.start) < 0)
            return -ENOMEM;
    }
    return 0;
}

int eh_frame_add_rules(Elf *elf, const Functions *functions, UnwindList *list) {
    ElfCode code = elf_code(elf);
    const Abi *abi = abi_of_machine(code.machine);
    Dwarf_CFI *cfi = abi && functions->n > 0 ? dwarf_getcfi_elf(elf) : NULL;
    int r = 0;
    for (size_t i = 0; cfi && r == 0 && i < functions->n; i++) {
        uint64_t offset;
        FunctionBounds function = functions->items[i];
        if (elf_offset_of_address(&code, function.end - 1, &offset) &&
            elf_offset_of_address(&code, function.start, &offset))
            r = add_function(list, abi, cfi, function, offset);
    }
    dwarf_cfi_end(cfi);
    return r;
}
