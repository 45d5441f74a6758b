#include <zstd.h>

#include "../support/seeded.h"
#include "../support/simulated-host.h"
#include "../support/unit.h"
#include "base/bit-packing.h"
#include "base/clock.h"
#include "base/cpuset.h"
#include "base/quantity.h"
#include "model/section-blame.h"
#include "model/section-stacks.h"
#include "store/epoch-layout.h"
#include "store/fold-cgroups.h"
#include "store/packer.h"

#define AUTO_BUFFER CLEANUP(buffer_clear)

static const EpochHeader one_second = {
    5, 5, 1, {NS_PER_DAY, NS_PER_DAY + NS_PER_SECOND}, 7, 7 + NS_PER_SECOND, NS_PER_SECOND};

static uint32_t random_key(Epoch *epoch, KeyKind kind, uint64_t *seed) {
    uint32_t key = (uint32_t)seeded_below(seed, 4);
    if (key_is_name(kind) && key > 0)
        require(names_add(&epoch->names, word_format("/näme%u", (unsigned)seeded_below(seed, 30)).text, &key) >= 0);
    return kind == KEY_NUMBER && key == 3 ? UINT32_MAX : key;
}

static void leave_unmeasured(Table *table, size_t column, uint64_t ns) {
    require(table_add_unmeasured(table, column, ns) >= 0);
    for (size_t row = 0; table_column_covered_ns(table, column) == 0 && row < table->n_rows; row++)
        table_values(table, row)[column] = 0;
}

/* Every section, with values of every width and columns that are zero, constant, varied, multiples, or near the one
 * before. */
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
                keys[i] = table->schema->keys[i].kind == KEY_PARENT
                              ? (uint32_t)seeded_below(seed, table->n_rows + 1)
                              : random_key(epoch, table->schema->keys[i].kind, seed);
            uint64_t *values = table_row(table, keys);
            require(values);
            for (size_t i = 0; i < table->schema->n_values; i++) {
                uint64_t style = styles >> (2 * i % 64) & 3;
                uint64_t shift = seeded_below(seed, 64);
                values[i] = style < 2 ? style * 1000 : seeded_next(seed) >> shift;
                if (style == 3 && i > 0)
                    values[i] = i % 3 == 0 ? shift * 1000003 : values[i - 1] - i % 3 / 2 * shift;
            }
        }
        if (table->covered_ns && seeded_below(seed, 2))
            leave_unmeasured(table, seeded_below(seed, table->schema->n_values), 1);
    }
    return epoch;
}

/* Blame is stored in two parts, so its rows change their order. */
static size_t find_blame(const Epoch *a, size_t row, const Epoch *b) {
    const uint32_t *keys = table_keys(&a->tables[SECTION_BLAME], row);
    Name victim, culprit;
    require(names_find(&b->names, epoch_text(a, keys[BLAME_KEY_VICTIM]), &victim) &&
            names_find(&b->names, epoch_text(a, keys[BLAME_KEY_CULPRIT]), &culprit));
    const uint64_t *values = table_find(&b->tables[SECTION_BLAME], KEYS(victim, keys[BLAME_KEY_KIND], culprit));
    require(values);
    return (size_t)(values - b->tables[SECTION_BLAME].values);
}

static void assert_same(const Epoch *a, const Epoch *b) {
    assert_memory_equal(&a->header, &b->header, sizeof a->header);
    for (Section section = 0; section < N_SECTIONS; section++) {
        const Table *left = &a->tables[section];
        const Table *right = &b->tables[section];
        assert_int_equal(left->covered_ns, right->covered_ns);
        for (size_t i = 0; i < left->schema->n_values; i++)
            assert_int_equal(table_column_covered_ns(left, i), table_column_covered_ns(right, i));
        require(left->n_rows == right->n_rows);
        for (size_t row = 0; row < left->n_rows; row++) {
            size_t twin = section == SECTION_BLAME ? find_blame(a, row, b) : row;
            for (size_t i = 0; i < left->schema->n_keys; i++)
                if (key_is_name(left->schema->keys[i].kind))
                    assert_string_equal(epoch_text(a, table_keys(left, row)[i]),
                                        epoch_text(b, table_keys(right, twin)[i]));
                else
                    assert_int_equal(table_keys(left, row)[i], table_keys(right, twin)[i]);
            assert_memory_equal(table_values(left, row), table_values(right, twin),
                                left->schema->n_values * sizeof(uint64_t));
        }
    }
}

