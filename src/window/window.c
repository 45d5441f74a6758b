/*
 * Epochs add up, so a window is itself an epoch: the sum of those stored in its span. It is worked out by the client,
 * through a History, and so is the same for the daemon and for every kind of file. A stored sum cannot be split, so a
 * window snaps to whole ones, and its note says where that differs from what was asked. Windows are planned on headers
 * alone, so that each is read only once its real bounds are settled.
 */
#include "window/window.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "window/gaps.h"
#include "window/moment.h"
#include "window/wall-time.h"

#define DEFAULT_LENGTH_NS NS_PER_MINUTE

/* A little more than two epochs of the usual length. */
#define NEXT_EPOCH_PATIENCE_NS (2500 * NS_PER_MS)
#define NEXT_EPOCH_POLL_US 50000

/* The stored epochs that stand for what was asked. */
typedef struct Choice {
    EpochHeader header;
    char note[sizeof(Window){0}.note];
} Choice;

/* The functions that take a Planner return -EAGAIN, with a message, where the next epoch would help. */
typedef struct Planner {
    History *history;
    const WindowOptions *options;
    Outline outline;
    Span all;
    Error *error;
} Planner;

void window_clear(Window *window) {
    epoch_free(window->sum);
    *window = (Window){0};
}

PRINTF_LIKE(2, 3) static void note(Choice *choice, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(choice->note, sizeof choice->note, format, arguments);
    va_end(arguments);
}

bool window_options_given(const WindowOptions *options) {
    return options->last || options->since || options->until || options->epochs || options->around || options->window ||
           options->incident;
}

static int parse_length(const char *text, const char *option, int64_t *ret_ns, Error *error) {
    *ret_ns = DEFAULT_LENGTH_NS;
    if (text && duration_parse(text, ret_ns, error) < 0) {
        error_prefix(error, "%s", option);
        return -EINVAL;
    }
    return *ret_ns > 0 ? 0 : error_set(error, EINVAL, "%s must be longer than nothing", option);
}

int window_options_check(const WindowOptions *options, Error *error) {
    int64_t ns;
    if (parse_length(options->last, "--last", &ns, error) < 0 ||
        parse_length(options->window, "--window", &ns, error) < 0)
        return -EINVAL;
    int n_starts = !!options->last + !!options->since + !!options->epochs + !!options->around;
    if (options->incident && (n_starts > 0 || options->until || options->window))
        return error_set(error, EINVAL, "--incident chooses the window itself");
    if (n_starts > 1)
        return error_set(error, EINVAL, "give only one of --last, --since, --around and --epochs");
    if (options->until && (options->epochs || options->around))
        return error_set(error, EINVAL, "--until goes with --since or --last only");
    if (options->window && !options->around)
        return error_set(error, EINVAL, "--window goes with --around only; for the time just past, use --last");
    return 0;
}

static int parse_moment(const Planner *planner, const char *text, const char *option, int64_t wall_after_ns,
                        int64_t *ret_ns) {
    MomentContext context = {&planner->outline, clock_now_ns(CLOCK_REALTIME), wall_after_ns};
    int r = moment_parse(text, &context, ret_ns, planner->error);
    if (r < 0)
        error_prefix(planner->error, "%s", option);
    return r;
}

/* `A`, `A..B`, `A-B`, or `A..` for all since. */
static int parse_epochs(const char *text, ReadRequest *ret, Error *error) {
    char copy[64];
    snprintf(copy, sizeof copy, "%s", text);
    char *separator = strstr(copy, "..");
    if (!separator)
        separator = strchr(copy, '-');
    char *last = separator ? text_strip(separator + (*separator == '.' ? 2 : 1)) : copy;
    if (separator)
        *separator = '\0';

    *ret = (ReadRequest){.last_epoch = UINT64_MAX};
    if (strlen(text) >= sizeof copy || text_parse_u64(text_strip(copy), &ret->first_epoch) < 0 ||
        (*last && text_parse_u64(text_strip(last), &ret->last_epoch) < 0) || ret->last_epoch < ret->first_epoch)
        return error_set(error, EINVAL, "'%.100s' is not a range of epochs; write it like 120 or 120..180", text);
    ret->first_epoch = MAX(ret->first_epoch, UINT64_C(1));
    return 0;
}

static int read_header(const Planner *planner, ReadRequest request, EpochHeader *ret) {
    AUTO_EPOCH Epoch *sum = NULL;
    int r = history_sum(planner->history, &request, &sum, planner->error);
    if (r >= 0)
        *ret = sum->header;
    return r;
}

