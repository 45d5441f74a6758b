#include "base/bit-packing.h"
#include "base/cpuset.h"
#include "model/section-cgroups.h"
#include "model/section-stacks.h"
#include "store/epoch-layout.h"

/* A section as it was written, perhaps by a release with other columns. */
typedef struct PackedSection {
    unsigned id;
    uint64_t covered_ns;
    size_t n_rows;
    size_t n_keys;
    size_t n_columns; /* with the keys */
    ByteReader column_list;
    Block block;
} PackedSection;

/* In a map from each packed column to the schema's column of the same id. */
#define SKIPPED UINT8_MAX

/* Long, and never searched by key. */
#define WALKED_SECTIONS                                                                             \
    (SECTION_BIT(SECTION_BLAME) | SECTION_BIT(SECTION_CGROUP_INFO) | SECTION_BIT(SECTION_THREADS) | \
     SECTION_BIT(SECTION_PROFILE) | SECTION_BIT(SECTION_STACKS) | SECTION_BIT(SECTION_CELLS))

typedef struct Unpacker {
    Epoch *into;
    SectionMask sections;
    Dictionary *dictionary;
    CgroupSet stacks_of;
    bool *is_used; /* in place of `into` */

    SectionMask appended; /* those of them that have no rows from an earlier epoch */
    bool is_in_parts;
    uint32_t n_in_dictionary;
    Block names_block;
    NameList own_names;
    Buffer unpacked_block;
    /* Room for the column at hand and the one before. */
    ARRAY_OF(uint64_t) numbers;
    ARRAY_OF(uint32_t) keys;
} Unpacker;

static void unpacker_clear(Unpacker *unpacker) {
    name_list_clear(&unpacker->own_names);
    buffer_clear(&unpacker->unpacked_block);
    free(unpacker->numbers.items);
    free(unpacker->keys.items);
}

/* Turns a packed name's number into the sum's. */
static int adopt_name(Unpacker *unpacker, uint32_t number, Name *ret) {
    Names *names = &unpacker->into->names;
    if (number <= unpacker->n_in_dictionary)
        return name_list_adopt(&unpacker->dictionary->list, number, names, ret);
    const Buffer *prefix = unpacker->dictionary && !unpacker->is_in_parts ? &unpacker->dictionary->list.text : NULL;
    int r = unpacker->own_names.text.data ? 0 : name_list_read(&unpacker->own_names, &unpacker->names_block, prefix);
    return r < 0 ? r : name_list_adopt(&unpacker->own_names, number - unpacker->n_in_dictionary, names, ret);
}

/* Turns the id of the column before into that of the one at this position. Returns how much time it lacks. */
static uint64_t take_listing(ByteReader *list, size_t position, uint64_t *id) {
    ByteReader ahead = *list;
    *id += 1;
    if (ahead.at == ahead.end || varint_take(&ahead) != position)
        return 0;
    *list = ahead;
    *id = varint_take(list);
    return varint_take(list);
}

/* For each of the schema's columns, also gives how much time it lacks. Positions count the keys first. */
static int map_columns(PackedSection *packed, const Schema *schema, size_t n_wanted, uint8_t map[TABLE_COLUMN_LIMIT],
                       uint64_t ret_unmeasured_ns[TABLE_COLUMN_LIMIT]) {
    uint8_t ids[TABLE_COLUMN_LIMIT];
    uint8_t unclaimed[2][UINT8_MAX + 1]; /* the position of each key, and of each value, by id */
    schema_column_ids(schema, ids);
    memset(unclaimed, SKIPPED, sizeof unclaimed);
    for (size_t i = 0; i < schema->n_keys + schema->n_values; i++) {
        unclaimed[i >= schema->n_keys][ids[i]] = i < schema->n_keys + n_wanted ? (uint8_t)i : SKIPPED;
        ret_unmeasured_ns[i] = packed->covered_ns;
    }

    uint64_t id = 0;
    for (size_t i = 0; i < packed->n_columns; i++) {
        id = i == packed->n_keys ? 0 : id;
        uint64_t lacks_ns = take_listing(&packed->column_list, i, &id);
        bool is_measured = lacks_ns == 0 || lacks_ns < packed->covered_ns;
        map[i] = is_measured && id <= UINT8_MAX ? unclaimed[i >= packed->n_keys][id] : SKIPPED;
        if (map[i] != SKIPPED) {
            unclaimed[i >= packed->n_keys][id] = SKIPPED;
            ret_unmeasured_ns[map[i]] = lacks_ns;
        }
    }
    return packed->column_list.failed || packed->column_list.at != packed->column_list.end ? -EBADMSG : 0;
}

