#include "report/profile/branch-dump.h"

#include <inttypes.h>

static const char *const type_names[16] = {"",    "COND",    "UNCOND", "IND",       "CALL",     "IND_CALL",
                                           "RET", "SYSCALL", "SYSRET", "COND_CALL", "COND_RET", "ERET",
                                           "IRQ", "SERROR",  "NO_TX",  ""};

void branch_dump_print(const PerfSample *sample, FILE *out) {
    fprintf(out, "%" PRIu64 " PERF_RECORD_SAMPLE: %d/%d: %#" PRIx64 " period: %" PRIu64 "\n", sample->time_ns,
            (int)sample->pid, (int)sample->tid, sample->address, sample->period);
    fprintf(out, "... branch stack: nr:%zu\n", sample->n_branches);
    for (size_t i = 0; i < sample->n_branches; i++) {
        PerfBranch branch = perf_sample_branch(sample, i);
        fprintf(out, "..... %2zu: %016" PRIx64 " -> %016" PRIx64 " %" PRIu32 " cycles %c%c%c%c %" PRIx32 " %s\n", i,
                branch.from, branch.to, branch.cycles, branch.flags & BRANCH_MISPREDICTED ? 'M' : ' ',
                branch.flags & BRANCH_PREDICTED ? 'P' : ' ', branch.flags & BRANCH_ABORT ? 'A' : ' ',
                branch.flags & BRANCH_IN_TRANSACTION ? 'T' : ' ', branch.reserved, type_names[branch.type]);
    }
    fputc('\n', out);
}
