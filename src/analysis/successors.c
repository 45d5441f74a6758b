#include "analysis/successors.h"

#include <string.h>

#include "analysis/change.h"
#include "base/text.h"
#include "model/section-profile.h"

/* The names of one side that the other lacks and that share a stem. */
enum {
    STEM_COUNT,
    STEM_NAME = N_SIDES,
    N_STEM_VALUES = 2 * N_SIDES
};
static const Schema stems_schema = {.n_keys = 1, .n_values = N_STEM_VALUES};

void successors_clear(Successors *successors) {
    names_clear(&successors->former);
    free(successors->later.items);
    *successors = (Successors){0};
}

/* A version is a word of digits, maybe after a v, or a hash. Digits within a word, as in md5sum or cc1, are none. */
static void find_stem(const char *name, char ret[NAME_MAX + 1]) {
    size_t n = 0;
    while (*name && n < NAME_MAX) {
        size_t length = strcspn(name, "-_. +@"), prefix = *name == 'v';
        bool is_version = length > prefix && (strspn(name + prefix, DECIMAL_DIGITS) == length - prefix ||
                                              (length >= 7 && strspn(name, DECIMAL_DIGITS "abcdef") == length));
        if (!is_version)
            n += (size_t)snprintf(ret + n, NAME_MAX + 1 - n, "%.*s ", (int)length, name);
        name += length + (name[length] != '\0');
    }
    ret[MIN(n, (size_t)NAME_MAX)] = '\0';
}

typedef struct Pairing {
    Names used[N_SIDES];
    Names stems;
    Table by_stem;
} Pairing;

static void pairing_clear(Pairing *pairing) {
    for (size_t side = 0; side < N_SIDES; side++)
        names_clear(&pairing->used[side]);
    names_clear(&pairing->stems);
    table_clear(&pairing->by_stem);
}

static int list_used(const Epoch *epoch, Section section, size_t key, Names *ret) {
    const Table *table = &epoch->tables[section];
    for (size_t row = 0; row < table->n_rows; row++)
        if (names_add(ret, epoch_text(epoch, table_keys(table, row)[key]), &(Name){0}) < 0)
            return -ENOMEM;
    return 0;
}

static int count_stems(Pairing *pairing, size_t side) {
    for (Name name = 1; name < names_count(&pairing->used[side]); name++) {
        const char *text = names_text(&pairing->used[side], name);
        char stem[NAME_MAX + 1];
        find_stem(text, stem);
        Name key;
        if (!*stem || names_find(&pairing->used[!side], text, &key))
            continue;
        uint64_t *values = names_add_raw(&pairing->stems, stem, &key) < 0 ? NULL : table_row(&pairing->by_stem, &key);
        if (!values)
            return -ENOMEM;
        values[STEM_COUNT + side]++;
        values[STEM_NAME + side] = name;
    }
    return 0;
}

static int pair_key(Successors *successors, const Epoch *earlier, const Epoch *later, Section section, size_t key) {
    CLEANUP(pairing_clear) Pairing pairing = {.by_stem.schema = &stems_schema};
    int r = list_used(earlier, section, key, &pairing.used[BASELINE]) ?: list_used(later, section, key, &pairing.used[CURRENT])
            ?: count_stems(&pairing, BASELINE) ?: count_stems(&pairing, CURRENT);
    for (size_t row = 0; r == 0 && row < pairing.by_stem.n_rows; row++) {
        const uint64_t *values = table_values(&pairing.by_stem, row);
        const char *former = names_text(&pairing.used[BASELINE], (Name)values[STEM_NAME + BASELINE]);
        Name name;
        if (values[STEM_COUNT + BASELINE] == 1 && values[STEM_COUNT + CURRENT] == 1 &&
            !names_find(&successors->former, former, &name) &&
            names_find(&later->names, names_text(&pairing.used[CURRENT], (Name)values[STEM_NAME + CURRENT]), &name))
            r = ARRAY_APPEND(successors->later, epoch_text(later, name))
                    ?: names_add(&successors->former, former, &name);
    }
    return r;
}

int successors_find(Successors *successors, const Epoch *earlier, const Epoch *later, Section section) {
    return pair_key(successors, earlier, later, section, PROFILE_KEY_DSO)
               ?: pair_key(successors, earlier, later, section, PROFILE_KEY_COMM);
}

const char *successor_of(const Successors *successors, const char *name) {
    Name former;
    return successors && names_find(&successors->former, name, &former) && former != NAME_EMPTY
               ? successors->later.items[former - 1]
               : name;
}
