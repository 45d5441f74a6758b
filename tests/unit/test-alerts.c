/* The rules over made-up streams of epochs. */
#include <math.h>

#include "alert/evidence.h"
#include "alert/replay.h"
#include "alert/subjects.h"
#include "report/why/why.h"
#include "tests/support/alert-rig.h"
#include "tests/support/staged-crowd.h"
#include "tests/support/unit.h"

static void reload(AlertRig *rig, const char *config) {
    Error error;
    Rules rules;
    require_ok(parse_rules(config, &rules, &error), error);
    require_ok(alert_engine_reconfigure(rig->engine, &rules, NS_PER_SECOND, &error), error);
}

/* The hog runs, and waits, as much as the web server waits behind it. */
static Epoch *contend(Epoch *epoch, double share) {
    stage_run(epoch, "/app/web", 0.4);
    stage_wait(epoch, "/app/web", BLAME_IDLE, "", 0.002);
    if (share > 0) {
        stage_wait(epoch, "/app/web", BLAME_HELD, "/batch/hog", share);
        stage_run(epoch, "/batch/hog", share);
        stage_wait(epoch, "/batch/hog", BLAME_HELD, "/app/web", 1.1 * share);
    }
    return epoch;
}

static void feed(AlertRig *rig, size_t n_epochs, double share) {
    for (size_t i = 0; i < n_epochs; i++)
        observe(rig, contend(begin(rig, NS_PER_SECOND), share));
}

TEST(a_spike_fires_once_names_the_culprit_and_resolves_once) {
    RIG("");
    feed(&rig, 40, 0);
    feed(&rig, 1000, 0.5);
    assert_int_equal(rig.n_records, 1);
    const Incident *firing = &rig.records[0];
    assert_int_equal(rig.reported_in[0], 43);
    assert_int_equal(firing->first_epoch, 41);
    assert_string_equal(firing->victim, "/app/web");
    assert_string_equal(firing->culprit, "/batch/hog");
    assert_string_equal(firing->summary, "/app/web waited 1.51 s in 3s, 100% behind /batch/hog");
    assert_int_equal(json_length(firing->victims), 1);
    assert_int_equal(rig.stored.items[0].kept.start_ns, 40 * NS_PER_SECOND - INCIDENT_LEAD_UP_NS);

    feed(&rig, 100, 0);
    assert_int_equal(rig.n_records, 2);
    assert_true(rig.records[1].resolved);
    assert_int_equal(rig.records[1].id, firing->id);
    assert_int_equal(rig.records[1].last_epoch, 1040);
    assert_int_equal(rig.reported_in[1], 1040 + N_CALM_EPOCHS);

    /* The baseline stood still, so the same spike is one again. */
    feed(&rig, 200, 0);
    feed(&rig, 3, 0.5);
    assert_int_equal(rig.n_records, 3);
    assert_int_equal(rig.records[2].id, firing->id + 1);
}

TEST(nothing_fires_before_it_is_armed_below_the_floor_or_for_two_epochs) {
    RIG("");
    feed(&rig, N_EPOCHS_TO_ARM - 4, 0);
    feed(&rig, 3, 0.5);
    assert_int_equal(alert_engine_counts(rig.engine).n_armed, 1);
    start_engine(&rig, "");
    feed(&rig, N_EPOCHS_TO_ARM, 0);
    assert_int_equal(alert_engine_counts(rig.engine).n_armed, 3);
    feed(&rig, 3, 0.04);
    feed(&rig, 2, 0.9);
    feed(&rig, 10, 0);
    assert_int_equal(rig.n_records, 0);
    feed(&rig, 3, 0.9);
    assert_int_equal(rig.n_records, 1);
}

TEST(a_load_that_is_idle_or_busy_by_turns_hides_no_spike) {
    RIG("");
    for (int turn = 0; turn < 40; turn++) {
        feed(&rig, 10, 0.8);
        feed(&rig, 20, 0);
    }
    assert_int_equal(rig.n_records, 0);
    feed(&rig, 3, 4);
    assert_int_equal(rig.n_records, 1);
}

