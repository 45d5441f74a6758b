#include "perfcmpctl/options.h"

#include <assert.h>
#include <getopt.h>
#include <inttypes.h>
#include <string.h>

#include "base/quantity.h"
#include "base/text.h"

/* getopt's results for an operand, and for the first of the long options. */
#define OPERAND 1
#define FIRST_LONG 256

static const struct {
    unsigned needs;
    Option option;
} shared_options[] = {
    {TAKES_CGROUP, {"cgroup", 0, "CGROUP", "only this path, glob, unit or namespace/pod; may be repeated"}},
    {TAKES_WINDOW, {"last", 0, "DURATION", "the window that ends now (default 60s)"}},
    {TAKES_WINDOW, {"since", 0, "TIME", "the window's start, such as 14:05, '10m ago', boot or a mark"}},
    {TAKES_WINDOW, {"until", 0, "TIME", "the window's end"}},
    {TAKES_WINDOW, {"around", 0, "TIME", "the time on both sides of a moment"}},
    {TAKES_WINDOW, {"window", 0, "DURATION", "how far --around reaches"}},
    {TAKES_WINDOW, {"epochs", 0, "A[..B]", "the window by epoch numbers"}},
    {TAKES_WINDOW, {"incident", 0, "ID", "the time of an incident that `alerts` lists"}},
    {TAKES_VERSUS, {"vs", 0, "BASELINE", "compare with: a duration earlier, a time or mark, epochs:A..B, or a file"}},
    {TAKES_INPUT, {"input", 'i', "FILE", "read a file instead of asking the daemon; - is standard input"}},
    {TAKES_JSON, {"json", 0, NULL, "print one JSON object"}},
    {TAKES_CSV, {"csv", 0, NULL, "print CSV"}},
    {TAKES_HTML, {"html", 0, NULL, "print one page that opens offline"}},
    {0, {"socket", 0, "PATH", "the daemon's socket (default $PERFCMP_SOCKET or " DEFAULT_SOCKET_PATH ")"}},
    {0, {"host", 'H', "[USER@]HOST", "ask the daemon of another host, through ssh"}},
    {0, {"no-pager", 0, NULL, "do not page the output"}},
    {0, {"help", 'h', NULL, "show this help"}},
    {0, {"version", 0, NULL, "show the version"}},
};

/* Stands in while no command is known, so that every shared option can be stepped over. */
static const Command any_command = {.name = "", .takes = ~0U};

size_t options_of(const Command *command, const Option *ret[OPTION_LIMIT]) {
    size_t n = 0;
    for (const Option *option = command ? command->options : NULL; option && option->name; option++)
        ret[n++] = option;
    assert(n + N_ELEMENTS(shared_options) <= OPTION_LIMIT);
    for (size_t i = 0; i < N_ELEMENTS(shared_options); i++)
        if (!shared_options[i].needs || (command && (command->takes & shared_options[i].needs)))
            ret[n++] = &shared_options[i].option;
    return n;
}

typedef struct Grammar {
    const Option *options[OPTION_LIMIT];
    size_t n_options;
    struct option longs[OPTION_LIMIT + 1];
    char shorts[3 * OPTION_LIMIT + 3];
} Grammar;

bool option_value_is_optional(const Option *option) {
    return option->argument[0] == '[' && option->argument[strlen(option->argument) - 1] == ']';
}

static int argument_kind(const Option *option) {
    if (!option->argument)
        return no_argument;
    return option_value_is_optional(option) ? optional_argument : required_argument;
}

static void grammar_init(Grammar *grammar, const Command *command) {
    /* Operands are returned in their order, and a missing value differs from an unknown option. */
    *grammar = (Grammar){.shorts = "-:"};
    grammar->n_options = options_of(command, grammar->options);
    char *shorts = grammar->shorts + 2;
    for (size_t i = 0; i < grammar->n_options; i++) {
        const Option *option = grammar->options[i];
        int kind = argument_kind(option);
        grammar->longs[i] = (struct option){option->name, kind, NULL, FIRST_LONG + (int)i};
        if (option->letter)
            *shorts++ = option->letter;
        for (int colons = 0; option->letter && colons < kind; colons++)
            *shorts++ = ':';
    }
}

