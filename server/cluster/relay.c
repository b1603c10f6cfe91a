/* libcurl is driven through epoll, so thousands of waiting readers cost a busy writer nothing.
 *
 * Invariants:
 * - Once a transfer is sent, only the relay's thread touches its handle. Others queue it in `errands`.
 * - `lock` guards what both sides use, and is never held during a call to libcurl, whose callbacks take it.
 * - The thread lets go of a transfer by setting `ended`, and the exchange by setting `unwanted`. The later one frees
 * it.
 * - A reply is paused while REPLY_PIECE_BYTES of it wait to be taken. */
#include "server/cluster/relay.h"

#include "server/cluster/relay_request.h"

#include <errno.h>
#include <glib.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    POOLED_CONNECTIONS = 512,
    EVENTS_PER_TURN = 128,
    OWN_REPLY_HEADERS = 3 /* room for those that this node adds */
};

struct Transfer {
    Relay *relay;
    char *instance;
    bool only_reads;

    /* The thread's. */
    CURL *handle;
    struct curl_slist *request_headers;
    GList active_link; /* its data is set while the handle is in the multi handle */

    /* Under the lock. */
    GList errand_link; /* its data is set while it is queued */
    TransferState state;
    GPtrArray *reply_headers; /* names and values by turns; settled once there is a status */
    Buffer received, request_body;
    bool open_ended; /* a reply without a length, whose every piece is news */
    bool paused, unwanted;
    Exchange *watcher;
};

struct Relay {
    GThread *thread;
    CURLM *multi;
    int events, doorbell;
    Millis timer; /* when libcurl wants its turn, or TIME_NEVER */
    GQueue active;

    pthread_mutex_t lock;
    GQueue errands;
    GQueue lost_instances;
    bool stopping;
};

/* ---- Under the lock ---- */

static bool has_news(const Transfer *transfer)
{
    return transfer->state.ended || transfer->received.length >= (transfer->open_ended ? 1 : REPLY_PIECE_BYTES);
}

static void tell_watcher(Transfer *transfer)
{
    if (transfer->watcher && has_news(transfer))
        exchange_wake(g_steal_pointer(&transfer->watcher));
}

static void queue_errand(Transfer *transfer)
{
    Relay *relay = transfer->relay;
    if (transfer->errand_link.data)
        return;
    transfer->errand_link.data = transfer;
    g_queue_push_tail_link(&relay->errands, &transfer->errand_link);
    if (relay->errands.length == 1)
        eventfd_write(relay->doorbell, 1);
}

static void unqueue_errand(Transfer *transfer)
{
    if (transfer->errand_link.data)
        g_queue_unlink(&transfer->relay->errands, &transfer->errand_link);
    transfer->errand_link.data = nullptr;
}

static void transfer_free(Transfer *transfer)
{
    g_ptr_array_unref(transfer->reply_headers);
    buffer_free(&transfer->received);
    buffer_free(&transfer->request_body);
    g_free(transfer->instance);
    g_free(transfer);
}

/* ---- libcurl's callbacks ---- */

/* libcurl sends a request again if a reused connection dies without a reply, which could store a batch twice. */
static int before_sending(void *context, [[maybe_unused]] char *peer, [[maybe_unused]] char *local,
                          [[maybe_unused]] int peer_port, [[maybe_unused]] int local_port)
{
    Transfer *transfer = context;
    pthread_mutex_lock(&transfer->relay->lock);
    bool would_repeat = transfer->state.sent && !transfer->only_reads;
    transfer->state.sent = true;
    pthread_mutex_unlock(&transfer->relay->lock);
    return would_repeat ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

static bool is_for_this_hop(const char *name)
{
    static const char *const names[] = {"Connection",        "Content-Length", "Date",
                                        "Transfer-Encoding", "Vary",           "X-Content-Type-Options"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_ascii_strcasecmp(name, names[i]) == 0)
            return true;
    return false;
}

/* The empty line ends the head. */
static size_t on_header(const char *data, size_t size, size_t count, void *context)
{
    Transfer *transfer = context;
    g_autofree char *line = g_strchomp(g_strndup(data, size * count));
    char *colon = strchr(line, ':');
    long status = 0;
    if (!*line)
        curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &status);
    pthread_mutex_lock(&transfer->relay->lock);
    if (status) {
        transfer->state.status = (unsigned)status;
    } else if (colon && !transfer->state.status) {
        *colon = '\0';
        transfer->open_ended |= g_ascii_strcasecmp(line, "Transfer-Encoding") == 0;
        if (!is_for_this_hop(line) && transfer->reply_headers->len / 2 < MAX_REPLY_HEADERS - OWN_REPLY_HEADERS) {
            g_ptr_array_add(transfer->reply_headers, g_strdup(line));
            g_ptr_array_add(transfer->reply_headers, g_strdup(g_strchug(colon + 1)));
        }
    }
    pthread_mutex_unlock(&transfer->relay->lock);
    return size * count;
}

