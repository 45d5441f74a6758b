/* A sched_ext scheduler that leaves every choice to the kernel's defaults. */

#define SECTION(name) __attribute__((section(name), used))

/* libbpf matches members by name. */
struct sched_ext_ops {
    void (*running)(void *task);
    char name[128];
};

/* libbpf 1.1 cannot load a scheduler that has no program. */
SECTION("struct_ops/running") void running(void *context) {
    (void)context;
}

SECTION(".struct_ops") struct sched_ext_ops plain = {running, "plain"};
SECTION("license") char LICENSE[] = "GPL";
