#include "analysis/profile-hottest.h"
#include "base/quantity.h"
#include "decode/symbols/code-map.h"
#include "decode/symbols/symbol-kernel.h"
#include "report/profile/profile-write.h"
#include "tests/support/unit.h"

static unsigned short random_state[3] = {7, 8, 9};

static uint32_t below(uint32_t limit) {
    return (uint32_t)nrand48(random_state) % limit;
}

static void add_samples(Epoch *epoch, const char *cgroup, const char *symbol, uint64_t n) {
    const char *texts[] = {"cpu-clock", "1:0x0", cgroup, "comm", "dso", symbol};
    uint32_t keys[N_PROFILE_KEYS] = {[PROFILE_KEY_LEVEL] = CODE_USER};
    for (size_t i = 0; i < N_ELEMENTS(texts); i++)
        require(names_add(&epoch->names, texts[i], &keys[i]) == 0);
    require(table_merge_row(&epoch->tables[SECTION_PROFILE], keys, (const uint64_t[]){n, 10 * n, 0}) == 0);
    require(profile_add_event(epoch, keys[PROFILE_KEY_EVENT], keys[PROFILE_KEY_EVENT_CODE], 1) == 0);
}

/* Of one cgroup, or with NULL of all. */
static uint64_t total(const Epoch *epoch, const char *cgroup, size_t column) {
    const Table *table = &epoch->tables[SECTION_PROFILE];
    uint64_t sum = 0;
    for (size_t row = 0; row < table->n_rows; row++)
        if (!cgroup || strcmp(epoch_text(epoch, table_keys(table, row)[PROFILE_KEY_CGROUP]), cgroup) == 0)
            sum += table_values(table, row)[column];
    return sum;
}

TEST(bound_keeps_totals_and_the_hottest) {
    AUTO_EPOCH Epoch *epoch = epoch_new();
    require(epoch);
    for (unsigned i = 0; i < 3000; i++) {
        add_samples(epoch, "/busy", word_format("f%u", i).text, 2 + i);
        add_samples(epoch, word_format("/quiet/%u", i).text, "g", 1);
    }
    uint64_t busy = total(epoch, "/busy", PROFILE_PERIOD);

    for (int round = 0; round < 2; round++) {
        require(epoch_bound(epoch) == 0);
        assert_int_equal(epoch->tables[SECTION_PROFILE].n_rows, 2 * PROFILE_ROW_LIMIT + 2);
        assert_int_equal(total(epoch, "/busy", PROFILE_PERIOD), busy);
        assert_int_equal(total(epoch, NULL, PROFILE_PERIOD), busy + 30000);
        assert_int_equal(total(epoch, CGROUP_OTHER, PROFILE_SAMPLES), 3000 - (PROFILE_ROW_LIMIT - 1));
        assert_int_equal(total(epoch, NULL, PROFILE_LOST), 6000);
    }
    HotFunction hottest;
    require(profile_hottest(epoch, (Scope){{&(const char *){"/busy"}, 1}, .own_tasks = true}, NULL, &hottest, 1) == 1);
    assert_string_equal(hottest.symbol, "f2999");
}

TEST(a_long_symbol_is_whole_and_widens_no_other_line) {
    AUTO_EPOCH Epoch *epoch = epoch_new();
    require(epoch);
    char symbol[251] = "";
    memset(symbol, 'x', sizeof symbol - 1);
    add_samples(epoch, "/web", symbol, 1);
    add_samples(epoch, "/web", "parse", 3);
    CLEANUP(profile_clear) Profile profile = {{.keys = {{SORT_SYMBOL, SORT_DSO}, 2}}};
    require(profile_build(&profile, (const Epoch *[]){epoch}, 1, NULL) == 0);

    char text[2048] = "";
    AUTO_FCLOSE FILE *file = fmemopen(text, sizeof text, "w");
    require(file);
    profile_write_text(&(Output){OUTPUT_TEXT, file}, &(ProfileView){&profile, &(Window){epoch}});
    require(fflush(file) == 0);
    assert_contains(text, "# ........  .........  .............\n#\n    75.00%  [.] parse  dso\n");
    assert_contains(text, symbol);
}

TEST(hottest_functions_of_a_cgroup) {
    AUTO_EPOCH Epoch *epoch = epoch_new();
    require(epoch);
    add_samples(epoch, "/web", "parse", 10);
    add_samples(epoch, "/web", "render", 30);
    add_samples(epoch, "/web/worker", "parse", 55);
    add_samples(epoch, "/web/worker", "log", 5);
    add_samples(epoch, "/website", "spin", 1000);

    HotFunction found[2];
    require(profile_hottest(epoch, (Scope){{&(const char *){"/web"}, 1}}, NULL, found, 2) == 2);
    assert_string_equal(found[0].symbol, "parse");
    assert_float_equal(found[0].percent, 65, 1e-6);
    assert_string_equal(found[1].symbol, "render");
    require(profile_hottest(epoch, (Scope){{&(const char *){"/web"}, 1}, .own_tasks = true}, NULL, found, 2) == 2);
    assert_float_equal(found[0].percent, 75, 1e-6);
    assert_int_equal(profile_hottest(epoch, (Scope){{&(const char *){"/none"}, 1}}, NULL, found, 2), 0);
}

