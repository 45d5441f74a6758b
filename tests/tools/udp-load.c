/*
 * udp-load flood CPU
 * udp-load wake
 *
 * Makes network softirqs, on the loopback device of a network namespace of its own. Each send is 64 segments, which one
 * softirq hands to a socket with a slow filter, one by one.
 *
 * `flood` has RPS steer them to the CPU, says "running", and goes on for ever.
 *
 * `wake` leaves them on its own CPU, where a child reads them: it is woken by the first, and can run after the last.
 * It prints the child's pid. Each line of input then runs 100 rounds, and prints the median nanoseconds from the
 * beginning of a send to the child's waking, by their own clock.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/filter.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/text.h"

#define N_SEGMENTS 64
#define SEGMENT_SIZE 16
#define FILTER_LENGTH 300
#define N_ROUNDS 100
#define FLOOD_PAUSE_US 100
#define ROUND_PAUSE_US 5000

static void make_network(void) {
    if (unshare(CLONE_NEWNET | CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
        mount("sysfs", "/sys", "sysfs", 0, NULL) < 0)
        err(1, "cannot make a network namespace");
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM, 0);
    if (ioctl(fd, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP}) < 0)
        err(1, "cannot bring up its loopback device");
}

/* The kernel wants a mask in groups of 32 bits. */
static void steer_to(uint64_t cpu) {
    char mask[1024];
    int length = snprintf(mask, sizeof mask, "%x", 1U << cpu % 32);
    for (; cpu >= 32 && length < 1000; cpu -= 32)
        length += snprintf(mask + length, sizeof mask - (size_t)length, ",0");
    AUTO_CLOSE int fd = open("/sys/class/net/lo/queues/rx-0/rps_cpus", O_WRONLY);
    if (write(fd, mask, (size_t)length) < 0)
        err(1, "cannot set up RPS");
}

static void make_sockets(int *ret_reader, int *ret_sender) {
    struct sock_filter filter[FILTER_LENGTH];
    for (size_t i = 0; i < FILTER_LENGTH; i++)
        filter[i] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (uint32_t)(SKF_AD_OFF + SKF_AD_RANDOM));
    filter[FILTER_LENGTH - 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, UINT32_MAX);
    struct sock_fprog program = {FILTER_LENGTH, filter};
    struct sockaddr_in address = {AF_INET, htons(9), {htonl(INADDR_LOOPBACK)}};
    *ret_reader = socket(AF_INET, SOCK_DGRAM, 0);
    *ret_sender = socket(AF_INET, SOCK_DGRAM, 0);
    if (bind(*ret_reader, (struct sockaddr *)&address, sizeof address) < 0 ||
        setsockopt(*ret_reader, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) < 0 ||
        connect(*ret_sender, (struct sockaddr *)&address, sizeof address) < 0 ||
        setsockopt(*ret_sender, SOL_UDP, UDP_SEGMENT, &(int){SEGMENT_SIZE}, sizeof(int)) < 0)
        err(1, "cannot make the sockets");
}

/* They begin with the time. */
static void send_segments(int sender) {
    int64_t words[(size_t)N_SEGMENTS * SEGMENT_SIZE / sizeof(int64_t)] = {clock_now_ns(CLOCK_MONOTONIC)};
    if (send(sender, words, sizeof words, 0) < 0)
        err(1, "send");
}

static int compare_times(const void *a, const void *b) {
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static _Noreturn void read_rounds(int reader) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int64_t waits_ns[N_ROUNDS], sent_ns;;) {
        for (size_t round = 0; round < N_ROUNDS;) {
            if (recv(reader, &sent_ns, sizeof sent_ns, 0) < 0)
                err(1, "recv");
            if (sent_ns)
                waits_ns[round++] = clock_now_ns(CLOCK_MONOTONIC) - sent_ns;
        }
        qsort(waits_ns, N_ROUNDS, sizeof *waits_ns, compare_times);
        dprintf(STDOUT_FILENO, "%" PRId64 "\n", waits_ns[N_ROUNDS / 2]);
    }
}

static void wake_child(int reader, int sender) {
    pid_t child = fork();
    if (child < 0)
        err(1, "fork");
    if (child == 0)
        read_rounds(reader);
    dprintf(STDOUT_FILENO, "%d\n", child);
    while (getchar() != EOF)
        for (size_t round = 0; round < N_ROUNDS; round++) {
            usleep(ROUND_PAUSE_US);
            send_segments(sender);
        }
}

int main(int argc, char **argv) {
    uint64_t cpu;
    bool floods = argc == 3 && strcmp(argv[1], "flood") == 0 && text_parse_u64(argv[2], &cpu) == 0;
    if (!floods && (argc != 2 || strcmp(argv[1], "wake") != 0))
        errx(2, "usage: udp-load flood CPU | wake");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    make_network();
    int reader, sender;
    make_sockets(&reader, &sender);
    if (!floods) {
        wake_child(reader, sender);
        return 0;
    }
    steer_to(cpu);
    dprintf(STDOUT_FILENO, "running\n");
    for (;; usleep(FLOOD_PAUSE_US))
        send_segments(sender);
}
