#include "report/why/why-threads.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "output/result.h"
#include "window/wall-time.h"

#define N_WAITERS_TOLD 2
#define N_TURNS_TOLD 3
#define NOTABLE_WAITER_SHARE 0.1

static bool is_named(const TaskShare *task, const char *process, const char *thread) {
    return thread && strcmp(task->process, process) == 0 && strcmp(task->thread, thread) == 0;
}

static void say_waiter(Prose *prose, const TaskShare *waiter, bool is_first) {
    prose_add(prose, is_first ? "%s waited about %s" : "; %s about %s", task_name(waiter->process, waiter->thread).text,
              amount_format(waiter->ns).text);
    if (waiter->culprit_share >= 0.5)
        prose_add(prose, ", %.0f%% behind %s", 100 * waiter->culprit_share,
                  is_named(waiter, waiter->culprit_process, waiter->culprit_thread)
                      ? "others of that name"
                      : task_name(waiter->culprit_process, waiter->culprit_thread).text);
}

/* The thread that held the CPU most comes last, though it may have waited most. */
void why_say_waiters(Prose *prose, const Why *why) {
    const Causes *causes = why_leading_causes(why);
    const Cause *main = causes_main(causes);
    const TaskShare *holder = main && main->kind == CAUSE_SELF && main->tasks.n > 0 ? main->tasks.items : NULL;
    double waited_ns = (double)causes_waited_ns(causes);
    TaskShares waiters = causes->waiters;
    if (waiters.n == 0 || (double)waiters.items->ns < NOTABLE_WAITER_SHARE * waited_ns)
        return;
    if (waiters.n == 1 && thread_filter_is_set(why->request->threads))
        return;
    if ((double)waiters.items->ns >= 0.98 * waited_ns) {
        prose_add(prose, "The thread that waited was %s.\n",
                  task_name(waiters.items->process, waiters.items->thread).text);
        return;
    }
    prose_add(prose, "By thread: ");
    size_t n_told = 0;
    for (int of_holder = 0; of_holder <= 1; of_holder++)
        for (size_t i = 0; i < MIN(waiters.n, (size_t)N_WAITERS_TOLD); i++)
            if (of_holder == (holder && is_named(&waiters.items[i], holder->process, holder->thread)) &&
                (double)waiters.items[i].ns >= waited_ns / 100)
                say_waiter(prose, &waiters.items[i], n_told++ == 0);
    prose_add(prose, ".\n");
}

static Word time_format(int64_t wall_ns) {
    return word_format("%s.%03" PRId64, wall_time_format_as(wall_ns, "%T").text, wall_ns / NS_PER_MS % 1000);
}

void why_say_wait(Prose *prose, const LongWait *wait, size_t n_turns_told) {
    prose_add(prose, "%s of %s on CPU %u from %s", amount_format(wait->waiter.ns).text, turn_name(&wait->waiter).text,
              wait->cpu, time_format(wait->start_ns).text);
    if (wait->throttled_ns > 0)
        prose_add(prose, ", throttled for %s", amount_format(wait->throttled_ns).text);
    for (size_t i = 0; i < MIN(wait->n_turns, n_turns_told); i++)
        prose_add(prose, i == 0 ? ", while %s ran for %s" : ", then %s for %s", turn_name(&wait->turns[i]).text,
                  amount_format(wait->turns[i].ns).text);
    prose_add(prose, n_turns_told > 0 && wait->n_turns > n_turns_told ? ", and so on.\n" : ".\n");
}

void why_say_longest_wait(Prose *prose, const Why *why) {
    LongWaits waits;
    long_waits_find(why->request->window->sum, why_leading_scope(why), &waits);
    if (waits.n == 0)
        return;
    prose_add(prose, "Longest wait kept: ");
    why_say_wait(prose, waits.items, N_TURNS_TOLD);
}

