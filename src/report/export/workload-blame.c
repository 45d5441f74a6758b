#include "report/export/workload-blame.h"

#include <string.h>

#include "report/export/seats.h"

/*
 * A hog waits too, and each of its threads does while its victim runs. Counted, that would make the victim the noisier
 * of the two.
 */
static bool suffers_from_neighbours(const Frame *frame, const CgroupNode *node) {
    Figures own = frame_figures(frame, own_tasks_of(node));
    uint64_t behind_others_ns = own.sums.causes[CAUSE_NEIGHBOUR];
    return !waits_by_design(frame, &own.sums) && own.sums.causes[CAUSE_SELF] <= behind_others_ns &&
           !(hardly_sleeps(&own) && behind_others_ns < own.of[FIELD_CPU_TIME].value);
}

static const char *workload_of(const Frame *frame, const char **known, Name name) {
    const char *path = epoch_text(frame->epoch, name);
    if (!known[name])
        known[name] = cgroup_tree_place(&frame->tree, path).workload;
    return *known[name] ? known[name] : path;
}

static int claim_pairs(const Frame *frame, Totals *claims) {
    const Table *table = &frame->epoch->tables[SECTION_BLAME];
    AUTO_FREE bool *suffers = calloc(frame->tree.n_nodes + 1, sizeof *suffers);
    AUTO_FREE const char **workloads = calloc(names_count(&frame->epoch->names), sizeof *workloads);
    if (!suffers || !workloads)
        return -ENOMEM;
    for (size_t i = 0; i < frame->tree.n_nodes; i++)
        suffers[i] = suffers_from_neighbours(frame, &frame->tree.nodes[i]);

    for (size_t row = 0; row < table->n_rows; row++) {
        const uint32_t *keys = table_keys(table, row);
        if (keys[BLAME_KEY_KIND] != BLAME_HELD)
            continue;
        const CgroupNode *node = cgroup_tree_owner(&frame->tree, epoch_text(frame->epoch, keys[BLAME_KEY_VICTIM]));
        if (!node || !suffers[cgroup_number(&frame->tree, node)])
            continue;
        Seat pair = {SEAT_PAIR, workload_of(frame, workloads, keys[BLAME_KEY_CULPRIT]),
                     workload_of(frame, workloads, keys[BLAME_KEY_VICTIM])};
        if (strcmp(pair.subject, pair.victim) != 0 &&
            totals_give_seat(claims, pair, table_values(table, row)[BLAME_NS], 0) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* Those that have no seat of this kind join the claims to one of the next. */
static int book(const Totals *old, const Totals *claims, SeatKind kind, size_t limit, Totals *next, Totals *rest) {
    int r = seats_assign(old, claims, kind, limit, next);
    for (size_t row = 0; r >= 0 && row < claims->seats.n_rows; row++) {
        Seat seat = totals_seat(claims, row);
        uint64_t ns = table_values(&claims->seats, row)[SEAT_WEIGHT_NS];
        SeriesKey key = {FAMILY_BLAME, seat.subject, kind == SEAT_PAIR ? seat.victim : CGROUP_OTHER};
        bool has_seat = totals_have_seat(next, seat) && series_seat(&key).kind == kind;
        r = has_seat ? totals_add_to_series(next, &key, ns)
            : rest   ? totals_give_seat(rest, (Seat){SEAT_CULPRIT, seat.subject}, ns, 0)
                     : totals_add_to_series(next, &(SeriesKey){FAMILY_BLAME, CGROUP_OTHER, CGROUP_OTHER}, ns);
    }
    return MIN(r, 0);
}

int workload_blame_add(const Totals *old, const Frame *frame, size_t n_pairs, Totals *next) {
    CLEANUP(totals_clear) Totals pairs, culprits;
    totals_init(&pairs, 0);
    totals_init(&culprits, 0);
    return claim_pairs(frame, &pairs) ?: book(old, &pairs, SEAT_PAIR, n_pairs, next, &culprits)
           ?: book(old, &culprits, SEAT_CULPRIT, n_pairs / 2, next, NULL);
}
