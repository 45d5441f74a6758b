#include "perfcmpctl/check/load-cgroups.h"

#include <fcntl.h>
#include <mntent.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/log.h"
#include "base/random.h"
#include "base/text.h"

#define MEMBERSHIP_SIZE_LIMIT ((size_t)1 << 20)
/* A killed load keeps its cgroup busy until it has had the CPU time to exit. */
#define BUSY_WAIT_US 10000
#define BUSY_WAIT_LIMIT 3000

DEFINE_CLEANUP(FILE *, endmntent);

/* /proc/self/cgroup has a line such as `0::/user.slice/user-1000.slice/session-3.scope`. */
static int open_own_cgroup(Error *error) {
    CLEANUP(buffer_clear) Buffer text = {0};
    int r = file_read(AT_FDCWD, "/proc/self/cgroup", MEMBERSHIP_SIZE_LIMIT, &text, error);
    if (r < 0)
        return r;
    const char *path = NULL;
    for (char *rest = text.data; rest && !path;)
        path = text_after(strsep(&rest, "\n"), "0::/");

    CLEANUP(endmntentp) FILE *mounts = setmntent("/proc/self/mounts", "re");
    for (const struct mntent *mount; path && mounts && (mount = getmntent(mounts));) {
        AUTO_CLOSE int root_fd =
            strcmp(mount->mnt_type, "cgroup2") == 0 ? open(mount->mnt_dir, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
        int fd = root_fd < 0 ? -1 : openat(root_fd, *path ? path : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (fd >= 0)
            return fd;
    }
    return error_set(error, ENOENT, "the loads need cgroup v2, and no mount of it shows this process's cgroup");
}

static int explain(int errnum, const char *action, Error *error) {
    if (errnum == EACCES || errnum == EPERM)
        return error_set(error, errnum, "this user lacks the privileges to %s; run this with sudo", action);
    return error_system(error, errnum, "cannot %s", action);
}

Word load_cgroup_path(const LoadCgroups *cgroups, const Load *load) {
    return word_format("%s/%s", cgroups->top.text, load->name);
}

static void remove_cgroup(const LoadCgroups *cgroups, const char *path, unsigned *n_waits) {
    int r;
    while ((r = unlinkat(cgroups->parent_fd, path, AT_REMOVEDIR) < 0 ? errno : 0) == EBUSY &&
           ++*n_waits < BUSY_WAIT_LIMIT)
        usleep(BUSY_WAIT_US);
    if (r && faccessat(cgroups->parent_fd, path, F_OK, 0) == 0)
        log_warning("cannot remove the cgroup %s: %s", path, strerror(r));
}

/* With a session and a name of its own, it is spared when the caller is killed by process group or by name. */
static void remove_when_abandoned(const LoadCgroups *cgroups, int lifeline) {
    setsid();
    prctl(PR_SET_NAME, "cgroup-remover");
    send(lifeline, "", 1, MSG_NOSIGNAL);
    (void)TEMP_FAILURE_RETRY(recv(lifeline, &(char){0}, 1, 0));

    unsigned n_waits = 0;
    for (size_t i = 0; i < N_LOADS; i++)
        remove_cgroup(cgroups, load_cgroup_path(cgroups, &loads[i]).text, &n_waits);
    remove_cgroup(cgroups, cgroups->top.text, &n_waits);
}

static int start_remover(LoadCgroups *cgroups) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return negative_errno();
    AUTO_CLOSE int ours = ends[0], theirs = ends[1];

    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    pid_t pid = fork();
    if (pid == 0) {
        closep(&ours);
        remove_when_abandoned(cgroups, theirs);
        _exit(EXIT_SUCCESS);
    }
    int r = pid < 0 ? negative_errno() : 0;
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (r < 0)
        return r;

    closep(&theirs);
    cgroups->remover = pid;
    cgroups->lifeline = take_fd(&ours);
    return TEMP_FAILURE_RETRY(recv(cgroups->lifeline, &(char){0}, 1, 0)) == 1 ? 0 : -ECHILD;
}

/* The daemon names a cgroup by listing its parent, without privileges. */
static int make_readable_cgroup(const LoadCgroups *cgroups, const char *path) {
    mode_t mask = umask(0);
    int r = mkdirat(cgroups->parent_fd, path, 0755) < 0 ? negative_errno() : 0;
    umask(mask);
    return r;
}

int load_cgroups_make(LoadCgroups *cgroups, Error *error) {
    int parent_fd = open_own_cgroup(error);
    if (parent_fd < 0)
        return parent_fd;
    *cgroups =
        (LoadCgroups){.lifeline = -1, .parent_fd = parent_fd, .top = word_format("perfcmp-check-%08x", random_u32())};

    int r = start_remover(cgroups);
    if (r >= 0)
        r = make_readable_cgroup(cgroups, cgroups->top.text);
    for (size_t i = 0; i < N_LOADS && r >= 0; i++)
        r = make_readable_cgroup(cgroups, load_cgroup_path(cgroups, &loads[i]).text);
    return r < 0 ? explain(-r, "make cgroups for the loads", error) : 0;
}

void load_cgroups_close(LoadCgroups *cgroups) {
    if (!cgroups->top.text[0])
        return;
    closep(&cgroups->lifeline);
    if (cgroups->remover)
        (void)TEMP_FAILURE_RETRY(waitpid(cgroups->remover, NULL, 0));
    closep(&cgroups->parent_fd);
    *cgroups = (LoadCgroups){0};
}

int load_cgroup_add(const LoadCgroups *cgroups, const Load *load, pid_t pid, Error *error) {
    Word path = word_format("%s/cgroup.procs", load_cgroup_path(cgroups, load).text), number = word_format("%d", pid);
    AUTO_CLOSE int fd = openat(cgroups->parent_fd, path.text, O_WRONLY | O_CLOEXEC);
    int r = fd < 0 ? negative_errno() : file_write_all(fd, number.text, strlen(number.text));
    return r < 0 ? explain(-r, "move a load into its cgroup", error) : 0;
}
