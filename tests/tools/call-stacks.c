/*
 * call-stacks MODE MILLISECONDS: spends so much CPU time in stacks of a known shape. It has no frame pointers.
 *
 *   sort     recurses through qsort, three times as long under heavy_caller as under light_caller
 *   slower   the same, but light_caller does six times its work
 *   deep     100 frames and over 64 KiB down, in a second thread
 *   endless  deeper than any stack is kept
 *   signal   in a signal handler, beneath a frame that was realigned
 *   clock    in the vdso
 *   secret   with its standard input on the stack, and 100 times over
 *   jit      in code of its own making, at one address under the two names that it adds to its perf map in turn
 *   unnamed  the same, without a perf map
 */
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/macro.h"
#include "base/quantity.h"

#define N_NUMBERS 40
#define N_STEPS 200000
#define FRAME_SIZE 700

/* Each keeps a frame of its own, under its own name. */
#define FRAME __attribute__((noinline, used)) static

static volatile uint64_t sink;
static int64_t end_ns;

static bool has_time(void) {
    return clock_now_ns(CLOCK_PROCESS_CPUTIME_ID) < end_ns;
}

FRAME void spin(void) {
    for (unsigned i = 0; i < N_STEPS; i++)
        sink += i;
}

static int sort_depth;
FRAME void sort_numbers(void);

FRAME int compare_numbers(const void *left, const void *right) {
    if (sort_depth < 3 && *(const int *)left + *(const int *)right == 3)
        sort_numbers();
    return COMPARE(*(const int *)left, *(const int *)right);
}

FRAME void sort_numbers(void) {
    int numbers[N_NUMBERS];
    for (int i = 0; i < N_NUMBERS; i++)
        numbers[i] = i * 7 % N_NUMBERS;
    sort_depth++;
    qsort(numbers, N_NUMBERS, sizeof *numbers, compare_numbers);
    sort_depth--;
}

FRAME void heavy_caller(int n) {
    for (int i = 0; i < 3 * n; i++, sink++)
        sort_numbers();
}

FRAME void light_caller(int n) {
    for (int i = 0; i < n; i++, sink--)
        sort_numbers();
}

FRAME void descend(int n_frames) {
    void *volatile pointers[FRAME_SIZE / sizeof(void *)];
    for (size_t i = 0; i < N_ELEMENTS(pointers); i++)
        pointers[i] = i % 8 == 0 ? (void *)&sink : NULL;
    if (n_frames > 1)
        descend(n_frames - 1);
    else
        while (has_time())
            spin();
    sink += pointers[0] != NULL;
}

FRAME void *deep_thread(void *unused) {
    descend(100);
    sink++;
    return unused;
}

FRAME void handle_signal(int number) {
    while (has_time())
        spin();
    sink += (unsigned)number;
}

FRAME void realigned(size_t size) {
    volatile char aligned[64] __attribute__((aligned(64))) = {0};
    volatile char *sized = __builtin_alloca(size);
    *sized = aligned[0];
    raise(SIGUSR1);
    sink++;
}

FRAME void read_clock(void) {
    for (int i = 0; i < 10000; i++)
        sink += (uint64_t)clock_now_ns(CLOCK_MONOTONIC);
}

FRAME void hold_secret(void) {
    char copies[100][64] = {0};
    if (!fgets(copies[0], sizeof *copies, stdin))
        errx(1, "no secret");
    for (size_t i = 1; i < N_ELEMENTS(copies); i++)
        memcpy(copies[i], copies[0], sizeof *copies);
    while (has_time())
        spin();
    __asm__ volatile("" : : "r"(copies) : "memory");
}

/* push %rbp; mov %rsp,%rbp; count %ecx down from 2^20; pop %rbp; ret */
FRAME void run_jit_code(const char *name) {
    static const char loop[] = "\x55\x48\x89\xe5\xb9\0\0\x10\0\xff\xc9\x75\xfc\x5d\xc3";
    static void *code;
    code = code ?: mmap(NULL, sizeof loop, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    AUTO_FCLOSE FILE *map = fopen(*name ? word_format("/tmp/perf-%d.map", getpid()).text : "/dev/null", "ae");
    if (code == MAP_FAILED || !map || fprintf(map, "%p %zx %s\n", code, sizeof loop, name) < 0 || fflush(map) != 0)
        err(1, "cannot make code");
    memcpy(code, loop, sizeof loop);
    while (has_time())
        ((void (*)(void))code)();
}

int main(int argc, char **argv) {
    if (argc != 3)
        errx(2, "usage: call-stacks MODE MILLISECONDS");
    const char *mode = argv[1];
    int64_t length_ns = strtol(argv[2], NULL, 10) * NS_PER_MS;
    end_ns = clock_now_ns(CLOCK_PROCESS_CPUTIME_ID) + length_ns;
    pthread_t thread;
    if (strcmp(mode, "deep") == 0 && pthread_create(&thread, NULL, deep_thread, NULL) == 0) {
        pthread_join(thread, NULL);
    } else if (strcmp(mode, "endless") == 0) {
        descend(2000);
    } else if (strcmp(mode, "signal") == 0 && signal(SIGUSR1, handle_signal) != SIG_ERR) {
        realigned(strlen(mode));
    } else if (strcmp(mode, "secret") == 0) {
        hold_secret();
    } else if (strcmp(mode, "unnamed") == 0) {
        run_jit_code("");
    } else if (strcmp(mode, "jit") == 0) {
        run_jit_code("first_jitted");
        end_ns += length_ns;
        run_jit_code("second; jitted");
    }
    /* Rounds of one length could keep step with the samples. */
    for (int n = 0; has_time(); n = (n + 37) % 101) {
        if (strcmp(mode, "clock") == 0) {
            read_clock();
        } else {
            heavy_caller(50 + n);
            light_caller((strcmp(mode, "slower") == 0 ? 6 : 1) * (50 + n));
        }
    }
    return EXIT_SUCCESS;
}
