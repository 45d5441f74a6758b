/* The far end of -H: joins standard input and output to the daemon's socket. */
#include <poll.h>
#include <sys/socket.h>

#include "base/file.h"
#include "perfcmpctl/commands.h"
#include "perfcmpctl/source.h"

#define CHUNK 65536

/* Returns 1, 0 at the end of the input, or a negative errno. */
static int copy_chunk(int from, int to) {
    static char bytes[CHUNK];
    ssize_t n = TEMP_FAILURE_RETRY(read(from, bytes, sizeof bytes));
    if (n <= 0)
        return n == 0 || errno == ECONNRESET ? 0 : negative_errno();
    int r = file_write_all(to, bytes, (size_t)n);
    return r < 0 ? r : 1;
}

static int run(Invocation *invocation, Error *error) {
    int r = source_connect(invocation, 0, error);
    if (r < 0)
        return r;

    int socket = varlink_client_fd(invocation->daemon);
    struct pollfd inputs[] = {{.fd = STDIN_FILENO, .events = POLLIN}, {.fd = socket, .events = POLLIN}};
    r = file_write_all(STDOUT_FILENO, "", 1);
    while (r >= 0 && TEMP_FAILURE_RETRY(poll(inputs, N_ELEMENTS(inputs), -1)) > 0)
        if (inputs[1].revents) {
            r = copy_chunk(socket, STDOUT_FILENO);
            if (r == 0)
                return 0;
        } else {
            r = copy_chunk(STDIN_FILENO, socket);
            if (r == 0) {
                shutdown(socket, SHUT_WR);
                inputs[0].fd = -1;
            }
        }
    return error_system(error, r < 0 ? r : errno, "the bridge to the daemon broke");
}

const Command bridge_command = {
    .name = "bridge",
    .summary = "Join standard input and output to the daemon's socket; -H runs this on the other host",
    .examples = "  perfcmpctl -H web-17 diff --last 60s\n",
    .run = run,
};
