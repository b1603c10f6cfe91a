/* Spoils a data folder as the input says, then opens, reads and compacts it.
 *
 * Bytes changed at random must be noticed or harmless. Changes to the checkpoint are also sealed anew, so that its
 * reader meets them; then only memory safety is asked for. The input is tried as a broker's listing too. */
#include "engine/store/jetstream/directory.h"
#include "engine/store/journal_state.h"
#include "tests/support/ledger.h"
#include "tests/support/memory_disk.h"

enum {
    SEAL_BYTES = 16
};

static MemoryDisk *original;
static Ledger ledger;

static void fill_original()
{
    original = memory_disk_new();
    ledger = ledger_new(2);
    ledger.largest_body = 6000;
    g_assert_true(ledger_open(&ledger, memory_disk_open_tiny(original, &ledger.error)));
    for (int step = 0; step < 80; step++)
        g_assert_true(ledger_step(&ledger));
    g_assert_true(journal_maintain(ledger.journal, true, &ledger.error));
    for (int i = 0; i < 3; i++)
        g_assert_true(ledger_commit(&ledger));
    ledger_close(&ledger);
}

/* Each edit is a file, an offset and a byte; a zero byte cuts the file off there. */
static void spoil(MemoryDisk *disk, char **names, Reader *edits)
{
    while (reader_left(edits) > 0) {
        const char *name = names[get_unsigned(edits) % g_strv_length(names)];
        Bytes content = memory_disk_content(disk, name);
        uint64_t offset = get_unsigned(edits);
        char byte = *get_raw(edits, 1).data;
        if (content.length == 0)
            continue;
        g_autofree char *copy = g_memdup2(content.data, content.length);
        copy[offset % content.length] ^= byte;
        memory_disk_put(disk, name, (Bytes){copy, byte ? content.length : offset % content.length});
    }
}

static void reseal_checkpoint(MemoryDisk *disk)
{
    Error error;
    Log log;
    log_init(&log, memory_disk_open_tiny(disk, &error));
    Bytes content = memory_disk_content(disk, CHECKPOINT_NAME);
    content.length -= MIN(content.length, SEAL_BYTES);
    g_assert_true(sealed_save(&log, CHECKPOINT_NAME, content, RESERVE_ALL, &error));
    log_close(&log);
}

static void read_all(Journal *journal, Journal *truth)
{
    Error error;
    JournalCursor *cursor = journal_cursor_open(journal, nullptr, 0, 0);
    for (const Record *record; (record = journal_cursor_next(cursor, &error));) {
        if (!truth || record->position < journal_topic(truth, record->topic).kept_from)
            continue;
        JournalCursor *other = journal_cursor_open(truth, &record->topic, 1, record->position);
        const Record *expected = journal_cursor_next(other, &error);
        g_assert_true(expected && expected->position == record->position && expected->ordinal == record->ordinal);
        g_assert_true(bytes_equal(expected->head, record->head) && bytes_equal(expected->body, record->body));
        journal_cursor_close(other);
    }
    journal_cursor_close(cursor);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!original) {
        fill_original();
        g_assert_true(ledger_open(&ledger, memory_disk_open_tiny(original, &ledger.error)));
    }
    Bytes input = {(const char *)data, size};
    Directory directory;
    directory_init(&directory);
    (void)directory_load(&directory, input);
    directory_free(&directory);

    MemoryDisk *disk = memory_disk_new();
    g_auto(GStrv) names = memory_disk_names(original);
    for (char **name = names; *name; name++)
        memory_disk_put(disk, *name, memory_disk_content(original, *name));
    Reader edits = reader_of(input);
    bool resealed = get_unsigned(&edits) % 2;
    spoil(disk, resealed ? (char *[]){CHECKPOINT_NAME, nullptr} : names, &edits);
    if (resealed)
        reseal_checkpoint(disk);

    Error error;
    Store *store = memory_disk_open_tiny(disk, &error);
    Journal *journal = store ? journal_open(store, &error) : nullptr;
    if (journal) {
        read_all(journal, resealed ? nullptr : ledger.journal);
        journal_drop(journal, 0);
        (void)journal_maintain(journal, true, &error);
        read_all(journal, resealed ? nullptr : ledger.journal);
        journal_close(journal);
    }
    memory_disk_free(disk);
    return 0;
}