typedef struct Column {
    uint64_t least;
    const uint64_t *excess; /* by row; NULL if no row has any */
} Column;

static uint64_t column_at(Column column, size_t row) {
    return column.least + (column.excess ? column.excess[row] : 0);
}

static Column take_packed_column(ByteReader *reader, size_t n_rows, Column before, uint64_t *numbers) {
    uint64_t flags = varint_take(reader), least = flags & COLUMN_HAS_LEAST ? varint_take(reader) : 0;
    uint64_t factor = flags & COLUMN_HAS_FACTOR ? varint_take(reader) : 1;
    if (flags & COLUMN_VARIES)
        bits_take(reader, n_rows, numbers);
    Column column = {least, flags & COLUMN_VARIES && !reader->failed ? numbers : NULL};
    for (size_t row = 0; column.excess && factor != 1 && row < n_rows; row++)
        numbers[row] *= factor;
    if (!(flags & COLUMN_IS_RELATIVE))
        return column;
    if (!column.excess)
        return (Column){before.least + unzigzag(least), before.excess};
    for (size_t row = 0; row < n_rows; row++)
        numbers[row] = column_at(before, row) + unzigzag(least + numbers[row]);
    return (Column){0, numbers};
}

/* `before` is the value column before this one, or else zeroed. */
static Column take_column(Unpacker *unpacker, ByteReader *reader, bool is_key, size_t n_rows, Column before) {
    uint64_t *numbers = unpacker->numbers.items;
    if (unpacker->is_in_parts)
        return take_packed_column(reader, n_rows, before,
                                  before.excess == numbers ? numbers + n_rows + BITS_GROUP : numbers);
    uint64_t least = is_key ? 0 : varint_take(reader);
    bool varies = is_key || varint_take(reader) != 0;
    for (size_t row = 0; varies && row < n_rows; row++)
        numbers[row] = varint_take(reader);
    return (Column){least, varies ? numbers : NULL};
}

static uint32_t next_key(uint32_t key, Column column, size_t row) {
    return key + (uint32_t)unzigzag((uint32_t)column_at(column, row));
}

static int set_names(Unpacker *unpacker, Column column, size_t n_rows, size_t stride, Name *ret) {
    uint32_t n_listed = unpacker->n_in_dictionary, number = 0;
    const ListedName *listed = n_listed > 0 ? unpacker->dictionary->list.names.items : NULL;
    for (size_t row = 0; row < n_rows; row++, ret += stride) {
        number = next_key(number, column, row);
        *ret = number - 1 < n_listed ? listed[number - 1].in_sum : NAME_EMPTY;
        int r = *ret == NAME_EMPTY && number > 0 ? adopt_name(unpacker, number, ret) : 0;
        if (r < 0)
            return r;
    }
    return 0;
}

static int set_numbers(KeyKind kind, Column column, size_t n_rows, size_t stride, uint32_t *ret) {
    uint32_t key = 0;
    for (size_t row = 0; row < n_rows; row++, ret += stride) {
        *ret = key = next_key(key, column, row);
        if ((kind == KEY_CPU && key >= CPU_NUMBER_LIMIT) || (kind == KEY_PARENT && key > row))
            return -EBADMSG;
    }
    return 0;
}

/* `offsets` tells where each packed row's values lie in the table. */
static void merge_column(Column column, MergeRule rule, const uint32_t *offsets, size_t n_rows, uint64_t *values) {
    if (column.excess && rule == MERGE_SUM)
        for (size_t row = 0; row < n_rows; row++)
            sum_add(&values[offsets[row]], column.least + column.excess[row]);
    else if (column.excess || column.least > 0 || rule == MERGE_LATEST)
        for (size_t row = 0; row < n_rows; row++)
            values[offsets[row]] = value_merge(rule, values[offsets[row]], column_at(column, row));
}

static bool row_has_keys(const Table *table, size_t row, const uint32_t *keys) {
    for (size_t i = 0; row < table->n_rows && i < table->schema->n_keys; i++)
        if (table_keys(table, row)[i] != keys[i])
            return false;
    return row < table->n_rows;
}

