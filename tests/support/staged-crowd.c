#include "tests/support/staged-crowd.h"

#include <inttypes.h>
#include <string.h>

#include "base/quantity.h"
#include "tests/support/seeded.h"
#include "tests/support/unit.h"

#define N_JOBS_PER_EPOCH 10

PodPath crowd_path(uint64_t pod) {
    uint64_t seed = pod, id = seeded_next(&seed);
    PodPath path;
    snprintf(path.text, sizeof path.text,
             CROWD_SLICE "/kubepods-burstable-pod%016" PRIx64 "%020" PRIu64 ".slice/cri-containerd-%016" PRIx64
                         "%048" PRIu64 ".scope",
             id, pod, id, pod);
    return path;
}

void stage_pod(Epoch *epoch, uint64_t pod, const char *workload) {
    PodPath path = crowd_path(pod);
    Word label = word_format("shop/app%" PRIu64, pod);
    Word key = workload ? word_format("%s", workload) : word_format("pod:%s", label.text);
    stage_name(epoch, path.text, word_format("%s/main", label.text).text, word_format("%s/main", key.text).text);
    *strrchr(path.text, '/') = '\0';
    stage_name(epoch, path.text, label.text, key.text);
}

void stage_crowd(Epoch *epoch, size_t n_culprits, double share) {
    Name names[N_CROWD_PODS + N_JOBS_PER_EPOCH];
    uint64_t seed = epoch->header.first;
    for (size_t i = 0; i < N_ELEMENTS(names); i++) {
        uint64_t pod = i < N_CROWD_PODS ? i : i + N_JOBS_PER_EPOCH * epoch->header.first;
        PodPath path = crowd_path(pod);
        stage_pod(epoch, pod, i < N_CROWD_PODS ? NULL : CROWD_JOB_WORKLOAD);
        stage_run(epoch, path.text, 0.0001);
        require(names_find(&epoch->names, path.text, &names[i]));
    }
    uint64_t mean_ns = (uint64_t)(share * (double)epoch->header.covered_ns) / n_culprits;
    for (size_t i = 0; i < N_ELEMENTS(names); i++) {
        uint64_t *usage = table_row(&epoch->tables[SECTION_CGROUPS], KEYS(names[i]));
        require(usage);
        for (size_t k = 0; k < n_culprits; k++) {
            uint64_t ns = mean_ns / 2 + seeded_below(&seed, mean_ns);
            Name culprit = names[seeded_below(&seed, N_ELEMENTS(names))];
            require(table_merge_row(&epoch->tables[SECTION_BLAME], KEYS(names[i], BLAME_HELD, culprit), &ns) == 0);
            usage[USAGE_RUN_DELAY_NS] += ns;
        }
    }
}