#define N_ADDRESSES 200

typedef struct Model {
    CodeMap *map;
    const Dso *dso[N_ADDRESSES];
    uint64_t offset[N_ADDRESSES];
} Model;

static void check_model(const Model *model) {
    for (uint64_t address = 0; address < N_ADDRESSES; address++) {
        const Mapping *found = code_map_find(model->map, address);
        assert_ptr_equal(found ? found->dso : NULL, model->dso[address]);
        if (found)
            assert_int_equal(address - found->start + found->offset, model->offset[address]);
    }
}

TEST(maps_agree_with_a_plain_array_across_forks) {
    CLEANUP(dsos_clear) Dsos dsos = {0};
    static Model models[2];
    size_t n_mappings = 0;
    for (int step = 0; step < 2000; step++) {
        Model *model = &models[below(2)];
        if (below(20) == 0) {
            code_map_release(models[1].map);
            models[1] = models[0];
            code_map_share(models[1].map);
        }
        Mapping mapping = {.start = below(N_ADDRESSES - 30), .offset = below(1000)};
        mapping.end = mapping.start + below(30);
        mapping.dso = below(8) ? dsos_get(&dsos, &(Dso){0}, word_format("/lib%u", below(5)).text) : NULL;
        require(code_map_put(&model->map, &mapping, &n_mappings) == 0);
        for (uint64_t address = mapping.start; address < mapping.end; address++) {
            model->dso[address] = mapping.dso;
            model->offset[address] = address - mapping.start + mapping.offset;
        }
        check_model(&models[0]);
        check_model(&models[1]);
    }
    code_map_release(models[0].map);
    code_map_release(models[1].map);
    assert_int_equal(n_mappings, 0);
    assert_int_equal(dsos.n_items, 5);
}

static const char *name_at(const Buffer *table, uint64_t address) {
    static Symbol symbol;
    return symbol_table_find(table, address, &symbol) ? symbol.name : "";
}

TEST(symbol_tables_find_every_symbol_and_no_gap) {
    CLEANUP(symbol_list_clear) SymbolList list = {0};
    CLEANUP(buffer_clear) Buffer table = {0};
    for (uint64_t i = 1000; i > 0; i--) {
        ListedSymbol symbol = {100 * i, 100 * i + 1 + i % 99};
        require(symbol_list_add(&list, symbol, "__alias") == 0);
        require(symbol_list_add(&list, symbol, word_format("name_%u", (unsigned)i).text) == 0);
        require(symbol_list_add(&list, (ListedSymbol){100 * i + i % 99, UINT64_MAX, true}, "label") == 0);
    }
    require(symbol_list_pack(&list, &table) == 0);
    for (uint64_t i = 1; i <= 1000; i++) {
        assert_string_equal(name_at(&table, 100 * i - 1), "");
        assert_string_equal(name_at(&table, 100 * i), word_format("name_%u", (unsigned)i).text);
        assert_string_equal(name_at(&table, 100 * i + i % 99), word_format("name_%u", (unsigned)i).text);
        assert_string_equal(name_at(&table, 100 * i + i % 99 + 1), "");
    }
}

TEST(kernel_functions_end_at_the_next_symbol) {
    char text[] = "ffffffff81000000 T _text\n"
                  "ffffffff81000000 T startup\n"
                  "ffffffff810000f0 T __pfx_schedule\n"
                  "ffffffff81000100 T schedule\n"
                  "ffffffff81000200 D jiffies\n"
                  "ffffffffc0001000 t xfs_read\t[xfs]\n";
    assert_int_equal(kallsyms_address(text, "_text"), 0xffffffff81000000);
    CLEANUP(buffer_clear) Buffer table = {0};
    require(kallsyms_pack(text, &table) == 0);
    assert_string_equal(name_at(&table, 0xffffffff810000ff), "\tstartup");
    assert_string_equal(name_at(&table, 0xffffffff810001ff), "\tschedule");
    assert_string_equal(name_at(&table, 0xffffffff81000200), "");
    assert_string_equal(name_at(&table, 0xffffffffc1000000), "");

    Symbol symbol;
    const char *name;
    require(symbol_table_find(&table, 0xffffffffc0001010, &symbol));
    assert_string_equal(kernel_symbol_split(&symbol, &name), "[xfs]");
    assert_string_equal(name, "xfs_read");

    char hidden[] = "0000000000000000 T schedule\n";
    assert_int_equal(kallsyms_pack(hidden, &table), -EACCES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bound_keeps_totals_and_the_hottest),
        cmocka_unit_test(a_long_symbol_is_whole_and_widens_no_other_line),
        cmocka_unit_test(hottest_functions_of_a_cgroup),
        cmocka_unit_test(maps_agree_with_a_plain_array_across_forks),
        cmocka_unit_test(symbol_tables_find_every_symbol_and_no_gap),
        cmocka_unit_test(kernel_functions_end_at_the_next_symbol),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
