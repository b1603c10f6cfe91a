/* The journal on one broker. */
#include "engine/store/jetstream/writer.h"
#include "engine/store/store.h"
#include "tests/jetstream/brokers.h"
#include "tests/support/ledger.h"
#include "tests/support/memory_disk.h"

#include <stdatomic.h>

static natsConnection *connection;
static JetStreamOptions options = {.stream = "journal", .replicas = 1};
static Ledger ledger;
static Error error;

static void start()
{
    brokers_prepare();
    brokers_start(1, "max_payload: 8192");
    connection = brokers_connect();
    ledger = ledger_new(11);
}

static void end()
{
    ledger_free(&ledger);
    natsConnection_Destroy(connection);
    brokers_end();
}

TestSuite(store, .init = start, .fini = end);

static Store *open_store()
{
    Store *store = jetstream_store_open(connection, &options, &error);
    cr_assert(store, "%s", error.detail);
    return store;
}

/* Returns the journal that the ledger had open, still open. */
static Journal *take_over()
{
    Journal *former = ledger.journal;
    Store *store = open_store();
    store_make_tiny(store);
    cr_assert(ledger_open(&ledger, store), "%s", ledger.error.detail);
    return former;
}

static void work(int steps)
{
    while (steps-- > 0)
        cr_assert(ledger_step(&ledger), "%s", ledger.error.detail);
}

static jsStreamState stream_state()
{
    jsStreamInfo *info = brokers_stream_info(connection, options.stream);
    jsStreamState state = info->State;
    jsStreamInfo_Destroy(info);
    return state;
}

static bool commit(Journal *journal, size_t length, bool essential)
{
    g_autofree char *body = g_strnfill(length, 'x');
    Record record = {.topic = 99, .count = 1, .body = {body, length}};
    record.body_hash = record_hash(record.body);
    return journal_commit(journal, (Record *[]){&record}, 1, essential ? RESERVE_ALL : RESERVE_NONE, &error);
}

Test(store, keeps_everything_through_owners_and_restarts_of_the_broker)
{
    for (int life = 0; life < 6; life++) {
        take_over();
        ledger_check(&ledger);
        work(100);
        if (life % 3 == 1) {
            broker_kill(0);
            broker_start(0);
        }
        work(50);
        ledger_check(&ledger);
        ledger_close(&ledger);
    }
}

Test(store, a_former_owner_can_change_nothing)
{
    take_over();
    for (int attempt = 0; attempt < 4; attempt++) {
        work(60);
        Journal *former = take_over();
        uint64_t last = stream_state().LastSeq, messages = stream_state().Msgs;
        for (Topic topic = 0; topic < LEDGER_TOPICS; topic++)
            journal_drop(former, topic);
        for (int action = attempt; action < attempt + 4; action++) { /* each is the first to find out, once */
            error.kind = ERROR_NONE;
            cr_assert_not(action % 4 == 0   ? commit(former, 100000, true)
                          : action % 4 == 1 ? journal_save_snapshot(former, "query-1", bytes_of("stale"), &error)
                          : action % 4 == 2 ? journal_delete_snapshot(former, "query-1", &error)
                                            : journal_maintain(former, true, &error));
            cr_assert(error.kind == ERROR_UNAVAILABLE && strstr(error.detail, "taken over"), "%s", error.detail);
        }
        journal_close(former);
        cr_assert(stream_state().LastSeq == last && stream_state().Msgs == messages);
        ledger_check(&ledger);
    }
}

static atomic_uint acknowledged;

static void *commit_until_deposed(void *journal)
{
    g_autofree char *body = g_strnfill(50000, 'x');
    Record record = {.topic = 99, .count = 1, .body = bytes_of(body), .body_hash = record_hash(bytes_of(body))};
    Error failure;
    while (journal_commit(journal, (Record *[]){&record}, 1, RESERVE_NONE, &failure))
        acknowledged = (unsigned)record.ordinal;
    g_assert_cmpint(failure.kind, ==, ERROR_UNAVAILABLE);
    return nullptr;
}

Test(store, a_busy_owner_is_deposed_and_loses_no_acknowledged_commit)
{
    Journal *journal = journal_open(open_store(), &error);
    for (int round = 0; round < 15; round++) {
        unsigned before = acknowledged;
        GThread *owner = g_thread_new("owner", commit_until_deposed, journal);
        while (acknowledged < before + 3)
            g_usleep(100);
        Journal *successor = journal_open(open_store(), &error);
        cr_assert(successor, "%s", error.detail);
        g_thread_join(owner);
        journal_close(journal);
        journal = successor;
        cr_assert_eq(journal_topic(journal, 99).next_ordinal, acknowledged + 1);
    }
    journal_close(journal);
}

static void publish_as(uint64_t owner, Change change)
{
    change.owner = owner;
    change.sequence = stream_state().LastSeq + 1;
    g_autofree char *header = change_header(&change);
    Calls calls = calls_open(connection);
    calls_send(&calls, 1, "journal.change", (Header[]){{CHANGE_HEADER, header}, {}}, change.body);
    g_autoptr(natsMsg) answer = calls_next(&calls, &(uint64_t){});
    cr_assert(outcome_of(answer).succeeded);
    calls_close(&calls);
}

