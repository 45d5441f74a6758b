/* The layout is that of "Database File Format" in SQLite's documentation, section 1.6, for our page size. */
#include "store/disk/salvage.h"

#include <sys/stat.h>

#include "base/array.h"
#include "base/packed-bytes.h"
#include "store/catalog.h"
#include "store/disk/database.h"
#include "store/epoch-codec.h"

#define PAGE_BYTES ((size_t)DATABASE_PAGE_SIZE)
#define TABLE_LEAF 0x0d
#define LEAF_HEADER_SIZE ((size_t)8)
#define LINK_SIZE ((size_t)4)
#define MOST_LOCAL (PAGE_BYTES - 35)
#define LEAST_LOCAL ((PAGE_BYTES - 12) * 32 / 255 - 23)

typedef struct Cell {
    uint64_t key;
    uint32_t page;
    uint32_t highest_page;
    uint32_t payload_size;
    uint16_t payload_offset;
} Cell;

typedef struct Salvage {
    int fd;
    uint64_t file_size;
    Cell *cells;
    size_t n_cells;
    size_t capacity;
    bool read_failed; /* such a page may be intact, so the search must not end as if it were lost */
} Salvage;

static bool read_page(Salvage *salvage, uint32_t number, uint8_t *page) {
    ssize_t size = number > 0 ? pread(salvage->fd, page, PAGE_BYTES, (off_t)(number - 1) * (off_t)PAGE_BYTES) : 0;
    salvage->read_failed |= size < 0;
    return size == PAGE_BYTES;
}

static uint32_t big_endian(const uint8_t *bytes, size_t size) {
    uint32_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | bytes[i];
    return number;
}

/* SQLite's varints come high bits first, and a ninth byte has eight of them. */
static uint64_t take_number(ByteReader *reader) {
    uint64_t number = 0;
    for (unsigned i = 0; reader->at < reader->end; i++) {
        uint8_t byte = *reader->at++;
        if (i == 8)
            return number << 8 | byte;
        number = number << 7 | (byte & 0x7f);
        if (byte < 0x80)
            return number;
    }
    reader->failed = true;
    return 0;
}

static int list_cells(Salvage *salvage, uint32_t number, const uint8_t *page) {
    size_t n_cells = big_endian(page + 3, 2);
    if (page[0] != TABLE_LEAF || LEAF_HEADER_SIZE + 2 * n_cells > PAGE_BYTES)
        return 0;
    for (size_t i = 0; i < n_cells; i++) {
        size_t offset = MIN((size_t)big_endian(page + LEAF_HEADER_SIZE + 2 * i, 2), PAGE_BYTES);
        ByteReader reader = byte_reader(page + offset, PAGE_BYTES - offset);
        uint64_t size = take_number(&reader);
        uint64_t key = take_number(&reader);
        if (reader.failed || size > MIN(salvage->file_size, (uint64_t)PACKED_EPOCH_LIMIT) ||
            key_partition(key) == N_PARTITIONS)
            continue;
        if (ARRAY_RESERVE(salvage->cells, salvage->capacity, salvage->n_cells + 1) < 0)
            return -ENOMEM;
        salvage->cells[salvage->n_cells++] = (Cell){key, number, number, (uint32_t)size, (uint16_t)(reader.at - page)};
    }
    return 0;
}

static size_t local_size(size_t payload_size) {
    if (payload_size <= MOST_LOCAL)
        return payload_size;
    size_t size = LEAST_LOCAL + (payload_size - LEAST_LOCAL) % (PAGE_BYTES - LINK_SIZE);
    return size <= MOST_LOCAL ? size : LEAST_LOCAL;
}

/* Returns 1 with an intact record, 0 without, or -ENOMEM. */
static int read_record(Salvage *salvage, Cell *cell, Buffer *data) {
    uint8_t page[PAGE_BYTES];
    size_t size = local_size(cell->payload_size);
    bool overflows = size < cell->payload_size;
    if (cell->payload_offset + size + (overflows ? LINK_SIZE : 0) > PAGE_BYTES || !read_page(salvage, cell->page, page))
        return 0;
    data->size = 0;
    if (buffer_append(data, page + cell->payload_offset, size) < 0)
        return -ENOMEM;

    uint32_t next = overflows ? big_endian(page + cell->payload_offset + size, LINK_SIZE) : 0;
    for (; data->size < cell->payload_size; next = big_endian(page, LINK_SIZE)) {
        if (!read_page(salvage, next, page))
            return 0;
        cell->highest_page = MAX(cell->highest_page, next);
        if (buffer_append(data, page + LINK_SIZE, MIN(PAGE_BYTES - LINK_SIZE, cell->payload_size - data->size)) < 0)
            return -ENOMEM;
    }
    /* The payload begins with the length of its own header, and the key column takes no room after that. */
    buffer_consume(data, MIN((size_t)(uint8_t)data->data[0], data->size));
    return checksum_holds(data->data, data->size);
}

static int compare_cells(const void *left, const void *right) {
    return COMPARE(((const Cell *)left)->highest_page, ((const Cell *)right)->highest_page);
}

static int find_intact_cells(Salvage *salvage, Buffer *data) {
    uint8_t page[PAGE_BYTES];
    for (uint32_t number = 2; number <= MIN(salvage->file_size / PAGE_BYTES, (uint64_t)INT32_MAX); number++)
        if (read_page(salvage, number, page) && list_cells(salvage, number, page) < 0)
            return -ENOMEM;

    size_t n_intact = 0;
    for (size_t i = 0; i < salvage->n_cells; i++) {
        int r = read_record(salvage, &salvage->cells[i], data);
        if (r < 0)
            return r;
        if (r > 0)
            salvage->cells[n_intact++] = salvage->cells[i];
    }
    salvage->n_cells = n_intact;
    ARRAY_SORT(salvage->cells, salvage->n_cells, compare_cells);
    return 0;
}

int salvage_records(int fd, SalvageVisitor visit, void *context) {
    struct stat status;
    if (fstat(fd, &status) < 0)
        return negative_errno();
    Salvage salvage = {.fd = fd, .file_size = (uint64_t)status.st_size};
    CLEANUP(buffer_clear) Buffer data = {0};
    int r = find_intact_cells(&salvage, &data);
    for (size_t i = salvage.n_cells; r == 0 && !salvage.read_failed && i-- > 0;) {
        r = read_record(&salvage, &salvage.cells[i], &data);
        if (r > 0)
            r = visit(salvage.cells[i].key, &data, i ? (uint64_t)salvage.cells[i - 1].highest_page * PAGE_BYTES : 0,
                      context);
    }
    free(salvage.cells);
    return salvage.read_failed ? -EIO : r;
}
