/* Rolling blame up the tree, and what `why` says of made-up histories. */
#include <math.h>

#include "analysis/blame-groups.h"
#include "report/why/why.h"
#include "store/fold-cgroups.h"
#include "tests/support/explain.h"
#include "tests/support/staged-crowd.h"
#include "tests/support/unit.h"

#define WEB "/system.slice/web.service"
#define BATCH "/system.slice/batch.service"

static uint64_t ms_of(const Epoch *epoch, const char *path, CauseKind kind) {
    Error error;
    CLEANUP(causes_clear) Causes causes = {0};
    require_ok(blame_causes(epoch, (Scope){{&path, path != NULL}}, &causes, &error), error);
    return causes.by_kind[kind] / NS_PER_MS;
}

TEST(blame_between_children_is_self_for_their_parent) {
    AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, NS_PER_SECOND);
    stage_wait(epoch, "/a/x", BLAME_HELD, "/a/x", 0.001);
    stage_wait(epoch, "/a/x", BLAME_HELD, "/a/y", 0.010);
    stage_wait(epoch, "/a/x", BLAME_HELD, "/ab", 0.100);
    assert_int_equal(ms_of(epoch, "/a/x", CAUSE_SELF), 1);
    assert_int_equal(ms_of(epoch, "/a/x", CAUSE_NEIGHBOUR), 110);
    assert_int_equal(ms_of(epoch, "/a", CAUSE_SELF), 11);
    assert_int_equal(ms_of(epoch, "/a", CAUSE_NEIGHBOUR), 100);
    assert_int_equal(ms_of(epoch, "/", CAUSE_SELF), 111);
    assert_int_equal(ms_of(epoch, NULL, CAUSE_NEIGHBOUR), 110);
}

TEST(causes_add_up_and_agree_with_the_totals_of_the_tree) {
    static const char *const paths[] = {
        "/", "/a", "/a/x", "/a/x/1", "/a/y", "/a.b", "/c/d/e", ("/a" CGROUP_POOL), (CGROUP_POOL), CGROUP_OTHER};
    Noise noise = {7};
    for (size_t round = 0; round < 50; round++) {
        AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, NS_PER_SECOND);
        for (size_t i = 0; i < 20; i++) {
            size_t pick = (size_t)(fabs(noise_next(&noise)) * 1e9), n = N_ELEMENTS(paths);
            BlameKind kind = pick % 2 ? BLAME_HELD : (BlameKind)(pick / 2 % N_BLAME_KINDS);
            stage_wait(epoch, paths[pick / 16 % n], kind, kind <= BLAME_THROTTLED ? paths[pick / 256 % n] : "",
                       fabs(noise_next(&noise)));
        }
        /* Some delay that blame does not cover. */
        table_values(&epoch->tables[SECTION_CGROUPS], 0)[USAGE_RUN_DELAY_NS] += 1000;

        Error error;
        CLEANUP(frame_clear) Frame frame = {0};
        require_ok(frame_build(&frame, epoch, FRAME_SECTIONS, &error), error);
        for (size_t i = 0; i <= frame.tree.n_nodes; i++) {
            const CgroupNode *node = i < frame.tree.n_nodes ? &frame.tree.nodes[i] : NULL;
            CLEANUP(causes_clear) Causes causes = {0};
            Scope scope = {node ? cgroup_alone(node) : (CgroupSet){0}};
            Figures figures = frame_figures(&frame, scope);
            require_ok(blame_grouped_causes(&frame, scope, &causes, &error), error);
            assert_memory_equal(causes.by_kind, figures.sums.causes, sizeof causes.by_kind);
            uint64_t sum = 0;
            for (size_t j = 0; j < causes.n_items; j++)
                sum += causes.items[j].ns;
            assert_int_equal(sum, figures.of[FIELD_KERNEL_RUN_DELAY].value);
        }
    }
}

