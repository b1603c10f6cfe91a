/* Memory for arrays that may grow large. A large block is mapped on its own, so that it grows without a copy, gets huge
 * pages, and goes back to the system when freed. The caller keeps track of its size. NULL is a block of size 0. */
#pragma once

#include <stddef.h>

void *block_new_zeroed(size_t size);
/* Keeps the content as far as both sizes reach. */
void *block_resize(void *block, size_t size, size_t new_size);
void block_free(void *block, size_t size);
