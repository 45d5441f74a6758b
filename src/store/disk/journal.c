#include "store/disk/journal.h"

#include <fcntl.h>

#include "base/file.h"
#include "store/disk/history-file.h"
#include "store/epoch-layout.h"

/* A page of the kernel's cache, so that no append writes over the one before. */
#define JOURNAL_ALIGNMENT ((size_t)4096)
/* Beyond this, a commit of its own writes less than the extra copy here. */
#define APPEND_SIZE_LIMIT ((size_t)48 << 10)
#define JOURNAL_SIZE_LIMIT ((size_t)16 << 20)

static size_t aligned(size_t size) {
    return (size + JOURNAL_ALIGNMENT - 1) / JOURNAL_ALIGNMENT * JOURNAL_ALIGNMENT;
}

static int replay_records(ByteReader page, Catalog *catalog) {
    int r = 0;
    while (r >= 0 && page.at != page.end && !page.failed) {
        uint64_t key;
        ByteReader record = page_take_record(&page, &key);
        r = catalog_adopt(catalog, key, record.at, (size_t)(record.end - record.at));
    }
    return r;
}

int journal_replay(const char *file, Archive *archive) {
    CLEANUP(buffer_clear) Buffer bytes = {0};
    int r = file_read(AT_FDCWD, history_journal_of(file).text, JOURNAL_SIZE_LIMIT, &bytes, NULL);
    if (r < 0)
        return r == -ENOENT ? 0 : r;
    LOCK_SCOPE(&archive->lock);
    uint64_t last_before_damage = UINT64_MAX;
    for (size_t start = 0, size; r >= 0 && start < bytes.size; start += aligned(size)) {
        ByteReader reader = byte_reader(bytes.data + start, bytes.size - start);
        ByteReader page = bytes_take(&reader, size_take(&reader, APPEND_SIZE_LIMIT + JOURNAL_ALIGNMENT));
        bytes_take(&reader, CHECKSUM_SIZE);
        size = (size_t)((const char *)reader.at - (bytes.data + start));
        if (!reader.failed && checksum_holds(bytes.data + start, size)) {
            r = replay_records(page, &archive->catalog);
        } else {
            last_before_damage = MIN(last_before_damage, catalog_last_epoch(&archive->catalog));
            size = JOURNAL_ALIGNMENT;
        }
    }
    /* With nothing newer behind it, a bad block is just the end of the round. */
    return r >= 0 && catalog_last_epoch(&archive->catalog) > last_before_damage ? -EBADMSG : r;
}

static bool gather(Archive *archive, size_t size_limit, Buffer *page) {
    LOCK_SCOPE(&archive->lock);
    for (PartitionId id = 0; id < N_PARTITIONS; id++)
        PARTITION_FOREACH(item, &archive->catalog.partitions[id]) {
            size_t start;
            if (!item_is_at_risk(item))
                continue;
            if (page->size + item->size > size_limit || page_begin_record(page, item->key, &start) < 0 ||
                buffer_append(page, item->data, item->size) < 0)
                return false;
            page_end_record(page, start);
        }
    return true;
}

/* Its whole length is written at first, so that later appends allocate nothing. */
static bool create(int fd, size_t size) {
    AUTO_FREE char *zeros = calloc(size, 1);
    AUTO_CLOSE int folder_fd = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return zeros && ftruncate(fd, 0) == 0 && file_write_all(fd, zeros, size) >= 0 && fsync(fd) == 0 &&
           fsync(folder_fd) == 0 && posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) == 0;
}

static bool write_out(const Journal *journal, const char *file, const Buffer *bytes) {
    Word name = history_journal_of(file);
    /* One that was removed takes its earlier appends with it. */
    bool is_whole = file_size(name.text) == journal->room;
    AUTO_CLOSE int fd =
        is_whole || journal->end == 0 ? open(name.text, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600) : -1;
    if (fd < 0 || !(is_whole || create(fd, journal->room)) ||
        pwrite(fd, bytes->data, bytes->size, (off_t)journal->end) != (ssize_t)bytes->size || fdatasync(fd) < 0)
        return false;
    /* Cached in larger pieces than the next round writes, it would go to the disk in those. */
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    return true;
}

static void note_written(Archive *archive, ByteReader page) {
    LOCK_SCOPE(&archive->lock);
    while (page.at != page.end) {
        uint64_t key;
        page_take_record(&page, &key);
        Item *item = catalog_find(&archive->catalog, key);
        if (item)
            item->in_journal = true;
    }
}

bool journal_append(Journal *journal, const char *file, Archive *archive) {
    CLEANUP(buffer_clear) Buffer page = {0};
    CLEANUP(buffer_clear) Buffer bytes = {0};
    size_t room = (size_t)(journal->room - journal->end);
    if (room == 0 || !gather(archive, MIN(room, APPEND_SIZE_LIMIT), &page))
        return false;
    if (page.size == 0)
        return true;
    if (varints_append(&bytes, &(uint64_t){page.size}, 1) < 0 || buffer_append(&bytes, page.data, page.size) < 0 ||
        checksum_append(&bytes, 0) < 0 || buffer_append_zeros(&bytes, aligned(bytes.size) - bytes.size) < 0 ||
        bytes.size > room || !write_out(journal, file, &bytes))
        return false;
    journal->end += bytes.size;
    note_written(archive, byte_reader(page.data, page.size));
    return true;
}
