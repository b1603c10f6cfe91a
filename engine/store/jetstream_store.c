/* Segments and objects as files in a stream. An object is uploaded under a temporary name and then renamed. */
#include "engine/store/jetstream/files.h"
#include "engine/store/store.h"

#include <inttypes.h>
#include <stdatomic.h>

typedef struct {
    Store store;
    Files files;
    uint64_t capacity;
    atomic_uint_fast64_t reserve;
    atomic_uint uploads;
    ShortText segment; /* the one being written */
    uint64_t length;
} JetStreamStore;

static Files *files_of(Store *store)
{
    return &((JetStreamStore *)store)->files;
}

/* Brokers that are full refuse even the messages that would free space, so a limit is kept here, short of theirs. */
static bool check_room(JetStreamStore *self, uint64_t bytes, Error *error)
{
    return self->capacity == 0 || files_total_bytes(&self->files) + bytes <= self->capacity ||
           error_set(error, ERROR_FULL, "the NATS stream %s has reached its capacity of %" PRIu64 " bytes",
                     self->store.location, self->capacity);
}

static bool jetstream_list_segments(Store *store, GArray *segments, Error *error [[maybe_unused]])
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    files_list(files_of(store), names);
    for (guint i = 0; i < names->len; i++) {
        Segment segment = {.length = files_length(files_of(store), names->pdata[i])};
        if (segment_name_parse(names->pdata[i], &segment.start))
            g_array_append_val(segments, segment);
    }
    return true;
}

static bool jetstream_sync(Store *store, Error *error)
{
    return files_confirm(files_of(store), error);
}

static bool jetstream_cut(Store *store, Position segment, uint64_t length, Error *error)
{
    JetStreamStore *self = (JetStreamStore *)store;
    self->segment = segment_name(segment);
    self->length = length;
    return files_change(&self->files, (Change){.kind = CHANGE_CUT, .name = self->segment.text, .number = length},
                        error) &&
           jetstream_sync(store, error);
}

static bool jetstream_write(Store *store, Bytes data, Error *error)
{
    JetStreamStore *self = (JetStreamStore *)store;
    Change write = {.kind = CHANGE_WRITE, .name = self->segment.text, .number = self->length, .body = data};
    self->length += data.length;
    return check_room(self, self->reserve + data.length, error) && files_change(&self->files, write, error);
}

static bool jetstream_read(Store *store, Position segment, uint64_t offset, char *out, size_t length, Error *error)
{
    return files_read(files_of(store), segment_name(segment).text, offset, out, length, error);
}

static bool jetstream_remove_object(Store *store, const char *name, Error *error)
{
    return files_change(files_of(store), (Change){.kind = CHANGE_REMOVE, .name = name}, error) &&
           files_confirm_and_sweep(files_of(store), error);
}

static bool jetstream_remove_segment(Store *store, Position segment, Error *error)
{
    return jetstream_remove_object(store, segment_name(segment).text, error);
}

static bool jetstream_save(Store *store, const char *name, const Bytes *parts, size_t count, Error *error)
{
    JetStreamStore *self = (JetStreamStore *)store;
    uint64_t length = 0;
    for (size_t i = 0; i < count; i++)
        length += parts[i].length;
    if (!check_room(self, self->reserve + length, error))
        return false;
    g_autofree char *upload = g_strdup_printf("%u" UPLOAD_SUFFIX, self->uploads++);
    for (size_t i = 0, offset = 0; i < count; offset += parts[i++].length) {
        Change write = {.kind = CHANGE_WRITE, .name = upload, .number = offset, .body = parts[i]};
        if (parts[i].length > 0 && !files_change(&self->files, write, error))
            return false;
    }
    return files_change(&self->files, (Change){.kind = CHANGE_RENAME, .name = upload, .target = name}, error) &&
           files_confirm_and_sweep(&self->files, error);
}

static bool jetstream_load(Store *store, const char *name, Buffer *content, Error *error)
{
    return files_load(files_of(store), name, content, error);
}

static bool jetstream_list_objects(Store *store, GPtrArray *names, Error *error [[maybe_unused]])
{
    files_list(files_of(store), names);
    return true;
}

static bool jetstream_set_aside(Store *store, uint64_t bytes, Error *error)
{
    JetStreamStore *self = (JetStreamStore *)store;
    if (bytes > self->reserve && !check_room(self, bytes, error))
        return false;
    self->reserve = bytes;
    return true;
}

static void jetstream_close(Store *store)
{
    files_close(files_of(store));
    g_free(store);
}

static const StoreOperations OPERATIONS = {
    .list_segments = jetstream_list_segments,
    .cut = jetstream_cut,
    .write = jetstream_write,
    .sync = jetstream_sync,
    .read = jetstream_read,
    .remove_segment = jetstream_remove_segment,
    .save = jetstream_save,
    .load = jetstream_load,
    .remove_object = jetstream_remove_object,
    .list_objects = jetstream_list_objects,
    .set_aside = jetstream_set_aside,
    .close = jetstream_close,
};

/* A failover waits for what lies after the checkpoint, so segments are smaller than in a folder, and nothing before it
 * is read. Tiny commits are still padded, which makes compaction gather them into large messages. */
static StoreSizes sizes_for_brokers()
{
    StoreSizes sizes = STORE_DEFAULT_SIZES;
    sizes.block = KIB;
    sizes.largest_segment = 16 * MIB;
    sizes.verified = 0;
    return sizes;
}

Store *jetstream_store_open(natsConnection *connection, const JetStreamOptions *options, Error *error)
{
    JetStreamStore *self = g_new0(JetStreamStore, 1);
    self->store = (Store){&OPERATIONS, sizes_for_brokers(), g_strdup(options->stream)};
    self->capacity = options->capacity;
    if (files_open(&self->files, connection, options, error))
        return &self->store;
    store_close(&self->store);
    return nullptr;
}
