/* A thread of its own opens and closes the journal, so that neither holds up a request or the lease.
 *
 *     at rest ── OPENING ── SERVING ── closes ── at rest
 *                 │  ▲          │
 *                 FAILED ◄──────┘  the store failed
 *
 * Invariants:
 * - Once stopped, a host serves nothing until it has come to rest and opened the journal anew. So a runtime never
 *   outlives the ownership under which it was opened.
 * - The runtime is closed only when nobody is inside.
 * - Each opening has its own connection, since closing that is the one way to end a wait for the brokers.
 * - `lock` comes before the runtime's, so the runtime's callback takes none. */
#include "server/cluster/host.h"

#include "server/log.h"
#include "server/webhook/sender.h"

enum {
    RETRY_PAUSE = SECOND,
    GUEST_GRACE = SECOND /* for requests to end by themselves before the runtime starts refusing them */
};

struct Host {
    const HostSettings *settings;
    int journal;
    GThread *thread;
    pthread_mutex_t naming;
    atomic_bool broken;
    _Atomic uint64_t acknowledged;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    JournalState state;
    bool wanted, abandoned;
    natsConnection *connection;
    uint64_t tenure;
    size_t inside;
    GQueue waiters;

    Service service; /* the thread's, except while serving */
};

static bool is_serving(const Host *host)
{
    return host->state == JOURNAL_SERVING && host->wanted && !host->broken && lease_holds(host->settings);
}

static void dismiss(void *waiter, [[maybe_unused]] void *context)
{
    Exchange *exchange = waiter;
    if (exchange->wait.cancel(exchange))
        exchange_wake(exchange);
}

/* Returns false at the deadline, which is on the steady clock. */
static bool await_change(Host *host, Millis deadline)
{
    struct timespec until = {deadline / SECOND, deadline % SECOND * 1000000};
    return pthread_cond_clockwait(&host->changed, &host->lock, CLOCK_MONOTONIC, &until) == 0;
}

/* ---- The host's thread ---- */

static void on_store_failed(void *context, const Error *error)
{
    Host *host = context;
    log_warning("the store of journal %d failed, so it is closed: %s", host->journal, error->detail);
    host->broken = true;
}

static bool connect_to_brokers(Host *host, Error *error)
{
    natsConnection *connection = broker_connect(&host->settings->brokers, error);
    pthread_mutex_lock(&host->lock);
    host->connection = connection;
    bool may_open = host->wanted && lease_holds(host->settings);
    pthread_mutex_unlock(&host->lock);
    /* Opening deposes whoever has the journal, who may be its rightful owner by now. */
    return connection && (may_open || error_set(error, ERROR_UNAVAILABLE, "this node's lease has lapsed"));
}

static bool open_journal(Host *host, Error *error)
{
    const HostSettings *settings = host->settings;
    host->broken = false;
    host->service = settings->service;
    host->service.journal = host->journal;
    if (!connect_to_brokers(host, error))
        return false;
    g_autofree char *stream = g_strdup_printf("TIDEMARK_JOURNAL_%d", host->journal);
    JetStreamOptions store_options = settings->store;
    store_options.stream = stream;
    store_options.acknowledged = &host->acknowledged;
    Store *store = jetstream_store_open(host->connection, &store_options, error);
    RuntimeOptions options = settings->runtime;
    options.failed = on_store_failed;
    options.context = host;
    Runtime *runtime = host->service.runtime = store ? runtime_open(store, &options, error) : nullptr;
    host->service.webhooks = runtime ? webhook_sender_start(runtime, &settings->webhooks, error) : nullptr;
    return host->service.webhooks != nullptr;
}

static void serve_while_wanted(Host *host)
{
    log_info("serving journal %d", host->journal);
    pthread_mutex_lock(&host->lock);
    host->tenure++;
    host->state = JOURNAL_SERVING;
    while (host->wanted && !host->broken)
        pthread_cond_wait(&host->changed, &host->lock);
    host->state = host->wanted ? JOURNAL_FAILED : JOURNAL_CLOSING;
    g_queue_foreach(&host->waiters, dismiss, nullptr);
    for (Millis deadline = steady_now() + GUEST_GRACE; host->inside;)
        if (!await_change(host, deadline))
            break;
    pthread_mutex_unlock(&host->lock);

    webhook_sender_stop(host->service.webhooks);
    runtime_drain(host->service.runtime);
    pthread_mutex_lock(&host->lock);
    while (host->inside)
        pthread_cond_wait(&host->changed, &host->lock);
    pthread_mutex_unlock(&host->lock);
    log_info("no longer serving journal %d", host->journal);
}

static void close_journal(Host *host)
{
    g_clear_pointer(&host->service.webhooks, webhook_sender_free);
    g_clear_pointer(&host->service.runtime, runtime_close);
    pthread_mutex_lock(&host->lock);
    natsConnection *connection = g_steal_pointer(&host->connection);
    pthread_mutex_unlock(&host->lock);
    natsConnection_Destroy(connection);
}