static int choose_epochs(const Planner *planner, const char *text, Choice *choice) {
    ReadRequest request;
    int r = parse_epochs(text, &request, planner->error);
    if (r >= 0)
        r = read_header(planner, request, &choice->header);
    if (r < 0)
        return r;
    const EpochHeader *header = &choice->header;
    if (header->n_epochs == 0)
        return error_set(planner->error, ENODATA, "no epoch %s is stored; %s", text,
                         availability_of(&planner->outline).text);
    if (header->first < request.first_epoch || header->last > request.last_epoch)
        note(choice, "Epochs %s are kept only within longer sums.", text);
    else if (header->first > request.first_epoch ||
             (header->last < request.last_epoch && request.last_epoch < UINT64_MAX))
        note(choice, "Not all of epochs %s are stored.", text);
    return 0;
}

typedef struct Nearest {
    Span wanted;
    EpochHeader header;
} Nearest;

static int keep_most_overlapping(Epoch **epoch, void *context, Error *error) {
    (void)error;
    Nearest *nearest = context;
    if (span_overlap((*epoch)->header.span, nearest->wanted) > span_overlap(nearest->header.span, nearest->wanted))
        nearest->header = (*epoch)->header;
    return 0;
}

/* For a span so short that no stored epoch has its middle there. */
static int read_nearest_header(const Planner *planner, Span span, EpochHeader *ret) {
    Nearest nearest = {.wanted = span};
    int r = 0;
    for (int64_t margin_ns = NS_PER_SECOND;
         r >= 0 && nearest.header.n_epochs == 0 &&
         margin_ns <= MIN(span_length(planner->all), 400 * NS_PER_DAY) * 4 + NS_PER_SECOND;
         margin_ns *= 4) {
        ReadRequest around = {.span = {span.start_ns - margin_ns, span.end_ns + margin_ns}, .step_ns = STEP_FINEST};
        r = planner->history->read(planner->history, &around, keep_most_overlapping, &nearest, planner->error);
    }
    *ret = nearest.header;
    return r;
}

static int refuse_span(const Planner *planner, Span span) {
    const Outline *outline = &planner->outline;
    if (outline->live && span.start_ns >= planner->all.end_ns &&
        span.start_ns - planner->all.end_ns < NEXT_EPOCH_PATIENCE_NS)
        return error_set(planner->error, EAGAIN, "nothing has been recorded since then yet; %s",
                         availability_of(outline).text);
    bool in_gap = span.start_ns >= planner->all.start_ns && span.end_ns <= planner->all.end_ns;
    return error_set(
        planner->error, ENODATA, "nothing was recorded from %s; %s%s",
        wall_range_format(outline_wall_time(outline, span.start_ns), outline_wall_time(outline, span.end_ns)).text,
        availability_of(outline).text, in_gap ? ", with a gap there" : "");
}

static void note_difference(const Planner *planner, Span asked, Choice *choice) {
    const Outline *outline = &planner->outline;
    const EpochHeader *header = &choice->header;
    /* Windows always snap to whole epochs, which is not worth a word. */
    int64_t slack_ns = MAX((int64_t)(header->covered_ns / header->n_epochs), NS_PER_SECOND);
    Span recorded = {skip_gap_forward(outline, asked.start_ns), skip_gap_backward(outline, asked.end_ns)};
    if (llabs(header->span.start_ns - recorded.start_ns) > slack_ns ||
        llabs(header->span.end_ns - recorded.end_ns) > slack_ns)
        note(choice, "That time is kept in longer sums, so this is the nearest to %s.",
             wall_range_format(outline_wall_time(outline, recorded.start_ns),
                               outline_wall_time(outline, recorded.end_ns))
                 .text);
    else if (span_length(asked) - span_length(recorded) > slack_ns)
        note(choice, "Only %s of the %s asked for was recorded.", duration_format((int64_t)header->covered_ns).text,
             duration_format(span_length(asked)).text);
}

static int choose_span(const Planner *planner, Span span, Choice *choice) {
    *choice = (Choice){0};
    if (outline_recorded_in(&planner->outline, span) == 0)
        return refuse_span(planner, span);
    int r = read_header(planner, (ReadRequest){.span = span}, &choice->header);
    if (r >= 0 && choice->header.n_epochs == 0)
        r = read_nearest_header(planner, span, &choice->header);
    if (r < 0)
        return r;
    if (choice->header.n_epochs == 0)
        return refuse_span(planner, span);
    note_difference(planner, span, choice);
    return 0;
}

static Span span_before(const Planner *planner, int64_t time_ns, int64_t length_ns) {
    int64_t end_ns = time_ns > planner->all.end_ns ? time_ns : skip_gap_backward(&planner->outline, time_ns);
    return (Span){end_ns - length_ns, end_ns};
}

