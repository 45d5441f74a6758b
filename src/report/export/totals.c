#include "report/export/totals.h"

#include <string.h>

#include "model/section-cgroups.h"

#define STORED_BUCKETS_PER_PART 4

static const KeyColumn series_keys[N_SERIES_KEYS] = {
    {"family", KEY_NUMBER}, {"subject", KEY_NAME}, {"detail", KEY_NAME}, {"part", KEY_NUMBER}};
static const ValueColumn series_values[] = {{"value", MERGE_SUM}};
static const Schema series_schema = {.name = "series", SCHEMA_COLUMNS(series_keys, series_values)};

static const KeyColumn seat_keys[] = {{"kind", KEY_NUMBER}, {"subject", KEY_NAME}, {"victim", KEY_NAME}};
static const ValueColumn seat_values[] = {{"weight_ns", MERGE_SUM}, {"active_at_ns", MERGE_LATEST}};
static const Schema seats_schema = {.name = "seats", SCHEMA_COLUMNS(seat_keys, seat_values)};

uint64_t wait_part_end_ns(uint32_t part) {
    return part + 1 < N_WAIT_PARTS ? wait_bucket_end_ns(((size_t)part + 1) * STORED_BUCKETS_PER_PART) : UINT64_MAX;
}

void totals_init(Totals *totals, int64_t from_ns) {
    *totals = (Totals){.series.schema = &series_schema, .seats.schema = &seats_schema, .until_ns = from_ns};
}

void totals_clear(Totals *totals) {
    names_clear(&totals->names);
    table_clear(&totals->series);
    table_clear(&totals->seats);
}

int totals_add_to_series(Totals *totals, const SeriesKey *key, uint64_t value) {
    uint32_t keys[N_SERIES_KEYS] = {[SERIES_KEY_FAMILY] = key->family, [SERIES_KEY_PART] = key->part};
    int r = names_add(&totals->names, key->subject ? key->subject : "", &keys[SERIES_KEY_SUBJECT]);
    if (r >= 0)
        r = names_add(&totals->names, key->detail ? key->detail : "", &keys[SERIES_KEY_DETAIL]);
    if (r >= 0 && key->family == FAMILY_CGROUP_INFO)
        r = names_add(&totals->names, key->workload ? key->workload : "", &keys[SERIES_KEY_PART]);
    return r < 0 ? r : table_merge_row(&totals->series, keys, &value);
}

SeriesKey totals_series_key(const Totals *totals, size_t row) {
    const uint32_t *keys = table_keys(&totals->series, row);
    bool is_info = keys[SERIES_KEY_FAMILY] == FAMILY_CGROUP_INFO;
    return (SeriesKey){
        .family = (Family)keys[SERIES_KEY_FAMILY],
        .subject = names_text(&totals->names, keys[SERIES_KEY_SUBJECT]),
        .detail = names_text(&totals->names, keys[SERIES_KEY_DETAIL]),
        .part = is_info ? 0 : keys[SERIES_KEY_PART],
        .workload = is_info ? names_text(&totals->names, keys[SERIES_KEY_PART]) : NULL,
    };
}

Seat series_seat(const SeriesKey *key) {
    if (key->family < FAMILY_BLAME)
        return (Seat){SEAT_NOT_NEEDED};
    if (key->family == FAMILY_BLAME && strcmp(key->detail, CGROUP_OTHER) != 0)
        return (Seat){SEAT_PAIR, key->subject, key->detail};
    if (key->family == FAMILY_BLAME)
        return (Seat){strcmp(key->subject, CGROUP_OTHER) == 0 ? SEAT_NOT_NEEDED : SEAT_CULPRIT, key->subject};
    bool is_basic = key->family == FAMILY_CGROUP_INFO ||
                    (key->family < FAMILY_CGROUP_EVENTS && fields[key->family - FAMILY_FIELDS].is_basic);
    return (Seat){is_basic ? SEAT_CGROUP : SEAT_DETAIL, key->subject};
}

int totals_give_seat(Totals *totals, Seat seat, uint64_t weight_ns, int64_t active_at_ns) {
    Name subject, victim;
    if (names_add(&totals->names, seat.subject, &subject) < 0 ||
        names_add(&totals->names, seat.victim ?: "", &victim) < 0)
        return -ENOMEM;
    return table_merge_row(&totals->seats, KEYS(seat.kind, subject, victim),
                           (const uint64_t[]){weight_ns, (uint64_t)active_at_ns});
}

Seat totals_seat(const Totals *totals, size_t row) {
    const uint32_t *keys = table_keys(&totals->seats, row);
    return (Seat){(SeatKind)keys[0], names_text(&totals->names, keys[1]), names_text(&totals->names, keys[2])};
}

const uint64_t *totals_find_seat(const Totals *totals, Seat seat) {
    Name subject, victim;
    return names_find(&totals->names, seat.subject, &subject) && names_find(&totals->names, seat.victim ?: "", &victim)
               ? table_find(&totals->seats, KEYS(seat.kind, subject, victim))
               : NULL;
}
