#include "perfcmpd/event-loop.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "perfcmpd/alerting.h"
#include "perfcmpd/config.h"
#include "perfcmpd/counters-interface.h"
#include "perfcmpd/metrics.h"
#include "perfcmpd/recorder-methods.h"
#include "perfcmpd/sampler.h"

#define BOOT_ID "/proc/sys/kernel/random/boot_id"
#define N_QUERY_THREADS 2
#define PINGS_PER_WATCHDOG_PERIOD 4

extern const EmbeddedFile varlink_descriptions[];

static int reload(Daemon *daemon, Error *error) {
    CLEANUP(settings_freep) Settings *settings = NULL;
    int r = config_load(daemon->opener, &settings, error);
    if (r >= 0)
        r = settings_keep_running_values(settings, daemon->settings, error);
    if (r >= 0)
        r = alerting_reconfigure(daemon->alerting, settings, error);
    if (r < 0)
        return r;

    CLEANUP(settings_freep) Settings *old = daemon->settings;
    daemon->settings = TAKE_PTR(settings);
    sampler_reconfigure(daemon->sampler);
    metrics_reconfigure(daemon->metrics, daemon->settings);
    store_reconfigure(daemon->store, daemon->settings);
    return 0;
}

static void on_hangup(Daemon *daemon) {
    sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%" PRId64, clock_now_ns(CLOCK_MONOTONIC) / NS_PER_US);
    Error error;
    if (reload(daemon, &error) < 0)
        log_error("%s; keeping the old settings", error.message);
    else
        log_info("reloaded the configuration");
    sd_notify(false, "READY=1");
}

static bool opener_has_died(const Daemon *daemon) {
    siginfo_t child = {0};
    return waitid(P_PID, (id_t)opener_pid(daemon->opener), &child, WEXITED | WNOHANG | WNOWAIT) == 0 && child.si_pid;
}

static int on_signal(sd_event_source *source, const struct signalfd_siginfo *signal, void *context) {
    (void)source;
    Daemon *daemon = context;
    if (signal->ssi_signo == SIGHUP)
        on_hangup(daemon);
    else if (signal->ssi_signo != SIGCHLD)
        return sd_event_exit(daemon->event, 0);
    else if (opener_has_died(daemon))
        return sd_event_exit(daemon->event, -ECHILD);
    return 0;
}

static const int handled_signals[] = {SIGTERM, SIGINT, SIGHUP, SIGCHLD};

void daemon_block_signals(void) {
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < N_ELEMENTS(handled_signals); i++)
        sigaddset(&set, handled_signals[i]);
    sigprocmask(SIG_BLOCK, &set, NULL);
    /* A closed log pipe or a file size limit is an error to handle, not a reason to die. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

/* sd-event's own watchdog shows only that the loop turns. */
static int on_watchdog(sd_event_source *source, uint64_t usec, void *context) {
    (void)usec;
    Daemon *daemon = context;
    uint64_t period_us;
    if (sd_watchdog_enabled(false, &period_us) <= 0)
        return 0;
    if (sampler_is_making_epochs(daemon->sampler))
        sd_notify(false, "WATCHDOG=1");
    int r = sd_event_source_set_time_relative(source, period_us / PINGS_PER_WATCHDOG_PERIOD);
    return r < 0 ? r : sd_event_source_set_enabled(source, SD_EVENT_ONESHOT);
}

static int start_loop(Daemon *daemon, Error *error) {
    int r = sd_event_new(&daemon->event);
    for (size_t i = 0; r >= 0 && i < N_ELEMENTS(handled_signals); i++)
        r = sd_event_add_signal(daemon->event, NULL, handled_signals[i], on_signal, daemon);
    if (r >= 0)
        r = sd_event_add_time(daemon->event, NULL, CLOCK_MONOTONIC, 0, 0, on_watchdog, daemon);
    return r < 0 ? error_system(error, r, "cannot set up the event loop") : 0;
}

static int start_server(Daemon *daemon, int listener, Error *error) {
    static const VarlinkInterface *const interfaces[] = {&recorder_interface, &counters_interface, NULL};
    daemon->reader = (Reader){daemon->store, store_history(daemon->store), daemon->metrics};
    VarlinkServerOptions options = {
        .service = {interfaces, varlink_descriptions},
        .loop_context = daemon,
        .worker_context = &daemon->reader,
        .n_workers = N_QUERY_THREADS,
    };
    return varlink_server_new(daemon->event, listener, &options, &daemon->server, error);
}

static int start(Daemon *daemon, int listener, StateDir *state, Error *error) {
    const char *history_path = state->history_path;
    daemon->started_ns = clock_now_ns(CLOCK_BOOTTIME);
    char boot_id[64];
    int r = file_read_line(AT_FDCWD, BOOT_ID, boot_id, sizeof boot_id);
    if (r < 0)
        return error_system(error, r, "cannot read " BOOT_ID);

    r = start_loop(daemon, error);
    if (r >= 0)
        r = store_open(history_path, boot_id, daemon->settings, &daemon->store, error);
    if (r < 0)
        return r;
    store_set_folder_maker(daemon->store, (FolderMaker){state_dir_reenter, state});
    r = alerting_new(daemon->store, daemon->settings, &daemon->alerting, error);
    if (r >= 0)
        r = metrics_new(daemon->settings, store_time(daemon->store, daemon->started_ns), history_path != NULL,
                        &daemon->metrics, error);
    if (r >= 0)
        r = sampler_new(daemon, &daemon->sampler, error);
    return r < 0 ? r : start_server(daemon, listener, error);
}

static int stop(Daemon *daemon, Error *error) {
    varlink_server_free(daemon->server);
    metrics_free(daemon->metrics);
    sampler_free(daemon->sampler);
    alerting_free(daemon->alerting);
    int r = daemon->store ? store_stop(daemon->store, error) : 0;
    store_close(daemon->store);
    sd_event_unref(daemon->event);
    return r;
}

int daemon_run(Daemon *daemon, int listener, StateDir *state, Error *error) {
    int r = start(daemon, listener, state, error);
    if (r >= 0) {
        log_info("recording; history is in %s", state->history_path ? state->history_path : "memory only");
        sd_notify(false, "READY=1");
        r = sd_event_loop(daemon->event);
        sd_notify(false, "STOPPING=1");
        if (r == -ECHILD)
            error_write(error, 0, "the opener process has died, so nothing can be opened or undone any more");
        else if (r < 0)
            error_write(error, -r, "the event loop failed");
    }
    if (r >= 0)
        return stop(daemon, error);
    Error loss;
    if (stop(daemon, &loss) < 0)
        log_error("%s", loss.message);
    return r;
}
