#include "store/history.h"

#include <string.h>

void outline_clear(Outline *outline) {
    for (size_t i = 0; i < outline->n_marks; i++)
        free(outline->marks[i].name);
    free(outline->marks);
    free(outline->stretches);
    *outline = (Outline){0};
}

Span outline_span(const Outline *outline) {
    return (Span){outline->stretches[0].span.start_ns, outline->stretches[outline->n_stretches - 1].span.end_ns};
}

int64_t outline_wall_time(const Outline *outline, int64_t time_ns) {
    const Stretch *stretch = outline->stretches;
    while (stretch->span.end_ns < time_ns && stretch + 1 < outline->stretches + outline->n_stretches)
        stretch++;
    return stretch->wall_start_ns + (time_ns - stretch->span.start_ns);
}

bool outline_has_mark(const Outline *outline, const char *name, int64_t time_ns) {
    for (size_t i = 0; i < outline->n_marks; i++)
        if (outline->marks[i].time_ns == time_ns && strcmp(outline->marks[i].name, name) == 0)
            return true;
    return false;
}

int64_t outline_recorded_in(const Outline *outline, Span span) {
    int64_t recorded_ns = 0;
    for (size_t i = 0; i < outline->n_stretches; i++)
        recorded_ns += span_overlap(outline->stretches[i].span, span);
    return recorded_ns;
}

ReadRequest read_request_for(const EpochHeader *sum, SectionMask sections) {
    if (span_length(sum->span) > 0)
        return (ReadRequest){.span = sum->span, .sections = sections};
    return (ReadRequest){sum->first, sum->last, sum->span, sections};
}

bool read_request_takes(const ReadRequest *request, const EpochHeader *header) {
    if (request->first_epoch)
        return header->last >= request->first_epoch && header->first <= request->last_epoch;
    int64_t middle_ns = span_middle(header->span);
    return middle_ns >= request->span.start_ns && middle_ns < request->span.end_ns;
}

History *history_free(History *history) {
    if (history && history->free)
        history->free(history);
    return NULL;
}

static int keep_sum(Epoch **epoch, void *context, Error *error) {
    (void)error;
    *(Epoch **)context = TAKE_PTR(*epoch);
    return 1;
}

int history_sum(History *history, const ReadRequest *request, Epoch **ret, Error *error) {
    ReadRequest whole = *request;
    whole.step_ns = STEP_WHOLE;
    AUTO_EPOCH Epoch *sum = NULL;
    int r = history->read(history, &whole, keep_sum, &sum, error);
    if (r < 0)
        return r;
    if (!sum)
        sum = epoch_new();
    if (!sum)
        return error_no_memory(error);
    *ret = TAKE_PTR(sum);
    return 0;
}

typedef struct SingleHistory {
    History history;
    Epoch *epoch;
} SingleHistory;

static int single_outline(History *history, Outline *ret, Error *error) {
    const EpochHeader *header = &((SingleHistory *)history)->epoch->header;
    Stretch *stretch = malloc(sizeof *stretch);
    if (!stretch)
        return error_no_memory(error);
    *stretch = (Stretch){header->span, header->wall_start_ns};
    *ret = (Outline){.first_epoch = header->first, .last_epoch = header->last, .stretches = stretch, .n_stretches = 1};
    return 0;
}

static int single_read(History *history, const ReadRequest *request, EpochVisitor visit, void *context, Error *error) {
    const Epoch *epoch = ((SingleHistory *)history)->epoch;
    if (!read_request_takes(request, &epoch->header))
        return 0;
    AUTO_EPOCH Epoch *copy = epoch_new();
    if (!copy || epoch_add(copy, epoch, request->sections) < 0)
        return error_no_memory(error);
    int r = visit(&copy, context, error);
    return MIN(r, 0);
}

static int no_incidents(History *history, uint64_t after_sequence, IncidentVisitor visit, void *context, Error *error) {
    (void)history, (void)after_sequence, (void)visit, (void)context, (void)error;
    return 0;
}

static void single_free(History *history) {
    epoch_free(((SingleHistory *)history)->epoch);
    free(history);
}

int history_of_epoch(Epoch *epoch, History **ret, Error *error) {
    SingleHistory *single = malloc(sizeof *single);
    if (!single) {
        epoch_free(epoch);
        return error_no_memory(error);
    }
    /* Files do not number their epochs. */
    EpochHeader *header = &epoch->header;
    header->first = MAX(header->first, (uint64_t)1);
    header->last = MAX(header->last, header->first);
    header->n_epochs = MAX(header->n_epochs, (uint64_t)1);
    *single = (SingleHistory){{single_outline, single_read, no_incidents, single_free}, epoch};
    *ret = &single->history;
    return 0;
}
