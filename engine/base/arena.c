#include "engine/base/arena.h"

#include <glib.h>
#include <stdint.h>

enum {
    SMALLEST_BLOCK = 960,
    LARGEST_GROWTH = 4 << 20 /* blocks double up to this, so that little of a large arena is slack */
};

struct ArenaBlock {
    ArenaBlock *older;
    size_t size;
    char bytes[];
};

static void add_block(Arena *arena, size_t needed)
{
    size_t size = CLAMP(2 * arena->bytes, SMALLEST_BLOCK, LARGEST_GROWTH);
    size = MAX(size, needed);
    ArenaBlock *block = g_malloc(sizeof *block + size);
    block->older = arena->newest;
    block->size = size;
    *arena = (Arena){.newest = block, .bytes = arena->bytes + size};
}

void *arena_alloc(Arena *arena, size_t size)
{
    size = (size + alignof(uint64_t) - 1) & ~(alignof(uint64_t) - 1);
    if (!arena->newest || size > arena->newest->size - arena->used)
        add_block(arena, size);
    arena->used += size;
    return arena->newest->bytes + arena->used - size;
}

char *arena_copy(Arena *arena, Bytes bytes)
{
    char *copy = arena_alloc(arena, bytes.length + 1);
    if (bytes.length)
        memcpy(copy, bytes.data, bytes.length);
    copy[bytes.length] = '\0';
    return copy;
}

static void free_blocks(ArenaBlock *block)
{
    while (block) {
        ArenaBlock *older = block->older;
        g_free(block);
        block = older;
    }
}

void arena_reset(Arena *arena)
{
    if (!arena->newest)
        return;
    free_blocks(arena->newest->older);
    arena->newest->older = nullptr;
    arena->used = 0;
    arena->bytes = arena->newest->size;
}

void arena_free(Arena *arena)
{
    free_blocks(arena->newest);
    *arena = (Arena){};
}
