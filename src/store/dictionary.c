#include "store/dictionary.h"

void name_list_clear(NameList *list) {
    buffer_clear(&list->text);
    free(list->names.items);
    *list = (NameList){0};
}

int name_list_read(NameList *list, const Block *block, const Buffer *prefix) {
    const Buffer *text = &list->text;
    list->names.n = 0;
    int r = block_read(block, 0, prefix, &list->text);
    for (size_t offset = 0; r >= 0 && offset < text->size; offset += strlen(text->data + offset) + 1)
        r = ARRAY_APPEND(list->names, (ListedName){(uint32_t)offset});
    return r;
}

void name_list_prepare(NameList *list, const Names *names) {
    for (size_t i = 0; list->generation && list->generation != names->generation && i < list->names.n; i++)
        list->names.items[i].in_sum = NAME_EMPTY;
    list->generation = names->generation;
}

int name_list_adopt(NameList *list, uint32_t number, Names *names, Name *ret) {
    if (number > list->names.n)
        return -EBADMSG;
    ListedName *name = &list->names.items[number - 1];
    int r = name->in_sum ? 0 : names_add(names, list->text.data + name->offset, &name->in_sum);
    list->generation = names->generation;
    *ret = name->in_sum;
    return r == -ENOMEM ? r : name->in_sum ? 0 : -EBADMSG;
}

uint64_t dictionary_id_of(const Buffer *text, uint64_t salt) {
    return stable_hash(text->data, text->size, salt) >> 16 | 1;
}

int dictionary_pack(uint64_t id, const Buffer *text, Buffer *packed) {
    packed->size = 0;
    return varints_append(packed, &id, 1) ?: block_append(packed, text) ?: checksum_append(packed, 0);
}

int dictionary_unpack(Dictionary *dictionary, const void *packed, size_t size) {
    ByteReader reader = byte_reader(packed, size);
    dictionary->id = varint_take(&reader);
    Block block = block_take(&reader);
    return reader.failed || !checksum_holds(packed, size) ? -EBADMSG : name_list_read(&dictionary->list, &block, NULL);
}

uint64_t dictionary_peek_id(const void *packed, size_t size) {
    ByteReader reader = byte_reader(packed, size);
    return varint_take(&reader);
}
