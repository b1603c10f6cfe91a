/* Plays inputs through one query at a time, on a clock that the input supplies, for the model's property test.
 *
 * Each line of standard input is a JSON object: {"kind": "define", "text"} starts a query, and any other kind is a step
 * of it. Each gets one line in reply, with the error or with all that the step gave. */
#include "api/definition.h"
#include "engine/base/json_write.h"
#include "engine/query/query.h"

#include <cJSON.h>
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    Plan *plan;
    Query *query;
    uint64_t next_seq[FEED_COUNT];
    Buffer feeds[FEED_COUNT], into; /* of the current step */
    Millis passed_on;
} Player;

static const char *text_of(const cJSON *step, const char *name)
{
    return cJSON_GetStringValue(cJSON_GetObjectItem(step, name));
}

static Millis time_of(const cJSON *step, const char *name)
{
    const cJSON *number = cJSON_GetObjectItem(step, name);
    return number ? (Millis)number->valuedouble : TIME_NONE;
}

static void take_block(void *context, FeedKind feed, Buffer *block, uint32_t count)
{
    Player *player = context;
    FeedSpan span = {feed, buffer_bytes(block), player->next_seq[feed], 0, count};
    if (!feed_span_write_json(&span, '\n', &player->feeds[feed]))
        g_error("a block of entries is malformed");
    player->next_seq[feed] += count;
}

static void take_into(void *context, Buffer *events, uint64_t next_number, Millis watermark)
{
    (void)next_number;
    Player *player = context;
    buffer_append(&player->into, events->data, events->length);
    player->passed_on = MAX(player->passed_on, watermark);
}

static void clear(Player *player)
{
    if (player->query) {
        query_free(player->query);
        plan_free(player->plan);
    }
    *player = (Player){.next_seq = {1, 1}, .passed_on = TIME_NONE};
}

static void define(Player *player, const char *text, Buffer *reply)
{
    clear(player);
    Error error = {0};
    player->plan = definition_compile(bytes_of(text), &error);
    if (player->plan)
        player->query = query_new(player->plan, 1, player->next_seq);
    buffer_append_text(reply, "{\"error\":");
    json_write_string(reply, bytes_of(error.detail));
    buffer_append_byte(reply, '}');
}

static void reload(Player *player)
{
    Buffer saved = {0};
    query_save(player->query, &saved);
    query_free(player->query);
    player->query = query_load(player->plan, buffer_bytes(&saved));
    if (!player->query)
        g_error("a saved query does not load");
    buffer_free(&saved);
}

static Input input_of(const Player *player, const cJSON *step)
{
    static const char *const KINDS[] = {
        [INPUT_TICK] = "tick",   [INPUT_BATCH] = "batch", [INPUT_WATERMARK] = "watermark",
        [INPUT_FLUSH] = "flush", [INPUT_FIRE] = "fire",
    };
    Input input = {.at = {time_of(step, "wall"), time_of(step, "service")},
                   .source = text_of(step, "source"),
                   .hold = cJSON_IsTrue(cJSON_GetObjectItem(step, "hold")),
                   .watermark = time_of(step, "time")};
    while (g_strcmp0(KINDS[input.kind], text_of(step, "kind")) != 0)
        input.kind++;
    const char *stream = text_of(step, "stream");
    while (stream && strcmp(plan_streams(player->plan).items[input.stream], stream) != 0)
        input.stream++;
    return input;
}

/* Moves the lines into the reply, as one string. */
static void write_lines(Buffer *reply, const char *name, Buffer *lines)
{
    buffer_printf(reply, ",\"%s\":", name);
    json_write_string(reply, bytes_of(buffer_text(lines)));
    buffer_free(lines);
}

static void play(Player *player, const cJSON *step, Buffer *reply)
{
    Input input = input_of(player, step);
    Buffer body = {0};
    Batch *batch = NULL;
    if (input.kind == INPUT_BATCH) {
        Error error;
        buffer_append_text(&body, text_of(step, "text"));
        memset(buffer_reserve(&body, BATCH_PADDING), 0, BATCH_PADDING);
        input.batch = batch = batch_parse(buffer_bytes(&body), plan_fields(player->plan, input.stream), &error);
        if (!batch)
            g_error("%s", error.detail);
    }
    Outcome outcome = {0};
    query_apply(player->query, &input, &(QueryOutput){.block = take_block, .into = take_into, .context = player},
                &outcome);
    if (batch)
        batch_free(batch);
    buffer_free(&body);
    if (cJSON_IsTrue(cJSON_GetObjectItem(step, "reload")))
        reload(player);

    buffer_printf(reply, "{\"passed_on\":%" PRId64 ",\"windows\":", player->passed_on);
    query_write_windows(player->query, 100000, reply);
    write_lines(reply, "results", &player->feeds[FEED_RESULTS]);
    write_lines(reply, "late", &player->feeds[FEED_LATE]);
    write_lines(reply, "into", &player->into);
    buffer_append_byte(reply, '}');
}

int main(void)
{
    Player player = {0};
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0) {
        cJSON *step = cJSON_Parse(line);
        Buffer reply = {0};
        if (g_strcmp0(text_of(step, "kind"), "define") == 0)
            define(&player, text_of(step, "text"), &reply);
        else
            play(&player, step, &reply);
        puts(buffer_text(&reply));
        fflush(stdout);
        buffer_free(&reply);
        cJSON_Delete(step);
    }
    clear(&player);
    free(line);
    return 0;
}
