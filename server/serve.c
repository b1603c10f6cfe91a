/* Starts the parts of the service in order, runs the main loop, and stops them in reverse.
 *
 * The main thread only accepts connections, hears signals and keeps house. Requests run on the HTTP workers. */
#include "server/serve.h"

#include "api/definition.h"
#include "api/version.h"
#include "engine/store/folder_store.h"
#include "server/http.h"
#include "server/log.h"
#include "server/memory.h"
#include "server/webhook_sender.h"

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
    g_main_context_wakeup(NULL);
}

static gboolean on_signal(void *context)
{
    ((Server *)context)->stopping = true;
    return G_SOURCE_CONTINUE;
}

static gboolean keep_house(void *context)
{
    Server *server = context;
    bool disk_full = runtime_stats(server->service.runtime).disk_full;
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

static bool open_runtime(Server *server, Error *error)
{
    const Options *options = server->options;
    Store *store = folder_store_open(disk_real(), options->data, error);
    if (!store)
        return false;
    RuntimeOptions settings = {
        .compile = definition_compile,
        .threads = thread_count(options),
        .max_state = options->max_state ? options->max_state : memory_available() / 2,
        .max_keys = options->max_keys,
        .max_pending = options->max_pending,
        .failed = on_store_failed,
        .context = server,
    };
    server->service.runtime = runtime_open(store, &settings, error);
    return server->service.runtime != NULL;
}

static bool start(Server *server, Error *error)
{
    const Options *options = server->options;
    server->service.max_body = options->max_body;
    server->service.log = log_info;
    if (!open_runtime(server, error) || !access_load_token(&server->access, options->data, error))
        return false;
    server->service.webhooks = webhook_sender_start(server->service.runtime, &server->webhook_options, error);
    if (!server->service.webhooks)
        return false;
    server->http =
        http_start(options, thread_count(options), &server->address, &server->access, &server->service, error);
    return server->http != NULL;
}

static void run(Server *server)
{
    RuntimeStats stats = runtime_stats(server->service.runtime);
    log_info("tidemark " TIDEMARK_VERSION " found %" G_GUINT64_FORMAT " streams and %" G_GUINT64_FORMAT
             " queries in %s",
             stats.streams, stats.queries, server->options->data);
    log_info("listening on %s", http_url(server->http));
    guint housekeeping = g_timeout_add_seconds(HOUSEKEEPING_SECONDS, keep_house, server);
    while (!server->stopping && !server->failed)
        g_main_context_iteration(NULL, TRUE);
    g_source_remove(housekeeping);
    log_info("stopping, once what was accepted is done");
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
    if (server->http)
        http_free(server->http);
}

static bool check_options(Server *server, Error *error)
{
    return address_parse(server->options->listen, &server->address, error) &&
           access_init(&server->access, server->options, address_is_loopback(&server->address), error) &&
           webhook_options_init(&server->webhook_options, server->options, address_is_loopback(&server->address),
                                error) &&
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
    if (started)
        run(&server);
    else
        complain("%s", error.detail);
    stop(&server);
    access_free(&server.access);
    if (!started || server.failed)
        return EXIT_FAILURE;
    log_info("stopped");
    return EXIT_SUCCESS;
}
