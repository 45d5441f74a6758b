#include <zstd.h>

#include "../support/seeded.h"
#include "../support/simulated-host.h"
#include "../support/unit.h"
#include "base/clock.h"
#include "base/cpuset.h"
#include "base/quantity.h"
#include "format/epoch-layout.h"
#include "model/section-cgroups.h"

#define AUTO_BUFFER CLEANUP(buffer_clear)

static const EpochHeader one_second = {
    5, 5, 1, {NS_PER_DAY, NS_PER_DAY + NS_PER_SECOND}, 7, 7 + NS_PER_SECOND, NS_PER_SECOND};

static uint32_t random_key(Epoch *epoch, KeyKind kind, uint64_t *seed) {
    uint32_t key = (uint32_t)seeded_below(seed, 4);
    if (kind == KEY_NAME && key > 0)
        require(names_add(&epoch->names, word_format("/näme%u", (unsigned)seeded_below(seed, 30)).text, &key) >= 0);
    return kind == KEY_NUMBER && key == 3 ? UINT32_MAX : key;
}

/* Every section, with values of every width and columns that are zero, constant or varied. */
static Epoch *random_epoch(uint64_t *seed) {
    Epoch *epoch = epoch_new();
    require(epoch);
    epoch->header = one_second;
    for (Section section = 0; section < N_SECTIONS; section++) {
        Table *table = &epoch->tables[section];
        table->covered_ns = seeded_below(seed, 4);
        uint64_t styles = seeded_next(seed);
        for (uint64_t n = table->covered_ns ? seeded_below(seed, 60) : 0; n > 0; n--) {
            uint32_t keys[TABLE_KEY_LIMIT];
            for (size_t i = 0; i < table->schema->n_keys; i++)
                keys[i] = random_key(epoch, table->schema->keys[i].kind, seed);
            uint64_t *values = table_row(table, keys);
            require(values);
            for (size_t i = 0; i < table->schema->n_values; i++) {
                uint64_t style = styles >> (2 * i % 64) & 3;
                uint64_t shift = seeded_below(seed, 64);
                values[i] = style < 2 ? style * 1000 : seeded_next(seed) >> shift;
            }
        }
    }
    return epoch;
}

static void assert_same(const Epoch *a, const Epoch *b) {
    assert_memory_equal(&a->header, &b->header, sizeof a->header);
    for (Section section = 0; section < N_SECTIONS; section++) {
        const Table *left = &a->tables[section];
        const Table *right = &b->tables[section];
        assert_int_equal(left->covered_ns, right->covered_ns);
        require(left->n_rows == right->n_rows);
        for (size_t row = 0; row < left->n_rows; row++) {
            for (size_t i = 0; i < left->schema->n_keys; i++)
                if (left->schema->keys[i].kind == KEY_NAME)
                    assert_string_equal(epoch_text(a, table_keys(left, row)[i]),
                                        epoch_text(b, table_keys(right, row)[i]));
                else
                    assert_int_equal(table_keys(left, row)[i], table_keys(right, row)[i]);
            assert_memory_equal(table_values(left, row), table_values(right, row),
                                left->schema->n_values * sizeof(uint64_t));
        }
    }
}

static int unpack(const Buffer *packed, Error *error) {
    AUTO_EPOCH Epoch *sum = epoch_new();
    require(sum);
    return epoch_add_packed(sum, packed->data, packed->size, ALL_SECTIONS, error);
}

TEST(adding_packed_epochs_equals_adding_the_epochs) {
    Error error;
    for (uint64_t round = 0; round < 40; round++) {
        uint64_t seed = round;
        SectionMask packed_sections = round % 2 ? ALL_SECTIONS : (SectionMask)seeded_next(&seed);
        SectionMask read_sections = round % 3 ? ALL_SECTIONS : (SectionMask)seeded_next(&seed);
        AUTO_EPOCH Epoch *expected = epoch_new();
        AUTO_EPOCH Epoch *sum = epoch_new();
        require(expected && sum);
        for (int i = 0; i < 3; i++) {
            AUTO_EPOCH Epoch *epoch = random_epoch(&seed);
            AUTO_BUFFER Buffer packed = {0};
            require(epoch_add(expected, epoch, packed_sections & read_sections) >= 0);
            require_ok(epoch_pack(epoch, packed_sections, &packed, &error), error);
            require_ok(epoch_add_packed(sum, packed.data, packed.size, read_sections, &error), error);
        }
        assert_same(sum, expected);
    }
}

TEST(a_lexicon_spares_the_bytes_of_repeated_names_and_is_needed_to_read_them) {
    Error error;
    SimulatedHost host = {.n_cpus = 2, .n_cgroups = 40, .active_per_cpu = 40};
    AUTO_EPOCH Epoch *first = simulated_epoch(&host, &one_second);
    AUTO_EPOCH Epoch *second = simulated_epoch(&host, &one_second);
    Lexicon made = {0};
    Lexicon read = {0};
    AUTO_BUFFER Buffer stored_lexicon = {0};
    AUTO_BUFFER Buffer alone = {0};
    AUTO_BUFFER Buffer shared = {0};
    require_ok(lexicon_make(&made, first, 1, &stored_lexicon, &error), error);
    require_ok(epoch_pack(second, ALL_SECTIONS, &alone, &error), error);
    require_ok(epoch_pack_with(second, ALL_SECTIONS, &made, &shared, &error), error);
    /* Each name has 48 bytes that do not compress. */
    assert_true(shared.size + (size_t)20 * 48 < alone.size);
    assert_int_equal(unpack(&shared, &error), -EBADMSG);

    AUTO_EPOCH Epoch *sum = epoch_new();
    require(sum);
    require_ok(lexicon_unpack(&read, stored_lexicon.data, stored_lexicon.size, &error), error);
    require_ok(epoch_add_packed_with(sum, shared.data, shared.size, ALL_SECTIONS, &read, &error), error);
    assert_same(sum, second);
    buffer_clear(&made.text);
    buffer_clear(&read.text);
}

