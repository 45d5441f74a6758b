/* The live screen's state. top-history.c moves it through time, top-draw.c shows it, and cmd-top.c takes the keys. */
#pragma once

#include "analysis/cgroup-select.h"
#include "perfcmpctl/command.h"
#include "report/top/overview.h"

typedef struct Top {
    Invocation *invocation;

    /* What is shown: `length_ns` up to `end_ns`, which moves with the newest epoch while it is following. */
    int64_t length_ns;
    int64_t end_ns;
    bool following;
    Overview *current; /* NULL until there is an epoch */
    Overview *baseline;

    CgroupSelection workloads; /* of both, while there is a baseline */

    Field order; /* NO_FIELD for the names' */
    Field extra; /* a further column, or NO_FIELD */
    char filter[64];
    bool typing_filter;
    char *selected_path;
    size_t selected_row;
    size_t first_row;

    /* Text that covers the table, such as the answer of `why`, or NULL. */
    char *page;
    size_t first_page_line;

    Error notice;  /* for the bottom line, until the next key */
    Error trouble; /* why the figures are not being renewed; empty if they are */
} Top;

/* Takes the first window from the options. */
MUST_CHECK int top_begin(Top *top, Error *error);

/* Reads the window again if it has moved or `force` is set. A failure becomes the trouble, and the old figures stay. */
void top_refresh(Top *top, bool force);

/* Moves so many windows later, or earlier if negative, passing over gaps. */
void top_step(Top *top, int n_windows);

void top_pin_baseline(Top *top);

/* The answer of `why` for the selected cgroup, or its threads. */
void top_open_why(Top *top, bool of_threads, unsigned width);

/* Orders and filters the rows, and finds the selected cgroup among them. */
void top_arrange(Top *top);

/* Returns how many rows or lines of the page fit. */
size_t top_draw(Top *top);
