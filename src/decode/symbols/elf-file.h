/* Opening a mapped file and its separate debug file, beneath a root that may be a container's. */
#pragma once

#include <gelf.h>

#include "base/quantity.h"
#include "decode/symbols/code-map.h"

/* Opens a path as if `root_fd` were the root directory, without reading or running anything. Returns an O_PATH fd. */
int path_open_beneath(int root_fd, const char *path);

/* Opens for reading what an O_PATH descriptor names, if it is a regular file that could be ELF. Never waits. */
int path_reopen_regular(int path_fd);

/* False if the open file is not the inode that the identity names. */
bool file_has_identity(int fd, const FileIdentity *identity);

/* A zeroed ElfFile is closed. */
typedef struct ElfFile {
    Elf *elf;
    int fd;
} ElfFile;

/* These take the descriptor over, which may be a negative errno. Return 0, that errno or -ENOEXEC. */
MUST_CHECK int elf_file_open(ElfFile *file, int fd);
MUST_CHECK int elf_file_open_beneath(ElfFile *file, int root_fd, const char *path);
void elf_file_close(ElfFile *file);

BuildId elf_build_id(Elf *elf);

/* Equal as far as perf keeps them: older files pad every id to 20 bytes. */
bool build_id_equal(const BuildId *a, const BuildId *b);

/* `ab/cdef...`, the id's name in a .build-id directory. */
Word build_id_path(const BuildId *id);

/* Looks by build id and by .gnu_debuglink, on disk only. `path` is where `elf` is. False if none belongs to it. */
bool elf_find_debug_file(Elf *elf, int root_fd, const char *path, ElfFile *ret);
