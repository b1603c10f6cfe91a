#include "engine/store/jetstream/calls.h"

#include <stdlib.h>
#include <string.h>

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
        status = natsOptions_SetUserCredentialsFromFiles(settings, options->credentials, nullptr);
    return status;
}

static bool has_user_seed(char *text)
{
    char *rest = nullptr;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(nullptr, "\n", &rest)) {
        if (!g_str_has_prefix(g_strchug(line), "SU"))
            continue;
        unsigned char *signature = nullptr;
        int length = 0;
        natsStatus status = nats_Open(-1); /* signing needs the library's tables, and does not set them up */
        status = status ? status : nats_Sign(line, "trial", &signature, &length);
        free(signature);
        return status == NATS_OK;
    }
    return false;
}

/* libnats reads the file only once a broker answers, and gives its faults a status that passing troubles have too. */
static bool check_credentials(const char *path, Error *error)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return error_set(error, ERROR_INVALID, "the NATS credentials file %s does not exist", path);
    g_autofree char *text = nullptr;
    g_autoptr(GError) failure = nullptr;
    gsize length = 0;
    if (!g_file_get_contents(path, &text, &length, &failure))
        return error_set(error, ERROR_INVALID, "the NATS credentials cannot be read: %s", failure->message);
    bool usable = has_user_seed(text);
    explicit_bzero(text, length);
    return usable || error_set(error, ERROR_INVALID,
                               "the NATS credentials file %s holds no valid user seed; give it as "
                               "`nsc generate creds` writes it, with Unix line ends",
                               path);
}

static void explain(natsStatus status, const BrokerOptions *options, Error *error)
{
    const char *cause = broker_last_words(status);
    switch (status) {
    case NATS_CONNECTION_AUTH_FAILED:
    case NATS_NOT_PERMITTED:
        error_set(error, ERROR_INVALID, "the NATS brokers refused the credentials (%s); %s", cause,
                  options->credentials ? "check that they know the user's account, and that the user has not expired"
                                       : "give user:password@ or token@ in the URL, or a .creds file");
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
    if (options->credentials && !check_credentials(options->credentials, error))
        return nullptr;
    natsOptions *settings = nullptr;
    natsConnection *connection = nullptr;
    natsStatus status = has_blank ? NATS_INVALID_ARG : natsOptions_Create(&settings); /* a blank would mean localhost */
    status = status ? status : set_behaviour(settings, urls);
    status = status ? status : set_security(settings, options);
    status = status ? status : natsConnection_Connect(&connection, settings);
    if (status)
        explain(status, options, error);
    natsOptions_Destroy(settings);
    return connection;
}