static void write_waiters(const Causes *causes, Output *out) {
    Result table = {out, .indent = "  "};
    for (size_t i = 0; i < causes->waiters.n; i++) {
        const TaskShare *waiter = &causes->waiters.items[i];
        result_row(&table);
        result_add(&table, (Column){NULL, "THREAD THAT WAITED", true},
                   cell_text(task_name(waiter->process, waiter->thread).text));
        result_add(&table, (Column){NULL, "ABOUT"}, cell_duration(waiter->ns));
        result_add(
            &table, (Column){NULL, "MOST BEHIND", true},
            cell_text(waiter->culprit_thread ? task_name(waiter->culprit_process, waiter->culprit_thread).text : "-"));
        result_add(&table, (Column){NULL, "SHARE"}, cell_percent(100 * waiter->culprit_share, 0));
    }
    result_end(&table);
}

static void write_holders(const Why *why, const Causes *causes, Output *out) {
    Result table = {out, .indent = "  "};
    for (size_t i = 0; i < MIN(causes->n_items, (size_t)WHY_CULPRIT_LIMIT); i++) {
        const Cause *cause = &causes->items[i];
        for (size_t j = 0; j < cause->tasks.n && cause->tasks.items[j].ns >= causes->run_delay_ns / 200; j++) {
            const TaskShare *task = &cause->tasks.items[j];
            result_row(&table);
            result_add(&table, (Column){NULL, "THREAD THAT RAN", true},
                       cell_text(task_name(task->process, task->thread).text));
            result_add(&table, (Column){NULL, "ABOUT"}, cell_duration(task->ns));
            result_add(&table, (Column){NULL, "POLICY", true}, cell_text(task->policy));
            result_add(&table, (Column){NULL, "CGROUP", true, FIT_NAME},
                       cell_text(cause_culprit_name(cause, why_tree(why)) ?: cause->path));
        }
    }
    result_end(&table);
}

void why_write_thread_tables(const Why *why, const Causes *causes, Output *out) {
    write_waiters(causes, out);
    output_text(out, "\n");
    write_holders(why, causes, out);
}

void why_write_threads(const Why *why, Output *out) {
    CgroupSet cgroups = why->request->cgroups;
    output_text(out, "Threads of %s\n\n", cgroups.n_paths > 0 ? why_name_of(why, cgroups.paths[0]) : "this host");
    if (why->causes.waiters.n == 0) {
        output_text(out, why->causes.knows_tasks ? "None is known to have waited.\n" : "They were not recorded.\n");
        return;
    }
    why_write_thread_tables(why, &why->causes, out);
    CLEANUP(prose_clear) Prose prose = {0};
    for (size_t i = 0; i < why->longest.n; i++) {
        prose_add(&prose, "%s", i == 0 ? "\nThe longest waits:\n" : "");
        why_say_wait(&prose, &why->longest.items[i], LONGEST_WAIT_TURNS);
    }
    prose_write(&prose, "", out);
}

static void add_turn_members(const Turn *turn, JsonWriter *json) {
    json_add_string(json, "path", turn->path);
    json_add_string(json, "process", turn->process);
    json_add_string(json, "thread", turn->thread);
    json_add_u64(json, "ns", turn->ns);
}

void why_add_longest_waits_json(const Why *why, JsonWriter *json) {
    if (!epoch_measured(why->request->window->sum, SECTION_LONGEST_WAITS)) {
        json_add_null(json, "longest_waits");
        return;
    }
    json_open_array(json, "longest_waits");
    for (const LongWait *wait = why->longest.items; wait < why->longest.items + why->longest.n; wait++) {
        json_open_object(json, NULL);
        json_add_i64(json, "start_ns", wait->start_ns);
        json_add_u64(json, "cpu", wait->cpu);
        add_turn_members(&wait->waiter, json);
        json_add_u64(json, "throttled_ns", wait->throttled_ns);
        json_open_array(json, "behind");
        for (size_t i = 0; i < wait->n_turns; i++) {
            json_open_object(json, NULL);
            add_turn_members(&wait->turns[i], json);
            json_close(json);
        }
        json_close(json);
        json_close(json);
    }
    json_close(json);
}
