#include <string.h>

#include "base/array.h"
#include "base/cpuset.h"
#include "format/epoch-layout.h"

typedef struct PackedName {
    uint32_t offset;
    Name in_sum; /* NAME_EMPTY until a row needs it */
} PackedName;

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

static int take_keys(Unpacker *unpacker, ByteReader *reader, const Schema *schema, size_t n_rows, uint32_t *keys) {
    for (size_t column = 0; column < schema->n_keys; column++) {
        KeyKind kind = schema->keys[column].kind;
        uint32_t packed_key = 0;
        for (size_t row = 0; row < n_rows; row++) {
            uint32_t zigzag = (uint32_t)varint_take(reader);
            packed_key += (zigzag >> 1) ^ (0U - (zigzag & 1));
            uint32_t *key = &keys[row * schema->n_keys + column];
            *key = packed_key;
            if (reader->failed || (kind == KEY_CPU && *key >= CPU_NUMBER_LIMIT))
                return -EBADMSG;
            int r = kind == KEY_NAME && *key != NAME_EMPTY ? adopt_name(unpacker, key) : 0;
            if (r < 0)
                return r;
        }
    }
    return 0;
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
            values[offsets[row]] = value_merge(MERGE_SUM, values[offsets[row]], least + varint_take(&reader));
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
static int find_rows(Table *table, const uint32_t *keys, size_t n_rows, uint32_t *ret_offsets) {
    if (ARRAY_RESERVE(table->values, table->value_capacity, n_rows * table->schema->n_values) < 0)
        return -ENOMEM;
    for (size_t i = 0, row = 0; i < n_rows; i++, row++, keys += table->schema->n_keys) {
        if (!row_has_keys(table, row, keys) && table_upsert(table, keys, &row) < 0)
            return -ENOMEM;
        ret_offsets[i] = (uint32_t)(row * table->schema->n_values);
    }
    return 0;
}

static int add_rows(Unpacker *unpacker, Table *table, const Block *block, size_t n_rows) {
    const Schema *schema = table->schema;
    int r = block_read(block, rows_weight(schema, n_rows), NULL, &unpacker->columns);
    if (r < 0)
        return r;

    ByteReader reader = byte_reader(unpacker->columns.data, unpacker->columns.size);
    AUTO_FREE uint32_t *keys = calloc(n_rows, (schema->n_keys + 1) * sizeof *keys);
    r = keys ? take_keys(unpacker, &reader, schema, n_rows, keys) : -ENOMEM;
    if (r < 0)
        return r;

    uint32_t *offsets = keys + n_rows * schema->n_keys;
    if (find_rows(table, keys, n_rows, offsets) < 0)
        return -ENOMEM;
    if (rows_weight(schema, table->n_rows) > PACKED_EPOCH_LIMIT)
        return -EFBIG;
    for (size_t column = 0; column < schema->n_values; column++)
        take_value_column(&reader, schema->values[column].rule, offsets, n_rows, table->values + column);
    return reader.failed || reader.at != reader.end ? -EBADMSG : 0;
}

static int take_section(Unpacker *unpacker, ByteReader *reader, Section section, bool wanted) {
    Table *table = &unpacker->into->tables[section];
    uint64_t covered_ns = varint_take(reader);
    uint64_t n_rows = varint_take(reader);
    if (wanted)
        table->covered_ns = value_merge(MERGE_SUM, table->covered_ns, covered_ns);
    if (n_rows == 0)
        return 0;

    uint64_t n_keys = varint_take(reader);
    uint64_t n_values = varint_take(reader);
    Block block = block_take(reader);
    if (reader->failed || n_keys != table->schema->n_keys || n_values != table->schema->n_values || n_rows > block.size)
        return -EBADMSG;
    return wanted ? add_rows(unpacker, table, &block, (size_t)n_rows) : 0;
}

static int64_t take_time(ByteReader *reader, int64_t base_ns) {
    uint64_t ns = varint_take(reader);
    if (ns <= (uint64_t)(HISTORY_TIME_LIMIT - base_ns))
        return base_ns + (int64_t)ns;
    reader->failed = true;
    return 0;
}

/* Leaves the reader after the preface's checksum, which it does not test. */
static int take_preface(ByteReader *reader, PackedPreface *preface) {
    if (varint_take(reader) != PACKED_VERSION)
        return -EBADMSG;
    EpochHeader *header = &preface->header;
    header->first = varint_take(reader);
    header->last = header->first + varint_take(reader);
    header->n_epochs = varint_take(reader);
    header->span.start_ns = take_time(reader, 0);
    header->span.end_ns = take_time(reader, header->span.start_ns);
    header->wall_start_ns = take_time(reader, 0);
    header->wall_end_ns = take_time(reader, 0);
    header->covered_ns = (uint64_t)take_time(reader, 0);
    uint64_t sections = varint_take(reader);
    preface->sections = (SectionMask)sections;
    preface->lexicon_id = varint_take(reader);
    if (reader->failed || header->last < header->first || sections > ALL_SECTIONS ||
        (size_t)(reader->end - reader->at) < CHECKSUM_SIZE)
        return -EBADMSG;
    reader->at += CHECKSUM_SIZE;
    return 0;
}

static int explain(int r, Error *error) {
    if (r == -ENOMEM)
        return error_no_memory(error);
    if (r == -EFBIG)
        return error_set(error, r, "an epoch would unpack to more than %zu MiB or 1000 times its size",
                         PACKED_EPOCH_LIMIT >> 20);
    return r < 0 ? error_set(error, EBADMSG, "an epoch is damaged") : 0;
}

static int add_epoch(Epoch *into, const void *packed, size_t size, SectionMask sections, const Lexicon *lexicon) {
    if (!checksum_holds(packed, size))
        return -EBADMSG;
    ByteReader reader = byte_reader(packed, size - CHECKSUM_SIZE);
    PackedPreface preface;
    if (take_preface(&reader, &preface) < 0 || (preface.lexicon_id && preface.lexicon_id != lexicon->id))
        return -EBADMSG;

    CLEANUP(unpacker_clear) Unpacker unpacker = {.into = into, .prefix = preface.lexicon_id ? &lexicon->text : NULL};
    unpacker.names_block = block_take(&reader);
    for (Section section = 0; section < N_SECTIONS; section++) {
        SectionMask bit = SECTION_BIT(section);
        int r = preface.sections & bit ? take_section(&unpacker, &reader, section, sections & bit) : 0;
        if (r < 0)
            return r;
    }
    if (reader.failed || reader.at != reader.end)
        return -EBADMSG;
    epoch_header_add(&into->header, &preface.header);
    return 0;
}

int epoch_add_packed_with(Epoch *into, const void *packed, size_t size, SectionMask sections, const Lexicon *lexicon,
                          Error *error) {
    return explain(add_epoch(into, packed, size, sections, lexicon), error);
}

int epoch_add_packed(Epoch *into, const void *packed, size_t size, SectionMask sections, Error *error) {
    return epoch_add_packed_with(into, packed, size, sections, &(const Lexicon){0}, error);
}

int epoch_peek_packed(const void *packed, size_t size, PackedPreface *ret, Error *error) {
    ByteReader reader = byte_reader(packed, size);
    if (take_preface(&reader, ret) < 0 || !checksum_holds(packed, (size_t)(reader.at - (const uint8_t *)packed)))
        return explain(-EBADMSG, error);
    return 0;
}

uint64_t lexicon_peek_id(const void *packed, size_t size) {
    ByteReader reader = byte_reader(packed, size);
    return varint_take(&reader);
}

int lexicon_unpack(Lexicon *lexicon, const void *packed, size_t size, Error *error) {
    lexicon->id = 0;
    ByteReader reader = byte_reader(packed, size);
    uint64_t id = varint_take(&reader);
    Block block = block_take(&reader);
    int r = reader.failed || !checksum_holds(packed, size) ? -EBADMSG : block_read(&block, 0, NULL, &lexicon->text);
    if (r >= 0)
        lexicon->id = id;
    return explain(r, error);
}