/* Both sides reach over a gap at the moment itself, such as a reboot leaves. */
static int around_span(const Planner *planner, bool with_before, Span *ret) {
    int64_t time_ns = 0;
    int64_t reach_ns;
    int r = parse_length(planner->options->window, "--window", &reach_ns, planner->error);
    if (r >= 0)
        r = parse_moment(planner, planner->options->around, "--around", 0, &time_ns);
    if (r < 0)
        return r;
    if (time_ns < planner->all.start_ns - NS_PER_MINUTE || time_ns > planner->all.end_ns + NS_PER_MINUTE)
        return error_set(planner->error, ENODATA, "--around: %s is out of range; %s",
                         wall_time_format(outline_wall_time(&planner->outline, time_ns)).text,
                         availability_of(&planner->outline).text);
    int64_t after_ns = skip_gap_forward(&planner->outline, time_ns);
    *ret = (Span){with_before ? span_before(planner, time_ns, reach_ns).start_ns : after_ns, after_ns + reach_ns};
    return 0;
}

static int range_span(const Planner *planner, Span *ret) {
    const WindowOptions *options = planner->options;
    *ret = planner->all;
    int r = options->since ? parse_moment(planner, options->since, "--since", 0, &ret->start_ns) : 0;
    int64_t wall_after_ns = options->since ? outline_wall_time(&planner->outline, ret->start_ns) : 0;
    if (r >= 0 && options->until)
        r = parse_moment(planner, options->until, "--until", wall_after_ns, &ret->end_ns);
    if (r < 0)
        return r;
    if (options->since && options->until && ret->end_ns <= ret->start_ns)
        return error_set(planner->error, EINVAL, "--until (%s) must come after --since (%s); %s",
                         wall_time_format(outline_wall_time(&planner->outline, ret->end_ns)).text,
                         wall_time_format(wall_after_ns).text, availability_of(&planner->outline).text);

    if (options->last || (!options->since && planner->outline.live)) {
        int64_t length_ns;
        r = parse_length(options->last, "--last", &length_ns, planner->error);
        ret->start_ns = ret->end_ns - length_ns;
    }
    if (options->since)
        ret->end_ns = MAX(ret->start_ns, ret->end_ns);
    else
        ret->start_ns = MIN(ret->start_ns, ret->end_ns);
    return r;
}

static int choose_window(const Planner *planner, bool for_pair, Choice *choice) {
    const WindowOptions *options = planner->options;
    if (options->epochs)
        return choose_epochs(planner, options->epochs, choice);
    if (!window_options_given(options) && !planner->outline.live)
        return read_header(planner, (ReadRequest){.first_epoch = 1, .last_epoch = UINT64_MAX}, &choice->header);
    Span span = {0};
    int r = options->around ? around_span(planner, !for_pair, &span) : range_span(planner, &span);
    return r < 0 ? r : choose_span(planner, span, choice);
}

static int choose_versus(const Planner *planner, const EpochHeader *current, Choice *baseline) {
    const char *text = planner->options->versus;
    const char *epochs = text_after(text, "epochs:");
    if (epochs)
        return choose_epochs(planner, epochs, baseline);

    /* With a colon it is a time of day, although 1:30:00 would pass for a duration. */
    int64_t ns = NS_PER_DAY;
    if (strcasecmp(text, "yesterday") == 0 || (!strchr(text, ':') && duration_parse(text, &ns, NULL) >= 0))
        return choose_span(planner, (Span){current->span.start_ns - ns, current->span.end_ns - ns}, baseline);
    int r = parse_moment(planner, text, "--vs", 0, &ns);
    return r < 0 ? r : choose_span(planner, span_before(planner, ns, (int64_t)current->covered_ns), baseline);
}

static int choose_halves(const Planner *planner, Span whole, Choice *baseline, Choice *current) {
    int64_t middle_ns = recorded_middle(&planner->outline, whole);
    *baseline = *current = (Choice){0};
    int r = read_header(planner, (ReadRequest){.span = {whole.start_ns, middle_ns}}, &baseline->header);
    if (r >= 0)
        r = read_header(planner, (ReadRequest){.span = {middle_ns, whole.end_ns}}, &current->header);
    if (r < 0)
        return r;
    if (baseline->header.n_epochs == 0 || current->header.n_epochs == 0) {
        if (!planner->outline.live && planner->outline.first_epoch == planner->outline.last_epoch)
            return error_set(planner->error, ENODATA,
                             "the file holds one window only; give a second file, or use --vs FILE");
        return error_set(planner->error,
                         planner->outline.live && whole.end_ns == planner->all.end_ns ? EAGAIN : ENODATA,
                         "there is too little to compare; %s", availability_of(&planner->outline).text);
    }
    bool is_whole_file = !planner->outline.live && !window_options_given(planner->options);
    note(current, "%s the two halves of %s.",
         is_whole_file ? "This compares" : "Too little was recorded earlier, so this compares",
         duration_format(outline_recorded_in(&planner->outline, whole)).text);
    return 0;
}

