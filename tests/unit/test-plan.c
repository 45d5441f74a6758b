#include <inttypes.h>

#include "base/buffer.h"
#include "base/text.h"
#include "pmu/plan.h"
#include "tests/support/fake-machine.h"
#include "tests/support/unit.h"

/* The groups' configs in hexadecimal, as `3c,c0 1a4,19c`. */
static void assert_configs(const Plan *plan, const char *expected) {
    CLEANUP(buffer_clear) Buffer text = {0};
    for (size_t i = 0; i < plan->n_groups; i++)
        for (size_t j = 0; j < plan->groups[i].n_events; j++) {
            const char *before = j > 0 ? "," : i > 0 ? " " : "";
            require(buffer_printf(&text, "%s%" PRIx64, before, plan->groups[i].events[j].config[0]) >= 0);
        }
    assert_string_equal(text.size ? text.data : "", expected);
}

static const char *note(const PlanNotes *notes, const char *name) {
    for (size_t i = 0; i < notes->n; i++)
        if (strcmp(notes->items[i].name, name) == 0)
            return notes->items[i].text;
    return "";
}

static void build(const FakeMachine *machine, PlanRequest request, Plan *ret) {
    Error error;
    request.root = machine->root;
    require_ok(plan_build(&request, ret, &error), error);
}

#define GOLDEN_COVE "1a4,19c,10ad,2a4,2c2"
#define GOLDEN_COVE_2 "1a4,600019c,8a4,10a4,1c2"
#define MONT_2 "3c,7271,8d71,174 3c,473,373"
#define ZEN "76,1000001a0,100001ea0,7aa,c1"
#define NEOVERSE "11,3f,3e,3d,10,3b,3a"

TEST(each_family_counts_its_documented_events) {
    static const struct {
        const char *cpuid;
        bool smt;
        bool hybrid;
        unsigned level;
        const char *configs;
    } cases[] = {
        {"GenuineIntel-6-4F-1", false, false, 1, "3c,10e,2c2,19c,100030d"},
        {"GenuineIntel-6-3D-4", true, false, 2,
         "3c,10e,2c2,100030d 3c,19c,23c,13c 3c,400019c,c5,10401c3 3c,3079,60006a3,40004a3,c0 3c,8a2,10001b1,20001b1 "
         "3c,30001b1,15e"},
        {"GenuineIntel-6-55-4", false, false, 1, "3c,10e,2c2,19c,10d"},
        {"GenuineIntel-6-55-7", true, false, 2,
         "3c,10e,2c2,10d 3c,19c,23c,13c 3c,400019c,c5,10401c3 3c,4c2,140014a3,40004a3,c0 3c,40a6,2a6,4a6"},
        {"GenuineIntel-6-8C-1", true, false, 1, "1a4,19c,100d,2a4,104010d,2c2"},
        {"GenuineIntel-6-6A-6", true, false, 2,
         "1a4,19c,100d,2a4,104010d,2c2 1a4,500019c,c5,10401c3,140014a3,40004a3 1a4,20040a6,2a6,4a6,10e "
         "1a4,3079,156,1000156,479"},
        {"GenuineIntel-6-8F-8", true, false, 1, GOLDEN_COVE},
        {"GenuineIntel-6-AD-1", true, false, 2, GOLDEN_COVE " " GOLDEN_COVE_2},
        {"GenuineIntel-6-BE-0", false, false, 1, "3c,71,74,c2"},
        {"GenuineIntel-6-AF-3", false, false, 2, MONT_2 " 3c,71,74,72,73"},
        {"GenuineIntel-6-97-2", true, true, 1, "3c,71,74,c2 " GOLDEN_COVE},
        {"GenuineIntel-6-AA-4", true, true, 1, "3c,71,74,72,73 " GOLDEN_COVE},
        {"GenuineIntel-6-C6-2", false, true, 2, MONT_2 " 3c,19c,2a4,2c2,73 1a4,19c,2a4,2c2 1a4,49c,8a4,10a4,1c2"},
        {"AuthenticAMD-23-31-0", true, false, 1, "76,c0,a9,c3"},
        {"AuthenticAMD-25-1-1", true, false, 2, "76,c0,a9,c3"},
        {"AuthenticAMD-25-21-0", true, false, 1, "76,c0,a9,c3"},
        {"AuthenticAMD-25-11-1", true, false, 2, ZEN " 76,2d6,a2d6,1000060a0 76,1060001a0,c3,96,1000000c2"},
        {"AuthenticAMD-25-A0-2", true, false, 1, ZEN},
        {"AuthenticAMD-26-2-1", true, false, 2, ZEN " 76,2d6,a2d6,1000060a0 76,1080001a0,c3,19f,1000000c2"},
        {"AuthenticAMD-26-50-0", true, false, 2, ZEN " 76,2d6,a2d6,1000060a0 76,1080001a0,c3,19f,1000000c2"},
        {"0x413fd0c1", false, false, 1, "11,8,23,24"},
        {"0x411fd401", false, false, 2, NEOVERSE},
        {"0x410fd490", false, false, 1, NEOVERSE},
        {"0x410fd4f1", false, false, 1, NEOVERSE},
        {"0x410fd841", false, false, 1, "11,3f,3e,3d,8162,3b,3a"},
        {"0x410fd8e0", false, false, 1, "11,3f,3e,3d,8162,3b,3a"},
        {"0xc00fac30", false, false, 2, "11,3d,3b,3a"},
        {"0xc00fac40", false, false, 1, "11,3d,3b,3a"},
        /* Haswell, Zen 1, a model past Zen 6 and Cortex-A72 are not known: a wrong code would count something else. */
        {"GenuineIntel-6-3F-2", true, false, 2, ""},
        {"AuthenticAMD-23-1-2", true, false, 2, ""},
        {"AuthenticAMD-26-F0-0", true, false, 2, ""},
        {"0x410fd083", false, false, 2, ""},
    };
    for (size_t i = 0; i < N_ELEMENTS(cases); i++) {
        AUTO_MACHINE machine = fake_machine_make(cases[i].cpuid, cases[i].smt, cases[i].hybrid);
        CLEANUP(plan_clear) Plan plan = {0};
        build(&machine, (PlanRequest){.events = "", .topdown_level = cases[i].level}, &plan);
        assert_configs(&plan, cases[i].configs);
        assert_int_equal(plan.skipped.n, 0);
    }
}

