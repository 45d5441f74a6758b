/* Which trouble deserves an incident, and which incident it belongs to. */
#include "tests/support/alert-rig.h"
#include "tests/support/unit.h"

#define REDIS "/system.slice/redis.service"
#define NGINX "/system.slice/nginx.service"
#define BATCH "/system.slice/batch.service"
#define BUILD "/user.slice/build.scope"

/* Adds to a second in which two services work and hardly wait. */
typedef void (*Trouble)(Epoch *epoch);

static void feed(AlertRig *rig, size_t n_epochs, Trouble first, Trouble second) {
    for (size_t i = 0; i < n_epochs; i++) {
        Epoch *epoch = begin(rig, NS_PER_SECOND);
        stage_run(epoch, REDIS, 0.2);
        stage_thread_wait(epoch, REDIS, "redis-server", NGINX, "nginx", 0.002);
        stage_longest_wait(epoch, REDIS, 2 * NS_PER_MS);
        stage_run(epoch, NGINX, 0.2);
        stage_thread_wait(epoch, NGINX, "nginx", REDIS, "redis-server", 0.002);
        if (first)
            first(epoch);
        if (second)
            second(epoch);
        observe(rig, epoch);
    }
}

#define ARMED_RIG() \
    RIG("");        \
    feed(&rig, 60, NULL, NULL)

static void batch_delays_redis(Epoch *epoch) {
    stage_run(epoch, BATCH, 0.8);
    stage_name(epoch, BATCH, "batch.service", "unit:/batch.service");
    stage_thread_wait(epoch, REDIS, "redis-server", BATCH, "gzip", 0.5);
    stage_thread_wait(epoch, BATCH, "gzip", REDIS, "redis-server", 0.2);
    stage_thread_wait(epoch, BATCH, "gzip", BATCH, "gzip", 2);
}

static void batch_delays_nginx(Epoch *epoch) {
    stage_wait(epoch, NGINX, BLAME_HELD, BATCH, 0.4);
}

static void limit_holds_nginx(Epoch *epoch) {
    stage_wait(epoch, NGINX, BLAME_THROTTLED, NGINX, 0.4);
}

static void miner_delays_nginx(Epoch *epoch) {
    stage_run(epoch, "/miner", 0.8);
    stage_wait(epoch, NGINX, BLAME_HELD, "/miner", 0.4);
}

TEST(an_unrelated_victim_has_an_incident_of_its_own) {
    const Trouble others[] = {limit_holds_nginx, miner_delays_nginx};
    for (size_t i = 0; i < 2 * N_ELEMENTS(others); i++) {
        ARMED_RIG();
        feed(&rig, i % 2 ? 0 : 600, batch_delays_redis, NULL);
        feed(&rig, 30, batch_delays_redis, others[i / 2]);
        require(rig.n_records == 2);
        assert_int_not_equal(rig.records[0].id, rig.records[1].id);
        assert_string_equal(rig.records[0].victim, REDIS);
        assert_string_equal(rig.records[1].victim, NGINX);
        assert_string_equal(rig.records[1].culprit, i / 2 ? "/miner" : NGINX);
        assert_int_equal(json_length(rig.records[0].victims) + json_length(rig.records[1].victims), 2);

        /* Each ends with its own cause. */
        feed(&rig, 30, batch_delays_redis, NULL);
        require(rig.n_records == 3);
        assert_true(rig.records[2].resolved);
        assert_int_equal(rig.records[2].id, rig.records[1].id);
    }
}

TEST(a_later_victim_of_the_same_cause_joins_its_incident) {
    ARMED_RIG();
    feed(&rig, 100, batch_delays_redis, NULL);
    feed(&rig, 100, batch_delays_redis, batch_delays_nginx);
    feed(&rig, 100, NULL, NULL);
    require(rig.n_records == 2);
    assert_int_equal(number_of(rig.records[1].tree, "n_victims"), 2);
}