static int choose_preceding(const Planner *planner, Choice *baseline, Choice *current) {
    const WindowOptions *options = planner->options;
    Span span = current->header.span;
    int64_t length_ns = (int64_t)current->header.covered_ns;
    int64_t earlier_ns = outline_recorded_in(&planner->outline, (Span){planner->all.start_ns, span.start_ns});
    if (earlier_ns == 0 && (options->around || options->epochs))
        return error_set(planner->error, ENODATA, "nothing was recorded before that to compare with; %s",
                         availability_of(&planner->outline).text);
    /* A window that was asked for stays as it is while there is any baseline at all. */
    if (earlier_ns == 0 || (!window_options_given(options) && earlier_ns < length_ns))
        return choose_halves(planner, (Span){planner->all.start_ns, span.end_ns}, baseline, current);

    int64_t reach_ns = 0;
    int r = options->around ? parse_length(options->window, "--window", &reach_ns, planner->error) : 0;
    Span before = span_before(planner, span.start_ns, MAX(length_ns, reach_ns));
    if (r >= 0)
        r = choose_span(planner, before, baseline);
    if (r >= 0 && before.end_ns < span.start_ns && !*baseline->note)
        note(baseline, "A gap of %s lies between the two windows.",
             duration_format(span.start_ns - before.end_ns).text);
    return r;
}

static int choose_once(Planner *planner, Choice *baseline, Choice *current) {
    const WindowOptions *options = planner->options;
    const Outline *outline = &planner->outline;
    if (outline->n_stretches == 0)
        return error_set(planner->error, outline->live ? EAGAIN : ENODATA, "nothing has been recorded yet");
    if (!outline->stretches[0].wall_start_ns && (window_options_given(options) || (baseline && options->versus)))
        return error_set(planner->error, EINVAL,
                         "this file has no times of day and is one window, so it takes no window options");
    planner->all = outline_span(outline);

    *current = (Choice){0};
    int r = choose_window(planner, baseline != NULL, current);
    if (r < 0 || !baseline)
        return r;
    *baseline = (Choice){0};
    if (!options->versus)
        return choose_preceding(planner, baseline, current);
    r = choose_versus(planner, &current->header, baseline);
    if (r >= 0 && span_overlap(baseline->header.span, current->header.span) > 0)
        note(baseline, "The two windows overlap by %s.",
             duration_format(span_overlap(baseline->header.span, current->header.span)).text);
    return r;
}

/* `baseline` may be NULL. */
static int choose(History *history, const WindowOptions *options, Choice *baseline, Choice *current, Error *error) {
    int r = window_options_check(options, error);
    int64_t give_up_ns = clock_now_ns(CLOCK_MONOTONIC) + NEXT_EPOCH_PATIENCE_NS;
    while (r >= 0) {
        Planner planner = {.history = history, .options = options, .error = error};
        r = history->outline(history, &planner.outline, error);
        if (r < 0)
            return r;
        r = choose_once(&planner, baseline, current);
        outline_clear(&planner.outline);
        if (r != -EAGAIN)
            return r;
        r = clock_now_ns(CLOCK_MONOTONIC) < give_up_ns ? 0 : -ENODATA;
        usleep(NEXT_EPOCH_POLL_US);
    }
    return r;
}

static int read_choice(History *history, const Choice *choice, SectionMask sections, Window *ret, Error *error) {
    ReadRequest request = read_request_for(&choice->header, sections);
    AUTO_EPOCH Epoch *sum = NULL;
    int r = history_sum(history, &request, &sum, error);
    if (r < 0)
        return r;
    if (sum->header.n_epochs == 0)
        return error_set(error, ENODATA, "that window was damaged or has just aged out; see `perfcmpctl status`");
    *ret = (Window){.sum = TAKE_PTR(sum), .history = history};
    memcpy(ret->note, choice->note, sizeof ret->note);
    return 0;
}

int window_read(History *history, const WindowOptions *options, SectionMask sections, Window *ret, Error *error) {
    Choice choice;
    int r = choose(history, options, NULL, &choice, error);
    return r < 0 ? r : read_choice(history, &choice, sections, ret, error);
}

int window_read_pair(History *history, const WindowOptions *options, SectionMask sections, Window *ret_baseline,
                     Window *ret_current, Error *error) {
    Choice baseline;
    Choice current;
    int r = choose(history, options, &baseline, &current, error);
    if (r >= 0)
        r = read_choice(history, &baseline, sections, ret_baseline, error);
    return r < 0 ? r : read_choice(history, &current, sections, ret_current, error);
}

Word epochs_option(const EpochHeader *epochs) {
    return word_format("--epochs %" PRIu64 "..%" PRIu64, epochs->first, epochs->last);
}