static int unpack(const Buffer *packed, Error *error) {
    AUTO_EPOCH Epoch *sum = epoch_new();
    require(sum);
    return epoch_add_packed(sum, packed->data, packed->size, ALL_SECTIONS, NULL, error);
}

TEST(adding_packed_epochs_equals_adding_the_epochs) {
    Error error;
    for (uint64_t round = 0; round < 40; round++) {
        uint64_t seed = round;
        SectionMask packed_sections = round % 2 ? ALL_SECTIONS : (SectionMask)seeded_next(&seed) & ALL_SECTIONS;
        SectionMask read_sections = round % 3 ? ALL_SECTIONS : (SectionMask)seeded_next(&seed) & ALL_SECTIONS;
        AUTO_EPOCH Epoch *expected = epoch_new();
        AUTO_EPOCH Epoch *sum = epoch_new();
        require(expected && sum);
        for (int i = 0; i < 3; i++) {
            AUTO_EPOCH Epoch *epoch = random_epoch(&seed);
            AUTO_BUFFER Buffer packed = {0};
            require(epoch_add(expected, epoch, packed_sections & read_sections) >= 0);
            require_ok(epoch_pack(epoch, packed_sections, NULL, &packed, &error), error);
            require_ok(epoch_add_packed(sum, packed.data, packed.size, read_sections, NULL, &error), error);
        }
        assert_same(sum, expected);
    }
}

TEST(numbers_of_any_width_come_back_from_their_bits) {
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        uint64_t numbers[4 * BITS_GROUP], read[4 * BITS_GROUP], shift = seeded_below(&seed, 64);
        size_t n = seeded_below(&seed, N_ELEMENTS(numbers) + 1), rarity = 1 + seeded_below(&seed, 6);
        for (size_t i = 0; i < n; i++)
            numbers[i] = seeded_below(&seed, rarity) ? 0 : seeded_next(&seed) >> shift;
        AUTO_FREE uint8_t *bytes = calloc(bits_size_limit(n), 1);
        require(bytes);
        size_t size = (size_t)(bits_put(bytes, numbers, n) - bytes);
        ByteReader reader = byte_reader(bytes, size), cut = byte_reader(bytes, size - (size > 0));
        bits_take(&reader, n, read);
        assert_true(!reader.failed && reader.at == reader.end);
        assert_memory_equal(read, numbers, n * sizeof *read);
        bits_take(&cut, n, read);
        assert_int_equal(cut.failed, n > 0);
    }
}

static void assert_packer_holds(const Packer *packer, const Epoch *epoch) {
    Error error;
    Dictionary dictionary = {0};
    AUTO_EPOCH Epoch *sum = epoch_new();
    require(sum && dictionary_unpack(&dictionary, packer->packed_dictionary.data, packer->packed_dictionary.size) >= 0);
    require_ok(epoch_add_packed(sum, packer->packed.data, packer->packed.size, ALL_SECTIONS, &dictionary, &error),
               error);
    assert_same(sum, epoch);
    name_list_clear(&dictionary.list);
}

