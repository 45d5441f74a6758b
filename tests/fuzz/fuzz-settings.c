#include <assert.h>
#include <string.h>

#include "tests/fuzz/fuzz.h"
#include "tests/support/example-settings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(settings_freep) Settings *settings = NULL;
    Error error = {""};
    if (settings_parse((const char *)data, size, "file", example_sections, SETTINGS_ALL_KNOWN, &settings, &error) < 0)
        assert(strncmp(error.message, "file", 4) == 0);
    return 0;
}
