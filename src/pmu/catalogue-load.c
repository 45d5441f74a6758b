/*
 * Finds a CPU's files in a tree laid out like perf's. The built-in tree adds two things to mapfile.csv, so that
 * families can share files: a row may name several folders, separated by `;`, of which a later one replaces entries of
 * an earlier one; and its type may be one PMU of a hybrid CPU.
 */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/embedded.h"
#include "base/file.h"
#include "base/text.h"
#include "pmu/catalogue-json.h"

#define FILE_SIZE_LIMIT ((size_t)8 << 20)
#define MAPFILE_SIZE_LIMIT ((size_t)64 << 10)
#define MAPFILE_TYPE_LIMIT 8

extern const EmbeddedFile builtin_catalogue[];

typedef int (*FileReader)(CatalogueReader *reader, const char *text, size_t size, Error *error);

static int read_text(CatalogueReader *reader, const char *name, const char *text, size_t size, FileReader read_one,
                     Error *error) {
    int r = read_one(reader, text, size, error);
    if (r < 0)
        error_prefix(error, "%s", name);
    return r;
}

static int read_file(CatalogueReader *reader, const char *path, FileReader read_one, Error *error) {
    CLEANUP(buffer_clear) Buffer buffer = {0};
    int r = file_read(AT_FDCWD, path, FILE_SIZE_LIMIT, &buffer, error);
    return r < 0 ? r : read_text(reader, path, buffer.data, buffer.size, read_one, error);
}

static bool is_json_name(const char *name) {
    const char *dot = strrchr(name, '.');
    return name[0] != '.' && dot && strcasecmp(dot, ".json") == 0 && !strchr(name, '/');
}

static int is_json_entry(const struct dirent *entry) {
    return is_json_name(entry->d_name);
}

static int read_built_in_folder(CatalogueReader *reader, const char *folder, FileReader read_one, Error *error) {
    int r = 0;
    for (const EmbeddedFile *file = builtin_catalogue; file->name && r >= 0; file++) {
        const char *name = text_after(file->name, folder);
        if (name && name[0] == '/' && is_json_name(name + 1))
            r = read_text(reader, file->name, file->text, file->size, read_one, error);
    }
    return r;
}

/* For a folder on disk, returns how many files it read. */
static int read_folder(CatalogueReader *reader, const char *folder, FileReader read_one, Error *error) {
    if (reader->origin == ORIGIN_BUILT_IN)
        return read_built_in_folder(reader, folder, read_one, error);

    AUTO_FREE struct dirent **entries = NULL;
    int n = scandir(folder, &entries, is_json_entry, alphasort);
    if (n < 0)
        return error_system(error, errno, "cannot read %s", folder);
    int r = 0;
    for (int i = 0; i < n; i++) {
        AUTO_FREE char *path = text_format("%s/%s", folder, entries[i]->d_name);
        if (r >= 0)
            r = path ? read_file(reader, path, read_one, error) : error_no_memory(error);
        free(entries[i]);
    }
    return r < 0 ? r : n;
}

static int read_model(CatalogueReader *reader, const char *base, char *folders, Error *error) {
    int r = 0;
    while (folders && r >= 0) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", base, strsep(&folders, ";"));
        if (reader->origin == ORIGIN_LOADED && access(path, F_OK) < 0)
            return error_set(error, ENODEV, "%s/mapfile.csv maps %s to %s, which is missing", base,
                             reader->catalogue->cpuid.text, path);
        r = read_folder(reader, path, catalogue_read_json, error);
    }
    return r;
}

/*
 * GenuineIntel-6-6[AC],v1.26,icelakex,core
 *
 * Of each type, the first row that matches counts. Returns how many did.
 */
