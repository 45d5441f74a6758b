/* A command describes itself; parsing, --help, the pager and the exit status are the frame's job. */
#pragma once

#include "alert/incident.h"
#include "model/field.h"
#include "output/output.h"
#include "window/window.h"
#include "wire/varlink-client.h"

enum {
    EXIT_USAGE = 2,
    EXIT_CONDITION_HELD = 3,
    EXIT_UNCHECKED = 4,
};

typedef struct Option {
    const char *name; /* the long form, by which the command asks for it */
    char letter;      /* or 0 */
    /* What --help calls its value, or NULL for a flag. In brackets, as "[LEVEL]", it is optional and follows a `=`. */
    const char *argument;
    const char *help;
} Option;

/* The shared options that a command takes, besides --help, --socket, --host and --no-pager. */
enum {
    TAKES_JSON = 1 << 0,
    TAKES_CSV = 1 << 1,
    TAKES_INPUT = 1 << 2,  /* -i FILE */
    TAKES_WINDOW = 1 << 3, /* --last, --since, --until, --epochs, --around, --window, --incident */
    TAKES_VERSUS = 1 << 4, /* --vs */
    TAKES_CGROUP = 1 << 5, /* --cgroup, any number of times */
    TAKES_HTML = 1 << 6,
    TAKES_QUERY = TAKES_JSON | TAKES_CSV | TAKES_INPUT | TAKES_WINDOW,
};

typedef struct Invocation Invocation;
typedef struct OpenFile OpenFile;

typedef struct Command {
    const char *name;
    const char *operands; /* for the usage line, as "[[A] B]"; NULL if it takes none */
    const char *summary;
    const char *examples; /* whole lines, indented by two blanks */
    unsigned takes;
    const Option *options; /* optional; ends with a NULL name */
    /* Returns the exit status, or a negative errno with a message; after usage_error() the status is 2, else 1. */
    int (*run)(Invocation *invocation, Error *error);
} Command;

typedef struct GivenOption {
    const Option *option;
    const char *value; /* "" for a flag */
} GivenOption;

struct Invocation {
    const Command *command;
    OutputFormat format;
    /* Standard output. Take it from output_begin() to have a pager. */
    Output output;
    WindowOptions window;
    /* The one that --incident names, once a window has been read. Its tree is NULL without that option. */
    Incident incident;
    const char *input; /* -i, or NULL */
    const char *socket_path;
    /* The words that are not options, ending with NULL. From n_before_dashes on, they came after `--`. */
    char **operands;
    size_t n_operands;
    size_t n_before_dashes;
    /* The values of --cgroup, ending with NULL. */
    const char **cgroups;

    /* The frame's own. */
    GivenOption *given;
    size_t n_given;
    bool bad_usage;
    bool skips_stacks; /* of perf.data files, which take long to unwind */
    VarlinkClient *daemon;
    pid_t ssh;
    OpenFile *files;
    History *history;
};

bool option_given(const Invocation *invocation, const char *name);

/* The last value given, or NULL. */
const char *option_value(const Invocation *invocation, const char *name);

/* Each value in turn, until NULL. Start with *position = 0. */
const char *option_next(const Invocation *invocation, const char *name, size_t *position);

/* A whole number within bounds. Leaves *value alone if the option was not given; a bad one is a usage error. */
MUST_CHECK int option_number(Invocation *invocation, const char *name, uint64_t minimum, uint64_t maximum,
                             uint64_t *value, Error *error);
/* The same for a duration above zero. */
MUST_CHECK int option_duration(Invocation *invocation, const char *name, int64_t *ns, Error *error);

/* The same for a metric; unless `host_only` ones are allowed, for one that cgroups have. */
MUST_CHECK int option_field(Invocation *invocation, const char *name, bool host_only, Field *field, Error *error);

#define usage_error(invocation, error, ...) ((invocation)->bad_usage = true, error_set((error), EINVAL, __VA_ARGS__))

/* Passes on the result of a function that fails with -EINVAL only for what the user typed. */
static inline int usage_if_invalid(Invocation *invocation, int r) {
    invocation->bad_usage |= r == -EINVAL;
    return r;
}