static void batch_delays_each_a_little(Epoch *epoch) {
    stage_run(epoch, BATCH, 1.6);
    stage_wait(epoch, REDIS, BLAME_HELD, BATCH, 0.08);
    stage_wait(epoch, NGINX, BLAME_HELD, BATCH, 0.06);
    stage_wait(epoch, BATCH, BLAME_HELD, REDIS, 0.2);
    stage_wait(epoch, BATCH, BLAME_HELD, BATCH, 6);
}

TEST(where_only_their_slice_breaks_the_rule_the_victims_come_before_the_hog) {
    ARMED_RIG();
    feed(&rig, 30, batch_delays_each_a_little, NULL);
    require(rig.n_records == 1);
    assert_string_equal(rig.records[0].victim, REDIS);
    assert_string_equal(rig.records[0].culprit, BATCH);
}

TEST(one_cause_with_fifty_victims_is_one_incident) {
    RIG("");
    for (unsigned second = 0; second < 150; second++) {
        Epoch *epoch = begin(&rig, NS_PER_SECOND);
        bool troubled = second >= 60 && second < 120;
        stage_run(epoch, BATCH, troubled ? 8 : 0);
        for (unsigned i = 0; i < 50; i++) {
            Word path = word_format("/pods/%u", i);
            stage_run(epoch, path.text, 0.1);
            stage_wait(epoch, path.text, BLAME_HELD, BATCH, troubled && second >= 60 + i ? 0.3 : 0.001);
            stage_wait(epoch, path.text, BLAME_HELD, word_format("/pods/%u", 49 - i).text, troubled ? 0.05 : 0.001);
        }
        observe(&rig, epoch);
    }
    require(rig.n_records == 2);
    assert_int_equal(number_of(rig.records[1].tree, "n_victims"), 50);
    assert_string_equal(rig.records[1].culprit, BATCH);
}

TEST(a_neighbour_that_bursts_again_and_again_is_one_incident) {
    static const size_t gaps[] = {4, 10, 57, 240};
    for (size_t i = 0; i < N_ELEMENTS(gaps); i++) {
        ARMED_RIG();
        for (size_t burst = 0; burst < 8; burst++) {
            feed(&rig, 3, batch_delays_redis, NULL);
            feed(&rig, gaps[i], NULL, NULL);
        }
        feed(&rig, 600, NULL, NULL);
        assert_int_equal(rig.stored.n_items, 1);
        /* Once it has come back, it stays firing between bursts. */
        require(rig.n_records == (gaps[i] < N_CALM_EPOCHS ? 2 : 4));
        const Incident *last = &rig.records[rig.n_records - 1];
        assert_true(last->resolved);
        assert_int_equal(last->first_epoch, 61);
        assert_int_equal(last->last_epoch, 60 + 8 * 3 + 7 * gaps[i]);
    }
}

static void miner_delays_redis(Epoch *epoch) {
    stage_run(epoch, "/miner", 0.8);
    stage_wait(epoch, REDIS, BLAME_HELD, "/miner", 0.4);
}

TEST(another_cause_after_a_calm_is_another_incident) {
    static const size_t gaps[] = {8, 20};
    for (size_t i = 0; i < N_ELEMENTS(gaps); i++) {
        ARMED_RIG();
        feed(&rig, 10, batch_delays_redis, NULL);
        feed(&rig, gaps[i], NULL, NULL);
        feed(&rig, 10, miner_delays_redis, NULL);
        feed(&rig, 60, NULL, NULL);
        require(rig.stored.n_items == 2);
        assert_string_equal(rig.stored.items[0].incident.culprit, BATCH);
        assert_int_equal(rig.stored.items[0].incident.last_epoch, 70);
        assert_string_equal(rig.stored.items[1].incident.culprit, "/miner");
    }
}

static void nginx_delays_redis(Epoch *epoch) {
    stage_wait(epoch, REDIS, BLAME_HELD, NGINX, 0.5);
}

TEST(a_past_culprits_own_trouble_is_another_incident) {
    ARMED_RIG();
    feed(&rig, 10, nginx_delays_redis, NULL);
    feed(&rig, 30, NULL, NULL);
    feed(&rig, 10, limit_holds_nginx, NULL);
    require(rig.stored.n_items == 2);
    assert_string_equal(rig.records[2].victim, NGINX);
}

