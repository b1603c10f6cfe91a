/* A file and the folder each have what readers see, what is durable, and the changes that lead from one to the other.
 * A sync applies the changes in order; a loss of power applies some of them, and of a write some sectors. */
#include "tests/support/memory_disk.h"

#include "engine/store/disk.h"
#include "engine/store/store.h"

#include <errno.h>

enum {
    SECTOR = 512,
    FOLDER_HANDLE = 0
};

typedef struct {
    uint64_t offset; /* without data, the new length */
    GBytes *data;
} FileChange;

typedef struct {
    Buffer seen, durable;
    GArray *changes;
} File;

/* A rename is both halves at once. */
typedef struct {
    char *removed, *added;
    File *file;
} FolderChange;

typedef struct {
    File *file; /* nullptr when the handle is free */
    DiskMode mode;
} Handle;

struct MemoryDisk {
    Disk interface;
    pthread_mutex_t lock;
    GHashTable *seen, *durable; /* from name to File */
    GArray *changes;
    GArray *handles;
    bool locked;
    uint64_t capacity, bytes_read;
    uint64_t calls, failing_call, dead_from;
    int failure;
};

static void clear_file_change(void *change)
{
    g_bytes_unref(((FileChange *)change)->data);
}

static void clear_file(void *item)
{
    File *file = item;
    buffer_free(&file->seen);
    buffer_free(&file->durable);
    g_array_unref(file->changes);
}

static void release_file(void *file)
{
    if (file)
        g_atomic_rc_box_release_full(file, clear_file);
}

static File *new_file()
{
    File *file = g_atomic_rc_box_new0(File);
    file->changes = g_array_new(false, false, sizeof(FileChange));
    g_array_set_clear_func(file->changes, clear_file_change);
    return file;
}

static void resize(Buffer *content, uint64_t length)
{
    if (length > content->length)
        memset(buffer_reserve(content, length - content->length), 0, length - content->length);
    content->length = length;
}

static void overwrite(Buffer *content, uint64_t offset, const char *data, size_t length)
{
    resize(content, MAX(content->length, offset + length));
    if (length)
        memcpy(content->data + offset, data, length);
}

static void apply_file_change(Buffer *content, const FileChange *change)
{
    if (change->data)
        overwrite(content, change->offset, g_bytes_get_data(change->data, nullptr), g_bytes_get_size(change->data));
    else
        resize(content, change->offset);
}

static void change_file(File *file, FileChange change)
{
    apply_file_change(&file->seen, &change);
    g_array_append_val(file->changes, change);
}

static void clear_folder_change(void *item)
{
    FolderChange *change = item;
    g_free(change->removed);
    g_free(change->added);
    release_file(change->file);
}

static void apply_folder_change(GHashTable *folder, const FolderChange *change)
{
    if (change->removed)
        g_hash_table_remove(folder, change->removed);
    if (change->added)
        g_hash_table_insert(folder, g_strdup(change->added), g_atomic_rc_box_acquire(change->file));
}

static void change_folder(MemoryDisk *disk, const char *removed, const char *added, File *file)
{
    FolderChange change = {g_strdup(removed), g_strdup(added), file ? g_atomic_rc_box_acquire(file) : nullptr};
    apply_folder_change(disk->seen, &change);
    g_array_append_val(disk->changes, change);
}

static uint64_t used_bytes(MemoryDisk *disk)
{
    uint64_t used = 0;
    GHashTableIter files;
    g_hash_table_iter_init(&files, disk->seen);
    for (File *file; g_hash_table_iter_next(&files, nullptr, (void **)&file);)
        used += file->seen.length;
    return used;
}

/* The length, up to `wanted`, that there is room for. */
static uint64_t length_that_fits(MemoryDisk *disk, const File *file, uint64_t wanted)
{
    if (disk->capacity == UINT64_MAX)
        return wanted;
    uint64_t used = used_bytes(disk);
    return MIN(wanted, file->seen.length + (disk->capacity > used ? disk->capacity - used : 0));
}

/* Takes the lock, and returns the failure planned for this call or 0. */
static int enter(MemoryDisk *disk)
{
    pthread_mutex_lock(&disk->lock);
    disk->calls++;
    if (disk->calls >= disk->dead_from)
        return -EIO;
    return disk->calls == disk->failing_call ? -disk->failure : 0;
}

static int64_t leave(MemoryDisk *disk, int64_t result)
{
    pthread_mutex_unlock(&disk->lock);
    return result;
}

static Handle *handle_of(MemoryDisk *disk, int number)
{
    return &g_array_index(disk->handles, Handle, number - 1);
}

