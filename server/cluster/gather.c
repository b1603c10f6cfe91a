/* Each journal sends {"member":[item,item]} in order of name and without white space. The lists are merged as they
 * come, so only a piece of each is in memory. */
#include "server/cluster/gather.h"

#include "api/handlers.h"
#include "engine/event/json_text.h"

#include <glib.h>

/* One journal's reply. */
typedef struct {
    const Destination *destination;
    Transfer *transfer;
    TransferState state;
    Buffer text;
    size_t used;      /* of the text */
    Bytes item, name; /* the first that has not been written; empty until it has come whole */
    bool exhausted;
} Part;

typedef struct {
    Part *parts, *end;
    Part *awaited;
    Setback setback;
    uint64_t written, limit;
} Gathering;

static void end(Exchange *exchange)
{
    const Gathering *gathering = exchange->escort.state;
    for (Part *part = gathering->parts; part < gathering->end; part++) {
        transfer_end(part->transfer, &(Buffer){});
        buffer_free(&part->text);
    }
    exchange->escort = (Escort){};
}

static bool cancel(Exchange *exchange)
{
    return transfer_unwatch(((Gathering *)exchange->escort.state)->awaited->transfer);
}

static void await_part(Exchange *exchange, Part *part, Step resume)
{
    ((Gathering *)exchange->escort.state)->awaited = part;
    exchange_wait(exchange, (Wait){resume, cancel, TIME_NEVER});
    transfer_watch(part->transfer, exchange);
}

/* Drops the text that is used, and adds what has come. */
static void refill(Part *part)
{
    if (part->used)
        memmove(part->text.data, part->text.data + part->used, part->text.length - part->used);
    part->text.length -= part->used;
    part->used = 0;
    part->state = transfer_take(part->transfer, &part->text);
}

/* A webhook goes by its query's. */
static Bytes name_of(Bytes item)
{
    for (JsonItems members = json_items_of(item); json_items_next(&members);)
        if (bytes_equal(members.name, bytes_of("name")) || bytes_equal(members.name, bytes_of("query")))
            return (Bytes){members.value.data + 1, MAX(members.value.length, 2) - 2};
    return bytes_of("");
}

static bool precedes(Bytes left, Bytes right)
{
    int order = memcmp(left.data, right.data, MIN(left.length, right.length));
    return order < 0 || (order == 0 && left.length < right.length);
}

/* Returns false if it needs more text. An item is whole once something follows it. */
static bool read_item(Part *part)
{
    if (part->exhausted || part->item.length)
        return true;
    const char *at = part->text.data + part->used, *last = part->text.data + part->text.length;
    at += at < last && *at == ',';
    if (at == last)
        return false;
    part->exhausted = *at == ']';
    size_t depth;
    const char *after = part->exhausted ? last : json_value_end(at, last, &depth);
    if (after == last || after == at)
        return part->exhausted;
    part->item = (Bytes){at, (size_t)(after - at)};
    part->name = name_of(part->item);
    part->used = (size_t)(after - part->text.data);
    return true;
}

/* Returns a part that is short of text, or nullptr once the next item of each is known. */
static Part *read_items(const Gathering *gathering)
{
    for (Part *part = gathering->parts; part < gathering->end; part++) {
        if (read_item(part))
            continue;
        refill(part);
        if (!read_item(part))
            return part;
    }
    return nullptr;
}

/* Returns false if the list is at its end. */
static bool write_first(Gathering *gathering, Buffer *out)
{
    Part *first = nullptr;
    for (Part *part = gathering->parts; part < gathering->end; part++)
        if (!part->exhausted && (!first || precedes(part->name, first->name)))
            first = part;
    if (!first || gathering->written == gathering->limit)
        return false;
    if (gathering->written++)
        buffer_append_byte(out, ',');
    buffer_append(out, first->item.data, first->item.length);
    first->item = (Bytes){};
    return true;
}

static void write_piece(Exchange *exchange)
{
    Gathering *gathering = exchange->escort.state;
    Buffer *out = &exchange->reply.body;
    while (out->length < REPLY_PIECE_BYTES) {
        Part *wanting = read_items(gathering);
        if (wanting) {
            if (wanting->state.ended || exchange->wait_end == WAIT_ABANDONED)
                reply_break_off(exchange);
            else if (out->length == 0)
                await_part(exchange, wanting, nullptr);
            return;
        }
        if (!write_first(gathering, out)) {
            buffer_append_text(out, "]}");
            reply_stream(exchange, nullptr);
            return;
        }
    }
}

static void begin_reply(Exchange *exchange);

/* Returns false if the exchange has gone another way. */
static bool skip_opening(Exchange *exchange, Part *part)
{
    const Gathering *gathering = exchange->escort.state;
    refill(part);
    const char *bracket = part->state.status == 200 ? strchr(buffer_text(&part->text), '[') : nullptr;
    const char *failure = forward_failure(exchange, part->destination, part->state);
    if (failure) {
        end(exchange);
        gathering->setback(exchange, failure);
    } else if (bracket) {
        part->used = (size_t)(bracket + 1 - part->text.data);
    } else if (part->state.ended) {
        transfer_copy_head(part->transfer, exchange);
        buffer_append(&exchange->reply.body, part->text.data, part->text.length);
    } else {
        await_part(exchange, part, begin_reply);
    }
    return bracket && !failure;
}

static void begin_reply(Exchange *exchange)
{
    const Gathering *gathering = exchange->escort.state;
    if (exchange->wait_end == WAIT_ABANDONED) {
        reply_stopping(exchange);
        return;
    }
    for (Part *part = gathering->parts; part < gathering->end; part++)
        if (!part->used && !skip_opening(exchange, part))
            return;
    buffer_append(reply_json(exchange, 200), gathering->parts->text.data, gathering->parts->used);
    reply_stream(exchange, write_piece);
}

void gather(Exchange *exchange, Relay *relay, const Destination *destinations, size_t count, Setback setback)
{
    Gathering *gathering = arena_array(&exchange->memory, Gathering, 1);
    Part *parts = arena_array(&exchange->memory, Part, count);
    *gathering = (Gathering){parts, parts + count, .setback = setback, .limit = UINT64_MAX};
    Error error;
    if (!request_read_count(exchange, "limit", MAX_PAGE_LIMIT, &gathering->limit, &error)) {
        reply_error(exchange, &error);
        return;
    }
    for (size_t i = 0; i < count; i++)
        parts[i] = (Part){&destinations[i], .transfer = relay_send(relay, exchange, &destinations[i])};
    exchange->escort = (Escort){gathering, end};
    begin_reply(exchange);
}