static void realtime_hog_starves_a_kernel_thread(Epoch *epoch) {
    stage_run(epoch, "/rt", 1);
    stage_starving(epoch, "/", "/rt", 3 * NS_PER_SECOND);
    stage_wait(epoch, REDIS, BLAME_HELD, "/rt", 0.5);
}

TEST(a_starving_incident_has_all_its_victims_and_backdates_no_other) {
    ARMED_RIG();
    feed(&rig, 600, realtime_hog_starves_a_kernel_thread, NULL);
    require(rig.n_records == 1);
    assert_string_equal(rig.records[0].victim, REDIS);
    feed(&rig, 10, realtime_hog_starves_a_kernel_thread, limit_holds_nginx);
    require(rig.n_records == 2);
    assert_string_equal(rig.records[1].victim, NGINX);
    assert_int_equal(rig.records[1].first_epoch, 661);
}

static void two_programs_in_the_root(Epoch *epoch) {
    stage_run(epoch, "/", 1);
    stage_thread_wait(epoch, "/", "postgres", "/", "gzip", 0.5);
    stage_thread_wait(epoch, "/", "gzip", "/", "gzip", 2);
}

TEST(a_host_without_cgroups_has_victims_too) {
    ARMED_RIG();
    feed(&rig, 10, two_programs_in_the_root, NULL);
    assert_int_equal(rig.n_records, 1);
}

static void limited_nginx(Epoch *epoch) {
    epoch->tables[SECTION_DEMAND].covered_ns = epoch->header.covered_ns;
    stage_settings(epoch, NGINX, "unit:/nginx.service", 100, 0.2);
}

TEST(a_few_seconds_of_throttling_lift_no_limit) {
    RIG("");
    feed(&rig, 60, limited_nginx, NULL);
    feed(&rig, 3, limited_nginx, limit_holds_nginx);
    require(rig.n_records == 1);
    assert_string_equal(incident_text(rig.records[0].tree, "command"), "perfcmpctl limits --last 10m --cgroup " NGINX);
}

static void build_waits_behind_itself(Epoch *epoch) {
    stage_run(epoch, BUILD, 1.5);
    stage_thread_wait(epoch, BUILD, "cc1", BUILD, "cc1", 5);
    stage_thread_wait(epoch, BUILD, "as", BUILD, "cc1", 1);
    stage_wait(epoch, BUILD, BLAME_HELD, REDIS, 0.6);
    stage_longest_wait(epoch, BUILD, 80 * NS_PER_MS);
}

static void background_work_waits_behind_redis(Epoch *epoch) {
    stage_run(epoch, BUILD, 0.05);
    stage_wait(epoch, BUILD, BLAME_HELD, REDIS, 3);
    stage_background_wait(epoch, BUILD, 3);
    stage_longest_wait(epoch, BUILD, 900 * NS_PER_MS);
}

static void nginx_gets_more_threads(Epoch *epoch) {
    stage_run(epoch, NGINX, 1.5);
    stage_thread_wait(epoch, NGINX, "nginx", NGINX, "nginx", 4);
}

TEST(waiting_by_design_or_behind_new_parallelism_raises_nothing_and_hides_nothing) {
    const Trouble harmless[] = {build_waits_behind_itself, background_work_waits_behind_redis, nginx_gets_more_threads};
    for (size_t i = 0; i < N_ELEMENTS(harmless); i++) {
        ARMED_RIG();
        feed(&rig, 900, harmless[i], NULL);
        assert_int_equal(rig.n_records, 0);
        feed(&rig, 10, harmless[i], batch_delays_redis);
        require(rig.n_records == 1);
        assert_string_equal(rig.records[0].victim, REDIS);
        assert_int_equal(json_length(rig.records[0].victims), 1);
    }
}

TEST(a_users_rule_excuses_nothing) {
    RIG("[rule build]\ncgroup = " BUILD "\nthreshold = 100%\n");
    feed(&rig, 3, background_work_waits_behind_redis, NULL);
    assert_int_equal(rig.n_records, 1);
}

