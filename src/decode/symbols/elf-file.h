/* Opening a mapped file and its separate debug file, beneath a root that may be a container's. */
#pragma once

#include <gelf.h>

#include "base/quantity.h"
#include "decode/perfdata/perf-cursor.h"
#include "decode/symbols/code-map.h"

/* Opens a path as if `root_fd` were the root directory, without reading or running anything. Returns an O_PATH fd. */
int path_open_beneath(int root_fd, const char *path);

/* Opens for reading what an O_PATH descriptor names, if it is a regular file and not empty. Never waits. */
int path_reopen_regular(int path_fd);

/* False if the open file is not the inode that the identity names. */
bool file_has_identity(int fd, const FileIdentity *identity);

/* A copy of the vdso that the kernel gives to this process, and to every other of its word size. Or -ENOEXEC. */
int vdso_open(void);

/* A zeroed ElfFile is closed. */
typedef struct ElfFile {
    Elf *elf;
    int fd;
} ElfFile;

/* These take the descriptor over, which may be a negative errno. Return 0, that errno or -ENOEXEC. */
MUST_CHECK int elf_file_open(ElfFile *file, int fd);
MUST_CHECK int elf_file_open_beneath(ElfFile *file, int root_fd, const char *path);
void elf_file_close(ElfFile *file);

#define CODE_SEGMENT_LIMIT 16

/* Where a file's code lies. */
typedef struct ElfCode {
    GElf_Phdr segments[CODE_SEGMENT_LIMIT];
    size_t n_segments;
    unsigned machine;
    uint64_t entry;
} ElfCode;

ElfCode elf_code(Elf *elf);

/* Between offsets in the file, and the addresses that the linker gave. False outside the code. */
bool elf_offset_of_address(const ElfCode *code, uint64_t address, uint64_t *ret);
bool elf_address_of_offset(const ElfCode *code, uint64_t offset, uint64_t *ret);

Elf_Scn *elf_find_section(Elf *elf, const char *name, GElf_Shdr *ret_header);

/* They last as long as the file is open. None if there is no such section. */
PerfCursor elf_section_bytes(Elf *elf, const char *name, uint64_t *ret_address);

BuildId elf_build_id(Elf *elf);

/* Equal as far as perf keeps them: older files pad every id to 20 bytes. */
bool build_id_equal(const BuildId *a, const BuildId *b);

/* In hexadecimal. */
Word build_id_format(const BuildId *id);
bool build_id_parse(const char *text, BuildId *ret);

/* `ab/cdef...`, the id's name in a .build-id directory. */
Word build_id_path(const BuildId *id);

/* Looks by build id and by .gnu_debuglink, on disk only. `path` is where `elf` is. False if none belongs to it. */
bool elf_find_debug_file(Elf *elf, int root_fd, const char *path, ElfFile *ret);