/* The web server always waits a little behind its own threads, and for some epochs behind a batch job. */
static History *history_with_batch(size_t n_epochs, size_t first, size_t last, double own_share) {
    History *history = staged_history();
    Noise noise = {3, 0.5};
    for (size_t i = 1; i <= n_epochs; i++) {
        Epoch *epoch = staged_history_add(history);
        stage_name(epoch, WEB, "web.service", "unit:/web.service");
        stage_run(epoch, WEB, 0.5);
        stage_wait(epoch, WEB, BLAME_HELD, WEB, own_share * (1 + 0.1 * noise_next(&noise)));
        bool contended = i >= first && i <= last;
        stage_cpu(epoch, 0, contended ? 1 : 0.5, contended ? 2 : own_share, 0);
        stage_cpu(epoch, 1, 0.02, 0, 0);
        if (!contended)
            continue;
        stage_name(epoch, BATCH, "batch.service", "unit:/batch.service");
        stage_run(epoch, BATCH, 0.5);
        stage_wait(epoch, WEB, BLAME_HELD, BATCH, 0.5 + 0.05 * noise_next(&noise));
        stage_wait(epoch, BATCH, BLAME_HELD, BATCH, 1.5);
    }
    return history;
}

TEST(the_answer_leads_with_the_victim_not_with_the_hog_that_waits_more) {
    CLEANUP(history_freep) History *history = history_with_batch(200, 171, 200, 0.003);
    AUTO_FREE char *text = explain(history, NULL);
    assert_contains(text, "  web.service waited");
    assert_contains(text, "99% of that behind batch.service.");
    assert_contains(text, "It began at 00:02:50");
    assert_contains(text, "still going on");
    assert_contains(text, "batch.service went from using 0 to 0.50 CPUs");
    assert_contains(text, "Tasks queued on CPU 0 while CPU 1 sat 98% idle");
    assert_contains(text, "systemctl set-property --runtime batch.service CPUWeight=10");
}

TEST(a_beginning_long_before_the_window_is_found_to_the_second) {
    CLEANUP(history_freep) History *history = history_with_batch(4000, 1235, 4000, 0.003);
    AUTO_FREE char *text = explain(history, WEB);
    assert_contains(text, "It began at 00:20:34");
}

TEST(a_short_surge_is_told_apart_from_the_waiting_that_was_always_there) {
    CLEANUP(history_freep) History *history = history_with_batch(200, 161, 170, 0.2);
    AUTO_FREE char *text = explain(history, WEB);
    assert_contains(text, "of that behind its own tasks");
    assert_contains(text, "ended at 00:02:50");
    assert_contains(text, "of the added waiting was behind batch.service");
    assert_contains(text, "Lower the CPU weight of batch.service");
}

TEST(steady_waiting_has_no_beginning) {
    CLEANUP(history_freep) History *history = history_with_batch(600, 0, 0, 0.3);
    AUTO_FREE char *text = explain(history, WEB);
    assert_contains(text, "No beginning stands out");
    assert_contains(text, "Use fewer threads in web.service");
}

TEST(quiet_is_said_and_so_is_steal_time) {
    CLEANUP(history_freep) History *history = staged_history();
    for (size_t i = 0; i < 120; i++) {
        Epoch *epoch = staged_history_add(history);
        stage_run(epoch, WEB, 0.5);
        stage_wait(epoch, WEB, BLAME_IDLE, "", 0.0005);
        stage_wait(epoch, WEB, BLAME_ASLEEP, "", 3);
        stage_cpu(epoch, 0, 0.5, 0.0005, i < 60 ? 0.001 : 0.3);
    }
    AUTO_FREE char *text = explain(history, NULL);
    assert_contains(text, "Nothing was waiting");
    assert_contains(text, "Steal time rose from 1.00 ms/s to 300 ms/s");
}

