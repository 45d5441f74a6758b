#include <curses.h>
#include <locale.h>
#include <string.h>

#include "base/clock.h"
#include "perfcmpctl/commands.h"
#include "perfcmpctl/top/top-paint.h"
#include "perfcmpctl/top/top.h"

#define REFRESH_MS 500
#define ESCAPE_DELAY_MS 50
#define KEY_ESCAPE 27
#define KEY_DELETE_CHARACTER 127
#define KEY_REDRAW 12
#define LONG_STEP 10

static const char help[] = "Keys\n"
                           "  Up Down PgUp PgDn Home   choose a cgroup (also j and k)\n"
                           "  Enter or w               why that cgroup waited; for /, the whole host\n"
                           "  t                        its threads, whom they waited behind, and its longest waits\n"
                           "  s                        sort by run delay, CPU, p99, throttling or name\n"
                           "  m                        show another metric, and sort by it\n"
                           "  /                        filter by name; Esc clears it\n"
                           "  Left Right               one window earlier or later (also h and l)\n"
                           "  [ ]                      ten windows earlier or later\n"
                           "  + -                      a longer or a shorter window\n"
                           "  Space, End               pause or go on; back to the newest epoch\n"
                           "  b                        pin this window as the baseline, or unpin it\n"
                           "  q                        quit\n"
                           "\n"
                           "Columns, each with the cgroup's descendants\n"
                           "  CPU%     time running, in percent of one CPU\n"
                           "  DELAY%   time waiting for a CPU: 100 is one task waiting all the time\n"
                           "  P99      the length that 99 of 100 waits did not exceed\n"
                           "  THR%     the part of DELAY% that a CPU limit caused\n"
                           "  TREND    run delay through the window, scaled to its own peak\n"
                           "  CAUSE    the neighbour that it waited behind most, or another cause in brackets\n"
                           "\n"
                           "Busy and Waiting have a cell for each CPU, after their mean.\n";

static void top_clear(Top *top) {
    cgroup_selection_clear(&top->workloads);
    overview_free(top->current);
    overview_free(top->baseline);
    free(top->selected_path);
    free(top->page);
}

/* The position after a key that moves through `page_height` lines at a time. The caller bounds it from above. */
static size_t moved(size_t position, int key, size_t page_height) {
    switch (key) {
    case KEY_UP:
    case 'k':
        return position - (position > 0);
    case KEY_DOWN:
    case 'j':
        return position + 1;
    case KEY_PPAGE:
        return position - MIN(position, page_height);
    case KEY_NPAGE:
        return position + page_height;
    case KEY_HOME:
        return 0;
    default:
        return position;
    }
}

static void select_row(Top *top, size_t row) {
    if (!top->current || row == top->selected_row || !top->current->n_rows)
        return;
    top->selected_row = MIN(row, top->current->n_rows - 1);
    free(top->selected_path);
    top->selected_path = strdup(top->current->rows[top->selected_row]->path);
}

static void type_filter(Top *top, int key) {
    size_t length = strlen(top->filter);
    if (key == KEY_ESCAPE)
        length = 0;
    else if (key == KEY_BACKSPACE || key == KEY_DELETE_CHARACTER || key == '\b')
        length -= length > 0;
    else if (key >= ' ' && key <= UINT8_MAX && length + 1 < sizeof top->filter)
        top->filter[length++] = (char)key;
    top->filter[length] = '\0';
    top->typing_filter = key != KEY_ESCAPE && key != '\n' && key != KEY_ENTER;
    top_arrange(top);
}

static void change_length(Top *top, bool longer) {
    static const int64_t seconds[] = {1, 2, 5, 10, 30, 60, 300, 900, 3600, 21600, 86400};
    for (size_t i = 0; i < N_ELEMENTS(seconds); i++) {
        int64_t length_ns = seconds[longer ? i : N_ELEMENTS(seconds) - 1 - i] * NS_PER_SECOND;
        if (longer ? length_ns > top->length_ns : length_ns < top->length_ns) {
            top->length_ns = length_ns;
            top_refresh(top, true);
            return;
        }
    }
}

static void next_order(Top *top) {
    static const Field orders[] = {FIELD_RUN_DELAY, FIELD_CPU_TIME, FIELD_P99, FIELD_THROTTLED, NO_FIELD};
    size_t i = 0;
    while (i < N_ELEMENTS(orders) - 1 && orders[i] != top->order)
        i++;
    top->order = orders[(i + 1) % N_ELEMENTS(orders)];
}

