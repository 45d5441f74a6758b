/* A perf.data file, through to the tables that compare it with itself. No other file is opened. */
#include "decode/perfdata/perf-profile.h"
#include "report/profile/profile-diff.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(perf_file_close) PerfFile file = {0};
    AUTO_EPOCH Epoch *epoch = NULL;
    if (perf_file_open(&file, data, size, NULL) < 0 ||
        perf_profile_read(&file, &(PerfProfileOptions){.with_stacks = true}, &epoch, NULL) < 0)
        return 0;

    for (ProfileSubject subject = PROFILE_OF_SAMPLES; subject <= PROFILE_OF_STACKS; subject++) {
        ProfileQuery query = {subject, {{SORT_CGROUP, SORT_COMM, SORT_DSO, SORT_SYMBOL}, 4}};
        CLEANUP(profile_clear) Profile profile = {query};
        if (profile_build(&profile, (const Epoch *const[]){epoch, epoch}, 2, NULL) == 0)
            profile_diff_arrange(&profile,
                                 &(ProfileDiff){subject == PROFILE_OF_BLOCKS ? DIFF_CYCLES : DIFF_RATIO, .order = 1});
    }
    return 0;
}
