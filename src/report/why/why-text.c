/* The answer comes first, then the evidence, then what to try; all of it on one screen. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "output/page.h"
#include "output/prose.h"
#include "output/window-heading.h"
#include "report/why/why-tables.h"
#include "report/why/why-threads.h"
#include "report/why/why-write.h"
#include "window/wall-time.h"

#define FUNCTION_NAME_WIDTH 44
#define HOT_PATH_WIDTH 110
/* Of the host's CPU time. */
#define NOTABLE_STEAL_SHARE 0.1

static Word rate_format(double rate) {
    return field_format(FIELD_RUN_DELAY, rate);
}

static Word moment_format(const Why *why, Moment moment) {
    if (moment.wall_ns == 0)
        return word_format("epoch %" PRIu64, moment.epoch);
    bool recent = why->request->window->sum->header.wall_end_ns - moment.wall_ns < 12 * NS_PER_HOUR;
    return recent ? wall_time_format_as(moment.wall_ns, "%H:%M:%S") : wall_time_format(moment.wall_ns);
}

static void say_subject(Prose *prose, const Why *why) {
    const WhyRequest *request = why->request;
    /* A glob for pods matches their containers too. */
    size_t n_outermost = 0;
    for (size_t i = 0; i < request->cgroups.n_paths; i++)
        n_outermost +=
            cgroup_set_find_outermost(request->cgroups, request->cgroups.paths[i]) == &request->cgroups.paths[i];
    if (n_outermost == 1 && cgroup_is_pool(request->cgroups.paths[0]))
        prose_add(prose, "The cgroups pooled as %s", request->cgroups.paths[0]);
    else if (n_outermost == 1)
        prose_add(prose, "%s",
                  strcmp(request->cgroups.paths[0], "/") == 0 ? "All cgroups"
                                                              : why_name_of(why, request->cgroups.paths[0]));
    else if (n_outermost > 1)
        prose_add(prose, "The %zu cgroups", n_outermost);
    else
        prose_add(prose, "Tasks on this host");
}

/* A pool by the name that it is kept under, which need not be the one asked for. */
static void say_threads_asked(Prose *prose, const Why *why, const Causes *causes) {
    if (!thread_filter_is_set(why->request->threads))
        return;
    if (causes->waiters.n == 1)
        prose_add(prose, "%s in ", task_name(causes->waiters.items->process, causes->waiters.items->thread).text);
    else
        prose_add(prose, "The chosen threads in ");
}

static void say_whose(Prose *prose, const Why *why, const CgroupNode *node, const Causes *causes) {
    say_threads_asked(prose, why, causes);
    if (node)
        prose_add(prose, "%s", why_name_of(why, node->path));
    else if (why->request->cgroups.n_paths == 0 && thread_filter_is_set(why->request->threads))
        prose_add(prose, "all cgroups");
    else
        say_subject(prose, why);
}

static const char *about(const Why *why) {
    return thread_filter_is_set(why->request->threads) ? "about " : "";
}

static void say_waited(Prose *prose, const Why *why) {
    const Causes *causes = why_leading_causes(why);
    uint64_t waited_ns = causes_waited_ns(causes);
    prose_add(prose, " waited %s%s for a CPU", about(why), amount_format(waited_ns).text);
    const Cause *main_cause = why->unblamed ? NULL : causes_main(causes);
    for (const Cause *cause = main_cause; cause && cause < causes->items + MIN(causes->n_items, (size_t)2); cause++) {
        double share = (double)cause->ns / (double)waited_ns;
        if (cause != main_cause && (share < 0.2 || cause->kind == CAUSE_ASLEEP))
            break;
        prose_add(prose, cause == main_cause ? ": %.0f%% of that " : ", and %.0f%% ", 100 * share);
        prose->failed |= cause_describe(cause, why_tree(why), &prose->text) < 0;
    }
    prose_add(prose, ".\n");
}

static void say_waiting(Prose *prose, const Why *why) {
    say_whose(prose, why, why_leading_victim(why) ? why->victims[0].node : NULL, why_leading_causes(why));
    say_waited(prose, why);
}

