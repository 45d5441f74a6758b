#include <math.h>

#include "base/clock.h"
#include "output/window-heading.h"
#include "report/why/why-tables.h"
#include "report/why/why-threads.h"
#include "report/why/why-write.h"

#define VICTIM_CAUSE_LIMIT 10

static void add_rate(JsonWriter *json, const char *key, double rate) {
    json_add_measured(json, key, isfinite(rate), isfinite(rate) ? (uint64_t)fmin(round(rate), 0x1p63) : 0);
}

static void add_waits(JsonWriter *json, Figures figures) {
    for (Field field = FIELD_P50; field <= FIELD_LONGEST; field++)
        json_add_measured(json, word_format("%s_ns", fields[field].metric).text, figures.of[field].value > 0,
                          figures.of[field].value);
}

static void add_total(JsonWriter *json, const char *key, const Figures *figures, Field field) {
    json_add_measured(json, key, figures_are_whole(figures, field), figures->of[field].value);
}

/* A host's are its CPUs' whole times. */
static void add_other_times(JsonWriter *json, const Figures *figures, bool of_host) {
    json_open_object(json, "interrupted");
    add_total(json, "irq_ns", figures, FIELD_IRQ);
    add_total(json, "softirq_ns", figures, FIELD_SOFTIRQ);
    add_total(json, "steal_ns", figures, of_host ? FIELD_STEAL : FIELD_STOLEN);
    json_close(json);
    json_open_object(json, "blocked");
    add_total(json, "io_ns", figures, FIELD_BLOCKED_IO);
    add_total(json, "memory_ns", figures, FIELD_BLOCKED_MEMORY);
    json_close(json);
}

static void add_holdup(JsonWriter *json, const Why *why) {
    const Holdup *holdup = &why->holdup;
    if (holdup->field == NO_FIELD) {
        json_add_null(json, "holdup");
        return;
    }
    json_open_object(json, "holdup");
    json_add_string(json, "metric", fields[holdup->field].metric);
    tree_add_name_json(why_tree(why), holdup->node ? holdup->node->path : NULL, json);
    json_add_u64(json, "ns", holdup->figures.of[holdup->field].value);
    json_add_string(json, "softirq_kind", holdup->softirq_kind);
    json_close(json);
}

static void add_onset(JsonWriter *json, const Onset *onset) {
    if (!onset->found) {
        json_add_null(json, "onset");
        return;
    }
    json_open_object(json, "onset");
    json_add_u64(json, "first_epoch", onset->began.epoch);
    json_add_measured(json, "start_ns", onset->began.wall_ns != 0, (uint64_t)onset->began.wall_ns);
    json_add_measured(json, "last_epoch", onset->over, onset->ended.epoch);
    json_add_measured(json, "end_ns", onset->over && onset->ended.wall_ns != 0, (uint64_t)onset->ended.wall_ns);
    add_rate(json, "before_ns_per_s", onset->calm_rate);
    add_rate(json, "during_ns_per_s", onset->surge_rate);
    json_add_string(json, "mark", onset->mark);
    json_close(json);
}

static void add_victims(JsonWriter *json, const Why *why) {
    json_open_array(json, "victims");
    for (size_t i = 0; i < why->n_victims; i++) {
        const Victim *victim = &why->victims[i];
        json_open_object(json, NULL);
        tree_add_name_json(why_tree(why), victim->node->path, json);
        causes_add_json(&victim->causes, why_tree(why), VICTIM_CAUSE_LIMIT, json);
        Figures own = why_own_figures(why, victim->node);
        add_waits(json, own);
        add_other_times(json, &own, false);
        add_rate(json, "ns_per_s", victim->rate);
        add_rate(json, "before_ns_per_s", victim->rate_before);
        json_add_bool(json, "stands_out", victim->stands_out);
        json_close(json);
    }
    json_close(json);
}

static void add_culprits(JsonWriter *json, const Why *why) {
    json_open_array(json, "culprits");
    for (size_t i = 0; i < why->n_culprits; i++) {
        const Culprit *culprit = &why->culprits[i];
        json_open_object(json, NULL);
        tree_add_name_json(why_tree(why), culprit->path, json);
        json_add_double(json, "cpus", culprit->cpus);
        json_add_double(json, "cpus_during", culprit->cpus_during);
        json_add_double(json, "cpus_before", culprit->cpus_before);
        json_add_measured(json, "weight", culprit->weight > 0, culprit->weight);
        json_add_double(json, "limit_cpus", culprit->limit_cpus > 0 ? culprit->limit_cpus : NAN);
        json_open_array(json, "functions");
        for (size_t j = 0; j < culprit->n_functions; j++) {
            json_open_object(json, NULL);
            json_add_string(json, "dso", culprit->functions[j].dso);
            json_add_string(json, "symbol", culprit->functions[j].symbol);
            json_add_double(json, "percent", culprit->functions[j].percent);
            json_close(json);
        }
        json_close(json);
        json_close(json);
    }
    json_close(json);
}

