#include "base/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/quantity.h"
#include "base/text.h"

#define READ_CHUNK 4096

int file_read_fd(int fd, size_t limit, Buffer *buffer) {
    buffer->size = 0;
    for (;;) {
        if (buffer_reserve(buffer, READ_CHUNK) < 0)
            return -ENOMEM;
        ssize_t n = TEMP_FAILURE_RETRY(read(fd, buffer->data + buffer->size, buffer->capacity - buffer->size - 1));
        if (n < 0)
            return negative_errno();
        buffer->size += (size_t)n;
        buffer->data[buffer->size] = '\0';
        if (buffer->size > limit)
            return -EFBIG;
        if (n == 0)
            return 0;
    }
}

int file_read(int dir_fd, const char *path, size_t limit, Buffer *buffer, Error *error) {
    AUTO_CLOSE int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    int r = fd < 0 ? negative_errno() : file_read_fd(fd, limit, buffer);
    if (r == -EFBIG)
        return error_set(error, r, "%s is larger than the limit of %s", path, size_format(limit).text);
    return r < 0 ? error_system(error, r, "cannot read %s", path) : 0;
}

int file_read_line(int dir_fd, const char *path, char *line, size_t size) {
    AUTO_CLOSE int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return negative_errno();
    ssize_t n = TEMP_FAILURE_RETRY(read(fd, line, size - 1));
    if (n < 0)
        return negative_errno();
    line[n] = '\0';
    line[strcspn(line, "\n")] = '\0';
    return 0;
}

int file_read_u64(int dir_fd, const char *path, uint64_t *ret) {
    char line[32];
    int r = file_read_line(dir_fd, path, line, sizeof line);
    return r < 0 ? r : text_parse_u64(line, ret);
}

int file_write_all(int fd, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t n = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        if (n < 0)
            return negative_errno();
        done += (size_t)n;
    }
    return 0;
}

static int replace(const char *path, const void *bytes, size_t size, mode_t mode, int flags, Error *error) {
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(error, EINVAL, "%s is not a regular file; it was left alone", path);
    AUTO_FREE char *temporary = text_format("%s.XXXXXX", path);
    if (!temporary)
        return error_no_memory(error);
    AUTO_CLOSE int fd = mkostemp(temporary, O_CLOEXEC | flags);
    if (fd < 0)
        return error_system(error, errno, "cannot write %s", path);

    int r = file_write_all(fd, bytes, size);
    if (r >= 0 && (fchmod(fd, mode) < 0 || close(take_fd(&fd)) < 0 || rename(temporary, path) < 0))
        r = negative_errno();
    if (r >= 0)
        return 0;
    unlink(temporary);
    return error_system(error, r, "cannot write %s", path);
}

int file_replace(const char *path, const void *bytes, size_t size, mode_t mode, Error *error) {
    return replace(path, bytes, size, mode, 0, error);
}

int file_replace_synced(const char *path, const void *bytes, size_t size, mode_t mode, Error *error) {
    return replace(path, bytes, size, mode, O_SYNC, error);
}
