/* bpf-run-time NAME SECONDS: the mean nanoseconds for which the newest BPF program of that name runs, over so long. */
#include <bpf/bpf.h>
#include <err.h>
#include <string.h>

#include "base/macro.h"

static struct bpf_prog_info find_program(const char *name) {
    struct bpf_prog_info newest = {0};
    for (uint32_t id = 0; bpf_prog_get_next_id(id, &id) == 0;) {
        struct bpf_prog_info info = {0};
        AUTO_CLOSE int fd = bpf_prog_get_fd_by_id(id);
        if (bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){sizeof info}) == 0 && strcmp(info.name, name) == 0)
            newest = info;
    }
    return newest;
}

int main(int argc, char **argv) {
    if (argc != 3)
        errx(2, "usage: bpf-run-time NAME SECONDS");
    /* The kernel keeps statistics for as long as this is open. */
    AUTO_CLOSE int statistics = bpf_enable_stats(BPF_STATS_RUN_TIME);
    struct bpf_prog_info before = find_program(argv[1]);
    sleep((unsigned)strtoul(argv[2], NULL, 10));
    struct bpf_prog_info after = find_program(argv[1]);
    if (statistics < 0 || after.run_cnt == before.run_cnt)
        errx(1, "no run of %s was counted", argv[1]);
    printf("%llu\n", (after.run_time_ns - before.run_time_ns) / (after.run_cnt - before.run_cnt));
    return 0;
}