TEST(many_pods_with_long_names_fit_the_screen) {
    CLEANUP(history_freep) History *history = staged_history();
    for (size_t i = 1; i <= 150; i++) {
        Epoch *epoch = staged_history_add(history);
        bool contended = i > 100;
        stage_cpu(epoch, 0, 1, contended ? 4 : 0.01, contended ? 0.3 : 0);
        stage_cpu(epoch, 1, 0.02, 0, 0);
        for (unsigned pod = 0; pod < 8; pod++) {
            Word path = word_format("/kubepods/%u", pod);
            stage_name(epoch, path.text, word_format("storefront/checkout-7d9f8b6c5d-x2x4z/server-%u", pod).text,
                       word_format("pod:storefront/checkout/server-%u", pod).text);
            stage_run(epoch, path.text, 0.1);
            stage_wait(epoch, path.text, BLAME_HELD, word_format("/kubepods/%u", 7 - pod).text,
                       contended ? 0.5 : 0.001);
        }
    }
    AUTO_FREE char *text = explain(history, NULL);
    assert_contains(text, "storefront/checkout-7d9f8b6c5d-x2x4z/server-0  25.0 s");
    assert_contains(text, "Steal time rose");
    assert_contains(text, "Try: ");
}

TEST(several_cgroups_are_explained_together) {
    AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, NS_PER_SECOND);
    stage_wait(epoch, "/a/x", BLAME_HELD, "/b/y", 0.1);
    stage_wait(epoch, "/b/y", BLAME_HELD, "/a.b", 0.2);
    stage_wait(epoch, "/a.b", BLAME_HELD, "/a/x", 0.4);
    const char *paths[] = {"/b", "/a/x", "/a"};
    paths_sort(paths, N_ELEMENTS(paths));
    Error error;
    CLEANUP(causes_clear) Causes causes = {0};
    require_ok(blame_causes(epoch, (Scope){{paths, N_ELEMENTS(paths)}}, &causes, &error), error);
    require(causes.n_items == 2);
    assert_int_equal(causes.run_delay_ns, 300 * NS_PER_MS);
    assert_string_equal(causes.items[0].path, "/a.b");
    assert_int_equal(causes.items[1].kind, CAUSE_SELF);
    assert_string_equal(causes.items[1].path, "/b");
    assert_string_equal(causes.items[1].mostly, "/b/y");
}

TEST(a_burst_on_all_cpus_is_no_imbalance) {
    AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, NS_PER_MINUTE);
    stage_cpu(epoch, 0, 0.2, 0.9, 0);
    stage_cpu(epoch, 1, 0.2, 0.01, 0);
    Error error;
    CLEANUP(imbalance_clear) Imbalance imbalance = {0};
    CLEANUP(frame_clear) Frame frame = {0};
    require_ok(frame_build(&frame, epoch, FRAME_SECTIONS, &error), error);
    require_ok(imbalance_find(NULL, &frame, (CgroupSet){0}, &imbalance, &error), error);
    assert_int_equal(cpuset_count(&imbalance.idle), 0);
}

TEST(no_command_is_offered_for_a_name_that_a_shell_would_read) {
    CLEANUP(history_freep) History *history = staged_history();
    Epoch *epoch = staged_history_add(history);
    stage_run(epoch, "/system.slice/$(id).service", 0.5);
    stage_wait(epoch, WEB, BLAME_HELD, "/system.slice/$(id).service", 0.5);
    AUTO_FREE char *text = explain(history, WEB);
    assert_contains(text, "behind /system.slice/$(id).service");
    assert_null(strstr(text, "systemctl"));
}

typedef enum Storage {
    AS_MEASURED,
    BOUNDED,
    FOLDED, /* as in a sum that has no room for any of the small ones */
    N_STORAGES,
} Storage;

static void store_as(Epoch *epoch, Storage storage) {
    require(storage != FOLDED || fold_cgroups(epoch, 9) == 0);
    require(storage == AS_MEASURED || epoch_bound(epoch) == 0);
}

