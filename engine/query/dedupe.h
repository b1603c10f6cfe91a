/* `dedupe`: the keys seen lately, each remembered until a watermark passes its expiry. */
#pragma once

#include "engine/base/key_table.h"
#include "engine/base/time.h"

/* The watermark of a lane, by its number. It never goes back. */
typedef struct {
    Millis (*of)(const void *context, uint32_t lane);
    const void *context;
} LaneWatermarks;

typedef struct {
    KeyTable seen;
    uint32_t sweep_at; /* the size at which expired keys are next looked for */
    Millis last_expiry;
} Dedupe;

void dedupe_init(Dedupe *dedupe);
/* Forgets every key, and leaves it usable. */
void dedupe_clear(Dedupe *dedupe);

/* Rows, and what to remember of each. */
typedef struct {
    const Key *keys;
    const bool *has_null;
    const Millis *times;
    const uint32_t *lanes; /* nullptr when all are in lane 0 */
    Millis memory;         /* how long after its time a key expires */
} DedupeRows;

/* Lists in `fresh` those of the listed rows that are no duplicates, remembers them, and returns how many they are. */
size_t dedupe_filter(Dedupe *dedupe, const DedupeRows *events, const uint32_t *rows, size_t count,
                     LaneWatermarks watermarks, uint32_t *fresh);
/* The watermark by which every key has expired, or TIME_NEVER when there is none. */
Millis dedupe_expired_at(const Dedupe *dedupe);

void dedupe_save(const Dedupe *dedupe, Buffer *out);
void dedupe_load(Dedupe *dedupe, size_t lane_count, Reader *reader);
