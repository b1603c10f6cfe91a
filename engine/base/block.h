/* Memory for arrays that may grow large. A large block is mapped on its own, so that it grows without a copy, gets huge
 * pages, and goes back to the system when freed. The caller keeps track of its size. nullptr is a block of size 0. */
#pragma once

#include <stddef.h>

enum {
    ALLOCATOR_OVERHEAD = 16 /* what malloc adds to a small block, for those who count their memory */
};

void *block_new_zeroed(size_t size);
/* Keeps the content as far as both sizes reach. */
void *block_resize(void *block, size_t size, size_t new_size);
void block_free(void *block, size_t size);

/* Starts to load memory that will be read soon. Forced inline, or the compiler drops the call as having no effect. */
[[gnu::always_inline]] static inline void prefetch_bytes(const void *memory, size_t length)
{
    const size_t cache_line = 64;
    for (size_t offset = 0; offset < length; offset += cache_line)
        __builtin_prefetch((const char *)memory + offset);
    __builtin_prefetch((const char *)memory + length - 1);
}
