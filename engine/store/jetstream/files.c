#include "engine/store/jetstream/files.h"

#include "engine/base/order.h"

#include <inttypes.h>

#define LISTING "listing"

enum {
    LARGEST_CHUNK = 256 * 1024,
    HEADER_ROOM = 1024, /* of a message's limit, for its headers and those that a direct get adds */
    /* A listing is written when opening would otherwise replay this much, or it would free this much garbage, and in
     * either case several times its own size. */
    MOST_REPLAYED_MESSAGES = 2048,
    MOST_REPLAYED_BYTES = 16 * 1024 * 1024,
    MOST_PINNED_GARBAGE = 64 * 1024,
    LISTING_MULTIPLE = 8
};

static void take_turn(Files *files)
{
    pthread_mutex_lock(&files->lock);
    for (uint64_t mine = files->turns_taken++; files->turns_ended != mine;)
        pthread_cond_wait(&files->turn_passed, &files->lock);
    pthread_mutex_unlock(&files->lock);
}

static bool end_turn(Files *files, bool result)
{
    pthread_mutex_lock(&files->lock);
    files->turns_ended++;
    pthread_cond_broadcast(&files->turn_passed);
    pthread_mutex_unlock(&files->lock);
    return result;
}

static bool send_one(Files *files, const char *subject, Change change, Error *error)
{
    if (!writer_send(&files->writer, subject, &change, error))
        return false;
    files->bytes_since_listing += change.body.length;
    pthread_mutex_lock(&files->lock);
    directory_apply(&files->directory, &change);
    pthread_mutex_unlock(&files->lock);
    return true;
}

/* Leaves in `rest` what did not fit in the message. */
static bool send_chunk(Files *files, Change *rest, Error *error)
{
    Change chunk = *rest;
    if (rest->body.length > 0) {
        chunk.body.length = MIN(rest->body.length, files->chunk);
        rest->body = (Bytes){rest->body.data + chunk.body.length, rest->body.length - chunk.body.length};
        rest->number += chunk.body.length;
    }
    return send_one(files, files->stream.change_subject, chunk, error);
}

bool files_change(Files *files, Change change, Error *error)
{
    do {
        take_turn(files);
        if (!end_turn(files, send_chunk(files, &change, error)))
            return false;
    } while (change.body.length > 0);
    return true;
}

/* Its last message is sent with nothing else in flight, so it can never be a stray. */
static bool write_listing(Files *files, Error *error)
{
    Buffer listing = {};
    directory_save(&files->directory, &listing);
    uint64_t first = files->writer.sent + 1;
    Change write = {.kind = CHANGE_WRITE, .name = LISTING UPLOAD_SUFFIX, .body = buffer_bytes(&listing)};
    Change rename = {.kind = CHANGE_RENAME, .number = first, .name = write.name, .target = LISTING};
    bool done = true;
    while (done && write.body.length > 0)
        done = send_chunk(files, &write, error);
    done = done && writer_confirm(&files->writer, error) &&
           send_one(files, files->stream.listing_subject, rename, error) && writer_confirm(&files->writer, error);
    files->listed_from = first;
    files->listing_size = listing.length;
    files->bytes_since_listing = 0;
    files->garbage_bytes_at_listing = files->directory.garbage_bytes_made;
    buffer_free(&listing);
    return done;
}

static bool confirm(Files *files, Error *error)
{
    uint64_t least = (uint64_t)LISTING_MULTIPLE * files->listing_size;
    uint64_t garbage = files->directory.garbage_bytes_made - files->garbage_bytes_at_listing;
    bool long_replay = files->writer.sent - files->listed_from >= MOST_REPLAYED_MESSAGES ||
                       files->bytes_since_listing >= MOST_REPLAYED_BYTES;
    if ((long_replay && files->bytes_since_listing >= least) || garbage >= MAX(least, MOST_PINNED_GARBAGE))
        return write_listing(files, error);
    return writer_confirm(&files->writer, error);
}

bool files_confirm(Files *files, Error *error)
{
    take_turn(files);
    return end_turn(files, confirm(files, error));
}