static const Option *grammar_find(const Grammar *grammar, int code) {
    for (size_t i = 0; i < grammar->n_options; i++)
        if (code == FIRST_LONG + (int)i || (code && code == grammar->options[i]->letter))
            return grammar->options[i];
    return NULL;
}

static int refuse_option(const Grammar *grammar, int code, const char *word, Invocation *invocation, Error *error) {
    const Option *option = grammar_find(grammar, optopt);
    if (option && code == ':')
        return usage_error(invocation, error, "--%s needs a value: %s", option->name, option->argument);
    if (option)
        return usage_error(invocation, error, "--%s takes no value", option->name);
    if (optopt)
        return usage_error(invocation, error, "unknown option -%c", optopt);
    return usage_error(invocation, error, "unknown or ambiguous option %s", word);
}

/* Sorts the first argc words into options and operands. */
static int scan(int argc, char **argv, const Command *command, Invocation *invocation, Error *error) {
    Grammar grammar;
    grammar_init(&grammar, command);
    invocation->n_given = invocation->n_operands = 0;
    invocation->bad_usage = false;
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, grammar.shorts, grammar.longs, NULL)) >= 0;) {
        const Option *option = grammar_find(&grammar, code);
        if (code == OPERAND)
            invocation->operands[invocation->n_operands++] = optarg;
        else if (option)
            invocation->given[invocation->n_given++] = (GivenOption){option, optarg ? optarg : ""};
        else
            return refuse_option(&grammar, code, argv[optind - 1], invocation, error);
    }
    invocation->n_before_dashes = invocation->n_operands;
    while (optind < argc)
        invocation->operands[invocation->n_operands++] = argv[optind++];
    invocation->operands[invocation->n_operands] = NULL;
    return 0;
}

static const Command *command_named(const Command *const *commands, const char *name) {
    while (*commands && strcmp((*commands)->name, name) != 0)
        commands++;
    return *commands;
}

/* A command's name may also be an option's value, as in `--since top diff`. Only options come before the real one. */
static const Command *find_command(int argc, char **argv, const Command *const *commands, Invocation *invocation) {
    const Command *first_named = NULL;
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
        const Command *command = command_named(commands, argv[i]);
        if (command && scan(i, argv, command, invocation, NULL) >= 0)
            return invocation->n_operands == 0 ? command : NULL;
        first_named = first_named ? first_named : command;
    }
    return first_named;
}

static int refuse_pair(Invocation *invocation, const char *one, const char *other, Error *error) {
    if (option_given(invocation, one) && option_given(invocation, other))
        return usage_error(invocation, error, "--%s and --%s do not go together", one, other);
    return 0;
}

static int take_shared_options(Invocation *invocation, Error *error) {
    if (option_given(invocation, "json"))
        invocation->format = OUTPUT_JSON;
    else if (option_given(invocation, "csv"))
        invocation->format = OUTPUT_CSV;
    else if (option_given(invocation, "html"))
        invocation->format = OUTPUT_HTML;
    invocation->input = option_value(invocation, "input");
    invocation->socket_path =
        option_given(invocation, "socket") ? option_value(invocation, "socket") : varlink_default_socket();
    invocation->window = (WindowOptions){
        .last = option_value(invocation, "last"),
        .since = option_value(invocation, "since"),
        .until = option_value(invocation, "until"),
        .epochs = option_value(invocation, "epochs"),
        .around = option_value(invocation, "around"),
        .window = option_value(invocation, "window"),
        .incident = option_value(invocation, "incident"),
        .versus = option_value(invocation, "vs"),
    };
    size_t position = 0;
    for (const char **next = invocation->cgroups; (*next = option_next(invocation, "cgroup", &position));)
        next++;

    if (!invocation->command->operands && invocation->n_operands > 0)
        return usage_error(invocation, error, "unexpected argument '%s'", invocation->operands[0]);
    if (refuse_pair(invocation, "json", "csv", error) < 0 || refuse_pair(invocation, "json", "html", error) < 0 ||
        refuse_pair(invocation, "csv", "html", error) < 0 || refuse_pair(invocation, "input", "host", error) < 0)
        return -EINVAL;
    /* Before anything is opened, so that a typing error is reported as one even where no daemon runs. */
    bool takes_window = invocation->command->takes & TAKES_WINDOW;
    return takes_window ? usage_if_invalid(invocation, window_options_check(&invocation->window, error)) : 0;
}

