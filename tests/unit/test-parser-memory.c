/* Fails each allocation of each parser in turn. The outcome must be an error or the usual answer, and no leak. */
#include <fcntl.h>
#include <inttypes.h>

#include "../support/example-settings.h"
#include "../support/failing-malloc.h"
#include "../support/fake-machine.h"
#include "../support/simulated-host.h"
#include "../support/unit.h"
#include "base/clock.h"
#include "base/file.h"
#include "decode/perfdata/perf-profile.h"
#include "decode/perfstat/perf-stat.h"
#include "decode/schedstat/sched-stats-file.h"
#include "decode/schedstat/schedstat-text.h"
#include "pmu/catalogue.h"
#include "pmu/plan.h"
#include "store/packer.h"

#define AUTO_BUFFER CLEANUP(buffer_clear)
#define CORPUS "tests/fuzz/corpus/"

/* Parses the input, and describes all that came of it in `answer`. */
typedef int (*Parser)(const Buffer *input, Buffer *answer, Error *error);

#define describe(answer, ...)                             \
    do {                                                  \
        malloc_exempt = true;                             \
        require(buffer_printf(answer, __VA_ARGS__) >= 0); \
        malloc_exempt = false;                            \
    } while (0)

static void fail_each_allocation(Parser parse, const Buffer *input, int usual_result) {
    Error error;
    AUTO_BUFFER Buffer usual = {0};
    assert_int_equal(parse(input, &usual, &error), usual_result);
    long n_blocks = malloc_count_blocks();

    long n_allocations = 0;
    for (bool failed = true; failed; n_allocations++) {
        Buffer answer = {0};
        error.message[0] = '\0';
        malloc_fail_after(n_allocations);
        int r = parse(input, &answer, &error);
        failed = malloc_stop_failing();
        if (r == -ENOMEM && failed) {
            assert_contains(error.message, "memory");
        } else {
            assert_int_equal(r, usual_result);
            assert_int_equal(answer.size, usual.size);
            assert_memory_equal(answer.data, usual.data, usual.size);
        }
        buffer_clear(&answer);
        /* There can be one fewer: now and then zstd gives up its workspace for a smaller one. */
        if (malloc_count_blocks() > n_blocks)
            fail_msg("allocation %ld leaks when it fails: %s", n_allocations, error.message);
    }
    assert_true(n_allocations > 5);
}

static void read_sample(const char *path, Buffer *ret) {
    Error error;
    require_ok(file_read(AT_FDCWD, path, (size_t)1 << 20, ret, &error), error);
}

static void check_file(Parser parse, const char *path) {
    AUTO_BUFFER Buffer input = {0};
    read_sample(path, &input);
    fail_each_allocation(parse, &input, 0);
}

static void check_text(Parser parse, const char *text) {
    AUTO_BUFFER Buffer input = {0};
    require(buffer_append(&input, text, strlen(text)) >= 0);
    fail_each_allocation(parse, &input, 0);
}

/* Passes on the result of making the epoch. */
static int describe_epoch(int r, Epoch *const *epoch, Buffer *answer) {
    Error error;
    malloc_exempt = true;
    if (r >= 0)
        require_ok(epoch_pack(*epoch, ALL_SECTIONS, NULL, answer, &error), error);
    malloc_exempt = false;
    return r;
}

static int parse_schedstat_text(const Buffer *input, Buffer *answer, Error *error) {
    AUTO_EPOCH Epoch *epoch = NULL;
    return describe_epoch(schedstat_text_read(input->data, input->size, &epoch, error), &epoch, answer);
}

TEST(schedstat_text) {
    check_file(parse_schedstat_text, "tests/data/schedstat/v15.txt");

    AUTO_BUFFER Buffer input = {0};
    read_sample("tests/data/schedstat/v17.txt", &input);
    fail_each_allocation(parse_schedstat_text, &input, 0);
    do
        input.size--;
    while (input.data[input.size - 1] != '\n');
    fail_each_allocation(parse_schedstat_text, &input, -EBADMSG);
}

