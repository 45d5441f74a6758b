/* The bounds of the Prometheus export, on a crowded host whose busiest cgroups keep changing. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "report/export/recommended-limits.h"
#include "tests/support/seeded.h"
#include "tests/support/staged-load.h"
#include "tests/support/unit.h"

#define N_PODS 400
#define HOG "/system.slice/hog.service"

static void stage_pod(Epoch *epoch, unsigned number, double share, double *blamed) {
    Word pod = word_format("/kubepods/be/pod%u", number), path = word_format("/kubepods/be/pod%u/c", number);
    stage_settings(epoch, pod.text, word_format("pod:ns/p%u", number).text, 100, 2);
    stage_settings(epoch, path.text, word_format("pod:ns/p%u/c", number).text, 100, 2);
    stage_run(epoch, path.text, share);
    stage_longest_wait(epoch, path.text, NS_PER_MS);
    stage_wait(epoch, path.text, BLAME_HELD, HOG, share);
    stage_wait(epoch, path.text, BLAME_HELD, word_format("/kubepods/be/pod%u/c", (number + 1) % N_PODS).text, share);
    *blamed += share;
    Name name;
    require(names_find(&epoch->names, path.text, &name) &&
            table_merge_row(&epoch->tables[SECTION_THROTTLING], KEYS(name), (uint64_t[N_THROTTLING_VALUES]){10}) == 0);
}

static double sum_of(const Exposition *exposition, const char *prefix, size_t *ret_count) {
    double sum = 0;
    *ret_count = 0;
    for (const char *line = exposition->text.data, *end; (end = strchr(line, '\n')); line = end + 1)
        if (text_after(line, prefix)) {
            sum += strtod(memrchr(line, ' ', (size_t)(end - line)), NULL);
            ++*ret_count;
        }
    return sum;
}

static void scrape(Totals *totals, uint32_t n_cpus, uint64_t *seed, Exposition *ret, double *ret_behind_hog) {
    AUTO_EPOCH Epoch *epoch = staged_epoch(1, totals->until_ns, NS_PER_SECOND);
    epoch->tables[SECTION_THROTTLING].covered_ns = NS_PER_SECOND;
    stage_settings(epoch, HOG, "unit:/hog.service", 100, 0);
    stage_run(epoch, HOG, 1);
    *ret_behind_hog = 0;
    for (unsigned number = 0; number < N_PODS; number++)
        stage_pod(epoch, number, seeded_uniform(seed) < 0.1 ? 0.5 : 0.001, ret_behind_hog);
    for (uint32_t cpu = 0; cpu < n_cpus; cpu++)
        stage_cpu(epoch, cpu, 0.5, 0.1, 0.01);
    require(totals_add(totals, epoch, 100, NULL) == 0);
    exposition_add_totals(ret, totals);
    require(exposition_add_limits(ret, totals, epoch, NULL) == 0);
}

TEST(a_scrape_has_under_two_thousand_series_on_any_host) {
    static const uint32_t sizes[] = {2, 66, 256};
    for (size_t i = 0; i < N_ELEMENTS(sizes); i++) {
        CLEANUP(totals_clear) Totals totals;
        totals_init(&totals, 0);
        uint64_t seed = 1;
        for (unsigned round = 1; round <= 10; round++) {
            CLEANUP(exposition_clear) Exposition exposition = {0};
            double behind_hog;
            size_t n;
            scrape(&totals, sizes[i], &seed, &exposition, &behind_hog);
            sum_of(&exposition, "perfcmp_", &n);
            /* The daemon's health adds some 50. */
            assert_in_range(n, 1200, 1940);
            assert_int_equal((unsigned)sum_of(&exposition, "perfcmp_cpu_online_seconds_total", &n), round * sizes[i]);
            assert_int_equal(n, sizes[i] == 256 ? 1 : sizes[i]);
            sum_of(&exposition, "perfcmp_cgroup_cpu_seconds_total{cgroup=\"/kubepods/be\"", &n);
            assert_int_equal(n, 0);
        }
    }
}

TEST(a_culprit_keeps_its_total_where_its_victims_do_not_all_have_series) {
    CLEANUP(totals_clear) Totals totals;
    CLEANUP(exposition_clear) Exposition exposition = {0};
    totals_init(&totals, 0);
    double behind_hog;
    size_t n;
    scrape(&totals, 2, &(uint64_t){1}, &exposition, &behind_hog);
    double of_hog = sum_of(&exposition, "perfcmp_blame_seconds_total{culprit=\"unit:/hog.service\"", &n);
    assert_true(fabs(of_hog - behind_hog) < 1e-6);
    assert_true(fabs(sum_of(&exposition, "perfcmp_blame_seconds_total", &n) - 2 * behind_hog) < 1e-6);
    assert_int_equal(n, 151);
    sum_of(&exposition, "perfcmp_blame_seconds_total{culprit=\"pod:ns/p", &n);
    assert_true(n > 50 && !strstr(exposition.text.data, "/c\",victim="));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scrape_has_under_two_thousand_series_on_any_host),
        cmocka_unit_test(a_culprit_keeps_its_total_where_its_victims_do_not_all_have_series),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
