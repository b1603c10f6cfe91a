#include "api/offline.h"

#include "api/clock.h"
#include "api/definition.h"

#include <glib.h>

Plan *offline_compile(Bytes definition, Error *error)
{
    return definition_compile_with(definition, "query", "events", error);
}

bool offline_open(Offline *offline, Bytes definition, EntrySink sink, Error *error)
{
    *offline = (Offline){.plan = offline_compile(definition, error), .sink = sink};
    if (offline->plan)
        offline->query = query_new(offline->plan, 1, (const uint64_t[FEED_COUNT]){1, 1});
    return offline->plan != nullptr;
}

void offline_close(Offline *offline)
{
    g_clear_pointer(&offline->query, query_free);
    g_clear_pointer(&offline->plan, plan_free);
}

bool offline_find_stream(const Offline *offline, const char *name, size_t *stream, Error *error)
{
    TextList streams = plan_streams(offline->plan);
    g_autoptr(GString) known = g_string_new("");
    for (*stream = 0; *stream < streams.count; ++*stream) {
        if (strcmp(streams.items[*stream], name) == 0)
            return true;
        g_string_append_printf(known, "%s%s", *stream ? ", " : "", streams.items[*stream]);
    }
    return error_set(error, ERROR_INVALID, "The query reads no stream \"%.128s\", only: %s.", name, known->str);
}

static void take_block(void *context, FeedKind feed, Buffer *block, uint32_t count)
{
    Offline *offline = context;
    FeedSpan span = {
        .feed = feed, .block = buffer_bytes(block), .block_seq = offline->entries[feed] + 1, .count = count};
    offline->entries[feed] += count;
    if (!offline->muted[feed])
        offline->muted[feed] = !offline->sink.take(offline->sink.context, &span);
}

/* There is no stream to write into; the same results are in the feed. */
static void drop_events([[maybe_unused]] void *context, [[maybe_unused]] Buffer *events,
                        [[maybe_unused]] uint64_t next_number, [[maybe_unused]] Millis watermark)
{
}

static Stamp read_clock(Offline *offline)
{
    offline->now.wall = MAX(offline->now.wall, wall_now());
    offline->now.service = steady_now();
    return offline->now;
}

void offline_apply(Offline *offline, Input input)
{
    QueryOutput output = {.block = take_block, .into = drop_events, .context = offline};
    input.at = read_clock(offline);
    input.watermark = TIME_NONE;
    memset(offline->muted, 0, sizeof offline->muted);
    query_apply(offline->query, &input, &output, &offline->outcome);
}

bool offline_apply_batch(Offline *offline, Input input, Buffer *events, Error *error)
{
    memset(buffer_reserve(events, BATCH_PADDING), 0, BATCH_PADDING);
    Batch *batch = batch_parse(buffer_bytes(events), plan_fields(offline->plan, input.stream), error);
    if (!batch)
        return false;
    input.kind = INPUT_BATCH;
    input.batch = batch;
    input.source = input.source ? input.source : "default";
    offline_apply(offline, input);
    batch_free(batch);
    return true;
}

static Millis time_until(Millis deadline, Millis now)
{
    if (deadline == TIME_NEVER)
        return TIME_NEVER;
    return deadline > now ? deadline - now : 0;
}

Millis offline_time_to_tick(Offline *offline)
{
    Stamp due = query_next_deadline(offline->query), now = read_clock(offline);
    return MIN(time_until(due.wall, now.wall), time_until(due.service, now.service));
}
