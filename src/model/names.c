#include "model/names.h"

#include <stdatomic.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

#define BLOCK_BYTES 4000

struct NameBlock {
    NameBlock *older;
    size_t used;
    size_t size;
    char bytes[];
};

void names_clear(Names *names) {
    while (names->blocks) {
        NameBlock *block = names->blocks;
        names->blocks = block->older;
        free(block);
    }
    free(names->texts);
    hash_index_clear(&names->index);
    *names = (Names){0};
}

static const char *keep_copy(Names *names, const char *text, size_t size) {
    NameBlock *block = names->blocks;
    if (!block || block->size - block->used < size) {
        size_t block_size = MAX(size, (size_t)BLOCK_BYTES);
        block = malloc(sizeof *block + block_size);
        if (!block)
            return NULL;
        *block = (NameBlock){.older = names->blocks, .size = block_size};
        names->blocks = block;
    }
    char *copy = memcpy(block->bytes + block->used, text, size);
    block->used += size;
    return copy;
}

static bool find(const Names *names, const char *text, uint32_t hash, Name *ret) {
    if (!*text) {
        *ret = NAME_EMPTY;
        return true;
    }
    uint32_t entry;
    for (size_t probe = 0; hash_index_next(&names->index, hash, &probe, &entry);)
        if (strcmp(names->texts[entry], text) == 0) {
            *ret = entry + 1;
            return true;
        }
    return false;
}

bool names_find(const Names *names, const char *text, Name *ret) {
    return find(names, text, hash_bytes(text, strlen(text)), ret);
}

int names_add(Names *names, const char *text, Name *ret) {
    size_t length = strlen(text);
    uint32_t hash = hash_bytes(text, length);
    if (find(names, text, hash, ret))
        return 0;
    if (length > NAME_LENGTH_LIMIT)
        return -ENAMETOOLONG;
    if (!text_is_printable(text, length))
        return -EILSEQ;

    if (ARRAY_RESERVE(names->texts, names->capacity, names->n_texts + 1) < 0)
        return -ENOMEM;
    const char *copy = keep_copy(names, text, length + 1);
    if (!copy || hash_index_insert(&names->index, hash, (uint32_t)names->n_texts) < 0)
        return -ENOMEM;
    static atomic_uint_fast64_t n_generations;
    if (names->n_texts == 0)
        names->generation = ++n_generations;
    names->texts[names->n_texts++] = copy;
    *ret = (Name)names->n_texts;
    return 0;
}

int names_add_raw(Names *names, const char *bytes, Name *ret) {
    size_t length = strlen(bytes);
    if (text_is_plain(bytes, length))
        return names_add(names, bytes, ret);
    AUTO_FREE char *text = text_escape(bytes, length);
    return text ? names_add(names, text, ret) : -ENOMEM;
}
