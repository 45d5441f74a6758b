/* Adds up the packed epochs of a scan, step by step. A sum begins again if a part of it leaves meanwhile. */
#include "model/section-threads.h"
#include "store/cover.h"
#include "store/fold-cgroups.h"
#include "store/scan.h"

/* A sum is folded when it has this many names, and again whenever they have doubled. */
#define NAMES_BEFORE_FOLDING ((size_t)4 * WINDOW_CGROUP_LIMIT)

typedef struct Summing {
    Scan scan;
    Epoch *sum;
    uint64_t after_epoch; /* where it begins */
    int64_t step;
    size_t name_limit;
} Summing;

static void summing_clear(Summing *summing) {
    scan_clear(&summing->scan);
    epoch_free(summing->sum);
}

static int begin_sum(Summing *summing, uint64_t after_epoch, Error *error) {
    if (summing->sum)
        epoch_recycle(summing->sum);
    else
        summing->sum = epoch_new();
    summing->after_epoch = after_epoch;
    summing->name_limit = NAMES_BEFORE_FOLDING;
    return summing->sum ? 0 : error_no_memory(error);
}

/* Leaves behind the names that folding has put out of use. */
static int fold_sum(Epoch **sum) {
    AUTO_EPOCH Epoch *folded = epoch_new();
    if (!folded || fold_cgroups(*sum, WINDOW_CGROUP_LIMIT) < 0 || epoch_bound(*sum) < 0 ||
        epoch_add(folded, *sum, ALL_SECTIONS) < 0)
        return -ENOMEM;
    epoch_free(*sum);
    *sum = TAKE_PTR(folded);
    return 0;
}

static int keep_bounded(Summing *summing) {
    if (names_count(&summing->sum->names) > summing->name_limit) {
        if (fold_sum(&summing->sum) < 0)
            return -ENOMEM;
        summing->name_limit = MAX(summing->name_limit, 2 * names_count(&summing->sum->names));
    }
    return summing->sum->tables[SECTION_LONGEST_WAITS].n_rows > LONGEST_ROWS_IN_SUM
               ? longest_waits_schema.bound(summing->sum)
               : 0;
}

static int add(Summing *summing, const StoredEpoch *stored, Error *error) {
    Scan *scan = &summing->scan;
    scan->request.first_in_sum = summing->after_epoch + 1;
    int r = epoch_add_packed_stacks_of(summing->sum, stored->packed, stored->size, scan->request.read.sections,
                                       scan->request.read.stacks_of, stored->dictionary, error);
    if (r == -EBADMSG)
        return scan_lose(scan, stored->key);
    return r >= 0 && keep_bounded(summing) < 0 ? error_no_memory(error) : r;
}

int history_read_packed(History *history, const ReadRequest *request, EpochVisitor visit, void *context, Error *error) {
    CLEANUP(summing_clear) Summing summing = {{history, {*request}}};
    int r = begin_sum(&summing, 0, error);
    while (r >= 0) {
        StoredEpoch stored;
        int found = r = scan_next(&summing.scan, &stored, error);
        int64_t step = found > 0 ? cover_step_at(request, span_middle(stored.preamble.header.span)) : 0;
        uint64_t last_epoch = summing.sum->header.last;
        if (last_epoch > 0 && (found == 0 || (found > 0 && step != summing.step))) {
            r = visit(&summing.sum, context, error);
            if (r != 0 || found == 0)
                return MIN(r, 0);
            r = begin_sum(&summing, last_epoch, error);
        }
        if (found == 0)
            return 0;
        summing.step = step;
        if (r >= 0)
            r = add(&summing, &stored, error);
        if (r == -ESTALE) {
            scan_seek(&summing.scan, summing.after_epoch);
            r = begin_sum(&summing, summing.after_epoch, error);
        }
    }
    return r;
}