static File *file_for_transfer(MemoryDisk *disk, int number, uint64_t offset, const char *data, size_t length)
{
    const Handle *handle = handle_of(disk, number);
    if ((handle->mode & DISK_DIRECT) && (offset | (uintptr_t)data | length) % DISK_BLOCK)
        g_error("a direct transfer is not aligned");
    return handle->file;
}

static int memory_open_folder(Disk *interface, const char *path [[maybe_unused]])
{
    MemoryDisk *disk = (MemoryDisk *)interface;
    int failure = enter(disk);
    if (failure || disk->locked)
        return (int)leave(disk, failure ? failure : -EWOULDBLOCK);
    disk->locked = true;
    return (int)leave(disk, FOLDER_HANDLE);
}

static void add_names(GHashTable *folder, GPtrArray *names)
{
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(folder), (GCompareFunc)strcmp);
    for (GList *name = sorted; name; name = name->next)
        g_ptr_array_add(names, g_strdup(name->data));
}

static int memory_list(Disk *interface, int folder [[maybe_unused]], GPtrArray *names)
{
    MemoryDisk *disk = (MemoryDisk *)interface;
    int failure = enter(disk);
    if (!failure)
        add_names(disk->seen, names);
    return (int)leave(disk, failure);
}

static int memory_open(Disk *interface, int folder [[maybe_unused]], const char *name, DiskMode mode)
{
    MemoryDisk *disk = (MemoryDisk *)interface;
    int failure = enter(disk);
    File *file = g_hash_table_lookup(disk->seen, name);
    if (failure || (!file && !(mode & DISK_WRITE)))
        return (int)leave(disk, failure ? failure : -ENOENT);
    if (file)
        g_atomic_rc_box_acquire(file);
    else
        change_folder(disk, nullptr, name, file = new_file());
    int number = 1;
    while (number <= (int)disk->handles->len && handle_of(disk, number)->file)
        number++;
    g_array_set_size(disk->handles, MAX(disk->handles->len, (guint)number));
    *handle_of(disk, number) = (Handle){file, mode};
    return (int)leave(disk, number);
}

static int64_t memory_size(Disk *interface, int folder [[maybe_unused]], const char *name)
{
    MemoryDisk *disk = (MemoryDisk *)interface;
    int failure = enter(disk);
    const File *file = g_hash_table_lookup(disk->seen, name);
    if (failure || !file)
        return leave(disk, failure ? failure : -ENOENT);
    return leave(disk, (int64_t)file->seen.length);
}

static int memory_rename(Disk *interface, int folder [[maybe_unused]], const char *from, const char *to)
{
    MemoryDisk *disk = (MemoryDisk *)interface;
    int failure = enter(disk);
    File *file = g_hash_table_lookup(disk->seen, from);
    if (failure || !file)
        return (int)leave(disk, failure ? failure : -ENOENT);
    change_folder(disk, from, to, file);
    return (int)leave(disk, 0);
}

static int memory_remove(Disk *interface, int folder, const char *name)
{
    return memory_rename(interface, folder, name, nullptr);
}

static int memory_sync_folder(Disk *interface, int folder [[maybe_unused]])
{
    MemoryDisk *disk = (MemoryDisk *)interface;
    int failure = enter(disk);
    if (failure)
        return (int)leave(disk, failure);
    for (guint i = 0; i < disk->changes->len; i++)
        apply_folder_change(disk->durable, &g_array_index(disk->changes, FolderChange, i));
    g_array_set_size(disk->changes, 0);
    return (int)leave(disk, 0);
}

static int64_t memory_read(Disk *interface, int number, uint64_t offset, char *out, size_t length)
{
    MemoryDisk *disk = (MemoryDisk *)interface;
    int failure = enter(disk);
    const Buffer *content = &file_for_transfer(disk, number, offset, out, length)->seen;
    if (failure || offset >= content->length)
        return leave(disk, failure);
    length = MIN(length, content->length - offset);
    memcpy(out, content->data + offset, length);
    disk->bytes_read += length;
    return leave(disk, (int64_t)length);
}

static int memory_write(Disk *interface, int number, uint64_t offset, Bytes data)
{
    MemoryDisk *disk = (MemoryDisk *)interface;
    int failure = enter(disk);
    if (disk->calls >= disk->dead_from)
        return (int)leave(disk, failure);
    File *file = file_for_transfer(disk, number, offset, data.data, data.length);
    uint64_t end = length_that_fits(disk, file, offset + (failure ? data.length / 2 : data.length));
    if (end > offset)
        change_file(file, (FileChange){offset, g_bytes_new(data.data, end - offset)});
    return (int)leave(disk, !failure && end < offset + data.length ? -ENOSPC : failure);
}

