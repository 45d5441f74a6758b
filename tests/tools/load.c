/* A load generator for tests. Each thread repeats one kind of step.
 *
 * SIGUSR1 parks every thread, so that the figures in /proc stop moving, and SIGUSR2 lets them go on. The program
 * prints "held" or "running" once that is so, and at the start. */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    SPINS_PER_STEP = 100000,
    PAGES_PER_STEP = 64,
    MAX_THREADS = 4096
};

typedef struct Worker {
    pthread_t thread;
    size_t cpu;  /* where `migrate` last went */
    int ping[2]; /* `pingpong`: the pipes to and from this worker's partner thread */
    int pong[2];
} Worker;

static const char usage[] =
    "usage: load MODE [--threads N] [--rate HZ] [--steps N] [--seconds N] [--held]\n"
    "                 [--work US] [--file PATH] [--name NAME] [--pool PREFIX] [--seed N] [--batch N]\n"
    "  spin      compute\n"
    "  sleep     wake up and do nothing, 1000 times a second unless --rate is given\n"
    "  migrate   compute, then move to the next CPU that the process may use\n"
    "  fault     take 64 minor page faults\n"
    "  pingpong  exchange a byte with a partner thread\n"
    "  fork      start a child that exits at once\n"
    "  burst     compute for --work microseconds of CPU time\n"
    "  jobs      start a child named `job` that does the same and exits\n"
    "  serve     do the same for each request, of which --batch arrive --rate times a second, however many wait;\n"
    "            with --seed at random, and at the same times after each start or SIGUSR2\n"
    "  yield     call sched_yield()\n"
    "  fsync     write --work KiB to --file, and wait for the disk\n"
    "In other modes --rate sleeps 1/HZ seconds after each step. --steps (a thread's) and --seconds end the program.\n"
    "--name is that of the process and its threads. --pool names the working threads PREFIX0, PREFIX1 and so on.\n";

static void (*step)(Worker *worker);
static long n_threads = 1, n_steps, work_size = 1000, seed, batch_size = 1;
static double rate_hz;
static const char *pool_prefix;
static int file_fd = -1;
static cpu_set_t allowed_cpus;

static atomic_bool holding;
static long n_parked, n_finished;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t released = PTHREAD_COND_INITIALIZER, parked = PTHREAD_COND_INITIALIZER;

/* `serve`: the request that was last handed to a thread. */
static struct {
    unsigned short random[3];
    long number;
    double due_s;
} request;

static void start_thread(pthread_t *thread, void *(*function)(void *), Worker *worker) {
    errno = pthread_create(thread, NULL, function, worker);
    if (errno)
        err(1, "pthread_create");
}

static void step_spin(Worker *worker) {
    (void)worker;
    for (int i = 0; i < SPINS_PER_STEP; i++)
        __asm__ volatile("");
}

static void step_sleep(Worker *worker) {
    (void)worker;
}

static void step_migrate(Worker *worker) {
    cpu_set_t next;

    for (int i = 0; i < 10; i++)
        step_spin(worker);
    do
        worker->cpu = (worker->cpu + 1) % CPU_SETSIZE;
    while (!CPU_ISSET(worker->cpu, &allowed_cpus));
    CPU_ZERO(&next);
    CPU_SET(worker->cpu, &next);
    /* EINVAL: that CPU has gone offline. */
    if (sched_setaffinity(0, sizeof(next), &next) < 0 && errno != EINVAL)
        err(1, "sched_setaffinity");
}

static void step_fault(Worker *worker) {
    size_t page = (size_t)getpagesize(), size = PAGES_PER_STEP * page;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    (void)worker;
    if (memory == MAP_FAILED)
        err(1, "mmap");
    for (size_t offset = 0; offset < size; offset += page)
        ((volatile char *)memory)[offset] = 1;
    munmap(memory, size);
}

static void *echo_bytes(void *argument) {
    Worker *worker = argument;
    char byte;

    while (read(worker->ping[0], &byte, 1) == 1 && write(worker->pong[1], &byte, 1) == 1)
        continue;
    err(1, "echo");
}

static void step_pingpong(Worker *worker) {
    char byte = 0;

    if (write(worker->ping[1], &byte, 1) != 1 || read(worker->pong[0], &byte, 1) != 1)
        err(1, "ping");
}

static void step_fork(Worker *worker) {
    pid_t child = fork();

    (void)worker;
    if (child == 0)
        _exit(0);
    if (child < 0 || waitpid(child, NULL, 0) < 0)
        err(1, "fork");
}

