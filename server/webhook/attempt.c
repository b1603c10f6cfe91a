#include "server/webhook/attempt.h"

#include "engine/base/size.h"

#include <glib.h>
#include <gnutls/crypto.h>
#include <inttypes.h>

enum {
    CONNECT_TIMEOUT = 10 * SECOND,
    MAX_REPLY_BYTES = 64 * KIB, /* headers and body together */
    MAX_RETRY_AFTER = HOUR,
    SHA256_BYTES = 32
};

struct Attempt {
    CURL *transfer;
    CURLM *multi; /* once started */
    struct curl_slist *headers;
    Buffer body;
    const AddressRules *rules;
    Error refusal; /* of an address, if `kind` is set */
    Millis timeout;
    size_t reply_bytes;
    bool reply_has_body;
    OutcomeHandler handler;
};

static void add_header(Attempt *attempt, const char *name, const char *value)
{
    g_autofree char *line = g_strconcat(name, ": ", value, nullptr);
    attempt->headers = curl_slist_append(attempt->headers, line);
}

/* As Standard Webhooks specifies: HMAC-SHA256 over "id.timestamp.body". GnuTLS uses the processor's SHA
 * instructions, which GLib does not. */
static void sign(Attempt *attempt, Bytes key, const char *id)
{
    g_autofree char *timestamp = g_strdup_printf("%" PRId64, g_get_real_time() / G_USEC_PER_SEC);
    g_autofree char *opening = g_strconcat(id, ".", timestamp, ".", nullptr);
    gnutls_hmac_hd_t hmac;
    if (gnutls_hmac_init(&hmac, GNUTLS_MAC_SHA256, key.data, key.length) < 0)
        g_error("GnuTLS offers no HMAC-SHA256");
    gnutls_hmac(hmac, opening, strlen(opening));
    gnutls_hmac(hmac, attempt->body.data, attempt->body.length);
    guint8 digest[SHA256_BYTES];
    gnutls_hmac_deinit(hmac, digest);
    g_autofree char *encoded = g_base64_encode(digest, sizeof digest);
    g_autofree char *signature = g_strconcat("v1,", encoded, nullptr);
    add_header(attempt, "webhook-id", id);
    add_header(attempt, "webhook-timestamp", timestamp);
    add_header(attempt, "webhook-signature", signature);
}

static void add_plain_headers(Attempt *attempt, const WebhookSettings *settings)
{
    bool has_type = false;
    for (size_t i = 0; i < settings->header_count; i++) {
        attempt->headers = curl_slist_append(attempt->headers, settings->header_lines[i]);
        has_type |= g_ascii_strncasecmp(settings->header_lines[i], "Content-Type:", strlen("Content-Type:")) == 0;
    }
    if (!has_type)
        add_header(attempt, "Content-Type", "application/json");
    add_header(attempt, "Expect", ""); /* or libcurl waits for leave to send a large body */
}

/* Sees the address after every resolution, so a name cannot pass a check and then lead elsewhere. */
static curl_socket_t open_socket(void *context, [[maybe_unused]] curlsocktype purpose, struct curl_sockaddr *address)
{
    Attempt *attempt = context;
    if (!address_rules_check(attempt->rules, &address->addr, &attempt->refusal))
        return CURL_SOCKET_BAD;
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

static size_t discard_header([[maybe_unused]] const char *data, size_t size, size_t count, void *context)
{
    Attempt *attempt = context;
    attempt->reply_bytes += size * count;
    return attempt->reply_bytes <= MAX_REPLY_BYTES ? size * count : CURL_WRITEFUNC_ERROR;
}

static size_t discard_body(const char *data, size_t size, size_t count, void *context)
{
    ((Attempt *)context)->reply_has_body = true;
    return discard_header(data, size, count, context);
}

static int check_lease(void *lease_ends, [[maybe_unused]] char *peer, [[maybe_unused]] char *local,
                       [[maybe_unused]] int peer_port, [[maybe_unused]] int local_port)
{
    return steady_now() < *(const _Atomic Millis *)lease_ends ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
}

static void restrict_transfer(Attempt *attempt, const WebhookOptions *options)
{
    CURL *transfer = attempt->transfer;
    curl_easy_setopt(transfer, CURLOPT_PROTOCOLS_STR, "http,https");
    /* Through a proxy from the environment, open_socket would see only the proxy's address. */
    curl_easy_setopt(transfer, CURLOPT_PROXY, "");
    curl_easy_setopt(transfer, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(transfer, CURLOPT_OPENSOCKETDATA, attempt);
    if (options->lease_ends) {
        curl_easy_setopt(transfer, CURLOPT_PREREQFUNCTION, check_lease);
        curl_easy_setopt(transfer, CURLOPT_PREREQDATA, options->lease_ends);
    }
    if (options->ca_file)
        curl_easy_setopt(transfer, CURLOPT_CAINFO, options->ca_file);
    curl_easy_setopt(transfer, CURLOPT_CONNECTTIMEOUT_MS, (long)MIN(CONNECT_TIMEOUT, attempt->timeout));
    curl_easy_setopt(transfer, CURLOPT_TIMEOUT_MS, (long)attempt->timeout);
    /* Or giving up on a transfer would wait for its name lookup, and hold up every other. */
    curl_easy_setopt(transfer, CURLOPT_QUICK_EXIT, 1L);
    curl_easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(transfer, CURLOPT_HEADERFUNCTION, discard_header);
    curl_easy_setopt(transfer, CURLOPT_HEADERDATA, attempt);
    curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, discard_body);
    curl_easy_setopt(transfer, CURLOPT_WRITEDATA, attempt);
}

Attempt *attempt_new(const WebhookOptions *options, const WebhookSettings *settings, Message *message,
                     OutcomeHandler handler)
{
    Attempt *attempt = g_new(Attempt, 1);
    *attempt = (Attempt){.transfer = curl_easy_init(),
                         .body = message->body,
                         .rules = &options->addresses,
                         .timeout = settings->timeout,
                         .handler = handler};
    message->body = (Buffer){};
    add_plain_headers(attempt, settings);
    sign(attempt, settings->key, message->id);
    restrict_transfer(attempt, options);
    curl_easy_setopt(attempt->transfer, CURLOPT_URL, settings->url);
    curl_easy_setopt(attempt->transfer, CURLOPT_USERAGENT, "Tidemark");
    curl_easy_setopt(attempt->transfer, CURLOPT_HTTPHEADER, attempt->headers);
    curl_easy_setopt(attempt->transfer, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)attempt->body.length);
    curl_easy_setopt(attempt->transfer, CURLOPT_POSTFIELDS, attempt->body.data);
    curl_easy_setopt(attempt->transfer, CURLOPT_PRIVATE, attempt);
    return attempt;
}

