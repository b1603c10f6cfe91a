#include "tests/store/fixture.h"

MemoryDisk *disk;
Journal *journal;
Error error;
static bool tiny;

void shut()
{
    if (journal)
        journal_close(journal);
    journal = nullptr;
}

bool try_reopen()
{
    shut();
    Store *store =
        tiny ? memory_disk_open_tiny(disk, &error) : folder_store_open(memory_disk_interface(disk), "data", &error);
    journal = store ? journal_open(store, &error) : nullptr;
    return journal != nullptr;
}

void reopen()
{
    cr_assert(try_reopen(), "%s", error.detail);
}

void fixture_start_full_size()
{
    disk = memory_disk_new();
    reopen();
}

void fixture_start_tiny()
{
    tiny = true;
    fixture_start_full_size();
}

void fixture_end()
{
    shut();
    memory_disk_free(disk);
}

Position try_add(Topic topic, size_t length, size_t records, Millis wall, bool essential)
{
    g_autofree char *body = g_strnfill(length, 'x');
    g_autofree Record *all = g_new(Record, records);
    g_autofree Record **pointers = g_new(Record *, records);
    for (size_t i = 0; i < records; i++) {
        all[i] = (Record){.topic = topic, .count = 1, .at = {wall, wall}, .body = {body, length}};
        all[i].body_hash = record_hash(all[i].body);
        pointers[i] = &all[i];
    }
    return journal_commit(journal, pointers, records, essential ? RESERVE_ALL : RESERVE_NONE, &error)
               ? all[records - 1].position
               : 0;
}

Position add(Topic topic, size_t length)
{
    Position position = try_add(topic, length, 1, 0, false);
    cr_assert(position, "%s", error.detail);
    return position;
}

size_t count_records(Topic topic, Position from)
{
    JournalCursor *cursor = journal_cursor_open(journal, &topic, 1, from);
    size_t count = 0;
    while (journal_cursor_next(cursor, &error))
        count++;
    journal_cursor_close(cursor);
    return count;
}

void maintain_fully()
{
    cr_assert(journal_maintain(journal, true, &error), "%s", error.detail);
    for (int round = 0; journal_needs_maintenance(journal); round++)
        cr_assert(round < 100 && journal_maintain(journal, false, &error), "%s", error.detail);
}
