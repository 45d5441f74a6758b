/* An epoch as bytes: the same form in memory, on disk, in recordings and on the wire. */
#pragma once

#include "base/buffer.h"
#include "model/epoch.h"

/* Appends the header and the chosen sections to `packed`. */
MUST_CHECK int epoch_pack(const Epoch *epoch, SectionMask sections, Buffer *packed, Error *error);

/*
 * Adds the header and the chosen sections of a later, packed epoch, decoding no others. The bytes are untrusted:
 * damage gives -EBADMSG. After a failure, `into` is fit only to be freed.
 */
MUST_CHECK int epoch_add_packed(Epoch *into, const void *packed, size_t size, SectionMask sections, Error *error);
