#include "tests/store/fixture.h"

#include <errno.h>
#include <inttypes.h>

#define FIRST_SEGMENT "0000000000001000.log"

TestSuite(damage, .init = fixture_start_tiny, .fini = fixture_end);

static void flip(const char *name, size_t offset)
{
    Bytes content = memory_disk_content(disk, name);
    cr_assert_lt(offset, content.length);
    g_autofree char *copy = g_memdup2(content.data, content.length);
    copy[offset] ^= 0x10;
    memory_disk_put(disk, name, (Bytes){copy, content.length});
}

static void expect_error(const char *words)
{
    cr_assert_eq(error.kind, ERROR_IO);
    cr_assert(strstr(error.detail, words), "\"%s\" lacks \"%s\"", error.detail, words);
}

static char *digest_of_folder()
{
    g_auto(GStrv) names = memory_disk_names(disk);
    GString *digest = g_string_new("");
    for (char **name = names; *name; name++)
        g_string_append_printf(digest, "%s %" PRIx64 "\n", *name, record_hash(memory_disk_content(disk, *name)));
    return g_string_free(digest, false);
}

static void expect_refusal(const char *words)
{
    g_autofree char *before = digest_of_folder();
    cr_assert_not(try_reopen());
    expect_error(words);
    g_autofree char *after = digest_of_folder();
    cr_assert_str_eq(before, after);
}

Test(damage, a_torn_tail_is_cut_off_and_written_over)
{
    add(1, 100);
    Position torn = add(1, 9000);
    flip(FIRST_SEGMENT, 4096 + 5000);
    reopen();
    cr_assert_eq(count_records(1, 0), 1);
    cr_assert_eq(add(1, 10), torn);
    reopen();
    cr_assert_eq(count_records(1, 0), 2);
}

Test(damage, any_byte_of_an_earlier_commit_stops_the_start)
{
    add(1, 100);
    add(1, 100);
    add(1, 100);
    for (size_t offset = 4096; offset < 8192; offset += offset < 4400 ? 1 : 97) {
        flip(FIRST_SEGMENT, offset);
        expect_refusal("data/" FIRST_SEGMENT " is damaged at offset 4");
        flip(FIRST_SEGMENT, offset);
    }
    reopen();
}

Test(damage, the_last_commit_is_not_taken_for_torn_once_a_checkpoint_covers_it)
{
    add(1, 100);
    maintain_fully();
    flip(FIRST_SEGMENT, 80);
    expect_refusal(FIRST_SEGMENT " is damaged at offset 32");
}

Test(damage, an_old_record_fails_its_read_and_its_compaction)
{
    add(1, 100);
    for (int i = 0; i < 100; i++)
        add(2, 4000);
    maintain_fully();
    flip(FIRST_SEGMENT, 80);
    reopen();
    cr_assert_eq(count_records(2, 0), 100);
    cr_assert_eq(count_records(1, 0), 0);
    expect_error(FIRST_SEGMENT " is damaged at offset 32");
    journal_drop(journal, 2);
    cr_assert_not(journal_maintain(journal, true, &error));
    expect_error(FIRST_SEGMENT " is damaged at offset 32");
}

Test(damage, any_file_that_is_missing_or_cut_short_stops_the_start)
{
    for (int i = 0; i < 60; i++)
        add(1, 4000);
    maintain_fully();
    shut();
    g_auto(GStrv) names = memory_disk_names(disk);
    cr_assert_gt(g_strv_length(names), 8);
    for (char **name = names; *name; name++) {
        if (g_str_equal(*name, "reserve"))
            continue;
        Bytes content = memory_disk_content(disk, *name);
        g_autofree char *copy = g_memdup2(content.data, content.length);
        memory_disk_put(disk, *name, (Bytes){copy, content.length / 2});
        expect_refusal(*name);
        memory_disk_put(disk, *name, (Bytes){});
        if (!g_str_equal(*name, "checkpoint")) /* which can be rebuilt while the log is whole */
            expect_refusal("backup");
        memory_disk_put(disk, *name, (Bytes){copy, content.length});
    }
    reopen();
    cr_assert_eq(count_records(1, 0), 60);
}

Test(damage, a_missing_checkpoint_stops_the_start_once_segments_were_removed)
{
    for (int i = 0; i < 20; i++)
        add(1, 4000);
    journal_drop(journal, 1);
    maintain_fully();
    memory_disk_put(disk, "checkpoint", (Bytes){});
    expect_refusal("lacks its checkpoint");
}

Test(damage, a_snapshot_names_its_file)
{
    cr_assert(journal_save_snapshot(journal, "q-1", bytes_of("state"), &error));
    flip("q-1.snapshot", 2);
    Buffer content = {};
    cr_assert_not(journal_load_snapshot(journal, "q-1", &content, &error));
    expect_error("data/q-1.snapshot is damaged");
}

Test(damage, a_newer_format_is_refused_untouched)
{
    add(1, 100);
    memory_disk_put(disk, "format", bytes_of("tidemark 2\n"));
    memory_disk_put(disk, "tidemark-0.tmp", bytes_of("theirs"));
    expect_refusal("format version 2");
}

Test(damage, nothing_is_written_after_a_failed_sync)
{
    add(1, 100);
    memory_disk_fail_call(disk, memory_disk_calls(disk) + 2, ENOSPC);
    cr_assert_not(try_add(1, 100, 1, 0, true));
    expect_error("cannot sync data/" FIRST_SEGMENT);
    uint64_t calls = memory_disk_calls(disk);
    cr_assert_not(try_add(1, 100, 1, 0, true));
    cr_assert_eq(memory_disk_calls(disk), calls);
    cr_assert_eq(count_records(1, 0), 1);
}
