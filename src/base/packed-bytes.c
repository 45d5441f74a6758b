#include "base/packed-bytes.h"

#include <pthread.h>
#include <zstd.h>
#include <zstd_errors.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Below this, a frame and its tables cost more time and bytes than they save. */
#define COMPRESSION_THRESHOLD 192
#define COMPRESSION_LEVEL 1

#define GROWTH_FACTOR_LIMIT 1000
#define GROWTH_ALLOWANCE 65536

int varints_append(Buffer *buffer, const uint64_t *values, size_t n_values) {
    for (size_t i = 0; i < n_values; i++) {
        uint8_t bytes[VARINT_SIZE_LIMIT];
        if (buffer_append(buffer, bytes, (size_t)(varint_put(bytes, values[i]) - bytes)) < 0)
            return -ENOMEM;
    }
    return 0;
}

uint64_t stable_hash(const void *bytes, size_t size, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes, size, seed);
}

static uint32_t checksum(const void *bytes, size_t size) {
    return htole32((uint32_t)stable_hash(bytes, size, 0));
}

int checksum_append(Buffer *buffer, size_t start) {
    uint32_t sum = checksum(buffer->data + start, buffer->size - start);
    return buffer_append(buffer, &sum, sizeof sum);
}

bool checksum_holds(const void *bytes, size_t size) {
    if (size < CHECKSUM_SIZE)
        return false;
    uint32_t sum = checksum(bytes, size - CHECKSUM_SIZE);
    return memcmp((const char *)bytes + size - CHECKSUM_SIZE, &sum, sizeof sum) == 0;
}

/* Making a context costs more than packing a small epoch, so each thread keeps its own. */
typedef struct Contexts {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
} Contexts;

static _Thread_local Contexts contexts;
static pthread_key_t cleanup_key;
static bool has_cleanup_key;

static void free_contexts(void *pointer) {
    ZSTD_freeCCtx(((Contexts *)pointer)->compressor);
    ZSTD_freeDCtx(((Contexts *)pointer)->decompressor);
}

__attribute__((constructor)) static void create_cleanup_key(void) {
    has_cleanup_key = pthread_key_create(&cleanup_key, free_contexts) == 0;
}

static bool free_contexts_with_thread(void) {
    return has_cleanup_key && pthread_setspecific(cleanup_key, &contexts) == 0;
}

size_t least_stored_size(size_t size, size_t weight) {
    return size + weight > GROWTH_ALLOWANCE ? (size + weight - GROWTH_ALLOWANCE) / GROWTH_FACTOR_LIMIT : 0;
}

/* Appends a frame that zstd passes over. */
static int pad(Buffer *frames, size_t n_bytes) {
    const uint32_t header[] = {htole32(ZSTD_MAGIC_SKIPPABLE_START), htole32((uint32_t)n_bytes)};
    return buffer_append(frames, header, sizeof header) ?: buffer_append_zeros(frames, n_bytes);
}

static int compress(const Buffer *content, Buffer *frame) {
    if (!contexts.compressor && free_contexts_with_thread())
        contexts.compressor = ZSTD_createCCtx();
    size_t room = ZSTD_compressBound(content->size);
    if (!contexts.compressor || buffer_reserve(frame, room) < 0)
        return -ENOMEM;
    size_t size =
        ZSTD_compressCCtx(contexts.compressor, frame->data, room, content->data, content->size, COMPRESSION_LEVEL);
    if (ZSTD_isError(size))
        return -ENOMEM;
    frame->size = size;
    return 0;
}

int block_append(Buffer *packed, const Buffer *content) {
    if (content->size > BLOCK_SIZE_LIMIT)
        return -EFBIG;

    CLEANUP(buffer_clear) Buffer frame = {0};
    const Buffer *stored = content;
    if (content->size >= COMPRESSION_THRESHOLD) {
        size_t least_size = least_stored_size(content->size, 0);
        if (compress(content, &frame) < 0 || (frame.size < least_size && pad(&frame, least_size - frame.size) < 0))
            return -ENOMEM;
        if (frame.size < content->size)
            stored = &frame;
    }
    if (varints_append(packed, (const uint64_t[]){content->size, stored->size}, 2) < 0)
        return -ENOMEM;
    return buffer_append(packed, stored->data, stored->size);
}

Block block_take(ByteReader *reader) {
    uint64_t size = varint_take(reader);
    uint64_t stored_size = varint_take(reader);
    reader->failed |= stored_size > size;
    ByteReader stored = bytes_take(reader, stored_size);
    if (reader->failed)
        return (Block){0};
    return (Block){stored.at, (size_t)stored_size, (size_t)MIN(size, (uint64_t)BLOCK_SIZE_LIMIT + 1)};
}

int block_read(const Block *block, size_t weight, const Buffer *prefix, Buffer *content) {
    content->size = 0;
    if (block->size > BLOCK_SIZE_LIMIT || weight > BLOCK_SIZE_LIMIT)
        return -EFBIG;
    if (block->stored_size == block->size)
        return buffer_append(content, block->stored, block->size);
    if (block->stored_size < least_stored_size(block->size, weight))
        return -EFBIG;

    if (!contexts.decompressor && free_contexts_with_thread())
        contexts.decompressor = ZSTD_createDCtx();
    if (!contexts.decompressor || buffer_reserve(content, block->size) < 0)
        return -ENOMEM;
    size_t size =
        ZSTD_decompress_usingDict(contexts.decompressor, content->data, block->size, block->stored, block->stored_size,
                                  prefix ? prefix->data : NULL, prefix ? prefix->size : 0);
    if (size != block->size)
        return ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation ? -ENOMEM : -EBADMSG;
    content->size = size;
    content->data[size] = '\0';
    return 0;
}
