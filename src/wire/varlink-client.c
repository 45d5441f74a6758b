#include "wire/varlink-client.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/buffer.h"
#include "base/quantity.h"
#include "wire/socket-address.h"
#include "wire/varlink-request.h"

#define REPLY_SIZE_LIMIT ((size_t)512 << 20)
#define REPLY_TIMEOUT_NS (2 * NS_PER_MINUTE)
#define READ_CHUNK ((size_t)4096)

/* Methods and parameters are only ever added, so a daemon that does not know one is the older side. */
#define OLDER_DAEMON_ADVICE "if perfcmpd is older than this perfcmpctl, upgrade and restart it"

struct VarlinkClient {
    int socket;
    Buffer input;
    int64_t timeout_ns;
    int64_t deadline_ns; /* on CLOCK_MONOTONIC; 0 for none */
};

int varlink_client_new(int socket, VarlinkClient **ret) {
    AUTO_CLOSE int owned = socket;
    VarlinkClient *client = calloc(1, sizeof *client);
    if (!client)
        return -ENOMEM;
    client->socket = take_fd(&owned);
    client->timeout_ns = REPLY_TIMEOUT_NS;
    *ret = client;
    return 0;
}

int varlink_connect(const char *path, int64_t timeout_ns, VarlinkClient **ret) {
    struct sockaddr_un address;
    if (!socket_address(path, &address))
        return -ENAMETOOLONG;

    /* The send timeout also bounds connect(), which waits while a frozen daemon's backlog is full. */
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval timeout = {timeout_ns / NS_PER_SECOND, timeout_ns % NS_PER_SECOND / NS_PER_US};
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) < 0 ||
        connect(fd, (const struct sockaddr *)&address, sizeof address) < 0)
        return negative_errno();
    return varlink_client_new(take_fd(&fd), ret);
}

VarlinkClient *varlink_client_free(VarlinkClient *client) {
    if (client) {
        closep(&client->socket);
        buffer_clear(&client->input);
        free(client);
    }
    return NULL;
}

int varlink_client_fd(const VarlinkClient *client) {
    return client->socket;
}

void varlink_client_set_deadline(VarlinkClient *client, int64_t timeout_ns) {
    client->timeout_ns = timeout_ns;
    client->deadline_ns = clock_now_ns(CLOCK_MONOTONIC) + timeout_ns;
}

static bool await_input(const VarlinkClient *client) {
    int64_t ns = client->deadline_ns ? client->deadline_ns - clock_now_ns(CLOCK_MONOTONIC) : client->timeout_ns;
    struct pollfd readable = {.fd = client->socket, .events = POLLIN};
    return TEMP_FAILURE_RETRY(poll(&readable, 1, (int)(MAX(ns, (int64_t)0) / NS_PER_MS))) != 0;
}

static int send_call(VarlinkClient *client, const char *method, bool upgrades, JsonWriter *parameters, Error *error) {
    CLEANUP(buffer_clear) Buffer call = {0};
    JsonWriter message = {0};
    json_add_string(&message, "method", method);
    if (upgrades)
        json_add_bool(&message, "upgrade", true);
    if (varlink_write_message(&call, &message, parameters ? parameters : &(JsonWriter){0}) < 0)
        return error_no_memory(error);

    /* A failure is left for the read to find: the daemon may have said why before it hung up. */
    for (size_t sent = 0; sent < call.size;) {
        ssize_t n = TEMP_FAILURE_RETRY(send(client->socket, call.data + sent, call.size - sent, MSG_NOSIGNAL));
        if (n < 0)
            break;
        sent += (size_t)n;
    }
    return 0;
}

