/* The catalog as of one position, so that recovery need only apply the records after it. */
#include "engine/base/order.h"
#include "engine/runtime/core.h"

#define CATALOG_NAME "catalog"

static ShortText chunk_name(uint64_t number)
{
    ShortText name;
    g_snprintf(name.text, sizeof name.text, "keys-%" G_GUINT64_FORMAT, number);
    return name;
}

bool catalog_owns_snapshot(const SavedCatalog *saved, const char *name)
{
    for (uint64_t number = saved->first_chunk; number < saved->chunk_end; number++)
        if (strcmp(name, chunk_name(number).text) == 0)
            return true;
    return strcmp(name, CATALOG_NAME) == 0;
}

static void put_query(Buffer *out, const QueryEntry *entry)
{
    const Runner *runner = entry->runner;
    put_bytes(out, bytes_of(runner_spec(runner)->text));
    origin_put(out, &runner->origin);
    put_unsigned(out, runner->saved);
    put_unsigned(out, runner->last_cause);
    put_unsigned(out, runner->into_next);
    put_signed(out, runner->into_watermark);
    put_unsigned(out, entry->subscriptions->len);
    for (guint i = 0; i < entry->subscriptions->len; i++)
        subscription_put(out, entry->subscriptions->pdata[i]);
}

static bool get_query(Runtime *runtime, Reader *reader, Error *error)
{
    Bytes text = get_bytes(reader);
    Runner *runner = catalog_add_query(runtime, reader, text, nullptr, error);
    if (!runner)
        return false;
    runner->saved = get_unsigned(reader);
    runner->last_cause = get_unsigned(reader);
    runner->into_next = get_unsigned(reader);
    runner->into_watermark = get_time_or(reader, TIME_NONE);
    for (size_t left = get_count(reader); left && !reader->failed; left--)
        catalog_add_subscription(&runtime->catalog, reader);
    return true;
}

/* Queries go in order of id, which is the order of their streams' lists of readers. */
static void put_entities(Buffer *out, const Catalog *catalog)
{
    GHashTableIter streams;
    g_hash_table_iter_init(&streams, catalog->streams);
    put_unsigned(out, g_hash_table_size(catalog->streams));
    for (void *stream; g_hash_table_iter_next(&streams, nullptr, &stream);)
        stream_save(stream, out);
    GList *ids = g_list_sort(g_hash_table_get_keys(catalog->runners), compare_unsigned);
    put_unsigned(out, g_hash_table_size(catalog->runners));
    for (const GList *link = ids; link; link = link->next) {
        const Runner *runner = g_hash_table_lookup(catalog->runners, link->data);
        put_query(out, find_by_id(catalog->queries_by_feed_id, runner->origin.feed_id));
    }
    g_list_free(ids);
}

/* The chunks from `chunk_end` on go into the snapshot itself. */
static void put_catalog(Buffer *out, Catalog *catalog, const SavedCatalog *saved)
{
    put_unsigned(out, FORMAT_VERSION);
    put_unsigned(out, saved->end);
    put_unsigned(out, catalog->next_id);
    put_signed(out, catalog->keys.forgotten_through);
    put_unsigned(out, saved->first_chunk);
    put_unsigned(out, saved->chunk_end);
    put_unsigned(out, key_log_end(&catalog->keys) - saved->chunk_end);
    for (uint64_t number = saved->chunk_end; number < key_log_end(&catalog->keys); number++)
        key_log_save_chunk(&catalog->keys, number, out);
    put_entities(out, catalog);
}

static bool write_unlocked(Runtime *runtime, const char *name, Buffer *content, Error *error)
{
    runtime_unlock(runtime);
    bool written = journal_save_snapshot(runtime->journal, name, buffer_bytes(content), error);
    buffer_free(content);
    runtime_lock(runtime);
    return written;
}

/* Saves, of the chunks that were full when it began, those that are still kept. */
static bool save_full_chunks(Runtime *runtime, SavedCatalog *next, GArray *written, Error *error)
{
    KeyLog *keys = &runtime->catalog.keys;
    for (uint64_t newest = key_log_end(keys);; next->chunk_end++) {
        next->first_chunk = keys->first_number;
        next->chunk_end = MAX(next->chunk_end, keys->first_number);
        if (next->chunk_end + 1 >= newest)
            return true;
        Buffer content = {};
        key_log_save_chunk(keys, next->chunk_end, &content);
        g_array_append_val(written, next->chunk_end);
        if (!write_unlocked(runtime, chunk_name(next->chunk_end).text, &content, error))
            return false;
    }
}

