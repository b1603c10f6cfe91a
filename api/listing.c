#include "api/listing.h"

#include "api/handlers.h"
#include "api/json_out.h"

typedef struct {
    TextList names;
    ItemWriter write;
    size_t next, written;
} Listing;

static void write_piece(Exchange *exchange)
{
    Listing *listing = exchange->state;
    Buffer *out = &exchange->reply.body;
    while (listing->next < listing->names.count && out->length < REPLY_PIECE_BYTES) {
        size_t start = out->length;
        if (listing->written)
            buffer_append_byte(out, ',');
        Error gone;
        if (listing->write(exchange->service, listing->names.items[listing->next++], out, &gone))
            listing->written++;
        else
            out->length = start;
    }
    bool done = listing->next == listing->names.count;
    if (done)
        buffer_append_text(out, "]}");
    reply_stream(exchange, done ? nullptr : write_piece);
}

/* Leaves the names that the parameters ask for. */
static bool select_names(const Exchange *exchange, TextList *names, Error *error)
{
    const char *search = request_parameter(exchange, "search"), *after = request_parameter(exchange, "after");
    uint64_t limit = UINT64_MAX;
    if (!request_read_count(exchange, "limit", MAX_PAGE_LIMIT, &limit, error))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < names->count && kept < limit; i++)
        if ((!after || strcmp(names->items[i], after) > 0) && (!search || strcasestr(names->items[i], search)))
            names->items[kept++] = names->items[i];
    names->count = kept;
    return true;
}

void reply_listing(Exchange *exchange, const char *member, TextList names, ItemWriter write)
{
    Error error;
    if (!select_names(exchange, &names, &error)) {
        reply_error(exchange, &error);
        return;
    }
    Listing *listing = exchange->state = arena_array(&exchange->memory, Listing, 1);
    *listing = (Listing){.names = names, .write = write};
    Buffer *out = reply_json(exchange, 200);
    json_open_object(out, nullptr);
    json_open_array(out, member);
    write_piece(exchange);
}

bool reply_item(Exchange *exchange, unsigned status, const char *name, ItemWriter write)
{
    Error error;
    if (write(exchange->service, name, reply_json(exchange, status), &error))
        return true;
    reply_error(exchange, &error);
    return false;
}

void json_put_placement(Buffer *out, const Service *service)
{
    if (!service->owner)
        return;
    json_put_text(out, "owner", service->owner);
    json_put_count(out, "journal", (uint64_t)service->journal);
}