/* Needs `sweeping`. Garbage stays listed until it is gone, so what fails here is deleted another time. */
static bool confirm_and_sweep(Files *files, Error *error)
{
    take_turn(files);
    if (!confirm(files, error))
        return end_turn(files, false);
    GArray *garbage = files->directory.garbage;
    g_array_sort(garbage, compare_unsigned); /* brokers delete their oldest message far more cheaply than any other */
    guint count = 0;
    while (count < garbage->len && g_array_index(garbage, SequenceRange, count).last < files->listed_from)
        count++;
    g_autofree SequenceRange *deletable = g_memdup2(garbage->data, count * sizeof *deletable);
    end_turn(files, true);
    if (count == 0)
        return true;
    size_t gone = stream_delete(&files->stream, deletable, count);
    take_turn(files);
    g_array_remove_range(garbage, 0, (guint)gone);
    return end_turn(files, true);
}

bool files_confirm_and_sweep(Files *files, Error *error)
{
    if (pthread_mutex_trylock(&files->sweeping) != 0)
        return files_confirm(files, error);
    bool confirmed = confirm_and_sweep(files, error);
    pthread_mutex_unlock(&files->sweeping);
    return confirmed;
}

void files_list(Files *files, GPtrArray *names)
{
    pthread_mutex_lock(&files->lock);
    GHashTableIter all;
    g_hash_table_iter_init(&all, files->directory.files);
    for (void *name; g_hash_table_iter_next(&all, &name, nullptr);)
        g_ptr_array_add(names, g_strdup(name));
    pthread_mutex_unlock(&files->lock);
}

uint64_t files_length(Files *files, const char *name)
{
    pthread_mutex_lock(&files->lock);
    const GArray *extents = g_hash_table_lookup(files->directory.files, name);
    uint64_t length = extents ? extents_length(extents) : 0;
    pthread_mutex_unlock(&files->lock);
    return length;
}

uint64_t files_total_bytes(Files *files)
{
    pthread_mutex_lock(&files->lock);
    uint64_t bytes = files->directory.bytes;
    pthread_mutex_unlock(&files->lock);
    return bytes;
}

/* nullptr if there is no such file. */
static GArray *find_extents(Files *files, const char *name, uint64_t offset, uint64_t end)
{
    pthread_mutex_lock(&files->lock);
    const GArray *extents = g_hash_table_lookup(files->directory.files, name);
    GArray *found = extents ? extents_between(extents, offset, end) : nullptr;
    pthread_mutex_unlock(&files->lock);
    return found;
}

typedef struct {
    const Extent *extent; /* that the next message belongs to */
    uint64_t offset, end;
    char *out;
} Copy;

/* An extent that was cut has messages that reach beyond it. */
static bool copy_body(void *context, const Change *change)
{
    Copy *copy = context;
    const Extent *extent = copy->extent;
    uint64_t from = MAX(change->number, copy->offset);
    uint64_t to = MIN(MIN(change->number + change->body.length, extent->offset + extent->length), copy->end);
    if (from < to)
        memcpy(copy->out + (from - copy->offset), change->body.data + (from - change->number), to - from);
    copy->extent += change->sequence == extent->messages.last;
    return to < copy->end;
}

static bool read_extents(Files *files, const GArray *extents, uint64_t offset, char *out, size_t length, Error *error)
{
    memset(out, 0, length);
    if (extents->len == 0)
        return true;
    g_autofree SequenceRange *ranges = g_new(SequenceRange, extents->len);
    for (guint i = 0; i < extents->len; i++)
        ranges[i] = g_array_index(extents, Extent, i).messages;
    Copy copy = {(const Extent *)extents->data, offset, offset + length, out};
    return stream_read(&files->stream, ranges, extents->len, copy_body, &copy, error);
}

/* A message that the directory needs is gone: a later owner has freed it, or the brokers have lost it. */
static bool explain_loss(Files *files, Error *error)
{
    if (error->kind != ERROR_NOT_FOUND)
        return false;
    Error loss = *error;
    take_turn(files);
    bool still_owner =
        writer_send(&files->writer, files->stream.change_subject, &(Change){.kind = CHANGE_PROBE}, error) &&
        writer_confirm(&files->writer, error);
    if (!end_turn(files, still_owner))
        return false;
    return error_set(error, ERROR_IO, "%s; restore the stream from a backup", loss.detail);
}