static size_t on_body(const char *data, size_t size, size_t count, void *context)
{
    Transfer *transfer = context;
    pthread_mutex_lock(&transfer->relay->lock);
    bool full = transfer->paused = transfer->received.length >= REPLY_PIECE_BYTES;
    if (!full)
        buffer_append(&transfer->received, data, size * count);
    tell_watcher(transfer);
    pthread_mutex_unlock(&transfer->relay->lock);
    return full ? CURL_WRITEFUNC_PAUSE : size * count;
}

static int on_socket([[maybe_unused]] CURL *handle, curl_socket_t socket, int what, void *context,
                     [[maybe_unused]] void *socket_context)
{
    const Relay *relay = context;
    struct epoll_event interest = {.data.fd = socket};
    interest.events = (what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0);
    if (what == CURL_POLL_REMOVE)
        epoll_ctl(relay->events, EPOLL_CTL_DEL, socket, nullptr);
    else if (epoll_ctl(relay->events, EPOLL_CTL_MOD, socket, &interest) != 0)
        epoll_ctl(relay->events, EPOLL_CTL_ADD, socket, &interest);
    return 0;
}

static int on_timer([[maybe_unused]] CURLM *multi, long delay, void *context)
{
    ((Relay *)context)->timer = delay < 0 ? TIME_NEVER : steady_now() + delay;
    return 0;
}

/* ---- The thread ---- */

static void conclude(Transfer *transfer, const char *failure)
{
    Relay *relay = transfer->relay;
    if (transfer->active_link.data) {
        g_queue_unlink(&relay->active, &transfer->active_link);
        curl_multi_remove_handle(relay->multi, transfer->handle);
    }
    curl_easy_cleanup(transfer->handle);
    curl_slist_free_all(transfer->request_headers);
    pthread_mutex_lock(&relay->lock);
    unqueue_errand(transfer);
    transfer->state.ended = true;
    transfer->state.failure = failure;
    tell_watcher(transfer);
    if (transfer->unwanted)
        transfer_free(transfer);
    pthread_mutex_unlock(&relay->lock);
}

static bool run_errand(Relay *relay)
{
    pthread_mutex_lock(&relay->lock);
    Transfer *transfer = g_queue_peek_head(&relay->errands);
    bool unwanted = transfer && transfer->unwanted;
    if (transfer)
        unqueue_errand(transfer);
    pthread_mutex_unlock(&relay->lock);
    if (!transfer)
        return false;
    if (unwanted) {
        conclude(transfer, nullptr);
    } else if (transfer->active_link.data) {
        curl_easy_pause(transfer->handle, CURLPAUSE_CONT);
    } else {
        transfer->active_link.data = transfer;
        g_queue_push_tail_link(&relay->active, &transfer->active_link);
        curl_multi_add_handle(relay->multi, transfer->handle);
    }
    return true;
}

/* Returns false once it is time to stop. */
static bool answer_doorbell(Relay *relay)
{
    eventfd_read(relay->doorbell, &(eventfd_t){});
    pthread_mutex_lock(&relay->lock);
    GQueue lost = relay->lost_instances;
    g_queue_init(&relay->lost_instances);
    bool stopping = relay->stopping;
    pthread_mutex_unlock(&relay->lock);
    while (run_errand(relay))
        continue;
    for (GList *link = lost.length ? relay->active.head : nullptr, *next; link; link = next) {
        Transfer *transfer = link->data;
        next = link->next;
        if (g_queue_find_custom(&lost, transfer->instance, (GCompareFunc)g_strcmp0))
            conclude(transfer, "Its lease ran out");
    }
    g_queue_clear_full(&lost, g_free);
    return !stopping;
}

static void conclude_finished(Relay *relay)
{
    int left;
    for (const CURLMsg *news; (news = curl_multi_info_read(relay->multi, &left));) {
        char *transfer = nullptr;
        curl_easy_getinfo(news->easy_handle, CURLINFO_PRIVATE, &transfer);
        CURLcode code = news->data.result == CURLE_ABORTED_BY_CALLBACK ? CURLE_GOT_NOTHING : news->data.result;
        conclude((Transfer *)transfer, code == CURLE_OK ? nullptr : curl_easy_strerror(code));
    }
}

static void *run(void *context)
{
    Relay *relay = context;
    for (bool going = true; going;) {
        struct epoll_event events[EVENTS_PER_TURN];
        Millis now = steady_now();
        int running, count = epoll_wait(relay->events, events, EVENTS_PER_TURN, (int)CLAMP(relay->timer - now, 0, DAY));
        for (int i = 0; i < count; i++) {
            if (events[i].data.fd == relay->doorbell)
                going = answer_doorbell(relay);
            else
                curl_multi_socket_action(relay->multi, events[i].data.fd, 0, &running);
        }
        if (relay->timer <= steady_now()) {
            /* libcurl names no new time if it finds the old one not quite reached. */
            curl_multi_socket_action(relay->multi, CURL_SOCKET_TIMEOUT, 0, &running);
            long delay = -1;
            curl_multi_timeout(relay->multi, &delay);
            on_timer(relay->multi, delay, relay);
        }
        conclude_finished(relay);
    }
    return nullptr;
}