/* One epoch's rows tend to come in the same order as the last one's, which saves looking them up. */
static int find_rows(Table *table, uint32_t *keys, size_t n_rows, uint32_t *ret_offsets) {
    if (table_reserve(table, n_rows) < 0)
        return -ENOMEM;
    CLEANUP(row_copier_clear) RowCopier copier = {table};
    bool is_tree = schema_is_tree(table->schema);
    for (size_t i = 0, row = 0; i < n_rows; i++, row++, keys += table->schema->n_keys) {
        if ((is_tree || !row_has_keys(table, row, keys)) && row_copier_upsert(&copier, keys, &row) < 0)
            return -ENOMEM;
        ret_offsets[i] = (uint32_t)(row * table->schema->n_values);
    }
    return 0;
}

static int append_rows(Table *table, const uint32_t *keys, size_t n_rows, uint32_t *ret_offsets) {
    for (size_t i = 0; i < n_rows; i++)
        ret_offsets[i] = (uint32_t)((table->n_rows + i) * table->schema->n_values);
    return table_append(table, keys, n_rows);
}

/* The values of all other rows go to a spare row after the last. */
static int find_chosen_stacks(const Unpacker *unpacker, Table *table, uint32_t *keys, size_t n_rows,
                              uint32_t *ret_offsets) {
    CLEANUP(row_copier_clear) RowCopier copier = {table};
    size_t spare_row = table->n_rows + n_rows;
    if (table_reserve(table, spare_row + 1) < 0)
        return -ENOMEM;
    memset(table_values(table, spare_row), 0, N_STACK_VALUES * sizeof *table->values);
    Name cgroup = NAME_EMPTY;
    bool is_chosen = false;
    for (size_t i = 0; i < n_rows; i++, keys += N_STACK_KEYS) {
        if (keys[PROFILE_KEY_CGROUP] != cgroup)
            is_chosen = cgroup_set_covers(unpacker->stacks_of, epoch_text(unpacker->into, keys[PROFILE_KEY_CGROUP]));
        cgroup = keys[PROFILE_KEY_CGROUP];
        size_t row = spare_row;
        if ((is_chosen ? row_copier_upsert(&copier, keys, &row) : ARRAY_APPEND(copier.copies, 0)) < 0)
            return -ENOMEM;
        ret_offsets[i] = (uint32_t)(row * N_STACK_VALUES);
    }
    return 0;
}

static bool fits_memory(const Schema *schema, size_t n_rows) {
    return rows_weight(schema->n_keys, schema->n_values, n_rows) <= PACKED_EPOCH_LIMIT;
}

static int open_columns(Unpacker *unpacker, const PackedSection *packed, const Schema *schema, ByteReader *ret) {
    size_t n_rows = packed->n_rows;
    /* The writer padded them for the weight of its own columns. They may be fewer, but not without bound. */
    size_t weight = MAX(rows_weight(packed->n_keys, packed->n_columns - packed->n_keys, n_rows),
                        rows_weight(schema->n_keys, schema->n_values, n_rows) / 4);
    if (!fits_memory(schema, n_rows) || packed->block.stored_size < least_stored_size(0, weight))
        return -EFBIG;
    int r = unpacker->is_in_parts ? 0 : block_read(&packed->block, weight, NULL, &unpacker->unpacked_block);
    *ret = unpacker->is_in_parts ? byte_reader(packed->block.stored, packed->block.size)
                                 : byte_reader(unpacker->unpacked_block.data, unpacker->unpacked_block.size);
    return r ?: ARRAY_RESERVE(unpacker->numbers.items, unpacker->numbers.capacity, 2 * (n_rows + BITS_GROUP));
}