/* Of the victim's wait, 300 small ones cause 60%, a hog 25%, and 100 others 15%. The small ones come at epoch 11. */
static History *history_with_swarm(const char *victim, bool of_one_workload, Storage storage) {
    History *history = staged_history();
    for (unsigned i = 0; i < 70; i++) {
        Epoch *epoch = staged_history_add(history);
        stage_run(epoch, victim, 0.2);
        stage_run(epoch, "/hog", 0.125);
        stage_wait(epoch, victim, BLAME_HELD, "/hog", 0.125);
        stage_name(epoch, "/system.slice", "system.slice", "");
        stage_name(epoch, "/batch.slice", "batch.slice", "");
        for (unsigned pod = 0; pod < (i < 10 ? 100 : 400); pod++) {
            Word job = word_format("/batch.slice/%u/job%u", pod % 6, pod);
            PodPath container = crowd_path(pod);
            const char *culprit = pod < 100 || of_one_workload ? container.text : job.text;
            if (culprit == container.text)
                stage_pod(epoch, pod, pod < 100 ? NULL : CROWD_JOB_WORKLOAD);
            stage_run(epoch, culprit, 0.001);
            stage_wait(epoch, victim, BLAME_HELD, culprit, pod < 100 ? 0.00075 : 0.001);
        }
        store_as(epoch, storage);
    }
    return history;
}

TEST(many_small_cgroups_are_named_by_their_slice_however_they_were_stored) {
    for (Storage storage = 0; storage < N_STORAGES; storage++) {
        CLEANUP(history_freep) History *history = history_with_swarm(WEB, false, storage);
        AUTO_FREE char *text = explain(history, NULL);
        assert_contains(text, storage ? "60% of that behind cgroups in" : "60% of that behind 300 cgroups in");
        assert_contains(text, "batch.slice, and 25% behind /hog.");
        assert_contains(text, "batch.slice went from using 0 to 0.30 CPUs");
        assert_contains(text, "Lower the CPU weight of batch.slice");
        assert_contains(text, "systemctl set-property --runtime batch.slice CPUWeight=10");
        assert_null(strstr(text, "What is new"));
    }
}

TEST(many_replicas_are_named_by_their_workload_however_they_were_stored) {
    for (Storage storage = 0; storage < N_STORAGES; storage++) {
        const char *victim = CROWD_SLICE "/web";
        CLEANUP(history_freep) History *history = history_with_swarm(victim, true, storage);
        AUTO_FREE char *text = explain(history, victim);
        assert_contains(text, "60% of that behind pods of ci/build,");
        assert_contains(text, "25% behind /hog.");
        /* The slice holds the victim too, and no weight outdoes so many. */
        assert_contains(text, "Try: Move some of the pods of ci/build elsewhere");
        assert_null(strstr(text, "Lower"));

        AUTO_FREE char *of_slice = explain(history, "/kubepods.slice");
        assert_contains(of_slice, "75% of that behind its own tasks");
        assert_contains(of_slice, "ci/build");
    }
}

static void find_causes_of_web(const Epoch *epoch, Frame *frame, Causes *causes) {
    Error error;
    require_ok(frame_build(frame, epoch, FRAME_SECTIONS, &error), error);
    require_ok(blame_grouped_causes(frame, (Scope){{&(const char *){WEB}, 1}}, causes, &error), error);
}

TEST(a_hog_stays_apart_from_its_replicas_and_a_few_neighbours_keep_their_names) {
    AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, NS_PER_SECOND);
    for (unsigned pod = 0; pod <= 50; pod++) {
        stage_pod(epoch, pod, CROWD_JOB_WORKLOAD);
        stage_wait(epoch, WEB, BLAME_HELD, crowd_path(pod).text, pod == 0 ? 0.1 : 0.014);
    }
    for (unsigned unit = 0; unit < 8; unit++)
        stage_wait(epoch, WEB, BLAME_HELD, word_format("/system.slice/%u.service", unit).text, 0.025);
    CLEANUP(frame_clear) Frame frame = {0};
    CLEANUP(causes_clear) Causes causes = {0};
    find_causes_of_web(epoch, &frame, &causes);
    require(causes.n_items == 10);
    assert_string_equal(causes.items[0].workload, CROWD_JOB_WORKLOAD);
    assert_int_equal(causes.items[0].ns, 700 * NS_PER_MS);
    assert_int_equal(causes.items[0].n_members, 50);
    assert_string_equal(causes.items[1].path, crowd_path(0).text);
    assert_string_equal(causes.items[2].path, "/system.slice/0.service");
}

