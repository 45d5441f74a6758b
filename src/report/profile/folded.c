/* A line for each stack, as Brendan Gregg's tools read them: `thread;outermost;...;leaf COUNT`, with two counts in a
 * diff. */
#include "base/buffer.h"
#include "report/profile/profile-write.h"

static int write_bundle(const ProfileView *view, const CallPaths *paths, const Bundle *bundle, Buffer *line,
                        FILE *file) {
    size_t size_before = line->size;
    if (bundle->frame && buffer_printf(line, "%s%s", bundle->depth > 1 ? ";" : "", bundle->frame->label) < 0)
        return -ENOMEM;
    for (size_t i = size_before + (bundle->depth > 1); i < line->size; i++)
        if (line->data[i] == ';')
            line->data[i] = ':';

    Weights own = bundle_own_weights(bundle);
    if (view->diff && own.samples[BASELINE] + own.samples[CURRENT] > 0)
        fprintf(file, "%s %.0f %.0f\n", line->data, own.samples[BASELINE], own.samples[CURRENT]);
    else if (own.samples[CURRENT] > 0)
        fprintf(file, "%s %.0f\n", line->data, own.samples[CURRENT]);

    CLEANUP(bundles_clear) Bundles callees = {0};
    int r = bundle_split(paths, bundle, &callees);
    for (size_t i = 0; r == 0 && i < callees.n; i++)
        r = write_bundle(view, paths, &callees.items[i], line, file);
    line->size = size_before;
    return r;
}

int folded_write(const ProfileView *view, CallPaths *paths, FILE *file) {
    CLEANUP(buffer_clear) Buffer line = {0};
    Bundle all = bundle_of(paths->paths.items, paths->paths.n);
    return write_bundle(view, paths, &all, &line, file);
}
