#include "perfcmpctl/commands.h"
#include "perfcmpctl/terminal.h"
#include "report/list/listing-write.h"

#define LIST_EVERYTHING (LIST_EVENTS | LIST_METRICS | LIST_GROUPS)

/* perf's own words are singular. */
static unsigned part_named(const char *word) {
    static const struct {
        const char *plural;
        unsigned part;
    } parts[] = {{"events", LIST_EVENTS}, {"metrics", LIST_METRICS}, {"metricgroups", LIST_GROUPS}};
    size_t length = strlen(word);
    for (size_t i = 0; i < N_ELEMENTS(parts); i++)
        if (length + 1 >= strlen(parts[i].plural) && strncasecmp(word, parts[i].plural, length) == 0)
            return parts[i].part;
    return 0;
}

static int run(Invocation *invocation, Error *error) {
    unsigned parts = 0;
    char **words = invocation->operands;
    for (; *words && part_named(*words); words++)
        parts |= part_named(*words);

    ListingRequest request = {.pmu_events = option_value(invocation, "pmu-events"), .filters = (const char **)words};
    const char *cpuid = option_value(invocation, "cpuid");
    if (cpuid && cpuid_parse(cpuid, &request.cpuid, error) < 0)
        return usage_error(invocation, error, "--cpuid: %s", error->message);
    if (option_given(invocation, "host"))
        return usage_error(invocation, error, "list looks at this host only; name another's CPU with --cpuid");

    CLEANUP(listing_clear) Listing listing = {0};
    int r = listing_build(&request, &listing, error);
    if (r < 0)
        return r;
    parts = parts ? parts : LIST_EVERYTHING;
    size_t n_events = parts & LIST_EVENTS ? listing.events.n : 0;
    size_t n_metrics = parts & (LIST_METRICS | LIST_GROUPS) ? listing.metrics.n : 0;
    if (words[0] && n_events + n_metrics == 0 && invocation->output.format == OUTPUT_TEXT)
        return error_set(error, ENOENT, "nothing matches '%s' on this CPU (%s)", words[0],
                         listing.catalogue.cpuid.text);
    listing_show(output_begin(invocation), &listing, parts, option_given(invocation, "details"));
    return 0;
}

const Command list_command = {
    .name = "list",
    .operands = "[events|metrics|metricgroups] [NAME...]",
    .summary = "List events, metrics and metric groups, and whether this host can measure them",
    .examples = "  perfcmpctl list metricgroups\n"
                "  perfcmpctl list metrics TopdownL1 --details --cpuid GenuineIntel-6-8F\n",
    .takes = TAKES_JSON,
    .options =
        (const Option[]){
            {"details", 0, NULL, "also show encodings, formulas and thresholds"},
            {"cpuid", 0, "ID", "look at another CPU, as GenuineIntel-6-8F-8 or 0x410fd4f0"},
            {"pmu-events", 0, "DIR", "also load perf's pmu-events tree, or a folder of your own metrics"},
            {0},
        },
    .run = run,
};
