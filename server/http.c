#include "server/http.h"

#include "engine/base/size.h"
#include "server/call.h"
#include "server/linger.h"
#include "server/log.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/resource.h>

enum {
    /* Connections past the limit that are still read, so that they can be told why they are refused. */
    SPARE_CONNECTIONS = 64,
    /* Descriptors for all else: the journal, webhooks, the workers and lingering sockets. */
    OTHER_DESCRIPTORS = 2048,
    ACCEPTS_PER_TURN = 64,
    ACCEPT_PAUSE_MICROSECONDS = 5000
};

/* For the headers, and as the socket's buffer. */
static const intptr_t connection_memory[DAEMON_COUNT] = {[DAEMON_ROOMY] = 128 << 10, [DAEMON_LEAN] = 32 << 10};

struct HttpServer {
    Site site;
    char *url, *certificate, *key;
    int listener;
    guint accepting; /* the listener's source on the main loop */
    GPtrArray *workers;
    size_t next_worker;
};

bool http_check_options(const Options *options, Error *error)
{
    if (!options->tls_cert != !options->tls_key)
        return error_set(error, ERROR_INVALID, "--tls-cert and --tls-key go together: give both or neither");
    return !options->max_uploads || options->max_uploads >= options->max_body ||
           error_set(error, ERROR_INVALID, "--max-uploads must be at least --max-body, which is %s",
                     size_text(options->max_body).text);
}

/* Raises the limit on descriptors, and returns how many connections fit under it. */
static uint64_t make_room_for_connections(uint64_t wanted)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    uint64_t room = limit.rlim_max - MIN(limit.rlim_max / 2, OTHER_DESCRIPTORS);
    if (room < wanted)
        log_warning("serving at most %" G_GUINT64_FORMAT " connections, since the hard limit on open files is "
                    "%" G_GUINT64_FORMAT "; raise it with ulimit -n or LimitNOFILE",
                    room, (uint64_t)limit.rlim_max);
    return MIN(room, wanted);
}

/* While there is no room, new connections wait in the system's queue. The listener then stays readable, hence the
 * pause. */
static gboolean accept_connections(int listener, [[maybe_unused]] GIOCondition condition, void *context)
{
    HttpServer *server = context;
    const Site *site = &server->site;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        bool has_room = site->arrivals + site->connections < site->max_connections + SPARE_CONNECTIONS;
        Address peer = {.length = sizeof peer.v6};
        int socket = has_room ? accept4(listener, &peer.any, &peer.length, SOCK_NONBLOCK | SOCK_CLOEXEC) : -1;
        if (socket < 0) {
            if (!has_room || (errno != EAGAIN && errno != ECONNABORTED))
                g_usleep(ACCEPT_PAUSE_MICROSECONDS);
            break;
        }
        worker_adopt(server->workers->pdata[server->next_worker++ % server->workers->len], socket, &peer);
    }
    return G_SOURCE_CONTINUE;
}

/* Paths and parameters stay as they were sent: the routes decode them once they are split, and catch %00. */
static size_t keep_escapes([[maybe_unused]] void *context, [[maybe_unused]] struct MHD_Connection *connection,
                           char *text)
{
    return strlen(text);
}

static struct MHD_Daemon *start_daemon(HttpServer *server, Worker *worker, DaemonKind kind)
{
    Site *site = &server->site;
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, server->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, server->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END, 0, nullptr},
    };
    struct MHD_OptionItem settings[] = {
        {MHD_OPTION_CONNECTION_LIMIT, INT_MAX, nullptr},
        {MHD_OPTION_CONNECTION_TIMEOUT, (site->client_timeout + SECOND - 1) / SECOND, nullptr},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, connection_memory[kind], nullptr},
        {MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1, nullptr},
        {MHD_OPTION_UNESCAPE_CALLBACK, (intptr_t)keep_escapes, nullptr},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)call_on_connection, site},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)call_on_completed, nullptr},
        {server->key ? MHD_OPTION_ARRAY : MHD_OPTION_END, 0, tls},
        {MHD_OPTION_END, 0, nullptr},
    };
    unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME;
    return MHD_start_daemon(flags | (server->key ? MHD_USE_TLS : 0), 0, nullptr, nullptr, call_on_request, worker,
                            MHD_OPTION_ARRAY, settings, MHD_OPTION_END);
}

