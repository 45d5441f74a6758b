#include <string.h>

#include "store/epoch-layout.h"

static SectionMask sections_present(const Epoch *epoch, SectionMask wanted) {
    SectionMask present = 0;
    for (Section section = 0; section < N_SECTIONS; section++)
        if (epoch->tables[section].covered_ns > 0 || epoch->tables[section].n_rows > 0)
            present |= SECTION_BIT(section);
    return present & wanted;
}

/* Lists the names that the sections use, and gives each its packed number in `numbers`. */
static int gather_names(const Epoch *epoch, SectionMask sections, uint32_t *numbers, Buffer *text) {
    uint32_t n_used = 0;
    for (Section section = 0; section < N_SECTIONS; section++) {
        const Table *table = &epoch->tables[section];
        for (size_t key = 0; (sections & SECTION_BIT(section)) && key < table->schema->n_keys; key++)
            for (size_t row = 0; key_is_name(table->schema->keys[key].kind) && row < table->n_rows; row++) {
                Name name = table_keys(table, row)[key];
                if (name == NAME_EMPTY || numbers[name])
                    continue;
                numbers[name] = ++n_used;
                if (buffer_append(text, epoch_text(epoch, name), strlen(epoch_text(epoch, name)) + 1) < 0)
                    return -ENOMEM;
            }
    }
    return 0;
}

static uint8_t *put_key_column(uint8_t *at, const Table *table, size_t column, const uint32_t *numbers) {
    bool is_name = key_is_name(table->schema->keys[column].kind);
    uint32_t previous = 0;
    for (size_t row = 0; row < table->n_rows; row++) {
        uint32_t key = table_keys(table, row)[column];
        if (is_name)
            key = numbers[key];
        uint32_t difference = key - previous;
        at = varint_put(at, (difference << 1) ^ (0U - (difference >> 31)));
        previous = key;
    }
    return at;
}

static uint8_t *put_value_column(uint8_t *at, const Table *table, size_t column) {
    const uint64_t *values = table->values + column;
    size_t stride = table->schema->n_values;
    size_t end = table->n_rows * stride;
    uint64_t least = UINT64_MAX;
    uint64_t most = 0;
    for (size_t i = 0; i < end; i += stride) {
        least = MIN(least, values[i]);
        most = MAX(most, values[i]);
    }
    at = varint_put(at, least);
    at = varint_put(at, most > least);
    for (size_t i = 0; most > least && i < end; i += stride)
        at = varint_put(at, values[i] - least);
    return at;
}

static int list_columns(const Table *table, Buffer *list) {
    const Schema *schema = table->schema;
    list->size = 0;
    uint8_t ids[TABLE_COLUMN_LIMIT];
    schema_column_ids(schema, ids);
    for (size_t i = 0; i < schema->n_keys + schema->n_values; i++) {
        int usual_id = i == 0 || i == schema->n_keys ? 1 : ids[i - 1] + 1;
        uint64_t covered_ns =
            i < schema->n_keys ? table->covered_ns : table_column_covered_ns(table, i - schema->n_keys);
        if ((ids[i] != usual_id || covered_ns < table->covered_ns) &&
            varints_append(list, (const uint64_t[]){i, ids[i], table->covered_ns - covered_ns}, 3) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* `columns` is scratch space. */
static int append_section(Buffer *packed, const Table *table, const uint32_t *numbers, Buffer *columns) {
    const Schema *schema = table->schema;
    if (list_columns(table, columns) < 0)
        return -ENOMEM;
    const uint64_t shape[] = {table->covered_ns, table->n_rows, schema->n_keys, schema->n_values, columns->size};
    if (varints_append(packed, shape, N_ELEMENTS(shape)) < 0 || buffer_append(packed, columns->data, columns->size) < 0)
        return -ENOMEM;
    if (table->n_rows == 0)
        return 0;

    columns->size = 0;
    for (size_t column = 0; column < schema->n_keys + schema->n_values; column++) {
        if (buffer_reserve(columns, (table->n_rows + 2) * VARINT_SIZE_LIMIT) < 0)
            return -ENOMEM;
        uint8_t *start = (uint8_t *)columns->data + columns->size;
        uint8_t *end = column < schema->n_keys ? put_key_column(start, table, column, numbers)
                                               : put_value_column(start, table, column - schema->n_keys);
        columns->size += (size_t)(end - start);
    }
    return block_append(packed, columns, rows_weight(schema->n_keys, schema->n_values, table->n_rows), NULL);
}

static int append_preamble(Buffer *packed, const EpochHeader *header, SectionMask sections, uint64_t dictionary_id) {
    const uint64_t numbers[] = {
        HISTORY_FORMAT,
        header->first,
        header->last - header->first,
        header->n_epochs,
        (uint64_t)header->span.start_ns,
        (uint64_t)header->span.end_ns - (uint64_t)header->span.start_ns,
        (uint64_t)header->wall_start_ns,
        (uint64_t)header->wall_end_ns,
        header->covered_ns,
        sections,
        dictionary_id,
    };
    size_t start = packed->size;
    return varints_append(packed, numbers, N_ELEMENTS(numbers)) < 0 ? -ENOMEM : checksum_append(packed, start);
}

static int append_epoch(const Epoch *epoch, SectionMask sections, const NameDictionary *dictionary, Buffer *packed) {
    size_t start = packed->size;
    uint64_t dictionary_id = dictionary ? dictionary->id : 0;
    CLEANUP(buffer_clear) Buffer content = {0};
    AUTO_FREE uint32_t *numbers = calloc(names_count(&epoch->names), sizeof *numbers);
    if (!numbers || gather_names(epoch, sections, numbers, &content) < 0 ||
        append_preamble(packed, &epoch->header, sections, dictionary_id) < 0)
        return -ENOMEM;

    int r = block_append(packed, &content, 0, dictionary_id ? &dictionary->text : NULL);
    for (Section section = 0; r >= 0 && section < N_SECTIONS; section++)
        if (sections & SECTION_BIT(section))
            r = append_section(packed, &epoch->tables[section], numbers, &content);
    if (r >= 0)
        r = checksum_append(packed, start);
    return r >= 0 && packed->size - start > PACKED_EPOCH_LIMIT ? -EFBIG : r;
}

static int explain(int r, Error *error) {
    if (r == -EFBIG)
        return error_set(error, r, "the sum takes more than %zu MiB; choose a shorter window",
                         PACKED_EPOCH_LIMIT >> 20);
    return r < 0 ? error_no_memory(error) : 0;
}

int epoch_pack(const Epoch *epoch, SectionMask sections, const NameDictionary *dictionary, Buffer *packed,
               Error *error) {
    return explain(append_epoch(epoch, sections_present(epoch, sections), dictionary, packed), error);
}

int dictionary_make(NameDictionary *dictionary, const Epoch *epoch, uint64_t salt, Buffer *packed, Error *error) {
    size_t start = packed->size;
    dictionary->id = 0;
    dictionary->text.size = 0;
    AUTO_FREE uint32_t *numbers = calloc(names_count(&epoch->names), sizeof *numbers);
    if (!numbers || gather_names(epoch, ALL_SECTIONS, numbers, &dictionary->text) < 0)
        return error_no_memory(error);

    uint64_t id = stable_hash(dictionary->text.data, dictionary->text.size, salt) >> 16 | 1;
    int r = varints_append(packed, &id, 1);
    if (r >= 0)
        r = block_append(packed, &dictionary->text, 0, NULL);
    if (r >= 0)
        r = checksum_append(packed, start);
    if (r >= 0)
        dictionary->id = id;
    return explain(r, error);
}
