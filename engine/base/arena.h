/* Memory that is freed all at once. All zeros is an empty arena. */
#pragma once

#include "engine/base/bytes.h"

typedef struct ArenaBlock ArenaBlock;

typedef struct {
    ArenaBlock *newest;
    size_t used;  /* of the newest block */
    size_t bytes; /* held in all */
} Arena;

/* Uninitialised, never nullptr, and aligned for a pointer or a 64-bit number. */
void *arena_alloc(Arena *arena, size_t size);
/* A copy with a NUL after it. */
char *arena_copy(Arena *arena, Bytes bytes);
/* Forgets every allocation, and keeps the newest block for the next ones. */
void arena_reset(Arena *arena);
void arena_free(Arena *arena);

#define arena_array(arena, Type, count) ((Type *)arena_alloc(arena, sizeof(Type) * (count)))
