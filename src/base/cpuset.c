#include "base/cpuset.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>

#include "base/file.h"

#define SEPARATORS ", \t\r\n"

void cpuset_clear(CpuSet *set) {
    free(set->words);
    *set = (CpuSet){0};
}

int cpuset_add(CpuSet *set, uint32_t cpu) {
    if (cpu >= CPU_NUMBER_LIMIT)
        return -ERANGE;

    size_t word = cpu / 64;
    if (word >= set->n_words) {
        uint64_t *words = reallocarray(set->words, word + 1, sizeof *words);
        if (!words)
            return -ENOMEM;
        memset(words + set->n_words, 0, (word + 1 - set->n_words) * sizeof *words);
        *set = (CpuSet){words, word + 1};
    }
    set->words[word] |= UINT64_C(1) << (cpu % 64);
    return 0;
}

static uint64_t word_at(const CpuSet *set, size_t word) {
    return word < set->n_words ? set->words[word] : 0;
}

bool cpuset_has(const CpuSet *set, uint32_t cpu) {
    return word_at(set, cpu / 64) >> (cpu % 64) & 1;
}

size_t cpuset_count(const CpuSet *set) {
    size_t n = 0;
    for (size_t i = 0; i < set->n_words; i++)
        n += (size_t)__builtin_popcountll(set->words[i]);
    return n;
}

bool cpuset_equal(const CpuSet *a, const CpuSet *b) {
    for (size_t i = 0; i < MAX(a->n_words, b->n_words); i++)
        if (word_at(a, i) != word_at(b, i))
            return false;
    return true;
}

uint32_t cpuset_next(const CpuSet *set, uint32_t cpu) {
    for (; cpu / 64 < set->n_words; cpu = (cpu / 64 + 1) * 64) {
        uint64_t rest = set->words[cpu / 64] >> (cpu % 64);
        if (rest)
            return cpu + (uint32_t)__builtin_ctzll(rest);
    }
    return CPU_NUMBER_LIMIT;
}

static bool take_cpu(const char **cursor, uint32_t *ret) {
    if (!isdigit((unsigned char)**cursor))
        return false;
    char *end;
    unsigned long cpu = strtoul(*cursor, &end, 10);
    *cursor = end;
    *ret = (uint32_t)cpu;
    return cpu < CPU_NUMBER_LIMIT;
}

static bool take_range(const char **cursor, uint32_t *ret_first, uint32_t *ret_last) {
    if (!take_cpu(cursor, ret_first))
        return false;
    *ret_last = *ret_first;
    if (**cursor != '-')
        return true;
    ++*cursor;
    return take_cpu(cursor, ret_last) && *ret_last >= *ret_first;
}

int cpuset_parse(CpuSet *set, const char *list, Error *error) {
    CLEANUP(cpuset_clear) CpuSet parsed = {0};
    size_t n_listed = 0;
    for (const char *at = list + strspn(list, SEPARATORS); *at; at += strspn(at, SEPARATORS)) {
        uint32_t first;
        uint32_t last;
        /* The count bounds the work that a list of repeated ranges can cause. */
        if (!take_range(&at, &first, &last) || n_listed > CPU_NUMBER_LIMIT)
            return error_set(error, EINVAL, "'%.100s' is not a list of CPUs below %u, such as 0-3,8", list,
                             CPU_NUMBER_LIMIT);
        n_listed += last - first + 1;
        for (uint32_t cpu = last + 1; cpu-- > first;)
            if (cpuset_add(&parsed, cpu) < 0)
                return error_no_memory(error);
    }
    cpuset_clear(set);
    set->n_words = parsed.n_words;
    set->words = TAKE_PTR(parsed.words);
    return 0;
}

int cpuset_read(CpuSet *set, const char *path, Error *error) {
    CLEANUP(buffer_clear) Buffer list = {0};
    int r = file_read(AT_FDCWD, path, (size_t)CPU_NUMBER_LIMIT * 8, &list, error);
    return r < 0 ? r : cpuset_parse(set, list.data, error);
}

char *cpuset_format(const CpuSet *set) {
    CLEANUP(buffer_clear) Buffer list = {0};
    for (uint32_t first = cpuset_next(set, 0); first < CPU_NUMBER_LIMIT;) {
        uint32_t last = first;
        while (cpuset_has(set, last + 1))
            last++;
        const char *comma = list.size ? "," : "";
        if ((first == last ? buffer_printf(&list, "%s%u", comma, first)
                           : buffer_printf(&list, "%s%u-%u", comma, first, last)) < 0)
            return NULL;
        first = cpuset_next(set, last + 1);
    }
    return list.data ? TAKE_PTR(list.data) : strdup("");
}
