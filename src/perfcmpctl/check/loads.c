/*
 * loop      Independent additions, and half as many reads that hit the cache, which fill most slots of any core.
 * memory    Each read gives the address of the next. A few additions keep the count of instructions well above that
 *           of the interrupts.
 * branches  A branch follows the top bit of a random number.
 */
#include "perfcmpctl/check/loads.h"

#include <sys/mman.h>

#define LINE_BYTES 64
#define SMALL_BYTES ((size_t)4096)
#define LARGE_BYTES ((size_t)64 << 20)
/* With an odd increment, it takes a linear congruential generator through all numbers below any power of two. */
#define MULTIPLIER UINT64_C(6364136223846793005)
/* Four times eight additions and four reads, then a subtraction and a branch. */
#define LOOP_INSTRUCTIONS (4 * (8 + 4) + 2)

// clang-format off
#if defined(__x86_64__)

#define ADD(sum) "add %[n], %%r" #sum "\n"
#define READ(offset) "mov " #offset "(%[line]), %%rax\n"
#define FOLLOW "mov (%[line]), %[line]\n"
#define TOSS "imul %[multiplier], %[random]\n add $1, %[random]\n js 2f\n"
#define REPEAT "sub $1, %[n]\n jnz 1b\n"
#define SCRATCH "rax", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"

#elif defined(__aarch64__)

#define ADD(sum) "add x" #sum ", x" #sum ", %[n]\n"
#define READ(offset) "ldr x7, [%[line], " #offset "]\n"
#define FOLLOW "ldr %[line], [%[line]]\n"
#define TOSS "madd %[random], %[random], %[multiplier], %[multiplier]\n tbnz %[random], 63, 2f\n"
#define REPEAT "subs %[n], %[n], 1\n b.ne 1b\n"
#define SCRATCH "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15"

#endif

#ifdef REPEAT

#define FOUR_TIMES(code) code code code code

static void run_loop(LoadState *state, uint64_t n_steps) {
    __asm__ volatile(".p2align 6\n 1:\n"
                     FOUR_TIMES(ADD(8) ADD(9) READ(0) ADD(10) ADD(11) READ(16)
                                ADD(12) ADD(13) READ(32) ADD(14) ADD(15) READ(48))
                     REPEAT
                     : [n] "+&r"(n_steps) : [line] "r"(state->line) : SCRATCH, "cc", "memory");
}

static void run_memory(LoadState *state, uint64_t n_steps) {
    void *line = state->line;
    __asm__ volatile(".p2align 6\n 1:\n"
                     FOLLOW
                     FOUR_TIMES(ADD(8) ADD(9) ADD(10) ADD(11))
                     REPEAT
                     : [n] "+&r"(n_steps), [line] "+&r"(line) : : SCRATCH, "cc", "memory");
    state->line = line;
}

static void run_branches(LoadState *state, uint64_t n_steps) {
    uint64_t random = state->random;
    __asm__ volatile(".p2align 6\n 1:\n"
                     TOSS ADD(8) ADD(9) "2:\n"
                     REPEAT
                     : [n] "+&r"(n_steps), [random] "+&r"(random) : [multiplier] "r"(MULTIPLIER) : SCRATCH, "cc");
    state->random = random;
}

#else

#define run_loop NULL
#define run_memory NULL
#define run_branches NULL

#endif
// clang-format on

const Load loads[N_LOADS] = {
    {"loop", SMALL_BYTES, run_loop, LOOP_INSTRUCTIONS, "branches", TMA_RETIRING, TMA_RETIRING},
    {"memory", LARGE_BYTES, run_memory, 0, "cache-misses", TMA_BACKEND_BOUND, TMA_BACKEND_BOUND},
    /* The slots in which the front end refills after a mispredict are booked to it, and may be the greater part. */
    {"branches", SMALL_BYTES, run_branches, 0, "branch-misses", TMA_BAD_SPECULATION, TMA_FRONTEND_BOUND},
};

/* Chains all the lines into one circle, in an order that no prefetcher follows. */
int load_prepare(const Load *load, LoadState *ret) {
    char *memory = mmap(NULL, load->n_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (memory == MAP_FAILED)
        return negative_errno();
    size_t n_lines = load->n_bytes / LINE_BYTES;
    for (size_t line = 0; line < n_lines; line++)
        *(void **)(memory + line * LINE_BYTES) = memory + (line * MULTIPLIER + 1) % n_lines * LINE_BYTES;
    *ret = (LoadState){memory, 1};
    return 0;
}
