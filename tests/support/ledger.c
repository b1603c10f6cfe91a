#include "tests/support/ledger.h"

typedef struct {
    Record record; /* without its bytes, which follow from the seed */
    uint32_t seed;
} Entry;

static char *make_bytes(uint32_t seed, size_t length)
{
    char *data = g_malloc(length + 1);
    for (size_t i = 0; i < length; i++)
        data[i] = (char)((seed + i) * 2654435761U >> 24);
    return data;
}

static bool has_bytes(Bytes bytes, uint32_t seed, size_t length)
{
    g_autofree char *expected = make_bytes(seed, length);
    return bytes_equal(bytes, (Bytes){expected, length});
}

static uint32_t pick(Ledger *ledger, uint32_t choices)
{
    return g_rand_int(ledger->random) % choices;
}

Ledger ledger_new(uint32_t seed)
{
    return (Ledger){.random = g_rand_new_with_seed(seed),
                    .largest_body = 40000,
                    .entries = g_array_new(false, false, sizeof(Entry)),
                    .in_doubt = g_array_new(false, false, sizeof(Entry))};
}

void ledger_close(Ledger *ledger)
{
    if (ledger->journal)
        journal_close(ledger->journal);
    ledger->journal = nullptr;
}

void ledger_free(Ledger *ledger)
{
    ledger_close(ledger);
    g_rand_free(ledger->random);
    g_array_unref(ledger->entries);
    g_array_unref(ledger->in_doubt);
}

static Entry random_entry(Ledger *ledger)
{
    Entry entry = {.seed = g_rand_int(ledger->random)};
    Record *record = &entry.record;
    record->topic = pick(ledger, 1 + pick(ledger, LEDGER_TOPICS));
    record->type = (uint8_t)pick(ledger, 256);
    record->count = pick(ledger, 4);
    record->at = (Stamp){ledger->now, ledger->now / 2};
    record->head.length = pick(ledger, 20);
    record->body.length = pick(ledger, pick(ledger, 12) ? 100 : ledger->largest_body);
    record->head.data = make_bytes(~entry.seed, record->head.length);
    record->body.data = make_bytes(entry.seed, record->body.length);
    record->body_hash = record_hash(record->body);
    return entry;
}

bool ledger_commit(Ledger *ledger)
{
    Entry entries[8];
    Record *records[G_N_ELEMENTS(entries)];
    guint count = 1 + pick(ledger, G_N_ELEMENTS(entries));
    ledger->now += 1 + pick(ledger, 300);
    for (guint i = 0; i < count; i++) {
        entries[i] = random_entry(ledger);
        records[i] = &entries[i].record;
    }
    bool committed = journal_commit(ledger->journal, records, count, pick(ledger, 8) == 0 ? RESERVE_ALL : RESERVE_NONE,
                                    &ledger->error);
    if (committed || ledger->error.kind != ERROR_FULL)
        g_array_append_vals(committed ? ledger->entries : ledger->in_doubt, entries, count);
    for (guint i = 0; i < count; i++) {
        g_free((char *)records[i]->head.data);
        g_free((char *)records[i]->body.data);
    }
    return committed;
}

static void release(Ledger *ledger)
{
    Topic topic = pick(ledger, LEDGER_TOPICS - 1); /* the last one is kept for good */
    Position position = journal_end(ledger->journal);
    uint32_t way = pick(ledger, 9);
    if (way == 0) {
        journal_drop(ledger->journal, topic);
    } else {
        position = way % 2 ? journal_cut_for_size(ledger->journal, topic, pick(ledger, 20000))
                           : journal_cut_for_age(ledger->journal, topic, ledger->now - pick(ledger, 5000));
        journal_trim(ledger->journal, topic, position);
    }
    ledger->released[topic] = MAX(ledger->released[topic], position);
}

static const char *const SNAPSHOT_NAMES[LEDGER_SNAPSHOTS] = {"query-1", "checkpoint"};

static bool change_snapshot(Ledger *ledger)
{
    uint32_t which = pick(ledger, LEDGER_SNAPSHOTS),
             seed = pick(ledger, 3) ? 1 + pick(ledger, ledger->largest_body) : 0;
    g_autofree char *content = make_bytes(seed, seed);
    const char *name = SNAPSHOT_NAMES[which];
    bool done = seed ? journal_save_snapshot(ledger->journal, name, (Bytes){content, seed}, &ledger->error)
                     : journal_delete_snapshot(ledger->journal, name, &ledger->error);
    if (done || ledger->error.kind != ERROR_FULL)
        ledger->snapshots_in_doubt[which] = seed;
    if (done)
        ledger->snapshots[which] = seed;
    return done;
}

bool ledger_step(Ledger *ledger)
{
    uint32_t roll = pick(ledger, 20);
    bool done = true;
    if (roll < 11)
        done = ledger_commit(ledger);
    else if (roll < 15)
        release(ledger);
    else if (roll < 16)
        done = change_snapshot(ledger);
    else
        done = journal_maintain(ledger->journal, roll == 19, &ledger->error);
    return done || ledger->error.kind == ERROR_FULL;
}

