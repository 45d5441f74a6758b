#include "store/cursors.h"

#include "base/clock.h"

#define LIFETIME_NS NS_PER_MINUTE

static Cursor *oldest(Cursors *cursors) {
    Cursor *found = &cursors->items[0];
    for (size_t i = 1; i < CURSOR_LIMIT; i++)
        if (cursors->items[i].expires_ns < found->expires_ns)
            found = &cursors->items[i];
    return found;
}

Cursor *cursor_set(Cursors *cursors, Cursor *cursor, uint64_t done, uint64_t planned) {
    cursor = cursor ? cursor : oldest(cursors);
    *cursor = (Cursor){done, planned, clock_now_ns(CLOCK_MONOTONIC) + LIFETIME_NS};
    return cursor;
}

static bool divides(uint64_t epoch, const EpochHeader *sum) {
    return sum->first <= epoch && epoch < sum->last;
}

bool cursors_divide(const Cursors *cursors, const EpochHeader *sum) {
    for (const Cursor *cursor = cursors->items; cursor < cursors->items + CURSOR_LIMIT; cursor++)
        if ((divides(cursor->done, sum) || divides(cursor->planned, sum)) &&
            clock_now_ns(CLOCK_MONOTONIC) < cursor->expires_ns)
            return true;
    return false;
}