/* Appends at least one byte, and at most so many. */
static int receive(VarlinkClient *client, size_t limit, Buffer *bytes, Error *error) {
    if (buffer_reserve(bytes, limit) < 0)
        return error_no_memory(error);
    if (!await_input(client))
        return error_set(error, ETIMEDOUT, "the daemon did not answer within %s; see `systemctl status perfcmpd`",
                         duration_format(client->timeout_ns).text);
    ssize_t n = TEMP_FAILURE_RETRY(read(client->socket, bytes->data + bytes->size, limit));
    if (n <= 0)
        return error_set(error, ECONNRESET, "the connection to the daemon closed before it answered");
    bytes->size += (size_t)n;
    return 0;
}

static int check_size(uint64_t size, Error *error) {
    return size > REPLY_SIZE_LIMIT ? error_set(error, ECONNRESET, "the daemon's answer is larger than 512 MiB") : 0;
}

static int receive_reply(VarlinkClient *client, json_object **ret, Error *error) {
    Buffer *input = &client->input;
    for (size_t searched = 0; !(input->size > searched && memchr(input->data + searched, 0, input->size - searched));) {
        searched = input->size;
        int r = check_size(input->size, error) ?: receive(client, MAX(input->size, READ_CHUNK), input, error);
        if (r < 0)
            return r;
    }

    size_t length = strlen(input->data);
    int r = json_parse_object(input->data, length, ret, error);
    buffer_consume(input, length + 1);
    if (r < 0)
        error_prefix(error, "the daemon's answer is not Varlink");
    return r;
}

static int explain_failure(const char *method, const char *name, json_object *details, Error *error) {
    const char *message = json_member_string(details, "message");
    const char *parameter = json_member_string(details, "parameter");
    uint64_t errnum = 0;
    if (message)
        return error_set(error, json_member_u64(details, "errno", &errnum) && errnum < 4096 ? (int)errnum : EIO, "%s",
                         message);
    if (parameter)
        return error_set(error, EPROTO, "the daemon refused the parameter '%s' of %s; " OLDER_DAEMON_ADVICE, parameter,
                         method);
    return error_set(error, EPROTO, "the daemon answered %s with %s; " OLDER_DAEMON_ADVICE, method, name);
}

static int await_outcome(VarlinkClient *client, const char *method, json_object **ret_reply, Error *error) {
    AUTO_JSON json_object *reply = NULL;
    int r = receive_reply(client, &reply, error);
    if (r < 0)
        return r;

    json_object *details = json_member(reply, "parameters", json_type_object);
    const char *failure = json_member_string(reply, "error");
    if (failure)
        return explain_failure(method, failure, details, error);
    if (ret_reply && !(*ret_reply = details ? json_object_get(details) : json_object_new_object()))
        return error_no_memory(error);
    return 0;
}

int varlink_call(VarlinkClient *client, const char *method, JsonWriter *parameters, json_object **ret_reply,
                 Error *error) {
    return send_call(client, method, false, parameters, error) ?: await_outcome(client, method, ret_reply, error);
}

int varlink_call_for_bytes(VarlinkClient *client, const char *method, JsonWriter *parameters, json_object **ret_reply,
                           Buffer *ret_bytes, Error *error) {
    uint64_t size = 0;
    int r = send_call(client, method, true, parameters, error) ?: await_outcome(client, method, ret_reply, error);
    if (r >= 0 && !json_member_u64(*ret_reply, "bytes", &size))
        r = error_set(error, EPROTO, "the daemon answered %s in an older way; " OLDER_DAEMON_ADVICE, method);
    if (r < 0 || (r = check_size(size, error)) < 0)
        return r;

    size_t n_early = MIN(client->input.size, (size_t)size);
    ret_bytes->size = 0;
    r = buffer_append(ret_bytes, client->input.data, n_early) < 0 ? error_no_memory(error) : 0;
    buffer_consume(&client->input, n_early);
    while (r >= 0 && ret_bytes->size < size)
        r = receive(client, (size_t)size - ret_bytes->size, ret_bytes, error);
    /* What is left of them would pass for the next reply. */
    if (r < 0)
        shutdown(client->socket, SHUT_RDWR);
    return r;
}
