#include "engine/store/jetstream/directory.h"

enum {
    EXTENT_MESSAGES = 16,
    EXTENT_BYTES = 64 * 1024 /* unless it is one message */
};

void directory_init(Directory *directory)
{
    *directory = (Directory){
        .files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref),
        .garbage = g_array_new(false, false, sizeof(SequenceRange)),
    };
}

void directory_free(Directory *directory)
{
    g_hash_table_unref(directory->files);
    g_array_unref(directory->garbage);
}

static Extent *last_extent(const GArray *extents)
{
    return extents->len ? &g_array_index(extents, Extent, extents->len - 1) : nullptr;
}

uint64_t extents_length(const GArray *extents)
{
    const Extent *last = last_extent(extents);
    return last ? last->offset + last->length : 0;
}

GArray *extents_between(const GArray *extents, uint64_t offset, uint64_t end)
{
    GArray *found = g_array_new(false, false, sizeof(Extent));
    for (guint i = 0; i < extents->len; i++) {
        const Extent *extent = &g_array_index(extents, Extent, i);
        if (extent->offset < end && extent->offset + extent->length > offset)
            g_array_append_vals(found, extent, 1);
    }
    return found;
}

static GArray *file_named(Directory *directory, const char *name)
{
    GArray *extents = g_hash_table_lookup(directory->files, name);
    if (!extents)
        g_hash_table_insert(directory->files, g_strdup(name), extents = g_array_new(false, false, sizeof(Extent)));
    return extents;
}

static void add_write(Directory *directory, GArray *extents, const Change *change)
{
    Extent *last = last_extent(extents);
    size_t length = change->body.length;
    if (last && last->messages.last + 1 == change->sequence &&
        change->sequence - last->messages.first < EXTENT_MESSAGES && last->length + length <= EXTENT_BYTES) {
        last->messages.last++;
        last->length += length;
    } else {
        g_array_append_vals(extents, &(Extent){{change->sequence, change->sequence}, change->number, length}, 1);
    }
    directory->bytes += length;
}

static void cut(Directory *directory, GArray *extents, uint64_t length)
{
    uint64_t before = extents_length(extents);
    for (Extent *last; (last = last_extent(extents)); g_array_set_size(extents, extents->len - 1)) {
        if (last->offset < length) {
            last->length = MIN(last->length, length - last->offset);
            break;
        }
        g_array_append_val(directory->garbage, last->messages);
    }
    directory->bytes -= before - extents_length(extents);
    directory->garbage_bytes_made += before - extents_length(extents);
}

static void remove_file(Directory *directory, const char *name)
{
    cut(directory, file_named(directory, name), 0);
    g_hash_table_remove(directory->files, name);
}

static void rename_file(Directory *directory, const char *name, const char *target)
{
    GArray *extents = g_array_ref(file_named(directory, name));
    g_hash_table_remove(directory->files, name);
    remove_file(directory, target);
    g_hash_table_insert(directory->files, g_strdup(target), extents);
}

static gboolean abandon_upload(void *name, void *extents, void *directory)
{
    bool is_upload = g_str_has_suffix(name, UPLOAD_SUFFIX);
    if (is_upload)
        cut(directory, extents, 0);
    return is_upload;
}

void directory_apply(Directory *directory, const Change *change)
{
    switch (change->kind) {
    case CHANGE_WRITE:
        add_write(directory, file_named(directory, change->name), change);
        return;
    case CHANGE_CUT:
        cut(directory, file_named(directory, change->name), change->number);
        break;
    case CHANGE_RENAME:
        rename_file(directory, change->name, change->target);
        break;
    case CHANGE_REMOVE:
        remove_file(directory, change->name);
        break;
    case CHANGE_CLAIM:
        g_hash_table_foreach_remove(directory->files, abandon_upload, directory);
        break;
    case CHANGE_PROBE:
    case CHANGE_VOID:
        break;
    }
    g_array_append_vals(directory->garbage, &(SequenceRange){change->sequence, change->sequence}, 1);
}

static void put_range(Buffer *out, SequenceRange range)
{
    put_unsigned(out, range.first);
    put_unsigned(out, range.last - range.first);
}

static SequenceRange get_range(Reader *reader)
{
    uint64_t first = get_unsigned(reader);
    return (SequenceRange){first, first + get_unsigned(reader)};
}

void directory_save(const Directory *directory, Buffer *out)
{
    put_unsigned(out, g_hash_table_size(directory->files));
    GHashTableIter files;
    g_hash_table_iter_init(&files, directory->files);
    const char *name;
    for (GArray *extents; g_hash_table_iter_next(&files, (void **)&name, (void **)&extents);) {
        put_bytes(out, bytes_of(name));
        put_unsigned(out, extents->len);
        for (guint i = 0; i < extents->len; i++) {
            put_range(out, g_array_index(extents, Extent, i).messages);
            put_unsigned(out, g_array_index(extents, Extent, i).length);
        }
    }
    put_unsigned(out, directory->garbage->len);
    for (guint i = 0; i < directory->garbage->len; i++)
        put_range(out, g_array_index(directory->garbage, SequenceRange, i));
}

bool directory_load(Directory *directory, Bytes listing)
{
    Reader reader = reader_of(listing);
    for (size_t files = get_count(&reader); files > 0 && !reader.failed; files--) {
        Bytes text = get_bytes(&reader);
        g_autofree char *name = g_strndup(text.data, text.length);
        GArray *extents = file_named(directory, name);
        for (size_t count = get_count(&reader); count > 0; count--) {
            Extent extent = {.messages = get_range(&reader), .offset = extents_length(extents)};
            extent.length = get_unsigned(&reader);
            g_array_append_val(extents, extent);
        }
        directory->bytes += extents_length(extents);
    }
    for (size_t count = get_count(&reader); count > 0; count--) {
        SequenceRange range = get_range(&reader);
        g_array_append_val(directory->garbage, range);
    }
    return !reader.failed && reader_left(&reader) == 0;
}
