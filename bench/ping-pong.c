/*
 * One of two processes that pass a byte back and forth, so that on one CPU each pass is a context switch.
 *
 *     ping-pong echo IN OUT     returns each byte
 *     ping-pong time IN OUT     for each line of standard input, prints the nanoseconds that one switch takes
 *
 * IN and OUT are descriptors. A shared machine's speed changes by more than any tool adds, so each short batch of
 * switches is timed against a yardstick: the same system calls without a switch. The figure is the median of those
 * ratios, at the speed that the yardstick had at best when the program started.
 */
#include <err.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

#define BATCHES 101
#define ROUND_TRIPS_PER_BATCH 100

static int parse_fd(const char *text) {
    uint64_t fd;
    if (text_parse_u64(text, &fd) < 0)
        errx(2, "'%s' is not a descriptor", text);
    return (int)fd;
}

static double time_round_trip(int in, int out) {
    char byte = 0;
    int64_t start_ns = clock_now_ns(CLOCK_MONOTONIC);
    for (int i = 0; i < ROUND_TRIPS_PER_BATCH; i++)
        if (write(out, &byte, 1) != 1 || read(in, &byte, 1) != 1)
            err(1, "the other process is gone");
    return (double)(clock_now_ns(CLOCK_MONOTONIC) - start_ns) / ROUND_TRIPS_PER_BATCH;
}

static int compare_ratios(const void *a, const void *b) {
    return COMPARE(*(const double *)a, *(const double *)b);
}

static void time_switches(int in, int out) {
    int loop[2];
    if (pipe(loop) < 0)
        err(1, "pipe");
    double yardstick_ns = INFINITY;
    for (int batch = 0; batch < 10 * BATCHES; batch++)
        yardstick_ns = fmin(yardstick_ns, time_round_trip(loop[0], loop[1]));

    for (char line[16]; fgets(line, sizeof line, stdin);) {
        double ratios[BATCHES];
        for (int batch = 0; batch < BATCHES; batch++)
            ratios[batch] = time_round_trip(in, out) / 2 / time_round_trip(loop[0], loop[1]);
        qsort(ratios, BATCHES, sizeof *ratios, compare_ratios);
        dprintf(STDOUT_FILENO, "%.1f\n", ratios[BATCHES / 2] * yardstick_ns);
    }
}

int main(int argc, char **argv) {
    if (argc != 4)
        errx(2, "usage: ping-pong echo|time IN OUT");
    int in = parse_fd(argv[2]);
    int out = parse_fd(argv[3]);
    if (strcmp(argv[1], "time") == 0)
        time_switches(in, out);
    else
        for (char byte; read(in, &byte, 1) == 1 && write(out, &byte, 1) == 1;)
            continue;
    return 0;
}