static int parse_sched_stats_file(const Buffer *input, Buffer *answer, Error *error) {
    AUTO_EPOCH Epoch *epoch = NULL;
    return describe_epoch(sched_stats_file_read(input->data, input->size, &epoch, error), &epoch, answer);
}

TEST(sched_stats_files) {
    check_file(parse_sched_stats_file, "tests/data/schedstat/v17.data");
}

static int parse_perf_data(const Buffer *input, Buffer *answer, Error *error) {
    CLEANUP(perf_file_close) PerfFile file = {0};
    AUTO_EPOCH Epoch *epoch = NULL;
    int r = perf_file_open(&file, input->data, input->size, error);
    if (r >= 0)
        r = perf_profile_read(&file, &(PerfProfileOptions){0}, &epoch, error);
    describe(answer, "%s", file.damage.message);
    return describe_epoch(r, &epoch, answer);
}

TEST(perf_data) {
    check_file(parse_perf_data, CORPUS "perf-data/file");
    check_file(parse_perf_data, CORPUS "perf-data/branches");
    check_file(parse_perf_data, CORPUS "perf-data/compressed-pipe");
}

static int parse_perf_stat(const Buffer *input, Buffer *answer, Error *error) {
    AUTO_EPOCH Epoch *epoch = NULL;
    return describe_epoch(perf_stat_read(input->data, input->size, &epoch, error), &epoch, answer);
}

TEST(perf_stat_output) {
    check_file(parse_perf_stat, CORPUS "perf-stat/hybrid");
    check_file(parse_perf_stat, CORPUS "perf-stat/semicolons");
    check_file(parse_perf_stat, CORPUS "perf-stat/json");
    check_text(parse_perf_stat, "{\"interval\": 1.5, \"socket\": \"S0\", \"counters\": 4, \"counter-value\": 7, "
                                "\"event\": \"cs\", \"event-runtime\": 9, \"pcnt-running\": 50.0}");
}

static int parse_settings(const Buffer *input, Buffer *answer, Error *error) {
    CLEANUP(settings_freep) Settings *settings = NULL;
    int r = settings_parse(input->data, input->size, "x", example_sections, SETTINGS_ALL_KNOWN, &settings, error);
    for (const SettingsSection *const *section = example_sections; r >= 0 && *section; section++)
        for (const SettingsBlock *block = NULL; (block = settings_next_block(settings, *section, block));)
            for (size_t i = 0; i < (*section)->n_settings; i++)
                describe(answer, "%s %s %" PRIu64, settings_label(block), setting_text(block, i),
                         setting_number(block, i));
    return r;
}

TEST(settings_files) {
    check_file(parse_settings, CORPUS "settings/every-type");
}

static Operand length_of_name(Question question, const char *name, void *context) {
    (void)context;
    return operand_of((double)(question + strlen(name)));
}

static int parse_catalogue(const Buffer *path, Buffer *answer, Error *error) {
    CLEANUP(catalogue_clear) Catalogue catalogue = {.cpuid = {"GenuineIntel-6-55-4"}};
    int r = catalogue_load_path(&catalogue, path->data, error);
    for (size_t i = 0; r >= 0 && i < catalogue.events.n; i++) {
        const CatalogueEvent *event = &catalogue.events.items[i];
        char terms[EVENT_TEXT_LIMIT];
        event_terms_format(&event->terms, terms, sizeof terms);
        describe(answer, "%s %s", event->key.name, terms);
    }
    for (size_t i = 0; r >= 0 && i < catalogue.metrics.n; i++) {
        const Metric *metric = &catalogue.metrics.items[i];
        describe(answer, "%s %s %g %g", metric->key.name, metric->groups, metric->scale,
                 expression_evaluate(metric->formula, length_of_name, NULL).value);
    }
    describe(answer, "%zu %zu %zu", catalogue.rules.n, catalogue.counter_groups.n, catalogue.group_descriptions.n);
    return r;
}