static void add_cpus(JsonWriter *json, const char *key, const CpuSet *cpus) {
    json_open_array(json, key);
    CPUSET_FOREACH(cpu, cpus)
        json_add_u64(json, NULL, cpu);
    json_close(json);
}

static void add_observations(JsonWriter *json, const Why *why) {
    if (why->share_of_rise > 0) {
        json_open_object(json, "rise");
        json_add_string(json, "kind", cause_kind_names[why->lead->kind]);
        tree_add_name_json(why_tree(why), why->lead->path, json);
        cause_add_group_json(why->lead, json);
        json_add_double(json, "percent", 100 * why->share_of_rise);
        json_close(json);
    } else
        json_add_null(json, "rise");
    if (why->starving.path) {
        json_open_object(json, "starving");
        tree_add_name_json(why_tree(why), why->starving.path, json);
        json_add_string(json, "holder", *why->starving.culprit ? why->starving.culprit : NULL);
        json_add_u64(json, "ns", why->starving.ns);
        json_close(json);
    } else
        json_add_null(json, "starving");
    add_cpus(json, "queued_cpus", &why->imbalance.queued);
    add_cpus(json, "idle_cpus", &why->imbalance.idle);
    json_open_object(json, "steal");
    add_rate(json, "ns_per_s", why->steal.after);
    add_rate(json, "before_ns_per_s", why->steal.before);
    json_add_bool(json, "rose", why->steal_rose);
    json_close(json);
}

static void add_remedy(const Why *why, Output *out) {
    CLEANUP(remedy_clear) Remedy remedy = {0};
    why_advise(why, out, &remedy);
    out->failed |= remedy.failed;
    remedy_add_json(&remedy, &out->json);
}

static void add_episodes(const Why *whole, Output *out) {
    JsonWriter *json = &out->json;
    json_open_array(json, "episodes");
    for (size_t i = 0; i < whole->n_chapters; i++) {
        const Why *why = &whole->chapters[i]->why;
        json_open_object(json, NULL);
        output_window(out, "window", NULL, why->request->window);
        tree_add_name_json(why_tree(why), why_leading_victim(why) ? why->victims[0].node->path : NULL, json);
        causes_add_json(why_leading_causes(why), why_tree(why), VICTIM_CAUSE_LIMIT, json);
        add_remedy(why, out);
        json_close(json);
    }
    json_close(json);
}

void why_write_json(const Why *why, Output *out) {
    JsonWriter *json = &out->json;
    const Why *told = why_told(why);

    output_window(out, "window", NULL, why->request->window);
    if (why->baseline)
        output_window(out, "baseline", NULL, why->baseline);
    else
        json_add_null(json, "baseline");
    json_open_array(json, "cgroups");
    for (size_t i = 0; i < why->request->cgroups.n_paths; i++)
        json_add_string(json, NULL, why->request->cgroups.paths[i]);
    json_close(json);
    json_add_string(json, "thread", why->request->threads.thread);
    json_add_string(json, "process", why->request->threads.process);

    if (why->measured) {
        causes_add_json(&why->causes, why_tree(why), SIZE_MAX, json);
        json_add_bool(json, "quiet", why->quiet);
    } else {
        json_add_null(json, "run_delay_ns");
        json_add_null(json, "tasks");
        json_open_array(json, "causes");
        json_close(json);
        json_add_null(json, "quiet");
    }
    json_add_string(json, "reason", why->unblamed);
    pooled_add_json(why->pooled, json);
    add_waits(json, why->figures);
    why_add_longest_waits_json(why, json);
    add_other_times(json, &why->figures, why->request->cgroups.n_paths == 0);
    add_holdup(json, why);
    json_add_string(json, "sched_ext", why->sched_ext);
    json_add_bool(json, "stands_out", why->change_stands_out);
    add_onset(json, &told->onset);
    add_victims(json, why);
    add_culprits(json, why);
    add_observations(json, why);
    add_episodes(why, out);
    hot_path_add_json(&told->hot_path, json);
    add_remedy(told, out);
}
