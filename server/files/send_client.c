#include "server/files/send_client.h"

#include "api/clock.h"
#include "engine/base/name.h"
#include "engine/base/size.h"
#include "server/address.h"
#include "server/log.h"

#include <curl/curl.h>
#include <glib.h>

enum {
    MAX_REPLY_BYTES = 16 * MIB,
    CONNECT_TIMEOUT = 10 * SECOND,
    STALL_SECONDS = 120,
    FIRST_PAUSE = 100,
    LONGEST_PAUSE = 10 * SECOND,
    /* Enough for a server that is just starting. One that never answers is more likely a wrong --url. */
    PATIENCE_AT_FIRST = 3 * SECOND
};

struct SendClient {
    const Options *options;
    CURL *transfer;
    char *url;   /* without `hold` */
    char *shown; /* the server's scheme, host and port */
    char *authorization;
    Buffer reply;
    bool reached; /* the server has answered once */
};

static size_t keep_reply(const char *data, size_t size, size_t count, void *context)
{
    Buffer *reply = context;
    buffer_append(reply, data, size * count);
    return reply->length <= MAX_REPLY_BYTES ? size * count : CURL_WRITEFUNC_ERROR;
}

/* GLib takes the brackets off an IPv6 address. */
static bool names_this_machine(GUri *uri)
{
    const char *host = g_uri_get_host(uri);
    g_autofree char *as_written = strchr(host, ':') ? g_strconcat("[", host, "]", nullptr) : g_strdup(host);
    return host_is_loopback(as_written);
}

static bool set_url(SendClient *client, const char *stream, Error *error)
{
    const char *given = client->options->url;
    g_autofree char *base = g_strconcat(strstr(given, "://") ? "" : "http://", given, nullptr);
    g_autoptr(GUri) uri = g_uri_parse(base, G_URI_FLAGS_NONE, nullptr);
    if (!uri || !g_uri_get_host(uri) || g_uri_get_query(uri) || g_uri_get_fragment(uri) ||
        !g_strv_contains((const char *[]){"http", "https", nullptr}, g_uri_get_scheme(uri)))
        return error_set(error, ERROR_INVALID, "--url must be the server's address, such as http://127.0.0.1:7171");
    for (size_t length = strlen(base); base[length - 1] == '/';)
        base[--length] = '\0';
    client->url = g_strconcat(base, "/v1/streams/", stream, "/events?source=", client->options->source, nullptr);
    client->shown = g_uri_to_string_partial(uri, G_URI_HIDE_USERINFO);
    if (names_this_machine(uri))
        curl_easy_setopt(client->transfer, CURLOPT_PROXY, "");
    return true;
}

static bool set_token(SendClient *client, Error *error)
{
    if (!client->options->token)
        return true;
    g_autofree char *token = g_strstrip(g_strdup(client->options->token));
    client->authorization = g_strconcat("Authorization: Bearer ", token, nullptr);
    return !strpbrk(token, "\r\n") || error_set(error, ERROR_INVALID, "--token must be one line");
}

