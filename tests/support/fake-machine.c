#include "tests/support/fake-machine.h"

#include <ftw.h>
#include <sys/stat.h>

#include "base/text.h"
#include "tests/support/unit.h"

void fake_machine_write(const FakeMachine *machine, const char *path, const char *text) {
    AUTO_FREE char *whole = text_format("%s/%s", machine->root, path);
    require(whole);
    for (char *slash = whole + strlen(machine->root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        require(mkdir(whole, 0700) == 0 || errno == EEXIST);
        *slash = '/';
    }
    AUTO_FCLOSE FILE *file = fopen(whole, "we");
    require(file && fputs(text, file) >= 0);
}

static void write_pmu_file(const FakeMachine *machine, const char *pmu, const char *name, const char *text) {
    AUTO_FREE char *path = text_format("sys/bus/event_source/devices/%s/%s", pmu, name);
    require(path);
    fake_machine_write(machine, path, text);
}

static void write_x86_pmu(const FakeMachine *machine, const char *pmu, const char *type, bool is_amd) {
    write_pmu_file(machine, pmu, "type", type);
    write_pmu_file(machine, pmu, "format/event", is_amd ? "config:0-7,32-35\n" : "config:0-7\n");
    write_pmu_file(machine, pmu, "format/umask", "config:8-15\n");
    write_pmu_file(machine, pmu, "format/edge", "config:18\n");
    write_pmu_file(machine, pmu, "format/inv", "config:23\n");
    write_pmu_file(machine, pmu, "format/cmask", "config:24-31\n");
}

FakeMachine fake_machine_make_bare(void) {
    FakeMachine machine = {"/tmp/perfcmp-machine-XXXXXX"};
    require(mkdtemp(machine.root));
    return machine;
}

FakeMachine fake_machine_make(const char *cpuid, bool smt, bool hybrid) {
    FakeMachine machine = fake_machine_make_bare();
    require(setenv("PERF_CPUID", cpuid, 1) == 0);
    fake_machine_write(&machine, "sys/devices/system/cpu/smt/active", smt ? "1\n" : "0\n");
    if (text_after(cpuid, "0x")) {
        write_pmu_file(&machine, "armv8_pmuv3_0", "type", "8\n");
        write_pmu_file(&machine, "armv8_pmuv3_0", "format/event", "config:0-15\n");
    } else if (hybrid) {
        write_x86_pmu(&machine, "cpu_core", "4\n", false);
        write_pmu_file(&machine, "cpu_core", "cpus", "0-3\n");
        write_x86_pmu(&machine, "cpu_atom", "10\n", false);
        write_pmu_file(&machine, "cpu_atom", "cpus", "4-7\n");
    } else {
        write_x86_pmu(&machine, "cpu", "4\n", text_after(cpuid, "AuthenticAMD"));
    }
    return machine;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void fake_machine_remove(FakeMachine *machine) {
    unsetenv("PERF_CPUID");
    nftw(machine->root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
