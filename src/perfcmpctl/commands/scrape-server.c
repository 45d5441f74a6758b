/* The HTTP endpoint. One thread does all the serving, so scrapes take turns on the connection to the daemon. */
#include <microhttpd.h>
#include <netdb.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>

#include "base/log.h"
#include "base/quantity.h"
#include "base/text.h"
#include "perfcmpctl/commands/scrape.h"

#define CONNECTION_LIMIT 64
#define CONNECTIONS_PER_ADDRESS 16
#define IDLE_SECONDS 30

/* How long a scraper waits: Prometheus's default, and the bounds of what it may say. */
#define SCRAPER_TIMEOUT_NS (10 * NS_PER_SECOND)
#define SHORTEST_SCRAPER_TIMEOUT_NS NS_PER_SECOND
#define LONGEST_SCRAPER_TIMEOUT_NS (2 * NS_PER_MINUTE)

#define OPENMETRICS_TYPE "application/openmetrics-text"

DEFINE_CLEANUP(struct addrinfo *, freeaddrinfo);

typedef struct Endpoint {
    Invocation *invocation;
    LogLimit log_limit;
    int64_t hung_until_ns;
} Endpoint;

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *type, const char *text) {
    struct MHD_Response *response = MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    enum MHD_Result result = MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    /* So that an idle connection never holds one of the few places. */
    if (result == MHD_YES)
        result = MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    if (result == MHD_YES)
        result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

/* Half of the scraper's time, so that it hears of a hung daemon before it gives up. */
static int64_t daemon_timeout_ns(struct MHD_Connection *connection) {
    const char *given = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "X-Prometheus-Scrape-Timeout-Seconds");
    int64_t ns;
    if (!given || duration_parse(given, &ns, NULL) < 0)
        ns = SCRAPER_TIMEOUT_NS;
    return MIN(MAX(ns, SHORTEST_SCRAPER_TIMEOUT_NS), LONGEST_SCRAPER_TIMEOUT_NS) / 2;
}

static void scrape(Endpoint *endpoint, int64_t timeout_ns, Exposition *exposition) {
    Error error;
    int r;
    /* Scrapes that queued behind one that timed out share its result, as their time is running out too. */
    if (clock_now_ns(CLOCK_MONOTONIC) < endpoint->hung_until_ns) {
        exposition_add_health(exposition, NULL);
        r = exposition_finish(exposition, &error);
    } else {
        r = scrape_daemon(endpoint->invocation, timeout_ns, exposition, &error);
        if (r == -ETIMEDOUT || r == -EAGAIN)
            endpoint->hung_until_ns = clock_now_ns(CLOCK_MONOTONIC) + NS_PER_SECOND;
    }
    if (r < 0 && log_limit_allows(&endpoint->log_limit))
        log_warning("%s (said at most once a minute)", error.message);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url, const char *method,
                                  __attribute__((unused)) const char *version,
                                  __attribute__((unused)) const char *upload,
                                  __attribute__((unused)) size_t *upload_size, __attribute__((unused)) void **state) {
    Endpoint *endpoint = context;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "text/plain", "Only GET and HEAD are served.\n");
    if (strcmp(url, "/metrics") != 0)
        return respond(connection, MHD_HTTP_NOT_FOUND, "text/plain", "The metrics are at /metrics.\n");

    const char *accepted = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_ACCEPT);
    CLEANUP(exposition_clear) Exposition exposition = {.openmetrics = accepted && strstr(accepted, OPENMETRICS_TYPE)};
    scrape(endpoint, daemon_timeout_ns(connection), &exposition);
    if (exposition.failed)
        return respond(connection, MHD_HTTP_INTERNAL_SERVER_ERROR, "text/plain", "Out of memory.\n");
    return respond(connection, MHD_HTTP_OK,
                   exposition.openmetrics ? OPENMETRICS_TYPE "; version=1.0.0; charset=utf-8"
                                          : "text/plain; version=0.0.4; charset=utf-8",
                   exposition.text.data);
}

/* A bare port, or an empty host, stays on loopback: every address has to be asked for by name. */
static int resolve(Invocation *invocation, const char *address, struct addrinfo **ret, Error *error) {
    uint64_t number;
    AUTO_FREE char *host = text_format("%s%s", text_parse_u64(address, &number) == -EINVAL ? "" : ":", address);
    if (!host)
        return error_no_memory(error);

    char *closing = *host == '[' ? strchr(host, ']') : NULL;
    char *colon = strchr(closing ? closing : host, ':');
    const char *port = colon ? colon + 1 : DEFAULT_LISTEN_PORT;
    if (colon)
        *colon = '\0';
    if (closing)
        *closing = '\0';
    if (text_parse_u64(port, &number) < 0 || number > UINT16_MAX)
        return usage_error(invocation, error, "'%s' is not an address; write it like 9871, 0.0.0.0:9871 or [::1]:9871",
                           address);

    const char *name = host + (closing != NULL);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int outcome = getaddrinfo(*name ? name : DEFAULT_LISTEN_HOST, port, &hints, ret);
    return outcome ? error_set(error, ENXIO, "cannot listen on %s: %s", address, gai_strerror(outcome)) : 0;
}

static int open_listener(Invocation *invocation, const char *address, int *ret_fd, Error *error) {
    CLEANUP(freeaddrinfop) struct addrinfo *found = NULL;
    int r = resolve(invocation, address, &found, error);
    if (r < 0 || !found)
        return error_code(r);

    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    AUTO_CLOSE int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, found->ai_addr, found->ai_addrlen) < 0 || listen(fd, CONNECTION_LIMIT) < 0 ||
        getsockname(fd, (struct sockaddr *)&bound, &size) < 0)
        return error_system(error, errno, "cannot listen on %s",
                            *address ? address : DEFAULT_LISTEN_HOST ":" DEFAULT_LISTEN_PORT);

    char host[NI_MAXHOST];
    char port[NI_MAXSERV];
    bool bracketed = found->ai_family == AF_INET6;
    if (getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) == 0)
        log_info("serving http://%s%s%s:%s/metrics", bracketed ? "[" : "", host, bracketed ? "]" : "", port);
    *ret_fd = take_fd(&fd);
    return 0;
}

int scrape_serve(Invocation *invocation, const char *address, Error *error) {
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop_signals, NULL);

    int listener = -1;
    int r = open_listener(invocation, address, &listener, error);
    if (r < 0)
        return r;

    Endpoint endpoint = {.invocation = invocation};
    struct MHD_Daemon *server = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request, &endpoint, MHD_OPTION_LISTEN_SOCKET,
        listener, MHD_OPTION_CONNECTION_LIMIT, CONNECTION_LIMIT, MHD_OPTION_PER_IP_CONNECTION_LIMIT,
        CONNECTIONS_PER_ADDRESS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
    if (!server)
        return error_set(error, EIO, "cannot start the HTTP server");

    int received;
    sigwait(&stop_signals, &received);
    MHD_stop_daemon(server);
    return 0;
}