static int read_mapfile(CatalogueReader *reader, const char *base, char *text, Error *error) {
    const char *types[MAPFILE_TYPE_LIMIT];
    size_t n_types = 0;
    int r = read_folder(reader, base, catalogue_read_standard_json, error);
    while (text && r >= 0 && n_types < N_ELEMENTS(types)) {
        char *row = strsep(&text, "\n");
        char *fields[4] = {0};
        for (size_t i = 0; i < N_ELEMENTS(fields) && row; i++)
            fields[i] = text_strip(strsep(&row, ","));
        bool wanted =
            fields[3] && fields[0][0] != '#' && (strcmp(fields[3], "core") == 0 || pmu_name_is_core(fields[3]));
        for (size_t i = 0; i < n_types && wanted; i++)
            wanted = strcmp(types[i], fields[3]) != 0;
        int matches = wanted ? cpuid_matches(&reader->catalogue->cpuid, fields[0]) : 0;
        if (matches < 0)
            return error_no_memory(error);
        if (!matches)
            continue;
        types[n_types++] = fields[3];
        reader->unit = text_after(fields[3], "cpu_") ? fields[3] : "";
        r = read_model(reader, base, fields[2], error);
    }
    return r < 0 ? r : (int)n_types;
}

int catalogue_load(Catalogue *catalogue, const CpuId *cpuid, Error *error) {
    CLEANUP(catalogue_reader_clear) CatalogueReader reader = {catalogue, ORIGIN_BUILT_IN, ""};
    catalogue->cpuid = *cpuid;
    int r = read_folder(&reader, "common", catalogue_read_json, error);
    if (r < 0 || !cpuid->text[0])
        return r;

    const char *architecture = cpuid_architecture(cpuid);
    for (const EmbeddedFile *file = builtin_catalogue; file->name; file++) {
        const char *name = text_after(file->name, architecture);
        if (!name || strcmp(name, "/mapfile.csv") != 0)
            continue;
        AUTO_FREE char *mapfile = strdup(file->text);
        r = mapfile ? read_folder(&reader, "standard", catalogue_read_standard_json, error) : error_no_memory(error);
        if (r >= 0)
            r = read_mapfile(&reader, architecture, mapfile, error);
        catalogue->knows_cpu = r > 0;
    }
    return MIN(r, 0);
}

static bool has_mapfile(const char *base) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/mapfile.csv", base) < (int)sizeof path && access(path, F_OK) == 0;
}

static int load_tree(CatalogueReader *reader, const char *base, Error *error) {
    const char *cpuid = reader->catalogue->cpuid.text;
    if (!*cpuid)
        return error_set(error, ENODEV, "%s is arranged by CPU, and the CPU is not known", base);

    CLEANUP(buffer_clear) Buffer mapfile = {0};
    AUTO_FREE char *path = text_format("%s/mapfile.csv", base);
    int r = path ? file_read(AT_FDCWD, path, MAPFILE_SIZE_LIMIT, &mapfile, error) : error_no_memory(error);
    if (r >= 0)
        r = read_mapfile(reader, base, mapfile.data, error);
    return r == 0 ? error_set(error, ENODEV, "%s has no row for %s", path, cpuid) : MIN(r, 0);
}

int catalogue_load_path(Catalogue *catalogue, const char *path, Error *error) {
    CLEANUP(catalogue_reader_clear) CatalogueReader reader = {catalogue, ORIGIN_LOADED, ""};
    struct stat status;
    if (stat(path, &status) < 0)
        return error_system(error, errno, "cannot read %s", path);
    if (!S_ISDIR(status.st_mode))
        return read_file(&reader, path, catalogue_read_json, error);

    static const char *const between[] = {"", "/arch"};
    for (size_t i = 0; i < N_ELEMENTS(between); i++) {
        char base[PATH_MAX];
        snprintf(base, sizeof base, "%s%s/%s", path, between[i], cpuid_architecture(&catalogue->cpuid));
        if (has_mapfile(base))
            return load_tree(&reader, base, error);
    }
    if (has_mapfile(path))
        return load_tree(&reader, path, error);
    int r = read_folder(&reader, path, catalogue_read_json, error);
    return r == 0 ? error_set(error, ENOENT, "%s has neither a mapfile.csv for this architecture nor JSON files", path)
                  : MIN(r, 0);
}
