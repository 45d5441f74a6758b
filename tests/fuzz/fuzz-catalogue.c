#include "pmu/catalogue-json.h"
#include "pmu/machine.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Error error;
    CLEANUP(catalogue_clear) Catalogue catalogue = {.cpuid = {"0x00000000410fd490"}};
    CLEANUP(catalogue_reader_clear) CatalogueReader reader = {&catalogue, ORIGIN_LOADED, ""};
    const char *text = (const char *)data;
    if (catalogue_read_standard_json(&reader, text, size, &error) == -ENOMEM ||
        catalogue_read_json(&reader, text, size, &error) < 0)
        return 0;

    NeededEvents needed;
    for (size_t i = 0; i < catalogue.metrics.n; i++)
        if (machine_needs(&(Machine){0}, &catalogue, NULL, "", catalogue.metrics.items[i].formula, ORIGIN_LOADED,
                          &needed, &error) == -ENOMEM)
            break;
    return 0;
}
