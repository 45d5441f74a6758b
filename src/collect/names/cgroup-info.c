/* Fills SECTION_CGROUP_INFO for the cgroups that the other collectors put in the epoch, so it samples last. */
#include <string.h>

#include "base/clock.h"
#include "collect/cgroups/cgroups.h"
#include "collect/names/name-files.h"
#include "collect/names/name-reader.h"
#include "model/section-blame.h"
#include "model/section-cgroups.h"

/* As deep as queries follow ancestors. */
#define LEVEL_LIMIT 64

/* Names are worked out again this often, which also asks again for those that are missing. */
#define DESCRIPTIONS_LAST_NS (45 * NS_PER_SECOND)

/* What one of the epoch's names is as a cgroup. */
typedef struct Description {
    bool is_known;
    bool lacks_name; /* it or an ancestor is shown by its id */
    Name parent;
    Name label;
    Name workload;
    uint64_t id;    /* for cgroups_limits() */
    uint64_t round; /* the last that had its row */
} Description;

typedef struct CgroupInfo {
    const CollectContext *context;
    NameFiles *files;
    Workload workload;
    Buffer path;
    Names nameless; /* to be described again in the next epoch, even if they do not run in it */

    uint64_t round;
    ARRAY_OF(Description) descriptions; /* by names of this generation */
    uint64_t generation;
    int64_t described_ns;
    uint64_t n_answers;
} CgroupInfo;

static void stop(void *state) {
    CgroupInfo *info = state;
    name_files_free(info->files);
    workload_clear(&info->workload);
    buffer_clear(&info->path);
    names_clear(&info->nameless);
    free(info->descriptions.items);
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

/* NULL without memory. */
static Description *description_of(CgroupInfo *info, Name name) {
    while (info->descriptions.n <= name)
        if (ARRAY_APPEND(info->descriptions, (Description){0}) < 0)
            return NULL;
    return &info->descriptions.items[name];
}

/* Turns the parent's name into its child's. */
static int describe_level(CgroupInfo *info, Epoch *epoch, Name *name) {
    Description fresh = {true, name_files_lacks_name(info->files), *name}, *kept;
    if (names_add(&epoch->names, info->path.data, name) < 0 ||
        add_text(epoch, &info->workload.label, &fresh.label) < 0 ||
        add_text(epoch, &info->workload.key, &fresh.workload) < 0 || !(kept = description_of(info, *name)))
        return -ENOMEM;
    fresh.id = kept->id;
    fresh.round = kept->round;
    *kept = fresh;
    return 0;
}

/* Gives the name of the last level that it described, which for a pool is its parent. */
static int describe_with_ancestors(CgroupInfo *info, NameSource *source, Epoch *epoch, const char *path, Name *ret) {
    workload_clear(&info->workload);
    info->path.size = 0;
    const char *whole = path;
    int r = 0;
    *ret = NAME_EMPTY;
    for (size_t level = 0; r >= 0 && *path == '/' && path[1] && path[1] != '/' && level < LEVEL_LIMIT; level++) {
        size_t parent_length = info->path.size, length = 1 + strcspn(path + 1, "/");
        r = buffer_append(&info->path, path, length);
        r = r ?: workload_descend(&info->workload, info->path.data + parent_length + 1, source) ?: describe_level(info, epoch, ret);
        path += length;
    }
    return name_files_take_miss(info->files) && r >= 0 ? names_add(&info->nameless, whole, &(Name){0}) : r;
}

static int add_rows(CgroupInfo *info, Epoch *epoch, Name name) {
    for (Description *cgroup; name && (cgroup = &info->descriptions.items[name])->round != info->round;
         name = cgroup->parent) {
        cgroup->round = info->round;
        CgroupLimits limits = cgroups_limits(info->context->cgroups, epoch_text(epoch, name), &cgroup->id);
        if (!cgroup->label && limits.weight == 0 && limits.quota_ns == 0)
            continue;
        Table *table = &epoch->tables[SECTION_CGROUP_INFO];
        if (table_append(table, KEYS(name, cgroup->label, cgroup->workload), 1) < 0)
            return -ENOMEM;
        uint64_t *values = table_values(table, table->n_rows - 1);
        values[CGROUP_INFO_WEIGHT] = limits.weight;
        values[CGROUP_INFO_QUOTA_NS] = limits.quota_ns;
        values[CGROUP_INFO_PERIOD_NS] = limits.period_ns;
    }
    return 0;
}

static int add_cgroup(CgroupInfo *info, NameSource *source, Epoch *epoch, Name name) {
    bool is_known = name < info->descriptions.n && info->descriptions.items[name].is_known;
    int r = is_known ? 0 : describe_with_ancestors(info, source, epoch, epoch_text(epoch, name), &name);
    return r ?: add_rows(info, epoch, name);
}

static void forget_outdated(CgroupInfo *info, const Epoch *epoch) {
    info->descriptions.n = info->generation == epoch->names.generation ? info->descriptions.n : 0;
    bool are_old = epoch->header.span.end_ns - info->described_ns > DESCRIPTIONS_LAST_NS;
    uint64_t n_answers = name_files_count_answers(info->files);
    for (size_t i = 0; (are_old || n_answers != info->n_answers) && i < info->descriptions.n; i++)
        info->descriptions.items[i].is_known &= !are_old && !info->descriptions.items[i].lacks_name;
    info->described_ns = are_old ? epoch->header.span.end_ns : info->described_ns;
    info->n_answers = n_answers;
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
    info->round++;
    forget_outdated(info, epoch);
    int r = 0;
    for (Name name = 1, described; r >= 0 && name < names_count(&earlier); name++)
        r = describe_with_ancestors(info, source, epoch, names_text(&earlier, name), &described)
                ?: add_rows(info, epoch, described);
    for (size_t i = 0; i < N_ELEMENTS(columns); i++) {
        const Table *table = &epoch->tables[columns[i].section];
        for (size_t row = 0; r >= 0 && row < table->n_rows; row++)
            r = add_cgroup(info, source, epoch, table_keys(table, row)[columns[i].key]);
    }
    info->generation = r < 0 ? 0 : epoch->names.generation;
    epoch->tables[SECTION_CGROUP_INFO].covered_ns = epoch->header.covered_ns;
    return r < 0 ? error_no_memory(error) : 0;
}

static bool reconfigure(void *state) {
    CgroupInfo *info = state;
    name_files_try_anew(info->files);
    info->descriptions.n = 0;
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
