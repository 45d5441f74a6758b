/* History.page and History.lose of an archive. */
#pragma once

#include "store/archive.h"

MUST_CHECK int archive_page(History *history, const PageRequest *request, Buffer *ret, Error *error);
void archive_lose(History *history, uint64_t key);
