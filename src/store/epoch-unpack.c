#include <string.h>

#include "base/array.h"
#include "base/cpuset.h"
#include "store/epoch-layout.h"

typedef struct PackedName {
    uint32_t offset;
    Name in_sum; /* NAME_EMPTY until a row needs it */
} PackedName;

/* A section as it was written, perhaps by a release with other columns. */
typedef struct PackedSection {
    uint64_t covered_ns;
    size_t n_rows;
    size_t n_keys;
    size_t n_columns; /* with the keys */
    ByteReader column_list;
    Block block;
} PackedSection;

/* In a map from each packed column to the schema's column of the same id. */
#define SKIPPED UINT8_MAX

typedef struct Unpacker {
    Epoch *into;
    const Buffer *prefix;
    Block names_block;
    Buffer names_text;
    PackedName *names;
    size_t n_names;
    size_t name_capacity;
    Buffer columns;
} Unpacker;

static void unpacker_clear(Unpacker *unpacker) {
    buffer_clear(&unpacker->names_text);
    buffer_clear(&unpacker->columns);
    free(unpacker->names);
}

static int load_names(Unpacker *unpacker) {
    Buffer *text = &unpacker->names_text;
    int r = block_read(&unpacker->names_block, 0, unpacker->prefix, text);
    if (r < 0)
        return r;
    for (size_t offset = 0; offset < text->size; offset += strlen(text->data + offset) + 1) {
        if (!text->data[offset])
            return -EBADMSG;
        if (ARRAY_RESERVE(unpacker->names, unpacker->name_capacity, unpacker->n_names + 1) < 0)
            return -ENOMEM;
        unpacker->names[unpacker->n_names++] = (PackedName){.offset = (uint32_t)offset};
    }
    return 0;
}

/* Turns a packed name's number into the sum's. */
static int adopt_name(Unpacker *unpacker, uint32_t *key) {
    int r = unpacker->names ? 0 : load_names(unpacker);
    if (r < 0)
        return r;
    if (!unpacker->names || *key > unpacker->n_names)
        return -EBADMSG;

    PackedName *name = &unpacker->names[*key - 1];
    if (name->in_sum == NAME_EMPTY)
        r = names_add(&unpacker->into->names, unpacker->names_text.data + name->offset, &name->in_sum);
    *key = name->in_sum;
    return r < 0 && r != -ENOMEM ? -EBADMSG : r;
}

/* Turns the id of the column before into that of the one at this position. Returns how much time it lacks. */
static uint64_t take_column(ByteReader *list, size_t position, uint64_t *id) {
    ByteReader ahead = *list;
    *id += 1;
    if (ahead.at == ahead.end || varint_take(&ahead) != position)
        return 0;
    *list = ahead;
    *id = varint_take(list);
    return varint_take(list);
}

/* Also adds the coverage of the table and of each of its columns. Positions count the keys first. */
static int map_columns(PackedSection *packed, Table *table, uint8_t map[TABLE_COLUMN_LIMIT]) {
    size_t n_keys = table->schema->n_keys;
    size_t n_columns = n_keys + table->schema->n_values;
    uint8_t ids[TABLE_COLUMN_LIMIT];
    uint8_t unclaimed[2][UINT8_MAX + 1]; /* the position of each key, and of each value, by id */
    uint64_t unmeasured_ns[TABLE_COLUMN_LIMIT];
    schema_column_ids(table->schema, ids);
    memset(unclaimed, SKIPPED, sizeof unclaimed);
    for (size_t i = 0; i < n_columns; i++) {
        unclaimed[i >= n_keys][ids[i]] = (uint8_t)i;
        unmeasured_ns[i] = packed->covered_ns;
    }

    uint64_t id = 0;
    for (size_t i = 0; i < packed->n_columns; i++) {
        id = i == packed->n_keys ? 0 : id;
        uint64_t lacks_ns = take_column(&packed->column_list, i, &id);
        bool is_measured = lacks_ns == 0 || lacks_ns < packed->covered_ns;
        map[i] = is_measured && id <= UINT8_MAX ? unclaimed[i >= packed->n_keys][id] : SKIPPED;
        if (map[i] != SKIPPED) {
            unclaimed[i >= packed->n_keys][id] = SKIPPED;
            unmeasured_ns[map[i]] = lacks_ns;
        }
    }

    sum_add(&table->covered_ns, packed->covered_ns);
    for (size_t i = n_keys; i < n_columns; i++)
        if (table_add_unmeasured(table, i - n_keys, unmeasured_ns[i]) < 0)
            return -ENOMEM;
    return packed->column_list.failed || packed->column_list.at != packed->column_list.end ? -EBADMSG : 0;
}

static void skip_varints(ByteReader *reader, size_t n) {
    for (; n > 0 && !reader->failed; n--)
        varint_take(reader);
}

