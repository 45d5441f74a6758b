/* Steps over made-up stacks, and perf maps. */
#include <sys/mman.h>

#include "base/file.h"
#include "decode/symbols/perf-map.h"
#include "decode/unwind/unwinder.h"
#include "tests/support/unit.h"

#define STACK UINT64_C(0x7ffd00001000)
#define CODE UINT64_C(0x555500002000)
/* perf's bp, sp and ip. */
#define X86_64_MASK (UINT64_C(7) << 6)
#define ARM64_MASK (UINT64_C(15) << 29)

static PerfCursor words(const uint64_t *first, size_t n) {
    return (PerfCursor){(const char *)first, n * sizeof *first};
}

TEST(frame_pointers_lead_up_the_stack_and_nowhere_else) {
    const uint64_t stack[] = {0, STACK + 32, CODE + 16, 0, STACK + 8, CODE + 32};
    PerfSample sample = {.register_mask = X86_64_MASK,
                         .registers = words((uint64_t[]){STACK + 8, STACK, CODE}, 3),
                         .stack = words(stack, 6)};
    const UnwindRule rule = {UNWIND_BY_FRAME_POINTER};
    Unwinder unwinder;
    require(unwinder_start(&unwinder, &sample));
    assert_true(unwinder_step(&unwinder, rule) && unwinder.address == CODE + 15);
    assert_true(unwinder_step(&unwinder, rule) && unwinder.address == CODE + 31);
    assert_false(unwinder_step(&unwinder, rule));
}

TEST(a_copy_that_ends_early_ends_the_walk) {
    const uint64_t stack[] = {0, CODE + 16};
    PerfSample sample = {
        .register_mask = X86_64_MASK, .registers = words((uint64_t[]){0, STACK, CODE}, 3), .stack = words(stack, 1)};
    Unwinder unwinder;
    require(unwinder_start(&unwinder, &sample));
    assert_false(unwinder_step(&unwinder, (UnwindRule){UNWIND_PYTHON}));
    sample.stack = words(stack, 2);
    assert_true(unwinder_step(&unwinder, (UnwindRule){UNWIND_PYTHON}) && unwinder.address == CODE + 15);
}

TEST(arm64s_link_register_serves_once_and_loses_its_signature) {
    const uint64_t registers[] = {0, UINT64_C(0x2a) << 48 | (CODE + 16), STACK, CODE};
    PerfSample sample = {.register_mask = ARM64_MASK, .registers = words(registers, 4)};
    const UnwindRule leaf = {UNWIND_BY_RULE, .cfa = {0, 31}, .return_address = {0, 30}, .frame_pointer = {0, 29}};
    Unwinder unwinder;
    require(unwinder_start(&unwinder, &sample));
    assert_true(unwinder_step(&unwinder, leaf) && unwinder.address == CODE + 15);
    assert_false(unwinder_step(&unwinder, leaf));
}

static void append_and_read(int fd, const char *text, Buffer *tables) {
    Buffer later = {0};
    require(file_write_all(fd, text, strlen(text)) == 0);
    require(perf_map_read(fd, code_tables_view(tables).position, &later) == 0 && perf_map_extend(&later, tables) == 0);
    buffer_clear(tables);
    *tables = later;
}

static void assert_named(const Buffer *bytes, uint64_t address, const char *name) {
    CodeTables tables = code_tables_view(bytes);
    Symbol symbol;
    assert_string_equal(code_tables_find_symbol(&tables, address, &symbol) ? symbol.name : "", name);
}

TEST(a_perf_map_is_read_as_it_grows_or_is_written_anew) {
    AUTO_CLOSE int fd = memfd_create("map", 0);
    CLEANUP(buffer_clear) Buffer tables = {0};
    append_and_read(fd, "# a title\r\n\n0x1000 0x100 old\r\n1080 10 new one\n2000 10 kept\n3000 10 ha", &tables);
    assert_named(&tables, 0x1000, "");
    assert_named(&tables, 0x1088, "new one");
    assert_named(&tables, 0x3000, "");

    append_and_read(fd, "lf\n1080 8 newer\n", &tables);
    assert_true(code_tables_view(&tables).later_symbols.size > 0);
    assert_named(&tables, 0x3000, "half");
    assert_named(&tables, 0x1080, "newer");
    assert_named(&tables, 0x2000, "kept");

    require(lseek(fd, 0, SEEK_SET) == 0);
    append_and_read(fd, "2000 10 another run, whose one line is longer than all that was there before it began\n",
                    &tables);
    assert_named(&tables, 0x1080, "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frame_pointers_lead_up_the_stack_and_nowhere_else),
        cmocka_unit_test(a_copy_that_ends_early_ends_the_walk),
        cmocka_unit_test(arm64s_link_register_serves_once_and_loses_its_signature),
        cmocka_unit_test(a_perf_map_is_read_as_it_grows_or_is_written_anew),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