/* Returns false once the host is at rest. `failure` is nullptr if the journal was open. */
static bool await_next_try(Host *host, const Error *failure, Error *reported)
{
    pthread_mutex_lock(&host->lock);
    if (host->wanted && failure) {
        if (strcmp(failure->detail, reported->detail) != 0)
            log_error("cannot open journal %d, and will keep trying: %s", host->journal, failure->detail);
        host->state = JOURNAL_FAILED;
        for (Millis deadline = steady_now() + RETRY_PAUSE; host->wanted;)
            if (!await_change(host, deadline))
                break;
    }
    *reported = failure ? *failure : (Error){};
    bool wanted = host->wanted;
    if (!wanted)
        host->state = JOURNAL_UNOWNED;
    pthread_mutex_unlock(&host->lock);
    return wanted;
}

static void *run(void *context)
{
    Host *host = context;
    Error failure, reported = {};
    bool opened;
    do {
        opened = open_journal(host, &failure);
        if (opened)
            serve_while_wanted(host);
        close_journal(host);
    } while (await_next_try(host, opened ? nullptr : &failure, &reported));
    return nullptr;
}

/* ---- The lease's thread ---- */

Host *host_new(const HostSettings *settings, int journal)
{
    Host *host = g_new0(Host, 1);
    host->settings = settings;
    host->journal = journal;
    pthread_mutex_init(&host->naming, nullptr);
    pthread_mutex_init(&host->lock, nullptr);
    pthread_cond_init(&host->changed, nullptr);
    return host;
}

void host_free(Host *host)
{
    g_clear_pointer(&host->thread, g_thread_join);
    pthread_mutex_destroy(&host->naming);
    pthread_mutex_destroy(&host->lock);
    pthread_cond_destroy(&host->changed);
    g_free(host);
}

JournalState host_state(Host *host)
{
    pthread_mutex_lock(&host->lock);
    JournalState state = host->state;
    pthread_mutex_unlock(&host->lock);
    return state;
}

uint64_t host_acknowledged(const Host *host)
{
    return host->acknowledged;
}

void host_start(Host *host, uint64_t acknowledged)
{
    if (host_state(host) != JOURNAL_UNOWNED)
        return;
    g_clear_pointer(&host->thread, g_thread_join);
    host->acknowledged = MAX(host->acknowledged, acknowledged);
    pthread_mutex_lock(&host->lock);
    host->state = JOURNAL_OPENING;
    host->wanted = true;
    host->abandoned = false;
    pthread_mutex_unlock(&host->lock);
    host->thread = g_thread_new("host", run, host);
}

void host_stop(Host *host)
{
    pthread_mutex_lock(&host->lock);
    host->wanted = false;
    pthread_cond_broadcast(&host->changed);
    pthread_mutex_unlock(&host->lock);
}

void host_abandon(Host *host)
{
    host_stop(host);
    pthread_mutex_lock(&host->lock);
    if (host->connection && !host->abandoned)
        natsConnection_Close(host->connection);
    host->abandoned = true;
    pthread_mutex_unlock(&host->lock);
}

void host_tend(Host *host)
{
    pthread_mutex_lock(&host->lock);
    if (host->state == JOURNAL_SERVING && !is_serving(host)) {
        runtime_note_outage(host->service.runtime);
        g_queue_foreach(&host->waiters, dismiss, nullptr);
        pthread_cond_broadcast(&host->changed);
    }
    pthread_mutex_unlock(&host->lock);
}

/* ---- Requests ---- */

const Service *host_enter(Host *host, uint64_t *tenure)
{
    pthread_mutex_lock(&host->lock);
    bool admitted = is_serving(host) && (*tenure == 0 || *tenure == host->tenure);
    if (admitted) {
        *tenure = host->tenure;
        host->inside++;
    }
    pthread_mutex_unlock(&host->lock);
    return admitted ? &host->service : nullptr;
}

void host_leave(Host *host)
{
    pthread_mutex_lock(&host->lock);
    if (--host->inside == 0 && host->state != JOURNAL_SERVING)
        pthread_cond_broadcast(&host->changed);
    pthread_mutex_unlock(&host->lock);
}

bool host_is_current(Host *host)
{
    if (runtime_stats(host->service.runtime).failed)
        return false;
    pthread_mutex_lock(&host->lock);
    bool serving = is_serving(host);
    pthread_mutex_unlock(&host->lock);
    return serving;
}

pthread_mutex_t *host_naming_lock(Host *host)
{
    return &host->naming;
}

void host_add_waiter(Host *host, GList *link_to_exchange)
{
    pthread_mutex_lock(&host->lock);
    g_queue_push_tail_link(&host->waiters, link_to_exchange);
    if (!is_serving(host))
        dismiss(link_to_exchange->data, nullptr);
    pthread_mutex_unlock(&host->lock);
}

void host_remove_waiter(Host *host, GList *link_to_exchange)
{
    pthread_mutex_lock(&host->lock);
    g_queue_unlink(&host->waiters, link_to_exchange);
    pthread_mutex_unlock(&host->lock);
}