bool files_read(Files *files, const char *name, uint64_t offset, char *out, size_t length, Error *error)
{
    g_autoptr(GArray) extents = find_extents(files, name, offset, offset + length);
    if (extents && read_extents(files, extents, offset, out, length, error))
        return true;
    if (extents && (error->kind != ERROR_NOT_FOUND || files_length(files, name) > 0))
        return explain_loss(files, error);
    memset(out, 0, length);
    error->kind = ERROR_NONE;
    return true;
}

bool files_load(Files *files, const char *name, Buffer *content, Error *error)
{
    for (uint64_t failed_version = 0;;) {
        g_autoptr(GArray) extents = find_extents(files, name, 0, UINT64_MAX);
        if (!extents)
            return error_set(error, ERROR_NOT_FOUND, "%s/%s does not exist", files->stream.name, name);
        uint64_t version = extents->len ? g_array_index(extents, Extent, 0).messages.first : 1;
        if (version == failed_version)
            return explain_loss(files, error);
        size_t length = extents_length(extents);
        if (read_extents(files, extents, 0, buffer_reserve(content, length), length, error)) {
            content->length = length;
            return true;
        }
        if (error->kind != ERROR_NOT_FOUND)
            return false;
        failed_version = version; /* it may have been replaced meanwhile */
    }
}

static bool append_body(void *buffer, const Change *change)
{
    buffer_append(buffer, change->body.data, change->body.length);
    return true;
}

/* Sets `chain` to the owner of the listing's first message, which counted. */
static bool load_listing(Files *files, uint64_t *chain, Error *error)
{
    StoredChange last = {};
    Patience patience = patience_start(files->stream.connection, files->stream.patience);
    natsStatus status;
    do
        status = stream_get_last_listing(&files->stream, &last);
    while (status != NATS_OK && status != NATS_NOT_FOUND && patience_wait(&patience));
    if (status)
        return status == NATS_NOT_FOUND || stream_report_silence(&files->stream, broker_last_words(status), error);
    SequenceRange range = {last.change.number, last.change.sequence};
    *chain = last.change.owner;
    stored_change_free(&last);
    if (range.last > files->writer.confirmed)
        return writer_report_deposed(&files->stream, error);

    Buffer listing = {};
    bool loaded = stream_read(&files->stream, &range, 1, append_body, &listing, error) &&
                  (directory_load(&files->directory, buffer_bytes(&listing)) ||
                   error_set(error, ERROR_NOT_FOUND, "the NATS stream %s is damaged at message %" PRIu64,
                             files->stream.name, range.first));
    files->listed_from = range.first;
    files->listing_size = listing.length;
    buffer_free(&listing);
    return loaded;
}

typedef struct {
    Files *files;
    uint64_t chain;
} Replay;

static bool replay_change(void *context, const Change *change)
{
    Replay *replay = context;
    bool counts = change_counts(change, &replay->chain);
    directory_apply(&replay->files->directory, counts ? change : &(Change){.sequence = change->sequence});
    replay->files->bytes_since_listing += change->body.length;
    return true;
}

bool files_open(Files *files, natsConnection *connection, const JetStreamOptions *options, Error *error)
{
    *files = (Files){.listed_from = 1};
    pthread_mutex_init(&files->lock, nullptr);
    pthread_mutex_init(&files->sweeping, nullptr);
    pthread_cond_init(&files->turn_passed, nullptr);
    directory_init(&files->directory);
    if (!stream_open(&files->stream, connection, options, error) || !writer_open(&files->writer, &files->stream, error))
        return false;
    files->chunk = (size_t)CLAMP(natsConnection_GetMaxPayload(connection) - HEADER_ROOM, HEADER_ROOM, LARGEST_CHUNK);
    Replay replay = {files, 0};
    if (load_listing(files, &replay.chain, error) &&
        stream_read(&files->stream, &(SequenceRange){files->listed_from, files->writer.confirmed}, 1, replay_change,
                    &replay, error))
        return true;
    return explain_loss(files, error);
}

void files_close(Files *files)
{
    writer_close(&files->writer);
    stream_close(&files->stream);
    directory_free(&files->directory);
    pthread_mutex_destroy(&files->lock);
    pthread_mutex_destroy(&files->sweeping);
    pthread_cond_destroy(&files->turn_passed);
}
