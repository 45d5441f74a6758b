/*
 * The opener is the only process that keeps privileges. It loads programs, opens files and events, and passes the
 * descriptors back. It reads nothing but fixed-size requests from the main process, and trusts none of their fields.
 */
#pragma once

#include "base/error.h"

#define OPENER_MESSAGE_LIMIT 16384
#define OPENER_FD_LIMIT 64

/* Whoever holds one closes its descriptors with opener_fds_close(); take_fd() keeps one. */
typedef struct OpenerFds {
    int fds[OPENER_FD_LIMIT];
    size_t n_fds;
} OpenerFds;

void opener_fds_close(OpenerFds *fds);

typedef struct OpenerService {
    size_t request_size;
    size_t reply_size;
    /* NULL if there is only something to undo. Runs in the opener. The reply starts zeroed. Both sets of descriptors
     * are closed afterwards. */
    int (*serve)(const void *request, const OpenerFds *given, void *reply, OpenerFds *opened, Error *error);
    /* Optional: runs in the opener once the main process is gone, however it ended. */
    void (*undo)(void);
} OpenerService;

typedef struct Opener Opener;

/* Forks the opener; call it before any thread exists. `services` ends with NULL. It closes `private_fd`. */
MUST_CHECK int opener_spawn(const OpenerService *const *services, int private_fd, Opener **ret, Error *error);

/* Lets it undo its changes, and waits for it. */
Opener *opener_stop(Opener *opener);

pid_t opener_pid(const Opener *opener);

/* Waits for the service's result. Any thread may call. `given` and `ret_opened` may be NULL. */
MUST_CHECK int opener_call(Opener *opener, const OpenerService *service, const void *request, const OpenerFds *given,
                           void *ret_reply, OpenerFds *ret_opened, Error *error);
