#include "store/packer.h"

#include "store/archive.h"

/* Also the most epochs of a tier that one damaged record can cost. */
static const unsigned uses_per_dictionary[N_TIERS] = {512, 128, 128, 32, 32, 32};

/* The top tier is the only copy of most days, so its epochs stand alone unless their names are many. */
#define TOP_TIER_NAMES_THRESHOLD 512

/* Names that come and go may be so many, and those that an epoch lacks take so much, besides a multiple of its own. */
#define SPARE_NAMES 2048
#define SPARE_BYTES 65536

void packer_clear(Packer *packer) {
    free(packer->numbering.used.items);
    buffer_clear(&packer->packed_dictionary);
    names_clear(&packer->seen);
    free(packer->n_epochs_with.items);
    free(packer->in_dictionary.items);
    buffer_clear(&packer->packed);
    *packer = (Packer){packer->tier};
}

static int number_names(Packer *packer, const Names *names) {
    packer->in_dictionary.n = packer->generation == names->generation ? packer->in_dictionary.n : 0;
    packer->generation = names->generation;
    for (Name name = (Name)packer->in_dictionary.n, number; name < names_count(names); name++) {
        bool is_listed =
            names_find(&packer->seen, names_text(names, name), &number) && number <= packer->numbering.n_in_dictionary;
        if (ARRAY_APPEND(packer->in_dictionary, is_listed ? number : 0) < 0)
            return -ENOMEM;
    }
    packer->numbering.in_dictionary = packer->in_dictionary.items;
    return 0;
}

static int pack(Packer *packer, const Epoch *epoch, SectionMask sections, Error *error) {
    packer->packed.size = 0;
    return number_names(packer, &epoch->names) < 0
               ? error_no_memory(error)
               : epoch_pack(epoch, sections, &packer->numbering, &packer->packed, error);
}

static int note_used(Packer *packer, const Epoch *epoch) {
    for (size_t i = 0; i < packer->numbering.used.n; i++) {
        const char *text = epoch_text(epoch, packer->numbering.used.items[i]);
        Name number = packer->in_dictionary.items[packer->numbering.used.items[i]];
        if (!number && (names_add(&packer->seen, text, &number) < 0 ||
                        (number > packer->n_epochs_with.n && ARRAY_APPEND(packer->n_epochs_with, 0) < 0)))
            return -ENOMEM;
        uint8_t *n_epochs = &packer->n_epochs_with.items[number - 1];
        packer->repeated_bytes += number > packer->numbering.n_in_dictionary && *n_epochs > 0 ? strlen(text) : 0;
        *n_epochs = *n_epochs > 0 ? 2 : 1;
    }
    return 0;
}

static int list_name(Packer *packer, const char *text, Buffer *list) {
    Name number;
    if (names_add(&packer->seen, text, &number) < 0)
        return -ENOMEM;
    if (number <= packer->n_epochs_with.n)
        return 0;
    return ARRAY_APPEND(packer->n_epochs_with, 0) ?: buffer_append(list, text, strlen(text) + 1);
}

/* Of the names of the epoch that was just packed, and those that have come up more than once. */
static int renew_dictionary(Packer *packer, const Epoch *epoch) {
    CLEANUP(packer_clear) Packer former = *packer;
    CLEANUP(buffer_clear) Buffer list = {0};
    *packer = (Packer){packer->tier};
    int r = 0;
    for (size_t i = 0; r >= 0 && i < former.numbering.used.n; i++)
        r = list_name(packer, epoch_text(epoch, former.numbering.used.items[i]), &list);
    size_t size_limit = 2 * list.size + SPARE_BYTES;
    for (Name name = 1; r >= 0 && name <= former.n_epochs_with.n && list.size < size_limit; name++)
        r = former.n_epochs_with.items[name - 1] > 1 ? list_name(packer, names_text(&former.seen, name), &list) : 0;

    packer->dictionary_bytes = list.size;
    packer->numbering.n_in_dictionary = (uint32_t)packer->seen.n_texts;
    packer->numbering.dictionary_id =
        dictionary_id_of(&list, item_key(tier_partition(packer->tier), epoch->header.first));
    return r ?: dictionary_pack(packer->numbering.dictionary_id, &list, &packer->packed_dictionary);
}

static bool is_worn_out(const Packer *packer) {
    return !packer->numbering.dictionary_id || packer->n_uses >= uses_per_dictionary[packer->tier] ||
           packer->repeated_bytes > packer->dictionary_bytes ||
           packer->seen.n_texts > 2 * packer->numbering.n_in_dictionary + SPARE_NAMES;
}

int packer_pack(Packer *packer, const Epoch *epoch, SectionMask sections, Error *error) {
    bool stands_alone = packer->tier >= TOP_TIER && names_count(&epoch->names) < TOP_TIER_NAMES_THRESHOLD;
    if (stands_alone)
        packer_clear(packer);
    int r = pack(packer, epoch, sections, error);
    if (r >= 0 && !stands_alone && note_used(packer, epoch) < 0)
        r = error_no_memory(error);
    if (r >= 0 && !stands_alone && is_worn_out(packer))
        r = renew_dictionary(packer, epoch) < 0 ? error_no_memory(error) : pack(packer, epoch, sections, error);
    packer->n_uses++;
    if (r >= 0)
        r = item_of_epoch(tier_partition(packer->tier), packer->packed.data, packer->packed.size, &packer->item, error);
    if (r < 0)
        packer_clear(packer);
    return r;
}

int packer_insert(const Packer *packer, Catalog *catalog, Error *error) {
    Item dictionary = {.key = item_key(PARTITION_DICTIONARIES, packer->item.dictionary_id),
                       .size = (uint32_t)packer->packed_dictionary.size};
    if (packer->item.dictionary_id && catalog_add(catalog, &dictionary, packer->packed_dictionary.data) == -ENOMEM)
        return error_no_memory(error);
    int r = catalog_add(catalog, &packer->item, packer->packed.data);
    return r < 0 ? error_system(error, r, "cannot keep an epoch") : 0;
}