static long cpu_time_us(void) {
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void step_burst(Worker *worker) {
    (void)worker;
    for (long end_us = cpu_time_us() + work_size; cpu_time_us() < end_us;)
        for (int i = 0; i < SPINS_PER_STEP / 10; i++)
            __asm__ volatile("");
}

static void restart_requests(void) {
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    request = (typeof(request)){{0x330E, (unsigned short)seed}, 0, (double)now.tv_sec + (double)now.tv_nsec / 1e9};
}

static void step_serve(Worker *worker) {
    pthread_mutex_lock(&lock);
    if (request.number++ % batch_size == 0)
        request.due_s += (seed ? -log1p(-erand48(request.random)) : 1) / rate_hz;
    struct timespec due = {(time_t)request.due_s, (long)(fmod(request.due_s, 1) * 1e9)};
    pthread_mutex_unlock(&lock);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    step_burst(worker);
}

static void step_jobs(Worker *worker) {
    pid_t child = fork();

    if (child == 0) {
        prctl(PR_SET_NAME, "job");
        step_burst(worker);
        _exit(0);
    }
    if (child < 0 || waitpid(child, NULL, 0) < 0)
        err(1, "fork");
}

static void step_yield(Worker *worker) {
    (void)worker;
    sched_yield();
}

static void step_fsync(Worker *worker) {
    static const char block[4096] = {1};

    (void)worker;
    for (off_t offset = 0; offset < work_size * 1024; offset += (off_t)sizeof(block))
        if (pwrite(file_fd, block, sizeof(block), offset) < 0)
            err(1, "write");
    if (fdatasync(file_fd) < 0)
        err(1, "fdatasync");
}

static void park(void) {
    pthread_mutex_lock(&lock);
    n_parked++;
    pthread_cond_signal(&parked);
    while (holding)
        pthread_cond_wait(&released, &lock);
    n_parked--;
    pthread_mutex_unlock(&lock);
}

static void *work(void *worker) {
    for (long i = 0; n_steps == 0 || i < n_steps; i++) {
        if (holding)
            park();
        step(worker);
        if (rate_hz > 0 && step != step_serve)
            usleep((useconds_t)(1000000 / rate_hz));
    }
    pthread_mutex_lock(&lock);
    if (++n_finished == n_threads)
        _exit(0);
    pthread_cond_signal(&parked);
    pthread_mutex_unlock(&lock);
    return NULL;
}

static void set_holding(bool hold) {
    pthread_mutex_lock(&lock);
    holding = hold;
    if (!hold) {
        restart_requests();
        pthread_cond_broadcast(&released);
    }
    while (hold && n_parked + n_finished < n_threads)
        pthread_cond_wait(&parked, &lock);
    dprintf(STDOUT_FILENO, "%s\n", hold ? "held" : "running");
    pthread_mutex_unlock(&lock);
}

static double parse_positive(const char *text) {
    char *end;
    double value = strtod(text, &end);

    if (*end || !(value > 0))
        errx(2, "'%s' is not a positive number", text);
    return value;
}

static long parse_count(const char *text) {
    return (long)ceil(parse_positive(text));
}

static void parse_arguments(int argc, char **argv) {
    static const struct option options[] = {
        {"threads", required_argument, NULL, 't'}, {"rate", required_argument, NULL, 'r'},
        {"steps", required_argument, NULL, 'n'},   {"seconds", required_argument, NULL, 's'},
        {"held", no_argument, NULL, 'h'},          {"work", required_argument, NULL, 'w'},
        {"file", required_argument, NULL, 'f'},    {"name", required_argument, NULL, 'N'},
        {"pool", required_argument, NULL, 'p'},    {"seed", required_argument, NULL, 'S'},
        {"batch", required_argument, NULL, 'b'},   {NULL, 0, NULL, 0},
    };
    static const struct {
        const char *name;
        void (*step)(Worker *worker);
    } modes[] = {
        {"spin", step_spin},         {"sleep", step_sleep}, {"migrate", step_migrate}, {"fault", step_fault},
        {"pingpong", step_pingpong}, {"fork", step_fork},   {"burst", step_burst},     {"jobs", step_jobs},
        {"yield", step_yield},       {"fsync", step_fsync}, {"serve", step_serve},
    };

    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) >= 0;) {
        if (option == 't')
            n_threads = parse_count(optarg);
        else if (option == 'r')
            rate_hz = parse_positive(optarg);
        else if (option == 'n')
            n_steps = parse_count(optarg);
        else if (option == 's')
            alarm((unsigned)parse_count(optarg));
        else if (option == 'h')
            holding = true;
        else if (option == 'w')
            work_size = parse_count(optarg);
        else if (option == 'f')
            file_fd = open(optarg, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        else if (option == 'N')
            prctl(PR_SET_NAME, optarg);
        else if (option == 'p')
            pool_prefix = optarg;
        else if (option == 'S')
            seed = parse_count(optarg);
        else if (option == 'b')
            batch_size = parse_count(optarg);
        else
            errx(2, "%s", usage);
    }
    for (size_t i = 0; optind == argc - 1 && i < sizeof(modes) / sizeof(*modes); i++)
        if (strcmp(argv[optind], modes[i].name) == 0)
            step = modes[i].step;
    if (!step || n_threads > MAX_THREADS)
        errx(2, "%s", usage);
    if ((step == step_sleep || step == step_serve) && rate_hz <= 0)
        rate_hz = 1000;
}

int main(int argc, char **argv) {
    static Worker workers[MAX_THREADS];
    sigset_t signals;

    parse_arguments(argc, argv);
    /* A test that is killed must not leave its load behind. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (sched_getaffinity(0, sizeof(allowed_cpus), &allowed_cpus) < 0)
        err(1, "sched_getaffinity");

    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigaddset(&signals, SIGUSR2);
    sigaddset(&signals, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    /* Start held, so that even a very short run announces itself. */
    bool hold = atomic_exchange(&holding, true);
    for (long i = 0; i < n_threads; i++) {
        Worker *worker = &workers[i];
        pthread_t partner;

        worker->cpu = (size_t)i;
        if (step == step_pingpong) {
            if (pipe(worker->ping) < 0 || pipe(worker->pong) < 0)
                err(1, "pipe");
            start_thread(&partner, echo_bytes, worker);
        }
        start_thread(&worker->thread, work, worker);
        char name[16];
        if (pool_prefix && snprintf(name, sizeof(name), "%s%ld", pool_prefix, i) < (int)sizeof(name))
            pthread_setname_np(worker->thread, name);
    }

    for (int received = 0; received != SIGALRM; hold = received == SIGUSR1) {
        set_holding(hold);
        sigwait(&signals, &received);
    }
    _exit(0);
}
