#include "perfcmpctl/input.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"

/* What cannot be mapped is held in memory. */
#define STREAM_SIZE_LIMIT ((size_t)1 << 30)

int input_open(const char *path, Input *ret, Error *error) {
    bool is_stdin = strcmp(path, "-") == 0;
    const char *name = is_stdin ? "standard input" : path;
    AUTO_CLOSE int fd =
        is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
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

void input_close(Input *input) {
    if (input->mapped)
        munmap((void *)input->data, input->size);
    else
        free((void *)input->data);
    *input = (Input){0};
}
