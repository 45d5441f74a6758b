#pragma once

#include <stdint.h>
#include <sys/random.h>

/* Not for secrets: it is 0 early in a boot, rather than waiting. arc4random() takes glibc 2.36. */
static inline uint32_t random_u32(void) {
    uint32_t value;
    return getrandom(&value, sizeof value, GRND_NONBLOCK) == sizeof value ? value : 0;
}
