#include "base/bit-packing.h"
#include "model/section-blame.h"
#include "store/epoch-layout.h"

#define SAMPLED_ROWS 32

typedef struct Packing {
    const Epoch *epoch;
    Numbering *numbering;
    uint32_t *numbers; /* by the epoch's names; 0 until one is first used */
    uint32_t n_numbers;
    Buffer own_names;
    Buffer sections;
    Buffer column_list;
    /* Of the section at hand. */
    uint32_t *rows;
    uint64_t *column;
    uint64_t *previous; /* the values of the column before */
    size_t n_rows;
} Packing;

static void packing_clear(Packing *packing) {
    free(packing->numbers);
    buffer_clear(&packing->own_names);
    buffer_clear(&packing->sections);
    buffer_clear(&packing->column_list);
    free(packing->rows);
    free(packing->column);
    free(packing->previous);
}

static SectionMask sections_present(const Epoch *epoch, SectionMask wanted) {
    SectionMask present = 0;
    for (Section section = 0; section < N_SECTIONS; section++)
        if (epoch->tables[section].covered_ns > 0 || epoch->tables[section].n_rows > 0)
            present |= SECTION_BIT(section);
    return present & wanted;
}

static int number_name(Packing *packing, Name name) {
    Numbering *numbering = packing->numbering;
    uint32_t in_dictionary = numbering->in_dictionary ? numbering->in_dictionary[name] : 0;
    const char *text = epoch_text(packing->epoch, name);
    packing->numbers[name] = in_dictionary ?: ++packing->n_numbers;
    if (!in_dictionary && buffer_append(&packing->own_names, text, strlen(text) + 1) < 0)
        return -ENOMEM;
    return ARRAY_APPEND(numbering->used, name);
}

static int gather_keys(Packing *packing, const Table *table, size_t column) {
    bool is_name = key_is_name(table->schema->keys[column].kind);
    size_t stride = table->schema->n_keys;
    uint32_t previous = 0;
    for (size_t i = 0; i < packing->n_rows; i++) {
        uint32_t key = table->keys[packing->rows[i] * stride + column];
        if (is_name && key != NAME_EMPTY && !packing->numbers[key] && number_name(packing, key) < 0)
            return -ENOMEM;
        key = is_name ? packing->numbers[key] : key;
        packing->column[i] = zigzag((uint64_t)(int32_t)(key - previous));
        previous = key;
    }
    return 0;
}

/* Returns COLUMN_IS_RELATIVE where, going by some rows, that is much shorter; or 0. */
static unsigned gather_values(Packing *packing, const Table *table, size_t column, bool has_previous) {
    const uint64_t *values = table->values + column;
    const uint32_t *rows = packing->rows;
    uint64_t *numbers = packing->column, *previous = packing->previous;
    size_t n = packing->n_rows, stride = table->schema->n_values, n_plain_bits = 0, n_relative_bits = 0;
    for (size_t i = 0; has_previous && i < n; i += n / SAMPLED_ROWS + 1) {
        n_plain_bits += bits_width(values[rows[i] * stride]);
        n_relative_bits += bits_width(zigzag(values[rows[i] * stride] - previous[i]));
    }
    bool is_relative = n_relative_bits < n_plain_bits / 4 * 3;
    for (size_t i = 0; i < n; i++) {
        uint64_t value = values[rows[i] * stride];
        numbers[i] = is_relative ? zigzag(value - previous[i]) : value;
        previous[i] = value;
    }
    return is_relative ? COLUMN_IS_RELATIVE : 0;
}

static uint64_t common_factor(const uint64_t *numbers, size_t n, uint64_t least) {
    uint64_t factor = 0;
    for (size_t i = 0; i < n && factor != 1; i++)
        for (uint64_t rest = numbers[i] - least; rest > 0 && rest != factor;) {
            uint64_t next = factor % rest;
            factor = rest;
            rest = next;
        }
    return factor;
}