TEST(every_changed_byte_and_every_cut_is_refused) {
    Error error;
    AUTO_EPOCH Epoch *epoch = simulated_epoch(&(SimulatedHost){2, 5, 3, true}, &one_second);
    AUTO_BUFFER Buffer packed = {0};
    require_ok(epoch_pack(epoch, ALL_SECTIONS, &packed, &error), error);
    for (size_t i = 0; i < packed.size; i++) {
        assert_int_equal(unpack(&(Buffer){packed.data, i}, &error), -EBADMSG);
        packed.data[i] ^= 1;
        assert_int_equal(unpack(&packed, &error), -EBADMSG);
        packed.data[i] ^= 1;
    }
}

/* An epoch with good checksums and one section, of cells, whose block is given. */
static int unpack_made_up(const char *name, uint64_t n_rows, uint64_t size, const void *stored, size_t stored_size,
                          Error *error) {
    const uint64_t preface[] = {PACKED_VERSION, 1, 0, 1, 0, 1, 0, 0, 1, SECTION_BIT(SECTION_CELLS), 0};
    const uint64_t names[] = {strlen(name) + 1, strlen(name) + 1};
    const uint64_t section[] = {1, n_rows, 2, N_USAGE_VALUES, size, stored_size};
    AUTO_BUFFER Buffer packed = {0};
    require(varints_append(&packed, preface, N_ELEMENTS(preface)) >= 0 && checksum_append(&packed, 0) >= 0 &&
            varints_append(&packed, names, 2) >= 0 && buffer_append(&packed, name, strlen(name) + 1) >= 0 &&
            varints_append(&packed, section, N_ELEMENTS(section)) >= 0 &&
            buffer_append(&packed, stored, stored_size) >= 0 && checksum_append(&packed, 0) >= 0);
    return unpack(&packed, error);
}

static int unpack_one_cell(const char *name, uint64_t name_number, uint64_t cpu) {
    uint8_t columns[64] = {0};
    size_t size =
        (size_t)(varint_put(varint_put(columns, 2 * name_number), 2 * cpu) - columns) + (size_t)2 * N_USAGE_VALUES;
    return unpack_made_up(name, 1, size, columns, size, NULL);
}

TEST(keys_and_names_are_checked_even_under_good_checksums) {
    assert_int_equal(unpack_one_cell("/web", 1, 3), 0);
    assert_int_equal(unpack_one_cell("/web", 2, 3), -EBADMSG);
    assert_int_equal(unpack_one_cell("/web", 1, CPU_NUMBER_LIMIT), -EBADMSG);
    assert_int_equal(unpack_one_cell("/web\033[2J", 1, 3), -EBADMSG);
    assert_int_equal(unpack_one_cell("/web\xe9", 1, 3), -EBADMSG);
}

TEST(a_block_that_would_grow_out_of_proportion_is_refused_before_it_is_unpacked) {
    Error error;
    size_t size = (size_t)2 << 20;
    AUTO_FREE char *zeros = calloc(size, 1);
    char frame[1024];
    require(zeros);
    size_t frame_size = ZSTD_compress(frame, sizeof frame, zeros, size, 1);
    require(!ZSTD_isError(frame_size));
    assert_int_equal(unpack_made_up("/", 1, size, frame, frame_size, &error), -EFBIG);
    assert_int_equal(unpack_made_up("/", 1, UINT64_C(8) << 30, frame, frame_size, &error), -EFBIG);
    assert_contains(error.message, "256 MiB or 1000 times");
    /* A frame that holds more than it declares. */
    assert_int_equal(unpack_made_up("/", 1, 5000, frame, frame_size, &error), -EBADMSG);
}

TEST(an_epoch_that_compresses_too_well_stays_small_and_can_be_read) {
    Error error;
    AUTO_EPOCH Epoch *epoch = epoch_new();
    require(epoch);
    for (uint32_t cpu = 0; cpu < 60000; cpu++)
        require(table_row(&epoch->tables[SECTION_CPUS], KEYS(cpu)));
    AUTO_BUFFER Buffer packed = {0};
    require_ok(epoch_pack(epoch, ALL_SECTIONS, &packed, &error), error);
    require_ok(unpack(&packed, &error), error);
    assert_in_range(packed.size, 5000, 8000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adding_packed_epochs_equals_adding_the_epochs),
        cmocka_unit_test(a_lexicon_spares_the_bytes_of_repeated_names_and_is_needed_to_read_them),
        cmocka_unit_test(every_changed_byte_and_every_cut_is_refused),
        cmocka_unit_test(keys_and_names_are_checked_even_under_good_checksums),
        cmocka_unit_test(a_block_that_would_grow_out_of_proportion_is_refused_before_it_is_unpacked),
        cmocka_unit_test(an_epoch_that_compresses_too_well_stays_small_and_can_be_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
