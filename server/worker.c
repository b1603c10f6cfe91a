/* libmicrohttpd's own threads can neither time a suspended connection out nor notice that its client left, and they
 * make a wake-up race with the suspension. So each worker drives its daemons from a loop of its own:
 *
 *     poll ── the daemons' sockets ── MHD_run ── callbacks ── worker_park
 *          ├─ the doorbell: woken visits, new connections, orders
 *          └─ parked sockets that hang up, and the earliest deadline
 *
 * Invariants:
 * - Only the worker's thread suspends and resumes, and it resumes only between runs of a daemon. A visit that is
 *   woken before it is parked is therefore parked by the time that the wake-up is seen.
 * - A parked visit is resumed exactly once: by its wake-up, or else after its `cancel` has returned true.
 * - A daemon is stopped only when nothing is parked.
 * - Whoever leaves something for the worker rings the doorbell afterwards, if `asleep` was set. The worker sets
 *   `asleep` before its last look, so nothing is missed, and a busy worker costs others no system call. */
#include "server/worker.h"

#include "server/memory.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    FINISH_GRACE = 2 * SECOND, /* for clients to take their replies once the server stops */
    ROOMY_CONNECTIONS = 6,
    HANGUPS_PER_TURN = 256,
    BUSY_TURNS_PER_POLL = 64,
    WORKER_HAS_ARRIVALS = 1 << 8 /* beside the WorkerOrders */
};

typedef struct {
    int socket;
    Address peer;
} Arrival;

struct Worker {
    Site *site;
    struct MHD_Daemon *daemons[DAEMON_COUNT];
    pthread_t thread;
    bool started;
    int doorbell; /* an eventfd */
    int hangups;  /* an epoll set of the sockets in `timers` */

    /* Left by other threads. */
    atomic_bool asleep;
    atomic_uint orders;
    _Atomic(Visit *) woken; /* newest first */
    pthread_mutex_t arrivals_lock;
    GArray *arrivals;

    GSequence *timers; /* visits by deadline */
    Millis now;
    size_t parked;
    int owed;
    unsigned busy_turns;
    bool stopping;
    Millis finish_by; /* TIME_NEVER until it is told to finish */
};

/* ---- From other threads ---- */

static void ring(Worker *worker)
{
    if (worker->asleep && atomic_exchange(&worker->asleep, false))
        eventfd_write(worker->doorbell, 1);
}

void worker_wake(Exchange *exchange)
{
    Visit *visit = (Visit *)exchange;
    Worker *worker = visit->worker;
    Visit *newest = worker->woken;
    do
        visit->next_woken = newest;
    while (!atomic_compare_exchange_weak(&worker->woken, &newest, visit));
    ring(worker);
}

void worker_tell(Worker *worker, WorkerOrder order)
{
    worker->orders |= order;
    ring(worker);
}

void worker_adopt(Worker *worker, int socket, const Address *peer)
{
    Arrival arrival = {socket, *peer};
    worker->site->arrivals++;
    pthread_mutex_lock(&worker->arrivals_lock);
    g_array_append_val(worker->arrivals, arrival);
    pthread_mutex_unlock(&worker->arrivals_lock);
    worker->orders |= WORKER_HAS_ARRIVALS;
    ring(worker);
}

/* ---- Parked visits ---- */