/* Rows that differ only in a skipped key are merged. */
static int add_rows(Unpacker *unpacker, Table *table, const PackedSection *packed, const uint8_t *map) {
    const Schema *schema = table->schema;
    size_t n_rows = packed->n_rows, n_columns = packed->n_columns;
    ByteReader reader;
    int r = open_columns(unpacker, packed, schema, &reader)
                ?: ARRAY_RESERVE(unpacker->keys.items, unpacker->keys.capacity, n_rows * (schema->n_keys + 1));
    if (r < 0)
        return r;

    uint32_t *keys = memset(unpacker->keys.items, 0, n_rows * schema->n_keys * sizeof *keys);
    for (size_t i = 0; r >= 0 && i < packed->n_keys; i++) {
        Column column = take_column(unpacker, &reader, true, n_rows, (Column){0});
        if (map[i] != SKIPPED && key_is_name(schema->keys[map[i]].kind))
            r = set_names(unpacker, column, n_rows, schema->n_keys, keys + map[i]);
        else if (map[i] != SKIPPED)
            r = set_numbers(schema->keys[map[i]].kind, column, n_rows, schema->n_keys, keys + map[i]);
    }
    if (r < 0)
        return r;

    uint32_t *offsets = keys + n_rows * schema->n_keys;
    if (packed->id == SECTION_STACKS && unpacker->stacks_of.n_paths > 0)
        r = find_chosen_stacks(unpacker, table, keys, n_rows, offsets);
    else if ((unpacker->appended & SECTION_BIT(section_of_id(packed->id))) && !memchr(map, SKIPPED, packed->n_keys))
        r = append_rows(table, keys, n_rows, offsets);
    else
        r = find_rows(table, keys, n_rows, offsets);
    if (r < 0)
        return r;
    if (!fits_memory(schema, table->n_rows))
        return -EFBIG;
    while (n_columns > packed->n_keys && map[n_columns - 1] == SKIPPED)
        n_columns--;
    Column column = {0};
    for (size_t i = packed->n_keys; i < n_columns; i++) {
        column = take_column(unpacker, &reader, false, n_rows, column);
        size_t position = map[i] - schema->n_keys;
        if (map[i] != SKIPPED)
            merge_column(column, schema->values[position].rule, offsets, n_rows, table->values + position);
    }
    return reader.failed ? -EBADMSG : 0;
}

static int add_section(Unpacker *unpacker, PackedSection *packed) {
    if (!(stored_ids(unpacker->sections) >> packed->id & 1))
        return 0;
    Table *table = &unpacker->into->tables[section_of_id(packed->id)];
    const Schema *schema = table->schema;
    bool is_brief = packed->id == SECTION_WAITS && (unpacker->sections & BRIEF_WAITS);
    uint8_t map[TABLE_COLUMN_LIMIT];
    uint64_t unmeasured_ns[TABLE_COLUMN_LIMIT];
    int r = map_columns(packed, schema, is_brief ? WAITS_FIRST_BUCKET : schema->n_values, map, unmeasured_ns);
    if (packed->id != ID_OF_QUEUEING) {
        sum_add(&table->covered_ns, packed->covered_ns);
        for (size_t i = 0; r >= 0 && i < schema->n_values; i++)
            r = table_add_unmeasured(table, i, unmeasured_ns[schema->n_keys + i]);
    }
    return r < 0 || packed->n_rows == 0 ? r : add_rows(unpacker, table, packed, map);
}

/* A key that this release does not know may be a name. */
static int mark_section(Unpacker *unpacker, PackedSection *packed) {
    static const Schema unknown = {0};
    Section section = section_of_id(packed->id);
    const Schema *schema = section < N_SECTIONS ? section_schema(section) : &unknown;
    uint8_t map[TABLE_COLUMN_LIMIT] = {0};
    ByteReader reader;
    int r = map_columns(packed, schema, 0, map, (uint64_t[TABLE_COLUMN_LIMIT]){0})
                ?: open_columns(unpacker, packed, schema, &reader);
    for (size_t i = 0; r >= 0 && packed->n_rows > 0 && i < packed->n_keys; i++) {
        Column column = take_column(unpacker, &reader, true, packed->n_rows, (Column){0});
        size_t n_names = map[i] >= schema->n_keys || key_is_name(schema->keys[map[i]].kind) ? packed->n_rows : 0;
        bool *is_used = unpacker->is_used;
        for (uint32_t row = 0, number = 0, n_listed = unpacker->n_in_dictionary; row < n_names; row++) {
            number = next_key(number, column, row);
            is_used[number <= n_listed ? number : 0] = true;
        }
        r = reader.failed ? -EBADMSG : 0;
    }
    return r;
}

/* Steps over a section of any id without decoding its rows. */
static PackedSection take_section(ByteReader *reader, unsigned format, unsigned id) {
    static const uint8_t n_values_in_format_1[] = {1, 1, 16, 50, 7, 9, 7, 51, 4, 3, 1, 1, 1, 5, 5, 5, 3, 3};
    PackedSection section = {id, varint_take(reader)};
    section.n_rows = size_take(reader, PACKED_EPOCH_LIMIT);
    if (format == 1 && section.n_rows == 0) {
        section.n_columns = id < N_ELEMENTS(n_values_in_format_1) ? n_values_in_format_1[id] : 0;
        return section;
    }
    section.n_keys = size_take(reader, TABLE_COLUMN_LIMIT);
    section.n_columns = section.n_keys + size_take(reader, TABLE_COLUMN_LIMIT - section.n_keys);
    if (format > 1)
        section.column_list = bytes_take(reader, varint_take(reader));
    size_t n_left = (size_t)(reader->end - reader->at);
    if (format >= FIRST_FORMAT_IN_PARTS)
        section.block = (Block){reader->at, n_left, n_left};
    else if (section.n_rows > 0)
        section.block = block_take(reader);
    return section;
}