TEST(a_hybrid_cpu_gets_each_event_on_each_pmu_that_has_it) {
    AUTO_MACHINE machine = fake_machine_make("GenuineIntel-6-97-2", true, true);
    CLEANUP(plan_clear) Plan plan = {0};
    build(&machine, (PlanRequest){.events = "cycles:u, UOPS_RETIRED.SLOTS, cpu_atom/event=0x71/"}, &plan);
    assert_configs(&plan, "a00000000 400000000 2c2 71");
    assert_string_equal(plan.groups[0].events[0].name, "cpu_atom/cycles/u");
    assert_true(plan.groups[0].events[0].exclude_kernel && !plan.groups[0].events[0].exclude_user);
    assert_string_equal(plan.groups[2].events[0].name, "cpu_core/uops_retired.slots/");
    assert_true(cpuset_has(&plan.groups[2].pmu->cpus, 3) && !cpuset_has(&plan.groups[2].pmu->cpus, 4));
    assert_int_equal(plan.groups[3].events[0].type, 10);
    assert_int_equal(plan.skipped.n, 0);
}

TEST(every_spelling_of_an_event_is_encoded) {
    AUTO_MACHINE machine = fake_machine_make("AuthenticAMD-25-11-1", true, false);
    fake_machine_write(&machine, "sys/bus/event_source/devices/cpu/events/own", "event=0x120,umask=0x01");
    CLEANUP(plan_clear) Plan plan = {0};
    build(&machine, (PlanRequest){.events = "{branches,r1c3},cs,cpu/event=0x1a0,umask=30,inv,name=Mine/,own,faults"},
          &plan);
    assert_configs(&plan, "4,1c3 3,2 100801ea0 100000120");
    assert_string_equal(plan.groups[2].events[0].name, "Mine");
    assert_null(plan.groups[1].pmu);
    assert_string_equal(note(&plan.facts, "cpuid"), "AuthenticAMD-25-11-1");
    assert_string_equal(note(&plan.facts, "smt_active"), "on");
}

TEST(what_the_host_lacks_is_skipped_with_the_reason) {
    AUTO_MACHINE machine = fake_machine_make("GenuineIntel-6-8F-8", true, false);
    CLEANUP(plan_clear) Plan plan = {0};
    PlanRequest request = {"nonesuch,cpu/umask=0x100/,cpu/ldlat=3/,msr/tsc/,topdown-retiring,cycles", "unheard_of"};
    build(&machine, request, &plan);
    assert_configs(&plan, "0");
    assert_contains(note(&plan.skipped, "nonesuch"), "no event is named");
    assert_contains(note(&plan.skipped, "cpu/umask=0x100/"), "does not fit the 8 bits");
    assert_contains(note(&plan.skipped, "cpu/ldlat=3/"), "no term named ldlat");
    assert_contains(note(&plan.skipped, "msr/tsc/"), "not those of msr");
    assert_contains(note(&plan.skipped, "topdown-retiring"), "only from saved perf output");
    assert_contains(note(&plan.skipped, "unheard_of"), "no metric");
}