TEST(a_flapping_spike_is_one_incident) {
    RIG("[alerts]\nenabled = no\n[rule slow]\ncgroup = web\nthreshold = 20%\n");
    for (size_t i = 0; i < 20; i++) {
        feed(&rig, 3, 0.25);
        feed(&rig, 10, 0.17);
        feed(&rig, N_EPOCHS_TO_RESOLVE - 1, 0);
    }
    assert_int_equal(rig.n_records, 1);
    feed(&rig, N_CALM_EPOCHS - N_EPOCHS_TO_RESOLVE + 1, 0);
    assert_int_equal(rig.n_records, 2);
}

TEST(a_day_of_noisy_load_with_restarts_hotplug_and_gaps_raises_nothing) {
    static const struct {
        const char *path;
        double level, spread, correlation;
    } loads[] = {{"/a/quiet", 0.002, 0.8, 0.5},
                 {"/a/near-floor", 0.05, 0.3, 0.8},
                 {"/b/busy", 0.3, 0.5, 0.8},
                 {"/b/full", 6, 0.2, 0.95}};
    RIG("");
    Noise noises[N_ELEMENTS(loads)];
    for (size_t i = 0; i < N_ELEMENTS(loads); i++)
        noises[i] = (Noise){i + 1, loads[i].correlation};

    for (size_t second = 1; second <= 86400; second++) {
        if (second % 20000 == 0)
            start_engine(&rig, "");
        if (second % 5000 == 0)
            rig.now_ns += 10 * NS_PER_MINUTE;
        Epoch *epoch = begin(&rig, second % 7001 == 0 ? NS_PER_MINUTE : NS_PER_SECOND);
        for (size_t i = 0; i < N_ELEMENTS(loads); i++) {
            stage_run(epoch, loads[i].path, 0.5);
            stage_wait(epoch, loads[i].path, BLAME_HELD, loads[0].path,
                       loads[i].level * exp(loads[i].spread * noise_next(&noises[i])));
        }
        for (uint32_t cpu = 0; cpu < (second / 3000 % 2 ? 1 : 2); cpu++)
            stage_cpu(epoch, cpu, 0.5, 0.1, 0);
        observe(&rig, epoch);
    }
    if (rig.n_records > 0)
        fail_msg("%s", json_serialize(rig.records[0].tree, &(size_t){0}));

    /* It has not gone deaf meanwhile. */
    for (size_t i = 0; i < 3; i++) {
        Epoch *epoch = begin(&rig, NS_PER_SECOND);
        stage_wait(epoch, loads[0].path, BLAME_HELD, loads[3].path, 0.3);
        observe(&rig, epoch);
    }
    assert_int_equal(rig.n_records, 1);
}

TEST(short_epochs_long_ones_and_gaps_make_no_streak) {
    RIG("");
    feed(&rig, 40, 0);
    for (size_t i = 0; i < 50; i++)
        observe(&rig, contend(begin(&rig, NS_PER_MS), 1));
    feed(&rig, 2, 0);
    observe(&rig, contend(begin(&rig, NS_PER_MINUTE), 1));
    feed(&rig, 1, 0);
    feed(&rig, 2, 1);
    rig.now_ns += NS_PER_HOUR;
    feed(&rig, 2, 1);
    assert_int_equal(rig.n_records, 0);
    feed(&rig, 1, 1);
    assert_int_equal(rig.n_records, 1);
}

TEST(miscounted_sleep_is_no_spike) {
    RIG("");
    feed(&rig, 40, 0);
    for (size_t i = 0; i < 10; i++) {
        Epoch *epoch = contend(begin(&rig, NS_PER_SECOND), 0);
        stage_wait(epoch, "/app/web", BLAME_ASLEEP, "", 5);
        observe(&rig, epoch);
    }
    assert_int_equal(rig.n_records, 0);
}