static int memory_allocate(Disk *interface, int number, uint64_t length)
{
    MemoryDisk *disk = (MemoryDisk *)interface;
    int failure = enter(disk);
    File *file = handle_of(disk, number)->file;
    if (failure || length <= file->seen.length)
        return (int)leave(disk, failure);
    change_file(file, (FileChange){length_that_fits(disk, file, length), nullptr});
    return (int)leave(disk, file->seen.length < length ? -ENOSPC : 0);
}

static int memory_truncate(Disk *interface, int number, uint64_t length)
{
    MemoryDisk *disk = (MemoryDisk *)interface;
    int failure = enter(disk);
    if (!failure)
        change_file(handle_of(disk, number)->file, (FileChange){length, nullptr});
    return (int)leave(disk, failure);
}

static int memory_sync(Disk *interface, int number)
{
    MemoryDisk *disk = (MemoryDisk *)interface;
    int failure = enter(disk);
    if (disk->calls >= disk->dead_from)
        return (int)leave(disk, failure);
    File *file = handle_of(disk, number)->file;
    for (guint i = 0; i < file->changes->len; i++) {
        const FileChange *change = &g_array_index(file->changes, FileChange, i);
        if (!failure || !change->data)
            apply_file_change(&file->durable, change);
    }
    g_array_set_size(file->changes, 0);
    if (failure && (handle_of(disk, number)->mode & DISK_DIRECT)) { /* no cache keeps it readable */
        file->seen.length = 0;
        buffer_append(&file->seen, file->durable.data, file->durable.length);
    }
    return (int)leave(disk, failure);
}

static void memory_close(Disk *interface, int number)
{
    MemoryDisk *disk = (MemoryDisk *)interface;
    pthread_mutex_lock(&disk->lock);
    if (number == FOLDER_HANDLE)
        disk->locked = false;
    else
        release_file(g_steal_pointer(&handle_of(disk, number)->file));
    leave(disk, 0);
}

MemoryDisk *memory_disk_new()
{
    MemoryDisk *disk = g_new(MemoryDisk, 1);
    *disk = (MemoryDisk){
        .interface = {memory_open_folder, memory_list, memory_open, memory_size, memory_rename, memory_remove,
                      memory_sync_folder, memory_read, memory_write, memory_allocate, memory_truncate, memory_sync,
                      memory_close},
        .seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, release_file),
        .durable = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, release_file),
        .changes = g_array_new(false, false, sizeof(FolderChange)),
        .handles = g_array_new(false, true, sizeof(Handle)),
        .capacity = UINT64_MAX,
        .dead_from = UINT64_MAX,
    };
    pthread_mutex_init(&disk->lock, nullptr);
    g_array_set_clear_func(disk->changes, clear_folder_change);
    return disk;
}

static void require_closed(MemoryDisk *disk)
{
    bool open = disk->locked;
    for (guint i = 0; i < disk->handles->len; i++)
        open |= g_array_index(disk->handles, Handle, i).file != nullptr;
    if (open)
        g_error("the memory disk is still in use");
}

void memory_disk_free(MemoryDisk *disk)
{
    require_closed(disk);
    g_hash_table_unref(disk->seen);
    g_hash_table_unref(disk->durable);
    g_array_unref(disk->changes);
    g_array_unref(disk->handles);
    pthread_mutex_destroy(&disk->lock);
    g_free(disk);
}

Disk *memory_disk_interface(MemoryDisk *disk)
{
    return &disk->interface;
}

void store_make_tiny(Store *store)
{
    store->sizes = (StoreSizes){.block = store->sizes.block,
                                .transfer = 16 * KIB,
                                .read_gap = 4 * KIB,
                                .smallest_segment = 32 * KIB,
                                .largest_segment = 64 * KIB,
                                .verified = store->sizes.verified ? 128 * KIB : 0,
                                .run_records = 6,
                                .run_bytes = 8 * KIB,
                                .listed_in_memory = 8,
                                .cache = 4 * KIB};
}

Store *memory_disk_open_tiny(MemoryDisk *disk, Error *error)
{
    Store *store = folder_store_open(&disk->interface, "data", error);
    if (store)
        store_make_tiny(store);
    return store;
}

static uint64_t get_locked(MemoryDisk *disk, const uint64_t *field)
{
    pthread_mutex_lock(&disk->lock);
    return (uint64_t)leave(disk, (int64_t)*field);
}

static void set_locked(MemoryDisk *disk, uint64_t *field, uint64_t value)
{
    pthread_mutex_lock(&disk->lock);
    *field = value;
    leave(disk, 0);
}

