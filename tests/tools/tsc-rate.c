/* Prints the rate of the time stamp counter in kHz. An emulated guest reads the same counter. */
#include <stdio.h>
#include <unistd.h>
#include <x86intrin.h>

#include "base/clock.h"

typedef struct Reading {
    int64_t ns;
    unsigned long long ticks;
} Reading;

/* Reads again if it was preempted in between. */
static Reading read_both(void) {
    Reading reading;
    do {
        reading.ns = clock_now_ns(CLOCK_MONOTONIC);
        reading.ticks = __rdtsc();
    } while (clock_now_ns(CLOCK_MONOTONIC) - reading.ns > 5 * NS_PER_US);
    return reading;
}

int main(void) {
    Reading before = read_both();
    usleep(100000);
    Reading after = read_both();
    printf("%.0f\n", (double)(after.ticks - before.ticks) * NS_PER_MS / (double)(after.ns - before.ns));
    return 0;
}