static void feed_pod(AlertRig *rig, size_t n_epochs, const char *path, double share) {
    for (size_t i = 0; i < n_epochs; i++) {
        Epoch *epoch = begin(rig, NS_PER_SECOND);
        stage_wait(epoch, "/busy", BLAME_HELD, "/busy", 10);
        stage_wait(epoch, path, BLAME_HELD, "/busy", share);
        stage_name(epoch, path, path + 1, "pod:shop/web");
        observe(rig, epoch);
    }
}

TEST(a_baseline_follows_its_workload_across_a_deploy) {
    RIG("");
    feed_pod(&rig, 40, "/pod1", 0.15);
    feed_pod(&rig, 10, "/pod2", 0.15);
    assert_int_equal(rig.n_records, 0);
    feed_pod(&rig, 3, "/pod3", 1);
    assert_int_equal(rig.n_records, 1);
    assert_string_equal(rig.records[0].victim, "/pod3");
}

TEST(a_starving_task_fires_at_once_unarmed) {
    RIG("");
    for (int64_t second = 1; second <= 4; second++) {
        Epoch *epoch = begin(&rig, NS_PER_SECOND);
        stage_starving(epoch, "/", "/rt", second * NS_PER_SECOND + 2);
        stage_starving(epoch, "/web", "/rt", second * NS_PER_SECOND + 1);
        observe(&rig, epoch);
    }
    feed(&rig, N_CALM_EPOCHS, 0);
    assert_int_equal(rig.n_records, 2);
    assert_int_equal(rig.reported_in[0], 2);
    assert_string_equal(rig.records[0].rule, "starving");
    assert_string_equal(rig.records[0].victim, "/web");
    assert_string_equal(rig.records[0].culprit, "/rt");
}

TEST(a_rule_counts_only_its_cause_cgroups_and_duration) {
    RIG("[alerts]\nenabled = no\n"
        "[rule limit]\ncause = throttled\nthreshold = 100ms/s\n"
        "[rule elsewhere]\ncgroup = /db/*\nthreshold = 1ms/s\n"
        "[rule crowded]\ncgroup = /app/*\ncause = Neighbor\nthreshold = 30%\nduration = 10s\n");
    feed(&rig, 20, 0.5);
    assert_int_equal(rig.n_records, 1);
    assert_string_equal(rig.records[0].rule, "crowded");
    assert_int_equal(rig.reported_in[0], 10);
    assert_int_equal(json_length(rig.records[0].victims), 1);
}

TEST(an_incident_outlives_a_restart_and_resolves_once) {
    RIG("");
    feed(&rig, 40, 0);
    feed(&rig, 5, 0.5);
    start_engine(&rig, "");
    feed(&rig, 100, 0.5);
    assert_int_equal(rig.n_records, 1);
    feed(&rig, 100, 0);
    assert_int_equal(rig.n_records, 2);
    assert_int_equal(rig.records[1].id, 1);
    assert_int_equal(rig.records[1].first_epoch, 41);
    assert_int_equal(rig.records[1].last_epoch, 145);
    assert_string_equal(rig.records[1].culprit, "/batch/hog");

    feed(&rig, 5, 0.5);
    start_engine(&rig, "[alerts]\nenabled = no\n");
    assert_int_equal(rig.n_records, 4);
    assert_string_equal(rig.records[3].reason, "rule changed");
}

TEST(a_reload_keeps_the_rules_that_did_not_change) {
    RIG("");
    feed(&rig, 40, 0);
    reload(&rig, "[rule other]\nmetric = steal\nthreshold = 50%\n");
    feed(&rig, 3, 0.5);
    reload(&rig, "");
    assert_int_equal(rig.n_records, 1);
    reload(&rig, "[alerts]\nfloor = 5s/s\n");
    assert_int_equal(rig.n_records, 2);
    assert_string_equal(rig.records[1].reason, "rule changed");
}

