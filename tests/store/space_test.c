/* What the journal costs in disk, reads and index, at its real thresholds. */
#include "engine/store/journal_state.h"
#include "tests/store/fixture.h"

TestSuite(space, .init = fixture_start_full_size, .fini = fixture_end);

Test(space, a_new_folder_is_small)
{
    add(1, 100);
    cr_assert_lt(memory_disk_used(disk), 600 * KIB);
}

Test(space, disk_use_levels_off_though_every_segment_holds_something_kept)
{
    uint64_t most = 0;
    for (int i = 0; i < 600; i++) {
        add(1, 200 * KIB);
        add(2, 50);
        journal_trim(journal, 1, journal_cut_for_size(journal, 1, 2 * MIB));
        cr_assert(journal_maintain(journal, false, &error));
        most = MAX(most, memory_disk_used(disk));
    }
    cr_assert_lt(most, 20 * MIB);
    reopen();
    cr_assert_eq(count_records(2, 0), 600);
}

Test(space, padding_is_given_back)
{
    for (int i = 0; i < 3000; i++)
        add(1, 100);
    maintain_fully();
    cr_assert_lt(memory_disk_used(disk), 3 * MIB);
    cr_assert_eq(count_records(1, 0), 3000);
}

static void fill_then_delete(uint64_t capacity)
{
    memory_disk_set_capacity(disk, capacity);
    size_t kept = 0;
    while (try_add(1, 60 * KIB, 1, 0, false) && try_add(2, 20 * KIB, 1, 0, false))
        kept++;
    while (try_add(1, 10, 1, 0, false))
        continue;
    cr_assert_eq(error.kind, ERROR_FULL);
    cr_assert_gt(kept * 80 * KIB, capacity / 2);
    reopen();
    cr_assert(try_add(3, 10, 1, 0, true), "%s", error.detail);
    g_autofree char *state = g_strnfill(capacity, 's');
    cr_assert_not(journal_save_snapshot(journal, "large", bytes_of(state), &error));
    cr_assert(journal_save_snapshot(journal, "small", (Bytes){state, 100 * KIB}, &error), "%s", error.detail);
    cr_assert_not(try_add(1, 10, 1, 0, false), "the reserve is not for ordinary writes");
    journal_drop(journal, 1);
    maintain_fully();
    cr_assert_lt(memory_disk_used(disk), capacity * 6 / 10);
    add(1, 60 * KIB);
    reopen();
    cr_assert_eq(count_records(2, 0), kept);
}

Test(space, a_delete_frees_a_full_disk)
{
    fill_then_delete(40 * MIB);
}

Test(space, a_delete_frees_a_very_small_full_disk)
{
    fill_then_delete(4 * MIB);
}

Test(space, one_topic_among_many_is_read_alone_and_the_index_stays_small)
{
    enum {
        TOPICS = 1000,
        ROUNDS = 300
    };
    static Record records[TOPICS], *pointers[TOPICS];
    g_autofree char *body = g_strnfill(100, 'x');
    for (int i = 0; i < TOPICS; i++) {
        records[i] = (Record){.topic = i, .count = 1, .body = bytes_of(body), .body_hash = record_hash(bytes_of(body))};
        pointers[i] = &records[i];
    }
    for (int round = 0; round < ROUNDS; round++)
        cr_assert(journal_commit(journal, pointers, TOPICS, RESERVE_NONE, &error));
    maintain_fully();
    cr_assert_lt(memory_disk_content(disk, "checkpoint").length, TOPICS * ROUNDS * 2);
    uint64_t before = memory_disk_bytes_read(disk);
    cr_assert_eq(count_records(500, 0), ROUNDS);
    cr_assert_lt(memory_disk_bytes_read(disk) - before, 5 * KIB * ROUNDS);
}

