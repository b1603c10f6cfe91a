/* An expired key counts as unseen wherever it lies, so when it is swept out changes no result. A sweep comes each time
 * the table has doubled, which costs each event a constant and keeps the table within twice what is remembered.
 *
 * Stored: a count of keys, each with its expiry and lane. */
#include "engine/query/dedupe.h"

#include "engine/base/time_codec.h"

#include <glib.h>

enum {
    SMALLEST_SWEEP = 4096
};

typedef struct {
    Millis expiry;
    uint32_t lane;
    bool known; /* false in an entry just made */
} Seen;

void dedupe_init(Dedupe *dedupe)
{
    *dedupe = (Dedupe){.sweep_at = SMALLEST_SWEEP, .last_expiry = TIME_NONE};
    key_table_init(&dedupe->seen, sizeof(Seen));
}

void dedupe_clear(Dedupe *dedupe)
{
    key_table_free(&dedupe->seen);
    dedupe_init(dedupe);
}

static bool is_remembered(const Seen *seen, LaneWatermarks watermarks)
{
    return seen->known && seen->expiry >= watermarks.of(watermarks.context, seen->lane);
}

static void sweep(Dedupe *dedupe, LaneWatermarks watermarks)
{
    for (uint32_t entry = dedupe->seen.count; entry-- > 0;)
        if (!is_remembered(key_table_payload(&dedupe->seen, entry), watermarks))
            key_table_remove(&dedupe->seen, entry);
    dedupe->sweep_at = MAX(2 * dedupe->seen.count, SMALLEST_SWEEP);
}

static void remember(Dedupe *dedupe, Seen *seen, Millis expiry, uint32_t lane)
{
    *seen = (Seen){expiry, lane, true};
    dedupe->last_expiry = MAX(dedupe->last_expiry, expiry);
}

size_t dedupe_filter(Dedupe *dedupe, const DedupeRows *events, const uint32_t *rows, size_t count,
                     LaneWatermarks watermarks, uint32_t *fresh)
{
    if (dedupe->seen.count >= dedupe->sweep_at)
        sweep(dedupe, watermarks);
    uint32_t *entries = fresh; /* each is read before its place is written */
    key_table_insert_rows(&dedupe->seen, events->keys, rows, count, entries);
    size_t fresh_count = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t row = rows[i];
        Seen *seen = key_table_payload(&dedupe->seen, entries[i]);
        if (!events->has_null[row] && is_remembered(seen, watermarks))
            continue;
        remember(dedupe, seen, events->times[row] + events->memory, events->lanes ? events->lanes[row] : 0);
        fresh[fresh_count++] = row;
    }
    return fresh_count;
}

Millis dedupe_expired_at(const Dedupe *dedupe)
{
    return dedupe->seen.count ? dedupe->last_expiry + 1 : TIME_NEVER;
}

void dedupe_save(const Dedupe *dedupe, Buffer *out)
{
    put_unsigned(out, dedupe->seen.count);
    for (uint32_t entry = 0; entry < dedupe->seen.count; entry++) {
        const Seen *seen = key_table_payload(&dedupe->seen, entry);
        put_bytes(out, key_bytes(key_table_key(&dedupe->seen, entry)));
        put_signed(out, seen->expiry);
        put_unsigned(out, seen->lane);
    }
}

void dedupe_load(Dedupe *dedupe, size_t lane_count, Reader *reader)
{
    for (size_t count = get_count(reader); count > 0 && !reader->failed; count--) {
        Key key = key_of(get_bytes(reader));
        Millis expiry = get_time(reader);
        uint64_t lane = get_unsigned(reader);
        if (lane >= lane_count)
            reader_fail(reader);
        uint32_t entry = key_table_insert(&dedupe->seen, &key);
        remember(dedupe, key_table_payload(&dedupe->seen, entry), expiry, (uint32_t)lane);
    }
}
