/* Feeds a fuzz target each file of its corpus, and prefixes of it. Sanitizers and the target's own checks judge. */
#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "tests/fuzz/fuzz.h"

#define N_PREFIXES 64
#define SEED_SIZE_LIMIT ((size_t)1 << 20)

static int replay(int dir_fd, const char *name, Error *error) {
    CLEANUP(buffer_clear) Buffer seed = {0};
    int r = file_read(dir_fd, name, SEED_SIZE_LIMIT, &seed, error);
    for (size_t i = 1; r >= 0 && i <= N_PREFIXES; i++) {
        /* An exact copy, so that reading one byte too far is caught. */
        size_t size = seed.size * i / N_PREFIXES;
        AUTO_FREE uint8_t *prefix = malloc(MAX(size, (size_t)1));
        if (!prefix)
            return error_no_memory(error);
        LLVMFuzzerTestOneInput(memcpy(prefix, seed.data, size), size);
    }
    return r;
}

int main(int argc, char **argv) {
    AUTO_CLOSEDIR DIR *corpus = argc == 2 ? opendir(argv[1]) : NULL;
    Error error = {"the corpus is missing or empty"};
    int r = -ENOENT;
    for (struct dirent *entry; corpus && (entry = readdir(corpus));)
        if (entry->d_name[0] != '.' && (r = replay(dirfd(corpus), entry->d_name, &error)) < 0)
            break;
    printf("1..1\n%s 1 - %s\n", r < 0 ? "not ok" : "ok", r < 0 ? error.message : "corpus");
    return r < 0;
}