TEST(catalogues_and_expressions) {
    AUTO_MACHINE machine = fake_machine_make_bare();
    AUTO_BUFFER Buffer entries = {0};
    read_sample(CORPUS "catalogue/entries", &entries);
    fake_machine_write(&machine, "mapfile.csv", "GenuineIntel-6-5,1,other,core\nGenuineIntel-6-5[5E],1,own,core\n");
    fake_machine_write(&machine, "standard.json", "[{\"MetricName\": \"a\", \"MetricExpr\": \"2 * cs\"}]");
    fake_machine_write(&machine, "own/entries.json", entries.data);
    fake_machine_write(&machine, "own/metricgroups.json", "{\"G\": \"A group\"}");
    check_text(parse_catalogue, machine.root);
}

static int build_plan(const Buffer *root, Buffer *answer, Error *error) {
    CLEANUP(plan_clear) Plan plan = {0};
    PlanRequest request = {"cycles,cpu/event=0x11/,absent", "IPC", .topdown_level = 1, .root = root->data};
    int r = plan_build(&request, &plan, error);
    for (const PlannedGroup *group = plan.groups; group && group < plan.groups + plan.n_groups; group++)
        for (size_t i = 0; i < group->n_events; i++)
            describe(answer, "%s %" PRIx64, group->events[i].name, group->events[i].config[0]);
    for (size_t i = 0; i < plan.skipped.n; i++)
        describe(answer, "%s", plan.skipped.items[i].text);
    return r;
}

TEST(plans_from_the_built_in_catalogue) {
    AUTO_MACHINE machine = fake_machine_make("0x410fd0c0", false, false);
    check_text(build_plan, machine.root);
}

/* Unpacks, merges both ways, bounds and packs again. */
static int add_up(const Buffer *packed, Buffer *answer, Error *error) {
    AUTO_EPOCH Epoch *one = epoch_new();
    AUTO_EPOCH Epoch *sum = epoch_new();
    CLEANUP(packer_clear) Packer packer = {0};
    Dictionary read = {0};
    int r = one && sum ? epoch_add_packed(one, packed->data, packed->size, ALL_SECTIONS, NULL, error) : -ENOMEM;
    if (r >= 0)
        r = packer_pack(&packer, one, ALL_SECTIONS, error);
    if (r >= 0)
        r = dictionary_unpack(&read, packer.packed_dictionary.data, packer.packed_dictionary.size);
    if (r >= 0)
        r = epoch_add_packed(sum, packer.packed.data, packer.packed.size, ALL_SECTIONS, &read, error);
    if (r >= 0)
        r = epoch_add(sum, one, ALL_SECTIONS);
    if (r >= 0)
        r = epoch_bound(sum);
    name_list_clear(&read.list);
    return r == -ENOMEM ? error_no_memory(error) : describe_epoch(r, &sum, answer);
}

TEST(packed_epochs) {
    EpochHeader header = {1, 1, 1, {0, NS_PER_SECOND}, .covered_ns = NS_PER_SECOND};
    AUTO_EPOCH Epoch *epoch = simulated_epoch(&(SimulatedHost){4, 40, 10, .every_section = true, 1}, &header);
    AUTO_BUFFER Buffer packed = {0};
    describe_epoch(0, &epoch, &packed);
    fail_each_allocation(add_up, &packed, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(schedstat_text),
        cmocka_unit_test(sched_stats_files),
        cmocka_unit_test(perf_data),
        cmocka_unit_test(perf_stat_output),
        cmocka_unit_test(settings_files),
        cmocka_unit_test(catalogues_and_expressions),
        cmocka_unit_test(plans_from_the_built_in_catalogue),
        cmocka_unit_test(packed_epochs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
