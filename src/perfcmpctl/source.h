/* Where a command's data comes from: the daemon or files. The invocation owns all that these open. */
#pragma once

#include "perfcmpctl/command.h"

/*
 * Connects invocation->daemon, unless it is connected. A failure's message says what to do. For a caller that must
 * notice a hung daemon, the calls that follow have `timeout_ns` together; 0 leaves them as they are.
 */
MUST_CHECK int source_connect(Invocation *invocation, int64_t timeout_ns, Error *error);

/* varlink_call(), connecting on first use. */
MUST_CHECK int source_call(Invocation *invocation, const char *method, JsonWriter *parameters, json_object **ret_reply,
                           Error *error);

/* Drops the connection and the history that used it, so that the next use connects anew. */
void source_disconnect(Invocation *invocation);

/* Closes everything. The frame calls it. */
void source_clear(Invocation *invocation);

/* The file of -i, or else the daemon. */
MUST_CHECK int source_history(Invocation *invocation, History **ret, Error *error);

/* The window that the options choose. SECTION_FACTS is always among the sections. */
MUST_CHECK int source_window(Invocation *invocation, SectionMask sections, Window *ret, Error *error);

/* The same with its baseline, which --vs may take from a file. */
MUST_CHECK int source_window_pair(Invocation *invocation, SectionMask sections, Window *ret_baseline,
                                  Window *ret_current, Error *error);

/* The window that the options choose, in another file than that of -i. */
MUST_CHECK int source_window_in(Invocation *invocation, const char *path, SectionMask sections, Window *ret,
                                Error *error);

/* All of a file as one window. */
MUST_CHECK int source_file_window(Invocation *invocation, const char *path, SectionMask sections, Window *ret,
                                  Error *error);