static Word total_format(const Figures *figures, Field field) {
    return amount_format(figures->of[field].value);
}

static void say_loss(Prose *prose, const Holdup *holdup) {
    static const char *const takers[N_FIELDS] = {
        [FIELD_IRQ] = "hard interrupts", [FIELD_SOFTIRQ] = "softirqs", [FIELD_STOLEN] = "the hypervisor"};
    const Figures *figures = &holdup->figures;
    uint64_t most_ns = 0;
    for (Field field = FIELD_IRQ; field <= FIELD_STOLEN; field++)
        most_ns = MAX(most_ns, figures->of[field].value);
    const char *verb = " lost";
    for (Field field = FIELD_IRQ; field <= FIELD_STOLEN; field++) {
        if (figures->of[field].value <= most_ns / 5)
            continue;
        prose_add(prose, "%s %s to %s", verb, total_format(figures, field).text, takers[field]);
        if (field == FIELD_SOFTIRQ && holdup->softirq_kind)
            prose_add(prose, " (%s)", holdup->softirq_kind);
        verb = " and";
    }
    prose_add(prose, " while it ran");
}

static const char *blocker_of(Field field) {
    return field == FIELD_BLOCKED_IO ? "I/O" : "memory";
}

static void say_blocked(Prose *prose, const Holdup *holdup) {
    const Figures *figures = &holdup->figures;
    Field lesser = holdup->field == FIELD_BLOCKED_IO ? FIELD_BLOCKED_MEMORY : FIELD_BLOCKED_IO;
    prose_add(prose, " was blocked on %s for %s", blocker_of(holdup->field), total_format(figures, holdup->field).text);
    if (figures->of[lesser].value > figures->of[holdup->field].value / 20)
        prose_add(prose, " and on %s for %s", blocker_of(lesser), total_format(figures, lesser).text);
}

static void say_cgroup_holdup(Prose *prose, const Why *why) {
    const Holdup *holdup = &why->cgroup_holdup;
    if (holdup->field != NO_FIELD)
        prose_add(prose, "This may matter more: in the whole cgroup, %s came to %s. Whose that was is not recorded.\n",
                  fields[holdup->field].phrase, total_format(&holdup->figures, holdup->field).text);
}

static void say_holdup(Prose *prose, const Why *why) {
    const Holdup *holdup = &why->holdup;
    const Figures *figures = &holdup->figures;
    say_whose(prose, why, holdup->node, &why->causes);
    if (holdup->field == FIELD_SOFTIRQ_WAIT) {
        prose_add(prose, " waited %s for the softirqs that woke it to finish; its median wait was up to %s.",
                  total_format(figures, FIELD_SOFTIRQ_WAIT).text, total_format(figures, FIELD_P50).text);
        prose_add(prose, " The kernel counted %s of run delay.\n", total_format(figures, FIELD_RUN_DELAY).text);
        return;
    }
    if (holdup_is_blocked(holdup))
        say_blocked(prose, holdup);
    else
        say_loss(prose, holdup);
    if (holdup->includes_waiting) {
        prose_add(prose, ", and");
        say_waited(prose, why);
        return;
    }
    prose_add(prose, ", and waited only %s for a CPU.", total_format(figures, FIELD_RUN_DELAY).text);
    if (holdup->fellow) {
        Figures theirs = why_own_figures(why, holdup->fellow);
        prose_add(prose, " %s was blocked on %s too, for %s.", cgroup_name(holdup->fellow), blocker_of(holdup->field),
                  total_format(&theirs, holdup->field).text);
    }
    prose_add(prose, "\n");
}

static void say_starving(Prose *prose, const Why *why) {
    if (why->starving.path)
        prose_add(prose, "A task of %s was starved: it had waited %s and still not run%s%s.\n",
                  why_name_of(why, why->starving.path), amount_format(why->starving.ns).text,
                  *why->starving.culprit ? ", while its CPU was held by " : "",
                  *why->starving.culprit ? why_name_of(why, why->starving.culprit) : "");
}