int options_parse(int argc, char **argv, const Command *const *commands, Invocation *invocation, Error *error) {
    /* Letters can be run together, so each byte may be an option. */
    size_t n_bytes = 1;
    for (int i = 0; i < argc; i++)
        n_bytes += strlen(argv[i]) + 1;
    invocation->given = calloc(n_bytes, sizeof *invocation->given);
    invocation->operands = calloc((size_t)argc + 1, sizeof *invocation->operands);
    invocation->cgroups = calloc((size_t)argc + 1, sizeof *invocation->cgroups);
    if (!invocation->given || !invocation->operands || !invocation->cgroups)
        return error_no_memory(error);

    const Command *command = invocation->command = find_command(argc, argv, commands, invocation);
    int r = scan(argc, argv, command ? command : &any_command, invocation, error);
    if (!command && invocation->n_operands > 0 && strcmp(invocation->operands[0], "help") == 0) {
        invocation->command = invocation->n_operands > 1 ? command_named(commands, invocation->operands[1]) : NULL;
        return scan(2, (char *[]){argv[0], (char[]){"--help"}, NULL}, &any_command, invocation, error);
    }
    if (!command && invocation->n_operands > 0)
        return usage_error(invocation, error, "unknown command '%s'", invocation->operands[0]);
    if (r < 0 || !command || option_given(invocation, "help"))
        return r;

    memmove(invocation->operands, invocation->operands + 1, invocation->n_operands * sizeof *invocation->operands);
    invocation->n_operands--;
    invocation->n_before_dashes--;
    return take_shared_options(invocation, error);
}

void options_clear(Invocation *invocation) {
    free(TAKE_PTR(invocation->given));
    free(TAKE_PTR(invocation->operands));
    free(TAKE_PTR(invocation->cgroups));
}

const char *option_next(const Invocation *invocation, const char *name, size_t *position) {
    while (*position < invocation->n_given) {
        const GivenOption *given = &invocation->given[(*position)++];
        if (strcmp(given->option->name, name) == 0)
            return given->value;
    }
    return NULL;
}

const char *option_value(const Invocation *invocation, const char *name) {
    const char *last = NULL;
    size_t position = 0;
    for (const char *value; (value = option_next(invocation, name, &position));)
        last = value;
    return last;
}

bool option_given(const Invocation *invocation, const char *name) {
    return option_value(invocation, name) != NULL;
}

int option_number(Invocation *invocation, const char *name, uint64_t minimum, uint64_t maximum, uint64_t *value,
                  Error *error) {
    const char *text = option_value(invocation, name);
    uint64_t number;
    if (!text)
        return 0;
    if (text_parse_u64(text, &number) < 0 || number < minimum || number > maximum)
        return usage_error(invocation, error, "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                           name, minimum, maximum, text);
    *value = number;
    return 0;
}

int option_duration(Invocation *invocation, const char *name, int64_t *ns, Error *error) {
    const char *text = option_value(invocation, name);
    Error cause;
    if (text && duration_parse(text, ns, &cause) < 0)
        return usage_error(invocation, error, "--%s: %s", name, cause.message);
    return text && *ns == 0 ? usage_error(invocation, error, "--%s must be longer than nothing", name) : 0;
}

int option_field(Invocation *invocation, const char *name, bool host_only, Field *field, Error *error) {
    const char *text = option_value(invocation, name);
    if (text && field_parse(text, field, error) < 0)
        return usage_error(invocation, error, "--%s: %s", name, error->message);
    if (text && !host_only && field_is_host_only(*field))
        return usage_error(invocation, error, "--%s: %s is not measured for cgroups", name, fields[*field].metric);
    return 0;
}
