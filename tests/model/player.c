/* Plays inputs through one query at a time, on a clock that the input supplies, for the model's property test.
 *
 * Each line of standard input is a JSON object: {"kind": "define", "text"} starts a query, and any other kind is a step
 * of it. Each gets one line in reply, with the error or with all that the step gave. */
#include "engine/base/json_write.h"
#include "tests/support/query_driver.h"

#include <cJSON.h>
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const KINDS[] = {
    [INPUT_TICK] = "tick",   [INPUT_BATCH] = "batch", [INPUT_WATERMARK] = "watermark",
    [INPUT_FLUSH] = "flush", [INPUT_FIRE] = "fire",   [INPUT_UPSTREAM_JOINS] = "upstream_joins",
};

static const char *text_of(const cJSON *step, const char *name)
{
    return cJSON_GetStringValue(cJSON_GetObjectItem(step, name));
}

static Millis time_of(const cJSON *step, const char *name)
{
    const cJSON *number = cJSON_GetObjectItem(step, name);
    return number ? (Millis)number->valuedouble : TIME_NONE;
}

static bool is_set(const cJSON *step, const char *name)
{
    return cJSON_IsTrue(cJSON_GetObjectItem(step, name));
}

static void write_text(Buffer *reply, const char *before, const char *text)
{
    buffer_append_text(reply, before);
    json_write_string(reply, bytes_of(text));
}

static QueryDriver *define(const cJSON *step, Buffer *reply)
{
    Error error = {};
    QueryDriver *driver = driver_new(text_of(step, "text"), &error);
    write_text(reply, "{\"error\":", error.detail);
    return driver;
}

static Input input_of(const Plan *plan, const cJSON *step)
{
    Input input = {.source = text_of(step, "source"),
                   .hold = is_set(step, "hold"),
                   .from_upstream = is_set(step, "from_upstream"),
                   .watermark = time_of(step, "time")};
    while (g_strcmp0(KINDS[input.kind], text_of(step, "kind")) != 0)
        input.kind++;
    const char *stream = text_of(step, "stream");
    while (stream && strcmp(plan_streams(plan).items[input.stream], stream) != 0)
        input.stream++;
    return input;
}

static void play(QueryDriver *driver, const cJSON *step, Buffer *reply)
{
    driver->now = (Stamp){time_of(step, "wall"), time_of(step, "service")};
    driver_apply(driver, input_of(driver->plan, step), text_of(step, "text"));
    if (is_set(step, "reload"))
        driver_reload(driver);
    buffer_printf(reply, "{\"passed_on\":%" PRId64 ",\"windows\":%s", driver->into_watermark, driver_windows(driver));
    write_text(reply, ",\"results\":", driver_take(driver, FEED_RESULTS));
    write_text(reply, ",\"late\":", driver_take(driver, FEED_LATE));
    write_text(reply, ",\"into\":", driver_take_into(driver));
}

int main()
{
    QueryDriver *driver = nullptr;
    char *line = nullptr;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0) {
        cJSON *step = cJSON_Parse(line);
        Buffer reply = {};
        if (g_strcmp0(text_of(step, "kind"), "define") == 0) {
            g_clear_pointer(&driver, driver_free);
            driver = define(step, &reply);
        } else {
            play(driver, step, &reply);
        }
        printf("%s}\n", buffer_text(&reply));
        fflush(stdout);
        buffer_free(&reply);
        cJSON_Delete(step);
    }
    g_clear_pointer(&driver, driver_free);
    free(line);
    return 0;
}