static void backup_runs_within_redis(Epoch *epoch) {
    stage_run(epoch, REDIS, 0.8);
    stage_thread_wait(epoch, REDIS, "redis-server", REDIS, "backup", 0.5);
    stage_thread_wait(epoch, REDIS, "backup", REDIS, "backup", 2);
}

TEST(a_service_behind_another_program_in_its_cgroup_is_a_victim) {
    ARMED_RIG();
    feed(&rig, 10, backup_runs_within_redis, NULL);
    require(rig.n_records == 1);
    assert_string_equal(rig.records[0].cause, "self");
    assert_contains(incident_text(rig.records[0].tree, "advice"), "backup and redis-server compete");
}

static void realtime_burst(Epoch *epoch) {
    stage_run(epoch, "/audio", 0.06);
    stage_wait(epoch, REDIS, BLAME_HELD, "/audio", 0.06);
    stage_longest_wait(epoch, REDIS, 60 * NS_PER_MS);
}

TEST(a_long_wait_in_every_second_fires_and_a_few_do_not) {
    ARMED_RIG();
    for (size_t i = 0; i < 5; i++) {
        feed(&rig, 2, realtime_burst, NULL);
        feed(&rig, 200, NULL, NULL);
    }
    assert_int_equal(rig.n_records, 0);
    feed(&rig, 10, realtime_burst, NULL);
    require(rig.n_records == 1);
    assert_string_equal(rig.records[0].rule, "long_waits");
    assert_string_equal(rig.records[0].victim, REDIS);
    assert_string_equal(rig.records[0].culprit, "/audio");

    start_engine(&rig, "[alerts]\nlong_waits = 0\n");
    feed(&rig, 60, NULL, NULL);
    feed(&rig, 10, realtime_burst, NULL);
    assert_int_equal(rig.stored.n_items, 1);
}

static void redis_waits_long(Epoch *epoch) {
    stage_longest_wait(epoch, REDIS, 200 * NS_PER_MS);
}

TEST(one_cause_breaks_only_the_gravest_rule) {
    ARMED_RIG();
    feed(&rig, 60, batch_delays_redis, redis_waits_long);
    feed(&rig, 60, NULL, NULL);
    require(rig.n_records == 2);
    assert_string_equal(rig.records[0].rule, "run_delay");
}

TEST(and_no_lesser_rule_takes_over_when_it_has_become_usual) {
    RIG("[alerts]\nrelearn = 10m\n");
    feed(&rig, 60, NULL, NULL);
    feed(&rig, 900, batch_delays_redis, redis_waits_long);
    assert_int_equal(rig.stored.n_items, 1);
}

static void pool_waits_a_lot(Epoch *epoch) {
    stage_run(epoch, "/pool", 2);
    stage_wait(epoch, "/pool", BLAME_THROTTLED, "/pool", 6);
}

static void young_cgroup_stalls(Epoch *epoch) {
    stage_run(epoch, "/young", 0.01);
    stage_wait(epoch, "/young", BLAME_THROTTLED, "/young", 0.99);
}

TEST(a_hosts_high_baseline_hides_no_stall_of_a_young_cgroup) {
    RIG("");
    for (size_t burst = 0; burst < 20; burst++) {
        feed(&rig, 2, pool_waits_a_lot, NULL);
        feed(&rig, 3, NULL, NULL);
    }
    assert_int_equal(rig.n_records, 0);
    feed(&rig, 5, young_cgroup_stalls, NULL);
    require(rig.n_records == 1);
    assert_string_equal(rig.records[0].victim, "/young");
}

TEST(the_record_has_the_threads_and_the_remedy) {
    ARMED_RIG();
    feed(&rig, 5, batch_delays_redis, NULL);
    feed(&rig, 20, NULL, NULL);
    require(rig.n_records == 2);
    for (size_t i = 0; i < rig.n_records; i++) {
        assert_contains(rig.records[i].summary, "behind batch.service (gzip)");
        assert_contains(incident_text(rig.records[i].tree, "advice"), "Lower the CPU weight of batch.service");
        assert_string_equal(incident_text(rig.records[i].tree, "command"),
                            "systemctl set-property --runtime batch.service CPUWeight=10");
    }
}

