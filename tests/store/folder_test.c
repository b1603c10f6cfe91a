/* The store on the real file system. */
#include "engine/store/store.h"
#include "tests/support/ledger.h"
#include "tests/support/memory_disk.h"

#include <criterion/criterion.h>
#include <glib/gstdio.h>

static char *parent, *path;

static void make_parent()
{
    parent = g_dir_make_tmp("tidemark-XXXXXX", nullptr);
    path = g_build_filename(parent, "data", nullptr);
}

static void remove_all()
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, nullptr);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *file = g_build_filename(path, name, nullptr);
        cr_assert_eq(g_remove(file), 0);
    }
    cr_assert(g_remove(path) == 0 && g_remove(parent) == 0);
    g_free(parent);
    g_free(path);
}

TestSuite(folder, .init = make_parent, .fini = remove_all);

static unsigned mode_of(const char *name)
{
    g_autofree char *file = g_build_filename(path, name, nullptr);
    GStatBuf status;
    cr_assert_eq(g_stat(file, &status), 0);
    return status.st_mode & 0777;
}

static int count_descriptors()
{
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, nullptr);
    int count = 0;
    while (g_dir_read_name(folder))
        count++;
    return count;
}

Test(folder, keeps_everything_in_private_files_with_two_descriptors)
{
    Ledger ledger = ledger_new(3);
    int descriptors = count_descriptors();
    for (int life = 0; life < 3; life++) {
        Store *store = folder_store_open(disk_real(), path, &ledger.error);
        cr_assert(store, "%s", ledger.error.detail);
        store_make_tiny(store);
        cr_assert(ledger_open(&ledger, store), "%s", ledger.error.detail);
        for (int step = 0; step < 100; step++)
            cr_assert(ledger_step(&ledger), "%s", ledger.error.detail);
        ledger_check(&ledger);
        cr_assert_eq(count_descriptors(), descriptors + 2);
        ledger_close(&ledger);
    }
    ledger_free(&ledger);
    cr_assert_eq(mode_of("."), 0700);
    g_autoptr(GDir) folder = g_dir_open(path, 0, nullptr);
    for (const char *name; (name = g_dir_read_name(folder));)
        cr_assert_eq(mode_of(name), 0600);
}

Test(folder, is_locked_against_a_second_server)
{
    Error error;
    cr_assert_eq(g_mkdir(path, 0755), 0);
    Store *first = folder_store_open(disk_real(), path, &error);
    cr_assert_eq(mode_of("."), 0700);
    cr_assert_null(folder_store_open(disk_real(), path, &error));
    cr_assert(strstr(error.detail, "in use by another server"));
    store_close(first);
    store_close(folder_store_open(disk_real(), path, &error));
}

Test(folder, a_path_that_is_a_file_is_explained)
{
    Error error;
    cr_assert(g_file_set_contents(path, "", 0, nullptr));
    cr_assert_null(folder_store_open(disk_real(), path, &error));
    cr_assert(strstr(error.detail, path) && strstr(error.detail, "Not a directory"));
}