static void expect_reads_of_about_one_record(size_t size, uint64_t records)
{
    for (uint64_t i = 0; i < records; i++)
        add(1, size);
    maintain_fully();
    reopen();
    for (uint64_t ordinal = 1; ordinal <= records; ordinal += 7) {
        uint64_t before = memory_disk_bytes_read(disk);
        JournalCursor *cursor = journal_cursor_open_span(journal, 1, ordinal, UINT64_MAX);
        const Record *record = journal_cursor_next(cursor, &error);
        cr_assert_eq(record->ordinal, ordinal);
        journal_cursor_close(cursor);
        cr_assert_leq(memory_disk_bytes_read(disk) - before, 72 * KIB);
    }
}

Test(space, a_large_record_amid_a_run_is_read_alone)
{
    expect_reads_of_about_one_record(60 * KIB, 300);
}

Test(space, a_small_record_amid_a_run_is_read_without_those_before_it)
{
    expect_reads_of_about_one_record(8000, 1500);
}

Test(space, a_short_span_of_scattered_records_fetches_no_more)
{
    for (int i = 0; i < 200; i++) {
        add(1, 100);
        add(2, 50 * KIB);
    }
    reopen();
    uint64_t before = memory_disk_bytes_read(disk);
    JournalCursor *cursor = journal_cursor_open_span(journal, 1, 70, 71);
    cr_assert_eq(journal_cursor_next(cursor, &error)->ordinal, 70);
    cr_assert_eq(journal_cursor_next(cursor, &error)->ordinal, 71);
    cr_assert_null(journal_cursor_next(cursor, &error));
    journal_cursor_close(cursor);
    cr_assert_leq(memory_disk_bytes_read(disk) - before, 12 * KIB);
}

Test(space, a_reader_at_the_tail_causes_no_reads)
{
    add(1, 100);
    count_records(1, 0);
    uint64_t before = memory_disk_bytes_read(disk);
    for (uint64_t ordinal = 2; ordinal < 100; ordinal++) {
        add(1, 100 * KIB);
        add(2, 100 * KIB);
        cr_assert_eq(count_records(1, journal_seek(journal, 1, ordinal)), 1);
    }
    cr_assert_eq(memory_disk_bytes_read(disk), before);
    cr_assert_leq(journal->cache.bytes, 4 * MIB);
}

Test(space, trimming_by_age_is_at_most_an_eighth_late)
{
    for (Millis now = 0; now < 30 * DAY; now += HOUR) {
        cr_assert(try_add(1, 10, 1, now, false));
        journal_trim(journal, 1, journal_cut_for_age(journal, 1, now - 7 * DAY));
        TopicInfo info = journal_topic(journal, 1);
        cr_assert_geq(info.next_ordinal - info.first_ordinal, (uint64_t)MIN(now / HOUR, 7 * 24) + 1);
        cr_assert_leq(info.next_ordinal - info.first_ordinal, 8 * 24 + 1);
        if (info.first_ordinal > 1)
            cr_assert_eq(info.trimmed_through, (Millis)(info.first_ordinal - 2) * HOUR);
    }
    journal_trim(journal, 1, journal_cut_for_age(journal, 1, 31 * DAY));
    maintain_fully();
    reopen();
    TopicInfo info = journal_topic(journal, 1);
    cr_assert(info.first_ordinal == 721 && info.next_ordinal == 721 && info.bytes == 0 && info.kept_from > info.last);
}

Test(space, trimming_by_size_keeps_most_of_what_it_may_and_always_the_newest)
{
    for (int i = 0; i < 500; i++) {
        add(1, 1000);
        journal_trim(journal, 1, journal_cut_for_size(journal, 1, 100000));
    }
    uint64_t bytes = journal_topic(journal, 1).bytes;
    cr_assert(bytes > 85000 && bytes <= 100000);
    add(1, 200000);
    journal_trim(journal, 1, journal_cut_for_size(journal, 1, 100000));
    cr_assert_eq(count_records(1, 0), 1);
}
