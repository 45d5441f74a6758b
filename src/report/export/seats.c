#include "report/export/seats.h"

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"

#define FORGET_IDLE_AFTER_NS NS_PER_HOUR
#define WEIGHT_HALF_LIFE_NS (10 * NS_PER_MINUTE)
/* A newcomer must be this much busier to take a seat. */
#define INCUMBENT_ADVANTAGE 4

typedef struct Candidate {
    Seat seat;
    double weight_ns;
    int64_t active_at_ns;
    bool incumbent;
} Candidate;

static double claim(const Candidate *candidate) {
    if (candidate->seat.kind <= SEAT_DETAIL && strcmp(candidate->seat.subject, "/") == 0)
        return INFINITY;
    return candidate->weight_ns * (candidate->incumbent ? INCUMBENT_ADVANTAGE : 1);
}

/* Of equals, a parent comes before its child. */
static int compare_candidates(const void *left, const void *right) {
    const Candidate *a = left, *b = right;
    return COMPARE(claim(b), claim(a)) ?: strcmp(a->seat.subject, b->seat.subject) ?: strcmp(a->seat.victim, b->seat.victim);
}

static bool is_eligible(const Totals *next, Seat seat, SeatKind kind) {
    return seat.kind == kind && (kind != SEAT_DETAIL || totals_have_seat(next, (Seat){SEAT_CGROUP, seat.subject}));
}

int seats_assign(const Totals *old, const Totals *claims, SeatKind kind, size_t limit, Totals *next) {
    AUTO_FREE Candidate *candidates = calloc(old->seats.n_rows + claims->seats.n_rows + 1, sizeof *candidates);
    if (!candidates)
        return -ENOMEM;
    int64_t now_ns = next->until_ns;
    double decay = exp2(-fmax(0, (double)now_ns - (double)old->until_ns) / WEIGHT_HALF_LIFE_NS);
    size_t n = 0;
    for (size_t row = 0; row < old->seats.n_rows; row++) {
        Seat seat = totals_seat(old, row);
        const uint64_t *past = table_values(&old->seats, row), *lately = totals_find_seat(claims, seat);
        int64_t active_at_ns = lately ? now_ns : (int64_t)past[SEAT_ACTIVE_AT_NS];
        double weight_ns = (double)past[SEAT_WEIGHT_NS] * decay + (lately ? (double)lately[SEAT_WEIGHT_NS] : 0);
        if (is_eligible(next, seat, kind) && active_at_ns > now_ns - FORGET_IDLE_AFTER_NS)
            candidates[n++] = (Candidate){seat, weight_ns, active_at_ns, true};
    }
    for (size_t row = 0; row < claims->seats.n_rows; row++) {
        Seat seat = totals_seat(claims, row);
        if (is_eligible(next, seat, kind) && !totals_have_seat(old, seat))
            candidates[n++] = (Candidate){seat, (double)table_values(&claims->seats, row)[SEAT_WEIGHT_NS], now_ns};
    }
    ARRAY_SORT(candidates, n, compare_candidates);

    int n_left_out = 0;
    for (size_t i = 0; i < n; i++)
        if (i >= limit)
            n_left_out += candidates[i].active_at_ns == now_ns;
        else if (totals_give_seat(next, candidates[i].seat, (uint64_t)fmin(candidates[i].weight_ns, 0x1p63),
                                  candidates[i].active_at_ns) < 0)
            return -ENOMEM;
    return n_left_out;
}
