#include "wire/varlink-server.h"

#include <fcntl.h>
#include <malloc.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/log.h"
#include "wire/workers.h"

#define LARGE_REPLY_BYTES ((size_t)2 << 20)
#define CONNECTION_LIMIT 1024
#define CONNECTIONS_PER_USER 256
#define UNREAD_BYTES_PER_USER ((size_t)16 << 20)
/* A client that has taken nothing of its reply for so long does not read it. */
#define STALL_NS (2 * NS_PER_SECOND)
/* Clients never get the last descriptors, which sampling and the store may need. */
#define RESERVED_DESCRIPTORS 32
#define ACCEPT_PAUSE_NS (250 * NS_PER_MS)
#define READ_CHUNK 4096

typedef struct Connection {
    TAILQ_ENTRY(Connection) link;
    VarlinkServer *server;
    sd_event_source *source; /* owns the socket; NULL once it is closed */
    void (*on_disconnect)(void *loop_context);
    uid_t uid;
    Buffer input;
    VarlinkRequest request;
    size_t n_sent;
    int64_t progress_ns;
    int answer_result;
    bool awaits_worker;
    bool on_worker;
    bool has_called;
} Connection;

struct VarlinkServer {
    sd_event *event;
    VarlinkServerOptions options;
    Workers *workers;
    sd_event_source *listener;
    sd_event_source *dispatcher;          /* a timer, which also ends a pause of the listener */
    TAILQ_HEAD(, Connection) connections; /* the longest without progress first */
    size_t n_connections;
    size_t n_idle_workers;
    uint64_t n_dropped;
    LogLimit log_limit;
};

static void dispatch_after(VarlinkServer *server, int64_t delay_ns) {
    sd_event_source_set_time_relative(server->dispatcher, (uint64_t)(delay_ns / NS_PER_US));
    sd_event_source_set_enabled(server->dispatcher, SD_EVENT_ONESHOT);
}

static size_t unread_bytes(const Connection *connection) {
    return connection->on_worker ? 0 : connection->request.reply.size + connection->request.call.bytes.size;
}

/* Another request may have waited for the room that its reply took. */
static void end_request(Connection *connection) {
    const VarlinkRequest *request = &connection->request;
    if (request->method && request->method->on_worker)
        dispatch_after(connection->server, 0);
    bool was_large = request->reply.size > LARGE_REPLY_BYTES;
    varlink_request_clear(&connection->request);
    connection->n_sent = 0;
    /* A reply outlives its query, and so the trim that followed that. */
    if (was_large)
        malloc_trim(0);
}

static void connection_close(Connection *connection) {
    VarlinkServer *server = connection->server;
    if (connection->source && connection->on_disconnect)
        connection->on_disconnect(server->options.loop_context);
    connection->source = sd_event_source_disable_unref(connection->source);
    /* A running job still uses it, and comes back here when it is done. */
    if (connection->on_worker && server->workers)
        return;

    TAILQ_REMOVE(&server->connections, connection, link);
    server->n_connections--;
    buffer_clear(&connection->input);
    end_request(connection);
    free(connection);
}

static void count_drop(VarlinkServer *server, uid_t uid, const char *reason) {
    server->n_dropped++;
    if (log_limit_allows(&server->log_limit))
        log_warning("dropped a client of user %u: %s (said at most once a minute)", (unsigned)uid, reason);
}

/* Says why, if the socket takes it at once. */
static void send_refusal(VarlinkServer *server, int fd, uid_t uid, int errnum, const char *reason) {
    CLEANUP(buffer_clear) Buffer reply = {0};
    if (varlink_write_failure(&reply, server->options.service.interfaces[0]->name, errnum, reason) >= 0)
        send(fd, reply.data, reply.size, MSG_DONTWAIT | MSG_NOSIGNAL);
    count_drop(server, uid, reason);
}

static int connection_fd(Connection *connection) {
    return sd_event_source_get_io_fd(connection->source);
}

static bool has_whole_request(const Connection *connection) {
    return connection->input.size > 0 && memchr(connection->input.data, '\0', connection->input.size);
}

static bool awaits_answer(const Connection *connection) {
    return connection->awaits_worker || connection->on_worker;
}

/* A pipelined request waits for the socket to be writable, which gives every other source its turn first. */
static int await_next_step(Connection *connection) {
    uint32_t events = unread_bytes(connection) || has_whole_request(connection) ? EPOLLOUT : EPOLLIN;
    return sd_event_source_set_io_events(connection->source, awaits_answer(connection) ? 0 : events);
}

static void note_progress(Connection *connection) {
    connection->progress_ns = clock_now_ns(CLOCK_MONOTONIC);
    TAILQ_REMOVE(&connection->server->connections, connection, link);
    TAILQ_INSERT_TAIL(&connection->server->connections, connection, link);
}

