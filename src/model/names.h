/* The strings of one epoch, each kept once and known by a small number. All are printable text (base/text.h). */
#pragma once

#include "base/hash-index.h"

/* Longer than a PATH_MAX path with every byte escaped. */
#define NAME_LENGTH_LIMIT 32768

typedef uint32_t Name;

/* The empty string has this number in every set of names. */
#define NAME_EMPTY ((Name)0)

typedef struct NameBlock NameBlock;

/* A zeroed Names is ready. Texts never move, so a pointer to one lasts until names_clear(). */
typedef struct Names {
    const char **texts; /* texts[name - 1] */
    size_t n_texts;
    size_t capacity;
    NameBlock *blocks;
    HashIndex index;
    /* While this stays the same, so do the numbers, and what was worked out from them holds. 0 until there are any. */
    uint64_t generation;
} Names;

void names_clear(Names *names);

/* For bytes from the kernel or a user: escapes them first. Returns 0, -ENAMETOOLONG or -ENOMEM. */
MUST_CHECK int names_add_raw(Names *names, const char *bytes, Name *ret);

/* For text that is printable already, such as another epoch's name. Returns -EILSEQ if it is not. */
MUST_CHECK int names_add(Names *names, const char *text, Name *ret);

bool names_find(const Names *names, const char *text, Name *ret);

static inline const char *names_text(const Names *names, Name name) {
    return name == NAME_EMPTY ? "" : names->texts[name - 1];
}

/* One more than the highest number in use. */
static inline size_t names_count(const Names *names) {
    return names->n_texts + 1;
}
