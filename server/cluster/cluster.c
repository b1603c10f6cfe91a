/* A node's life, its identity, and the sharing of its memory among its journals. */
#include "server/cluster/node.h"

#include <gnutls/abstract.h>

enum {
    DEFAULT_REPLICAS = 3,
    BUDGET_MILLIS = 250,
    SHA256_BYTES = 32
};

bool cluster_check_options(const Options *options, bool needs_token, Error *error)
{
    if (!options->cluster) {
        bool has_others = options->node_name || options->advertise || options->journals || options->replicas ||
                          options->max_journal || options->nats_creds || options->nats_ca || options->nats_cert ||
                          options->nats_key;
        return !has_others ||
               error_set(error, ERROR_INVALID, "an option for a cluster is given; name the brokers with --cluster");
    }
    if (needs_token && !options->token)
        return error_set(error, ERROR_INVALID,
                         "a node of a cluster has no folder to generate a token in; give every node the same --token");
    return !options->node_name || name_check("node", options->node_name, error);
}

/* ---- Identity ---- */

static bool pin_of_certificate(const char *path, Member *self, Error *error)
{
    gnutls_datum_t certificate = {}, encoded = {};
    gnutls_pubkey_t key = nullptr;
    int failure = gnutls_load_file(path, &certificate);
    failure = failure ? failure : gnutls_pubkey_init(&key);
    failure = failure ? failure : gnutls_pubkey_import_x509_raw(key, &certificate, GNUTLS_X509_FMT_PEM, 0);
    failure = failure ? failure : gnutls_pubkey_export2(key, GNUTLS_X509_FMT_DER, &encoded);
    unsigned char digest[SHA256_BYTES] = {};
    size_t length = sizeof digest;
    failure = failure ? failure : gnutls_fingerprint(GNUTLS_DIG_SHA256, &encoded, digest, &length);
    gnutls_free(certificate.data);
    gnutls_free(encoded.data);
    gnutls_pubkey_deinit(key);
    g_autofree char *text = g_base64_encode(digest, length);
    g_snprintf(self->pin, sizeof self->pin, "sha256//%s", text);
    return !failure || error_set(error, ERROR_IO, "--tls-cert: %s", gnutls_strerror(failure));
}

/* Others cannot dial the address that stands for all of this machine's, so its host name takes that place. */
static bool choose_url(const char *listening, const char *advertised, Member *self, Error *error)
{
    g_autoptr(GUri) own = g_uri_parse(listening, G_URI_FLAGS_NONE, nullptr);
    const char *scheme = g_uri_get_scheme(own), *host = g_uri_get_host(own);
    g_autofree char *given = advertised ? g_strconcat(scheme, "://", advertised, nullptr) : nullptr;
    g_autoptr(GUri) chosen = given ? g_uri_parse(given, G_URI_FLAGS_NONE, nullptr) : nullptr;
    if (given && (!chosen || !*g_uri_get_host(chosen) || *g_uri_get_path(chosen)))
        return error_set(error, ERROR_INVALID, "--advertise takes a host and perhaps a port, as in 10.0.0.5:7171");
    if (chosen)
        host = g_uri_get_host(chosen);
    else if (strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0)
        host = g_get_host_name();
    int port = g_uri_get_port(chosen && g_uri_get_port(chosen) > 0 ? chosen : own);
    g_autofree char *url = g_uri_join(G_URI_FLAGS_NONE, scheme, nullptr, host, port, "", nullptr, nullptr);
    return g_strlcpy(self->url, url, sizeof self->url) < sizeof self->url ||
           error_set(error, ERROR_INVALID, "--advertise: the host's name is too long");
}

static bool identify(const Options *options, const char *listening, Member *self, Error *error)
{
    if (!choose_url(listening, options->advertise, self, error))
        return false;
    g_autofree char *instance = g_uuid_string_random();
    g_strlcpy(self->instance, instance, sizeof self->instance);
    const char *authority = strstr(self->url, "://") + strlen("://");
    g_strlcpy(self->name, options->node_name ? options->node_name : authority, sizeof self->name);
    return !options->tls_cert || pin_of_certificate(options->tls_cert, self, error);
}

