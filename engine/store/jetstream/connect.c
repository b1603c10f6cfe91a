#include "engine/store/jetstream/calls.h"

enum {
    PING_MILLIS = 1000, /* so that a broker that froze is left within seconds */
    PINGS_UNANSWERED = 3,
    RECONNECT_MILLIS = 250,
    WRITE_MILLIS = 5000
};

static natsStatus set_behaviour(natsOptions *settings, char **urls)
{
    natsStatus status = natsOptions_SetServers(settings, (const char **)urls, (int)g_strv_length(urls));
    status = status ? status : natsOptions_SetName(settings, "tidemark");
    status = status ? status : natsOptions_SetIgnoreDiscoveredServers(settings, true);
    status = status ? status : natsOptions_SetSendAsap(settings, true);
    status = status ? status : natsOptions_SetMaxReconnect(settings, -1);
    status = status ? status : natsOptions_SetReconnectWait(settings, RECONNECT_MILLIS);
    status = status ? status : natsOptions_SetReconnectJitter(settings, RECONNECT_MILLIS, RECONNECT_MILLIS);
    status = status ? status : natsOptions_SetPingInterval(settings, PING_MILLIS);
    status = status ? status : natsOptions_SetMaxPingsOut(settings, PINGS_UNANSWERED);
    return status ? status : natsOptions_SetWriteDeadline(settings, WRITE_MILLIS);
}

/* libnats takes tls:// for nats://, and would send a password in the clear to a broker that offers no TLS. */
static natsStatus set_security(natsOptions *settings, const BrokerOptions *options)
{
    bool secure = options->authority || options->certificate || options->key || strstr(options->urls, "tls://");
    natsStatus status = secure ? natsOptions_SetSecure(settings, true) : NATS_OK;
    if (!status && options->authority)
        status = natsOptions_LoadCATrustedCertificates(settings, options->authority);
    if (!status && (options->certificate || options->key))
        status = natsOptions_LoadCertificatesChain(settings, options->certificate, options->key);
    if (!status && options->credentials)
        status = natsOptions_SetUserCredentialsFromFiles(settings, options->credentials, NULL);
    return status;
}

static void explain(natsStatus status, Error *error)
{
    const char *cause = broker_last_words(status);
    switch (status) {
    case NATS_CONNECTION_AUTH_FAILED:
    case NATS_NOT_PERMITTED:
        error_set(error, ERROR_INVALID,
                  "the NATS brokers refused the credentials (%s); give user:password@ or "
                  "token@ in the URL, or a .creds file",
                  cause);
        break;
    case NATS_SSL_ERROR:
    case NATS_SECURE_CONNECTION_WANTED:
    case NATS_SECURE_CONNECTION_REQUIRED:
        error_set(error, ERROR_INVALID,
                  "TLS to the NATS brokers failed (%s); check that they offer it, the "
                  "certificate files, and that the URL names a host in their certificate",
                  cause);
        break;
    case NATS_INVALID_ARG:
        error_set(error, ERROR_INVALID,
                  "the NATS settings are not valid; write nats://host:4222,nats://other:4222, "
                  "and give a certificate together with its key");
        break;
    default:
        error_set(error, ERROR_UNAVAILABLE, "no NATS broker answers: %s", cause);
    }
}

natsConnection *broker_connect(const BrokerOptions *options, Error *error)
{
    g_auto(GStrv) urls = g_strsplit(options->urls, ",", -1);
    bool has_blank = !*urls;
    for (char **url = urls; *url; url++)
        has_blank |= !*g_strstrip(*url);
    if (options->credentials && !g_file_test(options->credentials, G_FILE_TEST_IS_REGULAR)) {
        error_set(error, ERROR_INVALID, "the NATS credentials file %s does not exist", options->credentials);
        return NULL;
    }
    natsOptions *settings = NULL;
    natsConnection *connection = NULL;
    natsStatus status = has_blank ? NATS_INVALID_ARG : natsOptions_Create(&settings); /* a blank would mean localhost */
    status = status ? status : set_behaviour(settings, urls);
    status = status ? status : set_security(settings, options);
    status = status ? status : natsConnection_Connect(&connection, settings);
    if (status)
        explain(status, error);
    natsOptions_Destroy(settings);
    return connection;
}
