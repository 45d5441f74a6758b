#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "perfcmpctl/check/loads.h"
#include "tests/support/unit.h"

static const Load *load_named(const char *name) {
    const Load *load = loads;
    while (strcmp(load->name, name) != 0)
        load++;
    return load;
}

/* Needs no PMU: the CPU stops after each one. */
static long single_steps(const Load *load, LoadState state, uint64_t n_steps) {
    pid_t pid = fork();
    require(pid >= 0);
    if (pid == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) < 0 || raise(SIGSTOP) != 0)
            _exit(EXIT_FAILURE);
        load->run(&state, n_steps);
        _exit(EXIT_SUCCESS);
    }
    long n = 0;
    int status = 0;
    for (; waitpid(pid, &status, 0) == pid && WIFSTOPPED(status); n++)
        require(ptrace(PTRACE_SINGLESTEP, pid, NULL, NULL) == 0);
    assert_int_equal(status, 0);
    return n;
}

static long instructions_of(const Load *load, uint64_t n_steps) {
    LoadState state;
    require(load_prepare(load, &state) == 0);
    load->run(&state, 1);
    return single_steps(load, state, 1 + n_steps) - single_steps(load, state, 1);
}

TEST(the_loop_executes_what_it_says) {
    const Load *load = load_named("loop");
    assert_int_equal(instructions_of(load, 100), 100 * load->instructions_per_step);
}

/* A step has two instructions more where the branch is not taken. */
TEST(the_branch_goes_each_way_half_of_the_time) {
#ifdef __x86_64__
    const long when_taken = 5;
#else
    const long when_taken = 4;
#endif
    assert_in_range((instructions_of(load_named("branches"), 1000) - 1000 * when_taken) / 2, 450, 550);
}

TEST(the_chase_visits_every_line_before_it_repeats) {
    const Load *load = load_named("memory");
    LoadState state;
    require(load_prepare(load, &state) == 0);
    const void *start = state.line;
    /* The length of a circle that is done after all steps divides their number, which is a power of two. */
    for (int half = 1; half <= 2; half++) {
        load->run(&state, load->n_bytes / 64 / 2);
        assert_int_equal(state.line == start, half == 2);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_loop_executes_what_it_says),
        cmocka_unit_test(the_branch_goes_each_way_half_of_the_time),
        cmocka_unit_test(the_chase_visits_every_line_before_it_repeats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
