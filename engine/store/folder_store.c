/* A folder holds `format`, `reserve`, a file for each segment and one for each object.
 *
 * - Nothing in it is touched before it is locked and its format is known.
 * - An object is written under a temporary name, synced, renamed, and the folder synced.
 * - The segment being written is followed by nothing but zeros.
 * - A sync that failed may have dropped what it should have written and would succeed if repeated. So a file whose
 *   sync failed is given up, and after a failed sync of the folder none succeeds. */
#include "engine/store/disk.h"
#include "engine/store/store.h"

#include <errno.h>
#include <stdatomic.h>

#define FORMAT_FILE "format"
#define RESERVE_FILE "reserve"
#define TEMPORARY_SUFFIX ".tmp"

enum {
    SMALL_WRITE = 64 * 1024,
    SMALL_WRITES_BEFORE_ZEROING = 8,
    MOST_ZEROED = 1024 * 1024
};

typedef struct {
    Store store;
    Disk *disk;
    int folder;
    atomic_bool folder_sync_failed;
    atomic_uint temporaries;

    int file; /* the segment being written, or -1 */
    Position segment;
    uint64_t length, zeroed_to;
    uint64_t small_writes; /* in a row */
} FolderStore;

/* Running out of descriptors counts as a full disk: nothing was stored, and a later call may work. */
static bool check(FolderStore *self, int64_t result, const char *action, const char *name, Error *error)
{
    if (result >= 0)
        return true;
    bool full = result == -ENOSPC || result == -EDQUOT || result == -EMFILE || result == -ENFILE;
    return error_set(error, full ? ERROR_FULL : ERROR_IO, "cannot %s %s/%s: %s", action, self->store.location, name,
                     g_strerror((int)-result));
}

static bool check_sync(FolderStore *self, int result, const char *name, Error *error)
{
    if (check(self, result, "sync", name, error))
        return true;
    error->kind = ERROR_IO;
    return false;
}

static bool sync_folder(FolderStore *self, Error *error)
{
    int result = self->folder_sync_failed ? -EIO : self->disk->sync_folder(self->disk, self->folder);
    if (result < 0)
        self->folder_sync_failed = true;
    return check_sync(self, result, "", error);
}

static bool remove_file(FolderStore *self, const char *name, Error *error)
{
    int result = self->disk->remove(self->disk, self->folder, name);
    return result == -ENOENT || check(self, result, "remove", name, error);
}

static bool list_files(FolderStore *self, GPtrArray *names, Error *error)
{
    return check(self, self->disk->list(self->disk, self->folder, names), "list", "", error);
}

static bool folder_list_segments(Store *store, GArray *segments, Error *error)
{
    FolderStore *self = (FolderStore *)store;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (!list_files(self, names, error))
        return false;
    for (guint i = 0; i < names->len; i++) {
        Segment segment;
        if (!segment_name_parse(names->pdata[i], &segment.start))
            continue;
        int64_t size = self->disk->size(self->disk, self->folder, names->pdata[i]);
        if (!check(self, size, "read", names->pdata[i], error))
            return false;
        segment.length = (uint64_t)size;
        g_array_append_val(segments, segment);
    }
    return true;
}

static bool open_segment(FolderStore *self, Position segment, Error *error)
{
    ShortText name = segment_name(segment);
    int file = self->disk->open(self->disk, self->folder, name.text, DISK_WRITE | DISK_DIRECT);
    if (!check(self, file, "open", name.text, error))
        return false;
    if (self->file >= 0)
        self->disk->close(self->disk, self->file);
    self->file = file;
    self->segment = segment;
    return sync_folder(self, error);
}

static bool folder_sync(Store *store, Error *error)
{
    FolderStore *self = (FolderStore *)store;
    int result = self->disk->sync(self->disk, self->file);
    return result >= 0 || check_sync(self, result, segment_name(self->segment).text, error);
}

static bool folder_cut(Store *store, Position segment, uint64_t length, Error *error)
{
    FolderStore *self = (FolderStore *)store;
    if ((self->file < 0 || self->segment != segment) && !open_segment(self, segment, error))
        return false;
    self->length = self->zeroed_to = length;
    if (check(self, self->disk->truncate(self->disk, self->file, length), "shorten", segment_name(segment).text, error))
        return folder_sync(store, error);
    error->kind = ERROR_IO;
    return false;
}