uint64_t memory_disk_calls(MemoryDisk *disk)
{
    return get_locked(disk, &disk->calls);
}

uint64_t memory_disk_bytes_read(MemoryDisk *disk)
{
    return get_locked(disk, &disk->bytes_read);
}

void memory_disk_fail_call(MemoryDisk *disk, uint64_t number, int code)
{
    pthread_mutex_lock(&disk->lock);
    disk->failing_call = number;
    disk->failure = code;
    leave(disk, 0);
}

void memory_disk_fail_from(MemoryDisk *disk, uint64_t number)
{
    set_locked(disk, &disk->dead_from, number);
}

bool memory_disk_has_failed(MemoryDisk *disk)
{
    pthread_mutex_lock(&disk->lock);
    return leave(disk, disk->calls >= disk->dead_from || (disk->failing_call && disk->calls >= disk->failing_call));
}

void memory_disk_heal(MemoryDisk *disk)
{
    memory_disk_fail_call(disk, 0, 0);
    memory_disk_fail_from(disk, UINT64_MAX);
}

void memory_disk_set_capacity(MemoryDisk *disk, uint64_t bytes)
{
    set_locked(disk, &disk->capacity, bytes);
}

uint64_t memory_disk_used(MemoryDisk *disk)
{
    pthread_mutex_lock(&disk->lock);
    return (uint64_t)leave(disk, (int64_t)used_bytes(disk));
}

/* Each sector is written, left as it was, or now and then left as noise. */
static void tear(Buffer *content, const FileChange *change, GRand *random)
{
    size_t length;
    const char *data = g_bytes_get_data(change->data, &length);
    for (size_t at = 0; at < length; at += SECTOR) {
        size_t part = MIN(SECTOR, length - at);
        int fate = g_rand_int_range(random, 0, 16);
        if (fate < 12)
            overwrite(content, change->offset + at, data + at, part);
        for (size_t i = 0; fate == 0 && i < part; i++)
            content->data[change->offset + at + i] = (char)g_rand_int(random);
    }
}

static void lose_file_changes(File *file, GRand *random)
{
    for (guint i = 0; i < file->changes->len; i++) {
        const FileChange *change = &g_array_index(file->changes, FileChange, i);
        int fate = g_rand_int_range(random, 0, 4);
        if (fate < 2)
            apply_file_change(&file->durable, change);
        else if (fate == 2 && change->data)
            tear(&file->durable, change, random);
    }
    g_array_set_size(file->changes, 0);
    file->seen.length = 0;
    buffer_append(&file->seen, file->durable.data, file->durable.length);
}

void memory_disk_lose_power(MemoryDisk *disk, uint32_t seed)
{
    require_closed(disk);
    memory_disk_heal(disk);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    for (guint i = 0; i < disk->changes->len; i++)
        if (g_rand_boolean(random))
            apply_folder_change(disk->durable, &g_array_index(disk->changes, FolderChange, i));
    g_array_set_size(disk->changes, 0);
    g_hash_table_remove_all(disk->seen);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    add_names(disk->durable, names);
    for (guint i = 0; i < names->len; i++) {
        FolderChange found = {nullptr, names->pdata[i], g_hash_table_lookup(disk->durable, names->pdata[i])};
        lose_file_changes(found.file, random);
        apply_folder_change(disk->seen, &found);
    }
}

char **memory_disk_names(MemoryDisk *disk)
{
    GPtrArray *names = g_ptr_array_new();
    pthread_mutex_lock(&disk->lock);
    add_names(disk->seen, names);
    leave(disk, 0);
    g_ptr_array_add(names, nullptr);
    return (char **)g_ptr_array_free(names, false);
}

Bytes memory_disk_content(MemoryDisk *disk, const char *name)
{
    pthread_mutex_lock(&disk->lock);
    File *file = g_hash_table_lookup(disk->seen, name);
    Bytes content = file ? (Bytes){buffer_text(&file->seen), file->seen.length} : (Bytes){};
    leave(disk, 0);
    return content;
}

void memory_disk_put(MemoryDisk *disk, const char *name, Bytes content)
{
    FolderChange change = {g_strdup(name), content.data ? g_strdup(name) : nullptr, new_file()};
    buffer_append(&change.file->seen, content.data, content.length);
    buffer_append(&change.file->durable, content.data, content.length);
    pthread_mutex_lock(&disk->lock);
    apply_folder_change(disk->seen, &change);
    apply_folder_change(disk->durable, &change);
    leave(disk, 0);
    clear_folder_change(&change);
}