/* The two checksums that follow a part are the slack that its bits need. */
static ByteReader take_part(ByteReader *reader, uint64_t size) {
    ByteReader part = bytes_take(reader, size - CHECKSUM_SIZE);
    bytes_take(reader, CHECKSUM_SIZE);
    part.failed = reader->failed;
    return part;
}

static int take_names(Unpacker *unpacker, ByteReader *reader) {
    Dictionary *dictionary = unpacker->dictionary;
    if (unpacker->is_in_parts)
        unpacker->n_in_dictionary = (uint32_t)size_take(reader, dictionary ? dictionary->list.names.n : 0);
    unpacker->names_block = block_take(reader);
    if (dictionary && unpacker->into)
        name_list_prepare(&dictionary->list, &unpacker->into->names);
    return reader->failed ? -EBADMSG : 0;
}

static int visit_sections(Unpacker *unpacker, const void *packed, size_t size,
                          int (*visit)(Unpacker *unpacker, PackedSection *section), EpochHeader *ret_header) {
    if (!checksum_holds(packed, size))
        return -EBADMSG;
    ByteReader reader = byte_reader(packed, size - CHECKSUM_SIZE);
    Directory directory;
    const PackedPreamble *preamble = &directory.preamble;
    if (directory_take(&reader, &directory) < 0 ||
        (preamble->dictionary_id && (!unpacker->dictionary || preamble->dictionary_id != unpacker->dictionary->id)))
        return -EBADMSG;
    *ret_header = preamble->header;
    unpacker->dictionary = preamble->dictionary_id ? unpacker->dictionary : NULL;
    unpacker->is_in_parts = preamble->format >= FIRST_FORMAT_IN_PARTS;

    const uint64_t *sizes = directory.sizes;
    ByteReader part = directory.n_parts > 0 ? take_part(&reader, *sizes++) : reader;
    ByteReader *source = unpacker->is_in_parts ? &part : &reader;
    int r = unpacker->is_in_parts && directory.n_parts == 0 ? 0 : take_names(unpacker, source);
    for (uint64_t ids = preamble->section_ids; r >= 0 && ids; ids &= ids - 1) {
        part = unpacker->is_in_parts ? take_part(&reader, *sizes++) : part;
        PackedSection section = take_section(source, preamble->format, (unsigned)__builtin_ctzll(ids));
        r = source->failed ? -EBADMSG : visit(unpacker, &section);
    }
    return r >= 0 && reader.at != reader.end ? -EBADMSG : r;
}

static int explain(int r, Error *error) {
    if (r == -ENOMEM)
        return error_no_memory(error);
    if (r == -EFBIG)
        return error_set(error, r, "an epoch would unpack to more than %zu MiB or 1000 times its size",
                         PACKED_EPOCH_LIMIT >> 20);
    return r < 0 ? error_set(error, EBADMSG, "an epoch is damaged") : 0;
}

int epoch_add_packed(Epoch *into, const void *packed, size_t size, SectionMask sections, Dictionary *dictionary,
                     Error *error) {
    return epoch_add_packed_stacks_of(into, packed, size, sections, (CgroupSet){0}, dictionary, error);
}

int epoch_add_packed_stacks_of(Epoch *into, const void *packed, size_t size, SectionMask sections, CgroupSet stacks_of,
                               Dictionary *dictionary, Error *error) {
    CLEANUP(unpacker_clear) Unpacker unpacker = {into, sections, dictionary, stacks_of};
    for (Section section = 0; section < N_SECTIONS; section++)
        unpacker.appended |= into->tables[section].n_rows == 0 ? SECTION_BIT(section) & WALKED_SECTIONS : 0;
    EpochHeader header;
    int r = visit_sections(&unpacker, packed, size, add_section, &header);
    if (r >= 0)
        epoch_header_add(&into->header, &header);
    return explain(r, error);
}

int epoch_mark_names(const void *packed, size_t size, Dictionary *dictionary, bool *is_used, Error *error) {
    CLEANUP(unpacker_clear) Unpacker unpacker = {.dictionary = dictionary};
    unpacker.is_used = is_used;
    return explain(visit_sections(&unpacker, packed, size, mark_section, &(EpochHeader){0}), error);
}
