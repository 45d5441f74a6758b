#include "collect/reader/reader.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/thread.h"
#include "collect/privileges.h"

#define READER_LIMIT 24
#define SOCKET_FD STDOUT_FILENO

static int set_limit(unsigned resource, rlim_t limit) {
    struct rlimit before;
    if (getrlimit(resource, &before) < 0)
        return negative_errno();
    limit = MIN(limit, before.rlim_max);
    return setrlimit(resource, &(struct rlimit){limit, limit}) < 0 ? negative_errno() : 0;
}

static int confine(void) {
    AUTO_CLOSE int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    char sizes[128];
    int r = score < 0 ? negative_errno() : file_write_all(score, "1000", 4);
    if (r == 0)
        r = file_read_line(AT_FDCWD, "/proc/self/statm", sizes, sizeof sizes);
    /* Not the user perfcmp, so that it can touch neither the main process nor the history. */
    if (r == 0)
        r = privileges_drop(&(Identity){NOBODY, NOBODY}, NULL);
    if (r < 0)
        return r;
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);

    const struct {
        unsigned resource;
        rlim_t limit;
    } limits[] = {
        {RLIMIT_AS, strtoull(sizes, NULL, 10) * (rlim_t)sysconf(_SC_PAGESIZE) + READER_MEMORY_LIMIT},
        {RLIMIT_CPU, READER_SECONDS_LIMIT},
        {RLIMIT_CORE, 0},
        {RLIMIT_FSIZE, 0},
        {RLIMIT_NPROC, 0},
    };
    for (size_t i = 0; r == 0 && i < N_ELEMENTS(limits); i++)
        r = set_limit(limits[i].resource, limits[i].limit);
    return r;
}

static ReaderGreeting greet(int fd) {
    struct stat status;
    if (fd < 0)
        return (ReaderGreeting){fd};
    if (fstat(fd, &status) < 0)
        return (ReaderGreeting){negative_errno()};
    return (ReaderGreeting){
        0, {status.st_ino, (uint64_t)status.st_size, status.st_ctim.tv_sec * NS_PER_SECOND + status.st_ctim.tv_nsec}};
}

/* `fd` may be a negative errno. */
static bool answer(const ReaderTask *task, const void *request, int fd, const OpenerFds *more, int socket) {
    ReaderGreeting greeting = greet(fd);
    char go_on;
    if (file_write_all(socket, &greeting, sizeof greeting) < 0 || greeting.result < 0 ||
        TEMP_FAILURE_RETRY(read(socket, &go_on, 1)) != 1)
        return true;

    CLEANUP(buffer_clear) Buffer bytes = {0};
    int r = task->read(request, fd, more, &bytes);
    int64_t size = r < 0 ? r : (int64_t)bytes.size;
    return file_write_all(socket, &size, sizeof size) == 0 &&
           (r < 0 || file_write_all(socket, bytes.data, bytes.size) == 0);
}

static int run_reader(const ReaderTask *task, const void *request, int socket) {
    prctl(PR_SET_NAME, "perfcmpd-reader", 0, 0, 0);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    static const int fatal[] = {SIGABRT, SIGALRM, SIGTERM};
    for (size_t i = 0; i < N_ELEMENTS(fatal); i++)
        signal(fatal[i], SIG_DFL);
    alarm(READER_SECONDS_LIMIT);
    if (dup2(socket, SOCKET_FD) < 0 || syscall(__NR_close_range, SOCKET_FD + 1, ~0U, 0) < 0)
        return EXIT_FAILURE;

    OpenerFds more = {.n_fds = 0};
    int fd = task->open(request, &more);
    close(STDIN_FILENO);
    int r = confine();
    return answer(task, request, r < 0 ? r : fd, &more, SOCKET_FD) ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* The opener's only children are readers. Each counter has one writer. */
static unsigned n_started;
static volatile sig_atomic_t n_reaped;

static void reap(int signal_number) {
    (void)signal_number;
    int saved_errno = errno;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        n_reaped = (sig_atomic_t)((unsigned)n_reaped + 1);
    errno = saved_errno;
}

static void reap_readers_from_now_on(void) {
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = reap, .sa_flags = SA_RESTART | SA_NOCLDSTOP}, NULL);
    sigprocmask(SIG_UNBLOCK, &child, NULL);
}

typedef struct ReaderThread {
    ReaderTask task;
    int socket;
    max_align_t request[];
} ReaderThread;

/* Unlike a child, a thread cannot be ended when its file hangs. */
#define THREAD_LIMIT 4

static atomic_uint n_threads;

static void *run_thread(void *argument) {
    AUTO_FREE ReaderThread *thread = argument;
    AUTO_CLOSE int socket = thread->socket;
    CLEANUP(opener_fds_close) OpenerFds more = {.n_fds = 0};
    int opened = thread->task.open(thread->request, &more);
    AUTO_CLOSE int fd = MAX(opened, -1);
    answer(&thread->task, thread->request, opened, &more, socket);
    n_threads--;
    return NULL;
}

static int start_thread(const ReaderTask *task, const void *request, int *socket) {
    AUTO_FREE ReaderThread *thread = malloc(sizeof *thread + task->threaded_request_size);
    if (!thread)
        return -ENOMEM;
    *thread = (ReaderThread){*task, *socket};
    memcpy(thread->request, request, task->threaded_request_size);
    pthread_t id;
    int r = thread_start(&id, run_thread, thread);
    if (r != 0)
        return -r;
    pthread_detach(id);
    n_threads++;
    *socket = -1;
    thread = NULL;
    return 0;
}

int reader_spawn(const ReaderTask *task, OpenerCall *call, Error *error) {
    if (n_started == 0)
        reap_readers_from_now_on();
    if (n_started - (unsigned)n_reaped + n_threads >= READER_LIMIT)
        return error_set(error, EAGAIN, "%d readers are still at work", READER_LIMIT);

    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return error_system(error, errno, "cannot connect to a reader");
    AUTO_CLOSE int theirs = pair[1];
    opener_pass(call, pair[0]);
    if (task->threaded_request_size > 0 && n_threads < THREAD_LIMIT) {
        int r = start_thread(task, call->request, &theirs);
        return r < 0 ? error_system(error, r, "cannot start a reader") : 0;
    }
    pid_t pid = fork();
    if (pid < 0)
        return error_system(error, errno, "cannot start a reader");
    if (pid == 0)
        _exit(run_reader(task, call->request, theirs));
    n_started++;
    return 0;
}
