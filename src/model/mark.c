#include "model/mark.h"

#include <string.h>

const char *mark_kind_name(MarkKind kind) {
    static const char *const names[N_MARK_KINDS] = {
        [MARK_USER] = "user",       [MARK_BOOT] = "boot",   [MARK_RESTART] = "restart",
        [MARK_HOTPLUG] = "hotplug", [MARK_LIMIT] = "limit", [MARK_START] = "start",
    };
    return names[kind];
}

MarkKind mark_kind_encode(MarkKind kind) {
    return kind == MARK_START ? MARK_RESTART : kind;
}

MarkKind mark_kind_decode(MarkKind encoded, const char *name) {
    return encoded == MARK_RESTART && strcmp(name, mark_kind_name(MARK_START)) == 0 ? MARK_START : encoded;
}
