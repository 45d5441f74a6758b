#include "store/cursors.h"

#include "base/clock.h"

#define LIFETIME_NS NS_PER_MINUTE

static Cursor *choose(Cursors *cursors, uint64_t done) {
    Cursor *oldest = cursors->items;
    for (Cursor *cursor = cursors->items; cursor < cursors->items + CURSOR_LIMIT; cursor++) {
        if (done > 0 && cursor->planned == done)
            return cursor;
        oldest = cursor->expires_ns < oldest->expires_ns ? cursor : oldest;
    }
    return oldest;
}

Cursor *cursor_set(Cursors *cursors, Cursor *cursor, uint64_t done, uint64_t planned) {
    cursor = cursor ? cursor : choose(cursors, done);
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
