#include "report/list/listing.h"
#include "tests/support/fake-machine.h"
#include "tests/support/unit.h"

static void build(const FakeMachine *machine, const char *filter, Listing *ret) {
    Error error;
    ListingRequest request = {.filters = (const char *[]){filter, NULL}, .root = machine->root};
    require_ok(listing_build(&request, ret, &error), error);
}

TEST(every_built_in_metric_can_be_measured_on_its_own_cpu) {
    static const struct {
        const char *cpuid;
        bool hybrid;
    } cpus[] = {{"GenuineIntel-6-4F-1"},
                {"GenuineIntel-6-55-7"},
                {"GenuineIntel-6-6A-6"},
                {"GenuineIntel-6-97-2", true},
                {"GenuineIntel-6-C6-2", true},
                {"AuthenticAMD-26-2-1"},
                {"0x410fd490"},
                {"0x410fd841"},
                {"0x410fd8e0"},
                {"0xc00fac30"}};
    for (size_t i = 0; i < N_ELEMENTS(cpus); i++) {
        AUTO_MACHINE machine = fake_machine_make(cpus[i].cpuid, true, cpus[i].hybrid);
        CLEANUP(listing_clear) Listing listing = {0};
        build(&machine, "TopdownL?", &listing);
        assert_true(listing.metrics.n >= 4);
        for (size_t j = 0; j < listing.metrics.n; j++)
            if (listing.metrics.items[j].reason)
                fail_msg("%s on %s: %s", listing.metrics.items[j].metric->key.name, cpus[i].cpuid,
                         listing.metrics.items[j].reason);
    }
}

TEST(events_from_sysfs_are_listed_with_what_keeps_them_from_counting) {
    AUTO_MACHINE machine = fake_machine_make("GenuineIntel-6-3F-2", true, false);
    fake_machine_write(&machine, "sys/bus/event_source/devices/cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3\n");
    fake_machine_write(&machine, "sys/bus/event_source/devices/cpu/events/mem-stores", "event=0xd0,umask=0x82\n");
    fake_machine_write(&machine, "sys/bus/event_source/devices/cpu/events/mem-stores.scale", "2\n");
    CLEANUP(listing_clear) Listing listing = {0};
    build(&machine, "mem-", &listing);
    require(listing.events.n == 2 && listing.events.items[0].reason);
    assert_contains(listing.events.items[0].reason, "ldlat");
    assert_string_equal(listing.events.items[1].encoding, "event=0xd0,umask=0x82");
    assert_null(listing.events.items[1].reason);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_built_in_metric_can_be_measured_on_its_own_cpu),
        cmocka_unit_test(events_from_sysfs_are_listed_with_what_keeps_them_from_counting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
