#include "engine/base/block.h"

#include <errno.h>
#include <glib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    HUGE_PAGE = 2 << 20,
    SMALLEST_MAPPED = 2 * HUGE_PAGE
};

static size_t mapped_size(size_t size)
{
    return (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
}

/* Like GLib's allocators, this ends the process when there is no memory. */
static void *checked(void *block, size_t size)
{
    if (block == MAP_FAILED)
        g_error("cannot allocate %zu bytes: %s", size, g_strerror(errno));
    return block;
}

void *block_new_zeroed(size_t size)
{
    if (size < SMALLEST_MAPPED)
        return g_malloc0(size);
    void *block = mmap(nullptr, mapped_size(size), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(checked(block, size), mapped_size(size), MADV_HUGEPAGE);
    return block;
}

void *block_resize(void *block, size_t size, size_t new_size)
{
    if (size < SMALLEST_MAPPED && new_size < SMALLEST_MAPPED)
        return g_realloc(block, new_size);
    if (size >= SMALLEST_MAPPED && new_size >= SMALLEST_MAPPED)
        return checked(mremap(block, mapped_size(size), mapped_size(new_size), MREMAP_MAYMOVE), new_size);
    void *moved = block_new_zeroed(new_size);
    if (size && new_size)
        memcpy(moved, block, MIN(size, new_size));
    block_free(block, size);
    return moved;
}

void block_free(void *block, size_t size)
{
    if (size < SMALLEST_MAPPED)
        g_free(block);
    else
        munmap(block, mapped_size(size));
}