TEST(without_a_pmu_nothing_is_counted_by_default) {
    AUTO_MACHINE machine = fake_machine_make_bare();
    CLEANUP(plan_clear) Plan plan = {0};
    build(&machine, (PlanRequest){.topdown_level = 1}, &plan);
    assert_int_equal(plan.n_groups + plan.skipped.n, 0);
    assert_contains(note(&plan.facts, "unavailable.topdown"), "no hardware performance counters");
}

TEST(malformed_lists_are_refused) {
    static const char *const lists[] = {"{cycles", "cycles}", "{}", "cpu/event=", "cpu/event=x/", "cycles:G", "a#b"};
    AUTO_MACHINE machine = fake_machine_make("GenuineIntel-6-8F-8", true, false);
    for (size_t i = 0; i < N_ELEMENTS(lists); i++) {
        Plan plan;
        assert_int_equal(plan_build(&(PlanRequest){.events = lists[i], .root = machine.root}, &plan, NULL), -EINVAL);
    }
}

static int fits_counters(void *n_counters, const PlannedGroup *group, Error *error) {
    (void)error;
    return group->n_events <= *(size_t *)n_counters;
}

TEST(topdown_is_split_evenly_around_cycles) {
    static const char *const configs[] = {
        [1] = NEOVERSE,
        [2] = "11,3f 11,3e 11,3d 11,10 11,3b 11,3a",
        [3] = "11,3f,3e 11,3d,10 11,3b,3a",
        [4] = "11,3f,3e,3d 11,10,3b,3a",
        [5] = "11,3f,3e,3d 11,10,3b,3a",
        [6] = "11,3f,3e,3d 11,10,3b,3a",
        [7] = NEOVERSE,
    };
    AUTO_MACHINE machine = fake_machine_make("0x410fd4f1", false, false);
    for (size_t n = 1; n < N_ELEMENTS(configs); n++) {
        CLEANUP(plan_clear) Plan plan = {0};
        build(&machine, (PlanRequest){.events = "", .topdown_level = 1, .fits = fits_counters, .context = &n}, &plan);
        assert_configs(&plan, configs[n]);
    }
}

TEST(a_users_metric_gets_its_events_in_groups_that_fit) {
    AUTO_MACHINE machine = fake_machine_make("GenuineIntel-6-55-4", false, false);
    fake_machine_write(&machine, "own/metrics.json",
                       "[{\"MetricName\": \"small\", \"MetricExpr\": \"(r1 if #smt_on else r2) / task\\\\-clock\"},"
                       " {\"MetricName\": \"large\", \"MetricExpr\": \"small + r3 + r4 + r5\"}]");
    AUTO_FREE char *folder = text_format("%s/own", machine.root);
    CLEANUP(plan_clear) Plan plan = {0};
    build(&machine,
          (PlanRequest){.events = "",
                        .metrics = "small, large, TopdownL1",
                        .pmu_events = folder,
                        .fits = fits_counters,
                        .context = &(size_t){3}},
          &plan);
    assert_configs(&plan, "2 0,2,3 0,4,5 3c,10e,2c2 3c,19c,10d");
}

TEST(the_cpu_is_read_from_cpuinfo) {
    AUTO_MACHINE machine = fake_machine_make_bare();
    fake_machine_write(&machine, "proc/cpuinfo",
                       "processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 143\n"
                       "model name\t: Xeon\nstepping\t: 11\n");
    CLEANUP(plan_clear) Plan plan = {0};
    build(&machine, (PlanRequest){0}, &plan);
    assert_string_equal(note(&plan.facts, "cpuid"), "GenuineIntel-6-8F-B");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_family_counts_its_documented_events),
        cmocka_unit_test(a_hybrid_cpu_gets_each_event_on_each_pmu_that_has_it),
        cmocka_unit_test(every_spelling_of_an_event_is_encoded),
        cmocka_unit_test(what_the_host_lacks_is_skipped_with_the_reason),
        cmocka_unit_test(without_a_pmu_nothing_is_counted_by_default),
        cmocka_unit_test(malformed_lists_are_refused),
        cmocka_unit_test(topdown_is_split_evenly_around_cycles),
        cmocka_unit_test(a_users_metric_gets_its_events_in_groups_that_fit),
        cmocka_unit_test(the_cpu_is_read_from_cpuinfo),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