static bool add_worker(HttpServer *server, Error *error)
{
    Worker *worker = worker_new(&server->site, error);
    if (!worker)
        return false;
    g_ptr_array_add(server->workers, worker);
    for (DaemonKind kind = 0; kind < DAEMON_COUNT; kind++) {
        struct MHD_Daemon *daemon = start_daemon(server, worker, kind);
        if (!daemon)
            return error_set(error, ERROR_IO, "cannot start the HTTP server%s",
                             server->key ? ": --tls-cert and --tls-key must be a certificate and its unencrypted key, "
                                           "both in PEM"
                                         : "");
        worker_give_daemon(worker, kind, daemon);
    }
    return worker_start(worker, error);
}

static bool start_workers(HttpServer *server, size_t count, Error *error)
{
    while (server->workers->len < count)
        if (!add_worker(server, error))
            return false;
    return true;
}

static bool read_pem(const char *option, const char *path, char **text, Error *error)
{
    g_autoptr(GError) failure = nullptr;
    return !path || g_file_get_contents(path, text, nullptr, &failure) ||
           error_set(error, ERROR_IO, "%s: %s", option, failure->message);
}

static bool start_listening(HttpServer *server, Address address, Error *error)
{
    server->listener = address_listen(&address, error);
    if (server->listener < 0)
        return false;
    server->accepting = g_unix_fd_add(server->listener, G_IO_IN, accept_connections, server);
    g_autofree char *authority = address_text(&address);
    server->url = g_strconcat(server->key ? "https://" : "http://", authority, nullptr);
    if (!server->key && !address_is_loopback(&address))
        log_warning("tokens and events cross the network unencrypted; use --tls-cert, or a proxy that speaks TLS");
    return true;
}

HttpServer *http_start(const Options *options, size_t threads, const Address *address, const Access *access,
                       const Service *service, Error *error)
{
    HttpServer *server = g_new0(HttpServer, 1);
    server->site = (Site){
        .access = access,
        .service = service,
        .client_timeout = options->client_timeout,
        .max_connections = make_room_for_connections(options->max_connections),
        .max_uploads = options->max_uploads ? options->max_uploads : MAX(4 * options->max_body, 256 * MIB),
    };
    server->workers = g_ptr_array_new_with_free_func((GDestroyNotify)worker_free);
    if (read_pem("--tls-cert", options->tls_cert, &server->certificate, error) &&
        read_pem("--tls-key", options->tls_key, &server->key, error) && linger_start(error) &&
        start_workers(server, threads, error) && start_listening(server, *address, error))
        return server;
    http_stop(server);
    http_free(server);
    return nullptr;
}

const char *http_url(const HttpServer *server)
{
    return server->url;
}

static void tell_workers(HttpServer *server, WorkerOrder order)
{
    for (size_t i = 0; i < server->workers->len; i++)
        worker_tell(server->workers->pdata[i], order);
}

void http_release_memory(HttpServer *server)
{
    tell_workers(server, WORKER_RELEASE_MEMORY);
}

void http_quiesce(HttpServer *server)
{
    g_source_remove(server->accepting);
    close(server->listener);
    tell_workers(server, WORKER_QUIESCE);
}

void http_stop(HttpServer *server)
{
    tell_workers(server, WORKER_FINISH);
    for (size_t i = 0; i < server->workers->len; i++)
        worker_join(server->workers->pdata[i]);
}

void http_free(HttpServer *server)
{
    g_ptr_array_unref(server->workers);
    g_free(server->url);
    g_free(server->certificate);
    g_free(server->key);
    g_free(server);
}