static int append_column(Buffer *packed, unsigned flags, uint64_t *numbers, size_t n) {
    uint64_t least = UINT64_MAX, most = 0;
    for (size_t i = 0; i < n; i++) {
        least = MIN(least, numbers[i]);
        most = MAX(most, numbers[i]);
    }
    /* Where it saves a fraction of a bit, it is not worth its own bytes. */
    least = least > most / 8 ? least : 0;
    uint64_t factor = most - least > UINT8_MAX && n > 1 ? common_factor(numbers, n, least) : 1;
    if (buffer_reserve(packed, 1 + 2 * VARINT_SIZE_LIMIT + bits_size_limit(n)) < 0)
        return -ENOMEM;
    uint8_t *start = (uint8_t *)packed->data + packed->size, *at = start;
    *at++ = (uint8_t)(flags | (least > 0 ? COLUMN_HAS_LEAST : 0) | (most > least ? COLUMN_VARIES : 0) |
                      (factor > 1 ? COLUMN_HAS_FACTOR : 0));
    if (least > 0)
        at = varint_put(at, least);
    if (factor > 1)
        at = varint_put(at, factor);
    for (size_t i = 0; least > 0 && most > least && i < n; i++)
        numbers[i] -= least;
    for (size_t i = 0; factor > 1 && i < n; i++)
        numbers[i] /= factor;
    if (most > least)
        at = bits_put(at, numbers, n);
    packed->size += (size_t)(at - start);
    return 0;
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

static bool is_queueing(const uint32_t *keys) {
    return keys[BLAME_KEY_KIND] != BLAME_THROTTLED && keys[BLAME_KEY_KIND] != BLAME_ASLEEP;
}

/* A reader refuses rows that take far more memory than bytes. */
static int pad(Buffer *packed, size_t start, size_t weight) {
    size_t size = packed->size - start;
    return buffer_append_zeros(packed, MAX(least_stored_size(0, weight), size) - size);
}

static int append_section(Packing *packing, unsigned id) {
    Section section = section_of_id(id);
    const Table *table = &packing->epoch->tables[section];
    const Schema *schema = table->schema;
    packing->n_rows = 0;
    for (uint32_t row = 0; row < table->n_rows; row++)
        if (section != SECTION_BLAME || is_queueing(table_keys(table, row)) == (id == ID_OF_QUEUEING))
            packing->rows[packing->n_rows++] = row;
    size_t weight = rows_weight(schema->n_keys, schema->n_values, packing->n_rows);
    if (weight > PACKED_EPOCH_LIMIT)
        return -EFBIG;

    Buffer *packed = &packing->sections, *list = &packing->column_list;
    size_t start = packed->size;
    int r = list_columns(table, list);
    const uint64_t shape[] = {table->covered_ns, packing->n_rows, schema->n_keys, schema->n_values, list->size};
    r = r ?: varints_append(packed, shape, N_ELEMENTS(shape)) ?: buffer_append(packed, list->data, list->size);
    size_t columns_start = packed->size;
    uint64_t any[TABLE_COLUMN_LIMIT] = {0};
    for (size_t row = 0; row < table->n_rows; row++)
        for (size_t i = 0, n = schema->n_values; i < n; i++)
            any[i] |= table->values[row * n + i];
    for (size_t i = 0; r >= 0 && packing->n_rows > 0 && i < schema->n_keys + schema->n_values; i++) {
        unsigned flags = 0;
        /* Half of the columns are all 0, which takes no flags and nothing else. */
        if (i >= schema->n_keys && !any[i - schema->n_keys]) {
            r = buffer_append_zeros(packed, 1);
            continue;
        }
        if (i < schema->n_keys)
            r = gather_keys(packing, table, i);
        else
            flags =
                gather_values(packing, table, i - schema->n_keys, i > schema->n_keys && any[i - schema->n_keys - 1]);
        r = r ?: append_column(packed, flags, packing->column, packing->n_rows);
    }
    return r ?: pad(packed, columns_start, weight) ?: checksum_append(packed, start);
}

static int append_epoch(const Epoch *epoch, SectionMask sections, Numbering *numbering, Buffer *packed) {
    size_t most_rows = 1, start = packed->size;
    for (Section section = 0; section < N_SECTIONS; section++)
        most_rows = MAX(most_rows, epoch->tables[section].n_rows);
    CLEANUP(packing_clear)
    Packing packing = {epoch,
                       numbering,
                       calloc(names_count(&epoch->names), sizeof(uint32_t)),
                       numbering->n_in_dictionary,
                       .rows = reallocarray(NULL, most_rows, sizeof(uint32_t)),
                       .column = reallocarray(NULL, most_rows, sizeof(uint64_t)),
                       .previous = reallocarray(NULL, most_rows, sizeof(uint64_t))};
    Directory directory = {{HISTORY_FORMAT, epoch->header, stored_ids(sections), numbering->dictionary_id}, 1};
    int r = packing.numbers && packing.rows && packing.column && packing.previous ? 0 : -ENOMEM;
    for (uint64_t ids = directory.preamble.section_ids; r >= 0 && ids; ids &= ids - 1) {
        size_t before = packing.sections.size;
        r = append_section(&packing, (unsigned)__builtin_ctzll(ids));
        directory.sizes[directory.n_parts++] = packing.sections.size - before;
    }

    CLEANUP(buffer_clear) Buffer names = {0};
    r = r ?: varints_append(&names, &(uint64_t){numbering->n_in_dictionary}, 1) ?: block_append(&names, &packing.own_names) ?: checksum_append(&names, 0);
    directory.sizes[0] = names.size;
    r = r ?: directory_append(&directory, packed) ?: buffer_append(packed, names.data, names.size);
    r = r ?: buffer_append(packed, packing.sections.data, packing.sections.size) ?: checksum_append(packed, start);
    return r >= 0 && packed->size - start > PACKED_EPOCH_LIMIT ? -EFBIG : r;
}

int epoch_pack(const Epoch *epoch, SectionMask sections, Numbering *numbering, Buffer *packed, Error *error) {
    Numbering none = {0};
    numbering = numbering ?: &none;
    numbering->used.n = 0;
    sections = sections_present(epoch, sections);
    int r = sections ? append_epoch(epoch, sections, numbering, packed) : epoch_pack_header(&epoch->header, packed);
    free(none.used.items);
    if (r == -EFBIG)
        return error_set(error, r, "the sum takes more than %zu MiB; choose a shorter window",
                         PACKED_EPOCH_LIMIT >> 20);
    return r < 0 ? error_no_memory(error) : 0;
}
