/*
 * The opener is the only process that keeps privileges. It loads programs, opens files and events, and passes the
 * descriptors back over a socket pair. It reads nothing but the settings, and fixed-size requests from the main
 * process, none of whose fields it trusts. When the main process is gone, however it ended, the opener undoes its
 * changes to the host.
 */
#pragma once

#include "base/settings.h"

#define OPENER_MESSAGE_LIMIT 16384
#define OPENER_FD_LIMIT 64

/* Whoever holds one closes its descriptors with opener_fds_close(); take_fd() keeps one. */
typedef struct OpenerFds {
    int fds[OPENER_FD_LIMIT];
    size_t n_fds;
} OpenerFds;

void opener_fds_close(OpenerFds *fds);

/* One request, as a service sees it. */
typedef struct OpenerCall {
    const void *request;
    void *reply;      /* starts zeroed */
    OpenerFds opened; /* passed back after a success, and closed in any case */
} OpenerCall;

/* Takes over the result of a call such as open(), to be passed back. Returns 0, or that call's negative errno. */
int opener_pass(OpenerCall *call, int fd);

typedef struct OpenerService {
    size_t request_size;
    size_t reply_size;
    /* Both run in the opener, and either may be NULL. */
    int (*serve)(OpenerCall *call, Error *error);
    void (*undo)(void);
    /* Optional: gets the settings as the opener has read them itself, at the start and at each reload. */
    void (*configure)(const Settings *settings);
} OpenerService;

typedef struct Opener Opener;

/* Forks the opener; call it before any thread exists. `services` ends with NULL. It closes `private_fd`. */
MUST_CHECK int opener_spawn(const OpenerService *const *services, int private_fd, Opener **ret, Error *error);

/* Lets it undo its changes, and waits for it. */
Opener *opener_stop(Opener *opener);

pid_t opener_pid(const Opener *opener);

/* Waits for the service's result. Any thread may call. `ret_reply` and `ret_opened` may be NULL. */
MUST_CHECK int opener_call(Opener *opener, const OpenerService *service, const void *request, void *ret_reply,
                           OpenerFds *ret_opened, Error *error);

/* The same for a service that opens one thing. Returns its descriptor, or a negative errno. */
MUST_CHECK int opener_open(Opener *opener, const OpenerService *service, const void *request, Error *error);