static void stage_build_pod(Epoch *epoch, unsigned pod, double app_share, double proxy_share) {
    Word app = word_format("/pods/%u/app", pod), proxy = word_format("/pods/%u/proxy", pod);
    stage_name(epoch, word_format("/pods/%u", pod).text, "", "pod:ci/build");
    stage_name(epoch, app.text, "", "pod:ci/build/app");
    stage_name(epoch, proxy.text, "", "pod:ci/build/proxy");
    stage_wait(epoch, WEB, BLAME_HELD, app.text, app_share);
    stage_wait(epoch, WEB, BLAME_HELD, proxy.text, proxy_share);
}

TEST(replicas_are_counted_by_pod_and_not_by_container) {
    for (unsigned i = 0; i < 6; i++) {
        unsigned n_pods = 2 + i / 2;
        AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, NS_PER_SECOND);
        for (unsigned pod = 0; pod < n_pods; pod++)
            stage_build_pod(epoch, pod, 0.45, 0.002);
        if (i % 2)
            stage_wait(epoch, WEB, BLAME_HELD, "/pods" CGROUP_POOL ":pod:ci/build", 0.002);
        CLEANUP(frame_clear) Frame frame = {0};
        CLEANUP(causes_clear) Causes causes = {0};
        find_causes_of_web(epoch, &frame, &causes);
        assert_string_equal(causes.items[0].workload ?: causes.items[0].path,
                            n_pods < 4 ? "/pods/0/app" : "pod:ci/build");
    }
}

TEST(replicas_are_compared_by_pod_and_not_by_container) {
    AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, NS_PER_SECOND);
    for (unsigned pod = 0; pod < 5; pod++)
        stage_build_pod(epoch, pod, 0.125, pod == 0 ? 0.25 : 0);
    CLEANUP(frame_clear) Frame frame = {0};
    CLEANUP(causes_clear) Causes causes = {0};
    find_causes_of_web(epoch, &frame, &causes);
    require(causes.n_items == 3);
    assert_int_equal(causes.items[0].ns, 500 * NS_PER_MS);
    assert_string_equal(causes.items[2].path, "/pods/0/app");
}

TEST(a_slices_group_has_all_of_its_small_culprits_and_more_than_ten) {
    for (unsigned n_units = 9; n_units <= 11; n_units++) {
        AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, NS_PER_SECOND);
        for (unsigned unit = 0; unit < n_units; unit++) {
            Word path = word_format("/batch.slice/%u.service", unit);
            stage_run(epoch, path.text, 0.01);
            stage_wait(epoch, WEB, BLAME_HELD, path.text, unit < 6 ? 0.048 : 0.037);
        }
        for (unsigned other = 0; other < 6; other++)
            stage_wait(epoch, WEB, BLAME_HELD, word_format("/other%u", other).text, 0.1);
        CLEANUP(frame_clear) Frame frame = {0};
        CLEANUP(causes_clear) Causes causes = {0};
        find_causes_of_web(epoch, &frame, &causes);
        assert_int_equal(causes.n_items, n_units > 10 ? 7 : 6 + n_units);
        assert_int_equal(causes.items[0].n_members, n_units > 10 ? n_units : 0);
    }
}

TEST(a_group_does_not_lead_ahead_of_a_heavier_slice) {
    /* In the second round, the heavier slice has a group of its own too. */
    for (unsigned n_jobs = 0; n_jobs <= 12; n_jobs += 12) {
        CLEANUP(history_freep) History *history = staged_history();
        Epoch *epoch = staged_history_add(history);
        stage_run(epoch, WEB, 0.2);
        for (unsigned i = 0; i < 16 + n_jobs; i++) {
            Word path = word_format("/%s.slice/%u.scope", i < 12 ? "system" : "user", i);
            stage_run(epoch, path.text, 0.1);
            stage_wait(epoch, WEB, BLAME_HELD, path.text, i < 12 ? 0.02 : i >= 16 ? 0.01 : n_jobs ? 0.16 : 0.19);
        }
        AUTO_FREE char *text = explain(history, WEB);
        assert_contains(text, word_format("76%% of that behind %u", 4 + n_jobs).text);
        assert_contains(text, "24% behind 12 other cgroups in /system.slice");
        assert_contains(text, "set-property --runtime user.slice CPUWeight=10");
    }
}

