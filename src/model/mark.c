#include "model/mark.h"

const char *mark_kind_name(MarkKind kind) {
    static const char *const names[N_MARK_KINDS] = {
        [MARK_USER] = "user",       [MARK_BOOT] = "boot",   [MARK_RESTART] = "restart",
        [MARK_HOTPLUG] = "hotplug", [MARK_LIMIT] = "limit", [MARK_START] = "start",
    };
    return names[kind];
}
