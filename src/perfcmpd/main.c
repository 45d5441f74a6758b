/* Start-up: everything that needs root happens here or in the opener, and then root is given up. */
#include <assert.h>
#include <getopt.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/log.h"
#include "collect/schedstat-sysctl.h"
#include "perfcmpd/config.h"
#include "perfcmpd/event-loop.h"
#include "perfcmpd/listener.h"
#include "perfcmpd/state-dir.h"

#define EXIT_USAGE 2
#define SERVICE_LIMIT 32
#define LARGE_BLOCK_BYTES (512 << 10)

typedef struct Arguments {
    const char *config;
    const char *socket;
    const char *state_dir;
    const char *interval;
    bool check_only;
} Arguments;

static void print_help(void) {
    puts("Usage: perfcmpd [OPTION]...\n"
         "Record CPU contention on this host, and serve it to perfcmpctl. Stays in the foreground.\n"
         "\n"
         "Options:\n"
         "      --config FILE     settings (default " DEFAULT_CONFIG_PATH ", if it exists)\n"
         "      --socket PATH     where to listen (default $PERFCMP_SOCKET or " DEFAULT_SOCKET_PATH ")\n"
         "      --state-dir DIR   where to keep history (default " DEFAULT_STATE_DIR ")\n"
         "      --interval D      the length of an epoch (default 1s)\n"
         "      --check-config    check the settings and exit\n"
         "      --print-config    print every setting with its default, and exit\n"
         "      --restore-sysctl  turn kernel.sched_schedstats off if a killed daemon left it on, and exit\n"
         "  -h, --help            show this help\n"
         "      --version         show the version\n"
         "\n"
         "Example:\n"
         "  sudo perfcmpd --socket /tmp/perfcmp.sock --state-dir /tmp/perfcmp");
}

static void print_config(void) {
    puts("# perfcmpd's settings, each with its default; see perfcmpd.conf(5).\n"
         "# To change one, remove its #, check with `perfcmpd --check-config`, then run\n"
         "# `systemctl reload perfcmpd`.");
    settings_print_sample(config_sections(), stdout);
}

static int check_interval(const char *interval) {
    const SettingsSection *const sections[] = {&daemon_settings, NULL};
    CLEANUP(settings_freep) Settings *settings = NULL;
    Error error;
    if (settings_parse("", 0, "", sections, SETTINGS_ALL_KNOWN, &settings, &error) >= 0 &&
        settings_override(settings, &daemon_settings, DAEMON_INTERVAL, interval, &error) >= 0)
        return -1;
    log_error("--interval: %s", error.message);
    return EXIT_USAGE;
}

/* Returns an exit status, or -1 to go on. */
static int parse_arguments(int argc, char **argv, Arguments *arguments) {
    static const struct option options[] = {
        {"config", required_argument, NULL, 'c'},    {"socket", required_argument, NULL, 's'},
        {"state-dir", required_argument, NULL, 'd'}, {"interval", required_argument, NULL, 'i'},
        {"check-config", no_argument, NULL, 'k'},    {"print-config", no_argument, NULL, 'p'},
        {"restore-sysctl", no_argument, NULL, 'r'},  {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},         {0},
    };
    for (int letter; (letter = getopt_long(argc, argv, "h", options, NULL)) >= 0;)
        switch (letter) {
        case 'c':
            arguments->config = optarg;
            break;
        case 's':
            arguments->socket = optarg;
            break;
        case 'd':
            arguments->state_dir = optarg;
            break;
        case 'i':
            arguments->interval = optarg;
            break;
        case 'k':
            arguments->check_only = true;
            break;
        case 'p':
            print_config();
            return EXIT_SUCCESS;
        case 'r':
            return sysctl_restore() < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
        case 'h':
            print_help();
            return EXIT_SUCCESS;
        case 'v':
            puts("perfcmpd " PERFCMP_VERSION);
            return EXIT_SUCCESS;
        default:
            log_error("see `perfcmpd --help`");
            return EXIT_USAGE;
        }

    if (optind < argc) {
        log_error("unexpected argument '%s'; see `perfcmpd --help`", argv[optind]);
        return EXIT_USAGE;
    }
    return arguments->interval ? check_interval(arguments->interval) : -1;
}

static const OpenerService *const *list_services(void) {
    static const OpenerService *services[SERVICE_LIMIT] = {&config_service, &listener_service, &state_dir_service};
    size_t n = 3;
    for (const Collector *const *collector = config_collectors(); *collector; collector++)
        for (const OpenerService *const *service = (*collector)->services; service && *service; service++) {
            assert(n + 1 < SERVICE_LIMIT);
            services[n++] = *service;
        }
    return services;
}

static void prepare_process(void) {
    umask(0022);
    daemon_block_signals();

    /* Large blocks get mappings of their own. By default that ends once one is freed, and threads then keep them. */
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES);
    /* Small blocks merge as they are freed. Merged later, they leave a thread's heap a top that no trim gives back. */
    mallopt(M_MXFAST, 0);

    /* Counters take several descriptors for each CPU. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* Someone who is not root and named no directory still gets a daemon, without lasting history. */
static int open_state(const Arguments *arguments, const Identity *identity, StateDir *state, Error *error) {
    if (arguments->state_dir || geteuid() == 0 || access(DEFAULT_STATE_DIR, W_OK) == 0)
        return state_dir_open(state, arguments->state_dir ? arguments->state_dir : DEFAULT_STATE_DIR, identity, error);
    log_warning("cannot write to " DEFAULT_STATE_DIR "; to keep history, run as root or give --state-dir");
    return 0;
}

static int serve(const Arguments *arguments, Daemon *daemon, Error *error) {
    const char *socket_path = arguments->socket ? arguments->socket : varlink_default_socket();
    CLEANUP(state_dir_close) StateDir state = {.fd = -1, .history_fd = -1};
    AUTO_CLOSE int listener = -1;
    Identity identity;
    prepare_process();
    config_share_with_services(daemon->settings);

    int r = privileges_find_identity(&identity, error);
    if (r >= 0)
        r = open_state(arguments, &identity, &state, error);
    if (r >= 0)
        r = listener_open(socket_path, &listener, error);
    if (r >= 0)
        r = opener_spawn(list_services(), listener, &daemon->opener, error);
    if (r < 0) {
        listener_remove();
        return r;
    }

    umask(0077);
    /* The unit passes the kernel's symbols there, for the opener alone. */
    r = freopen("/dev/null", "r", stdin) ? privileges_drop(&identity, error)
                                         : error_system(error, errno, "cannot open /dev/null");
    if (r >= 0 && state.fd >= 0)
        r = state_dir_enter(&state, daemon->opener, error);
    if (r >= 0)
        r = daemon_run(daemon, listener, &state, error);
    daemon->opener = opener_stop(daemon->opener);
    return r;
}

int main(int argc, char **argv) {
    Arguments arguments = {0};
    int status = parse_arguments(argc, argv, &arguments);
    if (status >= 0)
        return fflush(stdout) == 0 ? status : EXIT_FAILURE;

    Daemon daemon = {0};
    Error error;
    config_init(arguments.config, arguments.interval);
    int r = config_load(NULL, &daemon.settings, &error);
    if (r >= 0 && !arguments.check_only)
        r = serve(&arguments, &daemon, &error);
    settings_free(daemon.settings);
    if (r < 0)
        log_error("%s", error.message);
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
