#include "perfcmpctl/terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "base/spawn.h"

/* Quit if it fits one screen, show colours, do not wrap, leave the text on the screen, and quit on Ctrl-C. */
#define LESS_OPTIONS "FRSXK"
#define DEFAULT_PAGER "command -v less >/dev/null && exec less; exec cat"

static pid_t pager;

static bool is_set(const char *variable) {
    const char *value = getenv(variable);
    return value && *value;
}

static bool is_capable_terminal(void) {
    const char *term = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(term && strcmp(term, "dumb") == 0);
}

const Style *output_style(void) {
    /* Decided once: behind the pager, standard output is no longer the terminal. */
    static Style style;
    if (style.reset)
        return &style;

    if (is_capable_terminal() && !is_set("NO_COLOR"))
        style = (Style){"\033[1m", "\033[2m", "\033[31m", "\033[32m", "\033[33m", "\033[0m"};
    else
        style = (Style){"", "", "", "", "", ""};
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) {
        style.width = size.ws_col ? size.ws_col : 80;
        style.height = size.ws_row;
    }
    return &style;
}

static const char *pager_command(void) {
    const char *command = getenv("PERFCMP_PAGER");
    if (!command)
        command = getenv("PAGER");
    return command ? command : DEFAULT_PAGER;
}

/* Whatever goes wrong, the output simply goes to the terminal. */
static void start_pager(const Invocation *invocation) {
    const char *command = pager_command();
    int ends[2];
    if (pager || !*command || invocation->format != OUTPUT_TEXT || option_given(invocation, "no-pager") ||
        !is_capable_terminal() || pipe2(ends, O_CLOEXEC) < 0)
        return;
    AUTO_CLOSE int reading = ends[0];
    AUTO_CLOSE int writing = ends[1];

    fflush(stdout);
    setenv("LESS", LESS_OPTIONS, false);
    if (spawn_program((const char *[]){"/bin/sh", "-c", command, NULL}, reading, STDOUT_FILENO, NULL, &pager) >= 0) {
        dup2(writing, STDOUT_FILENO);
        /* The pager owns the terminal now; we end when it does. */
        signal(SIGINT, SIG_IGN);
    }
}

Output *output_begin(Invocation *invocation) {
    start_pager(invocation);
    invocation->output.host = option_value(invocation, "host");
    invocation->output.socket = option_value(invocation, "socket");
    return &invocation->output;
}

int output_finish(Error *error) {
    errno = 0;
    int r = fflush(stdout) != 0 || ferror(stdout) ? error_system(error, errno, "cannot write the output") : 0;
    if (pager > 0) {
        close(STDOUT_FILENO);
        (void)TEMP_FAILURE_RETRY(waitpid(pager, NULL, 0));
    }
    return r;
}
