#include "decode/perfdata/perf-dso-files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "decode/perfdata/perf-cursor.h"
#include "decode/symbols/perf-map.h"
#include "decode/symbols/symbol-kernel.h"

#define NOTES_SIZE_LIMIT 65536
#define KALLSYMS_SIZE_LIMIT ((size_t)256 << 20)

static void cache_path(const BuildId *id, const char *name, char *ret_path) {
    const char *home = getenv("HOME");
    snprintf(ret_path, PATH_MAX, "%s/.debug/.build-id/%s/%s", home ? home : "", build_id_path(id).text, name);
}

static bool open_if_recorded(int root_fd, const char *path, const Dso *dso, const BuildId *id, ElfFile *ret) {
    if (elf_file_open_beneath(ret, root_fd, path) < 0)
        return false;
    BuildId found = elf_build_id(ret->elf);
    if (id->size ? build_id_equal(id, &found) : file_has_identity(ret->fd, &dso->identity))
        return true;
    elf_file_close(ret);
    return false;
}

static bool open_cached(int root_fd, const char *name, const Dso *dso, const BuildId *id, ElfFile *ret) {
    char path[PATH_MAX];
    cache_path(id, name, path);
    return id->size && open_if_recorded(root_fd, path, dso, id, ret);
}

static bool is_running_release(const char *release) {
    struct utsname host;
    return uname(&host) == 0 && strcmp(host.release, release) == 0;
}

static bool open_own_vdso(const Dso *dso, const BuildId *id, const char *release, ElfFile *ret) {
    if (strcmp(dso->path, VDSO_PATH) != 0 || elf_file_open(ret, vdso_open()) < 0)
        return false;
    BuildId found = elf_build_id(ret->elf);
    if (id->size ? build_id_equal(id, &found) : is_running_release(release))
        return true;
    elf_file_close(ret);
    return false;
}

int dso_read_perf_map(uint32_t pid, Buffer *ret) {
    AUTO_CLOSE int path_fd = open(word_format("/tmp/perf-%u.map", pid).text, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    AUTO_CLOSE int fd = path_fd < 0 ? -1 : path_reopen_regular(path_fd);
    struct stat status;
    bool is_trusted = fd >= 0 && fstat(fd, &status) == 0 && (status.st_uid == 0 || status.st_uid == geteuid());
    return is_trusted && perf_map_read(fd, (MapPosition){0}, ret) == -ENOMEM ? -ENOMEM : 0;
}

void dso_open_elf(const Dso *dso, const BuildId *id, const char *release, ElfFile *ret, ElfFile *ret_debug) {
    AUTO_CLOSE int root_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool found = dso->kind == DSO_FILE
                     ? open_if_recorded(root_fd, dso->path, dso, id, ret) || open_cached(root_fd, "elf", dso, id, ret)
                     : open_cached(root_fd, "vdso", dso, id, ret) || open_own_vdso(dso, id, release, ret);
    if (found && !elf_find_debug_file(ret->elf, root_fd, dso->path, ret_debug))
        open_cached(root_fd, "debug", dso, id, ret_debug);
}

static bool running_kernel_has(const BuildId *id) {
    CLEANUP(buffer_clear) Buffer notes = {0};
    if (file_read(AT_FDCWD, "/sys/kernel/notes", NOTES_SIZE_LIMIT, &notes, NULL) < 0)
        return false;
    for (PerfCursor cursor = {notes.data, notes.size}; cursor.left > 0;) {
        Elf64_Nhdr note = {0};
        perf_take_into(&cursor, &note, sizeof note);
        const char *owner = perf_take(&cursor, (note.n_namesz + UINT64_C(3)) / 4, 4);
        const char *content = perf_take(&cursor, (note.n_descsz + UINT64_C(3)) / 4, 4);
        if (owner && content && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(owner, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
            BuildId running = {.size = (uint8_t)MIN(note.n_descsz, BUILD_ID_SIZE_LIMIT)};
            memcpy(running.bytes, content, running.size);
            return build_id_equal(id, &running);
        }
    }
    return false;
}

/* Returns 1, 0 if the list is of no use, or -ENOMEM. */
static int pack_kallsyms(const char *path, const Dso *kernel, bool may_shift, Buffer *ret_table, uint64_t *ret_shift) {
    CLEANUP(buffer_clear) Buffer text = {0};
    int r = file_read(AT_FDCWD, path, KALLSYMS_SIZE_LIMIT, &text, NULL);
    if (r < 0)
        return r == -ENOMEM ? r : 0;
    uint64_t anchor = kallsyms_address(text.data, kernel->path + strlen(KERNEL_DSO_NAME));
    *ret_shift = anchor - kernel->identity.anchor;
    if (!anchor || !kernel->identity.anchor || (*ret_shift && !may_shift))
        return 0;
    return kallsyms_pack(text.data, ret_table) == -ENOMEM ? -ENOMEM : 1;
}

int dso_pack_kernel(const Dso *kernel, const BuildId *id, const char *release, Buffer *ret_table, uint64_t *ret_shift) {
    bool is_running = id->size ? running_kernel_has(id) : is_running_release(release);
    /* Without a build id, only the same load address shows that it is the same kernel. */
    int r = is_running ? pack_kallsyms(KALLSYMS_PATH, kernel, id->size > 0, ret_table, ret_shift) : 0;
    if (r == 0 && id->size) {
        char path[PATH_MAX];
        cache_path(id, "kallsyms", path);
        r = pack_kallsyms(path, kernel, true, ret_table, ret_shift);
    }
    return MIN(r, 0);
}
