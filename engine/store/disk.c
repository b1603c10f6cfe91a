#include "engine/store/disk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static int or_errno(int result)
{
    return result < 0 ? -errno : result;
}

static int open_directory(int parent, const char *path)
{
    return or_errno(openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the path is */
static int make_folder(const char *path)
{
    if (access(path, F_OK) == 0)
        return 0;
    if (errno != ENOENT)
        return -errno;
    g_autofree char *parent_path = g_path_get_dirname(path);
    int result = make_folder(parent_path);
    if (result < 0)
        return result;
    if (mkdir(path, S_IRWXU) < 0 && errno != EEXIST)
        return -errno;
    int parent = open_directory(AT_FDCWD, parent_path);
    if (parent < 0)
        return parent;
    result = or_errno(fsync(parent));
    close(parent);
    return result;
}

static int real_list(Disk *disk [[maybe_unused]], int folder, GPtrArray *names)
{
    struct dirent **entries;
    int count = or_errno(scandirat(folder, ".", &entries, nullptr, nullptr));
    if (count < 0)
        return count;
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            g_ptr_array_add(names, g_strdup(entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return 0;
}

/* An empty folder was made for this purpose, so it becomes private. One that cannot, such as a volume that belongs to
 * another user, still holds only private files. */
static void restrict_if_empty(Disk *disk, int folder)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (real_list(disk, folder, names) == 0 && names->len == 0)
        (void)fchmod(folder, S_IRWXU);
}

static int real_open_folder(Disk *disk, const char *path)
{
    int result = make_folder(path);
    int folder = result < 0 ? result : open_directory(AT_FDCWD, path);
    if (folder < 0)
        return folder;
    result = or_errno(flock(folder, LOCK_EX | LOCK_NB));
    if (result < 0) {
        close(folder);
        return result;
    }
    restrict_if_empty(disk, folder);
    return folder;
}

static int real_open(Disk *disk [[maybe_unused]], int folder, const char *name, DiskMode mode)
{
    int flags = O_CLOEXEC | (mode & DISK_WRITE ? O_RDWR | O_CREAT : O_RDONLY);
    int file = or_errno(openat(folder, name, flags, S_IRUSR | S_IWUSR));
    if (file >= 0 && (mode & DISK_DIRECT))
        (void)fcntl(file, F_SETFL, O_DIRECT); /* a file system that refuses stays buffered, which is as safe */
    return file;
}

static int64_t real_size(Disk *disk [[maybe_unused]], int folder, const char *name)
{
    struct stat status;
    return fstatat(folder, name, &status, 0) < 0 ? -errno : status.st_size;
}

static int real_rename(Disk *disk [[maybe_unused]], int folder, const char *from, const char *to)
{
    return or_errno(renameat(folder, from, folder, to));
}

static int real_remove(Disk *disk [[maybe_unused]], int folder, const char *name)
{
    return or_errno(unlinkat(folder, name, 0));
}

static int real_sync_folder(Disk *disk [[maybe_unused]], int folder)
{
    return or_errno(fsync(folder));
}

static int64_t real_read(Disk *disk [[maybe_unused]], int file, uint64_t offset, char *out, size_t length)
{
    size_t done = 0;
    while (done < length) {
        ssize_t count = TEMP_FAILURE_RETRY(pread(file, out + done, length - done, (off_t)(offset + done)));
        if (count < 0)
            return -errno;
        done += (size_t)count;
        /* Only the end of a file gives a part of a block, and a direct read could not go on from there. */
        if (count == 0 || count % DISK_BLOCK)
            break;
    }
    return (int64_t)done;
}

static int real_write(Disk *disk [[maybe_unused]], int file, uint64_t offset, Bytes data)
{
    for (size_t done = 0; done < data.length;) {
        ssize_t count = TEMP_FAILURE_RETRY(pwrite(file, data.data + done, data.length - done, (off_t)(offset + done)));
        if (count < 0)
            return -errno;
        done += (size_t)count;
    }
    return 0;
}

static int real_allocate(Disk *disk [[maybe_unused]], int file, uint64_t length)
{
    return -posix_fallocate(file, 0, (off_t)length);
}

static int real_truncate(Disk *disk [[maybe_unused]], int file, uint64_t length)
{
    return or_errno(ftruncate(file, (off_t)length));
}

static int real_sync(Disk *disk [[maybe_unused]], int file)
{
    return or_errno(fdatasync(file));
}

static void real_close(Disk *disk [[maybe_unused]], int handle)
{
    close(handle);
}

Disk *disk_real()
{
    static Disk real = {
        .open_folder = real_open_folder,
        .list = real_list,
        .open = real_open,
        .size = real_size,
        .rename = real_rename,
        .remove = real_remove,
        .sync_folder = real_sync_folder,
        .read = real_read,
        .write = real_write,
        .allocate = real_allocate,
        .truncate = real_truncate,
        .sync = real_sync,
        .close = real_close,
    };
    return &real;
}
