/*
 * The main process, which has no privileges. Its event loop samples, and moves bytes to and from clients without
 * blocking. Two threads answer queries, and the store's writes history. The watchdog is fed only while epochs reach the
 * store.
 */
#pragma once

#include "perfcmpd/daemon.h"
#include "perfcmpd/state-dir.h"

/*
 * The unprivileged life of the daemon, from opening the store until a signal ends it. The Daemon comes with its
 * settings and its opener. History is in memory only if `state` has no directory. A stop that loses history fails.
 */
MUST_CHECK int daemon_run(Daemon *daemon, int listener, StateDir *state, Error *error);

/* Blocks the signals that the event loop handles; call it before any thread or child exists. */
void daemon_block_signals(void);