/* After the last comes none. */
static void next_metric(Top *top) {
    do
        top->extra = (top->extra + 1) % (N_FIELDS + 1);
    while (top->extra != NO_FIELD && (!fields[top->extra].metric || field_is_host_only(top->extra)));
    top->order = top->extra != NO_FIELD ? top->extra : FIELD_RUN_DELAY;
}

static void on_table_key(Top *top, int key, size_t page_height) {
    switch (key) {
    case '\n':
    case KEY_ENTER:
    case 'w':
    case 't':
        top_open_why(top, key == 't', (unsigned)COLS);
        break;
    case '?':
        top->page = strdup(help);
        top->first_page_line = 0;
        break;
    case 's':
    case 'm':
        (key == 's' ? next_order : next_metric)(top);
        top_arrange(top);
        break;
    case '/':
        top->typing_filter = true;
        break;
    case KEY_ESCAPE:
        type_filter(top, key);
        break;
    case KEY_LEFT:
    case 'h':
    case '[':
        top_step(top, key == '[' ? -LONG_STEP : -1);
        break;
    case KEY_RIGHT:
    case 'l':
    case ']':
        top_step(top, key == ']' ? LONG_STEP : 1);
        break;
    case '+':
    case '-':
        change_length(top, key == '+');
        break;
    case ' ':
    case KEY_END:
        top->following = key == KEY_END || !top->following;
        top_refresh(top, top->following);
        break;
    case 'b':
        top_pin_baseline(top);
        break;
    default:
        select_row(top, moved(top->selected_row, key, page_height));
    }
}

/* Returns false to quit. */
static bool on_key(Top *top, int key, size_t page_height) {
    top->notice.message[0] = '\0';
    if (key == KEY_RESIZE || key == KEY_REDRAW)
        clearok(stdscr, true);
    else if (top->typing_filter)
        type_filter(top, key);
    else if (top->page && (key == 'q' || key == KEY_ESCAPE || key == '\n'))
        free(TAKE_PTR(top->page));
    else if (top->page)
        top->first_page_line = moved(top->first_page_line, key, page_height);
    else if (key == 'q')
        return false;
    else
        on_table_key(top, key, page_height);
    return true;
}

static void interact(Top *top) {
    for (int64_t due_ns = 0;;) {
        int64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
        if (now_ns >= due_ns) {
            /* ssh may have written over the screen while it failed. */
            clearok(stdscr, top->trouble.message[0] != '\0');
            top_refresh(top, false);
            due_ns = clock_now_ns(CLOCK_MONOTONIC) + REFRESH_MS * NS_PER_MS;
        }
        size_t page_height = top_draw(top);
        int key = getch();
        if (key == ERR ? !isatty(STDIN_FILENO) : !on_key(top, key, page_height))
            return;
    }
}

static int run(Invocation *invocation, Error *error) {
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return error_set(error, ENOTTY, "top needs a terminal; for a pipe or a file, use `perfcmpctl cgroups`");
    CLEANUP(top_clear) Top top = {.invocation = invocation, .extra = NO_FIELD};
    int r = option_field(invocation, "metric", false, &top.extra, error);
    top.order = top.extra != NO_FIELD ? top.extra : FIELD_RUN_DELAY;
    if (r >= 0)
        r = top_begin(&top, error);
    if (r < 0)
        return r;

    setlocale(LC_CTYPE, "");
    SCREEN *screen = newterm(NULL, stdout, stdin);
    if (!screen)
        return error_set(error, ENOTTY, "the terminal that $TERM names is unknown here; try TERM=xterm");
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    timeout(REFRESH_MS);
    paint_init();

    interact(&top);
    endwin();
    delscreen(screen);
    return 0;
}

const Command top_command = {
    .name = "top",
    .summary = "Watch the cgroup tree live, and step back through its history",
    .examples = "  perfcmpctl top\n"
                "  perfcmpctl top --last 1m\n"
                "  perfcmpctl top -i spike.pcmp\n",
    .takes = TAKES_INPUT | TAKES_WINDOW,
    .options = (const Option[]){{"metric", 'm', "NAME", "also show this metric of a rule, and sort by it"}, {0}},
    .run = run,
};
