#include <string.h>

#include "base/file.h"
#include "perfcmpctl/commands.h"
#include "perfcmpctl/commands/scrape.h"
#include "perfcmpctl/source.h"
#include "report/export/recommended-limits.h"

/* node_exporter runs as a user of its own. */
#define TEXTFILE_MODE 0644
#define FILE_CGROUP_LIMIT 5000

static int expose_file(Invocation *invocation, Exposition *exposition, Error *error) {
    CLEANUP(window_clear) Window window = {0};
    CLEANUP(totals_clear) Totals totals;
    totals_init(&totals, 0);
    int r = source_window(invocation, TOTALS_SECTIONS | RECOMMENDED_LIMITS_SECTIONS, &window, error);
    if (r >= 0)
        r = totals_add(&totals, window.sum, FILE_CGROUP_LIMIT, error);
    if (r < 0)
        return r;
    exposition_add_totals(exposition, &totals);
    return exposition_add_limits(exposition, &totals, window.sum, error) ?: exposition_finish(exposition, error);
}

static int read_format(Invocation *invocation, bool *openmetrics, Error *error) {
    const char *format = option_value(invocation, "format");
    if (format && strcasecmp(format, "openmetrics") != 0 && strcasecmp(format, "prometheus") != 0)
        return usage_error(invocation, error, "--format takes openmetrics or prometheus, not '%s'", format);
    *openmetrics = format ? strcasecmp(format, "openmetrics") == 0 : !option_given(invocation, "textfile");
    return 0;
}

static int listen_on(Invocation *invocation, Error *error) {
    const char *address = option_value(invocation, "listen");
    if (invocation->input || option_given(invocation, "textfile") || option_given(invocation, "format"))
        return usage_error(invocation, error, "--listen goes with none of --input, --textfile and --format");
    return scrape_serve(invocation, invocation->n_operands ? invocation->operands[0] : address, error);
}

static int run(Invocation *invocation, Error *error) {
    /* The address of --listen is optional, so after a blank it arrives as an operand. */
    const char *address = option_value(invocation, "listen");
    if (invocation->n_operands > (address && !*address))
        return usage_error(invocation, error, "unexpected argument '%s'",
                           invocation->operands[invocation->n_operands - 1]);
    if (address)
        return listen_on(invocation, error);

    CLEANUP(exposition_clear) Exposition exposition = {0};
    int r = read_format(invocation, &exposition.openmetrics, error);
    if (r < 0)
        return r;
    r = invocation->input ? expose_file(invocation, &exposition, error)
                          : scrape_daemon(invocation, VARLINK_PROMPT_NS, &exposition, error);

    /* When the daemon is down the file says so, rather than go on showing the last figures. */
    const char *textfile = option_value(invocation, "textfile");
    if (textfile && exposition.text.data && !exposition.failed) {
        int written = file_replace(textfile, exposition.text.data, exposition.text.size, TEXTFILE_MODE, error);
        return written < 0 ? written : r;
    }
    if (r >= 0)
        fputs(exposition.text.data, stdout);
    return r;
}

const Command export_command = {
    .name = "export",
    .operands = "[--listen [ADDRESS]]",
    .summary = "Give the running totals to Prometheus: print them, write a textfile, or serve them",
    .examples = "  perfcmpctl export\n"
                "  perfcmpctl export --textfile /var/lib/prometheus/node-exporter/perfcmp.prom\n"
                "  perfcmpctl export --listen 0.0.0.0:9871\n",
    .takes = TAKES_INPUT,
    .options =
        (const Option[]){
            {"listen", 0, "[ADDRESS]",
             "serve /metrics over HTTP (default " DEFAULT_LISTEN_HOST ":" DEFAULT_LISTEN_PORT ")"},
            {"textfile", 'o', "FILE", "replace FILE atomically, for node_exporter's textfile collector"},
            {"format", 0, "FORMAT", "openmetrics (the default) or prometheus (the default of --textfile)"},
            {0},
        },
    .run = run,
};