TEST(a_resolved_record_is_of_the_whole_incident_or_says_that_it_is_not) {
    for (int restarts = 0; restarts <= 1; restarts++) {
        ARMED_RIG();
        feed(&rig, 10, batch_delays_redis, NULL);
        if (restarts)
            start_engine(&rig, "");
        feed(&rig, 48, batch_delays_redis, NULL);
        feed(&rig, 20, NULL, NULL);
        require(rig.n_records == 2);
        assert_contains(rig.records[1].summary, restarts ? "by the time it fired, " REDIS " waited 1.51 s in 3s"
                                                         : REDIS " waited 29.1 s in 58s");
    }
}

TEST(several_incidents_of_one_rule_outlive_a_restart) {
    ARMED_RIG();
    feed(&rig, 10, batch_delays_redis, limit_holds_nginx);
    start_engine(&rig, "");
    feed(&rig, 100, batch_delays_redis, limit_holds_nginx);
    assert_int_equal(rig.n_records, 2);
    feed(&rig, 20, limit_holds_nginx, NULL);
    require(rig.n_records == 3);
    assert_string_equal(rig.records[2].victim, REDIS);
    feed(&rig, 20, NULL, NULL);
    assert_int_equal(rig.n_records, 4);
    assert_int_equal(rig.stored.n_items, 2);
}

TEST(more_causes_than_a_rule_has_incidents_lose_no_victim) {
    RIG("");
    for (unsigned second = 0; second < 100; second++) {
        Epoch *epoch = begin(&rig, NS_PER_SECOND);
        for (unsigned i = 0; i < COURSE_LIMIT + 4; i++) {
            Word path = word_format("/pods/%u", i);
            stage_run(epoch, path.text, 0.1);
            stage_wait(epoch, path.text, BLAME_THROTTLED, path.text, second >= 60 && second < 70 ? 0.5 : 0.001);
        }
        observe(&rig, epoch);
    }
    assert_int_equal(rig.n_records, 2 * COURSE_LIMIT);
    uint64_t n_victims = 0;
    for (size_t i = 0; i < rig.stored.n_items; i++)
        n_victims += number_of(rig.stored.items[i].incident.tree, "n_victims");
    assert_int_equal(n_victims, COURSE_LIMIT + 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unrelated_victim_has_an_incident_of_its_own),
        cmocka_unit_test(a_later_victim_of_the_same_cause_joins_its_incident),
        cmocka_unit_test(where_only_their_slice_breaks_the_rule_the_victims_come_before_the_hog),
        cmocka_unit_test(one_cause_with_fifty_victims_is_one_incident),
        cmocka_unit_test(a_neighbour_that_bursts_again_and_again_is_one_incident),
        cmocka_unit_test(another_cause_after_a_calm_is_another_incident),
        cmocka_unit_test(a_past_culprits_own_trouble_is_another_incident),
        cmocka_unit_test(a_starving_incident_has_all_its_victims_and_backdates_no_other),
        cmocka_unit_test(a_host_without_cgroups_has_victims_too),
        cmocka_unit_test(a_few_seconds_of_throttling_lift_no_limit),
        cmocka_unit_test(waiting_by_design_or_behind_new_parallelism_raises_nothing_and_hides_nothing),
        cmocka_unit_test(a_users_rule_excuses_nothing),
        cmocka_unit_test(a_service_behind_another_program_in_its_cgroup_is_a_victim),
        cmocka_unit_test(a_long_wait_in_every_second_fires_and_a_few_do_not),
        cmocka_unit_test(one_cause_breaks_only_the_gravest_rule),
        cmocka_unit_test(and_no_lesser_rule_takes_over_when_it_has_become_usual),
        cmocka_unit_test(a_hosts_high_baseline_hides_no_stall_of_a_young_cgroup),
        cmocka_unit_test(the_record_has_the_threads_and_the_remedy),
        cmocka_unit_test(a_resolved_record_is_of_the_whole_incident_or_says_that_it_is_not),
        cmocka_unit_test(several_incidents_of_one_rule_outlive_a_restart),
        cmocka_unit_test(more_causes_than_a_rule_has_incidents_lose_no_victim),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
