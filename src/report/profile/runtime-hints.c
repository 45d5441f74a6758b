#include "report/profile/runtime-hints.h"

#include <string.h>

#include "base/text.h"

/* Of the samples. */
#define NOTABLE_SHARE 0.01

enum {
    RUNTIME_NODE,
    RUNTIME_JAVA,
    RUNTIME_DOTNET,
    RUNTIME_OTHER,
    RUNTIME_PYTHON,
};

static const struct {
    const char *marks[3]; /* what its commands or shared objects begin with */
    const char *hint;
} runtimes[RUNTIME_LIMIT] = {
    [RUNTIME_NODE] = {{"node", "libnode"},
                      "Node names its code if it is run with --perf-basic-prof --interpreted-frames-native-stack."},
    [RUNTIME_JAVA] =
        {{"java", "libjvm"},
         "Java names its code after `jcmd PID Compiler.perfmap`, and has stacks with -XX:+PreserveFramePointer."},
    [RUNTIME_DOTNET] = {{"dotnet", ".NET", "libcoreclr"},
                        ".NET names its code if it is run with DOTNET_PerfMapEnabled=1."},
    [RUNTIME_OTHER] = {{0}, "Code made at run time has names if its runtime writes /tmp/perf-PID.map."},
    [RUNTIME_PYTHON] = {{0}, "Python 3.12 and later names its functions in stacks if it is run with -X perf."},
};

static unsigned runtimes_named(const char *name) {
    unsigned found = 0;
    for (unsigned runtime = 0; runtime < RUNTIME_LIMIT; runtime++)
        for (size_t i = 0; i < N_ELEMENTS(runtimes->marks) && runtimes[runtime].marks[i]; i++)
            found |= text_after(name, runtimes[runtime].marks[i]) ? 1U << runtime : 0;
    return found;
}

static bool has_python_frames(const Epoch *epoch) {
    for (Name name = 1; name < names_count(&epoch->names); name++)
        if (text_after(epoch_text(epoch, name), "py::"))
            return true;
    return false;
}

RuntimeHints runtime_hints_find(const Profile *profile) {
    const Epoch *epoch = profile->epochs[profile->n_sides - 1];
    const Table *table = &epoch->tables[SECTION_PROFILE];
    double total = 0, unnamed = 0, interpreted = 0;
    unsigned of_unnamed = 0, present = 0;
    for (size_t row = 0; row < table->n_rows; row++) {
        const uint32_t *keys = table_keys(table, row);
        const char *dso = epoch_text(epoch, keys[PROFILE_KEY_DSO]),
                   *symbol = epoch_text(epoch, keys[PROFILE_KEY_SYMBOL]);
        if (!profile_query_has_cgroup(&profile->query, epoch, keys))
            continue;
        double samples = (double)table_values(table, row)[PROFILE_SAMPLES];
        total += samples;
        present |= runtimes_named(dso);
        interpreted += strcmp(symbol, "_PyEval_EvalFrameDefault") == 0 ? samples : 0;
        if (text_after(dso, PROFILE_JIT) && !symbol_is_named(symbol)) {
            unnamed += samples;
            of_unnamed |= runtimes_named(epoch_text(epoch, keys[PROFILE_KEY_COMM]));
        }
    }
    unsigned wanted = unnamed > NOTABLE_SHARE * total ? of_unnamed ?: present ?: 1U << RUNTIME_OTHER : 0;
    if (profile->query.subject == PROFILE_OF_STACKS && interpreted > NOTABLE_SHARE * total && !has_python_frames(epoch))
        wanted |= 1U << RUNTIME_PYTHON;
    /* Without frame pointers, what has names still has no callers. */
    if (profile->n_tables > 0 && profile->tables->n_cut > profile->tables->totals[0].samples / 4)
        wanted |= present & 1U << RUNTIME_JAVA;
    RuntimeHints hints = {0};
    for (unsigned runtime = 0; runtime < RUNTIME_LIMIT; runtime++)
        if (wanted & 1U << runtime)
            hints.items[hints.n++] = runtimes[runtime].hint;
    return hints;
}