TEST(a_dictionary_spares_the_bytes_of_repeated_names_and_is_needed_to_read_them) {
    Error error;
    SimulatedHost host = {.n_cpus = 2, .n_cgroups = 40, .active_per_cpu = 40};
    AUTO_EPOCH Epoch *first = simulated_epoch(&host, &one_second);
    AUTO_EPOCH Epoch *second = simulated_epoch(&host, &one_second);
    CLEANUP(packer_clear) Packer packer = {0};
    AUTO_BUFFER Buffer alone = {0};
    require_ok(packer_pack(&packer, first, ALL_SECTIONS, &error), error);
    require_ok(packer_pack(&packer, second, ALL_SECTIONS, &error), error);
    require_ok(epoch_pack(second, ALL_SECTIONS, NULL, &alone, &error), error);
    /* Each name has 48 bytes that do not compress. */
    assert_true(packer.packed.size + (size_t)20 * 48 < alone.size);
    assert_int_equal(unpack(&packer.packed, &error), -EBADMSG);
    assert_packer_holds(&packer, second);
}

TEST(names_that_come_and_go_end_up_in_few_dictionaries) {
    Error error;
    SimulatedHost host = {.n_cpus = 2, .n_cgroups = 200, .active_per_cpu = 10};
    CLEANUP(packer_clear) Packer packer = {0};
    AUTO_EPOCH Epoch *recycled = epoch_new();
    unsigned n_dictionaries = 0;
    for (int i = 0; recycled && i < 400; i++) {
        AUTO_EPOCH Epoch *epoch = simulated_epoch(&host, &one_second);
        uint64_t former = packer.item.dictionary_id;
        epoch_recycle(recycled);
        require(epoch_add(recycled, epoch, ALL_SECTIONS) >= 0);
        require_ok(packer_pack(&packer, recycled, ALL_SECTIONS, &error), error);
        assert_packer_holds(&packer, epoch);
        n_dictionaries += packer.item.dictionary_id != former;
    }
    assert_in_range(n_dictionaries, 2, 400 / 32);
}

static int read_buffer(void *buffer, size_t offset, size_t size, void *ret, Error *error) {
    (void)error;
    require(offset + size <= ((Buffer *)buffer)->size);
    memcpy(ret, ((Buffer *)buffer)->data + offset, size);
    return 0;
}

/* Returns the outcome of taking the excerpt. */
static int check_excerpt(Buffer *packed, const Epoch *epoch, SectionMask sections) {
    Error error;
    AUTO_BUFFER Buffer excerpt = {0};
    int r = epoch_excerpt(&(PackedSource){packed->size, read_buffer, packed}, sections, &excerpt, &error);
    AUTO_EPOCH Epoch *expected = epoch_new();
    AUTO_EPOCH Epoch *sum = epoch_new();
    require(expected && sum && epoch_add(expected, epoch, sections) >= 0);
    if (r >= 0) {
        require_ok(epoch_add_packed(sum, excerpt.data, excerpt.size, ALL_SECTIONS, NULL, &error), error);
        assert_same(sum, expected);
    }
    return r;
}

TEST(an_excerpt_has_the_chosen_sections_or_tells_of_damage) {
    Error error;
    uint64_t seed = 1;
    for (int round = 0; round < 30; round++) {
        AUTO_EPOCH Epoch *epoch = random_epoch(&seed);
        AUTO_BUFFER Buffer packed = {0};
        require_ok(epoch_pack(epoch, ALL_SECTIONS, NULL, &packed, &error), error);
        SectionMask sections = (SectionMask)seeded_next(&seed) & ALL_SECTIONS;
        assert_int_equal(check_excerpt(&packed, epoch, sections), 0);
        for (size_t i = 0; i < packed.size; i += i < 100 ? 3 : 997) {
            packed.data[i] ^= 1;
            int r = check_excerpt(&packed, epoch, sections);
            assert_true(r == 0 || r == -EILSEQ);
            packed.data[i] ^= 1;
        }
    }
}

