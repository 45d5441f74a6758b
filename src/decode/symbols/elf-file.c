#include "decode/symbols/elf-file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/file.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

int path_open_beneath(int root_fd, const char *path) {
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    long fd = syscall(__NR_openat2, root_fd, path, &how, sizeof how);
    return fd < 0 ? negative_errno() : (int)fd;
}

int path_reopen_regular(int path_fd) {
    struct stat status;
    if (fstat(path_fd, &status) < 0)
        return negative_errno();
    if (!S_ISREG(status.st_mode) || status.st_size == 0)
        return -ENOEXEC;
    int fd = open(word_format("/proc/self/fd/%d", path_fd).text, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return fd < 0 ? negative_errno() : fd;
}

bool file_has_identity(int fd, const FileIdentity *identity) {
    struct stat status;
    /* An overlay puts its layer into the high bits. */
    if (fstat(fd, &status) < 0 || (uint32_t)status.st_ino != (uint32_t)identity->inode)
        return false;
    /* A rebuilt program often gets the number of the file that it replaces. */
    long generation = 0;
    return identity->generation == 0 || ioctl(fd, FS_IOC_GETVERSION, &generation) < 0 ||
           (uint32_t)generation == (uint32_t)identity->generation;
}

int elf_file_open(ElfFile *file, int fd) {
    if (fd < 0)
        return fd;
    elf_version(EV_CURRENT);
    /* Read, not mapped: a file that shrinks meanwhile would raise SIGBUS. */
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    if (elf_kind(elf) != ELF_K_ELF) {
        elf_end(elf);
        close(fd);
        return -ENOEXEC;
    }
    *file = (ElfFile){elf, fd};
    return 0;
}

int elf_file_open_beneath(ElfFile *file, int root_fd, const char *path) {
    AUTO_CLOSE int path_fd = path_open_beneath(root_fd, path);
    return path_fd < 0 ? path_fd : elf_file_open(file, path_reopen_regular(path_fd));
}

int vdso_open(void) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)
    AUTO_CLOSE int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (fd < 0 || file_write_all(fd, header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize) < 0)
        return -ENOEXEC;
    return take_fd(&fd);
}

void elf_file_close(ElfFile *file) {
    if (file->elf) {
        elf_end(file->elf);
        close(file->fd);
    }
    *file = (ElfFile){0};
}