/* A chunk that cannot be deleted does no harm, and the next start deletes it. */
static void delete_chunks_not_in(Runtime *runtime, const GArray *numbers, SavedCatalog kept)
{
    runtime_unlock(runtime);
    for (guint i = 0; i < numbers->len; i++) {
        uint64_t number = g_array_index(numbers, uint64_t, i);
        if (number < kept.first_chunk || number >= kept.chunk_end)
            journal_delete_snapshot(runtime->journal, chunk_name(number).text, &(Error){});
    }
    runtime_lock(runtime);
}

bool catalog_save(Runtime *runtime, SavedCatalog *saved, Error *error)
{
    GArray *chunks_on_disk = g_array_new(false, false, sizeof(uint64_t));
    for (uint64_t number = saved->first_chunk; number < saved->chunk_end; number++)
        g_array_append_val(chunks_on_disk, number);
    SavedCatalog next = *saved;
    bool written = save_full_chunks(runtime, &next, chunks_on_disk, error);
    if (written) {
        Buffer content = {};
        next.end = runtime->catalog.applied_end;
        put_catalog(&content, &runtime->catalog, &next);
        next.bytes = content.length;
        written = write_unlocked(runtime, CATALOG_NAME, &content, error);
    }
    if (written)
        *saved = next;
    /* After any failure but a full disk, it is unknown which snapshot stands. */
    if (written || error->kind == ERROR_FULL)
        delete_chunks_not_in(runtime, chunks_on_disk, *saved);
    g_array_unref(chunks_on_disk);
    return written;
}

bool snapshot_refuse(const char *name, Error *error)
{
    return error_set(error, ERROR_IO, "The snapshot \"%s\" is missing, out of date or cannot be understood.", name);
}

static bool load_chunk(Runtime *runtime, uint64_t number, Error *error)
{
    Buffer content = {};
    ShortText name = chunk_name(number);
    if (!journal_load_snapshot(runtime->journal, name.text, &content, error))
        return error->kind == ERROR_NOT_FOUND && snapshot_refuse(name.text, error);
    Reader reader = reader_of(buffer_bytes(&content));
    key_log_load_chunk(&runtime->catalog.keys, &reader);
    buffer_free(&content);
    return !reader.failed || snapshot_refuse(name.text, error);
}

static bool get_catalog(Runtime *runtime, Reader *reader, SavedCatalog *saved, Error *error)
{
    Catalog *catalog = &runtime->catalog;
    if (get_unsigned(reader) != FORMAT_VERSION)
        return snapshot_refuse(CATALOG_NAME, error);
    saved->end = get_unsigned(reader);
    catalog->next_id = get_unsigned(reader);
    catalog->keys.forgotten_through = get_time_or(reader, TIME_NONE);
    catalog->keys.first_number = saved->first_chunk = get_unsigned(reader);
    saved->chunk_end = get_unsigned(reader);
    for (uint64_t number = saved->first_chunk; number < saved->chunk_end; number++)
        if (!load_chunk(runtime, number, error))
            return false;
    for (size_t left = get_count(reader); left && !reader->failed; left--)
        key_log_load_chunk(&catalog->keys, reader);
    for (size_t left = get_count(reader); left && !reader->failed; left--) {
        Stream *stream = stream_load(reader);
        if (catalog_stream(catalog, stream->name, nullptr) || !catalog_id_is_free(catalog, stream->id))
            reader_fail(reader);
        if (reader->failed)
            stream_free(stream);
        else
            catalog_add_stream(catalog, stream);
    }
    for (size_t left = get_count(reader); left && !reader->failed; left--)
        if (!get_query(runtime, reader, error))
            return false;
    return !reader->failed || snapshot_refuse(CATALOG_NAME, error);
}

bool catalog_load(Runtime *runtime, SavedCatalog *saved, Error *error)
{
    Buffer content = {};
    if (!journal_load_snapshot(runtime->journal, CATALOG_NAME, &content, error)) {
        bool trimmed = journal_topic(runtime->journal, CATALOG_TOPIC).first_ordinal > 1;
        return error->kind == ERROR_NOT_FOUND && (!trimmed || snapshot_refuse(CATALOG_NAME, error));
    }
    Reader reader = reader_of(buffer_bytes(&content));
    saved->bytes = content.length;
    bool loaded = get_catalog(runtime, &reader, saved, error);
    buffer_free(&content);
    return loaded;
}