/* What a cgroup's files tell where blame is not known. */
static void say_usage(Prose *prose, const Why *why) {
    const Frame *frame = why_frame(why);
    const CgroupNode *busiest = NULL, *throttled = NULL;
    uint64_t most_ns = 0;
    double most_share = 0.01;
    for (const CgroupNode *node = frame->tree.nodes; node < frame->tree.nodes + frame->tree.n_nodes; node++) {
        const Sums *own = &frame_row(frame, node)->own;
        double share = (double)own->throttling[THROTTLING_THROTTLED_PERIODS] /
                       (double)MAX(own->throttling[THROTTLING_PERIODS], (uint64_t)1);
        if (own->usage[USAGE_CPU_TIME_NS] > most_ns) {
            most_ns = own->usage[USAGE_CPU_TIME_NS];
            busiest = node;
        }
        if (share > most_share && cgroup_set_covers(why->request->cgroups, node->path)) {
            most_share = share;
            throttled = node;
        }
    }
    if (busiest)
        prose_add(prose, "The most CPU time, %s, went to %s.\n", amount_format(most_ns).text,
                  why_name_of(why, busiest->path));
    if (throttled)
        prose_add(prose, "%s hit its CPU limit in %.0f%% of its periods.\n", why_name_of(why, throttled->path),
                  100 * most_share);
}

static void say_answer(Prose *prose, const Why *why) {
    if (!why->measured) {
        prose_add(prose, "Run delay was not measured: %s.\n", why->unblamed ? why->unblamed : "no source ran");
        say_usage(prose, why);
    } else if (why->holdup.field != NO_FIELD) {
        say_holdup(prose, why);
        say_starving(prose, why);
    } else if (why->quiet) {
        prose_add(prose, "Nothing was waiting for a CPU to speak of.\n");
    } else if (why_starving_leads(why)) {
        say_starving(prose, why);
        say_waiting(prose, why);
    } else {
        say_waiting(prose, why);
        why_say_waiters(prose, why);
        say_starving(prose, why);
    }
}

static void say_quiet(Prose *prose, const Why *why) {
    say_whose(prose, why, NULL, &why->causes);
    prose_add(prose, " waited %s%s in all", about(why), total_format(&why->figures, FIELD_RUN_DELAY).text);
    if (why->figures.of[FIELD_LONGEST].value > 0)
        prose_add(prose, ", at most %s at a time,", total_format(&why->figures, FIELD_LONGEST).text);
    if (!thread_filter_is_set(why->request->threads))
        prose_add(prose, " and ran for %s", total_format(&why->figures, FIELD_CPU_TIME).text);
    prose_add(prose, ". If something was slow, look at I/O, locks, memory or the code itself.\n");
    uint64_t background_ns = why->figures.of[FIELD_BACKGROUND_WAIT].value;
    if (background_ns > why->figures.of[FIELD_RUN_DELAY].value / 2)
        prose_add(prose, "Of that, %s was the waiting of work that has asked to give way.\n",
                  amount_format(MIN(background_ns, why->figures.of[FIELD_RUN_DELAY].value)).text);
    if (why->causes.by_kind[CAUSE_ASLEEP] > why->figures.of[FIELD_RUN_DELAY].value)
        prose_add(prose, "Another %s that the kernel counts as run delay was sleep.\n",
                  amount_format(why->causes.by_kind[CAUSE_ASLEEP]).text);
}

/* One group may have other members, and so another name, in another window. */
static bool is_same_cause(const Why *why, const Cause *a, const Cause *b) {
    if (a->kind == CAUSE_NEIGHBOUR && b->kind == CAUSE_NEIGHBOUR && (a->group || b->group))
        return a->group && b->group && strcmp(a->workload ?: a->path, b->workload ?: b->path) == 0;
    return a->kind == b->kind && why_culprit(why, a) == why_culprit(why, b);
}

