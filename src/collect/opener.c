#include "collect/opener.h"

#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

struct Opener {
    const OpenerService *const *services;
    int socket;
    pid_t pid;
    pthread_mutex_t lock;
};

/* A request's code is its service's index. A reply's is the result, and the payload of a failure is its Error. */
typedef int64_t Code;

typedef union Payload {
    char bytes[OPENER_MESSAGE_LIMIT];
    Error error;
    max_align_t alignment;
} Payload;

typedef union Control {
    char bytes[CMSG_SPACE(OPENER_FD_LIMIT * sizeof(int))];
    struct cmsghdr alignment;
} Control;

void opener_fds_close(OpenerFds *fds) {
    while (fds->n_fds > 0)
        closep(&fds->fds[--fds->n_fds]);
}

int opener_pass(OpenerCall *call, int fd) {
    if (fd < 0)
        return negative_errno();
    call->opened.fds[call->opened.n_fds++] = fd;
    return 0;
}

static int send_message(int socket, Code code, const void *payload, size_t size, const OpenerFds *fds) {
    struct iovec parts[] = {{&code, sizeof code}, {(void *)payload, size}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = N_ELEMENTS(parts)};
    Control control = {{0}};
    if (fds && fds->n_fds > 0) {
        size_t fd_bytes = fds->n_fds * sizeof(int);
        control.alignment =
            (struct cmsghdr){.cmsg_len = CMSG_LEN(fd_bytes), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(control.bytes + CMSG_LEN(0), fds->fds, fd_bytes);
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(fd_bytes);
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) < 0 ? negative_errno() : 0;
}

/* Without `fds`, it accepts no descriptor. Returns -EMFILE if the message came but not all of its descriptors. */
static int receive_message(int socket, Code *ret_code, Payload *payload, size_t *ret_size, OpenerFds *fds) {
    struct iovec parts[] = {{ret_code, sizeof *ret_code}, {payload, sizeof *payload}};
    Control control;
    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = N_ELEMENTS(parts),
                             .msg_control = &control,
                             .msg_controllen = fds ? sizeof control : 0};
    ssize_t n = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
    if (n < 0)
        return negative_errno();

    const struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    if (fds && rights && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS) {
        fds->n_fds = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(fds->fds, control.bytes + CMSG_LEN(0), fds->n_fds * sizeof(int));
    }
    if ((size_t)n < sizeof *ret_code || (message.msg_flags & MSG_TRUNC))
        return -EPIPE;
    *ret_size = (size_t)n - sizeof *ret_code;
    return message.msg_flags & MSG_CTRUNC ? -EMFILE : 0;
}

static int serve_one(int socket, const OpenerService *const *services) {
    static Payload request;
    static Payload reply;
    Code index = -1;
    size_t size = 0;
    int r = receive_message(socket, &index, &request, &size, NULL);
    if (r < 0)
        return r;
    const OpenerService *service = services[0];
    for (Code i = 0; service && i != index;)
        service = services[++i];
    if (!service || !service->serve || size != service->request_size)
        return -EPROTO;

    Error error = {""};
    OpenerCall call = {.request = &request, .reply = memset(&reply, 0, service->reply_size)};
    r = service->serve(&call, &error);
    if (r >= 0 && (r = send_message(socket, r, &reply, service->reply_size, &call.opened)) < 0)
        error_write(&error, -r, "the opener cannot pass its descriptors back");
    opener_fds_close(&call.opened);
    return r < 0 ? send_message(socket, r, &error, strlen(error.message) + 1, NULL) : 0;
}

__attribute__((noreturn)) static void run_opener(int socket, const OpenerService *const *services) {
    prctl(PR_SET_NAME, "perfcmpd-opener", 0, 0, 0);
    /* Signals to the whole group must not end it before it has undone its changes. */
    static const int ignored[] = {SIGABRT, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    for (size_t i = 0; i < N_ELEMENTS(ignored); i++)
        signal(ignored[i], SIG_IGN);

    while (serve_one(socket, services) >= 0)
        ;
    for (; *services; services++)
        if ((*services)->undo)
            (*services)->undo();
    _exit(EXIT_SUCCESS);
}

int opener_spawn(const OpenerService *const *services, int private_fd, Opener **ret, Error *error) {
    AUTO_FREE Opener *opener = malloc(sizeof *opener);
    if (!opener)
        return error_no_memory(error);
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return error_system(error, errno, "cannot connect to the opener");
    AUTO_CLOSE int ours = pair[0];
    AUTO_CLOSE int theirs = pair[1];

    pid_t pid = fork();
    if (pid < 0)
        return error_system(error, errno, "cannot start the opener");
    if (pid == 0) {
        closep(&ours);
        closep(&private_fd);
        run_opener(theirs, services);
    }

    *opener = (Opener){.services = services, .socket = take_fd(&ours), .pid = pid, .lock = PTHREAD_MUTEX_INITIALIZER};
    *ret = TAKE_PTR(opener);
    return 0;
}

Opener *opener_stop(Opener *opener) {
    if (!opener)
        return NULL;
    closep(&opener->socket);
    (void)TEMP_FAILURE_RETRY(waitpid(opener->pid, NULL, 0));
    free(opener);
    return NULL;
}

pid_t opener_pid(const Opener *opener) {
    return opener->pid;
}

int opener_call(Opener *opener, const OpenerService *service, const void *request, void *ret_reply,
                OpenerFds *ret_opened, Error *error) {
    Code code = 0;
    while (opener->services[code] && opener->services[code] != service)
        code++;
    assert(opener->services[code] && MAX(service->request_size, service->reply_size) <= OPENER_MESSAGE_LIMIT);

    CLEANUP(opener_fds_close) OpenerFds opened = {.n_fds = 0};
    Payload reply;
    size_t size = 0;
    pthread_mutex_lock(&opener->lock);
    int r = send_message(opener->socket, code, request, service->request_size, NULL);
    if (r >= 0)
        r = receive_message(opener->socket, &code, &reply, &size, &opened);
    pthread_mutex_unlock(&opener->lock);
    if (r < 0)
        return error_system(error, r, "cannot get an answer from the opener");
    if (code < 0)
        return error_set(error, (int)code, "%.*s", (int)size, reply.error.message);

    if (ret_reply)
        memcpy(ret_reply, &reply, service->reply_size);
    if (ret_opened) {
        *ret_opened = opened;
        opened.n_fds = 0;
    }
    return (int)code;
}

int opener_open(Opener *opener, const OpenerService *service, const void *request, Error *error) {
    OpenerFds opened = {.fds = {-EIO}};
    int r = opener_call(opener, service, request, NULL, &opened, error);
    return r < 0 ? r : opened.fds[0];
}
