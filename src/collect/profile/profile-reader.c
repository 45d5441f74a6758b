#include "collect/profile/profile-reader.h"

#include <string.h>

#include "base/file.h"
#include "collect/reader/reader.h"
#include "decode/symbols/perf-map.h"
#include "decode/symbols/symbol-kernel.h"

#define KALLSYMS_CHUNK 65536

/* The opener itself may be the reader, without a limit on its memory. */
#define MAPS_SIZE_LIMIT ((size_t)16 << 20)

static int read_maps(int fd, Buffer *answer) {
    AUTO_FCLOSE FILE *maps = fdopen(dup(fd), "r");
    if (!maps)
        return negative_errno();
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    for (ssize_t n; (n = getline(&line, &capacity, maps)) > 0;) {
        const char *rights = strchr(line, ' ');
        if (rights && strnlen(rights, 4) == 4 && rights[3] == 'x' && buffer_append(answer, line, (size_t)n) < 0)
            return -ENOMEM;
        if (answer->size > MAPS_SIZE_LIMIT)
            return -EFBIG;
    }
    return answer->size > 0 ? 0 : -ESRCH;
}

static int read_kernel(int fd, Buffer *answer) {
    CLEANUP(buffer_clear) Buffer text = {0};
    /* The descriptor's own offset may be shared with other readers. */
    for (ssize_t n = 1; n > 0; text.size += (size_t)n) {
        if (buffer_reserve(&text, KALLSYMS_CHUNK) < 0)
            return -ENOMEM;
        n = pread(fd, text.data + text.size, KALLSYMS_CHUNK, (off_t)text.size);
        if (n < 0)
            return negative_errno();
    }
    text.data[text.size] = '\0';
    CLEANUP(buffer_clear) Buffer symbols = {0};
    return kallsyms_pack(text.data, &symbols) ?: code_tables_pack(&(CodeTables){.symbols = symbols}, answer);
}

static int read_elf(const Opened *opened, const ReaderRequest *request, Buffer *answer) {
    CLEANUP(elf_file_close) ElfFile file = {0};
    CLEANUP(elf_file_close) ElfFile debug = {0};
    int r = elf_file_open(&file, opened->fd);
    if (r < 0)
        return r;
    char original[PATH_MAX];
    snprintf(original, sizeof original, "%.*s", (int)dso_path_length(request->path), request->path);
    elf_find_debug_file(file.elf, opened->root_fd, original, &debug);
    return code_tables_of_elf(file.elf, debug.elf, request->wanted, answer);
}

static int open_files(const void *request, OpenerFds *more) {
    Opened opened = reader_open(request);
    more->fds[more->n_fds++] = opened.root_fd;
    return opened.fd;
}

static int read_files(const void *context, int fd, const OpenerFds *more, Buffer *answer) {
    const ReaderRequest *request = context;
    return request->kind == READ_MAPS       ? read_maps(fd, answer)
           : request->kind == READ_KERNEL   ? read_kernel(fd, answer)
           : request->kind == READ_PERF_MAP ? perf_map_read(fd, request->known, answer)
                                            : read_elf(&(Opened){fd, more->fds[0]}, request, answer);
}

static int serve(OpenerCall *call, Error *error) {
    const ReaderRequest *request = call->request;
    if (request->kind > READ_KERNEL || !memchr(request->path, 0, sizeof request->path))
        return error_set(error, EINVAL, "that is no job for a reader");
    return reader_spawn(&(ReaderTask){open_files, read_files, request->kind == READ_MAPS ? sizeof *request : 0}, call,
                        error);
}

const OpenerService profile_reader_service = {.request_size = sizeof(ReaderRequest), .serve = serve};
