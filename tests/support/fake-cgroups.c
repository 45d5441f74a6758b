#include "tests/support/fake-cgroups.h"

#include <ftw.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "tests/support/unit.h"

static char *full_path(const FakeCgroups *fake, const char *path) {
    char *full = text_format("%s/%s", fake->top, path);
    require(full);
    return full;
}

void fake_cgroups_write(const FakeCgroups *fake, const char *path, const char *text) {
    AUTO_FREE char *full = full_path(fake, path);
    AUTO_FCLOSE FILE *file = fopen(full, "we");
    require(file && fputs(text, file) >= 0);
}

uint64_t fake_cgroups_make(const FakeCgroups *fake, const char *path) {
    AUTO_FREE char *full = full_path(fake, path);
    AUTO_FREE char *members = text_format("%s/cgroup.procs", path);
    struct stat status;
    require(members && mkdir(full, 0700) == 0 && stat(full, &status) == 0);
    fake_cgroups_write(fake, members, "");
    return status.st_ino;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

void fake_cgroups_remove(const FakeCgroups *fake, const char *path) {
    AUTO_FREE char *full = full_path(fake, path);
    require(nftw(full, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
}

void fake_cgroups_start(FakeCgroups *fake) {
    /* Like cgroupfs, tmpfs does not use an inode number again. */
    *fake = (FakeCgroups){.top = "/dev/shm/perfcmp-cgroups-XXXXXX", .cgroups = calloc(1, cgroups_collector.state_size)};
    require(fake->cgroups && mkdtemp(fake->top));
    fake_cgroups_make(fake, "v1");
    fake_cgroups_make(fake, "v2");
    CgroupMounts mounts = {.cpu_version = CGROUP_CPU_V1};
    snprintf(mounts.cpu, sizeof mounts.cpu, "%s/v1", fake->top);
    snprintf(mounts.v2, sizeof mounts.v2, "%s/v2", fake->top);
    Error error;
    require_ok(cgroups_open(fake->cgroups, &fake->context, &mounts, &error), error);
}

void fake_cgroups_stop(FakeCgroups *fake) {
    cgroups_collector.stop(fake->cgroups);
    free(fake->cgroups);
    fake_cgroups_remove(fake, "");
}

Epoch *fake_cgroups_sample(FakeCgroups *fake) {
    Epoch *epoch = epoch_new();
    require(epoch);
    epoch->header.covered_ns = NS_PER_SECOND;
    fake->context.marks[MARK_LIMIT][0] = '\0';
    Error error;
    require_ok(cgroups_collector.sample(fake->cgroups, epoch, &error), error);
    return epoch;
}
