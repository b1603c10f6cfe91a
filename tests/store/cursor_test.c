#include "tests/store/fixture.h"

#include <stdatomic.h>

TestSuite(cursor, .init = fixture_start_tiny, .fini = fixture_end);

Test(cursor, goes_on_after_the_end_and_finds_new_topics)
{
    JournalCursor *cursor = journal_cursor_open(journal, nullptr, 0, 0);
    for (Topic topic = 1; topic < 4; topic++) {
        cr_assert_null(journal_cursor_next(cursor, &error));
        cr_assert_eq(error.kind, ERROR_NONE);
        Position position = add(topic, 0);
        const Record *record = journal_cursor_next(cursor, &error);
        cr_assert_eq(record->position, position);
        cr_assert_arr_eq(record->body.data, (char[RECORD_PADDING]){}, RECORD_PADDING);
    }
    journal_cursor_close(cursor);
}

Test(cursor, follows_records_that_compaction_moves_from_under_it)
{
    for (int i = 0; i < 100; i++) {
        add(1, 300);
        add(2, 4000);
    }
    maintain_fully();
    JournalCursor *cursor = journal_cursor_open(journal, &(Topic){1}, 1, 0);
    cr_assert_eq(journal_cursor_next(cursor, &error)->ordinal, 1);
    journal_drop(journal, 2);
    maintain_fully();
    cr_assert_lt(memory_disk_used(disk), 150 * KIB);
    for (uint64_t ordinal = 2; ordinal <= 100; ordinal++)
        cr_assert_eq(journal_cursor_next(cursor, &error)->ordinal, ordinal);
    journal_cursor_close(cursor);
}

enum {
    CONTENDED_RECORDS = 3000
};

static atomic_bool finished;

static void *keep_maintaining(void *unused [[maybe_unused]])
{
    Error failure;
    while (!finished) {
        journal_trim(journal, 2, journal_cut_for_size(journal, 2, 10000));
        if (!journal_maintain(journal, false, &failure))
            g_error("%s", failure.detail);
        g_thread_yield();
    }
    return nullptr;
}

static void *keep_reading(void *unused [[maybe_unused]])
{
    Error failure;
    JournalCursor *cursor = journal_cursor_open(journal, (Topic[]){1, 2}, 2, 0);
    for (uint64_t ordinal = 1; ordinal <= CONTENDED_RECORDS;) {
        const Record *record = journal_cursor_next(cursor, &failure);
        if (failure.kind != ERROR_NONE)
            g_error("%s", failure.detail);
        if (!record)
            g_thread_yield();
        else if (record->topic == 1)
            g_assert_cmpuint(record->ordinal, ==, ordinal++);
    }
    journal_cursor_close(cursor);
    return nullptr;
}

Test(cursor, misses_nothing_while_other_threads_commit_and_compact)
{
    GThread *maintainer = g_thread_new("maintain", keep_maintaining, nullptr);
    GThread *reader = g_thread_new("read", keep_reading, nullptr);
    for (int i = 0; i < CONTENDED_RECORDS; i++) {
        add(2, 3000);
        add(1, 40);
    }
    g_thread_join(reader);
    finished = true;
    g_thread_join(maintainer);
    reopen();
    cr_assert_eq(count_records(1, 0), CONTENDED_RECORDS);
}
