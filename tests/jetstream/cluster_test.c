/* The journal on three brokers. */
#include "engine/store/store.h"
#include "tests/jetstream/brokers.h"
#include "tests/support/ledger.h"
#include "tests/support/memory_disk.h"

TestSuite(cluster, .init = brokers_prepare, .fini = brokers_end);

static void open_journal(Ledger *ledger, natsConnection *connection)
{
    ledger_close(ledger);
    Store *store =
        jetstream_store_open(connection, &(JetStreamOptions){.stream = "journal", .patience = MINUTE}, &ledger->error);
    cr_assert(store, "%s", ledger->error.detail);
    store_make_tiny(store);
    cr_assert(ledger_open(ledger, store), "%s", ledger->error.detail);
    ledger_check(ledger);
}

static void *work(void *context)
{
    Ledger *ledger = context;
    for (int step = 0; step < 300; step++)
        if (!ledger_step(ledger))
            g_error("%s", ledger->error.detail);
    return nullptr;
}

Test(cluster, commits_ride_out_the_death_of_the_leader_and_outlast_that_of_all)
{
    brokers_start(3, "");
    natsConnection *connection = brokers_connect();
    Ledger ledger = ledger_new(5);
    open_journal(&ledger, connection);
    jsStreamInfo *info = brokers_stream_info(connection, "journal");
    cr_assert_eq(info->Config->Replicas, 3);
    jsStreamInfo_Destroy(info);

    int leader = brokers_leader(connection, "journal");
    Position start = journal_end(ledger.journal);
    GThread *worker = g_thread_new("work", work, &ledger);
    while (journal_end(ledger.journal) < start + 200000)
        g_usleep(100);
    broker_kill(leader);
    g_thread_join(worker);
    ledger_check(&ledger);
    broker_start(leader);
    work(&ledger);
    open_journal(&ledger, connection);

    for (int i = 0; i < 3; i++)
        broker_kill(i);
    for (int i = 0; i < 3; i++)
        broker_start(i);
    open_journal(&ledger, connection);
    work(&ledger);
    open_journal(&ledger, connection);
    ledger_free(&ledger);
    natsConnection_Destroy(connection);
}

Test(cluster, a_leader_that_lacks_acknowledged_messages_steps_down_and_is_not_written_to)
{
    brokers_start(3, "");
    natsConnection *connection = brokers_connect();
    _Atomic uint64_t acknowledged = 0;
    JetStreamOptions options = {.stream = "journal", .patience = MINUTE, .acknowledged = &acknowledged};
    Error error;
    Store *store = jetstream_store_open(connection, &options, &error);
    cr_assert(store && store->operations->cut(store, 0, 0, &error), "%s", error.detail);
    store_close(store);
    uint64_t last = acknowledged++;

    natsSubscription *elections;
    natsMsg *election = nullptr;
    cr_assert_eq(
        natsConnection_SubscribeSync(&elections, connection, "$JS.EVENT.ADVISORY.STREAM.LEADER_ELECTED.journal"),
        NATS_OK);
    options.patience = 3 * SECOND;
    cr_assert_null(jetstream_store_open(connection, &options, &error));
    cr_assert(error.kind == ERROR_IO && strstr(error.detail, "lost the last 1 "), "%s", error.detail);
    cr_assert_eq(natsSubscription_NextMsg(&election, elections, MINUTE), NATS_OK);
    jsStreamInfo *info = brokers_stream_info(connection, "journal");
    cr_assert_eq(info->State.LastSeq, last);
    jsStreamInfo_Destroy(info);
    natsMsg_Destroy(election);
    natsConnection_Close(connection);
    natsSubscription_Destroy(elections);
    natsConnection_Destroy(connection);
}
