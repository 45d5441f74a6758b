#include "model/section-demand.h"

static const KeyColumn demand_keys[] = {{"cgroup", KEY_CGROUP, 1}, {"reach", KEY_NUMBER, 2}};
static const ValueColumn demand_values[N_DEMAND_VALUES] = {
    {"low_periods", MERGE_SUM, 1},    {"low_throttled", MERGE_SUM, 2},        {"high_periods", MERGE_SUM, 3},
    {"high_throttled", MERGE_SUM, 4}, {"throttled_with_burst", MERGE_SUM, 5},
};
const Schema demand_schema = {.name = "demand", SCHEMA_COLUMNS(demand_keys, demand_values)};

#define N_RUNGS_BELOW_A_TENTH 9

double rung_cpus(unsigned rung) {
    static const unsigned decade[] = {10, 11, 12, 13, 14, 15, 16, 18, 20, 22, 25, 27,
                                      30, 35, 40, 45, 50, 55, 60, 65, 70, 75, 80, 90};
    static const unsigned scales[] = {1, 10, 100, 1000};
    _Static_assert(N_RUNGS == N_RUNGS_BELOW_A_TENTH + N_ELEMENTS(decade) * N_ELEMENTS(scales), "the ladder's length");
    if (rung < N_RUNGS_BELOW_A_TENTH)
        return (rung + 1) / 100.0;
    rung -= N_RUNGS_BELOW_A_TENTH;
    unsigned hundredths = decade[rung % N_ELEMENTS(decade)] * scales[rung / N_ELEMENTS(decade)];
    return hundredths / 100.0;
}