/* ---- Memory ---- */

/* Any journal may use whatever state the others leave, since one prefix is often most of the load. Past the limit, the
 * largest is told to shrink. Pending bytes change too quickly for that, and are split evenly. */
static gboolean share_memory(void *context)
{
    Cluster *cluster = context;
    struct {
        Host *host;
        Runtime *runtime;
        uint64_t state_bytes;
    } open[MAX_JOURNALS];
    size_t count = 0, largest = 0;
    uint64_t total = 0;
    bool disk_full = false;
    for (int i = 0; i < cluster->journal_count; i++) {
        const Service *service = host_enter(cluster->hosts[i], &(uint64_t){});
        if (!service)
            continue;
        RuntimeStats stats = runtime_stats(service->runtime);
        open[count].host = cluster->hosts[i];
        open[count].runtime = service->runtime;
        open[count].state_bytes = stats.state_bytes;
        largest = stats.state_bytes > open[largest].state_bytes ? count : largest;
        total += stats.state_bytes;
        disk_full |= stats.disk_full;
        count++;
    }
    const RuntimeOptions *node = &cluster->hosting.runtime;
    for (size_t i = 0; i < count; i++) {
        uint64_t left = node->max_state - MIN(total - open[i].state_bytes, node->max_state);
        if (total <= node->max_state || i == largest)
            runtime_set_limits(open[i].runtime, left, MAX(node->max_pending / count, 1));
        host_leave(open[i].host);
    }
    cluster->disk_full = disk_full;
    return G_SOURCE_CONTINUE;
}

/* ---- Its life ---- */

Cluster *cluster_new(const Options *options, const RuntimeOptions *runtime, const WebhookOptions *webhooks,
                     Service *service, Error *error)
{
    Relay *relay = relay_start(error);
    if (!relay)
        return nullptr;
    Cluster *cluster = g_new0(Cluster, 1);
    cluster->options = options;
    cluster->relay = relay;
    cluster->hosting = (HostSettings){
        .brokers = {options->cluster, options->nats_creds, options->nats_ca, options->nats_cert, options->nats_key},
        .store = {.replicas = options->replicas ? (int)options->replicas : DEFAULT_REPLICAS,
                  .capacity = options->max_journal},
        .runtime = *runtime,
        .webhooks = *webhooks,
        .service = *service,
    };
    cluster->hosting.service.owner = cluster->self.name;
    cluster->hosting.webhooks.lease_ends = &cluster->hosting.lease_ends;
    names_init(&cluster->names);
    pthread_mutex_init(&cluster->lock, nullptr);
    service->dispatch = dispatch_in_cluster;
    service->cluster = cluster;
    return cluster;
}

bool cluster_join(Cluster *cluster, const char *url, Error *error)
{
    if (!identify(cluster->options, url, &cluster->self, error))
        return false;
    cluster->keeper = g_thread_new("keeper", keeper_run, cluster);
    cluster->budgeting = g_timeout_add(BUDGET_MILLIS, share_memory, cluster);
    return true;
}

bool cluster_is_full(const Cluster *cluster)
{
    return cluster->disk_full;
}

bool cluster_has_failed(const Cluster *cluster)
{
    return cluster->failed;
}

bool cluster_leave(Cluster *cluster)
{
    atomic_compare_exchange_strong(&cluster->phase, &(NodePhase){NODE_STAYING}, NODE_LEAVING);
    return !cluster->keeper || cluster->failed || cluster->phase == NODE_LEFT;
}

void cluster_free(Cluster *cluster)
{
    g_clear_handle_id(&cluster->budgeting, g_source_remove);
    cluster->phase = NODE_ENDING;
    g_clear_pointer(&cluster->keeper, g_thread_join);
    relay_stop(cluster->relay);
    names_free(&cluster->names);
    pthread_mutex_destroy(&cluster->lock);
    g_free(cluster);
}