Test(store, what_lands_behind_the_claim_of_another_does_not_count)
{
    take_over();
    work(60);
    publish_as(1, (Change){.kind = CHANGE_CLAIM});
    publish_as(3, (Change){.kind = CHANGE_CLAIM});
    publish_as(1, (Change){.kind = CHANGE_WRITE, .name = "0.tmp", .body = bytes_of("stray")});
    publish_as(1, (Change){.kind = CHANGE_RENAME, .name = "0.tmp", .target = "checkpoint"});
    publish_as(3, (Change){.kind = CHANGE_CUT, .name = "query-1.snapshot", .number = 0});
    journal_close(take_over());
    ledger_check(&ledger);
}

Test(store, a_commit_of_many_messages_is_absent_if_only_some_landed)
{
    Store *store = open_store();
    Journal *journal = journal_open(store, &error);
    cr_assert(commit(journal, 100, false) && commit(journal, 100000, false));
    char start[40 * KIB];
    cr_assert(store->operations->read(store, 4096, KIB, start, sizeof start, &error));
    cr_assert(store->operations->cut(store, 4096, KIB, &error));
    cr_assert(store->operations->write(store, (Bytes){start, sizeof start}, &error) &&
              store->operations->sync(store, &error));
    journal_close(journal);
    for (uint64_t ordinal = 2; ordinal < 4; ordinal++) {
        journal = journal_open(open_store(), &error);
        cr_assert_eq(journal_topic(journal, 99).next_ordinal, ordinal);
        cr_assert(commit(journal, 100000, false));
        journal_close(journal);
    }
}

Test(store, retention_frees_the_space_of_the_brokers)
{
    take_over();
    for (int i = 0; i < 400; i++) {
        cr_assert(commit(ledger.journal, 20000, false));
        journal_trim(ledger.journal, 99, journal_cut_for_size(ledger.journal, 99, 100000));
        cr_assert(journal_maintain(ledger.journal, false, &error), "%s", error.detail);
    }
    jsStreamState state = stream_state();
    cr_assert(state.Bytes < 500000 && state.Msgs < 150, "%zu bytes in %zu", state.Bytes, state.Msgs);
}

Test(store, at_its_capacity_it_is_full_until_something_is_deleted)
{
    options.capacity = MIB;
    take_over();
    while (commit(ledger.journal, 20000, false))
        continue;
    cr_assert_eq(error.kind, ERROR_FULL);
    cr_assert(commit(ledger.journal, 20000, true));
    journal_drop(ledger.journal, 99);
    cr_assert(journal_maintain(ledger.journal, true, &error), "%s", error.detail);
    cr_assert(commit(ledger.journal, 500000, false));
}

static void change_stream(const char *description, int64_t max_age)
{
    jsStreamInfo *info = brokers_stream_info(connection, options.stream);
    jsStreamConfig config = *info->Config;
    config.Description = description;
    config.MaxAge = max_age;
    jsCtx *jetstream;
    cr_assert_eq(natsConnection_JetStream(&jetstream, connection, nullptr), NATS_OK);
    cr_assert_eq(js_UpdateStream(nullptr, jetstream, &config, nullptr, nullptr), NATS_OK);
    jsCtx_Destroy(jetstream);
    jsStreamInfo_Destroy(info);
}

static void expect_refusal(const char *words)
{
    cr_assert_null(jetstream_store_open(connection, &options, &error));
    cr_assert(error.kind == ERROR_IO && strstr(error.detail, words), "%s", error.detail);
}

Test(store, a_stream_that_is_newer_or_foreign_or_forgetful_is_refused_untouched)
{
    store_close(open_store());
    uint64_t last = stream_state().LastSeq;
    change_stream("tidemark 2", 0);
    expect_refusal("format version 2");
    change_stream("orders", 0);
    expect_refusal("is not Tidemark's");
    change_stream(STORE_FORMAT_TEXT, DAY * 1000000);
    expect_refusal("set to drop old messages");
    cr_assert_eq(stream_state().LastSeq, last);
}

Test(store, a_lost_message_stops_the_start)
{
    take_over();
    cr_assert(commit(ledger.journal, 100, false) && commit(ledger.journal, 100, false));
    uint64_t lost = stream_state().LastSeq - 1;
    Stream stream;
    cr_assert(stream_open(&stream, connection, &options, &error));
    cr_assert_eq(stream_delete(&stream, &(SequenceRange){lost, lost}, 1), 1);
    stream_close(&stream);
    expect_refusal("lacks message");
}

Test(store, brokers_that_lose_what_they_acknowledged_are_reported)
{
    options.patience = SECOND;
    take_over();
    cr_assert(commit(ledger.journal, 100, false));
    jsCtx *jetstream;
    cr_assert_eq(natsConnection_JetStream(&jetstream, connection, nullptr), NATS_OK);
    cr_assert_eq(js_DeleteStream(jetstream, options.stream, nullptr, nullptr), NATS_OK);
    jsCtx_Destroy(jetstream);
    Stream emptied;
    cr_assert(stream_open(&emptied, connection, &options, &error));
    stream_close(&emptied);
    cr_assert_not(commit(ledger.journal, 100, false));
    cr_assert(error.kind == ERROR_IO && strstr(error.detail, "have lost the last"), "%s", error.detail);
}

Test(store, is_unavailable_without_its_broker)
{
    options.patience = 100;
    take_over();
    broker_kill(0);
    cr_assert_not(commit(ledger.journal, 100, false));
    cr_assert_eq(error.kind, ERROR_UNAVAILABLE);
}