TEST(a_spike_that_stays_becomes_the_baseline) {
    RIG("[alerts]\nrelearn = 1m\n");
    feed(&rig, 40, 0);
    feed(&rig, 300, 0.3);
    assert_int_equal(rig.n_records, 2);
    assert_string_equal(rig.records[1].reason, "new baseline");
    feed(&rig, 3, 3);
    assert_int_equal(rig.n_records, 3);
}

TEST(churn_neither_fills_the_table_nor_pushes_baselines_out) {
    CLEANUP(subjects_clear) Subjects subjects = {0};
    require(subjects_init(&subjects) >= 0);
    Name name;
    require(subjects_get(&subjects, "kept", &name) >= 0);
    subjects.items[name].baseline = (Baseline){.n_epochs = N_EPOCHS_TO_ARM, .mean = 7};
    for (uint64_t step = 1; step <= 2000; step++) {
        require(subjects_sweep(&subjects, step) >= 0);
        for (uint64_t i = 0; i < 50; i++) {
            require(subjects_get(&subjects, word_format("/job-%zu", (size_t)(50 * step + i)).text, &name) >= 0);
            subjects.items[name].last_step = step;
        }
    }
    assert_true(names_find(&subjects.keys, "kept", &name));
    assert_true(subjects.items[name].baseline.mean == 7);
}

TEST(a_record_of_very_long_names_fits_the_store) {
    RIG("[alerts]\nenabled = no\n[rule any]\nthreshold = 1%\nduration = 1 epoch\n");
    char path[4096];
    memset(path, '\x1b', sizeof path - 1);
    path[0] = '/';
    path[sizeof path - 1] = '\0';
    Epoch *epoch = begin(&rig, NS_PER_SECOND);
    for (size_t i = 0; i < 26; i++) {
        path[1] = (char)('a' + i);
        stage_wait(epoch, path, BLAME_HELD, path, 0.1);
        stage_wait(epoch, path, BLAME_HELD, "/hog", 0.5);
    }
    observe(&rig, epoch);
    size_t length;
    require(rig.n_records == 1 && json_serialize(rig.records[0].tree, &length));
    assert_in_range(length, 50000, 256 * 1024);
}

TEST(a_replay_learns_from_before_its_window) {
    CLEANUP(history_freep) History *history = staged_history();
    for (size_t i = 1; i <= 110; i++)
        contend(staged_history_add(history), i > 80 && i <= 90 ? 0.5 : 0);
    Error error;
    Rules rules;
    CLEANUP(incidents_clear) Incidents incidents = {0};
    require_ok(parse_rules("", &rules, &error), error);
    EpochHeader bounds = {75, 110, 36, .covered_ns = 36 * NS_PER_SECOND};
    require_ok(alerts_replay(history, &bounds, &rules, &incidents, &error), error);
    require(incidents.n_items == 1);
    assert_int_equal(incidents.items[0].incident.first_epoch, 81);
    assert_int_equal(incidents.items[0].incident.last_epoch, 90);
}

TEST(bad_rules_name_their_fault) {
    static const char *const cases[][2] = {
        {"[rule a]\n", "needs a threshold"},
        {"[rule a]\nthreshold = 200\n", "200ms/s"},
        {"[rule a]\nspike = 0.5\n", "above 1"},
        {"[rule a]\nspike = 2\nduration = 3\n", "3 epochs"},
        {"[rule a]\nspike = 2\nmetric = p99\ncause = self\n", "only run_delay has causes"},
        {"[rule a]\nspike = 2\nmetric = steal\ncgroup = /a\n", "host only"},
        {"[rule a]\nmetric = starving\nthreshold = 1ms\n", "at least 250ms"},
        {"[rule starving]\nspike = 2\n", "built-in"},
    };
    for (size_t i = 0; i < N_ELEMENTS(cases); i++) {
        Error error;
        Rules rules;
        assert_true(parse_rules(cases[i][0], &rules, &error) < 0);
        assert_contains(error.message, cases[i][1]);
    }
}