static void check_record(const Record *actual, const Entry *entry)
{
    const Record *expected = &entry->record;
    g_assert_nonnull(actual);
    g_assert_cmpuint(actual->position, ==, expected->position);
    g_assert_cmpuint(actual->ordinal, ==, expected->ordinal);
    g_assert_true(actual->topic == expected->topic && actual->type == expected->type);
    g_assert_true(actual->count == expected->count && actual->body_hash == expected->body_hash);
    g_assert_true(actual->at.wall == expected->at.wall && actual->at.service == expected->at.service);
    g_assert_true(has_bytes(actual->head, ~entry->seed, expected->head.length));
    g_assert_true(has_bytes(actual->body, entry->seed, expected->body.length));
}

static const Record *next_record(JournalCursor *cursor)
{
    Error error;
    const Record *record = journal_cursor_next(cursor, &error);
    if (error.kind != ERROR_NONE)
        g_error("%s", error.detail);
    return record;
}

static void check_opening_at(Ledger *ledger, const Entry *entry, uint64_t ordinal)
{
    JournalCursor *cursor = journal_cursor_open_span(ledger->journal, entry->record.topic, ordinal, ordinal);
    check_record(next_record(cursor), entry);
    g_assert_null(next_record(cursor));
    journal_cursor_close(cursor);
}

/* Returns the position of the topic's first record, having checked that all that it must keep come after. */
static Position check_topic(Ledger *ledger, Topic topic)
{
    TopicInfo info = journal_topic(ledger->journal, topic);
    JournalCursor *cursor = journal_cursor_open(ledger->journal, &topic, 1, 0);
    const Record *record = next_record(cursor);
    Position first = record ? record->position : journal_end(ledger->journal);
    uint64_t ordinal = info.first_ordinal;
    g_assert_cmpuint(info.kept_from, <=, MIN(first, ledger->released[topic]));
    for (guint i = 0; i < ledger->entries->len; i++) {
        const Entry *entry = &g_array_index(ledger->entries, Entry, i);
        if (entry->record.topic != topic || entry->record.position < MIN(first, ledger->released[topic]))
            continue;
        check_record(record, entry);
        g_assert_cmpuint(record->ordinal, ==, ordinal);
        ordinal += record->count;
        if (record->count)
            check_opening_at(ledger, entry, ordinal - 1);
        record = next_record(cursor);
    }
    g_assert_null(record);
    g_assert_cmpuint(info.next_ordinal, ==, ordinal);
    journal_cursor_close(cursor);
    return first;
}

static void check_merge(Ledger *ledger, const Position *firsts, const Topic *topics, size_t count, Position from)
{
    JournalCursor *cursor = journal_cursor_open(ledger->journal, topics, count, from);
    for (guint i = 0; i < ledger->entries->len; i++) {
        const Entry *entry = &g_array_index(ledger->entries, Entry, i);
        bool wanted = count == 0;
        for (size_t k = 0; k < count; k++)
            wanted |= topics[k] == entry->record.topic;
        if (wanted && entry->record.position >= MAX(from, firsts[entry->record.topic]))
            check_record(next_record(cursor), entry);
    }
    g_assert_null(next_record(cursor));
    journal_cursor_close(cursor);
}

static void check_snapshots(Ledger *ledger)
{
    Error error;
    g_auto(GStrv) names = journal_snapshot_names(ledger->journal, &error);
    guint present = 0;
    for (int i = 0; i < LEDGER_SNAPSHOTS; i++) {
        Buffer content = {};
        bool found = journal_load_snapshot(ledger->journal, SNAPSHOT_NAMES[i], &content, &error);
        if (!found && error.kind != ERROR_NOT_FOUND)
            g_error("%s", error.detail);
        uint32_t seed = (uint32_t)content.length;
        g_assert_true(seed == ledger->snapshots[i] || seed == ledger->snapshots_in_doubt[i]);
        g_assert_true(has_bytes(buffer_bytes(&content), seed, seed));
        g_assert_true(found == g_strv_contains((const char *const *)names, SNAPSHOT_NAMES[i]));
        ledger->snapshots[i] = ledger->snapshots_in_doubt[i] = seed;
        present += found;
        buffer_free(&content);
    }
    g_assert_cmpuint(g_strv_length(names), ==, present);
}

void ledger_check(Ledger *ledger)
{
    Position firsts[LEDGER_TOPICS];
    for (Topic topic = 0; topic < LEDGER_TOPICS; topic++)
        firsts[topic] = check_topic(ledger, topic);
    check_merge(ledger, firsts, nullptr, 0, 0);
    Topic some[] = {pick(ledger, LEDGER_TOPICS), pick(ledger, LEDGER_TOPICS), 77};
    check_merge(ledger, firsts, some, G_N_ELEMENTS(some), pick(ledger, (uint32_t)journal_end(ledger->journal)));
    check_snapshots(ledger);
    Millis wall =
        ledger->entries->len ? g_array_index(ledger->entries, Entry, ledger->entries->len - 1).record.at.wall : 0;
    g_assert_cmpint(journal_last_stamp(ledger->journal).wall, ==, wall);
}

bool ledger_open(Ledger *ledger, Store *store)
{
    ledger->journal = store ? journal_open(store, &ledger->error) : nullptr;
    if (!ledger->journal)
        return false;
    if (ledger->in_doubt->len && journal_last_stamp(ledger->journal).wall == ledger->now)
        g_array_append_vals(ledger->entries, ledger->in_doubt->data, ledger->in_doubt->len);
    g_array_set_size(ledger->in_doubt, 0);
    return true;
}