SendClient *send_client_new(const Options *options, const char *stream, Error *error)
{
    SendClient *client = g_new(SendClient, 1);
    *client = (SendClient){.options = options, .transfer = curl_easy_init()};
    if (!name_check("stream", stream, error) || !name_check("source", options->source, error) ||
        !set_url(client, stream, error) || !set_token(client, error)) {
        send_client_free(client);
        return nullptr;
    }
    curl_easy_setopt(client->transfer, CURLOPT_WRITEFUNCTION, keep_reply);
    curl_easy_setopt(client->transfer, CURLOPT_WRITEDATA, &client->reply);
    curl_easy_setopt(client->transfer, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT);
    curl_easy_setopt(client->transfer, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(client->transfer, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    curl_easy_setopt(client->transfer, CURLOPT_UPLOAD_BUFFERSIZE, (long)MIB);
    if (options->ca)
        curl_easy_setopt(client->transfer, CURLOPT_CAINFO, options->ca);
    return client;
}

void send_client_free(SendClient *client)
{
    curl_easy_cleanup(client->transfer);
    buffer_free(&client->reply);
    g_free(client->url);
    g_free(client->shown);
    g_free(client->authorization);
    g_free(client);
}

/* ERROR_UNAVAILABLE is worth another try. */
static void explain_status(const SendClient *client, long status, const cJSON *problem, Error *error)
{
    const char *detail = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(problem, "detail"));
    double line = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(problem, "line"));
    double accepted = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(problem, "accepted"));
    bool passing = status == 408 || status == 429 || (status >= 500 && status != 501);
    if (status == 400 && detail) {
        error_set(error, ERROR_INVALID, "%s", detail);
        error->line = line >= 1 && line <= UINT32_MAX ? (size_t)line : 0;
    } else if (status == 422 && detail && accepted >= 0 && accepted <= UINT32_MAX) {
        error_set(error, ERROR_KEY_REUSED, "%s", detail);
        error->accepted = (size_t)accepted;
    } else if (status == 413) {
        error_set(error, ERROR_TOO_LARGE, "%s A smaller --batch-size may help.",
                  detail ? detail : "The batch is too large.");
    } else {
        error_set(error, passing ? ERROR_UNAVAILABLE : ERROR_CONFLICT, "%s answered %ld: %s%s", client->shown, status,
                  detail ? detail : "that is not a Tidemark receipt; check --url",
                  status == 401 ? " Give it with --token or TIDEMARK_TOKEN." : "");
    }
}

static cJSON *try_once(SendClient *client, Error *error)
{
    client->reply.length = 0;
    CURLcode code = curl_easy_perform(client->transfer);
    if (code != CURLE_OK) {
        bool distrust = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
        error_set(error, distrust ? ERROR_CONFLICT : ERROR_UNAVAILABLE, "cannot reach %s: %s%s", client->shown,
                  curl_easy_strerror(code), distrust ? "; --ca names a private authority's PEM file" : "");
        return nullptr;
    }
    client->reached = true;
    long status = 0;
    curl_easy_getinfo(client->transfer, CURLINFO_RESPONSE_CODE, &status);
    cJSON *reply = cJSON_Parse(buffer_text(&client->reply));
    if (status / 100 == 2 && cJSON_HasObjectItem(reply, "accepted"))
        return reply;
    explain_status(client, status, reply, error);
    cJSON_Delete(reply);
    return nullptr;
}

static cJSON *try_patiently(SendClient *client, Error *error)
{
    Millis waited = 0;
    for (Millis pause = FIRST_PAUSE;; pause = MIN(2 * pause, LONGEST_PAUSE)) {
        Millis began = steady_now();
        cJSON *receipt = try_once(client, error);
        Millis patience =
            client->reached ? client->options->retry_for : MIN(client->options->retry_for, PATIENCE_AT_FIRST);
        if (receipt || error->kind != ERROR_UNAVAILABLE || waited >= patience)
            return receipt;
        if (waited == 0)
            complain("trying again for up to %s: %s", duration_text(patience).text, error->detail);
        curl_off_t seconds = 0;
        curl_easy_getinfo(client->transfer, CURLINFO_RETRY_AFTER, &seconds);
        Millis asked = CLAMP(seconds, 0, DAY / SECOND) * SECOND;
        g_usleep((gulong)MIN(MAX(pause, asked), patience - waited) * 1000);
        waited += steady_now() - began;
    }
}

cJSON *send_client_post(SendClient *client, Bytes batch, const char *key, bool hold, Error *error)
{
    g_autofree char *url = g_strconcat(client->url, hold ? "&hold=true" : "", nullptr);
    g_autofree char *key_line = key ? g_strconcat("Idempotency-Key: ", key, nullptr) : nullptr;
    const char *lines[] = {"Content-Type: application/x-ndjson", "Expect:", key_line, client->authorization};
    struct curl_slist *headers = nullptr;
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        if (lines[i])
            headers = curl_slist_append(headers, lines[i]);
    curl_easy_setopt(client->transfer, CURLOPT_URL, url);
    curl_easy_setopt(client->transfer, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(client->transfer, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)batch.length);
    curl_easy_setopt(client->transfer, CURLOPT_POSTFIELDS, batch.data);
    cJSON *receipt = try_patiently(client, error);
    curl_slist_free_all(headers);
    return receipt;
}