static int send_reply(Connection *connection) {
    const Buffer *reply = &connection->request.reply, *bytes = &connection->request.call.bytes;
    if (connection->n_sent < unread_bytes(connection)) {
        size_t of_reply = MIN(connection->n_sent, reply->size), of_bytes = connection->n_sent - of_reply;
        struct iovec parts[] = {{reply->data + of_reply, reply->size - of_reply},
                                {bytes->size ? bytes->data + of_bytes : NULL, bytes->size - of_bytes}};
        ssize_t n =
            sendmsg(connection_fd(connection), &(struct msghdr){.msg_iov = parts, .msg_iovlen = N_ELEMENTS(parts)},
                    MSG_DONTWAIT | MSG_NOSIGNAL);
        if (n < 0)
            return errno == EAGAIN || errno == EINTR ? 0 : negative_errno();
        connection->n_sent += (size_t)n;
    }
    note_progress(connection);
    if (connection->n_sent == unread_bytes(connection))
        end_request(connection);
    return 0;
}

/* Whether the user may have another reply, if need be once those that nobody reads have been dropped. */
static bool make_room_for_reply(VarlinkServer *server, uid_t uid) {
    size_t total = 0;
    Connection *connection;
    TAILQ_FOREACH(connection, &server->connections, link)
        total += connection->uid == uid ? unread_bytes(connection) : 0;

    int64_t stalled_ns = clock_now_ns(CLOCK_MONOTONIC) - STALL_NS;
    for (Connection *next = TAILQ_FIRST(&server->connections); total > UNREAD_BYTES_PER_USER && (connection = next);) {
        next = TAILQ_NEXT(connection, link);
        if (connection->uid == uid && unread_bytes(connection) && connection->progress_ns <= stalled_ns) {
            total -= unread_bytes(connection);
            count_drop(server, uid, "it does not read its replies");
            connection_close(connection);
        }
    }
    return total <= UNREAD_BYTES_PER_USER;
}

/* Requests wait here, not in the workers' queue, so that no reply is made before there is room for it. */
static int dispatch(sd_event_source *source, uint64_t usec, void *context) {
    (void)source;
    (void)usec;
    VarlinkServer *server = context;
    sd_event_source_set_enabled(server->listener, SD_EVENT_ON);
    for (Connection *connection = TAILQ_FIRST(&server->connections); connection && server->n_idle_workers > 0;
         connection = TAILQ_NEXT(connection, link)) {
        if (!connection->awaits_worker)
            continue;
        if (!make_room_for_reply(server, connection->uid) || !workers_submit(server->workers, connection)) {
            dispatch_after(server, STALL_NS / 4);
            continue;
        }
        connection->awaits_worker = false;
        connection->on_worker = true;
        server->n_idle_workers--;
    }
    return 0;
}

static void answer_on_worker(void *job) {
    Connection *connection = job;
    const VarlinkServerOptions *options = &connection->server->options;
    connection->answer_result =
        varlink_request_answer(&connection->request, &options->service, options->worker_context);
}

static void finish_job(void *job) {
    Connection *connection = job;
    connection->on_worker = false;
    connection->server->n_idle_workers++;
    dispatch_after(connection->server, 0);
    note_progress(connection);
    if (!connection->source || connection->answer_result < 0 || send_reply(connection) < 0 ||
        await_next_step(connection) < 0)
        connection_close(connection);
}

static int start_request(Connection *connection) {
    VarlinkServer *server = connection->server;
    VarlinkRequest *request = &connection->request;
    size_t length = strlen(connection->input.data);
    Error error;
    int r = varlink_request_parse(request, &server->options.service, connection->input.data, length, &error);
    if (r < 0) {
        send_refusal(server, connection_fd(connection), connection->uid, r, error.message);
        return r;
    }
    buffer_consume(&connection->input, length + 1);
    connection->has_called = true;
    request->call.on_disconnect = &connection->on_disconnect;

    if (request->method && request->method->on_worker) {
        connection->awaits_worker = true;
        note_progress(connection);
        dispatch_after(server, 0);
        return 0;
    }
    r = varlink_request_answer(request, &server->options.service, server->options.loop_context);
    return r < 0 ? r : send_reply(connection);
}

static int take_step(Connection *connection) {
    /* Until there is an answer, only a hang-up wakes us. */
    if (awaits_answer(connection))
        return -ECONNRESET;
    if (unread_bytes(connection))
        return send_reply(connection);

    if (!has_whole_request(connection)) {
        char bytes[READ_CHUNK];
        ssize_t n = recv(connection_fd(connection), bytes, sizeof bytes, MSG_DONTWAIT);
        if (n < 0 && (errno == EAGAIN || errno == EINTR))
            return 0;
        if (n <= 0 || buffer_append(&connection->input, bytes, (size_t)n) < 0)
            return -ECONNRESET;
    }
    return has_whole_request(connection) || connection->input.size > VARLINK_REQUEST_LIMIT ? start_request(connection)
                                                                                           : 0;
}

