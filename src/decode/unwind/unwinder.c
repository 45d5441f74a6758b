#include "decode/unwind/unwinder.h"

#include "bpf/stacks-shared.h"

#define WORD sizeof(uint64_t)
#define ARM64_PC 32
#define X86_64_PC 8
#define BIT(number) (UINT64_C(1) << (number))

/* DWARF's number for each of perf's. */
static unsigned dwarf_register(unsigned machine, unsigned number) {
    static const uint8_t x86_64[] = {0, 3, 2, 1, 4, 5, 6, 7, [16] = 8, 9, 10, 11, 12, 13, 14, 15};
    if (machine == EM_AARCH64)
        return number;
    return number < N_ELEMENTS(x86_64) && (number == 0 || x86_64[number]) ? x86_64[number] : N_REGISTERS;
}

/* A file does not always tell its machine, but perf asks for the program counter and the stack pointer. */
bool unwinder_start(Unwinder *unwinder, const PerfSample *sample) {
    bool is_arm64 = (sample->register_mask >> 29) % 16 == 15 && !(sample->register_mask & BIT(33));
    *unwinder = (Unwinder){sample, is_arm64 ? EM_AARCH64 : EM_X86_64};
    PerfCursor values = sample->registers;
    for (unsigned number = 0; number < 64 && values.left > 0; number++) {
        if (!(sample->register_mask & BIT(number)))
            continue;
        uint64_t value = perf_take_u64(&values);
        unsigned ours = dwarf_register(unwinder->machine, number);
        if (number == (is_arm64 ? ARM64_PC : X86_64_PC)) {
            unwinder->address = value;
        } else if (ours < N_REGISTERS) {
            unwinder->registers[ours] = value;
            unwinder->known |= (uint32_t)BIT(ours);
        }
    }
    unwinder->floor = unwinder->stack_start = unwinder->registers[abi_of_machine(unwinder->machine)->stack_pointer];
    return unwinder->address != 0;
}

/* What is absent was no address. */
static uint64_t sparse_word(PerfCursor entries, uint64_t index) {
    for (size_t low = 0, high = entries.left / WORD; low < high;) {
        size_t middle = low + (high - low) / 2;
        uint64_t entry;
        memcpy(&entry, entries.at + middle * WORD, WORD);
        if (entry >> STACK_INDEX_SHIFT == index)
            return entry & STACK_ADDRESS_MASK;
        if (entry >> STACK_INDEX_SHIFT > index)
            high = middle;
        else
            low = middle + 1;
    }
    return 0;
}

/* 0 where it is not known. */
static uint64_t read_word(const Unwinder *unwinder, uint64_t address) {
    PerfCursor stack = unwinder->sample->stack;
    uint64_t offset = address - unwinder->stack_start;
    if (unwinder->sample->stack_is_sparse)
        return offset % WORD == 0 ? sparse_word(stack, offset / WORD) : 0;
    perf_take(&stack, offset, 1);
    return perf_take_u64(&stack);
}

static bool knows(const Unwinder *unwinder, unsigned number) {
    return number < N_REGISTERS && (unwinder->known & BIT(number));
}

static uint64_t evaluate(const Unwinder *unwinder, Location location, uint64_t cfa) {
    uint64_t base = location.base == BASE_CFA        ? cfa
                    : knows(unwinder, location.base) ? unwinder->registers[location.base]
                                                     : 0;
    uint64_t sum = base + (uint64_t)(int64_t)location.offset;
    return base == 0 ? 0 : location.is_in_memory ? read_word(unwinder, sum) : sum;
}

/* Two words from this register on: the caller's frame pointer, and the return address. */
static UnwindRule frame_record_at(uint16_t base) {
    return (UnwindRule){UNWIND_BY_RULE, 0, {2 * WORD, base}, {WORD, base, true}, {0, base, true}};
}

static UnwindRule spell_out(const Unwinder *unwinder, const Abi *abi, UnwindRule rule) {
    if (rule.kind == UNWIND_PYTHON && unwinder->machine == EM_X86_64) {
        /* Some versions push the frame pointer, and others leave a gap. */
        rule = frame_record_at(abi->stack_pointer);
        if (unwinder->registers[abi->frame_pointer] != unwinder->registers[abi->stack_pointer])
            rule.frame_pointer = (Location){.base = abi->frame_pointer};
        return rule;
    }
    bool lacks_stack_pointer =
        rule.kind == UNWIND_BY_RULE && rule.cfa.base == abi->stack_pointer && !knows(unwinder, abi->stack_pointer);
    if (rule.kind != UNWIND_BY_FRAME_POINTER && rule.kind != UNWIND_PYTHON && !lacks_stack_pointer)
        return rule;
    rule = frame_record_at(abi->frame_pointer);
    /* On arm64 the record may lie anywhere in its frame, so it does not tell the caller's stack pointer. */
    rule.kind = unwinder->registers[abi->frame_pointer] < unwinder->floor ? UNWIND_UNKNOWN
                : unwinder->machine == EM_AARCH64                         ? UNWIND_BY_FRAME_POINTER
                                                                          : UNWIND_BY_RULE;
    return rule;
}

bool unwinder_step(Unwinder *unwinder, UnwindRule rule) {
    const Abi *abi = abi_of_machine(unwinder->machine);
    rule = spell_out(unwinder, abi, rule);
    if (rule.kind != UNWIND_BY_RULE && rule.kind != UNWIND_FROM_SIGNAL && rule.kind != UNWIND_BY_FRAME_POINTER)
        return false;
    uint64_t cfa = evaluate(unwinder, rule.cfa, 0);
    if (cfa == 0)
        return false;
    cfa += (uint64_t)(int64_t)rule.cfa_addend;
    uint64_t frame_pointer = evaluate(unwinder, rule.frame_pointer, cfa);
    /* A register that an epilogue has popped is still said to lie where it was, now below the stack. */
    bool is_popped = rule.frame_pointer.base == BASE_CFA &&
                     cfa + (uint64_t)(int64_t)rule.frame_pointer.offset < unwinder->stack_start;
    /* The upper bits may hold arm64's signature. */
    uint64_t return_address = evaluate(unwinder, rule.return_address, cfa) & STACK_ADDRESS_MASK;
    if (return_address == 0 || cfa < unwinder->floor || (cfa == unwinder->floor && rule.return_address.is_in_memory))
        return false;

    if (!is_popped)
        unwinder->registers[abi->frame_pointer] = frame_pointer;
    unwinder->registers[abi->stack_pointer] = unwinder->floor = cfa;
    unwinder->known =
        (uint32_t)(BIT(abi->frame_pointer) | (rule.kind == UNWIND_BY_FRAME_POINTER ? 0 : BIT(abi->stack_pointer)));
    unwinder->address = return_address - (rule.kind != UNWIND_FROM_SIGNAL);
    return true;
}
