/* The file system calls that the folder store makes, so that tests can fail them and cut the power.
 * Each is for any thread, and returns a negated errno when it fails. */
#pragma once

#include "engine/store/folder_store.h"

#include <glib.h>

enum {
    DISK_BLOCK = 4096
};

typedef enum {
    DISK_READ = 0,
    DISK_WRITE = 1 << 0, /* creates the file, for its owner alone, if it is missing */
    DISK_DIRECT = 1 << 1 /* past the page cache where that is possible; memory, offsets and lengths are whole blocks */
} DiskMode;

struct Disk {
    /* Durably creates the folder and its parents if need be, and returns a handle that holds its lock.
     * -EWOULDBLOCK if someone else does. */
    int (*open_folder)(Disk *disk, const char *path);
    /* Appends the names in the folder, each for g_free. */
    int (*list)(Disk *disk, int folder, GPtrArray *names);
    int (*open)(Disk *disk, int folder, const char *name, DiskMode mode);
    int64_t (*size)(Disk *disk, int folder, const char *name);
    int (*rename)(Disk *disk, int folder, const char *from, const char *to);
    int (*remove)(Disk *disk, int folder, const char *name);
    int (*sync_folder)(Disk *disk, int folder);

    /* Returns how much was read, which is short only at the end of the file. */
    int64_t (*read)(Disk *disk, int file, uint64_t offset, char *out, size_t length);
    int (*write)(Disk *disk, int file, uint64_t offset, Bytes data);
    /* Claims space for the file's first `length` bytes, and lengthens it with zeros if it is shorter. */
    int (*allocate)(Disk *disk, int file, uint64_t length);
    int (*truncate)(Disk *disk, int file, uint64_t length);
    int (*sync)(Disk *disk, int file);
    void (*close)(Disk *disk, int handle);
};
