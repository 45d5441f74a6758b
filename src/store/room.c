#include "store/room.h"

#include <linux/magic.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

#include "store/rescue.h"

#define LEAST_WORTH_SHEDDING_FOR (UINT64_C(1) << 20)

Room room_find(const char *file, uint64_t file_bytes, uint64_t budget) {
    Room room = {disk_shares(budget)};
    struct statvfs disk;
    if (statvfs(".", &disk) < 0 || disk.f_blocks == 0)
        return room;
    uint64_t free_bytes = (uint64_t)disk.f_bavail * disk.f_frsize;
    uint64_t available = history_file_size(file) + free_bytes;
    room.is_short = available < budget;
    if (!room.is_short || available < LEAST_WORTH_SHEDDING_FOR)
        return room;

    DiskShares shares = disk_shares(available);
    uint64_t half = (uint64_t)disk.f_blocks * disk.f_frsize / 2;
    shares.file = MAX(shares.file, MIN(file_bytes, MIN(half, room.shares.file)));
    room.is_short = shares.file < room.shares.file;
    /* With no space for a log and none to give back, shedding would gain nothing. */
    if (free_bytes >= shares.log || file_bytes > shares.file)
        room.shares = shares;
    return room;
}

bool room_is_reused(void) {
    struct statfs disk;
    return statfs(".", &disk) == 0 &&
           (disk.f_type == EXT4_SUPER_MAGIC || disk.f_type == XFS_SUPER_MAGIC || disk.f_type == TMPFS_MAGIC);
}
