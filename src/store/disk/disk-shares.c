#include "store/disk/disk-shares.h"

#include <linux/magic.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

#include "store/disk/history-file.h"

#define MIB (UINT64_C(1) << 20)
#define LEAST_WORTH_SHEDDING_FOR MIB

DiskShares disk_shares(uint64_t budget) {
    uint64_t log = MIN(budget / 64, MIB);
    return (DiskShares){
        .file = budget / 8 * 7, .log = log, .journal = MIN(budget / 128, MIB), .batch = log, .record = budget / 20};
}

DiskShares disk_shares_available(const char *file, uint64_t file_bytes, uint64_t budget) {
    DiskShares full = disk_shares(budget);
    struct statvfs disk;
    if (statvfs(".", &disk) < 0 || disk.f_blocks == 0)
        return full;
    uint64_t free_bytes = (uint64_t)disk.f_bavail * disk.f_frsize;
    uint64_t available = history_file_size(file) + free_bytes;
    full.is_short = available < budget;
    if (!full.is_short || available < LEAST_WORTH_SHEDDING_FOR)
        return full;

    DiskShares less = disk_shares(available);
    uint64_t half = (uint64_t)disk.f_blocks * disk.f_frsize / 2;
    less.file = MAX(less.file, MIN(file_bytes, MIN(half, full.file)));
    less.is_short = full.is_short = less.file < full.file;
    /* With no space for a log and none to give back, shedding would gain nothing. */
    return free_bytes >= less.log || file_bytes > less.file ? less : full;
}

bool disk_overwrites_in_place(void) {
    struct statfs disk;
    return statfs(".", &disk) == 0 &&
           (disk.f_type == EXT4_SUPER_MAGIC || disk.f_type == XFS_SUPER_MAGIC || disk.f_type == TMPFS_MAGIC);
}