static int on_connection(sd_event_source *source, int fd, uint32_t events, void *context) {
    (void)source;
    (void)fd;
    (void)events;
    Connection *connection = context;
    if (take_step(connection) < 0 || await_next_step(connection) < 0)
        connection_close(connection);
    return 0;
}

static bool descriptors_are_short(int newest_fd) {
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)newest_fd + RESERVED_DESCRIPTORS >= limit.rlim_cur;
}

/* At a limit, a client that has never said anything gives way to the newcomer. */
static bool make_room(VarlinkServer *server, int *fd, uid_t uid) {
    size_t n_of_user = 0;
    Connection *connection;
    TAILQ_FOREACH(connection, &server->connections, link)
        n_of_user += connection->uid == uid;
    bool user_is_full = n_of_user >= CONNECTIONS_PER_USER;
    if (!user_is_full && server->n_connections < CONNECTION_LIMIT && !descriptors_are_short(*fd))
        return true;

    TAILQ_FOREACH(connection, &server->connections, link)
        if (!connection->has_called && (connection->uid == uid || !user_is_full))
            break;
    if (!connection)
        return false;
    count_drop(server, connection->uid, "it was silent, and its place was needed");
    connection_close(connection);

    /* Descriptors are judged by their number, so move down into the one just freed. */
    int lower = fcntl(*fd, F_DUPFD_CLOEXEC, 0);
    if (lower >= 0) {
        close(MAX(lower, *fd));
        *fd = MIN(lower, *fd);
    }
    return true;
}

static void admit(VarlinkServer *server, int accepted) {
    AUTO_CLOSE int fd = accepted;
    struct ucred peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0)
        return;
    if (!make_room(server, &fd, peer.uid)) {
        send_refusal(server, fd, peer.uid, EBUSY,
                     "the daemon has too many connections; close some, or try again later");
        return;
    }

    Connection *connection = malloc(sizeof *connection);
    if (!connection)
        return;
    *connection = (Connection){.server = server, .uid = peer.uid};
    TAILQ_INSERT_TAIL(&server->connections, connection, link);
    server->n_connections++;
    if (sd_event_add_io(server->event, &connection->source, fd, EPOLLIN, on_connection, connection) < 0 ||
        sd_event_source_set_io_fd_own(connection->source, true) < 0)
        connection_close(connection);
    else
        take_fd(&fd);
}

static int on_listener(sd_event_source *source, int listener, uint32_t events, void *context) {
    (void)events;
    VarlinkServer *server = context;
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd >= 0) {
        admit(server, fd);
    } else if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
        /* The client stays in the backlog, so trying again at once would spin. */
        if (log_limit_allows(&server->log_limit))
            log_warning("cannot accept a client: %s (said at most once a minute)", strerror(errno));
        dispatch_after(server, ACCEPT_PAUSE_NS);
        sd_event_source_set_enabled(source, SD_EVENT_OFF);
    }
    return 0;
}

int varlink_server_new(sd_event *event, int listener, const VarlinkServerOptions *options, VarlinkServer **ret,
                       Error *error) {
    VarlinkServer *server = malloc(sizeof *server);
    if (!server)
        return error_no_memory(error);
    *server = (VarlinkServer){.event = event, .options = *options, .n_idle_workers = options->n_workers};
    TAILQ_INIT(&server->connections);

    int r = fcntl(listener, F_SETFL, O_NONBLOCK) < 0 ? negative_errno() : 0;
    if (r >= 0)
        r = sd_event_add_io(event, &server->listener, listener, EPOLLIN, on_listener, server);
    if (r >= 0)
        r = sd_event_add_time(event, &server->dispatcher, CLOCK_MONOTONIC, UINT64_MAX, 1, dispatch, server);
    r = r < 0 ? error_system(error, r, "cannot watch the socket")
              : workers_new(event, (JobHandlers){answer_on_worker, finish_job}, options->n_workers, &server->workers,
                            error);
    if (r < 0) {
        varlink_server_free(server);
        return r;
    }
    *ret = server;
    return 0;
}

VarlinkServer *varlink_server_free(VarlinkServer *server) {
    if (!server)
        return NULL;
    server->workers = workers_free(server->workers);
    for (Connection *connection, *next = TAILQ_FIRST(&server->connections); (connection = next);) {
        next = TAILQ_NEXT(connection, link);
        connection_close(connection);
    }
    sd_event_source_disable_unref(server->listener);
    sd_event_source_disable_unref(server->dispatcher);
    free(server);
    return NULL;
}

size_t varlink_server_n_connections(const VarlinkServer *server) {
    return server->n_connections;
}

uint64_t varlink_server_n_dropped(const VarlinkServer *server) {
    return server->n_dropped;
}