int visit_socket(const Visit *visit)
{
    return MHD_get_connection_info(visit->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static int compare_deadlines(const void *left, const void *right, [[maybe_unused]] void *context)
{
    Millis first = ((const Visit *)left)->deadline, second = ((const Visit *)right)->deadline;
    return (first > second) - (first < second);
}

void worker_park(Visit *visit)
{
    Worker *worker = visit->worker;
    MHD_suspend_connection(visit->connection);
    visit->parked = true;
    worker->parked++;
    if (!visit->exchange.wait.cancel)
        return;
    /* The clock is rounded down, and a wait must never end early. */
    visit->deadline = steady_now() + MIN(visit->exchange.wait.timeout, DURATION_MAX) + 1;
    visit->timer = g_sequence_insert_sorted(worker->timers, visit, compare_deadlines, nullptr);
    struct epoll_event interest = {.events = EPOLLRDHUP, .data.ptr = visit};
    epoll_ctl(worker->hangups, EPOLL_CTL_ADD, visit_socket(visit), &interest);
}

static void stop_watching(Visit *visit)
{
    if (!visit->timer)
        return;
    g_sequence_remove(visit->timer);
    visit->timer = nullptr;
    epoll_ctl(visit->worker->hangups, EPOLL_CTL_DEL, visit_socket(visit), nullptr);
}

static void resume(Visit *visit, WaitEnd end)
{
    stop_watching(visit);
    visit->exchange.wait_end = end;
    visit->parked = false;
    visit->worker->parked--;
    MHD_resume_connection(visit->connection);
}

/* If it is too late for that, the wake-up is on its way. */
static void call_off(Visit *visit, WaitEnd end)
{
    stop_watching(visit);
    if (visit->exchange.wait.cancel(&visit->exchange))
        resume(visit, end);
}

static void resume_woken(Worker *worker)
{
    for (Visit *visit = atomic_exchange(&worker->woken, nullptr); visit; visit = visit->next_woken)
        resume(visit, WAIT_WOKEN);
}

static Visit *earliest_timer(const Worker *worker)
{
    return g_sequence_is_empty(worker->timers) ? nullptr : g_sequence_get(g_sequence_get_begin_iter(worker->timers));
}

static void call_off_due(Worker *worker)
{
    for (Visit *visit; (visit = earliest_timer(worker)) && (worker->stopping || visit->deadline <= worker->now);)
        call_off(visit, worker->stopping ? WAIT_ABANDONED : WAIT_TIMED_OUT);
}

static void call_off_hung_up(Worker *worker)
{
    struct epoll_event events[HANGUPS_PER_TURN];
    int count = epoll_wait(worker->hangups, events, HANGUPS_PER_TURN, 0);
    for (int i = 0; i < count; i++)
        call_off(events[i].data.ptr, WAIT_ABANDONED);
}

/* ---- The loop ---- */

static unsigned count_connections(struct MHD_Daemon *daemon)
{
    return MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)->num_connections;
}

static int daemon_events(struct MHD_Daemon *daemon)
{
    return MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

static void adopt_arrivals(Worker *worker)
{
    size_t count;
    pthread_mutex_lock(&worker->arrivals_lock);
    g_autofree Arrival *arrivals = g_array_steal(worker->arrivals, &count);
    pthread_mutex_unlock(&worker->arrivals_lock);
    /* The daemon closes a socket that it cannot take. */
    for (size_t i = 0; i < count; i++) {
        DaemonKind kind =
            count_connections(worker->daemons[DAEMON_ROOMY]) < ROOMY_CONNECTIONS ? DAEMON_ROOMY : DAEMON_LEAN;
        MHD_add_connection(worker->daemons[kind], arrivals[i].socket, &arrivals[i].peer.any, arrivals[i].peer.length);
        worker->site->arrivals--;
    }
}

static void obey_orders(Worker *worker)
{
    unsigned orders = atomic_exchange(&worker->orders, 0);
    if (orders & WORKER_HAS_ARRIVALS)
        adopt_arrivals(worker);
    if (orders & WORKER_RELEASE_MEMORY)
        memory_release();
    if (orders & (WORKER_QUIESCE | WORKER_FINISH))
        worker->stopping = true;
    if (orders & WORKER_FINISH)
        worker->finish_by = worker->now + FINISH_GRACE;
}

static Millis daemon_patience(struct MHD_Daemon *daemon)
{
    MHD_UNSIGNED_LONG_LONG timeout;
    return MHD_get_timeout(daemon, &timeout) == MHD_YES ? (Millis)timeout : DAY;
}

/* In milliseconds. */
static int time_to_sleep(const Worker *worker)
{
    Millis roomy = daemon_patience(worker->daemons[DAEMON_ROOMY]), lean = daemon_patience(worker->daemons[DAEMON_LEAN]);
    Millis sleep = MIN(roomy, lean);
    const Visit *earliest = earliest_timer(worker);
    if (earliest)
        sleep = MIN(sleep, worker->stopping ? 0 : earliest->deadline - worker->now);
    if (worker->finish_by > worker->now)
        sleep = MIN(sleep, worker->finish_by - worker->now);
    return (int)CLAMP(sleep, 0, DAY);
}

static void wait_for_work(Worker *worker)
{
    int sleep = time_to_sleep(worker);
    if (sleep > 0)
        worker->asleep = true;
    if (worker->woken || worker->orders)
        sleep = 0;
    /* With work at hand the poll would only find hang-ups, which can wait a few turns. */
    if (sleep == 0 && ++worker->busy_turns % BUSY_TURNS_PER_POLL != 0) {
        worker->asleep = false;
        return;
    }
    struct pollfd sources[] = {
        {.fd = worker->doorbell, .events = POLLIN},
        {.fd = worker->hangups, .events = POLLIN},
        {.fd = daemon_events(worker->daemons[DAEMON_ROOMY]), .events = POLLIN},
        {.fd = daemon_events(worker->daemons[DAEMON_LEAN]), .events = POLLIN},
    };
    poll(sources, G_N_ELEMENTS(sources), sleep);
    worker->asleep = false;
    if (sources[0].revents)
        eventfd_read(worker->doorbell, &(eventfd_t){});
    if (sources[1].revents)
        call_off_hung_up(worker);
}

static bool is_finished(const Worker *worker)
{
    return worker->finish_by != TIME_NEVER && worker->parked == 0 &&
           (worker->owed == 0 || worker->now >= worker->finish_by);
}

static void *run(void *context)
{
    Worker *worker = context;
    pthread_setname_np(pthread_self(), "http");
    while (!is_finished(worker)) {
        wait_for_work(worker);
        worker->now = steady_now();
        obey_orders(worker);
        resume_woken(worker);
        call_off_due(worker);
        for (DaemonKind kind = 0; kind < DAEMON_COUNT; kind++)
            MHD_run(worker->daemons[kind]);
    }
    return nullptr;
}

/* ---- Its life ---- */

Worker *worker_new(Site *site, Error *error)
{
    Worker *worker = g_new0(Worker, 1);
    worker->site = site;
    worker->finish_by = TIME_NEVER;
    worker->timers = g_sequence_new(nullptr);
    worker->arrivals = g_array_new(FALSE, FALSE, sizeof(Arrival));
    pthread_mutex_init(&worker->arrivals_lock, nullptr);
    worker->doorbell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    worker->hangups = epoll_create1(EPOLL_CLOEXEC);
    if (worker->doorbell >= 0 && worker->hangups >= 0)
        return worker;
    error_set(error, ERROR_IO, "cannot start an HTTP thread: %s", g_strerror(errno));
    worker_free(worker);
    return nullptr;
}

void worker_give_daemon(Worker *worker, DaemonKind kind, struct MHD_Daemon *daemon)
{
    worker->daemons[kind] = daemon;
}

bool worker_start(Worker *worker, Error *error)
{
    int failure = pthread_create(&worker->thread, nullptr, run, worker);
    worker->started = !failure;
    return worker->started || error_set(error, ERROR_IO, "cannot start an HTTP thread: %s", g_strerror(failure));
}

void worker_join(Worker *worker)
{
    if (worker->started)
        pthread_join(worker->thread, nullptr);
    for (DaemonKind kind = 0; kind < DAEMON_COUNT; kind++)
        g_clear_pointer(&worker->daemons[kind], MHD_stop_daemon);
}

void worker_free(Worker *worker)
{
    close(worker->doorbell);
    close(worker->hangups);
    g_sequence_free(worker->timers);
    g_array_unref(worker->arrivals);
    pthread_mutex_destroy(&worker->arrivals_lock);
    g_free(worker);
}

Site *worker_site(const Worker *worker)
{
    return worker->site;
}

bool worker_is_stopping(const Worker *worker)
{
    return worker->stopping;
}

Millis worker_now(const Worker *worker)
{
    return worker->now;
}

void worker_count_owed(Worker *worker, int change)
{
    worker->owed += change;
}