ElfCode elf_code(Elf *elf) {
    GElf_Ehdr header;
    ElfCode code = {0};
    if (gelf_getehdr(elf, &header))
        code = (ElfCode){.machine = header.e_machine, .entry = header.e_entry};
    GElf_Phdr segment;
    for (int i = 0; code.n_segments < CODE_SEGMENT_LIMIT && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
            code.segments[code.n_segments++] = segment;
    return code;
}

bool elf_offset_of_address(const ElfCode *code, uint64_t address, uint64_t *ret) {
    for (const GElf_Phdr *segment = code->segments; segment < code->segments + code->n_segments; segment++)
        if (address - segment->p_vaddr < segment->p_filesz) {
            *ret = address - segment->p_vaddr + segment->p_offset;
            return true;
        }
    return false;
}

bool elf_address_of_offset(const ElfCode *code, uint64_t offset, uint64_t *ret) {
    for (const GElf_Phdr *segment = code->segments; segment < code->segments + code->n_segments; segment++)
        if (offset - segment->p_offset < segment->p_filesz) {
            *ret = offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    return false;
}

Elf_Scn *elf_find_section(Elf *elf, const char *name, GElf_Shdr *ret_header) {
    size_t names;
    for (Elf_Scn *section = NULL; elf_getshdrstrndx(elf, &names) == 0 && (section = elf_nextscn(elf, section));) {
        const char *found = gelf_getshdr(section, ret_header) ? elf_strptr(elf, names, ret_header->sh_name) : NULL;
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

PerfCursor elf_section_bytes(Elf *elf, const char *name, uint64_t *ret_address) {
    GElf_Shdr header = {0};
    const Elf_Data *data = elf_rawdata(elf_find_section(elf, name, &header), NULL);
    *ret_address = data ? header.sh_addr : 0;
    return data && data->d_buf ? (PerfCursor){data->d_buf, data->d_size} : (PerfCursor){0};
}

BuildId elf_build_id(Elf *elf) {
    BuildId id = {0};
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    if (size > 0) {
        id.size = (uint8_t)MIN(size, BUILD_ID_SIZE_LIMIT);
        memcpy(id.bytes, bytes, id.size);
    }
    return id;
}

bool build_id_equal(const BuildId *a, const BuildId *b) {
    uint8_t padded[2][BUILD_ID_SIZE_LIMIT] = {0};
    memcpy(padded[0], a->bytes, a->size);
    memcpy(padded[1], b->bytes, b->size);
    return a->size > 0 && memcmp(padded[0], padded[1], BUILD_ID_SIZE_LIMIT) == 0;
}

Word build_id_format(const BuildId *id) {
    Word text = {""};
    for (size_t i = 0; i < MIN(id->size, BUILD_ID_SIZE_LIMIT); i++)
        snprintf(text.text + 2 * i, 3, "%02x", id->bytes[i]);
    return text;
}

bool build_id_parse(const char *text, BuildId *ret) {
    size_t n_digits = strspn(text, "0123456789abcdef");
    *ret = (BuildId){0};
    for (; ret->size < MIN(n_digits / 2, (size_t)BUILD_ID_SIZE_LIMIT); text += 2)
        ret->bytes[ret->size++] = (uint8_t)strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
    return ret->size > 0 && !*text;
}

Word build_id_path(const BuildId *id) {
    Word text = build_id_format(id);
    return id->size ? word_format("%.2s/%s", text.text, text.text + 2) : text;
}

/* The CRC-32 that .gnu_debuglink holds. */
static uint32_t debug_link_checksum(int fd) {
    uint32_t crc = UINT32_MAX;
    uint8_t bytes[16384];
    ssize_t n;
    for (off_t at = 0; (n = pread(fd, bytes, sizeof bytes, at)) > 0; at += n)
        for (ssize_t i = 0; i < n; i++) {
            crc ^= bytes[i];
            for (int bit = 0; bit < 8; bit++)
                crc = crc >> 1 ^ (crc & 1 ? UINT32_C(0xedb88320) : 0);
        }
    return ~crc;
}

static bool open_debug_file(int root_fd, const char *path, const BuildId *id, uint32_t checksum, ElfFile *ret) {
    if (elf_file_open_beneath(ret, root_fd, path) < 0)
        return false;
    BuildId found = elf_build_id(ret->elf);
    if (id->size ? build_id_equal(id, &found) : debug_link_checksum(ret->fd) == checksum)
        return true;
    elf_file_close(ret);
    return false;
}

bool elf_find_debug_file(Elf *elf, int root_fd, const char *path, ElfFile *ret) {
    BuildId id = elf_build_id(elf);
    char candidate[PATH_MAX];
    snprintf(candidate, sizeof candidate, DEBUG_DIRECTORY "/.build-id/%s.debug", build_id_path(&id).text);
    if (id.size && open_debug_file(root_fd, candidate, &id, 0, ret))
        return true;

    static const char *const around_directory[][2] = {{"", ""}, {"", ".debug/"}, {DEBUG_DIRECTORY, ""}};
    GElf_Word checksum;
    const char *link = dwelf_elf_gnu_debuglink(elf, &checksum);
    int directory_length = (int)(basename(path) - path);
    for (size_t i = 0; link && i < N_ELEMENTS(around_directory); i++) {
        snprintf(candidate, sizeof candidate, "%s%.*s%s%s", around_directory[i][0], directory_length, path,
                 around_directory[i][1], link);
        /* The link may have the program's own name. */
        if (strcmp(candidate, path) != 0 && open_debug_file(root_fd, candidate, &id, checksum, ret))
            return true;
    }
    return false;
}