/* Of each stack's samples by its depth, so that a wrong caller shows. */
static uint64_t weigh_stacks(const Epoch *epoch, const char *cgroup) {
    const Table *stacks = &epoch->tables[SECTION_STACKS];
    uint64_t weight = 0;
    for (size_t row = 0; row < stacks->n_rows; row++)
        if (!cgroup || strcmp(epoch_text(epoch, table_keys(stacks, row)[PROFILE_KEY_CGROUP]), cgroup) == 0)
            weight +=
                table_values(stacks, row)[STACK_SAMPLES] * stack_rows(stacks, row, (uint32_t[STACK_DEPTH_LIMIT]){0});
    return weight;
}

TEST(the_stacks_of_one_cgroup_are_read_whole_and_alone) {
    Error error;
    SimulatedHost host = {8, 4, 2, true};
    AUTO_EPOCH Epoch *all = epoch_new();
    AUTO_EPOCH Epoch *some = epoch_new();
    for (int i = 0; i < 3; i++) {
        AUTO_EPOCH Epoch *epoch = simulated_epoch(&host, &one_second);
        AUTO_BUFFER Buffer packed = {0};
        require(all && some && epoch_add(all, epoch, ALL_SECTIONS) >= 0);
        const char *path = epoch_text(all, table_keys(&all->tables[SECTION_STACKS], 0)[PROFILE_KEY_CGROUP]);
        require_ok(epoch_pack(epoch, ALL_SECTIONS, NULL, &packed, &error), error);
        require_ok(epoch_add_packed_stacks_of(some, packed.data, packed.size, ALL_SECTIONS, (CgroupSet){&path, 1}, NULL,
                                              &error),
                   error);
        assert_int_equal(weigh_stacks(some, NULL), weigh_stacks(all, path));
        assert_in_range(weigh_stacks(some, NULL), 1, weigh_stacks(all, NULL) - 1);
    }
}

TEST(every_changed_byte_and_every_cut_is_refused) {
    Error error;
    AUTO_EPOCH Epoch *epoch = simulated_epoch(&(SimulatedHost){2, 5, 3, true}, &one_second);
    AUTO_BUFFER Buffer packed = {0};
    require_ok(epoch_pack(epoch, ALL_SECTIONS, NULL, &packed, &error), error);
    for (size_t i = 0; i < packed.size; i++) {
        assert_int_equal(unpack(&(Buffer){packed.data, i}, &error), -EBADMSG);
        packed.data[i] ^= 1;
        assert_int_equal(unpack(&packed, &error), -EBADMSG);
        packed.data[i] ^= 1;
    }
}