static int take_key_column(Unpacker *unpacker, ByteReader *reader, const Schema *schema, size_t column, size_t n_rows,
                           uint32_t *keys) {
    KeyKind kind = schema->keys[column].kind;
    uint32_t packed_key = 0;
    for (size_t row = 0; row < n_rows; row++) {
        uint32_t zigzag = (uint32_t)varint_take(reader);
        packed_key += (zigzag >> 1) ^ (0U - (zigzag & 1));
        uint32_t *key = &keys[row * schema->n_keys + column];
        *key = packed_key;
        if (reader->failed || (kind == KEY_CPU && *key >= CPU_NUMBER_LIMIT) || (kind == KEY_PARENT && *key > row))
            return -EBADMSG;
        int r = key_is_name(kind) && *key != NAME_EMPTY ? adopt_name(unpacker, key) : 0;
        if (r < 0)
            return r;
    }
    return 0;
}

static void skip_value_column(ByteReader *reader, size_t n_rows) {
    varint_take(reader);
    skip_varints(reader, varint_take(reader) ? n_rows : 0);
}

/* `offsets` tells where each packed row's values lie in the table. */
static void take_value_column(ByteReader *shared_reader, MergeRule rule, const uint32_t *offsets, size_t n_rows,
                              uint64_t *values) {
    /* A copy, which the compiler can keep in registers. */
    ByteReader reader = *shared_reader;
    uint64_t least = varint_take(&reader);
    bool varies = varint_take(&reader) != 0;
    if (varies && rule == MERGE_SUM)
        for (size_t row = 0; row < n_rows; row++)
            sum_add(&values[offsets[row]], least + varint_take(&reader));
    else if (varies || least > 0 || rule == MERGE_LATEST)
        for (size_t row = 0; row < n_rows; row++)
            values[offsets[row]] = value_merge(rule, values[offsets[row]], least + (varies ? varint_take(&reader) : 0));
    *shared_reader = reader;
}

static bool row_has_keys(const Table *table, size_t row, const uint32_t *keys) {
    for (size_t i = 0; row < table->n_rows && i < table->schema->n_keys; i++)
        if (table_keys(table, row)[i] != keys[i])
            return false;
    return row < table->n_rows;
}

