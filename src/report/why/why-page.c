/* What only a page has room for. */
#include <string.h>

#include "output/chart.h"
#include "output/flame-graph.h"
#include "output/page.h"
#include "report/why/why-tables.h"
#include "report/why/why-threads.h"
#include "report/why/why-write.h"

/* Each thread keeps its colour from one wait to the next. */
typedef struct Palette {
    TaskName names[N_LAYER_COLOURS];
    unsigned n;
} Palette;

static unsigned colour_of(Palette *palette, const TaskName *name) {
    unsigned colour = 0;
    while (colour < palette->n && strcmp(palette->names[colour].text, name->text) != 0)
        colour++;
    if (colour == palette->n && palette->n < N_LAYER_COLOURS)
        palette->names[palette->n++] = *name;
    return colour;
}

static void write_wait(const LongWait *wait, uint64_t longest_ns, Palette *palette, Output *out) {
    Segment segments[LONGEST_WAIT_TURNS + 2];
    TaskName names[LONGEST_WAIT_TURNS + 2] = {{"throttled"}};
    uint64_t left_ns = wait->waiter.ns;
    size_t n = 0;
    for (size_t i = 0; i < wait->n_turns + 2; i++) {
        bool is_rest = i > wait->n_turns;
        uint64_t ns = MIN(i == 0 ? wait->throttled_ns : is_rest ? left_ns : wait->turns[i - 1].ns, left_ns);
        if (i > 0)
            names[i] = is_rest ? (TaskName){"not recorded"} : turn_name(&wait->turns[i - 1]);
        if (ns > 0)
            segments[n++] = (Segment){{names[i].text, is_rest ? COLOUR_REST : colour_of(palette, &names[i])},
                                      (double)ns / (double)longest_ns,
                                      amount_format(ns)};
        left_ns -= ns;
    }
    CLEANUP(prose_clear) Prose label = {0};
    why_say_wait(&label, wait, 0);
    if (!(out->failed |= label.failed))
        chart_write_strip(label.text.data, segments, n, out);
}

static void write_longest_waits(const Why *why, Output *out) {
    LongWaits waits;
    Palette palette = {0};
    long_waits_find(why->request->window->sum, why_leading_scope(why), &waits);
    if (waits.n > 0)
        page_element(out, "h3", "The longest waits, and who ran meanwhile");
    for (size_t i = 0; i < waits.n; i++)
        write_wait(&waits.items[i], waits.items->waiter.ns, &palette, out);
}

void why_write_evidence(const Why *why, Output *out) {
    if (why->unblamed)
        page_unmeasured(out, "Who waited behind whom was", why->unblamed);
    if (!why->measured || why->quiet || why->unblamed)
        return;
    page_element(out, "h2", "Who waited behind whom");
    page_markup(out, "<div class=tables>");
    why_write_tables(why, SIZE_MAX, out);
    page_markup(out, "</div>");
    const Causes *causes = why_leading_causes(why);
    if (!causes->knows_tasks)
        page_unmeasured(out, "Threads were", "this source does not record them");
    if (causes->waiters.n > 0 && why_leading_victim(why))
        page_element(out, "h3", "The waiting of %s, by thread", cgroup_name(why->victims[0].node));
    else if (causes->waiters.n > 0)
        page_element(out, "h3", "By thread");
    page_markup(out, "<div class=tables>");
    why_write_thread_tables(why, causes, out);
    page_markup(out, "</div>");
    write_longest_waits(why, out);
}

void why_write_flame_graph(const Why *why, Output *out) {
    const Culprit *culprit = why_culprit(why, why->lead);
    const Epoch *epoch = why->stacks;
    if (why->quiet || why->holdup.field != NO_FIELD || !culprit)
        return;
    if (stacks_unmeasured(epoch)) {
        page_unmeasured(out, "Call stacks were", stacks_unmeasured(epoch));
    } else if (why->hot_path.paths.paths.n > 0) {
        page_element(out, "h2", "What %s was running", why_name_of(why, culprit->path));
        flame_graph_add_to_page(&(FlameGraph){&why->hot_path.paths}, out);
    }
}