#define SERVICE "/system.slice/web.service"

/* The service sorts after 6,000 cgroups that break the rule too. A hog joins its trouble for the last five epochs. */
static void stage_crowded_second(Epoch *epoch) {
    uint64_t second = epoch->header.first;
    bool troubled = second > N_EPOCHS_TO_ARM && second <= N_EPOCHS_TO_ARM + 20;
    stage_crowd(epoch, troubled ? 5 : 1, troubled ? 0.3 : 0.001);
    stage_run(epoch, SERVICE, 0.1);
    stage_wait(epoch, SERVICE, BLAME_IDLE, "", 0.05);
    for (unsigned job = 0; troubled && job < 300; job++) {
        stage_pod(epoch, 10000 + job, "pod:etl/load");
        stage_run(epoch, crowd_path(10000 + job).text, 0.001);
        stage_wait(epoch, SERVICE, BLAME_HELD, crowd_path(10000 + job).text, 0.003);
    }
    if (troubled && second > N_EPOCHS_TO_ARM + 15) {
        stage_run(epoch, "/hog", 0.4);
        stage_wait(epoch, SERVICE, BLAME_HELD, "/hog", 0.4);
    }
    require(epoch_bound(epoch) == 0);
}

TEST(on_a_crowded_host_the_record_has_what_was_staged_and_what_why_finds) {
    RIG("");
    Error error;
    CLEANUP(history_freep) History *history = staged_history();
    while (rig.n_epochs++ < N_EPOCHS_TO_ARM + 20 + N_CALM_EPOCHS) {
        Epoch *epoch = staged_history_add(history);
        stage_crowded_second(epoch);
        require_ok(alert_engine_observe(rig.engine, epoch, &error), error);
    }
    require(rig.n_records == 2);
    const Incident *record = &rig.records[1];
    assert_string_equal(rig.records[0].victim, SERVICE);
    assert_string_equal(record->culprit, "pod:etl/load");
    assert_contains(record->summary, SERVICE " waited 21.0 s in 20s, 86% behind pods of etl/load");
    json_object *victim = json_object_array_get_idx(record->victims, 0);
    json_object *second_cause = json_object_array_get_idx(json_member(victim, "causes", json_type_array), 1);
    assert_string_equal(incident_text(second_cause, "path"), "/hog");
    assert_int_equal(number_of(second_cause, "ns"), 2 * NS_PER_SECOND);
    json_object *trigger = json_object_array_get_idx(json_member(record->tree, "triggers", json_type_array), 4);
    assert_true(number_of(trigger, "peak") > NS_PER_SECOND);

    CLEANUP(window_clear) Window window = {0};
    Word epochs = word_format("%zu..%zu", (size_t)record->first_epoch, (size_t)record->last_epoch);
    require_ok(window_read(history, &(WindowOptions){.epochs = epochs.text}, WHY_SECTIONS, &window, &error), error);
    const char *paths[WHY_VICTIM_LIMIT];
    for (size_t i = 0; i < WHY_VICTIM_LIMIT; i++)
        paths[i] = incident_text(json_object_array_get_idx(record->victims, i), "path");
    paths_sort(paths, WHY_VICTIM_LIMIT);
    WhyRequest request = {&window, .first_victims = {paths, WHY_VICTIM_LIMIT}};
    CLEANUP(why_clear) Why why = {0};
    require_ok(why_explain(&request, &why, &error), error);
    size_t n_agreeing = 0;
    for (size_t i = 0; i < WHY_VICTIM_LIMIT; i++)
        for (size_t k = 0; k < why.n_victims; k++) {
            victim = json_object_array_get_idx(record->victims, i);
            n_agreeing += strcmp(why.victims[k].node->path, incident_text(victim, "path")) == 0 &&
                          why.victims[k].causes.run_delay_ns == number_of(victim, "run_delay_ns");
        }
    assert_int_equal(n_agreeing, WHY_VICTIM_LIMIT);
    assert_string_equal(why.lead->workload, "pod:etl/load");
    assert_int_equal(why.victims[0].causes.items[0].ns, 18 * NS_PER_SECOND);
}

