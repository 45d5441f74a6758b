#include "perfcmpctl/input.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/file.h"
#include "base/quantity.h"

#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NOCTTY)

/* What cannot be mapped is held in memory. */
#define STREAM_SIZE_LIMIT ((size_t)1 << 30)

/* Returns -EISDIR for a folder. */
static int read_file(int fd, const char *name, Input *ret, Error *error) {
    struct stat status;
    if (fstat(fd, &status) < 0)
        return error_system(error, errno, "cannot read %s", name);

    /* Files in /proc have no size, and standard input may have been read in part. */
    if (S_ISREG(status.st_mode) && status.st_size > 0 && lseek(fd, 0, SEEK_CUR) == 0) {
        const char *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
        if (data != MAP_FAILED) {
            *ret = (Input){.name = name, .data = data, .size = (size_t)status.st_size, .mapped = true};
            return 0;
        }
    }

    CLEANUP(buffer_clear) Buffer content = {0};
    int r = file_read_fd(fd, STREAM_SIZE_LIMIT, &content);
    if (r == -EFBIG)
        return error_set(error, r, "%s is larger than 1 GiB, the limit for a stream; save it to a file first", name);
    if (r < 0)
        return error_system(error, r, "cannot read %s", name);
    *ret = (Input){.name = name, .size = content.size, .data = TAKE_PTR(content.data)};
    return 0;
}

/* perf numbers the parts from 0, and leaves those of idle CPUs empty. */
static int map_parts(int folder, Input *input, Error *error) {
    for (size_t capacity = 0;;) {
        Word name = word_format("data.%zu", input->n_parts);
        AUTO_CLOSE int fd = openat(folder, name.text, OPEN_FLAGS);
        if (fd < 0 && errno == ENOENT)
            return 0;
        struct stat status;
        if (fd < 0 || fstat(fd, &status) < 0)
            return error_system(error, errno, "cannot read %s/%s", input->name, name.text);
        if (ARRAY_RESERVE(input->parts, capacity, input->n_parts + 1) < 0)
            return error_no_memory(error);
        size_t size = (size_t)status.st_size;
        const char *data = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
        if (data == MAP_FAILED)
            return error_system(error, errno, "cannot read %s/%s", input->name, name.text);
        input->parts[input->n_parts++] = (PerfCursor){data, size};
    }
}

static int read_folder(int folder, const char *name, Input *ret, Error *error) {
    AUTO_CLOSE int fd = openat(folder, "data", OPEN_FLAGS);
    if (fd < 0 && errno == ENOENT)
        return error_set(error, EISDIR, "%s is a folder, and not one that perf record made; name a file", name);
    int r = fd < 0 ? error_system(error, errno, "cannot read %s/data", name) : read_file(fd, name, ret, error);
    if (r >= 0 && (r = map_parts(folder, ret, error)) < 0)
        input_close(ret);
    return r;
}

int input_open(const char *path, Input *ret, Error *error) {
    bool is_stdin = strcmp(path, "-") == 0;
    const char *name = is_stdin ? "standard input" : path;
    AUTO_CLOSE int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, OPEN_FLAGS);
    if (fd < 0)
        return error_system(error, errno, "cannot read %s", name);
    int r = read_file(fd, name, ret, error);
    return r == -EISDIR ? read_folder(fd, name, ret, error) : r;
}

void input_close(Input *input) {
    for (size_t i = 0; i < input->n_parts; i++)
        if (input->parts[i].at)
            munmap((void *)input->parts[i].at, input->parts[i].left);
    free(input->parts);
    if (input->mapped)
        munmap((void *)input->data, input->size);
    else
        free((void *)input->data);
    *input = (Input){0};
}
