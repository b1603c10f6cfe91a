/* Starts the runtime on a journal whose checksums are right and whose content is not: the input edits the catalog's
 * snapshots, and appends edited copies of real records. The start may be refused; if it is not, the runtime must work.
 */
#include "engine/base/size.h"
#include "engine/runtime/records.h"
#include "tests/support/rig.h"

#include <glib.h>

enum {
    MOST_CHANGES = 8,
    MOST_STEPS = 200, /* edited definitions may feed each other for ever */
    TOPICS = 64
};

#define COUNTING(more)                                                                                       \
    "{'name':'q','stream':'s','time':{'field':'t','unit':'s'},'watermark':{'delay':'0s'},'into':'out'," more \
    "'window':{'type':'tumbling','size':'10s'},'aggregates':{'n':'count(*)'}}"

static Rig *original;
static GArray *records; /* of Record: all that the original has had since its snapshot */

static void post_keyed(Rig *rig, const char *key, const char *events)
{
    Answer answer;
    rig_submit(rig, (BatchOptions){"s", "a", key, .wait = true}, events, &answer);
    rig_await(rig, &answer);
}

/* Writes a record of nearly every type. */
static void play_story(Rig *rig, const char *definition, const char *key)
{
    g_assert_true(rig_define(rig, definition, true));
    g_assert_true(rig_define(rig, "{'name':'brief','stream':['s','out'],'into':'gone'}", false));
    Subscription kept = {.query = "q", .settings = "{}"}, brief = kept;
    g_assert_true(runtime_subscribe(rig->runtime, &kept, true, &rig->error));
    g_assert_true(runtime_subscribe(rig->runtime, &brief, true, &rig->error));
    post_keyed(rig, key, "{'t':1} {'t':12} {}");
    post_keyed(rig, key + 1, "{'t':15}");
    Answer answer;
    runtime_record_progress(rig->runtime, kept.id, &kept.progress, answer_into(&answer));
    rig_signal(rig, "q", INPUT_FIRE);
    rig_settle(rig);
    g_assert_true(runtime_unsubscribe(rig->runtime, brief.id, &rig->error));
    g_assert_true(runtime_delete_query(rig->runtime, "brief", &rig->error));
    g_assert_true(runtime_delete_stream(rig->runtime, "gone", &rig->error));
}

static Journal *open_journal(Rig *rig)
{
    return journal_open(memory_disk_open_tiny(rig->disk, &rig->error), &rig->error);
}

static void fill_original()
{
    Rig *rig = original = rig_new();
    rig->options.max_keys = 16;
    rig->options.snapshot_input = KIB;
    g_assert_true(rig_open(rig));
    play_story(rig, COUNTING(""), "ab");
    rig_close(rig);
    rig->options.snapshot_input = GIB;
    g_assert_true(rig_open(rig));
    play_story(rig, COUNTING("'having':'n > 0',"), "cd");
    rig_kill(rig);

    records = g_array_new(false, false, sizeof(Record));
    Journal *journal = open_journal(rig);
    JournalCursor *cursor = journal_cursor_open(journal, nullptr, 0, 0);
    for (const Record *record; (record = journal_cursor_next(cursor, &rig->error));) {
        Record copy = *record;
        copy.head.data = arena_copy(&rig->memory, record->head);
        copy.body.data = arena_copy(&rig->memory, record->body);
        g_array_append_val(records, copy);
    }
    journal_cursor_close(cursor);
    journal_close(journal);
}

static uint8_t next_byte(Reader *edits)
{
    return reader_left(edits) ? (uint8_t)*get_raw(edits, 1).data : 0;
}