/* A sync that must also record a file's growth costs several times one that need not. That matters only to small
 * commits, so a row of them writes zeros ahead of itself. Returns 0 on a full disk, since this is optional. */
static int zero_ahead(FolderStore *self, size_t written)
{
    self->small_writes = written <= SMALL_WRITE ? self->small_writes + 1 : 0;
    if (self->length < self->zeroed_to || self->small_writes < SMALL_WRITES_BEFORE_ZEROING)
        return 0;
    size_t length = MIN(self->small_writes * written, MIN(MOST_ZEROED, self->store.sizes.transfer));
    char *zeros = g_aligned_alloc0(1, length, DISK_BLOCK);
    int result = self->disk->write(self->disk, self->file, self->length, (Bytes){zeros, length});
    g_aligned_free(zeros);
    self->zeroed_to = self->length + length;
    return result == -ENOSPC || result == -EDQUOT ? 0 : result;
}

static bool folder_write(Store *store, Bytes data, Error *error)
{
    FolderStore *self = (FolderStore *)store;
    int result = self->disk->write(self->disk, self->file, self->length, data);
    if (result >= 0) {
        self->length += data.length;
        result = zero_ahead(self, data.length);
    }
    return result >= 0 || check(self, result, "write", segment_name(self->segment).text, error);
}

/* Opening costs little beside reading, and keeps the number of descriptors independent of the number of files. */
static int64_t read_file(FolderStore *self, const char *name, DiskMode mode, uint64_t offset, char *out, size_t length)
{
    int file = self->disk->open(self->disk, self->folder, name, mode);
    if (file < 0)
        return file;
    int64_t count = self->disk->read(self->disk, file, offset, out, length);
    self->disk->close(self->disk, file);
    return count;
}

static bool folder_read(Store *store, Position segment, uint64_t offset, char *out, size_t length, Error *error)
{
    FolderStore *self = (FolderStore *)store;
    ShortText name = segment_name(segment);
    int64_t count = read_file(self, name.text, DISK_READ | DISK_DIRECT, offset, out, length);
    if (count == -ENOENT)
        count = 0;
    if (!check(self, count, "read", name.text, error))
        return false;
    memset(out + count, 0, length - (size_t)count);
    return true;
}

static bool folder_remove_segment(Store *store, Position segment, Error *error)
{
    return remove_file((FolderStore *)store, segment_name(segment).text, error);
}

static bool write_file(FolderStore *self, const char *name, const Bytes *parts, size_t count, Error *error)
{
    int file = self->disk->open(self->disk, self->folder, name, DISK_WRITE);
    if (!check(self, file, "create", name, error))
        return false;
    bool written = true;
    for (size_t i = 0, offset = 0; written && i < count; offset += parts[i++].length)
        written = check(self, self->disk->write(self->disk, file, offset, parts[i]), "write", name, error);
    written = written && check(self, self->disk->sync(self->disk, file), "sync", name, error);
    self->disk->close(self->disk, file);
    return written;
}

static bool folder_save(Store *store, const char *name, const Bytes *parts, size_t count, Error *error)
{
    FolderStore *self = (FolderStore *)store;
    g_autofree char *temporary = g_strdup_printf("tidemark-%u" TEMPORARY_SUFFIX, self->temporaries++);
    if (write_file(self, temporary, parts, count, error) &&
        check(self, self->disk->rename(self->disk, self->folder, temporary, name), "replace", name, error))
        return sync_folder(self, error);
    (void)self->disk->remove(self->disk, self->folder, temporary); /* or else the next start does */
    return false;
}

static bool folder_load(Store *store, const char *name, Buffer *content, Error *error)
{
    FolderStore *self = (FolderStore *)store;
    int64_t size, count;
    do { /* a longer one may replace it between the two calls */
        count = size = self->disk->size(self->disk, self->folder, name);
        if (size >= 0)
            count = read_file(self, name, DISK_READ, 0, buffer_reserve(content, (size_t)size + 1), (size_t)size + 1);
    } while (count > size && size >= 0);
    if (count == -ENOENT)
        return error_set(error, ERROR_NOT_FOUND, "%s/%s does not exist", store->location, name);
    content->length = (size_t)MAX(count, 0);
    return check(self, count, "read", name, error);
}

static bool folder_remove_object(Store *store, const char *name, Error *error)
{
    FolderStore *self = (FolderStore *)store;
    return remove_file(self, name, error) && sync_folder(self, error);
}