static void say_when(Prose *prose, const Why *why) {
    const Onset *onset = &why->onset;
    bool with_replicas = onset->found ? onset->with_replicas : why->selection.has_replicas;
    const char *whose = thread_filter_is_set(why->request->threads) ? "their run delay"
                        : why->request->cgroups.n_paths == 0        ? "the host's run delay"
                        : with_replicas                             ? "the run delay of all its replicas"
                                                                    : "run delay";
    const EpochHeader *header = &why->request->window->sum->header;
    Moment end = {header->last, header->wall_start_ns ? header->wall_end_ns : 0};
    if (why->n_episodes > 1)
        prose_add(prose, "It came and went %zu times. ", why->n_episodes);
    if (onset->found) {
        prose_add(prose, "%s began at %s, when %s rose from %s to %s, and %s%s.",
                  why->n_episodes > 1 ? "The worst" : "It", moment_format(why, onset->began).text, whose,
                  rate_format(onset->calm_rate).text, rate_format(onset->surge_rate).text,
                  onset->over ? "ended at " : "was still going on at ",
                  moment_format(why, onset->over ? onset->ended : end).text);
        if (onset->mark)
            prose_add(prose, " The mark \"%s\" came %s before.", onset->mark,
                      onset->mark_lead_ns < NS_PER_SECOND ? "just" : duration_format(onset->mark_lead_ns).text);
        prose_add(prose, "\n");
    } else if (why->change_stands_out)
        prose_add(prose, "Against the time before, %s %s from %s to %s.\n", whose,
                  why->change.after > why->change.before ? "rose" : "fell", rate_format(why->change.before).text,
                  rate_format(why->change.after).text);
    else if (!isnan(why->change.before))
        prose_add(prose, "No beginning stands out: %s is %s, and was %s in the %s before.\n", whose,
                  rate_format(why->change.after).text, rate_format(why->change.before).text,
                  duration_format((int64_t)why->baseline->sum->header.covered_ns).text);
    const Cause *largest = causes_main(why_leading_causes(why));
    if (why->share_of_rise > 0 && largest && !is_same_cause(why, why->lead, largest)) {
        prose_add(prose, "What is new: %.0f%% of the added waiting was ", 100 * why->share_of_rise);
        prose->failed |= cause_describe(why->lead, why_tree(why), &prose->text) < 0;
        prose_add(prose, ".\n");
    }
    if (why->unblamed) {
        prose_add(prose, "The causes are not known: %s.\n", why->unblamed);
        say_usage(prose, why);
    }
}

/* A C++ function's parameters would fill the screen. */
static void say_function(Prose *prose, const char *name) {
    size_t length = strlen(name), n_shown = MIN(length, (size_t)FUNCTION_NAME_WIDTH);
    while (((unsigned char)name[n_shown] & 0xC0) == 0x80)
        n_shown--;
    prose_add(prose, "%.*s%s", (int)n_shown, name, n_shown < length ? "..." : "");
}

/* Its innermost frames that are not the kernel's, and from `main` on at most. */
static void say_hot_path(Prose *prose, const HotPath *path) {
    size_t end = path->n_user_frames > 1 ? MIN(path->n_user_frames, path->labels.n) : path->labels.n, first = end;
    for (size_t width = 0; first > 0 && (first == end || strcmp(path->labels.items[first], "main") != 0); first--)
        if ((width += MIN(strlen(path->labels.items[first - 1]), (size_t)FUNCTION_NAME_WIDTH) + 3) > HOT_PATH_WIDTH)
            break;
    for (size_t i = first; i < end; i++) {
        if (i == first)
            prose_add(prose, "The culprit's hottest path (%.0f%%): %s", path->percent, first > 0 ? "... " : "");
        say_function(prose, path->labels.items[i]);
        prose_add(prose, i + 1 < end ? " > " : "\n");
    }
}