void attempt_start(Attempt *attempt, CURLM *multi)
{
    attempt->multi = multi;
    curl_multi_add_handle(multi, attempt->transfer);
}

/* Neither libcurl's own message nor the reply is quoted: either may repeat the URL's path or a header. */
static void explain_failure(const Attempt *attempt, CURLcode code, DeliveryOutcome *outcome)
{
    char *text = outcome->error;
    size_t size = sizeof outcome->error;
    if (code == CURLE_COULDNT_CONNECT && attempt->refusal.kind != ERROR_NONE)
        g_strlcpy(text, attempt->refusal.detail, size);
    else if (code == CURLE_OPERATION_TIMEDOUT)
        g_snprintf(text, size, "The receiver did not answer in time (the webhook's timeout is %s).",
                   duration_text(attempt->timeout).text);
    else if (code == CURLE_PEER_FAILED_VERIFICATION)
        g_strlcpy(text,
                  "The receiver's certificate is expired, for another host, or from an unknown authority. "
                  "--webhook-ca names a private authority.",
                  size);
    else if (code == CURLE_ABORTED_BY_CALLBACK)
        g_strlcpy(text, "Nothing was sent, since the node held no lease.", size);
    else if (code == CURLE_WRITE_ERROR)
        g_snprintf(text, size, "The reply's headers are larger than %s.", size_text(MAX_REPLY_BYTES).text);
    else
        g_snprintf(text, size, "%s.", curl_easy_strerror(code));
}

static DeliveryOutcome judge(const Attempt *attempt, CURLcode code)
{
    DeliveryOutcome outcome = {};
    /* The status is all that is wanted of a reply, so a body that was too long to read takes nothing from it. */
    if (code != CURLE_OK && !(code == CURLE_WRITE_ERROR && attempt->reply_has_body)) {
        explain_failure(attempt, code, &outcome);
        return outcome;
    }
    curl_off_t seconds = 0;
    curl_easy_getinfo(attempt->transfer, CURLINFO_RESPONSE_CODE, &outcome.status);
    curl_easy_getinfo(attempt->transfer, CURLINFO_RETRY_AFTER, &seconds);
    outcome.retry_after = CLAMP(seconds, 0, MAX_RETRY_AFTER / SECOND) * SECOND;
    if (outcome.status / 100 != 2)
        g_snprintf(outcome.error, sizeof outcome.error, "The receiver answered %ld.%s", outcome.status,
                   outcome.status / 100 == 3 ? " Redirects are not followed: give the final URL." : "");
    return outcome;
}

void attempts_conclude(CURLM *multi)
{
    int left;
    for (const CURLMsg *news; (news = curl_multi_info_read(multi, &left));) {
        char *owner = nullptr;
        curl_easy_getinfo(news->easy_handle, CURLINFO_PRIVATE, &owner);
        const Attempt *attempt = (const Attempt *)owner;
        DeliveryOutcome outcome = judge(attempt, news->data.result);
        attempt->handler.call(attempt->handler.context, &outcome);
    }
}

void attempt_free(Attempt *attempt)
{
    if (attempt->multi)
        curl_multi_remove_handle(attempt->multi, attempt->transfer);
    curl_easy_cleanup(attempt->transfer);
    curl_slist_free_all(attempt->headers);
    buffer_free(&attempt->body);
    g_free(attempt);
}