/* Each edit keeps some bytes, leaves some out and puts others in. */
static Buffer edited(Bytes content, Reader *edits)
{
    Buffer out = {};
    Reader rest = reader_of(content);
    for (int left = next_byte(edits) % 4; left > 0; left--) {
        size_t kept = get_unsigned(edits) % (reader_left(&rest) + 1);
        buffer_append(&out, get_raw(&rest, kept).data, kept);
        get_raw(&rest, next_byte(edits) % (reader_left(&rest) + 1));
        for (int added = next_byte(edits) % 16; added > 0; added--)
            buffer_append_byte(&out, (char)next_byte(edits));
    }
    Bytes tail = get_raw(&rest, reader_left(&rest));
    buffer_append(&out, tail.data, tail.length);
    return out;
}

static void edit_snapshot(Journal *journal, const char *name, Reader *edits)
{
    Error error;
    Buffer content = {};
    g_assert_true(journal_load_snapshot(journal, name, &content, &error));
    Buffer changed = edited((Bytes){buffer_text(&content), content.length}, edits);
    g_assert_true(journal_save_snapshot(journal, name, buffer_bytes(&changed), &error));
    buffer_free(&content);
    buffer_free(&changed);
}

static void append_record(Journal *journal, Reader *edits)
{
    Record record = g_array_index(records, Record, next_byte(edits) % records->len);
    record.type ^= next_byte(edits) % 32;
    record.topic ^= next_byte(edits) % TOPICS;
    record.count ^= next_byte(edits) % 4;
    record.at = journal_last_stamp(journal);
    Buffer head = edited(record.head, edits), body = edited(record.body, edits);
    record.head = buffer_bytes(&head);
    record.body = buffer_bytes(&body);
    record.body_hash = record_hash(record.body);
    g_assert_true(journal_commit(journal, (Record *[]){&record}, 1, RESERVE_NONE, &(Error){}));
    buffer_free(&head);
    buffer_free(&body);
}

static void spoil(Rig *rig, Reader edits)
{
    Journal *journal = open_journal(rig);
    for (int changes = 0; changes < MOST_CHANGES && reader_left(&edits); changes++) {
        uint8_t kind = next_byte(&edits) % 4;
        if (kind < 2)
            edit_snapshot(journal, kind ? "keys-0" : "catalog", &edits);
        else
            append_record(journal, &edits);
    }
    journal_close(journal);
}

static void work_a_while(Rig *rig)
{
    for (int step = 0; step < MOST_STEPS && runtime_step(rig->runtime); step++)
        continue;
}

static void use(Rig *rig, Answer *answer)
{
    rig_submit(rig, (BatchOptions){"s", "a", "new", .wait = true}, "{'t':40}", answer);
    work_a_while(rig);
    TextList queries = runtime_query_names(rig->runtime, &rig->memory);
    for (size_t i = 0; i < queries.count; i++) {
        rig_query(rig, queries.items[i]);
        rig_feed(rig, queries.items[i], FEED_RESULTS, AFTER_OLDEST);
    }
    runtime_subscriptions(rig->runtime, nullptr, &rig->memory, &(size_t){});
    rig->now = (Stamp){rig->now.wall + 8 * DAY, rig->now.service + 8 * DAY};
    work_a_while(rig);
    runtime_delete_query(rig->runtime, "q", &rig->error);
    TextList streams = runtime_stream_names(rig->runtime, &rig->memory);
    for (size_t i = 0; i < streams.count; i++) {
        rig_stream(rig, streams.items[i]);
        runtime_delete_stream(rig->runtime, streams.items[i], &rig->error);
    }
    work_a_while(rig);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!original)
        fill_original();
    Rig *rig = rig_new();
    g_auto(GStrv) names = memory_disk_names(original->disk);
    for (char **name = names; *name; name++)
        memory_disk_put(rig->disk, *name, memory_disk_content(original->disk, *name));
    spoil(rig, reader_of((Bytes){(const char *)data, size}));
    Answer answer;
    if (rig_open(rig)) {
        use(rig, &answer);
        rig_kill(rig);
        g_assert_true(answer.given);
    } else {
        g_assert_true(size > 0 && rig->error.kind == ERROR_IO);
    }
    rig_free(rig);
    return 0;
}