TEST(evidence_is_bounded_under_endless_churn_and_keeps_a_light_victim) {
    CLEANUP(evidence_clear) Evidence evidence = {0};
    require(evidence_add_roles(&evidence, "/app/light", ROLE_SUSPECT) == 0);
    for (unsigned second = 0; second < 150; second++) {
        AUTO_EPOCH Epoch *epoch = staged_epoch(second + 1, second * NS_PER_SECOND, NS_PER_SECOND);
        stage_wait(epoch, "/app/light", BLAME_IDLE, "", 1e-6);
        for (unsigned job = 0; job < 1000; job++) {
            Word path = word_format("/jobs/%u-%u", second, job);
            stage_wait(epoch, path.text, BLAME_HELD, path.text, 0.001);
            require(evidence_add_roles(&evidence, path.text, ROLE_NEWCOMER) == 0);
        }
        require(evidence_add_epoch(&evidence, epoch, false) == 0);
    }
    AUTO_EPOCH Epoch *sum = evidence_sum(&evidence, UINT64_MAX);
    require(sum);
    assert_in_range(names_count(&sum->names), 1, 70000);
    assert_in_range(names_count(&evidence.paths), 1, 100000);
    CLEANUP(frame_clear) Frame frame = {0};
    require(frame_build(&frame, sum, FRAME_SECTIONS, NULL) == 0);
    static const char *const paths[] = {"/jobs", "/app/light"};
    static const uint64_t expected_ns[] = {150 * NS_PER_SECOND, 150 * NS_PER_US};
    for (size_t i = 0; i < N_ELEMENTS(paths); i++)
        assert_int_equal(frame_figures(&frame, (Scope){{&paths[i], 1}}).of[FIELD_RUN_DELAY].value, expected_ns[i]);
}

TEST(a_record_covers_its_incidents_epochs_while_streaks_come_and_go) {
    for (unsigned duration = 3; duration <= 30; duration += 27) {
        RIG(duration == 3 ? "[alerts]\nenabled = no\n[rule a]\ncgroup = /a/*\nthreshold = 20%\nduration = 3 epochs\n"
                          : "[alerts]\nenabled = no\n[rule a]\ncgroup = /a/*\nthreshold = 20%\nduration = 30 epochs\n");
        for (unsigned second = 1; second <= 120; second++) {
            Epoch *epoch = begin(&rig, NS_PER_SECOND);
            /* Each is above the threshold for one epoch too few. */
            for (unsigned i = 0; second < 90 && i < duration; i++)
                stage_wait(epoch, word_format("/a/%u", i).text, BLAME_IDLE, "", (second + i) % duration ? 0.3 : 0);
            bool troubled = second > 50 && second <= 100 && second != 95;
            stage_wait(epoch, "/a/web", BLAME_IDLE, "", troubled ? 1 : 0.1);
            observe(&rig, epoch);
        }
        require(rig.n_records == 2);
        const Incident *record = &rig.records[1];
        assert_in_range(record->first_epoch, duration == 3 ? 51 : 51 - duration, 51);
        assert_int_equal(record->last_epoch, 100);
        assert_int_equal(number_of(record->tree, "covered_ns"), (101 - record->first_epoch) * NS_PER_SECOND);
        assert_int_equal(number_of(json_object_array_get_idx(record->victims, 0), "run_delay_ns"),
                         (491 + 51 - record->first_epoch) * 100 * NS_PER_MS);
    }
}

