/* The journal on three brokers. */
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
    return NULL;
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
