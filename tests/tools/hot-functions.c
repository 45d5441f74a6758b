/*
 * hot-functions FIRST SECOND [THIRD]: spends so many milliseconds of CPU time in each of three functions, by turns.
 * It prints a line, and begins once its standard input has ended.
 */
#include "base/clock.h"
#include "base/macro.h"

#define N_TURNS 20
#define N_STEPS 200000

static volatile uint64_t sink;

/* Their bodies differ, so that no compiler merges them. */
__attribute__((noinline)) static void first_function(void) {
    for (unsigned i = 0; i < N_STEPS; i++)
        sink += i;
}

__attribute__((noinline)) static void second_function(void) {
    for (unsigned i = 0; i < N_STEPS; i++)
        sink ^= i;
}

/* What C++ calls shop::Cart::total(). */
void third_function(void) __asm__("_ZN4shop4Cart5totalEv");

__attribute__((noinline)) void third_function(void) {
    for (unsigned i = 0; i < N_STEPS; i++)
        sink -= i;
}

int main(int argc, char **argv) {
    static void (*const functions[])(void) = {first_function, second_function, third_function};
    if (argc < 3 || argc > 4) {
        fputs("usage: hot-functions FIRST_MS SECOND_MS [THIRD_MS]\n", stderr);
        return EXIT_FAILURE;
    }
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;

    int64_t spent_ns[N_ELEMENTS(functions)] = {0};
    for (int turn = 1; turn <= N_TURNS; turn++)
        for (int i = 0; i < argc - 1; i++)
            while (spent_ns[i] < strtol(argv[1 + i], NULL, 10) * NS_PER_MS * turn / N_TURNS) {
                int64_t start_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID);
                functions[i]();
                spent_ns[i] += clock_now_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
            }
    return EXIT_SUCCESS;
}
