#include "tests/support/query_driver.h"

#include "api/definition.h"

#include <glib.h>

static void take_block(void *context, FeedKind feed, Buffer *block, uint32_t count)
{
    QueryDriver *driver = context;
    FeedSpan span = {.feed = feed, .block = buffer_bytes(block), .block_seq = driver->next[feed], .count = count};
    if (!feed_span_write_json(&span, '\n', &driver->feeds[feed]))
        g_error("the query wrote a malformed block");
    driver->next[feed] += count;
}

static void take_into(void *context, Buffer *events, [[maybe_unused]] uint64_t next_number, Millis watermark)
{
    QueryDriver *driver = context;
    buffer_append(&driver->into, events->data, events->length);
    driver->into_watermark = MAX(driver->into_watermark, watermark);
}

QueryDriver *driver_new(const char *definition, Error *error)
{
    Error refusal;
    Plan *plan = definition_compile_with(bytes_of(definition), "q", "s", error ? error : &refusal);
    if (!plan && !error)
        g_error("%s is refused at %s: %s", definition, refusal.pointer, refusal.detail);
    if (!plan)
        return nullptr;
    QueryDriver *driver = g_new(QueryDriver, 1);
    *driver = (QueryDriver){.plan = plan, .now = DRIVER_START, .next = {1, 1}, .into_watermark = TIME_NONE};
    driver->output = (QueryOutput){.block = take_block, .into = take_into, .context = driver};
    driver->query = query_new(plan, 1, driver->next);
    driver_wait(driver, 0);
    return driver;
}

void driver_free(QueryDriver *driver)
{
    query_free(driver->query);
    plan_free(driver->plan);
    for (FeedKind feed = 0; feed < FEED_COUNT; feed++)
        buffer_free(&driver->feeds[feed]);
    buffer_free(&driver->into);
    buffer_free(&driver->text);
    arena_free(&driver->memory);
    g_free(driver);
}

void driver_apply(QueryDriver *driver, Input input, const char *events)
{
    size_t length = events ? strlen(events) : 0;
    g_autofree char *padded = g_malloc0(length + BATCH_PADDING);
    Batch *batch = nullptr;
    if (events) {
        Error error;
        memcpy(padded, events, length + 1);
        batch = batch_parse((Bytes){padded, length}, plan_fields(driver->plan, input.stream), &error);
        if (!batch)
            g_error("%s is refused: %s", events, error.detail);
    }
    input.at = driver->now;
    input.batch = batch;
    input.source = input.source ? input.source : "default";
    query_apply(driver->query, &input, &driver->output, &driver->outcome);
    g_clear_pointer(&batch, batch_free);
}

void driver_send(QueryDriver *driver, const char *events)
{
    driver_apply(driver, (Input){.kind = INPUT_BATCH}, events);
}

void driver_wait(QueryDriver *driver, Millis duration)
{
    driver->now.wall += duration;
    driver->now.service += duration;
    driver_apply(driver, (Input){.kind = INPUT_TICK}, nullptr);
}

void driver_reload(QueryDriver *driver)
{
    Buffer saved = {};
    query_save(driver->query, &saved);
    query_free(driver->query);
    driver->query = query_load(driver->plan, buffer_bytes(&saved));
    if (!driver->query)
        g_error("the query's own snapshot does not load");
    buffer_free(&saved);
}

static const char *take(QueryDriver *driver, Buffer *pending)
{
    buffer_free(&driver->text);
    driver->text = *pending;
    *pending = (Buffer){};
    return buffer_text(&driver->text);
}

const char *driver_take(QueryDriver *driver, FeedKind feed)
{
    return take(driver, &driver->feeds[feed]);
}

const char *driver_take_into(QueryDriver *driver)
{
    return take(driver, &driver->into);
}

const char *driver_windows(QueryDriver *driver)
{
    Buffer windows = {};
    query_write_windows(driver->query, SIZE_MAX, &windows);
    return take(driver, &windows);
}

QueryStatus driver_status(QueryDriver *driver)
{
    QueryStatus status;
    arena_reset(&driver->memory);
    query_status(driver->query, driver->now, &driver->memory, &status);
    return status;
}