static void say_culprit(Prose *prose, const Why *why) {
    const Culprit *culprit = why_culprit(why, why->lead);
    if (!culprit || (!culprit->rose && culprit->n_functions == 0))
        return;
    prose_add(prose, "%s", why_name_of(why, culprit->path));
    if (culprit->rose)
        prose_add(prose, " went from using %s to %s CPUs%s", why_cpus_format(culprit->cpus_before).text,
                  why_cpus_format(culprit->cpus_during).text, culprit->n_functions > 0 ? ", and" : "");
    for (size_t i = 0; i < culprit->n_functions; i++) {
        const HotFunction *function = &culprit->functions[i];
        bool named = symbol_is_named(function->symbol);
        const char *name = named ? function->symbol : function->dso;
        prose_add(prose, "%s %s",
                  i > 0                     ? ","
                  : function->percent >= 50 ? " ran mostly in"
                                            : " ran in",
                  named ? "" : "unnamed code of ");
        say_function(prose, name);
        prose_add(prose, " (%.0f%%)", function->percent);
    }
    prose_add(prose, ".\n");
}

static void say_cpus(Prose *prose, const CpuSet *cpus) {
    AUTO_FREE char *list = cpuset_format(cpus);
    size_t n_cpus = cpuset_count(cpus);
    prose->failed |= !list;
    if (list && strlen(list) <= 24)
        prose_add(prose, "CPU%s %s", n_cpus > 1 ? "s" : "", list);
    else
        prose_add(prose, "%zu CPUs", n_cpus);
}

static void say_host(Prose *prose, const Why *why) {
    const Holdup *holdup = &why->holdup;
    if (holdup->field == NO_FIELD && interrupts_are_notable(&holdup->figures)) {
        say_whose(prose, why, holdup->node, &why->causes);
        prose_add(prose, " also");
        say_loss(prose, holdup);
        prose_add(prose, ".\n");
    }
    if (why->sched_ext)
        prose_add(
            prose,
            "The sched_ext scheduler %s ran. Under it, starving is not measured, and a wait counts when it ends.\n",
            why->sched_ext);
    if (cpuset_count(&why->imbalance.idle) > 0) {
        prose_add(prose, "Tasks queued on ");
        say_cpus(prose, &why->imbalance.queued);
        prose_add(prose, " while ");
        say_cpus(prose, &why->imbalance.idle);
        prose_add(prose, " sat %.0f%% idle.\n", 100 * why->imbalance.idle_share);
    }

    double notable =
        fmax(NOTABLE_STEAL_SHARE * figures_value(&why_frame(why)->host, FIELD_CPU_TIME), fields[FIELD_STEAL].least);
    if (why->steal_rose)
        prose_add(prose, "Steal time rose from %s to %s", rate_format(why->steal.before).text,
                  rate_format(why->steal.after).text);
    else if (why->steal.after >= notable)
        prose_add(prose, "Steal time was %s", rate_format(why->steal.after).text);
    else
        return;
    prose_add(prose, ": the hypervisor gave this machine's CPUs to others.\n");
}

/* The sentences, in the order in which they are printed. The tables go before the remarks. */
typedef struct Story {
    Prose heading;
    Prose answer;
    Prose details;
    Prose remarks;
    Remedy remedy;
    Prose episodes;
} Story;

static void story_clear(Story *story) {
    prose_clear(&story->heading);
    prose_clear(&story->answer);
    prose_clear(&story->details);
    prose_clear(&story->remarks);
    remedy_clear(&story->remedy);
    prose_clear(&story->episodes);
}

static void say_episodes(Prose *prose, const Why *whole) {
    for (size_t i = 1; i < whole->n_chapters; i++) {
        const Why *why = &whole->chapters[i]->why;
        const EpochHeader *header = &why->request->window->sum->header;
        prose_add(prose, "Another, of %s from %s (%s): ", duration_format((int64_t)header->covered_ns).text,
                  moment_format(whole, (Moment){header->first, header->wall_start_ns}).text,
                  epochs_option(header).text);
        say_waiting(prose, why);
    }
}

