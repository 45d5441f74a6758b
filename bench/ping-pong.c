/*
 * One of two processes that pass a byte back and forth, so that on one CPU each pass is a context switch.
 *
 *     ping-pong echo IN OUT     returns each byte
 *     ping-pong time IN OUT     for each line of standard input, prints the nanoseconds that one switch takes
 *
 * IN and OUT are descriptors. The figure is that of the fastest of many short batches, which other load cannot lower.
 */
#include <err.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

#define BATCHES 150
#define ROUND_TRIPS_PER_BATCH 400

static int parse_fd(const char *text) {
    uint64_t fd;
    if (text_parse_u64(text, &fd) < 0)
        errx(2, "'%s' is not a descriptor", text);
    return (int)fd;
}

static double time_switch(int in, int out) {
    int64_t best_ns = INT64_MAX;
    char byte = 0;
    for (int batch = 0; batch < BATCHES; batch++) {
        int64_t start_ns = clock_now_ns(CLOCK_MONOTONIC);
        for (int i = 0; i < ROUND_TRIPS_PER_BATCH; i++)
            if (write(out, &byte, 1) != 1 || read(in, &byte, 1) != 1)
                err(1, "the other process is gone");
        int64_t length_ns = clock_now_ns(CLOCK_MONOTONIC) - start_ns;
        best_ns = MIN(best_ns, length_ns);
    }
    return (double)best_ns / (2 * ROUND_TRIPS_PER_BATCH);
}

int main(int argc, char **argv) {
    if (argc != 4)
        errx(2, "usage: ping-pong echo|time IN OUT");
    int in = parse_fd(argv[2]);
    int out = parse_fd(argv[3]);
    char line[16];
    if (strcmp(argv[1], "echo") == 0)
        while (read(in, line, 1) == 1 && write(out, line, 1) == 1)
            continue;
    else
        while (fgets(line, sizeof line, stdin))
            dprintf(STDOUT_FILENO, "%.1f\n", time_switch(in, out));
    return 0;
}
