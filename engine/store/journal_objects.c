/* What lies beside the log: snapshots, and the checkpoint of the index.
 *
 *   object     = content | fixed64 format version | fixed64 checksum of the content, seeded with the version
 *   checkpoint = end | signed wall, service of the last record | count, and start and length of each segment needed
 *                | topics */
#include "engine/store/journal_state.h"

#include <xxhash.h>

#define SNAPSHOT_SUFFIX ".snapshot"

typedef struct {
    uint64_t version, checksum;
} Seal;

typedef struct {
    Store *store;
    const char *name;
    Bytes parts[2];
} Saving;

static Seal seal_of(Bytes content, uint64_t version)
{
    return (Seal){version, XXH3_64bits_withSeed(content.data, content.length, version)};
}

static bool save(void *context, Error *error)
{
    const Saving *saving = context;
    return saving->store->operations->save(saving->store, saving->name, saving->parts, 2, error);
}

bool sealed_save(Log *log, const char *name, Bytes content, ReserveUse use, Error *error)
{
    Seal seal = seal_of(content, FORMAT_VERSION);
    Saving saving = {log->store, name, {content, {(const char *)&seal, sizeof seal}}};
    Error cause;
    if (log_spend(log, use, save, &saving, &cause))
        return true;
    *error = cause;
    return false;
}

static bool unseal(const Store *store, const char *name, Buffer *content, Error *error)
{
    Seal seal;
    if (content->length < sizeof seal)
        return store_report_damage(store, name, 0, error);
    content->length -= sizeof seal;
    memcpy(&seal, content->data + content->length, sizeof seal);
    if (seal.checksum != seal_of(buffer_bytes(content), seal.version).checksum)
        return store_report_damage(store, name, 0, error);
    return store_check_version(store->location, seal.version, error);
}

static bool sealed_load(Store *store, const char *name, Buffer *content, Error *error)
{
    if (store->operations->load(store, name, content, error) && unseal(store, name, content, error))
        return true;
    buffer_free(content);
    return false;
}

void checkpoint_encode(Journal *journal, const GArray *needed_segments, Buffer *out)
{
    put_unsigned(out, journal->end);
    put_signed(out, journal->last_stamp.wall);
    put_signed(out, journal->last_stamp.service);
    put_unsigned(out, needed_segments->len);
    for (guint i = 0; i < needed_segments->len; i++) {
        put_unsigned(out, g_array_index(needed_segments, Segment, i).start);
        put_unsigned(out, g_array_index(needed_segments, Segment, i).length);
    }
    topic_table_save(journal->topics, out);
}

bool checkpoint_load(Journal *journal, GArray *needed_segments, Error *error)
{
    Store *store = journal->log.store;
    Buffer content = {};
    if (!sealed_load(store, CHECKPOINT_NAME, &content, error))
        return error->kind == ERROR_NOT_FOUND;
    Reader reader = reader_of(buffer_bytes(&content));
    journal->checkpointed = get_unsigned(&reader);
    journal->checkpoint_size = content.length;
    journal->last_stamp.wall = get_signed(&reader);
    journal->last_stamp.service = get_signed(&reader);
    for (size_t count = get_count(&reader); count > 0; count--) {
        Segment segment = {.start = get_unsigned(&reader)};
        segment.length = get_unsigned(&reader);
        g_array_append_val(needed_segments, segment);
    }
    bool sound = topic_table_load(journal->topics, &reader, journal->checkpointed) && reader_left(&reader) == 0;
    buffer_free(&content);
    return sound || store_report_damage(store, CHECKPOINT_NAME, 0, error);
}

bool journal_save_snapshot(Journal *journal, const char *name, Bytes content, Error *error)
{
    g_autofree char *object = g_strconcat(name, SNAPSHOT_SUFFIX, nullptr);
    return sealed_save(&journal->log, object, content, RESERVE_HALF, error);
}

bool journal_load_snapshot(Journal *journal, const char *name, Buffer *content, Error *error)
{
    g_autofree char *object = g_strconcat(name, SNAPSHOT_SUFFIX, nullptr);
    return sealed_load(journal->log.store, object, content, error);
}

bool journal_delete_snapshot(Journal *journal, const char *name, Error *error)
{
    g_autofree char *object = g_strconcat(name, SNAPSHOT_SUFFIX, nullptr);
    return journal->log.store->operations->remove_object(journal->log.store, object, error);
}

char **journal_snapshot_names(Journal *journal, Error *error)
{
    g_autoptr(GPtrArray) objects = g_ptr_array_new_with_free_func(g_free);
    if (!journal->log.store->operations->list_objects(journal->log.store, objects, error))
        return nullptr;
    char **names = g_new0(char *, objects->len + 1);
    for (guint i = 0, count = 0; i < objects->len; i++) {
        const char *object = objects->pdata[i];
        if (g_str_has_suffix(object, SNAPSHOT_SUFFIX))
            names[count++] = g_strndup(object, strlen(object) - strlen(SNAPSHOT_SUFFIX));
    }
    return names;
}
