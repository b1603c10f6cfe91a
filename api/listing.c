#include "api/listing.h"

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
    reply_stream(exchange, done ? NULL : write_piece);
}

void reply_listing(Exchange *exchange, const char *member, TextList names, ItemWriter write)
{
    Listing *listing = exchange->state = arena_array(&exchange->memory, Listing, 1);
    *listing = (Listing){.names = names, .write = write};
    Buffer *out = reply_json(exchange, 200);
    json_open_object(out, NULL);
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
