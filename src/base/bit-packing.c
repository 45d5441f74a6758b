#include "base/bit-packing.h"

#define IS_SPARSE 0x80U
/* Anything wider could straddle nine bytes, and is stored whole. */
#define WIDEST_PACKED 56U

static size_t packed_size(size_t n, unsigned width) {
    return (n * width + 7) / 8;
}

/* Not the builtin, which is a library call unless the build may assume the instruction. */
static size_t count_members(unsigned members) {
    members -= members >> 1 & 0x55;
    members = (members & 0x33) + (members >> 2 & 0x33);
    return (members + (members >> 4)) & 0x0f;
}

static uint8_t *put_group(uint8_t *at, const uint64_t *numbers, size_t n) {
    uint64_t all = 0;
    unsigned members = 0;
    for (size_t i = 0; i < n; i++) {
        all |= numbers[i];
        members |= (unsigned)(numbers[i] != 0) << i;
    }
    unsigned width = bits_width(all);
    width = width > WIDEST_PACKED ? 64 : width;
    bool is_sparse = 1 + packed_size(count_members(members), width) < packed_size(n, width);
    *at++ = (uint8_t)(width | (is_sparse ? IS_SPARSE : 0));
    if (is_sparse)
        *at++ = (uint8_t)members;

    uint64_t pending = 0;
    unsigned n_pending = 0;
    for (size_t i = 0; width > 0 && i < n; i++) {
        pending |= numbers[i] << n_pending;
        memcpy(at, &(uint64_t){htole64(pending)}, sizeof pending);
        n_pending += is_sparse && numbers[i] == 0 ? 0 : width;
        at += n_pending / 8;
        pending = n_pending < 64 ? pending >> (n_pending & ~7U) : 0;
        n_pending %= 8;
    }
    return at + (n_pending > 0);
}

uint8_t *bits_put(uint8_t *at, const uint64_t *numbers, size_t n) {
    for (size_t i = 0; i < n; i += BITS_GROUP)
        at = put_group(at, numbers + i, MIN(n - i, BITS_GROUP));
    return at;
}

static uint64_t bits_at(const uint8_t *bytes, size_t position) {
    uint64_t word;
    memcpy(&word, bytes + position / 8, sizeof word);
    return le64toh(word) >> position % 8;
}

static void unpack_group(const uint8_t *at, unsigned width, unsigned members, uint64_t *ret) {
    uint64_t mask = width < 64 ? (UINT64_C(1) << width) - 1 : UINT64_MAX;
    if (members == UINT8_MAX) {
#pragma GCC unroll 8
        for (size_t i = 0; i < BITS_GROUP; i++)
            ret[i] = bits_at(at, i * width) & mask;
        return;
    }
    size_t position = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < BITS_GROUP; i++) {
        uint64_t if_member = UINT64_C(0) - (members >> i & 1);
        ret[i] = bits_at(at, position) & mask & if_member;
        position += width & if_member;
    }
}

void bits_take(ByteReader *reader, size_t n, uint64_t *ret) {
    const uint8_t *at = reader->at;
    for (size_t i = 0; i < n && !reader->failed; i += BITS_GROUP) {
        unsigned width = *at & ~IS_SPARSE, members = (1U << MIN(n - i, BITS_GROUP)) - 1;
        size_t head_size = *at & IS_SPARSE ? 2 : 1;
        members &= head_size > 1 ? at[1] : UINT8_MAX;
        size_t size = head_size + (members == UINT8_MAX ? width : packed_size(count_members(members), width));
        reader->failed = size > (size_t)(reader->end - at) || (width > WIDEST_PACKED && width != 64);
        if (!reader->failed)
            unpack_group(at + head_size, width, members, ret + i);
        at += reader->failed ? 0 : size;
    }
    reader->at = at;
}