TEST(a_group_that_is_new_leads_though_an_old_one_is_larger) {
    CLEANUP(history_freep) History *history = staged_history();
    for (unsigned i = 0; i < 200; i++) {
        Epoch *epoch = staged_history_add(history);
        stage_run(epoch, WEB, 0.2);
        for (unsigned job = 0; job < 100; job++) {
            stage_wait(epoch, WEB, BLAME_HELD, word_format("/old/%u", job).text, 0.002);
            if (i >= 160 && i < 170)
                stage_wait(epoch, WEB, BLAME_HELD, word_format("/new/%u", job).text, 0.005);
            stage_run(epoch, word_format("/%s/%u", job % 2 ? "old" : "new", job).text, 0.001);
        }
    }
    AUTO_FREE char *text = explain(history, WEB);
    assert_contains(text, "of that behind 100 cgroups in /old");
    assert_contains(text, "100% of the added waiting was behind 100 cgroups in /new");
}

TEST(a_pool_is_neither_the_victim_nor_advised_on) {
    static const char *const pools[] = {CGROUP_OTHER, (CGROUP_POOL), ("/pods" CGROUP_POOL)};
    for (size_t i = 0; i < 2 * N_ELEMENTS(pools); i++) {
        const char *pool = pools[i / 2];
        CLEANUP(history_freep) History *history = staged_history();
        Epoch *epoch = staged_history_add(history);
        stage_run(epoch, pool, 0.5);
        stage_wait(epoch, pool, BLAME_HELD, pool, 20);
        stage_wait(epoch, "/pods/web", BLAME_HELD, pool, i % 2 ? 0.5 : 0.001);
        AUTO_FREE char *text = explain(history, NULL);
        assert_contains(text, i % 2 ? "/pods/web waited 500 ms" : "Tasks on this host waited 20.0 s");
        assert_contains(text, i == 4 ? "100% of that behind cgroups in /pods" : "100% of that behind other cgroups");
        assert_contains(text, "Rows may lack time pooled as (other): 500 ms of CPU, 20.0 s of delay.");
        const char *advice = strstr(text, "Try: ");
        require(advice);
        assert_null(strstr(advice, CGROUP_OTHER));
    }
}

int main(void) {
    setenv("TZ", "UTC", true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blame_between_children_is_self_for_their_parent),
        cmocka_unit_test(causes_add_up_and_agree_with_the_totals_of_the_tree),
        cmocka_unit_test(the_answer_leads_with_the_victim_not_with_the_hog_that_waits_more),
        cmocka_unit_test(a_beginning_long_before_the_window_is_found_to_the_second),
        cmocka_unit_test(a_short_surge_is_told_apart_from_the_waiting_that_was_always_there),
        cmocka_unit_test(steady_waiting_has_no_beginning),
        cmocka_unit_test(quiet_is_said_and_so_is_steal_time),
        cmocka_unit_test(many_pods_with_long_names_fit_the_screen),
        cmocka_unit_test(several_cgroups_are_explained_together),
        cmocka_unit_test(a_burst_on_all_cpus_is_no_imbalance),
        cmocka_unit_test(no_command_is_offered_for_a_name_that_a_shell_would_read),
        cmocka_unit_test(many_small_cgroups_are_named_by_their_slice_however_they_were_stored),
        cmocka_unit_test(many_replicas_are_named_by_their_workload_however_they_were_stored),
        cmocka_unit_test(a_hog_stays_apart_from_its_replicas_and_a_few_neighbours_keep_their_names),
        cmocka_unit_test(replicas_are_counted_by_pod_and_not_by_container),
        cmocka_unit_test(replicas_are_compared_by_pod_and_not_by_container),
        cmocka_unit_test(a_slices_group_has_all_of_its_small_culprits_and_more_than_ten),
        cmocka_unit_test(a_group_does_not_lead_ahead_of_a_heavier_slice),
        cmocka_unit_test(a_group_that_is_new_leads_though_an_old_one_is_larger),
        cmocka_unit_test(a_pool_is_neither_the_victim_nor_advised_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
