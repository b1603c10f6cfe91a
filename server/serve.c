/* Starts the parts of the service in order, runs the main loop, and stops them in reverse.
 *
 * The main thread only accepts connections, hears signals and keeps house. Requests run on the HTTP workers. */
#include "server/serve.h"

#include "api/definition.h"
#include "api/version.h"
#include "engine/store/folder_store.h"
#include "server/cluster/cluster.h"
#include "server/http.h"
#include "server/log.h"
#include "server/memory.h"
#include "server/webhook/sender.h"

#include <glib-unix.h>
#include <signal.h>
#include <stdatomic.h>

enum {
    HOUSEKEEPING_SECONDS = 2
};

typedef struct {
    const Options *options;
    Address address;
    Access access;
    WebhookOptions webhook_options;
    Service service;
    Cluster *cluster; /* or nullptr, and then the service has the runtime */
    HttpServer *http;
    bool stopping;
    atomic_bool failed;
    bool disk_was_full;
    IdleGauge idleness;
} Server;

static void on_store_failed(void *context, const Error *error)
{
    Server *server = context;
    log_error("the store failed, so the server stops; what was acknowledged is safe: %s", error->detail);
    server->failed = true;
    g_main_context_wakeup(nullptr);
}

static gboolean on_signal(void *context)
{
    ((Server *)context)->stopping = true;
    return G_SOURCE_CONTINUE;
}

static gboolean keep_house(void *context)
{
    Server *server = context;
    bool disk_full =
        server->cluster ? cluster_is_full(server->cluster) : runtime_stats(server->service.runtime).disk_full;
    if (disk_full && !server->disk_was_full)
        log_warning("the disk is full: writes are refused until there is room");
    else if (!disk_full && server->disk_was_full)
        log_info("the disk has room again");
    server->disk_was_full = disk_full;
    if (memory_release_is_due(&server->idleness))
        http_release_memory(server->http);
    return G_SOURCE_CONTINUE;
}

static size_t thread_count(const Options *options)
{
    return options->threads ? options->threads : g_get_num_processors();
}

static RuntimeOptions runtime_options(const Options *options)
{
    return (RuntimeOptions){
        .compile = definition_compile,
        .threads = thread_count(options),
        .max_state = options->max_state ? options->max_state : memory_available() / 2,
        .max_keys = options->max_keys,
        .max_pending = options->max_pending,
    };
}

static bool open_folder(Server *server, Error *error)
{
    const Options *options = server->options;
    RuntimeOptions settings = runtime_options(options);
    settings.failed = on_store_failed;
    settings.context = server;
    Store *store = folder_store_open(disk_real(), options->data, error);
    Runtime *runtime = server->service.runtime = store ? runtime_open(store, &settings, error) : nullptr;
    if (!runtime || !access_load_token(&server->access, options->data, error))
        return false;
    RuntimeStats stats = runtime_stats(runtime);
    log_info("tidemark " TIDEMARK_VERSION " found %" G_GUINT64_FORMAT " streams and %" G_GUINT64_FORMAT
             " queries in %s",
             stats.streams, stats.queries, options->data);
    server->service.webhooks = webhook_sender_start(runtime, &server->webhook_options, error);
    return server->service.webhooks != nullptr;
}

static bool become_node(Server *server, Error *error)
{
    log_info("tidemark " TIDEMARK_VERSION " is starting as a node of a cluster");
    RuntimeOptions settings = runtime_options(server->options);
    server->cluster = cluster_new(server->options, &settings, &server->webhook_options, &server->service, error);
    return server->cluster != nullptr;
}

static bool start(Server *server, Error *error)
{
    const Options *options = server->options;
    server->service = (Service){.max_body = options->max_body, .log = log_info, .dispatch = route_dispatch};
    if (options->cluster ? !become_node(server, error) : !open_folder(server, error))
        return false;
    server->http =
        http_start(options, thread_count(options), &server->address, &server->access, &server->service, error);
    return server->http && (!server->cluster || cluster_join(server->cluster, http_url(server->http), error));
}

static bool has_failed(const Server *server)
{
    return server->cluster ? cluster_has_failed(server->cluster) : server->failed;
}

/* Returns false if it ended by a failure. */
static bool run(Server *server)
{
    log_info("listening on %s", http_url(server->http));
    guint housekeeping = g_timeout_add_seconds(HOUSEKEEPING_SECONDS, keep_house, server);
    while (!server->stopping && !has_failed(server))
        g_main_context_iteration(nullptr, TRUE);
    g_source_remove(housekeeping);
    log_info("stopping, once what was accepted is done");
    while (server->cluster && !cluster_leave(server->cluster))
        g_main_context_iteration(nullptr, TRUE);
    return !has_failed(server);
}

/* Stops whatever has been started. Everything that a request may wait for ends before the requests do. */
static void stop(Server *server)
{
    if (server->http)
        http_quiesce(server->http);
    if (server->service.webhooks)
        webhook_sender_stop(server->service.webhooks);
    if (server->service.runtime)
        runtime_drain(server->service.runtime);
    if (server->http)
        http_stop(server->http);
    if (server->service.webhooks)
        webhook_sender_free(server->service.webhooks);
    if (server->service.runtime)
        runtime_close(server->service.runtime);
    if (server->cluster)
        cluster_free(server->cluster);
    if (server->http)
        http_free(server->http);
}

static bool check_options(Server *server, Error *error)
{
    return address_parse(server->options->listen, &server->address, error) &&
           access_init(&server->access, server->options, address_is_loopback(&server->address), error) &&
           webhook_options_init(&server->webhook_options, server->options, address_is_loopback(&server->address),
                                error) &&
           cluster_check_options(server->options, server->access.needs_token, error) &&
           http_check_options(server->options, error);
}

int serve(const Options *options)
{
    Server server = {.options = options};
    Error error;
    if (!check_options(&server, &error)) {
        complain("%s", error.detail);
        access_free(&server.access);
        return EXIT_USAGE;
    }
    memory_tune();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a write past the limit on a file's size then fails like any other */
    g_unix_signal_add(SIGTERM, on_signal, &server);
    g_unix_signal_add(SIGINT, on_signal, &server);

    bool started = start(&server, &error);
    bool ran_well = started && run(&server);
    if (!started)
        complain("%s", error.detail);
    stop(&server);
    access_free(&server.access);
    if (!ran_well || server.failed)
        return EXIT_FAILURE;
    log_info("stopped");
    return EXIT_SUCCESS;
}
