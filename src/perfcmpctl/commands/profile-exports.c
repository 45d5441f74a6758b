#include "perfcmpctl/commands/profile-exports.h"

#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "output/flame-graph.h"
#include "output/window-heading.h"
#include "perfcmpctl/terminal.h"

static int write_flame_graph(const ProfileView *view, CallPaths *paths, FILE *file) {
    AUTO_FREE char *title =
        text_format("%s%s%s", window_bounds(&view->windows[view->profile->n_sides - 1]).text,
                    view->diff ? ", against " : "", view->diff ? window_bounds(view->windows).text : "");
    return title ? flame_graph_write(&(FlameGraph){paths, title, view->diff ? view->diff->baseline_scale : 0}, file)
                 : -ENOMEM;
}

typedef int (*Writer)(const ProfileView *view, CallPaths *paths, FILE *file);

static int write_file(const char *path, Writer write, const ProfileView *view, CallPaths *paths, Error *error) {
    if (strcmp(path, "-") == 0)
        return write(view, paths, stdout) < 0 ? error_no_memory(error) : 0;
    AUTO_FCLOSE FILE *file = fopen(path, "we");
    if (file && write(view, paths, file) < 0)
        return error_no_memory(error);
    return !file || fflush(file) != 0 || ferror(file) ? error_system(error, errno ?: EIO, "cannot write %s", path) : 0;
}

bool profile_exports_are_asked(const Invocation *invocation) {
    return option_given(invocation, "folded") || option_given(invocation, "pprof") ||
           option_given(invocation, "flamegraph");
}

int profile_export(Invocation *invocation, const ProfileView *view, Error *error) {
    const Profile *profile = view->profile;
    CLEANUP(call_paths_clear) CallPaths paths = {0};
    if (profile->n_tables > 0 && profile_list_paths(profile, profile->tables, false, &paths) < 0)
        return error_no_memory(error);
    if (profile->n_tables > 1)
        log_warning("of several events, only the stacks of %s are given", profile->tables->event);
    for (size_t i = 0; !option_given(invocation, "call-graph") && i < view->hints.n; i++)
        log_warning("%s", view->hints.items[i]);

    const char *pprof = option_value(invocation, "pprof"), *flame_graph = option_value(invocation, "flamegraph");
    int r = pprof ? write_file(pprof, pprof_write, view, &paths, error) : 0;
    if (r == 0 && flame_graph)
        r = write_file(flame_graph, write_flame_graph, view, &paths, error);
    if (r == 0 && option_given(invocation, "folded") && folded_write(view, &paths, output_begin(invocation)->file) < 0)
        return error_no_memory(error);
    return r;
}
