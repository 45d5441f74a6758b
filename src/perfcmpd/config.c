#include "perfcmpd/config.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "alert/rule.h"
#include "base/clock.h"
#include "base/file.h"
#include "perfcmpd/metrics.h"
#include "store/store.h"

static const Setting daemon_setting_list[] = {
    [DAEMON_INTERVAL] =
        {
            .key = "interval",
            .type = SETTING_DURATION,
            .initial = "1s",
            .minimum = 10 * NS_PER_MS,
            .maximum = NS_PER_MINUTE,
            .help = "The length of an epoch, from 10ms to 1m. The option --interval overrides it.",
        },
};

const SettingsSection daemon_settings = {"daemon", daemon_setting_list, N_ELEMENTS(daemon_setting_list)};

int64_t config_interval_ns(const Settings *settings) {
    return (int64_t)setting_number(settings_block(settings, &daemon_settings), DAEMON_INTERVAL);
}

static struct {
    const char *path;
    bool optional;
    const char *interval;
} source;

const Collector *const *config_collectors(void) {
    static const Collector *const all[] = {
        &host_collector,      &cgroups_collector, &switch_probe_collector, &counters_collector,
        &schedstat_collector, &profile_collector, &cgroup_info_collector,  NULL};
    return all;
}

const SettingsSection *const *config_sections(void) {
    static const SettingsSection *sections[16];
    size_t n = 0;
    sections[n++] = &daemon_settings;
    sections[n++] = &store_settings;
    for (const Collector *const *collector = config_collectors(); *collector; collector++)
        if ((*collector)->settings)
            sections[n++] = (*collector)->settings;
    sections[n++] = &export_settings;
    sections[n++] = &alert_settings;
    sections[n++] = &rule_settings;
    return sections;
}

void config_init(const char *path, const char *interval) {
    source.path = path ? path : DEFAULT_CONFIG_PATH;
    source.optional = !path;
    source.interval = interval;
}

/* The opener stays in the directory where the daemon was started, so a relative path keeps its meaning. */
static int open_file(int flags, Error *error) {
    int fd = open(source.path, O_RDONLY | O_CLOEXEC | O_NOCTTY | flags);
    return fd < 0 ? error_system(error, errno, "cannot read %s", source.path) : fd;
}

void config_share_with_services(const Settings *settings) {
    for (const Collector *const *collector = config_collectors(); *collector; collector++)
        for (const OpenerService *const *service = (*collector)->services; service && *service; service++)
            if ((*service)->configure)
                (*service)->configure(settings);
}

static int serve_config(OpenerCall *call, Error *error) {
    AUTO_CLOSE int fd = open_file(O_NONBLOCK, error);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode))
        return error_set(error, ESPIPE, "%s is a pipe, which cannot be read again", source.path);
    /* The main process finds the same faults, and reports them. */
    CLEANUP(settings_freep) Settings *settings = NULL;
    if (config_load(NULL, &settings, NULL) >= 0)
        config_share_with_services(settings);
    return fd < 0 ? fd : opener_pass(call, take_fd(&fd));
}

const OpenerService config_service = {.serve = serve_config};

int config_load(Opener *opener, Settings **ret, Error *error) {
    AUTO_CLOSE int fd = opener ? opener_open(opener, &config_service, NULL, error) : open_file(0, error);
    if (fd < 0 && !(fd == -ENOENT && source.optional))
        return fd;

    CLEANUP(buffer_clear) Buffer text = {0};
    int r = fd >= 0 ? file_read_fd(fd, SETTINGS_SIZE_LIMIT, &text) : 0;
    /* The parser has the message for a file that is too large. */
    if (r < 0 && r != -EFBIG)
        return error_system(error, r, "cannot read %s", source.path);

    CLEANUP(settings_freep) Settings *settings = NULL;
    r = settings_parse(text.data, text.size, source.path, config_sections(), SETTINGS_ALL_KNOWN, &settings, error);
    if (r >= 0 && source.interval)
        r = settings_override(settings, &daemon_settings, DAEMON_INTERVAL, source.interval, error);
    if (r < 0)
        return r;
    *ret = TAKE_PTR(settings);
    return 0;
}