TEST(a_pool_breaks_no_rule_and_its_slice_stands_for_it) {
    RIG("[rule pods]\ncgroup = /pods/*\nthreshold = 1%\n");
    for (unsigned second = 0; second < 45; second++) {
        Epoch *epoch = begin(&rig, NS_PER_SECOND);
        stage_wait(epoch, "/pods/quiet", BLAME_IDLE, "", 0.001);
        stage_wait(epoch, "/pods" CGROUP_POOL, BLAME_HELD, "/hog", second < 40 ? 0.02 : 5);
        if (second == 44)
            stage_starving(epoch, "/pods" CGROUP_POOL, "/hog", 3 * NS_PER_SECOND);
        observe(&rig, epoch);
    }
    require(rig.n_records == 2);
    for (size_t i = 0; i < rig.n_records; i++) {
        assert_string_equal(rig.records[i].rule, i == 0 ? "run_delay" : "starving");
        assert_int_equal(json_length(rig.records[i].victims), 1);
        assert_string_equal(rig.records[i].victim, "/pods");
        assert_string_equal(rig.records[i].culprit, "/hog");
        assert_null(strstr(json_serialize(rig.records[i].tree, &(size_t){0}), CGROUP_OTHER));
    }
}

TEST(a_slice_that_stands_for_a_starving_pool_waits_behind_itself) {
    RIG("");
    Epoch *epoch = begin(&rig, NS_PER_SECOND);
    stage_run(epoch, "/batch/hog", 1);
    stage_starving(epoch, "/batch" CGROUP_POOL, "/batch/hog", 3 * NS_PER_SECOND);
    observe(&rig, epoch);
    require(rig.n_records == 1);
    assert_string_equal(rig.records[0].victim, "/batch");
    assert_string_equal(rig.records[0].cause, "self");
    assert_string_equal(rig.records[0].culprit, "/batch/hog");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spike_fires_once_names_the_culprit_and_resolves_once),
        cmocka_unit_test(nothing_fires_before_it_is_armed_below_the_floor_or_for_two_epochs),
        cmocka_unit_test(a_load_that_is_idle_or_busy_by_turns_hides_no_spike),
        cmocka_unit_test(a_flapping_spike_is_one_incident),
        cmocka_unit_test(a_day_of_noisy_load_with_restarts_hotplug_and_gaps_raises_nothing),
        cmocka_unit_test(short_epochs_long_ones_and_gaps_make_no_streak),
        cmocka_unit_test(miscounted_sleep_is_no_spike),
        cmocka_unit_test(a_baseline_follows_its_workload_across_a_deploy),
        cmocka_unit_test(a_starving_task_fires_at_once_unarmed),
        cmocka_unit_test(a_rule_counts_only_its_cause_cgroups_and_duration),
        cmocka_unit_test(an_incident_outlives_a_restart_and_resolves_once),
        cmocka_unit_test(a_reload_keeps_the_rules_that_did_not_change),
        cmocka_unit_test(a_spike_that_stays_becomes_the_baseline),
        cmocka_unit_test(churn_neither_fills_the_table_nor_pushes_baselines_out),
        cmocka_unit_test(a_record_of_very_long_names_fits_the_store),
        cmocka_unit_test(a_replay_learns_from_before_its_window),
        cmocka_unit_test(bad_rules_name_their_fault),
        cmocka_unit_test(on_a_crowded_host_the_record_has_what_was_staged_and_what_why_finds),
        cmocka_unit_test(evidence_is_bounded_under_endless_churn_and_keeps_a_light_victim),
        cmocka_unit_test(a_record_covers_its_incidents_epochs_while_streaks_come_and_go),
        cmocka_unit_test(a_pool_breaks_no_rule_and_its_slice_stands_for_it),
        cmocka_unit_test(a_slice_that_stands_for_a_starving_pool_waits_behind_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
