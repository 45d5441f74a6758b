#include "alert/parties.h"

#include "base/array.h"

void parties_clear(Parties *parties) {
    names_clear(&parties->keys);
    free(parties->items);
    *parties = (Parties){0};
}

int parties_add(Parties *parties, const char *key, Part part, Party **ret) {
    Name name;
    if (ret)
        *ret = NULL;
    if (!names_find(&parties->keys, key, &name) && parties->n_items >= PARTY_LIMIT)
        return 0;
    if (ARRAY_RESERVE(parties->items, parties->capacity, names_count(&parties->keys) + 1) < 0 ||
        names_add(&parties->keys, key, &name) < 0)
        return -ENOMEM;
    while (parties->n_items <= name)
        parties->items[parties->n_items++] = (Party){0};
    parties->items[name].parts |= part;
    if (ret)
        *ret = &parties->items[name];
    return 0;
}

unsigned parties_parts_of(const Parties *parties, const char *key) {
    Name name;
    return names_find(&parties->keys, key, &name) && name < parties->n_items ? parties->items[name].parts : 0;
}
