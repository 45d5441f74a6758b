/* Spikes with calm between them and different causes are different stories. */
#include <string.h>

#include "report/why/why.h"

/* Of the largest episode's waiting. */
#define SMALLEST_SHARE 0.05

void why_drop_chapters(Why *why, size_t first) {
    while (why->n_chapters > first) {
        Chapter *chapter = why->chapters[--why->n_chapters];
        why_clear(&chapter->why);
        window_clear(&chapter->window);
        free(chapter);
    }
}

static int add_chapter(Why *why, const Episode *episode, Error *error) {
    const Window *whole = why->request->window;
    Chapter *chapter = calloc(1, sizeof *chapter);
    if (!chapter)
        return error_no_memory(error);
    why->chapters[why->n_chapters++] = chapter;
    chapter->window = (Window){.history = whole->history, .origin = whole->origin};
    chapter->request = *why->request;
    chapter->request.window = &chapter->window;
    chapter->request.is_over |= episode->is_over;
    chapter->request.earliest_ns = episode->calm_since_ns;
    int r = history_sum(whole->history, &(ReadRequest){.span = episode->bounds.span, .sections = WHY_SECTIONS},
                        &chapter->window.sum, error);
    if (r >= 0)
        r = why_explain_whole(&chapter->request, &chapter->why, error);
    if (r >= 0 && (chapter->why.quiet || !chapter->why.lead))
        why_drop_chapters(why, why->n_chapters - 1);
    return r;
}

static const char *victim_key(const Why *why) {
    return why_leading_victim(why) ? cgroup_key(why->victims[0].node) : "";
}

static const char *culprit_key(const Why *why) {
    return why->lead->workload ?: cgroup_tree_key(why_tree(why), why->lead->mostly ?: why->lead->path);
}

static bool is_same_story(const Why *a, const Why *b) {
    return a->lead->kind == b->lead->kind && strcmp(victim_key(a), victim_key(b)) == 0 &&
           strcmp(culprit_key(a), culprit_key(b)) == 0;
}

/* By the victims' waiting: that of a whole host has the culprits' in it too. */
static int compare_chapters(const void *left, const void *right) {
    const Why *a = &(*(Chapter *const *)left)->why, *b = &(*(Chapter *const *)right)->why;
    return COMPARE(causes_waited_ns(why_leading_causes(b)), causes_waited_ns(why_leading_causes(a)));
}

int why_explain(const WhyRequest *request, Why *why, Error *error) {
    int r = why_explain_whole(request, why, error);
    /* An incident is one story by definition. */
    if (r < 0 || why->quiet || why->unblamed || why->holdup.field != NO_FIELD || request->first_victims.n_paths > 0)
        return r;

    Episode episodes[EPISODE_LIMIT];
    size_t n_found = episodes_find(&why->comparison.series[CURRENT], FIELD_RUN_DELAY, episodes);
    while (why->n_episodes < n_found && episodes[why->n_episodes].excess_ns >= SMALLEST_SHARE * episodes->excess_ns)
        why->n_episodes++;
    /* Blips on top of much steady waiting are not what happened. */
    double excess_ns = 0;
    for (size_t i = 0; i < why->n_episodes; i++)
        excess_ns += episodes[i].excess_ns;
    if (excess_ns < (double)why->figures.of[FIELD_RUN_DELAY].value / 2)
        why->n_episodes = 0;
    for (size_t i = 0; r >= 0 && why->n_episodes > 1 && i < MIN(why->n_episodes, (size_t)WHY_EPISODE_LIMIT); i++)
        r = add_chapter(why, &episodes[i], error);
    if (r < 0)
        return r;

    bool differ = false;
    for (size_t i = 1; i < why->n_chapters; i++)
        differ |= !is_same_story(&why->chapters[0]->why, &why->chapters[i]->why);
    if (differ)
        qsort(why->chapters, why->n_chapters, sizeof(Chapter *), compare_chapters);
    else
        why_drop_chapters(why, 0);
    return 0;
}