/* An epoch of format 2 with good checksums and one section, of cells, whose block is given. */
static int unpack_made_up(const char *name, uint64_t n_rows, uint64_t size, const void *stored, size_t stored_size,
                          Error *error) {
    const uint64_t preamble[] = {2, 1, 0, 1, 0, 1, 0, 0, 1, SECTION_BIT(SECTION_CELLS), 0};
    const uint64_t names[] = {strlen(name) + 1, strlen(name) + 1};
    const uint64_t section[] = {1, n_rows, 2, N_USAGE_VALUES, 0, size, stored_size};
    AUTO_BUFFER Buffer packed = {0};
    require(varints_append(&packed, preamble, N_ELEMENTS(preamble)) >= 0 && checksum_append(&packed, 0) >= 0 &&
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

/* Spoils the one cell of an epoch after its table has taken it. */
static int unpack_spoilt_cell(const char *name, uint32_t cpu, uint32_t n_in_dictionary) {
    AUTO_EPOCH Epoch *epoch = epoch_new();
    AUTO_BUFFER Buffer packed = {0};
    Name cgroup;
    require(epoch && names_add(&epoch->names, "/web", &cgroup) >= 0 &&
            table_row(&epoch->tables[SECTION_CELLS], KEYS(cgroup, cpu)));
    epoch->names.texts[0] = name;
    Numbering numbering = {.n_in_dictionary = n_in_dictionary};
    require(epoch_pack(epoch, ALL_SECTIONS, &numbering, &packed, NULL) >= 0);
    free(numbering.used.items);
    return unpack(&packed, NULL);
}

TEST(keys_and_names_are_checked_even_under_good_checksums) {
    assert_int_equal(unpack_spoilt_cell("/web", 3, 0), 0);
    assert_int_equal(unpack_spoilt_cell("/web", 3, 1), -EBADMSG);
    assert_int_equal(unpack_spoilt_cell("/web", CPU_NUMBER_LIMIT, 0), -EBADMSG);
    assert_int_equal(unpack_spoilt_cell("/web\033[2J", 3, 0), -EBADMSG);
    assert_int_equal(unpack_spoilt_cell("", 3, 0), -EBADMSG);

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
    require_ok(epoch_pack(epoch, ALL_SECTIONS, NULL, &packed, &error), error);
    require_ok(unpack(&packed, &error), error);
    assert_in_range(packed.size, 8000, 25000);
}

#define USAGE_NAMES "cpu_time_ns run_delay_ns pcount switches migrations minor_faults major_faults"
#define COUNT_NAMES "raw scaled enabled_ns running_ns unseen_ns"
#define TEN_BUCKETS " # # # # # # # # # #"
#define LB_NAMES(kind)                                                                                         \
    kind "_lb_count" kind "_lb_balanced" kind "_lb_failed" kind "_lb_imbalance" kind "_lb_imbalance_load" kind \
         "_lb_imbalance_util" kind "_lb_imbalance_task" kind "_lb_imbalance_misfit" kind "_lb_gained" kind     \
         "_lb_hot_gained" kind "_lb_nobusyq" kind "_lb_nobusyg"
#define ALL_LB_NAMES LB_NAMES(" busy") LB_NAMES(" idle") LB_NAMES(" newidle")

/* Each section's keys and values in order of id, from 1. Stored files depend on them, so a line may only grow. */
TEST(stored_ids_are_unique_and_never_change) {
    static const char *const released[] = {
        "facts: name value | held_ns",
        "topology: cpu node socket die core cache_level cache | online_ns",
        ("sched_cpus: cpu | yld_count array_exp sched_count sched_goidle ttwu_count ttwu_local rq_cpu_time run_delay "
         "pcount events_covered_ns times_covered_ns offline_ns switched_off_ns rebuilt_ns backwards_ns "
         "elapsed_jiffies"),
        ("sched_domains: cpu name span rank position layout |" ALL_LB_NAMES
         " alb_count alb_failed alb_pushed sbe_count sbe_balanced sbe_pushed sbf_count sbf_balanced sbf_pushed "
         "ttwu_wake_remote ttwu_move_affine ttwu_move_balance covered_ns covered_jiffies"),
        "cgroups: cgroup | " USAGE_NAMES,
        "cpus: cpu | " USAGE_NAMES " online_ns steal_ns",
        "cells: cgroup cpu | " USAGE_NAMES,
        "waits: cgroup | longest_ns" TEN_BUCKETS TEN_BUCKETS TEN_BUCKETS TEN_BUCKETS TEN_BUCKETS,
        "throttling: cgroup | periods throttled_periods throttled_ns unread_ns",
        "cgroup_info: cgroup label workload | weight quota_ns period_ns",
        "blame: victim kind culprit | ns",
        "starving: cgroup holder | longest_ns",
        "events: event problem | held_ns",
        "counts_by_cgroup: event cgroup | " COUNT_NAMES,
        "counts_by_cpu: event cpu | " COUNT_NAMES,
        "count_cells: event cgroup cpu | " COUNT_NAMES,
        "profile: event event_code cgroup comm dso symbol level | samples period lost",
        ("branches: event event_code cgroup comm dso_from symbol_from level_from dso_to symbol_to level_to flags "
         "cycles block_start block_end start_line end_line | entries total_cycles untimed"),
        "threads: kind victim victim_process victim_thread culprit culprit_process culprit_thread policy | ns",
        ("longest_waits: cgroup process thread cpu serial turn culprit culprit_process culprit_thread | ns start_ns "
         "throttled_ns"),
    };
    for (Section section = 0; section < N_SECTIONS; section++) {
        const Schema *schema = section_schema(section);
        const char *keys[UINT8_MAX + 1] = {0};
        const char *values[UINT8_MAX + 1] = {0};
        uint8_t ids[TABLE_COLUMN_LIMIT];
        require(schema->n_keys + schema->n_values <= TABLE_COLUMN_LIMIT);
        schema_column_ids(schema, ids);
        for (size_t i = 0; i < schema->n_keys; i++) {
            assert_null(keys[ids[i]]);
            keys[ids[i]] = schema->keys[i].name;
        }
        for (size_t i = 0; i < schema->n_values; i++) {
            uint8_t id = ids[schema->n_keys + i];
            assert_null(values[id]);
            values[id] = schema->values[i].name ? schema->values[i].name : "#";
        }
        if (section >= N_ELEMENTS(released))
            continue;

        AUTO_FREE char *words = strdup(released[section]);
        require(words);
        char *rest = words;
        assert_string_equal(strsep(&rest, ":"), schema->name);
        rest++;
        const char **next = keys + 1;
        for (const char *word; (word = strsep(&rest, " "));)
            if (*word == '|') {
                next = values + 1;
            } else {
                require(*next);
                assert_string_equal(*next++, word);
            }
    }
}

static void add_row(Epoch *epoch, Section section, const char *cgroup, uint32_t second_key, const uint64_t *values) {
    Name name;
    require(names_add(&epoch->names, cgroup, &name) >= 0);
    require(table_merge_row(&epoch->tables[section], (const uint32_t[TABLE_KEY_LIMIT]){name, second_key}, values) >= 0);
    epoch->tables[section].covered_ns = NS_PER_SECOND;
}

static void add_through_bytes(Epoch *sum, const Epoch *epoch) {
    Error error;
    AUTO_BUFFER Buffer packed = {0};
    require_ok(epoch_pack(epoch, ALL_SECTIONS, NULL, &packed, &error), error);
    require_ok(epoch_add_packed(sum, packed.data, packed.size, ALL_SECTIONS, NULL, &error), error);
}

TEST(columns_are_matched_by_id_and_the_unknown_are_skipped_and_the_absent_not_measured) {
    static const KeyColumn keys[] = {{"cgroup", KEY_CGROUP, 1}, {"new_key", KEY_NUMBER, 9}};
    static const ValueColumn values[] = {
        {"run_delay_ns", MERGE_SUM, 2}, {"new_value", MERGE_SUM, 200}, {"cpu_time_ns", MERGE_SUM, 1}};
    static const Schema other_release = {SCHEMA_COLUMNS(keys, values)};
    AUTO_EPOCH Epoch *foreign = epoch_new();
    AUTO_EPOCH Epoch *own = epoch_new();
    AUTO_EPOCH Epoch *sum = epoch_new();
    require(foreign && own && sum);
    foreign->tables[SECTION_CGROUPS].schema = &other_release;
    add_row(foreign, SECTION_CGROUPS, "/web", 1, (const uint64_t[]){10, 777, 100});
    add_row(foreign, SECTION_CGROUPS, "/web", 2, (const uint64_t[]){20, 888, 200});
    add_through_bytes(sum, foreign);

    const Table *table = &sum->tables[SECTION_CGROUPS];
    require(table->n_rows == 1);
    const uint64_t expected[N_USAGE_VALUES] = {[USAGE_CPU_TIME_NS] = 300, [USAGE_RUN_DELAY_NS] = 30};
    assert_memory_equal(table_values(table, 0), expected, sizeof expected);
    assert_int_equal(table_column_covered_ns(table, USAGE_CPU_TIME_NS), NS_PER_SECOND);
    assert_int_equal(table_column_covered_ns(table, USAGE_SWITCHES), 0);

    add_row(own, SECTION_CGROUPS, "/web", 0, (const uint64_t[N_USAGE_VALUES]){[USAGE_SWITCHES] = 5});
    add_through_bytes(sum, own);
    assert_int_equal(table_values(table, 0)[USAGE_SWITCHES], 5);
    assert_int_equal(table_column_covered_ns(table, USAGE_CPU_TIME_NS), 2 * NS_PER_SECOND);
    assert_int_equal(table_column_covered_ns(table, USAGE_SWITCHES), NS_PER_SECOND);
}

TEST(declaring_few_columns_does_not_lift_the_bound_on_growth) {
    static const KeyColumn keys[] = {{"cpu", KEY_NUMBER, 4}};
    static const ValueColumn values[] = {{"count", MERGE_SUM, 1}};
    static const Schema narrow = {SCHEMA_COLUMNS(keys, values)};
    AUTO_EPOCH Epoch *foreign = epoch_new();
    AUTO_EPOCH Epoch *sum = epoch_new();
    require(foreign && sum);
    foreign->tables[SECTION_SCHED_DOMAINS] = (Table){.schema = &narrow, .covered_ns = NS_PER_SECOND};
    for (uint32_t key = 1; key < 100000; key++)
        require(table_row(&foreign->tables[SECTION_SCHED_DOMAINS], &key));
    Error error;
    AUTO_BUFFER Buffer packed = {0};
    require_ok(epoch_pack(foreign, ALL_SECTIONS, NULL, &packed, &error), error);
    assert_int_equal(epoch_add_packed(sum, packed.data, packed.size, ALL_SECTIONS, NULL, &error), -EFBIG);
}

TEST(a_column_that_was_not_measured_keeps_the_latest_value_that_was) {
    AUTO_EPOCH Epoch *earlier = epoch_new();
    AUTO_EPOCH Epoch *later = epoch_new();
    AUTO_EPOCH Epoch *sum = epoch_new();
    require(earlier && later && sum);
    add_row(earlier, SECTION_CGROUP_INFO, "/web", 0, (const uint64_t[N_CGROUP_INFO_VALUES]){[CGROUP_INFO_WEIGHT] = 50});
    add_row(later, SECTION_CGROUP_INFO, "/web", 0, (const uint64_t[N_CGROUP_INFO_VALUES]){0});
    leave_unmeasured(&later->tables[SECTION_CGROUP_INFO], CGROUP_INFO_WEIGHT, NS_PER_SECOND);
    add_through_bytes(sum, earlier);
    add_through_bytes(sum, later);
    require(epoch_add(earlier, later, ALL_SECTIONS) >= 0);
    assert_same(sum, earlier);
    assert_int_equal(table_values(&sum->tables[SECTION_CGROUP_INFO], 0)[CGROUP_INFO_WEIGHT], 50);
}

/* Section 40, of one row and two columns, follows an empty section of cgroups that has the first column only. */
TEST(an_unknown_section_is_skipped) {
    Error error;
    const uint64_t preamble[] = {2, 1, 0, 1, 0, 9, 0, 0, 9, SECTION_BIT(SECTION_CGROUPS) | UINT64_C(1) << 40, 0};
    const uint64_t rest[] = {0, 0, /**/ 9, 0, 1, 1, 0, /**/ 9, 1, 1, 1, 0, 3, 3, 4, 55, 0};
    AUTO_BUFFER Buffer packed = {0};
    AUTO_EPOCH Epoch *sum = epoch_new();
    require(sum && varints_append(&packed, preamble, N_ELEMENTS(preamble)) >= 0 && checksum_append(&packed, 0) >= 0 &&
            varints_append(&packed, rest, N_ELEMENTS(rest)) >= 0 && checksum_append(&packed, 0) >= 0);
    require_ok(epoch_add_packed(sum, packed.data, packed.size, ALL_SECTIONS, NULL, &error), error);
    assert_int_equal(sum->header.covered_ns, 9);
    assert_int_equal(table_column_covered_ns(&sum->tables[SECTION_CGROUPS], USAGE_CPU_TIME_NS), 9);
    assert_int_equal(table_column_covered_ns(&sum->tables[SECTION_CGROUPS], USAGE_RUN_DELAY_NS), 0);
}

TEST(an_empty_section_of_format_1_covers_the_columns_of_that_format) {
    Error error;
    const uint64_t preamble[] = {1, 1, 0, 1, 0, 9, 0, 0, 9, SECTION_BIT(SECTION_THROTTLING), 0};
    const uint64_t rest[] = {0, 0, /**/ 9, 0};
    AUTO_BUFFER Buffer packed = {0};
    AUTO_EPOCH Epoch *sum = epoch_new();
    require(sum && varints_append(&packed, preamble, N_ELEMENTS(preamble)) >= 0 && checksum_append(&packed, 0) >= 0 &&
            varints_append(&packed, rest, N_ELEMENTS(rest)) >= 0 && checksum_append(&packed, 0) >= 0);
    require_ok(epoch_add_packed(sum, packed.data, packed.size, ALL_SECTIONS, NULL, &error), error);
    assert_int_equal(table_column_covered_ns(&sum->tables[SECTION_THROTTLING], THROTTLING_UNREAD_NS), 9);
}

TEST(bounding_and_folding_keep_the_coverage_of_each_column) {
    AUTO_EPOCH Epoch *epoch = simulated_epoch(&(SimulatedHost){2, 100, 100, true}, &one_second);
    for (uint32_t level = 0; level < 2 * PROFILE_ROW_LIMIT; level++)
        require(
            table_row(&epoch->tables[SECTION_PROFILE], (const uint32_t[N_PROFILE_KEYS]){[PROFILE_KEY_LEVEL] = level}));
    for (Section section = 0; section < N_SECTIONS; section++) {
        epoch->tables[section].covered_ns = 10;
        leave_unmeasured(&epoch->tables[section], 0, 3);
    }
    require(epoch_bound(epoch) >= 0 && fold_cgroups(epoch, 5) >= 0);
    assert_in_range(epoch->tables[SECTION_CGROUPS].n_rows, 1, 12);
    for (Section section = 0; section < N_SECTIONS; section++)
        assert_int_equal(table_column_covered_ns(&epoch->tables[section], 0), 7);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adding_packed_epochs_equals_adding_the_epochs),
        cmocka_unit_test(a_dictionary_spares_the_bytes_of_repeated_names_and_is_needed_to_read_them),
        cmocka_unit_test(numbers_of_any_width_come_back_from_their_bits),
        cmocka_unit_test(names_that_come_and_go_end_up_in_few_dictionaries),
        cmocka_unit_test(an_excerpt_has_the_chosen_sections_or_tells_of_damage),
        cmocka_unit_test(the_stacks_of_one_cgroup_are_read_whole_and_alone),
        cmocka_unit_test(every_changed_byte_and_every_cut_is_refused),
        cmocka_unit_test(keys_and_names_are_checked_even_under_good_checksums),
        cmocka_unit_test(a_block_that_would_grow_out_of_proportion_is_refused_before_it_is_unpacked),
        cmocka_unit_test(an_epoch_that_compresses_too_well_stays_small_and_can_be_read),
        cmocka_unit_test(stored_ids_are_unique_and_never_change),
        cmocka_unit_test(columns_are_matched_by_id_and_the_unknown_are_skipped_and_the_absent_not_measured),
        cmocka_unit_test(declaring_few_columns_does_not_lift_the_bound_on_growth),
        cmocka_unit_test(a_column_that_was_not_measured_keeps_the_latest_value_that_was),
        cmocka_unit_test(an_unknown_section_is_skipped),
        cmocka_unit_test(an_empty_section_of_format_1_covers_the_columns_of_that_format),
        cmocka_unit_test(bounding_and_folding_keep_the_coverage_of_each_column),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
