/* Trees of stacks stay true through sums, packing, folding and redaction. */
#include "analysis/change.h"
#include "analysis/successors.h"
#include "decode/perfdata/profile-tally.h"
#include "model/section-stacks.h"
#include "store/epoch-codec.h"
#include "store/redact.h"
#include "tests/support/seeded.h"
#include "tests/support/staged-load.h"
#include "tests/support/unit.h"

static Name name_of(Epoch *epoch, const char *text) {
    Name name;
    require(names_add(&epoch->names, text, &name) == 0);
    return name;
}

/* A frame is named for the whole path to it, so that a wrong caller shows. */
static void add_stacks(Epoch *epoch, uint64_t seed, size_t n_stacks) {
    epoch->tables[SECTION_STACKS].covered_ns = epoch->header.covered_ns;
    for (size_t i = 0; i < n_stacks; i++) {
        const char *cgroup = i % 2 ? "/ours" : "/theirs";
        char path[16] = {cgroup[1]};
        Place places[sizeof path];
        size_t depth = 1 + (size_t)seeded_below(&seed, sizeof path - 2);
        for (size_t k = 0; k < depth; k++) {
            path[k + 1] = (char)('a' + seeded_below(&seed, seeded_below(&seed, 4) + 1));
            places[depth - 1 - k] = (Place){name_of(epoch, "app"), name_of(epoch, path), CODE_USER};
        }
        const Name origin[] = {name_of(epoch, "cpu-clock"), name_of(epoch, "1:0"), name_of(epoch, cgroup),
                               name_of(epoch, "app")};
        require(profile_tally_stack(epoch, origin, &(PerfSample){.n_represented = 1, .period = 1}, places, depth,
                                    false) == 0);
    }
}

/* Checks every caller, and returns the samples beneath the frame of this name; with "", all. */
static uint64_t count_beneath(const Epoch *epoch, const char *wanted) {
    const Table *table = &epoch->tables[SECTION_STACKS];
    uint64_t n = 0;
    for (size_t row = 0; row < table->n_rows; row++) {
        uint32_t rows[STACK_DEPTH_LIMIT];
        size_t depth = stack_rows(table, row, rows);
        const char *leaf = epoch_text(epoch, table_keys(table, row)[PROFILE_KEY_SYMBOL]);
        const char *caller = depth > 1 ? epoch_text(epoch, table_keys(table, rows[1])[PROFILE_KEY_SYMBOL]) : "";
        bool is_folded = strcmp(leaf, PROFILE_OTHER) == 0;
        assert_true(is_folded || (strlen(leaf) == depth + 1 && strncmp(leaf, caller, strlen(caller)) == 0));
        n += strncmp(is_folded ? caller : leaf, wanted, strlen(wanted)) == 0 ? table_values(table, row)[STACK_SAMPLES]
                                                                             : 0;
    }
    return n;
}

TEST(sums_of_packed_epochs_share_their_frames) {
    AUTO_EPOCH Epoch *sum = epoch_new(), *direct = staged_epoch(1, 0, NS_PER_SECOND);
    for (uint64_t seed = 1; seed <= 5; seed++) {
        AUTO_EPOCH Epoch *epoch = staged_epoch(seed, (int64_t)seed * NS_PER_SECOND, NS_PER_SECOND);
        CLEANUP(buffer_clear) Buffer packed = {0};
        add_stacks(epoch, seed, 300);
        add_stacks(direct, seed, 300);
        require(epoch_pack(epoch, ALL_SECTIONS, NULL, &packed, NULL) == 0);
        require((seed % 2 ? epoch_add_packed(sum, packed.data, packed.size, ALL_SECTIONS, NULL, NULL)
                          : epoch_add(sum, epoch, ALL_SECTIONS)) >= 0);
    }
    assert_int_equal(sum->tables[SECTION_STACKS].n_rows, direct->tables[SECTION_STACKS].n_rows);
    assert_int_equal(count_beneath(sum, "oab"), count_beneath(direct, "oab"));
    assert_int_equal(count_beneath(sum, ""), 1500);
}

TEST(rare_stacks_fold_into_their_callers) {
    AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, NS_PER_SECOND);
    add_stacks(epoch, 1, 20000);
    uint64_t before = count_beneath(epoch, "oaab");
    assert_true(epoch->tables[SECTION_STACKS].n_rows > (size_t)4 * STACK_ROW_LIMIT && before > 0);
    for (int round = 0; round < 2; round++) {
        require(epoch_bound(epoch) == 0);
        assert_in_range(epoch->tables[SECTION_STACKS].n_rows, STACK_ROW_LIMIT, 2 * STACK_ROW_LIMIT + 2);
        assert_int_equal(count_beneath(epoch, "oaab"), before);
        assert_int_equal(count_beneath(epoch, ""), 20000);
    }
}

TEST(a_recording_for_one_tenant_has_no_frame_of_another) {
    AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, NS_PER_SECOND);
    add_stacks(epoch, 1, 1000);
    uint64_t before = count_beneath(epoch, "oa");
    require(redact_epoch(epoch, (CgroupSet){&(const char *){"/ours"}, 1}) == 0);
    assert_int_equal(count_beneath(epoch, "oa"), before);
    assert_int_equal(count_beneath(epoch, "t"), 0);
    assert_int_equal(count_beneath(epoch, ""), 1000);
}

TEST(a_frame_that_is_its_own_caller_is_damage) {
    AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, NS_PER_SECOND), *sum = epoch_new();
    CLEANUP(buffer_clear) Buffer packed = {0};
    add_stacks(epoch, 1, 1);
    epoch->tables[SECTION_STACKS].keys[STACK_KEY_CALLER] = 1;
    require(epoch_pack(epoch, ALL_SECTIONS, NULL, &packed, NULL) == 0);
    assert_int_equal(epoch_add_packed(sum, packed.data, packed.size, ALL_SECTIONS, NULL, NULL), -EBADMSG);
}

TEST(only_a_version_makes_a_successor) {
    static const char *const names[][N_SIDES] = {
        {"svc-1.0", "svc-1.1"},   {"libfoo.so.1.2", "libfoo.so.2"}, {"api_v9-3fa9c01", "api_v10-77be3d2"},
        {"sha1sum", "sha256sum"}, {"worker-1", "worker-3"},         {"worker-2", "worker-4"}};
    AUTO_EPOCH Epoch *earlier = epoch_new(), *later = epoch_new();
    for (size_t i = 0; i < N_SIDES * N_ELEMENTS(names); i++) {
        Epoch *epoch = i % N_SIDES == BASELINE ? earlier : later;
        const uint32_t keys[N_PROFILE_KEYS] = {[PROFILE_KEY_DSO] = name_of(epoch, names[i / N_SIDES][i % N_SIDES])};
        require(table_row(&epoch->tables[SECTION_PROFILE], keys));
    }
    CLEANUP(successors_clear) Successors successors = {0};
    require(successors_find(&successors, earlier, later, SECTION_PROFILE) == 0);
    for (size_t i = 0; i < N_ELEMENTS(names); i++)
        assert_string_equal(successor_of(&successors, names[i][BASELINE]), names[i][i < 3 ? CURRENT : BASELINE]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_of_packed_epochs_share_their_frames),
        cmocka_unit_test(rare_stacks_fold_into_their_callers),
        cmocka_unit_test(a_recording_for_one_tenant_has_no_frame_of_another),
        cmocka_unit_test(a_frame_that_is_its_own_caller_is_damage),
        cmocka_unit_test(only_a_version_makes_a_successor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
