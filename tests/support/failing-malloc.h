/* Stands in for malloc() in the whole program, libraries included, so that any one allocation can be made to fail. */
#pragma once

#include <stdbool.h>

/* While it is set, this thread's allocations neither fail nor count. */
extern _Thread_local bool malloc_exempt;

/* So many allocations succeed, the next fails, and the rest succeed again. */
void malloc_fail_after(long n_allocations);

/* Returns true if the failure has happened. */
bool malloc_stop_failing(void);

/* Those in use. Always 0 under AddressSanitizer, which reports leaks itself. */
long malloc_count_blocks(void);
