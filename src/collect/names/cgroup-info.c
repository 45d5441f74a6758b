/* Fills SECTION_CGROUP_INFO for the cgroups that the other collectors put in the epoch, so it samples last. */
#include <string.h>

#include "collect/cgroups/cgroups.h"
#include "collect/names/name-files.h"
#include "collect/names/name-reader.h"
#include "model/section-blame.h"
#include "model/section-cgroups.h"

/* As deep as queries follow ancestors. */
#define LEVEL_LIMIT 64

typedef struct CgroupInfo {
    const CollectContext *context;
    NameFiles *files;
    Workload workload;
    Buffer path;
    Names described; /* in the epoch being sampled */
    Names nameless;  /* to be described again in the next, even if they do not run in it */
} CgroupInfo;

static void stop(void *state) {
    CgroupInfo *info = state;
    name_files_free(info->files);
    workload_clear(&info->workload);
    buffer_clear(&info->path);
    names_clear(&info->nameless);
}

static int start(void *state, CollectContext *context, Error *error) {
    CgroupInfo *info = state;
    *info = (CgroupInfo){.context = context, .files = name_files_new(context)};
    return info->files ? 0 : error_no_memory(error);
}

static int add_text(Epoch *epoch, const Buffer *text, Name *ret) {
    *ret = NAME_EMPTY;
    return text->size > 0 && text->size <= NAME_LENGTH_LIMIT ? names_add(&epoch->names, text->data, ret) : 0;
}

static int add_row(CgroupInfo *info, Epoch *epoch) {
    const char *path = info->path.data;
    const Workload *workload = &info->workload;
    Name name, label, key;
    if (names_find(&info->described, path, &name))
        return 0;
    if (names_add(&info->described, path, &name) < 0)
        return -ENOMEM;
    CgroupLimits limits = cgroups_limits(info->context->cgroups, path);
    if (workload->label.size == 0 && limits.weight == 0 && limits.quota_ns == 0)
        return 0;

    if (names_add(&epoch->names, path, &name) < 0 || add_text(epoch, &workload->label, &label) < 0 ||
        add_text(epoch, &workload->key, &key) < 0)
        return -ENOMEM;
    const uint64_t values[N_CGROUP_INFO_VALUES] = {
        [CGROUP_INFO_WEIGHT] = limits.weight,
        [CGROUP_INFO_QUOTA_NS] = limits.quota_ns,
        [CGROUP_INFO_PERIOD_NS] = limits.period_ns,
    };
    return table_merge_row(&epoch->tables[SECTION_CGROUP_INFO], KEYS(name, label, key), values);
}

static int describe_with_ancestors(CgroupInfo *info, NameSource *source, Epoch *epoch, const char *path) {
    if (path[0] != '/' || !path[1] || names_find(&info->described, path, &(Name){0}))
        return 0;
    workload_clear(&info->workload);
    info->path.size = 0;
    const char *whole = path;
    int r = 0;
    for (size_t level = 0; r >= 0 && *path && path[1] != '/' && level < LEVEL_LIMIT; level++) {
        size_t parent_length = info->path.size, length = 1 + strcspn(path + 1, "/");
        r = buffer_append(&info->path, path, length);
        if (r >= 0)
            r = workload_descend(&info->workload, info->path.data + parent_length + 1, source);
        if (r >= 0)
            r = add_row(info, epoch);
        path += length;
    }
    return name_files_take_miss(info->files) && r >= 0 ? names_add(&info->nameless, whole, &(Name){0}) : r;
}

static int sample(void *state, Epoch *epoch, Error *error) {
    static const struct {
        Section section;
        size_t key;
    } columns[] = {
        {SECTION_CGROUPS, 0}, {SECTION_STARVING, STARVING_KEY_CGROUP}, {SECTION_STARVING, STARVING_KEY_CULPRIT}};

    CgroupInfo *info = state;
    if (!info->context->cgroups)
        return 0;
    NameSource *source = name_files_source(info->files);
    CLEANUP(names_clear) Names earlier = info->nameless;
    info->nameless = (Names){0};
    int r = 0;
    for (Name name = 1; r >= 0 && name < names_count(&earlier); name++)
        r = describe_with_ancestors(info, source, epoch, names_text(&earlier, name));
    for (size_t i = 0; i < N_ELEMENTS(columns); i++) {
        const Table *table = &epoch->tables[columns[i].section];
        for (size_t row = 0; r >= 0 && row < table->n_rows; row++)
            r = describe_with_ancestors(info, source, epoch, epoch_text(epoch, table_keys(table, row)[columns[i].key]));
    }
    names_clear(&info->described);
    epoch->tables[SECTION_CGROUP_INFO].covered_ns = epoch->header.covered_ns;
    return r < 0 ? error_no_memory(error) : 0;
}

static bool reconfigure(void *state) {
    name_files_try_anew(((CgroupInfo *)state)->files);
    return true;
}

static const char *shortfall(void *state) {
    return name_files_shortfall(((CgroupInfo *)state)->files);
}

const Collector cgroup_info_collector = {
    .name = "names",
    .state_size = sizeof(CgroupInfo),
    .settings = &name_settings,
    .services = (const OpenerService *const[]){&name_reader_service, NULL},
    .start = start,
    .reconfigure = reconfigure,
    .sample = sample,
    .sections = SECTION_BIT(SECTION_CGROUP_INFO),
    .shortfall = shortfall,
    .stop = stop,
};
