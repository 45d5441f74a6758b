#include "output/result.h"
#include "tests/support/unit.h"

static const Style plain = {"", "", "", "", "", ""};

static void expect(Output out, void (*fill)(Result *), const char *expected) {
    AUTO_FREE char *text = NULL;
    size_t size;
    out.file = open_memstream(&text, &size);
    out.style = out.style ? out.style : &plain;
    require(out.file);
    Result table = {&out, "rows"};
    fill(&table);
    result_end(&table);
    assert_int_equal(output_flush(&out, NULL), 0);
    fclose(out.file);
    assert_string_equal(text, expected);
}

static void add_cells(Result *table, const char *name, bool measured) {
    result_add(table, (Column){"name", "NAME", true, FIT_NAME}, cell_text(name));
    result_add(table, (Column){"count"}, cell_if(measured, cell_count(UINT64_MAX)));
    result_open_group(table, "group");
    result_add(table, (Column){"a.ns", "TIME", .fit = FIT_OPTIONAL}, cell_if(measured, cell_duration(1500000)));
    result_close_group(table);
    result_add(table, (Column){"change", "CHANGE"}, cell_percent(measured ? -2.5 : INFINITY, 1));
    if (!measured)
        result_reword(table, "new");
    result_colour(table, measured ? NULL : table->out->style->bad);
    result_add(table, (Column){"ok"}, cell_bool(measured));
    result_reword(table, "for no one");
    result_add(table, (Column){NULL, "N"}, cell_count(measured));
}

static void fill_two_rows(Result *table) {
    result_row(table);
    add_cells(table, "/a long name,\"quoted\"", true);
    result_row(table);
    add_cells(table, "=1+1", false);
}

static void fill_heading(Result *table) {
    result_heading(table);
    add_cells(table, NULL, false);
}

static void fill_nothing(Result *table) {
    (void)table;
}

static void fill_numbers(Result *table) {
    const long double values[] = {0x1p62L, -3, 0.25, 0x1p64L, NAN};
    for (size_t i = 0; i < N_ELEMENTS(values); i++) {
        result_row(table);
        result_add(table, (Column){"n"}, cell_number(values[i]));
        result_end(table);
    }
}

static void fill_reason(Result *table) {
    result_row(table);
    result_add(table, (Column){"n", "N"}, cell_missing("no PMU"));
}

TEST(one_table_in_each_format) {
    expect((Output){OUTPUT_TEXT}, fill_two_rows,
           "NAME                      TIME  CHANGE  N\n"
           "/a long name,\"quoted\"  1.50 ms   -2.5%  1\n"
           "=1+1                       n/a     new  0\n");
    expect((Output){OUTPUT_JSON}, fill_two_rows,
           "{\"rows\":[{\"name\":\"/a long name,\\\"quoted\\\"\",\"count\":18446744073709551615,"
           "\"group\":{\"a.ns\":1500000},\"change\":-2.5,\"ok\":true},"
           "{\"name\":\"=1+1\",\"count\":null,\"group\":{\"a.ns\":null},\"change\":null,\"ok\":false}]}\n");
    expect((Output){OUTPUT_CSV}, fill_two_rows,
           "name,count,a.ns,change,ok\n"
           "\"/a long name,\"\"quoted\"\"\",18446744073709551615,1500000,-2.5000,1\n"
           "\"'=1+1\",,,,0\n");
}

TEST(perfs_dialect_has_any_separator_and_the_cells_decimals) {
    expect((Output){OUTPUT_CSV, .csv_headed = true, .csv_separator = "::"}, fill_two_rows,
           "\"/a long name,\"\"quoted\"\"\"::18446744073709551615::1500000::-2.5::1\n"
           "\"'=1+1\"::::::::0\n");
}

TEST(a_narrow_terminal_loses_optional_columns_and_then_the_start_of_names) {
    expect((Output){OUTPUT_TEXT, .style = &(Style){"", "", "<", "", "", "", .width = 28}}, fill_two_rows,
           "NAME               CHANGE  N\n"
           "... name,\"quoted\"   -2.5%  1\n"
           "=1+1                  <new  0\n");
}

TEST(an_empty_table_has_a_heading_only_if_it_asks) {
    expect((Output){OUTPUT_TEXT}, fill_heading, "NAME  TIME  CHANGE  N\n");
    expect((Output){OUTPUT_CSV}, fill_heading, "name,count,a.ns,change,ok\n");
    expect((Output){OUTPUT_JSON}, fill_heading, "{\"rows\":[]}\n");
    expect((Output){OUTPUT_TEXT}, fill_nothing, "");
    expect((Output){OUTPUT_CSV}, fill_nothing, "");
    expect((Output){OUTPUT_JSON}, fill_nothing, "{\"rows\":[]}\n");
}

TEST(tables_share_one_heading_in_csv_and_whole_numbers_stay_whole) {
    expect((Output){OUTPUT_CSV}, fill_numbers, "n\n4611686018427387904\n-3\n0.2500\n18446744073709551616\n\n");
}

TEST(only_people_are_told_why_a_cell_is_missing) {
    expect((Output){OUTPUT_TEXT}, fill_reason, "           N\nn/a (no PMU)\n");
    expect((Output){OUTPUT_JSON}, fill_reason, "{\"rows\":[{\"n\":null}]}\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_table_in_each_format),
        cmocka_unit_test(perfs_dialect_has_any_separator_and_the_cells_decimals),
        cmocka_unit_test(a_narrow_terminal_loses_optional_columns_and_then_the_start_of_names),
        cmocka_unit_test(an_empty_table_has_a_heading_only_if_it_asks),
        cmocka_unit_test(tables_share_one_heading_in_csv_and_whole_numbers_stay_whole),
        cmocka_unit_test(only_people_are_told_why_a_cell_is_missing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