static bool folder_list_objects(Store *store, GPtrArray *names, Error *error)
{
    return list_files((FolderStore *)store, names, error);
}

static bool folder_set_aside(Store *store, uint64_t bytes, Error *error)
{
    FolderStore *self = (FolderStore *)store;
    int file = self->disk->open(self->disk, self->folder, RESERVE_FILE, DISK_WRITE);
    if (!check(self, file, "open", RESERVE_FILE, error))
        return false;
    int64_t result = self->disk->size(self->disk, self->folder, RESERVE_FILE);
    if (result > (int64_t)bytes) {
        result = self->disk->truncate(self->disk, file, bytes);
        if (result >= 0) /* some file systems hand out freed blocks only after a sync */
            result = self->disk->sync(self->disk, file);
    } else if (result >= 0 && bytes > 0) {
        result = self->disk->allocate(self->disk, file, bytes);
    }
    self->disk->close(self->disk, file);
    return check(self, result, "resize", RESERVE_FILE, error);
}

static void folder_close(Store *store)
{
    FolderStore *self = (FolderStore *)store;
    if (self->file >= 0)
        self->disk->close(self->disk, self->file);
    self->disk->close(self->disk, self->folder);
    g_free(self);
}

static const StoreOperations OPERATIONS = {
    .list_segments = folder_list_segments,
    .cut = folder_cut,
    .write = folder_write,
    .sync = folder_sync,
    .read = folder_read,
    .remove_segment = folder_remove_segment,
    .save = folder_save,
    .load = folder_load,
    .remove_object = folder_remove_object,
    .list_objects = folder_list_objects,
    .set_aside = folder_set_aside,
    .close = folder_close,
};

static bool check_format(FolderStore *self, const char *text, Error *error)
{
    uint64_t version = store_format_version(text);
    if (version == 0)
        return error_set(error, ERROR_IO, "%s/" FORMAT_FILE " is damaged at offset 0, or this is not a data folder",
                         self->store.location);
    return store_check_version(self->store.location, version, error);
}

static bool is_temporary(const char *name)
{
    return g_str_has_prefix(name, "tidemark-") && g_str_has_suffix(name, TEMPORARY_SUFFIX);
}

static bool remove_temporaries(FolderStore *self, GPtrArray *names, Error *error)
{
    for (guint i = 0; i < names->len; i++)
        if (is_temporary(names->pdata[i]) && !remove_file(self, names->pdata[i], error))
            return false;
    return true;
}

static bool start_new_folder(FolderStore *self, GPtrArray *names, Error *error)
{
    Position start;
    for (guint i = 0; i < names->len; i++)
        if (segment_name_parse(names->pdata[i], &start))
            return error_set(error, ERROR_IO, "%s/" FORMAT_FILE " is missing; restore the folder from a backup",
                             self->store.location);
    Bytes content = bytes_of(STORE_FORMAT_TEXT "\n");
    return remove_temporaries(self, names, error) && folder_save(&self->store, FORMAT_FILE, &content, 1, error);
}

static bool prepare_folder(FolderStore *self, Error *error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (!list_files(self, names, error))
        return false;
    Buffer format = {};
    bool ready;
    if (folder_load(&self->store, FORMAT_FILE, &format, error))
        ready = check_format(self, buffer_text(&format), error) && remove_temporaries(self, names, error);
    else
        ready = error->kind == ERROR_NOT_FOUND && start_new_folder(self, names, error);
    buffer_free(&format);
    return ready;
}

Store *folder_store_open(Disk *disk, const char *path, Error *error)
{
    int folder = disk->open_folder(disk, path);
    if (folder < 0) {
        if (folder == -EWOULDBLOCK)
            error_set(error, ERROR_CONFLICT, "%s is in use by another server; stop it, or choose another folder", path);
        else
            error_set(error, ERROR_IO, "cannot open the data folder %s: %s", path, g_strerror(-folder));
        return nullptr;
    }
    FolderStore *self = g_new0(FolderStore, 1);
    self->store = (Store){&OPERATIONS, STORE_DEFAULT_SIZES, g_strdup(path)};
    self->disk = disk;
    self->folder = folder;
    self->file = -1;
    Error cause;
    if (prepare_folder(self, &cause))
        return &self->store;
    *error = cause;
    store_close(&self->store);
    return nullptr;
}