static void tell_story(const Why *whole, const char *label, const Output *out, Story *story) {
    const Why *why = why_told(whole);
    const Window *window = whole->request->window;
    if (out->format == OUTPUT_TEXT)
        prose_add(&story->heading, "%s%s\n%s%s\n", label, window_bounds(window).text, window->note,
                  *window->note ? "\n" : "");
    const EpochHeader *told = &why->request->window->sum->header;
    if (why != whole)
        prose_add(&story->heading, "There were %zu episodes, not all alike. In the worst (%s):\n", whole->n_episodes,
                  epochs_option(told).text);
    say_answer(&story->answer, why);
    say_cgroup_holdup(&story->answer, why);
    if (!why->measured)
        return;
    if (why->holdup.field == NO_FIELD && why->quiet) {
        say_quiet(&story->details, why);
    } else if (why->holdup.field == NO_FIELD) {
        say_when(&story->details, why);
        say_culprit(&story->remarks, why);
        say_hot_path(&story->remarks, &why->hot_path);
        why_say_longest_wait(&story->remarks, why);
    }
    if (pooled_any(why->pooled))
        prose_add(&story->details, "%s\n", pooled_note(why->pooled).text);
    say_host(&story->remarks, why);

    why_advise(why, out, &story->remedy);
    story->remarks.failed |= story->remedy.failed;
    say_episodes(&story->episodes, whole);
}

static size_t room_for_tables(Story *story, const Style *style) {
    size_t n_remarks = prose_wrap(&story->remarks, style), n_episodes = prose_wrap(&story->episodes, style);
    /* The terminal wraps a command, so that it can be pasted. */
    size_t command_size = story->remedy.command.size;
    size_t n_command = command_size > 0 ? 1 + (command_size + 1) / MAX(style->width, 1U) : 0;
    /* The last line of the screen is the prompt's. */
    size_t n_taken = prose_wrap(&story->heading, style) + prose_wrap(&story->answer, style) +
                     prose_wrap(&story->details, style) + (n_remarks > 0) + n_remarks + n_command + (n_episodes > 0) +
                     n_episodes + 1;
    return style->height > 0 ? style->height - MIN(style->height, n_taken) : SIZE_MAX;
}

void why_write(const Why *why, const char *label, Output *out) {
    if (out->format != OUTPUT_TEXT) {
        (out->format == OUTPUT_JSON ? why_write_json : why_write_causes)(why, out);
        return;
    }
    CLEANUP(story_clear) Story story = {0};
    tell_story(why, label, out, &story);
    if (story.remedy.advice.size > 0)
        prose_add(&story.remarks, "Try: %s\n", story.remedy.advice.data);
    prose_write(&story.heading, "", out);
    prose_write(&story.answer, out->style->bold, out);
    prose_write(&story.details, "", out);
    if (why->measured && !why->quiet)
        why_write_tables(why_told(why), room_for_tables(&story, out->style), out);
    if (story.remarks.text.size > 0)
        output_text(out, "\n");
    prose_write(&story.remarks, "", out);
    if (story.remedy.command.size > 0)
        output_text(out, "  %s\n", story.remedy.command.data);
    if (story.episodes.text.size > 0)
        output_text(out, "\n");
    prose_write(&story.episodes, "", out);
}

static void write_remedy(const Remedy *remedy, Output *out) {
    if (remedy->advice.size == 0)
        return;
    page_markup(out, "<div class=remedy>");
    page_element(out, "p", "Try: %s", remedy->advice.data);
    if (remedy->command.size > 0)
        page_element(out, "pre class=command", "%s", remedy->command.data);
    page_markup(out, "</div>\n");
}

void why_write_story(const Why *why, const char *label, Output *out) {
    CLEANUP(story_clear) Story story = {0};
    tell_story(why, "", out, &story);
    if ((out->failed |= story.answer.failed))
        return;
    const char *answer = story.answer.text.data;
    size_t length = strcspn(answer, "\n");
    if (label) {
        page_begin(out, answer);
        output_window(out, NULL, label, why->request->window);
    }
    prose_write(&story.heading, "", out);
    page_element(out, label ? "h1" : "p class=strong", "%.*s", (int)length, answer);
    buffer_consume(&story.answer.text, length + 1);
    prose_write(&story.answer, "", out);
    prose_write(&story.details, "", out);
    write_remedy(&story.remedy, out);
    prose_write(&story.remarks, "", out);
    prose_write(&story.episodes, "", out);
}
