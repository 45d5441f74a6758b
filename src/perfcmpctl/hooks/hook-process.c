#include "perfcmpctl/hooks/hook-process.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/log.h"
#include "base/quantity.h"

#define EXIT_CANNOT_RUN 127

/* A file rather than a pipe, so that a hook which does not read can block nobody. */
static int open_input(const Incident *incident) {
    size_t length;
    const char *json = json_serialize(incident->tree, &length);
    if (!json)
        return -ENOMEM;
    AUTO_CLOSE int fd = memfd_create("incident", MFD_CLOEXEC);
    int r = fd < 0 ? negative_errno() : file_write_all(fd, json, length);
    if (r >= 0)
        r = file_write_all(fd, "\n", 1);
    if (r >= 0 && lseek(fd, 0, SEEK_SET) < 0)
        r = negative_errno();
    return r < 0 ? r : take_fd(&fd);
}

static bool set_variables(const Incident *incident, unsigned attempt) {
    Word id = word_format("%" PRIu64, incident->id), number = word_format("%u", attempt);
    const char *const variables[][2] = {
        {"PERFCMP_ID", id.text},
        {"PERFCMP_STATE", incident_state(incident)},
        {"PERFCMP_RULE", incident->rule},
        {"PERFCMP_HOST", incident_text(incident->tree, "host")},
        {"PERFCMP_SUMMARY", incident->summary},
        {"PERFCMP_VICTIM", incident->victim},
        {"PERFCMP_CAUSE", incident->cause},
        {"PERFCMP_CULPRIT", incident->culprit},
        {"PERFCMP_VICTIM_PROCESS", incident->victim_task.process},
        {"PERFCMP_VICTIM_THREAD", incident->victim_task.thread},
        {"PERFCMP_CULPRIT_PROCESS", incident->culprit_task.process},
        {"PERFCMP_CULPRIT_THREAD", incident->culprit_task.thread},
        {"PERFCMP_CULPRIT_POLICY", incident->culprit_task.policy},
        {"PERFCMP_ADVICE", incident_text(incident->tree, "advice")},
        {"PERFCMP_COMMAND", incident_text(incident->tree, "command")},
        {"PERFCMP_ATTEMPT", number.text},
    };
    for (size_t i = 0; i < N_ELEMENTS(variables); i++)
        if (setenv(variables[i][0], variables[i][1] ? variables[i][1] : "", true) < 0)
            return false;
    return true;
}

static _Noreturn void become_hook(const char *path, int input, const Incident *incident, unsigned attempt) {
    sigset_t none;
    sigemptyset(&none);
    signal(SIGPIPE, SIG_DFL);
    if (setpgid(0, 0) == 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0 && dup2(input, STDIN_FILENO) >= 0 &&
        dup2(STDERR_FILENO, STDOUT_FILENO) >= 0 && set_variables(incident, attempt))
        execl(path, path, (char *)NULL);
    log_error("cannot run %s: %s%s", path, strerror(errno), errno == ENOEXEC ? "; a script needs a #! line" : "");
    _exit(EXIT_CANNOT_RUN);
}

/* posix_spawn() would wait for the exec, so a hook on a file system that hangs would hold up all the others. */
int hook_process_start(HookProcess *process, const char *path, const Incident *incident, unsigned attempt,
                       int64_t timeout_ns, Error *error) {
    AUTO_CLOSE int input = open_input(incident);
    if (input < 0)
        return error_system(error, input, "could not be given its input");
    pid_t pid = fork();
    if (pid < 0)
        return error_system(error, errno, "could not be started");
    if (pid == 0)
        become_hook(path, input, incident, attempt);
    /* Both sides do it, so that the group exists whichever runs first. */
    setpgid(pid, pid);
    *process = (HookProcess){.pid = pid, .deadline_ns = clock_now_ns(CLOCK_MONOTONIC) + timeout_ns};
    return 0;
}

static void signal_all(const HookProcess *process, int number) {
    kill(-process->pid, number);
    if (getpgid(process->pid) != process->pid)
        kill(process->pid, number);
}

void hook_process_enforce(HookProcess *process, int64_t now_ns) {
    if (process->pid == 0 || now_ns < process->deadline_ns)
        return;
    signal_all(process, process->timed_out ? SIGKILL : SIGTERM);
    process->timed_out = true;
    process->deadline_ns = now_ns + HOOK_GRACE_NS;
}

int hook_process_finish(HookProcess *process, Error *error) {
    HookProcess ended = *process;
    *process = (HookProcess){0};
    kill(-ended.pid, SIGKILL);
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(ended.pid, &status, 0)) < 0)
        return error_system(error, errno, "was lost");
    if (ended.timed_out)
        return error_set(error, ETIMEDOUT, "timed out");
    if (WIFSIGNALED(status))
        return error_set(error, EINTR, "was ended by signal %d", WTERMSIG(status));
    return WEXITSTATUS(status) == 0 ? 0 : error_set(error, EIO, "exited with status %d", WEXITSTATUS(status));
}
