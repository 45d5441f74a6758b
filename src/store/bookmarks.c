#include "store/bookmarks.h"

#include "base/clock.h"

#define LIFETIME_NS NS_PER_MINUTE

static Bookmark *oldest(Bookmarks *bookmarks) {
    Bookmark *found = &bookmarks->items[0];
    for (size_t i = 1; i < BOOKMARK_LIMIT; i++)
        if (bookmarks->items[i].expires_ns < found->expires_ns)
            found = &bookmarks->items[i];
    return found;
}

Bookmark *bookmark_set(Bookmarks *bookmarks, Bookmark *bookmark, uint64_t done, uint64_t planned) {
    bookmark = bookmark ? bookmark : oldest(bookmarks);
    *bookmark = (Bookmark){done, planned, clock_now_ns(CLOCK_MONOTONIC) + LIFETIME_NS};
    return bookmark;
}

static bool divides(uint64_t epoch, const EpochHeader *sum) {
    return sum->first <= epoch && epoch < sum->last;
}

bool bookmarks_divide(const Bookmarks *bookmarks, const EpochHeader *sum) {
    for (const Bookmark *bookmark = bookmarks->items; bookmark < bookmarks->items + BOOKMARK_LIMIT; bookmark++)
        if ((divides(bookmark->done, sum) || divides(bookmark->planned, sum)) &&
            clock_now_ns(CLOCK_MONOTONIC) < bookmark->expires_ns)
            return true;
    return false;
}
