#include "output/markup.h"

#include <string.h>

#include "base/embedded.h"

extern const EmbeddedFile assets[];

void markup_write_text(FILE *file, const char *text) {
    while (*text) {
        size_t n_plain = strcspn(text, "<>&\"'");
        fwrite(text, 1, n_plain, file);
        text += n_plain;
        if (*text)
            fprintf(file, "&#%d;", *text++);
    }
}

const char *asset_text(const char *name) {
    const EmbeddedFile *asset = assets;
    while (strcmp(asset->name, name) != 0)
        asset++;
    return asset->text;
}
