#include "store/copier.h"

void copier_clear(Copier *copier) {
    for (size_t i = 0; i < copier->dictionaries.n; i++) {
        buffer_clear(&copier->dictionaries.items[i].packed);
        free(copier->dictionaries.items[i].is_used);
    }
    free(copier->dictionaries.items);
    free(copier->sampled.items);
}

/* NULL without memory. */
static CopiedDictionary *find_or_add(Copier *copier, const Dictionary *dictionary) {
    for (size_t i = copier->dictionaries.n; i-- > 0;)
        if (copier->dictionaries.items[i].id == dictionary->id)
            return &copier->dictionaries.items[i];
    if (ARRAY_APPEND(copier->dictionaries, (CopiedDictionary){dictionary->id}) < 0)
        return NULL;
    CopiedDictionary *copy = &copier->dictionaries.items[copier->dictionaries.n - 1];
    copy->is_used = calloc(dictionary->list.names.n + 1, sizeof *copy->is_used);
    return copy->is_used && dictionary_pack(copy->id, &dictionary->list.text, &copy->packed) >= 0 ? copy : NULL;
}

int copier_copy(Copier *copier, const StoredEpoch *stored, PartitionId partition, Error *error) {
    const EpochHeader *header = &stored->preamble.header;
    CopiedDictionary *copy = stored->dictionary ? find_or_add(copier, stored->dictionary) : NULL;
    if ((stored->dictionary && !copy) ||
        (partition == PARTITION_SAMPLED &&
         ARRAY_APPEND(copier->sampled, (CopiedEpochs){header->first, header->last}) < 0))
        return error_no_memory(error);
    bool has_unused = copy && memchr(copy->is_used + 1, false, stored->dictionary->list.names.n);
    int r = has_unused ? epoch_mark_names(stored->packed, stored->size, stored->dictionary, copy->is_used, error) : 0;
    return r ?: database_put(copier->database, item_key(partition, header->first), stored->packed, stored->size, error);
}

static int compare_with_copied(const void *epoch, const void *element) {
    const CopiedEpochs *copied = element;
    return (*(const uint64_t *)epoch > copied->last) - (*(const uint64_t *)epoch < copied->first);
}

bool copier_has(const Copier *copier, const EpochHeader *header) {
    const CopiedEpochs *copied = copier->sampled.n > 0 ? bsearch(&header->first, copier->sampled.items,
                                                                 copier->sampled.n, sizeof *copied, compare_with_copied)
                                                       : NULL;
    return copied && copied->last >= header->last;
}

static int blank_unused(CopiedDictionary *copy) {
    Dictionary whole = {0};
    CLEANUP(buffer_clear) Buffer kept = {0};
    int r = dictionary_unpack(&whole, copy->packed.data, copy->packed.size);
    for (size_t i = 0; r >= 0 && i < whole.list.names.n; i++) {
        const char *text = copy->is_used[i + 1] ? whole.list.text.data + whole.list.names.items[i].offset : "";
        r = buffer_append(&kept, text, strlen(text) + 1);
    }
    name_list_clear(&whole.list);
    return r ?: dictionary_pack(copy->id, &kept, &copy->packed);
}

int copier_finish(Copier *copier, Error *error) {
    int r = 0;
    for (size_t i = 0; r >= 0 && i < copier->dictionaries.n; i++) {
        CopiedDictionary *copy = &copier->dictionaries.items[i];
        r = blank_unused(copy) < 0 ? error_no_memory(error)
                                   : database_put(copier->database, item_key(PARTITION_DICTIONARIES, copy->id),
                                                  copy->packed.data, copy->packed.size, error);
    }
    return r;
}
