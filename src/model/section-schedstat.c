#include "model/section-schedstat.h"

static const KeyColumn cpu_keys[] = {{"cpu", KEY_CPU, 1}};
static const ValueColumn cpu_values[N_SCHED_CPU_VALUES] = {
    {"yld_count", MERGE_SUM, 1},          {"array_exp", MERGE_SUM, 2},         {"sched_count", MERGE_SUM, 3},
    {"sched_goidle", MERGE_SUM, 4},       {"ttwu_count", MERGE_SUM, 5},        {"ttwu_local", MERGE_SUM, 6},
    {"rq_cpu_time", MERGE_SUM, 7},        {"run_delay", MERGE_SUM, 8},         {"pcount", MERGE_SUM, 9},
    {"events_covered_ns", MERGE_SUM, 10}, {"times_covered_ns", MERGE_SUM, 11}, {"offline_ns", MERGE_SUM, 12},
    {"switched_off_ns", MERGE_SUM, 13},   {"rebuilt_ns", MERGE_SUM, 14},       {"backwards_ns", MERGE_SUM, 15},
    {"elapsed_jiffies", MERGE_SUM, 16},
};
const Schema sched_cpus_schema = {.name = "sched_cpus", SCHEMA_COLUMNS(cpu_keys, cpu_values)};

#define SUMMED(name) \
    { name, MERGE_SUM }
#define LB_COLUMNS(kind)                                                                                            \
    SUMMED(kind "_lb_count"), SUMMED(kind "_lb_balanced"), SUMMED(kind "_lb_failed"), SUMMED(kind "_lb_imbalance"), \
        SUMMED(kind "_lb_imbalance_load"), SUMMED(kind "_lb_imbalance_util"), SUMMED(kind "_lb_imbalance_task"),    \
        SUMMED(kind "_lb_imbalance_misfit"), SUMMED(kind "_lb_gained"), SUMMED(kind "_lb_hot_gained"),              \
        SUMMED(kind "_lb_nobusyq"), SUMMED(kind "_lb_nobusyg")

static const KeyColumn domain_keys[N_DOMAIN_KEYS] = {
    {"cpu", KEY_CPU, 1},     {"name", KEY_NAME, 2},       {"span", KEY_NAME, 3},
    {"rank", KEY_NUMBER, 4}, {"position", KEY_NUMBER, 5}, {"layout", KEY_NUMBER, 6},
};
/* Their ids are 1 to 50. */
static const ValueColumn domain_values[N_DOMAIN_VALUES] = {
    LB_COLUMNS("busy"),         LB_COLUMNS("idle"),         LB_COLUMNS("newidle"),       SUMMED("alb_count"),
    SUMMED("alb_failed"),       SUMMED("alb_pushed"),       SUMMED("sbe_count"),         SUMMED("sbe_balanced"),
    SUMMED("sbe_pushed"),       SUMMED("sbf_count"),        SUMMED("sbf_balanced"),      SUMMED("sbf_pushed"),
    SUMMED("ttwu_wake_remote"), SUMMED("ttwu_move_affine"), SUMMED("ttwu_move_balance"), SUMMED("covered_ns"),
    SUMMED("covered_jiffies"),
};
const Schema sched_domains_schema = {.name = "sched_domains", SCHEMA_COLUMNS(domain_keys, domain_values)};

BalanceKind domain_layout_kind(unsigned version, unsigned place) {
    static const BalanceKind idle_first[N_BALANCE_KINDS] = {BALANCE_IDLE, BALANCE_BUSY, BALANCE_NEWIDLE};
    return version <= 15 ? idle_first[place] : (BalanceKind)place;
}

bool domain_field_is_imbalance(size_t field) {
    return field < DOMAIN_ALB_COUNT && field % N_LB_FIELDS >= LB_IMBALANCE &&
           field % N_LB_FIELDS <= LB_IMBALANCE_MISFIT;
}

bool domain_layout_has(unsigned version, size_t field) {
    return !domain_field_is_imbalance(field) || (field % N_LB_FIELDS == LB_IMBALANCE) == (version <= 16);
}

DomainLayout domain_layout(unsigned version) {
    DomainLayout layout = {0};
    for (size_t i = 0; i < N_DOMAIN_FIELDS; i++) {
        size_t field = i;
        if (i < DOMAIN_ALB_COUNT)
            field = DOMAIN_LB_FIELD(domain_layout_kind(version, (unsigned)(i / N_LB_FIELDS)), i % N_LB_FIELDS);
        if (domain_layout_has(version, field))
            layout.fields[layout.n_fields++] = (uint8_t)field;
    }
    return layout;
}

int sched_add_online_cpus(const Epoch *epoch, CpuSet *cpus) {
    const Table *table = &epoch->tables[SECTION_SCHED_CPUS];
    for (size_t row = 0; row < table->n_rows; row++) {
        const uint64_t *values = table_values(table, row);
        if ((values[SCHED_TIMES_COVERED_NS] || values[SCHED_BACKWARDS_NS]) &&
            cpuset_add(cpus, table_keys(table, row)[0]) < 0)
            return -ENOMEM;
    }
    return 0;
}