/* One epoch's rows tend to come in the same order as the last one's, which saves looking them up. */
static int find_rows(Table *table, uint32_t *keys, size_t n_rows, uint32_t *ret_offsets) {
    if (ARRAY_RESERVE(table->values, table->value_capacity, n_rows * table->schema->n_values) < 0)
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

static bool fits_memory(const Schema *schema, size_t n_rows) {
    return rows_weight(schema->n_keys, schema->n_values, n_rows) <= PACKED_EPOCH_LIMIT;
}

/* Rows that differ only in a skipped key are merged. */
static int add_rows(Unpacker *unpacker, Table *table, const PackedSection *packed, const uint8_t *map) {
    const Schema *schema = table->schema;
    size_t n_rows = packed->n_rows;
    /* The writer padded the block for the weight of its own columns. They may be fewer, but not without bound. */
    size_t weight = MAX(rows_weight(packed->n_keys, packed->n_columns - packed->n_keys, n_rows),
                        rows_weight(schema->n_keys, schema->n_values, n_rows) / 4);
    int r = fits_memory(schema, n_rows) ? block_read(&packed->block, weight, NULL, &unpacker->columns) : -EFBIG;
    if (r < 0)
        return r;

    ByteReader reader = byte_reader(unpacker->columns.data, unpacker->columns.size);
    AUTO_FREE uint32_t *keys = calloc(n_rows, (schema->n_keys + 1) * sizeof *keys);
    if (!keys)
        return -ENOMEM;
    for (size_t i = 0; r >= 0 && i < packed->n_keys; i++)
        if (map[i] == SKIPPED)
            skip_varints(&reader, n_rows);
        else
            r = take_key_column(unpacker, &reader, schema, map[i], n_rows, keys);
    if (r < 0)
        return r;

    uint32_t *offsets = keys + n_rows * schema->n_keys;
    if (find_rows(table, keys, n_rows, offsets) < 0)
        return -ENOMEM;
    if (!fits_memory(schema, table->n_rows))
        return -EFBIG;
    for (size_t i = packed->n_keys; i < packed->n_columns; i++) {
        size_t column = map[i] - schema->n_keys;
        if (map[i] == SKIPPED)
            skip_value_column(&reader, n_rows);
        else
            take_value_column(&reader, schema->values[column].rule, offsets, n_rows, table->values + column);
    }
    return reader.failed || reader.at != reader.end ? -EBADMSG : 0;
}

static int add_section(Unpacker *unpacker, Table *table, PackedSection *packed) {
    uint8_t map[TABLE_COLUMN_LIMIT];
    int r = map_columns(packed, table, map);
    return r < 0 || packed->n_rows == 0 ? r : add_rows(unpacker, table, packed, map);
}

static size_t take_size(ByteReader *reader, size_t limit) {
    uint64_t size = varint_take(reader);
    reader->failed |= size > limit;
    return size > limit ? 0 : (size_t)size;
}

/* Steps over a section of any id without decoding its rows. */
static PackedSection take_section(ByteReader *reader, unsigned format, unsigned id) {
    static const uint8_t n_values_in_format_1[] = {1, 1, 16, 50, 7, 9, 7, 51, 4, 3, 1, 1, 1, 5, 5, 5, 3, 3};
    PackedSection section = {.covered_ns = varint_take(reader)};
    section.n_rows = take_size(reader, PACKED_EPOCH_LIMIT);
    if (format == 1 && section.n_rows == 0) {
        section.n_columns = id < N_ELEMENTS(n_values_in_format_1) ? n_values_in_format_1[id] : 0;
        return section;
    }
    section.n_keys = take_size(reader, TABLE_COLUMN_LIMIT);
    section.n_columns = section.n_keys + take_size(reader, TABLE_COLUMN_LIMIT - section.n_keys);
    if (format > 1)
        section.column_list = bytes_take(reader, varint_take(reader));
    if (section.n_rows > 0)
        section.block = block_take(reader);
    reader->failed |= section.n_rows > section.block.size;
    return section;
}

static int64_t take_time(ByteReader *reader, int64_t base_ns) {
    uint64_t ns = varint_take(reader);
    if (ns <= (uint64_t)(HISTORY_TIME_LIMIT - base_ns))
        return base_ns + (int64_t)ns;
    reader->failed = true;
    return 0;
}

/* Leaves the reader after the preamble's checksum, which it does not test. */
static int take_preamble(ByteReader *reader, PackedPreamble *preamble) {
    preamble->format = (unsigned)take_size(reader, HISTORY_FORMAT);
    EpochHeader *header = &preamble->header;
    header->first = varint_take(reader);
    header->last = header->first + varint_take(reader);
    header->n_epochs = varint_take(reader);
    header->span.start_ns = take_time(reader, 0);
    header->span.end_ns = take_time(reader, header->span.start_ns);
    header->wall_start_ns = take_time(reader, 0);
    header->wall_end_ns = take_time(reader, 0);
    header->covered_ns = (uint64_t)take_time(reader, 0);
    preamble->section_ids = varint_take(reader);
    preamble->dictionary_id = varint_take(reader);
    bytes_take(reader, CHECKSUM_SIZE);
    return reader->failed || preamble->format == 0 || header->last < header->first ? -EBADMSG : 0;
}

static int explain(int r, Error *error) {
    if (r == -ENOMEM)
        return error_no_memory(error);
    if (r == -EFBIG)
        return error_set(error, r, "an epoch would unpack to more than %zu MiB or 1000 times its size",
                         PACKED_EPOCH_LIMIT >> 20);
    return r < 0 ? error_set(error, EBADMSG, "an epoch is damaged") : 0;
}

static int add_epoch(Epoch *into, const void *packed, size_t size, SectionMask sections,
                     const NameDictionary *dictionary) {
    if (!checksum_holds(packed, size))
        return -EBADMSG;
    ByteReader reader = byte_reader(packed, size - CHECKSUM_SIZE);
    PackedPreamble preamble;
    if (take_preamble(&reader, &preamble) < 0 ||
        (preamble.dictionary_id && (!dictionary || preamble.dictionary_id != dictionary->id)))
        return -EBADMSG;

    CLEANUP(unpacker_clear)
    Unpacker unpacker = {.into = into, .prefix = preamble.dictionary_id ? &dictionary->text : NULL};
    unpacker.names_block = block_take(&reader);
    for (uint64_t ids = preamble.section_ids; ids && !reader.failed; ids &= ids - 1) {
        unsigned id = (unsigned)__builtin_ctzll(ids);
        PackedSection section = take_section(&reader, preamble.format, id);
        bool is_wanted = !reader.failed && id < N_SECTIONS && (sections & SECTION_BIT(id));
        int r = is_wanted ? add_section(&unpacker, &into->tables[id], &section) : 0;
        if (r < 0)
            return r;
    }
    if (reader.failed || reader.at != reader.end)
        return -EBADMSG;
    epoch_header_add(&into->header, &preamble.header);
    return 0;
}

int epoch_add_packed(Epoch *into, const void *packed, size_t size, SectionMask sections,
                     const NameDictionary *dictionary, Error *error) {
    return explain(add_epoch(into, packed, size, sections, dictionary), error);
}

int epoch_peek_packed(const void *packed, size_t size, PackedPreamble *ret, Error *error) {
    ByteReader reader = byte_reader(packed, size);
    if (take_preamble(&reader, ret) < 0 || !checksum_holds(packed, (size_t)(reader.at - (const uint8_t *)packed)))
        return explain(-EBADMSG, error);
    return 0;
}

uint64_t dictionary_peek_id(const void *packed, size_t size) {
    ByteReader reader = byte_reader(packed, size);
    return varint_take(&reader);
}

int dictionary_unpack(NameDictionary *dictionary, const void *packed, size_t size, Error *error) {
    dictionary->id = 0;
    ByteReader reader = byte_reader(packed, size);
    uint64_t id = varint_take(&reader);
    Block block = block_take(&reader);
    int r = reader.failed || !checksum_holds(packed, size) ? -EBADMSG : block_read(&block, 0, NULL, &dictionary->text);
    if (r >= 0)
        dictionary->id = id;
    return explain(r, error);
}