Relay *relay_start(Error *error)
{
    Relay *relay = g_new(Relay, 1);
    *relay = (Relay){.multi = curl_multi_init(),
                     .events = epoll_create1(EPOLL_CLOEXEC),
                     .doorbell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
                     .timer = TIME_NEVER};
    pthread_mutex_init(&relay->lock, nullptr);
    struct epoll_event interest = {.events = EPOLLIN, .data.fd = relay->doorbell};
    if (epoll_ctl(relay->events, EPOLL_CTL_ADD, relay->doorbell, &interest) != 0) {
        error_set(error, ERROR_IO, "cannot start the thread that talks to other nodes: %s", g_strerror(errno));
        relay_stop(relay);
        return nullptr;
    }
    curl_multi_setopt(relay->multi, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(relay->multi, CURLMOPT_SOCKETDATA, relay);
    curl_multi_setopt(relay->multi, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(relay->multi, CURLMOPT_TIMERDATA, relay);
    curl_multi_setopt(relay->multi, CURLMOPT_MAXCONNECTS, (long)POOLED_CONNECTIONS);
    relay->thread = g_thread_new("relay", run, relay);
    return relay;
}

void relay_stop(Relay *relay)
{
    pthread_mutex_lock(&relay->lock);
    relay->stopping = true;
    pthread_mutex_unlock(&relay->lock);
    eventfd_write(relay->doorbell, 1);
    g_clear_pointer(&relay->thread, g_thread_join);
    curl_multi_cleanup(relay->multi);
    close(relay->events);
    close(relay->doorbell);
    pthread_mutex_destroy(&relay->lock);
    g_free(relay);
}

void relay_cut_off(Relay *relay, const char *instance)
{
    pthread_mutex_lock(&relay->lock);
    g_queue_push_tail(&relay->lost_instances, g_strdup(instance));
    pthread_mutex_unlock(&relay->lock);
    eventfd_write(relay->doorbell, 1);
}

/* ---- The exchange's side ---- */

Transfer *relay_send(Relay *relay, Exchange *exchange, const Destination *destination)
{
    CURL *handle = curl_easy_init();
    Transfer *transfer = g_new(Transfer, 1);
    *transfer = (Transfer){.relay = relay,
                           .instance = g_strdup(destination->node.instance),
                           .only_reads = request_only_reads(exchange),
                           .handle = handle,
                           .request_headers = relay_request_prepare(handle, exchange, destination),
                           .reply_headers = g_ptr_array_new_with_free_func(g_free)};
    curl_easy_setopt(handle, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(handle, CURLOPT_PREREQFUNCTION, before_sending);
    curl_easy_setopt(handle, CURLOPT_PREREQDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(handle, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
    pthread_mutex_lock(&relay->lock);
    queue_errand(transfer);
    pthread_mutex_unlock(&relay->lock);
    return transfer;
}

TransferState transfer_take(Transfer *transfer, Buffer *out)
{
    pthread_mutex_lock(&transfer->relay->lock);
    Buffer received = transfer->received;
    transfer->received = (Buffer){};
    if (transfer->paused && !transfer->state.ended)
        queue_errand(transfer);
    transfer->paused = false;
    TransferState state = transfer->state;
    pthread_mutex_unlock(&transfer->relay->lock);
    buffer_append(out, received.data, received.length);
    buffer_free(&received);
    return state;
}

void transfer_copy_head(Transfer *transfer, Exchange *exchange)
{
    const GPtrArray *texts = transfer->reply_headers;
    exchange->reply = (Reply){.status = transfer->state.status, .body = exchange->reply.body};
    for (guint i = 0; i < texts->len; i += 2)
        reply_header(exchange, arena_copy(&exchange->memory, bytes_of(texts->pdata[i])),
                     arena_copy(&exchange->memory, bytes_of(texts->pdata[i + 1])));
}

void transfer_watch(Transfer *transfer, Exchange *exchange)
{
    pthread_mutex_lock(&transfer->relay->lock);
    transfer->watcher = exchange;
    tell_watcher(transfer);
    pthread_mutex_unlock(&transfer->relay->lock);
}

bool transfer_unwatch(Transfer *transfer)
{
    pthread_mutex_lock(&transfer->relay->lock);
    bool was_watched = g_steal_pointer(&transfer->watcher) != nullptr;
    pthread_mutex_unlock(&transfer->relay->lock);
    return was_watched;
}

void transfer_end(Transfer *transfer, Buffer *request_body)
{
    Relay *relay = transfer->relay;
    pthread_mutex_lock(&relay->lock);
    if (transfer->state.ended) {
        transfer_free(transfer);
    } else {
        transfer->unwanted = true;
        transfer->request_body = *request_body;
        *request_body = (Buffer){};
        queue_errand(transfer);
    }
    pthread_mutex_unlock(&relay->lock);
}
