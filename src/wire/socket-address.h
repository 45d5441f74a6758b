#pragma once

#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/* False if the path is too long for a Unix socket: 107 bytes at most. */
static inline bool socket_address(const char *path, struct sockaddr_un *ret) {
    *ret = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t length = strlen(path);
    if (length >= sizeof ret->sun_path)
        return false;
    memcpy(ret->sun_path, path, length + 1);
    return true;
}
